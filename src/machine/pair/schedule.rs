//! Chooses pairs, and an order that puts their halves together.
//!
//! Each instruction takes the nearest later partner that it can get. Two can meet if no chain of
//! dependences leads from one to the other through a third. What depends on the first then goes
//! after the pair, and the rest keeps its order. The order is updated after each choice, so two
//! pairs never wait for each other. Afterwards each pair is undone in turn, and stays undone if
//! others can be formed in its place.
//!
//! Nothing moves up past a load, and nothing moves down past the first use of a load. So whatever
//! stood between the two still does.

use std::ops::Range;

use index_vec::{IndexVec, index_vec};

use crate::lang::Unit;
use crate::source::index;

index! {
    /// An instruction or a bundle, numbered in the order of the input.
    pub NodeId
}

/// How many instructions ahead a partner may be.
const WINDOW: usize = 32;

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Kind: u8 {
        /// It can be half of some pair.
        const PAIRABLE = 1 << 0;
        const LOAD = 1 << 1;
        const STORE = 1 << 2;
        /// Nothing crosses it.
        const BARRIER = 1 << 3;
        /// It is the first to read what some load wrote.
        const FIRST_USE = 1 << 4;
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Dependence {
    /// It must not come earlier, but the two may be a pair.
    Order,
    /// It reads the other's result.
    Value,
}

struct Node {
    kind: Kind,
    /// Its part of [`Graph::edges`].
    edges: Range<u32>,
}

#[derive(Clone, Copy, Default)]
struct UnitState {
    writer: Option<NodeId>,
    /// The latest of the reads since that write, in [`Graph::reads`].
    last_read: Option<u32>,
}

/// The dependences among the nodes of a function, as if its blocks were one.
pub struct Graph {
    nodes: IndexVec<NodeId, Node>,
    edges: Vec<(NodeId, Dependence)>,
    units: IndexVec<Unit, UnitState>,
    /// Linked lists of the nodes that read a unit.
    reads: Vec<(NodeId, Option<u32>)>,
    last_access: Option<NodeId>,
    /// For a load, the first node that reads a result.
    first_uses: IndexVec<NodeId, Option<NodeId>>,
}

/// What issues in one cycle.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Slot {
    pub first: NodeId,
    pub second: Option<NodeId>,
}

impl Slot {
    fn single(node: NodeId) -> Slot {
        Slot { first: node, second: None }
    }

    pub fn nodes(self) -> impl Iterator<Item = NodeId> + Clone {
        std::iter::once(self.first).chain(self.second)
    }
}

impl Graph {
    pub fn new(unit_count: usize) -> Graph {
        Graph {
            nodes: IndexVec::new(),
            edges: Vec::new(),
            units: index_vec![UnitState::default(); unit_count],
            reads: Vec::new(),
            last_access: None,
            first_uses: IndexVec::new(),
        }
    }

    pub fn push(&mut self, mut kind: Kind, reads: &[Unit], writes: &[Unit]) -> NodeId {
        let (node, start) = (self.first_uses.push(None), self.edges.len());
        for &unit in reads {
            let UnitState { writer, last_read } = self.units[unit];
            if let Some(writer) = writer {
                self.depend(start, writer, Dependence::Value);
                kind |= self.read_result(start, writer, node);
            }
            self.units[unit].last_read = Some(self.reads.len() as u32);
            self.reads.push((node, last_read));
        }
        for &unit in writes {
            let written = UnitState { writer: Some(node), last_read: None };
            let UnitState { writer, mut last_read } =
                std::mem::replace(&mut self.units[unit], written);
            writer.into_iter().for_each(|writer| self.depend(start, writer, Dependence::Order));
            while let Some((reader, earlier)) = last_read.map(|at| self.reads[at as usize]) {
                self.depend(start, reader, Dependence::Order);
                last_read = earlier;
            }
        }
        if kind.intersects(Kind::LOAD | Kind::STORE)
            && let Some(earlier) = self.last_access.replace(node)
        {
            self.depend(start, earlier, Dependence::Order);
        }
        self.nodes.push(Node { kind, edges: start as u32..self.edges.len() as u32 })
    }

    /// Adds an edge to the node being built, whose edges begin at `start`.
    fn depend(&mut self, start: usize, on: NodeId, dependence: Dependence) {
        if on != self.nodes.next_idx() && self.edges[start..].last() != Some(&(on, dependence)) {
            self.edges.push((on, dependence));
        }
    }

    /// Keeps the first use of a load the first.
    fn read_result(&mut self, start: usize, writer: NodeId, reader: NodeId) -> Kind {
        if !self.nodes[writer].kind.contains(Kind::LOAD) {
            return Kind::empty();
        }
        let first = *self.first_uses[writer].get_or_insert(reader);
        self.depend(start, first, Dependence::Order);
        if first == reader { Kind::FIRST_USE } else { Kind::empty() }
    }

    fn kind(&self, slot: Slot) -> Kind {
        slot.nodes().map(|node| self.nodes[node].kind).collect()
    }

    fn edges(&self, slot: Slot) -> impl Iterator<Item = (NodeId, Dependence)> {
        slot.nodes().flat_map(|node| {
            let Range { start, end } = self.nodes[node].edges;
            self.edges[start as usize..end as usize].iter().copied()
        })
    }
}

/// What the search from one node has learnt of a later one.
#[derive(Clone, Copy, Default)]
struct Mark {
    search: u64,
    position: u32,
    /// Whether it must stay after the seeker.
    follows: bool,
}

pub struct Scheduler<'a> {
    graph: &'a Graph,
    marks: IndexVec<NodeId, Mark>,
    /// How many searches there have been.
    search: u64,
}

impl<'a> Scheduler<'a> {
    pub fn new(graph: &'a Graph) -> Scheduler<'a> {
        Scheduler { graph, marks: index_vec![Mark::default(); graph.nodes.len()], search: 0 }
    }

    /// The new order of a block. `joins` is asked whether nodes that could meet make a legal pair,
    /// the earlier first.
    pub fn schedule(
        &mut self,
        block: Range<usize>,
        mut joins: impl FnMut(NodeId, NodeId) -> bool,
    ) -> Vec<Slot> {
        let mut slots: Vec<_> = block.map(|node| Slot::single(node.into())).collect();
        self.pair_greedily(&mut slots, &mut joins);
        let traded = self.trade(slots.clone(), &mut joins);
        if traded.len() < slots.len() { traded } else { slots }
    }

    fn pair_greedily(
        &mut self,
        slots: &mut Vec<Slot>,
        joins: &mut impl FnMut(NodeId, NodeId) -> bool,
    ) {
        let mut done = 0;
        for start in 0..slots.len() {
            let window = start..slots.len().min(start + WINDOW + 1);
            if !self.pair_head(&mut slots[window], joins) {
                slots[done] = slots[start];
                done += 1;
            }
        }
        slots.truncate(done);
    }

    /// An even trade is taken too, since it may open the way to a gain further on.
    fn trade(
        &mut self,
        mut ahead: Vec<Slot>,
        joins: &mut impl FnMut(NodeId, NodeId) -> bool,
    ) -> Vec<Slot> {
        ahead.reverse();
        let (mut done, mut trial) = (Vec::<Slot>::with_capacity(ahead.len()), Vec::new());
        while let Some(slot) = ahead.pop() {
            let Slot { first, second: Some(second) } = slot else {
                done.push(slot);
                continue;
            };
            let (start, end) =
                (done.len().saturating_sub(WINDOW), ahead.len().saturating_sub(WINDOW));
            trial.clear();
            trial.extend(&done[start..]);
            trial.extend([first, second].map(Slot::single));
            trial.extend(ahead[end..].iter().rev());
            let unpaired = trial.len();
            self.pair_greedily(&mut trial, &mut |a, b| (a, b) != (first, second) && joins(a, b));
            if trial.len() < unpaired {
                let (passed, rest) = trial.split_at(trial.len().min(done.len() - start + 1));
                done.splice(start.., passed.iter().copied());
                ahead.splice(end.., rest.iter().rev().copied());
            } else {
                done.push(slot);
            }
        }
        done
    }

    fn is_free(&self, slot: Slot) -> bool {
        slot.second.is_none() && self.graph.kind(slot).contains(Kind::PAIRABLE)
    }

    /// Looks for a partner for the first slot. If there is one, the other slots become the result.
    fn pair_head(
        &mut self,
        slots: &mut [Slot],
        joins: &mut impl FnMut(NodeId, NodeId) -> bool,
    ) -> bool {
        let last_free = || slots.iter().rposition(|&slot| self.is_free(slot));
        let Some(last @ 1..) = self.is_free(slots[0]).then(last_free).flatten() else {
            return false;
        };
        self.search += 1;
        let seeker = slots[0].first;
        let (mut last_load, mut any_follows) = (0, false);
        for (position, &slot) in slots[..=last].iter().enumerate().skip(1) {
            let kind = self.graph.kind(slot);
            // How it depends on the seeker, whether through a third, and what it must stay after.
            let (mut direct, mut indirect, mut after) = (None, false, last_load);
            if kind.contains(Kind::FIRST_USE) {
                (direct, indirect, after) = (Some(Dependence::Order), any_follows, position - 1);
            }
            for (node, dependence) in self.graph.edges(slot) {
                let mark = self.marks[node];
                if node == seeker {
                    direct = direct.max(Some(dependence));
                } else if mark.search == self.search {
                    indirect |= mark.follows;
                    after = after.max(mark.position as usize);
                }
            }
            let can_meet = !indirect && direct != Some(Dependence::Value);
            if can_meet && self.is_free(slot) && joins(seeker, slot.first) {
                self.merge(&mut slots[..=position], after);
                return true;
            }

            let follows = indirect || direct.is_some();
            if kind.contains(Kind::BARRIER) || (follows && kind.contains(Kind::LOAD)) {
                break;
            }
            any_follows |= follows;
            last_load = if kind.contains(Kind::LOAD) { position } else { last_load };
            let mark = Mark { search: self.search, position: position as u32, follows };
            slot.nodes().for_each(|node| self.marks[node] = mark);
        }
        false
    }

    /// Joins the first slot and the last, as early as can be but past the one at `after`.
    fn merge(&self, slots: &mut [Slot], after: usize) {
        let last = slots.len() - 1;
        slots[last] = Slot { first: slots[0].first, second: Some(slots[last].first) };
        let crossed = &mut slots[1..=after];
        crossed.sort_by_key(|slot| self.marks[slot.first].follows);
        let ahead = crossed.partition_point(|slot| !self.marks[slot.first].follows);
        slots[1 + ahead..].rotate_right(1);
    }
}
