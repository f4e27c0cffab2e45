//! Operators: their types, their spellings in dumps, and what they compute.

use crate::float::{Meaning, Sight, Term};
use crate::ir::{Dialect, Type};
use crate::source::{Span, Symbol};

use super::{Generics, Instance, Shape, TargetId};

#[derive(Clone, Debug)]
pub struct Op {
    pub name: Symbol,
    pub span: Span,
    pub target: Option<TargetId>,
    pub generics: Generics,
    pub params: Vec<Param>,
    pub result: Shape,
    /// The first spelling for a dialect is the one written; all are read.
    pub spellings: Vec<(Dialect, Symbol)>,
    /// Two operands that can change places.
    pub commutes: Option<(usize, usize)>,
    /// Applying it twice gives the operand back, bit for bit.
    pub involution: bool,
    pub meaning: Option<Meaning>,
    /// The result is rounded or is a fresh NaN, not a copy of its operands' bits. True with no meaning.
    pub arithmetic: bool,
    /// The meaning allows several results even without flags, as that of `fmuladd` does.
    pub chooses: bool,
}

#[derive(Clone, Debug)]
pub struct Param {
    pub name: Symbol,
    pub shape: Shape,
    pub sight: Sight,
}

impl Op {
    /// Whether it stands for PHIs, whose inputs all take the place of its one operand.
    pub fn is_phi(&self) -> bool {
        let spelled =
            |(dialect, name): &(Dialect, Symbol)| *dialect == Dialect::Ll && name.as_str() == "phi";
        self.params.len() == 1 && self.spellings.iter().any(spelled)
    }

    /// Whether its result is its one operand, in another register.
    pub fn is_move(&self) -> bool {
        let is_identity = matches!(self.meaning, Some(Meaning::Lanewise(Term::Operand(0))));
        is_identity && self.params.len() == 1 && !self.is_phi()
    }

    /// Whether it is a target's instruction, which only selected MIR can hold.
    pub fn is_instruction(&self) -> bool {
        !self.spellings.is_empty() && self.spellings.iter().all(|it| it.0 == Dialect::Machine)
    }

    /// The values of its type variables at these types, if it takes them.
    pub fn instance(
        &self,
        operands: impl IntoIterator<Item = Type>,
        result: Type,
    ) -> Option<Instance<'_>> {
        let mut instance = self.generics.instance();
        let mut operands = operands.into_iter();
        let fits = instance.bind(self.result, result)
            && self
                .params
                .iter()
                .all(|param| operands.next().is_some_and(|ty| instance.bind(param.shape, ty)));
        (fits && operands.next().is_none()).then_some(instance)
    }
}
