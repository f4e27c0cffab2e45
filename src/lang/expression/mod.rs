//! Expressions: graphs in the notation of rules, with `%name` leaves.
//!
//! `%m = (...)` names a value. The results are the statements without a name, and the named values
//! that nothing reads. Nothing here recurses, so an expression may be as deep as memory allows.

mod compare;
mod print;
mod read;

pub use self::print::Literal;
use super::{Expression, RuleSet, syntax};
use crate::ir::Graph;
use crate::source::{Diagnostic, FileId};

impl Expression {
    pub fn parse(file: FileId, text: &str, rules: &RuleSet) -> Result<Self, Vec<Diagnostic>> {
        Expression::resolve(&syntax::parse_expression(file, text)?, rules, None, None)
    }

    /// The same names on a rewriting of this expression's graph.
    #[must_use]
    pub fn with_graph(&self, graph: Graph) -> Expression {
        Expression {
            span: self.span,
            graph,
            names: self.names.clone(),
            results: self.results.clone(),
        }
    }
}
