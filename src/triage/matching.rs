//! Names the rules that a step of a log can be.
//!
//! Operators, types and constants must agree. Flags and guards are not tested: a log shows neither
//! a function's attributes nor a node's users. A node that the log never prints matches anything.

use index_vec::{IndexVec, index_vec};
use itertools::Itertools;
use serde::Serialize;

use super::log::Step;
use super::nodes::{Nodes, Seen};
use crate::formats::trace::TracedOperand;
use crate::ir::{Dialect, Lane, Type};
use crate::lang::{
    Application, Binds, Pattern, PatternKind, Rule, RuleId, RuleKind, RuleSet, VarId,
};

/// How many ways to match one pattern are followed.
const MOST_MATCHES: usize = 64;

/// The rules to look among.
pub struct Model<'a> {
    pub rules: &'a RuleSet,
    pub candidates: Vec<RuleId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Fit {
    BothSides,
    /// It makes the new root's operator, and other folds may have followed within the step.
    LeftSide,
}

type Bindings<'a> = IndexVec<VarId, Option<TracedOperand<'a>>>;

struct Matcher<'a> {
    rules: &'a RuleSet,
    rule: &'a Rule,
    nodes: &'a Nodes,
    line: u64,
}

impl Model<'_> {
    /// The rules that fit the step best, one for each name.
    pub(super) fn matching(&self, nodes: &Nodes, step: &Step) -> Vec<(RuleId, Fit)> {
        let fit = |&id: &RuleId| {
            let rule = &self.rules.rules[id];
            let matcher = Matcher { rules: self.rules, rule, nodes, line: step.line };
            let reversed = (rule.kind == RuleKind::Equality).then_some([&rule.right, &rule.left]);
            let directions = [[&rule.left, &rule.right]].into_iter().chain(reversed);
            Some((id, directions.filter_map(|sides| matcher.fit(sides, step)).min()?))
        };
        let best = self.candidates.iter().filter_map(fit).min_set_by_key(|&(_, fit)| fit);
        best.into_iter().unique_by(|&(id, _)| self.rules.rules[id].name).collect()
    }
}

impl<'a> Matcher<'a> {
    fn fit(&self, [left, right]: [&Pattern; 2], step: &Step) -> Option<Fit> {
        let [old, new] = [step.old, step.new].map(TracedOperand::Node);
        let matches = self.matches(left, old, false, index_vec![None; self.rule.variables.len()]);
        if matches.iter().any(|bound| !self.matches(right, new, true, bound.clone()).is_empty()) {
            return Some(Fit::BothSides);
        }
        let same_root = self.is_instance(right.application()?, &self.seen(new)?);
        (same_root && !matches.is_empty()).then_some(Fit::LeftSide)
    }

    fn seen(&self, operand: TracedOperand) -> Option<Seen<'a>> {
        let TracedOperand::Node(id) = operand else { return None };
        self.nodes.at(id, self.line)
    }

    /// Each way to extend the bindings so that the pattern is the operand. `is_new` allows for what
    /// LLVM folds as it builds a node.
    fn matches(
        &self,
        pattern: &Pattern,
        operand: TracedOperand<'a>,
        is_new: bool,
        mut bound: Bindings<'a>,
    ) -> Vec<Bindings<'a>> {
        let (leaf, seen) = (self.nodes.leaf(operand, self.line), self.seen(operand));
        let is_unknown = leaf.is_none() && seen.is_none();
        let value = match leaf {
            Some(TracedOperand::Leaf { ty, value, .. }) => value.map(|value| (ty, value)),
            _ => None,
        };
        let holds = match (&pattern.kind, seen) {
            (&PatternKind::Variable(variable, binds), _) => {
                let operand = leaf.unwrap_or(operand);
                (binds == Binds::Anything || leaf.is_some() || is_unknown)
                    && is_same(*bound[variable].get_or_insert(operand), operand)
            }
            _ if is_unknown => true,
            (PatternKind::Literal(number), _) => {
                value.is_some_and(|(ty, lane)| number.at(ty.element) == Some(lane))
            }
            (PatternKind::Computed(_), _) => leaf.is_some(),
            (PatternKind::Apply(application), Some(seen))
                if self.is_instance(application, &seen) =>
            {
                let ty = seen.node.ty();
                if ty == Type::OPAQUE || self.rule.generics.instance().bind(pattern.shape, ty) {
                    return self.operands(application, &seen, is_new, &bound);
                }
                false
            }
            (PatternKind::Apply(application), _) => {
                is_new && self.folds_to(application, operand, &bound)
            }
        };
        if holds { vec![bound] } else { Vec::new() }
    }

    fn is_instance(&self, application: &Application, seen: &Seen) -> bool {
        let is_spelling = |(dialect, spelling): &(Dialect, crate::source::Symbol)| {
            let mut words = spelling.as_str().split(' ');
            *dialect == Dialect::Dag
                && (words.next(), words.next()) == (Some(seen.node.opcode()), seen.node.condition())
        };
        seen.operands.len() == application.operands.len()
            && self.rules.ops[application.op].spellings.iter().any(is_spelling)
    }

    fn operands(
        &self,
        application: &Application,
        seen: &Seen<'a>,
        is_new: bool,
        bound: &Bindings<'a>,
    ) -> Vec<Bindings<'a>> {
        let swapped = self.rules.ops[application.op].commutes.map(|(a, b)| {
            let mut operands = seen.operands.clone();
            operands.swap(a, b);
            operands
        });
        let in_order = |operands: Vec<TracedOperand<'a>>| {
            application.operands.iter().zip(operands).fold(
                vec![bound.clone()],
                |found, (pattern, operand)| {
                    found
                        .into_iter()
                        .flat_map(|bound| self.matches(pattern, operand, is_new, bound))
                        .take(MOST_MATCHES)
                        .collect()
                },
            )
        };
        [seen.operands.clone()].into_iter().chain(swapped).flat_map(in_order).collect()
    }

    /// Whether a new node over variables folds to the operand: it is an involution of itself, or
    /// all that it reads is constant.
    fn folds_to(
        &self,
        application: &Application,
        operand: TracedOperand<'a>,
        bound: &Bindings<'a>,
    ) -> bool {
        let argument = |pattern: &Pattern| match pattern.kind {
            PatternKind::Variable(variable, _) => bound[variable],
            _ => None,
        };
        let is_constant = |pattern: &Pattern| match argument(pattern) {
            Some(argument) => matches!(argument, TracedOperand::Leaf { .. }),
            None => !matches!(pattern.kind, PatternKind::Variable(..)),
        };
        if self.nodes.leaf(operand, self.line).is_some() {
            return application.operands.iter().flat_map(Pattern::walk).all(is_constant);
        }
        let inner = application
            .operands
            .first()
            .and_then(argument)
            .filter(|_| self.rules.ops[application.op].involution);
        inner.is_some_and(|inner| {
            self.seen(inner).is_none_or(|seen| {
                self.is_instance(application, &seen) && seen.operands[0] == operand
            })
        })
    }
}

/// A constant is printed one way as a node and another as an operand.
fn is_same(a: TracedOperand, b: TracedOperand) -> bool {
    let value = |operand| -> Option<Lane> {
        if let TracedOperand::Leaf { value, .. } = operand { value } else { None }
    };
    a == b || value(a).is_some_and(|lane| Some(lane) == value(b))
}
