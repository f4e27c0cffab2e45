//! Machine IR of any target: `.mir` files and `-print-after` logs.
//!
//! Only the syntax is known here, and the opcodes that all targets share. Indentation means
//! nothing, so a function pasted from a web page reads as its file would. Keys and operands of
//! unknown kinds are passed over or kept as text.

mod body;
mod cursor;
mod documents;
mod header;
mod operand;
mod print;
mod write;

#[cfg(test)]
mod tests;

use documents::Documents;

use super::{Dump, Patch, ll};
use crate::ir::{Edits, Function};
use crate::source::{Diagnostic, FileId, Span};

pub struct Mir<'a> {
    file: FileId,
    text: &'a str,
    functions: Vec<std::ops::Range<usize>>,
    module: Option<ll::Module<'a>>,
}

impl<'a> Mir<'a> {
    pub fn open(file: FileId, text: &'a str) -> Result<Self, Diagnostic> {
        let documents = Documents::find(text);
        if documents.functions.is_empty() && documents.module.is_none() {
            let is_mir = |line: &str| {
                let line = line.trim_start_matches(['\u{feff}', ' ', '\t']);
                line.is_empty() || line.starts_with('#') || line.starts_with("---")
            };
            let first = text.lines().find(|line| !is_mir(line));
            if let Some(line) = first.filter(|line| !line.trim_start().starts_with("name:")) {
                let span = cursor::Cursor::new(text, Span::new(file, 0..text.len())).span_of(line);
                return Err(Diagnostic::error(span, "there is no machine function in this file")
                    .help("a function has blocks, each under a label such as `bb.0:`"));
            }
        }
        let module =
            documents.module.map(|range| ll::Module::new(file, text, range)).transpose()?;
        Ok(Mir { file, text, functions: documents.functions, module })
    }

    /// The text of a function. It can be opened as a dump of its own.
    pub fn span(&self, index: usize) -> Span {
        Span::new(self.file, self.functions[index].clone())
    }
}

impl Dump for Mir<'_> {
    fn function_count(&self) -> usize {
        self.functions.len()
    }

    fn read(&self, index: usize) -> Result<Function, Diagnostic> {
        let mut function = body::read(self.text, self.span(index))?;
        if let Some(module) = &self.module {
            (function.target, function.env) = module.context_of(&function.name);
        }
        Ok(function)
    }

    fn write(&self, index: usize, function: &Function, edits: &Edits) -> Patch {
        if edits.is_empty() {
            Patch::default()
        } else {
            write::write(self.text, self.span(index), function, edits)
        }
    }
}
