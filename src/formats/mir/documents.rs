//! Finds the functions of a `.mir` file or of a `-print-after` log, without reading them.

use std::ops::Range;

use itertools::Itertools;
use memchr::memmem;

pub const LOG_OPENING: &str = "# Machine code for function ";
const LOG_CLOSING: &str = "# End machine code for function ";

#[derive(Debug, Default, PartialEq)]
pub struct Documents {
    /// The embedded module of LLVM IR.
    pub module: Option<Range<usize>>,
    pub functions: Vec<Range<usize>>,
}

impl Documents {
    pub fn find(text: &str) -> Documents {
        let log = Self::of_log(text);
        if log.functions.is_empty() { Self::of_stream(text) } else { log }
    }

    fn of_log(text: &str) -> Documents {
        // A test can quote a log in its comments, but then not at the start of a line.
        let starts: Vec<usize> = lines_starting_with(text, LOG_OPENING).collect();
        let ends = starts.iter().skip(1).copied().chain([text.len()]);
        let function = |(&start, end): (&usize, usize)| {
            start
                ..lines_starting_with(&text[start..end], LOG_CLOSING)
                    .next()
                    .map_or(end, |at| start + at)
        };
        // Ahead of instruction selection, a function has no blocks yet.
        let selected = |function: &Range<usize>| text[function.clone()].contains("bb.");
        Documents {
            module: None,
            functions: starts.iter().zip(ends).map(function).filter(selected).collect(),
        }
    }

    fn of_stream(text: &str) -> Documents {
        let is_marker =
            |&at: &usize| text.as_bytes().get(at + 3).is_none_or(u8::is_ascii_whitespace);
        let markers = lines_starting_with(text, "---").merge(lines_starting_with(text, "..."));
        let mut documents = Documents::default();
        let mut start = text.len() - text.trim_start_matches('\u{feff}').len();
        for end in markers.filter(is_marker).chain([text.len()]) {
            let document = &text[start..end];
            let (first_line, rest) = document.split_once('\n').unwrap_or((document, ""));
            let marked = first_line.strip_prefix("---").or(first_line.strip_prefix("..."));
            let content = if marked.is_some() { end - rest.len()..end } else { start..end };
            if marked.is_some_and(|style| style.trim_start().starts_with('|')) {
                documents.module.get_or_insert(content);
            } else if has_blocks(&text[content.clone()]) {
                documents.functions.push(content);
            }
            start = end;
        }
        documents
    }
}

fn has_blocks(document: &str) -> bool {
    let numbered = |at: usize| document.as_bytes().get(at + 3).is_some_and(u8::is_ascii_digit);
    lines_starting_with(document, "bb.").any(numbered)
}

/// Each offset at which `prefix` is the first thing on its line.
fn lines_starting_with<'a>(text: &'a str, prefix: &'a str) -> impl Iterator<Item = usize> + 'a {
    memmem::find_iter(text.as_bytes(), prefix).filter(|&at| {
        let before = text[..at].trim_end_matches([' ', '\t', '\u{a0}', '\u{feff}']);
        before.is_empty() || before.ends_with('\n')
    })
}
