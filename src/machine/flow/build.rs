//! Builds the graph of values: one walk down each block, then a worklist that links the blocks.
//!
//! A wide register may be read while only some of its parts hold anything. Kill flags and live-in
//! lists tell which, and the rest are taken as undefined. They are trusted for nothing else, so a
//! wrong flag cannot hide the value of a register that is read alone.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::slots::{Cell, Slots};
use super::{Def, Hand, Node, NodeId, UNDEFINED, Usage, Values};
use crate::ir::{Access, BlockId, InstId, Operand, OperandFlags, OperandKind, Traits, VReg};
use crate::lang::{Address, Transfer, Unit};
use crate::machine::{Code, Generic};

/// Units come first, then the parts of virtual registers and cells as they are met.
type Location = u32;
type Locations = SmallVec<[Location; 4]>;
type Nodes = SmallVec<[NodeId; 4]>;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Extra {
    Part(VReg, u32),
    Cell(Cell),
}

#[derive(Clone, Copy)]
struct Content {
    node: NodeId,
    /// Flags or live-ins say that nothing needs it.
    stale: bool,
}

struct Builder<'a> {
    code: &'a Code<'a>,
    slots: Slots,
    values: Values,
    extras: FxHashMap<Extra, Location>,
    block: BlockId,
    /// What each location holds, if this block has touched it.
    current: Vec<Option<Content>>,
    touched: Vec<Location>,
    /// The writes of this bundle so far. Only `internal` operands see them before it ends.
    pending: Vec<(Location, Content)>,
    at_end: FxHashMap<(BlockId, Location), Content>,
    /// The live-ins of each block, and whether each is listed as part of a wider register.
    listed: FxHashMap<(BlockId, Location), bool>,
    unlinked: Vec<(NodeId, Location)>,
    /// The result of a PHI, its operands, and which part of them it takes.
    phis: Vec<(NodeId, InstId, usize)>,
}

impl Values {
    pub fn new(code: &Code) -> Values {
        let function = code.function;
        let mut builder = Builder {
            code,
            slots: Slots::new(code),
            values: Values {
                operands: vec![(Usage::None, 0..0); function.operands.len()],
                ..Values::default()
            },
            extras: FxHashMap::default(),
            block: BlockId::new(0),
            current: vec![None; code.unit_count()],
            touched: Vec::new(),
            pending: Vec::new(),
            at_end: FxHashMap::default(),
            listed: FxHashMap::default(),
            unlinked: Vec::new(),
            phis: Vec::new(),
        };
        builder.add(Def::Undefined, Location::MAX, &[]);
        function.blocks.indices().for_each(|block| builder.walk(block));
        builder.link();
        builder.values
    }
}

impl Builder<'_> {
    fn walk(&mut self, block: BlockId) {
        let function = self.code.function;
        self.block = block;
        for live_in in &function.blocks[block].live_ins {
            let wide = self.code.register(live_in.register).units.len() > 1;
            self.listed
                .extend(self.code.live_units(live_in).map(|unit| ((block, unit.raw()), wide)));
        }
        for inst in function.insts_of(block) {
            if !function.insts[inst].traits.contains(Traits::BUNDLED) {
                self.commit();
            }
            let first = self.values.nodes.len() as u32;
            self.instruction(inst);
            self.values.added.push(first..self.values.nodes.len() as u32);
        }
        self.commit();
        let leads_on = !self.code.cfg().successors(block).is_empty();
        for location in self.touched.drain(..) {
            let content = self.current[location as usize].take().filter(|_| leads_on);
            self.at_end.extend(content.map(|content| ((block, location), content)));
        }
    }

    fn instruction(&mut self, inst: InstId) {
        let operands = self.code.function.operands_of(inst);
        match self.code.opcode(inst).generic {
            Some(Generic::Debug | Generic::Bundle) => return,
            Some(Generic::Kill) => {}
            Some(Generic::ImplicitDef) => {
                for location in
                    operands.first().map(|result| self.locations(result)).unwrap_or_default()
                {
                    self.pending.push((location, Content { node: UNDEFINED, stale: false }));
                }
            }
            generic => {
                let hands_on = self.hand_on(inst, generic).is_some();
                self.compute(inst, hands_on);
            }
        }
        self.note_kills(operands);
    }

    /// Deals with the operands that an instruction only moves about, if there are any.
    fn hand_on(&mut self, inst: InstId, generic: Option<Generic>) -> Option<()> {
        match (generic, self.code.transfer(inst)) {
            (Some(Generic::Copy), _) => self.moves(inst, &[1]),
            (Some(Generic::Phi), _) => self.phi(inst),
            (Some(Generic::RegSequence), _) => self.sequence(inst),
            (_, Some(Transfer::Moves(sources))) => self.moves(inst, sources),
            (_, Some(Transfer::Selects(sources))) => self.selects(inst, sources),
            (_, Some(&Transfer::Stores { value, address })) => {
                let cells = self.cells(inst, value, address)?;
                for (cell, part) in cells.into_iter().zip(self.read(inst, value, Usage::Handed)) {
                    self.spill(inst, part, cell);
                }
                Some(())
            }
            (_, Some(&Transfer::Loads { value, address })) => {
                let cells = self.cells(inst, value, address)?;
                let stored: Nodes = cells.into_iter().map(|cell| self.stored(cell)).collect();
                self.write(inst, value, |part| {
                    (Def::Handed(inst, Hand::Reloaded), [stored[part]].into_iter().collect())
                });
                Some(())
            }
            _ => None,
        }
    }

    fn spill(&mut self, inst: InstId, value: NodeId, cell: Cell) {
        let location = self.extra(Extra::Cell(cell));
        let mut inputs = Nodes::from_elem(value, 1);
        if cell.offset.is_none() {
            let in_bundle = self
                .pending
                .iter()
                .rfind(|(written, _)| *written == location)
                .map(|(_, it)| it.node);
            inputs.push(in_bundle.unwrap_or_else(|| self.stored(cell)));
        }
        let node = self.add(Def::Handed(inst, Hand::Spilled), location, &inputs);
        self.pending.push((location, Content { node, stale: false }));
    }

    fn stored(&mut self, cell: Cell) -> NodeId {
        let location = self.extra(Extra::Cell(cell));
        self.content(location).node
    }

    fn moves(&mut self, inst: InstId, sources: &[usize]) -> Option<()> {
        let operands = self.code.function.operands_of(inst);
        let result = operands.first().filter(|result| result.is_def())?;
        let mut width = 0;
        for &source in sources {
            width +=
                self.locations(operands.get(source).filter(|source| source.is_register())?).len();
        }
        let parts: Nodes =
            sources.iter().flat_map(|&source| self.read(inst, source, Usage::Handed)).collect();
        let renames = sources.len() == 1
            && operands[..2].iter().any(|it| matches!(it.kind, OperandKind::Virtual(_)));
        let def = Def::Handed(inst, if renames { Hand::Renamed } else { Hand::Copied });
        let aligned = width == self.locations(result).len();
        self.write(inst, 0, |part| {
            (def, if aligned { Nodes::from_slice(&parts[part..=part]) } else { parts.clone() })
        });
        Some(())
    }

    fn selects(&mut self, inst: InstId, sources: &[usize]) -> Option<()> {
        let operands = self.code.function.operands_of(inst);
        let width = self.locations(&operands[0]).len();
        // An instruction that keeps the old value says so with an implicit use.
        let old = operands
            .iter()
            .position(|it| it.is_implicit() && it.reads_register() && it.kind == operands[0].kind);
        let sources =
            sources.iter().filter_map(|&source| if source == 0 { old } else { Some(source) });
        let choices: SmallVec<[Nodes; 2]> =
            sources.map(|source| self.read(inst, source, Usage::Handed)).collect();
        self.write(inst, 0, |part| {
            let inputs = choices
                .iter()
                .flat_map(|parts| if parts.len() == width { &parts[part..=part] } else { parts });
            (Def::Handed(inst, Hand::Selected), inputs.copied().collect())
        });
        Some(())
    }

    fn phi(&mut self, inst: InstId) -> Option<()> {
        self.code.function.operands_of(inst).first().filter(|result| result.is_def())?;
        let nodes = self.write(inst, 0, |_| (Def::Handed(inst, Hand::Renamed), Nodes::new()));
        self.phis.extend(nodes.into_iter().enumerate().map(|(part, node)| (node, inst, part)));
        let first = self.code.function.insts[inst].operands.start as usize;
        let count = self.code.function.operands_of(inst).len();
        self.values.operands[first + 1..first + count].fill((Usage::Handed, 0..0));
        Some(())
    }

    /// `REG_SEQUENCE value, index, value, index`
    fn sequence(&mut self, inst: InstId) -> Option<()> {
        let operands = self.code.function.operands_of(inst);
        let OperandKind::Virtual(result) = operands.first().filter(|result| result.is_def())?.kind
        else {
            return None;
        };
        let mut pieces = SmallVec::<[(Option<u32>, Nodes); 2]>::new();
        for (number, pair) in operands[1..].chunks_exact(2).enumerate() {
            let part = match pair[1].kind {
                OperandKind::SubregisterIndex(index) => self.code.vreg_part(result, index),
                _ => None,
            };
            pieces.push((part, self.read(inst, 1 + 2 * number, Usage::Handed)));
        }
        self.write(inst, 0, |part| {
            let here =
                pieces.iter().filter(|(place, _)| place.is_none_or(|place| place as usize == part));
            (Def::Handed(inst, Hand::Renamed), here.flat_map(|(_, nodes)| nodes).copied().collect())
        });
        Some(())
    }

    /// Deals with all the operands that are not handed on.
    fn compute(&mut self, inst: InstId, hands_on: bool) {
        let operands = self.code.function.operands_of(inst);
        let first = self.code.function.insts[inst].operands.start as usize;
        let mut first_input = None;
        for (index, operand) in operands.iter().enumerate() {
            match operand.kind {
                OperandKind::RegisterMask(mask) => self.clobber(inst, mask),
                OperandKind::Slot(slot) if !hands_on => self.overwrite(inst, slot),
                _ if !operand.reads_register()
                    || self.values.usage(first + index) != Usage::None => {}
                _ if operand.is_implicit()
                    && (hands_on || self.code.widens_another(inst, operand)) => {}
                _ => first_input = first_input.or(Some(self.read(inst, index, Usage::Read))),
            }
        }
        let inputs =
            first_input.filter(|_| !self.code.opcode(inst).through.is_empty()).unwrap_or_default();
        for (index, operand) in operands.iter().enumerate() {
            if operand.is_def()
                && self.values.usage(first + index) == Usage::None
                && !self.code.widens_another(inst, operand)
            {
                let def = |part| Def::Computed { inst, operand: index as u16, part: part as u16 };
                self.write(inst, index, |part| (def(part), inputs.clone()));
            }
        }
    }

    fn clobber(&mut self, inst: InstId, mask: crate::source::Symbol) {
        let node = self.add(Def::Clobbered(inst), Location::MAX, &[]);
        let clobbered = self.code.clobbered_by(mask).iter();
        self.pending.extend(clobbered.map(|unit| (unit.raw(), Content { node, stale: true })));
    }

    /// An instruction that is not a declared load or store names a slot.
    fn overwrite(&mut self, inst: InstId, slot: crate::ir::SlotId) {
        let only_loads = matches!(self.code.function.memory_of(inst), [memory] if !memory.access.contains(Access::STORE));
        if self.slots.is_followed(slot) && !only_loads {
            let location = self.extra(Extra::Cell(Cell { slot, offset: Some(0) }));
            let node = self.add(Def::Clobbered(inst), location, &[]);
            self.pending.push((location, Content { node, stale: false }));
        }
    }

    /// What is both killed and defined lives on, as the other half of a pair does.
    fn note_kills(&mut self, operands: &[Operand]) {
        let code = self.code;
        let units = |flag| {
            let flagged = operands.iter().filter(move |operand| operand.flags.contains(flag));
            flagged
                .filter_map(|operand| code.physical(operand))
                .flat_map(|register| &register.units)
        };
        for unit in units(OperandFlags::KILLED) {
            if let Some(content) = &mut self.current[unit.index()] {
                content.stale |= !units(OperandFlags::DEF).any(|defined| defined == unit);
            }
        }
    }

    fn read(&mut self, inst: InstId, index: usize, usage: Usage) -> Nodes {
        let operand = &self.code.function.operands_of(inst)[index];
        let mut contents = SmallVec::<[Content; 4]>::new();
        for location in self.locations(operand) {
            let written = self.pending.iter().rfind(|(written, _)| *written == location);
            contents.push(
                match written.filter(|_| operand.flags.contains(OperandFlags::INTERNAL)) {
                    Some(&(_, content)) => content,
                    None if operand.reads_register() => self.content(location),
                    None => Content { node: UNDEFINED, stale: true },
                },
            );
        }
        let some_live = contents.iter().any(|content| !content.stale);
        let nodes = contents
            .iter()
            .map(|it| if it.stale && some_live { UNDEFINED } else { it.node })
            .collect();
        self.record(inst, index, usage, nodes)
    }

    fn write(&mut self, inst: InstId, index: usize, part: impl Fn(usize) -> (Def, Nodes)) -> Nodes {
        let operand = &self.code.function.operands_of(inst)[index];
        let mut nodes = Nodes::new();
        for (number, location) in self.locations(operand).into_iter().enumerate() {
            let (def, inputs) = part(number);
            let node = self.add(def, location, &inputs);
            self.pending.push((
                location,
                Content { node, stale: operand.flags.contains(OperandFlags::DEAD) },
            ));
            nodes.push(node);
        }
        self.record(inst, index, Usage::Written, nodes)
    }

    fn record(&mut self, inst: InstId, index: usize, usage: Usage, nodes: Nodes) -> Nodes {
        let operand = self.code.function.insts[inst].operands.start as usize + index;
        self.values.operands[operand] = (usage, self.list(&nodes));
        nodes
    }

    fn commit(&mut self) {
        for (location, content) in self.pending.drain(..) {
            if self.current[location as usize].replace(content).is_none() {
                self.touched.push(location);
            }
        }
    }

    fn content(&mut self, location: Location) -> Content {
        self.current[location as usize].unwrap_or_else(|| {
            let content = self.live_into(self.block, location);
            self.current[location as usize] = Some(content);
            self.touched.push(location);
            content
        })
    }

    fn live_into(&mut self, block: BlockId, location: Location) -> Content {
        let node = self.add(Def::Joined, location, &[]);
        self.values.nodes[node].block = block;
        self.unlinked.push((node, location));
        let listable =
            self.code.function.machine.tracks_liveness && self.values.nodes[node].unit.is_some();
        Content { node, stale: listable && !self.listed.contains_key(&(block, location)) }
    }

    fn live_out_of(&mut self, block: BlockId, location: Location) -> Content {
        self.at_end.get(&(block, location)).copied().unwrap_or_else(|| {
            let content = self.live_into(block, location);
            self.at_end.insert((block, location), content);
            content
        })
    }

    /// Gives PHIs and joins their inputs, which may take more joins.
    fn link(&mut self) {
        for (node, inst, part) in std::mem::take(&mut self.phis) {
            let mut inputs = Nodes::new();
            for pair in self.code.function.operands_of(inst)[1..].chunks_exact(2) {
                let (OperandKind::Block(block), true) = (pair[1].kind, pair[0].reads_register())
                else {
                    continue;
                };
                let locations = self.locations(&pair[0]);
                inputs.push(self.live_out_of(block, locations[part.min(locations.len() - 1)]).node);
            }
            self.values.nodes[node].inputs = self.list(&inputs);
        }
        while let Some((node, location)) = self.unlinked.pop() {
            let Node { block, unit, .. } = self.values.nodes[node];
            let wide = self.listed.get(&(block, location)) == Some(&true);
            let mut inputs = Nodes::new();
            for &predecessor in self.code.cfg().predecessors(block) {
                let content = self.live_out_of(predecessor, location);
                inputs.push(if content.stale && wide { UNDEFINED } else { content.node });
            }
            if block == 0 {
                self.block = block;
                inputs.push(unit.map_or(UNDEFINED, |_| self.add(Def::Entry, location, &[])));
            }
            self.values.nodes[node].inputs = self.list(&inputs);
        }
    }

    fn add(&mut self, def: Def, location: Location, inputs: &[NodeId]) -> NodeId {
        let unit =
            Some(Unit::from_raw(location)).filter(|unit| unit.index() < self.code.unit_count());
        let inputs = self.list(inputs);
        self.values.nodes.push(Node { def, block: self.block, unit, inputs })
    }

    fn list(&mut self, nodes: &[NodeId]) -> std::ops::Range<u32> {
        let start = self.values.lists.len() as u32;
        self.values.lists.extend_from_slice(nodes);
        start..self.values.lists.len() as u32
    }

    fn locations(&mut self, operand: &Operand) -> Locations {
        match operand.kind {
            OperandKind::Physical(name) => {
                self.code.register(name).units.iter().map(|unit| unit.raw()).collect()
            }
            OperandKind::Virtual(vreg) => {
                let part = operand.subregister.and_then(|index| self.code.vreg_part(vreg, index));
                let parts = part.map_or(0..self.code.vreg_width(vreg), |part| part..part + 1);
                parts.map(|part| self.extra(Extra::Part(vreg, part))).collect()
            }
            _ => Locations::new(),
        }
    }

    /// The cells that a load or a store of the operand `value` covers.
    fn cells(
        &mut self,
        inst: InstId,
        value: usize,
        address: Address,
    ) -> Option<SmallVec<[Cell; 2]>> {
        let operand = &self.code.function.operands_of(inst)[value];
        let (parts, bytes) =
            (self.locations(operand).len() as i64, self.code.bytes_per_part(operand)?);
        let first = self.slots.cell(self.code, inst, address, bytes as u64 * parts as u64)?;
        let cell = |part| Cell {
            offset: first.offset.map(|offset| offset.wrapping_add(part * i64::from(bytes))),
            ..first
        };
        Some((0..parts).map(cell).collect())
    }

    fn extra(&mut self, extra: Extra) -> Location {
        *self.extras.entry(extra).or_insert_with(|| {
            self.current.push(None);
            self.current.len() as Location - 1
        })
    }
}
