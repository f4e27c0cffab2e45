//! What the grammar's actions call to make the tree.

use index_vec::IndexVec;
use lalrpop_util::ErrorRecovery;

use super::errors::{self, SyntaxError, TooDeep};
use super::*;
use crate::lang::{BinaryOp, Number, UnaryOp, limits};
use crate::source::{Diagnostic, FileId, Span, intern};

pub struct Builder<'a> {
    file: FileId,
    source: &'a str,
    problems: &'a mut Vec<Diagnostic>,
    /// Those that are in no block.
    pub decls: Vec<Decl>,
    /// Those of the expression that is being read.
    terms: IndexVec<TermId, Term>,
}

/// What follows the head of an application.
#[derive(Default)]
pub struct Operands {
    pub flags: Vec<Name>,
    pub operands: Vec<Operand>,
    pub rest: Option<Span>,
}

pub enum CheckItem {
    Forbid(Forbid),
    Field(Field),
    Broken,
}

impl<'a> Builder<'a> {
    pub fn new(file: FileId, source: &'a str, problems: &'a mut Vec<Diagnostic>) -> Self {
        Builder { file, source, problems, decls: Vec::new(), terms: IndexVec::new() }
    }

    pub fn span(&self, start: usize, end: usize) -> Span {
        Span::new(self.file, start..end.max(start))
    }

    pub fn report(&mut self, error: SyntaxError) {
        if self.problems.len() < limits::ERRORS {
            self.problems.push(errors::describe(error, self.file, self.source));
        }
    }

    pub fn recover(&mut self, recovery: ErrorRecovery<usize, Token, TooDeep>) {
        self.terms.clear();
        self.report(recovery.error);
    }

    pub fn name(&self, start: usize, end: usize) -> Name {
        Name { text: intern(&self.source[start..end]), span: self.span(start, end) }
    }

    pub fn after_sigil(&self, start: usize, end: usize) -> Name {
        Name { span: self.span(start, end), ..self.name(start + 1, end) }
    }

    /// A string, in which a backslash makes the next character stand for itself.
    pub fn text(&self, start: usize, end: usize) -> Name {
        let (inside, span) = (&self.source[start + 1..end - 1], self.span(start, end));
        if !inside.contains('\\') {
            return Name { text: intern(inside), span };
        }
        let mut chars = inside.chars();
        let unescaped =
            || chars.next().and_then(|c| if c == '\\' { chars.next() } else { Some(c) });
        let text: String = std::iter::from_fn(unescaped).collect();
        Name { text: intern(&text), span }
    }

    pub fn number(&mut self, start: usize, end: usize) -> Number {
        self.source[start..end].parse().unwrap_or_else(|()| {
            let problem = Diagnostic::error(self.span(start, end), "this number is out of range");
            self.problems.push(problem);
            Number::Int(0)
        })
    }

    pub fn check(
        &self,
        name: Name,
        event: Option<(Name, Vec<Name>)>,
        items: Vec<CheckItem>,
    ) -> Check {
        let mut check = Check { name, event, forbids: Vec::new(), fields: Vec::new() };
        for item in items {
            match item {
                CheckItem::Forbid(forbid) => check.forbids.push(forbid),
                CheckItem::Field(field) => check.fields.push(field),
                CheckItem::Broken => {}
            }
        }
        check
    }

    pub fn expr(&mut self, start: usize, kind: ExprKind, end: usize) -> Expr {
        let span = self.span(start, end);
        let height = kind.height();
        if height <= limits::EXPR_HEIGHT {
            return Expr { kind, span, height };
        }
        if height == limits::EXPR_HEIGHT + 1 {
            self.problems.push(too_high(span));
        }
        // Cut off, and high enough that what is built on it is cut off in silence.
        Expr { kind: ExprKind::List(Vec::new()), span, height: limits::EXPR_HEIGHT + 1 }
    }

    pub fn prefix(&mut self, start: usize, op: UnaryOp, operand: Expr, end: usize) -> Expr {
        let kind = match (op, &operand.kind) {
            (UnaryOp::Negate, &ExprKind::Number(number)) => ExprKind::Number(-number),
            _ => ExprKind::Unary(op, Box::new(operand)),
        };
        self.expr(start, kind, end)
    }

    /// Groups a run of binary operators by precedence, from the left.
    pub fn infix(&mut self, first: Expr, rest: Vec<(BinaryOp, Expr)>) -> Expr {
        let mut waiting: Vec<(Expr, BinaryOp)> = Vec::new();
        let mut right = first;
        for (op, next) in rest {
            while let Some(left) = waiting.pop_if(|(_, last)| last.precedence() >= op.precedence())
            {
                right = self.binary(left, right);
            }
            waiting.push((right, op));
            right = next;
        }
        waiting.into_iter().rfold(right, |right, left| self.binary(left, right))
    }

    fn binary(&mut self, (left, op): (Expr, BinaryOp), right: Expr) -> Expr {
        let bytes = left.span.to(right.span).range();
        self.expr(bytes.start, ExprKind::Binary(op, Box::new([left, right])), bytes.end)
    }

    pub fn term(&mut self, start: usize, kind: TermKind, ty: Option<Name>, end: usize) -> TermId {
        self.terms.push(Term { kind, ty, span: self.span(start, end) })
    }

    pub fn expression(
        &mut self,
        start: usize,
        statements: Vec<Statement>,
        end: usize,
    ) -> Expression {
        let terms = std::mem::take(&mut self.terms);
        Expression { terms, statements, span: self.span(start, end) }
    }
}
