//! What goes to standard error, and reports as JSON.

use std::fmt::Display;
use std::io::{self, Write};

use anstream::{AutoStream, ColorChoice};
use serde::Serialize;

use crate::source::{Diagnostic, Sources};

/// Writes to standard error. If that fails there is nobody left to tell.
pub fn remark(text: impl Display) {
    let _ = io::stderr().write_all(text.to_string().as_bytes());
}

/// Writes diagnostics to standard error, in colour if that is a terminal.
pub fn diagnostics(diagnostics: &[Diagnostic], sources: &Sources) {
    let colour = AutoStream::choice(&io::stderr()) != ColorChoice::Never;
    for diagnostic in diagnostics {
        remark(diagnostic.render(sources, colour));
    }
}

/// A report as `--json` gives it.
pub fn json(report: &impl Serialize) -> String {
    serde_json::to_string_pretty(report).expect("reports have no keys but strings") + "\n"
}
