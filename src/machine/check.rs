//! Runs one check on its subjects, and words the finding.

use std::fmt::Write;

use smallvec::SmallVec;

use super::Code;
use super::flow::{Def, Held, UNDEFINED};
use crate::lang::eval::{Evaluator, Facts};
use crate::lang::{Check, Expr, Forbid, Piece, Query, Template, Value, VarId, Verdict};
use crate::source::{Span, Symbol};

/// Something wrong, or perhaps wrong, with a function.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    /// The name of the check.
    pub check: Symbol,
    pub verdict: Verdict,
    pub span: Span,
    pub message: String,
    /// Other places that bear on it, each with a word or two: where the value was `defined`,
    /// `spilled` and `reloaded`.
    pub steps: Vec<(Span, &'static str)>,
    pub help: Vec<String>,
}

impl Finding {
    pub fn new(check: Symbol, verdict: Verdict, span: Span, message: String) -> Finding {
        Finding { check, verdict, span, message, steps: Vec::new(), help: Vec::new() }
    }

    #[must_use]
    pub fn step(mut self, span: Span, what: &'static str) -> Finding {
        self.steps.push((span, what));
        self
    }
}

/// Answers for the subjects of a check. A pass that has subjects or questions of its own wraps a
/// [`super::Scope`] in one of these.
pub trait Observer {
    fn code(&self) -> &Code<'_>;

    fn query(&self, query: Query, arguments: &[Value]) -> Option<Value>;

    /// `subject.name`
    fn field(&self, subject: &Value, name: Symbol) -> Option<Value>;

    /// What a message calls the subject.
    fn describe(&self, subject: &Value) -> Option<String>;

    fn span(&self, subject: &Value) -> Option<Span>;

    /// The fact that last decided a question about flows.
    fn take_witness(&self) -> Option<Held> {
        None
    }
}

/// The values of a check's variables.
pub struct Match<'a> {
    observer: &'a dyn Observer,
    variables: SmallVec<[Option<Value>; 4]>,
}

impl Facts for Match<'_> {
    fn variable(&self, variable: VarId) -> Option<Value> {
        self.variables.get(variable.index())?.clone()
    }

    fn query(&self, query: Query, arguments: &[Value]) -> Option<Value> {
        self.observer.query(query, arguments)
    }

    fn field(&self, value: &Value, name: Symbol) -> Option<Value> {
        self.observer.field(value, name)
    }
}

impl<'a> Match<'a> {
    /// The first variables stand for `subjects`.
    pub fn new(observer: &'a dyn Observer, subjects: &[Value]) -> Self {
        Match { observer, variables: subjects.iter().cloned().map(Some).collect() }
    }

    /// What makes the check fail on these subjects, if it does.
    pub fn of(check: &Check, observer: &'a dyn Observer, subjects: &[Value]) -> Option<Self> {
        let mut found = Match::new(observer, subjects);
        check
            .forbids
            .iter()
            .any(|forbid| found.matches(forbid, check.variables).is_some())
            .then_some(found)
    }

    fn evaluator(&self) -> Evaluator<'_> {
        self.observer.code().model.evaluator()
    }

    pub fn value(&self, expr: &Expr) -> Option<Value> {
        self.evaluator().value(expr, self)
    }

    pub fn holds(&self, guard: &Expr) -> bool {
        self.evaluator().holds(guard, self)
    }

    fn matches(&mut self, forbid: &Forbid, variables: usize) -> Option<()> {
        self.observer.take_witness();
        for (subject, opcodes) in self.variables.iter().zip(&forbid.opcodes) {
            let Some(opcodes) = opcodes else { continue };
            let question = [subject.clone()?, Value::List(opcodes.clone())];
            self.observer
                .query(Query::DefinedBy, &question)
                .filter(|answer| *answer == Value::Bool(true))?;
        }
        for (variable, expr) in &forbid.bindings {
            self.variables.resize(variables, None);
            self.variables[variable.index()] = Some(self.value(expr)?);
        }
        forbid.guards.iter().all(|guard| self.holds(guard)).then_some(())
    }

    /// The finding stands at the first subject.
    pub fn finding(&self, check: &Check) -> Finding {
        let (code, witness) = (self.observer.code(), self.observer.take_witness());
        let span = self.variables[0].as_ref().and_then(|subject| self.observer.span(subject));
        let mut finding = Finding::new(
            check.name,
            check.verdict,
            span.unwrap_or(code.function.span),
            self.fill(&check.message),
        );
        finding.help = check.help.iter().map(|help| self.fill(help)).collect();
        let Some(Held { origin, moves: [first, last], .. }) = witness else { return finding };
        let nodes = [origin, first, if last == first { UNDEFINED } else { last }];
        finding.steps.extend(nodes.into_iter().filter_map(|node| {
            let at = |inst: crate::ir::InstId| code.function.insts[inst].span;
            match code.values().nodes[node].def {
                Def::Entry => Some((code.function.blocks[0].span, "live on entry")),
                Def::Clobbered(inst) => Some((at(inst), "clobbered")),
                Def::Computed { inst, .. } => Some((at(inst), "defined")),
                Def::Handed(inst, hand) => Some((at(inst), hand.into())),
                Def::Undefined | Def::Joined => None,
            }
        }));
        finding
    }

    fn fill(&self, template: &Template) -> String {
        let mut text = String::new();
        for piece in &template.0 {
            match piece {
                Piece::Text(plain) => text += plain,
                Piece::Value(expr) => self.spell(self.value(expr).as_ref(), &mut text),
            }
        }
        text
    }

    fn spell(&self, value: Option<&Value>, text: &mut String) {
        let _ = match value {
            Some(Value::Bool(truth)) => write!(text, "{truth}"),
            Some(Value::Number(number)) => write!(text, "{number}"),
            Some(Value::Type(ty)) => write!(text, "{ty}"),
            Some(Value::AnyLanes(element)) => write!(text, "{element}"),
            Some(Value::Text(name)) => write!(text, "{name}"),
            Some(Value::Op(op)) => {
                write!(text, "{}", self.observer.code().model.rules.ops[*op].name)
            }
            Some(Value::Constant(_, constant)) => match constant.lane(0) {
                crate::ir::Lane::Int(number) => write!(text, "{number}"),
                crate::ir::Lane::Float(number) => write!(text, "{number}"),
                _ => text.write_str("undef"),
            },
            Some(Value::List(items)) => items.iter().enumerate().try_for_each(|(index, item)| {
                text.write_str(if index == 0 { "" } else { ", " })
                    .map(|()| self.spell(Some(item), text))
            }),
            _ => text.write_str(
                value.and_then(|it| self.observer.describe(it)).as_deref().unwrap_or("?"),
            ),
        };
    }
}
