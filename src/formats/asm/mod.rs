//! Reads AMDGPU assembly: what llc writes, what `llvm-objdump -d` prints, and code written by hand.
//!
//! Assembly is only validated, never edited, so the reader keeps what validation needs:
//!
//! - A dual-issue pair becomes a bundle of the two MIR instructions that it stands for.
//! - VGPRs get their full numbers, with the high bits that `s_set_vgpr_msb` supplies.
//! - A kernel's `.amdhsa_next_free_vgpr` becomes a property of its function.
//!
//! Other instructions keep their mnemonics. Macros and conditionals are not expanded, and an
//! operand that cannot be worked out is [`OperandKind::Other`](crate::ir::OperandKind::Other).

mod dual;
mod expression;
mod flow;
mod function;
mod operand;
mod statement;
#[cfg(test)]
mod tests;

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use self::expression::Symbols;
use self::statement::{Kind, Statement};
use super::{Dump, Patch};
use crate::ir::{Edits, Function, TargetHint};
use crate::source::{Diagnostic, FileId, Span, Symbol};

pub struct Assembly<'a> {
    file: FileId,
    text: &'a str,
    target: TargetHint,
    symbols: Symbols<'a>,
    descriptors: FxHashMap<&'a str, Descriptor<'a>>,
    /// The names that a directive gives to functions.
    declared: FxHashSet<&'a str>,
    /// The labels and instructions of the whole file.
    code: Vec<Statement<'a>>,
    /// Each function's part of `code`.
    functions: Vec<Range<usize>>,
}

/// The fields of a kernel descriptor that matter here, as expressions.
#[derive(Clone, Copy, Default)]
struct Descriptor<'a> {
    next_free_vgpr: Option<&'a str>,
    wavefront_size32: Option<&'a str>,
}

impl<'a> Assembly<'a> {
    pub fn open(file: FileId, text: &'a str) -> Result<Assembly<'a>, Diagnostic> {
        let mut assembly = Assembly {
            file,
            text,
            target: TargetHint { triple: Some("amdgcn".into()), ..TargetHint::default() },
            symbols: Symbols::default(),
            descriptors: FxHashMap::default(),
            declared: FxHashSet::default(),
            code: Vec::new(),
            functions: Vec::new(),
        };
        let (mut kernel, mut assignments) = (None, Vec::new());
        for statement in statement::scan(text) {
            match statement.kind {
                Kind::Directive => assembly.note_directive(statement, &mut kernel),
                Kind::Assignment => assignments.push((statement.name, statement.operands)),
                Kind::Label | Kind::Instruction => assembly.code.push(statement),
            }
        }
        assembly.symbols = Symbols::new(&assignments);
        assembly.check_architecture()?;
        assembly.functions = assembly.find_functions();
        Ok(assembly)
    }

    fn note_directive(&mut self, directive: Statement<'a>, kernel: &mut Option<&'a str>) {
        let value = directive.operands;
        match (directive.name, *kernel) {
            (".amdgcn_target", _) => self.target = target_hint(value.trim_matches('"')),
            (".type", _) if value.ends_with("function") => {
                self.declared.insert(statement::split_name(value).0);
            }
            (".amdhsa_kernel", _) => {
                self.declared.insert(kernel.insert(value.trim_matches('"')));
            }
            (".end_amdhsa_kernel", _) => *kernel = None,
            (".amdhsa_next_free_vgpr", Some(name)) => {
                self.descriptors.entry(name).or_default().next_free_vgpr = Some(value);
            }
            (".amdhsa_wavefront_size32", Some(name)) => {
                self.descriptors.entry(name).or_default().wavefront_size32 = Some(value);
            }
            _ => {}
        }
    }

    fn check_architecture(&self) -> Result<(), Diagnostic> {
        let mut instructions = self.code.iter().filter(|line| line.kind == Kind::Instruction);
        let is_ours = |line: &Statement| gives_itself_away(&line.name.to_ascii_lowercase());
        match instructions.clone().next() {
            Some(first) if self.target.cpu.is_none() && !instructions.any(is_ours) => {
                Err(Diagnostic::error(self.span(first.name), "this is not AMDGPU assembly")
                    .help("for other targets, give a MIR dump from `llc -stop-after=PASS`"))
            }
            _ => Ok(()),
        }
    }

    /// A function starts at a label that is declared as one, or at one that is not local, that no
    /// branch names, and that control does not fall into.
    fn find_functions(&self) -> Vec<Range<usize>> {
        let targets: FxHashSet<&str> = self.code.iter().filter_map(flow::branch_target).collect();
        let mut functions = Vec::new();
        let (mut start, mut last) = (0, None);
        for (at, line) in self.code.iter().enumerate() {
            if line.kind == Kind::Instruction {
                // Padding follows the end of a function.
                last = if flow::is_padding(line) { last } else { Some(line) };
                continue;
            }
            let is_global = !line.name.starts_with(".L") && !targets.contains(line.name);
            if self.declared.contains(line.name)
                || (is_global && !last.is_some_and(flow::falls_through))
            {
                functions.extend(last.take().map(|_| start..at));
                start = at;
            }
        }
        functions.extend(last.map(|_| start..self.code.len()));
        functions
    }

    /// Where `part`, a slice of the text, stands.
    fn span(&self, part: &str) -> Span {
        let start = part.as_ptr().addr() - self.text.as_ptr().addr();
        Span::new(self.file, start..start + part.len())
    }
}

/// Whether a line is a disassembler's heading, or starts as most instructions do.
pub fn gives_itself_away(line: &str) -> bool {
    line.starts_with("s_") || line.starts_with("v_") || line.contains("file format elf")
}

/// Splits `amdgcn-amd-amdhsa--gfx90a:xnack+`.
fn target_hint(id: &str) -> TargetHint {
    let id = id.split([':', '+']).next().unwrap_or(id);
    let cpu = id.splitn(5, '-').nth(4).filter(|cpu| !cpu.is_empty());
    let triple = id[..id.len() - cpu.map_or(0, str::len)].trim_end_matches('-');
    TargetHint { triple: Some(triple.into()), cpu: cpu.map(Symbol::from), features: None }
}

impl Dump for Assembly<'_> {
    fn function_count(&self) -> usize {
        self.functions.len()
    }

    /// No combine applies to assembly.
    fn may_use_floats(&self, _index: usize) -> bool {
        false
    }

    fn read(&self, index: usize) -> Result<Function, Diagnostic> {
        function::read(self, &self.code[self.functions[index].clone()])
    }

    fn write(&self, _index: usize, _function: &Function, edits: &Edits) -> Patch {
        assert!(edits.is_empty(), "no pass edits assembly");
        Patch::default()
    }
}
