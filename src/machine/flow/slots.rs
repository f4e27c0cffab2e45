//! Decides which loads and stores can be followed through the stack.
//!
//! A slot is followed if nothing can reach it behind our back: it is a spill slot, or only declared
//! loads and stores name it. Any other access is to memory, of which nothing is known.

use index_vec::{IndexVec, index_vec};

use crate::ir::{InstId, OperandKind, SlotId};
use crate::lang::{Address, Transfer};
use crate::machine::Code;
use crate::source::Symbol;

/// A part of a stack slot, as wide as one unit of the register that is stored there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Cell {
    pub slot: SlotId,
    /// Once the frame is laid out, offsets count from a register.
    pub base: Option<Symbol>,
    pub offset: i64,
}

pub struct Slots {
    followed: IndexVec<SlotId, bool>,
}

impl Slots {
    pub fn new(code: &Code) -> Slots {
        let slots = &code.function.machine.slots;
        let mut followed = index_vec![true; slots.len()];
        let mut named = index_vec![false; slots.len()];
        for inst in code.function.insts.indices().filter(|_| !slots.is_empty()) {
            let base = match code.transfer(inst) {
                Some(Transfer::Stores { address, .. } | Transfer::Loads { address, .. }) => {
                    Some(address.base)
                }
                _ => None,
            };
            for (index, operand) in code.function.operands_of(inst).iter().enumerate() {
                if let OperandKind::Slot(slot) = operand.kind {
                    named[slot] = true;
                    followed[slot] &= base == Some(index) || code.is_debug(inst);
                }
            }
        }
        for (id, slot) in slots.iter_enumerated() {
            // A log does not mark spill slots. After layout they are those in memory operands.
            let private = followed[id] && !slot.fixed && (named[id] || code.function.machine.log);
            followed[id] = slot.spill || private;
        }
        Slots { followed }
    }

    pub fn is_followed(&self, slot: SlotId) -> bool {
        self.followed[slot]
    }

    /// Where an access of `bytes` starts, if it can be followed.
    pub fn cell(&self, code: &Code, inst: InstId, address: Address, bytes: u64) -> Option<Cell> {
        let operands = code.function.operands_of(inst);
        let offset = match address.offset.map(|offset| operands[offset].kind) {
            Some(OperandKind::Immediate(offset)) => offset,
            Some(_) => return None,
            None => 0,
        };
        let cell = match (operands[address.base].kind, code.function.memory_of(inst)) {
            (OperandKind::Slot(slot), _) => Cell { slot, base: None, offset },
            (OperandKind::Physical(base), [memory]) => match memory.slot? {
                slot if code.function.machine.slots[slot].size <= bytes => {
                    Cell { slot, base: None, offset: 0 }
                }
                slot => Cell { slot, base: Some(base), offset },
            },
            _ => return None,
        };
        self.followed[cell.slot].then_some(cell)
    }
}
