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
pub use lexer::{KEYWORDS, Token, tokens};
pub use tree::*;

use super::limits;
use crate::source::{Diagnostic, FileId, Span};
use build::Builder;
use errors::TooDeep;

type Lexeme = Result<(usize, Token, usize), TooDeep>;

/// The declarations of a `.rules` file, as far as they can be read.
pub fn parse_file(file: FileId, source: &str, problems: &mut Vec<Diagnostic>) -> Vec<Decl> {
    parse_decls(file, source, significant(source, limits::NESTING), problems)
}

/// The same without the tests, which is quicker. Their brackets are trusted to match.
pub fn parse_file_without_tests(
    file: FileId,
    source: &str,
    problems: &mut Vec<Diagnostic>,
) -> Vec<Decl> {
    let mut input = significant(source, limits::NESTING).peekable();
    let outside_tests = std::iter::from_fn(|| {
        loop {
            let next = input.next()?;
            if !matches!(
                (&next, input.peek()),
                (Ok((_, Token::Test, _)), Some(Ok((_, Token::Word, _))))
            ) {
                return Some(next);
            }
            // A test has no braces but its own.
            input.find(|token| matches!(token, Ok((_, Token::CloseBrace, _))));
        }
    });
    parse_decls(file, source, outside_tests, problems)
}

fn parse_decls(
    file: FileId,
    source: &str,
    mut input: impl Iterator<Item = Lexeme>,
    problems: &mut Vec<Diagnostic>,
) -> Vec<Decl> {
    let mut builder = Builder::new(file, source, problems);
    // One copy of the parser serves every kind of input.
    let input: &mut dyn Iterator<Item = Lexeme> = &mut input;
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
fn significant(source: &str, limit: usize) -> impl Iterator<Item = Lexeme> {
    let mut depth = 0_usize;
    tokens(source).filter(|(token, _)| *token != Token::Comment).map(move |(token, bytes)| {
        depth = (depth + usize::from(token.opens())).saturating_sub(token.closes().into());
        if depth > limit {
            return Err(TooDeep(bytes.start));
        }
        Ok((bytes.start, token, bytes.end))
    })
}
