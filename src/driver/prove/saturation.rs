//! The verdict on finite saturation.

use itertools::Itertools;

use super::{Answer, Property, Verdict};
use crate::lang::finite::Cycle;
use crate::lang::{Rule, RuleSet, Subtarget};
use crate::prove::saturation::{self, Ranks};
use crate::prove::termination::witness::RuleName;
use crate::source::Sources;

pub(super) fn prove(
    rules: &RuleSet,
    subtargets: &[Subtarget],
    sources: &Sources,
) -> (Verdict, Option<Vec<Ranks>>) {
    let result = saturation::prove(rules, subtargets);
    let verdict = match &result {
        Ok(ranks) => proved(ranks, &super::describe_cpus(rules, subtargets)),
        Err(cycles) => unknown(rules, cycles, sources),
    };
    let exclusion = |rule: &Rule| {
        let reason =
            if rule.greedy_only { "as the e-graph skips them" } else { "as they are bounded" };
        super::foreign(subtargets, rule).or((!saturation::covers(rule)).then_some(reason))
    };
    (verdict.covering(rules, exclusion), result.ok())
}

fn proved(ranks: &[Ranks], cpus: &str) -> Verdict {
    let describe = |ranks: &Ranks| {
        let levels = ranks
            .iter()
            .map(|(operand, rank)| (rank, operand))
            .into_group_map()
            .into_iter()
            .sorted();
        match levels
            .map(|(rank, operands)| format!("rank {rank}: {}", operands.iter().join(", ")))
            .join("; ")
        {
            levels if levels.is_empty() => {
                "no rule makes a new operand, other than a negation".to_owned()
            }
            levels => format!("a new operand is made only from operands of lower rank; {levels}"),
        }
    };
    let verdict = Verdict::new(
        Property::Saturation,
        Answer::Proved,
        format!("Every e-graph stops growing, on {cpus}."),
    );
    Verdict { explanation: ranks.iter().map(describe).unique().collect(), ..verdict }
}

fn unknown(rules: &RuleSet, cycles: &[Cycle], sources: &Sources) -> Verdict {
    let steps = || cycles.iter().flat_map(|cycle| &cycle.0);
    let explanation = steps().map(|step| {
        let (name, from, to) =
            (rules.rules[step.rule].name, step.from.describe(rules), step.to.describe(rules));
        if step.makes {
            format!("{name} makes a new {to} from {from}")
        } else {
            format!("{name} moves {from} to {to}")
        }
    });
    let summary =
        "These rules may feed themselves new values for ever, unless one is made `bounded`:";
    Verdict {
        remaining: steps().map(|step| RuleName::new(rules, step.rule, sources)).unique().collect(),
        explanation: explanation.unique().collect(),
        ..Verdict::new(Property::Saturation, Answer::Unknown, summary)
    }
}
