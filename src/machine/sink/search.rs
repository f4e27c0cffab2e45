//! Decides where each instruction goes.
//!
//! LLVM moves an instruction one step down the dominator tree at a time, until nothing changes.
//! Here users are placed before their inputs, so each instruction moves once, straight to where
//! those steps would end.

use std::cell::OnceCell;

use index_vec::{IndexVec, index_vec};
use rustc_hash::FxHashMap;

use super::layout::{Layout, Place, branches, is_phi};
use super::legality::Move;
use super::sites::{Site, Sites};
use super::ssa::{Mention, Ssa};
use crate::ir::{BlockId, BlockTraits, Dominators, InstId, OperandKind};
use crate::machine::{Code, Generic};

/// How many blocks an instruction tries, from the deepest up.
const TRIES: usize = 8;

/// An edge that is taken this often or less, out of 2^31, is worth splitting for anything.
const UNLIKELY: u32 = (1 << 31) / 100 * 40;

fn forks(sites: &Sites, block: BlockId) -> bool {
    sites.cfg.successors(block).len() > 1
}

/// The copies that are all that keeps a computation in a block that forks.
pub fn trivial_copies(ssa: &Ssa, sites: &Sites) -> Vec<InstId> {
    let code = ssa.code;
    let mut is_gone = index_vec![false; code.function.insts.len()];
    let blocks = sites.dominators.preorder().iter().filter(|&&block| forks(sites, block));
    let mut goes = |&inst: &InstId| {
        let source =
            ssa.trivial_copy(inst).map(|(_, source)| source).filter(|&it| ssa.has_one_use(it));
        let def = source.and_then(|source| ssa.def(source));
        is_gone[inst] = def.is_some_and(|def| {
            is_gone[def.inst] || code.opcode(def.inst).generic != Some(Generic::Copy)
        });
        is_gone[inst]
    };
    blocks.flat_map(|&block| code.function.insts_of(block)).filter(&mut goes).collect()
}

struct Search<'l, 'a> {
    layout: &'l mut Layout<'a>,
    code: &'a Code<'a>,
    sites: &'a Sites<'a>,
    /// How many blocks that nothing sinks into are among each block and its dominators.
    closed: IndexVec<BlockId, u32>,
    post_dominators: OnceCell<Dominators>,
    /// How much each critical edge would gain by being split.
    edge_gains: OnceCell<FxHashMap<Site, u32>>,
    /// Counts down, since each instruction goes ahead of those that were placed before it.
    order: u32,
}

/// Gives new places to the instructions that should sink, and that the checks let sink.
pub fn search(layout: &mut Layout, coalesced: &[InstId]) {
    let (code, sites) = (layout.code, layout.sites);
    let mut closed = index_vec![0; code.function.blocks.len()];
    for &block in sites.dominators.preorder() {
        let Some(parent) = sites.dominators.parent(block) else { continue };
        let is_open = forks(sites, parent)
            && !sites.cycles.is_header(block)
            && !code.function.blocks[block].traits.contains(BlockTraits::ABNORMAL_ENTRY);
        closed[block] = closed[parent] + u32::from(!is_open);
    }
    let (post_dominators, edge_gains) = Default::default();
    let mut search =
        Search { layout, code, sites, closed, post_dominators, edge_gains, order: u32::MAX - 1 };
    let coalesced: rustc_hash::FxHashSet<_> = coalesced.iter().collect();
    for &block in sites.dominators.preorder().iter().rev().filter(|&&block| forks(sites, block)) {
        for inst in code.function.insts_of(block).rev() {
            if let Some(place) = search.place_for(inst).filter(|_| !coalesced.contains(&inst)) {
                search.layout.places[inst] = place;
                search.order -= 1;
            }
        }
    }
}

impl Search<'_, '_> {
    fn place_for(&self, inst: InstId) -> Option<Place> {
        let from = self.code.function.insts[inst].block;
        if is_phi(self.code, inst) || self.layout.ssa.results(inst).next().is_none() {
            return None;
        }
        let deepest = self.deepest_site(inst, from).filter(|&site| site != Site::Block(from))?;
        if !self.can_move(inst) {
            return None;
        }
        let above = |&site: &Site| match site {
            Site::Edge(block, _) => Some(Site::Block(block)),
            Site::Block(block) => self.sites.dominators.parent(block).map(Site::Block),
        };
        let sites = std::iter::successors(Some(deepest), above)
            .take_while(|&site| site != Site::Block(from));
        let mut places =
            sites.filter(|&site| self.pays(inst, site)).take(TRIES).map(|site| self.place_at(site));
        places.find(|&to| {
            Move { layout: self.layout, inst, to }.passes(&self.layout.sinking.checks[1])
        })
    }

    fn can_move(&self, inst: InstId) -> bool {
        let stay = Move { layout: self.layout, inst, to: self.layout.places[inst] };
        stay.passes(&self.layout.sinking.checks[0])
    }

    fn place_at(&self, site: Site) -> Place {
        let before = if let Site::Block(block) = site {
            self.layout.prologue(block).end
        } else {
            InstId::new(0)
        };
        Place { site, before, order: self.order }
    }

    /// The lowest site that dominates the uses, and that steps into open blocks lead to.
    fn deepest_site(&self, inst: InstId, from: BlockId) -> Option<Site> {
        let dominators = &self.sites.dominators;
        let uses =
            self.layout.ssa.result_uses(inst).map(|mention| self.layout.place_of_use(mention).site);
        let mut uses = uses.filter(|site| dominators.is_reachable(site.block()));
        let Some(first) = uses.next() else { return self.coldest_successor(from) };
        let meet = |a: Site, b: Site| match a {
            Site::Block(block) if block == from => None,
            _ if a == b => Some(a),
            _ => dominators.common(a.block(), b.block()).map(Site::Block),
        };
        let site =
            uses.try_fold(first, meet).filter(|site| dominators.dominates(from, site.block()))?;
        let is_past_closed = |block: BlockId| self.closed[block] > self.closed[from];
        if is_past_closed(site.block()) {
            return dominators
                .parent(dominators.climb(site.block(), is_past_closed))
                .map(Site::Block);
        }
        Some(site)
    }

    /// Where an unused value is least in the way.
    fn coldest_successor(&self, from: BlockId) -> Option<Site> {
        let is_open = |&(_, &to): &(usize, &BlockId)| {
            self.sites.dominators.parent(to) == Some(from) && self.closed[to] == self.closed[from]
        };
        let heat = |&(at, &to): &(usize, &BlockId)| {
            (
                self.sites.cfg.predecessors(to).len() > 1,
                self.code.function.blocks[from].weights.get(at),
            )
        };
        let successors = self.sites.cfg.successors(from).iter().enumerate().take(TRIES);
        successors.filter(is_open).min_by_key(heat).map(|(_, &to)| Site::Block(to))
    }

    /// A step pays unless it leads to a use that runs just as often. In a cycle even that does,
    /// since it shortens a live range there.
    fn pays(&self, inst: InstId, site: Site) -> bool {
        let Site::Block(block) = site else {
            return self.edge_gains.get_or_init(|| self.find_edge_gains()).get(&site) >= Some(&2);
        };
        let parent =
            self.sites.dominators.parent(block).expect("the instruction's block is above it");
        let post_dominators =
            || self.post_dominators.get_or_init(|| Dominators::post(self.sites.cfg));
        let is_here = |mention: Mention| self.layout.place_of_use(mention).site == site;
        self.sites.cycles.depth(parent) > 0
            || !self.layout.ssa.result_uses(inst).any(is_here)
            || !post_dominators().dominates(block, parent)
    }

    /// A split costs a branch. That is worth it for a gain of 2, and a cheap instruction gives 1.
    fn find_edge_gains(&self) -> FxHashMap<Site, u32> {
        let (ssa, mut gains) = (self.layout.ssa, FxHashMap::default());
        for inst in self.code.function.insts.indices() {
            let mut uses = ssa
                .result_uses(inst)
                .map(|it| (is_phi(self.code, it.inst), self.layout.place_of_use(it).site));
            let Some((true, edge @ Site::Edge(from, to))) = uses.next() else { continue };
            let block = self.code.function.insts[inst].block;
            let gets_there = || self.deepest_site(inst, block) == Some(edge) && self.can_move(inst);
            if uses.all(|other| other == (true, edge)) && self.can_split(from, to) && gets_there() {
                let brings_input = ssa.inputs(inst).any(|input| {
                    ssa.has_one_use(input)
                        && ssa
                            .def(input)
                            .is_some_and(|def| self.code.function.insts[def.inst].block == block)
                });
                let is_slight = self.layout.sinking.is_cheap(self.code, inst)
                    && !brings_input
                    && !self.is_unlikely(from, to);
                *gains.entry(edge).or_default() += if is_slight { 1 } else { 2 };
            }
        }
        gains
    }

    fn is_unlikely(&self, from: BlockId, to: BlockId) -> bool {
        let block = &self.code.function.blocks[from];
        block
            .successors
            .iter()
            .zip(&block.weights)
            .any(|(&next, &weight)| next == to && weight <= UNLIKELY)
    }

    fn can_split(&self, from: BlockId, to: BlockId) -> bool {
        let (sites, function) = (self.sites, self.code.function);
        let cycle =
            sites.cycles_of(Site::Edge(from, to)).next().map(|cycle| &sites.cycles.all[cycle]);
        let mut operands =
            branches(self.code, from).flat_map(|branch| function.operands_of(branch));
        self.layout.sinking.jump.is_some()
            && sites.is_critical(from, to)
            && cycle.is_none_or(|cycle| cycle.reducible && cycle.header != to)
            && !function.blocks[to].traits.contains(BlockTraits::ABNORMAL_ENTRY)
            && (super::fall_through(self.code, from) == Some(to)
                || operands.any(|it| it.kind == OperandKind::Block(to)))
    }
}
