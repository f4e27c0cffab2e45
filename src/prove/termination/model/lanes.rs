//! Splits the lengths of vectors into finitely many classes that the rules treat alike.

use std::collections::BTreeSet;
use std::num::NonZeroU16;

use crate::combine::greedy;
use crate::ir::Lanes;
use crate::lang::{BinaryOp, Builtin, Expr, ExprKind, Pattern, Query, Rule, RuleSet, Slot, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LaneClass {
    /// Its smallest member.
    pub lanes: Lanes,
    /// It has no other member.
    pub is_single: bool,
}

/// Scalars, each length that a rule names, and the lengths between. Where no rule compares lengths,
/// all that are not named make one class.
pub fn classes<'r>(rules: &'r RuleSet, covered: impl Iterator<Item = &'r Rule>) -> Vec<LaneClass> {
    let (mut named, mut is_ordered) = (BTreeSet::new(), false);
    for rule in covered {
        for pattern in rule.results().chain([&rule.left]).flat_map(Pattern::walk) {
            if let Slot::Fixed(Some(lanes)) = pattern.shape.lanes {
                named.insert(lanes.get());
            }
        }
        for expr in greedy::expressions(rules, rule) {
            is_ordered |= is_lanes(expr);
            for value in expr.value().into_iter().flat_map(greedy::leaves) {
                if let Value::Type(ty) | Value::Constant(ty, _) = value {
                    named.extend(ty.lanes.map(NonZeroU16::get));
                }
            }
            for value in compared_with_lanes(expr).into_iter().flat_map(greedy::leaves) {
                if let Value::Number(number) = value {
                    named.insert(number.to_f64() as u16);
                }
            }
        }
    }
    let mut starts = named.clone();
    if is_ordered {
        starts.extend(named.iter().map(|count| count.saturating_add(1)).chain([1, 2]));
    } else {
        starts.extend((2..u16::MAX).find(|count| !named.contains(count)));
    }
    let class = |count: u16| {
        let is_single =
            named.contains(&count) || (is_ordered && starts.contains(&count.saturating_add(1)));
        Some(LaneClass { lanes: Some(NonZeroU16::new(count)?), is_single })
    };
    let scalar = LaneClass { lanes: None, is_single: true };
    [scalar].into_iter().chain(starts.iter().copied().filter_map(class)).collect()
}

/// Whether the rule does the same for all lengths of one class. If not, it must be asked about none.
pub fn respects_classes(rule: &Rule, expressions: &[&Expr]) -> bool {
    let comparisons = expressions.iter().filter_map(|expr| compared_with_lanes(expr)).count();
    let asks_type =
        expressions.iter().any(|expr| matches!(expr.kind, ExprKind::Query(Query::Type, _)));
    expressions.iter().filter(|expr| is_lanes(expr)).count() == comparisons
        && !(asks_type && rule.generics.lanes > 1)
}

fn is_lanes(expr: &Expr) -> bool {
    matches!(expr.kind, ExprKind::Builtin(Builtin::Lanes, _))
}

fn compared_with_lanes(expr: &Expr) -> Option<&Value> {
    let ExprKind::Binary(op, pair) = &expr.kind else { return None };
    let side = pair
        .iter()
        .position(is_lanes)
        .filter(|_| op.precedence() == BinaryOp::Equal.precedence())?;
    pair[1 - side].value()
}
