//! Turns edits into splices. New lines take the indentation of the lines around them.

use std::collections::BTreeMap;
use std::ops::Range;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::cursor::Cursor;
use super::header::{Header, skip_slot_index};
use super::print::Printer;
use crate::formats::Patch;
use crate::ir::*;
use crate::source::{Span, Symbol};

/// `span` is the text that `function` was read from.
pub fn write(text: &str, span: Span, function: &Function, edits: &Edits) -> Patch {
    let mut header = Header::default();
    // It says which numbers are taken, and where slots are listed.
    if !edits.vregs.is_empty() || !edits.slots.is_empty() {
        header.read(&mut Cursor::new(text, span));
    }
    let mut writer = Writer {
        text,
        span,
        function,
        printer: Printer::new(text, function, &header, edits),
        changes: FxHashMap::default(),
        lines: Vec::new(),
        patch: Patch::default(),
    };
    writer.block_lists(edits);
    writer.new_blocks(edits);
    writer.instructions(edits);
    writer.new_slots(&header, &edits.slots);
    writer.finish()
}

/// Orders the lines that go to one offset.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    Lists,
    Start,
    After,
    Before,
    End,
    /// The label of the new block with this index, then its start, then its end.
    NewBlock(usize, u8),
}

struct Writer<'a> {
    text: &'a str,
    span: Span,
    function: &'a Function,
    printer: Printer<'a>,
    /// The changed operands of the instructions that have not been written yet.
    changes: FxHashMap<InstId, Vec<(usize, &'a NewOperand)>>,
    /// Whole lines to insert, each at the start of a line.
    lines: Vec<(usize, Rank, String)>,
    patch: Patch,
}

impl<'a> Writer<'a> {
    fn instructions(&mut self, edits: &'a Edits) {
        for edit in &edits.list {
            if let Edit::SetOperand(inst, index, operand) = edit {
                self.changes.entry(*inst).or_default().push((*index, operand));
            }
        }
        for edit in &edits.list {
            match edit {
                Edit::Insert(position, inst) => {
                    let line = format!(
                        "{}{}\n",
                        self.indent_at(*position),
                        self.printer.new_inst(inst, None)
                    );
                    self.insert(*position, line);
                }
                Edit::Replace(old, inst) => {
                    self.changes.remove(old);
                    let text = self.printer.new_inst(inst, Some(*old));
                    self.patch.replace(self.function.insts[*old].span.range(), text);
                }
                Edit::Remove(inst) => drop(self.cut(*inst)),
                Edit::Move(inst, position) => {
                    let lines = self.cut(*inst);
                    self.insert(*position, lines);
                }
                Edit::SetOperand(..) | Edit::AddLiveIn(..) | Edit::Redirect { .. } => {}
            }
        }
        for (inst, changes) in &self.changes {
            let text = self.printer.changed_inst(*inst, changes);
            self.patch.replace(self.function.insts[*inst].span.range(), text);
        }
    }

    /// Removes the lines of an instruction, and returns them with its operands changed.
    fn cut(&mut self, head: InstId) -> String {
        let opens = self.function.insts[head].traits.contains(Traits::OPENS_BUNDLE);
        let range = self.line_start(self.function.insts[head].span.start as usize)..if opens {
            self.end_of(head)
        } else {
            self.next_line(self.function.insts[head].span.end as usize)
        };
        let (mut text, mut copied) = (String::new(), range.start);
        for inst in
            [head].into_iter().chain(self.function.bundled_after(head).take_while(|_| opens))
        {
            let Some(changes) = self.changes.remove(&inst) else { continue };
            let span = self.function.insts[inst].span;
            text += &self.text[copied..span.start as usize];
            text += &self.printer.changed_inst(inst, &changes);
            copied = span.end as usize;
        }
        text += &self.text[copied..range.end];
        self.patch.remove(range);
        if text.ends_with('\n') { text } else { text + "\n" }
    }

    fn insert(&mut self, position: Position, lines: String) {
        let (offset, rank) = match position {
            Position::Before(inst) => {
                (self.line_start(self.function.insts[inst].span.start as usize), Rank::Before)
            }
            Position::After(inst) => (self.end_of(inst), Rank::After),
            Position::Start(block) | Position::End(block) => {
                let at_end = position == Position::End(block);
                match block.index().checked_sub(self.function.blocks.len()) {
                    Some(new) => (
                        self.block_end(self.printer.edits.blocks[new].after),
                        Rank::NewBlock(new, 1 + u8::from(at_end)),
                    ),
                    None if at_end => (self.block_end(block), Rank::End),
                    None => (self.block_start(block), Rank::Start),
                }
            }
        };
        self.lines.push((offset, rank, lines));
    }

    /// Edits the `successors:` and `liveins:` lines.
    fn block_lists(&mut self, edits: &Edits) {
        let mut live_ins = BTreeMap::<BlockId, Vec<Symbol>>::new();
        let mut redirected = BTreeMap::<BlockId, FxHashMap<u32, BlockId>>::new();
        for edit in &edits.list {
            match *edit {
                Edit::AddLiveIn(block, register) => {
                    live_ins.entry(block).or_default().push(register)
                }
                Edit::Redirect { from, old, new } => {
                    redirected
                        .entry(from)
                        .or_default()
                        .insert(self.function.blocks[old].number, new);
                }
                _ => {}
            }
        }
        for (block, targets) in redirected {
            self.redirect(block, &targets);
        }
        for (block, registers) in live_ins {
            self.add_live_ins(block, &registers);
        }
    }

    /// A block that lists no successors needs no change: llc goes by its branches.
    fn redirect(&mut self, block: BlockId, targets: &FxHashMap<u32, BlockId>) {
        for line in self.list_lines(block, "successors:") {
            for (at, _) in self.text[line.clone()].match_indices("%bb.") {
                let name = line.start + at + 1;
                let mut cursor =
                    Cursor::new(self.text, Span::new(self.span.file, name + 3..line.end));
                if let Some(&new) = cursor.number().and_then(|number| targets.get(&number)) {
                    cursor.word();
                    self.patch.replace(name..cursor.at, self.printer.block(new));
                }
            }
        }
    }

    fn add_live_ins(&mut self, block: BlockId, registers: &[Symbol]) {
        let whole = self.function.blocks[block].live_ins.iter().filter(|live| live.lanes.is_none());
        let mut listed: FxHashSet<Symbol> = whole.map(|live| live.register).collect();
        let list = registers
            .iter()
            .filter(|name| listed.insert(**name))
            .map(|name| format!("${name}"))
            .join(", ");
        if list.is_empty() {
            return;
        }
        if let Some(line) = self.list_lines(block, "liveins:").pop() {
            let old = self.text[line.clone()].split(';').next().unwrap_or_default().trim_end();
            let separator = if old.is_empty() { " " } else { ", " };
            self.patch.insert(line.start + old.len(), format!("{separator}{list}"));
        } else {
            let line = format!("{}liveins: {list}\n", self.indent_in(block));
            self.lines.push((self.lists_end(block), Rank::Lists, line));
        }
    }

    fn new_blocks(&mut self, edits: &Edits) {
        for (index, new) in edits.blocks.iter().enumerate() {
            let id = BlockId::new(self.function.blocks.len() + index);
            let (outer, inner) =
                (self.indent(self.function.blocks[new.after].span), self.indent_in(new.after));
            let (name, successor) = (self.printer.block(id), self.printer.block(new.successor));
            let mut text =
                format!("\n{outer}{name}:\n{inner}successors: %{successor}(0x80000000)\n");
            if !new.live_ins.is_empty() {
                let spell = |live: &LiveIn| match live.lanes {
                    Some(lanes) => format!("${}:0x{lanes:016X}", live.register),
                    None => format!("${}", live.register),
                };
                text += &format!("{inner}liveins: {}\n", new.live_ins.iter().map(spell).join(", "));
            }
            self.lines.push((self.block_end(new.after), Rank::NewBlock(index, 0), text + "\n"));
        }
    }

    /// A log, which llc cannot read, gets no entry.
    fn new_slots(&mut self, header: &Header, slots: &[StackSlot]) {
        let Some(body) = header.body.filter(|_| !slots.is_empty()) else { return };
        let item = |slot: &StackSlot| {
            let StackSlot { number, size, alignment, .. } = slot;
            format!("{{ id: {number}, type: spill-slot, size: {size}, alignment: {alignment} }}")
        };
        let listed =
            |indent: &str| slots.iter().map(|slot| format!("\n{indent}- {}", item(slot))).join("");
        let Some(stack) = header.stack else {
            let line = format!(
                "{}stack:{}\n",
                self.indent(body),
                listed(&format!("{}  ", self.indent(body)))
            );
            return self.patch.insert(self.line_start(body.start as usize), line);
        };
        let old = &self.text[stack.range()];
        if let Some(dash) = old.find("- ").filter(|_| !old.trim_start().starts_with('[')) {
            let indent = self.indent(Span { start: stack.start + dash as u32, ..stack });
            self.patch.insert(stack.end as usize, listed(indent));
        } else if let Some(last) = old.rfind('}') {
            self.patch.insert(
                stack.start as usize + last + 1,
                format!(", {}", slots.iter().map(item).join(", ")),
            );
        } else {
            self.patch.replace(stack.range(), listed(&format!("{}  ", self.indent(body))));
        }
    }

    fn finish(mut self) -> Patch {
        let ends_open = !self.text.ends_with('\n');
        let last_line_stays = !self
            .patch
            .splices
            .iter()
            .any(|splice| splice.range.end == self.text.len() && splice.text.is_empty());
        self.lines.sort_by_key(|&(offset, rank, _)| (offset, rank));
        for (offset, _, mut lines) in self.lines {
            if offset == self.text.len() && ends_open && last_line_stays {
                lines = format!("\n{}", lines.strip_suffix('\n').unwrap_or(&lines));
            }
            self.patch.insert(offset, lines);
        }
        self.patch
    }
}

/// Places in the text.
impl<'a> Writer<'a> {
    fn line_start(&self, offset: usize) -> usize {
        memchr::memrchr(b'\n', &self.text.as_bytes()[..offset]).map_or(0, |at| at + 1)
    }

    fn next_line(&self, offset: usize) -> usize {
        memchr::memchr(b'\n', &self.text.as_bytes()[offset..])
            .map_or(self.text.len(), |at| offset + at + 1)
    }

    /// The blanks before `span` on its line, without a log's slot index.
    fn indent(&self, span: Span) -> &'a str {
        let before = &self.text[self.line_start(span.start as usize)..span.start as usize];
        &before[before.trim_end().len()..]
    }

    fn indent_in(&self, block: BlockId) -> String {
        let label = self.indent(self.function.blocks[block].span);
        match self.function.insts_of(block).next() {
            Some(first) => self.indent(self.function.insts[first].span).to_owned(),
            None => format!("{label}{}", if label.is_empty() { "" } else { "  " }),
        }
    }

    fn indent_at(&self, position: Position) -> String {
        let insts = &self.function.insts;
        match position {
            Position::After(inst) if self.function.bundled_after(inst).next().is_none() => {
                self.indent_in(insts[inst].block)
            }
            Position::Before(inst) | Position::After(inst) => {
                self.indent(insts[inst].span).to_owned()
            }
            Position::Start(block) | Position::End(block) => {
                let new = block.index().checked_sub(self.function.blocks.len());
                self.indent_in(new.map_or(block, |new| self.printer.edits.blocks[new].after))
            }
        }
    }

    /// The start of the line after an instruction, and after the `}` of a bundle that it opens or ends.
    fn end_of(&self, inst: InstId) -> usize {
        let traits = self.function.insts[inst].traits;
        let mut members = self.function.bundled_after(inst);
        let last = match traits.contains(Traits::OPENS_BUNDLE) {
            true => members.last().unwrap_or(inst),
            false if traits.contains(Traits::BUNDLED) && members.next().is_none() => inst,
            false => return self.next_line(self.function.insts[inst].span.end as usize),
        };
        let mut cursor =
            Cursor::new(self.text, Span { start: self.function.insts[last].span.end, ..self.span });
        loop {
            cursor.skip_blanks();
            skip_slot_index(&mut cursor);
            let closes = cursor.peek() == b'}';
            cursor.finish_line();
            if closes || cursor.at_end() {
                return cursor.at;
            }
        }
    }

    fn block_start(&self, block: BlockId) -> usize {
        match self.function.insts_of(block).next() {
            Some(first) => self.line_start(self.function.insts[first].span.start as usize),
            None => self.lists_end(block),
        }
    }

    fn block_end(&self, block: BlockId) -> usize {
        self.function
            .insts_of(block)
            .next_back()
            .map_or_else(|| self.lists_end(block), |last| self.end_of(last))
    }

    /// The start of the line after a block's label and lists.
    fn lists_end(&self, block: BlockId) -> usize {
        let lines =
            ["successors:", "liveins:"].into_iter().flat_map(|key| self.list_lines(block, key));
        self.next_line(
            lines
                .map(|line| line.start)
                .max()
                .unwrap_or(self.function.blocks[block].span.end as usize),
        )
    }

    /// What follows `key` on each line of a block that starts with it.
    fn list_lines(&self, block: BlockId, key: &str) -> Vec<Range<usize>> {
        let first =
            self.function.insts_of(block).next().map(|first| self.function.insts[first].span);
        let next = first.or(self.function.blocks.get(block + 1).map(|next| next.span));
        let start = self.function.blocks[block].span.end;
        let mut cursor = Cursor::new(
            self.text,
            Span { start, end: next.map_or(self.span.end, |next| next.start), ..self.span },
        );
        let mut lines = Vec::new();
        while !cursor.at_end() {
            cursor.skip_blanks();
            let (found, start) = (cursor.eat(key), cursor.at);
            cursor.finish_line();
            lines.extend(found.then_some(start..cursor.at));
        }
        lines
    }
}
