//! Arithmetic on plain numbers and on constants.
//!
//! A plain number that meets a constant takes its type. Constants work lane by lane, floats as IEEE
//! says at their type and integers wrapping at their width. A test on which lanes disagree has no value.

use std::cmp::Ordering;

use crate::float::{Class, Float};
use crate::ir::{Constant, Element, Lane, Type};
use crate::lang::{BinaryOp, Builtin, Number, UnaryOp, Value};

pub enum Numeric {
    Plain(Number),
    Typed(Type, Constant),
}

impl From<Numeric> for Value {
    fn from(numeric: Numeric) -> Value {
        match numeric {
            Numeric::Plain(number) => Value::Number(number),
            Numeric::Typed(ty, constant) => Value::Constant(ty, constant),
        }
    }
}

impl Numeric {
    fn ty(&self) -> Option<Type> {
        if let Numeric::Typed(ty, _) = self { Some(*ty) } else { None }
    }

    /// How many lanes it takes to cover all that differ.
    fn width(&self) -> usize {
        if let Numeric::Typed(_, constant) = self { constant.lanes().len() } else { 1 }
    }

    /// A plain number has one lane, of 64 bits. An undefined lane has no value.
    fn lane(&self, index: usize) -> Option<Lane> {
        match self {
            Numeric::Plain(Number::Int(value)) => Some(Lane::Int(*value)),
            Numeric::Plain(Number::Real(value)) => Some(Lane::Float((*value).into())),
            Numeric::Typed(_, Constant::Splat(lane)) => Some(*lane),
            Numeric::Typed(_, Constant::Vector(lanes)) => lanes.get(index).copied(),
        }
        .filter(|lane| matches!(lane, Lane::Int(_) | Lane::Float(_)))
    }

    /// A lane, ready to meet a lane of `other`.
    fn lane_beside(&self, index: usize, other: &Numeric) -> Option<Lane> {
        match (self, other.lane(index)?) {
            (Numeric::Plain(Number::Int(value)), Lane::Float(float)) => Some(Lane::Float(
                Float::from_int(float.format, *value).unwrap_or((*value as f64).into()),
            )),
            // It is rounded as the same numeral in a dump would be, but stays out of range if it is.
            (Numeric::Plain(Number::Real(value)), Lane::Float(float)) => {
                let near = Float::rounded(float.format, *value);
                let in_range =
                    near.is_finite() == value.is_finite() && near.is_zero() == (*value == 0.0);
                Some(Lane::Float(if in_range { near } else { (*value).into() }))
            }
            _ => self.lane(index),
        }
    }

    fn pairs<'a>(&'a self, other: &'a Numeric) -> impl Iterator<Item = Option<(Lane, Lane)>> + 'a {
        (0..self.width().max(other.width()))
            .map(|index| self.lane_beside(index, other).zip(other.lane_beside(index, self)))
    }

    /// The result with these lanes.
    fn of(ty: Option<Type>, mut lanes: impl Iterator<Item = Option<Lane>>) -> Option<Numeric> {
        let Some(ty) = ty else {
            return number(lanes.next()??).map(Numeric::Plain);
        };
        let mut lanes = lanes.map(|lane| match (lane?, ty.element) {
            (Lane::Int(value), Element::Int(bits)) if bits <= 64 => {
                Some(Lane::Int(Number::wrap(value, bits)))
            }
            (Lane::Float(float), Element::Float(format)) if float.format == format => lane,
            _ => None,
        });
        let constant = match lanes.size_hint() {
            (_, Some(1)) => Constant::Splat(lanes.next()??),
            _ => Constant::from_lanes(lanes.collect::<Option<_>>()?),
        };
        Some(Numeric::Typed(ty, constant))
    }

    fn map(&self, f: impl Fn(Lane) -> Option<Lane>) -> Option<Numeric> {
        Numeric::of(self.ty(), (0..self.width()).map(|index| f(self.lane(index)?)))
    }

    fn zip(&self, other: &Numeric, f: impl Fn(Lane, Lane) -> Option<Lane>) -> Option<Numeric> {
        Numeric::of(
            self.ty().or(other.ty()),
            self.pairs(other).map(|pair| pair.and_then(|(a, b)| f(a, b))),
        )
    }

    /// The same value at another type, if that holds it exactly.
    pub fn at(&self, ty: Type) -> Option<Constant> {
        match self {
            _ if self.width() != 1 && self.width() != usize::from(ty.lane_count()) => None,
            Numeric::Typed(own, constant) if own.element == ty.element => Some(constant.clone()),
            _ => {
                let lanes =
                    (0..self.width()).map(|index| number(self.lane(index)?)?.at(ty.element));
                lanes.collect::<Option<_>>().map(Constant::from_lanes)
            }
        }
    }

    /// The value of an integer, or of a splat of one.
    pub fn integer(&self) -> Option<i64> {
        if let (Lane::Int(value), 1) = (self.lane(0)?, self.width()) { Some(value) } else { None }
    }

    /// Floats are equal if their bits are. An integer constant equals its unsigned reading too.
    pub fn equals(&self, other: &Numeric) -> Option<bool> {
        if let Some((a, b)) = self.plain_integers(other) {
            return Some(a == b);
        }
        let element = self.ty().xor(other.ty()).map(|ty| ty.element);
        let same = |pair: (Lane, Lane)| match (pair, element) {
            ((Lane::Float(a), Lane::Float(b)), _) => a.to_f64().to_bits() == b.to_f64().to_bits(),
            ((Lane::Int(a), Lane::Int(b)), Some(element)) => {
                Number::Int(a).at(element) == Number::Int(b).at(element)
            }
            ((a, b), _) => order(a, b) == Some(Ordering::Equal),
        };
        super::decide(false, self.pairs(other).map(|pair| pair.map(same)))
    }

    pub fn compare(&self, op: BinaryOp, other: &Numeric) -> Option<bool> {
        let test = match op {
            BinaryOp::Less => Ordering::is_lt,
            BinaryOp::LessOrEqual => Ordering::is_le,
            BinaryOp::Greater => Ordering::is_gt,
            _ => Ordering::is_ge,
        };
        if let Some((a, b)) = self.plain_integers(other) {
            return Some(test(a.cmp(&b)));
        }
        unanimous(self.pairs(other).map(|pair| pair.map(|(a, b)| order(a, b).is_some_and(test))))
    }

    pub fn extreme(&self, other: &Numeric, largest: bool) -> Option<Numeric> {
        self.zip(other, |a, b| Some(if order(a, b)?.is_gt() == largest { a } else { b }))
    }

    pub fn unary(&self, op: UnaryOp) -> Option<Numeric> {
        self.map(|lane| match (op, lane) {
            (UnaryOp::Negate, Lane::Float(float)) => Some(Lane::Float(-float)),
            (UnaryOp::Negate, Lane::Int(value)) => Some(Lane::Int(value.wrapping_neg())),
            (UnaryOp::Complement, Lane::Int(value)) => Some(Lane::Int(!value)),
            _ => None,
        })
    }

    pub fn arithmetic(&self, op: BinaryOp, other: &Numeric) -> Option<Numeric> {
        if let Some((a, b)) = self.plain_integers(other) {
            return integer_op(op, a, b, 64).map(|value| Numeric::Plain(Number::Int(value)));
        }
        let bits = self.bits_beside(other);
        self.zip(other, |a, b| match (a, b) {
            (Lane::Int(a), Lane::Int(b)) => integer_op(op, a, b, bits).map(Lane::Int),
            (Lane::Float(a), Lane::Float(b)) if a.format == b.format => {
                float_op(op, a, b).map(Lane::Float)
            }
            _ => None,
        })
    }

    /// The commonest operands by far, which need no lanes.
    fn plain_integers(&self, other: &Numeric) -> Option<(i64, i64)> {
        match (self, other) {
            (&Numeric::Plain(Number::Int(a)), &Numeric::Plain(Number::Int(b))) => Some((a, b)),
            _ => None,
        }
    }

    fn bits_beside(&self, other: &Numeric) -> u16 {
        if let Some(Type { element: Element::Int(bits), .. }) = self.ty().or(other.ty()) {
            bits.min(64)
        } else {
            64
        }
    }

    /// A lane's bits, with zeros above its width.
    fn unsigned(&self, lane: Lane) -> u64 {
        match lane {
            Lane::Float(float) => float.bits,
            Lane::Int(value) => value as u64 & (u64::MAX >> (64 - self.bits_beside(self))),
            Lane::Undef | Lane::Poison => 0,
        }
    }

    /// The exponent, if the lane is a power of two.
    fn exponent(&self, lane: Lane) -> Option<i64> {
        let Lane::Float(float) = lane else {
            let bits = self.unsigned(lane);
            return bits.is_power_of_two().then(|| bits.ilog2().into());
        };
        let value = float.to_f64();
        let exponent = value.log2().round();
        (exponent.is_finite() && exponent.exp2() == value).then_some(exponent as i64)
    }

    /// A built-in function of one number.
    pub fn builtin(&self, builtin: Builtin) -> Option<Value> {
        let every = |test: &dyn Fn(Lane) -> bool| {
            unanimous((0..self.width()).map(|index| self.lane(index).map(test))).map(Value::Bool)
        };
        let floats =
            |test: fn(Float) -> bool| every(&|lane| matches!(lane, Lane::Float(it) if test(it)));
        let splat = || self.lane(0).filter(|_| self.width() == 1);
        match builtin {
            Builtin::IsSplat => Some(Value::Bool(self.width() == 1)),
            Builtin::BitPattern => Some(Value::Number(Number::Int(self.unsigned(splat()?) as i64))),
            Builtin::Log2 => Some(Value::Number(Number::Int(self.exponent(splat()?)?))),
            Builtin::IsPowerOfTwo => every(&|lane| self.exponent(lane).is_some()),
            Builtin::IsZero => every(&|lane| order(lane, Lane::Int(0)) == Some(Ordering::Equal)),
            Builtin::IsNegative => every(&|lane| match lane {
                Lane::Float(float) => float.is_negative(),
                _ => matches!(lane, Lane::Int(..0)),
            }),
            Builtin::IsNan => floats(Float::is_nan),
            Builtin::IsInf => floats(Float::is_infinite),
            Builtin::IsSubnormal => floats(|float| float.class() == Class::Subnormal),
            Builtin::HasExactInverse => floats(|float| float.exact_inverse().is_some()),
            Builtin::Abs => {
                let abs = |lane| match lane {
                    Lane::Float(float) => Some(Lane::Float(float.abs())),
                    Lane::Int(value) => Some(Lane::Int(value.wrapping_abs())),
                    _ => None,
                };
                self.map(abs).map(Value::from)
            }
            _ => None,
        }
    }
}

/// The answer that every lane gives. With none, a test and its negation both fail.
fn unanimous(mut answers: impl Iterator<Item = Option<bool>>) -> Option<bool> {
    let first = answers.next()?;
    first.filter(|_| answers.all(|answer| answer == first))
}

fn number(lane: Lane) -> Option<Number> {
    match lane {
        Lane::Int(value) => Some(Number::Int(value)),
        Lane::Float(float) => Some(Number::Real(float.to_f64())),
        Lane::Undef | Lane::Poison => None,
    }
}

fn order(a: Lane, b: Lane) -> Option<Ordering> {
    match (number(a)?, number(b)?) {
        (Number::Int(a), Number::Int(b)) => Some(a.cmp(&b)),
        (a, b) => a.to_f64().partial_cmp(&b.to_f64()),
    }
}

fn integer_op(op: BinaryOp, a: i64, b: i64, bits: u16) -> Option<i64> {
    let shift = || (0..bits.into()).contains(&b).then_some(b);
    Some(match op {
        BinaryOp::Add => a.wrapping_add(b),
        BinaryOp::Subtract => a.wrapping_sub(b),
        BinaryOp::Multiply => a.wrapping_mul(b),
        BinaryOp::Divide => a.checked_div(b)?,
        BinaryOp::Remainder => a.checked_rem(b)?,
        BinaryOp::BitAnd => a & b,
        BinaryOp::BitOr => a | b,
        BinaryOp::BitXor => a ^ b,
        BinaryOp::ShiftLeft => a << shift()?,
        BinaryOp::ShiftRight => a >> shift()?,
        _ => return None,
    })
}

fn float_op(op: BinaryOp, a: Float, b: Float) -> Option<Float> {
    Some(match op {
        BinaryOp::Add => a + b,
        BinaryOp::Subtract => a - b,
        BinaryOp::Multiply => a * b,
        BinaryOp::Divide => a / b,
        BinaryOp::Remainder => a % b,
        _ => return None,
    })
}
