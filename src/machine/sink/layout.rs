//! A function whose instructions have been given new places, and what is true of those places.

use std::cell::OnceCell;
use std::ops::Range;

use index_vec::{IndexVec, index_vec};

use super::roles::Sinking;
use super::sites::{Between, Site, Sites};
use super::ssa::{Mention, Ssa};
use crate::ir::{BlockId, CycleId, InstId, OperandFlags, OperandKind};
use crate::lang::Register;
use crate::machine::motion::Effects;
use crate::machine::{Code, Generic, Scope};

/// Places at one site are ordered as the instructions there run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    pub site: Site,
    /// The instructions of the block that stayed are ahead of this place if they are below this.
    pub before: InstId,
    /// Orders those that moved to one point. One that stayed has the highest.
    pub order: u32,
}

pub struct Layout<'a> {
    pub code: &'a Code<'a>,
    pub sinking: &'a Sinking<'a>,
    pub ssa: &'a Ssa<'a>,
    pub sites: &'a Sites<'a>,
    pub scope: Scope<'a>,
    pub places: IndexVec<InstId, Place>,
    prologues: IndexVec<BlockId, OnceCell<Range<InstId>>>,
    exits: IndexVec<CycleId, OnceCell<Vec<InstId>>>,
    /// Which units the function writes.
    written: OnceCell<fixedbitset::FixedBitSet>,
    stores: OnceCell<Obstacles>,
    unknowns: OnceCell<Obstacles>,
}

/// The instructions that have some effect.
pub struct Obstacles {
    insts: Vec<InstId>,
    between: Option<Between>,
}

impl Obstacles {
    fn any_in(&self, range: Range<InstId>) -> bool {
        let first = self.insts.partition_point(|&inst| inst < range.start);
        self.insts.get(first).is_some_and(|&inst| inst < range.end)
    }

    /// Whether one stands after `inst` in its block.
    pub fn follow(&self, code: &Code, inst: InstId) -> bool {
        self.any_in(inst + 1..extent(code, code.function.insts[inst].block).end)
    }

    /// Whether one may run after the block of `inst` and before `to`.
    pub fn intervene(&self, code: &Code, inst: InstId, to: Place) -> bool {
        let from = code.function.insts[inst].block;
        self.between.as_ref().is_some_and(|between| between.passes(from, to.site))
            || matches!(to.site, Site::Block(block) if self.any_in(extent(code, block).start..to.before))
    }
}

pub fn extent(code: &Code, block: BlockId) -> Range<InstId> {
    let Range { start, end } = code.function.blocks[block].insts;
    InstId::from_raw(start)..InstId::from_raw(end)
}

pub fn each(range: Range<InstId>) -> impl DoubleEndedIterator<Item = InstId> + Clone {
    (range.start.raw()..range.end.raw()).map(InstId::from_raw)
}

/// The terminators of a block, from the last.
pub fn branches<'a>(code: &'a Code, block: BlockId) -> impl Iterator<Item = InstId> + Clone + 'a {
    let insts = code.function.insts_of(block).rev().filter(|&inst| !code.is_debug(inst));
    insts.take_while(|&inst| !is_phi(code, inst) && code.may_branch(inst))
}

pub fn is_phi(code: &Code, inst: InstId) -> bool {
    code.opcode(inst).generic == Some(Generic::Phi)
}

impl<'a> Layout<'a> {
    /// Everything is where the function has it.
    pub fn new(ssa: &'a Ssa<'a>, sites: &'a Sites<'a>, sinking: &'a Sinking<'a>) -> Layout<'a> {
        let (code, insts) = (ssa.code, ssa.code.function.insts.iter_enumerated());
        Layout {
            code,
            sinking,
            ssa,
            sites,
            scope: Scope::new(code),
            places: insts
                .map(|(id, inst)| Place {
                    site: Site::Block(inst.block),
                    before: id,
                    order: u32::MAX,
                })
                .collect(),
            prologues: index_vec![OnceCell::new(); code.function.blocks.len()],
            exits: index_vec![OnceCell::new(); sites.cycles.all.len()],
            written: OnceCell::new(),
            stores: OnceCell::new(),
            unknowns: OnceCell::new(),
        }
    }

    pub fn has_moved(&self, inst: InstId) -> bool {
        self.places[inst].order != u32::MAX
    }

    /// Where an operand is read. A PHI reads at the end of an edge.
    pub fn place_of_use(&self, mention: Mention) -> Place {
        let function = self.code.function;
        match function.operands_of(mention.inst).get(mention.index + 1).map(|next| next.kind) {
            Some(OperandKind::Block(from)) if is_phi(self.code, mention.inst) => {
                let site = Site::Edge(from, function.insts[mention.inst].block);
                Place { site, before: function.insts.next_idx(), order: u32::MAX }
            }
            _ => self.places[mention.inst],
        }
    }

    /// Whether a value that is computed at `place` is always there for this use.
    pub fn reaches(&self, place: Place, mention: Mention) -> bool {
        let used = self.place_of_use(mention);
        if used.site == place.site {
            place < used
        } else {
            self.sites.dominates(place.site, used.site)
        }
    }

    /// From the end of the block's PHIs to the end of its prologue.
    pub fn prologue(&self, block: BlockId) -> Range<InstId> {
        let find = || {
            let mut range = extent(self.code, block).start..extent(self.code, block).start;
            for inst in self.code.function.insts_of(block).filter(|&inst| !self.code.is_debug(inst))
            {
                if is_phi(self.code, inst) {
                    range = inst + 1..inst + 1;
                } else if !self.code.is_bundled(inst)
                    && self.sinking.can_be_in_prologue(&self.scope, inst)
                {
                    range.end = inst + 1;
                } else {
                    break;
                }
            }
            range
        };
        self.prologues[block].get_or_init(find).clone()
    }

    /// The terminators of the blocks that can leave a cycle, one for each opcode.
    pub fn exits(&self, cycle: CycleId) -> &[InstId] {
        self.exits[cycle].get_or_init(|| {
            let Sites { cfg, cycles, .. } = self.sites;
            let leaves = |block: &&BlockId| {
                cfg.successors(**block).iter().any(|&to| !cycles.contains(cycle, to))
            };
            let all = cycles
                .blocks(cycle)
                .iter()
                .filter(leaves)
                .flat_map(|&block| branches(self.code, block));
            itertools::Itertools::unique_by(all, |&inst| self.code.function.insts[inst].opcode)
                .collect()
        })
    }

    pub fn is_written(&self, register: &Register) -> bool {
        let written = self.written.get_or_init(|| {
            let results = self.code.function.operands.iter().filter(|operand| operand.is_def());
            let registers = results.filter_map(|operand| self.code.physical(operand));
            registers.flat_map(|register| &register.units).map(|unit| unit.index()).collect()
        });
        register.units.iter().any(|unit| written.contains(unit.index()))
    }

    /// Whether anything may still need what the register holds at a place.
    pub fn is_live(&self, register: &Register, place: Place) -> bool {
        let (Site::Block(block) | Site::Edge(_, block)) = place.site;
        let start = if place.site == Site::Block(block) {
            self.prologue(block).start
        } else {
            place.before
        };
        for inst in each(start..place.before).rev().filter(|&inst| !self.has_moved(inst)) {
            let operands = self.code.function.operands_of(inst).iter();
            let registers =
                operands.filter_map(|operand| Some((operand.flags, self.code.physical(operand)?)));
            let mut touching = registers.filter(|(_, other)| other.overlaps(register));
            let ends = OperandFlags::DEAD | OperandFlags::KILLED;
            if touching
                .clone()
                .any(|(flags, _)| flags.contains(OperandFlags::DEF) && !flags.intersects(ends))
            {
                return true;
            } else if touching.any(|(flags, other)| flags.intersects(ends) && other == register) {
                return false;
            }
        }
        let mut live_ins = self.code.function.blocks[block].live_ins.iter();
        live_ins.any(|live_in| self.code.register(live_in.register).overlaps(register))
    }

    pub fn stores(&self) -> &Obstacles {
        self.stores.get_or_init(|| self.obstacles(Effects::STORE))
    }

    pub fn unknowns(&self) -> &Obstacles {
        self.unknowns.get_or_init(|| self.obstacles(Effects::UNKNOWN))
    }

    fn obstacles(&self, effect: Effects) -> Obstacles {
        let function = self.code.function;
        let insts: Vec<_> = function
            .insts
            .indices()
            .filter(|&inst| self.code.effects(inst).contains(effect))
            .collect();
        let mut marked = index_vec![false; function.blocks.len()];
        insts.iter().for_each(|&inst| marked[function.insts[inst].block] = true);
        Obstacles { between: (!insts.is_empty()).then(|| Between::new(self.sites, marked)), insts }
    }
}
