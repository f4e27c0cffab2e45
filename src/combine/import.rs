//! Brings the values of a graph into an e-graph.

use index_vec::IndexVec;

use super::catalog::{Kind, MAX_OPERANDS};
use super::egraph::{
    Application, Body, ClassId, EGraph, Edge, Grow, Nature, Operands, Site, Tables,
};
use super::freedom::{Open, frees_own_zero, zero_sign_seen};
use super::program::Program;
use crate::float::Flags;
use crate::ir::{Def, Graph, OpId, Place, Root, Value, ValueId};

/// How the e-graph stands to the graph that it was made from.
#[derive(Clone, Default)]
pub struct Imported {
    pub edges: IndexVec<ValueId, Edge>,
    /// The graph's own roots, in order, and then the other values that must be computed.
    pub reads: Vec<Read>,
    /// How many negations of a negation there were.
    pub cancelled: u64,
}

/// A value that something outside the e-graph needs.
#[derive(Clone, Copy)]
pub struct Read {
    pub value: ValueId,
    pub place: Place,
    pub reader: Reader,
}

#[derive(Clone, Copy)]
pub enum Reader {
    Root(usize),
    /// An operand of an instruction that has too many to be a term.
    Operand(ValueId, usize),
    /// Nothing reads it. Removing dead code is not this pass's job.
    Nobody,
}

pub fn reads(graph: &Graph) -> Vec<Read> {
    let root = |(index, root): (usize, &Root)| Read {
        value: root.value,
        place: root.place,
        reader: Reader::Root(index),
    };
    let mut reads: Vec<Read> = graph.roots.iter().enumerate().map(root).collect();
    let mut used = index_vec::index_vec![false; graph.values.len()];
    graph.roots.iter().for_each(|root| used[root.value] = true);
    for (id, value) in graph.values.iter_enumerated() {
        value.def.operands().for_each(|operand| used[operand] = true);
        if is_too_wide(value) {
            let place = value.place.before();
            let read = |(index, value)| Read { value, place, reader: Reader::Operand(id, index) };
            reads.extend(value.def.operands().enumerate().map(read));
        }
    }
    let unused = |&(id, value): &(ValueId, &Value)| !used[id] && value.def.op().is_some();
    let read = |(value, unused): (ValueId, &Value)| Read {
        value,
        place: unused.place.after(),
        reader: Reader::Nobody,
    };
    reads.extend(graph.values.iter_enumerated().filter(unused).map(read));
    reads
}

pub fn is_too_wide(value: &Value) -> bool {
    matches!(&value.def, Def::Apply(_, operands) if operands.len() > MAX_OPERANDS)
}

pub fn import<C>(
    egraph: &mut EGraph<C>,
    graph: &Graph,
    reads: Vec<Read>,
    program: &Program,
) -> Imported {
    let seen = zero_sign_seen(graph, reads.iter().map(|read| read.value), program);
    let mut imported =
        Imported { edges: IndexVec::with_capacity(graph.values.len()), reads, cancelled: 0 };
    for (id, value) in graph.values.iter_enumerated() {
        let edge = import_value(egraph, graph, value, !seen[id], program, &mut imported);
        let tables = &mut egraph.analysis.tables;
        tables.classes[edge.class()].source.get_or_insert(id);
        if let Some(Body::Apply(Application { kind, .. }) | Body::Phi(kind, _)) =
            tables.first_body(edge.class())
            && value.def.op() != program.negation
        {
            let open =
                Open::of(&tables.catalog[kind], seen[id], program, &tables.catalog.conditions);
            tables.classes[edge.class()].open |= open;
        }
        // A negation has no term, so the choice that its `nsz` makes is its operand's.
        let negates = value.def.op().is_some() && value.def.op() == program.negation;
        if negates && seen[id] && (value.flags | graph.env.flags).contains(Flags::NSZ) {
            tables.classes[edge.class()].open |= Open::ZERO_SIGN;
        }
        imported.edges.push(edge);
    }
    let phis = graph.values.iter().filter_map(|value| match &value.def {
        Def::Phi(_, inputs) if !inputs.is_empty() => {
            Some(inputs.iter().map(|input| (imported.edges[input.value], input.place)).collect())
        }
        _ => None,
    });
    egraph.analysis.tables.phis = phis.collect();
    count_reads(&mut egraph.analysis.tables, graph, &imported);
    for class in egraph.analysis.tables.classes.indices() {
        inherit_open(&mut egraph.analysis.tables, class, program);
    }
    imported
}

fn import_value<C>(
    egraph: &mut EGraph<C>,
    graph: &Graph,
    value: &Value,
    unseen: bool,
    program: &Program,
    imported: &mut Imported,
) -> Edge {
    let site = Site { place: value.place, setting: value.setting, class: None };
    let catalog = &mut egraph.analysis.tables.catalog;
    let mut kind = |op: OpId, operands: &[ValueId]| {
        let types = operands.iter().map(|&operand| graph.values[operand].ty);
        let loose = value.ty.format().is_some()
            && (unseen || frees_own_zero(op, value.flags, program, &catalog.conditions));
        catalog.intern_with_orbit(
            program,
            Kind { loose, ..Kind::new(op, value.ty, types, value.flags, value.setting) },
        )
    };
    let nature = match &value.def {
        Def::Apply(op, operands) if !is_too_wide(value) => {
            let mut edges = Operands::default();
            edges
                .iter_mut()
                .zip(operands)
                .for_each(|(edge, &operand)| *edge = imported.edges[operand]);
            let negates = Some(*op) == program.negation;
            if negates && !program.keeps_negation(value.flags | graph.env.flags) {
                imported.cancelled +=
                    u64::from(graph.values[operands[0]].def.op() == program.negation);
                return edges[0].negate_if(true);
            }
            let application =
                Application { kind: kind(*op, operands), operands: edges, negated: false };
            let edge = egraph.value(application, site, None);
            if negates {
                egraph.offer_alias(edge.class(), edges[0].negate_if(true), None);
            }
            return edge;
        }
        Def::Phi(op, inputs) if !inputs.is_empty() => {
            let kind = kind(*op, &[inputs[0].value]);
            return Edge::to(egraph.phi(kind, Vec::new(), site, None));
        }
        Def::Constant(constant) => {
            let literal = catalog.intern_literal(value.ty, constant);
            return egraph.literal(literal, site);
        }
        Def::Symbolic => Nature::Symbolic,
        Def::Input { followable } => Nature::Input { followable: *followable },
        Def::Apply(..) | Def::Phi(..) | Def::Dead => Nature::Input { followable: true },
    };
    Edge::to(egraph.leaf(nature, value.ty, site))
}

fn count_reads(tables: &mut Tables, graph: &Graph, imported: &Imported) {
    let mut count = |value: ValueId, place: Place, reads: bool| {
        let edge = imported.edges[value];
        let class = &mut tables.classes[edge.class()];
        class.uses[usize::from(edge.negated())] += 1;
        class.readers += u32::from(reads);
        if reads {
            class.last_read = class.last_read.max(place.inst);
        }
    };
    for read in &imported.reads {
        count(read.value, read.place, true);
    }
    for (id, value) in graph.values.iter_enumerated() {
        match &value.def {
            Def::Apply(_, operands) if !is_too_wide(value) => {
                let is_sign = |&operand: &ValueId| {
                    imported.edges[operand].class() == imported.edges[id].class()
                };
                operands.iter().for_each(|operand| count(*operand, value.place, !is_sign(operand)));
            }
            Def::Phi(_, inputs) => {
                inputs.iter().for_each(|input| count(input.value, input.place, true))
            }
            _ => {}
        }
    }
}

/// A rule may look into an operand that only this class reads, so what is open there is open here.
pub fn inherit_open(tables: &mut Tables, class: ClassId, program: &Program) {
    let Some(Body::Apply(application)) = tables.first_body(class) else { return };
    let params = &program.rules.ops[tables.catalog[application.kind].op].params;
    for (param, operand) in params.iter().zip(application.operands) {
        let operand = &tables.classes[operand.class()];
        if operand.readers <= 1 {
            let open = operand.open.through(param.sight);
            tables.classes[class].open |= open;
        }
    }
}
