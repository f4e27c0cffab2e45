//! Numbers as rules write them.

use crate::float::Float;
use crate::ir::{Element, Lane};

/// A number as written, before it has a type.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    Int(i64),
    Real(f64),
}

impl Number {
    /// Its value at a type that holds it exactly. An integer may fit as signed or as unsigned.
    pub fn at(self, element: Element) -> Option<Lane> {
        match (self, element) {
            (Number::Int(value), Element::Float(format)) => {
                Float::from_int(format, value).map(Lane::Float)
            }
            (Number::Real(value), Element::Float(format)) => {
                Float::from_f64(format, value).map(Lane::Float)
            }
            (Number::Int(value), Element::Int(bits)) => {
                let wrapped = Number::wrap(value, bits);
                (wrapped == value || value >> bits == 0).then_some(Lane::Int(wrapped))
            }
            _ => None,
        }
    }

    /// The low bits of `value`, sign-extended.
    pub fn wrap(value: i64, bits: u16) -> i64 {
        let unused = 64 - bits.clamp(1, 64);
        (value << unused) >> unused
    }

    /// Unlike `==`, this tells `0.0` from `-0.0`, and takes `1` for `1.0`.
    pub fn is_same(self, other: Number) -> bool {
        match (self, other) {
            (Number::Int(a), Number::Int(b)) => a == b,
            _ => self.to_f64().to_bits() == other.to_f64().to_bits(),
        }
    }

    pub fn to_f64(self) -> f64 {
        match self {
            Number::Int(value) => value as f64,
            Number::Real(value) => value,
        }
    }
}

impl std::ops::Neg for Number {
    type Output = Number;

    fn neg(self) -> Number {
        match self {
            // Nobody writes `-0` but to mean the float.
            Number::Int(0) => Number::Real(-0.0),
            Number::Int(value) => Number::Int(value.wrapping_neg()),
            Number::Real(value) => Number::Real(-value),
        }
    }
}

/// Reads a number without a sign. An integer may use all 64 bits.
impl std::str::FromStr for Number {
    type Err = ();

    fn from_str(text: &str) -> Result<Number, ()> {
        use rustc_apfloat::{Float, ieee::Double};

        let integer = |digits, radix| u64::from_str_radix(digits, radix).ok();
        let number = match text.strip_prefix("0x") {
            Some(digits) if digits.contains(['p', 'P']) => {
                let bits = text.parse::<Double>().ok().map(Double::to_bits);
                bits.map(|bits| Number::Real(f64::from_bits(bits as u64)))
            }
            Some(digits) => integer(digits, 16).map(|bits| Number::Int(bits as i64)),
            None if text.bytes().all(|byte| byte.is_ascii_digit()) => {
                integer(text, 10).map(|bits| Number::Int(bits as i64))
            }
            None => text.parse().ok().map(Number::Real),
        };
        number.ok_or(())
    }
}

impl std::fmt::Display for Number {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Number::Int(value) => value.fmt(f),
            Number::Real(value) if value.is_nan() => f.write_str("nan"),
            Number::Real(value) => write!(f, "{value:?}"),
        }
    }
}
