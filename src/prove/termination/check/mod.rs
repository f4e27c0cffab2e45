//! Checks proofs and loops, in exact arithmetic and without searching.
//!
//! It recomputes the pairs, the graph, the usable rules and every inequality from the system. It
//! uses nothing of [`super::search`], so a fault there can cost an answer but not falsify one.

mod order;
mod stages;
mod weight;

use std::collections::BTreeMap;

use itertools::Itertools;

pub use order::Change;
use order::Comparer;
pub use stages::{instances_left, rules_proof};

use super::proof::{Loop, Move, Order, PairStep, Step};
use super::trs::{PairGraph, Rewrite, RuleIndex, Signature, System, Term, TermBuf, uncurry};

/// Why a proof or a loop is refused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Flaw {
    #[error("it gives `{0}` no meaning, or one that does not fit its operands")]
    Symbol(String),
    #[error("an order ignores an operand of `{0}`, so it cannot remove rules")]
    NotMonotone(String),
    #[error("a path order compares an operand of `{0}` that can outweigh it")]
    NotSimple(String),
    #[error("`{0}` can make a term larger")]
    Increases(String),
    #[error("one of its steps removes nothing")]
    NoProgress,
    #[error("it does not account for `{0}`")]
    Remains(String),
    #[error("its weights are too large to compare")]
    TooLarge,
    #[error("one of its steps does not apply")]
    Inapplicable,
}

/// Checks that `steps` prove that `system` stops.
pub fn proof(system: &System, steps: &[Step]) -> Result<(), Flaw> {
    let mut system = system.clone();
    if let Some(rule) = system.rules.iter().find(|rule| !rule.is_regular()) {
        return Err(Flaw::Remains(system.signature.show_rule(rule)));
    }
    for step in steps {
        match step {
            Step::RemoveRules(order) => {
                let changes = monotone_changes(order, &system.signature, &system.rules)?;
                system.rules = survivors(system.rules, &changes)?;
            }
            Step::Uncurry(name) => {
                let uncurried =
                    system.signature.find(name).and_then(|apply| uncurry(&system, apply));
                system = uncurried.ok_or(Flaw::Inapplicable)?;
            }
            Step::Pairs(steps) => {
                pairs(&system, steps)?;
                system.rules.clear();
            }
        }
    }
    system.rules.first().map_or(Ok(()), |rule| Err(Flaw::Remains(system.signature.show_rule(rule))))
}

/// What each rule does to any term that it rewrites, at any depth. None may make it larger.
pub fn monotone_changes(
    order: &Order,
    signature: &Signature,
    rules: &[Rewrite],
) -> Result<Vec<Change>, Flaw> {
    let comparer = Comparer::new(order, signature)?;
    rules
        .iter()
        .flat_map(Rewrite::symbols)
        .unique()
        .try_for_each(|f| comparer.require_monotone(f))?;
    rules.iter().map(|rule| comparer.change(rule)).collect()
}

fn survivors<T>(items: Vec<T>, changes: &[Change]) -> Result<Vec<T>, Flaw> {
    if !changes.contains(&Change::Falls) {
        return Err(Flaw::NoProgress);
    }
    Ok(items
        .into_iter()
        .zip(changes)
        .filter(|(_, change)| **change != Change::Falls)
        .map(|(item, _)| item)
        .collect())
}

fn pairs(system: &System, steps: &[PairStep]) -> Result<(), Flaw> {
    let graph = PairGraph::new(system, |_| true).expect("no work was refused");
    let rules = RuleIndex::new(&system.rules);
    let mut cycles = graph.all_cycles();
    for step in steps {
        let cycle = cycles.pop().ok_or(Flaw::Inapplicable)?;
        cycles.extend(graph.cycles(&pairs_left(&graph, &rules, cycle, step)?));
    }
    let remains = |cycle: &Vec<usize>| graph.signature.show_rule(&graph.pairs[cycle[0]].marked);
    cycles.last().map_or(Ok(()), |cycle| Err(Flaw::Remains(remains(cycle))))
}

/// The pairs of a cycle that a step does not remove.
pub fn pairs_left(
    graph: &PairGraph,
    rules: &RuleIndex,
    cycle: Vec<usize>,
    step: &PairStep,
) -> Result<Vec<usize>, Flaw> {
    let pairs = cycle.iter().map(|&pair| &graph.pairs[pair].marked).collect_vec();
    let changes: Vec<Change> = match step {
        PairStep::Subterm(choice) => {
            pairs.iter().map(|pair| subterm_change(pair, choice, &graph.signature)).try_collect()?
        }
        PairStep::Order(order) => {
            let comparer = Comparer::new(order, &graph.signature)?;
            require_usable_rules(&pairs, rules, &comparer)?;
            pairs.iter().map(|pair| comparer.change(pair)).try_collect()?
        }
    };
    survivors(cycle, &changes)
}

fn subterm_change<'a>(
    pair: &'a Rewrite,
    choice: &BTreeMap<String, usize>,
    signature: &Signature,
) -> Result<Change, Flaw> {
    let project = |term: Term<'a>| {
        let name = term.symbol().map_or("", |symbol| signature.name(symbol));
        choice
            .get(name)
            .and_then(|&place| term.at(&[place]))
            .ok_or_else(|| Flaw::Symbol(name.to_owned()))
    };
    match (project(pair.left())?, project(pair.right())?) {
        (left, right) if left == right => Ok(Change::NeverRises),
        (left, right) if left.contains(right) => Ok(Change::Falls),
        _ => Err(Flaw::Increases(signature.show_rule(pair))),
    }
}

/// Between two pairs, only rules reached from right sides through operands that count can matter.
fn require_usable_rules(
    pairs: &[&Rewrite],
    rules: &RuleIndex,
    comparer: &Comparer,
) -> Result<(), Flaw> {
    let mut usable = vec![false; rules.rules.len()];
    let mut pending = pairs.iter().map(|pair| pair.right()).collect_vec();
    while let Some(term) = pending.pop() {
        let Some(symbol) = term.symbol() else { continue };
        for (place, operand) in term.operands().enumerate() {
            if comparer.regards(symbol, place)? {
                pending.push(operand);
            }
        }
        for rule in rules.applicable(term) {
            if !std::mem::replace(&mut usable[rule], true) {
                comparer.change(&rules.rules[rule])?;
                pending.push(rules.rules[rule].right());
            }
        }
    }
    Ok(())
}

/// Replays a loop, and returns the term after each move.
pub fn replay(system: &System, witness: &Loop) -> Result<Vec<TermBuf>, Flaw> {
    let start = witness.start.term();
    let mut terms: Vec<TermBuf> = Vec::new();
    for step in &witness.moves {
        let term = terms.last().map_or(start, TermBuf::term);
        let next = match step {
            Move::Enter(position) => term.at(position).map(Term::to_buf),
            Move::Rewrite { rule, position } => system.rules.get(*rule).and_then(|rule| {
                let values = rule.left().matches(term.at(position)?)?;
                let value = |x: u32| values.get(x as usize).copied().flatten().unwrap_or(start);
                let result = TermBuf::build(|out| {
                    out.push_instance(rule.right(), &mut |x, out| out.push(value(x)))
                });
                Some(term.replace(position, result.term()))
            }),
        };
        terms.push(next.ok_or(Flaw::Inapplicable)?);
    }
    let rewrites = witness.moves.iter().any(|step| matches!(step, Move::Rewrite { .. }));
    let returns = terms.last().is_some_and(|end| start.matches(end.term()).is_some());
    if rewrites && returns { Ok(terms) } else { Err(Flaw::NoProgress) }
}
