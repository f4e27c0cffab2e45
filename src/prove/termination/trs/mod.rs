//! Term rewriting systems, and the definitions that a proof about one is stated in.
//!
//! Nothing here makes a choice. The search and the checker both build on these definitions, as
//! they do on the parser.

mod pairs;
mod term;
mod uncurry;
mod unify;

use std::fmt;

use index_vec::IndexVec;
use itertools::Itertools;
use rustc_hash::FxHashMap;

pub use pairs::{Pair, PairGraph};
pub use term::{Head, Position, SymbolId, Term, TermBuf};
pub use uncurry::uncurry;
pub use unify::Unifier;

/// Function symbols, each with a name of its own.
#[derive(Clone, Debug, Default)]
pub struct Signature {
    symbols: IndexVec<SymbolId, (String, usize)>,
    by_name: FxHashMap<String, SymbolId>,
}

impl Signature {
    /// The symbol with this name, which is declared if it is new.
    pub fn declare(&mut self, name: &str, arity: usize) -> SymbolId {
        self.find(name).unwrap_or_else(|| self.fresh(name.to_owned(), arity))
    }

    /// A new symbol, with primes after its name if that is taken.
    pub fn fresh(&mut self, mut name: String, arity: usize) -> SymbolId {
        while self.by_name.contains_key(&name) {
            name.push('\'');
        }
        let symbol = self.symbols.push((name.clone(), arity));
        self.by_name.insert(name, symbol);
        symbol
    }

    pub fn find(&self, name: &str) -> Option<SymbolId> {
        self.by_name.get(name).copied()
    }

    pub fn name(&self, symbol: SymbolId) -> &str {
        &self.symbols[symbol].0
    }

    pub fn arity(&self, symbol: SymbolId) -> usize {
        self.symbols[symbol].1
    }

    pub fn symbols(&self) -> impl Iterator<Item = SymbolId> + use<> {
        (0..self.symbols.len()).map(SymbolId::new)
    }

    /// A table with `value` for every symbol.
    pub fn table<T: Clone>(&self, value: T) -> IndexVec<SymbolId, T> {
        IndexVec::from_vec(vec![value; self.symbols.len()])
    }

    pub fn show(&self, term: Term) -> String {
        match term.head() {
            Head::Variable(variable) => format!("${variable}"),
            Head::Symbol(symbol) if term.size() == 1 => self.name(symbol).to_owned(),
            Head::Symbol(symbol) => {
                format!(
                    "({} {})",
                    self.name(symbol),
                    term.operands().map(|t| self.show(t)).join(" ")
                )
            }
        }
    }

    pub fn show_rule(&self, rule: &Rewrite) -> String {
        format!("{} => {}", self.show(rule.left()), self.show(rule.right()))
    }
}

/// A rewrite rule, with its variables numbered by first occurrence.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Rewrite {
    left: TermBuf,
    right: TermBuf,
    variable_count: u32,
}

impl Rewrite {
    pub fn new(mut left: TermBuf, mut right: TermBuf) -> Rewrite {
        let mut seen = Vec::new();
        left.renumber(&mut seen);
        right.renumber(&mut seen);
        Rewrite { left, right, variable_count: seen.len() as u32 }
    }

    pub fn left(&self) -> Term<'_> {
        self.left.term()
    }

    pub fn right(&self) -> Term<'_> {
        self.right.term()
    }

    pub fn variable_count(&self) -> u32 {
        self.variable_count
    }

    pub fn size(&self) -> usize {
        self.left.size() + self.right.size()
    }

    pub fn reversed(&self) -> Rewrite {
        Rewrite::new(self.right.clone(), self.left.clone())
    }

    /// The left side is no variable and binds all variables of the right. Other rules never stop.
    pub fn is_regular(&self) -> bool {
        self.left().symbol().is_some() && self.left().variable_limit() == self.variable_count
    }

    /// The symbol of each application on either side.
    pub fn symbols(&self) -> impl Iterator<Item = SymbolId> + '_ {
        self.left().subterms().chain(self.right().subterms()).filter_map(Term::symbol)
    }
}

#[derive(Clone, Debug, Default)]
pub struct System {
    pub signature: Signature,
    pub rules: Vec<Rewrite>,
}

impl fmt::Display for System {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.rules.iter().try_for_each(|rule| writeln!(f, "{}", self.signature.show_rule(rule)))
    }
}

/// Rules, found by the root of their left side.
pub struct RuleIndex<'a> {
    pub rules: &'a [Rewrite],
    by_root: FxHashMap<Option<SymbolId>, Vec<usize>>,
}

impl<'a> RuleIndex<'a> {
    pub fn new(rules: &'a [Rewrite]) -> Self {
        let mut by_root = FxHashMap::<_, Vec<_>>::default();
        for (index, rule) in rules.iter().enumerate() {
            by_root.entry(rule.left().symbol()).or_default().push(index);
        }
        RuleIndex { rules, by_root }
    }

    /// The rules whose left side starts with `symbol` or is a variable.
    pub fn at(&self, symbol: SymbolId) -> impl Iterator<Item = usize> + Clone + '_ {
        [Some(symbol), None]
            .into_iter()
            .filter_map(|root| self.by_root.get(&root))
            .flatten()
            .copied()
    }

    /// The rules that may rewrite an instance of `term` at its root, after steps below the root.
    pub fn applicable(&self, term: Term) -> Vec<usize> {
        let Some(symbol) = term.symbol() else { return Vec::new() };
        let mut rules = self.at(symbol).collect_vec();
        if !rules.is_empty() {
            let cap = self.cap_operands(term);
            rules.retain(|&rule| Unifier::overlap(cap.term(), self.rules[rule].left()));
        }
        rules
    }

    /// `term`, with a new variable for each proper subterm that some instance can rewrite.
    pub fn cap_operands(&self, term: Term) -> TermBuf {
        TermBuf::build(|out| self.push_cap(term, false, out))
    }

    fn push_cap(&self, term: Term, at_root_too: bool, out: &mut TermBuf) {
        let start = out.size();
        if let Some(symbol) = term.symbol() {
            out.push_apply(symbol, |out| term.operands().for_each(|t| self.push_cap(t, true, out)));
            let rewrites =
                |rule: usize| Unifier::overlap(self.rules[rule].left(), out.suffix(start));
            if !at_root_too || !self.at(symbol).any(rewrites) {
                return;
            }
            out.truncate(start);
        }
        out.push_variable(start as u32);
    }
}
