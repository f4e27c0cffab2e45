//! `satcomb opt`

use std::path::PathBuf;

use itertools::Itertools;

use super::options::{CombineArgs, OutputArgs, RuleArgs, SubjectArgs, TargetArgs};
use super::{Outcome, Status, Stop, files, report};
use crate::combine::Extraction;
use crate::driver::{self, EngineKind, OptOptions, Optimized, Pass, Runaway, Summary};
use crate::formats::unified_diff;
use crate::lang::RuleSet;
use crate::prove::termination::witness::RuleName;
use crate::source::{Diagnostic, Severity, Sources};

/// Rewrite a dump and print it in the same format
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  satcomb opt -mcpu=gfx1030 kernel.ll -o kernel.opt.ll
  satcomb opt --diff --stats kernel.mir
  satcomb opt -e '(fneg (fmul %a, 2.0))'")]
pub struct Args {
    #[command(flatten)]
    input: SubjectArgs,

    #[command(flatten)]
    output: OutputArgs,

    /// The passes to run, in order
    #[arg(long, value_name = "PASS,...", value_delimiter = ',', default_value = "combine")]
    passes: Vec<Pass>,

    /// What applies the combine rules
    #[arg(long, value_name = "ENGINE", default_value = "egraph")]
    engine: EngineKind,

    #[command(flatten)]
    combine: CombineArgs,

    /// Print a unified diff in place of the whole dump
    #[arg(long)]
    diff: bool,

    /// Report costs, and what each rule did, on standard error
    #[arg(long)]
    stats: bool,

    /// Give that report as JSON
    #[arg(long)]
    json: bool,

    /// Write remarks to FILE in LLVM's YAML
    #[arg(long, value_name = "FILE")]
    pass_remarks_output: Option<PathBuf>,

    #[command(flatten)]
    target: TargetArgs,

    #[command(flatten)]
    rules: RuleArgs,
}

pub fn run(args: Args, sources: &mut Sources) -> Outcome {
    args.target.answer_help(&args.rules, sources)?;
    if args.rules.with_llvm && args.engine != EngineKind::Greedy {
        let problem = Diagnostic::error(None, "only the greedy engine runs the model of LLVM");
        return Err(problem.help("add --engine=greedy").into());
    }
    let (file, format) = args.input.read(sources)?;
    let parts = args.passes.iter().flat_map(|pass| pass.parts(format)).copied().collect_vec();
    let mut rules = args.rules.load_for(&parts, &args.target, file, sources)?;
    driver::prove::vet(&mut rules, sources).map_err(super::Stop::Errors)?;
    let targets = args.target.resolve(&rules)?;
    let mut combine = args.combine.options();
    combine.count_rules = args.stats || args.json;
    let options = OptOptions {
        passes: args.passes.clone(),
        format: Some(format),
        engine: args.engine,
        combine,
    };
    let optimized = driver::opt(sources, file, &targets, &options)?;
    if let Some(runaway) = optimized.runaways.iter().min_by_key(|it| !it.is_loop) {
        return Ok(report_runaway(runaway, &rules, args.json, optimized.sources));
    }
    args.report(&optimized, &rules, combine.extraction == Extraction::Exact)?;
    if args.diff {
        let (before, after) = (&optimized.sources[file], optimized.text.to_string());
        files::write(&args.output.output, unified_diff(&before.name, &before.text, &after))?;
    } else {
        files::write(&args.output.output, &optimized.text)?;
    }
    Ok(Status::Clean)
}

fn report_runaway(runaway: &Runaway, rules: &RuleSet, json: bool, sources: &Sources) -> Status {
    let explained = driver::prove::explain_loop(rules, &runaway.rules, sources);
    let names =
        runaway.rules.iter().map(|&id| RuleName::new(rules, id, sources)).unique().collect_vec();
    if json {
        let (place, loops) = (sources.locate(runaway.span), runaway.is_loop);
        report::remark(report::json(
            &serde_json::json!({ "place": place, "loops": loops, "rules": names, "report": explained }),
        ));
    } else {
        let what = if runaway.is_loop { "loops" } else { "ran out of steps" };
        let message = format!(
            "the greedy combiner {what} here, in {}",
            names.iter().map(|it| &it.name).join(", ")
        );
        report::diagnostics(&[Diagnostic::error(runaway.span, message)], sources);
        let places = || names.iter().map(|it| format!("    {}: {}\n", it.place, it.name)).collect();
        report::remark(explained.map_or_else(places, |report| report.to_string()));
    }
    if runaway.is_loop { Status::Finding } else { Status::Undecided }
}

impl Args {
    fn report(&self, optimized: &Optimized, rules: &RuleSet, exact: bool) -> Result<(), Stop> {
        let sources = optimized.sources;
        if let Some(path) = &self.pass_remarks_output {
            let remarks =
                optimized.functions.iter().flat_map(driver::FunctionReport::remarks).collect_vec();
            files::write(path, remarks.iter().map(|remark| remark.yaml(sources)).format(""))?;
        }
        let summary = || Summary::new(&optimized.functions, rules, exact);
        if self.json {
            // Notes join the report, so that standard error is one JSON value.
            let notes = optimized.notes.iter().map(|note| &note.message).collect();
            report::remark(report::json(&JsonReport { summary: summary(), notes }));
            return Ok(());
        }
        report::diagnostics(&optimized.notes, sources);
        if self.stats {
            report::remark(summary());
        } else if let Some(optimality) = exact.then(summary).and_then(|summary| summary.exact) {
            report::diagnostics(
                &[Diagnostic::new(Severity::Note, None, format!("extraction was {optimality}"))],
                sources,
            );
        }
        Ok(())
    }
}

#[derive(serde::Serialize)]
struct JsonReport<'a> {
    #[serde(flatten)]
    summary: Summary,
    notes: Vec<&'a String>,
}
