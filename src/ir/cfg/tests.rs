//! Compares each analysis with its definition, on random graphs.

use pretty_assertions::assert_eq;

use super::*;

fn random_graphs() -> impl Iterator<Item = Cfg> {
    let mut rng = fastrand::Rng::with_seed(7);
    (0..1500).map(move |_| {
        let blocks = rng.usize(1..12);
        let count = rng.usize(0..blocks * 3);
        let mut block = || BlockId::new(rng.usize(0..blocks));
        let edges: Vec<_> = (0..count).map(|_| (block(), block())).collect();
        Cfg::from_edges(blocks, edges.into_iter())
    })
}

/// Whether a path of allowed blocks leads from `from` to `to`.
fn reaches(cfg: &Cfg, from: BlockId, to: BlockId, allowed: impl Fn(BlockId) -> bool) -> bool {
    let edges: Vec<_> = cfg.edges().filter(|&(a, b)| allowed(a) && allowed(b)).collect();
    let edges = Adjacency::new(cfg.block_count(), edges.into_iter());
    allowed(from) && Search::new(&edges, [from]).reached(to)
}

#[test]
fn a_dominator_is_on_every_path() {
    let entry = BlockId::new(0);
    for cfg in random_graphs() {
        let tree = Dominators::new(&cfg);
        for (a, b) in itertools::iproduct!(cfg.blocks(), cfg.blocks()) {
            let expected =
                reaches(&cfg, entry, b, |_| true) && !reaches(&cfg, entry, b, |x| x != a);
            assert_eq!(tree.dominates(a, b), expected, "{cfg:?}");
            let mut above = std::iter::successors(Some(a), |&x| tree.parent(x));
            assert_eq!(tree.common(a, b), above.find(|&x| tree.dominates(x, b)));
        }
    }
}

#[test]
fn a_post_dominator_is_on_every_path_out() {
    for cfg in random_graphs() {
        let leaves = |from, without| {
            let mut exits = cfg.blocks().filter(|&exit| cfg.successors(exit).is_empty());
            exits.any(|exit| reaches(&cfg, from, exit, |x| Some(x) != without))
        };
        let tree = Dominators::post(&cfg);
        assert!(cfg.blocks().all(|block| tree.is_reachable(block)));
        if cfg.blocks().all(|block| leaves(block, None)) {
            for (a, b) in itertools::iproduct!(cfg.blocks(), cfg.blocks()) {
                assert_eq!(tree.dominates(a, b), !leaves(b, Some(a)), "{cfg:?}");
            }
        }
    }
}

#[test]
fn a_cycle_is_strongly_connected_within_its_parent() {
    for cfg in random_graphs() {
        let (cycles, order) = (Cycles::new(&cfg), cfg.reverse_post_order());
        for (id, cycle) in cycles.all.iter_enumerated() {
            let allowed = |block| match cycle.parent {
                Some(parent) => {
                    cycles.contains(parent, block) && cycles.all[parent].header != block
                }
                None => order.contains(&block),
            };
            for block in cfg.blocks() {
                let connected = reaches(&cfg, cycle.header, block, allowed)
                    && reaches(&cfg, block, cycle.header, allowed);
                assert_eq!(cycles.blocks(id).contains(&block), connected, "{cfg:?}");
            }
            let second_entry = cfg.edges().any(|(from, to)| {
                let outside = order.contains(&from) && !cycles.contains(id, from);
                outside && cycles.contains(id, to) && to != cycle.header
            });
            assert_eq!(cycle.reducible, !second_entry, "{cfg:?}");
        }
        for &block in order.iter().filter(|&&block| !cycles.is_header(block)) {
            let mut next = cfg.successors(block).iter();
            assert!(!next.any(|&to| reaches(&cfg, to, block, |x| !cycles.is_header(x))));
        }
    }
}

#[test]
fn deep_nesting_needs_no_stack() {
    let blocks = 100_000;
    let forward = (1..blocks).map(|i| (i - 1, i));
    let back = (0..blocks / 2).map(|i| (blocks - 1 - i, i));
    let edges = forward.chain(back).map(|(from, to)| (BlockId::new(from), BlockId::new(to)));
    let cfg = Cfg::from_edges(blocks, edges);
    assert_eq!(Cycles::new(&cfg).depth(BlockId::new(blocks / 2)), 50_000);
    assert_eq!(Dominators::new(&cfg).parent(BlockId::new(9)), Some(BlockId::new(8)));
}
