//! Tells from the steps of a run that it will not end.
//!
//! A long run may only be working its way along a long input. It is a loop when lap after lap
//! fires the same rules, sees the same constants and use counts, and matches only instructions that
//! are the same each time or that a recent lap made. Such laps consume nothing, whether the graph
//! repeats or grows.

use std::collections::{BTreeMap, VecDeque};

use itertools::Itertools;

use super::matching::Match;
use super::values::Values;
use crate::ir::ValueId;
use crate::lang::RuleId;

const LAPS: usize = 24;
/// How many laps ago a matched instruction may have been made.
const RECENT_LAPS: usize = 4;
const LONGEST_LAP: usize = 128;

struct Step {
    rule: RuleId,
    observed: u64,
    /// Each matched instruction, and the step that defined it.
    matched: Vec<(ValueId, usize)>,
}

#[derive(Default)]
pub struct History {
    /// The latest first.
    steps: VecDeque<Step>,
    counts: BTreeMap<RuleId, usize>,
    len: usize,
}

impl History {
    pub fn len(&self) -> usize {
        self.len
    }

    /// Returns the number of the step, from 1.
    pub fn record(&mut self, found: &Match, values: &Values) -> usize {
        let matched = found.instructions.iter().map(|&id| (id, values.stamp(id))).collect();
        self.steps.truncate(LAPS * LONGEST_LAP);
        self.steps.push_front(Step { rule: found.rule, observed: found.observed, matched });
        *self.counts.entry(found.rule).or_default() += 1;
        self.len += 1;
        self.len
    }

    pub fn counts(&self) -> Vec<(RuleId, usize)> {
        self.counts.iter().map(|(&rule, &count)| (rule, count)).collect()
    }

    pub fn recent_rules(&self) -> Vec<RuleId> {
        self.steps.iter().map(|step| step.rule).sorted().dedup().collect()
    }

    pub fn cycle(&self) -> Option<Vec<RuleId>> {
        let repeats = |&lap: &usize| (0..(LAPS - 1) * lap).all(|ago| self.echoes(ago, lap));
        let lap = (1..=self.steps.len() / LAPS).find(repeats)?;
        Some(self.steps.range(..lap).rev().map(|step| step.rule).collect())
    }

    /// Whether the step `ago` steps back did what the one a lap before it did.
    fn echoes(&self, ago: usize, lap: usize) -> bool {
        let (late, early) = (&self.steps[ago], &self.steps[ago + lap]);
        let corresponds = |(late, early): (&(ValueId, usize), &(ValueId, usize))| {
            late == early
                || (late.1 == early.1 + lap && self.len - ago - late.1 <= RECENT_LAPS * lap)
        };
        (late.rule, late.observed) == (early.rule, early.observed)
            && late.matched.iter().zip(&early.matched).all(corresponds)
    }
}
