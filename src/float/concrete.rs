//! The domain of real floats and integers, computed with rustc_apfloat.
//!
//! An exact result is worked out in quadruple precision, which holds any product of two doubles. Its
//! last step rounds to odd, so that rounding once more gives the correctly rounded result.

use std::cmp::Ordering;
use std::hash::BuildHasher;

use rustc_apfloat::ieee::{Double, Quad};
use rustc_apfloat::{Float as _, FloatConvert, Status, StatusAnd};

use super::{
    Arithmetic, Classes, DenormalMode, Domain, Env, Exact, Flags, Float, Format, Function, Int,
    IntOp, Method, NszReading, Rounding, Scalar, Signedness, Sort, Stage,
};
use crate::source::Symbol;

/// One lane with a known value.
pub type Datum = Scalar<Float, Int>;

/// How far the results so far are those of the real operations.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fidelity {
    #[default]
    Exact,
    /// One is only close to what a library or the hardware gives.
    Approximate,
    /// One is a stand-in, which depends on the operands but means nothing.
    Arbitrary,
}

#[derive(Clone, Debug, Default)]
pub struct Concrete {
    /// Only its denormal modes count, and none may be `Dynamic`.
    pub env: Env,
    pub nsz: NszReading,
    /// The answer to [`Domain::inherits`].
    pub inherited: Flags,
    /// The relative error that approximations are given.
    pub error: f64,
    /// While this is set, a result that has to be rounded counts as arbitrary.
    pub may_round_otherwise: bool,
    pub fidelity: Fidelity,
}

impl Datum {
    /// Whether a program that may give `self` may also give `other`.
    pub fn allows(self, other: Datum) -> bool {
        match (self, other) {
            (Scalar::Poison, _) => true,
            (Scalar::Float(x), Scalar::Float(y)) if x.is_nan() => {
                Classes::of(x) == Classes::of(y) && x.is_negative() == y.is_negative()
            }
            _ => self == other,
        }
    }
}

impl Concrete {
    fn lower(&mut self, fidelity: Fidelity) {
        self.fidelity = self.fidelity.max(fidelity);
    }

    /// The result rounded toward zero, and whether that changed it.
    fn exact(&mut self, exact: &Exact, leaves: &[Datum]) -> StatusAnd<Quad> {
        let int = |leaf: usize| leaves[leaf].int().expect("the meaning was type-checked");
        match exact {
            Exact::Float(leaf) => {
                let x = leaves[*leaf].float().expect("the meaning was type-checked");
                Status::OK.and(widen(x.to_f64()))
            }
            Exact::Real(value) => Status::OK.and(widen(*value)),
            Exact::Int(signedness, leaf) => Quad::from_i128(int(*leaf).read(*signedness)),
            Exact::Pow2(leaf) => {
                // Beyond this, a product with any finite double overflows or underflows.
                Status::OK.and(widen(1.0).scalbn(int(*leaf).value.clamp(-4096, 4096) as i32))
            }
            Exact::Unary(Function::Neg, x) => self.exact(x, leaves).map(|x| -x),
            Exact::Unary(Function::Abs, x) => self.exact(x, leaves).map(Quad::abs),
            Exact::Unary(function, x) => {
                let x = self.inner(x, leaves);
                Status::OK.and(self.function(*function, x))
            }
            Exact::Binary(arithmetic, operands) => {
                let [x, y] = operands.each_ref().map(|operand| self.inner(operand, leaves));
                match arithmetic {
                    Arithmetic::Add => x.add_r(y, Rounding::TowardZero),
                    Arithmetic::Mul => x.mul_r(y, Rounding::TowardZero),
                    Arithmetic::Div => x.div_r(y, Rounding::TowardZero),
                    Arithmetic::Rem => x.c_fmod(y),
                }
            }
        }
    }

    fn inner(&mut self, exact: &Exact, leaves: &[Datum]) -> Quad {
        let result = self.exact(exact, leaves);
        if result.status.contains(Status::INEXACT) {
            self.lower(Fidelity::Approximate);
        }
        result.value
    }

    fn function(&mut self, function: Function, x: Quad) -> Quad {
        if let Some(rounding) = function.to_integral() {
            return x.round_to_integral(rounding).value;
        }
        self.lower(Fidelity::Approximate);
        let x = Float::from_quad(Format::F64, x, Rounding::NearestTiesToEven).to_f64();
        widen(match function {
            Function::Sqrt => x.sqrt(),
            Function::Sin => x.abs().sin() * x.signum(),
            Function::Cos => x.abs().cos(),
            Function::Exp => x.exp(),
            Function::Exp2 => x.exp2(),
            Function::Exp10 => 10f64.powf(x),
            Function::Log => x.ln(),
            Function::Log2 => x.log2(),
            Function::Log10 => x.log10(),
            _ => unreachable!("the other functions are exact"),
        })
    }
}

fn widen(x: f64) -> Quad {
    Double::from_bits(x.to_bits().into()).convert(&mut false).value
}

impl Domain for Concrete {
    type Float = Float;
    type Int = Int;

    fn float(&mut self, value: Float) -> Float {
        value
    }

    fn format(x: Float) -> Format {
        x.format
    }

    fn abs(x: Float) -> Float {
        x.abs()
    }

    fn copy_sign(x: Float, sign: Float) -> Float {
        x.with_sign(sign.is_negative())
    }

    fn is(&mut self, x: Float, classes: Classes) -> bool {
        classes.contains(Classes::of(x))
    }

    fn is_negative(&mut self, x: Float) -> bool {
        x.is_negative()
    }

    fn same_sign(&mut self, x: Float, y: Float) -> bool {
        x.is_negative() == y.is_negative()
    }

    fn order(&mut self, x: Float, y: Float) -> Option<Ordering> {
        x.to_f64().partial_cmp(&y.to_f64())
    }

    fn round(&mut self, exact: &Exact, leaves: &[Datum], format: Format, method: Method) -> Float {
        const NEAREST: Rounding = Rounding::NearestTiesToEven;
        if let (Exact::Unary(Function::Sqrt, x), &[Scalar::Float(leaf)]) = (exact, leaves)
            && (&**x, leaf.format, method) == (&Exact::Float(0), format, Method::Ieee(NEAREST))
            && !self.may_round_otherwise
        {
            return leaf.sqrt();
        }
        let result = self.exact(exact, leaves);
        let sticky = u128::from(result.status.contains(Status::INEXACT));
        let odd = Quad::from_bits(result.value.to_bits() | sticky);
        if self.may_round_otherwise && odd.is_finite() {
            let nearest = widen(Float::from_quad(format, odd, NEAREST).to_f64());
            self.lower(if nearest == odd { Fidelity::Exact } else { Fidelity::Arbitrary });
        }
        match method {
            Method::Ieee(rounding) => Float::from_quad(format, odd, rounding),
            Method::Approximate(_) => {
                self.lower(Fidelity::Approximate);
                Float::from_quad(format, (odd * widen(1.0 + self.error)).value, NEAREST)
            }
        }
    }

    fn int(&mut self, width: u16, value: i64) -> Int {
        Int::wrap(width, value.into())
    }

    fn width(n: Int) -> u16 {
        n.width
    }

    fn is_true(&mut self, condition: Int) -> bool {
        condition.value != 0
    }

    fn compute(&mut self, op: IntOp, a: Int, b: Int, width: u16, flags: Flags) -> Option<Int> {
        op.apply(a, b, width, flags)
    }

    fn truncate(&mut self, x: Float, signedness: Signedness, width: u16) -> Option<Int> {
        let value = x.to_integral(Rounding::TowardZero).to_int()?;
        Some(Int::wrap(width, value)).filter(|int| int.read(signedness) == value)
    }

    fn unknown(&mut self, name: Symbol, arguments: &[Datum], result: Sort) -> Datum {
        self.lower(Fidelity::Arbitrary);
        let hash = rustc_hash::FxBuildHasher.hash_one((name.to_string(), arguments));
        match result {
            Sort::Float(format) => Scalar::Float(Float::rounded_int(format, (hash as i8).into())),
            Sort::Int(width) => Scalar::Int(Int::wrap(width, hash.into())),
        }
    }

    fn inherits(&mut self, flag: Flags) -> bool {
        self.inherited.contains(flag)
    }

    fn nsz_reading(&mut self) -> NszReading {
        self.nsz
    }

    fn may_flush(&self) -> bool {
        true
    }

    fn denormal_mode(&mut self, format: Format, stage: Stage) -> DenormalMode {
        let denormals = self.env.denormals(format);
        if stage == Stage::Input { denormals.input } else { denormals.output }
    }
}
