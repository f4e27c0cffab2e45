//! The domain in which rules are proved: values that stand for every input at once.
//!
//! A float is a sign and a magnitude. A finite magnitude is a polynomial over positive unknowns, and
//! to round one is to apply an unknown function to it. Three facts about rounding are trusted: it
//! depends only on the exact result, it is symmetric in sign unless it is directed, and it leaves
//! alone what the format holds. None depends on the width, so one proof serves every format.

mod exact;
mod facts;
mod words;

use std::cmp::Ordering;

use itertools::Itertools;

pub use facts::Question;
use facts::{Facts, Sign};
pub use words::Word;
use words::Words;

use super::algebra::{Algebra, Poly};
use crate::float::{
    Classes, DenormalMode, DenormalSet, Domain, Exact, Flags, Float, Format, Function, IntOp,
    LANE_WIDTH, Method, NszReading, Scalar, Signedness, Sort, Stage, Value,
};
use crate::lang::VarId;
use crate::source::{Span, Symbol};

/// Finite and not zero.
const ORDINARY: Classes = Classes::NORMAL.union(Classes::SUBNORMAL);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Number {
    sign: Sign,
    magnitude: Poly,
    format: Format,
    /// False for a product whose rounding a contraction has removed.
    is_rounded: bool,
}

impl std::ops::Neg for Number {
    type Output = Number;

    fn neg(self) -> Number {
        Number { sign: self.sign ^ Sign::MINUS, ..self }
    }
}

/// Where a value comes from when nothing is known of it.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Origin {
    /// A variable of the rule, in a lane.
    Variable(VarId, Word),
    /// A computed constant that the prover cannot follow, in a lane.
    Computed(Span, Word),
    Unknown(Symbol, Vec<Value<Symbolic>>, Sort),
    /// The lane of the result that is being proved.
    Lane,
    /// The value of a lane variable.
    LaneCount(usize),
}

/// An unknown magnitude.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Atom {
    Input(Origin),
    /// That of a zero, an infinity or a NaN.
    Special(Classes),
    Largest(Format),
    Rounded(Poly, Format, exact::Direction),
    /// An integer next to it.
    Integral(Poly, exact::Direction),
    Int(Signedness, Word),
    Pow2(Word),
    Remainder(Poly, Poly),
    /// A function of a magnitude, or of its negation.
    Function(Function, Poly, bool),
}

pub struct Symbolic {
    algebra: Algebra<Atom>,
    words: Words,
    pub facts: Facts,
    denormals: DenormalSet,
    /// Absent for both.
    nsz: Option<NszReading>,
    /// While this is set, a result is left as it is instead of being rounded to nearest.
    pub skips_rounding: bool,
    /// So far, nothing would have gone differently in another format.
    pub is_general: bool,
}

impl Symbolic {
    pub fn new(denormals: DenormalSet, nsz: Option<NszReading>) -> Symbolic {
        let (algebra, words, facts) = Default::default();
        Symbolic { algebra, words, facts, denormals, nsz, skips_rounding: false, is_general: true }
    }

    /// A value that may be anything but poison.
    pub fn fresh(&mut self, origin: Origin, sort: Sort) -> Value<Symbolic> {
        match sort {
            Sort::Int(width) => Scalar::Int(self.words.input(origin, width)),
            Sort::Float(format) => {
                let magnitude = self.algebra.atom(Atom::Input(origin));
                self.facts.introduce(magnitude, Classes::all());
                let sign = self.facts.sign_of(magnitude);
                Scalar::Float(Number { sign, magnitude, format, is_rounded: true })
            }
        }
    }

    /// A number of a lane, or of lanes, that may be anything.
    pub fn index(&mut self, origin: Origin) -> Word {
        self.words.input(origin, LANE_WIDTH)
    }

    /// Whether they are the same value, as far as NaNs are told apart.
    pub fn same(&mut self, a: Value<Symbolic>, b: Value<Symbolic>) -> bool {
        match (a, b) {
            (Scalar::Float(x), Scalar::Float(y)) => {
                self.same_magnitude(x, y) && self.same_sign(x, y)
            }
            (Scalar::Int(m), Scalar::Int(n)) if m.width == 1 => self.is_true(m) == self.is_true(n),
            (Scalar::Int(m), Scalar::Int(n)) => self.holds(IntOp::Eq, m, n),
            _ => a == b,
        }
    }

    fn same_magnitude(&mut self, x: Number, y: Number) -> bool {
        if x.magnitude == y.magnitude {
            return true;
        }
        let specials = [Classes::ZERO, Classes::INFINITE, Classes::QUIET, Classes::SIGNALLING];
        match specials.into_iter().find(|&class| self.is(x, class)) {
            Some(class) => self.is(y, class),
            None => self.is(y, ORDINARY) && self.order_magnitudes(x.magnitude, y.magnitude).is_eq(),
        }
    }

    fn order_magnitudes(&mut self, a: Poly, b: Poly) -> Ordering {
        self.facts.order(&mut self.algebra, a, b)
    }

    /// The same number in a format that is known to hold it.
    pub fn recast(x: Number, format: Format) -> Number {
        Number { format, ..x }
    }

    /// Notes that a number is in use, so that a proof that rests on its format says so.
    pub fn mention(&mut self, value: f64) {
        let is_normal =
            |format| Float::from_f64(format, value).map(Classes::of) == Some(Classes::NORMAL);
        self.is_general &=
            value == 0.0 || !value.is_finite() || is_normal(Format::F16) && is_normal(Format::Bf16);
    }

    pub fn has_exact_inverse(&mut self, x: Number) -> bool {
        if !self.is(x, Classes::NORMAL) {
            return false;
        }
        let magnitude = self.facts.replacement(x.magnitude);
        let inverse = self.algebra.invert(magnitude);
        let holds = self.facts.holds(Question::HasExactInverse(magnitude));
        if holds {
            self.facts.exact.push((inverse, x.format));
            self.facts.answer(Question::Subnormal(inverse, x.format.min_exponent()), 1);
        }
        holds
    }

    fn special(&mut self, class: Classes, sign: Sign, format: Format) -> Number {
        let magnitude = self.algebra.atom(Atom::Special(class));
        self.facts.introduce(magnitude, class);
        Number { sign, magnitude, format, is_rounded: true }
    }

    /// Of a number that is finite and not zero.
    fn is_subnormal(&mut self, x: Number) -> bool {
        let (magnitude, exponent) = (self.facts.replacement(x.magnitude), x.format.min_exponent());
        if let Some(value) = self.algebra.as_constant(magnitude) {
            self.mention(value);
            return value < 2f64.powi(exponent);
        }
        let is_coarse =
            |format: Format| format.min_exponent() - format.precision() as i32 >= exponent;
        x.is_rounded
            && !self.is_integer(magnitude)
            && !self
                .facts
                .exact
                .iter()
                .any(|&(known, format)| known == magnitude && is_coarse(format))
            && self.facts.holds(Question::Subnormal(magnitude, exponent))
    }

    /// 0 for a zero, 1 for an ordinary number, 2 for an infinity.
    fn rank(&mut self, x: Number) -> usize {
        [Classes::ZERO, ORDINARY].into_iter().position(|class| self.is(x, class)).unwrap_or(2)
    }
}

impl Domain for Symbolic {
    type Float = Number;
    type Int = Word;

    fn float(&mut self, value: Float) -> Number {
        let (sign, format, class) =
            (Sign::of(value.is_negative()), value.format, Classes::of(value));
        if !ORDINARY.contains(class) {
            return self.special(class, sign, format);
        }
        let magnitude = value.abs().to_f64();
        self.mention(magnitude);
        Number { sign, magnitude: self.algebra.constant(magnitude), format, is_rounded: true }
    }

    fn format(x: Number) -> Format {
        x.format
    }

    fn abs(x: Number) -> Number {
        Number { sign: Sign::PLUS, ..x }
    }

    fn copy_sign(x: Number, sign: Number) -> Number {
        Number { sign: sign.sign, ..x }
    }

    fn is(&mut self, x: Number, classes: Classes) -> bool {
        if classes.contains(ORDINARY) || !classes.intersects(ORDINARY) {
            self.facts.is(x.magnitude, classes)
        } else if self.facts.is(x.magnitude, ORDINARY) {
            self.is_subnormal(x) == classes.contains(Classes::SUBNORMAL)
        } else {
            self.facts.is(x.magnitude, classes - ORDINARY)
        }
    }

    fn is_negative(&mut self, x: Number) -> bool {
        self.facts.is_minus(x.sign)
    }

    fn same_sign(&mut self, x: Number, y: Number) -> bool {
        !self.facts.is_minus(x.sign ^ y.sign)
    }

    fn order(&mut self, x: Number, y: Number) -> Option<Ordering> {
        if self.is(x, Classes::NAN) || self.is(y, Classes::NAN) {
            return None;
        }
        let from_x = match (self.rank(x), self.rank(y)) {
            (0, 0) => Ordering::Equal,
            (0, _) => {
                return Some(if self.is_negative(y) { Ordering::Greater } else { Ordering::Less });
            }
            (_, 0) => Ordering::Greater,
            _ if !self.same_sign(x, y) => Ordering::Greater,
            (1, 1) => self.order_magnitudes(x.magnitude, y.magnitude),
            (a, b) => a.cmp(&b),
        };
        Some(if from_x.is_ne() && self.is_negative(x) { from_x.reverse() } else { from_x })
    }

    fn round(
        &mut self,
        exact: &Exact,
        leaves: &[Value<Self>],
        format: Format,
        method: Method,
    ) -> Number {
        self.round_exact(exact, leaves, format, method)
    }

    fn int(&mut self, width: u16, value: i64) -> Word {
        self.words.constant(width, value)
    }

    fn width(n: Word) -> u16 {
        n.width
    }

    fn is_true(&mut self, condition: Word) -> bool {
        let zero = self.int(condition.width, 0);
        !self.words.compare(&mut self.facts, IntOp::Eq, condition, zero)
    }

    fn compute(&mut self, op: IntOp, a: Word, b: Word, width: u16, flags: Flags) -> Option<Word> {
        self.words.compute(&mut self.facts, op, [a, b], width, flags)
    }

    fn truncate(&mut self, x: Number, signedness: Signedness, width: u16) -> Option<Word> {
        self.integer_part(x, signedness, width)
    }

    fn unknown(&mut self, name: Symbol, arguments: &[Value<Self>], result: Sort) -> Value<Self> {
        self.fresh(Origin::Unknown(name, arguments.to_vec(), result), result)
    }

    fn inherits(&mut self, flag: Flags) -> bool {
        self.facts.holds(Question::Inherits(flag))
    }

    fn nsz_reading(&mut self) -> NszReading {
        self.nsz.unwrap_or_else(|| {
            let frees = self.facts.holds(Question::NszFreesResult);
            if frees { NszReading::Result } else { NszReading::Operands }
        })
    }

    fn may_flush(&self) -> bool {
        self.denormals != DenormalSet::IEEE
    }

    fn denormal_mode(&mut self, format: Format, stage: Stage) -> DenormalMode {
        let modes = self.denormals.modes();
        let choice = self.facts.answer(Question::Mode(format, stage), modes.clone().count().max(1));
        modes.dropping(choice).next().unwrap_or_default()
    }
}
