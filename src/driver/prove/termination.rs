//! The verdict on greedy termination.

use itertools::Itertools;

use super::{Answer, Property, Subject, Verdict};
use crate::combine::greedy;
use crate::lang::{Rule, RuleId, RuleKind, RuleSet, Subtarget};
use crate::prove::Cancel;
use crate::prove::certificate::TerminationProof;
use crate::prove::termination::model::Cases;
use crate::prove::termination::search::{self, Budget};
use crate::prove::termination::witness::{LoopReport, RuleName};
use crate::prove::termination::{self, Termination, ari, check, explain};
use crate::source::Sources;

/// The work allowed for a plain system.
const WORK: u64 = 1_000_000_000;

pub(super) fn prove(
    subject: Subject,
    sources: &Sources,
    cancel: &Cancel,
) -> (Verdict, Option<TerminationProof>) {
    match subject {
        Subject::Rules(rules, subtargets) => {
            let (verdict, proof) = prove_rules(rules, subtargets, sources, cancel);
            (verdict.covering(rules, |rule| exclusion(rules, subtargets, rule)), proof)
        }
        Subject::System(problem) => {
            let (verdict, proof) = prove_system(problem, sources, cancel);
            (
                Verdict { covers: vec![format!("all {} rules", problem.spans.len())], ..verdict },
                proof,
            )
        }
    }
}

fn exclusion(rules: &RuleSet, subtargets: &[Subtarget], rule: &Rule) -> Option<&'static str> {
    super::foreign(subtargets, rule).or_else(|| match rule.kind {
        RuleKind::Directed => (!greedy::takes(rules, rule))
            .then_some("as a greedy combiner does not look through a PHI"),
        RuleKind::Explore | RuleKind::Equality => Some("as they are for the e-graph alone"),
    })
}

fn cases<'r>(rules: &'r RuleSet, subtargets: &[Subtarget]) -> Result<Cases<'r>, Vec<RuleId>> {
    let covered = rules
        .rules
        .indices()
        .filter(|&id| exclusion(rules, subtargets, &rules.rules[id]).is_none());
    Cases::new(rules, subtargets, &covered.collect_vec())
}

fn verdict(answer: Answer, summary: impl Into<String>) -> Verdict {
    Verdict::new(Property::Termination, answer, summary)
}

fn unknown(remaining: impl Iterator<Item = RuleName>, cancel: &Cancel) -> Verdict {
    let cause = if cancel.is_set() { "Time ran out with" } else { "The search found" };
    let summary = format!("{cause} no proof and no loop for these rules:");
    Verdict { remaining: remaining.unique().collect(), ..verdict(Answer::Unknown, summary) }
}

fn prove_rules(
    rules: &RuleSet,
    subtargets: &[Subtarget],
    sources: &Sources,
    cancel: &Cancel,
) -> (Verdict, Option<TerminationProof>) {
    let names = |ids: Vec<RuleId>| ids.into_iter().map(|id| RuleName::new(rules, id, sources));
    let cases = match cases(rules, subtargets) {
        Ok(cases) => cases,
        Err(ids) => {
            let summary = "These rules split into too many cases of cpu, flags and types:";
            return (Verdict { summary: summary.to_owned(), ..unknown(names(ids), cancel) }, None);
        }
    };
    match termination::decide(&cases, cancel) {
        Termination::Proved(proof) => {
            let cpus = super::describe_cpus(rules, subtargets);
            let summary = format!(
                "A greedy combiner stops, in any order of rules, at every declared type, on {cpus}."
            );
            let explanation = explain::rules_proof(&cases, &proof);
            (
                Verdict { explanation, ..verdict(Answer::Proved, summary) },
                Some(TerminationProof::Rules(proof)),
            )
        }
        Termination::Loops(witnesses) => {
            let loops = witnesses.iter().map(|witness| witness.report(sources));
            let loops = loops
                .unique_by(|report| {
                    report.rules.iter().map(|it| it.place.clone()).sorted().collect_vec()
                })
                .collect();
            (
                Verdict {
                    loops,
                    ..verdict(Answer::Loops, "A greedy combiner does not always stop.")
                },
                None,
            )
        }
        Termination::Unknown(ids) => (unknown(names(ids), cancel), None),
    }
}

/// The report on a loop among these rules alone, if the prover finds one.
pub fn explain_loop(rules: &RuleSet, cycle: &[RuleId], sources: &Sources) -> Option<LoopReport> {
    let cases = Cases::new(
        rules,
        &rules.all_subtargets(),
        &cycle.iter().copied().sorted().dedup().collect_vec(),
    )
    .ok()?;
    let Termination::Loops(witnesses) = termination::decide(&cases, &Cancel::default()) else {
        return None;
    };
    witnesses.first().map(|witness| witness.report(sources))
}

fn prove_system(
    problem: &ari::Problem,
    sources: &Sources,
    cancel: &Cancel,
) -> (Verdict, Option<TerminationProof>) {
    let name = |rule: usize| RuleName {
        name: format!("rule {}", rule + 1),
        place: sources.locate(problem.spans[rule]),
    };
    match search::decide(&problem.system, &mut Budget::new(WORK, cancel)) {
        search::Answer::Stops(steps) => {
            let proved = verdict(Answer::Proved, "Every sequence of rewrites is finite.");
            (
                Verdict { explanation: explain::proof(&steps), ..proved },
                Some(TerminationProof::System(steps)),
            )
        }
        search::Answer::Loops(found) => {
            let explanation = explain::loop_steps(&problem.system, &found, |rule| name(rule).place);
            (
                Verdict {
                    explanation,
                    ..verdict(Answer::Loops, "These steps can be repeated for ever:")
                },
                None,
            )
        }
        search::Answer::Unknown(rules) => (unknown(rules.into_iter().map(name), cancel), None),
    }
}

pub(super) fn recheck(subject: Subject, proof: &TerminationProof) -> Result<(), String> {
    let result = match (subject, proof) {
        (Subject::Rules(rules, subtargets), TerminationProof::Rules(proof)) => {
            cases(rules, subtargets)
                .map_or(Err(check::Flaw::TooLarge), |cases| check::rules_proof(&cases, proof))
        }
        (Subject::System(problem), TerminationProof::System(steps)) => {
            check::proof(&problem.system, steps)
        }
        _ => Err(check::Flaw::Inapplicable),
    };
    result.map_err(|flaw| flaw.to_string())
}
