//! Decides which loads and stores can be followed through the stack.
//!
//! A slot is followed if something is stored there and nothing can reach it behind our back: it is a spill slot, or only declared
//! loads and stores name it. Any other access is to memory, of which nothing is known.
//!
//! Once the frame is laid out, only the memory operand names the slot, and offsets count from a
//! register. They tell the parts of a wide slot apart only if all count from one value.

use index_vec::{IndexVec, index_vec};
use rustc_hash::FxHashMap;

use crate::ir::{InstId, MemoryOperand, Operand, OperandKind, SlotId, StackSlot, Traits};
use crate::lang::{Address, Transfer, Unit};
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
    frame: Frame,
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
        Slots { followed, frame: Frame::new(code) }
    }

    pub fn is_followed(&self, slot: SlotId) -> bool {
        self.followed[slot]
    }

    /// Where an access of `bytes` starts, if it can be followed.
    pub fn cell(&self, code: &Code, inst: InstId, address: Address, bytes: u64) -> Option<Cell> {
        let operands = code.function.operands_of(inst);
        let cell = match (operands[address.base].kind, code.function.memory_of(inst)) {
            (OperandKind::Slot(slot), _) => {
                Cell { slot, offset: Some(immediate(operands, address)?) }
            }
            (OperandKind::Physical(_), [memory]) => match memory.slot? {
                slot if code.function.machine.slots[slot].size <= bytes => {
                    Cell { slot, offset: Some(0) }
                }
                slot => Cell {
                    slot,
                    offset: self
                        .frame
                        .offsets
                        .get(&inst)
                        .copied()
                        .filter(|_| self.frame.steady[slot]),
                },
            },
            _ => return None,
        };
        self.followed[cell.slot].then_some(cell)
    }
}

fn immediate(operands: &[Operand], address: Address) -> Option<i64> {
    match address.offset.map(|offset| operands[offset].kind) {
        Some(OperandKind::Immediate(offset)) => Some(offset),
        Some(_) => None,
        None => Some(0),
    }
}

/// A register as some write left it, or as it was on entry.
type Root = (Unit, Option<InstId>);

/// A root, and a number of bytes from it.
type Pointer = (Root, i64);

/// The accesses to slots that go through a register.
struct Frame {
    /// Where each is, counting from its root.
    offsets: FxHashMap<InstId, i64>,
    /// Whether all those of a slot have one root.
    steady: IndexVec<SlotId, bool>,
}

impl Frame {
    /// Goes by the order of the text, in which a frame pointer is written only at either end. A
    /// scratch register that is that pointer plus a constant is followed within its block.
    fn new(code: &Code) -> Frame {
        let function = code.function;
        let mut frame = Frame {
            offsets: FxHashMap::default(),
            steady: index_vec![true; function.machine.slots.len()],
        };
        if frame.steady.is_empty() || !code.has_fixed_frame() {
            return frame;
        }
        let mut roots = index_vec![None; frame.steady.len()];
        // For each unit: its last write, and the address that this made.
        let mut written: Vec<Option<(InstId, Option<Pointer>)>> = vec![None; code.unit_count()];
        let mut in_bundle = Vec::new();
        for (id, inst) in function.insts.iter_enumerated() {
            if !inst.traits.contains(Traits::BUNDLED) {
                in_bundle
                    .drain(..)
                    .for_each(|(unit, write): (usize, _)| written[unit] = Some(write));
            }
            let operands = function.operands_of(id);
            let resolve = |address: Address| {
                let unit = code.physical(&operands[address.base])?.units[0];
                let (root, offset) = match written[unit.index()] {
                    Some((write, Some(made))) if function.insts[write].block == inst.block => made,
                    last => ((unit, last.map(|(write, _)| write)), 0),
                };
                Some((root, offset.wrapping_add(immediate(operands, address)?)))
            };
            if let Some(&(Transfer::Stores { address, .. } | Transfer::Loads { address, .. })) =
                code.transfer(id)
                && let [MemoryOperand { slot: Some(slot), .. }] = *function.memory_of(id)
            {
                let place = resolve(address);
                frame.steady[slot] &=
                    place.is_some_and(|(root, _)| *roots[slot].get_or_insert(root) == root);
                frame.offsets.extend(place.map(|(_, offset)| (id, offset)));
            }
            let made = code.decl(id).and_then(|decl| resolve(decl.adds?));
            let results =
                operands.iter().filter(|operand| operand.is_def() && !operand.is_implicit());
            let units =
                results.filter_map(|result| code.physical(result)).flat_map(|result| &result.units);
            in_bundle.extend(units.map(|unit| (unit.index(), (id, made))));
        }
        frame
    }
}
