//! The places that an instruction can sink to, and how they lie in the control flow.

use index_vec::{IndexVec, index_vec};

use crate::ir::{BlockId, Cfg, CycleId, Cycles, Dominators};

/// A block of the input, or the block that would split one of its edges.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Site {
    Block(BlockId),
    Edge(BlockId, BlockId),
}

impl Site {
    /// The last block of the input on the way here.
    pub fn block(self) -> BlockId {
        match self {
            Site::Block(block) | Site::Edge(block, _) => block,
        }
    }
}

pub struct Sites<'a> {
    pub cfg: &'a Cfg,
    pub dominators: Dominators,
    pub cycles: Cycles,
    /// For each block, how many edges lead in from reachable blocks that it does not dominate.
    entries: IndexVec<BlockId, u32>,
}

impl<'a> Sites<'a> {
    pub fn new(cfg: &'a Cfg) -> Sites<'a> {
        let dominators = Dominators::new(cfg);
        let mut entries = index_vec![0; cfg.block_count()];
        for (from, to) in cfg.edges() {
            entries[to] +=
                u32::from(dominators.is_reachable(from) && !dominators.dominates(to, from));
        }
        Sites { cfg, dominators, cycles: Cycles::new(cfg), entries }
    }

    pub fn is_critical(&self, from: BlockId, to: BlockId) -> bool {
        self.cfg.successors(from).len() > 1 && self.cfg.predecessors(to).len() > 1
    }

    /// Whether every path to `site` passes `dominator`. That holds if there is no path at all.
    pub fn dominates(&self, dominator: Site, site: Site) -> bool {
        let dominates = |block| self.dominators.dominates(block, site.block());
        !self.dominators.is_reachable(site.block())
            || match dominator {
                Site::Block(block) => dominates(block),
                Site::Edge(from, to) => {
                    let is_only_entry =
                        self.entries[to] == 1 && !self.dominators.dominates(to, from);
                    dominator == site || (is_only_entry && dominates(to))
                }
            }
    }

    pub fn contains(&self, cycle: CycleId, site: Site) -> bool {
        match site {
            Site::Block(block) => self.cycles.contains(cycle, block),
            Site::Edge(from, to) => {
                self.cycles.contains(cycle, from) && self.cycles.contains(cycle, to)
            }
        }
    }

    /// The cycles that hold the site, from the inside out.
    pub fn cycles_of(&self, site: Site) -> impl Iterator<Item = CycleId> {
        self.cycles.enclosing(site.block()).skip_while(move |&cycle| !self.contains(cycle, site))
    }
}

/// Tells in constant time whether a marked block lies between a block and one that it dominates.
///
/// A path to a block comes down the dominator tree, so it is enough to know which steps of the
/// tree can pass a marked block, and to count those from the root.
pub struct Between {
    marked: IndexVec<BlockId, bool>,
    /// How many of the block's strict dominators are marked, plus how many of the steps down to it
    /// can pass a mark on the way. A step to a header includes the whole of its cycle.
    counts: IndexVec<BlockId, u32>,
}

impl Between {
    pub fn new(sites: &Sites, marked: IndexVec<BlockId, bool>) -> Between {
        let Sites { cfg, dominators, cycles, .. } = sites;
        let mut in_cycle: IndexVec<CycleId, bool> = index_vec![false; cycles.all.len()];
        for block in cfg.blocks().filter(|&block| marked[block]) {
            cycles.innermost(block).into_iter().for_each(|cycle| in_cycle[cycle] = true);
        }
        for (id, cycle) in cycles.all.iter_enumerated().rev() {
            cycle.parent.into_iter().for_each(|parent| in_cycle[parent] |= in_cycle[id]);
        }

        let any_marked = marked.iter().any(|&marked| marked);
        let mut between = Between { counts: index_vec![0; marked.len()], marked };
        let mut done: IndexVec<BlockId, bool> = index_vec![false; cfg.block_count()];
        for block in cfg.reverse_post_order() {
            if let Some(parent) = dominators.parent(block) {
                let passes_mark = |&from: &BlockId| match cycles.innermost(block) {
                    _ if done[from] => between.is_marked(parent, from, true),
                    _ if !dominators.is_reachable(from) => false,
                    Some(cycle) if cycles.all[cycle].reducible && cycles.is_header(block) => {
                        in_cycle[cycle]
                    }
                    _ => any_marked,
                };
                let on_step = cfg.predecessors(block).iter().any(passes_mark);
                between.counts[block] = between.after(parent) + u32::from(on_step);
            }
            done[block] = true;
        }
        between
    }

    /// Whether a path from the end of `from` to the start of `to` can pass a marked block,
    /// without passing `from` again. It may say so wrongly where a cycle is irreducible.
    pub fn passes(&self, from: BlockId, to: Site) -> bool {
        self.is_marked(from, to.block(), matches!(to, Site::Edge(..)))
    }

    fn is_marked(&self, from: BlockId, to: BlockId, including_to: bool) -> bool {
        (if including_to { self.after(to) } else { self.counts[to] }) > self.after(from)
    }

    fn after(&self, block: BlockId) -> u32 {
        self.counts[block] + u32::from(self.marked[block])
    }
}
