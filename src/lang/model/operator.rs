//! Operators: their types, their spellings in dumps, and what they compute.

use crate::float::{Meaning, Sight};
use crate::ir::{Dialect, Element, Lanes};
use crate::source::{Span, Symbol};

use super::TargetId;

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

/// The type variables of an operator or a rule.
#[derive(Clone, Debug, Default)]
pub struct Generics {
    /// What each element variable ranges over.
    pub elements: Vec<Vec<Element>>,
    /// How many lane variables there are. Each ranges over scalars and vectors of every length.
    pub lanes: usize,
}

/// A type in terms of [`Generics`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    pub element: Slot<Element>,
    pub lanes: Slot<Lanes>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Slot<T> {
    Fixed(T),
    Variable(usize),
}
