//! Reads from a guard what a term can express.
//!
//! The guard is put in disjunctive form, and each of its atoms becomes a [`Fact`] that must be so
//! whenever the atom has the value that the guard needs. An atom that gives no fact is dropped.

use index_vec::IndexVec;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::text;
use crate::combine::greedy::{self, Circumstances};
use crate::ir::{Constant, OpId, Type};
use crate::lang::eval::{Evaluator, Facts};
use crate::lang::{
    BinaryOp, Binds, Builtin, Expr, ExprKind, Fold, Number, Pattern, PatternKind, Query, Rule,
    RuleSet, Shape, UnaryOp, Value, VarId,
};
use crate::source::index;

index! {
    /// A function of one constant, which stands in it as variable 0.
    pub FormulaId
}

/// A part of a guard with more alternatives than this is dropped.
const MOST_CLAUSES: usize = 16;

/// The subject that stands for one user of a value.
const USER: u32 = u32::MAX;

/// What defines a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Kind {
    /// An input, a user outside the graph, or an operator that no rule names.
    Other,
    Literal,
    Symbolic,
    Op(OpId),
}

/// A constant in a rule.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Subject {
    Matched(VarId),
    /// An index into [`Conditions::computed`].
    Computed(usize),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Fact {
    Is(VarId, Vec<Kind>),
    EveryUserIs(VarId, Vec<Kind>),
    SomeUserIs(VarId, Vec<Kind>),
    OneUse(VarId),
    /// At least two of its users are of these kinds.
    Shared(VarId, Vec<Kind>),
    /// Whether the formula is true of the constant.
    Satisfies(Subject, FormulaId, bool),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Computed {
    Known(Constant),
    /// A matched constant, its negation or its magnitude.
    Mirror(VarId, FormulaId),
    Unknown,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Conditions {
    /// When the rule fires, all facts of one of these hold.
    pub clauses: Vec<Vec<Fact>>,
    /// The computed constants of the results, in order.
    pub computed: Vec<Computed>,
}

/// What facts are stated in.
pub struct Vocabulary {
    pub kinds: Vec<Kind>,
    pub formulas: IndexVec<FormulaId, Expr>,
    by_text: FxHashMap<String, FormulaId>,
}

impl Vocabulary {
    pub fn new<'r>(rules: &'r RuleSet, covered: impl Iterator<Item = &'r Rule>) -> Self {
        let mut kinds = vec![Kind::Other, Kind::Literal, Kind::Symbolic];
        for rule in covered {
            let patterns = rule.results().chain([&rule.left]).flat_map(Pattern::walk);
            kinds.extend(patterns.filter_map(Pattern::application).map(|it| Kind::Op(it.op)));
            kinds.extend(named_ops(rules, rule).into_iter().map(Kind::Op));
        }
        Vocabulary {
            kinds: kinds.into_iter().sorted().dedup().collect(),
            formulas: IndexVec::new(),
            by_text: FxHashMap::default(),
        }
    }

    fn intern(&mut self, formula: Expr) -> FormulaId {
        *self
            .by_text
            .entry(text::expression(&formula))
            .or_insert_with(|| self.formulas.push(formula))
    }
}

/// The operators that a rule's guard names.
pub fn named_ops(rules: &RuleSet, rule: &Rule) -> Vec<OpId> {
    let values = greedy::expressions(rules, rule)
        .into_iter()
        .filter_map(Expr::value)
        .flat_map(greedy::leaves);
    values.filter_map(|value| if let Value::Op(op) = value { Some(*op) } else { None }).collect()
}

/// Reads one rule at one choice of types.
pub struct Reader<'a> {
    pub evaluator: Evaluator<'a>,
    pub circumstances: Circumstances,
    pub rule: &'a Rule,
    pub types: IndexVec<VarId, Option<Type>>,
    pub vocabulary: &'a mut Vocabulary,
}

/// What is known when it is also supposed that one subject is of some kind.
struct Supposing<'a> {
    reader: &'a Reader<'a>,
    subject: Option<(u32, Kind)>,
}

impl Facts for Supposing<'_> {
    fn variable(&self, variable: VarId) -> Option<Value> {
        Some(Value::Subject(variable.raw()))
    }

    fn query(&self, query: Query, arguments: &[Value]) -> Option<Value> {
        let id = if let Some(&Value::Subject(id)) = arguments.first() { Some(id) } else { None };
        let kind = self.subject.filter(|(own, _)| Some(*own) == id).map(|(_, kind)| kind);
        Some(Value::Bool(match (query, kind, arguments) {
            (Query::IsLiteral, Some(kind), _) => kind == Kind::Literal,
            (Query::IsConstant, Some(kind), _) => matches!(kind, Kind::Literal | Kind::Symbolic),
            (Query::DefinedBy, Some(kind), [_, Value::List(ops)]) => {
                matches!(kind, Kind::Op(op) if ops.contains(&Value::Op(op)))
            }
            _ => {
                let ty = id.and_then(|id| *self.reader.types.get(VarId::from_raw(id))?);
                return self.reader.circumstances.answer(query, arguments, ty);
            }
        }))
    }
}

/// A computed constant as the guard may mention it.
struct Mention {
    text: String,
    /// The expression has the constant's type, so that a test of one is a test of the other.
    is_typed: bool,
}

impl Reader<'_> {
    fn known(&self) -> Supposing<'_> {
        Supposing { reader: self, subject: None }
    }

    /// Nothing if the rule cannot fire.
    pub fn conditions(&mut self, ty: impl Fn(Shape) -> Type) -> Option<Conditions> {
        let (mut computed, mut mentions) = (Vec::new(), Vec::new());
        for pattern in self.rule.results().flat_map(Pattern::walk) {
            let PatternKind::Computed(expr) = &pattern.kind else { continue };
            let expr = self.evaluator.simplify(expr, &self.known());
            mentions.push(Mention {
                text: text::expression(&expr),
                is_typed: self.has_shape(&expr, pattern.shape),
            });
            computed.push(
                match (
                    expr.value(),
                    mirrored(&expr).filter(|_| self.has_shape(&expr, pattern.shape)),
                ) {
                    (Some(Value::Number(_) | Value::Constant(..)), _) => Computed::Known(
                        self.evaluator.constant(&expr, ty(pattern.shape), &self.known())?,
                    ),
                    (_, Some(variable)) => Computed::Mirror(
                        variable,
                        self.formula(&expr, &text::expression(&variable_at(variable, &expr)))?,
                    ),
                    _ => Computed::Unknown,
                },
            );
        }
        let guard =
            self.rule.guard.as_ref().map(|guard| self.evaluator.simplify(guard, &self.known()));
        let clauses = guard.map_or(vec![Vec::new()], |guard| self.clauses(&guard, true, &mentions));
        (!clauses.is_empty()).then_some(Conditions { clauses, computed })
    }

    /// Whether this is arithmetic on matched constants of that shape.
    fn has_shape(&self, expr: &Expr, shape: Shape) -> bool {
        let plain = expr.walk().all(|part| match &part.kind {
            ExprKind::Variable(variable) => self.rule.variables[*variable].shape == shape,
            ExprKind::Binary(op, _) => {
                op.precedence() > BinaryOp::Range.precedence() && *op != BinaryOp::Index
            }
            kind => matches!(
                kind,
                ExprKind::Value(Value::Number(_))
                    | ExprKind::Unary(..)
                    | ExprKind::Builtin(Builtin::Abs | Builtin::Min | Builtin::Max, _)
            ),
        });
        plain && expr.value().is_none()
    }

    /// The ways in which `expr` can have the value `wanted`.
    fn clauses(&mut self, expr: &Expr, wanted: bool, mentions: &[Mention]) -> Vec<Vec<Fact>> {
        if let Some(facts) = self.named_test(expr, wanted, mentions) {
            return vec![facts];
        }
        let mut clauses = match &expr.kind {
            ExprKind::Value(value) => vec![Vec::new(); usize::from(*value == Value::Bool(wanted))],
            ExprKind::Unary(UnaryOp::Not, inner) => self.clauses(inner, !wanted, mentions),
            ExprKind::Binary(op @ (BinaryOp::And | BinaryOp::Or), pair) => {
                let [a, b] = [0, 1].map(|side| self.clauses(&pair[side], wanted, mentions));
                if (*op == BinaryOp::And) == wanted { both(&a, &b) } else { [a, b].concat() }
            }
            ExprKind::Binary(BinaryOp::NotEqual, pair) => self.clauses(
                &Expr { kind: ExprKind::Binary(BinaryOp::Equal, pair.clone()), span: expr.span },
                !wanted,
                mentions,
            ),
            ExprKind::If(parts) => {
                let mut branch = |test, index: usize| {
                    both(
                        &self.clauses(&parts[0], test, mentions),
                        &self.clauses(&parts[index], wanted, mentions),
                    )
                };
                [branch(true, 1), branch(false, 2)].concat()
            }
            _ => match self.evaluator.expand(expr, &self.known()) {
                Some(body) => self.clauses(&body, wanted, mentions),
                None => vec![self.facts(expr, wanted, mentions)],
            },
        };
        clauses.sort();
        clauses.dedup();
        if clauses.len() > MOST_CLAUSES || clauses.first().is_some_and(Vec::is_empty) {
            vec![Vec::new()]
        } else {
            clauses
        }
    }

    /// A definition that joins several tests of one constant is kept as one test.
    fn named_test(&mut self, expr: &Expr, wanted: bool, mentions: &[Mention]) -> Option<Vec<Fact>> {
        let mut bodies = self.evaluator.rules.definitions.iter().filter_map(|it| it.body.as_ref());
        let is_named = matches!(expr.kind, ExprKind::Binary(BinaryOp::And | BinaryOp::Or, _))
            && bodies.any(|body| body.span == expr.span);
        let facts = is_named.then(|| self.facts(expr, wanted, mentions))?;
        facts.iter().any(|fact| matches!(fact, Fact::Satisfies(..))).then_some(facts)
    }

    fn facts(&mut self, atom: &Expr, wanted: bool, mentions: &[Mention]) -> Vec<Fact> {
        let mut facts = Vec::from_iter(self.use_fact(atom, wanted));
        let asks_kind = atom.walk().any(|it| {
            matches!(
                it.kind,
                ExprKind::Query(Query::DefinedBy | Query::IsConstant | Query::IsLiteral, _)
            )
        });
        if let Ok(variable) = atom.walk().filter_map(variable).unique().exactly_one() {
            let is_literal = |it: &Pattern| matches!(it.kind, PatternKind::Variable(own, Binds::Literal | Binds::Constant) if own == variable);
            if asks_kind {
                facts.extend(
                    self.kinds(atom, variable.raw(), wanted).map(|kinds| Fact::Is(variable, kinds)),
                );
            } else if self.rule.left.walk().any(is_literal) {
                let formula = self.formula(atom, &text::expression(&variable_at(variable, atom)));
                facts.extend(
                    formula.map(|formula| {
                        Fact::Satisfies(Subject::Matched(variable), formula, wanted)
                    }),
                );
            }
        }
        for (index, mention) in mentions
            .iter()
            .enumerate()
            .filter(|(_, it)| it.is_typed || equals_small_number(atom, &it.text))
        {
            facts.extend(
                self.formula(atom, &mention.text)
                    .map(|formula| Fact::Satisfies(Subject::Computed(index), formula, wanted)),
            );
        }
        facts
    }

    fn use_fact(&self, atom: &Expr, wanted: bool) -> Option<Fact> {
        let asked = |expr: &Expr, query| match &expr.kind {
            ExprKind::Query(own, arguments) if *own == query => variable(&arguments[0]),
            _ => None,
        };
        match &atom.kind {
            ExprKind::Binary(BinaryOp::Equal, pair)
                if wanted && pair[1].value() == Some(&Value::Number(Number::Int(1))) =>
            {
                asked(&pair[0], Query::Uses).map(Fact::OneUse)
            }
            ExprKind::Binary(op @ (BinaryOp::Greater | BinaryOp::GreaterOrEqual), pair)
                if wanted =>
            {
                let (ExprKind::Fold(Fold::Count, count), Some(&Value::Number(Number::Int(bound)))) =
                    (&pair[0].kind, pair[1].value())
                else {
                    return None;
                };
                let value = asked(&count[0], Query::Users)
                    .filter(|_| bound > i64::from(*op == BinaryOp::GreaterOrEqual))?;
                Some(Fact::Shared(value, self.user_kinds(Fold::Any, count, true)?))
            }
            ExprKind::Fold(fold @ (Fold::All | Fold::Any), pair) => {
                let value = asked(&pair[0], Query::Users)?;
                let kinds = self.user_kinds(*fold, pair, wanted)?;
                Some(if (*fold == Fold::All) == wanted {
                    Fact::EveryUserIs(value, kinds)
                } else {
                    Fact::SomeUserIs(value, kinds)
                })
            }
            _ => None,
        }
    }

    /// The kinds of user for which the body of a fold may have the value `wanted`, unless that is all.
    fn user_kinds(&self, fold: Fold, [list, body]: &[Expr; 2], wanted: bool) -> Option<Vec<Kind>> {
        let one_user = Expr {
            kind: ExprKind::Value(Value::List([Value::Subject(USER)].into())),
            span: list.span,
        };
        self.kinds(
            &Expr {
                kind: ExprKind::Fold(fold, Box::new([one_user, body.clone()])),
                span: list.span,
            },
            USER,
            wanted,
        )
    }

    /// The kinds of `subject` for which `atom` may have the value `wanted`, unless that is all.
    fn kinds(&self, atom: &Expr, subject: u32, wanted: bool) -> Option<Vec<Kind>> {
        let possible = |&kind: &Kind| {
            self.evaluator.value(atom, &Supposing { reader: self, subject: Some((subject, kind)) })
                != Some(Value::Bool(!wanted))
        };
        let kinds = self.vocabulary.kinds.iter().copied().filter(possible).collect_vec();
        (kinds.len() < self.vocabulary.kinds.len()).then_some(kinds)
    }

    /// `expr` as a function of the part whose text is `hole`, if it depends on that and nothing else.
    fn formula(&mut self, expr: &Expr, hole: &str) -> Option<FormulaId> {
        fn punch(expr: &mut Expr, hole: &str) -> bool {
            if text::expression(expr) == hole {
                expr.kind = ExprKind::Variable(VarId::new(0));
                return true;
            }
            let is_pure = matches!(
                expr.kind,
                ExprKind::Value(_)
                    | ExprKind::Unary(..)
                    | ExprKind::Binary(..)
                    | ExprKind::Builtin(..)
                    | ExprKind::List(_)
                    | ExprKind::If(_)
            );
            is_pure && expr.kind.children_mut().iter_mut().all(|child| punch(child, hole))
        }
        let mut formula = expr.clone();
        (punch(&mut formula, hole) && formula.walk().any(|it| variable(it).is_some()))
            .then(|| self.vocabulary.intern(formula))
    }
}

fn both(a: &[Vec<Fact>], b: &[Vec<Fact>]) -> Vec<Vec<Fact>> {
    a.iter()
        .cartesian_product(b)
        .map(|(a, b)| a.iter().chain(b).cloned().sorted().dedup().collect())
        .collect()
}

fn variable(expr: &Expr) -> Option<VarId> {
    if let ExprKind::Variable(variable) = expr.kind { Some(variable) } else { None }
}

fn variable_at(variable: VarId, place: &Expr) -> Expr {
    Expr { kind: ExprKind::Variable(variable), span: place.span }
}

/// The variable in `$k`, `-$k` or `abs($k)`.
pub fn mirrored(expr: &Expr) -> Option<VarId> {
    match &expr.kind {
        ExprKind::Unary(UnaryOp::Negate, _) | ExprKind::Builtin(Builtin::Abs, _) => {
            variable(&expr.kind.children()[0])
        }
        _ => variable(expr),
    }
}

/// Every type of eight bits or more holds such a number exactly, so conversion keeps this answer.
fn equals_small_number(atom: &Expr, text: &str) -> bool {
    let ExprKind::Binary(BinaryOp::Equal, pair) = &atom.kind else { return false };
    matches!(pair[1].value(), Some(Value::Number(Number::Int(2..128))))
        && text::expression(&pair[0]) == text
}
