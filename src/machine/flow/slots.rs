//! Decides which loads and stores can be followed through the stack.
//!
//! A slot is followed if something is stored there and nothing can reach it behind our back: it is a spill slot, or only declared
//! loads and stores name it. Any other access is to memory, of which nothing is known.
//!
//! Once the frame is laid out, only the memory operand names the slot, and offsets count from a
//! register. They tell the parts of a wide slot apart only if that register always has one value.

use index_vec::{IndexVec, index_vec};

use crate::ir::{InstId, OperandKind, SlotId, StackSlot};
use crate::lang::{Address, Transfer};
use crate::machine::Code;

/// A part of a stack slot, as wide as one unit of the register that is stored there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Cell {
    pub slot: SlotId,
    /// Absent for a cell that stands for every part. A store adds to what such a cell may hold.
    pub offset: Option<i64>,
}

pub struct Slots {
    followed: IndexVec<SlotId, bool>,
    /// Whether all that reach a slot through a register do so through one value of it.
    steady: IndexVec<SlotId, bool>,
}

impl Slots {
    pub fn new(code: &Code) -> Slots {
        let slots = &code.function.machine.slots;
        let [mut named, mut escapes, mut stored] = [(); 3].map(|()| index_vec![false; slots.len()]);
        for inst in
            code.function.insts.indices().filter(|&inst| !slots.is_empty() && !code.is_debug(inst))
        {
            let (base, stores) = match code.transfer(inst) {
                Some(Transfer::Stores { address, .. }) => (Some(address.base), true),
                Some(Transfer::Loads { address, .. }) => (Some(address.base), false),
                _ => (None, false),
            };
            for (index, operand) in code.function.operands_of(inst).iter().enumerate() {
                if let OperandKind::Slot(slot) = operand.kind {
                    named[slot] = true;
                    escapes[slot] |= base != Some(index);
                    stored[slot] |= stores;
                }
            }
            code.function
                .memory_of(inst)
                .iter()
                .filter_map(|memory| memory.slot)
                .for_each(|slot| stored[slot] |= stores);
        }
        let is_followed = |(id, slot): (SlotId, &StackSlot)| {
            // A log does not mark spill slots. After layout they are those in memory operands.
            let private = !escapes[id] && !slot.fixed && (named[id] || code.function.machine.log);
            stored[id] && (slot.spill || private)
        };
        let followed = slots.iter_enumerated().map(is_followed).collect();
        Slots { followed, steady: steady_slots(code) }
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
            (OperandKind::Slot(slot), _) => Cell { slot, offset: Some(offset) },
            (OperandKind::Physical(_), [memory]) => match memory.slot? {
                slot if code.function.machine.slots[slot].size <= bytes => {
                    Cell { slot, offset: Some(0) }
                }
                slot => Cell { slot, offset: self.steady[slot].then_some(offset) },
            },
            _ => return None,
        };
        self.followed[cell.slot].then_some(cell)
    }
}

/// Goes by the order of the text, in which a frame or stack pointer is written only at either end.
fn steady_slots(code: &Code) -> IndexVec<SlotId, bool> {
    let function = code.function;
    let mut steady = index_vec![true; function.machine.slots.len()];
    if steady.is_empty() || !code.has_fixed_frame() {
        return steady;
    }
    let mut last_write = vec![None; code.unit_count()];
    let mut first_base = index_vec![None; steady.len()];
    for inst in function.insts.indices() {
        let operands = function.operands_of(inst);
        if let Some(Transfer::Stores { address, .. } | Transfer::Loads { address, .. }) =
            code.transfer(inst)
            && let (Some(base), [memory]) =
                (code.physical(&operands[address.base]), function.memory_of(inst))
            && let Some(slot) = memory.slot
        {
            let value = (base.units[0], last_write[base.units[0].index()]);
            steady[slot] &= *first_base[slot].get_or_insert(value) == value;
        }
        let results = operands.iter().filter(|operand| operand.is_def() && !operand.is_implicit());
        for unit in
            results.filter_map(|result| code.physical(result)).flat_map(|result| &result.units)
        {
            last_write[unit.index()] = Some(inst);
        }
    }
    steady
}
