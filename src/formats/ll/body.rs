//! Reads one function: its header, its blocks, and the names in it.

use std::borrow::Cow;
use std::ops::Range;

use index_vec::IndexVec;
use rustc_hash::FxHashMap;

use super::attributes::Attributes;
use super::module::Module;
use super::tokens::{Cursor, Parsed, Token, unquote};
use crate::ir::{Block, BlockId, Dialect, Function, OperandKind, TargetHint, Type, VReg, VRegInfo};
use crate::source::{Diagnostic, Span};

/// The name of a value or a block. `%"1"` is not `%1`, but `%"a"` is `%a`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Name<'a> {
    Number(u32),
    Text(Cow<'a, str>),
}

impl<'a> Name<'a> {
    /// Takes the name with its `%` or its `:`.
    pub fn new(text: &'a str) -> Self {
        let bare = text.strip_prefix('%').or(text.strip_suffix(':')).unwrap_or(text);
        bare.parse().map_or_else(|_| Name::Text(unquote(bare)), Name::Number)
    }
}

pub struct Reader<'m, 'a> {
    pub module: &'m Module<'a>,
    pub cursor: Cursor<'a>,
    pub function: Function,
    values: FxHashMap<Name<'a>, VReg>,
    defined: IndexVec<VReg, bool>,
    labels: FxHashMap<Name<'a>, BlockId>,
    /// What the next value or block without a name is called.
    next_number: u32,
}

impl<'m, 'a> Reader<'m, 'a> {
    pub fn new(module: &'m Module<'a>, extent: Range<usize>) -> Self {
        let cursor = Cursor::new(module.file, module.text, extent);
        Reader {
            module,
            function: Function::new("", cursor.span(), Dialect::Ll),
            cursor,
            values: FxHashMap::default(),
            defined: IndexVec::new(),
            labels: FxHashMap::default(),
            next_number: 0,
        }
    }

    pub fn header_only(mut self) -> Parsed<Function> {
        self.header().map(|()| self.function)
    }

    pub fn function(mut self) -> Parsed<Function> {
        self.header()?;
        self.reserve();
        while self.cursor.token != Token::Close || self.function.blocks.is_empty() {
            self.block()?;
        }
        self.resolve_labels()?;
        self.check_definitions()?;
        Ok(self.function)
    }

    fn header(&mut self) -> Parsed<()> {
        while !matches!(self.cursor.token, Token::Global | Token::End) {
            self.cursor.skip()?;
        }
        self.function.span = self.cursor.span();
        let name = self.cursor.expect(Token::Global, "the name of a function")?;
        self.function.name = unquote(&name[1..]).into_owned();
        self.cursor.expect(Token::Paren, "`(`")?;
        while !self.cursor.eat(Token::Close) {
            self.parameter()?;
        }
        let attributes = self.attributes()?;
        let Attributes { cpu, features, optnone, .. } = attributes;
        self.function.target = TargetHint { triple: self.module.triple, cpu, features };
        self.function.env = attributes.env();
        self.function.optnone = optnone;
        Ok(())
    }

    fn parameter(&mut self) -> Parsed<()> {
        if self.cursor.eat_word("...") {
            return Ok(());
        }
        self.cursor.ty()?;
        while !matches!(self.cursor.token, Token::Local | Token::Comma | Token::Close) {
            self.cursor.skip()?;
        }
        let name = self.name_here(Token::Local);
        self.define(name)?;
        self.cursor.eat(Token::Comma);
        Ok(())
    }

    /// Reads up to and including the brace that opens the body.
    fn attributes(&mut self) -> Parsed<Attributes> {
        let mut attributes = Attributes::default();
        while !self.cursor.eat(Token::Brace) {
            match (self.cursor.token, self.cursor.text()) {
                (Token::End | Token::Close, _) => return Err(self.cursor.expected("`{`")),
                (Token::Word, "personality" | "prefix" | "prologue") => {
                    self.cursor.advance();
                    self.cursor.ty()?;
                    self.cursor.skip_constant()?;
                }
                (Token::Metadata, _) => self.skip_metadata()?,
                _ => self.module.read_attribute(&mut self.cursor, &mut attributes)?,
            }
        }
        Ok(attributes)
    }

    /// Passes `!name`, `!7`, `!"text"`, `!{...}` or `!DINode(...)`.
    pub fn skip_metadata(&mut self) -> Parsed<()> {
        let bare = self.cursor.expect(Token::Metadata, "metadata")? == "!";
        if bare || self.cursor.token == Token::Paren { self.cursor.skip() } else { Ok(()) }
    }

    /// Sizes the tables for the usual length of an instruction.
    fn reserve(&mut self) {
        let insts = (self.cursor.remaining() / 48).min(1 << 12);
        self.function.insts.reserve(insts);
        self.function.operands.reserve(3 * insts);
        self.function.vregs.reserve(insts);
        self.values.reserve(insts);
    }

    fn block(&mut self) -> Parsed<()> {
        let label = self.name_here(Token::Label);
        let name = self.name_or_number(label);
        let first = self.function.insts.len() as u32;
        let id = self.function.blocks.push(Block::new(label, first..first));
        if let Some(earlier) = self.labels.insert(name, id) {
            return Err(defined_twice(label, self.function.blocks[earlier].span));
        }
        while !self.instruction(id)? {}
        self.function.blocks[id].insts.end = self.function.insts.len() as u32;
        while self.cursor.word() == Some("uselistorder") {
            self.use_list_order()?;
        }
        Ok(())
    }

    /// Passes a directive that ends with a list in braces.
    fn use_list_order(&mut self) -> Parsed<()> {
        while self.cursor.token != Token::Comma {
            self.cursor.skip()?;
        }
        self.cursor.advance();
        self.cursor.skip()
    }

    /// Passes a name if one is here. Without one, the span is empty.
    pub fn name_here(&mut self, token: Token) -> Span {
        let span = self.cursor.span();
        if self.cursor.eat(token) { span } else { Span { end: span.start, ..span } }
    }

    fn name_or_number(&mut self, span: Span) -> Name<'a> {
        let text = &self.module.text[span.range()];
        let name = if text.is_empty() { Name::Number(self.next_number) } else { Name::new(text) };
        if let Name::Number(number) = name {
            self.next_number = number.saturating_add(1);
        }
        name
    }

    /// Defines the value named at `span`, or the next numbered one if the span is empty.
    pub fn define(&mut self, span: Span) -> Parsed<VReg> {
        let name = self.name_or_number(span);
        let vreg = self.vreg(name, span);
        if std::mem::replace(&mut self.defined[vreg], true) {
            return Err(defined_twice(span, self.function.vregs[vreg].span));
        }
        self.function.vregs[vreg].span = span;
        Ok(vreg)
    }

    pub fn vreg(&mut self, name: Name<'a>, span: Span) -> VReg {
        *self.values.entry(name).or_insert_with(|| {
            self.defined.push(false);
            self.function.vregs.push(VRegInfo { span, ty: Type::OPAQUE, class: None })
        })
    }

    /// Fills in the block operands, and takes successors from those of each terminator.
    fn resolve_labels(&mut self) -> Parsed<()> {
        for operand in &mut self.function.operands {
            if let OperandKind::Block(block) = &mut operand.kind {
                let text = &self.module.text[operand.span.range()];
                let error =
                    || Diagnostic::error(operand.span, format!("no block is called `{text}`"));
                *block = *self.labels.get(&Name::new(text)).ok_or_else(error)?;
            }
        }
        for block in self.function.blocks.indices() {
            let last = self.function.insts_of(block).next_back().expect("a block has a terminator");
            let targets =
                self.function.operands_of(last).iter().filter_map(|operand| match operand.kind {
                    OperandKind::Block(target) => Some(target),
                    _ => None,
                });
            let mut successors: Vec<_> = targets.collect();
            successors.sort_unstable();
            successors.dedup();
            self.function.blocks[block].successors = successors;
        }
        Ok(())
    }

    /// A name with no known type may be a type itself, in syntax that is new to this reader.
    fn check_definitions(&self) -> Parsed<()> {
        let mut vregs = self.function.vregs.iter().zip(&self.defined);
        let undefined = vregs.find(|(vreg, defined)| !**defined && vreg.ty != Type::OPAQUE);
        undefined.map_or(Ok(()), |(vreg, _)| {
            let name = &self.module.text[vreg.span.range()];
            Err(Diagnostic::error(vreg.span, format!("`{name}` is never defined")).into())
        })
    }
}

fn defined_twice(again: Span, first: Span) -> Box<Diagnostic> {
    Diagnostic::error(again, "this name is already taken").label(first, "by this").into()
}
