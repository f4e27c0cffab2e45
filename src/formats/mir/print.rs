//! Spells instructions and operands as llc does.

use std::cell::OnceCell;

use index_vec::IndexVec;
use itertools::Itertools;

use super::body::TRAIT_WORDS;
use super::cursor::is_register_char;
use super::header::Header;
use super::operand::register_flag;
use crate::float::Flags;
use crate::formats::ll;
use crate::ir::*;

pub struct Printer<'a> {
    pub text: &'a str,
    pub function: &'a Function,
    pub edits: &'a Edits,
    first_new_vreg: u64,
    first_new_block: u64,
    /// The type of each register as it is written, which may be one that [`Type`] leaves opaque.
    written_types: OnceCell<IndexVec<VReg, &'a str>>,
}

impl<'a> Printer<'a> {
    pub fn new(text: &'a str, function: &'a Function, header: &Header, edits: &'a Edits) -> Self {
        let named =
            function.vregs.iter().filter_map(|vreg| text[vreg.span.range()][1..].parse().ok());
        let after = |highest: Option<u32>| highest.map_or(0, |number| u64::from(number) + 1);
        Printer {
            text,
            function,
            edits,
            first_new_vreg: after(named.chain(header.classes.keys().copied()).max()),
            first_new_block: after(function.blocks.iter().map(|block| block.number).max()),
            written_types: OnceCell::new(),
        }
    }

    /// `bb.N`
    pub fn block(&self, block: BlockId) -> String {
        let blocks = &self.function.blocks;
        let new = || self.first_new_block + (block.index() - blocks.len()) as u64;
        format!("bb.{}", blocks.get(block).map_or_else(new, |block| block.number.into()))
    }

    /// A new instruction. In the place of another, it keeps what that has after its operands.
    pub fn new_inst(&self, inst: &NewInst, replaced: Option<InstId>) -> String {
        let is_result = |operand: &&NewOperand| {
            operand.flags & (OperandFlags::DEF | OperandFlags::IMPLICIT) == OperandFlags::DEF
        };
        let (results, rest) =
            inst.operands.split_at(inst.operands.iter().take_while(is_result).count());
        let mut text = results.iter().map(|result| self.operand(result, true)).join(", ");
        text += if results.is_empty() { "" } else { " = " };
        for word in flag_words(inst.flags, inst.traits) {
            text.extend([word, " "]);
        }
        text += inst.opcode.as_str();
        let (trailers, memory) = match replaced {
            Some(replaced) => self.tail(replaced),
            None => (inst.origin.map_or("", |origin| self.debug_location(origin)), ""),
        };
        let operands = rest.iter().map(|operand| self.operand(operand, false));
        let listed = operands.chain((!trailers.is_empty()).then(|| trailers.to_owned())).join(", ");
        for part in [listed.as_str(), memory].into_iter().filter(|part| !part.is_empty()) {
            text.extend([" ", part]);
        }
        text
    }

    /// The trailers of an instruction, and its memory operands with their `::`.
    fn tail(&self, id: InstId) -> (&'a str, &'a str) {
        let span = self.function.insts[id].span;
        let opcode = self.function.insts[id].opcode.as_str();
        let start =
            self.function.operands_of(id).last().map_or(span.start, |operand| operand.span.end);
        let mut tail = &self.text[start as usize..span.end as usize];
        if !tail.trim_start().starts_with([',', ':']) {
            tail = tail.split_once(opcode).map_or(tail, |(_, rest)| rest);
        }
        let (trailers, memory) = tail.split_at(tail.find("::").unwrap_or(tail.len()));
        (
            trailers
                .split_once("*/")
                .map_or(trailers, |(_, rest)| rest)
                .trim_matches([',', ' ', '\t']),
            memory,
        )
    }

    /// It is the last trailer.
    fn debug_location(&self, id: InstId) -> &'a str {
        let trailers = self.tail(id).0;
        trailers.find("debug-location").map_or("", |at| &trailers[at..])
    }

    /// An instruction of the input, with some operands changed.
    pub fn changed_inst(&self, id: InstId, changes: &[(usize, &NewOperand)]) -> String {
        let (span, operands) = (self.function.insts[id].span, self.function.operands_of(id));
        let (mut text, mut copied) = (String::new(), span.start as usize);
        for (index, new) in changes.iter().copied().collect::<std::collections::BTreeMap<_, _>>() {
            let old = &operands[index];
            text += &self.text[copied..old.span.start as usize];
            let written = &self.text[old.span.range()];
            let is_result = old.is_def() && !old.is_implicit() && !written.starts_with("def ");
            if old.is_register()
                && NewOperand::copy(self.function, id, index).kind == new.kind
                && old.subregister == new.subregister
            {
                text += &register_flags(new.flags, is_result);
                text += without_flags(written);
            } else {
                text += &self.operand(new, is_result);
                text.extend(old.tied_to.map(|index| format!("(tied-def {index})")));
            }
            copied = old.span.end as usize;
        }
        text + &self.text[copied..span.end as usize]
    }

    fn operand(&self, operand: &NewOperand, is_result: bool) -> String {
        let flags = register_flags(operand.flags, is_result);
        let subregister = operand.subregister.map_or(String::new(), |name| format!(".{name}"));
        match &operand.kind {
            NewOperandKind::Virtual(vreg) => {
                // A register that is only ever read as `undef` has no other place for its class.
                let declared = if operand.flags.intersects(OperandFlags::DEF | OperandFlags::UNDEF)
                {
                    self.declaration(*vreg)
                } else {
                    String::new()
                };
                format!("{flags}{}{subregister}{declared}", self.vreg(*vreg))
            }
            NewOperandKind::Physical(name) => format!("{flags}${name}"),
            NewOperandKind::Undefined => "$noreg".to_owned(),
            NewOperandKind::Immediate(value) => value.to_string(),
            NewOperandKind::Intrinsic(name) => format!("intrinsic(@{name})"),
            NewOperandKind::SubregisterIndex(name) => format!("%subreg.{name}"),
            NewOperandKind::Predicate(name) => format!("floatpred({name})"),
            NewOperandKind::Constant(ty, constant) => {
                format!(
                    "{} {}",
                    ll::TypeName(*ty),
                    ll::ConstantLiteral { ty: *ty, constant, release: None }
                )
            }
            NewOperandKind::Block(block) => format!("%{}", self.block(*block)),
            NewOperandKind::Slot(slot) => {
                let slots = &self.function.machine.slots;
                let slot = slots
                    .get(*slot)
                    .unwrap_or_else(|| &self.edits.slots[slot.index() - slots.len()]);
                format!("%{}stack.{}", if slot.fixed { "fixed-" } else { "" }, slot.number)
            }
            NewOperandKind::Verbatim(_, span) => self.text[span.range()].to_owned(),
        }
    }

    fn vreg(&self, vreg: VReg) -> String {
        match self.function.vregs.get(vreg) {
            Some(info) => self.text[info.span.range()].to_owned(),
            None => format!(
                "%{}",
                self.first_new_vreg + (vreg.index() - self.function.vregs.len()) as u64
            ),
        }
    }

    /// The `:class(type)` that follows a register where it is defined.
    fn declaration(&self, vreg: VReg) -> String {
        let (class, ty) = match self.edits.made(self.function, vreg) {
            Some(new) => (new.class, low_level_type(new.ty)),
            None => (self.function.vregs[vreg].class, self.written_type(vreg).to_owned()),
        };
        match class {
            Some(class) => format!(":{class}{ty}"),
            None if ty.is_empty() => ty,
            None => format!(":_{ty}"),
        }
    }

    fn written_type(&self, vreg: VReg) -> &'a str {
        let types = self.written_types.get_or_init(|| {
            let mut types = index_vec::index_vec![""; self.function.vregs.len()];
            for operand in &self.function.operands {
                let OperandKind::Virtual(vreg) = operand.kind else { continue };
                let written = &self.text[operand.span.range()];
                let written = written.split_once("(tied-def").map_or(written, |(before, _)| before);
                types[vreg] = written.find('(').map_or(types[vreg], |at| written[at..].trim_end());
            }
            types
        });
        types[vreg]
    }
}

/// `(s32)` or `(<2 x s16>)`; nothing for a register that has only a class.
fn low_level_type(ty: Type) -> String {
    let bits = match ty.element {
        Element::Float(format) => format.bits(),
        Element::Int(bits) => bits.into(),
        Element::Named(_) | Element::Opaque => return String::new(),
    };
    ty.lanes.map_or(format!("(s{bits})"), |lanes| format!("(<{lanes} x s{bits}>)"))
}

/// In the order of llc.
fn flag_words(flags: Flags, traits: Traits) -> impl Iterator<Item = &'static str> {
    let words = move |range: std::ops::Range<usize>| {
        TRAIT_WORDS[range]
            .iter()
            .filter(move |(_, flag)| traits.contains(*flag))
            .map(|(word, _)| *word)
    };
    words(0..2).chain(flags.back_end_words()).chain(words(2..4))
}

fn register_flags(flags: OperandFlags, is_result: bool) -> String {
    let role = match (flags.contains(OperandFlags::IMPLICIT), flags.contains(OperandFlags::DEF)) {
        (true, true) => "implicit-def ",
        (true, false) => "implicit ",
        (false, true) if !is_result => "def ",
        _ => "",
    };
    let words = ["internal", "dead", "killed", "undef", "early-clobber", "renamable"];
    let set = words
        .into_iter()
        .filter(|word| register_flag(word).is_some_and(|flag| flags.contains(flag)));
    set.fold(role.to_owned(), |text, word| text + word + " ")
}

fn without_flags(mut register: &str) -> &str {
    loop {
        let length = register.bytes().take_while(|&byte| is_register_char(byte)).count();
        if register_flag(&register[..length]).is_none() {
            return register;
        }
        register = register[length..].trim_start();
    }
}
