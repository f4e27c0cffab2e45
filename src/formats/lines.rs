//! Splices for formats that put one instruction on a line.
//!
//! A new line is indented like its neighbour. An instruction that shares its line with another,
//! as LLVM IR allows, is edited within that line.

use std::ops::Range;

use super::Patch;

impl Patch {
    /// Puts `line` ahead of the instruction at `anchor`.
    pub fn insert_line_before(&mut self, text: &str, anchor: Range<usize>, line: &str) {
        match indentation(text, anchor.start) {
            Some(indent) => self.insert(anchor.start - indent.len(), [indent, line, "\n"].concat()),
            None => self.insert(anchor.start, [line, " "].concat()),
        }
    }

    /// Puts `line` behind the instruction at `anchor`.
    pub fn insert_line_after(&mut self, text: &str, anchor: Range<usize>, line: &str) {
        match (indentation(text, anchor.start), next_line(text, anchor.end)) {
            (Some(indent), Some(next)) => self.insert(next, [indent, line, "\n"].concat()),
            (Some(indent), None) => self.insert(anchor.end, ["\n", indent, line].concat()),
            (None, _) => self.insert(anchor.end, [" ", line].concat()),
        }
    }

    /// Removes the instruction at `range`, with its line and the comment on it.
    pub fn remove_line(&mut self, text: &str, range: Range<usize>) {
        match (indentation(text, range.start), next_line(text, range.end)) {
            (Some(indent), Some(next)) => self.remove(range.start - indent.len()..next),
            _ => self.remove(range),
        }
    }
}

/// The blanks ahead of `offset`, if nothing else precedes it on its line.
fn indentation(text: &str, offset: usize) -> Option<&str> {
    let before = text[..offset].trim_end_matches([' ', '\t']);
    (before.is_empty() || before.ends_with('\n')).then(|| &text[before.len()..offset])
}

/// Where the next line starts, if there is one and at most a comment follows `offset` on this one.
fn next_line(text: &str, offset: usize) -> Option<usize> {
    let rest = text[offset..].trim_start_matches([' ', '\t', '\r']);
    let end = rest.starts_with(['\n', ';']).then(|| rest.find('\n'))??;
    Some(text.len() - rest.len() + end + 1)
}
