//! Edges and terms of the e-graph as text, in the notation of rules.

use std::fmt;

use itertools::Itertools;

use super::Scene;
use crate::combine::catalog::KindId;
use crate::combine::egraph::{Body, ClassId, Edge};
use crate::combine::extract::Pick;
use crate::float::Flags;
use crate::ir::{Constant, OpId, Type};
use crate::lang::Literal;
use crate::source::Symbol;

/// How deep the values that rules made are written out. Deeper ones go by their class.
pub const INLINE: u8 = 4;

#[derive(Clone, Debug)]
pub enum Form {
    Leaf(String),
    Apply(Symbol, Flags, Vec<Form>),
}

impl Form {
    pub fn literal(ty: Type, constant: &Constant) -> Form {
        Form::Leaf(Literal(constant, ty.element).to_string())
    }
}

impl fmt::Display for Form {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Form::Leaf(text) => f.write_str(text),
            Form::Apply(op, flags, operands) => {
                let gap = if flags.is_empty() { "" } else { " " };
                write!(f, "({op}{gap}{flags} {})", operands.iter().format(", "))
            }
        }
    }
}

impl Scene<'_> {
    pub(super) fn op_name(&self, op: OpId) -> Symbol {
        self.program.rules.ops[op].name
    }

    pub(super) fn instruction(&self, kind: KindId, operands: Vec<Form>) -> Form {
        let kind = &self.tables.catalog[kind];
        Form::Apply(self.op_name(kind.op), kind.flags, operands)
    }

    /// Two negations cancel, as they do on edges.
    pub(super) fn negate_if(&self, form: Form, negate: bool) -> Form {
        let Some(negation) = self.program.negation.filter(|_| negate) else { return form };
        match form {
            Form::Apply(op, _, mut operands) if op == self.op_name(negation) => operands.remove(0),
            _ => Form::Apply(self.op_name(negation), Flags::empty(), vec![form]),
        }
    }

    pub(super) fn class_name(&self, class: ClassId) -> String {
        match self.tables.classes[class].source {
            Some(value) => self.names[value].clone(),
            None => format!("%class.{}", class.index()),
        }
    }

    /// What an edge is in terms of the input's values.
    pub(super) fn subject(&self, edge: Edge) -> String {
        let class = &self.tables.classes[edge.class()];
        match self.values.get(&edge) {
            Some(&value) => self.names[value].clone(),
            None if class.source.is_none() => format!("a part of {}", self.class_name(class.site)),
            None => self.negate_if(Form::Leaf(self.class_name(edge.class())), true).to_string(),
        }
    }

    pub(super) fn edge_form(&self, edge: Edge, inline: u8) -> Form {
        let edge = self.tables.resolve(edge);
        if let Some(literal) = self.tables.literal(edge) {
            let (ty, constant) = self.tables.catalog.literal(literal);
            return Form::literal(ty, constant);
        }
        let class = &self.tables.classes[edge.class()];
        let form = match class.first.filter(|_| class.source.is_none() && inline > 0) {
            Some(term) => self.pick_form(Pick::of(term), inline - 1),
            None => Form::Leaf(self.class_name(edge.class())),
        };
        self.negate_if(form, edge.negated())
    }

    /// The value of the pick's class, as the pick computes it.
    pub(super) fn pick_form(&self, pick: Pick, inline: u8) -> Form {
        let mut operands = self.operands(pick.term);
        let Some(variant) = self.variant(pick) else { return self.edge_form(operands[0], inline) };
        match self.tables.terms[pick.term].body {
            Body::Apply(term) => {
                operands = variant.operands(&term.operands)[..operands.len()].into()
            }
            _ => operands.iter_mut().for_each(|it| *it = it.negate_if(variant.negations == 1)),
        }
        let operands = operands.into_iter().map(|edge| self.edge_form(edge, inline)).collect();
        self.negate_if(self.instruction(variant.kind, operands), self.is_negated(pick))
    }
}
