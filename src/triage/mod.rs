//! Finds the cycle in the log of a DAG combiner that does not finish.
//!
//! A *step* is the replacement of one node by another. The log loops if it ends in steps that
//! repeat, and each round works on what the round before it made. `docs/design/triage.md` has the
//! argument. Memory does not depend on the length of the log.

mod cycle;
mod log;
mod matching;
mod nodes;
mod pattern;

use std::io::{self, Read};

use itertools::Itertools;
use serde::Serialize;

use self::cycle::Cycle;
use self::log::Log;
pub use self::matching::{Fit, Model};
use self::pattern::Writer;
use crate::lang::RuleId;

/// A log with no more steps than this, and no dump, is taken for an excerpt from a bug report.
const EXCERPT: usize = 12;

/// `R` names a rule.
#[derive(Clone, Debug, Serialize)]
pub struct Triage<R = RuleId> {
    pub lines: u64,
    /// How many nodes the combiner took from its worklist, and how many it replaced.
    pub visits: u64,
    pub replacements: u64,
    pub verdict: Verdict,
    /// One round of the cycle, or all the steps of an excerpt.
    pub steps: Vec<Step<R>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Verdict {
    /// `growth` is the number of nodes that each round adds.
    Loop { rounds: u64, from_line: u64, growth: usize },
    /// This many steps feed each other in no fixed order. One of each kind is shown.
    Aperiodic { replacements: usize },
    /// The same nodes are visited over and over, and no replacement is printed: a combine changes
    /// one in place. Each step is such a node.
    Revisits { visits: u64 },
    /// `repeats` is how often the last steps repeat, each time on other nodes.
    NoLoop { repeats: Option<u64> },
    /// There is no line from the combiner.
    NoTrace,
}

#[derive(Clone, Debug, Serialize)]
pub struct Step<R = RuleId> {
    /// Where the log has this instance of it.
    pub line: u64,
    pub from: String,
    pub to: Option<String>,
    pub rules: Vec<(R, Fit)>,
}

pub fn triage(log: impl Read, model: &Model) -> io::Result<Triage> {
    let log = Log::read(log)?;
    if let Some((visits, nodes)) = log.spinning() {
        return Ok(log.triage(Verdict::Revisits { visits }, nodes));
    }
    let (verdict, steps, fresh_since) = judge(&log);
    let mut writer = Writer::new(&log.nodes, fresh_since);
    let step = |step: &log::Step| {
        let [from, to] = writer.step(step);
        Step { line: step.line, from, to: Some(to), rules: model.matching(&log.nodes, step) }
    };
    Ok(log.triage(verdict, steps.into_iter().map(step).collect()))
}

/// The verdict, the steps to show, and the line after which the nodes that they read were made.
fn judge(log: &Log) -> (Verdict, Vec<&log::Step>, u64) {
    if log.visits + log.replacements == 0 {
        return (Verdict::NoTrace, Vec::new(), 0);
    }
    let cycle = cycle::find(log);
    if let Some(Cycle { round, rounds, from_line, fresh_since, feeds_itself: true }) = cycle {
        let growth = Writer::new(&log.nodes, fresh_since).growth(round);
        return (Verdict::Loop { rounds, from_line, growth }, round.iter().collect(), fresh_since);
    }
    if let Some(steps) = cycle::aperiodic(log) {
        let kinds = steps.iter().unique_by(|step| step.shape).take(EXCERPT).collect();
        return (Verdict::Aperiodic { replacements: steps.len() }, kinds, steps[0].line);
    }
    let is_excerpt = !log.has_dumps && log.replacements <= EXCERPT as u64;
    let repeats = cycle.map(|cycle| cycle.rounds).filter(|&rounds| rounds > 2);
    (Verdict::NoLoop { repeats }, log.steps.iter().filter(|_| is_excerpt).collect(), 0)
}
