//! Words for syntax errors.

use std::ops::Range;

use itertools::Itertools;
use lalrpop_util::ParseError;

use super::{KEYWORDS, Token, tokens};
use crate::lang::limits;
use crate::source::{Diagnostic, FileId, Span};

/// The offset of a bracket that nests too deep.
#[derive(Debug)]
pub struct TooDeep(pub usize);

pub type SyntaxError = ParseError<usize, Token, TooDeep>;

pub fn describe(error: SyntaxError, file: FileId, source: &str) -> Diagnostic {
    let (bytes, token, expected) = match error {
        ParseError::User { error: TooDeep(at) } => {
            let message = format!("brackets nest more than {} deep here", limits::NESTING);
            return Diagnostic::error(Span::new(file, at..at + 1), message);
        }
        ParseError::UnrecognizedToken { token: (start, token, end), expected } => {
            (start..end, Some(token), expected)
        }
        ParseError::ExtraToken { token: (start, token, end) } => (start..end, Some(token), vec![]),
        ParseError::UnrecognizedEof { location, expected } => (location..location, None, expected),
        ParseError::InvalidToken { location } => (location..location, None, vec![]),
    };
    let (span, found) = (Span::new(file, bytes.clone()), &source[bytes.clone()]);
    if token == Some(Token::Invalid) {
        return invalid_token(span, found);
    }
    let expected = expected.iter().map(|terminal| terminal.trim_matches('"')).collect_vec();
    let before =
        tokens(&source[..bytes.start]).filter(|(token, _)| *token != Token::Comment).collect_vec();
    if let Some((_, last)) = before.last()
        && expected.contains(&";")
        && source[last.end..bytes.start].contains('\n')
    {
        return Diagnostic::error(
            Span::new(file, last.end..last.end),
            "expected `;` at the end of this line",
        );
    }
    if let (None, Some(opener)) = (token, unclosed(&before)) {
        let message = format!("this `{}` is never closed", &source[opener.clone()]);
        return Diagnostic::error(Span::new(file, opener), message);
    }
    let found = if token.is_some() { format!("`{found}`") } else { "the end of the text".into() };
    let problem = match summarise(&expected) {
        Some(expected) => Diagnostic::error(span, format!("expected {expected}, found {found}")),
        None => Diagnostic::error(span, format!("unexpected {found}")),
    };
    match (hint(token, &expected), first_word(&before)) {
        (Some(hint), _) => problem.help(hint),
        (None, Some(word)) => problem.suggest(&source[word], KEYWORDS),
        (None, None) => problem,
    }
}

/// The innermost bracket that is still open after the tokens.
fn unclosed(tokens: &[(Token, Range<usize>)]) -> Option<Range<usize>> {
    let mut depth = 0;
    let opener = tokens.iter().rfind(|(token, _)| {
        depth += i64::from(token.closes()) - i64::from(token.opens());
        depth < 0
    });
    opener.map(|(_, bytes)| bytes.clone())
}

/// The word that starts the last declaration, if it is no keyword and at most one token follows.
fn first_word(tokens: &[(Token, Range<usize>)]) -> Option<Range<usize>> {
    let is_boundary = |(token, _): &(Token, _)| {
        matches!(token, Token::Semicolon | Token::OpenBrace | Token::CloseBrace)
    };
    match tokens.rsplit(is_boundary).next()? {
        [(Token::Word, bytes)] | [(Token::Word, bytes), _] => Some(bytes.clone()),
        _ => None,
    }
}

fn invalid_token(span: Span, text: &str) -> Diagnostic {
    let first = text.chars().next().unwrap_or_default();
    let span = Span { end: span.start + first.len_utf8() as u32, ..span };
    match first {
        '"' => Diagnostic::error(span, "this string does not end"),
        '/' => Diagnostic::error(span, "this comment does not end"),
        '#' => Diagnostic::error(span, "unexpected `#`").help("a comment starts with `//`"),
        '$' | '@' => Diagnostic::error(span, format!("expected a name after `{first}`")),
        _ => Diagnostic::error(span, format!("unexpected character `{}`", first.escape_debug())),
    }
}

/// Names the construct that the terminals begin, or else lists them.
fn summarise(expected: &[&str]) -> Option<String> {
    let has = |terminal| expected.contains(&terminal);
    let construct = [
        (has("for"), "a declaration"),
        (has("!"), "a value"),
        (has("%name") && has("number"), "an operand such as `%x`, `1.0` or `(fneg %x)`"),
        (has("$name") && has("number"), "a pattern such as `$x`, `1.0` or `(fneg $x)`"),
    ];
    if let Some((_, construct)) = construct.into_iter().find(|&(applies, _)| applies) {
        return Some(construct.to_owned());
    }
    // Keywords that are expected only as names, and ways to lengthen a value, are noise.
    let is_noise = |terminal: &str| {
        let keyword = terminal.chars().all(char::is_alphabetic);
        let is_class = matches!(terminal, "name" | "string" | "number");
        let closes = matches!(terminal, ";" | "," | ")" | "]" | "}" | "{" | "=");
        (has("name") && has("types") && keyword && !is_class) || (has("&&") && !closes)
    };
    let words = expected.iter().filter(|terminal| !is_noise(terminal));
    let mut words = words.map(|terminal| spell(terminal)).collect_vec();
    words.extend(has("&&").then(|| "an operator".to_owned()));
    let last = words.pop()?;
    Some(if words.is_empty() { last } else { format!("{} or {last}", words.join(", ")) })
}

fn spell(terminal: &str) -> String {
    match terminal {
        "name" | "string" | "number" | "$name" | "%name" => format!("a {terminal}"),
        _ => format!("`{terminal}`"),
    }
}

/// The likely cause, for the slips that people make most.
fn hint(found: Option<Token>, expected: &[&str]) -> Option<&'static str> {
    let has = |terminal| expected.contains(&terminal);
    Some(match found? {
        Token::Local if has("$name") => "a rule has `$name` variables; `%name` is for expressions",
        Token::Variable if has("%name") => "an expression has `%name` leaves; `$name` is for rules",
        Token::Variable | Token::Local | Token::Number | Token::OpenParen
            if has(",") && has(")") =>
        {
            "operands are separated by commas"
        }
        Token::Returns | Token::Assign if has("=>") => "a rule reads `rule NAME: LEFT => RIGHT;`",
        Token::OpenParen if expected == [":", "<"] => "a rule reads `rule NAME: LEFT => RIGHT;`",
        Token::Minus if expected == [":", "<"] => "a name has only letters, digits and `_`",
        Token::Dot if has(")") => "a number has digits on both sides of its point",
        Token::Assign if has("==") || has(";") => "write `==` to compare",
        _ => return None,
    })
}
