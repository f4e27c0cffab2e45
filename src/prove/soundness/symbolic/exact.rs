//! Exact arithmetic on symbols, with IEEE 754's tables of special values, and then its rounding.

use std::cmp::Ordering;

use strum::IntoEnumIterator;

use super::facts::{Question, Sign};
use super::{Atom, Number, ORDINARY, Symbolic, Word};
use crate::float::{
    Arithmetic, Classes, Concrete, Datum, Domain, Exact, Fidelity, Float, Format, Function, Int,
    IntOp, Method, Rounding, Scalar, Signedness, Value,
};
use crate::prove::soundness::algebra::Poly;
use crate::source::Symbol;

#[derive(Clone, Copy)]
enum Real {
    Nan,
    Zero(Sign),
    Finite(Sign, Poly),
    Infinite(Sign),
}

impl Real {
    fn map_sign(self, f: impl Fn(Sign) -> Sign) -> Real {
        match self {
            Real::Nan => Real::Nan,
            Real::Zero(sign) => Real::Zero(f(sign)),
            Real::Finite(sign, magnitude) => Real::Finite(f(sign), magnitude),
            Real::Infinite(sign) => Real::Infinite(f(sign)),
        }
    }
}

/// How a magnitude is rounded.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Direction {
    Down,
    Up,
    NearestEven,
    NearestAway,
    Approximately(Symbol),
}

/// The tables.
impl Symbolic {
    fn real(&mut self, exact: &Exact, leaves: &[Value<Self>]) -> Real {
        let int = |leaf: usize| leaves[leaf].int().expect("the meaning was type-checked");
        match exact {
            Exact::Float(leaf) => {
                self.leaf(leaves[*leaf].float().expect("the meaning was type-checked"))
            }
            Exact::Real(value) => self.literal(*value),
            Exact::Int(signedness, leaf) => self.integer(int(*leaf), *signedness),
            Exact::Pow2(leaf) => match self.words.as_constant(int(*leaf)) {
                Some(Int { value: exponent @ -512..=512, .. }) => {
                    self.literal(2f64.powi(exponent as i32))
                }
                _ => Real::Finite(Sign::PLUS, self.algebra.atom(Atom::Pow2(int(*leaf)))),
            },
            Exact::Unary(function, x) => {
                let x = self.real(x, leaves);
                self.function(*function, x)
            }
            Exact::Binary(arithmetic, operands) => {
                let [x, y] = operands.each_ref().map(|operand| self.real(operand, leaves));
                match arithmetic {
                    Arithmetic::Add => self.sum(x, y),
                    Arithmetic::Mul => self.product(x, y),
                    Arithmetic::Div => {
                        let inverse = self.inverse(y);
                        self.product(x, inverse)
                    }
                    Arithmetic::Rem => self.remainder(x, y),
                }
            }
        }
    }

    /// Of a number that is no NaN.
    fn leaf(&mut self, x: Number) -> Real {
        match self.rank(x) {
            0 => Real::Zero(x.sign),
            1 => {
                let magnitude = self.facts.replacement(x.magnitude);
                self.facts.exact.extend(x.is_rounded.then_some((magnitude, x.format)));
                Real::Finite(x.sign, magnitude)
            }
            _ => Real::Infinite(x.sign),
        }
    }

    fn literal(&mut self, value: f64) -> Real {
        let sign = Sign::of(value.is_sign_negative());
        match value.classify() {
            std::num::FpCategory::Nan => Real::Nan,
            std::num::FpCategory::Infinite => Real::Infinite(sign),
            std::num::FpCategory::Zero => Real::Zero(sign),
            _ => Real::Finite(sign, self.algebra.constant(value.abs())),
        }
    }

    fn integer(&mut self, n: Word, signedness: Signedness) -> Real {
        let zero = self.int(n.width, 0);
        let known = self.words.as_constant(n).map(|n| n.read(signedness));
        if let Some(small) = known.and_then(|n| i32::try_from(n).ok()) {
            return self.literal(small.into());
        }
        if self.holds(IntOp::Eq, n, zero) {
            return Real::Zero(Sign::PLUS);
        }
        let top_bit = self.holds(IntOp::Slt, n, zero);
        let reading = if top_bit { signedness } else { Signedness::Unsigned };
        Real::Finite(
            Sign::of(reading == Signedness::Signed),
            self.algebra.atom(Atom::Int(reading, n)),
        )
    }

    fn sum(&mut self, x: Real, y: Real) -> Real {
        use Real::*;
        match (x, y) {
            (Nan, _) | (_, Nan) => Nan,
            (Infinite(s), Infinite(t)) if self.facts.is_minus(s ^ t) => Nan,
            (Zero(s), Zero(t)) if self.facts.is_minus(s ^ t) => Zero(Sign::PLUS),
            (Infinite(_), _) | (_, Zero(_)) => x,
            (_, Infinite(_)) | (Zero(_), _) => y,
            (Finite(s, p), Finite(t, q)) if !self.facts.is_minus(s ^ t) => {
                Finite(s, self.algebra.add(p, q))
            }
            (Finite(s, p), Finite(t, q)) => match self.order_magnitudes(p, q) {
                Ordering::Equal => Zero(Sign::PLUS),
                Ordering::Greater => Finite(s, self.algebra.subtract(p, q)),
                Ordering::Less => Finite(t, self.algebra.subtract(q, p)),
            },
        }
    }

    fn product(&mut self, x: Real, y: Real) -> Real {
        use Real::*;
        match (x, y) {
            (Nan, _) | (_, Nan) | (Zero(_), Infinite(_)) | (Infinite(_), Zero(_)) => Nan,
            (Finite(s, p), Finite(t, q)) => Finite(s ^ t, self.algebra.multiply(p, q)),
            (Zero(s), Zero(t) | Finite(t, _)) | (Finite(s, _), Zero(t)) => Zero(s ^ t),
            (Infinite(s), Infinite(t) | Finite(t, _)) | (Finite(s, _), Infinite(t)) => {
                Infinite(s ^ t)
            }
        }
    }

    fn inverse(&mut self, x: Real) -> Real {
        match x {
            Real::Nan => Real::Nan,
            Real::Zero(sign) => Real::Infinite(sign),
            Real::Finite(sign, magnitude) => Real::Finite(sign, self.algebra.invert(magnitude)),
            Real::Infinite(sign) => Real::Zero(sign),
        }
    }

    fn remainder(&mut self, x: Real, y: Real) -> Real {
        use Real::*;
        match (x, y) {
            (Nan | Infinite(_), _) | (_, Nan | Zero(_)) => Nan,
            (Zero(_), _) | (_, Infinite(_)) => x,
            (Finite(sign, p), Finite(_, q)) if p == q => Zero(sign),
            (Finite(sign, p), Finite(_, q)) => self.unless_it_vanishes(sign, Atom::Remainder(p, q)),
        }
    }

    fn unless_it_vanishes(&mut self, sign: Sign, atom: Atom) -> Real {
        let magnitude = self.algebra.atom(atom);
        let vanishes = self.facts.holds(Question::Vanishes(magnitude));
        if vanishes { Real::Zero(sign) } else { Real::Finite(sign, magnitude) }
    }

    fn function(&mut self, function: Function, x: Real) -> Real {
        use {Function::*, Real::*};
        if let Some(rounding) = function.to_integral() {
            return self.integral(x, rounding);
        }
        let mut of =
            |magnitude, negated| self.algebra.atom(Atom::Function(function, magnitude, negated));
        match (function, x) {
            (Neg, _) => x.map_sign(|sign| sign ^ Sign::MINUS),
            (Abs, _) => x.map_sign(|_| Sign::PLUS),
            (_, Nan) | (Sin | Cos, Infinite(_)) => Nan,
            (Sqrt | Sin, Zero(_)) => x,
            (Cos | Exp | Exp2 | Exp10, Zero(_)) => self.literal(1.0),
            (_, Zero(_)) => Infinite(Sign::MINUS),
            (Sin | Cos, Finite(sign, magnitude)) => {
                let atom = of(magnitude, false);
                Finite(
                    self.facts.sign_of(atom) ^ if function == Sin { sign } else { Sign::PLUS },
                    atom,
                )
            }
            (Exp | Exp2 | Exp10, Finite(sign, magnitude)) => {
                Finite(Sign::PLUS, of(magnitude, self.facts.is_minus(sign)))
            }
            (Exp | Exp2 | Exp10, Infinite(sign)) if self.facts.is_minus(sign) => Zero(Sign::PLUS),
            (_, Finite(sign, _) | Infinite(sign)) if self.facts.is_minus(sign) => Nan,
            (_, Infinite(_)) => x,
            (Sqrt, Finite(_, magnitude)) => Finite(Sign::PLUS, of(magnitude, false)),
            (_, Finite(_, magnitude)) => {
                let (logarithm, one) = (of(magnitude, false), self.algebra.constant(1.0));
                match self.order_magnitudes(magnitude, one) {
                    Ordering::Equal => Zero(Sign::PLUS),
                    order => Finite(Sign::of(order.is_lt()), logarithm),
                }
            }
        }
    }

    fn integral(&mut self, x: Real, rounding: Rounding) -> Real {
        let Real::Finite(sign, magnitude) = x else { return x };
        if self.is_integer(magnitude) {
            return x;
        }
        if let Some(value) = self.constant(sign, magnitude) {
            return self.literal(Float::from(value).to_integral(rounding).to_f64());
        }
        let direction = self.direction(Method::Ieee(rounding), sign);
        let result = match Atom::Integral(magnitude, direction) {
            atom if direction == Direction::Up => Real::Finite(sign, self.algebra.atom(atom)),
            atom => self.unless_it_vanishes(sign, atom),
        };
        // The integers next to a float are floats too.
        let format = self.facts.exact.iter().find(|(known, _)| *known == magnitude);
        if let (Real::Finite(_, integer), Some(&(_, format))) = (result, format) {
            self.facts.exact.push((integer, format));
        }
        result
    }

    pub(super) fn is_integer(&self, magnitude: Poly) -> bool {
        match self.algebra.as_atom(magnitude) {
            Some(Atom::Integral(..) | Atom::Int(..)) => true,
            Some(Atom::Rounded(_, _, Direction::Approximately(_))) => false,
            Some(Atom::Rounded(exact, ..)) => self.is_integer(*exact),
            _ => false,
        }
    }

    fn constant(&mut self, sign: Sign, magnitude: Poly) -> Option<f64> {
        let value = self.algebra.as_constant(magnitude)?;
        Some(if self.facts.is_minus(sign) { -value } else { value })
    }

    pub(super) fn integer_part(
        &mut self,
        x: Number,
        signedness: Signedness,
        width: u16,
    ) -> Option<Word> {
        let x = if self.is(x, Classes::NAN) { Real::Nan } else { self.leaf(x) };
        match self.integral(x, Rounding::TowardZero) {
            Real::Nan | Real::Infinite(_) => None,
            Real::Zero(_) => Some(self.int(width, 0)),
            Real::Finite(sign, magnitude) => {
                if let Some(value) = self.constant(sign, magnitude) {
                    let int = Concrete::default().truncate(value.into(), signedness, width)?;
                    return Some(self.int(width, int.value));
                }
                let negative = self.facts.is_minus(sign);
                let fits = !(negative && signedness == Signedness::Unsigned)
                    && self.facts.holds(Question::Fits(magnitude, negative, signedness, width));
                fits.then(|| self.words.of_magnitude(magnitude, negative, width))
            }
        }
    }
}

/// Rounding.
impl Symbolic {
    pub(super) fn round_exact(
        &mut self,
        exact: &Exact,
        leaves: &[Value<Self>],
        format: Format,
        method: Method,
    ) -> Number {
        let skips = self.skips_rounding && method == Method::NEAREST;
        if let Some(folded) =
            (!skips).then(|| self.fold_leaves(exact, leaves, format, method)).flatten()
        {
            return folded;
        }
        let (sign, magnitude) = match self.real(exact, leaves) {
            Real::Nan => return self.special(Classes::QUIET, Sign::PLUS, format),
            Real::Zero(sign) => return self.special(Classes::ZERO, sign, format),
            Real::Infinite(sign) => return self.special(Classes::INFINITE, sign, format),
            Real::Finite(sign, magnitude) => (sign, magnitude),
        };
        let number = Number { sign, magnitude, format, is_rounded: !skips };
        if skips {
            return number;
        }
        let direction = self.direction(method, sign);
        if let Some(known) = self.round_evidently(number, method, direction) {
            return known;
        }
        let mut classes = Classes::ZERO | ORDINARY | Classes::INFINITE;
        if !matches!(direction, Direction::Approximately(_)) {
            classes.set(
                Classes::ZERO,
                direction != Direction::Up && may_underflow(exact, leaves, format),
            );
            classes.set(Classes::INFINITE, direction != Direction::Down);
        }
        let magnitude = self.algebra.atom(Atom::Rounded(magnitude, format, direction));
        self.facts.introduce(magnitude, classes);
        Number { magnitude, ..number }
    }

    fn direction(&mut self, method: Method, sign: Sign) -> Direction {
        let up_if = |is_up| if is_up { Direction::Up } else { Direction::Down };
        match method {
            Method::Approximate(name) => Direction::Approximately(name),
            Method::Ieee(Rounding::NearestTiesToEven) => Direction::NearestEven,
            Method::Ieee(Rounding::NearestTiesToAway) => Direction::NearestAway,
            Method::Ieee(Rounding::TowardZero) => Direction::Down,
            Method::Ieee(Rounding::TowardPositive) => up_if(!self.facts.is_minus(sign)),
            Method::Ieee(Rounding::TowardNegative) => up_if(self.facts.is_minus(sign)),
        }
    }

    /// The rounding of a constant, of a number that the format holds, or of one that has been
    /// doubled, which is exact unless it overflows.
    fn round_evidently(
        &mut self,
        x: Number,
        method: Method,
        direction: Direction,
    ) -> Option<Number> {
        if let Direction::Approximately(_) = direction {
            return None;
        }
        if let Some(value) = self.constant(x.sign, x.magnitude) {
            return self.fold(&Exact::Real(value), &[], x.format, method);
        }
        let held = self.facts.exact.iter().filter(|&&(_, format)| x.format.includes(format));
        let doublings = held.filter_map(|&(base, _)| {
            if base == x.magnitude { Some(0) } else { self.algebra.doublings(x.magnitude, base) }
        });
        match doublings.filter(|&count| count >= 0).min()? {
            0 => Some(x),
            _ if direction == Direction::Down => None,
            _ => {
                let largest = self.algebra.atom(Atom::Largest(x.format));
                let overflows = self.order_magnitudes(x.magnitude, largest).is_gt();
                Some(if overflows { self.special(Classes::INFINITE, x.sign, x.format) } else { x })
            }
        }
    }

    fn fold_leaves(
        &mut self,
        exact: &Exact,
        leaves: &[Value<Self>],
        format: Format,
        method: Method,
    ) -> Option<Number> {
        let is_constant = |x: Number| self.algebra.as_constant(x.magnitude).is_some();
        if !leaves.iter().all(|leaf| leaf.float().is_some_and(is_constant)) {
            return None;
        }
        let value = |x: Number| Some(Scalar::Float(self.constant(x.sign, x.magnitude)?.into()));
        let leaves: Vec<Datum> =
            leaves.iter().filter_map(|leaf| leaf.float()).filter_map(value).collect();
        self.fold(exact, &leaves, format, method)
    }

    fn fold(
        &mut self,
        exact: &Exact,
        leaves: &[Datum],
        format: Format,
        method: Method,
    ) -> Option<Number> {
        let mut concrete = Concrete::default();
        let result = concrete.round(exact, leaves, format, method);
        let mut elsewhere =
            Format::iter().map(|other| concrete.round(exact, leaves, other, method));
        self.is_general &=
            elsewhere.all(|other| other.to_f64().to_bits() == result.to_f64().to_bits());
        (concrete.fidelity == Fidelity::Exact).then(|| self.float(result))
    }
}

/// False for an integer, and for a sum of floats, which is a multiple of the smallest float.
fn may_underflow(exact: &Exact, leaves: &[Value<Symbolic>], format: Format) -> bool {
    match exact {
        Exact::Float(leaf) => {
            !leaves[*leaf].float().is_some_and(|x| x.is_rounded && format.includes(x.format))
        }
        Exact::Int(..) => false,
        Exact::Unary(Function::Neg | Function::Abs, x) => may_underflow(x, leaves, format),
        Exact::Binary(Arithmetic::Add, terms) => {
            terms.iter().any(|term| may_underflow(term, leaves, format))
        }
        _ => true,
    }
}
