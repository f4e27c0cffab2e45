//! The rules and costs that one subtarget runs, compiled and indexed by operator.

use index_vec::{IndexVec, index_vec};

use super::rewrite::{Rewrite, RewriteId, names_negation, strip};
use crate::float::{Env, Flags, Meaning};
use crate::ir::{Dialect, Graph, OpId, Type};
use crate::lang::eval::Evaluator;
use crate::lang::{CostRule, Pattern, PatternKind, RuleId, RuleKind, RuleSet, Subtarget};

pub struct Program<'r> {
    pub rules: &'r RuleSet,
    pub subtarget: Subtarget,
    /// The operator that the sign of an edge stands for.
    pub negation: Option<OpId>,
    /// The operator that stands for any move, and so can put a constant in a register.
    pub mover: Option<OpId>,
    /// The rule that cancels two negations. Signs do its work, and it gets the credit.
    pub cancellation: Option<RuleId>,
    pub rewrites: IndexVec<RewriteId, Rewrite<'r>>,
    rewrites_at: IndexVec<OpId, Vec<RewriteId>>,
    /// The rewrites that move a unary operator into or out of a PHI.
    pub phi_moves: Vec<RewriteId>,
    /// A negation of the input that has one of these sets of flags is also kept as a term.
    named_negations: Vec<Flags>,
    costs_at: IndexVec<OpId, Vec<&'r CostRule>>,
    priced_inside: IndexVec<OpId, bool>,
    keeps_equal_zeros: IndexVec<OpId, bool>,
}

impl<'r> Program<'r> {
    pub fn new(rules: &'r RuleSet, subtarget: &Subtarget) -> Program<'r> {
        let mut program = Program {
            rules,
            subtarget: subtarget.clone(),
            negation: rules.negation(),
            mover: rules.ops.position(|op| op.spellings.is_empty() && op.is_move()),
            cancellation: None,
            rewrites: IndexVec::new(),
            rewrites_at: index_vec![Vec::new(); rules.ops.len()],
            phi_moves: Vec::new(),
            named_negations: Vec::new(),
            costs_at: index_vec![Vec::new(); rules.ops.len()],
            priced_inside: index_vec![false; rules.ops.len()],
            keeps_equal_zeros: rules
                .ops
                .iter()
                .map(|op| op.meaning.as_ref().is_some_and(Meaning::keeps_equal_zeros))
                .collect(),
        };
        for (id, rule) in rules.rules.iter_enumerated() {
            if !rule.greedy_only && program.evaluator().admits(rule.target, rule.guard.as_ref()) {
                program.add(id, [&rule.left, &rule.right]);
                if rule.kind == RuleKind::Equality {
                    program.add(id, [&rule.right, &rule.left]);
                }
            }
        }
        for cost in &rules.costs {
            let applies = program.evaluator().admits(cost.target, cost.guard.as_ref());
            if let Some(application) = cost.pattern.application().filter(|_| applies) {
                program.costs_at[application.op].push(cost);
                let parts = application
                    .operands
                    .iter()
                    .filter_map(|operand| strip(operand, program.negation).0.application());
                parts.for_each(|part| program.priced_inside[part.op] = true);
            }
        }
        program
    }

    pub fn evaluator(&self) -> Evaluator<'_> {
        Evaluator::new(self.rules, &self.subtarget)
    }

    fn add(&mut self, id: RuleId, sides @ [left, right]: [&'r Pattern; 2]) {
        let negation = self.negation;
        if let (Pattern { kind: PatternKind::Variable(..), .. }, false, _) = strip(left, negation) {
            if matches!(right.kind, PatternKind::Variable(..)) {
                self.cancellation.get_or_insert(id);
            }
            return;
        }
        let named = left
            .walk()
            .filter(|&pattern| names_negation(pattern, negation, std::ptr::eq(pattern, left)));
        let flags: Vec<_> =
            named.filter_map(Pattern::application).map(|a| a.flags - Flags::NSZ).collect();
        for explicit in [false, true].into_iter().take(if flags.is_empty() { 1 } else { 2 }) {
            if let Some(rewrite) = Rewrite::compile(self.rules, id, sides, negation, explicit) {
                if rewrite.shuffle.is_some() || !rewrite.rule.mentions_phi(self.rules) {
                    self.rewrites_at[rewrite.root.op].push(self.rewrites.push(rewrite));
                } else if rewrite.rule.only_swaps_operators() {
                    self.phi_moves.push(self.rewrites.push(rewrite));
                }
            }
        }
        self.named_negations.extend(flags);
    }

    pub fn rewrites_at(&self, op: OpId) -> &[RewriteId] {
        &self.rewrites_at[op]
    }

    /// The costs whose pattern has this operator at its root, the one that counts first.
    pub fn costs_at(&self, op: OpId) -> impl Iterator<Item = &'r CostRule> + '_ {
        self.costs_at[op].iter().rev().copied()
    }

    /// Whether some rule needs a negation with these flags as an instruction.
    pub fn keeps_negation(&self, flags: Flags) -> bool {
        self.named_negations.iter().any(|&named| flags.contains(named))
    }

    /// Whether an instruction has `nsz`, and so may read a zero operand with either sign. A minimum
    /// or maximum may not: there the flag only lets it choose between opposite zeros.
    pub fn has_nsz(&self, op: OpId, flags: Flags, env: &Env) -> bool {
        (flags | env.flags).contains(Flags::NSZ) && !self.keeps_equal_zeros[op]
    }

    /// Whether the pattern of some cost has this operator below its root.
    pub fn is_priced_inside(&self, op: OpId) -> bool {
        self.priced_inside[op]
    }

    /// Whether some instruction can take the operator in as a source modifier.
    pub fn is_modifier(&self, op: OpId) -> bool {
        self.costs_at[op].iter().any(|cost| cost.feeding.is_some())
    }

    pub fn can_negate(&self, ty: Type) -> bool {
        self.negation.is_some() && ty.format().is_some()
    }

    /// Only a target's costs say what is legal. Without them, what a legalized function has is all
    /// that is known to be.
    pub fn may_give(&self, output: &Graph, input: &Graph) -> bool {
        !input.legalized || self.subtarget.target.is_some() || output.has_only_operators_of(input)
    }

    /// Whether a dump in this dialect, for this target, can hold the operator.
    pub fn can_write(&self, op: OpId, dialect: Dialect) -> bool {
        let op = &self.rules.ops[op];
        self.evaluator().admits(op.target, None)
            && (dialect == Dialect::Expr
                || op.spellings.iter().any(|&(spelled, _)| spelled == dialect))
    }
}
