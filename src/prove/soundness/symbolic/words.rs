//! Symbolic integers.
//!
//! Sums, products and left shifts are multiplied out, modulo the width. So are bitwise operations,
//! as polynomials in which exclusive or adds and `and` multiplies. Anything else is an unknown
//! function, so a rule that mixes the two kinds, or shifts right, is seldom proved.

use itertools::Itertools;

use super::Origin;
use super::facts::{Facts, Question};
use crate::float::{Flags, Int, IntOp};
use crate::prove::soundness::algebra::{Interner, Poly, merge};
use crate::source::index;

index! { NodeId }

const MAX_TERMS: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Word {
    node: NodeId,
    pub width: u16,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Ring {
    Arithmetic,
    Bitwise,
}

/// Products in order, each with its coefficient.
type Terms = Vec<(Vec<Word>, i64)>;

#[derive(Clone, PartialEq, Eq, Hash)]
enum Node {
    Constant(i64),
    Input(Origin),
    /// An integral float, and whether it is negated.
    Magnitude(Poly, bool),
    Sum(Ring, Terms),
    Apply(IntOp, Word, Word),
}

#[derive(Default)]
pub struct Words(Interner<NodeId, Node>);

impl Words {
    fn word(&mut self, node: Node, width: u16) -> Word {
        Word { node: self.0.intern(node), width }
    }

    pub fn constant(&mut self, width: u16, value: i64) -> Word {
        self.word(Node::Constant(Int::wrap(width, value.into()).value), width)
    }

    pub fn input(&mut self, origin: Origin, width: u16) -> Word {
        self.word(Node::Input(origin), width)
    }

    pub fn of_magnitude(&mut self, magnitude: Poly, negative: bool, width: u16) -> Word {
        self.word(Node::Magnitude(magnitude, negative), width)
    }

    pub fn as_constant(&self, word: Word) -> Option<Int> {
        let Node::Constant(value) = *self.0.get(word.node) else { return None };
        Some(Int { width: word.width, value })
    }

    pub fn compute(
        &mut self,
        facts: &mut Facts,
        op: IntOp,
        [a, b]: [Word; 2],
        width: u16,
        flags: Flags,
    ) -> Option<Word> {
        let [a, b] = [a, b].map(|word| self.decided(facts, word));
        if let (Some(a), Some(b)) = (self.as_constant(a), self.as_constant(b)) {
            return op.apply(a, b, width, flags).map(|result| self.constant(width, result.value));
        }
        if op.compares() {
            let holds = self.compare(facts, op, a, b);
            return Some(self.constant(1, holds.into()));
        }
        let (shifts, limit) = (matches!(op, IntOp::Shl | IntOp::Lshr | IntOp::Ashr), width.into());
        let limit = self.constant(width, limit);
        if shifts && !self.compare(facts, IntOp::Ult, b, limit) {
            return None;
        }
        let commutes = matches!(op, IntOp::Add | IntOp::Mul | IntOp::Umulh | IntOp::Smulh);
        let (a, b) = if commutes { (a.min(b), a.max(b)) } else { (a, b) };
        let violated =
            flags.iter().any(|flag| facts.holds(Question::Violates(flag, op, a, b, width)));
        (!violated).then(|| self.simplify(op, a, b, width))
    }

    /// A constant, for a word of one bit or one that has been found equal to a constant.
    fn decided(&mut self, facts: &mut Facts, word: Word) -> Word {
        if word.width > 1 {
            return facts
                .constants
                .iter()
                .find(|(known, _)| *known == word)
                .map_or(word, |it| it.1);
        }
        let zero = self.constant(1, 0);
        let is_zero = self.compare(facts, IntOp::Eq, word, zero);
        self.constant(1, (!is_zero).into())
    }

    pub fn compare(&mut self, facts: &mut Facts, op: IntOp, a: Word, b: Word) -> bool {
        if let (Some(a), Some(b)) = (self.as_constant(a), self.as_constant(b)) {
            return op.apply(a, b, 1, Flags::empty()).is_some_and(|holds| holds.value != 0);
        }
        let (low, high) = (a.min(b), a.max(b));
        let is_equal = a == b || facts.holds(Question::Holds(IntOp::Eq, low, high));
        if is_equal && a != b {
            let orders = [(a, b), (b, a)].into_iter();
            facts.constants.extend(orders.filter(|&(_, value)| self.as_constant(value).is_some()));
        }
        if is_equal || op == IntOp::Eq {
            return is_equal && op == IntOp::Eq;
        }
        facts.holds(Question::Holds(op, low, high)) == (a == low)
    }

    fn simplify(&mut self, op: IntOp, a: Word, b: Word, width: u16) -> Word {
        use Ring::{Arithmetic, Bitwise};
        let (amount, inner) = (self.as_constant(b).map(|b| b.value), self.0.get(a.node).clone());
        let simpler = match (op, inner) {
            (IntOp::Add, _) => self.add(Arithmetic, a, b),
            (IntOp::Mul, _) => self.multiply(Arithmetic, a, b),
            (IntOp::Xor, _) => self.add(Bitwise, a, b),
            (IntOp::And, _) => self.multiply(Bitwise, a, b),
            (IntOp::Sub, _) => {
                let minus_one = self.constant(width, -1);
                self.multiply(Arithmetic, b, minus_one).and_then(|b| self.add(Arithmetic, a, b))
            }
            (IntOp::Or, _) => (self.add(Bitwise, a, b).zip(self.multiply(Bitwise, a, b)))
                .and_then(|(either, both)| self.add(Bitwise, either, both)),
            (IntOp::Shl, _) => {
                let one = self.constant(width, 1);
                let power =
                    amount.map_or(Node::Apply(op, one, b), |amount| Node::Constant(1 << amount));
                let power = self.word(power, width);
                self.multiply(Arithmetic, a, power)
            }
            (IntOp::Lshr | IntOp::Ashr, _) => (amount == Some(0)).then_some(a),
            (IntOp::Bitreverse, Node::Apply(IntOp::Bitreverse, x, _)) => Some(x),
            (IntOp::Zext | IntOp::Sext, _) if a.width == width => Some(a),
            // Widening can be skipped if its bits are dropped again, or if more of the same follow.
            (IntOp::Zext | IntOp::Sext, Node::Apply(first, x, _))
                if first.resizes() && x.width < a.width && (width < a.width || first == op) =>
            {
                Some(self.simplify(first, x, x, width))
            }
            _ => None,
        };
        simpler.unwrap_or_else(|| self.word(Node::Apply(op, a, b), width))
    }

    fn terms(&self, ring: Ring, word: Word) -> Terms {
        match self.0.get(word.node) {
            Node::Constant(value) => vec![(Vec::new(), *value)],
            Node::Sum(own, terms) if *own == ring => terms.clone(),
            _ => vec![(vec![word], ring.one())],
        }
    }

    fn add(&mut self, ring: Ring, a: Word, b: Word) -> Option<Word> {
        self.sum(ring, [self.terms(ring, a), self.terms(ring, b)].concat(), a.width)
    }

    fn multiply(&mut self, ring: Ring, a: Word, b: Word) -> Option<Word> {
        let products = itertools::iproduct!(self.terms(ring, a), self.terms(ring, b));
        let products = products.map(|((x, c), (y, d))| {
            let factors = x.into_iter().merge(y);
            match ring {
                Ring::Arithmetic => (factors.collect(), c.wrapping_mul(d)),
                Ring::Bitwise => (factors.dedup().collect(), c & d),
            }
        });
        self.sum(ring, products.collect(), a.width)
    }

    /// Nothing if the result is too long.
    fn sum(&mut self, ring: Ring, terms: Terms, width: u16) -> Option<Word> {
        let wrap = |value: i64| Int::wrap(width, value.into()).value;
        let add =
            |a: i64, b| Some(if ring == Ring::Bitwise { a ^ b } else { wrap(a.wrapping_add(b)) });
        let terms = merge(terms.into_iter().map(|(factors, c)| (factors, wrap(c))).collect(), add)?;
        match &terms[..] {
            [] => Some(self.constant(width, 0)),
            [(factors, value)] if factors.is_empty() => Some(self.constant(width, *value)),
            [(factors, c)] if factors.len() == 1 && *c == ring.one() => Some(factors[0]),
            _ if terms.len() > MAX_TERMS || terms.iter().any(|term| term.0.len() > MAX_TERMS) => {
                None
            }
            _ => Some(self.word(Node::Sum(ring, terms), width)),
        }
    }
}

impl Ring {
    fn one(self) -> i64 {
        if self == Ring::Bitwise { -1 } else { 1 }
    }
}
