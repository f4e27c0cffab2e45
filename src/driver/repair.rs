//! Mends a dump, and checks the mended text before handing it over.
//!
//! Each changed function is written out and read back, validated, and compared with the original.
//! If it fails, the function is left as it was. So no bug in the search or in the writer can reach
//! the output unless the checker has one too.

use super::machines::{Machine, Machines};
use super::validate::{Validated, check, differences, drop_repeated_notes};
use super::{Input, Opened};
use crate::formats::{Dump, DumpFormat, Mir, Patch, Spliced};
use crate::ir::{Edits, Function};
use crate::lang::Verdict;
use crate::machine::{self, Code, Finding};
use crate::source::{Diagnostic, Span};

pub struct Repaired<'a> {
    pub text: Spliced<'a>,
    /// What is still wrong with each function. The places are in the input.
    pub reports: Vec<Validated>,
    pub stats: RepairStats,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize)]
pub struct RepairStats {
    pub functions_changed: usize,
    pub findings_mended: usize,
    /// Less those that were removed.
    pub instructions_added: isize,
}

#[derive(Default)]
struct Mended {
    patch: Patch,
    findings: Vec<Finding>,
    stats: RepairStats,
}

/// The errors are those of unreadable input or of faulty rules.
pub fn repair<'a>(machines: &Machines, input: Input<'a>) -> Result<Repaired<'a>, Vec<Diagnostic>> {
    let open = |input: Input<'a>| Mir::open(input.file, input.text);
    let dump =
        input.require(&[DumpFormat::Mir], "repair").and_then(open).map_err(|error| vec![error])?;
    let spans: Vec<Span> = (0..dump.function_count()).map(|index| dump.span(index)).collect();
    let opened = Opened { dump: Box::new(dump) };
    let outcomes = opened.map_functions(|index, function| {
        let write = |edits: &Edits| opened.dump.write(index, &function, edits);
        mend(&machines.of(&function), &function, (input.text, spans[index]), write)
            .map(|mended| (function.name, mended))
    })?;
    let (mut patches, mut reports, mut stats) = (Vec::new(), Vec::new(), RepairStats::default());
    for outcome in outcomes {
        let (name, mended) = outcome.map_err(|error| vec![error])?;
        patches.push(mended.patch);
        reports.push(Validated { name, findings: mended.findings });
        stats.functions_changed += mended.stats.functions_changed;
        stats.findings_mended += mended.stats.findings_mended;
        stats.instructions_added += mended.stats.instructions_added;
    }
    drop_repeated_notes(&mut reports);
    Ok(Repaired { text: Spliced::new(input.text, patches), reports, stats })
}

fn is_error(finding: &Finding) -> bool {
    finding.verdict == Verdict::Error
}

/// The edits of every kind of repair.
fn edits(machine: &Machine, code: &Code) -> Result<Edits, Diagnostic> {
    match machine.encodings()? {
        Some(encodings) => machine::repair(code, encodings),
        None => Ok(machine::split_bad_pairs(code, machine.pairing())),
    }
}

/// `span` is where the function stands in `text`.
fn mend(
    machine: &Machine,
    function: &Function,
    (text, span): (&str, Span),
    write: impl Fn(&Edits) -> Patch,
) -> Result<Mended, Diagnostic> {
    let old = Code::new(&machine.model, function);
    let mut findings = check(machine, &old);
    let edits = if findings.is_empty() { Edits::default() } else { edits(machine, &old)? };
    if edits.is_empty() {
        return Ok(Mended { findings, ..Mended::default() });
    }
    let patch = write(&edits);
    let spliced = Spliced::new(text, [patch.clone()]);
    let text = spliced.excerpt(span.range()).to_string();
    let fault = match Mir::open(span.file, &text).and_then(|dump| dump.read(0)) {
        Ok(rewritten) => {
            let new = Code::new(&machine.model, &rewritten);
            let remaining = relocated(check(machine, &new), spliced.origins(span.range().start));
            match differences(machine, &old, &new)?
                .first()
                .or(first_new(&findings, &remaining, function))
            {
                Some(fault) => fault.message.clone(),
                None => {
                    let errors = |findings: &[Finding]| {
                        findings.iter().filter(|finding| is_error(finding)).count()
                    };
                    let stats = RepairStats {
                        functions_changed: 1,
                        findings_mended: errors(&findings).saturating_sub(errors(&remaining)),
                        instructions_added: rewritten.insts.len() as isize
                            - function.insts.len() as isize,
                    };
                    return Ok(Mended { patch, findings: remaining, stats });
                }
            }
        }
        Err(error) => error.message,
    };
    let message = format!(
        "`{}` is left as it was, because its repair failed the check: {fault}",
        function.name
    );
    findings.insert(0, Finding::new("repair".into(), Verdict::Error, function.span, message));
    Ok(Mended { findings, ..Mended::default() })
}

/// Moves findings in the mended text to the places in the input that they come from.
fn relocated(mut findings: Vec<Finding>, origin: impl Fn(usize) -> usize) -> Vec<Finding> {
    for finding in &mut findings {
        for span in finding.steps.iter_mut().map(|(span, _)| span).chain([&mut finding.span]) {
            *span = Span::new(span.file, origin(span.start as usize)..origin(span.end as usize));
        }
    }
    findings
}

/// An error that the input did not have at that instruction.
fn first_new<'a>(
    before: &[Finding],
    after: &'a [Finding],
    function: &Function,
) -> Option<&'a Finding> {
    let inst = |span: Span| function.insts.raw.partition_point(|inst| inst.span.end <= span.start);
    let key = |finding: &Finding| (finding.check, inst(finding.span));
    let known: rustc_hash::FxHashSet<_> = before.iter().map(key).collect();
    after.iter().find(|finding| is_error(finding) && !known.contains(&key(finding)))
}
