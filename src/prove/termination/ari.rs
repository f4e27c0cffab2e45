//! Reads ARI, the format of the termination competition. Only plain term rewriting is accepted.

use logos::Logos;
use rustc_hash::FxHashMap;

use super::trs::{Rewrite, System, TermBuf};
use crate::source::{Diagnostic, FileId, Span};

const DEEPEST_TERM: usize = 500;
const MOST_OPERANDS: usize = 10_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Logos)]
#[logos(skip r"[\s\u{feff}]+")]
#[logos(skip(r";[^\r\n]*", allow_greedy = true))]
enum Token {
    #[token("(")]
    Open,
    #[token(")")]
    Close,
    #[regex(r"[^\s\u{feff}();|]+")]
    #[regex(r"\|[^|]*\|")]
    Name,
}

type Parsed<T> = Result<T, Diagnostic>;

/// A system, and where each of its rules is written.
pub struct Problem {
    pub system: System,
    pub spans: Vec<Span>,
}

pub fn parse(file: FileId, text: &str) -> Parsed<Problem> {
    let mut lexer = Token::lexer(text).spanned();
    let tokens = lexer.by_ref().map(|(token, bytes)| {
        let span = Span::new(file, bytes);
        token
            .map(|token| (token, span))
            .map_err(|()| Diagnostic::error(span, "this `|` is never closed"))
    });
    let mut tokens = tokens.collect::<Parsed<Vec<_>>>()?;
    tokens.reverse();
    let end = Span::new(file, text.len()..text.len());
    let mut parser =
        Parser { text, tokens, end, system: System::default(), variables: FxHashMap::default() };

    parser.format()?;
    let mut spans = Vec::new();
    while !parser.tokens.is_empty() {
        let start = parser.expect(Token::Open, "`(`")?;
        match parser.name("`fun` or `rule`")? {
            ("fun", span) if !spans.is_empty() => {
                return Err(Diagnostic::error(
                    span,
                    "symbols must be declared before the first rule",
                ));
            }
            ("fun", _) => parser.declaration()?,
            ("rule", _) => spans.push(start.to(parser.rule()?)),
            (other, span) => {
                return Err(Diagnostic::error(
                    span,
                    format!("expected `fun` or `rule`, found `{other}`"),
                ));
            }
        }
    }
    Ok(Problem { system: parser.system, spans })
}

struct Parser<'a> {
    text: &'a str,
    /// Those not yet read, the next one last.
    tokens: Vec<(Token, Span)>,
    end: Span,
    system: System,
    variables: FxHashMap<&'a str, u32>,
}

impl<'a> Parser<'a> {
    fn eat(&mut self, wanted: Token) -> Option<Span> {
        self.tokens.pop_if(|(token, _)| *token == wanted).map(|(_, span)| span)
    }

    fn expect(&mut self, token: Token, what: &str) -> Parsed<Span> {
        self.eat(token).ok_or_else(|| match self.tokens.last() {
            Some(&(_, span)) => Diagnostic::error(
                span,
                format!("expected {what}, found `{}`", &self.text[span.range()]),
            ),
            None => {
                Diagnostic::error(self.end, format!("expected {what}, found the end of the file"))
            }
        })
    }

    fn name(&mut self, what: &str) -> Parsed<(&'a str, Span)> {
        let span = self.expect(Token::Name, what)?;
        Ok((self.text[span.range()].trim_matches('|'), span))
    }

    /// Reads the `)` of a declaration. Anything before it would change the problem.
    fn close(&mut self) -> Parsed<Span> {
        match self.tokens.last().map(|&(_, span)| (&self.text[span.range()], span)) {
            Some((option, span)) if option.starts_with(':') => Err(unsupported(span, option)),
            _ => self.expect(Token::Close, "`)`"),
        }
    }

    fn format(&mut self) -> Parsed<()> {
        self.expect(Token::Open, "`(format TRS)`")?;
        match (self.name("`format`")?, self.name("a format")?) {
            (("format", _), ("TRS", _)) => self.close().map(drop),
            (("format", _), (other, span)) => Err(unsupported(span, other)),
            ((_, span), _) => {
                Err(Diagnostic::error(span, "the file must start with `(format TRS)`"))
            }
        }
    }

    fn declaration(&mut self) -> Parsed<()> {
        let ((name, span), (arity, arity_span)) = (self.name("a symbol")?, self.name("an arity")?);
        let arity =
            arity.parse().ok().filter(|&arity| arity <= MOST_OPERANDS).ok_or_else(|| {
                Diagnostic::error(
                    arity_span,
                    format!("an arity is a number from 0 to {MOST_OPERANDS}"),
                )
            })?;
        if self.system.signature.find(name).is_some() {
            return Err(Diagnostic::error(span, format!("`{name}` is declared twice")));
        }
        self.system.signature.declare(name, arity);
        self.close().map(drop)
    }

    fn rule(&mut self) -> Parsed<Span> {
        let (mut left, mut right) = (TermBuf::default(), TermBuf::default());
        self.term(0, &mut left)?;
        self.term(0, &mut right)?;
        self.system.rules.push(Rewrite::new(left, right));
        self.close()
    }

    fn term(&mut self, depth: usize, out: &mut TermBuf) -> Parsed<()> {
        let applied = self.eat(Token::Open).is_some();
        let (name, span) = self.name("a term")?;
        if depth > DEEPEST_TERM {
            return Err(Diagnostic::error(
                span,
                format!("terms nest more than {DEEPEST_TERM} deep"),
            ));
        }
        let Some(symbol) = self.system.signature.find(name) else {
            if applied {
                return Err(Diagnostic::error(
                    span,
                    format!("`{name}` is applied, but no `fun` declares it"),
                ));
            }
            let next = self.variables.len() as u32;
            out.push_variable(*self.variables.entry(name).or_insert(next));
            return Ok(());
        };
        let mut found = 0;
        out.push_apply(symbol, |out| {
            while applied && self.eat(Token::Close).is_none() {
                self.term(depth + 1, out)?;
                found += 1;
            }
            Ok(())
        })?;
        match self.system.signature.arity(symbol) {
            arity if arity == found => Ok(()),
            arity => Err(Diagnostic::error(
                span,
                format!("`{name}` has arity {arity}, but is given {found}"),
            )),
        }
    }
}

fn unsupported(span: Span, what: &str) -> Diagnostic {
    Diagnostic::error(span, format!("`{what}` is not supported"))
        .help("only plain term rewriting is: `(format TRS)`, with no theories, conditions or costs")
}
