//! Optimisation remarks in LLVM's YAML, as `llvm-remarkutil` and `opt-viewer` read them.

use std::fmt;

use crate::source::{Sources, Span};

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
pub enum RemarkKind {
    Passed,
    Missed,
    Analysis,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Remark {
    pub kind: RemarkKind,
    pub pass: &'static str,
    pub name: &'static str,
    pub function: String,
    /// A place in the dump, which stands where LLVM has a place in the source.
    pub span: Span,
    /// The message in pieces, each with a key. That of plain words is `String`.
    pub arguments: Vec<(&'static str, String)>,
}

impl Remark {
    /// One YAML document.
    pub fn yaml(&self, sources: &Sources) -> impl fmt::Display {
        let file = &sources[self.span.file];
        let (line, column) = file.line_and_column(self.span.start);
        fmt::from_fn(move |f| {
            writeln!(f, "--- !{}", self.kind)?;
            writeln!(f, "Pass:            {}", self.pass)?;
            writeln!(f, "Name:            {}", self.name)?;
            writeln!(
                f,
                "DebugLoc:        {{ File: {}, Line: {line}, Column: {column} }}",
                quoted(&file.name)
            )?;
            writeln!(f, "Function:        {}", quoted(&self.function))?;
            writeln!(f, "Args:")?;
            for (key, value) in &self.arguments {
                writeln!(f, "  - {:<16} {}", format!("{key}:"), quoted(value))?;
            }
            writeln!(f, "...")
        })
    }
}

/// LLVM's reader knows only single quotes, which cannot hold a control character.
fn quoted(text: &str) -> String {
    let escape = |c: char| match c {
        '\'' => "''".to_owned(),
        _ if c.is_control() => format!("\\{:02X}", u32::from(c)),
        _ => c.to_string(),
    };
    format!("'{}'", text.chars().map(escape).collect::<String>())
}
