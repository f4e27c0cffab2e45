//! Works out ahead of time all of an expression that the known facts decide.

use super::{Evaluator, Facts};
use crate::lang::{BinaryOp, Expr, ExprKind, Value};

impl Evaluator<'_> {
    /// An expression that has the same value as `expr` wherever `facts` hold.
    ///
    /// With [`super::NoFacts`], this specialises it to the subtarget. Definitions are written out
    /// where their arguments are plain values or variables.
    pub fn simplify(self, expr: &Expr, facts: &dyn Facts) -> Expr {
        let mut simpler = expr.clone();
        self.reduce(&mut simpler, facts);
        simpler
    }

    /// The body of the definition that `call` calls, with the arguments in place and simplified.
    /// It has the call's value wherever the call has one. The call must be in no fold.
    pub fn expand(self, call: &Expr, facts: &dyn Facts) -> Option<Expr> {
        let ExprKind::Call(id, arguments) = &call.kind else { return None };
        let mut body = self.rules.definitions[*id].body.clone()?;
        pass(arguments, &mut body, 0);
        self.reduce(&mut body, facts);
        Some(body)
    }

    fn reduce(self, expr: &mut Expr, facts: &dyn Facts) {
        if matches!(expr.kind, ExprKind::Value(_) | ExprKind::Variable(_) | ExprKind::Local(_)) {
            return;
        }
        if let Some(value) = self.value(expr, facts) {
            expr.kind = ExprKind::Value(value);
            return;
        }
        expr.kind.children_mut().iter_mut().for_each(|child| self.reduce(child, facts));
        let truth = |expr: &Expr| {
            if let Some(&Value::Bool(truth)) = expr.value() { Some(truth) } else { None }
        };
        let is_plain =
            |expr: &Expr| matches!(expr.kind, ExprKind::Value(_) | ExprKind::Variable(_));
        match &expr.kind {
            // The whole has no value, so an operand that has one is not the deciding one.
            ExprKind::Binary(BinaryOp::And | BinaryOp::Or, pair) => {
                if let Some(known) = pair.iter().position(|operand| truth(operand).is_some()) {
                    *expr = pair[1 - known].clone();
                }
            }
            ExprKind::If(parts) => {
                if let Some(test) = truth(&parts[0]) {
                    *expr = parts[if test { 1 } else { 2 }].clone();
                }
            }
            ExprKind::Call(id, arguments) if arguments.iter().all(is_plain) => {
                if let Some(mut body) = self.rules.definitions[*id].body.clone() {
                    pass(arguments, &mut body, 0);
                    self.reduce(&mut body, facts);
                    *expr = body;
                }
            }
            _ => {}
        }
    }
}

/// Replaces the parameters in a part of a body that is inside `folds` folds.
fn pass(arguments: &[Expr], expr: &mut Expr, folds: usize) {
    match &mut expr.kind {
        ExprKind::Local(depth) if *depth >= folds => {
            expr.kind = arguments[arguments.len() - 1 - (*depth - folds)].kind.clone();
        }
        ExprKind::Fold(_, pair) => {
            pass(arguments, &mut pair[0], folds);
            pass(arguments, &mut pair[1], folds + 1);
        }
        kind => kind.children_mut().iter_mut().for_each(|child| pass(arguments, child, folds)),
    }
}
