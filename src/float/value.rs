//! A floating-point number as its bits.
//!
//! Arithmetic is IEEE 754's, rounding to nearest with ties to even, and does not depend on the host.
//! The operands of an operation have one format.

use std::cmp::Ordering;
use std::fmt;

use rustc_apfloat::{Float as _, FloatConvert, Status, ieee};

/// The direction in which a number is rounded.
pub use rustc_apfloat::Round as Rounding;

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    strum::Display,
    strum::EnumString,
    strum::EnumIter,
)]
#[strum(serialize_all = "lowercase")]
pub enum Format {
    F16,
    Bf16,
    F32,
    F64,
}

impl Format {
    pub fn bits(self) -> u32 {
        match self {
            Format::F16 | Format::Bf16 => 16,
            Format::F32 => 32,
            Format::F64 => 64,
        }
    }

    /// The bits of the significand, counting the implicit one.
    pub fn precision(self) -> u32 {
        match self {
            Format::F16 => 11,
            Format::Bf16 => 8,
            Format::F32 => 24,
            Format::F64 => 53,
        }
    }

    /// The exponent of the largest finite number.
    pub fn max_exponent(self) -> i32 {
        (1 << (self.bits() - self.precision() - 1)) - 1
    }

    /// The exponent of the smallest normal number.
    pub fn min_exponent(self) -> i32 {
        1 - self.max_exponent()
    }

    /// Whether every number of `other` is also one of this format.
    pub fn includes(self, other: Format) -> bool {
        self.precision() >= other.precision() && self.max_exponent() >= other.max_exponent()
    }

    fn sign_bit(self) -> u64 {
        1 << (self.bits() - 1)
    }

    /// The bits of the smallest normal number, which is also the lowest bit of the exponent.
    fn normal_bit(self) -> u64 {
        1 << (self.precision() - 1)
    }

    fn infinity_bits(self) -> u64 {
        self.sign_bit() - self.normal_bit()
    }
}

/// Evaluates `$body` with `$F` naming the software type of a format.
macro_rules! in_format {
    ($format:expr, $F:ident => $body:expr) => {
        in_format!($format, $F => $body; F16: Half, Bf16: BFloat, F32: Single, F64: Double)
    };
    ($format:expr, $F:ident => $body:expr; $($name:ident: $soft:ident),*) => {
        match $format {
            $(Format::$name => {
                type $F = ieee::$soft;
                $body
            })*
        }
    };
}

/// Evaluates `$body` on the software forms of some floats, and gives a float of the same format.
macro_rules! compute {
    ($format:expr; $($x:ident = $value:expr),* => $body:expr) => {{
        let format = $format;
        let bits = in_format!(format, F => {
            $(let $x = F::from_bits($value.bits.into());)*
            $body.to_bits()
        });
        Float { format, bits: bits as u64 }
    }};
}

/// The kinds of value, in the order of their magnitudes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Class {
    Zero,
    Subnormal,
    Normal,
    Infinite,
    Nan,
}

/// Equality is by bits, so `0.0` and `-0.0` differ and a NaN equals itself. The derived order is
/// that of the bits too; [`Float::compare`] orders numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Float {
    pub format: Format,
    pub bits: u64,
}

/// Making and converting.
impl Float {
    pub fn zero(format: Format) -> Float {
        Float { format, bits: 0 }
    }

    pub fn one(format: Format) -> Float {
        Float { format, bits: format.max_exponent() as u64 * format.normal_bit() }
    }

    pub fn infinity(format: Format) -> Float {
        Float { format, bits: format.infinity_bits() }
    }

    /// The positive quiet NaN with no payload.
    pub fn nan(format: Format) -> Float {
        Float { format, bits: format.infinity_bits() | format.normal_bit() >> 1 }
    }

    pub fn signalling_nan(format: Format) -> Float {
        Float { format, bits: format.infinity_bits() | format.normal_bit() >> 2 }
    }

    pub fn largest(format: Format) -> Float {
        Float { format, bits: format.infinity_bits() - 1 }
    }

    pub fn smallest_normal(format: Format) -> Float {
        Float { format, bits: format.normal_bit() }
    }

    /// The nearest number to `value`.
    pub fn rounded(format: Format, value: f64) -> Float {
        Float::from(value).convert(format, Rounding::NearestTiesToEven)
    }

    /// `value`, if the format holds it exactly. A NaN keeps its payload, even a signalling one.
    pub fn from_f64(format: Format, value: f64) -> Option<Float> {
        let narrow = if value.is_nan() {
            let payload = value.to_bits() & (Format::F64.normal_bit() - 1);
            let payload = payload >> (Format::F64.precision() - format.precision());
            Float { format, bits: format.infinity_bits() | payload }
                .with_sign(value.is_sign_negative())
        } else {
            Float::rounded(format, value)
        };
        (narrow.to_f64().to_bits() == value.to_bits()).then_some(narrow)
    }

    /// The same number, or a NaN with the same payload, as LLVM IR writes it in hexadecimal.
    pub fn to_f64(self) -> f64 {
        let wide = if self.format == Format::F64 {
            self
        } else if self.format == Format::F32 && !self.is_nan() {
            return f32::from_bits(self.bits as u32).into();
        } else if self.is_nan() {
            let payload = self.bits & (self.format.normal_bit() - 1);
            let payload = payload << (Format::F64.precision() - self.format.precision());
            Float { format: Format::F64, bits: Format::F64.infinity_bits() | payload }
                .with_sign(self.is_negative())
        } else {
            self.convert(Format::F64, Rounding::NearestTiesToEven)
        };
        f64::from_bits(wide.bits)
    }

    /// The nearest number to `value`.
    pub fn rounded_int(format: Format, value: i128) -> Float {
        let bits = in_format!(format, F => F::from_i128(value).value.to_bits());
        Float { format, bits: bits as u64 }
    }

    /// `value`, if the format holds it exactly.
    pub fn from_int(format: Format, value: i64) -> Option<Float> {
        Some(Float::rounded_int(format, value.into())).filter(|x| x.to_int() == Some(value.into()))
    }

    /// The integer that this is, if it is one that fits.
    pub fn to_int(self) -> Option<i128> {
        let int = in_format!(self.format, F => F::from_bits(self.bits.into()).to_i128(128));
        (int.status == Status::OK).then_some(int.value)
    }

    /// The nearest number to a decimal or C-style hexadecimal numeral, `inf` or `nan`.
    pub fn parse(format: Format, text: &str) -> Option<Float> {
        let bits = in_format!(format, F => text.parse::<F>().ok()?.to_bits());
        Some(Float { format, bits: bits as u64 })
    }

    pub(super) fn from_quad(format: Format, value: ieee::Quad, rounding: Rounding) -> Float {
        let bits = in_format!(format, To => {
            FloatConvert::<To>::convert_r(value, rounding, &mut false).value.to_bits()
        });
        Float { format, bits: bits as u64 }
    }

    #[must_use]
    pub fn convert(self, format: Format, rounding: Rounding) -> Float {
        let bits = in_format!(self.format, From => in_format!(format, To => {
            let from = From::from_bits(self.bits.into());
            FloatConvert::<To>::convert_r(from, rounding, &mut false).value.to_bits()
        }));
        Float { format, bits: bits as u64 }
    }
}

/// Questions.
impl Float {
    pub fn class(self) -> Class {
        let magnitude = self.abs().bits;
        match magnitude.cmp(&self.format.infinity_bits()) {
            Ordering::Greater => Class::Nan,
            Ordering::Equal => Class::Infinite,
            Ordering::Less if magnitude == 0 => Class::Zero,
            Ordering::Less if magnitude < self.format.normal_bit() => Class::Subnormal,
            Ordering::Less => Class::Normal,
        }
    }

    /// Whether the sign bit is set.
    pub fn is_negative(self) -> bool {
        self.bits & self.format.sign_bit() != 0
    }

    pub fn is_zero(self) -> bool {
        self.class() == Class::Zero
    }

    pub fn is_nan(self) -> bool {
        self.class() == Class::Nan
    }

    pub fn is_signalling(self) -> bool {
        self.is_nan() && self.bits & (self.format.normal_bit() >> 1) == 0
    }

    pub fn is_infinite(self) -> bool {
        self.class() == Class::Infinite
    }

    pub fn is_finite(self) -> bool {
        self.class() < Class::Infinite
    }

    /// The order of numbers, in which the zeros are equal and a NaN has no place.
    pub fn compare(self, other: Float) -> Option<Ordering> {
        let key = |x: Float| if x.is_negative() { -(x.abs().bits as i64) } else { x.bits as i64 };
        (!self.is_nan() && !other.is_nan()).then(|| key(self).cmp(&key(other)))
    }

    /// `1 / self`, if that is exact and both numbers are normal.
    pub fn exact_inverse(self) -> Option<Float> {
        let is_power_of_two = self.bits & (self.format.normal_bit() - 1) == 0;
        (self.class() == Class::Normal && is_power_of_two)
            .then(|| Float::one(self.format) / self)
            .filter(|inverse| inverse.class() == Class::Normal)
    }
}

/// Arithmetic that has no operator.
impl Float {
    #[must_use]
    pub fn abs(self) -> Float {
        self.with_sign(false)
    }

    #[must_use]
    pub fn with_sign(self, negative: bool) -> Float {
        if self.is_negative() == negative { self } else { -self }
    }

    /// `self * factor + addend`, rounded once.
    #[must_use]
    pub fn mul_add(self, factor: Float, addend: Float) -> Float {
        compute!(self.format; a = self, b = factor, c = addend => a.mul_add(b, c).value)
    }

    #[must_use]
    pub fn to_integral(self, rounding: Rounding) -> Float {
        compute!(self.format; x = self => x.round_to_integral(rounding).value)
    }

    /// A double has over twice the precision of the other formats, so rounding twice is harmless.
    #[must_use]
    pub fn sqrt(self) -> Float {
        let root = self.to_f64().sqrt();
        if root.is_nan() { Float::nan(self.format) } else { Float::rounded(self.format, root) }
    }
}

impl From<f64> for Float {
    fn from(value: f64) -> Float {
        Float { format: Format::F64, bits: value.to_bits() }
    }
}

impl From<f32> for Float {
    fn from(value: f32) -> Float {
        Float { format: Format::F32, bits: value.to_bits().into() }
    }
}

impl std::ops::Neg for Float {
    type Output = Float;

    fn neg(self) -> Float {
        Float { bits: self.bits ^ self.format.sign_bit(), ..self }
    }
}

macro_rules! operators {
    ($($Trait:ident $method:ident $symbol:tt),*) => {$(
        impl std::ops::$Trait for Float {
            type Output = Float;

            fn $method(self, other: Float) -> Float {
                compute!(self.format; a = self, b = other => (a $symbol b).value)
            }
        }
    )*};
}

operators!(Add add +, Sub sub -, Mul mul *, Div div /, Rem rem %);

/// The shortest decimal that [`Float::parse`] reads back at this format: `0.1`, `-2.0`, `1e-45`,
/// `inf`, `-nan`. A NaN's payload is not shown.
impl fmt::Display for Float {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_nan() {
            return f.pad(if self.is_negative() { "-nan" } else { "nan" });
        }
        let exact = self.to_f64();
        let shortest = (0..16)
            .map(|digits| format!("{exact:.digits$e}"))
            .find(|text| Float::parse(self.format, text) == Some(*self))
            .and_then(|text| text.parse().ok())
            .unwrap_or(exact);
        f.pad(&format!("{shortest:?}"))
    }
}

/// The bits, at the width of the format: `0x3c00`.
impl fmt::LowerHex for Float {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("0x{:01$x}", self.bits, self.format.bits() as usize / 4))
    }
}

#[cfg(test)]
mod tests {
    use pretty_assertions::assert_eq;
    use strum::IntoEnumIterator;

    use super::*;

    fn samples() -> impl Iterator<Item = Float> {
        let mut random = fastrand::Rng::with_seed(1);
        Format::iter()
            .flat_map(|format| std::iter::repeat_n(format, 2000))
            .map(move |format| Float { format, bits: random.u64(..) >> (64 - format.bits()) })
    }

    #[test]
    fn numbers_read_back_from_their_decimals() {
        for x in samples().filter(|x| !x.is_nan()) {
            assert_eq!(Float::parse(x.format, &x.to_string()), Some(x));
        }
    }

    #[test]
    fn decimals_are_short() {
        let print = |format, text| Float::parse(format, text).unwrap().to_string();
        assert_eq!(print(Format::F16, "0.1"), "0.1");
        assert_eq!(print(Format::F32, "-2"), "-2.0");
        assert_eq!(print(Format::F32, "0x1p-149"), "1e-45");
        assert_eq!(print(Format::Bf16, "-inf"), "-inf");
        assert_eq!(print(Format::F64, "-nan"), "-nan");
    }

    #[test]
    fn bits_survive_a_trip_through_f64() {
        for x in samples() {
            assert_eq!(Float::from_f64(x.format, x.to_f64()), Some(x));
        }
    }

    #[test]
    fn inexact_conversions_are_refused() {
        assert_eq!(Float::from_f64(Format::F32, 0.1), None);
        assert_eq!(Float::from_int(Format::F16, 2049), None);
        assert_eq!(Float::from_int(Format::F16, 1), Some(Float::one(Format::F16)));
        assert_eq!(Float::from(-0.0f32).to_int(), Some(0));
    }

    #[test]
    fn only_normal_powers_of_two_have_exact_inverses() {
        assert_eq!(Float::from(-4.0f32).exact_inverse(), Some(Float::from(-0.25f32)));
        assert_eq!(Float::from(3.0f32).exact_inverse(), None);
        assert_eq!(Float::from(2.0f32.powi(127)).exact_inverse(), None);
    }
}
