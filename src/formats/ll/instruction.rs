//! Reads one instruction.
//!
//! Line ends mean nothing in LLVM IR, so an instruction ends where the next one starts. The result
//! is the first operand. A comparison then has its predicate, and a call that could be an operator
//! has its callee as an intrinsic. Any other call, and any instruction that cannot be an operator,
//! lists only the values and blocks that it names.

use super::attributes::Attributes;
use super::body::{Name, Reader};
use super::module::stem;
use super::opcodes::{Opcode, PREDICATES, Syntax};
use super::tokens::{Parsed, Token, unquote};
use crate::float::Flags;
use crate::ir::{BlockId, Element, Inst, Operand, OperandFlags, OperandKind, Traits, Type};
use crate::source::{Span, intern};

impl Reader<'_, '_> {
    /// Reads an instruction or a debug record, and tells whether it ends the block.
    pub fn instruction(&mut self, block: BlockId) -> Parsed<bool> {
        let (start, first) = (self.cursor.span(), self.function.operands.len());
        let name = self.name_here(Token::Local);
        let named = name.start < name.end;
        if named {
            self.cursor.expect(Token::Equals, "`=`")?;
        }
        let is_record = self.cursor.token == Token::DebugRecord;
        if !is_record && self.cursor.token != Token::Word {
            let what =
                if named { "an opcode" } else { "an instruction, as the block has no terminator" };
            return Err(self.cursor.expected(what));
        }
        let must_be_tail = self.cursor.text() == "musttail";
        let _ = ["tail", "musttail", "notail"].iter().any(|marker| self.cursor.eat_word(marker));
        let word = self.cursor.advance();
        let (symbol, syntax) = match Opcode::named(word) {
            Some(opcode) => (opcode.symbol, opcode.syntax),
            None => (intern(word), Syntax::Statement),
        };
        let mut inst = Inst::new(symbol, block, 0..0, start);
        self.push(OperandKind::Other, OperandFlags::DEF, name);
        let result = match syntax {
            Syntax::Call => self.call(&mut inst, word == "call" && !must_be_tail)?,
            Syntax::Value | Syntax::Statement => {
                self.skim(word, false, is_record)?;
                (named || syntax == Syntax::Value).then_some(Type::OPAQUE)
            }
            _ => Some(self.operator(word, syntax, &mut inst)?),
        };
        self.set_result(first, name, result)?;
        inst.operands = first as u32..self.function.operands.len() as u32;
        inst.span = self.cursor.since(start);
        self.function.insts.push(inst);
        Ok(is_terminator(word))
    }

    /// Fills the place that was kept for the result, or gives it up.
    fn set_result(&mut self, index: usize, name: Span, ty: Option<Type>) -> Parsed<()> {
        if let Some(ty) = ty {
            let vreg = self.define(name)?;
            if ty != Type::OPAQUE {
                self.function.vregs[vreg].ty = ty;
            }
            self.function.operands[index].kind = OperandKind::Virtual(vreg);
        } else {
            self.function.operands.remove(index);
        }
        Ok(())
    }

    fn push(&mut self, kind: OperandKind, flags: OperandFlags, span: Span) {
        self.function.operands.push(Operand::new(kind, flags, span));
    }

    /// Reads all of an instruction that could be an operator, and gives the type of its result.
    fn operator(&mut self, opcode: &str, syntax: Syntax, inst: &mut Inst) -> Parsed<Type> {
        self.flags(inst);
        while let Some(word) = self.cursor.word().filter(|_| !self.cursor.at_primitive_type()) {
            if syntax == Syntax::Compare && PREDICATES.contains(&word) {
                self.push(
                    OperandKind::Predicate(intern(word)),
                    OperandFlags::empty(),
                    self.cursor.span(),
                );
            } else if word.starts_with(char::is_alphabetic) {
                inst.traits |= Traits::OTHER_FLAG;
            } else {
                break;
            }
            self.cursor.advance();
            self.flags(inst);
        }
        let first = self.cursor.value_type()?;
        let result = match syntax {
            Syntax::Phi => self.incoming_values(first).map(|()| first)?,
            Syntax::Cast => {
                self.value(first)?;
                if !self.cursor.eat_word("to") {
                    return Err(self.cursor.expected("`to`"));
                }
                self.cursor.value_type()?
            }
            Syntax::List(count) => self.typed_list(opcode, first, count)?,
            _ => {
                self.value(first)?;
                self.cursor.expect(Token::Comma, "`,`")?;
                self.value(first)?;
                if syntax == Syntax::Compare {
                    Type { element: Element::Int(1), ..first }
                } else {
                    first
                }
            }
        };
        self.attachments(inst).map(|()| result)
    }

    fn flags(&mut self, inst: &mut Inst) {
        while let Some(flags) = self.cursor.word().and_then(Flags::from_word) {
            inst.flags |= flags;
            self.cursor.advance();
        }
    }

    fn typed_list(&mut self, opcode: &str, first: Type, count: u8) -> Parsed<Type> {
        self.value(first)?;
        let mut last = first;
        for _ in 1..count {
            self.cursor.expect(Token::Comma, "`,`")?;
            last = self.cursor.value_type()?;
            self.value(last)?;
        }
        Ok(match opcode {
            "select" => last,
            "extractelement" => Type::scalar(first.element),
            "shufflevector" => Type { lanes: last.lanes, ..first },
            _ => first,
        })
    }

    fn incoming_values(&mut self, ty: Type) -> Parsed<()> {
        while self.cursor.eat(Token::Bracket) {
            self.value(ty)?;
            self.cursor.expect(Token::Comma, "`,`")?;
            self.label()?;
            self.cursor.expect(Token::Close, "`]`")?;
            if self.cursor.token == Token::Comma && self.cursor.peek().token == Token::Bracket {
                self.cursor.advance();
            }
        }
        Ok(())
    }

    /// The block is filled in once all labels are known.
    fn label(&mut self) -> Parsed<()> {
        self.push(OperandKind::Block(BlockId::new(0)), OperandFlags::empty(), self.cursor.span());
        self.cursor.expect(Token::Local, "the name of a block").map(drop)
    }

    fn value(&mut self, ty: Type) -> Parsed<()> {
        let start = self.cursor.span();
        let kind = if let Some(name) = self.cursor.take(Token::Local) {
            let vreg = self.vreg(Name::new(name), start);
            self.function.vregs[vreg].ty = ty;
            OperandKind::Virtual(vreg)
        } else if let Some(constant) = self.cursor.constant(ty)? {
            OperandKind::Constant(ty, self.function.constants.push(constant))
        } else {
            OperandKind::Symbolic(ty)
        };
        self.push(kind, OperandFlags::empty(), self.cursor.since(start));
        Ok(())
    }

    fn attachments(&mut self, inst: &mut Inst) -> Parsed<()> {
        while self.cursor.eat(Token::Comma) {
            let kind = self.cursor.expect(Token::Metadata, "metadata")?;
            let start = self.cursor.span();
            self.skip_metadata()?;
            match kind {
                "!fpmath" => {
                    inst.accuracy =
                        Some(intern(&self.module.text[self.cursor.since(start).range()]));
                }
                // It makes poison, as a flag does.
                "!range" => inst.traits |= Traits::OTHER_FLAG,
                _ => {}
            }
        }
        Ok(())
    }

    /// Reads a `call`, `invoke` or `callbr`, and gives the type of its result.
    fn call(&mut self, inst: &mut Inst, mut plain: bool) -> Parsed<Option<Type>> {
        self.flags(inst);
        while !self.cursor.at_type() {
            if !self.harmless_attribute(inst.flags) {
                plain = false;
                self.cursor.skip()?;
            }
        }
        let result = self.cursor.ty()?;
        if plain && result.is_some_and(|ty| ty != Type::OPAQUE) {
            let (callee, count) = (self.cursor.clone(), self.function.operands.len());
            if self.pure_call(inst).is_some() {
                return self.attachments(inst).map(|()| result);
            }
            self.cursor = callee;
            self.function.operands.truncate(count);
        }
        let debug = self.cursor.text().starts_with("@llvm.dbg.");
        self.skim("call", true, debug).map(|()| result)
    }

    /// Reads from the callee on, unless something there gives the call a meaning of its own.
    fn pure_call(&mut self, inst: &Inst) -> Option<()> {
        let span = self.cursor.span();
        let name = unquote(&self.cursor.take(Token::Global)?[1..]);
        let callee =
            self.module.functions.get(&*name).map_or_else(|| stem(&name), |known| known.stem);
        self.push(OperandKind::Intrinsic(callee), OperandFlags::empty(), span);
        self.cursor.take(Token::Paren)?;
        while !self.cursor.eat(Token::Close) {
            let ty = self.cursor.ty().ok()?.filter(|ty| *ty != Type::OPAQUE)?;
            while self.harmless_attribute(inst.flags) {}
            self.value(ty).ok()?;
            (self.cursor.eat(Token::Comma) || self.cursor.token == Token::Close).then_some(())?;
        }
        let mut attributes = Attributes::default();
        while matches!(self.cursor.token, Token::AttributeGroup | Token::String | Token::Paren)
            || (self.cursor.token == Token::Word && self.cursor.opcode().is_none())
        {
            self.module.read_attribute(&mut self.cursor, &mut attributes).ok()?;
        }
        let has_bundles = self.cursor.token == Token::Bracket;
        (attributes.leave_call_pure() && !has_bundles).then_some(())
    }

    /// Passes an attribute of an argument or a result, if it makes no poison beyond what `flags` do.
    fn harmless_attribute(&mut self, flags: Flags) -> bool {
        match self.cursor.word() {
            Some("noundef" | "immarg") => self.cursor.eat(Token::Word),
            Some("nofpclass") => {
                let flags = flags | self.function.env.flags;
                let mut ahead = self.cursor.peek().peek();
                while match ahead.text() {
                    "nan" | "snan" | "qnan" => flags.contains(Flags::NNAN),
                    "inf" | "ninf" | "pinf" => flags.contains(Flags::NINF),
                    _ => false,
                } {
                    ahead.advance();
                }
                let harmless = ahead.eat(Token::Close);
                if harmless {
                    self.cursor = ahead;
                }
                harmless
            }
            _ => false,
        }
    }

    /// Records the values and blocks that an instruction names, without knowing its syntax.
    ///
    /// `%x` may be a type or a value. It is a value just if it is `typed`: if a type has come since
    /// the last separator.
    fn skim(&mut self, opcode: &str, mut typed: bool, debug: bool) -> Parsed<()> {
        let flags = if debug { OperandFlags::DEBUG } else { OperandFlags::empty() };
        // The operation of an `atomicrmw` looks like an opcode.
        let mut operation_due = opcode == "atomicrmw";
        // Whether a type had come when each open bracket was met.
        let mut outer = smallvec::SmallVec::<[bool; 16]>::new();
        while !(outer.is_empty() && !operation_due && self.at_next_instruction()) {
            let (token, text, span) = (self.cursor.token, self.cursor.text(), self.cursor.span());
            if text == "label" {
                self.cursor.advance();
                self.label()?;
                typed = false;
            } else if token == Token::Metadata && text == "!" {
                self.cursor.advance();
                typed = true;
            } else if self.cursor.at_primitive_type() || (!typed && self.cursor.at_type()) {
                self.cursor.ty()?;
                (typed, operation_due) = (text != "metadata", false);
            } else if text == "blockaddress" {
                self.cursor.skip_keyword()?;
            } else {
                match token {
                    Token::End => return Err(self.cursor.expected("the rest of the function")),
                    Token::Local => {
                        let vreg = self.vreg(Name::new(text), span);
                        self.push(OperandKind::Virtual(vreg), flags, span);
                        typed = false;
                    }
                    Token::Word if matches!(text, "within" | "from") => typed = true,
                    Token::Word if matches!(text, "to" | "catch" | "filter") => typed = false,
                    Token::Comma => typed = false,
                    Token::Close => typed = outer.pop().unwrap_or(false),
                    _ if token.opens() => outer.push(std::mem::take(&mut typed)),
                    _ => {}
                }
                self.cursor.advance();
            }
        }
        Ok(())
    }

    fn at_next_instruction(&self) -> bool {
        match self.cursor.token {
            Token::Label | Token::DebugRecord | Token::Close => true,
            Token::Local => self.cursor.equals_follows(),
            _ => self.cursor.opcode().is_some() && !self.cursor.at_constant_expression(),
        }
    }
}

fn is_terminator(opcode: &str) -> bool {
    matches!(
        opcode,
        "br" | "ret"
            | "switch"
            | "indirectbr"
            | "invoke"
            | "callbr"
            | "resume"
            | "unreachable"
            | "catchswitch"
            | "catchret"
            | "cleanupret"
    )
}
