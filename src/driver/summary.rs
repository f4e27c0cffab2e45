//! What the combiner did to a whole dump: as a table, as JSON and as remarks.

use std::fmt;

use itertools::Itertools;
use serde::Serialize;

use super::FunctionReport;
use crate::combine::{Cost, Stats};
use crate::formats::{Remark, RemarkKind};
use crate::lang::RuleSet;

#[derive(Clone, Debug, Serialize)]
pub struct Summary {
    /// How many functions had an operator.
    pub functions: usize,
    pub before: Cost,
    pub after: Cost,
    pub classes: u64,
    pub terms: u64,
    pub folded: u64,
    pub out_of_budget: bool,
    /// Present only after exact extraction.
    pub exact: Option<Optimality>,
    /// Those that fired, with the ones that added most to the e-graph first.
    pub rules: Vec<RuleSummary>,
    /// The functions that got cheaper, in the order of the text.
    pub changed: Vec<FunctionSummary>,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Optimality {
    pub regions: u64,
    pub proved: u64,
}

/// The members of a family count together.
#[derive(Clone, Debug, Serialize)]
pub struct RuleSummary {
    pub name: &'static str,
    pub fired: u64,
    pub grew: u64,
}

#[derive(Clone, Debug, Serialize)]
pub struct FunctionSummary {
    pub name: String,
    pub before: Cost,
    pub after: Cost,
}

impl Summary {
    pub fn new(reports: &[FunctionReport], rules: &RuleSet, exact: bool) -> Summary {
        let combined =
            reports.iter().filter_map(|report| Some((report, report.result.as_ref().ok()?)));
        let mut total = Stats::default();
        combined.clone().for_each(|(_, stats)| total += stats);
        let families =
            total.rules.iter().into_group_map_by(|&(&rule, _)| rules.rules[rule].name.as_str());
        let families = families.into_iter().map(|(name, members)| RuleSummary {
            name,
            fired: members.iter().map(|(_, stats)| stats.fired).sum(),
            grew: members.iter().map(|(_, stats)| stats.grew).sum(),
        });
        let changed = combined.clone().filter(|(_, stats)| stats.after < stats.before);
        let changed = changed.map(|(report, &Stats { before, after, .. })| FunctionSummary {
            name: report.name.clone(),
            before,
            after,
        });
        Summary {
            functions: combined.count(),
            before: total.before,
            after: total.after,
            classes: total.classes,
            terms: total.terms,
            folded: total.folded,
            out_of_budget: total.out_of_budget,
            exact: exact
                .then_some(Optimality { regions: total.regions, proved: total.optimal_regions }),
            rules: families
                .sorted_by_key(|rule| (std::cmp::Reverse((rule.grew, rule.fired)), rule.name))
                .collect(),
            changed: changed.collect(),
        }
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "functions:   {} combined, {} changed", self.functions, self.changed.len())?;
        writeln!(f, "cost before: {}", self.before)?;
        writeln!(f, "cost after:  {}", self.after)?;
        writeln!(
            f,
            "e-graph:     {} classes, {} terms, {} folded",
            self.classes, self.terms, self.folded
        )?;
        writeln!(
            f,
            "saturation:  {}",
            if self.out_of_budget { "stopped at its limit" } else { "complete" }
        )?;
        if let Some(exact) = self.exact {
            writeln!(f, "extraction:  {exact}")?;
        }
        let Some(width) = self.rules.iter().map(|rule| rule.name.len().max(4)).max() else {
            return Ok(());
        };
        writeln!(f, "\n{:width$} {:>9} {:>9}", "rule", "fired", "grew")?;
        self.rules.iter().try_for_each(|rule| {
            writeln!(f, "{:width$} {:>9} {:>9}", rule.name, rule.fired, rule.grew)
        })
    }
}

impl fmt::Display for Optimality {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.regions - self.proved {
            0 => f.write_str("proved optimal"),
            _ => write!(f, "proved optimal in only {} of {} regions", self.proved, self.regions),
        }
    }
}

impl FunctionReport {
    /// What there is to say of the function, in the form of LLVM's `-pass-remarks-output`.
    pub fn remarks(&self) -> Vec<Remark> {
        let remark = |kind, name, arguments| Remark {
            kind,
            pass: "satcomb",
            name,
            function: self.name.clone(),
            span: self.span,
            arguments,
        };
        let words = |text: &str| ("String", text.to_owned());
        let stats = match &self.result {
            Ok(stats) => stats,
            Err(reason) => {
                let arguments = vec![words("not combined, since "), ("Reason", reason.to_string())];
                return vec![remark(RemarkKind::Missed, "Skipped", arguments)];
            }
        };
        let passed = (stats.after < stats.before).then(|| {
            let arguments = vec![
                words("cost went from "),
                ("InstructionsBefore", stats.before.instructions.to_string()),
                words(" to "),
                ("InstructionsAfter", stats.after.instructions.to_string()),
                words(" instructions, and from "),
                ("BytesBefore", stats.before.bytes.to_string()),
                words(" to "),
                ("BytesAfter", stats.after.bytes.to_string()),
                words(" bytes"),
            ];
            remark(RemarkKind::Passed, "Combined", arguments)
        });
        let limit = || {
            remark(RemarkKind::Analysis, "OutOfBudget", vec![words("saturation reached its limit")])
        };
        passed.into_iter().chain(stats.out_of_budget.then(limit)).collect()
    }
}
