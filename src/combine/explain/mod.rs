//! Says how the combiner came from its input to its output, and why a rule had no part in that.
//!
//! It reads the finished e-graph, whose terms and variants record what made them, and repeats the
//! searches that it needs. So a run that nobody asks about keeps no log and pays nothing.

mod draw;
mod form;
mod listing;
mod obstacle;
mod probe;
mod rival;
mod steps;
mod why_not;

use index_vec::{IndexVec, index_vec};
use rustc_hash::FxHashMap;

pub use self::draw::Drawings;
pub use self::listing::{Line, Listing};
pub use self::obstacle::{Obstacle, Reason};
pub use self::steps::{Cause, Step};
pub use self::why_not::{Site, Verdict, WhyNot};
use super::catalog::Catalog;
use super::combiner::Finished;
use super::cost::{Measure, Prices, measure};
use super::egraph::{Body, ClassId, Edge, Tables, TermId};
use super::emit::emit;
use super::extract::{Pick, Selection};
use super::guard::Input;
use super::import::Read;
use super::orbit::Variant;
use super::program::Program;
use super::{Combiner, Options};
use crate::ir::{Def, Graph, ValueId};
use crate::source::Symbol;

#[derive(Clone, Copy, Debug)]
pub struct Question<'a> {
    /// What to call each value of the input.
    pub names: &'a IndexVec<ValueId, String>,
    /// The value to explain, with all that it is computed from. If absent, the whole graph.
    pub value: Option<ValueId>,
    /// The name of a rule.
    pub why_not: Option<Symbol>,
    pub draw: bool,
}

#[derive(Clone, Debug)]
pub struct Explanation {
    /// If the output does not compute the value that was asked about, the users that took it in.
    pub part_of: Vec<String>,
    pub before: Listing,
    pub steps: Vec<Step>,
    pub after: Listing,
    pub why_not: Option<WhyNot>,
    pub drawings: Option<Drawings>,
}

impl Combiner<'_> {
    /// Explains what [`Combiner::run`] does with a graph, unless that is strict and so left alone.
    pub fn explain(
        &self,
        graph: &Graph,
        options: &Options,
        question: &Question,
    ) -> Option<Explanation> {
        let mut explanation = None;
        self.run_and_show(graph, options, |finished| {
            explanation = Some(Scene::new(finished, graph, question.names).explain(question));
        });
        explanation
    }
}

/// A finished run, with the tables that looking back at it needs.
struct Scene<'a> {
    tables: &'a Tables,
    program: &'a Program<'a>,
    input: Input<'a>,
    names: &'a IndexVec<ValueId, String>,
    /// The classes that extraction can compute, operands first, and the terms that it can use.
    order: &'a [ClassId],
    usable: IndexVec<TermId, bool>,
    /// What the output was made from. Other classes have their first terms.
    selection: Selection,
    changed: bool,
    class_of: IndexVec<TermId, ClassId>,
    /// For each instruction of the input, its terms and those of the classes made for it.
    terms_at: IndexVec<ClassId, Vec<TermId>>,
    /// The first value of the input that each edge stands for.
    values: FxHashMap<Edge, ValueId>,
}

/// A graph, with the values that are read from outside and its cost.
struct Priced {
    graph: Graph,
    reads: Vec<Read>,
    measure: Measure,
}

/// Prices graphs, with caches apart from the e-graph's.
struct Judge(Catalog, Prices);

impl Judge {
    fn new(scene: &Scene) -> Judge {
        Judge(Catalog::new(scene.tables.catalog.conditions), Prices::default())
    }

    fn price(&mut self, scene: &Scene, (graph, reads): (Graph, Vec<Read>)) -> Priced {
        let measure = measure(&graph, &reads, scene.program, &mut self.0, &mut self.1);
        Priced { graph, reads, measure }
    }
}

impl<'a> Scene<'a> {
    fn new(
        finished: Finished<'a>,
        graph: &'a Graph,
        names: &'a IndexVec<ValueId, String>,
    ) -> Scene<'a> {
        let Finished { tables, imported, program, problem, selection } = finished;
        let mut class_of = index_vec![ClassId::new(0); tables.terms.len()];
        let mut usable = index_vec![false; tables.terms.len()];
        let mut terms_at = index_vec![Vec::new(); tables.classes.len()];
        for class in tables.classes.indices() {
            terms_at[tables.classes[class].site].extend(tables.terms_of(class));
            tables.terms_of(class).for_each(|term| class_of[term] = class);
            problem.ways(class).iter().for_each(|way| usable[way.term] = true);
        }
        let pick = |class| {
            let first = problem.ways(class).first().map(|way| Pick::of(way.term));
            selection.as_ref().and_then(|selection| selection[class]).or(first)
        };
        let values = imported.edges.iter_enumerated().rev().map(|(value, &edge)| (edge, value));
        let mut input = Input::new(program, graph, false);
        input.imported = imported.clone();
        Scene {
            tables,
            program,
            input,
            names,
            order: &problem.order,
            usable,
            changed: selection.is_some(),
            selection: tables.classes.indices().map(pick).collect(),
            class_of,
            terms_at,
            values: values.collect(),
        }
    }

    fn explain(&self, question: &Question) -> Explanation {
        let mut judge = Judge::new(self);
        let original = || (self.input.graph.clone(), self.input.imported.reads.clone());
        let before = judge.price(self, original());
        let after = if self.changed { self.emit(&self.selection) } else { original() };
        let after = judge.price(self, after);

        let anchors = match question.value {
            Some(value) => self.survivors(value, &after.graph),
            None => before.reads.iter().map(|read| read.value).collect(),
        };
        let old = cone(&before.graph, anchors.iter().copied());
        let new = cone(&after.graph, counterparts(&anchors, &before, &after));
        let needed = self.needed(&self.selection, anchors.iter().map(|&value| self.edge(value)));
        let is_absorbed = question.value.is_some_and(|value| anchors != [value]);
        let part_of = anchors.iter().filter(|_| is_absorbed);
        let listings = [self.listing(&before, &old, &after), self.listing(&after, &new, &before)];
        let drawings = question.draw.then(|| self.draw(&listings, &old, &needed));
        let [before, listed_after] = listings;
        Explanation {
            part_of: part_of.map(|&value| self.names[value].clone()).collect(),
            before,
            steps: if self.changed { self.steps(&old, &needed) } else { Vec::new() },
            after: listed_after,
            why_not: question.why_not.map(|rule| self.why_not(rule, &old, question.value, &after)),
            drawings,
        }
    }

    fn emit(&self, selection: &Selection) -> (Graph, Vec<Read>) {
        let Scene { tables, program, input, order, .. } = self;
        emit((tables, &input.imported), (input.graph, program), selection, order)
    }

    fn edge(&self, value: ValueId) -> Edge {
        self.input.imported.edges[value]
    }

    /// The value itself if the output has it or it is read from outside, else its nearest users
    /// of which that is true.
    fn survivors(&self, value: ValueId, output: &Graph) -> Vec<ValueId> {
        let input = self.input.graph;
        let mut users = index_vec![Vec::new(); input.values.len()];
        for (user, value) in input.values.iter_enumerated() {
            value.def.operands().for_each(|operand| users[operand].push(user));
        }
        let mut is_read = index_vec![false; input.values.len()];
        self.input.imported.reads.iter().for_each(|read| is_read[read.value] = true);
        let (mut pending, mut found) = (vec![value], Vec::new());
        while let Some(value) = pending.pop() {
            if is_read[value] || output.values[value].def != Def::Dead {
                found.push(value);
            } else {
                pending.append(&mut users[value]);
            }
        }
        found.sort_unstable();
        found.dedup();
        found
    }

    /// The classes that a selection computes these edges from.
    fn needed(
        &self,
        selection: &Selection,
        edges: impl IntoIterator<Item = Edge>,
    ) -> IndexVec<ClassId, bool> {
        let mut needed = index_vec![false; self.tables.classes.len()];
        let mut pending: Vec<Edge> = edges.into_iter().collect();
        while let Some(edge) = pending.pop() {
            if !std::mem::replace(&mut needed[edge.class()], true) {
                pending.extend(
                    selection[edge.class()].iter().flat_map(|pick| self.operands(pick.term)),
                );
            }
        }
        needed
    }

    fn operands(&self, term: TermId) -> Vec<Edge> {
        match self.tables.terms[term].body {
            Body::Apply(term) => term.operands[..self.tables.catalog.arity(term.kind)].to_vec(),
            Body::Phi(_, phi) => self.tables.phis[phi].iter().map(|&(input, _)| input).collect(),
            Body::Alias(edge) => vec![edge],
        }
    }

    /// An alias has none.
    fn variants(&self, term: TermId) -> &'a [Variant] {
        match self.tables.terms[term].body {
            Body::Apply(term) => &self.tables.catalog.orbit(term.kind).variants,
            Body::Phi(kind, _) => &self.tables.catalog.orbit(kind).variants,
            Body::Alias(_) => &[],
        }
    }

    fn variant(&self, pick: Pick) -> Option<&'a Variant> {
        self.variants(pick.term).get(usize::from(pick.variant))
    }

    /// Every variant of a term. An alias counts as one.
    fn picks(&self, term: TermId) -> impl Iterator<Item = Pick> + use<> {
        (0..self.variants(term).len().max(1)).map(move |index| Pick { term, variant: index as u8 })
    }

    /// Whether the pick's instruction computes the negation of its class.
    fn is_negated(&self, pick: Pick) -> bool {
        let by_term =
            matches!(self.tables.terms[pick.term].body, Body::Apply(term) if term.negated);
        by_term != self.variant(pick).is_some_and(|variant| variant.negated)
    }
}

impl Pick {
    /// A term as it stands.
    fn of(term: TermId) -> Pick {
        Pick { term, variant: 0 }
    }
}

/// What the output has for these values of the input.
fn counterparts(anchors: &[ValueId], before: &Priced, after: &Priced) -> Vec<ValueId> {
    let mut is_anchor = index_vec![false; before.graph.values.len()];
    anchors.iter().for_each(|&anchor| is_anchor[anchor] = true);
    let reads = before.reads.iter().zip(&after.reads).filter(|(old, _)| is_anchor[old.value]);
    reads.map(|(_, new)| new.value).chain(anchors.iter().copied()).collect()
}

/// These values and all that they are computed from.
fn cone(graph: &Graph, values: impl IntoIterator<Item = ValueId>) -> IndexVec<ValueId, bool> {
    let mut within = index_vec![false; graph.values.len()];
    let mut pending: Vec<ValueId> = values.into_iter().collect();
    while let Some(value) = pending.pop() {
        if !std::mem::replace(&mut within[value], true) {
            pending.extend(graph.values[value].def.operands());
        }
    }
    within
}
