//! What an operator computes, as an expression over a few primitives.

use std::cmp::Ordering;

use super::{Classes, IntOp, Rounding};
use crate::source::Symbol;

/// The body of an operator's `means:`. Numbers in it are positions of operands.
#[derive(Clone, Debug, PartialEq)]
pub enum Meaning {
    /// Each lane of the result comes from that lane of the operands. A scalar serves every lane.
    Lanewise(Term),
    /// `[a, b]`: a term for each lane, over scalar operands.
    Lanes(Vec<Term>),
    Extract {
        vector: usize,
        index: usize,
    },
    Insert {
        vector: usize,
        element: usize,
        index: usize,
    },
    Shuffle {
        first: usize,
        second: usize,
        mask: usize,
    },
}

/// A float or an integer in one lane. A condition is an integer of one bit.
#[derive(Clone, Debug, PartialEq)]
pub enum Term {
    Operand(usize),
    /// At the format in which the operator computes.
    Real(f64),
    /// At the width of the integer beside it, or else of the result.
    Integer(i64),
    Truth(bool),
    If(Box<[Term; 3]>),
    /// One of the two, at the compiler's choice.
    Either(Box<[Term; 2]>),
    Apply(Primitive, Vec<Term>),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Primitive {
    /// This and the next two touch only the sign bit.
    Negate,
    Abs,
    CopySign,
    /// A subnormal becomes the zero of its sign, whatever the denormal mode.
    Flush,
    /// Arithmetic: it obeys the denormal mode, and a NaN that it gives has either sign.
    Round(Method, Exact),
    /// Arithmetic that gives its operand back, but must quiet and flush it.
    Canonical,
    /// Arithmetic that picks the operand on this side of the other. -0 is below +0.
    Extreme(Ordering, OnNan),
    /// Whether the operands stand in one of these orders. With a NaN they stand in none.
    Compare(&'static [Option<Ordering>]),
    Is(Classes),
    IsNegative,
    /// The bit that stands for its operand in the mask of `llvm.is.fpclass`.
    ClassBit,
    /// Rounds toward zero; poison if the result does not fit.
    ToInt(Signedness),
    Int(IntOp),
    /// A function of which nothing is known but that it belongs to this operator.
    Unknown(Symbol),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OnNan {
    Propagate,
    Ignore,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Signedness {
    Signed,
    Unsigned,
}

/// How an exact result becomes a float.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    Ieee(Rounding),
    /// In a way of this operator's own, which keeps signs, zeros, infinities and NaNs.
    Approximate(Symbol),
}

impl Method {
    pub const NEAREST: Method = Method::Ieee(Rounding::NearestTiesToEven);
}

/// A computation with no rounding, and IEEE 754's rules for zeros, infinities and NaNs. Its leaves
/// are positions among the arguments of [`Primitive::Round`].
#[derive(Clone, Debug, PartialEq)]
pub enum Exact {
    Float(usize),
    /// A number that need not fit the operator's format.
    Real(f64),
    Int(Signedness, usize),
    /// Two to the power of a signed integer.
    Pow2(usize),
    Unary(Function, Box<Exact>),
    Binary(Arithmetic, Box<[Exact; 2]>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "snake_case")]
pub enum Function {
    Neg,
    Abs,
    Floor,
    Ceil,
    Trunc,
    NearestEven,
    NearestAway,
    Sqrt,
    Sin,
    Cos,
    Exp,
    Exp2,
    Exp10,
    Log,
    Log2,
    Log10,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Arithmetic {
    Add,
    Mul,
    Div,
    /// As C's `fmod`.
    Rem,
}

impl Function {
    /// The direction in which it rounds to an integer, if that is what it does.
    pub fn to_integral(self) -> Option<Rounding> {
        match self {
            Function::Floor => Some(Rounding::TowardNegative),
            Function::Ceil => Some(Rounding::TowardPositive),
            Function::Trunc => Some(Rounding::TowardZero),
            Function::NearestEven => Some(Rounding::NearestTiesToEven),
            Function::NearestAway => Some(Rounding::NearestTiesToAway),
            _ => None,
        }
    }
}

impl Term {
    pub fn children(&self) -> &[Term] {
        match self {
            Term::Operand(_) | Term::Real(_) | Term::Integer(_) | Term::Truth(_) => &[],
            Term::If(terms) => &terms[..],
            Term::Either(terms) => &terms[..],
            Term::Apply(_, terms) => terms,
        }
    }

    /// Whether this is a selection, to which the operand matters only when it is picked.
    pub fn has_only_as_arm(&self, operand: usize) -> bool {
        let Term::If(terms) = self else { return false };
        let is_operand = |term: &Term| *term == Term::Operand(operand);
        terms[1..].iter().any(is_operand) && !terms[0].any(&is_operand)
    }

    /// Whether this term or one inside it passes the test.
    pub fn any(&self, test: &impl Fn(&Term) -> bool) -> bool {
        test(self) || self.children().iter().any(|child| child.any(test))
    }
}

impl Meaning {
    /// Its terms. A move of lanes has none.
    pub fn terms(&self) -> &[Term] {
        match self {
            Meaning::Lanewise(term) => std::slice::from_ref(term),
            Meaning::Lanes(terms) => terms,
            Meaning::Extract { .. } | Meaning::Insert { .. } | Meaning::Shuffle { .. } => &[],
        }
    }

    /// Whether one of its primitives passes the test.
    pub fn uses(&self, test: impl Fn(&Primitive) -> bool) -> bool {
        let applies = |term: &Term| matches!(term, Term::Apply(primitive, _) if test(primitive));
        self.terms().iter().any(|term| term.any(&applies))
    }

    /// Whether the result can be rounded or be a fresh NaN.
    pub fn is_arithmetic(&self) -> bool {
        use Primitive::{Canonical, Extreme, Round, Unknown};
        self.uses(|primitive| matches!(primitive, Round(..) | Canonical | Extreme(..) | Unknown(_)))
    }

    /// Whether it allows several numbers even without flags.
    pub fn chooses(&self) -> bool {
        self.terms().iter().any(|term| term.any(&|term| matches!(term, Term::Either(_))))
    }

    /// Whether it is a minimum or a maximum. There `nsz` frees less than elsewhere: operands that
    /// are all the same zero give that zero.
    pub fn keeps_equal_zeros(&self) -> bool {
        self.uses(|primitive| matches!(primitive, Primitive::Extreme(..)))
    }
}
