//! What guards and computed constants come to when the constants in them are symbols.
//!
//! The prover sees one lane. A test of a vector has a value only if all lanes agree, so that lane
//! speaks for it. Equality is the exception: it is false if any lane differs. Whatever is not
//! understood has no value, and a claim must then hold either way.

use std::cmp::Ordering;

use super::claim::Claim;
use super::evaluate::{Inputs, lift};
use super::proof::Symbols;
use super::symbolic::{Symbolic, Word};
use crate::float::{
    Classes, DenormalMode, Domain, Exact, Flags, Float, IntOp, Method, NszReading, Scalar, Sort,
    Stage, Value as Lane,
};
use crate::ir::Element;
use crate::lang::eval::decide;
use crate::lang::{BinaryOp, Builtin, Expr, ExprKind, Number, Query, UnaryOp, Value, VarId};

/// Combines the values of the tests in a guard. No value means that it could go either way.
pub fn combine(guard: &Expr, test: &mut impl FnMut(&Expr) -> Option<bool>) -> Option<bool> {
    match &guard.kind {
        ExprKind::Value(Value::Bool(truth)) => Some(*truth),
        ExprKind::Unary(UnaryOp::Not, operand) => combine(operand, test).map(|truth| !truth),
        ExprKind::Binary(op @ (BinaryOp::And | BinaryOp::Or), pair) => {
            decide(*op == BinaryOp::Or, pair.iter().map(|operand| combine(operand, test)))
        }
        ExprKind::If(parts) => match combine(&parts[0], test) {
            Some(truth) => combine(&parts[if truth { 1 } else { 2 }], test),
            None => combine(&parts[1], test).filter(|&yes| combine(&parts[2], test) == Some(yes)),
        },
        _ => test(guard),
    }
}

pub struct Guard<'a> {
    pub claim: &'a Claim<'a>,
    pub domain: &'a mut Symbolic,
    pub lane: Word,
}

/// Tests.
impl Guard<'_> {
    pub fn truth(&mut self, guard: &Expr) -> Option<bool> {
        combine(guard, &mut |test| self.test(test))
    }

    fn test(&mut self, test: &Expr) -> Option<bool> {
        match &test.kind {
            ExprKind::Query(query, arguments) => self.query(*query, arguments),
            ExprKind::Builtin(builtin, arguments) => {
                let x = self.number(arguments.first()?, None)?;
                self.classify(*builtin, x)
            }
            ExprKind::Binary(BinaryOp::In, pair) => {
                let Some(Value::List(items)) = pair[1].value() else { return None };
                let x = self.number(&pair[0], None)?;
                let is_among = decide(
                    true,
                    items.iter().map(|item| {
                        let item = self.value(item, sort_of(x))?;
                        self.compare(BinaryOp::Equal, x, item)
                    }),
                );
                self.in_all_lanes(test, is_among?)
            }
            ExprKind::Binary(op, pair) => {
                let (a, b) = self.pair(pair)?;
                let is_negated = *op == BinaryOp::NotEqual;
                let here = self.compare(if is_negated { BinaryOp::Equal } else { *op }, a, b)?;
                let is_equality = is_negated || *op == BinaryOp::Equal;
                if is_equality {
                    Some(self.in_all_lanes(test, here)? != is_negated)
                } else {
                    Some(here)
                }
            }
            _ => None,
        }
    }

    /// An equality that holds in this lane may fail in another.
    fn in_all_lanes(&self, test: &Expr, here: bool) -> Option<bool> {
        let is_scalar =
            |id: VarId| self.claim.lane_count(self.claim.rule.variables[id].shape) == Some(1);
        (!here || test.walk().filter_map(variable).all(is_scalar)).then_some(here)
    }

    fn query(&mut self, query: Query, arguments: &[Expr]) -> Option<bool> {
        match (query, arguments) {
            (Query::NszFreesResult, _) => Some(self.domain.nsz_reading() == NszReading::Result),
            (Query::FunctionFlag, [name]) => {
                let Some(Value::Text(name)) = name.value() else { return None };
                // Every instruction then has the flag, though they can all have it without.
                let lacks =
                    Flags::from_word(name.as_str())?.iter().any(|flag| !self.domain.inherits(flag));
                lacks.then_some(false)
            }
            (Query::FlushesDenormals, [subject]) => {
                let format = self
                    .claim
                    .sort(self.claim.rule.variables[variable(subject)?].shape)
                    .format()?;
                let flushes =
                    |stage| self.domain.denormal_mode(format, stage) == DenormalMode::PreserveSign;
                // It is false, too, where the mode is dynamic and turns out to flush.
                (![Stage::Input, Stage::Output].into_iter().all(flushes)).then_some(false)
            }
            _ => None,
        }
    }

    fn classify(&mut self, builtin: Builtin, x: Lane<Symbolic>) -> Option<bool> {
        let domain = &mut *self.domain;
        Some(match (builtin, x) {
            (Builtin::IsNegative, Scalar::Float(x)) => domain.is_negative(x),
            (Builtin::IsZero, Scalar::Float(x)) => domain.is(x, Classes::ZERO),
            (Builtin::IsNan, Scalar::Float(x)) => domain.is(x, Classes::NAN),
            (Builtin::IsInf, Scalar::Float(x)) => domain.is(x, Classes::INFINITE),
            (Builtin::IsSubnormal, Scalar::Float(x)) => domain.is(x, Classes::SUBNORMAL),
            (Builtin::HasExactInverse, Scalar::Float(x)) => domain.has_exact_inverse(x),
            (Builtin::IsZero, Scalar::Int(n)) => !domain.is_true(n),
            (Builtin::IsNegative, Scalar::Int(n)) => {
                let zero = domain.int(n.width, 0);
                domain.holds(IntOp::Slt, n, zero)
            }
            _ => return None,
        })
    }

    fn compare(&mut self, op: BinaryOp, a: Lane<Symbolic>, b: Lane<Symbolic>) -> Option<bool> {
        let test = match op {
            // NaNs are equal by their payloads, which the prover does not follow.
            BinaryOp::Equal => {
                let is_same = self.domain.same(a, b);
                let is_nan = is_same && a.float().is_some_and(|a| self.domain.is(a, Classes::NAN));
                return (!is_nan).then_some(is_same);
            }
            BinaryOp::Less => Ordering::is_lt,
            BinaryOp::LessOrEqual => Ordering::is_le,
            BinaryOp::Greater => Ordering::is_gt,
            BinaryOp::GreaterOrEqual => Ordering::is_ge,
            _ => return None,
        };
        let order = match (a, b) {
            (Scalar::Float(a), Scalar::Float(b)) => self.domain.order(a, b),
            (Scalar::Int(a), Scalar::Int(b)) if self.domain.holds(IntOp::Eq, a, b) => {
                Some(Ordering::Equal)
            }
            (Scalar::Int(a), Scalar::Int(b)) if self.domain.holds(IntOp::Slt, a, b) => {
                Some(Ordering::Less)
            }
            _ => Some(Ordering::Greater),
        };
        Some(order.is_some_and(test))
    }
}

/// Numbers.
impl Guard<'_> {
    /// The value of a computed constant, if the rule fires at all.
    pub fn constant(&mut self, expr: &Expr, sort: Sort) -> Option<Lane<Symbolic>> {
        match (self.number(expr, Some(sort))?, sort) {
            (Scalar::Float(x), Sort::Float(format)) if !self.domain.is(x, Classes::NAN) => {
                Some(Scalar::Float(Symbolic::recast(x, format)))
            }
            (value, _) => (sort_of(value) == Some(sort)).then_some(value),
        }
    }

    /// A plain number takes the sort `beside`.
    fn number(&mut self, expr: &Expr, beside: Option<Sort>) -> Option<Lane<Symbolic>> {
        if let Some(variable) = variable(expr) {
            self.claim.rule.named(variable).is_none().then_some(())?;
            let value = Symbols(self.claim).variable(self.domain, variable, self.lane);
            return Some(value).filter(|value| !value.is_poison());
        }
        match &expr.kind {
            ExprKind::Value(value) => self.value(value, beside),
            ExprKind::Unary(op, operand) => match (op, self.number(operand, None)?) {
                (UnaryOp::Negate, Scalar::Float(x)) => Some(Scalar::Float(-x)),
                (_, Scalar::Int(n)) => {
                    let from =
                        self.domain.int(n.width, if *op == UnaryOp::Negate { 0 } else { -1 });
                    let op =
                        if *op == UnaryOp::Negate { BinaryOp::Subtract } else { BinaryOp::BitXor };
                    self.arithmetic(op, Scalar::Int(from), Scalar::Int(n))
                }
                _ => None,
            },
            ExprKind::Builtin(Builtin::Abs, arguments) => {
                Some(Scalar::Float(Symbolic::abs(self.number(&arguments[0], None)?.float()?)))
            }
            ExprKind::Binary(op, pair) => {
                let (a, b) = self.pair(pair)?;
                self.arithmetic(*op, a, b)
            }
            ExprKind::If(parts) => {
                let branch = if self.truth(&parts[0])? { 1 } else { 2 };
                self.number(&parts[branch], beside)
            }
            _ => None,
        }
    }

    /// Only a number that has the same value at the sort, read either way, is understood.
    fn value(&mut self, value: &Value, sort: Option<Sort>) -> Option<Lane<Symbolic>> {
        let Value::Number(number) = *value else { return None };
        let element = match sort? {
            Sort::Float(format) => Element::Float(format),
            Sort::Int(width) => Element::Int(width),
        };
        self.domain.mention(number.to_f64());
        let datum = number.at(element)?.datum(element)?;
        let is_same = datum.int().is_none_or(|int| Number::Int(int.value) == number);
        is_same.then(|| lift(self.domain, datum))
    }

    fn pair(&mut self, [a, b]: &[Expr; 2]) -> Option<(Lane<Symbolic>, Lane<Symbolic>)> {
        let swapped = matches!(a.value(), Some(Value::Number(_)));
        let first = self.number(if swapped { b } else { a }, None)?;
        let second = self.number(if swapped { a } else { b }, sort_of(first))?;
        (sort_of(first) == sort_of(second)).then_some(if swapped {
            (second, first)
        } else {
            (first, second)
        })
    }

    fn arithmetic(
        &mut self,
        op: BinaryOp,
        a: Lane<Symbolic>,
        b: Lane<Symbolic>,
    ) -> Option<Lane<Symbolic>> {
        let (Scalar::Float(x), Scalar::Float(y)) = (a, b) else {
            let (a, b) = (a.int()?, b.int()?);
            return self
                .domain
                .compute(op.on_ints()?, a, b, a.width, Flags::empty())
                .map(Scalar::Int);
        };
        if self.domain.is(x, Classes::NAN) || self.domain.is(y, Classes::NAN) {
            return self.some_nan(op, a, b);
        }
        let exact = op.on_floats(Exact::Float(0), Exact::Float(1))?;
        let result = self.domain.round(&exact, &[a, b], Symbolic::format(x), Method::NEAREST);
        if self.domain.is(result, Classes::NAN) {
            self.some_nan(op, a, b)
        } else {
            Some(Scalar::Float(result))
        }
    }

    /// A quiet NaN whose sign is not known.
    fn some_nan(
        &mut self,
        op: BinaryOp,
        a: Lane<Symbolic>,
        b: Lane<Symbolic>,
    ) -> Option<Lane<Symbolic>> {
        let sort = sort_of(a)?;
        let sign = self.domain.unknown(format!("{op:?}").into(), &[a, b], sort).float()?;
        let nan = self.domain.float(Float::nan(sort.format()?));
        Some(Scalar::Float(Symbolic::copy_sign(nan, sign)))
    }
}

pub fn variable(expr: &Expr) -> Option<VarId> {
    match expr.kind {
        ExprKind::Variable(variable) => Some(variable),
        ExprKind::Value(Value::Subject(variable)) => Some(VarId::from_raw(variable)),
        _ => None,
    }
}

fn sort_of(value: Lane<Symbolic>) -> Option<Sort> {
    match value {
        Scalar::Poison => None,
        Scalar::Float(x) => Some(Sort::Float(Symbolic::format(x))),
        Scalar::Int(n) => Some(Sort::Int(n.width)),
    }
}
