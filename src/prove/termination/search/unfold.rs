//! Looks for loops by narrowing.
//!
//! A derivation says that one term rewrites to a context around another. Each dependency pair is
//! one. A derivation is extended at its end, or backwards at its start, by unifying a subterm with
//! a side of a rule. It is a loop once an instance of its start reappears in its end. Smaller
//! derivations come first, and a subterm is rewritten only if that could let a pair apply.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use itertools::{Either, Itertools};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Budget;
use crate::prove::termination::proof::{Loop, Move};
use crate::prove::termination::trs::{
    Head, Pair, Position, Rewrite, RuleIndex, System, Term, TermBuf, Unifier,
};

/// How much larger than the largest rule a term may grow.
const HEADROOM: usize = 48;

/// Any rule can be unified with a variable, so such a step counts as this many.
const VARIABLE_PRICE: usize = 24;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Forward,
    Backward,
}

enum Extension {
    Pair(usize),
    Rule(usize, Position),
}

/// Going backwards, all derivations, rules and pairs are stored reversed.
struct Derivation {
    ends: Rewrite,
    parent: Option<usize>,
    last: Extension,
    length: usize,
}

pub struct Unfolder<'a> {
    system: &'a System,
    cycle: Vec<&'a Pair>,
    direction: Direction,
    size_limit: usize,
    derivations: Vec<Derivation>,
    seen: FxHashSet<Rewrite>,
    queue: BinaryHeap<Reverse<(usize, usize)>>,
}

impl<'a> Unfolder<'a> {
    pub fn new(system: &'a System, cycle: Vec<&'a Pair>, direction: Direction) -> Self {
        let size_limit = HEADROOM + cycle.iter().map(|pair| pair.marked.size()).max().unwrap_or(0);
        let (derivations, seen, queue) = Default::default();
        Unfolder { system, cycle, direction, size_limit, derivations, seen, queue }
    }

    /// Offers each loop to `accept`, until that takes one or `effort` is spent.
    pub fn search<T>(
        mut self,
        effort: u64,
        budget: &mut Budget,
        accept: &mut dyn FnMut(Loop, &mut Budget) -> Option<T>,
    ) -> Option<T> {
        let direction = self.direction;
        let orient = |rule: &Rewrite| {
            if direction == Direction::Forward { rule.clone() } else { rule.reversed() }
        };
        let pairs = self.cycle.iter().map(|pair| orient(&pair.marked)).collect_vec();
        let rules = self.system.rules.iter().map(orient).collect_vec();
        let (pairs, rules) = (RuleIndex::new(&pairs), RuleIndex::new(&rules));
        for (index, pair) in pairs.rules.iter().enumerate() {
            self.add(pair.clone(), None, 0, Extension::Pair(index));
        }
        let (stop, mut tested) = (budget.spent() + effort, 0);
        while budget.spent() < stop && !budget.is_exhausted() {
            for index in std::mem::replace(&mut tested, self.derivations.len())..tested {
                budget.spend(8 + self.derivations[index].ends.size() as u64);
                if let Some(taken) = self.close(index).and_then(|found| accept(found, budget)) {
                    return Some(taken);
                }
            }
            let Reverse((_, next)) = self.queue.pop()?;
            budget.spend(self.extend(next, &pairs, &rules));
        }
        None
    }

    fn add(&mut self, ends: Rewrite, parent: Option<usize>, price: usize, last: Extension) {
        if self.seen.insert(ends.clone()) {
            let length = parent.map_or(0, |parent| self.derivations[parent].length + price);
            self.queue.push(Reverse((ends.size() + length / 2, self.derivations.len())));
            self.derivations.push(Derivation { ends, parent, last, length });
        }
    }

    /// Returns the work done.
    fn extend(&mut self, parent: usize, pairs: &RuleIndex, rules: &RuleIndex) -> u64 {
        let ends = self.derivations[parent].ends.clone();
        let end = ends.right();
        let root = end.symbol().expect("the end of a derivation is marked");
        let mut demand = Demand { rules, found: Vec::new(), known: FxHashSet::default(), work: 0 };
        for pair in pairs.at(root) {
            demand.operands(end, 0, pairs.rules[pair].left());
            if let Some(next) = self.narrow(&ends, &[], &pairs.rules[pair]) {
                self.add(next, Some(parent), 1, Extension::Pair(pair));
            }
        }
        if ends.left().symbol() == Some(root) {
            demand.operands(end, 0, ends.left());
        }
        // Copies of one variable can be rewritten apart. That is tried once in a derivation.
        if self.derivations[parent].length < VARIABLE_PRICE / 4 {
            let copies = end.variables().duplicates().collect_vec();
            demand.found.extend(
                end.subterms().positions(|it| it.variable().is_some_and(|it| copies.contains(&it))),
            );
        }
        for index in demand.found.iter().copied().sorted().dedup() {
            let position = end.position(index);
            let candidates = match end.at(&position).and_then(Term::symbol) {
                Some(symbol) => Either::Left(rules.at(symbol)),
                None => Either::Right(0..rules.rules.len()),
            };
            let price = if candidates.is_left() { 1 } else { VARIABLE_PRICE };
            for rule in candidates {
                demand.work += 2;
                if let Some(next) = self.narrow(&ends, &position, &rules.rules[rule]) {
                    demand.work += next.size() as u64;
                    self.add(next, Some(parent), price, Extension::Rule(rule, position.clone()));
                }
            }
        }
        demand.work
    }

    fn narrow(&self, ends: &Rewrite, position: &[usize], rule: &Rewrite) -> Option<Rewrite> {
        let shift = ends.variable_count();
        let unifier = Unifier::of((ends.right().at(position)?, 0), (rule.left(), shift))?;
        let apply = |term| unifier.apply(term, self.size_limit);
        let end = apply((ends.right(), 0))?
            .term()
            .replace(position, apply((rule.right(), shift))?.term());
        (end.size() <= self.size_limit).then_some(Rewrite::new(apply((ends.left(), 0))?, end))
    }

    /// The loop that a derivation holds, if it holds one.
    fn close(&self, index: usize) -> Option<Loop> {
        let ends = &self.derivations[index].ends;
        let (start, end) = match self.direction {
            Direction::Forward => (ends.left(), ends.right()),
            Direction::Backward => (ends.right(), ends.left()),
        };
        let start = semi_unify(start, end, 4 * self.size_limit)?;
        let chain = std::iter::successors(Some(&self.derivations[index]), |last| {
            last.parent.map(|parent| &self.derivations[parent])
        });
        let mut extensions = chain.map(|derivation| &derivation.last).collect_vec();
        if self.direction == Direction::Forward {
            extensions.reverse();
        }
        let moves = extensions.into_iter().flat_map(|extension| match extension {
            Extension::Rule(rule, position) => {
                vec![Move::Rewrite { rule: *rule, position: position.clone() }]
            }
            Extension::Pair(pair) => {
                let pair = self.cycle[*pair];
                vec![
                    Move::Rewrite { rule: pair.rule, position: Vec::new() },
                    Move::Enter(pair.position.clone()),
                ]
            }
        });
        let first =
            self.cycle.iter().find(|pair| pair.marked.left().head() == start.term().head())?;
        let unmarked = self.system.rules[first.rule].left().symbol()?;
        Some(Loop { start: start.term().with_symbol(unmarked), moves: moves.collect() })
    }
}

/// Finds the subterms whose rewriting could bring a term closer to a pattern.
struct Demand<'a> {
    rules: &'a RuleIndex<'a>,
    /// Indices into the subterms.
    found: Vec<usize>,
    known: FxHashSet<usize>,
    work: u64,
}

impl<'a> Demand<'a> {
    /// Looks below the common root of `pattern` and of `term`, which is subterm `index`.
    fn operands(&mut self, term: Term, index: usize, pattern: Term) {
        let mut wanted = Vec::new();
        if self.differences(term, index, pattern, pattern, &mut wanted) {
            wanted.into_iter().for_each(|(index, term)| self.redex(term, index));
        }
    }

    /// Lists the subterms that may have to change. Fails if one has to and cannot.
    fn differences<'t>(
        &mut self,
        term: Term<'t>,
        mut index: usize,
        pattern: Term,
        whole: Term,
        wanted: &mut Vec<(usize, Term<'t>)>,
    ) -> bool {
        index += 1;
        term.operands().zip(pattern.operands()).all(|(term, pattern)| {
            self.work += 1;
            let here = index;
            index += term.size();
            let Some(symbol) = term.symbol() else { return true };
            if let Some(variable) = pattern.variable() {
                if whole.variables().filter(|&other| other == variable).count() > 1 {
                    wanted.extend((here..).zip(term.subterms()));
                }
                return true;
            }
            let defined = self.rules.at(symbol).next().is_some();
            wanted.extend(defined.then_some((here, term)));
            let before = wanted.len();
            let fits = term.head() == pattern.head()
                && self.differences(term, here, pattern, whole, wanted);
            if !fits {
                wanted.truncate(before);
            }
            fits || defined
        })
    }

    fn redex(&mut self, term: Term, index: usize) {
        if let Some(symbol) = term.symbol().filter(|_| self.known.insert(index)) {
            self.found.push(index);
            let rules = self.rules;
            rules.at(symbol).for_each(|rule| self.operands(term, index, rules.rules[rule].left()));
        }
    }
}

/// An instance of `start` such that the same instance of `end` is an instance of it in turn.
fn semi_unify(start: Term, end: Term, size_limit: usize) -> Option<TermBuf> {
    const ROUNDS: usize = 12;

    let mut ends =
        (start.head() == end.head()).then(|| Rewrite::new(start.to_buf(), end.to_buf()))?;
    for _ in 0..ROUNDS {
        let (mut pending, mut values) = (vec![(ends.left(), ends.right())], FxHashMap::default());
        let mut equation = None;
        while let Some((pattern, term)) = pending.pop() {
            match (pattern.head(), term.head()) {
                (Head::Variable(variable), _) => {
                    let value = *values.entry(variable).or_insert(term);
                    equation = equation.or((value != term).then_some(((value, 0), (term, 0))));
                }
                (_, Head::Variable(_)) => {
                    equation = equation.or(Some(((term, 0), (pattern, ends.variable_count()))))
                }
                (f, g) if f == g => pending.extend(pattern.operands().zip(term.operands())),
                _ => return None,
            }
        }
        let Some((a, b)) = equation else { return Some(ends.left().to_buf()) };
        let unifier = Unifier::of(a, b)?;
        let next = Rewrite::new(
            unifier.apply((ends.left(), 0), size_limit)?,
            unifier.apply((ends.right(), 0), size_limit)?,
        );
        drop(unifier);
        ends = next;
    }
    None
}
