//! An e-graph restated for extraction: acyclic, in order, and priced.
//!
//! A class is computed in one [`State`]: a sign, and a *face*, which is the kind of instruction
//! where that matters to users, as `fabs` does to one that takes it in. Each [`Way`] to compute a
//! class fixes the faces of its operands, and has an entry for each way in which the signs may fall.

use std::ops::Range;

use index_vec::{IndexVec, index_vec};

use super::menu::{Demand, Entry, MenuId, Menus, Score, score};
use crate::combine::catalog::{Catalog, KindId, MAX_OPERANDS};
use crate::combine::cost::{Prices, Source, Supplies, Supply, negation_of, takes_lanes, weight};
use crate::combine::egraph::{
    Application, Body, ClassId, Edge, Nature, Operands, PhiId, Tables, TermId,
};
use crate::combine::import::Imported;
use crate::combine::program::Program;
use crate::ir::{Graph, Place};

/// Face 0 is any instruction that users do not care about. Entries that would need more are dropped.
pub const FACES: usize = 3;
pub const STATES: usize = 2 * FACES;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct State(u8);

impl State {
    pub fn new(face: u8, negated: bool) -> State {
        State(face << 1 | u8::from(negated))
    }

    pub fn face(self) -> u8 {
        self.0 >> 1
    }

    pub fn negated(self) -> bool {
        self.0 & 1 == 1
    }

    pub fn index(self) -> usize {
        self.0.into()
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Face {
    pub kind: Option<KindId>,
    /// What it costs to have the negation as an instruction, unweighted.
    pub negation: Score,
    /// What it costs to have the instruction itself, if it is a modifier. Unweighted.
    pub modifier: Score,
}

#[derive(Clone, Debug, Default)]
pub struct Class {
    pub weight: u64,
    pub faces: [Face; FACES],
    pub face_count: u8,
    /// The summed weights of the reads from outside, of the class and of its negation.
    pub wanted: [u64; 2],
    /// It is computed outside the graph, or is a constant.
    pub given: bool,
    pub literal: bool,
    ways: Range<u32>,
    ordered: bool,
    /// It is, or is taken from, a vector from outside the graph.
    in_tuple: bool,
}

impl Class {
    pub fn states(&self) -> impl Iterator<Item = State> + use<> {
        (0..2 * self.face_count).map(State)
    }

    /// The state in which an entry leaves the class.
    pub fn state_of(&self, way: &Way, entry: &Entry) -> Option<State> {
        let face = match way.shape {
            Shape::Alias { face } => face,
            _ if entry.face.is_none() => 0,
            _ => self.faces.iter().position(|face| face.kind == entry.face)? as u8,
        };
        Some(State::new(face, way.negated != entry.negated))
    }
}

#[derive(Clone, Debug)]
pub struct Way {
    pub term: TermId,
    pub shape: Shape,
    pub operands: Operands,
    pub faces: [u8; MAX_OPERANDS],
    pub arity: u8,
    pub negated: bool,
    /// Its first variant is the instruction of the input.
    pub original: bool,
}

#[derive(Clone, Debug)]
pub enum Shape {
    Instruction(MenuId),
    /// No instruction: the class is in the state that its one operand is in, and shows this face.
    Alias {
        face: u8,
    },
    /// Entries in [`Problem::phi_entries`] and inputs in [`Problem::phi_inputs`]. Each entry makes its
    /// first demand of every input.
    Phi {
        entries: Range<u32>,
        inputs: Range<u32>,
    },
}

impl Way {
    pub fn operands(&self) -> &[Edge] {
        &self.operands[..usize::from(self.arity)]
    }
}

pub struct Problem<'a> {
    pub classes: IndexVec<ClassId, Class>,
    /// The classes that have ways. Each follows its operands, unless it is a PHI.
    pub order: Vec<ClassId>,
    ways: Vec<Way>,
    phi_entries: Vec<Entry>,
    /// Each input, with the weight of its edge.
    phi_inputs: Vec<(Edge, u64)>,
    alias_entries: [Entry; 2],
    menus: &'a Menus,
}

fn span(range: &Range<u32>) -> Range<usize> {
    range.start as usize..range.end as usize
}

impl<'a> Problem<'a> {
    pub fn new(
        (tables, imported): (&mut Tables, &Imported),
        (graph, program): (&Graph, &Program),
        prices: &mut Prices,
        menus: &'a mut Menus,
    ) -> Problem<'a> {
        let classes = index_vec![Class::default(); tables.classes.len()];
        let (ways, order) =
            (Vec::with_capacity(tables.terms.len()), Vec::with_capacity(tables.terms.len()));
        let (phi_entries, phi_inputs) = (Vec::new(), Vec::new());
        let mut builder = Builder {
            tables,
            graph,
            program,
            prices,
            menus,
            classes,
            ways,
            order,
            phi_entries,
            phi_inputs,
        };
        builder.add_classes();
        for read in &imported.reads {
            let edge = builder.tables.resolve(imported.edges[read.value]);
            builder.classes[edge.class()].wanted[usize::from(edge.negated())] +=
                builder.weight(read.place);
        }
        let Builder { classes, order, ways, phi_entries, phi_inputs, menus, .. } = builder;
        let alias_entries = [false, true].map(|negated| {
            let demands = [Demand::new(negated, false, false); MAX_OPERANDS];
            Entry { negated, demands, flips: negated.into(), ..Entry::default() }
        });
        Problem { classes, order, ways, phi_entries, phi_inputs, alias_entries, menus }
    }

    pub fn ways(&self, class: ClassId) -> &[Way] {
        &self.ways[span(&self.classes[class].ways)]
    }

    pub fn entries(&self, way: &Way) -> &[Entry] {
        match &way.shape {
            Shape::Instruction(menu) => &self.menus[*menu].entries,
            Shape::Alias { .. } => &self.alias_entries,
            Shape::Phi { entries, .. } => &self.phi_entries[span(entries)],
        }
    }

    /// The inputs of a PHI, with the weights of their edges. Other ways have none.
    pub fn inputs(&self, way: &Way) -> &[(Edge, u64)] {
        match &way.shape {
            Shape::Phi { inputs, .. } => &self.phi_inputs[span(inputs)],
            _ => &[],
        }
    }

    /// Every class that some way to compute this one reads, once for each operand.
    pub fn operands(&self, class: ClassId) -> impl Iterator<Item = ClassId> + '_ {
        let ways = self.ways(class);
        let inputs =
            ways.first().map_or(&[][..], |way| self.inputs(way)).iter().map(|input| &input.0);
        ways.iter().flat_map(Way::operands).chain(inputs).map(|edge| edge.class())
    }

    pub fn is_phi(&self, class: ClassId) -> bool {
        matches!(self.ways(class), [Way { shape: Shape::Phi { .. }, .. }, ..])
    }
}

struct Builder<'b, 'a> {
    tables: &'b mut Tables,
    graph: &'b Graph,
    program: &'b Program<'b>,
    prices: &'b mut Prices,
    menus: &'a mut Menus,
    classes: IndexVec<ClassId, Class>,
    ways: Vec<Way>,
    order: Vec<ClassId>,
    phi_entries: Vec<Entry>,
    phi_inputs: Vec<(Edge, u64)>,
}

impl Builder<'_, '_> {
    fn weight(&self, place: Place) -> u64 {
        weight(self.graph.loop_depths[place.block])
    }

    /// Visits classes depth first. A term that reads a class still being visited would close a
    /// cycle, and is left out. That is never an instruction of the input, whose operands come first.
    fn add_classes(&mut self) {
        let mut entered = index_vec![false; self.classes.len()];
        let mut pending: Vec<(ClassId, bool)> = Vec::new();
        for class in self.classes.indices() {
            pending.push((class, false));
            while let Some((class, operands_done)) = pending.pop() {
                if operands_done {
                    self.add_class(class);
                } else if !std::mem::replace(&mut entered[class], true) {
                    pending.push((class, true));
                    for term in self.tables.terms_of(class) {
                        let operands = match &self.tables.terms[term].body {
                            Body::Apply(term) => {
                                &term.operands[..self.tables.catalog.arity(term.kind)]
                            }
                            Body::Alias(edge) => std::slice::from_ref(edge),
                            Body::Phi(..) => &[],
                        };
                        let operands =
                            operands.iter().map(|&operand| self.tables.resolve(operand).class());
                        pending.extend(
                            operands
                                .filter(|&operand| !entered[operand])
                                .map(|operand| (operand, false)),
                        );
                    }
                }
            }
        }
    }

    fn add_class(&mut self, id: ClassId) {
        let (nature, place) = (self.tables.classes[id].nature, self.tables.classes[id].place);
        let start = self.ways.len() as u32;
        let literal = matches!(nature, Nature::Literal(_));
        let given = nature != Nature::Computed;
        let weight = if literal || nature == Nature::Symbolic { 1 } else { self.weight(place) };
        let in_tuple = match self.tables.first_body(id) {
            Some(Body::Apply(term)) => {
                takes_lanes(&self.program.rules.ops[self.tables.catalog[term.kind].op])
                    && self.classes[term.operands[0].class()].in_tuple
            }
            _ => {
                matches!(nature, Nature::Input { .. }) && self.tables.classes[id].ty.lanes.is_some()
            }
        };
        self.classes[id] = Class { weight, given, literal, in_tuple, ..Class::default() };
        self.face(id, None);
        let mut next = self.tables.classes[id].first.filter(|_| !given);
        while let Some(term) = next {
            let (body, step) = (self.tables.terms[term].body, self.tables.terms[term].step);
            let original = step.is_none() && next == self.tables.classes[id].first;
            let way = |shape| Way {
                term,
                shape,
                operands: Operands::default(),
                faces: [0; MAX_OPERANDS],
                arity: 0,
                negated: false,
                original,
            };
            match body {
                Body::Apply(application) => {
                    self.add_instruction(id, self.tables.refreshed(application), way)
                }
                Body::Alias(edge) => self.add_alias(id, self.tables.resolve(edge), way),
                Body::Phi(kind, phi) => self.add_phi(kind, phi, way),
            }
            next = self.tables.terms[term].next;
        }
        let class = &mut self.classes[id];
        class.ways = start..self.ways.len() as u32;
        class.ordered = given || !class.ways.is_empty();
        if !class.ways.is_empty() {
            self.order.push(id);
        }
    }

    /// The number of this face of a class, which is added if there is room.
    fn face(&mut self, id: ClassId, kind: Option<KindId>) -> Option<u8> {
        let count = usize::from(self.classes[id].face_count);
        if let Some(face) =
            self.classes[id].faces[..count].iter().position(|face| face.kind == kind)
        {
            return Some(face as u8);
        }
        if count == FACES {
            return None;
        }
        let class = &self.tables.classes[id];
        let (ty, bank, sole) = (class.ty, class.setting.class, class.readers == 1);
        let (program, catalog): (_, &mut Catalog) = (self.program, &mut self.tables.catalog);
        let mut face = Face { kind, ..Face::default() };
        if let Some(kind) = kind.filter(|&kind| self.prices.is_modifier(program, catalog, kind)) {
            face.modifier = score(self.prices.plain(program, catalog, kind));
        }
        if let Some(op) =
            program.negation.filter(|_| ty.format().is_some() && !self.classes[id].literal)
        {
            let mut supplies = Supplies::default();
            let source = kind.map_or(Source::Register, Source::Producer);
            supplies[0] =
                Supply { source, class: bank, sole: sole && kind.is_some(), ..Supply::default() };
            let negation = catalog.intern(program, negation_of(op, ty, bank));
            face.negation = score(self.prices.quote(program, catalog, negation, &supplies).cost);
        }
        self.classes[id].faces[count] = face;
        self.classes[id].face_count += 1;
        Some(count as u8)
    }

    fn supply(&self, user: ClassId, operand: Edge, face: u8) -> Supply {
        let (user, class) = (&self.tables.classes[user], &self.tables.classes[operand.class()]);
        let source =
            match (class.nature, self.classes[operand.class()].faces[usize::from(face)].kind) {
                (Nature::Literal(literal), _) => {
                    return Supply {
                        source: Source::Literal(literal.negate_if(operand.negated())),
                        ..Supply::default()
                    };
                }
                (Nature::Symbolic, _) => Source::Symbolic,
                (_, kind) => kind.map_or(Source::Register, Source::Producer),
            };
        let sole = class.readers <= 1;
        let depths = &self.graph.loop_depths;
        let dies = (sole || class.last_read <= user.place.inst)
            && depths[class.place.block] >= depths[user.place.block]
            && !self.classes[operand.class()].in_tuple;
        let remote = class.place.block != user.place.block;
        let sole = sole && face != 0 && !remote;
        Supply { source, class: class.setting.class, sole, dies, remote, ..Supply::default() }
    }

    fn add_instruction(&mut self, id: ClassId, term: Application, way: impl Fn(Shape) -> Way) {
        let arity = self.tables.catalog.arity(term.kind);
        let operands = &term.operands[..arity];
        if !operands.iter().all(|operand| self.classes[operand.class()].ordered) {
            return;
        }
        let mut faces = [0; MAX_OPERANDS];
        loop {
            let mut supplies = Supplies::default();
            for (index, &operand) in operands.iter().enumerate() {
                let identity = operands
                    .iter()
                    .position(|other| other.class() == operand.class())
                    .unwrap_or(index) as u8;
                supplies[index] = Supply { identity, ..self.supply(id, operand, faces[index]) };
            }
            let menu = self.menus.get(
                self.program,
                &mut self.tables.catalog,
                self.prices,
                term.kind,
                &supplies,
            );
            for index in 0..self.menus[menu].faces.len() {
                self.face(id, Some(self.menus[menu].faces[index]));
            }
            let (operands, negated) = (term.operands, term.negated);
            self.ways.push(Way {
                operands,
                faces,
                arity: arity as u8,
                negated,
                ..way(Shape::Instruction(menu))
            });
            // The next combination of faces, counting as an odometer does.
            let has_more = |&index: &usize| {
                faces[index] + 1 < self.classes[operands[index].class()].face_count
            };
            let Some(index) = (0..arity).find(has_more) else { return };
            faces[..index].fill(0);
            faces[index] += 1;
        }
    }

    fn add_alias(&mut self, id: ClassId, edge: Edge, way: impl Fn(Shape) -> Way) {
        let other = self.classes[edge.class()].clone();
        for index in (0..other.face_count).filter(|_| other.ordered) {
            if let Some(face) = self.face(id, other.faces[usize::from(index)].kind) {
                let (operands, faces) = ([edge; MAX_OPERANDS], [index; MAX_OPERANDS]);
                self.ways.push(Way { operands, faces, arity: 1, ..way(Shape::Alias { face }) });
            }
        }
    }

    fn add_phi(&mut self, kind: KindId, phi: PhiId, way: impl Fn(Shape) -> Way) {
        let op = self.tables.catalog[kind].op;
        let starts = (self.phi_entries.len() as u32, self.phi_inputs.len() as u32);
        let score = score(self.prices.plain(self.program, &mut self.tables.catalog, kind));
        for (index, variant) in
            self.tables.catalog.orbit(kind).variants.iter().enumerate().filter(|(_, v)| v.op == op)
        {
            let demands = [Demand::new(variant.negations == 1, false, true); MAX_OPERANDS];
            self.phi_entries.push(Entry {
                score,
                demands,
                variant: index as u8,
                negated: variant.negated,
                ..Entry::default()
            });
        }
        for &(input, place) in &self.tables.phis[phi] {
            self.phi_inputs.push((self.tables.resolve(input), self.weight(place)));
        }
        let (entries, inputs) =
            (starts.0..self.phi_entries.len() as u32, starts.1..self.phi_inputs.len() as u32);
        self.ways.push(way(Shape::Phi { entries, inputs }));
    }
}
