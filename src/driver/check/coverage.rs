//! Which rules a set of dumps makes fire.

use std::fmt;

use itertools::Itertools;
use serde::Serialize;

use crate::combine::Stats;
use crate::driver::{self, OptOptions, Targets};
use crate::source::{Diagnostic, FileId, Location, Sources, Span};

/// In the order of the text, with a family as one rule.
#[derive(Clone, Debug, Serialize)]
#[serde(transparent)]
pub struct Coverage(pub Vec<RuleCoverage>);

#[derive(Clone, Debug, Serialize)]
pub struct RuleCoverage {
    pub rule: &'static str,
    pub at: Location,
    pub fired: u64,
}

impl Coverage {
    /// Combines each dump, and counts for the rules at the places that are `wanted`.
    pub fn measure(
        sources: &mut Sources,
        dumps: &[FileId],
        targets: &Targets,
        wanted: impl Fn(Span) -> bool,
    ) -> Result<Coverage, Vec<Diagnostic>> {
        let (mut options, mut total) = (OptOptions::default(), Stats::default());
        options.combine.count_rules = true;
        for &dump in dumps {
            let functions = driver::opt(sources, dump, targets, &options)?.functions;
            functions.iter().flat_map(|function| &function.result).for_each(|stats| total += stats);
        }
        let rules = &targets.rules().rules;
        let fired = total
            .rules
            .iter()
            .map(|(&id, stats)| (rules[id].span, stats.fired))
            .into_grouping_map()
            .sum();
        let families = rules.iter().filter(|rule| wanted(rule.span)).unique_by(|rule| rule.span);
        let count = |rule: &crate::lang::Rule| RuleCoverage {
            rule: rule.name.as_str(),
            at: sources.location(rule.name_span),
            fired: fired.get(&rule.span).copied().unwrap_or(0),
        };
        Ok(Coverage(families.map(count).collect()))
    }
}

/// The rules that fired, most often first, and then those that never did.
impl fmt::Display for Coverage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let width = self.0.iter().map(|it| it.rule.len()).max().unwrap_or(0);
        let (fired, idle): (Vec<_>, Vec<_>) = self.0.iter().partition(|it| it.fired > 0);
        for (title, rules) in [("fired", fired), ("never fired", idle)] {
            writeln!(f, "{} of {} rules {title}", rules.len(), self.0.len())?;
            for RuleCoverage { rule, at, fired } in
                rules.into_iter().sorted_by_key(|it| std::cmp::Reverse(it.fired))
            {
                writeln!(f, "{fired:>9}  {rule:width$}  {at}")?;
            }
        }
        Ok(())
    }
}
