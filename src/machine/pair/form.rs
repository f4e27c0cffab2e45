//! Forms pairs in a function after register allocation.

use std::ops::Range;

use index_vec::{IndexVec, index_vec};
use itertools::iproduct;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::legality::Judge;
use super::schedule::{Graph, Kind, NodeId, Scheduler, Slot};
use super::table::{Half, Pairing, Source};
use super::{implicit_read, new_operand};
use crate::ir::*;
use crate::lang::Unit;
use crate::machine::Code;
use crate::machine::motion::Effects;

/// An instruction or a bundle, with the debug instructions that follow it.
struct Node<'a> {
    insts: Range<InstId>,
    halves: SmallVec<[Half<'a>; 2]>,
}

impl Node<'_> {
    fn insts(&self) -> impl Iterator<Item = InstId> + Clone + use<> {
        (self.insts.start.raw()..self.insts.end.raw()).map(InstId::from_raw)
    }
}

/// X and Y, each as a node and the index of one of its halves.
type Joint = [(NodeId, u16); 2];

struct Former<'a> {
    code: &'a Code<'a>,
    judge: Judge<'a>,
    nodes: IndexVec<NodeId, Node<'a>>,
    /// For two nodes of the block at hand that have been tried: which halves of theirs join best.
    joints: FxHashMap<(NodeId, NodeId), Option<Joint>>,
    /// While a block is scanned from its end: that block, for each unit that is read further on.
    read_in: IndexVec<Unit, Option<BlockId>>,
    /// The operands that are marked `killed`, but are no longer the last to read their registers.
    stale_kills: FxHashSet<usize>,
    edits: Edits,
}

/// The function must have no virtual registers.
pub fn pair(code: &Code, pairing: &Pairing) -> Edits {
    let mut former = Former {
        code,
        judge: Judge::new(code, pairing),
        nodes: IndexVec::with_capacity(code.function.insts.len()),
        joints: FxHashMap::default(),
        read_in: index_vec![None; code.unit_count()],
        stale_kills: FxHashSet::default(),
        edits: Edits::default(),
    };
    let mut graph = Graph::new(code.unit_count());
    let blocks: Vec<_> =
        code.function.blocks.indices().map(|block| former.add_block(block, &mut graph)).collect();
    let mut scheduler = Scheduler::new(&graph);
    for (block, nodes) in code.function.blocks.indices().zip(blocks) {
        let count = nodes.len();
        former.joints = FxHashMap::default();
        let slots =
            scheduler.schedule(nodes, |first, second| former.joint(first, second).is_some());
        if slots.len() < count {
            former.find_stale_kills(block, &slots);
            former.rewrite(block, &slots);
        }
    }
    former.edits
}

impl Former<'_> {
    fn add_block(&mut self, block: BlockId, graph: &mut Graph) -> Range<usize> {
        let (code, start) = (self.code, self.nodes.len());
        let goes_with_last = |inst: InstId| {
            code.is_debug(inst) || code.function.insts[inst].traits.contains(Traits::BUNDLED)
        };
        let mut insts =
            code.function.insts_of(block).skip_while(|&inst| goes_with_last(inst)).peekable();
        let (mut reads, mut writes) = (Vec::new(), Vec::new());
        while let Some(head) = insts.next() {
            let last = std::iter::from_fn(|| insts.next_if(|&inst| goes_with_last(inst))).last();
            let mut node = Node { insts: head..last.unwrap_or(head) + 1, halves: SmallVec::new() };
            let mut effects = Effects::empty();
            for inst in node.insts().filter(|&inst| !code.is_debug(inst)) {
                effects |= code.effects(inst);
                for operand in code.function.operands_of(inst) {
                    let units = code.physical(operand).map_or(&[][..], |register| &register.units);
                    if operand.is_def() { &mut writes } else { &mut reads }
                        .extend_from_slice(units);
                }
            }
            if effects.is_empty() && !code.is_bundled(head) {
                node.halves.extend(self.judge.pairing.halves_of(code, head));
            }
            let mut kind = Kind::empty();
            kind.set(Kind::PAIRABLE, !node.halves.is_empty());
            kind.set(Kind::LOAD, effects.contains(Effects::LOAD));
            kind.set(Kind::STORE, effects.contains(Effects::STORE));
            kind.set(Kind::BARRIER, effects.contains(Effects::BARRIER));
            graph.push(kind, &reads, &writes);
            self.nodes.push(node);
            reads.clear();
            writes.clear();
        }
        start..self.nodes.len()
    }

    /// Takes the first encoding that works, with the earlier instruction as X if it can be.
    fn joint(&mut self, first: NodeId, second: NodeId) -> Option<Joint> {
        let Former { joints, nodes, judge, .. } = self;
        *joints.entry((first, second)).or_insert_with(|| {
            let choices =
                |node: NodeId| (0..nodes[node].halves.len() as u16).map(move |at| (node, at));
            let mut orders =
                iproduct!(choices(first), choices(second)).flat_map(|(a, b)| [[a, b], [b, a]]);
            orders.find(|joint| {
                let halves = joint.map(|(node, at)| nodes[node].halves[usize::from(at)]);
                Half::fit(halves) && judge.allows(halves)
            })
        })
    }

    fn find_stale_kills(&mut self, block: BlockId, slots: &[Slot]) {
        let code = self.code;
        for slot in slots.iter().rev() {
            let insts = slot.nodes().flat_map(|node| self.nodes[node].insts());
            let operands = insts
                .filter(|&inst| !code.is_debug(inst))
                .flat_map(|inst| code.operand_range(inst));
            let registers: SmallVec<[_; 16]> = operands
                .filter_map(|index| {
                    let operand = &code.function.operands[index];
                    Some((index, operand.flags, &code.physical(operand)?.units))
                })
                .collect();
            let with = |flag, set| {
                registers.iter().filter(move |(_, flags, _)| flags.contains(flag) == set)
            };
            for (_, _, units) in with(OperandFlags::DEF, true) {
                units.iter().for_each(|&unit| self.read_in[unit] = None);
            }
            for (index, _, units) in with(OperandFlags::KILLED, true) {
                if units.iter().any(|&unit| self.read_in[unit] == Some(block)) {
                    self.stale_kills.insert(*index);
                }
            }
            for (_, _, units) in with(OperandFlags::DEF, false) {
                units.iter().for_each(|&unit| self.read_in[unit] = Some(block));
            }
        }
    }

    /// A single node stays if it is ahead of all that now follow it. The rest go before the next
    /// one that stays.
    fn rewrite(&mut self, block: BlockId, slots: &[Slot]) {
        let (mut earliest, mut position) = (self.nodes.next_idx(), Position::End(block));
        let mut positions = Vec::with_capacity(slots.len());
        for slot in slots.iter().rev() {
            let stays = slot.second.is_none() && slot.first < earliest;
            positions.push((!stays).then_some(position));
            if stays {
                (earliest, position) =
                    (slot.first, Position::Before(self.nodes[slot.first].insts.start));
            }
        }
        for (slot, position) in slots.iter().zip(positions.into_iter().rev()) {
            let joint = slot.second.and_then(|second| self.joints[&(slot.first, second)]);
            let pair =
                joint.map(|joint| joint.map(|(node, at)| self.nodes[node].halves[usize::from(at)]));
            if let Some((halves, position)) = pair.zip(position) {
                self.edits.push(Edit::Insert(position, self.dual(halves)));
            }
            for inst in
                slot.nodes().flat_map(|node| self.nodes[node].insts()).collect::<SmallVec<[_; 4]>>()
            {
                if pair.is_some() && !self.code.is_debug(inst) {
                    self.edits.push(Edit::Remove(inst));
                } else {
                    self.keep(inst, position);
                }
            }
        }
    }

    fn keep(&mut self, inst: InstId, position: Option<Position>) {
        if !self.code.function.insts[inst].traits.contains(Traits::BUNDLED) {
            self.edits.list.extend(position.map(|position| Edit::Move(inst, position)));
        }
        for (at, index) in self.code.operand_range(inst).enumerate() {
            let is_killed = self.code.function.operands[index].flags.contains(OperandFlags::KILLED);
            if is_killed && self.stale_kills.contains(&index) {
                self.edits.push(Edit::SetOperand(
                    inst,
                    at,
                    self.operand(inst, Source::Operand(index)),
                ));
            }
        }
    }

    fn operand(&self, inst: InstId, source: Source) -> NewOperand {
        let mut operand = new_operand(self.code, inst, source);
        if matches!(source, Source::Operand(index) if self.stale_kills.contains(&index)) {
            operand.flags.remove(OperandFlags::KILLED);
        }
        operand
    }

    /// The results, the sources, the opcode's implicit operands, and then those of the halves.
    fn dual(&self, halves: [Half; 2]) -> NewInst {
        let (code, [x, y]) = (self.code, halves);
        let explicit = |half: Half<'_>, range: Range<usize>| -> SmallVec<[_; 6]> {
            let sources = half.sources(code).take(range.end).skip(range.start);
            sources.map(|source| self.operand(half.inst, source)).collect()
        };
        let results = halves.into_iter().flat_map(|half| explicit(half, 0..1));
        let sources = halves.into_iter().flat_map(|half| explicit(half, 1..usize::MAX));
        let of_y = y.form.shared_reads.iter().filter(|name| !x.form.shared_reads.contains(name));
        let own = (x.form.shared_reads.iter().map(|&name| implicit_read(code, x.inst, name)))
            .chain(of_y.map(|&name| implicit_read(code, y.inst, name)));
        let inherited = halves.into_iter().flat_map(|half| {
            let implicit = code.operand_range(half.inst).skip(half.form.decl.operand_count);
            implicit.map(move |index| self.operand(half.inst, Source::Operand(index)))
        });
        let operands = results.chain(sources).chain(own).chain(inherited);
        let [a, b] = halves.map(|half| &code.function.insts[half.inst]);
        NewInst {
            flags: a.flags & b.flags,
            traits: a.traits
                & b.traits
                & (Traits::NO_FP_EXCEPT | Traits::FRAME_SETUP | Traits::FRAME_DESTROY),
            ..NewInst::new(self.judge.pairing.dual_opcode(halves), operands, x.inst.min(y.inst))
        }
    }
}
