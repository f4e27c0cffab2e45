//! Turns the edits of a function into changes of its text.
//!
//! An instruction that keeps its opcode keeps its metadata. Any other gets only a debug location
//! and an accuracy. Attributes of a call are dropped, since they speak of the old operands.

use std::fmt::{self, Display};

use itertools::Itertools;

use super::constants::ConstantLiteral;
use super::module::Module;
use super::names::Names;
use super::opcodes::{Opcode, Syntax};
use super::tokens::Token;
use super::types::TypeName;
use crate::float::Flags;
use crate::formats::{Patch, Splice};
use crate::ir::{
    BlockId, Constant, Edit, Edits, Function, InstId, Lane, NewInst, NewOperand, NewOperandKind,
    OperandKind, Position, Type,
};

pub struct Writer<'a> {
    module: &'a Module<'a>,
    function: &'a Function,
    edits: &'a Edits,
    names: Names<'a>,
}

impl<'a> Writer<'a> {
    pub fn new(module: &'a Module<'a>, function: &'a Function, edits: &'a Edits) -> Self {
        Writer { module, function, edits, names: Names::new(module, function, edits) }
    }

    pub fn patch(&self) -> Patch {
        let mut patch = Patch::default();
        let range = |inst: InstId| self.function.insts[inst].span.range();
        for edit in &self.edits.list {
            match edit {
                Edit::Insert(position, new) => {
                    self.insert(*position, &self.inst(new, None), &mut patch)
                }
                Edit::Replace(inst, new) => {
                    patch.replace(range(*inst), self.inst(new, Some(*inst)))
                }
                Edit::Remove(inst) => patch.remove_line(self.module.text, range(*inst)),
                Edit::SetOperand(inst, index, operand) => {
                    let span = self.function.operands_of(*inst)[*index].span;
                    patch.replace(span.range(), self.value(operand).to_string());
                }
                Edit::Move(..) | Edit::AddLiveIn(..) | Edit::Redirect { .. } => {
                    unreachable!("only machine passes make these")
                }
            }
            if let Edit::Insert(_, new) | Edit::Replace(_, new) = edit {
                patch.shared.extend(self.declaration(new));
            }
        }
        self.names.renumber(self.edits, &mut patch);
        if !self.edits.is_empty() {
            self.drop_use_list_orders(&mut patch);
        }
        patch
    }

    fn insert(&self, position: Position, line: &str, patch: &mut Patch) {
        let insts = |block: BlockId| self.function.blocks[block].insts.clone();
        let range = |inst: InstId| self.function.insts[inst].span.range();
        let text = self.module.text;
        match position {
            Position::Start(block) => {
                patch.insert_line_before(text, range(InstId::from_raw(insts(block).start)), line)
            }
            Position::Before(inst) => patch.insert_line_before(text, range(inst), line),
            Position::After(inst) => patch.insert_line_after(text, range(inst), line),
            Position::End(block) => {
                patch.insert_line_after(text, range(InstId::from_raw(insts(block).end - 1)), line)
            }
        }
    }

    fn inst(&self, new: &NewInst, replaced: Option<InstId>) -> String {
        let [result, rest @ ..] = &new.operands[..] else {
            unreachable!("operators have a result")
        };
        let (opcode, ty) = (new.opcode.as_str(), TypeName(self.ty(result)));
        let was_tail_call = new.origin.is_some_and(|origin| self.is_tail_call(origin));
        let tail = if opcode == "call" && was_tail_call { "tail " } else { "" };
        let flags = new.flags & self.possible_flags(new, ty.0);
        let space = if flags.is_empty() { "" } else { " " };
        let operands = fmt::from_fn(|f| match (Opcode::named(opcode).map(|op| op.syntax), rest) {
            (Some(Syntax::Binary), [a, b]) => write!(f, "{}, {}", self.typed(a), self.value(b)),
            (Some(Syntax::Compare), [predicate, a, b]) => {
                write!(f, "{} {}, {}", self.value(predicate), self.typed(a), self.value(b))
            }
            (Some(Syntax::Cast), [a]) => write!(f, "{} to {ty}", self.typed(a)),
            (Some(Syntax::Phi), _) => {
                let pairs = rest.iter().map(|operand| self.value(operand)).tuples();
                let pairs = pairs.format_with(", ", |(v, b), f| f(&format_args!("[ {v}, {b} ]")));
                write!(f, "{ty} {pairs}")
            }
            (Some(Syntax::Call), [callee, arguments @ ..]) => {
                if let NewOperandKind::Intrinsic(name) = callee.kind
                    && let Some(convention) = self.module.convention(name.as_str())
                {
                    write!(f, "{convention} ")?;
                }
                write!(f, "{ty} {}({})", self.value(callee), self.typed_list(arguments))
            }
            _ => self.typed_list(rest).fmt(f),
        });
        let mut text = format!("{} = {tail}{opcode}{space}{flags} {operands}", self.value(result));
        self.attach_metadata(new, replaced, &mut text);
        text
    }

    /// The flags that the syntax allows. A rule may pass on others, and to drop a flag is always sound.
    fn possible_flags(&self, new: &NewInst, result: Type) -> Flags {
        let origin = new.origin.map(|origin| &self.function.insts[origin]);
        let shown = origin
            .filter(|origin| origin.opcode == new.opcode)
            .map_or(Flags::empty(), |origin| origin.flags);
        match new.opcode.as_str() {
            "fneg" | "fadd" | "fsub" | "fmul" | "fdiv" | "frem" | "fcmp" => Flags::FAST,
            "phi" | "select" | "call" if result.format().is_some() => Flags::FAST,
            "fpext" | "fptrunc" if self.module.release >= Some(20) => Flags::FAST,
            "add" | "sub" | "mul" | "shl" => Flags::NUW | Flags::NSW,
            "udiv" | "sdiv" | "lshr" | "ashr" => Flags::EXACT,
            _ => shown,
        }
    }

    fn is_tail_call(&self, inst: InstId) -> bool {
        let text = &self.module.text[self.function.insts[inst].span.range()];
        text.split_once('=').is_some_and(|(_, rest)| rest.trim_start().starts_with("tail"))
    }

    fn attach_metadata(&self, new: &NewInst, replaced: Option<InstId>, text: &mut String) {
        let same_kind = replaced.is_some_and(|old| self.function.insts[old].opcode == new.opcode);
        // Branch weights speak of a condition.
        let same_condition = replaced.is_some_and(|old| {
            let conditions = (self.function.operands_of(old).get(1).map(|it| it.kind), new.operands.get(1).map(|it| &it.kind));
            matches!(conditions, (Some(OperandKind::Virtual(old)), Some(NewOperandKind::Virtual(new))) if old == *new)
        });
        for (kind, whole) in new.origin.into_iter().flat_map(|origin| self.attachments(origin)) {
            if kind == "!dbg"
                || (same_kind && kind != "!fpmath" && (kind != "!prof" || same_condition))
            {
                text.extend([", ", whole]);
            }
        }
        text.extend(new.accuracy.into_iter().flat_map(|node| [", !fpmath ", node.as_str()]));
    }

    /// The kind and the whole text of each piece of metadata that is attached to an instruction.
    fn attachments(&self, inst: InstId) -> Vec<(&'a str, &'a str)> {
        let (text, span) = (self.module.text, self.function.insts[inst].span);
        let mut found = Vec::new();
        if !text[span.range()].contains('!') {
            return found;
        }
        let mut cursor = self.module.cursor(span.start as usize);
        let inside = |cursor: &super::tokens::Cursor| cursor.span().start < span.end;
        while inside(&cursor) {
            let (start, first) = (cursor.span(), cursor.clone());
            while inside(&cursor) && cursor.token != Token::Comma && cursor.skip().is_ok() {}
            if first.token == Token::Metadata {
                found.push((first.text(), &text[cursor.since(start).range()]));
            }
            cursor.advance();
        }
        found
    }

    /// Declares the callee of a new call, unless the module has it.
    fn declaration(&self, new: &NewInst) -> Option<Splice> {
        let [result, callee, arguments @ ..] = &new.operands[..] else { return None };
        let NewOperandKind::Intrinsic(name) = callee.kind else { return None };
        if self.module.has_global(name.as_str()) {
            return None;
        }
        let parameters = arguments.iter().map(|argument| TypeName(self.ty(argument))).format(", ");
        let line = format!("declare {} @{name}({parameters})", TypeName(self.ty(result)));
        let at = self.module.declarations_end;
        let text = if at == self.module.text.len() { format!("\n{line}\n") } else { line + "\n\n" };
        Some(Splice { range: at..at, text })
    }

    /// These directives list every use of a value, so they are wrong once uses change.
    fn drop_use_list_orders(&self, patch: &mut Patch) {
        let outside = self.module.use_list_orders.iter().cloned();
        patch.shared.extend(outside.map(|range| Splice { range, text: String::new() }));
        let end = self.function.insts.last().map_or(0, |inst| inst.span.end);
        let mut cursor = self.module.cursor(end as usize);
        let start = cursor.span();
        if cursor.word() == Some("uselistorder") {
            while cursor.token != Token::Close && cursor.skip().is_ok() {}
            patch.remove_line(self.module.text, cursor.since(start).range());
        }
    }

    fn ty(&self, operand: &NewOperand) -> Type {
        match operand.kind {
            NewOperandKind::Virtual(vreg) => self.edits.type_of(self.function, vreg),
            NewOperandKind::Constant(ty, _) | NewOperandKind::Verbatim(ty, _) => ty,
            _ => Type::OPAQUE,
        }
    }

    fn typed_list(&self, operands: &[NewOperand]) -> impl Display {
        operands.iter().map(|operand| self.typed(operand)).format(", ")
    }

    fn typed(&self, operand: &NewOperand) -> impl Display {
        fmt::from_fn(|f| write!(f, "{} {}", TypeName(self.ty(operand)), self.value(operand)))
    }

    fn value(&self, operand: &NewOperand) -> impl Display {
        let release = self.module.release;
        fmt::from_fn(move |f| match &operand.kind {
            NewOperandKind::Virtual(vreg) => self.names.value(*vreg).fmt(f),
            NewOperandKind::Block(block) => self.names.block(*block).fmt(f),
            NewOperandKind::Constant(ty, constant) => {
                ConstantLiteral { ty: *ty, constant, release }.fmt(f)
            }
            NewOperandKind::Undefined => {
                let constant = &Constant::Splat(Lane::Poison);
                ConstantLiteral { ty: Type::OPAQUE, constant, release }.fmt(f)
            }
            NewOperandKind::Verbatim(_, span) => f.write_str(&self.module.text[span.range()]),
            NewOperandKind::Intrinsic(name) => write!(f, "@{name}"),
            NewOperandKind::Predicate(name) => name.fmt(f),
            other => unreachable!("LLVM IR has no operand like {other:?}"),
        })
    }
}
