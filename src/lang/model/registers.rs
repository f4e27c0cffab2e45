//! Physical registers, and which of them overlap.
//!
//! As in LLVM, a register is a list of units, and two registers overlap if they share a unit.

use std::ops::Range;

use index_vec::IndexVec;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Expr;
use crate::source::{Symbol, index};

index! { pub RegisterFileId }
index! {
    /// The smallest part of a register that can be written alone.
    pub Unit
}

/// Lowest part first.
pub type Units = SmallVec<[Unit; 4]>;

#[derive(Clone, Debug, Default)]
pub struct Registers {
    pub files: IndexVec<RegisterFileId, RegisterFile>,
    /// The registers that are declared one by one, and their parts.
    pub named: FxHashMap<Symbol, Units>,
    /// What each named mask of a call preserves.
    pub masks: FxHashMap<Symbol, Vec<Symbol>>,
    pub unit_count: u32,
}

/// `registers PREFIX { count: N, ... }`: the registers `PREFIX0` and up.
///
/// Neighbours can be joined by `_` into a tuple, as in `x4_x5`.
#[derive(Clone, Debug)]
pub struct RegisterFile {
    pub prefix: Symbol,
    pub count: u32,
    /// The file whose registers these are made of. That is this one, unless it says `of`.
    pub base: RegisterFileId,
    /// How many registers of the base make one of these.
    pub width: u32,
    pub first_unit: Unit,
    pub units_each: u32,
    /// The suffixes that name the parts of one register, lowest first.
    pub halves: Vec<Symbol>,
    /// For each register of the base in one of these: its bits in the lane mask of a live-in.
    pub lane_masks: Vec<u64>,
    /// For each register of the base in one of these: its sub-register index.
    pub subregisters: Vec<Symbol>,
    /// The classes of the virtual registers that get one of these.
    pub classes: Vec<Symbol>,
    /// The room that one of these takes in a stack slot.
    pub bytes: Option<Expr>,
    /// The opcodes with which repair can store, load and copy one of these.
    pub spill: Option<Symbol>,
    pub reload: Option<Symbol>,
    pub copy: Option<Symbol>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Register {
    pub units: Units,
    /// The file that its name is from, if it is numbered.
    pub file: Option<RegisterFileId>,
    /// The registers of that file's base that it overlaps.
    pub indices: Range<u32>,
}

impl Register {
    pub fn overlaps(&self, other: &Register) -> bool {
        self.units.iter().any(|unit| other.units.contains(unit))
    }
}

impl Registers {
    pub fn new_units(&mut self, count: u32) -> Unit {
        self.unit_count += count;
        Unit::from_raw(self.unit_count - count)
    }

    /// The register that is called `name`, if it is declared.
    pub fn find(&self, name: Symbol) -> Option<Register> {
        match self.named.get(&name) {
            Some(units) => Some(Register { units: units.clone(), file: None, indices: 0..0 }),
            None => self.files.indices().find_map(|file| self.find_in(file, name.as_str())),
        }
    }

    fn find_in(&self, id: RegisterFileId, name: &str) -> Option<Register> {
        let file = &self.files[id];
        let prefix = file.prefix.as_str();
        let (first, mut rest) = number_after(name, prefix)?;
        let mut end = first.checked_add(1)?;
        while let Some((next, after)) =
            rest.strip_prefix('_').and_then(|rest| number_after(rest, prefix))
        {
            (end, rest) = (Some(next).filter(|&next| next == end)?.checked_add(1)?, after);
        }
        let units = match file.halves.iter().position(|suffix| suffix.as_str() == rest) {
            _ if end > file.count => return None,
            Some(half) if end == first + 1 => {
                let unit = first * file.units_each + half as u32;
                unit..unit + 1
            }
            None if rest.is_empty() => first * file.units_each..end * file.units_each,
            _ => return None,
        };
        let units = units.map(|unit| file.first_unit + unit as usize).collect();
        Some(Register { units, file: Some(id), indices: first * file.width..end * file.width })
    }

    /// The base file that a unit is in, and the number of its register there.
    pub fn owner(&self, unit: Unit) -> Option<(RegisterFileId, u32)> {
        self.files.iter_enumerated().find_map(|(id, file)| {
            let number = unit.raw().checked_sub(file.first_unit.raw())? / file.units_each;
            (file.base == id && number < file.count).then_some((id, number))
        })
    }
}

impl RegisterFile {
    pub fn name(&self, number: u32) -> Symbol {
        crate::source::intern(&format!("{}{number}", self.prefix))
    }
}

/// Splits `x12_rest` into 12 and `_rest`.
fn number_after<'a>(name: &'a str, prefix: &str) -> Option<(u32, &'a str)> {
    let rest = name.strip_prefix(prefix)?;
    let (digits, rest) = rest.split_at(rest.bytes().take_while(u8::is_ascii_digit).count());
    Some((digits.parse().ok()?, rest))
}
