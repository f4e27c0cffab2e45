//! `export`: picks the rules and the tests to write.

use itertools::Itertools;

use super::check::Setup;
use crate::export::{Exported, gisel, lit};
use crate::ir::Graph;
use crate::lang::{Expectation, RuleSet, Subtarget, Test};
use crate::source::{Diagnostic, Sources, Span, Symbol};

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum ExportFormat {
    /// GICombineRules, for a GlobalISel combiner
    Gisel,
    /// LLVM IR with RUN lines, from the inline tests
    Lit,
}

#[derive(Clone, Debug)]
pub struct ExportOptions {
    pub format: ExportFormat,
    /// The names of the rules to write. If empty, all.
    pub only: Vec<String>,
    /// Wrap TableGen in a target and a combiner.
    pub standalone: bool,
    /// The target for lit tests that name none. With a target, the rules of others are left out.
    pub subtarget: Subtarget,
}

/// Writes the declarations at the places that are `wanted`.
pub fn export(
    rules: &RuleSet,
    sources: &Sources,
    wanted: impl Fn(Span) -> bool,
    options: &ExportOptions,
) -> Result<Exported, Diagnostic> {
    let names = || rules.rules.iter().map(|rule| rule.name.as_str());
    if let Some(name) = options.only.iter().find(|name| !names().contains(name.as_str())) {
        return Err(
            Diagnostic::error(None, format!("there is no rule `{name}`")).suggest(name, names())
        );
    }
    let is_named = |name: Symbol| options.only.iter().any(|it| it == name.as_str());
    let is_ours = |target: Option<_>| {
        target.zip(options.subtarget.target).is_none_or(|(own, asked)| own == asked)
    };
    if options.format == ExportFormat::Gisel {
        let chosen = rules.rules.iter().filter(|rule| {
            is_ours(rule.target)
                && if options.only.is_empty() { wanted(rule.span) } else { is_named(rule.name) }
        });
        return Ok(gisel::export(rules, &chosen.collect_vec(), options.standalone, sources));
    }
    let is_about_named = |test: &Test| {
        let mentions = |it: &Expectation| matches!(it, Expectation::Fires(rule, _) | Expectation::Blocks(rule, _) if is_named(*rule));
        is_named(test.name) || test.expectations.iter().any(mentions)
    };
    let tests = rules.tests.iter().filter(|test| {
        if options.only.is_empty() { wanted(test.span) } else { is_about_named(test) }
    });
    let case = |test| {
        let Setup { subtarget, env, options } = Setup::of(test, rules)?;
        Ok(lit::Case { test, subtarget, graph: Graph { env, ..test.input.graph.clone() }, options })
    };
    let cases: Vec<_> = tests.map(case).collect::<Result<_, Diagnostic>>()?;
    if cases.is_empty() {
        return Err(Diagnostic::error(None, "there is no inline test to export")
            .help("add one: `test NAME { input ...; expect ...; fires RULE; }`"));
    }
    Ok(lit::export(rules, &cases, &options.subtarget))
}
