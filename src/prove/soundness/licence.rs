//! Decides whether fast-math flags license a rule that changes how its result is rounded.
//!
//! `contract` is exact: the prover runs as usual, and a product that feeds a sum may go unrounded.
//! The other flags license a rule whose sides are the same expression over the reals, when each
//! instruction that lacks the flag is kept as an unknown function. They do not license a rule whose
//! sides round alike, as those of `x - x => 0` do: that one is about special values, and needs other
//! flags.

use itertools::Itertools;

use super::algebra::{Algebra, Poly};
use super::claim::{Claim, VALUE_FLAGS};
use super::guard::variable;
use crate::float::{Arithmetic, Exact, Flags, Function, Meaning, Method, Primitive, Term};
use crate::ir::{Element, OpId};
use crate::lang::{Expr, ExprKind, Op, Pattern, PatternKind, UnaryOp, Value, VarId};
use crate::source::Span;

/// Whether one of the operator's roundings is of something that passes the test.
fn rounds(op: &Op, test: impl Fn(Method, &Exact) -> bool) -> bool {
    let is_match =
        |it: &Primitive| matches!(it, Primitive::Round(method, exact) if test(*method, exact));
    op.meaning.as_ref().is_some_and(|meaning| meaning.uses(is_match))
}

fn does(op: &Op, wanted: Arithmetic) -> bool {
    rounds(op, |_, exact| matches!(exact, Exact::Binary(arithmetic, _) if *arithmetic == wanted))
}

fn has(pattern: &Pattern, flag: Flags) -> bool {
    pattern.application().is_some_and(|application| application.flags.contains(flag))
}

/// Whether the operator only negates or widens, so that a licence reaches through it.
fn is_passive(claim: &Claim, pattern: &Pattern) -> bool {
    let (Some(op), Some(application)) = (claim.op(pattern), pattern.application()) else {
        return false;
    };
    let format = |pattern: &Pattern| claim.sort(pattern.shape).format();
    match op.meaning.as_ref().map(Meaning::terms) {
        Some([Term::Apply(Primitive::Negate, _)]) => application.operands.len() == 1,
        Some([Term::Apply(Primitive::Round(Method::Ieee(_), Exact::Float(_)), _)]) => {
            let widens = format(pattern).zip(format(&application.operands[0]));
            widens.is_some_and(|(to, from)| to.includes(from))
        }
        _ => false,
    }
}

/// The matched instructions with `flag` that read one another, as pairs of user and operand.
fn neighbours<'a>(claim: &Claim<'a>, flag: Flags) -> Vec<(&'a Pattern, &'a Pattern)> {
    let operands = |pattern: &'a Pattern| pattern.application().map_or(&[][..], |it| &it.operands);
    let is_flagged = |it: &Pattern| has(it, flag) && claim.op(it).is_some_and(|op| op.arithmetic);
    let mut pairs = Vec::new();
    for user in claim.left.walk().filter(|user| is_flagged(user) && !is_passive(claim, user)) {
        for mut operand in operands(user) {
            while is_passive(claim, operand) {
                operand = &operands(operand)[0];
            }
            pairs.extend(is_flagged(operand).then_some((user, operand)));
        }
    }
    pairs
}

/// The products that `contract` lets a sum read unrounded.
pub fn contractible<'a>(claim: &Claim<'a>) -> Vec<&'a Pattern> {
    let only_does = |pattern: &Pattern, this, that| {
        let is_plain = |op: &Op| !does(op, that) && !rounds(op, |_, exact| is_fused(exact));
        claim.op(pattern).is_some_and(|op| does(op, this) && is_plain(op))
    };
    let fuses = |&(sum, product): &(&Pattern, &Pattern)| {
        only_does(sum, Arithmetic::Add, Arithmetic::Mul)
            && only_does(product, Arithmetic::Mul, Arithmetic::Add)
    };
    neighbours(claim, Flags::CONTRACT)
        .into_iter()
        .filter(fuses)
        .map(|(_, product)| product)
        .collect()
}

fn is_fused(exact: &Exact) -> bool {
    let Exact::Binary(Arithmetic::Add, terms) = exact else { return false };
    terms.iter().any(|mut term| {
        while let Exact::Unary(Function::Neg, inner) = term {
            term = inner;
        }
        matches!(term, Exact::Binary(Arithmetic::Mul, _))
    })
}

/// Every matched instruction that some flag lets round differently.
pub fn loosened<'a>(claim: &Claim<'a>) -> Vec<&'a Pattern> {
    let regrouped = neighbours(claim, Flags::REASSOC).into_iter().flat_map(<[_; 2]>::from);
    let is_alone = |it: &&Pattern| {
        claim.op(it).is_some_and(|op| {
            has(it, Flags::ARCP) && does(op, Arithmetic::Div)
                || has(it, Flags::AFN) && is_function(op)
        })
    };
    regrouped.chain(claim.left.walk().filter(is_alone)).chain(contractible(claim)).collect()
}

/// Whether it is more than sums and products, so that `afn` lets it be approximated.
fn is_function(op: &Op) -> bool {
    rounds(op, |_, exact| match exact {
        Exact::Unary(function, _) => function.to_integral().is_none(),
        Exact::Binary(arithmetic, _) => *arithmetic == Arithmetic::Div,
        _ => false,
    })
}

/// The flags that the matched arithmetic has in common.
fn common_flags(claim: &Claim) -> Flags {
    let arithmetic = claim.left.walk().filter(|it| claim.op(it).is_some_and(|op| op.arithmetic));
    let flags = arithmetic.filter_map(Pattern::application).map(|application| application.flags);
    flags.reduce(Flags::intersection).unwrap_or(claim.inherited().0)
}

fn written_flags(pattern: &Pattern) -> Flags {
    pattern.walk().filter_map(Pattern::application).map(|application| application.flags).collect()
}

/// Licences that the rule writes on new arithmetic though no matched instruction has them.
pub fn gained(claim: &Claim) -> Flags {
    let arithmetic = claim.right.walk().filter(|it| claim.op(it).is_some_and(|op| op.arithmetic));
    let written: Flags = arithmetic.filter_map(Pattern::application).map(|it| it.flags).collect();
    (written & Flags::LICENCES) - written_flags(claim.matched)
}

/// The flags under which the two sides are one expression over the reals, if there are any.
pub fn algebraic(claim: &Claim) -> Option<Flags> {
    let adds_promises = !common_flags(claim).contains(written_flags(&claim.right) & VALUE_FLAGS);
    if adds_promises || Reals::agree(claim, Flags::empty()) {
        return None;
    }
    let count = |side: &Pattern, test: &dyn Fn(&Pattern, &Op) -> bool| {
        side.walk().filter(|it| claim.op(it).is_some_and(|op| test(it, op))).count()
    };
    let change = |test: &dyn Fn(&Pattern, &Op) -> bool| {
        count(&claim.right, test).cmp(&count(claim.left, test))
    };
    let inverts = |it: &Pattern, op: &Op| {
        let dividend = it.application().and_then(|it| it.operands.first());
        does(op, Arithmetic::Div)
            && matches!(dividend.map(|it| &it.kind), Some(PatternKind::Literal(_)))
    };
    let mut regrouping = Flags::REASSOC;
    regrouping
        .set(Flags::CONTRACT, change(&|_, op| rounds(op, |_, exact| is_fused(exact))).is_gt());
    regrouping.set(Flags::ARCP, change(&inverts).is_gt() || turns_division_into_product(claim));
    let approximates =
        change(&|_, op| rounds(op, |method, _| matches!(method, Method::Approximate(_))));
    let candidates =
        [Flags::ARCP, regrouping].into_iter().chain(approximates.is_gt().then_some(Flags::AFN));
    candidates.into_iter().find(|&flags| Reals::agree(claim, flags))
}

/// Whether some divisor on the left is divided by no longer, and does not simply cancel.
fn turns_division_into_product(claim: &Claim) -> bool {
    let count = |side: &Pattern, arithmetic| {
        side.walk().filter(|it| claim.op(it).is_some_and(|op| does(op, arithmetic))).count()
    };
    let change = |arithmetic| count(&claim.right, arithmetic).cmp(&count(claim.left, arithmetic));
    change(Arithmetic::Div).is_lt() && change(Arithmetic::Mul).is_gt()
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Atom {
    Variable(VarId),
    /// Something that is equal only to itself.
    Other(Span),
    /// An instruction that is taken as it is.
    Kept(OpId, Element, Vec<Poly>),
    Rounded(Poly),
    Function(Function, Poly),
    /// Under `arcp`, a rounded product or reciprocal.
    Product([Poly; 2]),
    Reciprocal(Poly),
}

/// Reads the sides of a claim as polynomials over the reals.
struct Reals<'a> {
    claim: &'a Claim<'a>,
    algebra: Algebra<Atom>,
    /// The flags that make a matched instruction exact. With none, each rounding is an unknown function.
    licence: Flags,
    /// The matched instructions that lack the licence. The right side must keep them.
    kept: Vec<Poly>,
}

impl Reals<'_> {
    fn agree(claim: &Claim, licence: Flags) -> bool {
        let mut reals = Reals { claim, algebra: Algebra::default(), licence, kept: Vec::new() };
        let left = reals.pattern(claim.left, true);
        left == reals.pattern(&claim.right, false)
    }

    fn pattern(&mut self, pattern: &Pattern, is_matched: bool) -> Poly {
        let real = match &pattern.kind {
            PatternKind::Variable(variable, _) => Some(match self.claim.rule.named(*variable) {
                Some(named) => self.pattern(named, true),
                None => self.algebra.atom(Atom::Variable(*variable)),
            }),
            PatternKind::Literal(number) => self.constant(number.to_f64()),
            PatternKind::Computed(expr) => self.computed(expr),
            PatternKind::Apply(application) => {
                let operands = application
                    .operands
                    .iter()
                    .map(|it| self.pattern(it, is_matched))
                    .collect_vec();
                let element = self.claim.element(pattern.shape);
                let whole =
                    self.algebra.atom(Atom::Kept(application.op, element, operands.clone()));
                let is_open = is_passive(self.claim, pattern)
                    || if is_matched {
                        has(pattern, self.licence)
                    } else {
                        !self.kept.contains(&whole)
                    };
                let real = is_open.then(|| self.open(pattern, &operands, is_matched)).flatten();
                self.kept.extend(real.is_none().then_some(whole));
                Some(real.unwrap_or(whole))
            }
        };
        real.unwrap_or_else(|| self.algebra.atom(Atom::Other(pattern.span)))
    }

    /// What an instruction computes. A new one must round to nearest at the precision of the result,
    /// unless `afn` is the licence.
    fn open(&mut self, pattern: &Pattern, operands: &[Poly], is_matched: bool) -> Option<Poly> {
        let Some(Meaning::Lanewise(term)) = &self.claim.op(pattern)?.meaning else { return None };
        let format = |pattern: &Pattern| self.claim.sort(pattern.shape).format();
        let is_precise = format(pattern)
            .zip(format(self.claim.left))
            .is_some_and(|(own, root)| own.includes(root));
        let is_conversion =
            pattern.application()?.operands.iter().any(|it| format(it) != format(pattern));
        let is_understood =
            is_passive(self.claim, pattern) || !is_conversion && (is_matched || is_precise);
        is_understood.then(|| self.term(term, operands))?
    }

    fn constant(&mut self, value: f64) -> Option<Poly> {
        value.is_finite().then(|| self.algebra.constant(value))
    }

    fn term(&mut self, term: &Term, operands: &[Poly]) -> Option<Poly> {
        match term {
            Term::Operand(position) => Some(operands[*position]),
            Term::Real(value) => self.constant(*value),
            Term::Either(terms) => self
                .term(&terms[0], operands)
                .filter(|&first| self.term(&terms[1], operands) == Some(first)),
            Term::Apply(Primitive::Negate, terms) => {
                self.term(&terms[0], operands).map(|x| self.algebra.negate(x))
            }
            Term::Apply(Primitive::Round(method, exact), terms) => {
                let leaves: Vec<_> =
                    terms.iter().map(|term| self.term(term, operands)).collect::<Option<_>>()?;
                let is_nearest = *method == Method::NEAREST || self.licence == Flags::AFN;
                let real = self.exact(exact, &leaves).filter(|_| is_nearest)?;
                Some(if self.licence.is_empty() { self.rounded(real) } else { real })
            }
            _ => None,
        }
    }

    fn rounded(&mut self, real: Poly) -> Poly {
        let (magnitude, is_negated) = self.algebra.unsigned(real);
        if self.algebra.as_atom(magnitude).is_some()
            || self.algebra.as_constant(magnitude).is_some()
        {
            return real;
        }
        let rounded = self.algebra.atom(Atom::Rounded(magnitude));
        if is_negated { self.algebra.negate(rounded) } else { rounded }
    }

    fn exact(&mut self, exact: &Exact, leaves: &[Poly]) -> Option<Poly> {
        match exact {
            Exact::Float(leaf) => Some(leaves[*leaf]),
            Exact::Real(value) => self.constant(*value),
            Exact::Int(..) | Exact::Pow2(_) => None,
            Exact::Unary(Function::Neg, x) => self.exact(x, leaves).map(|x| self.algebra.negate(x)),
            Exact::Unary(function, x) => {
                self.exact(x, leaves).map(|x| self.algebra.atom(Atom::Function(*function, x)))
            }
            Exact::Binary(arithmetic, pair) => {
                let (a, b) = (self.exact(&pair[0], leaves)?, self.exact(&pair[1], leaves)?);
                match arithmetic {
                    Arithmetic::Add if self.licence != Flags::ARCP => Some(self.algebra.add(a, b)),
                    Arithmetic::Mul => Some(self.product(a, b)),
                    Arithmetic::Div if self.algebra.as_constant(b) != Some(0.0) => {
                        let reciprocal = self.reciprocal(b);
                        Some(self.product(a, reciprocal))
                    }
                    _ => None,
                }
            }
        }
    }

    /// `arcp` does not let products be regrouped.
    fn product(&mut self, a: Poly, b: Poly) -> Poly {
        let is_unit = |x| self.algebra.as_constant(x).is_some_and(|x| x.abs() == 1.0);
        if self.licence != Flags::ARCP || is_unit(a) || is_unit(b) {
            return self.algebra.multiply(a, b);
        }
        self.algebra.atom(Atom::Product([a.min(b), a.max(b)]))
    }

    /// Under `arcp`, the reciprocal of `b / c` is `c / b`.
    fn reciprocal(&mut self, x: Poly) -> Poly {
        if self.licence != Flags::ARCP {
            return self.algebra.invert(x);
        }
        let inverted = |x| {
            if let Some(&Atom::Reciprocal(of)) = self.algebra.as_atom(x) { Some(of) } else { None }
        };
        let quotient = match self.algebra.as_atom(x) {
            Some(&Atom::Product([a, b])) => {
                inverted(b).map(|c| (a, c)).or(inverted(a).map(|c| (b, c)))
            }
            _ => None,
        };
        match (inverted(x), quotient) {
            (Some(original), _) => original,
            (_, Some((dividend, divisor))) => {
                let reciprocal = self.reciprocal(dividend);
                self.product(divisor, reciprocal)
            }
            _ => self.algebra.atom(Atom::Reciprocal(x)),
        }
    }

    fn computed(&mut self, expr: &Expr) -> Option<Poly> {
        match &expr.kind {
            ExprKind::Value(Value::Number(number)) => self.constant(number.to_f64()),
            ExprKind::Unary(UnaryOp::Negate, x) => self.computed(x).map(|x| self.algebra.negate(x)),
            ExprKind::Binary(op, pair) => {
                let leaves = [self.computed(&pair[0])?, self.computed(&pair[1])?];
                let real = self.exact(&op.on_floats(Exact::Float(0), Exact::Float(1))?, &leaves)?;
                Some(if self.licence.is_empty() { self.rounded(real) } else { real })
            }
            _ => variable(expr).map(|variable| self.algebra.atom(Atom::Variable(variable))),
        }
    }
}
