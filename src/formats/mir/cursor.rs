//! A position in the text of one function, with the lexical rules of MIR.
//!
//! The cursor moves by bytes but only stops next to ASCII, so every slice that it takes is valid.

use crate::source::{Diagnostic, FileId, Span};

#[derive(Clone)]
pub struct Cursor<'a> {
    file: FileId,
    /// The file, up to the end of the function.
    text: &'a str,
    pub at: usize,
}

/// Letters, digits and `_-$`.
#[inline]
pub fn is_register_char(byte: u8) -> bool {
    const TABLE: [bool; 256] = {
        let (mut table, mut byte) = ([false; 256], 0u8);
        while byte < 128 {
            table[byte as usize] =
                byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | b'$');
            byte += 1;
        }
        table
    };
    TABLE[byte as usize]
}

#[inline]
pub fn is_word_char(byte: u8) -> bool {
    is_register_char(byte) || byte == b'.'
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a str, span: Span) -> Self {
        Cursor { file: span.file, text: &text[..span.end as usize], at: span.start as usize }
    }

    #[inline]
    pub fn at_end(&self) -> bool {
        self.at >= self.text.len()
    }

    /// The next byte. The text is taken to end in line breaks.
    #[inline]
    pub fn peek(&self) -> u8 {
        self.peek_at(0)
    }

    #[inline]
    pub fn peek_at(&self, ahead: usize) -> u8 {
        self.text.as_bytes().get(self.at + ahead).copied().unwrap_or(b'\n')
    }

    #[inline]
    fn rest(&self) -> &'a [u8] {
        &self.text.as_bytes()[self.at..]
    }

    #[inline]
    pub fn looking_at(&self, prefix: &str) -> bool {
        self.rest().starts_with(prefix.as_bytes())
    }

    #[inline]
    pub fn eat(&mut self, prefix: &str) -> bool {
        let found = self.looking_at(prefix);
        self.at += if found { prefix.len() } else { 0 };
        found
    }

    /// Takes a `:` that is not part of `::`, with the blanks around it.
    pub fn eat_lone_colon(&mut self) -> bool {
        let start = self.at;
        self.skip_blanks();
        let found = self.peek_at(1) != b':' && self.eat(":");
        if found {
            self.skip_blanks()
        } else {
            self.at = start
        }
        found
    }

    /// `wanted` must say the same of every byte that is not ASCII.
    #[inline]
    pub fn take_while(&mut self, wanted: impl Fn(u8) -> bool) -> &'a str {
        let (start, rest) = (self.at, self.rest());
        self.at += rest.iter().position(|&byte| !wanted(byte)).unwrap_or(rest.len());
        self.since(start)
    }

    #[inline]
    pub fn word(&mut self) -> &'a str {
        self.take_while(is_word_char)
    }

    pub fn number(&mut self) -> Option<u32> {
        self.take_while(|byte| byte.is_ascii_digit()).parse().ok()
    }

    /// A number in decimal, or in hexadecimal after `0x`.
    pub fn mask(&mut self) -> Option<u64> {
        let radix = if self.eat("0x") { 16 } else { 10 };
        u64::from_str_radix(self.take_while(|byte| byte.is_ascii_hexdigit()), radix).ok()
    }

    /// Skips blanks and `/* */` comments, but not the end of the line.
    #[inline]
    pub fn skip_blanks(&mut self) {
        loop {
            match self.peek() {
                b' ' | b'\t' | b'\r' => self.at += 1,
                b'/' if self.peek_at(1) == b'*' => self.skip_comment(),
                // A web page indents with no-break spaces.
                0xc2 if self.peek_at(1) == 0xa0 => self.at += 2,
                _ => return,
            }
        }
    }

    fn skip_comment(&mut self) {
        self.at += 2;
        while self.peek() != b'\n' && !self.eat("*/") {
            self.at += 1;
        }
    }

    /// Whether only a `;` comment, if anything, is left on the line.
    pub fn at_line_end(&self) -> bool {
        matches!(self.peek(), b'\n' | b';')
    }

    /// Moves to the start of the next line, and returns what was left of this one, trimmed.
    pub fn finish_line(&mut self) -> &'a str {
        let start = self.at;
        self.at = memchr::memchr(b'\n', self.rest()).map_or(self.text.len(), |end| start + end + 1);
        self.since(start).trim_ascii()
    }

    /// Skips a string, a bracketed group with all inside it, or else one character.
    pub fn skip_group(&mut self) -> Result<(), Diagnostic> {
        let start = self.at;
        let (open, close) = match self.peek() {
            b'(' => (b'(', b')'),
            b'[' => (b'[', b']'),
            b'<' => (b'<', b'>'),
            _ => (0, 0),
        };
        let mut depth = 0usize;
        loop {
            match self.peek() {
                b'\n' => {
                    let bracket = Span::new(self.file, start..start + 1);
                    return Err(Diagnostic::error(bracket, "this is not closed on its line"));
                }
                b'"' => {
                    let length = memchr::memchr2(b'"', b'\n', &self.rest()[1..]);
                    self.at += length.map_or(self.rest().len(), |length| length + 1);
                    if self.peek() == b'\n' {
                        continue;
                    }
                }
                0 => {}
                byte if byte == open => depth += 1,
                byte if byte == close => depth -= 1,
                _ => {}
            }
            self.at += 1;
            if depth == 0 {
                self.at = self.text.ceil_char_boundary(self.at);
                return Ok(());
            }
        }
    }

    #[inline]
    pub fn since(&self, start: usize) -> &'a str {
        &self.text[start..self.at]
    }

    pub fn span_since(&self, start: usize) -> Span {
        Span::new(self.file, start..self.at)
    }

    /// The span of `part`, which is a slice of the text.
    pub fn span_of(&self, part: &str) -> Span {
        let start = part.as_ptr().addr() - self.text.as_ptr().addr();
        Span::new(self.file, start..start + part.len())
    }

    pub fn expected(&self, what: &str) -> Diagnostic {
        let mut found = self.clone();
        found.word();
        Diagnostic::error(found.span_since(self.at), format!("expected {what}"))
    }
}
