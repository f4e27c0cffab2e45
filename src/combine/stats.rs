//! What a run of the combiner did.

use std::collections::BTreeMap;

use super::Cost;
use crate::lang::RuleId;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Stats {
    pub before: Cost,
    pub after: Cost,
    pub classes: u64,
    pub terms: u64,
    /// Instructions that were evaluated on constants.
    pub folded: u64,
    /// The rules that fired. Filled in only when [`Options::count_rules`](super::Options) asks.
    pub rules: BTreeMap<RuleId, RuleStats>,
    /// Saturation stopped at its limit for some instruction, and may have missed a form.
    pub out_of_budget: bool,
    /// Exact extraction: how many independent regions there were, and for how many it proved that
    /// nothing is cheaper.
    pub regions: u64,
    pub optimal_regions: u64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize)]
pub struct RuleStats {
    pub fired: u64,
    /// How many forms it added to the e-graph.
    pub grew: u64,
}

impl Stats {
    pub(super) fn credit(&mut self, rule: RuleId, fired: u64, grew: u64) {
        let stats = self.rules.entry(rule).or_default();
        stats.fired += fired;
        stats.grew += grew;
    }
}

impl std::ops::AddAssign<&Stats> for Stats {
    fn add_assign(&mut self, other: &Stats) {
        self.before += other.before;
        self.after += other.after;
        self.classes += other.classes;
        self.terms += other.terms;
        self.folded += other.folded;
        self.out_of_budget |= other.out_of_budget;
        self.regions += other.regions;
        self.optimal_regions += other.optimal_regions;
        other.rules.iter().for_each(|(&rule, stats)| self.credit(rule, stats.fired, stats.grew));
    }
}
