//! Turns each half of a `v_dual_` line into the MIR instruction that it stands for.
//!
//! The text does not say which encoding a pair has, since the assembler picks one that fits.

use smallvec::{SmallVec, smallvec};

use super::flow::Field;
use super::operand::{self, OperandReader};
use crate::float::Format;
use crate::ir::OperandKind;

pub const PREFIX: &str = "v_dual_";

#[derive(Clone, Copy, PartialEq, Eq)]
enum Shape {
    /// This many sources, which take no modifiers.
    Plain(usize),
    /// Two float sources.
    Binary,
    /// Two float sources, and the destination as a third.
    Accumulate,
    Ternary,
    /// `src0, src1, K`
    AddConstant,
    /// `src0, K, src2`
    MultiplyConstant,
    /// Two sources, and a mask unless it is `vcc_lo`.
    Select,
    /// Two sources, and `bitop3:TABLE` unless it is zero.
    Bitop,
}

/// The opcode without its `_e32` or `_e64`, and the format of a float constant.
fn describe(mnemonic: &str) -> Option<(&'static str, Shape, Format)> {
    use Format::{Bf16, F16, F32, F64};
    use Shape::*;
    Some(match mnemonic.strip_suffix("_e32").unwrap_or(mnemonic) {
        "mov_b32" => ("V_MOV_B32", Plain(1), F32),
        "add_nc_u32" => ("V_ADD_U32", Plain(2), F32),
        "sub_nc_u32" => ("V_SUB_U32", Plain(2), F32),
        "and_b32" => ("V_AND_B32", Plain(2), F32),
        "lshlrev_b32" => ("V_LSHLREV_B32", Plain(2), F32),
        "lshrrev_b32" => ("V_LSHRREV_B32", Plain(2), F32),
        "ashrrev_i32" => ("V_ASHRREV_I32", Plain(2), F32),
        "max_i32" => ("V_MAX_I32", Plain(2), F32),
        "min_i32" => ("V_MIN_I32", Plain(2), F32),
        "add_f32" => ("V_ADD_F32", Binary, F32),
        "sub_f32" => ("V_SUB_F32", Binary, F32),
        "subrev_f32" => ("V_SUBREV_F32", Binary, F32),
        "mul_f32" => ("V_MUL_F32", Binary, F32),
        "mul_dx9_zero_f32" => ("V_MUL_LEGACY_F32", Binary, F32),
        "max_f32" | "max_num_f32" => ("V_MAX_F32", Binary, F32),
        "min_f32" | "min_num_f32" => ("V_MIN_F32", Binary, F32),
        "add_f64" => ("V_ADD_F64_pseudo", Binary, F64),
        "mul_f64" => ("V_MUL_F64_pseudo", Binary, F64),
        "max_num_f64" => ("V_MAX_NUM_F64", Binary, F64),
        "min_num_f64" => ("V_MIN_NUM_F64", Binary, F64),
        "fmac_f32" => ("V_FMAC_F32", Accumulate, F32),
        "dot2acc_f32_f16" => ("V_DOT2C_F32_F16", Accumulate, F16),
        "dot2acc_f32_bf16" => ("V_DOT2C_F32_BF16", Accumulate, Bf16),
        "fma_f32" => ("V_FMA_F32", Ternary, F32),
        "fma_f64" => ("V_FMA_F64", Ternary, F64),
        "fmaak_f32" => ("V_FMAAK_F32", AddConstant, F32),
        "fmamk_f32" => ("V_FMAMK_F32", MultiplyConstant, F32),
        "cndmask_b32" => ("V_CNDMASK_B32", Select, F32),
        "bitop2_b32" => ("V_BITOP3_B32", Bitop, F32),
        _ => return None,
    })
}

/// An operand, and the text that it comes from.
pub type Spelled<'a> = (OperandKind, &'a str);

pub struct Half<'a> {
    pub opcode: String,
    /// The destination, then the explicit operands of the opcode.
    pub operands: SmallVec<[Spelled<'a>; 9]>,
}

pub enum Unreadable {
    Mnemonic,
    /// It should have this many operands.
    OperandCount(usize),
}

/// `mnemonic` is in lower case, without the [`PREFIX`].
pub fn read<'a>(
    mnemonic: &str,
    text: &'a str,
    reader: &mut OperandReader,
) -> Result<Half<'a>, Unreadable> {
    let (stem, shape, format) = describe(mnemonic).ok_or(Unreadable::Mnemonic)?;
    let (text, table) = text.split_once("bitop3:").unwrap_or((text, &text[text.len()..]));
    let mut texts: SmallVec<[&str; 4]> = operand::split(text).collect();
    if shape == Shape::Select && texts.get(3) == Some(&"vcc_lo") {
        texts.truncate(3);
    }
    let expected = 1 + shape.source_count(texts.len());
    if texts.len() != expected {
        return Err(Unreadable::OperandCount(expected));
    }

    let destination = (reader.read(texts[0], Field::Destination, format), texts[0]);
    let mut sources: SmallVec<[(i64, Spelled); 3]> = SmallVec::new();
    for (index, &text) in (0..).zip(&texts[1..]) {
        let (modifiers, bare) =
            if shape.takes_modifiers() { operand::strip_modifiers(text) } else { (0, text) };
        sources.push((modifiers, (reader.read(bare, Field::Source(index), format), text)));
    }
    let is_long = matches!(shape, Shape::Ternary | Shape::Bitop)
        || (shape == Shape::Select && sources.len() == 3)
        || sources.iter().any(|&(modifiers, _)| modifiers != 0);
    if shape == Shape::Accumulate {
        sources.push((0, destination));
    }

    let zero = (OperandKind::Immediate(0), &text[..0]);
    let mut operands = smallvec![destination];
    for (index, &(modifiers, source)) in sources.iter().enumerate() {
        if is_long && shape.takes_modifiers() && (shape, index) != (Shape::Select, 2) {
            operands.push((OperandKind::Immediate(modifiers), source.1));
        }
        operands.push(source);
    }
    match shape {
        Shape::Bitop if !table.is_empty() => {
            operands.extend([zero, (reader.read(table, Field::Unsure, format), table)]);
        }
        Shape::Select if is_long && sources.len() == 2 => {
            operands.push((OperandKind::Physical("vcc_lo".into()), zero.1));
        }
        Shape::Select => {}
        // Clamp and omod, or a third source and an empty table.
        _ if is_long => operands.extend([zero, zero]),
        _ => {}
    }
    let suffix = match shape {
        Shape::AddConstant | Shape::MultiplyConstant => "",
        _ if is_long => "_e64",
        _ => "_e32",
    };
    Ok(Half { opcode: format!("{stem}{suffix}"), operands })
}

impl Shape {
    fn source_count(self, operands_given: usize) -> usize {
        match self {
            Shape::Plain(count) => count,
            Shape::Select if operands_given == 4 => 3,
            Shape::Binary | Shape::Accumulate | Shape::Select | Shape::Bitop => 2,
            Shape::Ternary | Shape::AddConstant | Shape::MultiplyConstant => 3,
        }
    }

    fn takes_modifiers(self) -> bool {
        matches!(self, Shape::Binary | Shape::Accumulate | Shape::Ternary | Shape::Select)
    }
}
