//! The formatter.
//!
//! It changes white space only. The author's line breaks stay, each declaration gets a line of its
//! own unless its whole block is on one, and spacing and indentation follow from the tokens.

use std::ops::Range;

use rustc_hash::FxHashSet;

use super::{Decl, DeclKind, Token, parse_file, tokens};
use crate::source::{Diagnostic, FileId};

const INDENT: usize = 2;

/// The text in its standard layout, with its own kind of line ends.
pub fn format(file: FileId, source: &str) -> Result<String, Vec<Diagnostic>> {
    let mut problems = Vec::new();
    let decls = parse_file(file, source, &mut problems);
    if !problems.is_empty() {
        return Err(problems);
    }
    let mut outline = Outline::default();
    outline.add(&decls, source, true);
    let is_crlf = source.find('\n').is_some_and(|at| source[..at].ends_with('\r'));
    let mut formatter = Formatter {
        source,
        outline,
        line_end: if is_crlf { "\r\n" } else { "\n" },
        text: String::from(if source.starts_with('\u{feff}') { "\u{feff}" } else { "" }),
        frames: vec![Frame { holds_decls: true, ..Frame::default() }],
        base: 0,
        last: None,
        written_to: None,
        glues: false,
    };
    let mut comments = Vec::new();
    for (token, bytes) in tokens(source) {
        match token {
            Token::Comment => comments.push(bytes),
            _ => formatter.token(token, bytes, std::mem::take(&mut comments)),
        }
    }
    formatter.comments(comments, 0);
    let end = if formatter.written_to.is_some() { formatter.line_end } else { "" };
    Ok(formatter.text + end)
}

/// What the tokens alone do not show, as offsets of tokens.
#[derive(Default)]
struct Outline {
    decl_starts: FxHashSet<usize>,
    line_starts: FxHashSet<usize>,
}

impl Outline {
    fn add(&mut self, decls: &[Decl], source: &str, on_own_lines: bool) {
        for Decl { kind, span } in decls {
            let bytes = span.range();
            self.decl_starts.insert(bytes.start);
            self.line_starts.extend(on_own_lines.then_some(bytes.start));
            if let DeclKind::Block(_, body) = kind {
                let is_tall = source[bytes.clone()].contains('\n');
                self.line_starts.extend(is_tall.then_some(bytes.end - 1));
                self.add(body, source, is_tall);
            }
        }
    }
}

/// The file, or the inside of a pair of brackets.
#[derive(Clone, Copy, Default)]
struct Frame {
    opener: Option<Token>,
    /// The indentation of the closing bracket, if that starts a line.
    outer: usize,
    holds_decls: bool,
    /// The body of a test.
    holds_steps: bool,
    /// A computed constant, whose braces have no spaces inside.
    is_snug: bool,
    /// The first token of the statement at hand, leaving out the words before `rule`.
    head: Option<Token>,
    /// How many of this frame's tokens have followed the head.
    position: usize,
    in_pattern: bool,
    in_generics: bool,
}

impl Frame {
    fn indent(&self) -> usize {
        if self.opener.is_some() { self.outer + INDENT } else { 0 }
    }

    fn holds_statements(&self) -> bool {
        matches!(self.opener, None | Some(Token::OpenBrace))
    }

    /// Follows the statement at hand past one more token.
    fn advance(&mut self, token: Token, starts_statement: bool) {
        use Token::*;

        if !self.holds_statements() {
            return;
        }
        self.position += 1;
        if starts_statement
            || (matches!(self.head, Some(Bounded | Explore | Greedy)) && token == Rule)
        {
            (self.head, self.position) = (Some(token), 0);
            self.in_pattern =
                self.holds_steps || token == Forbid || (token == Cost && self.holds_decls);
            return;
        }
        match (self.head, token) {
            (Some(Op | Rule), Less) if self.position == 2 && self.holds_decls => {
                self.in_generics = true
            }
            (_, Greater) => self.in_generics = false,
            (Some(Rule), Colon) if self.holds_decls && !self.in_generics => self.in_pattern = true,
            (Some(Rule | Forbid), If | Drops | Assumed) | (Some(Cost), Feeding | Assign) => {
                self.in_pattern = false
            }
            _ => {}
        }
    }
}

struct Formatter<'a> {
    source: &'a str,
    outline: Outline,
    line_end: &'static str,
    text: String,
    frames: Vec<Frame>,
    /// What a bracket that opens now is indented from.
    base: usize,
    /// The last token that is no comment.
    last: Option<Token>,
    /// Where the last token or comment ends in the source.
    written_to: Option<usize>,
    /// The last token takes no space after it.
    glues: bool,
}

impl Formatter<'_> {
    fn frame(&mut self) -> &mut Frame {
        self.frames.last_mut().expect("the brackets of a file that parses are balanced")
    }

    fn token(&mut self, token: Token, bytes: Range<usize>, comments: Vec<Range<usize>>) {
        let is_decl = self.outline.decl_starts.contains(&bytes.start);
        if is_decl && !std::mem::replace(&mut self.frame().holds_decls, true) {
            // However many lines a block's header takes, its body is one step in from its start.
            self.frame().outer = self.frames[self.frames.len() - 2].indent();
        }
        let frame = *self.frame();
        let follows_item = matches!(self.last, Some(Token::Semicolon | Token::OpenBrace))
            || (self.last == Some(Token::Comma) && !frame.in_pattern);
        let starts_statement = if frame.holds_decls { is_decl } else { follows_item };
        let continues = frame.holds_statements() && !starts_statement && !token.closes();
        let indent = frame.indent() + if continues { INDENT } else { 0 };
        let after_comment = !comments.is_empty();
        self.comments(comments, indent);

        if self.breaks_before(bytes.start) > 0 || self.outline.line_starts.contains(&bytes.start) {
            self.base = if token.closes() { frame.outer } else { indent };
            self.new_line(bytes.start, self.base, !token.closes());
        } else if after_comment || !(self.glues || self.is_tight(token, &frame)) {
            self.text.push(' ');
        }
        self.text += &self.source[bytes.clone()];
        self.glues = self.glues_next(token, &frame);
        self.step(token, starts_statement);
        (self.last, self.written_to) = (Some(token), Some(bytes.end));
    }

    /// Updates the frames for a token that has been written.
    fn step(&mut self, token: Token, starts_statement: bool) {
        if token.closes() {
            self.base = self.base.min(self.frame().outer);
            self.frames.pop();
            return;
        }
        self.frame().advance(token, starts_statement);
        if token.opens() {
            let (outside, is_brace) = (*self.frame(), token == Token::OpenBrace);
            let is_body = is_brace
                && outside.holds_decls
                && matches!(outside.head, Some(Token::Op | Token::Inst | Token::Word));
            self.frames.push(Frame {
                opener: Some(token),
                outer: if is_body { outside.indent() } else { self.base },
                holds_steps: is_brace && outside.holds_decls && outside.head == Some(Token::Test),
                is_snug: is_brace && outside.in_pattern,
                in_pattern: !is_brace && outside.in_pattern,
                ..Frame::default()
            });
        }
    }

    fn comments(&mut self, comments: Vec<Range<usize>>, indent: usize) {
        for bytes in comments {
            match self.written_to {
                Some(end) if self.breaks_before(bytes.start) == 0 => {
                    // Comments that follow code may have been lined up.
                    let gap = self.source[end..bytes.start].matches(' ').count();
                    self.text.extend(std::iter::repeat_n(' ', gap.max(1)));
                }
                _ => self.new_line(bytes.start, indent, true),
            }
            self.text += self.source[bytes.clone()].trim_end();
            self.written_to = Some(bytes.end);
        }
    }

    fn breaks_before(&self, offset: usize) -> usize {
        self.source[self.written_to.unwrap_or(0)..offset].matches('\n').count()
    }

    fn new_line(&mut self, offset: usize, indent: usize, may_skip: bool) {
        if self.written_to.is_some() {
            let skips =
                may_skip && self.breaks_before(offset) > 1 && !self.text.ends_with(['(', '[', '{']);
            self.text += &self.line_end.repeat(1 + usize::from(skips));
            self.text.extend(std::iter::repeat_n(' ', indent));
        }
    }

    fn follows_value(&self) -> bool {
        use Token::*;

        matches!(
            self.last,
            Some(Word | Variable | Number | Text | CloseParen | CloseBracket | CloseBrace)
        )
    }

    /// Whether a token takes no space before it.
    fn is_tight(&self, token: Token, frame: &Frame) -> bool {
        use Token::*;

        match token {
            Comma | Semicolon | Colon | CloseParen | CloseBracket | Dot | Range => true,
            CloseBrace => frame.is_snug || self.last == Some(OpenBrace),
            Assign => frame.in_pattern && frame.opener == Some(OpenParen),
            Less => opens_generics(frame),
            Greater => frame.in_pattern || frame.in_generics,
            OpenParen if frame.in_pattern => false,
            OpenParen if self.last == Some(Greater) => frame.head == Some(Op) && frame.holds_decls,
            OpenParen => matches!(self.last, Some(Word | Type | Bounded)),
            OpenBracket => self.follows_value(),
            _ => false,
        }
    }

    /// Whether a token takes no space after it.
    fn glues_next(&self, token: Token, frame: &Frame) -> bool {
        use Token::*;

        match token {
            OpenParen | OpenBracket | Dot | Range | Not | Tilde => true,
            Colon | OpenBrace => frame.in_pattern,
            Assign => frame.in_pattern && frame.opener == Some(OpenParen),
            Less => frame.in_pattern || opens_generics(frame),
            Minus => frame.in_pattern || !self.follows_value(),
            _ => false,
        }
    }
}

/// Whether a `<` here would follow the name of an operator or a rule.
fn opens_generics(frame: &Frame) -> bool {
    frame.holds_decls && frame.position == 1 && matches!(frame.head, Some(Token::Op | Token::Rule))
}
