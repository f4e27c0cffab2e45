//! Turns a selection back into a graph, changing as little of the input as it can.
//!
//! A value of the input is redefined only as itself, never as its negation, so that what outside
//! readers and debuggers know by its name stays true.

use index_vec::{IndexVec, index_vec};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::catalog::{KindId, LiteralId};
use super::egraph::{Body, ClassId, Edge, Nature, PhiId, Tables};
use super::extract::{Pick, Selection};
use super::import::{Imported, Read, Reader, is_too_wide};
use super::program::Program;
use crate::float::Flags;
use crate::ir::{BlockId, Def, Graph, Place, Root, Setting, Side, Value, ValueId};
use crate::lang::CostRule;

/// An instruction that was picked, with its operands.
struct Instruction {
    kind: KindId,
    operands: SmallVec<[Edge; 4]>,
    negated: bool,
    phi: Option<PhiId>,
}

#[derive(Clone, Default)]
struct Emitted {
    /// The earliest place in the class's own block that reads it.
    first_read: Option<Place>,
    needed: bool,
    /// What its chain of aliases ends in.
    alias: Option<Edge>,
    /// The value that computes it, and whether that is its negation.
    value: Option<(ValueId, bool)>,
    /// The negation of that value, for readers that are in as many loops or more.
    opposite: Option<ValueId>,
    /// The first negation of the class in the input.
    source_negation: Option<ValueId>,
}

pub struct Emitter<'a> {
    tables: &'a Tables,
    imported: &'a Imported,
    selection: &'a Selection,
    program: &'a Program<'a>,
    input: &'a Graph,
    output: Graph,
    classes: IndexVec<ClassId, Emitted>,
    /// The values of the input that the output still has.
    kept: IndexVec<ValueId, bool>,
    literals: FxHashMap<LiteralId, ValueId>,
    /// Negations that serve one block.
    local_negations: FxHashMap<(ClassId, BlockId), ValueId>,
}

/// The new graph, and the reads from outside as they are in it.
pub fn emit(
    (tables, imported): (&Tables, &Imported),
    (input, program): (&Graph, &Program),
    selection: &Selection,
    order: &[ClassId],
) -> (Graph, Vec<Read>) {
    let mut emitter = Emitter {
        tables,
        imported,
        selection,
        program,
        input,
        output: input.clone(),
        classes: index_vec![Emitted::default(); tables.classes.len()],
        kept: input
            .values
            .iter()
            .map(|value| value.def.op().is_none() || is_too_wide(value))
            .collect(),
        literals: FxHashMap::default(),
        local_negations: FxHashMap::default(),
    };
    for &class in order {
        if let Some(Body::Alias(other)) = selection[class].map(|pick| tables.terms[pick.term].body)
        {
            emitter.classes[class].alias = Some(emitter.follow(other));
        }
    }
    emitter.survey();
    let needed: Vec<ClassId> =
        order.iter().copied().filter(|&class| emitter.classes[class].needed).collect();
    needed.iter().for_each(|&class| emitter.define(class));
    needed.iter().for_each(|&class| emitter.connect_phi(class));
    emitter.finish()
}

impl<'a> Emitter<'a> {
    /// The edge that remains when aliases have been followed.
    fn follow(&self, edge: Edge) -> Edge {
        let edge = self.tables.resolve(edge);
        self.classes[edge.class()].alias.map_or(edge, |other| other.negate_if(edge.negated()))
    }

    fn was_phi(&self, class: ClassId) -> bool {
        matches!(self.tables.first_body(class), Some(Body::Phi(..)))
    }

    /// What the instruction of the input that a class stands for reads.
    fn old_operands(&self, class: ClassId) -> impl Iterator<Item = ValueId> + use<'a> {
        let input = self.input;
        self.tables.classes[class]
            .source
            .into_iter()
            .flat_map(|source| input.values[source].def.operands())
    }

    fn instruction(&self, class: ClassId) -> Option<Instruction> {
        let Pick { term, variant } = self.selection[class]?;
        let variant_of = |kind| &self.tables.catalog.orbit(kind).variants[usize::from(variant)];
        match self.tables.terms[term].body {
            Body::Apply(term) => {
                let variant = variant_of(term.kind);
                let operands = variant
                    .operands(&term.operands)
                    .into_iter()
                    .take(self.tables.catalog.arity(term.kind));
                let operands = operands.map(|operand| self.follow(operand)).collect();
                Some(Instruction {
                    kind: variant.kind,
                    operands,
                    negated: term.negated != variant.negated,
                    phi: None,
                })
            }
            Body::Phi(kind, phi) => {
                let variant = variant_of(kind);
                let inputs = self.tables.phis[phi].iter();
                let operands = inputs
                    .map(|(edge, _)| self.follow(edge.negate_if(variant.negations == 1)))
                    .collect();
                Some(Instruction {
                    kind: variant.kind,
                    operands,
                    negated: variant.negated,
                    phi: Some(phi),
                })
            }
            Body::Alias(_) => None,
        }
    }

    /// Finds the classes that are needed, and what the input has for each.
    fn survey(&mut self) {
        for (id, value) in self.input.values.iter_enumerated() {
            let edge = self.imported.edges[id];
            let class = &self.tables.classes[edge.class()];
            match (&value.def, class.nature) {
                (Def::Constant(_), Nature::Literal(literal)) => {
                    self.literals.entry(literal.negate_if(edge.negated())).or_insert(id);
                }
                (_, Nature::Input { .. } | Nature::Symbolic) if class.source == Some(id) => {
                    self.classes[edge.class()].value = Some((id, false))
                }
                (Def::Apply(op, _), _) if Some(*op) == self.program.negation && edge.negated() => {
                    self.classes[edge.class()].source_negation.get_or_insert(id);
                }
                _ => {}
            }
        }
        let reads = self
            .imported
            .reads
            .iter()
            .map(|read| (self.follow(self.imported.edges[read.value]), read.place));
        let mut pending: Vec<(Edge, Place)> = reads.collect();
        while let Some((edge, place)) = pending.pop() {
            let (id, home) = (edge.class(), self.tables.classes[edge.class()].place);
            let class = &mut self.classes[id];
            if place.block == home.block {
                class.first_read = Some(class.first_read.map_or(place, |first| first.min(place)));
            }
            if !std::mem::replace(&mut class.needed, true)
                && let Some(Instruction { operands, phi, .. }) = self.instruction(id)
            {
                let edges =
                    phi.into_iter().flat_map(|phi| &self.tables.phis[phi]).map(|&(_, place)| place);
                pending.extend(operands.into_iter().zip(edges.chain(std::iter::repeat(home))));
            }
        }
    }

    /// The value of the input that an instruction for this class, or its negation, can redefine.
    fn heir(&self, id: ClassId, negated: bool) -> Option<ValueId> {
        let class = &self.tables.classes[id];
        if !negated {
            return class.source;
        }
        // In `%n = fneg %m`, the instruction for `-%m` can become `%n` if nobody needs it sooner.
        self.classes[id].source_negation.filter(|&negation| {
            let Value { place, setting, .. } = &self.input.values[negation];
            place.side == Side::At
                && place.block == class.place.block
                && *setting == Setting { accuracy: setting.accuracy, ..class.setting }
                && self.classes[id].first_read.is_none_or(|first| *place < first)
                && !self.was_phi(id)
        })
    }

    fn define(&mut self, id: ClassId) {
        let Some(Instruction { kind, operands, negated, phi }) = self.instruction(id) else {
            return;
        };
        let (class, kind) = (&self.tables.classes[id], &self.tables.catalog[kind]);
        let follows_phis = phi.is_none() && self.was_phi(id);
        let heir = self.heir(id, negated).filter(|_| !follows_phis);
        let place = match heir {
            Some(heir) => self.input.values[heir].place,
            None if follows_phis => class.place.after(),
            None if phi.is_some() => class.place,
            None => class.place.before(),
        };
        let ahead = if follows_phis { place } else { place.before() };
        let feeds =
            |cost: &CostRule| cost.feeding.as_ref().is_some_and(|users| users.contains(&kind.op));
        let takes_in = self.program.negation.is_some_and(|op| self.program.costs_at(op).any(feeds));
        let def = match phi {
            Some(_) => Def::Phi(kind.op, Vec::new()),
            None => Def::Apply(
                kind.op,
                operands
                    .into_iter()
                    .map(|edge| self.read(edge, (ahead, takes_in), self.old_operands(id)))
                    .collect(),
            ),
        };
        let value = Value {
            def,
            ty: kind.ty,
            flags: kind.flags,
            place,
            setting: Setting { accuracy: kind.accuracy, ..class.setting },
        };
        let value = match heir {
            Some(heir) => self.redefine(heir, value),
            None => self.output.values.push(value),
        };
        self.classes[id].value = Some((value, negated));
    }

    fn redefine(&mut self, id: ValueId, value: Value) -> ValueId {
        self.output.values[id] = value;
        self.kept[id] = true;
        id
    }

    fn connect_phi(&mut self, id: ClassId) {
        let Some(Instruction { kind, operands, phi: Some(phi), .. }) =
            self.was_phi(id).then(|| self.instruction(id)).flatten()
        else {
            return;
        };
        let (tables, mut old) = (self.tables, self.old_operands(id));
        let input = |(edge, &(_, place))| Root {
            value: self.read(edge, (place, false), old.next()),
            place,
        };
        let inputs = operands.into_iter().zip(&tables.phis[phi]).map(input).collect();
        let (value, _) =
            self.classes[id].value.expect("PHIs are defined before they are connected");
        self.output.values[value].def = Def::Phi(tables.catalog[kind].op, inputs);
    }

    /// A value for an edge, for a reader at a place that may be able to take a negation in. `old` is
    /// what it read before.
    fn read(
        &mut self,
        edge: Edge,
        (place, takes_in): (Place, bool),
        old: impl IntoIterator<Item = ValueId>,
    ) -> ValueId {
        let mut old = old.into_iter().filter(|&old| self.imported.edges[old] == edge);
        if let Some(literal) = self.tables.literal(edge) {
            let constant = old.find(|&old| matches!(self.input.values[old].def, Def::Constant(_)));
            return constant.unwrap_or_else(|| self.literal(literal, place));
        }
        let (value, negated) =
            self.classes[edge.class()].value.expect("operands are defined first");
        if negated == edge.negated() {
            return value;
        }
        // The flags of a negation in the input hold for its own readers, and for no others.
        let negates_value = |old: ValueId| {
            self.output.values[old].def.operands().eq([value])
                && self.output.values[old].def.op() == self.program.negation
        };
        match old.find(|&old| negates_value(old)) {
            Some(negation) => {
                self.kept[negation] = true;
                negation
            }
            None => self.opposite(edge.class(), (place, takes_in)),
        }
    }

    fn literal(&mut self, literal: LiteralId, place: Place) -> ValueId {
        *self.literals.entry(literal).or_insert_with(|| {
            let (ty, constant) = self.tables.catalog.literal(literal);
            let def = Def::Constant(constant.clone());
            self.output.values.push(Value {
                def,
                ty,
                flags: Flags::empty(),
                place,
                setting: Setting::default(),
            })
        })
    }

    /// The negation of a class's value. It stands before its first reader if all are in one block,
    /// else after the value, and never in more loops than it must. A reader that takes it in has
    /// one in its own block, where instruction selection can see it.
    fn opposite(&mut self, id: ClassId, (place, takes_in): (Place, bool)) -> ValueId {
        let (value, negated) = self.classes[id].value.expect("operands are defined first");
        let (class, home) = (&self.tables.classes[id], self.output.values[value].place);
        let depth = |place: Place| self.input.loop_depths[place.block];
        let can_follow =
            !matches!(class.nature, Nature::Symbolic | Nature::Input { followable: false });
        let is_local = !can_follow
            || depth(place) < depth(home)
            || takes_in && depth(place) == depth(home) && place.block != home.block;
        let known = if is_local {
            self.local_negations.get(&(id, place.block)).copied()
        } else {
            self.classes[id].opposite
        };
        if let Some(known) = known {
            let stands = &mut self.output.values[known].place;
            if known.index() >= self.input.values.len() && *stands != home.after() {
                *stands =
                    if stands.block == place.block { place.min(*stands) } else { home.after() };
            }
            return known;
        }
        let op = self.program.negation.expect("only a negation gives an edge a sign");
        let setting = Setting { accuracy: None, ..class.setting };
        let mut negation = Value {
            def: Def::Apply(op, [value][..].into()),
            ty: class.ty,
            flags: Flags::empty(),
            place,
            setting,
        };
        // Where the class is computed negated just ahead of its old place, the old name can stay.
        let source = class.source.filter(|_| {
            negated && !is_local && home == class.place.before() && class.place.side == Side::At
        });
        let negation = match source {
            Some(source) => self.redefine(source, Value { place: class.place, ..negation }),
            None => {
                if !is_local && depth(place) > depth(home) {
                    negation.place = home.after();
                }
                self.output.values.push(negation)
            }
        };
        if is_local {
            self.local_negations.insert((id, place.block), negation);
        } else {
            self.classes[id].opposite = Some(negation);
        }
        negation
    }

    fn finish(mut self) -> (Graph, Vec<Read>) {
        let mut reads = self.imported.reads.clone();
        for read in &mut reads {
            let value = self.read(
                self.follow(self.imported.edges[read.value]),
                (read.place, false),
                [read.value],
            );
            read.value = value;
            match read.reader {
                Reader::Root(index) => self.output.roots[index].value = value,
                Reader::Operand(user, index) => {
                    if let Def::Apply(_, operands) = &mut self.output.values[user].def {
                        operands[index] = value;
                    }
                }
                Reader::Nobody => {}
            }
        }
        for (id, _) in self.kept.iter_enumerated().filter(|(_, kept)| !**kept) {
            self.output.values[id].def = Def::Dead;
        }
        self.settle_zeros(&reads);
        (self.output, reads)
    }

    /// A negation with `nsz` may choose the sign of its zero, for all its readers at once. Where one
    /// of them has been rewritten, it may now read past the negation, and so the choice has to go.
    fn settle_zeros(&mut self, reads: &[Read]) {
        let changed = self
            .input
            .values
            .iter()
            .zip(&self.output.values)
            .filter(|(old, new)| old.def != new.def);
        let moved =
            self.imported.reads.iter().zip(reads).filter(|(old, new)| old.value != new.value);
        let bypassed: Vec<ValueId> = changed
            .flat_map(|(old, _)| old.def.operands())
            .chain(moved.map(|(old, _)| old.value))
            .collect();
        for id in bypassed {
            let value = &mut self.output.values[id];
            if value.def.op().is_some() && value.def.op() == self.program.negation {
                value.flags -= Flags::NSZ;
            }
        }
    }
}
