//! Combine rules, costs and inline tests.

use index_vec::IndexVec;

use crate::float::{DenormalSet, Flags};
use crate::ir::{Graph, OpId};
use crate::source::{Span, Symbol, index};

use super::{Expr, Generics, Pattern, TargetId, VarId, Variable};

index! { pub RuleId }

#[derive(Clone, Debug)]
pub struct Rule {
    /// Shared by the members of a family.
    pub name: Symbol,
    pub name_span: Span,
    pub span: Span,
    pub target: Option<TargetId>,
    pub kind: RuleKind,
    /// For a `bounded` rule, how often it may fire from one input instruction.
    pub bound: Option<u32>,
    /// The e-graph skips it: it is a `greedy rule`, or it rewrites other users.
    pub greedy_only: bool,
    /// The left side fixes every type variable, and so does the right side of a `<=>`.
    pub generics: Generics,
    pub variables: IndexVec<VarId, Variable>,
    pub left: Pattern,
    pub right: Pattern,
    pub others: Option<OtherUsers>,
    /// Includes the guards of the `if` blocks around the rule.
    pub guard: Option<Expr>,
    /// Flags that new instructions do not inherit.
    pub drops: Flags,
    /// The rule holds when every float type in it treats subnormals in one of these ways, on input
    /// and on output. A rule that does not say is taken to hold for IEEE denormals.
    pub denormals: Option<DenormalSet>,
    /// Why the author takes the rule to be sound without proof.
    pub assumed: Option<String>,
}

/// `, $name => PATTERN`: what the users of an inner instruction get, if it outlives the match.
#[derive(Clone, Debug)]
pub struct OtherUsers {
    /// The name of an application below the root of the left side.
    pub value: VarId,
    /// Reads only what is bound inside that application. Its flags come as the right side's do.
    pub replacement: Pattern,
}

impl Rule {
    /// The application on the left that has this name.
    pub fn named(&self, name: VarId) -> Option<&Pattern> {
        self.left.walk().find(|it| it.application().is_some_and(|it| it.name == Some(name)))
    }

    /// The right side, and the replacement for other users if there is one.
    pub fn results(&self) -> impl Iterator<Item = &Pattern> {
        std::iter::once(&self.right).chain(self.others.as_ref().map(|others| &others.replacement))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RuleKind {
    /// `=>`: for the greedy combiner and the e-graph.
    Directed,
    /// `explore rule ... =>`: for the e-graph alone.
    Explore,
    /// `<=>`: for the e-graph alone.
    Equality,
}

/// `cost PATTERN feeding USERS = PRICE if GUARD;`
#[derive(Clone, Debug)]
pub struct CostRule {
    pub span: Span,
    pub target: Option<TargetId>,
    pub generics: Generics,
    pub variables: IndexVec<VarId, Variable>,
    /// An application. With applications inside it, the price is for all of them together.
    pub pattern: Pattern,
    /// Makes a unary operator a modifier, which these users take in at this price.
    pub feeding: Option<Vec<OpId>>,
    /// A number of instructions, or `[instructions, bytes]`.
    pub price: Expr,
    pub guard: Option<Expr>,
}

#[derive(Clone, Debug)]
pub struct Test {
    pub name: Symbol,
    pub span: Span,
    pub target: Option<TargetId>,
    /// What follows `on`: options as the command line takes them.
    pub options: Option<(String, Span)>,
    pub input: Expression,
    pub expectations: Vec<Expectation>,
}

#[derive(Clone, Debug)]
pub enum Expectation {
    /// `expect EXPR;`: the output is this.
    Output(Expression),
    /// `unchanged;`
    Unchanged(Span),
    /// `reaches EXPR;`: the e-graph holds this form, whether or not it wins.
    Reaches(Expression),
    /// `fires RULE;`
    Fires(Symbol, Span),
    /// `blocks RULE;`: the rule does not fire.
    Blocks(Symbol, Span),
}

/// Values in the notation of rules, with `%name` leaves. Its results are the graph's roots.
#[derive(Clone, Debug)]
pub struct Expression {
    pub span: Span,
    pub graph: Graph,
    /// The `%name` of each value that has one.
    pub names: IndexVec<crate::ir::ValueId, Option<Symbol>>,
    /// The `%name` of each result that has one.
    pub results: Vec<Option<Symbol>>,
}

impl Rule {
    pub fn mentions_phi(&self, rules: &super::RuleSet) -> bool {
        let patterns = self.left.walk().chain(self.right.walk());
        patterns
            .filter_map(Pattern::application)
            .any(|application| rules.ops[application.op].is_phi())
    }

    /// Whether the sides are `(f (g $x))` and `(g (f $x))` at one type, with no flag or guard to
    /// meet. No other rule can be applied to a PHI.
    pub fn only_swaps_operators(&self) -> bool {
        let Rule { left, right, guard, .. } = self;
        let ops =
            |side: &Pattern| side.walk().map(|p| p.application().map(|a| a.op)).collect::<Vec<_>>();
        let is_plain = |p: &Pattern| {
            p.shape == left.shape && p.application().is_none_or(|a| a.flags.is_empty())
        };
        matches!((&ops(left)[..], &ops(right)[..]), (&[f, g, None], &[g2, f2, None]) if (f, g) == (f2, g2))
            && left.walk().chain(right.walk()).all(is_plain)
            && guard.is_none()
    }
}
