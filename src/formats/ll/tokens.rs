//! The tokens of LLVM IR, and a cursor over them.

use std::borrow::Cow;
use std::ops::Range;

use logos::Logos;

use crate::source::{Diagnostic, FileId, Span};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Logos)]
#[logos(skip r"[ \t\r\n]+")]
#[logos(subpattern name = r#"[-+a-zA-Z$._0-9]+|"[^"]*""#)]
pub enum Token {
    #[regex("%(?&name)")]
    Local,
    #[regex("@(?&name)")]
    Global,
    #[regex("(?&name):")]
    Label,
    /// A keyword or a number.
    #[regex("[-+a-zA-Z$._0-9]+")]
    Word,
    #[regex(r#""[^"]*""#)]
    String,
    #[regex(r"![-a-zA-Z$._0-9\\]*")]
    Metadata,
    #[regex("#[0-9]+")]
    AttributeGroup,
    #[regex("#dbg_[a-z_]+")]
    DebugRecord,
    #[token("(")]
    Paren,
    #[token("[")]
    Bracket,
    #[token("{")]
    Brace,
    #[token("<")]
    Angle,
    #[regex(r"[)\]}>]")]
    Close,
    #[token(",")]
    Comma,
    #[token("=")]
    Equals,
    #[token("*")]
    Star,
    #[token("|")]
    Bar,
    /// The cursor passes these. If the lexer did, it would recurse for each in a debug build.
    #[regex(r";[^\n]*", allow_greedy = true)]
    Comment,
    /// The end of the text, or a character that starts no token.
    End,
}

impl Token {
    pub fn opens(self) -> bool {
        matches!(self, Token::Paren | Token::Bracket | Token::Brace | Token::Angle)
    }
}

/// Boxed, so that success stays small.
pub type Parsed<T> = Result<T, Box<Diagnostic>>;

/// A position in the text. Cloning it is the way to look ahead or to go back.
#[derive(Clone)]
pub struct Cursor<'a> {
    lexer: logos::Lexer<'a, Token>,
    file: FileId,
    pub token: Token,
    /// Where the token before this one ended.
    consumed: usize,
}

impl<'a> Cursor<'a> {
    pub fn new(file: FileId, text: &'a str, range: Range<usize>) -> Self {
        let mut lexer = Token::lexer(&text[..range.end]);
        lexer.bump(range.start);
        let mut cursor = Cursor { lexer, file, token: Token::End, consumed: 0 };
        cursor.advance();
        cursor
    }

    pub fn text(&self) -> &'a str {
        self.lexer.slice()
    }

    pub fn span(&self) -> Span {
        Span::new(self.file, self.lexer.span())
    }

    /// From the start of `first` to the end of the last token passed.
    pub fn since(&self, first: Span) -> Span {
        Span { end: first.start.max(self.consumed as u32), ..first }
    }

    /// Moves on, and gives the text of the token passed.
    pub fn advance(&mut self) -> &'a str {
        let text = self.text();
        self.consumed = self.lexer.span().end;
        self.token = self
            .lexer
            .find(|token| *token != Ok(Token::Comment))
            .and_then(Result::ok)
            .unwrap_or(Token::End);
        text
    }

    pub fn peek(&self) -> Cursor<'a> {
        let mut next = self.clone();
        next.advance();
        next
    }

    /// Whether the next token is `=`. Cheaper than [`Self::peek`].
    pub fn equals_follows(&self) -> bool {
        self.lexer.remainder().trim_ascii_start().starts_with('=')
    }

    /// How many bytes are left.
    pub fn remaining(&self) -> usize {
        self.lexer.remainder().len()
    }

    pub fn word(&self) -> Option<&'a str> {
        (self.token == Token::Word).then(|| self.text())
    }

    pub fn take(&mut self, token: Token) -> Option<&'a str> {
        (self.token == token).then(|| self.advance())
    }

    pub fn eat(&mut self, token: Token) -> bool {
        self.take(token).is_some()
    }

    pub fn eat_word(&mut self, word: &str) -> bool {
        self.word() == Some(word) && self.eat(Token::Word)
    }

    pub fn expect(&mut self, token: Token, what: &str) -> Parsed<&'a str> {
        self.take(token).ok_or_else(|| self.expected(what))
    }

    /// Passes one token, or everything from an opening bracket to the one that closes it.
    pub fn skip(&mut self) -> Parsed<()> {
        let mut depth = 0;
        loop {
            match self.token {
                Token::End => return Err(self.expected("a closing bracket")),
                Token::Close => depth -= 1,
                token => depth += isize::from(token.opens()),
            }
            self.advance();
            if depth <= 0 {
                return Ok(());
            }
        }
    }

    /// Passes a keyword, and the parentheses that follow it if there are any.
    pub fn skip_keyword(&mut self) -> Parsed<()> {
        self.advance();
        if self.token == Token::Paren { self.skip() } else { Ok(()) }
    }

    #[cold]
    pub fn expected(&self, what: &str) -> Box<Diagnostic> {
        let (span, message) = match self.text().chars().next() {
            None => {
                let end = Span::new(self.file, self.consumed..self.consumed);
                (end, format!("expected {what} after this"))
            }
            Some('"') if self.token == Token::End => {
                let quote = self.span();
                (Span { end: quote.start + 1, ..quote }, "this string is never closed".to_owned())
            }
            Some(stray) if self.token == Token::End => {
                (self.span(), format!("expected {what}, not the character {stray:?}"))
            }
            Some(_) => (self.span(), format!("expected {what}")),
        };
        Box::new(Diagnostic::error(span, message))
    }
}

/// A name or a string without its quotes and escapes.
pub fn unquote(text: &str) -> Cow<'_, str> {
    let Some(inner) = text.strip_prefix('"').and_then(|text| text.strip_suffix('"')) else {
        return text.into();
    };
    if !inner.contains('\\') {
        return inner.into();
    }
    let (mut plain, mut rest) = (String::new(), inner);
    while let Some((before, escape)) = rest.split_once('\\') {
        let byte = escape.get(..2).and_then(|digits| u8::from_str_radix(digits, 16).ok());
        plain.extend([before, byte.map_or('\\', char::from).encode_utf8(&mut [0; 4])]);
        rest =
            if byte.is_some() { &escape[2..] } else { escape.strip_prefix('\\').unwrap_or(escape) };
    }
    (plain + rest).into()
}
