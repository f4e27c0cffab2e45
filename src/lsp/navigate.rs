//! Hover, definition and references.

use std::cell::OnceCell;
use std::time::Duration;

use itertools::Itertools;
use serde_json::{Value, json};

use super::analysis::Analysis;
use super::protocol;
use crate::lang::syntax::{self, Token};
use crate::lang::{Function, Rule, Slot, library};
use crate::source::{Sources, Span};

/// How long a hover waits for proofs.
const PATIENCE: Duration = Duration::from_secs(2);

/// How much of a declaration a hover shows.
const LINES: usize = 12;

/// Built-in files, written out when an editor wants to open one.
#[derive(Default)]
pub struct LibraryCopy(OnceCell<Option<tempfile::TempDir>>);

impl LibraryCopy {
    fn location(&self, document: &Analysis, span: Span) -> Option<Value> {
        let file = &document.sources[span.file];
        let Some(name) = file.name.strip_prefix(library::PREFIX) else {
            return Some(document.location(span));
        };
        let path = self.0.get_or_init(|| tempfile::tempdir().ok()).as_ref()?.path().join(name);
        std::fs::create_dir_all(path.parent()?)
            .and_then(|()| std::fs::write(&path, &*file.text))
            .ok()?;
        Some(
            json!({ "uri": protocol::uri_of(&path), "range": protocol::range(&document.sources, span) }),
        )
    }
}

fn touches(document: &Analysis, span: Span, at: usize) -> bool {
    span.file == document.file && (span.start as usize..=span.end as usize).contains(&at)
}

/// Where the name at `at` is declared.
fn declaration(document: &Analysis, at: usize) -> Option<Span> {
    let (names, rules) = (&document.rules.names, &document.rules.rules);
    let declared =
        names.iter().map(|(_, it)| it.span).chain(names.references.iter().map(|(_, it)| *it));
    let themselves =
        declared.chain(rules.iter().map(|rule| rule.name_span)).map(|span| (span, span));
    let mut mentions = names.references.iter().copied().chain(themselves);
    mentions.find(|(mention, _)| touches(document, *mention, at)).map(|(_, declared)| declared)
}

pub fn definition(document: &Analysis, at: usize, library: &LibraryCopy) -> Option<Value> {
    library.location(document, declaration(document, at)?)
}

pub fn references(document: &Analysis, at: usize, library: &LibraryCopy) -> Option<Value> {
    let declared = declaration(document, at)?;
    let mentions = document
        .rules
        .names
        .references
        .iter()
        .filter(|(_, it)| *it == declared)
        .map(|(mention, _)| *mention);
    Some(
        mentions
            .chain([declared])
            .sorted()
            .dedup()
            .filter_map(|span| library.location(document, span))
            .collect(),
    )
}

pub fn hover(document: &Analysis, at: usize) -> Option<Value> {
    let rules = || document.rules.rules.iter();
    let around = || {
        rules().find(|rule| touches(document, rule.span, at)).map(|rule| about_rule(document, rule))
    };
    let text = match declaration(document, at) {
        Some(declared) => match rules().find(|rule| rule.name_span == declared) {
            Some(rule) => about_rule(document, rule),
            None => about_variable(document, declared)
                .unwrap_or_else(|| quote(&document.sources, declared)),
        },
        None => about_function(document.text(), at).or_else(around)?,
    };
    Some(json!({ "contents": { "kind": "markdown", "value": text } }))
}

fn about_rule(document: &Analysis, rule: &Rule) -> String {
    let review =
        document.progress.wait(if document.errors.is_empty() { PATIENCE } else { Duration::ZERO });
    let verdicts = match &*review {
        Some(review) => review
            .verdicts
            .iter()
            .filter(|(span, _)| *span == rule.span)
            .map(|(_, line)| format!("- {line}"))
            .join("\n"),
        None if document.errors.is_empty() => "The proofs are still running.".to_owned(),
        None => "Nothing is proved while the file has errors.".to_owned(),
    };
    format!("{}\n\n{verdicts}", quote(&document.sources, rule.name_span))
}

fn about_variable(document: &Analysis, declared: Span) -> Option<String> {
    let of_rules = document.rules.rules.iter().map(|rule| (&rule.variables, &rule.generics));
    let mut owners =
        of_rules.chain(document.rules.costs.iter().map(|cost| (&cost.variables, &cost.generics)));
    let (variable, generics) = owners.find_map(|(variables, generics)| {
        Some((variables.iter().find(|it| it.span == declared)?, generics))
    })?;
    let lanes = match variable.shape.lanes {
        Slot::Fixed(None) => String::new(),
        Slot::Fixed(Some(lanes)) => format!(", in {lanes} lanes"),
        Slot::Variable(_) => ", scalar or vector".to_owned(),
    };
    Some(format!(
        "`${}`: {}{lanes}",
        variable.name,
        generics.elements_of(&variable.shape).iter().join(" or ")
    ))
}

fn about_function(text: &str, at: usize) -> Option<String> {
    let (_, bytes) = syntax::tokens(text)
        .find(|(_, bytes)| bytes.end > at)
        .filter(|(_, bytes)| text[bytes.end..].starts_with('('))?;
    Function::named(&text[bytes])
        .map(|function| format!("`{}`: {}", function.name, function.summary))
}

/// The declaration that starts on the line of `name`, with the comment above it.
fn quote(sources: &Sources, name: Span) -> String {
    let text = &sources[name.file].text;
    let (before, after) = text.split_at(name.start as usize);
    let mut above = before.split_inclusive('\n').rev();
    let own = if before.ends_with('\n') { 0 } else { above.next().map_or(0, str::len) };
    let comment: usize =
        above.take_while(|line| line.trim_start().starts_with("//")).map(str::len).sum();
    let mut depth = 0;
    let last = syntax::tokens(after).find(|(token, bytes)| {
        depth += i32::from(token.opens()) - i32::from(token.closes());
        let ends_body = *token == Token::CloseBrace && after[bytes.end..].starts_with(['\r', '\n']);
        depth < 0 || (depth == 0 && (*token == Token::Semicolon || ends_body))
    });
    let end = last.map_or(after.len(), |(_, bytes)| bytes.end);
    format!(
        "```satcomb\n{}\n```",
        text[before.len() - own - comment..before.len() + end].lines().take(LINES).join("\n")
    )
}
