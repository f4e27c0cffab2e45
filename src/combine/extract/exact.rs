//! The cheapest selection, by MaxSAT, one independent region at a time.
//!
//! A wanted class is in some state; a class in a state takes an entry that leads there; an entry
//! puts its operands in the states that it asks for. Each class pays for the cost of its entry, and
//! once for its negation and its modifier if any user needs those as instructions. Instructions
//! are minimised first, then bytes. A region that runs out of work keeps the picks it was given.

use std::collections::BTreeMap;

use batsat::Lit;
use itertools::Itertools;
use petgraph::unionfind::UnionFind;
use rustc_hash::FxHashMap;

use super::maxsat::{MaxSat, OutOfWork, Penalty};
use super::menu::{BYTE, Demand, Entry, INSTRUCTION, Score};
use super::problem::{Problem, State, Way};
use super::{Pick, Selection};
use crate::combine::egraph::{ClassId, Edge};

/// How many decisions the solver may make in one region.
const WORK: u64 = 20_000_000;
/// A region with more classes than this would not finish, and is not tried.
const LARGEST_REGION: usize = 2_000;

/// Improves a selection. Says how many regions there were, and how many are now proved optimal.
pub fn exact(problem: &Problem, selection: &mut Selection) -> (u64, u64) {
    let regions = regions(problem);
    let solve = |region: &&Vec<ClassId>| {
        region.len() <= LARGEST_REGION
            && Encoding::new(problem, region).solve(region, selection).is_ok()
    };
    (regions.len() as u64, regions.iter().filter(solve).count() as u64)
}

/// Groups the classes so that no choice in one group changes a cost in another.
fn regions(problem: &Problem) -> Vec<Vec<ClassId>> {
    let mut sets = UnionFind::new(problem.classes.len());
    for &class in &problem.order {
        for way in problem.ways(class) {
            let pays = |index: usize| {
                problem.entries(way).iter().any(|entry| entry.demands[index].pays_negation())
            };
            let operands = way
                .operands()
                .iter()
                .enumerate()
                .filter(|&(index, edge)| !problem.classes[edge.class()].given || pays(index));
            let edges = operands
                .map(|(_, edge)| edge)
                .chain(problem.inputs(way).iter().map(|(edge, _)| edge));
            for edge in edges.filter(|edge| !problem.classes[edge.class()].literal) {
                sets.union(class.index(), edge.class().index());
            }
        }
    }
    let mut regions: BTreeMap<usize, Vec<ClassId>> = BTreeMap::new();
    problem
        .order
        .iter()
        .for_each(|&class| regions.entry(sets.find_mut(class.index())).or_default().push(class));
    regions.into_values().collect()
}

/// An instruction that several users may need, and that is paid for once.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Shared {
    Negation { weight: u64 },
    Modifier,
}

struct Encoding<'a> {
    problem: &'a Problem<'a>,
    sat: MaxSat,
    states: FxHashMap<ClassId, Vec<Lit>>,
    shared: FxHashMap<(ClassId, u8, Shared), Lit>,
    picks: FxHashMap<ClassId, Vec<(Lit, Pick)>>,
    /// For instructions, and for bytes.
    penalties: [Vec<Penalty>; 2],
}

/// The instructions and the bytes in a score.
fn parts(score: Score) -> [u64; 2] {
    [score / INSTRUCTION, score % INSTRUCTION / BYTE]
}

impl<'a> Encoding<'a> {
    fn new(problem: &'a Problem<'a>, region: &[ClassId]) -> Encoding<'a> {
        let (states, shared, picks, penalties) = Default::default();
        let mut encoding =
            Encoding { problem, sat: MaxSat::new(WORK), states, shared, picks, penalties };
        region.iter().for_each(|&class| encoding.add_class(class));
        encoding
    }

    /// The literal for a class being in a state. The first use states what is true of all of them.
    fn state(&mut self, id: ClassId, state: State) -> Lit {
        if !self.states.contains_key(&id) {
            let class = &self.problem.classes[id];
            let literals: Vec<Lit> = class.states().map(|_| self.sat.literal()).collect();
            literals.iter().array_combinations().for_each(|[&a, &b]| self.sat.clause([!a, !b]));
            if class.given {
                self.sat.clause([literals[0]]);
            }
            self.states.insert(id, literals);
            for (negated, weight) in
                [false, true].into_iter().zip(class.wanted).filter(|&(_, weight)| weight > 0)
            {
                self.need_register(None, Edge::to(id).negate_if(negated), weight);
            }
        }
        self.states[&id][state.index()]
    }

    /// If the condition holds, an edge must be in a register, in whatever state its class is.
    fn need_register(&mut self, condition: Option<Lit>, edge: Edge, weight: u64) {
        let class = &self.problem.classes[edge.class()];
        if class.literal {
            return;
        }
        let unless = condition.map(|condition| !condition);
        let states: Vec<Lit> =
            class.states().map(|state| self.state(edge.class(), state)).collect();
        self.sat.clause(unless.into_iter().chain(states.iter().copied()));
        for (state, literal) in class.states().zip(states) {
            let demand = Demand::new(false, state.negated() != edge.negated(), true);
            for payment in self.payments(edge.class(), state.face(), demand, weight) {
                self.sat.clause(unless.into_iter().chain([!literal, payment]));
            }
        }
    }

    fn payments(&mut self, id: ClassId, face: u8, demand: Demand, user_weight: u64) -> Vec<Lit> {
        let class = &self.problem.classes[id];
        let (prices, weight) = (class.faces[usize::from(face)], user_weight.min(class.weight));
        let negation = demand.pays_negation().then_some((
            Shared::Negation { weight },
            prices.negation,
            weight,
        ));
        let modifier =
            demand.pays_modifier().then_some((Shared::Modifier, prices.modifier, class.weight));
        let literal = |(what, score, weight): (Shared, Score, u64)| {
            *self.shared.entry((id, face, what)).or_insert_with(|| {
                let literal = self.sat.literal();
                for (penalties, part) in self.penalties.iter_mut().zip(parts(score)) {
                    penalties.push(Penalty::new(literal, part * weight));
                }
                literal
            })
        };
        negation.into_iter().chain(modifier).map(literal).collect()
    }

    fn add_class(&mut self, id: ClassId) {
        let (problem, class) = (self.problem, &self.problem.classes[id]);
        let mut entries: Vec<(Lit, State, Score)> = Vec::new();
        for way in problem.ways(id) {
            for entry in problem.entries(way) {
                let Some(state) = class.state_of(way, entry) else { continue };
                let taken = self.add_entry(id, way, entry, state);
                self.picks
                    .entry(id)
                    .or_default()
                    .push((taken, Pick { term: way.term, variant: entry.variant }));
                entries.push((taken, state, entry.score));
            }
        }
        for state in class.states() {
            let literal = self.state(id, state);
            self.sat.clause(
                entries
                    .iter()
                    .filter(|entry| entry.1 == state)
                    .map(|entry| entry.0)
                    .chain([!literal]),
            );
        }
        // One penalty for each step from a price to the next, so that cores speak of classes.
        for part in 0..2 {
            let price = |entry: &(Lit, State, Score)| parts(entry.2)[part];
            let steps = std::iter::once(0).chain(entries.iter().map(price)).sorted().dedup();
            for (below, step) in steps.tuple_windows() {
                let reached = self.sat.literal();
                entries
                    .iter()
                    .filter(|entry| price(entry) >= step)
                    .for_each(|entry| self.sat.clause([!entry.0, reached]));
                self.penalties[part].push(Penalty::new(reached, (step - below) * class.weight));
            }
        }
    }

    fn add_entry(&mut self, id: ClassId, way: &Way, entry: &Entry, state: State) -> Lit {
        let taken = self.sat.literal();
        let mut consequences = vec![self.state(id, state)];
        for ((operand, face), demand) in way.operands().iter().zip(way.faces).zip(entry.demands) {
            if !self.problem.classes[operand.class()].literal {
                consequences.push(self.state(
                    operand.class(),
                    State::new(face, operand.negated() != demand.flipped()),
                ));
                consequences.extend(self.payments(
                    operand.class(),
                    face,
                    demand,
                    self.problem.classes[id].weight,
                ));
            }
        }
        consequences.into_iter().for_each(|consequence| self.sat.clause([!taken, consequence]));
        for &(input, weight) in self.problem.inputs(way) {
            self.need_register(Some(taken), input.negate_if(entry.demands[0].flipped()), weight);
        }
        taken
    }

    fn solve(mut self, region: &[ClassId], selection: &mut Selection) -> Result<(), OutOfWork> {
        for penalties in std::mem::take(&mut self.penalties) {
            self.sat.minimise(penalties)?;
        }
        // Of the optimal selections, take one that is close to the one given.
        for class in region {
            let others = self.picks[class]
                .iter()
                .filter(|(_, pick)| selection[*class].is_some_and(|given| given != *pick));
            let others: Vec<Lit> = others.map(|&(taken, _)| !taken).collect();
            if self.sat.is_satisfiable(&others)? {
                others.into_iter().for_each(|literal| self.sat.clause([literal]));
            }
        }
        self.sat.is_satisfiable(&[])?.then_some(()).ok_or(OutOfWork)?;
        for class in region {
            selection[*class] = self.picks[class]
                .iter()
                .find(|&&(taken, _)| self.sat.holds(taken))
                .map(|&(_, pick)| pick);
        }
        Ok(())
    }
}
