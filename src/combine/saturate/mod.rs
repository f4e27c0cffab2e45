//! Runs the rewrites until no class gains a term.
//!
//! A class gains terms only from matches rooted in it, and a match looks only at operands. So one
//! pass in the order of the input suffices, with each term searched once: by the time a class is
//! reached its operands are complete. [`with_runner`] leaves the order to egg, and ends the same.

mod apply;
mod phi;
mod runner;
mod search;

use rustc_hash::FxHashMap;

use self::apply::Apply;
pub use self::runner::with_runner;
pub use self::search::{ALIAS_DEPTH, Search, Slot};
use super::catalog::Kind;
use super::egraph::{
    Application, Body, Class, ClassId, EGraph, Edge, Grow, Nature, Operands, Site, Step, TermId,
};
use super::guard::Input;
use super::stats::Stats;
use crate::float::Flags;
use crate::ir::{Dialect, OpId};
use crate::lang::RuleId;

/// How many terms rules may make for one instruction of the input. Rules that pass the finiteness
/// check would stop anyway, but finite can be huge.
pub const TERMS_PER_INSTRUCTION: u32 = 2000;

pub type Saturating<'a> = EGraph<Saturation<'a>>;

pub struct Saturation<'a> {
    pub input: Input<'a>,
    pub stats: Stats,
    /// For each input instruction, how often each bounded rule has fired.
    fired: FxHashMap<(ClassId, RuleId), u32>,
    /// Space for matches, kept to spare allocations.
    found: Vec<Slot>,
}

impl<'a> Saturation<'a> {
    pub fn new(input: Input<'a>) -> Self {
        Saturation {
            input,
            stats: Stats::default(),
            fired: FxHashMap::default(),
            found: Vec::new(),
        }
    }
}

pub fn in_order(egraph: &mut Saturating) {
    complete(egraph, 0);
    phi::move_modifiers(egraph);
}

/// Completes the classes from this one on.
fn complete(egraph: &mut Saturating, first: usize) {
    // Each entry is a class, and the last of its terms that was searched.
    let mut pending: Vec<(ClassId, Option<TermId>)> = Vec::new();
    for class in egraph.analysis.tables.classes.indices().skip(first) {
        pending.push((class, None));
        while let Some((class, searched)) = pending.pop() {
            let tables = &egraph.analysis.tables;
            let next = searched.map_or(tables.classes[class].first, |term| tables.terms[term].next);
            let Some(term) = next else { continue };
            let known = tables.classes.len();
            pending.push((class, Some(term)));
            rewrite_term(egraph, class, term, |_| true);
            // New inner values are completed before the terms that read them, innermost first.
            let made = known..egraph.analysis.tables.classes.len();
            pending.extend(made.rev().map(|class| (ClassId::new(class), None)));
        }
    }
}

/// Applies the chosen rewrites at every variant of a term.
fn rewrite_term(
    egraph: &mut Saturating,
    class: ClassId,
    id: TermId,
    chosen: impl Fn(super::rewrite::RewriteId) -> bool,
) {
    let tables = &egraph.analysis.tables;
    let (Body::Apply(term), Nature::Computed) =
        (tables.terms[id].body, tables.classes[class].nature)
    else {
        return;
    };
    let term = tables.refreshed(term);
    let operands = &term.operands[..tables.catalog.arity(term.kind)];
    let literals = operands.iter().filter(|&&operand| tables.literal(operand).is_some()).count();
    let operand_ops =
        operands.iter().fold(0, |ops, operand| ops | tables.classes[operand.class()].ops);
    if literals == operands.len() && fold(egraph, class, &term) {
        return;
    }
    let program = egraph.analysis.context.input.program;
    let orbit = egraph.analysis.tables.catalog.orbit(term.kind).clone();
    let mut found = std::mem::take(&mut egraph.analysis.context.found);
    for attempts in orbit.attempts.chunk_by(|a, b| a.rewrite == b.rewrite) {
        let rewrite = &program.rewrites[attempts[0].rewrite];
        if rewrite.operand_ops & !operand_ops != 0
            || rewrite.needs_literal && literals == 0
            || !chosen(attempts[0].rewrite)
        {
            continue;
        }
        for attempt in attempts {
            found.clear();
            let variant = &orbit.variants[usize::from(attempt.variant)];
            Search::run(
                (&egraph.analysis.tables, program),
                rewrite,
                class,
                (&term, variant),
                &mut found,
            );
            for slots in found.chunks(rewrite.registers) {
                fire(
                    egraph,
                    slots,
                    Step { rewrite: attempt.rewrite, from: id, variant: attempt.variant },
                );
            }
        }
    }
    egraph.analysis.context.found = found;
}

/// Applies one match, if the budgets allow.
fn fire(egraph: &mut Saturating, slots: &[Slot], step: Step) {
    let (tables, context) = (&egraph.analysis.tables, &mut egraph.analysis.context);
    let rewrite = &context.input.program.rewrites[step.rewrite];
    let site = tables.classes[slots[0].edge.class()].site;
    if rewrite
        .rule
        .bound
        .is_some_and(|bound| context.fired.get(&(site, rewrite.id)).copied().unwrap_or(0) >= bound)
    {
        return;
    }
    if tables.classes[site].made >= TERMS_PER_INSTRUCTION {
        context.stats.out_of_budget = true;
        return;
    }
    let known = tables.terms.len();
    let Some(grew) = Apply::run(egraph, rewrite, slots, step) else { return };
    let made = (egraph.analysis.tables.terms.len() - known) as u32;
    let context = &mut egraph.analysis.context;
    if context.input.counts {
        context.stats.credit(rewrite.id, 1, made.into());
    }
    if grew && rewrite.rule.bound.is_some() {
        *context.fired.entry((site, rewrite.id)).or_default() += 1;
    }
    egraph.analysis.tables.classes[site].made += made;
}

/// Makes the class a literal, if the term's operands are literals that it can be evaluated on.
fn fold(egraph: &mut Saturating, class: ClassId, term: &Application) -> bool {
    let tables = &mut egraph.analysis.tables;
    let kind = tables.catalog[term.kind];
    let operands = term.operands[..tables.catalog.arity(term.kind)].iter();
    let arguments: Vec<_> = operands
        .filter_map(|&edge| tables.literal(edge))
        .map(|k| tables.catalog.literal(k))
        .collect();
    let program = egraph.analysis.context.input.program;
    let op = &program.rules.ops[kind.op];
    let Some(constant) =
        op.fold(kind.ty, &arguments, tables.catalog.conditions.env).filter(|_| !op.is_move())
    else {
        return false;
    };
    let literal = tables.catalog.intern_literal(kind.ty, &constant);
    let site = Site {
        place: tables.classes[class].place,
        setting: tables.classes[class].setting,
        class: None,
    };
    let edge = egraph.literal(literal, site).negate_if(term.negated);
    egraph.analysis.context.stats.folded += 1;
    offer_value(egraph, class, edge, None)
        && egraph.analysis.tables.literal(Edge::to(class)).is_some()
}

/// Offers a class an existing value. In selected code not every reader can take a literal, so a
/// literal is offered in a move.
fn offer_value(egraph: &mut Saturating, class: ClassId, edge: Edge, step: Option<Step>) -> bool {
    let (tables, program) = (&mut egraph.analysis.tables, egraph.analysis.context.input.program);
    if tables.catalog.conditions.dialect != Dialect::Machine || tables.literal(edge).is_none() {
        return egraph.offer_alias(class, edge, step);
    }
    let Class { ty, setting, loose, .. } = tables.classes[class];
    let takes = |&op: &OpId| program.rules.ops[op].instance([ty], ty).is_some();
    let Some(mover) = program.mover.filter(takes) else { return false };
    let kind = Kind { loose, ..Kind::new(mover, ty, [ty], Flags::empty(), setting) };
    let kind = tables.catalog.intern_with_orbit(program, kind);
    let mut operands = Operands::default();
    operands[0] = edge;
    egraph.offer(class, Application { kind, operands, negated: false }, step)
}
