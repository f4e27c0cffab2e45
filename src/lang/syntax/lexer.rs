//! Text to tokens. Every byte is white space or belongs to a token, so lexing cannot fail.

use std::ops::Range;

use logos::Logos;

#[derive(Logos, Clone, Copy, Debug, PartialEq, Eq)]
#[logos(skip r"[ \t\r\n\f\u{feff}]+")]
#[rustfmt::skip]
pub enum Token {
    #[regex(r"//[^\n]*", allow_greedy = true)]
    #[token("/*", block_comment)]
    Comment,
    /// A `#` pastes the names of a family together.
    #[regex(r"[A-Za-z_][A-Za-z0-9_#]*")] Word,
    #[regex(r"\$[A-Za-z0-9_]+")] Variable,
    #[regex(r"%[A-Za-z0-9_.]+")] Local,
    #[regex(r"@[A-Za-z0-9_.]+")] Global,
    #[regex(r#""([^"\\]|\\[^\n])*""#)] Text,
    #[regex(r"[0-9]+(\.[0-9]+)?([eE][+-]?[0-9]+)?")]
    #[regex(r"0x[0-9A-Fa-f]+((\.[0-9A-Fa-f]+)?[pP][+-]?[0-9]+)?")]
    #[token("inf")]
    #[token("nan")]
    Number,

    #[token("assumed")] Assumed,
    #[token("bounded")] Bounded,
    #[token("check")] Check,
    #[token("cost")] Cost,
    #[token("def")] Def,
    #[token("denormals")] Denormals,
    #[token("drops")] Drops,
    #[token("else")] Else,
    #[token("explore")] Explore,
    #[token("feeding")] Feeding,
    #[token("for")] For,
    #[token("forbid")] Forbid,
    #[token("greedy")] Greedy,
    #[token("if")] If,
    #[token("in")] In,
    #[token("include")] Include,
    #[token("inst")] Inst,
    #[token("on")] On,
    #[token("op")] Op,
    #[token("ops")] Ops,
    #[token("rule")] Rule,
    #[token("target")] Target,
    #[token("test")] Test,
    #[token("type")] Type,
    #[token("types")] Types,

    #[token("(")] OpenParen,
    #[token(")")] CloseParen,
    #[token("[")] OpenBracket,
    #[token("]")] CloseBracket,
    #[token("{")] OpenBrace,
    #[token("}")] CloseBrace,
    #[token(",")] Comma,
    #[token(";")] Semicolon,
    #[token(":")] Colon,
    #[token("::")] Pair,
    #[token(".")] Dot,
    #[token("..")] Range,
    #[token("...")] Ellipsis,
    #[token("=")] Assign,
    #[token("+=")] Extend,
    #[token("->")] Returns,
    #[token("=>")] Directed,
    #[token("<=>")] Equality,
    #[token("||")] Or,
    #[token("&&")] And,
    #[token("!")] Not,
    #[token("==")] Equal,
    #[token("!=")] NotEqual,
    #[token("<")] Less,
    #[token("<=")] LessOrEqual,
    #[token(">")] Greater,
    #[token(">=")] GreaterOrEqual,
    #[token("|")] Bar,
    #[token("^")] Caret,
    #[token("&")] Ampersand,
    #[token("~")] Tilde,
    #[token("<<")] ShiftLeft,
    #[token(">>")] ShiftRight,
    #[token("+")] Plus,
    #[token("-")] Minus,
    #[token("*")] Star,
    #[token("/")] Slash,
    #[token("%")] Percent,

    /// Text that is no token.
    Invalid,
}

/// The words that start declarations, other than records.
pub const KEYWORDS: [&str; 18] = [
    "include",
    "type",
    "types",
    "op",
    "ops",
    "def",
    "rule",
    "bounded",
    "explore",
    "greedy",
    "cost",
    "test",
    "target",
    "for",
    "if",
    "denormals",
    "inst",
    "check",
];

/// Takes a comment to its end. One that has none takes the rest of the file, and is invalid.
fn block_comment(lexer: &mut logos::Lexer<'_, Token>) -> bool {
    let end = lexer.remainder().find("*/");
    lexer.bump(end.map_or(lexer.remainder().len(), |at| at + 2));
    end.is_some()
}

impl Token {
    pub fn opens(self) -> bool {
        matches!(self, Token::OpenParen | Token::OpenBracket | Token::OpenBrace)
    }

    pub fn closes(self) -> bool {
        matches!(self, Token::CloseParen | Token::CloseBracket | Token::CloseBrace)
    }
}

/// The tokens of `text` with their places, comments among them.
pub fn tokens(text: &str) -> impl Iterator<Item = (Token, Range<usize>)> + '_ {
    Token::lexer(text).spanned().map(|(token, bytes)| (token.unwrap_or(Token::Invalid), bytes))
}
