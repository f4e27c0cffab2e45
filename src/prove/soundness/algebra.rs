//! Polynomials over atoms, each stored once, so that equal ones have equal ids.
//!
//! Exponents may be negative. A coefficient is a double, and is never rounded: where a result would
//! be inexact or too long, its operands are taken whole, as new atoms. So equal ids always mean equal
//! numbers, though equal numbers can have different ids.

use std::cmp::Ordering;
use std::hash::Hash;

use index_vec::{Idx, IndexVec};
use itertools::Itertools;
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use crate::source::index;

index! { pub Poly }
index! { FactorId }

const MAX_TERMS: usize = 32;

/// Gives equal things equal ids.
pub struct Interner<I: Idx, T> {
    items: IndexVec<I, T>,
    ids: FxHashMap<T, I>,
}

impl<I: Idx, T> Default for Interner<I, T> {
    fn default() -> Self {
        Interner { items: IndexVec::new(), ids: FxHashMap::default() }
    }
}

impl<I: Idx, T: Clone + Eq + Hash> Interner<I, T> {
    pub fn intern(&mut self, item: T) -> I {
        *self.ids.entry(item).or_insert_with_key(|item| self.items.push(item.clone()))
    }

    pub fn get(&self, id: I) -> &T {
        &self.items[id]
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Factor<A> {
    Atom(A),
    Whole(Poly),
}

/// Factors in order, each with an exponent that is not zero.
type Monomial = SmallVec<[(FactorId, i64); 2]>;

/// Monomials in order, each with the bits of a coefficient that is not zero.
type Terms = SmallVec<[(Monomial, u64); 1]>;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Operation {
    Add,
    Subtract,
    Multiply,
}

pub struct Algebra<A> {
    factors: Interner<FactorId, Factor<A>>,
    polys: Interner<Poly, Terms>,
    atoms: FxHashMap<A, Poly>,
    results: FxHashMap<(Operation, Poly, Poly), Poly>,
}

impl<A> Default for Algebra<A> {
    fn default() -> Self {
        let (factors, polys, atoms, results) = Default::default();
        Algebra { factors, polys, atoms, results }
    }
}

impl<A: Clone + Eq + Hash> Algebra<A> {
    pub fn constant(&mut self, value: f64) -> Poly {
        let term = (value != 0.0).then(|| (Monomial::new(), value.to_bits()));
        self.polys.intern(term.into_iter().collect())
    }

    pub fn atom(&mut self, atom: A) -> Poly {
        if let Some(&poly) = self.atoms.get(&atom) {
            return poly;
        }
        let poly = self.power(Factor::Atom(atom.clone()), 1);
        self.atoms.insert(atom, poly);
        poly
    }

    fn power(&mut self, factor: Factor<A>, exponent: i64) -> Poly {
        let monomial = smallvec![(self.factors.intern(factor), exponent)];
        self.polys.intern(smallvec![(monomial, 1f64.to_bits())])
    }

    pub fn as_constant(&self, poly: Poly) -> Option<f64> {
        match &self.polys.get(poly)[..] {
            [] => Some(0.0),
            [(monomial, bits)] if monomial.is_empty() => Some(f64::from_bits(*bits)),
            _ => None,
        }
    }

    pub fn as_atom(&self, poly: Poly) -> Option<&A> {
        let [(monomial, bits)] = &self.polys.get(poly)[..] else { return None };
        let &[(factor, 1)] = &monomial[..] else { return None };
        let Factor::Atom(atom) = self.factors.get(factor) else { return None };
        (f64::from_bits(*bits) == 1.0).then_some(atom)
    }

    fn coefficients(&self, poly: Poly) -> impl Iterator<Item = f64> {
        self.polys.get(poly).iter().map(|(_, bits)| f64::from_bits(*bits))
    }

    /// How it compares with zero whenever its atoms are positive, if that is evident.
    pub fn evident_sign(&self, poly: Poly) -> Option<Ordering> {
        let signs = self.coefficients(poly).map(|c| c.total_cmp(&0.0));
        signs.dedup().at_most_one().ok().map(|sign| sign.unwrap_or(Ordering::Equal))
    }

    /// Whichever of `poly` and its negation has a positive first term, and whether it is the latter.
    pub fn unsigned(&mut self, poly: Poly) -> (Poly, bool) {
        let is_negative = self.coefficients(poly).next().is_some_and(|first| first < 0.0);
        (if is_negative { self.negate(poly) } else { poly }, is_negative)
    }

    /// The `k` for which `poly` is `2^k * base`.
    pub fn doublings(&self, poly: Poly, base: Poly) -> Option<i64> {
        let ([(a, a_bits)], [(b, b_bits)]) = (&self.polys.get(poly)[..], &self.polys.get(base)[..])
        else {
            return None;
        };
        let is_normal = |bits: &u64| f64::from_bits(*bits).is_normal();
        let difference = *a_bits as i64 - *b_bits as i64;
        (a == b && is_normal(a_bits) && is_normal(b_bits) && difference.trailing_zeros() >= 52)
            .then_some(difference >> 52)
    }

    pub fn add(&mut self, a: Poly, b: Poly) -> Poly {
        self.apply(Operation::Add, a, b)
    }

    pub fn subtract(&mut self, a: Poly, b: Poly) -> Poly {
        self.apply(Operation::Subtract, a, b)
    }

    pub fn multiply(&mut self, a: Poly, b: Poly) -> Poly {
        self.apply(Operation::Multiply, a, b)
    }

    pub fn negate(&mut self, poly: Poly) -> Poly {
        let zero = self.constant(0.0);
        self.subtract(zero, poly)
    }

    pub fn invert(&mut self, poly: Poly) -> Poly {
        if let [(monomial, bits)] = &self.polys.get(poly)[..] {
            let (coefficient, inverse) = (f64::from_bits(*bits), 1.0 / f64::from_bits(*bits));
            if exact_product(coefficient, inverse) == Some(1.0) {
                let monomial = monomial.iter().map(|&(factor, exponent)| (factor, -exponent));
                return self.polys.intern(smallvec![(monomial.collect(), inverse.to_bits())]);
            }
        }
        self.power(Factor::Whole(poly), -1)
    }

    fn apply(&mut self, operation: Operation, a: Poly, b: Poly) -> Poly {
        if let Some(&result) = self.results.get(&(operation, a, b)) {
            return result;
        }
        let terms = self.expand(operation, a, b).unwrap_or_else(|| {
            let [a, b] = [a, b].map(|poly| self.power(Factor::Whole(poly), 1));
            self.expand(operation, a, b).expect("two atoms give a short and exact result")
        });
        let result = self.polys.intern(terms);
        self.results.insert((operation, a, b), result);
        result
    }

    fn expand(&self, operation: Operation, a: Poly, b: Poly) -> Option<Terms> {
        let terms = |poly, sign: f64| {
            let terms = self.polys.get(poly).iter();
            terms.map(move |(monomial, bits)| (monomial.clone(), sign * f64::from_bits(*bits)))
        };
        let unmerged = match operation {
            Operation::Add => terms(a, 1.0).chain(terms(b, 1.0)).collect(),
            Operation::Subtract => terms(a, 1.0).chain(terms(b, -1.0)).collect(),
            Operation::Multiply => itertools::iproduct!(terms(a, 1.0), terms(b, 1.0))
                .map(|((x, c), (y, d))| {
                    let factors = merge(x.into_iter().chain(y).collect(), i64::checked_add)?;
                    Some((factors.into(), exact_product(c, d)?))
                })
                .collect::<Option<_>>()?,
        };
        let merged = merge(unmerged, exact_sum).filter(|terms| terms.len() <= MAX_TERMS)?;
        Some(merged.into_iter().map(|(monomial, c)| (monomial, c.to_bits())).collect())
    }
}

/// Sorts by key, sums the values of equal keys, and leaves out those that come to zero.
pub fn merge<K: Ord, V: Copy + Default + PartialEq>(
    mut entries: Vec<(K, V)>,
    sum: impl Fn(V, V) -> Option<V>,
) -> Option<Vec<(K, V)>> {
    entries.sort_by(|a, b| a.0.cmp(&b.0));
    let mut merged = Vec::<(K, V)>::new();
    for (key, value) in entries {
        match merged.last_mut() {
            Some(last) if last.0 == key => last.1 = sum(last.1, value)?,
            _ => merged.push((key, value)),
        }
    }
    merged.retain(|(_, value)| *value != V::default());
    Some(merged)
}

fn exact_sum(a: f64, b: f64) -> Option<f64> {
    Some(a + b).filter(|sum| sum - a == b && sum - b == a)
}

fn exact_product(a: f64, b: f64) -> Option<f64> {
    // Far above the subnormals, the error of a product is a double too.
    let is_exact = |product: f64| product.abs() > 1e-250 && a.mul_add(b, -product) == 0.0;
    Some(a * b).filter(|&product| a.abs() == 1.0 || b.abs() == 1.0 || is_exact(product))
}
