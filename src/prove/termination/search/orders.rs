//! Asks the SAT solver for an order in which some rules or pairs fall and none rises.

use std::collections::BTreeMap;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::Budget;
use super::circuit::{Circuit, Failure, Lit};
use super::path::PathOrder;
use super::weights::{Algebra, Shape, Weights};
use crate::prove::termination::proof::{Order, PairStep};
use crate::prove::termination::trs::{Rewrite, RuleIndex, Signature, SymbolId, Term};

/// A family of orders.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Template {
    shape: Shape,
    /// Ties of weight are broken by a path order. The dimension is then at most 1.
    path: bool,
}

impl Template {
    pub const PATH: Template = Template::new(Algebra::Sum, 0, 0, 0).with_path();

    pub const fn new(
        algebra: Algebra,
        dimension: usize,
        largest_factor: i32,
        largest_constant: i32,
    ) -> Self {
        Template {
            shape: Shape {
                algebra,
                dimension,
                largest_factor,
                least_constant: 0,
                largest_constant,
            },
            path: false,
        }
    }

    pub const fn with_path(self) -> Self {
        Template { path: true, ..self }
    }

    pub const fn below_zero(mut self) -> Self {
        self.shape.least_constant = -1;
        self
    }
}

struct Encoder<'t> {
    circuit: Circuit,
    signature: &'t Signature,
    symbols: Vec<SymbolId>,
    dimension: usize,
    weights: Weights<'t>,
    path: Option<PathOrder<'t>>,
}

impl<'t> Encoder<'t> {
    fn new(
        mut circuit: Circuit,
        template: Template,
        signature: &'t Signature,
        rules: &[&Rewrite],
    ) -> Result<Self, Failure> {
        let symbols = rules.iter().flat_map(|rule| rule.symbols()).unique().collect_vec();
        if template.path
            && symbols.iter().any(|&symbol| signature.arity(symbol) > PathOrder::WIDEST_SYMBOL)
        {
            return Err(Failure::Impossible);
        }
        let weights = Weights::new(&mut circuit, template.shape, signature, &symbols, rules);
        let path =
            template.path.then(|| PathOrder::new(&mut circuit, &weights, signature, &symbols));
        Ok(Encoder {
            circuit,
            signature,
            symbols,
            dimension: template.shape.dimension,
            weights,
            path,
        })
    }

    /// Literals which imply that the rule never rises, and that it falls.
    fn orient(&mut self, rule: &'t Rewrite) -> (Lit, Lit) {
        match &mut self.path {
            Some(path) => {
                path.compare(&mut self.circuit, &mut self.weights, rule.left(), rule.right())
            }
            None => self.weights.compare(&mut self.circuit, rule.left(), rule.right()),
        }
    }

    /// Requires that no rule rises, and returns a literal for the fall of each.
    fn orient_all(&mut self, rules: &[&'t Rewrite]) -> Vec<Lit> {
        let (weak, strict): (Vec<_>, _) = rules.iter().map(|rule| self.orient(rule)).unzip();
        weak.into_iter().for_each(|weak| self.circuit.require([weak]));
        strict
    }

    fn require_monotone(&mut self) {
        for &symbol in &self.symbols {
            for place in 0..self.signature.arity(symbol) {
                let passes_on = match &self.path {
                    Some(path) => self.circuit.any(path.regards(symbol, place)),
                    None => self.weights.outweighs(&mut self.circuit, symbol, place),
                };
                self.circuit.require([passes_on]);
            }
        }
    }

    /// Requires that no rule rises which can rewrite a part of `term` that the order looks at.
    fn require_usable(
        &mut self,
        term: Term<'t>,
        matters: Lit,
        usable: &Usable,
        used: &FxHashMap<usize, Lit>,
    ) {
        let Some(symbol) = term.symbol() else { return };
        usable.applicable[&term]
            .iter()
            .for_each(|rule| self.circuit.require([!matters, used[rule]]));
        for (place, operand) in term.operands().enumerate() {
            if operand
                .subterms()
                .any(|inner| usable.applicable.get(&inner).is_some_and(|rules| !rules.is_empty()))
            {
                let inner = self.circuit.fresh();
                let mut regards = self.weights.regards(&self.circuit, symbol, place);
                regards.extend(self.path.iter().flat_map(|path| path.regards(symbol, place)));
                regards
                    .into_iter()
                    .for_each(|regards| self.circuit.require([!matters, !regards, inner]));
                self.require_usable(operand, inner, usable, used);
            }
        }
    }

    fn solve(&mut self, budget: &mut Budget) -> Result<Order, Failure> {
        self.circuit.solve(budget)?;
        let mut order = Order { dimension: self.dimension, ..Order::default() };
        for &symbol in &self.symbols {
            let name = self.signature.name(symbol).to_owned();
            order.path.extend(
                self.path.as_ref().map(|path| (name.clone(), path.decode(&self.circuit, symbol))),
            );
            order.weights.insert(name, self.weights.decode(&self.circuit, symbol));
        }
        Ok(order)
    }
}

/// An order, closed under contexts, in which no rule rises and all rules of some group fall.
pub fn monotone_order(
    signature: &Signature,
    rules: &[Rewrite],
    groups: &[Vec<usize>],
    template: Template,
    effort: u64,
    budget: &mut Budget,
) -> Result<Order, Failure> {
    let rules = rules.iter().collect_vec();
    let mut encoder = Encoder::new(Circuit::new(effort, budget), template, signature, &rules)?;
    encoder.require_monotone();
    let falls = encoder.orient_all(&rules);
    let groups = groups
        .iter()
        .map(|group| encoder.circuit.all(group.iter().map(|&rule| falls[rule])))
        .collect_vec();
    // Ask again for more while that works, since a proof in few steps is easier to read.
    let (mut best, mut open) = (Err(Failure::Impossible), groups);
    while !open.is_empty() {
        encoder.circuit.require(open.iter().copied());
        match encoder.solve(budget) {
            Ok(order) => best = Ok(order),
            failure => return best.or(failure),
        }
        let fallen = open.extract_if(.., |group| encoder.circuit.holds(*group)).collect_vec();
        fallen.into_iter().for_each(|group| encoder.circuit.require([group]));
    }
    best
}

/// The rules that may be needed between the pairs of a cycle, whatever the order.
pub struct Usable<'t> {
    pub rules: Vec<usize>,
    applicable: FxHashMap<Term<'t>, Vec<usize>>,
}

impl<'t> Usable<'t> {
    pub fn new(pairs: &[&'t Rewrite], index: &RuleIndex<'t>) -> Self {
        let mut usable = Usable { rules: Vec::new(), applicable: FxHashMap::default() };
        let mut found = vec![false; index.rules.len()];
        let mut pending = pairs.to_vec();
        while let Some(rule) = pending.pop() {
            for term in rule.right().subterms().filter(|term| term.symbol().is_some()) {
                for &next in
                    &*usable.applicable.entry(term).or_insert_with(|| index.applicable(term))
                {
                    if !std::mem::replace(&mut found[next], true) {
                        usable.rules.push(next);
                        pending.push(&index.rules[next]);
                    }
                }
            }
        }
        usable
    }
}

/// One cycle of dependency pairs.
pub struct Cycle<'t> {
    pub signature: &'t Signature,
    pub pairs: Vec<&'t Rewrite>,
    pub rules: &'t [Rewrite],
    pub usable: Usable<'t>,
}

impl Cycle<'_> {
    pub fn order(
        &self,
        template: Template,
        effort: u64,
        budget: &mut Budget,
    ) -> Result<Order, Failure> {
        let usable_rules = self.usable.rules.iter().map(|&rule| &self.rules[rule]);
        let all = self.pairs.iter().copied().chain(usable_rules).collect_vec();
        let mut encoder =
            Encoder::new(Circuit::new(effort, budget), template, self.signature, &all)?;
        let falls = encoder.orient_all(&self.pairs);
        encoder.circuit.require(falls);
        let used: FxHashMap<_, _> =
            self.usable.rules.iter().map(|&rule| (rule, encoder.circuit.fresh())).collect();
        for pair in &self.pairs {
            encoder.require_usable(pair.right(), encoder.circuit.truth, &self.usable, &used);
        }
        for index in &self.usable.rules {
            let rule = &self.rules[*index];
            let (never_rises, _) = encoder.orient(rule);
            encoder.circuit.require([!used[index], never_rises]);
            encoder.require_usable(rule.right(), used[index], &self.usable, &used);
        }
        encoder.solve(budget)
    }

    /// An operand of each marked symbol that no pair makes larger, and some pair takes apart.
    pub fn subterm(&self, effort: u64, budget: &mut Budget) -> Result<PairStep, Failure> {
        let mut circuit = Circuit::new(effort, budget);
        let mut chosen = BTreeMap::new();
        for symbol in self.pairs.iter().filter_map(|pair| pair.left().symbol()).unique() {
            let places = (0..self.signature.arity(symbol)).map(|_| circuit.fresh()).collect_vec();
            circuit.require(places.iter().copied());
            chosen.insert(symbol, places);
        }
        let mut falls = Vec::new();
        for pair in &self.pairs {
            let [lefts, rights] = [pair.left(), pair.right()].map(|side| {
                side.operands()
                    .zip(side.symbol().map_or(&[][..], |symbol| &chosen[&symbol]))
                    .collect_vec()
            });
            let choices = lefts.iter().cartesian_product(&rights);
            let (kept, lost): (Vec<_>, Vec<_>) =
                choices.partition(|(left, right)| left.0.contains(right.0));
            lost.iter().for_each(|(left, right)| circuit.require([!*left.1, !*right.1]));
            let unchanged = kept.iter().filter(|(left, right)| left.0 == right.0);
            falls.push(circuit.every(unchanged.map(|(left, right)| [!*left.1, !*right.1])));
        }
        circuit.require(falls);
        circuit.solve(budget)?;
        let decode = |(&symbol, places): (&SymbolId, &Vec<Lit>)| {
            Some((
                self.signature.name(symbol).to_owned(),
                places.iter().position(|&place| circuit.holds(place))?,
            ))
        };
        Ok(PairStep::Subterm(chosen.iter().filter_map(decode).collect()))
    }
}
