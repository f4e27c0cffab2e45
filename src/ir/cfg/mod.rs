//! Control flow: edges, block order, dominators and cycles.
//!
//! Nothing here recurses, and everything takes near-linear time. The first block is the entry.

mod cycles;
mod dominators;
#[cfg(test)]
mod tests;

use index_vec::{IndexVec, index_vec};

pub use cycles::{Cycle, CycleId, Cycles};
pub use dominators::Dominators;

use super::{BlockId, Function};

/// The edges between blocks. An edge that is listed twice is kept twice.
#[derive(Clone, Debug)]
pub struct Cfg {
    successors: Adjacency,
    predecessors: Adjacency,
}

impl Cfg {
    pub fn new(function: &Function) -> Cfg {
        let edges = function
            .blocks
            .iter_enumerated()
            .flat_map(|(from, block)| block.successors.iter().map(move |&to| (from, to)));
        Cfg::from_edges(function.blocks.len(), edges)
    }

    pub fn from_edges(
        blocks: usize,
        edges: impl Iterator<Item = (BlockId, BlockId)> + Clone,
    ) -> Cfg {
        Cfg {
            successors: Adjacency::new(blocks, edges.clone()),
            predecessors: Adjacency::new(blocks, edges.map(|(from, to)| (to, from))),
        }
    }

    pub fn block_count(&self) -> usize {
        self.successors.starts.len() - 1
    }

    pub fn blocks(&self) -> impl DoubleEndedIterator<Item = BlockId> + Clone + use<> {
        (0..self.block_count()).map(BlockId::new)
    }

    pub fn edges(&self) -> impl Iterator<Item = (BlockId, BlockId)> + Clone {
        self.blocks().flat_map(|from| self.successors(from).iter().map(move |&to| (from, to)))
    }

    pub fn successors(&self, block: BlockId) -> &[BlockId] {
        self.successors.of(block)
    }

    pub fn predecessors(&self, block: BlockId) -> &[BlockId] {
        self.predecessors.of(block)
    }

    /// The reachable blocks, each ahead of its successors except along edges that close a cycle.
    pub fn reverse_post_order(&self) -> Vec<BlockId> {
        let mut order = Search::new(&self.successors, self.blocks().take(1)).postorder;
        order.reverse();
        order
    }
}

impl Function {
    /// How many cycles each block is in. A function laid out with no backward edge costs one scan.
    pub fn loop_depths(&self) -> IndexVec<BlockId, u8> {
        let mut blocks = self.blocks.iter_enumerated();
        if blocks.all(|(from, block)| block.successors.iter().all(|&to| to > from)) {
            return index_vec![0; self.blocks.len()];
        }
        let cycles = Cycles::new(&Cfg::new(self));
        self.blocks
            .indices()
            .map(|block| cycles.depth(block).try_into().unwrap_or(u8::MAX))
            .collect()
    }
}

/// Each block's neighbours, in one allocation.
#[derive(Clone, Debug)]
struct Adjacency {
    starts: Vec<u32>,
    targets: Vec<BlockId>,
}

impl Adjacency {
    fn new(blocks: usize, edges: impl Iterator<Item = (BlockId, BlockId)> + Clone) -> Adjacency {
        // Counts go two places up, so that filling leaves each start where it belongs.
        let mut starts = vec![0u32; blocks + 2];
        edges.clone().for_each(|(from, _)| starts[from.index() + 2] += 1);
        (1..starts.len()).for_each(|i| starts[i] += starts[i - 1]);
        let mut targets = vec![BlockId::new(0); starts[blocks + 1] as usize];
        for (from, to) in edges {
            let next = &mut starts[from.index() + 1];
            targets[*next as usize] = to;
            *next += 1;
        }
        starts.pop();
        Adjacency { starts, targets }
    }

    fn of(&self, block: BlockId) -> &[BlockId] {
        &self.targets[self.starts[block.index()] as usize..self.starts[block.index() + 1] as usize]
    }
}

/// A depth-first search, and the forest that it spans.
#[derive(Clone, Debug)]
struct Search {
    preorder: Vec<BlockId>,
    postorder: Vec<BlockId>,
    parents: IndexVec<BlockId, Option<BlockId>>,
    /// The positions in `preorder` of a block and its descendants; empty if it was not reached.
    subtrees: IndexVec<BlockId, std::ops::Range<u32>>,
}

impl Search {
    fn new(edges: &Adjacency, roots: impl IntoIterator<Item = BlockId>) -> Search {
        let blocks = edges.starts.len() - 1;
        let mut search = Search {
            preorder: Vec::with_capacity(blocks),
            postorder: Vec::with_capacity(blocks),
            parents: index_vec![None; blocks],
            subtrees: index_vec![0..0; blocks],
        };
        roots.into_iter().for_each(|root| search.extend_from(root, edges));
        search
    }

    fn extend_from(&mut self, root: BlockId, edges: &Adjacency) {
        let mut stack = Vec::new();
        if self.enter(root, None) {
            stack.push((root, edges.of(root).iter()));
        }
        while let Some((block, unvisited)) = stack.last_mut() {
            let block = *block;
            if let Some(&next) = unvisited.next() {
                if self.enter(next, Some(block)) {
                    stack.push((next, edges.of(next).iter()));
                }
            } else {
                self.subtrees[block].end = self.preorder.len() as u32;
                self.postorder.push(block);
                stack.pop();
            }
        }
    }

    fn enter(&mut self, block: BlockId, parent: Option<BlockId>) -> bool {
        let is_new = !self.reached(block);
        if is_new {
            let position = self.preorder.len() as u32;
            self.subtrees[block] = position..position + 1;
            self.parents[block] = parent;
            self.preorder.push(block);
        }
        is_new
    }

    fn reached(&self, block: BlockId) -> bool {
        !self.subtrees[block].is_empty()
    }

    fn position(&self, block: BlockId) -> u32 {
        self.subtrees[block].start
    }

    /// A block that was reached is its own ancestor.
    fn is_ancestor(&self, ancestor: BlockId, block: BlockId) -> bool {
        self.reached(block) && self.subtrees[ancestor].contains(&self.position(block))
    }
}
