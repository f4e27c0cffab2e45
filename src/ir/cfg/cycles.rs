//! The forest of cycles, irreducible ones included, as LLVM's `CycleInfo` defines it.
//!
//! A cycle is a strongly connected region. Its header is the block that a depth-first search meets
//! first, and its children are the cycles that remain without the header.
//!
//! Headers are tried from the last in preorder to the first, and each cycle found is collapsed
//! into its header. An edge can lie in a cycle only once the header is an ancestor of both its
//! ends, so it is held back until then, and is followed just once (Ramalingam's refinement of
//! Havlak's algorithm).

use std::ops::Range;

use index_vec::{IndexVec, index_vec};

use super::{Adjacency, Cfg, Search};
use crate::ir::BlockId;
use crate::source::index;

index! {
    /// A cycle is numbered ahead of those inside it.
    pub CycleId
}

#[derive(Clone, Debug)]
pub struct Cycle {
    pub header: BlockId,
    pub parent: Option<CycleId>,
    /// An outermost cycle has depth 1.
    pub depth: u32,
    /// Whether the header is the only way in.
    pub reducible: bool,
}

#[derive(Clone, Debug)]
pub struct Cycles {
    pub all: IndexVec<CycleId, Cycle>,
    innermost: IndexVec<BlockId, Option<CycleId>>,
    /// A tree in which a block's parent is the header of the nearest cycle that it does not head.
    nesting: Search,
}

impl Cycles {
    pub fn new(cfg: &Cfg) -> Cycles {
        let search = Search::new(&cfg.successors, cfg.blocks().take(1));
        let headers = enclosing_headers(cfg, &search);
        let edges = headers.iter_enumerated().filter_map(|(block, &header)| Some((header?, block)));
        let members = Adjacency::new(headers.len(), edges);
        let outermost = search.preorder.iter().copied().filter(|&block| headers[block].is_none());
        let nesting = Search::new(&members, outermost);

        let mut all: IndexVec<CycleId, Cycle> = IndexVec::new();
        let mut innermost = index_vec![None; headers.len()];
        for &block in &nesting.preorder {
            let parent: Option<CycleId> = headers[block].and_then(|header| innermost[header]);
            innermost[block] = parent;
            if !members.of(block).is_empty() || cfg.successors(block).contains(&block) {
                let depth = parent.map_or(1, |parent| all[parent].depth + 1);
                let cycle = Cycle { header: block, parent, depth, reducible: true };
                innermost[block] = Some(all.push(cycle));
            }
        }
        let mut cycles = Cycles { all, innermost, nesting };
        cycles.mark_irreducible(cfg);
        cycles
    }

    /// The smallest cycle that holds the block.
    pub fn innermost(&self, block: BlockId) -> Option<CycleId> {
        self.innermost[block]
    }

    /// The cycles that hold the block, from the inside out.
    pub fn enclosing(&self, block: BlockId) -> impl Iterator<Item = CycleId> {
        std::iter::successors(self.innermost[block], |&cycle| self.all[cycle].parent)
    }

    pub fn depth(&self, block: BlockId) -> u32 {
        self.innermost[block].map_or(0, |cycle| self.all[cycle].depth)
    }

    pub fn is_header(&self, block: BlockId) -> bool {
        self.innermost[block].is_some_and(|cycle| self.all[cycle].header == block)
    }

    pub fn contains(&self, cycle: CycleId, block: BlockId) -> bool {
        self.nesting.is_ancestor(self.all[cycle].header, block)
    }

    /// The header, then the other blocks, those of inner cycles included.
    pub fn blocks(&self, cycle: CycleId) -> &[BlockId] {
        let Range { start, end } = self.nesting.subtrees[self.all[cycle].header];
        &self.nesting.preorder[start as usize..end as usize]
    }

    /// A cycle's blocks are consecutive in `nesting`, so it has a second entry just if the
    /// predecessors of the blocks other than its header spread beyond that range.
    fn mark_irreducible(&mut self, cfg: &Cfg) {
        let nesting = &self.nesting;
        let mut spreads: IndexVec<BlockId, (u32, u32)> =
            index_vec![(u32::MAX, 0); cfg.block_count()];
        let join = |a: (u32, u32), b: (u32, u32)| (a.0.min(b.0), a.1.max(b.1));
        for &block in &nesting.postorder {
            let (first, last) = spreads[block];
            if let Some(cycle) = self.innermost[block].filter(|&c| self.all[c].header == block) {
                let inside = &nesting.subtrees[block];
                self.all[cycle].reducible = inside.start <= first && last < inside.end;
            }
            if let Some(header) = nesting.parents[block] {
                let sources = cfg.predecessors(block).iter().filter(|&&from| nesting.reached(from));
                let positions =
                    sources.map(|&from| (nesting.position(from), nesting.position(from)));
                spreads[header] = positions.fold(join(spreads[header], (first, last)), join);
            }
        }
    }
}

/// For each block, the header of the smallest cycle that holds it and that it does not head.
fn enclosing_headers(cfg: &Cfg, search: &Search) -> IndexVec<BlockId, Option<BlockId>> {
    let held_back = edges_by_common_ancestor(cfg, search);
    let mut headers = index_vec![None; cfg.block_count()];
    let mut collapsed = Sets::new(cfg);
    let mut incoming: IndexVec<BlockId, Vec<BlockId>> = index_vec![Vec::new(); cfg.block_count()];
    for &header in search.preorder.iter().rev() {
        for &(from, to) in &held_back[header] {
            incoming[collapsed.find(to)].push(from);
        }
        // So far, only the edges that close a cycle lead to the header.
        let mut pending = std::mem::take(&mut incoming[header]);
        while let Some(from) = pending.pop() {
            let member = collapsed.find(from);
            if member != header {
                headers[member] = Some(header);
                collapsed.leaders[member] = header;
                pending.append(&mut incoming[member]);
            }
        }
    }
    headers
}

/// Files each edge under the nearest ancestor of both its ends, by Tarjan's offline method.
fn edges_by_common_ancestor(
    cfg: &Cfg,
    search: &Search,
) -> IndexVec<BlockId, Vec<(BlockId, BlockId)>> {
    let mut edges = index_vec![Vec::new(); cfg.block_count()];
    let mut finished = Sets::new(cfg);
    for &from in &search.postorder {
        for &to in cfg.successors(from) {
            edges[finished.find(to)].push((from, to));
        }
        finished.leaders[from] = search.parents[from].unwrap_or(from);
    }
    edges
}

/// Disjoint sets of blocks.
struct Sets {
    leaders: IndexVec<BlockId, BlockId>,
}

impl Sets {
    fn new(cfg: &Cfg) -> Sets {
        Sets { leaders: cfg.blocks().collect() }
    }

    fn find(&mut self, mut block: BlockId) -> BlockId {
        while self.leaders[block] != block {
            self.leaders[block] = self.leaders[self.leaders[block]];
            block = self.leaders[block];
        }
        block
    }
}
