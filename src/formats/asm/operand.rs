//! Reads operands, and gives registers the names that they have in MIR.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::expression::Symbols;
use super::flow::{Field, HighBits};
use super::statement::split_name;
use crate::float::{Float, Format};
use crate::ir::OperandKind;
use crate::source::Symbol;

/// The widest tuple of registers.
const MAX_TUPLE: u32 = 32;

const NAMED_REGISTERS: [&str; 8] =
    ["vcc", "vcc_lo", "vcc_hi", "exec", "exec_lo", "exec_hi", "m0", "flat_scratch"];

/// Splits at the commas that are outside brackets.
pub fn split(operands: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0i32;
    let at_comma = move |character| {
        depth +=
            i32::from(matches!(character, '(' | '[')) - i32::from(matches!(character, ')' | ']'));
        character == ',' && depth == 0
    };
    operands.split(at_comma).map(str::trim).filter(|operand| !operand.is_empty())
}

/// Takes off `-`, `neg()`, `||` and `abs()`, and gives them as MIR does: 1 negates, 2 is abs.
pub fn strip_modifiers(operand: &str) -> (i64, &str) {
    fn inside<'a>(text: &'a str, opener: &str, closer: &str) -> Option<&'a str> {
        let (inside, _) = text.strip_prefix(opener)?.rsplit_once(closer)?;
        Some(inside.trim())
    }
    let is_signed_number = |rest: &str| rest.starts_with(|c: char| c.is_ascii_digit() || c == '.');
    let minus = operand.strip_prefix('-').filter(|rest| !is_signed_number(rest));
    let negated = minus.or_else(|| inside(operand, "neg(", ")"));
    let operand = negated.unwrap_or(operand);
    let absolute = inside(operand, "|", "|").or_else(|| inside(operand, "abs(", ")"));
    (i64::from(negated.is_some()) + 2 * i64::from(absolute.is_some()), absolute.unwrap_or(operand))
}

/// A register, or consecutive registers, of one file.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Tuple {
    file: &'static str,
    first: u32,
    count: u32,
}

pub struct OperandReader<'a> {
    symbols: &'a Symbols<'a>,
    names: FxHashMap<Tuple, Symbol>,
    pub high_bits: HighBits,
}

impl<'a> OperandReader<'a> {
    pub fn new(symbols: &'a Symbols<'a>) -> Self {
        OperandReader { symbols, names: FxHashMap::default(), high_bits: HighBits::Untouched }
    }

    /// Reads an operand without modifiers. A float becomes its bits in `format`.
    pub fn read(&mut self, text: &str, field: Field, format: Format) -> OperandKind {
        let register = self.numbered_register(text, field);
        let text = text.split("/*").next().unwrap_or(text).trim_end();
        let float = || Float::parse(format, text).filter(|_| text.contains('.'));
        if let Some(register) = register {
            register
        } else if NAMED_REGISTERS.contains(&text) || text.starts_with("src_") {
            OperandKind::Physical(text.into())
        } else if text == "null" {
            OperandKind::Physical("sgpr_null".into())
        } else if let Some(value) = self.symbols.evaluate(text) {
            // One 32-bit value can be written signed or unsigned.
            let unsigned =
                i32::try_from(value).ok().filter(|&it| it < -16 && format != Format::F64);
            OperandKind::Immediate(unsigned.map_or(value, |it| it.cast_unsigned().into()))
        } else if let Some(value) = float() {
            OperandKind::Immediate(value.bits.cast_signed())
        } else if text.contains('@') {
            OperandKind::Text(text.into())
        } else {
            OperandKind::Other
        }
    }

    /// Reads `v3`, `s[4:5]` or `v1 /*v257*/`, whatever follows it.
    pub fn numbered_register(&mut self, text: &str, field: Field) -> Option<OperandKind> {
        let (mut tuple, rest) = self.tuple(text)?;
        if tuple.file == "vgpr" && tuple.first < 256 {
            let comment = rest.split_once("/*").and_then(|(_, comment)| self.tuple(comment));
            let commented = comment.map(|(tuple, _)| tuple.first);
            let Some(first) = self.high_bits.number(field, tuple.first, commented) else {
                return Some(OperandKind::Other);
            };
            tuple.first = first;
        }
        let Tuple { file, first, count } = tuple;
        let name = || (first..first + count).map(|index| format!("{file}{index}")).join("_").into();
        Some(OperandKind::Physical(*self.names.entry(tuple).or_insert_with(name)))
    }

    fn tuple<'t>(&self, text: &'t str) -> Option<(Tuple, &'t str)> {
        let (word, rest) = split_name(text);
        let files = [("v", "vgpr"), ("s", "sgpr"), ("a", "agpr"), ("ttmp", "ttmp")];
        let (file, digits) =
            files.into_iter().find_map(|(short, file)| Some((file, word.strip_prefix(short)?)))?;
        if !digits.is_empty() {
            let digits = digits.strip_suffix(".l").or(digits.strip_suffix(".h")).unwrap_or(digits);
            return Some((
                Tuple { file, first: digits.parse::<u16>().ok()?.into(), count: 1 },
                rest,
            ));
        }
        let (range, rest) = rest.strip_prefix('[')?.split_once(']')?;
        let (first, last) = range.split_once(':').unwrap_or((range, range));
        let bound = |text| u16::try_from(self.symbols.evaluate(text)?).ok().map(u32::from);
        let first = bound(first)?;
        let count = bound(last)?.checked_sub(first)? + 1;
        (count <= MAX_TUPLE).then_some((Tuple { file, first, count }, rest))
    }
}
