//! Types and constants as SelectionDAG prints them.
//!
//! An `f32` or `f64` is printed to seven digits. It counts as known only if it is a short number
//! that its type holds exactly, such as `2.500000e-01`. Any other is a symbolic constant, which no
//! rule can fold and which is written back as it stands.

use crate::float::{Float, Format};
use crate::formats::ll::{parse_lane, scientific};
use crate::ir::{Element, Lane, Type};

/// A number with more significant digits than this is too likely to have been rounded.
const SHORT: usize = 5;

pub fn ty(name: &str) -> Type {
    Type::from_name(name).unwrap_or(Type::OPAQUE)
}

/// The value of a leaf such as `ConstantFP<1.000000e+00>` or `undef`, if it is known.
pub fn value(kind: &str, details: &str, ty: Type) -> Option<Lane> {
    let details = details.strip_prefix('<').and_then(|details| details.strip_suffix('>'));
    match (kind, ty.element) {
        ("undef" | "poison", element) => parse_lane(element, kind),
        ("Constant", Element::Int(_)) => parse_lane(ty.element, details?),
        ("ConstantFP", Element::Float(format)) => float(format, details?).map(Lane::Float),
        _ => None,
    }
}

fn float(format: Format, text: &str) -> Option<Float> {
    if let Some(bits) = text.strip_prefix("APFloat(").and_then(|bits| bits.strip_suffix(')')) {
        let bits = bits.parse::<i16>().map(i16::cast_unsigned).or_else(|_| bits.parse()).ok()?;
        return (format.bits() == 16).then_some(Float { format, bits: bits.into() });
    }
    let value: f64 = text.parse().ok()?;
    // No double has more significant digits than this.
    let all_digits = format!("{:.767e}", value.abs());
    let is_short = all_digits
        .split_once('e')
        .is_some_and(|(digits, _)| digits.trim_end_matches('0').len() <= SHORT + 1);
    (is_short || value.is_infinite()).then(|| Float::from_f64(format, value))?
}

/// The kind of leaf that has this value, and its details.
pub fn spelling(lane: Lane) -> (&'static str, String) {
    match lane {
        Lane::Float(value) if value.format.bits() == 16 => {
            ("ConstantFP", format!("<APFloat({})>", value.bits))
        }
        Lane::Float(value) => ("ConstantFP", format!("<{}>", scientific(value.to_f64()))),
        Lane::Int(value) => ("Constant", format!("<{value}>")),
        Lane::Undef => ("undef", String::new()),
        Lane::Poison => ("poison", String::new()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_short_exact_numbers_are_known() {
        for exact in ["-0.000000e+00", "2.500000e-01", "6.550400e+04", "-inf"] {
            assert_eq!(float(Format::F32, exact), Float::parse(Format::F32, exact), "{exact}");
        }
        for rounded in ["1.000000e-01", "3.141593e+00", "1.677722e+07", "nan"] {
            assert_eq!(float(Format::F32, rounded), None, "{rounded}");
        }
        assert_eq!(float(Format::F16, "APFloat(15360)"), Some(Float::one(Format::F16)));
    }
}
