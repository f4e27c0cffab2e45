//! Finds expressions that can never have a value, such as a guard that is a number.

use super::{Resolved, Resolver, all};
use crate::lang::*;

impl Sort {
    fn describe(self) -> &'static str {
        match self {
            Sort::Any => "a value",
            Sort::Truth => "a condition",
            Sort::Number => "a number",
            Sort::Type => "a type",
            Sort::Text => "a string",
            Sort::List => "a list",
            Sort::Op => "an operator",
            Sort::Subject => "a matched value",
        }
    }

    fn fits(self, wanted: Sort) -> bool {
        matches!(
            (self, wanted),
            (Sort::Any, _)
                | (_, Sort::Any)
                | (Sort::Op, Sort::List)
                | (Sort::Subject, Sort::Number | Sort::Type)
        ) || self == wanted
    }

    /// Whether values of the two sorts can be equal.
    fn meets(self, other: Sort) -> bool {
        let is_open = |sort| matches!(sort, Sort::Any | Sort::Subject);
        let is_name = |sort| matches!(sort, Sort::Op | Sort::Text);
        self == other || is_open(self) || is_open(other) || (is_name(self) && is_name(other))
    }

    fn of(value: &Value) -> Sort {
        match value {
            Value::Bool(_) => Sort::Truth,
            Value::Number(_) | Value::Constant(..) => Sort::Number,
            Value::Type(_) | Value::AnyLanes(_) => Sort::Type,
            Value::Op(_) => Sort::Op,
            Value::Text(_) => Sort::Text,
            Value::List(_) => Sort::List,
            _ => Sort::Any,
        }
    }
}

impl Resolver<'_> {
    /// Checks an expression and all inside it.
    pub(super) fn expect(&mut self, expr: &Expr, wanted: Sort) -> Resolved<()> {
        let found = self.sort(expr);
        if !found.fits(wanted) {
            return Err(self.error(
                expr.span,
                format!("expected {}, found {}", wanted.describe(), found.describe()),
            ));
        }
        if let ExprKind::Binary(op @ (BinaryOp::Equal | BinaryOp::NotEqual | BinaryOp::In), pair) =
            &expr.kind
        {
            let (left, right) = (
                self.sort(&pair[0]),
                if *op == BinaryOp::In { item_sort(&pair[1]) } else { self.sort(&pair[1]) },
            );
            if !left.meets(right) {
                return Err(self.error(
                    expr.span,
                    format!("{} never equals {}", left.describe(), right.describe()),
                ));
            }
        }
        let params = signature(&expr.kind).0.iter().copied().chain(std::iter::repeat(Sort::Any));
        all(expr
            .kind
            .children()
            .iter()
            .zip(params)
            .map(|(child, wanted)| self.expect(child, wanted)))
        .map(drop)
    }

    /// Checks that an expression can be a price.
    pub(super) fn price(&mut self, price: Expr) -> Resolved<Expr> {
        let length = match &price.kind {
            ExprKind::List(items) => items.len(),
            ExprKind::Value(Value::List(items)) => items.len(),
            _ => 0,
        };
        if length > 2 || !matches!(self.sort(&price), Sort::Any | Sort::Number | Sort::List) {
            return Err(self.error(
                price.span,
                "expected a number of instructions, or `[instructions, bytes]`",
            ));
        }
        Ok(price)
    }

    fn sort(&self, expr: &Expr) -> Sort {
        match &expr.kind {
            ExprKind::Value(value) => Sort::of(value),
            ExprKind::Call(id, _) => {
                self.rules.definitions[*id].body.as_ref().map_or(Sort::Any, |body| self.sort(body))
            }
            ExprKind::If(parts) => {
                let (yes, no) = (self.sort(&parts[1]), self.sort(&parts[2]));
                if yes == no { yes } else { Sort::Any }
            }
            kind => signature(kind).1,
        }
    }
}

/// The sort that all items of a list have.
fn item_sort(list: &Expr) -> Sort {
    let Some(Value::List(items)) = list.value() else { return Sort::Any };
    let sorts = itertools::Itertools::all_equal_value(&mut items.iter().map(Sort::of));
    sorts.ok().filter(|sort| *sort != Sort::List).unwrap_or(Sort::Any)
}

/// The sorts of an expression's children, and its own.
fn signature(kind: &ExprKind) -> (&'static [Sort], Sort) {
    use Sort::{Any, List, Number, Subject, Truth};

    let function = |body| {
        FUNCTIONS
            .iter()
            .find(|it| it.body == body)
            .map_or((&[][..], Any), |it| (it.params, it.result))
    };
    match kind {
        ExprKind::Variable(_) => (&[], Subject),
        ExprKind::Feature(_) => (&[], Truth),
        ExprKind::List(_) => (&[], List),
        ExprKind::Query(query, _) => function(Body::Query(*query)),
        ExprKind::Builtin(builtin, _) => function(Body::Builtin(*builtin)),
        ExprKind::Unary(UnaryOp::Not, _) => (&[Truth], Truth),
        ExprKind::Unary(..) => (&[Number], Number),
        ExprKind::If(_) => (&[Truth], Any),
        ExprKind::Fold(Fold::Any | Fold::All, _) => (&[List, Truth], Truth),
        ExprKind::Fold(Fold::Count, _) => (&[List, Truth], Number),
        ExprKind::Fold(Fold::Sum, _) => (&[List, Number], Number),
        ExprKind::Fold(Fold::Map, _) => (&[List], List),
        ExprKind::Fold(Fold::Filter, _) => (&[List, Truth], List),
        ExprKind::Binary(op, _) => match op {
            BinaryOp::And | BinaryOp::Or => (&[Truth, Truth], Truth),
            BinaryOp::Equal | BinaryOp::NotEqual => (&[], Truth),
            BinaryOp::In => (&[Any, List], Truth),
            BinaryOp::Less
            | BinaryOp::LessOrEqual
            | BinaryOp::Greater
            | BinaryOp::GreaterOrEqual => (&[Number, Number], Truth),
            BinaryOp::Range => (&[Number, Number], List),
            BinaryOp::Index => (&[List, Number], Any),
            _ => (&[Number, Number], Number),
        },
        _ => (&[], Any),
    }
}
