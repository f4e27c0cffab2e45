//! Finds which signs of its operands an operator can reveal.
//!
//! The answer errs toward "it can": the walk follows the form of a meaning, and does not know that
//! a condition rules a case out.

use super::{Arithmetic, Exact, Function, Meaning, Primitive, Term};

/// What a result can reveal about one operand, beyond the number that it stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sight {
    /// The sign of a zero operand can change more than the sign of a zero result, as a divisor's does.
    pub zero_sign: bool,
    /// The sign of a zero operand can change the sign of a zero result, as a factor's does.
    pub passes_zero_sign: bool,
    /// The sign of a NaN operand can reach the result, as through `select`.
    pub nan_sign: bool,
}

impl Sight {
    /// What must be assumed of an operator with no stated meaning.
    pub const ALL: Sight = Sight { zero_sign: true, passes_zero_sign: true, nan_sign: true };
}

/// What flipping the sign of a zero, or of a NaN, can do to a value computed from it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Effect {
    Nothing,
    /// Flip its sign, and only if it is a zero, or a NaN, as well.
    SameFlip,
    Anything,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Flipped {
    Zero,
    Nan,
}

impl Effect {
    /// The effect on a user to which a flip of this value does `effect`.
    fn then(self, effect: Effect) -> Effect {
        if self == Effect::SameFlip { effect } else { self }
    }
}

impl Meaning {
    pub fn sight(&self, operand: usize) -> Sight {
        let effect = |flipped| {
            let effects = self.terms().iter().map(|term| effect_on_term(term, operand, flipped));
            effects.max().unwrap_or(Effect::SameFlip)
        };
        Sight {
            zero_sign: effect(Flipped::Zero) == Effect::Anything,
            passes_zero_sign: effect(Flipped::Zero) != Effect::Nothing,
            nan_sign: effect(Flipped::Nan) != Effect::Nothing,
        }
    }
}

fn effect_on_term(term: &Term, operand: usize, flipped: Flipped) -> Effect {
    if *term == Term::Operand(operand) {
        return Effect::SameFlip;
    }
    let effects = term.children().iter().enumerate().map(|(position, child)| {
        effect_on_term(child, operand, flipped).then(match term {
            Term::Apply(primitive, _) => effect_on_primitive(primitive, position, flipped),
            _ => Effect::SameFlip,
        })
    });
    effects.max().unwrap_or(Effect::Nothing)
}

fn effect_on_primitive(primitive: &Primitive, position: usize, flipped: Flipped) -> Effect {
    use Primitive::*;
    match primitive {
        Negate | Flush => Effect::SameFlip,
        CopySign if position == 1 => Effect::Anything,
        IsNegative | Unknown(_) | Int(_) => Effect::Anything,
        Abs | CopySign | Compare(_) | Is(_) | ToInt(_) => Effect::Nothing,
        Round(..) | Canonical | Extreme(..) | ClassBit if flipped == Flipped::Nan => {
            Effect::Nothing
        }
        Round(_, exact) => effect_of_zero_on_exact(exact, position),
        Canonical | Extreme(..) => Effect::SameFlip,
        ClassBit => Effect::Anything,
    }
}

fn effect_of_zero_on_exact(exact: &Exact, leaf: usize) -> Effect {
    use Function::*;
    match exact {
        Exact::Float(position) if *position == leaf => Effect::SameFlip,
        Exact::Float(_) | Exact::Real(_) | Exact::Int(..) | Exact::Pow2(_) => Effect::Nothing,
        Exact::Unary(Abs | Cos | Exp | Exp2 | Exp10 | Log | Log2 | Log10, x) => {
            effect_of_zero_on_exact(x, leaf).then(Effect::Nothing)
        }
        Exact::Unary(_, x) => effect_of_zero_on_exact(x, leaf),
        Exact::Binary(arithmetic, operands) => {
            let [left, right] = operands.each_ref().map(|x| effect_of_zero_on_exact(x, leaf));
            left.max(right.then(match arithmetic {
                Arithmetic::Add | Arithmetic::Mul => Effect::SameFlip,
                Arithmetic::Div => Effect::Anything,
                Arithmetic::Rem => Effect::Nothing,
            }))
        }
    }
}
