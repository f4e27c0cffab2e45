//! Text to a syntax tree.
//!
//! The parser skips to the next `;` after an error, so one run reports several. A tree is never
//! deeper than [`limits`] allows, so its readers may recurse.

mod build;
mod errors;
mod format;
mod lexer;
mod tree;

lalrpop_util::lalrpop_mod!(
    #[allow(clippy::all, clippy::pedantic, missing_docs)]
    grammar,
    "/rules.rs"
);

pub use format::format;
pub use lexer::{Token, tokens};
pub use tree::*;

use super::limits;
use crate::source::{Diagnostic, FileId, Span};
use build::Builder;
use errors::TooDeep;

/// The declarations of a `.rules` file, as far as they can be read.
pub fn parse_file(file: FileId, source: &str, problems: &mut Vec<Diagnostic>) -> Vec<Decl> {
    let mut builder = Builder::new(file, source, problems);
    let input = significant(source, limits::NESTING);
    if let Err(error) = grammar::FileParser::new().parse(&mut builder, input) {
        builder.report(error);
        let start = builder.decls.last().map_or(0, |decl| decl.span.end as usize);
        builder
            .decls
            .push(Decl { kind: DeclKind::Broken, span: Span::new(file, start..source.len()) });
    }
    builder.decls
}

/// A text that is one expression.
pub fn parse_expression(file: FileId, source: &str) -> Result<Expression, Vec<Diagnostic>> {
    let mut problems = Vec::new();
    let mut builder = Builder::new(file, source, &mut problems);
    let input = significant(source, usize::MAX);
    let parsed = grammar::ExpressionParser::new().parse(&mut builder, input);
    match parsed.map_err(|error| builder.report(error)) {
        Ok(expression) if problems.is_empty() => Ok(expression),
        _ => Err(problems),
    }
}

/// The tokens that the grammar sees, up to a bracket that nests deeper than `limit`.
fn significant(
    source: &str,
    limit: usize,
) -> impl Iterator<Item = Result<(usize, Token, usize), TooDeep>> {
    let mut depth = 0_usize;
    tokens(source).filter(|(token, _)| *token != Token::Comment).map(move |(token, bytes)| {
        depth = (depth + usize::from(token.opens())).saturating_sub(token.closes().into());
        if depth > limit {
            return Err(TooDeep(bytes.start));
        }
        Ok((bytes.start, token, bytes.end))
    })
}
