//! Prints what validation has found.
//!
//! A finding lists the lines that it is about, in the order in which the value passes through them.
//! They may lie thousands of lines apart, and a dump may have thousands of findings, so this does
//! not go through the general renderer of diagnostics.

use std::fmt::Write;

use serde::Serialize;

use super::Status;
use crate::driver::Validated;
use crate::lang::Verdict;
use crate::machine::Finding;
use crate::source::{Sources, Span};

fn all(reports: &[Validated]) -> impl Iterator<Item = (&str, &Finding)> {
    reports
        .iter()
        .flat_map(|report| report.findings.iter().map(|finding| (report.name.as_str(), finding)))
}

pub fn status(reports: &[Validated]) -> Status {
    match all(reports).map(|(_, finding)| finding.verdict).max() {
        Some(Verdict::Error) => Status::Finding,
        Some(Verdict::Undecided) => Status::Undecided,
        Some(Verdict::Warning) | None => Status::Clean,
    }
}

/// A check's help is given with its first finding, and again only if it says something new.
pub fn text(reports: &[Validated], sources: &Sources) -> String {
    let (mut text, mut said) = (String::new(), rustc_hash::FxHashSet::default());
    for (_, Finding { check, verdict, span, message, steps, help }) in all(reports) {
        let doubt = if *verdict == Verdict::Undecided { "cannot tell: " } else { "" };
        let _ = writeln!(
            text,
            "{}: {}: {doubt}{message} [{check}]",
            sources.locate(*span),
            verdict.severity()
        );
        let lines =
            steps.iter().copied().chain([(*span, if steps.is_empty() { "" } else { "here" })]);
        let width = lines.clone().map(|(_, what)| what.len()).max().unwrap_or(0);
        for (place, what) in lines {
            let file = &sources[place.file];
            let elsewhere =
                if place.file == span.file { String::new() } else { format!("  ({})", file.name) };
            let line = file.line_and_column(place.start).0;
            let _ = writeln!(
                text,
                "  {what:width$} {line:>5} | {}{elsewhere}",
                line_at(place, sources)
            );
        }
        for help in help.iter().filter(|help| said.insert(help.as_str())) {
            let _ = writeln!(text, "  = help: {help}");
        }
    }
    text
}

/// The line that a span starts on, without its indentation, and cut short if it is very long.
fn line_at(span: Span, sources: &Sources) -> &str {
    const LONGEST: usize = 400;
    let (text, at) = (&*sources[span.file].text, span.start as usize);
    let near = text.floor_char_boundary(at.saturating_sub(LONGEST))
        ..text.floor_char_boundary(at + LONGEST);
    let start = memchr::memrchr(b'\n', &text.as_bytes()[near.start..at])
        .map_or(near.start, |end| near.start + end + 1);
    let end =
        memchr::memchr(b'\n', &text.as_bytes()[at..near.end]).map_or(near.end, |end| at + end);
    text[start..end].trim_start_matches('\u{feff}').trim()
}

#[derive(Serialize)]
pub struct Entry<'a> {
    check: &'static str,
    severity: Verdict,
    message: &'a str,
    function: &'a str,
    #[serde(flatten)]
    place: Place<'a>,
    trace: Vec<Step<'a>>,
    help: &'a [String],
}

#[derive(Serialize)]
struct Step<'a> {
    what: &'static str,
    #[serde(flatten)]
    place: Place<'a>,
}

#[derive(Serialize)]
struct Place<'a> {
    file: &'a str,
    line: usize,
    column: usize,
    text: &'a str,
}

/// The findings as `--json` gives them.
pub fn entries<'a>(reports: &'a [Validated], sources: &'a Sources) -> Vec<Entry<'a>> {
    let place = |span: Span| {
        let (line, column) = sources[span.file].line_and_column(span.start);
        Place { file: &sources[span.file].name, line, column, text: line_at(span, sources) }
    };
    let entry = |(function, finding): (&'a str, &'a Finding)| Entry {
        check: finding.check.as_str(),
        severity: finding.verdict,
        message: &finding.message,
        function,
        place: place(finding.span),
        trace: finding
            .steps
            .iter()
            .map(|&(span, what)| Step { what, place: place(span) })
            .collect(),
        help: &finding.help,
    };
    all(reports).map(entry).collect()
}
