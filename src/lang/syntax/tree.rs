//! A file as it is written. Names are not resolved, and nothing is checked but the syntax.

use index_vec::IndexVec;

use crate::lang::{BinaryOp, Number, RuleKind, UnaryOp, limits};
use crate::source::{Diagnostic, Span, Symbol, index};

/// A word without its sigil, or a string without its quotes. The span includes them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Name {
    pub text: Symbol,
    pub span: Span,
}

impl Name {
    pub fn as_str(self) -> &'static str {
        self.text.as_str()
    }
}

impl std::fmt::Display for Name {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.text.fmt(f)
    }
}

#[derive(Clone, Debug)]
pub struct Decl {
    pub kind: DeclKind,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum DeclKind {
    Include(Name),
    /// `type NAME;`
    Type(Name),
    Set(Box<Set>),
    Op(Box<Op>),
    Def(Box<Def>),
    Rule(Box<Rule>),
    Cost(Box<Cost>),
    Test(Box<Test>),
    Inst(Box<Inst>),
    Check(Box<Check>),
    Record(Box<Record>),
    /// `key: VALUE;`, a property of the enclosing target.
    Property(Box<Field>),
    Block(Box<Header>, Vec<Decl>),
    /// Text that was skipped after a syntax error.
    Broken,
}

/// What a block says about the declarations inside it.
#[derive(Clone, Debug)]
pub enum Header {
    Target(Name),
    If(Expr),
    Denormals(Expr),
    /// `for A, B in MEMBERS`
    For(Vec<Name>, Expr),
}

/// `types NAME = MEMBERS;` or `ops NAME = MEMBERS;`
#[derive(Clone, Debug)]
pub struct Set {
    pub kind: SetKind,
    pub name: Name,
    /// Written with `+=`.
    pub extends: bool,
    pub members: Expr,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SetKind {
    Types,
    Ops,
}

/// `op NAME<GENERICS>(PARAMS) -> RESULT { FIELDS }`
#[derive(Clone, Debug)]
pub struct Op {
    pub name: Name,
    pub generics: Vec<Field>,
    pub params: Vec<Field>,
    pub result: Expr,
    pub fields: Vec<Field>,
}

/// `key: VALUE`
#[derive(Clone, Debug)]
pub struct Field {
    pub key: Name,
    pub value: Expr,
}

/// `def NAME(PARAMS) = BODY;`
#[derive(Clone, Debug)]
pub struct Def {
    pub name: Name,
    pub params: Vec<Name>,
    pub body: Option<Expr>,
}

#[derive(Clone, Debug)]
pub struct Rule {
    pub name: Name,
    pub kind: RuleKind,
    /// `bounded`, with the number that follows it if there is one.
    pub bounded: Option<Option<Expr>>,
    pub greedy: bool,
    pub generics: Vec<Field>,
    pub left: Pattern,
    pub right: Pattern,
    /// `, $name => PATTERN`
    pub others: Option<(Pattern, Pattern)>,
    pub guard: Option<Expr>,
    pub drops: Vec<Name>,
    pub assumed: Option<Name>,
}

/// `cost PATTERN feeding USERS = PRICE if GUARD;`
#[derive(Clone, Debug)]
pub struct Cost {
    pub pattern: Pattern,
    pub feeding: Option<Expr>,
    pub price: Expr,
    pub guard: Option<Expr>,
}

/// `test NAME on "OPTIONS" { STEPS }`
#[derive(Clone, Debug)]
pub struct Test {
    pub name: Name,
    pub options: Option<Name>,
    pub steps: Vec<Step>,
    /// A step was lost to a syntax error.
    pub is_broken: bool,
}

/// `input ...;`, `expect ...;` and so on.
#[derive(Clone, Debug)]
pub struct Step {
    pub verb: Name,
    pub object: Option<Expression>,
}

/// `inst NAME, NAME(PARAMS) -> RESULTS { FIELDS }`: machine instructions with the same operands.
#[derive(Clone, Debug)]
pub struct Inst {
    pub names: Vec<Name>,
    pub params: Vec<InstOperand>,
    pub results: Vec<InstOperand>,
    pub fields: Vec<Field>,
}

/// `name` or `name: KIND`
#[derive(Clone, Debug)]
pub struct InstOperand {
    pub name: Name,
    pub kind: Option<Expr>,
}

/// `check NAME { forbid ...; error "TEXT"; help "TEXT"; }`
#[derive(Clone, Debug)]
pub struct Check {
    pub name: Name,
    /// `on EVENT($a, $b)`, for a check that a pass asks about and no pattern finds.
    pub event: Option<(Name, Vec<Name>)>,
    pub forbids: Vec<Forbid>,
    /// Each `word "TEXT";` or `word: VALUE;`.
    pub fields: Vec<Field>,
}

/// `forbid PATTERN :: PATTERN if GUARD;`, or `forbid if GUARD;`
#[derive(Clone, Debug)]
pub struct Forbid {
    pub patterns: Vec<Pattern>,
    pub guard: Option<Expr>,
    pub span: Span,
}

/// `KIND NAME { FIELDS }`: a cpu, a register file, a table and the like.
#[derive(Clone, Debug)]
pub struct Record {
    pub kind: Name,
    /// Several share the fields.
    pub names: Vec<Name>,
    pub fields: Vec<Field>,
}

#[derive(Clone, Debug)]
pub struct Pattern {
    pub kind: PatternKind,
    /// Types and words such as `fpimm`: `f32:$x`, `$x:f32`, `1.0:f16`, `(fneg:f32 ...)`.
    pub qualifiers: Vec<Name>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum PatternKind {
    Variable(Name),
    Number(Number),
    /// A bare word, such as `_`.
    Word(Name),
    Text(Name),
    Computed(Box<Expr>),
    Apply(Box<Application>),
}

/// `(HEAD FLAGS OPERANDS, ...):$NAME`
#[derive(Clone, Debug)]
pub struct Application {
    pub head: Name,
    pub flags: Vec<Name>,
    pub operands: Vec<Operand>,
    /// Where `...` stands for the operands that are not written.
    pub rest: Option<Span>,
    pub name: Option<Name>,
}

/// `PATTERN` or `label=PATTERN`
#[derive(Clone, Debug)]
pub struct Operand {
    pub label: Option<Name>,
    pub pattern: Pattern,
}

#[derive(Clone, Debug)]
pub struct Expr {
    pub kind: ExprKind,
    pub span: Span,
    /// The longest way down to a leaf. The parser limits it, so that recursion is safe.
    pub height: u16,
}

#[derive(Clone, Debug)]
pub enum ExprKind {
    Number(Number),
    Text(Name),
    Word(Name),
    Variable(Name),
    List(Vec<Expr>),
    Call(Name, Vec<Expr>),
    Unary(UnaryOp, Box<Expr>),
    Binary(BinaryOp, Box<[Expr; 2]>),
    /// `VALUE.name`
    Field(Box<Expr>, Name),
    /// `if A { B } else { C }`
    If(Box<[Expr; 3]>),
    /// `any $x in LIST { BODY }`: the first word, the variable, the list and the body.
    Fold(Name, Name, Box<[Expr; 2]>),
}

impl Expr {
    pub fn leaf(kind: ExprKind, span: Span) -> Expr {
        Expr { kind, span, height: 0 }
    }

    /// The name, if this is a word or a string.
    pub fn name(&self) -> Option<Name> {
        match self.kind {
            ExprKind::Word(name) | ExprKind::Text(name) => Some(name),
            _ => None,
        }
    }

    /// The items of a list. Anything else stands for a list of one.
    pub fn items(&self) -> &[Expr] {
        match &self.kind {
            ExprKind::List(items) => items,
            _ => std::slice::from_ref(self),
        }
    }
}

/// The error for an expression that is higher than the limit.
pub fn too_high(span: Span) -> Diagnostic {
    Diagnostic::error(span, format!("operators nest more than {} deep here", limits::EXPR_HEIGHT))
        .help("name a part of the expression with `def`")
}

impl ExprKind {
    pub fn height(&self) -> u16 {
        self.children().iter().map(|child| child.height + 1).max().unwrap_or(0)
    }

    pub fn children(&self) -> &[Expr] {
        match self {
            Self::Number(_) | Self::Text(_) | Self::Word(_) | Self::Variable(_) => &[],
            Self::List(items) | Self::Call(_, items) => items,
            Self::Unary(_, inner) | Self::Field(inner, _) => std::slice::from_ref(inner),
            Self::Binary(_, pair) | Self::Fold(_, _, pair) => &pair[..],
            Self::If(parts) => &parts[..],
        }
    }

    pub fn children_mut(&mut self) -> &mut [Expr] {
        match self {
            Self::Number(_) | Self::Text(_) | Self::Word(_) | Self::Variable(_) => &mut [],
            Self::List(items) | Self::Call(_, items) => items,
            Self::Unary(_, inner) | Self::Field(inner, _) => std::slice::from_mut(inner),
            Self::Binary(_, pair) | Self::Fold(_, _, pair) => &mut pair[..],
            Self::If(parts) => &mut parts[..],
        }
    }
}

index! { pub TermId }

/// Values with `%name` leaves. Terms are kept flat, so they may nest to any depth.
#[derive(Clone, Debug)]
pub struct Expression {
    /// In the order in which they end, so each follows its operands.
    pub terms: IndexVec<TermId, Term>,
    pub statements: Vec<Statement>,
    pub span: Span,
}

/// `TERM` or `%name = TERM`
#[derive(Clone, Copy, Debug)]
pub struct Statement {
    pub name: Option<Name>,
    pub term: TermId,
}

#[derive(Clone, Debug)]
pub struct Term {
    pub kind: TermKind,
    pub ty: Option<Name>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum TermKind {
    /// `%name`
    Local(Name),
    /// `@name`, a constant whose value is not known.
    Symbolic(Name),
    Scalar(Scalar),
    /// `<1.0, 2.0>`
    Vector(Vec<Scalar>),
    Apply {
        head: Name,
        flags: Vec<Name>,
        operands: Vec<TermId>,
    },
}

/// A constant, or one lane of it.
#[derive(Clone, Copy, Debug)]
pub enum Scalar {
    Number(Number, Span),
    /// Such as `poison`.
    Word(Name),
}
