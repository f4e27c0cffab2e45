//! The table of loaded files, and byte ranges in them.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::OnceLock;

use index_vec::IndexVec;

super::index! {
    /// A file in [`Sources`].
    pub FileId
}

/// A range of bytes in one file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Span {
    pub file: FileId,
    pub start: u32,
    pub end: u32,
}

impl Span {
    pub fn new(file: FileId, bytes: Range<usize>) -> Self {
        Span { file, start: bytes.start as u32, end: bytes.end as u32 }
    }

    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    /// The smallest span that covers both.
    pub fn to(self, other: Span) -> Span {
        Span { file: self.file, start: self.start.min(other.start), end: self.end.max(other.end) }
    }
}

/// A file's text, under the name that messages call it by.
#[derive(Clone, Debug)]
pub struct SourceFile {
    pub name: String,
    pub text: Cow<'static, str>,
    line_starts: OnceLock<Vec<u32>>,
}

impl SourceFile {
    /// The line and column of a byte, both from 1. Columns count characters.
    pub fn line_and_column(&self, offset: u32) -> (usize, usize) {
        let starts = self.line_starts.get_or_init(|| {
            let breaks = memchr::memchr_iter(b'\n', self.text.as_bytes());
            std::iter::once(0).chain(breaks.map(|at| at as u32 + 1)).collect()
        });
        let line = starts.partition_point(|&start| start <= offset);
        let end = self.text.floor_char_boundary(offset as usize);
        let before = &self.text[starts[line - 1] as usize..end];
        (line, before.trim_start_matches('\u{feff}').chars().count() + 1)
    }
}

/// Every file that a run has read.
#[derive(Clone, Debug, Default)]
pub struct Sources {
    files: IndexVec<FileId, SourceFile>,
}

impl Sources {
    pub fn add(&mut self, name: impl Into<String>, text: impl Into<Cow<'static, str>>) -> FileId {
        let line_starts = OnceLock::new();
        self.files.push(SourceFile { name: name.into(), text: text.into(), line_starts })
    }

    pub fn text(&self, span: Span) -> &str {
        &self[span.file].text[span.range()]
    }

    pub fn ids(&self) -> impl Iterator<Item = FileId> + use<> {
        (0..self.files.len()).map(FileId::new)
    }

    /// Where the span starts.
    pub fn location(&self, span: Span) -> Location {
        let file = &self[span.file];
        let (line, column) = file.line_and_column(span.start);
        Location { file: file.name.clone(), line, column }
    }

    /// `file:line:col`, for the start of the span.
    pub fn locate(&self, span: Span) -> String {
        self.location(span).to_string()
    }
}

/// A place as reports give it. Lines and columns count from 1.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
pub struct Location {
    pub file: String,
    pub line: usize,
    pub column: usize,
}

impl std::fmt::Display for Location {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}:{}:{}", self.file, self.line, self.column)
    }
}

impl std::ops::Index<FileId> for Sources {
    type Output = SourceFile;

    fn index(&self, file: FileId) -> &SourceFile {
        &self.files[file]
    }
}
