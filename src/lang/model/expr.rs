//! Guards, prices and computed constants.

use std::sync::Arc;

use crate::ir::{Constant, OpId, Type};
use crate::source::{Span, Symbol, index};

use super::{Number, VarId};

index! { pub DefinitionId }

/// `def name($a, $b) = BODY;`, a named predicate, function or table.
#[derive(Clone, Debug)]
pub struct Definition {
    pub name: Symbol,
    pub span: Span,
    pub arity: usize,
    /// Absent for an opaque predicate, of which only the name is known.
    pub body: Option<Expr>,
}

#[derive(Clone, Debug)]
pub struct Expr {
    pub kind: ExprKind,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum ExprKind {
    Value(Value),
    Variable(VarId),
    Call(DefinitionId, Vec<Expr>),
    Query(Query, Vec<Expr>),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Bool(bool),
    Number(Number),
    Constant(Type, Constant),
    Type(Type),
    Op(OpId),
    Text(Symbol),
    List(Arc<[Value]>),
    /// Something in the program, in the numbering of whoever evaluates the expression.
    Subject(u32),
}

/// A question that only the engine at work can answer. The first argument is a subject.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Query {
    /// Its type, as a [`Value::Type`].
    Type,
    /// Its value as a [`Value::Constant`], with no answer unless it is a literal.
    Literal,
    /// Whether it is a constant, literal or symbolic.
    IsConstant,
    /// The number of operands that read it.
    Uses,
    /// The list of its users, as subjects.
    Users,
    /// Whether an operator in the list that follows computes it.
    DefinedBy,
    /// Its register class or bank, as text; empty where the dump has none.
    Class,
    /// In a price: whether the operand comes through a modifier.
    Modified,
    /// In a price: whether nothing reads the operand after this instruction.
    Dies,
    /// In a price: whether it and the subject that follows are one register or one constant.
    Same,
    /// With no subject: whether the function grants the flag that the text names.
    FunctionFlag,
    /// With no subject: whether `nsz` frees the sign of a zero result.
    NszFreesResult,
    /// Whether subnormals of its type are flushed, keeping their sign, on input and on output.
    FlushesDenormals,
    /// With no subject: whether the combiner is in the phase that the text names.
    Phase,
    /// With no subject: the kind of dump, as text.
    Dialect,
}
