//! Dominator and post-dominator trees, by the simple form of Lengauer and Tarjan's algorithm.

use index_vec::{IndexVec, index_vec};

use super::{Adjacency, Cfg, Search};
use crate::ir::BlockId;

/// A dominator tree, or a forest of post-dominators. Unreachable blocks are in no tree.
#[derive(Clone, Debug)]
pub struct Dominators {
    children: Adjacency,
    tree: Search,
    /// For each block an ancestor, spaced so that any climb takes logarithmic time.
    jumps: IndexVec<BlockId, BlockId>,
}

impl Dominators {
    pub fn new(cfg: &Cfg) -> Dominators {
        let entry: Vec<BlockId> = cfg.blocks().take(1).collect();
        Dominators::from_roots(&cfg.successors, &cfg.predecessors, &entry)
    }

    /// Post-dominators. The last block of a cycle that never returns counts as an exit.
    pub fn post(cfg: &Cfg) -> Dominators {
        let mut exits: Vec<_> = cfg.blocks().filter(|&b| cfg.successors(b).is_empty()).collect();
        let mut leaving = Search::new(&cfg.predecessors, exits.iter().copied());
        for block in Search::new(&cfg.successors, cfg.blocks()).postorder {
            if !leaving.reached(block) {
                exits.push(block);
                leaving.extend_from(block, &cfg.predecessors);
            }
        }
        Dominators::from_roots(&cfg.predecessors, &cfg.successors, &exits)
    }

    fn from_roots(forward: &Adjacency, backward: &Adjacency, roots: &[BlockId]) -> Dominators {
        let search = Search::new(forward, roots.iter().copied());
        let parents = immediate_dominators(&search, backward, roots);
        let edges = parents.iter_enumerated().filter_map(|(block, &parent)| Some((parent?, block)));
        let children = Adjacency::new(parents.len(), edges);
        let tops = search.preorder.iter().copied().filter(|&block| parents[block].is_none());
        let tree = Search::new(&children, tops);
        Dominators { children, jumps: jump_pointers(&tree), tree }
    }

    pub fn is_reachable(&self, block: BlockId) -> bool {
        self.tree.reached(block)
    }

    /// The immediate dominator.
    pub fn parent(&self, block: BlockId) -> Option<BlockId> {
        self.tree.parents[block]
    }

    pub fn children(&self, block: BlockId) -> &[BlockId] {
        self.children.of(block)
    }

    /// The reachable blocks, each followed at once by those that it dominates.
    pub fn preorder(&self) -> &[BlockId] {
        &self.tree.preorder
    }

    /// A reachable block dominates itself. An unreachable one neither dominates nor is dominated.
    pub fn dominates(&self, dominator: BlockId, block: BlockId) -> bool {
        self.tree.is_ancestor(dominator, block)
    }

    /// The nearest block that dominates both.
    pub fn common(&self, a: BlockId, b: BlockId) -> Option<BlockId> {
        if self.dominates(a, b) {
            return Some(a);
        }
        self.parent(self.climb(a, |above| !self.dominates(above, b)))
    }

    /// The highest dominator of `block` up to which `holds` stays true, or else `block`.
    /// Once false on the way up, `holds` must stay false.
    pub fn climb(&self, mut block: BlockId, holds: impl Fn(BlockId) -> bool) -> BlockId {
        while let Some(parent) = self.parent(block).filter(|&parent| holds(parent)) {
            block = if holds(self.jumps[block]) { self.jumps[block] } else { parent };
        }
        block
    }
}

/// Myers's skew-binary jump pointers.
fn jump_pointers(tree: &Search) -> IndexVec<BlockId, BlockId> {
    let mut jumps: IndexVec<BlockId, BlockId> = tree.parents.indices().collect();
    let mut depths: IndexVec<BlockId, u32> = index_vec![0; jumps.len()];
    for &block in &tree.preorder {
        let Some(parent) = tree.parents[block] else { continue };
        let (near, far) = (jumps[parent], jumps[jumps[parent]]);
        let even = depths[parent] - depths[near] == depths[near] - depths[far];
        jumps[block] = if even { far } else { parent };
        depths[block] = depths[parent] + 1;
    }
    jumps
}

/// Works on preorder numbers from 1, where 0 is an imagined block ahead of all the roots.
fn immediate_dominators(
    search: &Search,
    backward: &Adjacency,
    roots: &[BlockId],
) -> IndexVec<BlockId, Option<BlockId>> {
    let number = |block| search.position(block) as usize + 1;
    let count = search.preorder.len() + 1;
    let parent = |&block: &BlockId| search.parents[block].map_or(0, number);
    let mut forest = Forest {
        ancestors: std::iter::once(0).chain(search.preorder.iter().map(parent)).collect(),
        best: (0..count).collect(),
        semi: (0..count).collect(),
        path: Vec::new(),
    };
    let mut is_root = vec![false; count];
    roots.iter().for_each(|&root| is_root[number(root)] = true);

    let mut dominators = vec![0; count];
    // The blocks that share a semidominator, as linked lists that end in 0.
    let (mut first, mut next) = (vec![0; count], vec![0; count]);
    for w in (1..count).rev() {
        let mut v = first[w];
        while v != 0 {
            let least = forest.least_above(v, w);
            dominators[v] = if forest.semi[least] < w { least } else { w };
            v = next[v];
        }
        for &from in backward.of(search.preorder[w - 1]).iter().filter(|&&b| search.reached(b)) {
            let least = forest.least_above(number(from), w);
            forest.semi[w] = forest.semi[w].min(forest.semi[least]);
        }
        if is_root[w] {
            forest.semi[w] = 0;
        }
        next[w] = std::mem::replace(&mut first[forest.semi[w]], w);
    }

    let mut parents = index_vec![None; search.parents.len()];
    for w in 1..count {
        if dominators[w] != forest.semi[w] {
            dominators[w] = dominators[dominators[w]];
        }
        parents[search.preorder[w - 1]] = dominators[w].checked_sub(1).map(|i| search.preorder[i]);
    }
    parents
}

/// The search tree, with paths compressed among the blocks done so far.
struct Forest {
    ancestors: Vec<usize>,
    best: Vec<usize>,
    semi: Vec<usize>,
    path: Vec<usize>,
}

impl Forest {
    /// Of `v` and its ancestors numbered above `limit`, the one with the least semidominator.
    fn least_above(&mut self, v: usize, limit: usize) -> usize {
        let mut top = v;
        while self.ancestors[top] > limit {
            self.path.push(top);
            top = self.ancestors[top];
        }
        while let Some(below) = self.path.pop() {
            if self.semi[self.best[top]] < self.semi[self.best[below]] {
                self.best[below] = self.best[top];
            }
            self.ancestors[below] = self.ancestors[top];
            top = below;
        }
        self.best[v]
    }
}
