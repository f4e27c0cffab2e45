//! Describes a constant by the answers to a few tests: those that guards and patterns make.

use itertools::Itertools;

use super::cases::Instance;
use super::guards::{Fact, FormulaId, Subject, Vocabulary, mirrored};
use crate::ir::{Constant, Element, Lane, Type};
use crate::lang::eval::{Evaluator, Facts};
use crate::lang::{
    BinaryOp, Builtin, Expr, ExprKind, Number, PatternKind, Query, RuleSet, Subtarget, Value, VarId,
};

/// Each test widens every constant in the system, so only this many are kept.
const MOST_TESTS: usize = 10;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Test {
    Is(Number),
    Satisfies(FormulaId),
}

/// For each test: whether the constant passes, if that is known.
pub type Answers = Vec<Option<bool>>;

pub struct Tests<'a> {
    rules: &'a RuleSet,
    vocabulary: &'a Vocabulary,
    tests: Vec<Test>,
}

struct Hole(Value);

impl Facts for Hole {
    fn variable(&self, _: VarId) -> Option<Value> {
        Some(self.0.clone())
    }

    fn query(&self, _: Query, _: &[Value]) -> Option<Value> {
        None
    }
}

impl<'a> Tests<'a> {
    pub fn new(rules: &'a RuleSet, vocabulary: &'a Vocabulary, instances: &[&Instance]) -> Self {
        let facts =
            instances.iter().flat_map(|instance| instance.conditions.clauses.iter().flatten());
        let formulas = facts.filter_map(|fact| {
            if let Fact::Satisfies(_, formula, _) = fact {
                Some(Test::Satisfies(*formula))
            } else {
                None
            }
        });
        let patterns = instances.iter().flat_map(|instance| rules.rules[instance.rule].left.walk());
        let numbers = patterns.filter_map(|it| {
            if let PatternKind::Literal(number) = it.kind { Some(Test::Is(number)) } else { None }
        });
        let tests = formulas
            .chain(numbers)
            .unique_by(|test| format!("{test:?}"))
            .take(MOST_TESTS)
            .collect();
        Tests { rules, vocabulary, tests }
    }

    pub fn count(&self) -> usize {
        self.tests.len()
    }

    fn apply(&self, formula: FormulaId, value: Value) -> Option<Value> {
        Evaluator::new(self.rules, &Subtarget::default())
            .value(&self.vocabulary.formulas[formula], &Hole(value))
    }

    fn passes(&self, test: Test, ty: Type, constant: &Constant) -> bool {
        match test {
            Test::Is(number) => {
                number.at(ty.element).map(Constant::Splat).as_ref() == Some(constant)
            }
            Test::Satisfies(formula) => {
                self.apply(formula, Value::Constant(ty, constant.clone()))
                    == Some(Value::Bool(true))
            }
        }
    }

    pub fn of_constant(&self, ty: Type, constant: &Constant) -> Answers {
        self.tests.iter().map(|&test| Some(self.passes(test, ty, constant))).collect()
    }

    /// What a clause says about one constant. One that fails a test is not a number that passes it.
    pub fn of_subject(&self, subject: Subject, ty: Type, clause: &[Fact]) -> Answers {
        let said = said_of(subject, clause);
        let answer = |&test: &Test| match test {
            Test::Satisfies(formula) => {
                said.iter().find(|(own, _)| *own == formula).map(|(_, holds)| *holds)
            }
            Test::Is(number) => {
                let contradicts = |lane| {
                    said.iter().any(|&(formula, holds)| {
                        self.passes(Test::Satisfies(formula), ty, &Constant::Splat(lane)) != holds
                    })
                };
                number.at(ty.element).is_none_or(contradicts).then_some(false)
            }
        };
        self.tests.iter().map(answer).collect()
    }

    /// Adds the tests of sign that `mirror` of a matched constant must fail, given those it passed.
    ///
    /// Such a test holds if it does in every lane, and gives one answer for all numbers of one sign,
    /// so trying a number of each sort settles it.
    pub fn add_signs(
        &self,
        answers: &mut Answers,
        variable: VarId,
        mirror: FormulaId,
        ty: Type,
        clause: &[Fact],
    ) {
        let is_sign = |formula: FormulaId| tests_sign(&self.vocabulary.formulas[formula]);
        let passed = said_of(Subject::Matched(variable), clause)
            .into_iter()
            .filter(|&(formula, holds)| holds && is_sign(formula))
            .collect_vec();
        let samples = samples(ty.element).into_iter().map(Constant::Splat);
        let possible = samples.filter(|sample| {
            passed.iter().all(|&(formula, _)| self.passes(Test::Satisfies(formula), ty, sample))
        });
        let results =
            possible.map(|sample| self.apply(mirror, Value::Constant(ty, sample))).collect_vec();
        for (answer, &test) in answers.iter_mut().zip(&self.tests) {
            let fails = |result: &Option<Value>| matches!(result, Some(Value::Constant(_, it)) if !self.passes(test, ty, it));
            if matches!(test, Test::Satisfies(formula) if is_sign(formula))
                && results.iter().all(fails)
            {
                *answer = Some(false);
            }
        }
    }
}

fn said_of(subject: Subject, clause: &[Fact]) -> Vec<(FormulaId, bool)> {
    let about = |fact: &Fact| match *fact {
        Fact::Satisfies(own, formula, holds) if own == subject => Some((formula, holds)),
        _ => None,
    };
    clause.iter().filter_map(about).collect()
}

fn tests_sign(formula: &Expr) -> bool {
    let is_zero =
        |expr: &Expr| matches!(expr.value(), Some(Value::Number(number)) if number.to_f64() == 0.0);
    match &formula.kind {
        ExprKind::Builtin(Builtin::IsNegative | Builtin::IsZero | Builtin::IsNan, operands) => {
            mirrored(&operands[0]).is_some()
        }
        ExprKind::Binary(
            BinaryOp::Less | BinaryOp::LessOrEqual | BinaryOp::Greater | BinaryOp::GreaterOrEqual,
            pair,
        ) => mirrored(&pair[0]).is_some() && is_zero(&pair[1]),
        _ => false,
    }
}

/// One number of each sort. The least integer is its own negation.
fn samples(element: Element) -> Vec<Lane> {
    if let Element::Int(bits) = element {
        let least = i64::MIN >> 64_u16.saturating_sub(bits).min(63);
        return [least, -1, 0, 1].map(|value| Lane::Int(Number::wrap(value, bits))).to_vec();
    }
    let positive =
        [0.0, 1.0, f64::NAN].into_iter().filter_map(|value| Number::Real(value).at(element));
    positive
        .flat_map(
            |lane| if let Lane::Float(x) = lane { [lane, Lane::Float(-x)] } else { [lane; 2] },
        )
        .collect()
}
