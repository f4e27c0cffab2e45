//! Evaluates the guard and the price that one `cost` states.
//!
//! That is slow beside the rest of the combiner, and a function can hold many thousands of distinct
//! instructions. But a price is a function of the few questions that it asks, so each evaluation is
//! kept as a path in a decision tree. A definition called on a literal counts as one question: all
//! the constants that need no more than, say, "is it inline?" then share their paths.

use std::cell::{Cell, RefCell};

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Cost, Source, Supplies};
use crate::combine::catalog::{Catalog, Kind, LiteralId};
use crate::combine::guard::{by_type, class_name};
use crate::combine::program::Program;
use crate::float::Flags;
use crate::lang::eval::Facts;
use crate::lang::{CostRule, DefinitionId, Number, Pattern, PatternKind, Query, Value, VarId};

/// A question with more distinct answers than this is not worth remembering.
const BRANCHES: usize = 32;
/// The subject that stands for the instruction itself. Any other is the position of an operand.
const RESULT: u32 = u32::MAX;

/// An instruction whose price is wanted.
pub struct Priced<'a> {
    pub program: &'a Program<'a>,
    pub catalog: &'a Catalog,
    pub kind: &'a Kind,
    pub supplies: &'a Supplies,
}

#[derive(Clone, PartialEq)]
enum Question {
    Query(Query, SmallVec<[Value; 2]>),
    /// A definition, called on an operand that is a literal.
    Call(DefinitionId, u32),
}

/// The prices that one cost has given to one kind of instruction.
#[derive(Default)]
pub struct Decision(Branch);

#[derive(Default)]
enum Branch {
    #[default]
    Unexplored,
    Ask(Question, Vec<(Option<Value>, Branch)>),
    Price(Option<Cost>),
}

/// What definitions have given for literals.
#[derive(Default)]
pub struct Calls(RefCell<FxHashMap<(DefinitionId, LiteralId), Option<Value>>>);

/// One evaluation, and the questions that it asks.
struct Inquiry<'a> {
    priced: &'a Priced<'a>,
    operands: &'a [Pattern],
    calls: &'a Calls,
    asked: RefCell<Vec<(Question, Option<Value>)>>,
    /// A call on a literal is under way, and stands for all that it asks.
    within_call: Cell<bool>,
}

/// Whether a cost is about instructions of this kind, which have these flags.
pub fn covers(rule: &CostRule, kind: &Kind, flags: Flags) -> bool {
    let Some(root) = rule.pattern.application() else { return false };
    let shapes = std::iter::once(&rule.pattern).chain(&root.operands).map(|pattern| pattern.shape);
    let types = std::iter::once(kind.ty).chain(kind.operand_types);
    let mut instance = rule.generics.instance();
    flags.contains(root.flags) && shapes.zip(types).all(|(shape, ty)| instance.bind(shape, ty))
}

impl Priced<'_> {
    /// The price by a cost that [`covers`] the instruction, if its guard holds.
    pub fn price(&self, rule: &CostRule, known: &mut Decision, calls: &Calls) -> Option<Cost> {
        let operands = &rule.pattern.application()?.operands;
        let (asked, within_call) = Default::default();
        let inquiry = Inquiry { priced: self, operands, calls, asked, within_call };
        if let Some(price) = known.0.look_up(&inquiry) {
            return price;
        }
        let price = inquiry.evaluate(rule);
        known.0.record(inquiry.asked.into_inner(), price);
        price
    }

    fn answer(&self, query: Query, arguments: &[Value]) -> Option<Value> {
        let Priced { catalog, kind, supplies, .. } = self;
        let ty = |subject: u32| {
            Some(kind.operand_types.get(subject as usize).copied().unwrap_or(kind.ty))
        };
        let supply = |index: usize| {
            if let Value::Subject(subject) = *arguments.get(index)? {
                supplies.get(subject as usize)
            } else {
                None
            }
        };
        let source = || supply(0).map_or(Source::Register, |supply| supply.source);
        Some(match (query, source()) {
            (Query::Literal, Source::Literal(literal)) => {
                let (ty, constant) = catalog.literal(literal);
                Value::Constant(ty, constant.clone())
            }
            (Query::IsLiteral, source) => Value::Bool(matches!(source, Source::Literal(_))),
            (Query::IsConstant, source) => {
                Value::Bool(matches!(source, Source::Literal(_) | Source::Symbolic))
            }
            (Query::Modified, source) => {
                Value::Bool(supply(0)?.negated || matches!(source, Source::Producer(_)))
            }
            (Query::Dies, _) => Value::Bool(supply(0)?.dies),
            (Query::Class, _) => class_name(supply(0).map_or(kind.class, |supply| supply.class)),
            (Query::Same, Source::Literal(_)) => Value::Bool(source() == supply(1)?.source),
            (Query::Same, _) => Value::Bool(supply(0)?.identity == supply(1)?.identity),
            _ => return by_type(&catalog.conditions, query, arguments, ty),
        })
    }
}

impl Branch {
    fn look_up(mut self: &Self, inquiry: &Inquiry) -> Option<Option<Cost>> {
        loop {
            match self {
                Branch::Unexplored => return None,
                Branch::Price(price) => return Some(*price),
                Branch::Ask(question, branches) => {
                    let answer = inquiry.answer(question);
                    self = &branches.iter().find(|(known, _)| *known == answer)?.1;
                }
            }
        }
    }

    fn record(mut self: &mut Self, path: Vec<(Question, Option<Value>)>, price: Option<Cost>) {
        for (question, answer) in path {
            if matches!(self, Branch::Unexplored) {
                *self = Branch::Ask(question, Vec::new());
            }
            let Branch::Ask(_, branches) = self else { return };
            let index = branches.iter().position(|(known, _)| *known == answer);
            if index.is_none() {
                if branches.len() == BRANCHES {
                    return;
                }
                branches.push((answer, Branch::Unexplored));
            }
            let index = index.unwrap_or(branches.len() - 1);
            self = &mut branches[index].1;
        }
        *self = Branch::Price(price);
    }
}

impl Inquiry<'_> {
    fn evaluate(&self, rule: &CostRule) -> Option<Cost> {
        let evaluator = self.priced.program.evaluator();
        let applies = rule.guard.as_ref().is_none_or(|guard| evaluator.holds(guard, self));
        let amount = |value: &Value| match *value {
            Value::Number(Number::Int(amount)) => {
                Some(u64::try_from(amount).ok()?.min(Cost::ILLEGAL.instructions - 1))
            }
            _ => None,
        };
        match &evaluator.value(applies.then_some(&rule.price)?, self)? {
            Value::List(parts) if parts.is_empty() => Some(Cost::ILLEGAL),
            Value::List(parts) => {
                Some(Cost { instructions: amount(&parts[0])?, bytes: amount(parts.get(1)?)? })
            }
            count => amount(count)
                .map(|count| Cost { instructions: count, bytes: Cost::DEFAULT.bytes * count }),
        }
    }

    fn answer(&self, question: &Question) -> Option<Value> {
        let (definition, subject) = match *question {
            Question::Query(query, ref arguments) => return self.priced.answer(query, arguments),
            Question::Call(definition, subject) => (definition, subject),
        };
        let Source::Literal(literal) = self.priced.supplies[subject as usize].source else {
            return None;
        };
        if let Some(known) = self.calls.0.borrow().get(&(definition, literal)) {
            return known.clone();
        }
        self.within_call.set(true);
        let answer =
            self.priced.program.evaluator().call(definition, &[Value::Subject(subject)], self);
        self.within_call.set(false);
        // A subject means nothing to another instruction.
        if !matches!(answer, Some(Value::Subject(_) | Value::List(_))) {
            self.calls.0.borrow_mut().insert((definition, literal), answer.clone());
        }
        answer
    }

    fn ask(&self, question: Question) -> Option<Value> {
        if let Some((_, answer)) = self.asked.borrow().iter().find(|(old, _)| *old == question) {
            return answer.clone();
        }
        let answer = self.answer(&question);
        self.asked.borrow_mut().push((question, answer.clone()));
        answer
    }
}

impl Facts for Inquiry<'_> {
    /// A variable inside an operand stands for that operand.
    fn variable(&self, variable: VarId) -> Option<Value> {
        fn binds(pattern: &Pattern, variable: VarId) -> bool {
            match &pattern.kind {
                PatternKind::Variable(bound, _) => *bound == variable,
                PatternKind::Apply(inner) => {
                    inner.name == Some(variable)
                        || inner.operands.iter().any(|operand| binds(operand, variable))
                }
                _ => false,
            }
        }
        let position = self.operands.iter().position(|operand| binds(operand, variable));
        Some(Value::Subject(position.map_or(RESULT, |position| position as u32)))
    }

    fn query(&self, query: Query, arguments: &[Value]) -> Option<Value> {
        if query == Query::Type || self.within_call.get() {
            return self.priced.answer(query, arguments);
        }
        self.ask(Question::Query(query, arguments.into()))
    }

    fn recall(&self, definition: DefinitionId, arguments: &[Value]) -> Option<Option<Value>> {
        let (&[Value::Subject(subject)], false) = (arguments, self.within_call.get()) else {
            return None;
        };
        let is_literal = self.query(Query::IsLiteral, arguments) == Some(Value::Bool(true));
        is_literal.then(|| self.ask(Question::Call(definition, subject)))
    }
}
