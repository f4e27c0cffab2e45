//! A message for the user, with the places that it is about.

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use serde_json::json;

use super::{Sources, Span};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display, serde::Serialize)]
#[strum(serialize_all = "lowercase")]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Note,
    Warning,
    Error,
}

/// A further place that bears on a diagnostic.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Label {
    pub span: Span,
    pub text: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    pub severity: Severity,
    pub message: String,
    /// Absent when no file is at fault, as for a wrong option.
    pub span: Option<Span>,
    pub labels: Vec<Label>,
    pub help: Vec<String>,
}

impl Diagnostic {
    pub fn new(
        severity: Severity,
        span: impl Into<Option<Span>>,
        message: impl Into<String>,
    ) -> Self {
        let (span, message) = (span.into(), message.into());
        Diagnostic { severity, message, span, labels: Vec::new(), help: Vec::new() }
    }

    pub fn error(span: impl Into<Option<Span>>, message: impl Into<String>) -> Self {
        Self::new(Severity::Error, span, message)
    }

    #[must_use]
    pub fn label(mut self, span: Span, text: impl Into<String>) -> Self {
        self.labels.push(Label { span, text: text.into() });
        self
    }

    #[must_use]
    pub fn help(mut self, text: impl Into<String>) -> Self {
        self.help.push(text.into());
        self
    }

    /// Offers the candidate that is nearest to a mistyped `name`, if any is near.
    #[must_use]
    pub fn suggest<'a>(self, name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Self {
        let (lower, limit) = (name.to_lowercase(), name.len().div_ceil(3));
        let near = candidates.into_iter().filter(|c| c.len().abs_diff(name.len()) <= limit);
        let scored = near.map(|c| (strsim::osa_distance(&lower, &c.to_lowercase()), c));
        match scored.min().filter(|&(distance, _)| distance <= limit && distance < name.len()) {
            Some((_, nearest)) => self.help(format!("did you mean `{nearest}`?")),
            None => self,
        }
    }

    /// As `--json` gives it.
    pub fn to_json(&self, sources: &Sources) -> serde_json::Value {
        let label = |it: &Label| json!({ "at": sources.location(it.span), "text": it.text });
        json!({
            "severity": self.severity,
            "message": self.message,
            "at": self.span.map(|span| sources.location(span)),
            "labels": Vec::from_iter(self.labels.iter().map(label)),
            "help": self.help,
        })
    }

    /// The line `file:line:col: error: message`, then the source with its labels, then the help.
    pub fn render(&self, sources: &Sources, colour: bool) -> String {
        let place = self.span.map_or("satcomb".to_owned(), |span| sources.locate(span));
        let mut text = format!("{place}: {}: {}\n", self.severity, self.message);
        if self.span.is_some() || !self.labels.is_empty() {
            let renderer = if colour { Renderer::styled() } else { Renderer::plain() };
            let level =
                if self.severity == Severity::Error { Level::ERROR } else { Level::WARNING };
            text += &renderer.render(&[Group::with_level(level).elements(self.snippets(sources))]);
            text.push('\n');
        }
        for help in &self.help {
            text += &format!("  = help: {help}\n");
        }
        text
    }

    /// One snippet for each file, cut down to the lines between its marks.
    fn snippets<'a>(
        &'a self,
        sources: &'a Sources,
    ) -> Vec<Snippet<'a, annotate_snippets::Annotation<'a>>> {
        use itertools::Itertools;

        let primary = self.span.map(|span| (span, None));
        let marks = primary
            .into_iter()
            .chain(self.labels.iter().map(|l| (l.span, Some(l.text.as_str()))))
            .collect_vec();
        let files = marks.iter().map(|(span, _)| span.file).unique();
        let snippet = |id| {
            let file = &sources[id];
            let here = || marks.iter().filter(move |(span, _)| span.file == id);
            let all = here().map(|(span, _)| *span).reduce(Span::to).expect("the file has a mark");
            let start = file.text[..all.start as usize].rfind('\n').map_or(0, |at| at + 1);
            let rest = &file.text[all.end as usize..];
            let end = all.end as usize + rest.find('\n').unwrap_or(rest.len());
            let annotations = here().map(|&(span, text)| {
                let kind =
                    if text.is_some() { AnnotationKind::Context } else { AnnotationKind::Primary };
                kind.span(span.start as usize - start..span.end as usize - start).label(text)
            });
            let elsewhere = self.span.is_none_or(|span| span.file != id);
            Snippet::source(&file.text[start..end])
                .line_start(file.line_and_column(all.start).0)
                .path(elsewhere.then_some(file.name.as_str()))
                .annotations(annotations)
        };
        files.map(snippet).collect()
    }
}
