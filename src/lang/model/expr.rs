//! Guards, prices and computed constants.

use std::sync::Arc;

use crate::ir::{Constant, Element, OpId, Type};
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
    Builtin(Builtin, Vec<Expr>),
    List(Vec<Expr>),
    Unary(UnaryOp, Box<Expr>),
    Binary(BinaryOp, Box<[Expr; 2]>),
    /// `if A { B } else { C }`
    If(Box<[Expr; 3]>),
    /// `any $x in LIST { BODY }` and its kin: the list, then the body.
    Fold(Fold, Box<[Expr; 2]>),
    /// A parameter of the enclosing definition or the item of an enclosing fold, by how many
    /// others were bound after it.
    Local(usize),
    /// `$x.name`, which the engine at work answers.
    Field(Box<Expr>, Symbol),
    /// `has("name")`
    Feature(Symbol),
    /// `cpu.name`. It has no value on a cpu that does not state it.
    CpuProperty(Symbol),
}

impl ExprKind {
    pub fn children(&self) -> &[Expr] {
        match self {
            Self::Value(_) | Self::Variable(_) | Self::Local(_) => &[],
            Self::Feature(_) | Self::CpuProperty(_) => &[],
            Self::Call(_, items) | Self::Query(_, items) => items,
            Self::Builtin(_, items) | Self::List(items) => items,
            Self::Unary(_, inner) | Self::Field(inner, _) => std::slice::from_ref(inner),
            Self::Binary(_, pair) | Self::Fold(_, pair) => &pair[..],
            Self::If(parts) => &parts[..],
        }
    }

    pub fn children_mut(&mut self) -> &mut [Expr] {
        match self {
            Self::Value(_) | Self::Variable(_) | Self::Local(_) => &mut [],
            Self::Feature(_) | Self::CpuProperty(_) => &mut [],
            Self::Call(_, items) | Self::Query(_, items) => items,
            Self::Builtin(_, items) | Self::List(items) => items,
            Self::Unary(_, inner) | Self::Field(inner, _) => std::slice::from_mut(inner),
            Self::Binary(_, pair) | Self::Fold(_, pair) => &mut pair[..],
            Self::If(parts) => &mut parts[..],
        }
    }
}

impl Expr {
    /// The value, if this is nothing more than one.
    pub fn value(&self) -> Option<&Value> {
        if let ExprKind::Value(value) = &self.kind { Some(value) } else { None }
    }

    /// Each mention of a variable of the pattern.
    pub fn variables(&self) -> impl Iterator<Item = VarId> {
        self.walk()
            .filter_map(|expr| if let ExprKind::Variable(it) = expr.kind { Some(it) } else { None })
    }

    /// This expression and all inside it, parents first. It does not enter definitions.
    pub fn walk(&self) -> impl Iterator<Item = &Expr> {
        let mut pending = vec![self];
        std::iter::from_fn(move || {
            let next = pending.pop()?;
            pending.extend(next.kind.children().iter().rev());
            Some(next)
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum UnaryOp {
    Not,
    Negate,
    Complement,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BinaryOp {
    Or,
    And,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    In,
    /// `a..b`, the list of integers from `a` up to but without `b`.
    Range,
    BitOr,
    BitXor,
    BitAnd,
    ShiftLeft,
    ShiftRight,
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    /// `list[index]`
    Index,
}

impl BinaryOp {
    /// Higher binds tighter.
    pub fn precedence(self) -> u8 {
        match self {
            Self::Or => 0,
            Self::And => 1,
            Self::Equal | Self::NotEqual | Self::In => 2,
            Self::Less | Self::LessOrEqual | Self::Greater | Self::GreaterOrEqual => 2,
            Self::Range => 3,
            Self::BitOr => 4,
            Self::BitXor => 5,
            Self::BitAnd => 6,
            Self::ShiftLeft | Self::ShiftRight => 7,
            Self::Add | Self::Subtract => 8,
            Self::Multiply | Self::Divide | Self::Remainder => 9,
            Self::Index => 10,
        }
    }
}

/// What to make of a body's values over a list.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "snake_case")]
pub enum Fold {
    Any,
    All,
    Count,
    Sum,
    /// The list of the values.
    Map,
    /// The list of the items for which the body holds.
    Filter,
}

/// A function of its arguments alone. One that wants a type or a number asks a subject for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Builtin {
    Element,
    Lanes,
    /// The width of one lane.
    Bits,
    IsVector,
    IsFloat,
    /// The bits of a splat, as an integer.
    BitPattern,
    IsSplat,
    Abs,
    Min,
    Max,
    IsNegative,
    IsZero,
    IsNan,
    IsInf,
    IsSubnormal,
    HasExactInverse,
    IsPowerOfTwo,
    Log2,
    Len,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Bool(bool),
    Number(Number),
    Constant(Type, Constant),
    Type(Type),
    /// In a set of types: an element type and every vector of it.
    AnyLanes(Element),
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
    /// Whether it is a constant whose value is known.
    IsLiteral,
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
    Machine(super::MachineQuery),
    Pair(super::PairQuery),
    Sink(super::SinkQuery),
}
