//! What the library gives back. Places are resolved, so nothing borrows from the input.

use std::fmt;

use crate::combine::Cost;
use crate::driver::{Optimized, Validated};
use crate::lang::Verdict;
use crate::source::{Diagnostic, Location, Severity, Sources};

/// Why rules or a dump could not be read. It displays as the command line would print it.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{}", itertools::join(messages, "\n"))]
#[non_exhaustive]
pub struct Error {
    /// There is at least one.
    pub messages: Vec<Message>,
}

/// An error or a note. It displays with the lines of source that it is about.
#[derive(Clone, Debug)]
pub struct Message {
    /// How much it matters.
    pub severity: Severity,
    /// One sentence, without the place.
    pub text: String,
    /// Absent if no file is at fault, as for an unknown cpu.
    pub location: Option<Location>,
    /// What to do about it.
    pub help: Vec<String>,
    rendered: String,
}

/// A dump after its passes.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Rewritten {
    /// In the format of the input, and byte for byte the same where nothing changed.
    pub text: String,
    /// What the values that the combiner looked at cost in the input.
    pub before: Cost,
    /// What they cost now.
    pub after: Cost,
    /// What a user should know, such as why a function was left alone.
    pub notes: Vec<Message>,
}

/// Something wrong, or perhaps wrong, with a function.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Finding {
    /// The name of the function.
    pub function: String,
    /// The name of the check.
    pub check: String,
    /// Whether it is an error, a warning, or undecided.
    pub verdict: Verdict,
    /// The instruction at fault.
    pub location: Location,
    /// What is wrong there.
    pub message: String,
    /// Other places that bear on it, each with a word or two such as `spilled`.
    pub steps: Vec<(Location, &'static str)>,
    /// What to do about it.
    pub help: Vec<String>,
}

impl Error {
    pub(super) fn new(errors: &[Diagnostic], sources: &Sources) -> Error {
        Error { messages: Message::all(errors, sources) }
    }
}

impl Message {
    fn all(diagnostics: &[Diagnostic], sources: &Sources) -> Vec<Message> {
        let message = |diagnostic: &Diagnostic| Message {
            severity: diagnostic.severity,
            text: diagnostic.message.clone(),
            location: diagnostic.span.map(|span| sources.location(span)),
            help: diagnostic.help.clone(),
            rendered: diagnostic.render(sources, false),
        };
        diagnostics.iter().map(message).collect()
    }
}

impl fmt::Display for Message {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.rendered.trim_end())
    }
}

impl Rewritten {
    pub(super) fn new(optimized: &Optimized) -> Rewritten {
        let stats = || optimized.functions.iter().filter_map(|report| report.result.as_ref().ok());
        Rewritten {
            text: optimized.text.to_string(),
            before: stats().fold(Cost::default(), |sum, stats| sum + stats.before),
            after: stats().fold(Cost::default(), |sum, stats| sum + stats.after),
            notes: Message::all(&optimized.notes, optimized.sources),
        }
    }
}

impl Finding {
    pub(super) fn all(report: &Validated, sources: &Sources) -> impl Iterator<Item = Finding> {
        report.findings.iter().map(|finding| Finding {
            function: report.name.clone(),
            check: finding.check.to_string(),
            verdict: finding.verdict,
            location: sources.location(finding.span),
            message: finding.message.clone(),
            steps: finding
                .steps
                .iter()
                .map(|&(span, what)| (sources.location(span), what))
                .collect(),
            help: finding.help.clone(),
        })
    }
}
