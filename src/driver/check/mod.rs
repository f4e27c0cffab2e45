//! `check`: what is wrong with rules that compile. It runs their inline tests, checks that
//! saturation is finite for every target, and lints them.

mod coverage;
mod tests;

use std::collections::BTreeSet;

use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::combine::Combiner;
use crate::lang::{Rule, RuleId, RuleSet, Test, finite, lint};
use crate::source::{Diagnostic, Severity, Span};
pub use coverage::{Coverage, RuleCoverage};
use tests::Run;
pub(super) use tests::Setup;

#[derive(Clone, Debug, Default)]
pub struct CheckReport {
    /// Errors and lints, in the order of the text.
    pub diagnostics: Vec<Diagnostic>,
    pub passed: usize,
    pub failed: usize,
}

impl CheckReport {
    pub fn count(&self, severity: Severity) -> usize {
        self.diagnostics.iter().filter(|it| it.severity == severity).count()
    }
}

/// Checks the declarations at the places that are `wanted`. The others only take part.
pub fn check(rules: &RuleSet, wanted: impl Fn(Span) -> bool + Sync) -> CheckReport {
    let mut report =
        CheckReport { diagnostics: saturation_errors(rules), ..CheckReport::default() };
    let fired = run_tests(rules, &wanted, &mut report);
    let mut lints = lint::lints(rules);
    let linted: FxHashSet<_> = lints.iter().filter_map(|lint| lint.span).collect();
    lints.extend(untested(rules, &fired).filter(|rule| !linted.contains(&rule.name_span)).map(
        |rule| {
            let help =
                format!("add one: `test {0} {{ input ...; expect ...; fires {0}; }}`", rule.name);
            lint::warning(rule.name_span, format!("rule `{}` fires in no test", rule.name))
                .help(help)
        },
    ));
    report.diagnostics.extend(lints.into_iter().filter(|lint| lint.span.is_some_and(&wanted)));
    report.diagnostics.sort_by(|a, b| (a.span, &a.message).cmp(&(b.span, &b.message)));
    report.diagnostics.dedup();
    report
}

/// The families of which no member fired. A rule that the e-graph skips cannot be tested.
fn untested<'r>(rules: &'r RuleSet, fired: &BTreeSet<RuleId>) -> impl Iterator<Item = &'r Rule> {
    let tested: FxHashSet<_> = fired.iter().map(|&id| rules.rules[id].span).collect();
    let families = rules.rules.iter().filter(|rule| !rule.greedy_only).unique_by(|rule| rule.span);
    families.filter(move |rule| !tested.contains(&rule.span))
}

/// The rules that saturation would refuse on some cpu.
pub fn saturation_errors(rules: &RuleSet) -> Vec<Diagnostic> {
    let targets = rules.targets.indices().map(Some).chain([None]);
    // Guards can only take rules away, so a target whose rules pass together passes on every cpu.
    let suspects = targets.filter(|&target| {
        let own = rules
            .rules
            .iter_enumerated()
            .filter(|(_, rule)| rule.target.is_none() || rule.target == target);
        finite::check_rules(rules, own.map(|(id, _)| id)).is_err()
    });
    let subtargets = suspects.flat_map(|target| rules.subtargets(target));
    let cycles =
        subtargets.filter_map(|subtarget| finite::check(rules, &subtarget).err()).flatten();
    cycles.map(|cycle| cycle.diagnostic(rules)).unique_by(|it| it.message.clone()).collect()
}

/// Gives the rules that fired.
fn run_tests(
    rules: &RuleSet,
    wanted: &impl Fn(Span) -> bool,
    report: &mut CheckReport,
) -> BTreeSet<RuleId> {
    let mut ready = Vec::new();
    for test in rules.tests.iter().filter(|test| wanted(test.span)) {
        match Setup::of(test, rules) {
            Ok(setup) => ready.push((test, setup)),
            Err(problem) => {
                report.diagnostics.push(problem);
                report.failed += 1;
            }
        }
    }
    let subtargets = ready.iter().map(|(_, setup)| &setup.subtarget).unique();
    let combiners: FxHashMap<_, _> = subtargets.map(|it| (it, Combiner::new(rules, it))).collect();
    let run = |(test, setup): &(&Test, Setup)| {
        let run = Run::new(rules, test, setup, &combiners[&setup.subtarget]);
        (run.failures(), run.fired)
    };
    let mut fired = BTreeSet::new();
    for (failures, fired_here) in ready.par_iter().map(run).collect::<Vec<_>>() {
        *if failures.is_empty() { &mut report.passed } else { &mut report.failed } += 1;
        report.diagnostics.extend(failures);
        fired.extend(fired_here);
    }
    fired
}
