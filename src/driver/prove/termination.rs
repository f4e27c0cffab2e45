//! The verdict on greedy termination.

use itertools::Itertools;

use super::{Answer, LeftOut, Property, Subject, Verdict};
use crate::combine::greedy;
use crate::lang::{Rule, RuleId, RuleKind, RuleSet, Subtarget, Value, library};
use crate::prove::Cancel;
use crate::prove::certificate::TerminationProof;
use crate::prove::termination::model::Cases;
use crate::prove::termination::search::{self, Budget};
use crate::prove::termination::witness::{LoopReport, RuleName, Witness};
use crate::prove::termination::{self, Termination, ari, check, explain};
use crate::source::Sources;

/// The work allowed for a plain system.
const WORK: u64 = 1_000_000_000;

/// Among more rules than `FEW`, up to `PAIRS` likely pairs are first tried by themselves.
const FEW: usize = 20;
const PAIRS: usize = 8;

pub(super) fn prove(
    subject: Subject,
    sources: &Sources,
    cancel: &Cancel,
) -> (Verdict, Option<TerminationProof>) {
    match subject {
        Subject::Rules(rules, subtargets) => {
            let (verdict, proof) = prove_rules(rules, subtargets, sources, cancel);
            let mut verdict = verdict.covering(rules, |rule| exclusion(rules, subtargets, rule));
            verdict.leaves_out.extend(not_modelled(rules, sources));
            (verdict, proof)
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

/// What the model of LLVM says that it lacks, if it is among the rules.
fn not_modelled(rules: &RuleSet, sources: &Sources) -> Option<LeftOut> {
    let mut definitions =
        rules.definitions.iter().filter(|it| library::is_model(&sources[it.span.file]));
    let list = definitions.find(|it| it.name.as_str() == "NotModelled")?.body.as_ref()?.value()?;
    let text =
        |value: &Value| if let Value::Text(text) = value { Some(text.to_string()) } else { None };
    Some(LeftOut {
        reason: "as the model of LLVM lacks them",
        rules: greedy::leaves(list).into_iter().filter_map(text).collect(),
    })
}

/// Looks for a loop between two rules of which each builds what the other matches. Among many rules,
/// the search of them all may run out of work before it tries those two.
fn loop_of_two(
    rules: &RuleSet,
    subtargets: &[Subtarget],
    sources: &Sources,
    cancel: &Cancel,
) -> Option<LoopReport> {
    let covered = rules
        .rules
        .iter_enumerated()
        .filter(|(_, rule)| exclusion(rules, subtargets, rule).is_none());
    let covered = covered.filter(|(_, rule)| rule.others.is_none()).collect_vec();
    if covered.len() <= FEW {
        return None;
    }
    let feeds = |from: &Rule, to: &Rule| from.right.walk().any(|built| to.left.fits(built, rules));
    let pairs =
        covered.iter().array_combinations().filter(|[a, b]| feeds(a.1, b.1) && feeds(b.1, a.1));
    pairs.take(PAIRS).find_map(|[a, b]| {
        let cases = Cases::new(rules, subtargets, &[a.0, b.0]).ok()?;
        let Termination::Loops(witnesses) = termination::decide(&cases, cancel) else {
            return None;
        };
        witnesses.first().map(|witness| report(witness, sources))
    })
}

fn report(witness: &Witness, sources: &Sources) -> LoopReport {
    let mut report = witness.report(sources);
    // The model's phases only order its rules, and are nothing that a patch to LLVM could change.
    report.hints.retain(|hint| {
        !(hint.place.starts_with(library::PREFIX) && hint.true_for.contains("phase"))
    });
    report
}

fn loops(loops: Vec<LoopReport>) -> Verdict {
    Verdict { loops, ..verdict(Answer::Loops, "A greedy combiner does not always stop.") }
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
    if let Some(found) = loop_of_two(rules, subtargets, sources, cancel) {
        return (loops(vec![found]), None);
    }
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
            let reports = witnesses.iter().map(|witness| report(witness, sources));
            let places = |report: &LoopReport| {
                report.rules.iter().map(|it| it.place.clone()).sorted().collect_vec()
            };
            (loops(reports.unique_by(places).collect()), None)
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
    witnesses.first().map(|witness| report(witness, sources))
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
