//! The combine pass: each function is lifted, combined and lowered by itself, in parallel.

use std::sync::{Arc, Mutex};

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::opt::PassOutput;
use super::{Input, Opened, TargetChoice, Targets};
use crate::combine::greedy::{self, Greedy};
use crate::combine::{self, Combiner, Forms, Lifted, NotSsa, Options, Selected, Spellings, Stats};
use crate::formats::{DumpFormat, Patch};
use crate::ir::{Def, Dialect, Edits, Function, Graph, Lane, TargetHint, VReg, ValueId};
use crate::lang::{Expression, RuleId, RuleSet, Subtarget, finite};
use crate::machine::{Generic, Model, Roles};
use crate::source::{Diagnostic, Severity, Span, Symbol};

/// What the combiner did with one function.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FunctionReport {
    pub name: String,
    pub span: Span,
    pub result: Result<Stats, Skipped>,
}

/// Why a function was left alone without a look at its instructions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
pub enum Skipped {
    #[strum(to_string = "it is not in SSA form")]
    NotSsa,
    #[strum(to_string = "it is strictfp")]
    Strict,
    #[strum(to_string = "it is optnone")]
    Optnone,
}

/// What applies the combine rules.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum EngineKind {
    /// Saturate an e-graph, and keep what is cheapest
    #[default]
    Egraph,
    /// Apply the `=>` rules until none matches, whatever the cost, and stop at a loop
    Greedy,
}

/// A function on which the greedy combiner did not stop.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Runaway {
    pub span: Span,
    /// The rules that kept firing.
    pub rules: Vec<RuleId>,
    /// They were seen to repeat. Otherwise the combiner ran out of steps.
    pub is_loop: bool,
}

/// The rules of one subtarget, ready for one dialect.
pub struct Engine<'r> {
    pub spellings: Spellings<'r>,
    pub forms: Forms<'r>,
    pub combiner: Combiner<'r>,
    /// If present, it runs in place of the combiner, which then only measures.
    greedy: Option<Greedy<'r>>,
}

/// Makes an engine for each subtarget when a function first needs it.
pub struct Engines<'r> {
    targets: &'r Targets<'r>,
    kind: EngineKind,
    cache: Mutex<Cache<'r>>,
}

#[derive(Default)]
struct Cache<'r> {
    choices: FxHashMap<TargetHint, TargetChoice>,
    engines: FxHashMap<(Subtarget, Dialect), Arc<Engine<'r>>>,
}

impl<'r> Engines<'r> {
    pub fn new(targets: &'r Targets<'r>) -> Self {
        Engines { targets, kind: EngineKind::Egraph, cache: Mutex::default() }
    }

    /// The engine for what a dump says, and a note if its rules are only the generic ones. Rules
    /// whose saturation might not end are refused.
    pub fn get(
        &self,
        hint: &TargetHint,
        dialect: Dialect,
    ) -> Result<(Arc<Engine<'r>>, Option<String>), Diagnostic> {
        let mut cache = self.cache.lock().expect("nothing panics with the lock held");
        let choice = cache.choices.entry(hint.clone()).or_insert_with(|| self.targets.choose(hint));
        let (key, note) = ((choice.subtarget.clone(), dialect), choice.note.clone());
        if !cache.engines.contains_key(&key) {
            let (rules, subtarget) = (self.targets.rules(), &key.0);
            let greedy = (self.kind == EngineKind::Greedy).then(|| Greedy::new(rules, subtarget));
            if greedy.is_none() {
                finite::check(rules, subtarget).map_err(|cycles| cycles[0].diagnostic(rules))?;
            }
            let spellings = Spellings::new(rules, dialect, subtarget.target);
            let engine = Engine {
                spellings,
                forms: forms(rules, subtarget),
                greedy,
                combiner: Combiner::new(rules, subtarget),
            };
            cache.engines.insert(key.clone(), Arc::new(engine));
        }
        Ok((cache.engines[&key].clone(), note))
    }
}

/// Where the rules say which opcodes they know, any other is a barrier.
fn forms<'r>(rules: &'r RuleSet, subtarget: &Subtarget) -> Forms<'r> {
    let model = Model::new(rules, subtarget);
    let lists_opcodes = model.set("Known").is_some();
    Forms::new(rules, subtarget, move |name| {
        let opcode = model.opcode(name);
        match opcode.generic {
            Some(generic) => generic == Generic::InlineAsm,
            None => lists_opcodes && !opcode.roles.contains(Roles::KNOWN),
        }
    })
}

impl Engine<'_> {
    /// The graph of a function, or `None` if no instruction in it is an operator.
    pub fn lift<'a>(&'a self, function: &'a Function) -> Result<Option<Lifting<'a>>, NotSsa> {
        Ok(match Selected::lift(function, &self.forms)? {
            Some(selected) => Some(Lifting::Selected(selected)),
            None => combine::lift(function, &self.spellings)?.map(Lifting::Generic),
        })
    }
}

/// A function's graph, with what it takes to write another in its place.
pub enum Lifting<'a> {
    Generic(Lifted<'a>),
    Selected(Selected<'a>),
}

impl Lifting<'_> {
    pub fn graph(&self) -> &Graph {
        match self {
            Lifting::Generic(lifted) => &lifted.graph,
            Lifting::Selected(selected) => &selected.graph,
        }
    }

    /// The register that holds a value of the graph.
    pub fn register(&self, value: ValueId) -> Option<VReg> {
        match self {
            Lifting::Generic(lifted) => lifted.register(value),
            Lifting::Selected(selected) => selected.register(value),
        }
    }

    /// The edits that make the function compute `result`, if it can be written.
    pub fn lower(&self, result: &Graph) -> Option<Edits> {
        match self {
            Lifting::Generic(lifted) => Some(combine::lower(lifted, result)),
            Lifting::Selected(selected) => selected.lower(result),
        }
    }
}

impl Engine<'_> {
    /// Combines the graph of the function at `span`.
    fn run(
        &self,
        graph: &Graph,
        span: Span,
        options: &Options,
    ) -> Result<combine::Outcome, Runaway> {
        let Some(greedy) = &self.greedy else { return Ok(self.combiner.run(graph, options)) };
        let (result, fired) = match greedy.run(graph, options.nsz) {
            greedy::Outcome::Stopped { graph, fired } => (graph, fired),
            greedy::Outcome::Loops(rules) => return Err(Runaway { span, rules, is_loop: true }),
            greedy::Outcome::GaveUp(rules) => return Err(Runaway { span, rules, is_loop: false }),
        };
        let cost = |graph| self.combiner.measure(graph, options).total;
        let rules = fired
            .into_iter()
            .map(|(rule, count)| (rule, combine::RuleStats { fired: count as u64, grew: 0 }))
            .collect();
        let before = cost(graph);
        let stats = Stats {
            before,
            after: result.as_ref().map_or(before, cost),
            rules,
            ..Stats::default()
        };
        Ok(combine::Outcome { graph: result, stats })
    }
}

/// All that the pass learns from one function.
#[derive(Default)]
struct Visit {
    patch: Option<Patch>,
    runaway: Option<Runaway>,
    report: Option<FunctionReport>,
    /// Each is about the function at this span, and is worded to hold for any other too.
    notes: Vec<(String, Span)>,
}

pub(super) fn combine(
    input: Input,
    targets: &Targets,
    kind: EngineKind,
    options: &Options,
) -> Result<PassOutput, Vec<Diagnostic>> {
    let engines = Engines { kind, ..Engines::new(targets) };
    let visits = if input.format == DumpFormat::Expr {
        vec![combine_expression(input, &engines, options)?]
    } else {
        let opened = input.open().map_err(|error| vec![error])?;
        let needs_floats =
            input.format == DumpFormat::Ll && Spellings::need_floats(targets.rules(), Dialect::Ll);
        let wanted = |index| !needs_floats || opened.dump.may_use_floats(index);
        let visit =
            |index, function| combine_function(&opened, index, &function, &engines, options);
        opened
            .map_some_functions(wanted, visit)?
            .into_iter()
            .collect::<Result<_, _>>()
            .map_err(|error| vec![error])?
    };
    let mut output = PassOutput { notes: summarize_notes(&visits), ..PassOutput::default() };
    for visit in visits {
        output.patches.extend(visit.patch);
        output.runaways.extend(visit.runaway);
        output.functions.extend(visit.report);
    }
    Ok(output)
}

fn combine_expression(
    input: Input,
    engines: &Engines,
    options: &Options,
) -> Result<Visit, Vec<Diagnostic>> {
    let rules = engines.targets.rules();
    let expression = Expression::parse(input.file, input.text, rules)?;
    let (engine, _) =
        engines.get(&TargetHint::default(), Dialect::Expr).map_err(|error| vec![error])?;
    let outcome = match engine.run(&expression.graph, expression.span, options) {
        Ok(outcome) => outcome,
        Err(runaway) => return Ok(runaway.into()),
    };
    let patch = outcome.graph.map(|graph| {
        let mut patch = Patch::default();
        patch.replace(expression.span.range(), expression.with_graph(graph).to_text(rules));
        patch
    });
    Ok(Visit::new("expression", expression.span, patch, Ok(outcome.stats)))
}

fn combine_function(
    opened: &Opened,
    index: usize,
    function: &Function,
    engines: &Engines,
    options: &Options,
) -> Result<Visit, Diagnostic> {
    let (engine, note) = engines.get(&function.target, function.dialect)?;
    let skip = |reason| Visit::new(&function.name, function.span, None, Err(reason));
    let mut visit = match engine.lift(function) {
        Err(NotSsa) => skip(Skipped::NotSsa),
        Ok(None) => Visit::default(),
        Ok(Some(_)) if function.env.strict => skip(Skipped::Strict),
        Ok(Some(_)) if function.optnone => skip(Skipped::Optnone),
        Ok(Some(lifted)) => {
            let mut outcome = match engine.run(lifted.graph(), function.span, options) {
                Ok(outcome) => outcome,
                Err(runaway) => return Ok(runaway.into()),
            };
            let edits = outcome
                .graph
                .as_ref()
                .filter(|graph| !recurses(engines.targets.rules(), function, graph))
                .and_then(|graph| lifted.lower(graph));
            if edits.is_none() {
                outcome.stats.after = outcome.stats.before;
            }
            let patch = edits.map(|edits| opened.dump.write(index, function, &edits));
            let mut visit = Visit::new(&function.name, function.span, patch, Ok(outcome.stats));
            if outcome.graph.is_some_and(|graph| trusts_printed_digits(lifted.graph(), &graph)) {
                let note = "short constants such as 2.000000e+00 were taken to be exact";
                visit.notes.push((note.to_owned(), function.span));
            }
            visit
        }
    };
    visit.notes.extend(note.map(|note| (note, function.span)));
    Ok(visit)
}

/// Whether the graph calls its own function, as when a rule fires inside the routine that it names.
fn recurses(rules: &RuleSet, function: &Function, graph: &Graph) -> bool {
    let is_own = |(_, spelling): &(Dialect, Symbol)| {
        spelling.as_str().strip_prefix('@') == Some(&function.name)
    };
    let ops = graph.values.iter().filter_map(|value| value.def.op()).sorted_unstable().dedup();
    function.dialect == Dialect::Ll && ops.flat_map(|op| &rules.ops[op].spellings).any(is_own)
}

/// Whether an instruction that has changed read a number that a DAG gives only to seven digits.
fn trusts_printed_digits(before: &Graph, after: &Graph) -> bool {
    let is_rounded =
        |lane: &Lane| matches!(lane, Lane::Float(x) if x.format.bits() > 16 && !x.is_zero());
    let changed = before.values.iter().zip(&after.values).filter(|(old, new)| old != new);
    let mut operands =
        changed.flat_map(|(old, _)| old.def.operands()).map(|operand| &before.values[operand].def);
    before.dialect == Dialect::Dag
        && operands.any(|def| matches!(def, Def::Constant(k) if k.lanes().iter().any(is_rounded)))
}

impl From<Runaway> for Visit {
    fn from(runaway: Runaway) -> Visit {
        Visit { runaway: Some(runaway), ..Visit::default() }
    }
}

impl Visit {
    fn new(name: &str, span: Span, patch: Option<Patch>, result: Result<Stats, Skipped>) -> Visit {
        let note = match &result {
            Err(Skipped::Strict) => None,
            Err(reason) => Some(format!("this function was not combined, since {reason}")),
            Ok(stats) => stats.out_of_budget.then(|| {
                "saturation reached its limit, so a cheaper form may have been missed".to_owned()
            }),
        };
        let report = Some(FunctionReport { name: name.to_owned(), span, result });
        Visit {
            patch,
            report,
            runaway: None,
            notes: note.map(|note| (note, span)).into_iter().collect(),
        }
    }
}

/// Says each thing once, at the first function that it is true of.
fn summarize_notes(visits: &[Visit]) -> Vec<Diagnostic> {
    let notes = || visits.iter().flat_map(|visit| &visit.notes);
    let counts = notes().counts_by(|(message, _)| message);
    let summary = notes().unique_by(|(message, _)| message).map(|(message, span)| {
        let message = match counts[message] - 1 {
            0 => message.clone(),
            1 => format!("{message} (and so for 1 more function)"),
            more => format!("{message} (and so for {more} more functions)"),
        };
        Diagnostic::new(Severity::Note, *span, message)
    });
    summary.collect()
}
