//! One case of a proof: the answers given so far to the questions that evaluation has asked.
//!
//! Evaluation is run again for each case. A question that the earlier answers settle gets the answer
//! they imply, and any other gets each of its answers in turn. Every real input therefore follows
//! one of the cases. A case that no input follows can make a proof fail, but never makes it wrong.

use std::cmp::Ordering;

use super::{Atom, Word};
use crate::float::{Choices, Classes, Flags, Format, IntOp, Signedness, Stage};
use crate::lang::VarId;
use crate::prove::soundness::algebra::{Algebra, Poly};

/// A sign bit, as the exclusive or of some unknown bits and, in the lowest place, a constant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Sign(u64);

impl Sign {
    pub const PLUS: Sign = Sign(0);
    pub const MINUS: Sign = Sign(1);

    pub fn of(negative: bool) -> Sign {
        Sign(negative.into())
    }
}

impl std::ops::BitXor for Sign {
    type Output = Sign;

    fn bitxor(self, other: Sign) -> Sign {
        Sign(self.0 ^ other.0)
    }
}

/// A question that is taken to have no bearing on any other.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Question {
    Poison(VarId, Word),
    Inherits(Flags),
    NszFreesResult,
    Mode(Format, Stage),
    /// Whether it is below two to this power.
    Subnormal(Poly, i32),
    HasExactInverse(Poly),
    /// Whether a function that can give zero does.
    Vanishes(Poly),
    /// Whether a magnitude with this sign fits an integer type.
    Fits(Poly, bool, Signedness, u16),
    Holds(IntOp, Word, Word),
    /// Whether this flag makes poison of an operation that gives this many bits.
    Violates(Flags, IntOp, Word, Word, u16),
}

#[derive(Default)]
pub struct Facts {
    choices: Choices,
    answers: Vec<(Question, usize)>,
    /// What some magnitudes can still be. Normal and subnormal always go together here.
    classes: Vec<(Poly, Classes)>,
    /// Whose sign each unknown bit is.
    unknown_signs: Vec<Poly>,
    /// Signs that are plus. None has the highest bit of an earlier one.
    positive: Vec<Sign>,
    /// Pairs of finite magnitudes, the first being the smaller or, if the flag is set, the same.
    ordered: Vec<(Poly, Poly, bool)>,
    /// The sign of differences.
    differences: Vec<(Poly, Ordering)>,
    /// Atoms, each with something equal to put in its place.
    pub replacements: Vec<(Poly, Poly)>,
    /// Integers, each with the constant that it equals.
    pub constants: Vec<(Word, Word)>,
    /// Finite magnitudes that a format holds exactly.
    pub exact: Vec<(Poly, Format)>,
    /// There were more signs than a [`Sign`] has bits.
    pub overflowed: bool,
}

impl Facts {
    /// Forgets this case and goes on to the next, if there is one.
    pub fn advance(&mut self) -> bool {
        self.answers.clear();
        self.classes.clear();
        self.unknown_signs.clear();
        self.positive.clear();
        self.ordered.clear();
        self.differences.clear();
        self.replacements.clear();
        self.constants.clear();
        self.exact.clear();
        self.choices.advance()
    }

    /// Splits into `count` cases, which nothing remembers.
    pub fn split(&mut self, count: usize) -> usize {
        self.choices.pick(count)
    }

    pub fn answer(&mut self, question: Question, count: usize) -> usize {
        if let Some(&(_, answer)) = self.answers.iter().find(|(asked, _)| *asked == question) {
            return answer;
        }
        let answer = self.split(count);
        self.answers.push((question, answer));
        answer
    }

    pub fn holds(&mut self, question: Question) -> bool {
        self.answer(question, 2) == 1
    }

    /// Says what a magnitude can be, unless that has been said. Any other is finite and not zero.
    pub fn introduce(&mut self, magnitude: Poly, classes: Classes) {
        if self.classes.iter().all(|(known, _)| *known != magnitude) {
            self.classes.push((magnitude, classes));
        }
    }

    pub fn is(&mut self, magnitude: Poly, wanted: Classes) -> bool {
        let Some((_, possible)) = self.classes.iter_mut().find(|(known, _)| *known == magnitude)
        else {
            return wanted.contains(Classes::NORMAL);
        };
        let is = possible.intersects(wanted) && (wanted.contains(*possible) || self.choices.flip());
        *possible &= if is { wanted } else { !wanted };
        is
    }

    /// The unknown sign that goes with an atom.
    pub fn sign_of(&mut self, atom: Poly) -> Sign {
        let position =
            self.unknown_signs.iter().position(|&known| known == atom).unwrap_or_else(|| {
                self.unknown_signs.push(atom);
                self.unknown_signs.len() - 1
            });
        self.overflowed |= position >= 63;
        Sign(2 << position.min(62))
    }

    pub fn is_minus(&mut self, mut sign: Sign) -> bool {
        for &known in &self.positive {
            if sign.0 >> known.0.ilog2() & 1 == 1 {
                sign = sign ^ known;
            }
        }
        if sign.0 <= 1 {
            return sign == Sign::MINUS;
        }
        let is_minus = self.choices.flip();
        self.positive.push(sign ^ Sign::of(is_minus));
        is_minus
    }

    /// What to compute with in place of a finite magnitude.
    pub fn replacement(&self, magnitude: Poly) -> Poly {
        let replace =
            |current, &(old, new): &(Poly, Poly)| if current == old { new } else { current };
        self.replacements.iter().fold(magnitude, replace)
    }

    /// The order of two magnitudes that are finite and not zero.
    pub fn order(&mut self, algebra: &mut Algebra<Atom>, a: Poly, b: Poly) -> Ordering {
        let (a, b) = (self.replacement(a), self.replacement(b));
        if let Some(order) = evident_order(algebra, a, b) {
            return order;
        }
        let difference = algebra.subtract(a, b);
        let (difference, flipped) = algebra.unsigned(difference);
        let orient = |order: Ordering| if flipped { order.reverse() } else { order };
        if let Some(&(_, order)) = self.differences.iter().find(|(known, _)| *known == difference) {
            return orient(order);
        }
        let implied = (self.implied_order(algebra, a, b))
            .or_else(|| self.implied_order(algebra, b, a).map(Ordering::reverse));
        let order = implied
            .unwrap_or_else(|| [Ordering::Less, Ordering::Greater, Ordering::Equal][self.split(3)]);
        self.differences.push((difference, orient(order)));
        match order {
            Ordering::Less => self.ordered.push((a, b, false)),
            Ordering::Greater => self.ordered.push((b, a, false)),
            Ordering::Equal => self.equate(algebra, a, b),
        }
        order
    }

    fn equate(&mut self, algebra: &Algebra<Atom>, a: Poly, b: Poly) {
        self.ordered.extend([(a, b, true), (b, a, true)]);
        let is_input = |poly| matches!(algebra.as_atom(poly), Some(Atom::Input(..)));
        let atoms = [(a, b), (b, a)].into_iter().filter(|&(old, _)| algebra.as_atom(old).is_some());
        self.replacements.extend(atoms.max_by_key(|&(old, _)| (!is_input(old), old)));
    }

    /// `Less` or `Equal`, if a chain of known orders leads up from `low` to `high`.
    fn implied_order(
        &self,
        algebra: &mut Algebra<Atom>,
        low: Poly,
        high: Poly,
    ) -> Option<Ordering> {
        let (mut pending, mut used) =
            (vec![(low, Ordering::Equal)], vec![false; self.ordered.len()]);
        let mut rise = |from, to| evident_order(algebra, from, to).filter(|order| order.is_le());
        while let Some((reached, order)) = pending.pop() {
            if let Some(last) = rise(reached, high) {
                return Some(order.then(last));
            }
            for (&(from, to, is_same), used) in self.ordered.iter().zip(&mut used) {
                if let Some(gap) = rise(reached, from).filter(|_| !*used) {
                    *used = true;
                    pending.push((to, if is_same { order.then(gap) } else { Ordering::Less }));
                }
            }
        }
        None
    }
}

fn evident_order(algebra: &mut Algebra<Atom>, a: Poly, b: Poly) -> Option<Ordering> {
    if let (Some(a), Some(b)) = (algebra.as_constant(a), algebra.as_constant(b)) {
        return a.partial_cmp(&b);
    }
    let difference = algebra.subtract(a, b);
    algebra.evident_sign(difference)
}
