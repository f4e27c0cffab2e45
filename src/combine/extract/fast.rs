//! Extraction by dynamic programming and local search.
//!
//! Cutting the graph at its shared classes leaves trees. Once each shared class has a [`Plan`],
//! the cheapest way through a tree is found exactly, bottom-up. So the search is only over plans:
//! it starts from the input, changes one plan, lets a few neighbours follow, and keeps the change
//! if the sum over the trees falls. It stops when no change helps, or after a fixed amount of work.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use index_vec::{IndexVec, index_vec};
use itertools::Itertools;
use smallvec::SmallVec;

use super::menu::{CHANGE, Demand, Entry, IMPOSSIBLE, INSTRUCTION, Score};
use super::problem::{Problem, STATES, State, Way};
use super::{Pick, Selection};
use crate::combine::catalog::MAX_OPERANDS;
use crate::combine::egraph::{ClassId, Edge, Tables};

/// A larger tree is cut, so that one change has a bounded price.
const TREE_SIZE: u32 = 48;
/// How many neighbours may follow one change, and how many of those for bytes alone.
const FOLLOWERS: usize = 12;
const OPTIONAL_FOLLOWERS: usize = 2;
/// How often the search may solve a class again, on average.
const WORK_PER_CLASS: usize = 200;

/// What a shared class promises its users.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct Plan {
    state: State,
    /// It is not computed, and every user must do without.
    absent: bool,
    /// It pays once for the negation and the modifier that users would each have paid for.
    pays: bool,
}

/// What an operand costs one user.
#[derive(Clone, Copy, Default)]
struct Offer {
    /// As it is, and flipped.
    signs: [Score; 2],
    negation: Score,
    modifier: Score,
}

impl Offer {
    fn under(&self, demand: Demand) -> Score {
        self.signs[usize::from(demand.flipped())]
            + self.negation * Score::from(demand.pays_negation())
            + self.modifier * Score::from(demand.pays_modifier())
    }
}

#[derive(Clone)]
struct Node {
    /// The cheapest way to each state, with all the unshared classes below.
    best: [Score; STATES],
    /// Present for shared classes only.
    plan: Option<Plan>,
    /// The place in the order. PHIs come last.
    rank: u32,
    queued: bool,
    /// Something near it changed since its plan was last questioned.
    stale: bool,
    /// How many instructions of the input cannot take in its negation or its modifier.
    payers: u32,
}

struct Solver<'a> {
    problem: &'a Problem<'a>,
    tables: &'a Tables,
    nodes: IndexVec<ClassId, Node>,
    /// The users of class `c` are `users[user_starts[c]..user_starts[c + 1]]`.
    users: Vec<ClassId>,
    user_starts: Vec<u32>,
    queue: BinaryHeap<Reverse<(u32, ClassId)>>,
    /// What the current change has overwritten.
    undo: Vec<(ClassId, [Score; STATES], Option<Plan>)>,
    work: usize,
}

pub fn fast(problem: &Problem, tables: &Tables) -> Selection {
    let mut solver = Solver::new(problem, tables);
    solver.search();
    solver.select()
}

impl<'a> Solver<'a> {
    fn new(problem: &'a Problem<'a>, tables: &'a Tables) -> Solver<'a> {
        let mut given = [IMPOSSIBLE; STATES];
        given[0] = 0;
        let node = Node { best: given, plan: None, rank: 0, queued: false, stale: true, payers: 0 };
        let nodes = index_vec![node; problem.classes.len()];
        let (users, user_starts) = users(problem);
        let mut solver = Solver {
            problem,
            tables,
            nodes,
            users,
            user_starts,
            queue: BinaryHeap::new(),
            undo: Vec::new(),
            work: 0,
        };
        solver.cut_into_trees();
        solver.plan_as_input();
        let (phis, others): (Vec<ClassId>, Vec<ClassId>) =
            problem.order.iter().partition(|&&class| problem.is_phi(class));
        for (rank, class) in others.into_iter().chain(phis).enumerate() {
            solver.nodes[class].rank = rank as u32;
            solver.nodes[class].best = solver.solve(class);
        }
        solver
    }

    /// Gives a plan to every class that a selection may read twice. The users of any other are
    /// alternatives, so each can count its cost.
    fn cut_into_trees(&mut self) {
        let problem = self.problem;
        let is_shared = |class: ClassId| {
            self.tables.classes[class].readers > 1 || self.tables.classes[class].lent
        };
        let mut sizes = index_vec![0; self.nodes.len()];
        for &class in &problem.order {
            let operands = problem.ways(class)[0].operands().iter();
            sizes[class] = 1 + operands.map(|operand| sizes[operand.class()]).sum::<u32>();
            let is_wanted = problem.classes[class].wanted != [0, 0];
            if is_wanted || is_shared(class) || problem.is_phi(class) || sizes[class] > TREE_SIZE {
                self.nodes[class].plan = Some(Plan::default());
                sizes[class] = 0;
            }
        }
        for (id, class) in problem.classes.iter_enumerated() {
            if class.given && !class.literal && is_shared(id) {
                self.nodes[id].plan = Some(Plan::default());
            }
        }
    }

    /// Starts each plan as the input has it.
    fn plan_as_input(&mut self) {
        let problem = self.problem;
        let mut states = index_vec![State::default(); self.nodes.len()];
        let mut paying = index_vec![0u32; self.nodes.len()];
        for &class in &problem.order {
            let as_input = |way: &&Way| {
                way.original
                    && way
                        .operands()
                        .iter()
                        .zip(way.faces)
                        .all(|(o, face)| states[o.class()].face() == face)
            };
            let Some(way) = problem.ways(class).iter().find(as_input) else { continue };
            let unflipped = |entry: &&Entry| {
                way.operands()
                    .iter()
                    .zip(entry.demands)
                    .all(|(o, d)| problem.classes[o.class()].literal || d.flipped() == o.negated())
            };
            let entries = || problem.entries(way).iter().filter(|entry| !entry.negated);
            let Some(entry) = entries().filter(unflipped).min_by_key(|entry| entry.variant) else {
                continue;
            };
            states[class] = problem.classes[class].state_of(way, entry).unwrap_or_default();
            for (index, operand) in way.operands().iter().enumerate() {
                let pays = |demand: Demand| {
                    demand.pays_negation() || demand.pays_modifier() && way.faces[index] != 0
                };
                paying[operand.class()] += u32::from(pays(entry.demands[index]));
                self.nodes[operand.class()].payers +=
                    u32::from(entries().any(|entry| pays(entry.demands[index])));
            }
            for (input, _) in problem.inputs(way) {
                paying[input.class()] += u32::from(input.negated());
                self.nodes[input.class()].payers += 1;
            }
        }
        for (class, node) in self.nodes.iter_mut_enumerated() {
            if let Some(plan) = &mut node.plan {
                *plan = Plan {
                    state: states[class],
                    absent: self.tables.classes[class].source.is_none(),
                    pays: paying[class] > 1,
                };
            }
        }
    }

    /// What an operand costs a user of this weight.
    fn offer(&self, edge: Edge, face: u8, weight: u64) -> Offer {
        let (class, node) = (&self.problem.classes[edge.class()], &self.nodes[edge.class()]);
        if class.literal {
            return Offer::default();
        }
        let prices = &class.faces[usize::from(face)];
        let (kept, flipped) = (State::new(face, edge.negated()), State::new(face, !edge.negated()));
        let mut offer = Offer {
            signs: [node.best[kept.index()], node.best[flipped.index()]],
            negation: prices.negation * weight.min(class.weight),
            modifier: prices.modifier * class.weight,
        };
        if let Some(plan) = node.plan {
            let promised = |state| if !plan.absent && plan.state == state { 0 } else { IMPOSSIBLE };
            offer.signs = [promised(kept), promised(flipped)];
            offer.negation *=
                u64::from(!plan.pays && class.wanted[usize::from(!plan.state.negated())] == 0);
            offer.modifier *= u64::from(!plan.pays && class.wanted == [0, 0]);
        }
        offer
    }

    /// The cheapest state in which an input can reach a PHI, and what it costs.
    fn input(&self, edge: Edge, weight: u64) -> (Score, State) {
        let cost = |state: State| {
            let flipped = state.negated() != edge.negated();
            (
                self.offer(edge, state.face(), weight).under(Demand::new(flipped, flipped, true)),
                state,
            )
        };
        let costs = self.problem.classes[edge.class()].states().map(cost);
        costs.min_by_key(|&(score, _)| score).expect("a class has a face")
    }

    /// Calls `each` with the state and the score of the entries of every way to compute a class.
    /// Unless `all` are wanted, it skips those that ask an operand for a sign that it cannot have.
    fn entries(
        &self,
        id: ClassId,
        all: bool,
        mut each: impl FnMut(State, Score, &'a Way, &'a Entry),
    ) {
        let class = &self.problem.classes[id];
        for way in self.problem.ways(id) {
            let mut offers = [Offer::default(); MAX_OPERANDS];
            // Bit `i` says that operand `i` cannot be had as it is, or flipped.
            let (mut must_flip, mut cannot_flip) = (0u8, 0u8);
            for (index, &operand) in way.operands().iter().enumerate() {
                offers[index] = self.offer(operand, way.faces[index], class.weight);
                must_flip |= u8::from(!all && offers[index].signs[0] >= IMPOSSIBLE) << index;
                cannot_flip |= u8::from(!all && offers[index].signs[1] >= IMPOSSIBLE) << index;
            }
            if must_flip & cannot_flip != 0 {
                continue;
            }
            let (offers, inputs) = (&offers[..way.operands().len()], self.problem.inputs(way));
            let fixed = must_flip | cannot_flip;
            for entry in
                self.problem.entries(way).iter().filter(|entry| entry.flips & fixed == must_flip)
            {
                let Some(state) = class.state_of(way, entry) else { continue };
                let is_input = way.original && entry.variant == 0;
                let mut score = entry.score * class.weight
                    + if is_input { 0 } else { CHANGE + Score::from(entry.blemishes) };
                for (offer, demand) in offers.iter().zip(entry.demands) {
                    score += offer.under(demand);
                }
                for &(input, weight) in inputs {
                    score = score.min(IMPOSSIBLE)
                        + self.input(input.negate_if(entry.demands[0].flipped()), weight).0;
                }
                each(state, score, way, entry);
            }
        }
    }

    fn solve(&mut self, class: ClassId) -> [Score; STATES] {
        let mut best = [IMPOSSIBLE; STATES];
        self.entries(class, false, |state, score, _, _| {
            best[state.index()] = best[state.index()].min(score)
        });
        self.work += 1 + self.problem.inputs(&self.problem.ways(class)[0]).len();
        best
    }

    /// The score of a shared class's tree under a plan.
    fn tree_score(&self, id: ClassId, plan: Plan) -> i128 {
        if plan.absent {
            return 0;
        }
        let class = &self.problem.classes[id];
        let prices = &class.faces[usize::from(plan.state.face())];
        let mut score = self.nodes[id].best[plan.state.index()];
        if plan.pays && prices.modifier == 0 {
            score += prices.negation * class.weight;
        } else {
            score += prices.negation
                * class.wanted[usize::from(!plan.state.negated())].min(class.weight);
        }
        if plan.pays || class.wanted != [0, 0] {
            score += prices.modifier * class.weight;
        }
        score.min(IMPOSSIBLE).into()
    }

    /// Changes a plan and solves again what that touches. Returns the change in the total score.
    fn change(&mut self, class: ClassId, plan: Plan) -> i128 {
        let old = self.nodes[class].plan.replace(plan).expect("only shared classes have plans");
        self.undo.push((class, self.nodes[class].best, Some(old)));
        let mut delta = self.tree_score(class, plan) - self.tree_score(class, old);
        self.queue_users(class);
        while let Some(Reverse((_, class))) = self.queue.pop() {
            self.nodes[class].queued = false;
            let (best, plan) = (self.solve(class), self.nodes[class].plan);
            if best == self.nodes[class].best {
                continue;
            }
            self.undo.push((class, self.nodes[class].best, plan));
            let before = plan.map(|plan| self.tree_score(class, plan));
            self.nodes[class].best = best;
            match plan.zip(before) {
                Some((plan, before)) => delta += self.tree_score(class, plan) - before,
                None => self.queue_users(class),
            }
        }
        delta
    }

    fn queue_users(&mut self, class: ClassId) {
        for index in self.user_starts[class.index()]..self.user_starts[class.index() + 1] {
            let user = self.users[index as usize];
            if !std::mem::replace(&mut self.nodes[user].queued, true) {
                self.queue.push(Reverse((self.nodes[user].rank, user)));
            }
        }
    }

    /// The plans worth trying in place of the present one.
    fn alternatives(&self, id: ClassId, now: Plan) -> SmallVec<[Plan; 8]> {
        let (class, node, facts) =
            (&self.problem.classes[id], &self.nodes[id], &self.tables.classes[id]);
        let mut plans = SmallVec::new();
        if self.may_be_absent(id) {
            plans.push(Plan { absent: true, ..now });
        }
        if !now.absent
            && (now.pays || node.payers > 1 && (facts.uses[1] > 0 || now.state != State::default()))
        {
            plans.push(Plan { pays: !now.pays, ..now });
        }
        // An instruction more here can be won back only from users that pay for a negation.
        let may_cost_more = now.absent
            || now.pays
            || facts.uses[1] > 0 && node.payers > 0
            || self.problem.is_phi(id);
        let ceiling = if may_cost_more {
            IMPOSSIBLE.into()
        } else {
            self.tree_score(id, now) + i128::from(INSTRUCTION / 2)
        };
        let others = class.states().filter(|&state| now.absent || state != now.state);
        let others = others.map(|state| Plan { state, absent: false, pays: false });
        plans.extend(
            others.filter(|&plan| self.tree_score(id, plan) < ceiling.min(IMPOSSIBLE.into())),
        );
        plans
    }

    /// Of the shared classes that the change has touched but not moved, the one that has most to
    /// gain from another state: the gain, the class, and its plan.
    fn follower(&self, moved: &[ClassId]) -> Option<(i128, ClassId, Plan)> {
        let touched = self.undo.iter().map(|undo| undo.0).filter(|class| !moved.contains(class));
        let moves = touched.filter_map(|class| Some((class, self.nodes[class].plan?))).flat_map(
            |(class, now)| {
                let plans =
                    self.problem.classes[class].states().map(move |state| Plan { state, ..now });
                plans.map(move |plan| {
                    (self.tree_score(class, now) - self.tree_score(class, plan), class, plan)
                })
            },
        );
        moves.filter(|&(gain, ..)| gain > 0).max_by_key(|&(gain, ..)| gain)
    }

    /// Tries a plan, and keeps it if the total falls.
    fn attempt(&mut self, class: ClassId, plan: Plan) -> bool {
        let mut delta = self.change(class, plan);
        if delta >= 0 {
            delta = if plan.absent {
                self.drop_others(delta)
            } else {
                self.let_others_follow(class, delta)
            };
        }
        if delta >= 0 && !plan.absent && self.problem.is_phi(class) {
            delta = self.flip_inputs(class, delta);
        }
        if delta >= 0 {
            self.take_back(0);
        }
        for (class, ..) in self.undo.drain(..) {
            self.nodes[class].stale = true;
            self.problem.operands(class).for_each(|operand| self.nodes[operand].stale = true);
        }
        delta < 0
    }

    fn take_back(&mut self, keep: usize) {
        for (class, best, plan) in self.undo.drain(keep..).rev() {
            (self.nodes[class].best, self.nodes[class].plan) = (best, plan);
        }
    }

    fn let_others_follow(&mut self, class: ClassId, mut delta: i128) -> i128 {
        let mut moved: SmallVec<[ClassId; FOLLOWERS + 1]> = SmallVec::from_slice(&[class]);
        let mut optional = 0;
        while delta >= 0 && moved.len() <= FOLLOWERS {
            let Some((gain, follower, plan)) = self.follower(&moved) else { break };
            optional += usize::from(gain < i128::from(INSTRUCTION / 2));
            if optional > OPTIONAL_FOLLOWERS {
                break;
            }
            delta += self.change(follower, plan);
            moved.push(follower);
        }
        delta
    }

    /// Users that do without one class may no longer need others either.
    fn drop_others(&mut self, delta: i128) -> i128 {
        if delta >= i128::from(IMPOSSIBLE / 2) {
            return delta;
        }
        let operands = self.undo.iter().flat_map(|&(class, ..)| self.problem.operands(class));
        let others: Vec<ClassId> =
            operands.filter(|&other| self.may_be_absent(other)).unique().take(FOLLOWERS).collect();
        let absent = Plan { absent: true, ..Plan::default() };
        others.into_iter().fold(delta, |delta, other| delta + self.change_if_better(other, absent))
    }

    /// A PHI that changes sign wants its shared inputs to do the same.
    fn flip_inputs(&mut self, phi: ClassId, mut delta: i128) -> i128 {
        let problem = self.problem;
        for input in problem.operands(phi).take(FOLLOWERS) {
            if let Some(now) =
                self.nodes[input].plan.filter(|_| input != phi && !problem.classes[input].given)
            {
                let state = State::new(now.state.face(), !now.state.negated());
                delta += self.change_if_better(input, Plan { state, ..now });
            }
        }
        delta
    }

    fn change_if_better(&mut self, class: ClassId, plan: Plan) -> i128 {
        let mark = self.undo.len();
        let delta = self.change(class, plan);
        if delta >= 0 {
            self.take_back(mark);
        }
        delta.min(0)
    }

    /// Whether the class is shared and present, and its users may have ways to do without it.
    fn may_be_absent(&self, id: ClassId) -> bool {
        let (class, facts) = (&self.problem.classes[id], &self.tables.classes[id]);
        self.nodes[id].plan.is_some_and(|plan| !plan.absent)
            && !class.given
            && class.wanted == [0, 0]
            && (facts.bypassed || facts.source.is_none())
    }

    fn search(&mut self) {
        let given =
            self.problem.classes.indices().filter(|&class| self.problem.classes[class].given);
        let all = given.chain(self.problem.order.iter().copied());
        let shared: Vec<ClassId> = all.filter(|&class| self.nodes[class].plan.is_some()).collect();
        let mut improved = true;
        while std::mem::take(&mut improved) {
            for &class in &shared {
                if self.work > WORK_PER_CLASS * self.nodes.len() {
                    return;
                }
                if let (true, Some(now)) =
                    (std::mem::take(&mut self.nodes[class].stale), self.nodes[class].plan)
                {
                    improved |= self
                        .alternatives(class, now)
                        .into_iter()
                        .any(|plan| self.attempt(class, plan));
                }
            }
        }
    }

    /// Reads the picks off the solved trees, from the outside in.
    fn select(&self) -> Selection {
        let problem = self.problem;
        let mut selection: Selection = index_vec![None; self.nodes.len()];
        let wanted =
            problem.classes.indices().filter(|&class| problem.classes[class].wanted != [0, 0]);
        let mut pending: Vec<(ClassId, State)> =
            wanted.map(|class| (class, State::default())).collect();
        while let Some((class, state)) = pending.pop() {
            if selection[class].is_some() || problem.classes[class].given {
                continue;
            }
            let state = self.nodes[class].plan.map_or(state, |plan| plan.state);
            let mut best: Option<((bool, Score), &Way, &Entry)> = None;
            let is_stuck = self.nodes[class].best[state.index()] >= IMPOSSIBLE;
            self.entries(class, is_stuck, |reached, score, way, entry| {
                if best.is_none_or(|(least, ..)| (reached != state, score) < least) {
                    best = Some(((reached != state, score), way, entry));
                }
            });
            let (_, way, entry) = best.expect("a class that is read has a way");
            selection[class] = Some(Pick { term: way.term, variant: entry.variant });
            for (index, operand) in way.operands().iter().enumerate() {
                pending.push((
                    operand.class(),
                    State::new(
                        way.faces[index],
                        operand.negated() != entry.demands[index].flipped(),
                    ),
                ));
            }
            for &(input, weight) in problem.inputs(way) {
                pending.push((
                    input.class(),
                    self.input(input.negate_if(entry.demands[0].flipped()), weight).1,
                ));
            }
        }
        selection
    }
}

/// The classes that may read each class, as one list and where each class's part of it starts.
fn users(problem: &Problem) -> (Vec<ClassId>, Vec<u32>) {
    let mut last_user = index_vec![None; problem.classes.len()];
    let mut pairs = Vec::with_capacity(2 * problem.order.len());
    let mut starts = vec![0u32; problem.classes.len() + 1];
    for &user in &problem.order {
        for operand in
            problem.operands(user).filter(|&operand| last_user[operand].replace(user) != Some(user))
        {
            pairs.push((operand, user));
            starts[operand.index()] += 1;
        }
    }
    for index in 1..starts.len() {
        starts[index] += starts[index - 1];
    }
    let mut users = vec![ClassId::new(0); pairs.len()];
    for (operand, user) in pairs {
        starts[operand.index()] -= 1;
        users[starts[operand.index()] as usize] = user;
    }
    (users, starts)
}
