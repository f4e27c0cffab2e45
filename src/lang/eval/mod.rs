//! The meaning of guards, prices and computed constants, for every engine.
//!
//! An expression may have no value: its engine has no answer to a question, or it divides by zero.
//! That spreads outwards, except that `false && x` is false and `true || x` is true whatever `x` is,
//! in either order, and likewise for `all` and `any`. So an engine that knows only some of the facts
//! gets only values that hold whatever the rest may be. A guard with no value does not hold.

mod numeric;
mod simplify;

use smallvec::SmallVec;

use super::*;
use crate::ir::{Constant, Element, Type};
use crate::source::Symbol;
use numeric::Numeric;

/// What an engine knows about the match at hand. `None` is "no answer".
pub trait Facts {
    /// What a variable of the pattern matched, usually as a [`Value::Subject`].
    fn variable(&self, variable: VarId) -> Option<Value>;

    fn query(&self, query: Query, arguments: &[Value]) -> Option<Value>;

    /// `value.name`
    fn field(&self, _value: &Value, _name: Symbol) -> Option<Value> {
        None
    }

    /// The outcome of a call, if the engine has its own way to that.
    fn recall(&self, _definition: DefinitionId, _arguments: &[Value]) -> Option<Option<Value>> {
        None
    }

    /// A call of a definition that has no body.
    fn opaque(&self, _definition: DefinitionId, _arguments: &[Value]) -> Option<Value> {
        None
    }
}

/// Answers nothing, so that only what depends on the subtarget alone has a value.
pub struct NoFacts;

impl Facts for NoFacts {
    fn variable(&self, _: VarId) -> Option<Value> {
        None
    }

    fn query(&self, _: Query, _: &[Value]) -> Option<Value> {
        None
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Evaluator<'a> {
    pub rules: &'a RuleSet,
    pub subtarget: &'a Subtarget,
}

impl<'a> Evaluator<'a> {
    pub fn new(rules: &'a RuleSet, subtarget: &'a Subtarget) -> Self {
        Evaluator { rules, subtarget }
    }

    pub fn value(self, expr: &Expr, facts: &dyn Facts) -> Option<Value> {
        Run { context: self, facts, locals: SmallVec::new(), steps: 0 }.value(expr)
    }

    /// The value of a definition's body for these arguments.
    pub fn call(self, id: DefinitionId, arguments: &[Value], facts: &dyn Facts) -> Option<Value> {
        let body = self.rules.definitions[id].body.as_ref()?;
        Run { context: self, facts, locals: arguments.into(), steps: 0 }.value(body)
    }

    pub fn holds(self, guard: &Expr, facts: &dyn Facts) -> bool {
        matches!(self.value(guard, facts), Some(Value::Bool(true)))
    }

    /// A computed constant, if `ty` holds its value exactly.
    pub fn constant(self, expr: &Expr, ty: Type, facts: &dyn Facts) -> Option<Constant> {
        match self.value(expr, facts)? {
            Value::Bool(truth) => Numeric::Plain(Number::Int(truth.into())).at(ty),
            value => numeric(value, facts)?.at(ty),
        }
    }

    /// Whether something declared in `target` under `guard` can apply to this subtarget.
    pub fn admits(self, target: Option<TargetId>, guard: Option<&Expr>) -> bool {
        target.is_none_or(|target| self.subtarget.target == Some(target))
            && guard.is_none_or(|guard| {
                !matches!(self.value(guard, &NoFacts), Some(Value::Bool(false)))
            })
    }

    fn cpu_property(self, name: Symbol) -> Option<Value> {
        let cpu = &self.rules.targets[self.subtarget.target?].cpus[self.subtarget.cpu?];
        let stated = cpu.properties.iter().find(|(key, _)| *key == name);
        stated
            .map(|(_, value)| value.clone())
            .or_else(|| (name.as_str() == "name").then_some(Value::Text(cpu.name)))
    }
}

/// One evaluation.
struct Run<'a> {
    context: Evaluator<'a>,
    facts: &'a dyn Facts,
    locals: SmallVec<[Value; 6]>,
    /// How many list items it has made or visited.
    steps: usize,
}

impl Run<'_> {
    fn value(&mut self, expr: &Expr) -> Option<Value> {
        match &expr.kind {
            ExprKind::Value(value) => Some(value.clone()),
            ExprKind::Variable(variable) => self.facts.variable(*variable),
            ExprKind::Local(depth) => self.locals.iter().rev().nth(*depth).cloned(),
            ExprKind::Feature(name) => {
                Some(Value::Bool(self.context.subtarget.features.contains(name)))
            }
            ExprKind::CpuProperty(name) => self.context.cpu_property(*name),
            ExprKind::Field(value, name) => self.facts.field(&self.value(value)?, *name),
            ExprKind::List(items) => Some(Value::List(self.values(items)?[..].into())),
            ExprKind::Call(id, arguments) => self.call(*id, arguments),
            ExprKind::Query(query, arguments) => self.query(*query, arguments),
            ExprKind::Builtin(builtin, arguments) => self.builtin(*builtin, arguments),
            ExprKind::Unary(UnaryOp::Not, operand) => Some(Value::Bool(!self.truth(operand)?)),
            ExprKind::Unary(op, operand) => Some(self.numeric(operand)?.unary(*op)?.into()),
            ExprKind::Binary(op, pair) => self.binary(*op, pair),
            ExprKind::If(parts) => {
                let branch = if self.truth(&parts[0])? { 1 } else { 2 };
                self.value(&parts[branch])
            }
            ExprKind::Fold(fold, pair) => self.fold(*fold, pair),
        }
    }

    fn values(&mut self, exprs: &[Expr]) -> Option<SmallVec<[Value; 3]>> {
        // Collecting into an `Option` takes a tenth of the time of a pass that asks many questions.
        let mut values = SmallVec::new();
        for expr in exprs {
            values.push(self.value(expr)?);
        }
        Some(values)
    }

    fn truth(&mut self, expr: &Expr) -> Option<bool> {
        if let Value::Bool(truth) = self.value(expr)? { Some(truth) } else { None }
    }

    fn numeric(&mut self, expr: &Expr) -> Option<Numeric> {
        numeric(self.value(expr)?, self.facts)
    }

    fn list(&mut self, expr: &Expr) -> Option<std::sync::Arc<[Value]>> {
        if let Value::List(items) = self.value(expr)? { Some(items) } else { None }
    }

    fn spend(&mut self, steps: usize) -> Option<()> {
        self.steps = self.steps.saturating_add(steps);
        (self.steps <= limits::EVALUATION_STEPS).then_some(())
    }

    fn call(&mut self, id: DefinitionId, arguments: &[Expr]) -> Option<Value> {
        let arguments = self.values(arguments)?;
        let Some(body) = &self.context.rules.definitions[id].body else {
            return self.facts.opaque(id, &arguments);
        };
        if let Some(outcome) = self.facts.recall(id, &arguments) {
            return outcome;
        }
        let outer = self.locals.len();
        self.locals.extend(arguments);
        let result = self.value(body);
        self.locals.truncate(outer);
        result
    }

    fn query(&mut self, query: Query, arguments: &[Expr]) -> Option<Value> {
        let mut arguments = self.values(arguments)?;
        match (query, &mut arguments[..]) {
            (Query::Type, [Value::Constant(ty, _) | Value::Type(ty)]) => {
                return Some(Value::Type(*ty));
            }
            (Query::DefinedBy, [_, operators]) => *operators = flattened(operators),
            _ => {}
        }
        self.facts.query(query, &arguments)
    }

    fn builtin(&mut self, builtin: Builtin, arguments: &[Expr]) -> Option<Value> {
        let count = |count: usize| Some(Value::Number(Number::Int(count as i64)));
        let first = &arguments[0];
        match builtin {
            Builtin::Element => Some(Value::Type(Type::scalar(self.ty(first)?.element))),
            Builtin::Lanes => count(self.ty(first)?.lane_count().into()),
            Builtin::Bits => match self.ty(first)?.element {
                Element::Float(format) => count(format.bits() as usize),
                Element::Int(bits) => count(bits.into()),
                _ => None,
            },
            Builtin::IsVector => Some(Value::Bool(self.ty(first)?.lanes.is_some())),
            Builtin::IsFloat => Some(Value::Bool(self.ty(first)?.format().is_some())),
            Builtin::Len => count(self.list(first)?.len()),
            Builtin::Min | Builtin::Max => {
                let (a, b) = (self.numeric(first)?, self.numeric(&arguments[1])?);
                Some(a.extreme(&b, builtin == Builtin::Max)?.into())
            }
            _ => self.numeric(first)?.builtin(builtin),
        }
    }

    fn ty(&mut self, expr: &Expr) -> Option<Type> {
        match self.value(expr)? {
            Value::Type(ty) | Value::Constant(ty, _) => Some(ty),
            Value::AnyLanes(element) => Some(Type::scalar(element)),
            subject => match self.facts.query(Query::Type, &[subject])? {
                Value::Type(ty) => Some(ty),
                _ => None,
            },
        }
    }

    fn binary(&mut self, op: BinaryOp, pair: &[Expr; 2]) -> Option<Value> {
        let [left, right] = pair;
        let truth = match op {
            BinaryOp::And => decide(false, pair.iter().map(|expr| self.truth(expr)))?,
            BinaryOp::Or => decide(true, pair.iter().map(|expr| self.truth(expr)))?,
            BinaryOp::Equal | BinaryOp::NotEqual => {
                equal(&self.value(left)?, &self.value(right)?, self.facts)?
                    == (op == BinaryOp::Equal)
            }
            BinaryOp::In => {
                let (item, list) = (self.value(left)?, self.value(right)?);
                if let (Value::Subject(_), Value::List(items)) = (&item, &list)
                    && matches!(items.first(), Some(Value::Op(_) | Value::Text(_) | Value::List(_)))
                    && let Value::List(flat) = flattened(&list)
                    && matches!(flat.first(), Some(Value::Op(_) | Value::Text(_)))
                {
                    return self.facts.query(Query::DefinedBy, &[item, Value::List(flat)]);
                }
                // One question serves the whole list, where a subject is to be taken as a number.
                let item = match (&item, &list) {
                    (Value::Subject(_), Value::List(items))
                        if matches!(items.first(), Some(Value::Number(_))) =>
                    {
                        self.facts
                            .query(Query::Literal, std::slice::from_ref(&item))
                            .unwrap_or(item)
                    }
                    _ => item,
                };
                contains(&list, &item, self.facts)?
            }
            BinaryOp::Less
            | BinaryOp::LessOrEqual
            | BinaryOp::Greater
            | BinaryOp::GreaterOrEqual => self.numeric(left)?.compare(op, &self.numeric(right)?)?,
            BinaryOp::Range => {
                let (start, end) =
                    (self.numeric(left)?.integer()?, self.numeric(right)?.integer()?);
                self.spend(end.saturating_sub(start).max(0) as usize)?;
                return Some(Value::List(
                    (start..end).map(|n| Value::Number(Number::Int(n))).collect(),
                ));
            }
            BinaryOp::Index => {
                let index = usize::try_from(self.numeric(right)?.integer()?).ok()?;
                return self.list(left)?.get(index).cloned();
            }
            _ => return Some(self.numeric(left)?.arithmetic(op, &self.numeric(right)?)?.into()),
        };
        Some(Value::Bool(truth))
    }

    fn fold(&mut self, fold: Fold, [list, body]: &[Expr; 2]) -> Option<Value> {
        let (items, facts) = (self.list(list)?, self.facts);
        self.spend(items.len())?;
        let mut values = items.iter().map(|item| {
            self.locals.push(item.clone());
            let value = self.value(body);
            self.locals.pop();
            value
        });
        let truth =
            |value: Option<Value>| if let Value::Bool(truth) = value? { Some(truth) } else { None };
        Some(match fold {
            Fold::Any | Fold::All => Value::Bool(decide(fold == Fold::Any, values.map(truth))?),
            Fold::Count => Value::Number(Number::Int(
                values.map(|it| truth(it).map(i64::from)).sum::<Option<_>>()?,
            )),
            Fold::Sum => {
                let add = |sum: Numeric, value: Option<Value>| {
                    sum.arithmetic(BinaryOp::Add, &numeric(value?, facts)?)
                };
                values.try_fold(Numeric::Plain(Number::Int(0)), add)?.into()
            }
            Fold::Map => Value::List(values.collect::<Option<_>>()?),
            Fold::Filter => {
                let kept: Vec<bool> = values.map(truth).collect::<Option<_>>()?;
                Value::List(
                    items
                        .iter()
                        .zip(kept)
                        .filter(|(_, kept)| *kept)
                        .map(|(item, _)| item.clone())
                        .collect(),
                )
            }
        })
    }
}

/// `decisive` if any of the truths is, and its opposite only if all are known.
pub fn decide(decisive: bool, truths: impl Iterator<Item = Option<bool>>) -> Option<bool> {
    let mut result = Some(!decisive);
    for truth in truths {
        if truth == Some(decisive) {
            return truth;
        }
        result = truth.and(result);
    }
    result
}

fn numeric(value: Value, facts: &dyn Facts) -> Option<Numeric> {
    let value = if matches!(value, Value::Subject(_)) {
        facts.query(Query::Literal, &[value])?
    } else {
        value
    };
    match value {
        Value::Number(number) => Some(Numeric::Plain(number)),
        Value::Constant(ty, constant) => Some(Numeric::Typed(ty, constant)),
        _ => None,
    }
}

fn equal(a: &Value, b: &Value, facts: &dyn Facts) -> Option<bool> {
    use Value::{AnyLanes, Constant, Number, Subject, Type};

    match (a, b) {
        (Type(ty), AnyLanes(element)) | (AnyLanes(element), Type(ty)) => {
            Some(ty.element == *element)
        }
        (Subject(_), Type(_) | AnyLanes(_)) => {
            equal(&facts.query(Query::Type, std::slice::from_ref(a))?, b, facts)
        }
        (Subject(_), Number(_) | Constant(..)) => match facts
            .query(Query::Literal, std::slice::from_ref(a))
        {
            Some(literal) => equal(&literal, b, facts),
            None => (facts.query(Query::IsLiteral, std::slice::from_ref(a))? == Value::Bool(false))
                .then_some(false),
        },
        (Type(_) | AnyLanes(_) | Number(_) | Constant(..), Subject(_)) => equal(b, a, facts),
        (Subject(x), Subject(y)) if x != y => {
            match numeric(a.clone(), facts).zip(numeric(b.clone(), facts)) {
                Some((a, b)) => a.equals(&b),
                None => Some(false),
            }
        }
        (Number(_) | Constant(..), Number(_) | Constant(..)) => {
            numeric(a.clone(), facts)?.equals(&numeric(b.clone(), facts)?)
        }
        _ => Some(a == b),
    }
}

/// A list among the items stands for its own items, unless `item` is a list too.
fn contains(list: &Value, item: &Value, facts: &dyn Facts) -> Option<bool> {
    let Value::List(items) = list else { return None };
    let matches = |other: &Value| match (other, item) {
        (Value::List(_), Value::List(_)) => Some(other == item),
        (Value::List(_), _) => contains(other, item, facts),
        _ => equal(item, other, facts),
    };
    decide(true, items.iter().map(matches))
}

/// A list with no lists in it.
fn flattened(value: &Value) -> Value {
    fn gather(value: &Value, into: &mut Vec<Value>) {
        match value {
            Value::List(items) => items.iter().for_each(|item| gather(item, into)),
            other => into.push(other.clone()),
        }
    }
    if matches!(value, Value::List(items) if !items.iter().any(|item| matches!(item, Value::List(_))))
    {
        return value.clone();
    }
    let mut items = Vec::new();
    gather(value, &mut items);
    Value::List(items.into())
}
