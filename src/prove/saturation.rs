//! Whether the e-graph stops growing, with a certificate that is checked apart from its search.
//!
//! [`finite`] searches a graph of positions for ranks and gives the argument for why they suffice.
//! The checker here builds no graph: it walks each rule and compares numbers.

use std::collections::BTreeMap;

use itertools::Itertools;

use crate::ir::OpId;
use crate::lang::eval::Evaluator;
use crate::lang::finite::{self, Cycle, Position};
use crate::lang::{Pattern, PatternKind, Rule, RuleId, RuleKind, RuleSet, Subtarget};

/// The rank of each operand, written `operator.parameter`, that has one above 0.
pub type Ranks = BTreeMap<String, u32>;

/// Whether the verdict covers the rule. The e-graph limits a bounded rule, and skips one that
/// rewrites other users.
pub fn covers(rule: &Rule) -> bool {
    rule.bound.is_none() && !rule.greedy_only
}

/// The sets of rules that some cpu runs together, without those that another includes.
fn cases(rules: &RuleSet, subtargets: &[Subtarget]) -> Vec<Vec<RuleId>> {
    let active = subtargets.iter().map(|subtarget| {
        let evaluator = Evaluator::new(rules, subtarget);
        let admitted = |id: &RuleId| {
            covers(&rules.rules[*id])
                && evaluator.admits(rules.rules[*id].target, rules.rules[*id].guard.as_ref())
        };
        rules.rules.indices().filter(admitted).collect_vec()
    });
    let all = active.unique().collect_vec();
    let is_part = |case: &Vec<RuleId>, other: &Vec<RuleId>| {
        case.len() < other.len() && case.iter().all(|id| other.binary_search(id).is_ok())
    };
    all.iter().filter(|case| !all.iter().any(|other| is_part(case, other))).cloned().collect()
}

/// Ranks for each case, or the cycles that may keep the e-graph growing.
pub fn prove(rules: &RuleSet, subtargets: &[Subtarget]) -> Result<Vec<Ranks>, Vec<Cycle>> {
    let name = |(position, rank)| match position {
        Position::Operand(op, index) if rank > 0 => Some((operand_name(rules, op, index), rank)),
        _ => None,
    };
    let results = cases(rules, subtargets).into_iter().map(|case| {
        finite::check_rules(rules, case).map(|ranks| ranks.0.into_iter().filter_map(name).collect())
    });
    let (ranks, cycles): (Vec<Ranks>, Vec<Vec<Cycle>>) = results.partition_result();
    if cycles.is_empty() { Ok(ranks) } else { Err(cycles.concat()) }
}

/// Two operands that commute go by the name of the first.
fn operand_name(rules: &RuleSet, op: OpId, index: usize) -> String {
    let op = &rules.ops[op];
    let index = op.commutes.filter(|pair| pair.1 == index).map_or(index, |pair| pair.0);
    format!("{}.{}", op.name, op.params[index].name)
}

/// Checks the ranks of every case. A failure names a rule that they do not bound.
pub fn recheck(
    rules: &RuleSet,
    subtargets: &[Subtarget],
    certificate: &[Ranks],
) -> Result<(), String> {
    let cases = cases(rules, subtargets);
    if cases.len() != certificate.len() {
        return Err(format!(
            "it ranks {} cases, and the rules have {}",
            certificate.len(),
            cases.len()
        ));
    }
    for (case, ranks) in cases.iter().zip(certificate) {
        let checker = Checker { rules, ranks, negation: rules.negation() };
        for Rule { name, left, right, kind, .. } in case.iter().map(|&id| &rules.rules[id]) {
            if !checker.bounds(left, right)
                || (*kind == RuleKind::Equality && !checker.bounds(right, left))
            {
                return Err(format!("its ranks do not bound `{name}`"));
            }
        }
    }
    Ok(())
}

struct Checker<'a> {
    rules: &'a RuleSet,
    ranks: &'a Ranks,
    negation: Option<OpId>,
}

/// The rank of a whole side, above that of any operand.
const TOP: u64 = u64::MAX;

impl Checker<'_> {
    /// Each subpattern with the rank of its position. A negation shares its operand's.
    fn ranked<'p>(&self, pattern: &'p Pattern, rank: u64, out: &mut Vec<(&'p Pattern, u64)>) {
        out.push((pattern, rank));
        let Some(application) = pattern.application() else { return };
        for (index, operand) in application.operands.iter().enumerate() {
            let own = || {
                self.ranks
                    .get(&operand_name(self.rules, application.op, index))
                    .map_or(0, |&rank| rank.into())
            };
            self.ranked(
                operand,
                if Some(application.op) == self.negation { rank } else { own() },
                out,
            );
        }
    }

    /// Whether each class on the right is one from the left that does not fall in rank, or is made
    /// from classes of lower rank.
    fn bounds(&self, left: &Pattern, right: &Pattern) -> bool {
        let (mut matched, mut built) = (Vec::new(), Vec::new());
        self.ranked(left, TOP, &mut matched);
        self.ranked(right, TOP, &mut built);
        let is_negation = |pattern: &Pattern| {
            pattern.application().is_some_and(|it| Some(it.op) == self.negation)
        };
        let mut placed =
            built.iter().filter(|(pattern, rank)| *rank != TOP && !is_negation(pattern));
        placed.all(|&(pattern, rank)| {
            let read = pattern.variables().collect_vec();
            let binds_read = |source: &Pattern| match &source.kind {
                PatternKind::Variable(variable, _) => read.contains(variable),
                _ => source
                    .application()
                    .and_then(|it| it.name)
                    .is_some_and(|name| read.contains(&name)),
            };
            let highest = matched
                .iter()
                .filter(|(source, _)| binds_read(source))
                .map(|(_, rank)| *rank)
                .max();
            let is_carried = matched
                .iter()
                .any(|&(source, from)| from <= rank && is_same_class(source, pattern));
            is_carried || highest.is_none_or(|highest| highest < rank)
        })
    }
}

fn is_same_class(matched: &Pattern, built: &Pattern) -> bool {
    match (&matched.kind, &built.kind) {
        (PatternKind::Variable(a, _), PatternKind::Variable(b, _)) => a == b,
        (PatternKind::Apply(a), PatternKind::Variable(b, _)) => a.name == Some(*b),
        _ if matched.shape != built.shape => false,
        (PatternKind::Literal(a), PatternKind::Literal(b)) => format!("{a:?}") == format!("{b:?}"),
        (PatternKind::Apply(a), PatternKind::Apply(b)) => {
            a.op == b.op
                && a.flags.contains(b.flags)
                && a.operands.iter().zip(&b.operands).all(|(a, b)| is_same_class(a, b))
        }
        _ => false,
    }
}
