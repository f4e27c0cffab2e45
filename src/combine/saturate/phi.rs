//! Moves a unary operator, such as `fabs`, into or out of a PHI.
//!
//! In a rule `(phi $x)` stands for every input in turn, which an ordinary match cannot do. An input
//! may also come after its PHI, so this runs once, when all classes are complete.

use super::{Saturating, complete};
use crate::combine::catalog::{Kind, KindId};
use crate::combine::egraph::{
    Application, Body, ClassId, Edge, Grow, Nature, Operands, PhiId, Site, Step, Tables,
};
use crate::combine::program::Program;
use crate::combine::rewrite::RewriteId;
use crate::float::{DenormalSet, Flags};
use crate::ir::{OpId, Place, Setting};

pub fn move_modifiers(egraph: &mut Saturating) {
    let (program, known) =
        (egraph.analysis.context.input.program, egraph.analysis.tables.classes.len());
    if egraph.analysis.tables.phis.is_empty() {
        return;
    }
    for (class, &id) in itertools::iproduct!((0..known).map(ClassId::new), &program.phi_moves) {
        let (tables, rewrite) = (&egraph.analysis.tables, &program.rewrites[id]);
        let Some(Body::Apply(Application { kind, .. }) | Body::Phi(kind, _)) =
            tables.first_body(class)
        else {
            continue;
        };
        let Kind { op, ty, .. } = tables.catalog[kind];
        let admitted =
            || rewrite.tests.iter().all(|test| test.on_types(|_| Some(ty)) != Some(false));
        let modes = rewrite.rule.denormals.unwrap_or(DenormalSet::IEEE);
        if op != rewrite.root.op
            || tables.classes[class].source.is_none()
            || !admitted()
            || !tables.catalog.conditions.within(ty, modes)
        {
            continue;
        }
        let terms = tables.terms.len();
        if move_through(egraph, class, id).is_some() && egraph.analysis.context.input.counts {
            let made = egraph.analysis.tables.terms.len() - terms;
            egraph.analysis.context.stats.credit(rewrite.id, 1, made as u64);
        }
    }
    complete(egraph, known);
}

fn move_through(egraph: &mut Saturating, class: ClassId, rewrite: RewriteId) -> Option<()> {
    let (tables, program) = (&egraph.analysis.tables, egraph.analysis.context.input.program);
    let step = Step { rewrite, from: tables.classes[class].first?, variant: 0 };
    match tables.first_body(class)? {
        Body::Phi(kind, phi) => {
            let op = program.rewrites[rewrite].right.application()?.op;
            let inside = |&(input, place): &(Edge, Place)| {
                Some((operand_of(tables, program, op, input, class)?, place))
            };
            let inputs = tables.phis[phi].iter().map(inside).collect::<Option<_>>()?;
            let inner = new_phi(egraph, class, kind, inputs, step);
            let outer = unary(egraph, op, Edge::to(inner));
            egraph.offer(class, outer, Some(step));
        }
        Body::Apply(outer) => {
            let (operand, op) = (outer.operands[0], tables.catalog[outer.kind].op);
            let (kind, phi) = sole_phi(tables, operand)?;
            let setting = tables.classes[operand.class()].setting;
            let mut inputs = tables.phis[phi].clone();
            for (input, place) in &mut inputs {
                let inner = unary(egraph, op, *input);
                *input = egraph.value(
                    inner,
                    Site { place: *place, setting, class: Some(class) },
                    Some(step),
                );
            }
            let moved = new_phi(egraph, operand.class(), kind, inputs, step);
            egraph.offer_alias(class, Edge::to(moved), Some(step));
        }
        Body::Alias(_) => return None,
    }
    Some(())
}

/// The PHI that an edge leads to, if nothing else reads it.
fn sole_phi(tables: &Tables, edge: Edge) -> Option<(KindId, PhiId)> {
    match tables.first_body(edge.class())? {
        Body::Phi(kind, phi) if !edge.negated() && tables.classes[edge.class()].readers == 1 => {
            Some((kind, phi))
        }
        _ => None,
    }
}

/// A value of which an input of a PHI is this operator's result.
fn operand_of(
    tables: &Tables,
    program: &Program,
    op: OpId,
    input: Edge,
    phi: ClassId,
) -> Option<Edge> {
    let input = tables.resolve(input);
    if let Some((ty, constant)) =
        tables.literal(input).map(|literal| tables.catalog.literal(literal))
    {
        let result =
            program.rules.ops[op].fold(ty, &[(ty, constant)], tables.catalog.conditions.env)?;
        return (result == *constant).then_some(input);
    }
    let class = &tables.classes[input.class()];
    let Body::Apply(term) = tables.first_body(input.class())? else { return None };
    let operand = &tables.classes[term.operands[0].class()];
    let fits =
        tables.catalog[term.kind].op == op && !input.negated() && class.nature == Nature::Computed;
    let same_class = operand.setting.class == tables.classes[phi].setting.class;
    (fits && same_class && (class.readers == 1 || class.open.is_empty()))
        .then_some(term.operands[0])
}

/// A PHI without flags, beside an old one.
fn new_phi(
    egraph: &mut Saturating,
    old: ClassId,
    kind: KindId,
    inputs: Vec<(Edge, Place)>,
    step: Step,
) -> ClassId {
    let (tables, program) = (&mut egraph.analysis.tables, egraph.analysis.context.input.program);
    tables.classes[old].bypassed = true;
    inputs.iter().for_each(|(input, _)| tables.classes[input.class()].readers += 1);
    let kind = tables.catalog.intern_with_orbit(
        program,
        Kind { flags: Flags::empty(), loose: false, ..tables.catalog[kind] },
    );
    let site = Site {
        place: tables.classes[old].place,
        setting: tables.classes[old].setting,
        class: Some(old),
    };
    egraph.phi(kind, inputs, site, Some(step))
}

fn unary(egraph: &mut Saturating, op: OpId, operand: Edge) -> Application {
    let (tables, program) = (&mut egraph.analysis.tables, egraph.analysis.context.input.program);
    let (ty, class) =
        (tables.classes[operand.class()].ty, tables.classes[operand.class()].setting.class);
    let kind = Kind::new(op, ty, [ty], Flags::empty(), Setting { class, ..Setting::default() });
    let mut operands = Operands::default();
    operands[0] = operand;
    Application { kind: tables.catalog.intern_with_orbit(program, kind), operands, negated: false }
}
