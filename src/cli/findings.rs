//! Prints what validation has found.
//!
//! A finding lists the lines that it is about, in the order in which the value passes through them.
//! They may lie thousands of lines apart, and a dump may have thousands of findings, so this does
//! not go through the general renderer of diagnostics.

use std::fmt::Write;

use rayon::prelude::*;
use rustc_hash::FxHashMap;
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

/// One text for each function. A help is given only with the first finding that has it.
pub fn texts(reports: &[Validated], sources: &Sources) -> Vec<String> {
    let mut first_with = FxHashMap::<&str, &Finding>::default();
    for (_, finding) in all(reports) {
        finding.help.iter().for_each(|help| _ = first_with.entry(help).or_insert(finding));
    }
    let text = |report: &Validated| {
        let mut text = String::new();
        for finding in &report.findings {
            describe(finding, sources, &mut text);
            for help in
                finding.help.iter().filter(|help| std::ptr::eq(first_with[help.as_str()], finding))
            {
                text.extend(["  = help: ", help, "\n"]);
            }
        }
        text
    };
    let troubled: Vec<_> = reports.iter().filter(|report| !report.findings.is_empty()).collect();
    // A few findings are not worth starting the threads for.
    if troubled.len() < 8 {
        troubled.into_iter().map(text).collect()
    } else {
        troubled.into_par_iter().map(text).collect()
    }
}

fn describe(finding: &Finding, sources: &Sources, text: &mut String) {
    let Finding { check, verdict, span, message, steps, .. } = finding;
    let doubt = if *verdict == Verdict::Undecided { "cannot tell: " } else { "" };
    let _ = writeln!(
        text,
        "{}: {}: {doubt}{message} [{check}]",
        sources.locate(*span),
        verdict.severity()
    );
    let lines = steps.iter().copied().chain([(*span, if steps.is_empty() { "" } else { "here" })]);
    let width = lines.clone().map(|(_, what)| what.len()).max().unwrap_or(0);
    for (place, what) in lines {
        let file = &sources[place.file];
        let _ = write!(text, "  {what:width$} {:>5} | ", file.line_and_column(place.start).0);
        text.push_str(line_at(place, sources));
        if place.file != span.file {
            text.extend(["  (", &file.name, ")"]);
        }
        text.push('\n');
    }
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
