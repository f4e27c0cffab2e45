//! Completion. It goes by the tokens before the cursor, since the text there seldom parses.

use itertools::Itertools;
use serde_json::{Value, json};

use super::analysis::Analysis;
use super::protocol;
use crate::float::Flags;
use crate::lang::syntax::{self, Token};
use crate::lang::{Entity, FUNCTIONS, library};
use crate::source::Span;

/// What a statement can start with, besides a keyword.
const OTHER_WORDS: [&str; 8] =
    ["cpu", "forbid", "input", "expect", "reaches", "unchanged", "fires", "blocks"];

/// The protocol's numbers for kinds of item.
#[derive(Clone, Copy)]
enum Kind {
    Function = 3,
    Variable = 6,
    Type = 7,
    Value = 12,
    Keyword = 14,
    Operator = 24,
}

struct Item {
    label: String,
    kind: Kind,
    detail: String,
}

fn plain<T: ToString>(kind: Kind, labels: impl IntoIterator<Item = T>) -> Vec<Item> {
    labels
        .into_iter()
        .map(|label| Item { label: label.to_string(), kind, detail: String::new() })
        .collect()
}

pub fn complete(document: &Analysis, at: usize) -> Value {
    let before = &document.text()[..at];
    let line = before.rsplit('\n').next().unwrap_or_default();
    let (start, items) = if line.matches('"').count() % 2 == 1 {
        let start = before.rfind('"').map_or(at, |quote| quote + 1);
        (start, in_string(document, before[..start - 1].trim_end()))
    } else {
        let start =
            before.trim_end_matches(|c: char| c.is_alphanumeric() || "_$%".contains(c)).len();
        (start, in_code(document, &before[..start], &before[start..]))
    };
    let range = protocol::range(&document.sources, Span::new(document.file, start..at));
    let items = items
        .into_iter()
        .sorted_by(|a, b| a.label.cmp(&b.label))
        .dedup_by(|a, b| a.label == b.label);
    let encode = |Item { label, kind, detail }| json!({ "textEdit": { "range": range, "newText": label }, "label": label, "kind": kind as u8, "detail": detail });
    items.map(encode).collect()
}

fn in_string(document: &Analysis, before: &str) -> Vec<Item> {
    if before.ends_with("include") {
        plain(Kind::Value, library::paths())
    } else if before.ends_with("has(") {
        plain(Kind::Value, document.rules.targets.iter().flat_map(|target| &target.features))
    } else {
        Vec::new()
    }
}

fn in_code(document: &Analysis, before: &str, word: &str) -> Vec<Item> {
    let rules = &document.rules;
    let all = syntax::tokens(before)
        .filter(|(token, _)| *token != Token::Comment)
        .map(|(token, bytes)| (token, &before[bytes]))
        .collect_vec();
    if word.starts_with(['$', '%']) {
        let opens_scope = |token: &Token| {
            matches!(token, Token::Rule | Token::Cost | Token::Def | Token::Test | Token::Check)
        };
        let scope = all.iter().rev().take_while(|(token, _)| !opens_scope(token));
        return plain(
            Kind::Variable,
            scope.map(|(_, text)| text).filter(|text| text.starts_with(&word[..1])),
        );
    }
    let is_operator = |entity| matches!(entity, Entity::Op(_) | Entity::Inst);
    let statements = || plain(Kind::Keyword, syntax::KEYWORDS.iter().chain(&OTHER_WORDS));
    let types = || plain(Kind::Type, rules.names.type_names());
    match all[..] {
        [.., (_, "cpu"), (Token::Dot, _)] => {
            let cpus = rules.targets.iter().flat_map(|target| &target.cpus);
            plain(
                Kind::Value,
                cpus.flat_map(|cpu| &cpu.properties).map(|(key, _)| key.as_str()).chain(["name"]),
            )
        }
        [.., (_, "fires" | "blocks")] => {
            plain(Kind::Value, rules.rules.iter().map(|rule| rule.name))
        }
        [] | [.., (Token::Semicolon | Token::CloseBrace, _)] => statements(),
        [.., (Token::Colon, _)] if before.ends_with(':') => types()
            .into_iter()
            .chain(declared(document, |it| matches!(it, Entity::Types(_))))
            .collect(),
        [.., (Token::OpenParen, _)] if is_in_pattern(&all) => declared(document, is_operator),
        _ if is_in_pattern(&all) => plain(
            Kind::Keyword,
            Flags::all().words().chain(["fast", "imm", "fpimm", "const", "if", "drops"]),
        ),
        _ => {
            let functions = FUNCTIONS.iter().map(|it| Item {
                label: it.name.into(),
                kind: Kind::Function,
                detail: it.summary.into(),
            });
            let statements = matches!(all[..], [.., (Token::OpenBrace, _)]).then(statements);
            let names = declared(document, |_| true).into_iter().chain(types());
            functions.chain(names).chain(statements.unwrap_or_default()).collect()
        }
    }
}

/// Whether the tokens end inside a pattern or a test's expression, and not in a guard or a price.
fn is_in_pattern(tokens: &[(Token, &str)]) -> bool {
    let mut statement = tokens.iter().rev().map(|&(token, text)| match (token, text) {
        (Token::Rule | Token::Cost | Token::Forbid | Token::Directed | Token::Equality, _)
        | (_, "input" | "expect" | "reaches") => Some(true),
        (Token::If | Token::Def | Token::Feeding | Token::Semicolon | Token::OpenBrace, _) => {
            Some(false)
        }
        _ => None,
    });
    let is_price = tokens
        .iter()
        .rev()
        .take_while(|(token, _)| *token != Token::Semicolon)
        .tuple_windows()
        .any(|(a, b)| (b.0, a.0) == (Token::CloseParen, Token::Assign));
    statement.find_map(|verdict| verdict).unwrap_or(false) && !is_price
}

fn declared(document: &Analysis, wanted: impl Fn(Entity) -> bool) -> Vec<Item> {
    let names = document.rules.names.iter().filter(|(_, declared)| wanted(declared.entity));
    let item = |(name, declared): (_, crate::lang::Declared)| {
        let (kind, detail) = match declared.entity {
            Entity::Op(op) => (
                Kind::Operator,
                format!(
                    "({name} {})",
                    document.rules.ops[op].params.iter().map(|it| it.name).join(", ")
                ),
            ),
            entity @ Entity::Definition(_) => (Kind::Function, entity.describe().to_owned()),
            entity => (Kind::Value, entity.describe().to_owned()),
        };
        Item { label: format!("{name}"), kind, detail }
    };
    names.map(item).collect()
}
