//! Finds a register for the zero that some conversions need.
//!
//! In order of preference: one that is idle throughout a loop, zeroed ahead of it; one that is dead,
//! shared by as many conversions of the block as it can reach; one that holds a stable value, which
//! is spilled around the conversion. If every other register holds a fragile value, one of them must
//! be made stable first, and the plan has to be made again.

use index_vec::{IndexVec, index_vec};
use rustc_hash::FxHashMap;

use super::room::{Mask, Point, Room};
use crate::ir::{BlockId, CycleId, Cycles};
use crate::machine::Code;

/// The conversions at one place that need a zero.
#[derive(Clone, Copy, Debug)]
pub struct Demand {
    pub point: Point,
    /// The registers that they use while the zero is still needed.
    pub busy: Mask,
}

/// How one demand is met.
#[derive(Clone, Copy, Debug)]
pub struct Supply {
    pub register: u32,
    /// The register must be zeroed just ahead.
    pub first: bool,
    /// Nothing reads the zero afterwards.
    pub last: bool,
    pub borrowed: bool,
}

/// A zero that lives through a loop.
pub struct Hoisted {
    pub register: u32,
    pub point: Point,
    pub blocks: Vec<BlockId>,
}

pub struct Zeros {
    /// For each demand, if it can be met.
    pub supplies: Vec<Option<Supply>>,
    pub hoisted: Vec<Hoisted>,
}

/// `demands` are in the order of the text. `lendable` gives the registers with no fragile value.
pub fn supply(
    code: &Code,
    mut room: Room,
    demands: &[Demand],
    lendable: impl Fn(Point) -> Mask,
) -> Zeros {
    let mut zeros = Zeros { supplies: vec![None; demands.len()], hoisted: Vec::new() };
    zeros.hoist(code, &mut room, demands);
    let mut next = 0;
    while let Some(demand) = demands.get(next) {
        let run =
            if zeros.supplies[next].is_some() { 1 } else { zeros.share(&room, demands, next) };
        let spare = || lendable(demand.point) & !demand.busy;
        if run == 0 && spare() != 0 {
            zeros.supplies[next] =
                Some(Supply { register: spare().ilog2(), first: true, last: true, borrowed: true });
        }
        next += run.max(1);
    }
    zeros
}

impl Zeros {
    /// Meets as many demands from `start` on as one dead register can. Returns how many.
    fn share(&mut self, room: &Room, demands: &[Demand], start: usize) -> usize {
        let from = demands[start].point;
        let (mut candidates, mut reached, mut count) = (room.free[from.index()], from.index(), 0);
        for demand in demands[start..].iter().take_while(|demand| demand.point.block == from.block)
        {
            let mut left = candidates & !demand.busy;
            while reached < demand.point.index() && left != 0 {
                left &= !room.touched[reached];
                reached += 1;
            }
            if left == 0 {
                break;
            }
            (candidates, count) = (left, count + 1);
        }
        for (number, supply) in self.supplies[start..start + count].iter_mut().enumerate() {
            *supply = Some(Supply {
                register: candidates.ilog2(),
                first: number == 0,
                last: number + 1 == count,
                borrowed: false,
            });
        }
        count
    }

    /// Gives each demand in a loop the zero of the outermost loop that has a register to spare.
    fn hoist(&mut self, code: &Code, room: &mut Room, demands: &[Demand]) {
        let cycles = Cycles::new(code.cfg());
        if demands.iter().all(|demand| cycles.depth(demand.point.block) == 0) {
            return;
        }
        let idle = idle_registers(code, room, &cycles);
        let mut chosen = FxHashMap::<Option<CycleId>, Option<u32>>::default();
        let mut made = FxHashMap::<CycleId, Option<u32>>::default();
        for (demand, supply) in demands.iter().zip(&mut self.supplies) {
            let block = demand.point.block;
            let register = *chosen.entry(cycles.innermost(block)).or_insert_with(|| {
                let roomy: Vec<CycleId> =
                    cycles.enclosing(block).take_while(|&cycle| idle[cycle] != 0).collect();
                roomy.into_iter().rev().find_map(|cycle| {
                    *made.entry(cycle).or_insert_with(|| {
                        self.hoisted.push(reserve(code, room, &cycles, cycle, idle[cycle])?);
                        self.hoisted.last().map(|hoisted| hoisted.register)
                    })
                })
            });
            *supply = register.map(|register| Supply {
                register,
                first: false,
                last: false,
                borrowed: false,
            });
        }
    }
}

/// The registers that are dead at the header of each loop, and that nothing in the loop touches.
fn idle_registers(code: &Code, room: &Room, cycles: &Cycles) -> IndexVec<CycleId, Mask> {
    let function = code.function;
    let mut idle = index_vec![Mask::MAX; cycles.all.len()];
    for block in function.blocks.indices() {
        let Some(cycle) = cycles.innermost(block) else { continue };
        let (start, end) =
            (Point::start(function, block).index(), Point::end(function, block).index());
        idle[cycle] &=
            room.touched[start..end].iter().fold(room.free[start], |idle, touched| idle & !touched);
    }
    for (cycle, info) in cycles.all.iter_enumerated().rev() {
        let inner = idle[cycle];
        info.parent.into_iter().for_each(|parent| idle[parent] &= inner);
    }
    idle
}

/// Takes one of the `idle` registers for a loop, from the only block that leads into it.
fn reserve(
    code: &Code,
    room: &mut Room,
    cycles: &Cycles,
    cycle: CycleId,
    idle: Mask,
) -> Option<Hoisted> {
    let (function, info) = (code.function, &cycles.all[cycle]);
    let outside = code
        .cfg()
        .predecessors(info.header)
        .iter()
        .filter(|&&block| !cycles.contains(cycle, block));
    let &entry = itertools::Itertools::exactly_one(outside)
        .ok()
        .filter(|_| info.reducible && info.header != 0)?;
    let end = Point::end(function, entry);
    let branch = function.insts_of(entry).find(|&inst| code.may_branch(inst));
    let point = branch.map_or(end, |inst| Point::before(function, inst));
    let ahead = point.index()..=end.index();
    let spare = room.touched[ahead.clone()]
        .iter()
        .fold(idle & room.free[point.index()], |idle, touched| idle & !touched);
    let register = spare.checked_ilog2()?;
    let blocks = cycles.blocks(cycle).to_vec();
    let inside = blocks.iter().flat_map(|&block| {
        Point::start(function, block).index()..=Point::end(function, block).index()
    });
    for at in ahead.chain(inside) {
        room.free[at] &= !(1 << register);
    }
    // A zero that is shared within the block must not be killed after this one is made.
    if point != Point::start(function, entry) {
        room.touched[point.index() - 1] |= 1 << register;
    }
    Some(Hoisted { register, point, blocks })
}
