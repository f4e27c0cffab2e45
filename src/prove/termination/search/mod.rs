//! Searches for a proof that a system stops, or for a loop.
//!
//! It works in rounds. Each tries the methods that have not been ruled out, cheap ones first, with
//! several times the effort of the round before. Effort is counted in work, so the answer does not
//! depend on the machine. Every step is put to the checker, which says what it removed.

mod circuit;
mod orders;
mod path;
mod unfold;
mod weights;

use itertools::Itertools;
use rustc_hash::FxHashSet;

use self::circuit::Failure;
use self::orders::{Cycle, Template, Usable, monotone_order};
use self::unfold::{Direction, Unfolder};
use self::weights::Algebra::{Max, Mixed, Sum};
use super::check::{self, Change};
use super::proof::{Loop, Move, Order, PairStep, Proof, Step};
use super::trs::{PairGraph, Rewrite, RuleIndex, Signature, System, uncurry};
use crate::prove::Cancel;

/// The effort for one method in the first round, and its growth from round to round.
pub const FIRST_EFFORT: u64 = 150_000;
pub const EFFORT_GROWTH: u64 = 6;

const RULE_ORDERS: [Template; 5] = [
    Template::new(Sum, 1, 2, 3),
    Template::PATH,
    Template::new(Sum, 1, 4, 5),
    Template::new(Sum, 2, 1, 1),
    Template::new(Sum, 2, 2, 3),
];

const PAIR_ORDERS: [Template; 14] = [
    Template::new(Sum, 1, 1, 1),
    Template::new(Max, 1, 1, 1),
    Template::new(Sum, 1, 2, 3),
    Template::PATH,
    Template::new(Max, 1, 3, 3).below_zero(),
    Template::new(Mixed, 1, 1, 2),
    Template::new(Sum, 1, 1, 2).below_zero(),
    Template::new(Sum, 2, 1, 1),
    Template::new(Max, 1, 2, 2).with_path(),
    Template::new(Max, 2, 1, 1),
    Template::new(Sum, 1, 1, 2).with_path(),
    Template::new(Mixed, 1, 1, 2).with_path(),
    Template::new(Sum, 2, 2, 3),
    Template::new(Sum, 3, 1, 1),
];

/// An allowance of work. A unit takes some tens of nanoseconds.
pub struct Budget {
    spent: u64,
    limit: u64,
    cancel: Cancel,
}

impl Budget {
    pub fn new(limit: u64, cancel: &Cancel) -> Budget {
        Budget { spent: 0, limit, cancel: cancel.clone() }
    }

    pub fn spend(&mut self, work: u64) {
        self.spent = self.spent.saturating_add(work);
    }

    pub fn spent(&self) -> u64 {
        self.spent
    }

    pub fn is_exhausted(&self) -> bool {
        self.spent >= self.limit || self.cancel.is_set()
    }

    /// Lets `task` spend at most `limit` of what is left.
    pub fn lend<T>(&mut self, limit: u64, task: impl FnOnce(&mut Budget) -> T) -> T {
        let mut part = Budget::new(limit.min(self.limit.saturating_sub(self.spent)), &self.cancel);
        let result = task(&mut part);
        self.spend(part.spent);
        result
    }

    /// Pays for `task` by lowering the limit, so that a search under way does not count it as its own.
    pub fn aside<T>(&mut self, task: impl FnOnce(&mut Budget) -> T) -> T {
        let before = self.spent;
        let result = task(self);
        self.limit = self.limit.saturating_sub(std::mem::replace(&mut self.spent, before) - before);
        result
    }

    /// The effort for each round that the budget allows to start.
    pub fn rounds(&self) -> impl Iterator<Item = u64> + use<> {
        let limit = self.limit;
        std::iter::successors(Some(FIRST_EFFORT), move |effort| {
            Some(effort * EFFORT_GROWTH).filter(|&next| next < limit)
        })
    }
}

pub enum Answer {
    Stops(Proof),
    Loops(Loop),
    /// With the rules that no step accounted for.
    Unknown(Vec<usize>),
}

/// Decides a system, as far as the budget allows. The answer has been checked.
pub fn decide(system: &System, budget: &mut Budget) -> Answer {
    let confirm = |found: Loop| check::replay(system, &found).is_ok().then_some(found);
    if let Some(found) = irregular_loop(system).and_then(confirm) {
        return Answer::Loops(found);
    }
    let mut attempt = Attempt::new(system.clone());
    attempt.remove_rules(&RULE_ORDERS[..1], FIRST_EFFORT, budget);
    let mut uncurried = attempt.uncurried();
    for effort in budget.rounds() {
        if let Some(found) = attempt.find_loop(effort / 16, budget, &mut |found, _| confirm(found))
        {
            return Answer::Loops(found);
        }
        for attempt in uncurried.iter_mut().chain([&mut attempt]) {
            if let Some(proof) = attempt.prove(effort, budget) {
                return Answer::Stops(proof);
            }
        }
        if let Some(found) = attempt.find_loop(2 * effort, budget, &mut |found, _| confirm(found)) {
            return Answer::Loops(found);
        }
    }
    Answer::Unknown(attempt.remaining_rules())
}

fn irregular_loop(system: &System) -> Option<Loop> {
    let (index, rule) = system.rules.iter().find_position(|rule| !rule.is_regular())?;
    let is_unbound = |variable| variable >= rule.left().variable_limit();
    let unbound = rule.right().subterms().position(|term| term.variable().is_some_and(is_unbound));
    let moves = vec![
        Move::Rewrite { rule: index, position: Vec::new() },
        Move::Enter(rule.right().position(unbound.unwrap_or(0))),
    ];
    Some(Loop { start: rule.left().to_buf(), moves })
}

/// An order, closed under contexts, in which no rule rises and all rules of some group fall.
pub fn removal_order(
    signature: &Signature,
    rules: &[Rewrite],
    groups: &[Vec<usize>],
    effort: u64,
    budget: &mut Budget,
) -> Option<Order> {
    RULE_ORDERS.into_iter().find_map(|template| {
        monotone_order(signature, rules, groups, template, effort, budget).ok()
    })
}

/// A proof under way, for a system whose rules are all regular.
pub struct Attempt {
    system: System,
    /// The index that each rule had at the start.
    origins: Vec<usize>,
    steps: Proof,
    pairs: Option<Pairs>,
}

struct Pairs {
    graph: PairGraph,
    steps: Vec<PairStep>,
    /// The cycles with no step yet, the next one last.
    open: Vec<Vec<usize>>,
    /// The methods that cannot work on the next cycle.
    ruled_out: FxHashSet<usize>,
}

impl Attempt {
    pub fn new(system: System) -> Attempt {
        Attempt {
            origins: (0..system.rules.len()).collect(),
            system,
            steps: Vec::new(),
            pairs: None,
        }
    }

    fn remove_rules(&mut self, templates: &[Template], effort: u64, budget: &mut Budget) {
        while !self.system.rules.is_empty() && !budget.is_exhausted() {
            let System { signature, rules } = &mut self.system;
            let groups = (0..rules.len()).map(|rule| vec![rule]).collect_vec();
            let Some((order, changes)) = templates.iter().find_map(|&template| {
                let order =
                    monotone_order(signature, rules, &groups, template, effort, budget).ok()?;
                let changes = check::monotone_changes(&order, signature, rules).ok()?;
                changes.contains(&Change::Falls).then_some((order, changes))
            }) else {
                return;
            };
            let kept = itertools::izip!(rules.drain(..), &self.origins, changes)
                .filter(|entry| entry.2 != Change::Falls);
            (*rules, self.origins) = kept.map(|(rule, &origin, _)| (rule, origin)).unzip();
            self.steps.push(Step::RemoveRules(order));
            self.pairs = None;
        }
    }

    /// The same attempt after uncurrying, if one symbol is at the root of most left sides.
    fn uncurried(&self) -> Option<Attempt> {
        let roots = self
            .system
            .rules
            .iter()
            .filter_map(|rule| rule.left().symbol())
            .sorted()
            .dedup_with_count();
        let (_, apply) = roots.max().filter(|&(count, _)| 2 * count > self.system.rules.len())?;
        let mut attempt = Attempt::new(uncurry(&self.system, apply)?);
        attempt.steps =
            [self.steps.clone(), vec![Step::Uncurry(self.system.signature.name(apply).to_owned())]]
                .concat();
        Some(attempt)
    }

    fn build_pairs(&mut self, budget: &mut Budget) -> Option<()> {
        if self.pairs.is_none() {
            let graph = PairGraph::new(&self.system, |work| {
                budget.spend(work as u64);
                !budget.is_exhausted()
            })?;
            let open = graph.all_cycles();
            self.pairs =
                Some(Pairs { graph, open, steps: Vec::new(), ruled_out: FxHashSet::default() });
        }
        Some(())
    }

    /// Goes on with the proof, and returns it once it is whole.
    pub fn prove(&mut self, effort: u64, budget: &mut Budget) -> Option<Proof> {
        if self.system.rules.is_empty() {
            return Some(self.steps.clone());
        }
        self.build_pairs(budget)?;
        let pairs = self.pairs.as_mut()?;
        let rules = RuleIndex::new(&self.system.rules);
        while !pairs.open.is_empty() {
            let (step, left) = pairs.step(&rules, effort, budget)?;
            pairs.open.pop();
            pairs.open.extend(pairs.graph.cycles(&left));
            pairs.steps.push(step);
            pairs.ruled_out.clear();
        }
        Some([self.steps.clone(), vec![Step::Pairs(pairs.steps.clone())]].concat())
    }

    /// Offers `accept` loops among the cycles that are not yet accounted for.
    pub fn find_loop<T>(
        &mut self,
        effort: u64,
        budget: &mut Budget,
        accept: &mut dyn FnMut(Loop, &mut Budget) -> Option<T>,
    ) -> Option<T> {
        self.build_pairs(budget)?;
        let pairs = self.pairs.as_ref()?;
        let mut renumbered = |mut found: Loop, budget: &mut Budget| {
            for step in &mut found.moves {
                if let Move::Rewrite { rule, .. } = step {
                    *rule = self.origins[*rule];
                }
            }
            accept(found, budget)
        };
        let effort = effort / (pairs.open.len() as u64).isqrt().max(1);
        pairs
            .open
            .iter()
            .rev()
            .cartesian_product([Direction::Forward, Direction::Backward])
            .find_map(|(cycle, direction)| {
                let cycle = cycle.iter().map(|&pair| &pairs.graph.pairs[pair]).collect();
                Unfolder::new(&self.system, cycle, direction).search(
                    effort,
                    budget,
                    &mut renumbered,
                )
            })
    }

    /// The rules that may still be applied for ever, by their index at the start.
    pub fn remaining_rules(&self) -> Vec<usize> {
        let Some(pairs) = &self.pairs else { return self.origins.clone() };
        pairs
            .open
            .iter()
            .flatten()
            .map(|&pair| self.origins[pairs.graph.pairs[pair].rule])
            .sorted()
            .dedup()
            .collect()
    }
}

impl Pairs {
    /// A step that the checker accepts, and the pairs that it leaves.
    fn step(
        &mut self,
        rules: &RuleIndex,
        effort: u64,
        budget: &mut Budget,
    ) -> Option<(PairStep, Vec<usize>)> {
        let members = self.open.last()?;
        let pairs = members.iter().map(|&pair| &self.graph.pairs[pair].marked).collect_vec();
        let usable = Usable::new(&pairs, rules);
        let cycle = Cycle { signature: &self.graph.signature, pairs, rules: rules.rules, usable };
        (0..=PAIR_ORDERS.len()).find_map(|method| {
            if budget.is_exhausted() || self.ruled_out.contains(&method) {
                return None;
            }
            let step = match method.checked_sub(1) {
                None => cycle.subterm(8 * effort, budget),
                Some(order) => cycle.order(PAIR_ORDERS[order], effort, budget).map(PairStep::Order),
            };
            if step == Err(Failure::Impossible) {
                self.ruled_out.insert(method);
            }
            let step = step.ok()?;
            let left = check::pairs_left(&self.graph, rules, members.to_vec(), &step).ok()?;
            Some((step, left))
        })
    }
}
