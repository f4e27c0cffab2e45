//! Reads the operands of an instruction.
//!
//! An operand of a kind that is not known here is kept as its text, so new kinds need no change.

use std::num::NonZeroU16;

use super::body::{Parsed, Reader};
use super::cursor::is_register_char;
use crate::float::Format;
use crate::formats::ll;
use crate::ir::*;
use crate::source::intern;

pub fn register_flag(word: &str) -> Option<OperandFlags> {
    Some(match word {
        "implicit" => OperandFlags::IMPLICIT,
        "implicit-def" => OperandFlags::IMPLICIT | OperandFlags::DEF,
        "def" => OperandFlags::DEF,
        "dead" => OperandFlags::DEAD,
        "killed" => OperandFlags::KILLED,
        "undef" => OperandFlags::UNDEF,
        "internal" => OperandFlags::INTERNAL,
        "early-clobber" => OperandFlags::EARLY_CLOBBER,
        "debug-use" => OperandFlags::DEBUG,
        "renamable" => OperandFlags::RENAMABLE,
        _ => return None,
    })
}

/// What follows `%` in an operand that is not a virtual register.
const REFERENCES: [&str; 8] = [
    "%bb.",
    "%subreg.",
    "%stack.",
    "%fixed-stack.",
    "%const.",
    "%jump-table.",
    "%ir.",
    "%ir-block.",
];

impl<'a> Reader<'a> {
    /// The registers to the left of `=`, if there are any.
    pub fn results(&mut self) -> Parsed {
        loop {
            let start = self.cursor.at;
            let flags = self.register_flags();
            if flags.is_empty() && !self.at_register() {
                return Ok(());
            }
            let operand = self.register(start, flags | OperandFlags::DEF)?;
            self.function.operands.push(operand);
            self.cursor.skip_blanks();
            let last = self.cursor.eat("=");
            if !last && !self.cursor.eat(",") {
                return Err(self.cursor.expected("`=` after the results"));
            }
            self.cursor.skip_blanks();
            if last {
                return Ok(());
            }
        }
    }

    /// The operands and trailers. Returns where the last of them ends.
    pub fn operands(&mut self, traits: &mut Traits) -> Parsed<usize> {
        let mut end = self.cursor.at;
        self.cursor.skip_blanks();
        while !self.at_operands_end() {
            let start = self.cursor.at;
            let flags = self.register_flags();
            if !flags.is_empty() || self.at_register() {
                let operand = self.register(start, flags)?;
                self.function.operands.push(operand);
            } else if let Some(kind) = self.value(traits)? {
                self.function.operands.push(Operand::new(
                    kind,
                    flags,
                    self.cursor.span_since(start),
                ));
            }
            end = self.cursor.at;
            self.cursor.skip_blanks();
            if !self.cursor.eat(",") && !self.at_operands_end() && self.cursor.peek() != b'[' {
                return Err(self.cursor.expected("`,` before the next operand"));
            }
            self.cursor.skip_blanks();
        }
        Ok(end)
    }

    fn at_operands_end(&self) -> bool {
        match self.cursor.peek() {
            b'\n' | b';' | b'{' | b'}' => true,
            b':' => self.cursor.peek_at(1) == b':',
            _ => false,
        }
    }

    fn register_flags(&mut self) -> OperandFlags {
        let mut flags = OperandFlags::empty();
        while matches!(self.cursor.peek(), b'i' | b'k' | b'r' | b'd' | b'u' | b'e') {
            let start = self.cursor.at;
            let Some(flag) = register_flag(self.cursor.word()) else {
                self.cursor.at = start;
                break;
            };
            flags |= flag;
            self.cursor.skip_blanks();
        }
        flags
    }

    fn at_register(&self) -> bool {
        let next = self.cursor.peek_at(1);
        match self.cursor.peek() {
            // A log describes the operands of inline assembly as `$0:[regdef]`.
            b'$' => !next.is_ascii_digit(),
            b'%' => {
                next.is_ascii_digit() || !REFERENCES.iter().any(|kind| self.cursor.looking_at(kind))
            }
            b'_' => !is_register_char(next),
            _ => false,
        }
    }

    /// `$name`, or `%name[.subregister][:class][(type)]`, and then perhaps `(tied-def N)`.
    fn register(&mut self, start: usize, flags: OperandFlags) -> Parsed<Operand> {
        if !self.at_register() {
            return Err(self.cursor.expected("a register after its flags"));
        }
        let name_start = self.cursor.at;
        self.cursor.at += 1;
        self.cursor.take_while(is_register_char);
        let kind = match self.cursor.since(name_start) {
            "_" | "$noreg" => OperandKind::NoRegister,
            "$" | "%" => return Err(self.cursor.expected("the name of a register")),
            name if name.starts_with('$') => OperandKind::Physical(intern(&name[1..])),
            name => OperandKind::Virtual(self.vreg(name)),
        };
        let subregister = self.cursor.eat(".").then(|| intern(self.cursor.word()));
        if self.cursor.eat_lone_colon() {
            let class = self.cursor.word();
            if let OperandKind::Virtual(vreg) = kind
                && self.function.vregs[vreg].class.is_none()
                && class != "_"
            {
                self.function.vregs[vreg].class = Some(intern(class));
            }
        }
        let tied_to = self.type_and_tie(kind)?;
        Ok(Operand { kind, flags, span: self.cursor.span_since(start), subregister, tied_to })
    }

    fn type_and_tie(&mut self, register: OperandKind) -> Parsed<Option<u8>> {
        let mut tied_to = None;
        loop {
            let end = self.cursor.at;
            self.cursor.skip_blanks();
            if self.cursor.peek() != b'(' {
                self.cursor.at = end;
                return Ok(tied_to);
            }
            let inside = self.parenthesized()?;
            if let Some(index) = inside.strip_prefix("tied-def") {
                tied_to = index.trim().parse().ok();
            } else if let OperandKind::Virtual(vreg) = register {
                self.function.vregs[vreg].ty = low_level_type(inside).unwrap_or(Type::OPAQUE);
            }
        }
    }

    /// What stands between the `(` that is next and its `)`.
    fn parenthesized(&mut self) -> Parsed<&'a str> {
        let start = self.cursor.at;
        self.cursor.skip_group()?;
        let group = self.cursor.since(start);
        Ok(group[1..group.len() - 1].trim_ascii())
    }

    /// The register that `name`, which starts with `%`, stands for.
    pub fn vreg(&mut self, name: &'a str) -> VReg {
        let number = name[1..].parse::<u32>().ok();
        let (vregs, classes) = (&mut self.function.vregs, &self.header.classes);
        let names = &mut self.function.machine.vreg_names;
        let mut add = || {
            names.push(number.map_or_else(|| VRegName::Word(intern(&name[1..])), VRegName::Number));
            let class = number.and_then(|number| *classes.get(&number)?);
            vregs.push(VRegInfo { span: self.cursor.span_of(name), ty: Type::OPAQUE, class })
        };
        match number.map(|number| number as usize).filter(|&number| number < self.dense_limit) {
            Some(number) => {
                self.numbered.resize(self.numbered.len().max(number + 1), None);
                *self.numbered[number].get_or_insert_with(add)
            }
            None => *self.named.entry(name).or_insert_with(&mut add),
        }
    }

    pub fn slot(&mut self, fixed: bool, number: u32) -> SlotId {
        let unlisted = StackSlot { number, fixed, spill: false, size: 0, alignment: 1 };
        let slots = &mut self.function.machine.slots;
        *self.slots.entry((fixed, number)).or_insert_with(|| slots.push(unlisted))
    }

    /// `%stack.0.name` or `%fixed-stack.0`
    fn slot_named(&mut self, text: &str) -> Option<SlotId> {
        let (kind, rest) = text.split_once('.')?;
        let number = rest.split('.').next()?.parse().ok()?;
        matches!(kind, "%stack" | "%fixed-stack").then(|| self.slot(kind != "%stack", number))
    }

    /// An operand that is not a register, or nothing for a trailer.
    fn value(&mut self, traits: &mut Traits) -> Parsed<Option<OperandKind>> {
        let start = self.cursor.at;
        if self.cursor.eat("target-flags") {
            self.cursor.skip_group()?;
            self.cursor.skip_blanks();
        }
        if self.cursor.looking_at("%bb.") {
            self.block_operands.push(self.function.operands.len());
            return Ok(Some(OperandKind::Block(BlockId::from_raw(self.block_number()?))));
        }
        let text = self.up_to_comma(start)?;
        if let Ok(value) = text.parse() {
            return Ok(Some(OperandKind::Immediate(value)));
        }
        let (head, rest) = text.split_once([' ', '\t', '(']).unwrap_or((text, ""));
        let argument = || intern(rest.trim_end_matches(')').trim_start_matches('@'));
        let kind = match head {
            "debug-location" => return Ok(None),
            "debug-instr-number"
            | "pre-instr-symbol"
            | "post-instr-symbol"
            | "pcsections"
            | "heap-alloc-marker"
            | "cfi-type"
            | "mmra"
            | "deactivation-symbol" => {
                *traits |= Traits::ANNOTATED;
                return Ok(None);
            }
            "intrinsic" => Some(OperandKind::Intrinsic(argument())),
            "intpred" | "floatpred" => Some(OperandKind::Predicate(argument())),
            "CustomRegMask" | "<regmask" => Some(OperandKind::RegisterMask(intern(text))),
            _ if head.starts_with("%subreg.") => {
                Some(OperandKind::SubregisterIndex(intern(&head[8..])))
            }
            _ if head.starts_with('%') => self.slot_named(text).map(OperandKind::Slot),
            _ if !head.starts_with(|first: char| first.is_ascii_alphabetic()) => None,
            "remember_state" | "restore_state" | "window_save" | "negate_ra_sign_state" => None,
            _ if rest.is_empty() => Some(OperandKind::RegisterMask(intern(text))),
            _ => self.constant(head, rest.trim_ascii()),
        };
        Ok(Some(kind.unwrap_or_else(|| OperandKind::Text(intern(text)))))
    }

    fn constant(&mut self, ty: &str, value: &str) -> Option<OperandKind> {
        let ty = Type::scalar(ll::primitive(ty)?);
        let lane = ll::parse_lane(ty.element, value)?;
        Some(OperandKind::Constant(ty, self.function.constants.push(Constant::Splat(lane))))
    }

    /// Moves to the end of the operand that began at `start`, ahead of any blanks and comments.
    fn up_to_comma(&mut self, start: usize) -> Parsed<&'a str> {
        let (mut end, is_string) = (self.cursor.at, self.cursor.peek() == b'&');
        // A log puts no comma between inline assembly and its `[sideeffect]`.
        while self.cursor.peek() != b','
            && !self.at_operands_end()
            && !(is_string && self.cursor.peek() == b'[')
        {
            if self.cursor.take_while(|byte| is_register_char(byte) || !byte.is_ascii()).is_empty()
            {
                self.cursor.skip_group()?;
            }
            end = self.cursor.at;
            self.cursor.skip_blanks();
        }
        if end == start {
            return Err(self.cursor.expected("an operand"));
        }
        self.cursor.at = end;
        Ok(self.cursor.since(start))
    }

    /// The list after `::`. Returns where it ends.
    pub fn memory_operands(&mut self) -> Parsed<usize> {
        loop {
            self.cursor.skip_blanks();
            let start = self.cursor.at;
            if self.cursor.peek() != b'(' {
                return Err(self.cursor.expected("a memory operand in parentheses"));
            }
            let inside = self.parenthesized()?;
            let span = self.cursor.span_since(start);
            let mut memory =
                MemoryOperand { access: Access::empty(), address_space: 0, slot: None, span };
            // Every other piece is inside quotes.
            let pieces = inside.split('"').step_by(2);
            let mut words = pieces.flat_map(|piece| piece.split([' ', ',', '\t']));
            while let Some(word) = words.next() {
                match word {
                    "addrspace" => {
                        memory.address_space =
                            words.next().and_then(|n| n.parse().ok()).unwrap_or(0)
                    }
                    _ if word.starts_with('%') => {
                        memory.slot = memory.slot.or_else(|| self.slot_named(word))
                    }
                    _ => memory.access |= access(word),
                }
            }
            self.function.machine.memory.push(memory);
            self.cursor.skip_blanks();
            if !self.cursor.eat(",") {
                return if self.at_operands_end() {
                    Ok(span.end as usize)
                } else {
                    Err(self.cursor.expected("`,`"))
                };
            }
        }
    }
}

fn access(word: &str) -> Access {
    match word {
        "load" => Access::LOAD,
        "store" => Access::STORE,
        "volatile" => Access::VOLATILE,
        "monotonic" | "acquire" | "release" | "acq_rel" | "seq_cst" => Access::ATOMIC,
        "invariant" => Access::INVARIANT,
        "dereferenceable" => Access::DEREFERENCEABLE,
        "constant-pool" | "got" | "jump-table" => Access::CONSTANT,
        _ => Access::empty(),
    }
}

/// `s32`, `<2 x s16>`, or one of the `i32` and `f32` that newer versions print.
fn low_level_type(text: &str) -> Option<Type> {
    let vector = text.strip_prefix('<').and_then(|text| text.strip_suffix('>')?.split_once('x'));
    let (lanes, element) = match vector {
        Some((lanes, element)) => (Some(lanes.trim().parse::<NonZeroU16>().ok()?), element.trim()),
        None => (None, text),
    };
    let element = match element.strip_prefix(['s', 'i']) {
        Some(bits) => Element::Int(bits.parse().ok()?),
        None => Element::Float(element.parse::<Format>().ok()?),
    };
    Some(Type { element, lanes })
}
