//! Constants as LLVM IR spells them.

use std::fmt;

use itertools::Itertools;

use super::opcodes::Opcode;
use super::tokens::{Cursor, Parsed, Token};
use super::types::TypeName;
use crate::float::{Float, Format};
use crate::ir::{Constant, Element, Lane, Type};

/// Reads `1.5`, `0x3FF8000000000000`, `0xH3E00`, `0xR3FC0`, `f0x3FC00000`, `0x1.8p0`, `-inf` or `+qnan`.
pub fn parse_float(format: Format, text: &str) -> Option<Float> {
    let hex = |digits| u64::from_str_radix(digits, 16).ok();
    let own_bits = ["0xH", "0xR", "f0x"].iter().find_map(|prefix| text.strip_prefix(prefix));
    if let Some(digits) = own_bits {
        let fits = |bits: &u64| u64::BITS - bits.leading_zeros() <= format.bits();
        return hex(digits).filter(fits).map(|bits| Float { format, bits });
    }
    if let Some(bits) = text.strip_prefix("0x").and_then(hex) {
        return Float::from_f64(format, f64::from_bits(bits));
    }
    match text.strip_prefix(['+', '-']).unwrap_or(text) {
        "inf" => Some(Float::infinity(format).with_sign(text.starts_with('-'))),
        "qnan" => Some(Float::nan(format).with_sign(text.starts_with('-'))),
        digits if digits.starts_with(|c: char| c.is_ascii_digit()) => {
            let exact = text.parse().ok().and_then(|value| Float::from_f64(format, value));
            exact.or_else(|| Float::parse(format, text))
        }
        _ => None,
    }
}

/// Displays a float as LLVM's printer does: in decimal only if six places say it all.
pub struct FloatLiteral(pub Float);

impl fmt::Display for FloatLiteral {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0.format {
            Format::F16 => return write!(f, "0xH{:04X}", self.0.bits),
            Format::Bf16 => return write!(f, "0xR{:04X}", self.0.bits),
            Format::F32 | Format::F64 => {}
        }
        let value = self.0.to_f64();
        let decimal = scientific(value);
        if value.is_finite() && decimal.parse() == Ok(value) {
            f.write_str(&decimal)
        } else {
            write!(f, "0x{:X}", value.to_bits())
        }
    }
}

/// What C's `%e` prints.
pub fn scientific(value: f64) -> String {
    let text = format!("{value:.6e}");
    match text.split_once('e').map(|(digits, exponent)| (digits, exponent.parse::<i32>())) {
        Some((digits, Ok(exponent))) => format!("{digits}e{exponent:+03}"),
        _ => text.to_lowercase(),
    }
}

/// Reads a scalar constant: a number, `true`, `undef` and so on.
pub fn parse_lane(element: Element, word: &str) -> Option<Lane> {
    match (word, element) {
        (_, Element::Opaque | Element::Named(_)) => None,
        ("poison", _) => Some(Lane::Poison),
        ("undef", _) => Some(Lane::Undef),
        ("zeroinitializer", Element::Float(format)) => Some(Lane::Float(Float::zero(format))),
        (_, Element::Float(format)) => parse_float(format, word).map(Lane::Float),
        ("zeroinitializer" | "false", Element::Int(_)) => Some(Lane::Int(0)),
        ("true", Element::Int(_)) => Some(Lane::Int(-1)),
        (_, Element::Int(bits)) => {
            let spare = 128u16.saturating_sub(bits);
            i64::try_from(word.parse::<i128>().ok()? << spare >> spare).ok().map(Lane::Int)
        }
    }
}

impl Cursor<'_> {
    /// Whether this starts a constant expression, which has no type ahead of its parenthesis.
    pub fn at_constant_expression(&self) -> bool {
        if !self.opcode().is_some_and(Opcode::may_be_constant) {
            return false;
        }
        let mut ahead = self.peek();
        while ahead.token == Token::Word && !ahead.at_primitive_type() && ahead.opcode().is_none() {
            ahead.advance();
        }
        ahead.token == Token::Paren
    }

    /// Reads a constant of type `ty`. It is `None` if its value is not known.
    pub fn constant(&mut self, ty: Type) -> Parsed<Option<Constant>> {
        let start = self.clone();
        let literal = self.literal(ty);
        if literal.is_none() {
            *self = start;
            self.skip_constant()?;
        }
        Ok(literal)
    }

    fn literal(&mut self, ty: Type) -> Option<Constant> {
        let list = self.eat(Token::Angle);
        if !list && !self.eat_word("splat") {
            return parse_lane(ty.element, self.take(Token::Word)?).map(Constant::Splat);
        }
        if !list {
            self.take(Token::Paren)?;
        }
        let mut lanes = Vec::new();
        while lanes.is_empty() || self.eat(Token::Comma) {
            self.take(Token::Word)?;
            lanes.push(parse_lane(ty.element, self.take(Token::Word)?)?);
        }
        self.take(Token::Close)?;
        let count = if list { ty.lane_count().into() } else { 1 };
        (lanes.len() == count).then(|| Constant::from_lanes(lanes))
    }

    pub fn skip_constant(&mut self) -> Parsed<()> {
        if self.at_constant_expression() {
            while self.eat(Token::Word) {}
            self.skip()?;
            // That may have been only the `inrange(..)` of a `getelementptr`.
            return if self.token == Token::Paren { self.skip() } else { Ok(()) };
        }
        match self.token {
            Token::Word if matches!(self.text(), "c" | "no_cfi" | "dso_local_equivalent") => {
                self.advance();
                self.skip()
            }
            Token::Word if self.opcode().is_none() && !self.at_primitive_type() => {
                self.skip_keyword()
            }
            token if token.opens() || token == Token::Global => self.skip(),
            _ => Err(self.expected("a value")),
        }
    }
}

/// Displays a constant without its type, in the forms that a release of LLVM reads.
pub struct ConstantLiteral<'a> {
    pub ty: Type,
    pub constant: &'a Constant,
    /// The major version, if it is known.
    pub release: Option<u32>,
}

impl ConstantLiteral<'_> {
    fn lane(&self, lane: Lane, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match lane {
            Lane::Float(value) => write!(f, "{}", FloatLiteral(value)),
            Lane::Int(value) if self.ty.element == Element::Int(1) => write!(f, "{}", value != 0),
            Lane::Int(value) => write!(f, "{value}"),
            Lane::Poison if self.release.is_none_or(|release| release >= 12) => {
                f.write_str("poison")
            }
            Lane::Poison | Lane::Undef => f.write_str("undef"),
        }
    }
}

impl fmt::Display for ConstantLiteral<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let element = &TypeName(Type::scalar(self.ty.element));
        let typed = |index| {
            fmt::from_fn(move |f| {
                write!(f, "{element} ")?;
                self.lane(self.constant.lane(index), f)
            })
        };
        match *self.constant {
            Constant::Splat(lane) if self.ty.lanes.is_none() => self.lane(lane, f),
            Constant::Splat(lane @ (Lane::Undef | Lane::Poison)) => self.lane(lane, f),
            Constant::Splat(Lane::Int(0) | Lane::Float(Float { bits: 0, .. })) => {
                f.write_str("zeroinitializer")
            }
            Constant::Splat(_) if self.release >= Some(20) => write!(f, "splat ({})", typed(0)),
            _ => write!(f, "<{}>", (0..self.ty.lane_count().into()).map(typed).format(", ")),
        }
    }
}

#[cfg(test)]
mod tests {
    use pretty_assertions::assert_eq;
    use strum::IntoEnumIterator;

    use super::*;

    #[test]
    fn every_spelling_of_a_float_is_read() {
        let spellings = ["1.5", "+1.500000e+00", "0x3FF8000000000000", "f0x3FC00000", "0x1.8p0"];
        for text in spellings {
            assert_eq!(parse_float(Format::F32, text), Some(1.5f32.into()), "{text}");
        }
        assert_eq!(parse_float(Format::F16, "0xH3E00"), Float::from_f64(Format::F16, 1.5));
        assert_eq!(parse_float(Format::F32, "-inf"), Some(f32::NEG_INFINITY.into()));
        assert_eq!(parse_float(Format::F32, "0x3FB999999999999A"), None);
        assert_eq!(parse_float(Format::F16, "0xH13C00"), None);
    }

    #[test]
    fn floats_read_back_bit_for_bit() {
        let mut random = fastrand::Rng::with_seed(1);
        for format in Format::iter().flat_map(|format| [format; 1000]) {
            let sparse = random.u64(..) & (u64::MAX << random.u32(..64));
            let value = Float { format, bits: sparse >> (64 - format.bits()) };
            assert_eq!(parse_float(format, &FloatLiteral(value).to_string()), Some(value));
        }
        assert_eq!(FloatLiteral((-0.5f32).into()).to_string(), "-5.000000e-01");
    }
}
