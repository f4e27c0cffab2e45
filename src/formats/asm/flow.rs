//! Finds a function's blocks, and the high bits of VGPR numbers that are in force in each.

use std::ops::Range;

use index_vec::{IndexVec, index_vec};
use rustc_hash::FxHashMap;

use super::expression::Symbols;
use super::statement::{Kind, Statement};
use crate::ir::BlockId;

/// The operand that says where a direct branch goes: a label, or a disassembler's offset.
pub fn branch_target<'a>(line: &Statement<'a>) -> Option<&'a str> {
    let is_branch = line.name == "s_branch" || line.name.starts_with("s_cbranch_");
    (line.kind == Kind::Instruction && is_branch).then(|| line.operands.trim_matches('"'))
}

pub fn falls_through(line: &Statement) -> bool {
    let enders = ["s_branch", "s_endpgm", "s_setpc_", "s_set_pc_", "s_add_pc_", "s_rfe_", "s_trap"];
    !enders.iter().any(|name| line.name.starts_with(name))
}

pub fn is_padding(line: &Statement) -> bool {
    matches!(line.name, "s_code_end" | "s_nop" | "v_illegal")
}

pub struct Block {
    /// Its part of the function's statements.
    pub lines: Range<usize>,
    pub successors: Vec<BlockId>,
}

/// Where a branch can lead.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Target<'a> {
    Label(&'a str),
    Address(u64),
}

impl<'a> Target<'a> {
    fn at(line: &Statement<'a>) -> Option<Target<'a>> {
        match line.kind {
            Kind::Label => Some(Target::Label(line.name)),
            _ => line.address().map(Target::Address),
        }
    }

    fn of_branch(line: &Statement<'a>) -> Option<Target<'a>> {
        let operand = branch_target(line)?;
        let Ok(words) = operand.parse::<i32>() else { return Some(Target::Label(operand)) };
        // The offset has 16 bits, and counts words from the next instruction.
        line.address()?.checked_add_signed(4 + 4 * i64::from(words as i16)).map(Target::Address)
    }
}

pub fn blocks(code: &[Statement]) -> IndexVec<BlockId, Block> {
    let mut targets: FxHashMap<Target, Option<BlockId>> =
        code.iter().filter_map(Target::of_branch).map(|target| (target, None)).collect();
    let mut blocks: IndexVec<BlockId, Block> = IndexVec::new();
    let mut ended = true;
    for (at, line) in code.iter().enumerate() {
        let target = Target::at(line).and_then(|target| targets.get_mut(&target));
        if ended || target.is_some() {
            let block = blocks.push(Block { lines: at..at, successors: Vec::new() });
            target.into_iter().for_each(|target| *target = Some(block));
        }
        blocks.last_mut().expect("the first line starts a block").lines.end += 1;
        ended = line.kind == Kind::Instruction
            && (branch_target(line).is_some() || !falls_through(line));
    }
    let count = blocks.len();
    for (id, block) in blocks.iter_mut_enumerated() {
        let last = &code[block.lines.end - 1];
        block.successors.extend(Target::of_branch(last).and_then(|target| targets[&target]));
        if id.index() + 1 < count && (last.kind == Kind::Label || falls_through(last)) {
            block.successors.push(id + 1);
        }
    }
    blocks
}

/// Which two bits of `s_set_vgpr_msb` apply to an operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Field {
    Source(u8),
    Destination,
    /// Any of them: the reader does not know this instruction's encoding.
    Unsure,
}

/// The state that `s_set_vgpr_msb` sets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HighBits {
    /// The function never sets them. It may be an excerpt, so its comments are believed.
    Untouched,
    Known(u8),
    Unknown,
}

impl HighBits {
    /// The full number of a VGPR, from its low bits and the number in the comment beside it.
    pub fn number(self, field: Field, low: u32, commented: Option<u32>) -> Option<u32> {
        let high = match (self, field) {
            (HighBits::Untouched, _) => return commented.or(Some(low)),
            (HighBits::Known(bits), Field::Source(index)) => bits >> (2 * index) & 3,
            (HighBits::Known(bits), Field::Destination) => bits >> 6,
            (HighBits::Known(bits @ (0x00 | 0x55 | 0xaa | 0xff)), Field::Unsure) => bits & 3,
            _ => return commented,
        };
        Some(u32::from(high) << 8 | low)
    }

    #[must_use]
    pub fn after(self, line: &Statement, symbols: &Symbols) -> HighBits {
        if line.name == "s_set_vgpr_msb" {
            let bits = symbols.evaluate(line.operands);
            bits.map_or(HighBits::Unknown, |bits| HighBits::Known(bits as u8))
        } else {
            self
        }
    }
}

/// The state at the start of each block. A block that no branch reaches starts from zero, as the
/// calling convention and llc's long branches both require.
pub fn high_bits(
    code: &[Statement],
    blocks: &IndexVec<BlockId, Block>,
    symbols: &Symbols,
) -> IndexVec<BlockId, HighBits> {
    let after = |state: HighBits, line| state.after(line, symbols);
    if code.iter().fold(HighBits::Untouched, after) == HighBits::Untouched {
        return index_vec![HighBits::Untouched; blocks.len()];
    }
    let mut states: IndexVec<BlockId, Option<HighBits>> = index_vec![None; blocks.len()];
    for root in blocks.indices() {
        let mut pending =
            Vec::from_iter(states[root].is_none().then_some((root, HighBits::Known(0))));
        while let Some((block, arriving)) = pending.pop() {
            let agrees = states[block].is_none_or(|state| state == arriving);
            let state = if agrees { arriving } else { HighBits::Unknown };
            if states[block].replace(state) != Some(state) {
                let leaving = code[blocks[block].lines.clone()].iter().fold(state, after);
                pending.extend(blocks[block].successors.iter().map(|&next| (next, leaving)));
            }
        }
    }
    states.into_iter().flatten().collect()
}
