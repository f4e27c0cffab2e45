//! Explains what the combine pass does to the functions of a dump.

mod page;
mod report;
mod text;

use index_vec::IndexVec;
use itertools::Itertools;

pub use self::report::{Explained, FunctionExplanation};
use super::combine::{Engine, Engines, Lifting, Skipped};
use super::{Input, Targets};
use crate::combine::explain::{Explanation, Question};
use crate::combine::{NotSsa, Options};
use crate::formats::DumpFormat;
use crate::ir::{Def, Dialect, Function, Graph, TargetHint, ValueId};
use crate::lang::Expression;
use crate::source::{Diagnostic, FileId, Severity, Sources, Span, Symbol};

#[derive(Clone, Debug, Default)]
pub struct ExplainOptions {
    /// If absent, it is told from the file.
    pub format: Option<DumpFormat>,
    pub combine: Options,
    /// Only the functions of this name.
    pub function: Option<String>,
    /// Only the value of this name, and what it is computed from.
    pub value: Option<String>,
    /// The name of a rule to account for.
    pub why_not: Option<String>,
    /// Make the drawings that [`Explained::html`] and [`Explained::dot`] show.
    pub draw: bool,
}

type Names = IndexVec<ValueId, String>;

/// What was made of one function that has the name asked for.
#[derive(Default)]
struct Visit {
    explanation: Option<(String, Span, Explanation)>,
    notes: Vec<Diagnostic>,
    /// Its values, if the one asked for is not among them.
    other_values: Vec<String>,
}

pub fn explain(
    sources: &Sources,
    file: FileId,
    targets: &Targets,
    options: &ExplainOptions,
) -> Result<Explained, Vec<Diagnostic>> {
    let (rules, one) = (targets.rules(), |error| vec![error]);
    let known = || rules.rules.iter().map(|rule| rule.name.as_str());
    if let Some(name) = options.why_not.as_deref().filter(|&name| !known().contains(&name)) {
        return Err(one(
            Diagnostic::error(None, format!("unknown rule `{name}`")).suggest(name, known())
        ));
    }
    let input = Input::new(sources, file, options.format).map_err(one)?;
    let explainer = Explainer { sources, engines: Engines::new(targets), options };
    let visits = if input.format == DumpFormat::Expr {
        vec![explainer.expression(&Expression::parse(file, input.text, rules)?)?]
    } else {
        explainer.functions(input)?
    };
    if let Some(name) = &options.value
        && visits.iter().all(|visit| visit.explanation.is_none())
    {
        let known = visits.iter().flat_map(|visit| &visit.other_values).map(String::as_str);
        let error = Diagnostic::error(None, format!("the combiner sees no value called `{name}`"));
        let notes = visits.iter().flat_map(|visit| visit.notes.clone());
        return Err(std::iter::once(error.suggest(name, known)).chain(notes).collect());
    }
    let notes = visits.iter().flat_map(|visit| &visit.notes).unique_by(|note| &note.message);
    let notes = notes.cloned().collect();
    let explanations = visits.into_iter().filter_map(|visit| visit.explanation);
    let describe = |(name, span, it)| FunctionExplanation::new(name, span, it, rules, sources);
    let functions = explanations.map(describe).collect();
    Ok(Explained { file: sources[file].name.clone(), functions, notes })
}

struct Explainer<'a> {
    sources: &'a Sources,
    engines: Engines<'a>,
    options: &'a ExplainOptions,
}

impl Explainer<'_> {
    fn expression(&self, expression: &Expression) -> Result<Visit, Vec<Diagnostic>> {
        let Expression { graph, results, span, .. } = expression;
        let (engine, _) =
            self.engines.get(&TargetHint::default(), Dialect::Expr).map_err(|error| vec![error])?;
        let mut given = expression.names.clone();
        for (root, &name) in graph.roots.iter().zip(results) {
            given[root.value] = given[root.value].or(name);
        }
        let taken: rustc_hash::FxHashSet<Symbol> = given.iter().flatten().copied().collect();
        let mut numbers =
            (1u32..).map(|n| Symbol::from(n.to_string())).filter(|n| !taken.contains(n));
        let name = |(name, value): (&Option<Symbol>, &crate::ir::Value)| match value.def {
            Def::Constant(_) => String::new(),
            Def::Symbolic => format!("@{}", name.iter().format("")),
            _ => format!("%{}", name.or_else(|| numbers.next()).iter().format("")),
        };
        let names = given.iter().zip(&graph.values).map(name).collect();
        Ok(self.graph(("expression", *span), &engine, graph, &names))
    }

    fn functions(&self, input: Input) -> Result<Vec<Visit>, Vec<Diagnostic>> {
        let wanted = self.options.function.as_deref();
        let opened = input.open().map_err(|error| vec![error])?;
        let visits = opened.map_functions(|_, function| {
            let is_wanted = wanted.is_none_or(|name| bare(name) == bare(&function.name));
            (is_wanted.then(|| self.function(&function)), function.name)
        })?;
        if let Some(name) = wanted.filter(|_| visits.iter().all(|(visit, _)| visit.is_none())) {
            let error = Diagnostic::error(None, format!("there is no function called `{name}`"));
            return Err(vec![error.suggest(name, visits.iter().map(|(_, name)| name.as_str()))]);
        }
        visits.into_iter().filter_map(|(visit, _)| visit).collect()
    }

    fn function(&self, function: &Function) -> Result<Visit, Vec<Diagnostic>> {
        let (engine, note) =
            self.engines.get(&function.target, function.dialect).map_err(|error| vec![error])?;
        let remark = |text| Diagnostic::new(Severity::Note, function.span, text);
        let skip = |reason: Skipped| {
            let note = remark(format!("this function is not combined, since {reason}"));
            Visit { notes: vec![note], ..Visit::default() }
        };
        let mut visit = match engine.lift(function) {
            Err(NotSsa) => skip(Skipped::NotSsa),
            Ok(None) => Visit::default(),
            Ok(Some(_)) if function.env.strict => skip(Skipped::Strict),
            Ok(Some(_)) if function.optnone => skip(Skipped::Optnone),
            Ok(Some(lifted)) => {
                let (graph, names) = (lifted.graph(), self.names(function, &lifted));
                let mut visit = self.graph((&function.name, function.span), &engine, graph, &names);
                let output = engine.combiner.run(graph, &self.options.combine).graph;
                if output.is_some_and(|output| lifted.lower(&output).is_none()) {
                    let note = "the cheaper form cannot be written here, so `opt` keeps the input";
                    visit.notes.push(remark(note.to_owned()));
                }
                visit
            }
        };
        visit.notes.extend(note.map(remark));
        Ok(visit)
    }

    fn names(&self, function: &Function, lifted: &Lifting) -> Names {
        let name = |value: ValueId| {
            let span = match lifted {
                Lifting::Generic(generic) => generic.span(value),
                Lifting::Selected(_) => lifted.register(value).map(|it| function.vregs[it].span),
            };
            let text = span.map(|span| self.sources.text(span)).filter(|text| !text.is_empty());
            text.map_or_else(|| format!("%unnamed.{}", value.index()), str::to_owned)
        };
        lifted.graph().values.indices().map(name).collect()
    }

    fn graph(
        &self,
        (name, span): (&str, Span),
        engine: &Engine,
        graph: &Graph,
        names: &Names,
    ) -> Visit {
        let ExplainOptions { combine, value, why_not, draw, .. } = self.options;
        let value = match value.as_deref().map(|it| names.position(|name| bare(name) == bare(it))) {
            Some(None) => return Visit { other_values: names.raw.clone(), ..Visit::default() },
            value => value.flatten(),
        };
        let question =
            Question { names, value, why_not: why_not.as_ref().map(Symbol::from), draw: *draw };
        let explanation = engine.combiner.explain(graph, combine, &question);
        Visit { explanation: explanation.map(|it| (name.to_owned(), span, it)), ..Visit::default() }
    }
}

/// A name without its sigil or quotes, which are a nuisance to type in a shell.
fn bare(name: &str) -> &str {
    name.trim_start_matches(['%', '@']).trim_matches('"')
}
