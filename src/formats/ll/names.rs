//! The names that values and blocks have in the output.
//!
//! New values get names, so they take no numbers. A numbered value that goes leaves a gap. LLVM has
//! accepted gaps since release 18, so the rest are renumbered only for an older release, or where
//! the text leaves a number implicit and the gap would change it.

use std::fmt;

use index_vec::{IndexVec, index_vec};
use rustc_hash::{FxHashMap, FxHashSet};

use super::body::Name;
use super::module::Module;
use super::tokens::Token;
use crate::formats::Patch;
use crate::ir::{BlockId, Edit, Edits, Function, InstId, OperandKind, VReg};
use crate::source::Span;

pub struct Names<'a> {
    module: &'a Module<'a>,
    function: &'a Function,
    new: Vec<String>,
    /// The numbers that the text leaves out.
    implicit_values: FxHashMap<VReg, u32>,
    implicit_blocks: FxHashMap<BlockId, u32>,
    /// The gaps to close, in order.
    gaps: Vec<u32>,
}

impl<'a> Names<'a> {
    pub fn new(module: &'a Module<'a>, function: &'a Function, edits: &Edits) -> Self {
        let (implicit_values, implicit_blocks) = Default::default();
        let (new, gaps) = Default::default();
        let mut names = Names { module, function, new, implicit_values, implicit_blocks, gaps };
        if names.find_implicit_numbers() || names.predates_gaps() {
            names.find_gaps(edits);
        }
        names.name_new_values(edits);
        names
    }

    pub fn value(&self, vreg: VReg) -> impl fmt::Display {
        fmt::from_fn(move |f| match vreg.index().checked_sub(self.function.vregs.len()) {
            Some(index) => f.write_str(&self.new[index]),
            None => self.write(f, self.function.vregs[vreg].span, self.implicit_values.get(&vreg)),
        })
    }

    pub fn block(&self, block: BlockId) -> impl fmt::Display {
        let span = self.function.blocks[block].span;
        fmt::from_fn(move |f| self.write(f, span, self.implicit_blocks.get(&block)))
    }

    fn write(&self, f: &mut fmt::Formatter, span: Span, implicit: Option<&u32>) -> fmt::Result {
        let text = self.text(span);
        match implicit.copied().or_else(|| self.changed_number(span)) {
            Some(number) => write!(f, "%{}", self.renumbered(number)),
            None => write!(f, "%{}", text.strip_suffix(':').unwrap_or(&text[1..])),
        }
    }

    /// Changes the numbers in all the text that `edits` leave alone.
    pub fn renumber(&self, edits: &Edits, patch: &mut Patch) {
        if self.gaps.is_empty() {
            return;
        }
        let mut edited = index_vec![false; self.function.insts.len()];
        let mut edited_operands = FxHashSet::default();
        for edit in &edits.list {
            match *edit {
                Edit::Replace(inst, _) | Edit::Remove(inst) => edited[inst] = true,
                Edit::SetOperand(inst, index, _) => drop(edited_operands.insert((inst, index))),
                _ => {}
            }
        }
        let addresses = self.module.block_addresses(&self.function.name).iter().copied();
        let labels = self.function.blocks.iter().flat_map(|block| self.label_line(block.span));
        for span in self.kept_names(&edited, &edited_operands).chain(labels).chain(addresses) {
            if let Some(number) = self.changed_number(span) {
                let digits = self
                    .text(span)
                    .replace(&number.to_string(), &self.renumbered(number).to_string());
                patch.replace(span.range(), digits);
            }
        }
    }

    fn kept_names(
        &self,
        edited: &IndexVec<InstId, bool>,
        edited_operands: &FxHashSet<(InstId, usize)>,
    ) -> impl Iterator<Item = Span> {
        let insts = self.function.insts.indices().filter(|&inst| !edited[inst]);
        insts.flat_map(move |inst| {
            let operands = self.function.operands_of(inst).iter().enumerate();
            operands.filter_map(move |(index, operand)| {
                let is_name =
                    matches!(operand.kind, OperandKind::Virtual(_) | OperandKind::Block(_));
                (is_name && !edited_operands.contains(&(inst, index))).then_some(operand.span)
            })
        })
    }

    /// A label, and the blocks in the `; preds =` comment after it.
    fn label_line(&self, label: Span) -> impl Iterator<Item = Span> {
        let rest = self.module.text[label.end as usize..].trim_start_matches([' ', '\t']);
        let start = self.module.text.len() - rest.len();
        let comment = if rest.starts_with("; preds = ") { rest.lines().next() } else { None };
        let preds = comment.unwrap_or("").match_indices('%');
        preds.map(move |(at, _)| self.module.cursor(start + at).span()).chain([label])
    }

    fn text(&self, span: Span) -> &'a str {
        &self.module.text[span.range()]
    }

    fn number(&self, span: Span) -> Option<u32> {
        match Name::new(self.text(span)) {
            Name::Number(number) => Some(number),
            Name::Text(_) => None,
        }
    }

    fn changed_number(&self, span: Span) -> Option<u32> {
        let first_gap = self.gaps.first()?;
        self.number(span).filter(|number| number > first_gap)
    }

    fn renumbered(&self, number: u32) -> u32 {
        number - self.gaps.partition_point(|&gap| gap < number) as u32
    }

    fn result(&self, inst: InstId) -> Option<VReg> {
        let first = self.function.operands_of(inst).first().filter(|operand| operand.is_def())?;
        if let OperandKind::Virtual(vreg) = first.kind { Some(vreg) } else { None }
    }

    /// Tells whether any comes after the entry block's, where it would follow a gap.
    fn find_implicit_numbers(&mut self) -> bool {
        let function = self.function;
        let mut next = 0u32;
        let mut implicit = |names: &Self, span: Span| {
            let number = if span.start == span.end { Some(next) } else { names.number(span) };
            next = number.map_or(next, |number| number.saturating_add(1));
            number.filter(|_| span.start == span.end)
        };
        let body = function.blocks[0].span.start;
        for (vreg, info) in
            function.vregs.iter_enumerated().take_while(|(_, v)| v.span.start < body)
        {
            self.implicit_values.extend(implicit(self, info.span).map(|number| (vreg, number)));
        }
        let mut later = false;
        for (id, block) in function.blocks.iter_enumerated() {
            if let Some(number) = implicit(self, block.span) {
                self.implicit_blocks.insert(id, number);
                later |= id > 0;
            }
            for inst in function.insts_of(id) {
                if let Some(vreg) = self.result(inst)
                    && let Some(number) = implicit(self, function.vregs[vreg].span)
                {
                    self.implicit_values.insert(vreg, number);
                    later = true;
                }
            }
        }
        later
    }

    /// Goes by the module's producer, and failing that by typed pointers, which ended in release 17.
    fn predates_gaps(&self) -> bool {
        let (start, end) = (
            self.function.span.start as usize,
            self.function.insts.last().map_or(0, |i| i.span.end),
        );
        let has_typed_pointer = || {
            let mut cursor = self.module.cursor(start);
            while cursor.span().start < end && !matches!(cursor.token, Token::Star | Token::End) {
                cursor.advance();
            }
            cursor.token == Token::Star
        };
        self.module.release.map_or_else(
            || self.module.text[start..end as usize].contains('*') && has_typed_pointer(),
            |release| release < 18,
        )
    }

    fn find_gaps(&mut self, edits: &Edits) {
        let removed = edits.list.iter().filter_map(|edit| match edit {
            Edit::Remove(inst) => self.result(*inst),
            _ => None,
        });
        let number = |vreg: VReg| {
            let written = self.number(self.function.vregs[vreg].span);
            written.or(self.implicit_values.get(&vreg).copied())
        };
        self.gaps = removed.filter_map(number).collect();
        self.gaps.sort_unstable();
    }

    /// Calls a value `%x.fneg` after `%x`, or `%fneg.7` after `%7`.
    fn name_new_values(&mut self, edits: &Edits) {
        if edits.vregs.is_empty() {
            return;
        }
        let function = self.function;
        let spans =
            function.vregs.iter().map(|v| v.span).chain(function.blocks.iter().map(|b| b.span));
        let names = spans.map(|span| Name::new(self.text(span)));
        let mut taken: FxHashSet<_> = names.filter(|name| matches!(name, Name::Text(_))).collect();
        let mut attempts = FxHashMap::<String, u32>::default();
        for vreg in &edits.vregs {
            let role = vreg.role.map_or("new", |role| role.as_str());
            let base = vreg.named_after.map(|base| self.value(base).to_string());
            let (quote, wish) = match base.as_ref().map(|base| &base[1..]) {
                None => ("", role.to_owned()),
                Some(base) if base.starts_with('"') => {
                    ("\"", format!("{}.{role}", base.trim_matches('"')))
                }
                Some(base) if base.parse::<u32>().is_ok() => ("", format!("{role}.{base}")),
                Some(base) => ("", format!("{base}.{role}")),
            };
            let attempt = attempts.entry(wish.clone()).or_default();
            let name = loop {
                *attempt += 1;
                let suffix = if *attempt == 1 { String::new() } else { format!(".{attempt}") };
                let name = format!("%{quote}{wish}{suffix}{quote}");
                if taken.insert(Name::Text(super::tokens::unquote(&name[1..]).into_owned().into()))
                {
                    break name;
                }
            };
            self.new.push(name);
        }
    }
}
