//! Compares the two sides of a rule in a given order.

use index_vec::IndexVec;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::Flaw;
use super::weight::Weight;
use crate::prove::termination::proof::{Maximum, Order, PathRole};
use crate::prove::termination::trs::{Head, Rewrite, Signature, SymbolId, Term};

/// What a rule does to every instance of its left side.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Change {
    NeverRises,
    Falls,
}

type Meaning<'a> = (&'a [Maximum], Option<&'a PathRole>);

/// An order that has been found well formed.
pub struct Comparer<'a> {
    order: &'a Order,
    signature: &'a Signature,
    meanings: IndexVec<SymbolId, Option<Meaning<'a>>>,
}

impl<'a> Comparer<'a> {
    pub fn new(order: &'a Order, signature: &'a Signature) -> Result<Self, Flaw> {
        let mut meanings = signature.table(None);
        for (name, function) in &order.weights {
            let malformed = || Flaw::Symbol(name.clone());
            let symbol = signature.find(name).ok_or_else(malformed)?;
            let (arity, role) = (signature.arity(symbol), order.path.get(name));
            let fits = function.len() == order.dimension
                && function
                    .iter()
                    .flatten()
                    .all(|linear| linear.factors.len() == arity * order.dimension)
                && role.is_some() != order.path.is_empty()
                && compared(role).iter().all(|&place| place < arity)
                && compared(role).iter().all_unique();
            if !fits {
                return Err(malformed());
            }
            if let Some(PathRole::Compare { operands, .. }) = role {
                let inputs =
                    (0..arity).map(|x| Weight::of_variable(x, order.dimension)).collect_vec();
                let weight = Weight::of_application(function, &inputs)?;
                if !operands.iter().all(|&place| weight.at_least(&inputs[place])) {
                    return Err(Flaw::NotSimple(name.clone()));
                }
            }
            meanings[symbol] = Some((function.as_slice(), role));
        }
        Ok(Comparer { order, signature, meanings })
    }

    fn meaning(&self, symbol: SymbolId) -> Result<Meaning<'a>, Flaw> {
        self.meanings[symbol].ok_or_else(|| Flaw::Symbol(self.signature.name(symbol).to_owned()))
    }

    /// Whether this operand has any bearing on comparisons.
    pub fn regards(&self, symbol: SymbolId, place: usize) -> Result<bool, Flaw> {
        let (function, role) = self.meaning(symbol)?;
        let columns = place * self.order.dimension..(place + 1) * self.order.dimension;
        let weighs = function
            .iter()
            .flatten()
            .flat_map(|linear| &linear.factors[columns.clone()])
            .any(|&f| f > 0);
        Ok(compared(role).contains(&place)
            || (weighs && !matches!(role, Some(PathRole::Operand(_)))))
    }

    /// Requires that an application falls whenever one of its operands does.
    pub fn require_monotone(&self, symbol: SymbolId) -> Result<(), Flaw> {
        let (function, role) = self.meaning(symbol)?;
        let passes_on = |place: usize| match (role, function.first().map(Vec::as_slice)) {
            (Some(_), _) => compared(role).contains(&place),
            (None, Some([only])) => {
                only.constant >= 0 && only.factors[place * self.order.dimension] > 0
            }
            (None, _) => false,
        };
        let monotone = (0..self.signature.arity(symbol)).all(passes_on);
        if monotone {
            Ok(())
        } else {
            Err(Flaw::NotMonotone(self.signature.name(symbol).to_owned()))
        }
    }

    pub fn change(&self, rule: &Rewrite) -> Result<Change, Flaw> {
        let mut comparison = Comparison {
            comparer: self,
            weights: FxHashMap::default(),
            known: FxHashMap::default(),
        };
        let change = comparison.compare(rule.left(), rule.right())?;
        change.ok_or_else(|| Flaw::Increases(self.signature.show_rule(rule)))
    }

    /// The subterm that `term` stands for.
    fn collapse<'t>(&self, mut term: Term<'t>) -> Result<Term<'t>, Flaw> {
        while let Some(symbol) = term.symbol()
            && let (_, Some(&PathRole::Operand(place))) = self.meaning(symbol)?
        {
            term = term.at(&[place]).expect("the place is below the arity");
        }
        Ok(term)
    }

    /// The precedence and the compared operands, if `term` is an application in a path order.
    fn path<'t>(&self, term: Term<'t>) -> Result<Option<(u32, Vec<Term<'t>>)>, Flaw> {
        let Some(symbol) = term.symbol() else { return Ok(None) };
        let Some(PathRole::Compare { precedence, operands }) = self.meaning(symbol)?.1 else {
            return Ok(None);
        };
        Ok(Some((*precedence, operands.iter().filter_map(|&place| term.at(&[place])).collect())))
    }
}

fn compared(role: Option<&PathRole>) -> &[usize] {
    match role {
        Some(PathRole::Operand(place)) => std::slice::from_ref(place),
        Some(PathRole::Compare { operands, .. }) => operands,
        None => &[],
    }
}

/// The work on one rule.
struct Comparison<'a, 't> {
    comparer: &'a Comparer<'a>,
    weights: FxHashMap<Term<'t>, Weight>,
    known: FxHashMap<(Term<'t>, Term<'t>), Option<Change>>,
}

impl<'t> Comparison<'_, 't> {
    fn weight(&mut self, term: Term<'t>) -> Result<Weight, Flaw> {
        let term = self.comparer.collapse(term)?;
        if let Some(weight) = self.weights.get(&term) {
            return Ok(weight.clone());
        }
        let dimension = self.comparer.order.dimension;
        let weight = match term.head() {
            Head::Variable(variable) => Weight::of_variable(variable as usize, dimension),
            Head::Symbol(symbol) => {
                let mut operands = Vec::new();
                for (place, operand) in term.operands().enumerate() {
                    let counts = self.comparer.regards(symbol, place)?;
                    operands.push(if counts {
                        self.weight(operand)?
                    } else {
                        Weight::of_variable(0, dimension)
                    });
                }
                Weight::of_application(self.comparer.meaning(symbol)?.0, &operands)?
            }
        };
        self.weights.insert(term, weight.clone());
        Ok(weight)
    }

    fn compare(&mut self, left: Term<'t>, right: Term<'t>) -> Result<Option<Change>, Flaw> {
        let (left, right) = (self.comparer.collapse(left)?, self.comparer.collapse(right)?);
        if let Some(&change) = self.known.get(&(left, right)) {
            return Ok(change);
        }
        let (before, after) = (self.weight(left)?, self.weight(right)?);
        let change = if before.above(&after) {
            Some(Change::Falls)
        } else if !before.at_least(&after) {
            None
        } else if self.comparer.order.path.is_empty() || left == right {
            Some(Change::NeverRises)
        } else {
            self.compare_paths(left, right)?
        };
        self.known.insert((left, right), change);
        Ok(change)
    }

    fn compare_paths(&mut self, left: Term<'t>, right: Term<'t>) -> Result<Option<Change>, Flaw> {
        let Some((high, lefts)) = self.comparer.path(left)? else { return Ok(None) };
        for &operand in &lefts {
            if self.compare(operand, right)?.is_some() {
                return Ok(Some(Change::Falls));
            }
        }
        let Some((low, rights)) = self.comparer.path(right)? else { return Ok(None) };
        for &operand in &rights {
            if self.compare(left, operand)? != Some(Change::Falls) {
                return Ok(None);
            }
        }
        if high != low {
            return Ok((high > low).then_some(Change::Falls));
        }
        for (&left, &right) in lefts.iter().zip(&rights) {
            match self.compare(left, right)? {
                Some(Change::NeverRises) => {}
                decided => return Ok(decided),
            }
        }
        Ok(match lefts.len().cmp(&rights.len()) {
            std::cmp::Ordering::Greater => Some(Change::Falls),
            std::cmp::Ordering::Equal => Some(Change::NeverRises),
            std::cmp::Ordering::Less => None,
        })
    }
}
