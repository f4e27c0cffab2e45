//! What [`super::semantics`] needs of the values that it computes with.

use std::cmp::Ordering;
use std::ops::Neg;

use super::{
    Class, DenormalMode, Exact, Flags, Float, Format, IntOp, Method, NszReading, Signedness, Value,
};
use crate::source::Symbol;

/// The type of one lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Sort {
    Float(Format),
    Int(u16),
}

impl Sort {
    pub fn format(self) -> Option<Format> {
        match self {
            Sort::Float(format) => Some(format),
            Sort::Int(_) => None,
        }
    }
}

/// The value of one lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Scalar<F, I> {
    Poison,
    Float(F),
    Int(I),
}

impl<F, I> Scalar<F, I> {
    pub fn is_poison(&self) -> bool {
        matches!(self, Scalar::Poison)
    }

    pub fn float(self) -> Option<F> {
        if let Scalar::Float(x) = self { Some(x) } else { None }
    }

    pub fn int(self) -> Option<I> {
        if let Scalar::Int(n) = self { Some(n) } else { None }
    }
}

bitflags::bitflags! {
    /// A set of kinds of float, whatever their sign.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub struct Classes: u8 {
        const ZERO = 1 << 0;
        const SUBNORMAL = 1 << 1;
        const NORMAL = 1 << 2;
        const INFINITE = 1 << 3;
        const QUIET = 1 << 4;
        const SIGNALLING = 1 << 5;
    }
}

impl Classes {
    pub const NAN: Classes = Classes::QUIET.union(Classes::SIGNALLING);

    pub fn of(x: Float) -> Classes {
        match x.class() {
            Class::Zero => Classes::ZERO,
            Class::Subnormal => Classes::SUBNORMAL,
            Class::Normal => Classes::NORMAL,
            Class::Infinite => Classes::INFINITE,
            Class::Nan if x.is_signalling() => Classes::SIGNALLING,
            Class::Nan => Classes::QUIET,
        }
    }
}

/// The operands of an instruction, or its result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Stage {
    Input,
    Output,
}

/// Numbers, or symbols that stand for them.
///
/// Nothing here involves a choice: a question asked twice gets one answer. Questions take `&mut self`
/// because the prover splits into cases on them, so it pays to ask no more than is needed.
pub trait Domain: Sized {
    type Float: Copy + PartialEq + Neg<Output = Self::Float>;
    type Int: Copy + PartialEq;

    fn float(&mut self, value: Float) -> Self::Float;
    fn format(x: Self::Float) -> Format;
    fn abs(x: Self::Float) -> Self::Float;
    fn copy_sign(x: Self::Float, sign: Self::Float) -> Self::Float;
    fn is(&mut self, x: Self::Float, classes: Classes) -> bool;
    fn is_negative(&mut self, x: Self::Float) -> bool;
    fn same_sign(&mut self, x: Self::Float, y: Self::Float) -> bool;
    /// The order of the numbers, in which zeros are equal and a NaN has no place.
    fn order(&mut self, x: Self::Float, y: Self::Float) -> Option<Ordering>;
    /// No leaf is a NaN or poison. The result is not flushed.
    fn round(
        &mut self,
        exact: &Exact,
        leaves: &[Value<Self>],
        format: Format,
        method: Method,
    ) -> Self::Float;

    fn int(&mut self, width: u16, value: i64) -> Self::Int;
    fn width(n: Self::Int) -> u16;
    fn is_true(&mut self, condition: Self::Int) -> bool;
    /// As [`IntOp::apply`].
    fn compute(
        &mut self,
        op: IntOp,
        a: Self::Int,
        b: Self::Int,
        width: u16,
        flags: Flags,
    ) -> Option<Self::Int>;
    /// The integer part, if it fits.
    fn truncate(&mut self, x: Self::Float, signedness: Signedness, width: u16)
    -> Option<Self::Int>;

    fn unknown(&mut self, name: Symbol, arguments: &[Value<Self>], result: Sort) -> Value<Self>;

    /// Whether the instructions that may have this flag do have it.
    fn inherits(&mut self, flag: Flags) -> bool;
    fn nsz_reading(&mut self) -> NszReading;
    /// False if every mode is IEEE.
    fn may_flush(&self) -> bool;
    /// Never `Dynamic`.
    fn denormal_mode(&mut self, format: Format, stage: Stage) -> DenormalMode;

    fn holds(&mut self, comparison: IntOp, a: Self::Int, b: Self::Int) -> bool {
        let condition = self.compute(comparison, a, b, 1, Flags::empty());
        condition.is_some_and(|condition| self.is_true(condition))
    }
}
