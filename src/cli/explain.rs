//! `satcomb explain`

use std::path::PathBuf;

use super::options::{CombineArgs, RuleArgs, SubjectArgs, TargetArgs};
use super::{Outcome, Status, files, report};
use crate::driver::{self, ExplainOptions, Pass};
use crate::source::Sources;

/// Show which rules `opt` applies and what they save, or why a rule does not apply
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  satcomb explain -e '(fneg (fmul %a, 2.0))'
  satcomb explain kernel.ll --function step --value %sum --why-not fuse
  satcomb explain kernel.mir --function step --html step.html")]
pub struct Args {
    #[command(flatten)]
    input: SubjectArgs,

    /// Explain only the function called NAME
    #[arg(long, value_name = "NAME", conflicts_with = "expression")]
    function: Option<String>,

    /// Explain only the value called NAME, and what it is computed from
    #[arg(long, value_name = "NAME")]
    value: Option<String>,

    /// Show how far RULE matched and what stopped it, or by how much it lost
    #[arg(long, value_name = "RULE")]
    why_not: Option<String>,

    /// Give the explanation as JSON
    #[arg(long)]
    json: bool,

    /// Write a page with the graph before and after, and the e-graph, to FILE
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,

    /// Write the same drawings for Graphviz to FILE [default: standard output]
    #[arg(long, value_name = "FILE", num_args = 0..=1, default_missing_value = "-")]
    dot: Option<PathBuf>,

    #[command(flatten)]
    combine: CombineArgs,

    #[command(flatten)]
    target: TargetArgs,

    #[command(flatten)]
    rules: RuleArgs,
}

pub fn run(args: Args, sources: &mut Sources) -> Outcome {
    args.target.answer_help(&args.rules, sources)?;
    let (file, format) = args.input.read(sources)?;
    let mut rules = args.rules.load_parts(Pass::Combine.parts(format), sources)?;
    driver::prove::vet(&mut rules, sources)?;
    let targets = args.target.resolve(&rules)?;
    let draw = args.html.is_some() || args.dot.is_some();
    let Args { function, value, why_not, .. } = args;
    let combine = args.combine.options();
    let options = ExplainOptions { format: Some(format), combine, function, value, why_not, draw };
    let explained = driver::explain(sources, file, &targets, &options)?;
    report::diagnostics(&explained.notes, sources);
    if let Some(path) = &args.html {
        files::write(path, explained.html())?;
    }
    if let Some(path) = &args.dot {
        files::write(path, explained.dot())?;
    }
    if args.json {
        files::print(report::json(&explained))?;
    } else if !draw {
        files::print(explained)?;
    }
    Ok(Status::Clean)
}
