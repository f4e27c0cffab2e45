//! Warnings about declarations that are legal but do nothing.
//!
//! A family is reported only if the fault is true of all its members.

mod cover;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::eval::Evaluator;
use super::*;
use crate::ir::OpId;
use crate::source::{Diagnostic, Severity, Span};

/// The warnings, in no particular order.
pub fn lints(rules: &RuleSet) -> Vec<Diagnostic> {
    let subtargets = rules
        .targets
        .indices()
        .map(Some)
        .chain([None])
        .flat_map(|target| rules.subtargets(target))
        .collect_vec();
    let is_dead = |target, guard: &Option<Expr>| {
        !subtargets.iter().any(|it| Evaluator::new(rules, it).admits(target, guard.as_ref()))
    };

    let lefts = Index::new(rules.rules.iter().map(|rule| &rule.left));
    let of_rules = rules.rules.iter_enumerated().map(|(id, rule)| {
        let dead = || warning(rule.name_span, format!("rule `{}` can fire on no cpu", rule.name));
        let fault = match &rule.guard {
            Some(guard) if is_dead(rule.target, &rule.guard) => {
                Some(dead().label(guard.span, "this never holds"))
            }
            _ if rule.mentions_phi(rules) && !rule.only_swaps_operators() => {
                let message = format!("rule `{}` can never fire", rule.name);
                let help = "a rule can only move one unary operator into or out of a PHI, at one type, with no flags or guard";
                Some(warning(rule.name_span, message).help(help))
            }
            _ => redundant_rule(rules, id, &lefts),
        };
        (rule.span, fault)
    });
    let patterns = Index::new(rules.costs.iter().map(|cost| &cost.pattern));
    let of_costs = rules.costs.iter().enumerate().map(|(index, cost)| {
        let dead = is_dead(cost.target, &cost.guard)
            .then(|| warning(cost.pattern.span, "this cost applies on no cpu"));
        (cost.span, dead.or_else(|| overridden_cost(rules, index, &patterns)))
    });
    let families = of_rules.chain(of_costs).into_group_map().into_values();
    let of_all_members =
        families.filter_map(|faults| faults.into_iter().reduce(|first, next| next.and(first))?);
    of_all_members.chain(unused(rules)).collect()
}

pub fn warning(span: Span, message: impl Into<String>) -> Diagnostic {
    Diagnostic::new(Severity::Warning, span, message)
}

fn redundant_rule(rules: &RuleSet, id: RuleId, lefts: &Index) -> Option<Diagnostic> {
    let rule = &rules.rules[id];
    let candidates =
        lefts.candidates([&rule.left, &rule.right]).map(RuleId::new).filter(|other| *other != id);
    candidates.filter(|&other| cover::rule_covers(rules, &rules.rules[other], rule)).find_map(
        |other_id| {
            let other = &rules.rules[other_id];
            let (fault, label) = match cover::rule_covers(rules, rule, other) {
                true if other_id > id => return None,
                true => ("is a duplicate of", "the same rule"),
                false => ("is shadowed by", "this does the same, and in more cases"),
            };
            Some(
                warning(rule.name_span, format!("rule `{}` {fault} `{}`", rule.name, other.name))
                    .label(other.name_span, label),
            )
        },
    )
}

fn overridden_cost(rules: &RuleSet, index: usize, patterns: &Index) -> Option<Diagnostic> {
    let cost = &rules.costs[index];
    let mut later = patterns
        .candidates([&cost.pattern])
        .filter(|&other| other > index)
        .map(|other| &rules.costs[other]);
    let winner = later.find(|other| cover::cost_covers(rules, other, cost))?;
    let problem = warning(cost.pattern.span, "this cost is shadowed by a later one");
    Some(problem.label(winner.pattern.span, "the last cost that applies counts"))
}

/// An operator with a spelling is in use without a mention, since dumps are read with it. So is a
/// set of opcodes, and a few definitions, since passes ask for those by name.
fn unused(rules: &RuleSet) -> Vec<Diagnostic> {
    let mentioned: FxHashSet<Span> =
        rules.names.references.iter().map(|&(_, declared)| declared).collect();
    let is_opcode = |member: &Value| match member {
        Value::Op(op) => {
            rules.machine(rules.ops[*op].target).insts.contains_key(&rules.ops[*op].name)
        }
        _ => true,
    };
    let needs_mention = |entity| match entity {
        Entity::Op(op) => rules.ops[op].spellings.is_empty(),
        Entity::Ops(set) => !rules.sets[set].members.iter().all(is_opcode),
        Entity::Inst => false,
        Entity::Definition(id) => {
            !crate::lang::SINKING_DEFINITIONS.contains(&rules.definitions[id].name.as_str())
        }
        _ => true,
    };
    let idle = rules
        .names
        .iter()
        .filter(|(_, it)| needs_mention(it.entity) && !mentioned.contains(&it.span));
    idle.map(|(name, it)| {
        warning(it.span, format!("`{name}` is {} that nothing uses", it.entity.describe()))
    })
    .collect()
}

/// Something that a pattern's instances must all contain.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Mark {
    Op(OpId),
    Literal(u64),
}

fn marks(pattern: &Pattern) -> impl Iterator<Item = Mark> {
    pattern.walk().filter_map(|part| match &part.kind {
        PatternKind::Apply(application) => Some(Mark::Op(application.op)),
        PatternKind::Literal(number) => Some(Mark::Literal(number.to_f64().to_bits())),
        _ => None,
    })
}

/// Patterns by their rarest mark, so that not every pair of them need be compared.
struct Index(FxHashMap<Mark, Vec<usize>>);

impl Index {
    fn new<'p>(patterns: impl Iterator<Item = &'p Pattern> + Clone) -> Index {
        let counts = patterns.clone().flat_map(marks).counts();
        let rarest =
            |(index, pattern)| Some((marks(pattern).min_by_key(|mark| counts[mark])?, index));
        Index(patterns.enumerate().filter_map(rarest).into_group_map().into_iter().collect())
    }

    /// The patterns that one of these could be an instance of, in order.
    fn candidates<'p>(
        &self,
        patterns: impl IntoIterator<Item = &'p Pattern>,
    ) -> impl Iterator<Item = usize> {
        let buckets =
            patterns.into_iter().flat_map(marks).unique().filter_map(|mark| self.0.get(&mark));
        buckets.kmerge().copied()
    }
}
