//! Reads the blocks and instructions of a function.

use rustc_hash::FxHashMap;

use super::cursor::Cursor;
use super::header::{Header, skip_slot_index, take_key};
use crate::float::Flags;
use crate::ir::*;
use crate::source::{Diagnostic, Span, intern};

pub type Parsed<T = ()> = Result<T, Diagnostic>;

/// Passes may take time quadratic in the length of a bundle.
const LONGEST_BUNDLE: usize = 1024;

pub struct Reader<'a> {
    pub cursor: Cursor<'a>,
    pub header: Header<'a>,
    pub function: Function,
    /// Virtual registers by number, for numbers below [`Self::dense_limit`].
    pub numbered: Vec<Option<VReg>>,
    /// Keeps the table in proportion to the text.
    pub dense_limit: usize,
    pub named: FxHashMap<&'a str, VReg>,
    pub slots: FxHashMap<(bool, u32), SlotId>,
    /// The operands that name blocks. Until the end they hold the N of `bb.N`.
    pub block_operands: Vec<usize>,
    /// Each entry of a `successors:` line, with the N of `bb.N`.
    edges: Vec<(BlockId, u32, Span)>,
    open_bundle: Option<InstId>,
}

/// Reads the function that `span` covers.
pub fn read(text: &str, span: Span) -> Parsed<Function> {
    let mut cursor = Cursor::new(text, span);
    let mut header = Header::default();
    header.read(&mut cursor);
    let name_span = header.name.map_or(cursor.span_since(cursor.at), |name| cursor.span_of(name));
    let mut function = Function::new(header.name.unwrap_or("<unnamed>"), name_span, Dialect::Mir);
    let length = span.end as usize - cursor.at;
    function.insts.reserve(length / 80);
    function.operands.reserve(length / 16);
    let mut reader = Reader {
        cursor,
        header,
        function,
        numbered: Vec::new(),
        dense_limit: span.range().len(),
        named: FxHashMap::default(),
        slots: FxHashMap::default(),
        block_operands: Vec::new(),
        edges: Vec::new(),
        open_bundle: None,
    };
    reader.lines()?;
    reader.link_blocks()?;
    Ok(reader.finish())
}

impl Reader<'_> {
    fn lines(&mut self) -> Parsed {
        while !self.cursor.at_end() {
            self.cursor.skip_blanks();
            skip_slot_index(&mut self.cursor);
            match self.cursor.peek() {
                b'\n' | b';' | b'#' => drop(self.cursor.finish_line()),
                b'}' => self.close_bundle()?,
                b'b' if self.cursor.looking_at("bb.") => self.label()?,
                b'a'..=b'z' => self.list_or_instruction()?,
                _ => self.instruction()?,
            }
        }
        self.no_open_bundle()
    }

    fn list_or_instruction(&mut self) -> Parsed {
        let start = self.cursor.at;
        if self.cursor.eat("successors:") {
            self.successors()
        } else if self.cursor.eat("liveins:") {
            self.live_ins()
        } else if take_key(&mut self.cursor).is_some() {
            // The mapping goes on after the body.
            self.cursor.at = start;
            self.header.read(&mut self.cursor);
            Ok(())
        } else {
            self.instruction()
        }
    }

    fn block(&self) -> Parsed<BlockId> {
        let last = self.function.blocks.len().checked_sub(1);
        last.map(BlockId::new)
            .ok_or_else(|| self.cursor.expected("a block's label, such as `bb.0:`"))
    }

    /// `bb.1.name (%ir-block.3, align 4):`
    fn label(&mut self) -> Parsed {
        self.no_open_bundle()?;
        let start = self.cursor.at;
        self.cursor.eat("bb.");
        let number = self.cursor.number().ok_or_else(|| self.cursor.expected("a block number"))?;
        let mut traits = BlockTraits::GUESSED_FALL_THROUGH;
        // A log prints the name as it is, whatever characters it has.
        self.cursor.take_while(|byte| !matches!(byte, b'(' | b':' | b'\n'));
        if self.cursor.peek() == b'(' {
            let attributes = self.cursor.at;
            self.cursor.skip_group()?;
            let words = self.cursor.since(attributes).split(['(', ')', ',', ' ']);
            traits |= words.map(block_trait).collect();
            self.cursor.skip_blanks();
        }
        if !self.cursor.eat(":") {
            return Err(self.cursor.expected("`:` after the block's label"));
        }
        let first = self.function.insts.len() as u32;
        let block = Block::new(self.cursor.span_since(start), first..first);
        self.function.blocks.push(Block { number, traits, ..block });
        Ok(())
    }

    /// Calls `entry` on each of the rest of the line's comma-separated entries.
    fn list(&mut self, entry: impl Fn(&mut Self) -> Parsed) -> Parsed {
        self.cursor.skip_blanks();
        while !self.cursor.at_line_end() {
            entry(self)?;
            self.cursor.skip_blanks();
            if !self.cursor.eat(",") && !self.cursor.at_line_end() {
                return Err(self.cursor.expected("`,` or the end of the line"));
            }
            self.cursor.skip_blanks();
        }
        Ok(())
    }

    fn successors(&mut self) -> Parsed {
        let block = self.block()?;
        self.function.blocks[block].traits -= BlockTraits::GUESSED_FALL_THROUGH;
        self.list(|reader| {
            let start = reader.cursor.at;
            let number = reader.block_number()?;
            reader.edges.push((block, number, reader.cursor.span_since(start)));
            reader.cursor.skip_blanks();
            if reader.cursor.eat("(") {
                let weight = reader.cursor.mask().filter(|_| reader.cursor.eat(")"));
                let weight =
                    weight.ok_or_else(|| reader.cursor.expected("a probability and `)`"))?;
                reader.function.blocks[block].weights.push(weight as u32);
            }
            Ok(())
        })
    }

    /// `%bb.3` or `%bb.3.name`
    pub fn block_number(&mut self) -> Parsed<u32> {
        let number = self.cursor.eat("%bb.").then(|| self.cursor.number()).flatten();
        let number = number.ok_or_else(|| self.cursor.expected("a block, such as `%bb.1`"))?;
        self.cursor.word();
        Ok(number)
    }

    fn live_ins(&mut self) -> Parsed {
        let block = self.block()?;
        self.list(|reader| {
            if !reader.cursor.eat("$") {
                return Err(reader.cursor.expected("a physical register"));
            }
            let register = intern(reader.cursor.word());
            reader.cursor.skip_blanks();
            let lanes = reader.cursor.eat(":").then(|| {
                reader.cursor.skip_blanks();
                reader.cursor.mask()
            });
            reader.function.blocks[block]
                .live_ins
                .push(LiveIn { register, lanes: lanes.flatten() });
            Ok(())
        })
    }

    /// `[results =] [flags] OPCODE [operands] [, trailers] [:: memory operands] [{]`
    fn instruction(&mut self) -> Parsed {
        let (block, start) = (self.block()?, self.cursor.at);
        let first_operand = self.function.operands.len() as u32;
        let first_memory = self.function.machine.memory.len() as u32;
        self.results()?;
        let (opcode, flags, mut traits) = self.opcode()?;
        let mut end = self.operands(&mut traits)?;
        if self.cursor.eat("::") {
            end = self.memory_operands()?;
        }
        let id = self.function.insts.next_idx();
        traits.set(Traits::BUNDLED, self.open_bundle.is_some());
        if self.open_bundle.is_some_and(|head| id.index() - head.index() > LONGEST_BUNDLE) {
            let message = format!("a bundle cannot have more than {LONGEST_BUNDLE} instructions");
            return Err(Diagnostic::error(self.cursor.span_since(start), message));
        }
        if self.opens_bundle() {
            self.no_open_bundle()?;
            self.open_bundle = Some(id);
            traits |= Traits::OPENS_BUNDLE;
        }
        let operands = first_operand..self.function.operands.len() as u32;
        if opcode.starts_with("DBG_") {
            let read = &mut self.function.operands[first_operand as usize..];
            read.iter_mut().for_each(|operand| operand.flags |= OperandFlags::DEBUG);
        }
        let memory = first_memory..self.function.machine.memory.len() as u32;
        let span = Span { end: end as u32, ..self.cursor.span_since(start) };
        let inst = Inst::new(intern(opcode), block, operands, span);
        self.function.insts.push(Inst { flags, traits, memory, ..inst });
        self.function.blocks[block].insts.end += 1;
        Ok(())
    }

    /// A log puts the brace after the comment.
    fn opens_bundle(&mut self) -> bool {
        self.cursor.eat("{")
            || (self.cursor.peek() == b';' && {
                let comment = self.cursor.finish_line();
                comment.ends_with(" {") && comment.contains(':') && self.header.body.is_none()
            })
    }

    fn close_bundle(&mut self) -> Parsed {
        self.open_bundle
            .take()
            .ok_or_else(|| self.cursor.expected("an instruction: no bundle is open"))?;
        self.cursor.eat("}");
        Ok(())
    }

    fn no_open_bundle(&self) -> Parsed {
        self.open_bundle.map_or(Ok(()), |head| {
            Err(Diagnostic::error(self.function.insts[head].span, "this bundle has no closing `}`"))
        })
    }

    /// Turns block numbers into blocks.
    fn link_blocks(&mut self) -> Parsed {
        let Function { blocks, operands, .. } = &mut self.function;
        if blocks.is_empty() {
            return Err(Diagnostic::error(self.function.span, "this function has no blocks"));
        }
        let mut by_number = FxHashMap::default();
        for (id, block) in blocks.iter_enumerated() {
            if let Some(first) = by_number.insert(block.number, id) {
                let error = Diagnostic::error(
                    block.span,
                    format!("`bb.{}` is defined twice", block.number),
                );
                return Err(error.label(blocks[first].span, "first here"));
            }
        }
        let find = |number: u32, span| {
            let missing = || Diagnostic::error(span, format!("there is no block `bb.{number}`"));
            by_number.get(&number).copied().ok_or_else(missing)
        };
        for &(from, number, span) in &self.edges {
            blocks[from].successors.push(find(number, span)?);
        }
        for &index in &self.block_operands {
            let Operand { kind, span, .. } = &mut operands[index];
            if let OperandKind::Block(block) = kind {
                *block = find(block.raw(), *span)?;
            }
        }
        Ok(())
    }

    fn finish(mut self) -> Function {
        for slot in std::mem::take(&mut self.header.slots) {
            let id = self.slot(slot.fixed, slot.number);
            self.function.machine.slots[id] = slot;
        }
        for (register, copy) in std::mem::take(&mut self.header.live_ins) {
            let copy = copy.filter(|name| name.starts_with('%')).map(|name| self.vreg(name));
            self.function.machine.live_ins.push((intern(register), copy));
        }
        let mut function = self.function;
        function.machine.properties = self.header.properties;
        function.machine.tracks_liveness = self.header.tracks_liveness;
        function.machine.log = self.header.body.is_none() && self.header.name.is_some();
        for block in function.blocks.indices() {
            complete_successors(&mut function, block);
        }
        function
    }
}

/// Guesses the successors of a block that lists none, as llc does. A log always lists them.
fn complete_successors(function: &mut Function, id: BlockId) {
    use itertools::Itertools;

    let block = &function.blocks[id];
    if block.traits.contains(BlockTraits::GUESSED_FALL_THROUGH) && !function.machine.log {
        let phis = [intern("PHI"), intern("G_PHI")];
        let branches =
            function.insts_of(id).filter(|&inst| !phis.contains(&function.insts[inst].opcode));
        let named =
            branches.flat_map(|inst| function.operands_of(inst)).filter_map(
                |operand| match operand.kind {
                    OperandKind::Block(target) => Some(target),
                    _ => None,
                },
            );
        let mut successors = named.unique().collect_vec();
        let next =
            Some(id + 1).filter(|next| *next < function.blocks.len() && !successors.contains(next));
        successors.extend(next);
        function.blocks[id].successors = successors;
        function.blocks[id].traits.set(BlockTraits::GUESSED_FALL_THROUGH, next.is_some());
    } else {
        function.blocks[id].traits -= BlockTraits::GUESSED_FALL_THROUGH;
    }
    let block = &mut function.blocks[id];
    if block.weights.len() != block.successors.len() {
        block.weights.clear();
    }
}

fn block_trait(word: &str) -> BlockTraits {
    match word {
        "landing-pad" | "ehfunclet-entry" | "ehscope-entry" | "inlineasm-br-indirect-target" => {
            BlockTraits::ABNORMAL_ENTRY
        }
        _ if word.ends_with("address-taken") => BlockTraits::ADDRESS_TAKEN,
        _ => BlockTraits::empty(),
    }
}

/// The flags of an instruction that are not fast-math flags, in the order that llc prints them.
pub const TRAIT_WORDS: [(&str, Traits); 4] = [
    ("frame-setup", Traits::FRAME_SETUP),
    ("frame-destroy", Traits::FRAME_DESTROY),
    ("nofpexcept", Traits::NO_FP_EXCEPT),
    ("noconvergent", Traits::NO_CONVERGENT),
];

impl<'a> Reader<'a> {
    /// The opcode, and the flags before it.
    fn opcode(&mut self) -> Parsed<(&'a str, Flags, Traits)> {
        let (mut flags, mut traits) = (Flags::empty(), Traits::empty());
        loop {
            if !self.cursor.peek().is_ascii_alphabetic() && self.cursor.peek() != b'_' {
                return Err(self.cursor.expected("an instruction"));
            }
            let word = self.cursor.word();
            if word.as_bytes()[0].is_ascii_uppercase() {
                return Ok((word, flags, traits));
            } else if let Some(flag) = Flags::from_word(word) {
                flags |= flag;
            } else if let Some(&(_, flag)) = TRAIT_WORDS.iter().find(|(name, _)| *name == word) {
                traits |= flag;
            } else if word.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'-')
                && self.word_follows()
            {
                traits |= Traits::OTHER_FLAG;
            } else {
                return Ok((word, flags, traits));
            }
            self.cursor.skip_blanks();
        }
    }

    /// Tells a flag that is not known here from one of the few opcodes in lower case.
    fn word_follows(&self) -> bool {
        let mut ahead = self.cursor.clone();
        ahead.skip_blanks();
        ahead.peek().is_ascii_alphabetic() && super::operand::register_flag(ahead.word()).is_none()
    }
}
