//! Whether an e-graph holds a given form, for the `reaches` of inline tests.

use rustc_hash::FxHashMap;

use super::egraph::{Body, Edge, Tables};
use super::program::Program;
use crate::ir::{Def, Graph, ValueId};

struct Reach<'a> {
    tables: &'a Tables,
    program: &'a Program<'a>,
    wanted: &'a Graph,
    leaf: &'a dyn Fn(ValueId) -> Option<Edge>,
    /// A question that is still open counts as "no", which ends cycles.
    answers: FxHashMap<(Edge, ValueId), bool>,
}

pub fn reaches(
    tables: &Tables,
    program: &Program,
    roots: &[Edge],
    wanted: &Graph,
    leaf: &dyn Fn(ValueId) -> Option<Edge>,
) -> bool {
    let mut reach = Reach { tables, program, wanted, leaf, answers: FxHashMap::default() };
    roots.len() == wanted.roots.len()
        && roots.iter().zip(&wanted.roots).all(|(&edge, root)| reach.holds(edge, root.value))
}

impl Reach<'_> {
    fn holds(&mut self, edge: Edge, value: ValueId) -> bool {
        let edge = self.tables.resolve(edge);
        if let Some(&answer) = self.answers.get(&(edge, value)) {
            return answer;
        }
        self.answers.insert((edge, value), false);
        let tables = self.tables;
        let directly = match &self.wanted.values[value].def {
            Def::Constant(constant) => tables
                .literal(edge)
                .is_some_and(|literal| tables.catalog.literal(literal).1 == constant),
            Def::Apply(op, operands) if Some(*op) == self.program.negation => {
                self.holds(edge.negate_if(true), operands[0])
            }
            _ => (self.leaf)(value) == Some(edge),
        };
        let answer = directly
            || tables
                .terms_of(edge.class())
                .any(|term| self.term_holds(tables.terms[term].body, edge.negated(), value));
        self.answers.insert((edge, value), answer);
        answer
    }

    fn term_holds(&mut self, body: Body, negated: bool, value: ValueId) -> bool {
        let (tables, def) = (self.tables, &self.wanted.values[value].def);
        let variants = |kind, negated| {
            tables
                .catalog
                .orbit(kind)
                .variants
                .iter()
                .filter(move |v| Some(v.op) == def.op() && v.negated == negated)
        };
        match body {
            Body::Alias(other) => self.holds(other.negate_if(negated), value),
            Body::Apply(term) => variants(term.kind, negated != term.negated).any(|variant| {
                variant
                    .operands(&term.operands)
                    .into_iter()
                    .zip(def.operands())
                    .all(|(edge, value)| self.holds(edge, value))
            }),
            Body::Phi(kind, phi) => variants(kind, negated).any(|variant| {
                let inputs = tables.phis[phi]
                    .iter()
                    .map(|(input, _)| input.negate_if(variant.negations == 1));
                inputs.len() == def.operands().count()
                    && inputs.zip(def.operands()).all(|(edge, value)| self.holds(edge, value))
            }),
        }
    }
}
