//! The rewrites that lead from the terms of the input to those that were picked.
//!
//! A variant comes from another of its orbit, and a term from a variant that a rule matched. The
//! match may also have needed rewritten forms of the operands, and the steps to those come first.

use index_vec::IndexVec;
use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::Scene;
use super::form::{Form, INLINE};
use super::probe::binds;
use crate::combine::egraph::{self, Body, ClassId, Edge, Nature, TermId};
use crate::combine::extract::Pick;
use crate::combine::rewrite::{Bind, Rewrite};
use crate::combine::saturate::Slot;
use crate::ir::{Def, OpId, ValueId};
use crate::lang::RuleId;

/// Two forms of one value.
#[derive(Clone, Debug)]
pub struct Step {
    /// The value of the input that is rewritten, in whole or in part.
    pub value: String,
    pub cause: Cause,
    pub from: String,
    pub to: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    Rule(RuleId),
    /// An equality, from right to left.
    RuleReversed(RuleId),
    Commutes(OpId),
    Involution(OpId),
    /// The operator was evaluated on constants.
    Folded(OpId),
    /// An earlier instruction computes the same, or its negation.
    Repeats,
}

impl Cause {
    pub fn rule(self) -> Option<RuleId> {
        match self {
            Cause::Rule(rule) | Cause::RuleReversed(rule) => Some(rule),
            _ => None,
        }
    }

    fn of(rewrite: &Rewrite) -> Cause {
        if rewrite.is_reversed() {
            Cause::RuleReversed(rewrite.id)
        } else {
            Cause::Rule(rewrite.id)
        }
    }
}

impl Scene<'_> {
    pub(super) fn steps(
        &self,
        within: &IndexVec<ValueId, bool>,
        needed: &IndexVec<ClassId, bool>,
    ) -> Vec<Step> {
        let values = within.indices().filter(|&value| within[value]);
        let mut steps = values.filter_map(|value| self.on_import(value)).collect_vec();
        let classes = needed.indices().filter(|&class| needed[class]);
        let picks = classes
            .sorted_by_key(|&class| self.tables.classes[class].site)
            .filter_map(|class| self.chosen(class));
        steps.extend(self.history(picks).into_iter().filter_map(|pick| self.step_to(pick)));
        steps
    }

    /// What the output has for a class.
    pub(super) fn chosen(&self, class: ClassId) -> Option<Pick> {
        match self.tables.classes[class].nature {
            Nature::Folded(literal) if self.changed => {
                let gives = |&term: &TermId| matches!(self.tables.terms[term].body, Body::Alias(edge) if edge == literal);
                self.tables.terms_of(class).find(gives).map(Pick::of)
            }
            _ => self.selection[class],
        }
    }

    /// These picks and all that they were made from, each after what it needs.
    pub(super) fn history(&self, picks: impl IntoIterator<Item = Pick>) -> Vec<Pick> {
        let (mut seen, mut history) = (FxHashSet::default(), Vec::new());
        let mut pending = picks.into_iter().map(|pick| (pick, false)).collect_vec();
        pending.reverse();
        while let Some((pick, is_ready)) = pending.pop() {
            if is_ready {
                history.push(pick);
            } else if seen.insert((pick.term, pick.variant)) {
                pending.push((pick, true));
                pending.extend(self.needs(pick).into_iter().rev().map(|pick| (pick, false)));
            }
        }
        history
    }

    /// What made a pick from the form before it.
    pub(super) fn cause(&self, pick: Pick) -> Option<Cause> {
        let by = |rewrite| Cause::of(&self.program.rewrites[rewrite]);
        if let Some(variant) = self.variant(pick).filter(|_| pick.variant > 0) {
            return Some(variant.origin.1.map_or(Cause::Commutes(variant.op), by));
        }
        let class = &self.tables.classes[self.class_of[pick.term]];
        match self.tables.terms[pick.term].step {
            _ if class.first == Some(pick.term) => None,
            Some(step) => Some(by(step.rewrite)),
            None if matches!(class.nature, Nature::Folded(_)) => {
                Some(Cause::Folded(self.variant(Pick::of(class.first?))?.op))
            }
            None => None,
        }
    }

    /// The form that a pick was made from, and then the forms of operands that the rule needed.
    fn needs(&self, pick: Pick) -> Vec<Pick> {
        if let Some(variant) = self.variant(pick).filter(|_| pick.variant > 0) {
            return vec![Pick { variant: variant.origin.0, ..pick }];
        }
        // An operand that became a constant did so by a step of its own.
        let is_folded = |edge: &Edge| self.tables.resolve(*edge) != *edge;
        let class = self.class_of[pick.term];
        let Some(step) = self.tables.terms[pick.term].step else {
            let first = self.tables.classes[class].first.filter(|&first| first != pick.term);
            let folded = self.operands(pick.term).into_iter().filter(is_folded);
            let folded = folded.filter_map(|edge| self.chosen(edge.class()));
            return folded.chain(first.map(Pick::of)).collect();
        };
        let root = self.class_of[step.from];
        if root != class {
            // It is an inner value of the next term that the rule's root gained.
            return self
                .tables
                .terms_of(root)
                .find(|&term| term > pick.term)
                .map(Pick::of)
                .into_iter()
                .collect();
        }
        let rewrite = &self.program.rewrites[step.rewrite];
        let mut needs = vec![Pick { term: step.from, variant: step.variant }];
        if let Some(slots) = self.match_behind(pick.term, step) {
            needs.extend(binds(rewrite).skip(1).flat_map(|bind| self.matched_by(bind, &slots)));
        }
        needs
    }

    /// Of the matches that a step can stand for, the one whose variables the new term reads.
    fn match_behind(&self, term: TermId, step: egraph::Step) -> Option<Vec<Slot>> {
        let rewrite = &self.program.rewrites[step.rewrite];
        let mut read = self.operands(term);
        for index in 0.. {
            let Some(edge) = read.get(index).filter(|_| index < 64) else { break };
            let class = &self.tables.classes[edge.class()];
            read.extend(
                class
                    .first
                    .filter(|_| class.source.is_none())
                    .into_iter()
                    .flat_map(|term| self.operands(term)),
            );
        }
        let unread = |slots: &Vec<Slot>| {
            let edges =
                rewrite.variables.iter().map(|&(at, negated)| slots[at].edge.negate_if(negated));
            let absent = |edge: &Edge| read.iter().all(|other| other.class() != edge.class());
            (
                edges.clone().filter(absent).count(),
                edges.filter(|edge| !read.contains(edge)).count(),
            )
        };
        self.search(rewrite, Pick { term: step.from, variant: step.variant })
            .into_iter()
            .min_by_key(unread)
    }

    /// The variant that a part of a pattern matched, with the aliases that lead to it.
    fn matched_by(&self, bind: &Bind, slots: &[Slot]) -> Vec<Pick> {
        let slot = slots[bind.register];
        let fits = |pick: Pick| {
            let (Body::Apply(term), Some(variant)) =
                (self.tables.terms[pick.term].body, self.variant(pick))
            else {
                return false;
            };
            let operands = variant.operands(&term.operands).into_iter().enumerate();
            Some(variant.kind) == slot.kind
                && operands.take(self.tables.catalog.arity(term.kind)).all(|(index, edge)| {
                    let edge =
                        self.tables.resolve(edge).negate_if(bind.negations >> index & 1 == 1);
                    edge == slots[bind.operands + index].edge
                })
        };
        let found = self.instructions_of(slot.edge).into_iter().find(|(pick, _)| fits(*pick));
        found.into_iter().flat_map(|(pick, aliases)| aliases.into_iter().chain([pick])).collect()
    }

    fn step_to(&self, pick: Pick) -> Option<Step> {
        let (cause, class) = (self.cause(pick)?, self.class_of[pick.term]);
        let step = self.tables.terms[pick.term].step.filter(|_| pick.variant == 0);
        let matched = step.and_then(|step| {
            let (rewrite, slots) =
                (&self.program.rewrites[step.rewrite], self.match_behind(pick.term, step)?);
            let left = self.negate_if(self.matched_form(rewrite, &slots, 0), rewrite.negated);
            Some((left, slots[0].edge.negated() != rewrite.negated))
        });
        // A rule is shown with the sign that it is written with, and a variant as an instruction.
        let (from, negated) = matched.unwrap_or_else(|| {
            let earlier = self.needs(pick).into_iter().find(|it| self.class_of[it.term] == class);
            let from = self.pick_form(earlier.unwrap_or(pick), INLINE);
            (self.negate_if(from, self.is_negated(pick)), self.is_negated(pick))
        });
        Some(Step {
            value: self.subject(Edge::to(class).negate_if(negated)),
            cause,
            from: from.to_string(),
            to: self.negate_if(self.pick_form(pick, INLINE), negated).to_string(),
        })
    }

    fn matched_form(&self, rewrite: &Rewrite, slots: &[Slot], register: usize) -> Form {
        let bind = binds(rewrite).find(|bind| bind.register == register);
        let Some((bind, kind)) = bind.zip(slots[register].kind) else {
            return self.edge_form(slots[register].edge, INLINE);
        };
        let operand = |index: usize| {
            let form = self.matched_form(rewrite, slots, bind.operands + index);
            self.negate_if(form, bind.negations >> index & 1 == 1)
        };
        self.instruction(kind, (0..self.tables.catalog.arity(kind)).map(operand).collect())
    }

    /// What merely entering the e-graph does to a value.
    pub(super) fn on_import(&self, id: ValueId) -> Option<Step> {
        let (graph, edge) = (self.input.graph, self.edge(id));
        let Def::Apply(op, operands) = &graph.values[id].def else { return None };
        let (mut from, mut to) = (self.value_form(graph, id), self.edge_form(edge, 0));
        let cause = match self.tables.classes[edge.class()].source {
            source if source == Some(id) => return None,
            _ if Some(*op) != self.program.negation => Cause::Repeats,
            _ if matches!(graph.values[operands[0]].def, Def::Constant(_)) => Cause::Folded(*op),
            _ if graph.values[operands[0]].def.op() == Some(*op) => {
                let inner = vec![self.value_form(graph, operands[0])];
                to = self.operand_form(graph, graph.values[operands[0]].def.operands().next()?);
                from = Form::Apply(self.op_name(*op), graph.values[id].flags, inner);
                self.program.cancellation.map_or(Cause::Involution(*op), Cause::Rule)
            }
            _ => return None,
        };
        Some(Step {
            value: self.names[id].clone(),
            cause,
            from: from.to_string(),
            to: to.to_string(),
        })
    }
}
