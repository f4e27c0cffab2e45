//! Runs the validation rules on a dump, and compares it with an earlier one.

use std::collections::VecDeque;

use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::Input;
use super::machines::{Machine, Machines};
use crate::formats::DumpFormat;
use crate::ir::Function;
use crate::lang::Verdict;
use crate::machine::{self, Code, Finding};
use crate::source::{Diagnostic, Span};

/// What was found in one function.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Validated {
    pub name: String,
    /// In the order of the text.
    pub findings: Vec<Finding>,
}

/// One report for each function. The errors are those of unreadable input or of faulty rules.
///
/// With `against`, each function must also be a legal rewrite of its namesake there.
pub fn validate(
    machines: &Machines,
    input: Input,
    against: Option<Input>,
) -> Result<Vec<Validated>, Vec<Diagnostic>> {
    let mut reports = match against {
        Some(old) => compare(machines, old, input)?,
        None => {
            let opened = input
                .require(&[DumpFormat::Mir, DumpFormat::Asm], "validate")
                .and_then(Input::open);
            opened.map_err(|error| vec![error])?.map_functions(|_, function| {
                let machine = machines.of(&function);
                Validated {
                    findings: check(&machine, &Code::new(&machine.model, &function)),
                    name: function.name,
                }
            })?
        }
    };
    drop_repeated_notes(&mut reports);
    Ok(reports)
}

const NO_RULES: &str = "no_rules";

/// The findings of every kind of check.
pub(super) fn check(machine: &Machine, code: &Code) -> Vec<Finding> {
    if machine.model.checks.is_empty() {
        let (message, help) = match (&machine.note, machine.model.subtarget.target) {
            (Some(note), _) => (
                note.split(';').next().unwrap_or(note),
                "`-mcpu=help` lists the cpus that have rules",
            ),
            (None, None) => (
                "the dump names no target, so no check applies",
                "name one with `-mcpu=CPU`, and its features with `-mattr`",
            ),
            (None, Some(_)) => {
                ("there are no checks for this target", "add some with `--rules FILE`")
            }
        };
        let finding = Finding::new(
            NO_RULES.into(),
            Verdict::Undecided,
            code.function.span,
            message.to_owned(),
        );
        return vec![Finding { help: vec![help.to_owned()], ..finding }];
    }
    let mut findings = machine::validate(code);
    findings.extend(machine::validate_pairs(code, machine.pairing()));
    findings.sort_by_key(|finding| finding.span.start);
    findings
}

/// That no rule applies is said once for each reason, and not for each function.
pub(super) fn drop_repeated_notes(reports: &mut [Validated]) {
    let (mut said, no_rules) = (rustc_hash::FxHashSet::default(), NO_RULES.into());
    for report in reports {
        report
            .findings
            .retain(|finding| finding.check != no_rules || said.insert(finding.message.clone()));
    }
}

/// What shows that `new` is not a legal rewrite of `old`.
pub(super) fn differences(
    machine: &Machine,
    old: &Code,
    new: &Code,
) -> Result<Vec<Finding>, Diagnostic> {
    let moves = match old.function.first_virtual_register() {
        Some(_) if machine.sinking().is_possible() => {
            machine::check_sinking(old, new, machine.sinking())
        }
        None if machine.pairing().is_possible() => {
            Some(machine::check_pairing(old, new, machine.pairing()))
        }
        _ => None,
    };
    moves.map_or_else(|| machine::same_values(old, new, machine.encodings()?), Ok)
}

/// Functions of one name are matched in order, since a log can hold one many times.
fn compare(machines: &Machines, old: Input, new: Input) -> Result<Vec<Validated>, Vec<Diagnostic>> {
    let read = |input: Input| {
        let opened = input.require(&[DumpFormat::Mir], "validate --against").and_then(Input::open);
        opened.map_err(|error| vec![error])?.map_functions(|_, function| function)
    };
    let (before, after) = (read(old)?, read(new)?);
    let mut namesakes = FxHashMap::<&str, VecDeque<&Function>>::default();
    before
        .iter()
        .for_each(|function| namesakes.entry(&function.name).or_default().push_back(function));
    let pairs = after
        .iter()
        .map(|new| (namesakes.get_mut(new.name.as_str()).and_then(VecDeque::pop_front), new))
        .collect_vec();
    let unmatched = |span: Span, message: String| {
        Finding::new("same_functions".into(), Verdict::Error, span, message)
    };
    let report = |(old, new): (Option<&Function>, &Function)| {
        let machine = machines.of(new);
        let code = Code::new(&machine.model, new);
        let mut findings = check(&machine, &code);
        match old {
            Some(old) => {
                findings.extend(differences(&machine, &Code::new(&machine.model, old), &code)?)
            }
            None => findings
                .push(unmatched(new.span, format!("the old dump has no function `{}`", new.name))),
        }
        findings.sort_by_key(|finding| finding.span);
        Ok(Validated { name: new.name.clone(), findings })
    };
    let reports: Vec<Result<_, Diagnostic>> = pairs.into_par_iter().map(report).collect();
    let mut reports: Vec<_> = reports.into_iter().try_collect().map_err(|error| vec![error])?;
    for lost in namesakes.into_values().flatten().sorted_by_key(|function| function.span) {
        let finding = unmatched(lost.span, format!("the new dump has no function `{}`", lost.name));
        reports.push(Validated { name: lost.name.clone(), findings: vec![finding] });
    }
    Ok(reports)
}
