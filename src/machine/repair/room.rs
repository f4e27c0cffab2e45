//! The points between instructions, and the registers that are free at each.
//!
//! Liveness is computed here and not read from kill flags, which may be missing.

use std::ops::RangeInclusive;

use index_vec::{IndexVec, index_vec};

use super::forms::Encodings;
use crate::ir::{BlockId, Function, InstId, OperandKind, Position, Traits};
use crate::lang::Unit;
use crate::machine::Code;
use crate::machine::flow::{UNDEFINED, Usage};

/// Before an instruction, or at the end of a block.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Point {
    pub block: BlockId,
    /// The instruction that follows in the text.
    pub next: InstId,
}

impl Point {
    pub fn start(function: &Function, block: BlockId) -> Point {
        Point { block, next: InstId::from_raw(function.blocks[block].insts.start) }
    }

    pub fn end(function: &Function, block: BlockId) -> Point {
        Point { block, next: InstId::from_raw(function.blocks[block].insts.end) }
    }

    /// Before the instruction, or before its bundle.
    pub fn before(function: &Function, inst: InstId) -> Point {
        Point { block: function.insts[inst].block, next: function.bundle_head(inst) }
    }

    /// After the instruction, or after its bundle.
    pub fn after(function: &Function, inst: InstId) -> Point {
        Point {
            block: function.insts[inst].block,
            next: function.bundled_after(inst).last().unwrap_or(inst) + 1,
        }
    }

    pub fn position(self, function: &Function) -> Position {
        if self == Point::end(function, self.block) {
            Position::End(self.block)
        } else {
            Position::Before(self.next)
        }
    }

    /// Points are numbered in the order of the text.
    pub fn index(self) -> usize {
        self.block.index() + self.next.index()
    }

    pub fn count(function: &Function) -> usize {
        function.blocks.len() + function.insts.len()
    }
}

/// A set of the registers of one file, by their numbers.
pub type Mask = u128;

#[derive(Clone)]
pub struct Room {
    /// By point. Nothing is free inside a bundle.
    pub free: Vec<Mask>,
    /// By point: the registers that the instruction after it names or clobbers.
    pub touched: Vec<Mask>,
    /// By point: the last point so far in its block with a free register.
    last_free: Vec<Option<InstId>>,
}

impl Room {
    pub fn new(code: &Code, encodings: &Encodings) -> Room {
        let function = code.function;
        let effects: IndexVec<InstId, Effect> =
            function.insts.indices().map(|inst| Effect::of(code, encodings, inst)).collect();
        let live_out = live_out(code, &effects);
        let count = Point::count(function);
        let mut room =
            Room { free: vec![0; count], touched: vec![0; count], last_free: vec![None; count] };
        for block in function.blocks.indices() {
            let (mut live, mut bundle) = (live_out[block], Effect::default());
            room.free[Point::end(function, block).index()] = encodings.all_registers() & !live;
            for next in function.insts_of(block).rev() {
                let at = Point { block, next }.index();
                room.touched[at] = effects[next].touches;
                bundle = bundle.with(effects[next]);
                if !function.insts[next].traits.contains(Traits::BUNDLED) {
                    live = std::mem::take(&mut bundle).live_before(live);
                    room.free[at] = encodings.all_registers() & !live;
                }
            }
            let mut last = None;
            for next in function.insts_of(block).chain([Point::end(function, block).next]) {
                let at = Point { block, next }.index();
                last = (room.free[at] != 0).then_some(next).or(last);
                room.last_free[at] = last;
            }
        }
        room
    }

    /// The last of these points at which a register is free.
    pub fn last_free(&self, points: &RangeInclusive<Point>) -> Option<Point> {
        let point = Point { next: self.last_free[points.end().index()]?, ..*points.end() };
        points.contains(&point).then_some(point)
    }
}

#[derive(Clone, Copy, Default)]
struct Effect {
    reads: Mask,
    writes: Mask,
    touches: Mask,
}

impl Effect {
    fn of(code: &Code, encodings: &Encodings, inst: InstId) -> Effect {
        let bit = |unit: &Unit| encodings.number(*unit).map_or(0, |number| 1 << number);
        let mask = |units: &[Unit]| units.iter().fold(0, |mask: Mask, unit| mask | bit(unit));
        let (values, mut effect) = (code.values(), Effect::default());
        for index in code.operand_range(inst).filter(|_| !code.is_debug(inst)) {
            let operand = &code.function.operands[index];
            if let OperandKind::RegisterMask(preserved) = operand.kind {
                effect.writes |= mask(code.clobbered_by(preserved));
                effect.touches = Mask::MAX;
            }
            let Some(register) = code.physical(operand) else { continue };
            effect.touches |= mask(&register.units);
            match values.usage(index) {
                Usage::Written => effect.writes |= mask(&register.units),
                Usage::Read | Usage::Handed => {
                    let defined = register
                        .units
                        .iter()
                        .zip(values.parts(index))
                        .filter(|(_, node)| **node != UNDEFINED);
                    effect.reads |= defined.fold(0, |mask, (unit, _)| mask | bit(unit));
                    // llc's verifier wants some part to be live, if only by an `IMPLICIT_DEF`.
                    if operand.reads_register()
                        && values.parts(index).iter().all(|node| *node == UNDEFINED)
                    {
                        effect.reads |= mask(&register.units);
                    }
                }
                Usage::None if operand.reads_register() => effect.reads |= mask(&register.units),
                Usage::None => {}
            }
        }
        effect
    }

    /// Both at once, as in a bundle.
    fn with(self, other: Effect) -> Effect {
        Effect {
            reads: self.reads | other.reads,
            writes: self.writes | other.writes,
            touches: self.touches | other.touches,
        }
    }

    fn live_before(self, live_after: Mask) -> Mask {
        live_after & !self.writes | self.reads
    }
}

/// Sets only grow, and have few members, so each block is visited a few times at most.
fn live_out(code: &Code, effects: &IndexVec<InstId, Effect>) -> IndexVec<BlockId, Mask> {
    let function = code.function;
    let summarize = |block| {
        let (mut whole, mut bundle) = (Effect::default(), Effect::default());
        for inst in function.insts_of(block).rev() {
            bundle = bundle.with(effects[inst]);
            if !function.insts[inst].traits.contains(Traits::BUNDLED) {
                whole = Effect {
                    reads: bundle.live_before(whole.reads),
                    ..whole.with(std::mem::take(&mut bundle))
                };
            }
        }
        whole
    };
    let summaries: IndexVec<BlockId, Effect> = function.blocks.indices().map(summarize).collect();
    let mut live_out = index_vec![0; function.blocks.len()];
    let mut pending: Vec<BlockId> = function.blocks.indices().collect();
    while let Some(block) = pending.pop() {
        let live_in = summaries[block].live_before(live_out[block]);
        for &predecessor in code.cfg().predecessors(block) {
            if live_in & !live_out[predecessor] != 0 {
                live_out[predecessor] |= live_in;
                pending.push(predecessor);
            }
        }
    }
    live_out
}
