//! `satcomb opt`

use super::options::{InputArgs, OutputArgs, RuleArgs, TargetArgs};
use super::{Outcome, Status, files, report};
use crate::driver::Input;
use crate::source::Sources;

/// Rewrite a dump and print it in the same format
#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    input: InputArgs,

    #[command(flatten)]
    output: OutputArgs,

    /// Give the statistics as JSON
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    target: TargetArgs,

    #[command(flatten)]
    rules: RuleArgs,
}

pub fn run(args: Args, sources: &mut Sources) -> Outcome {
    let rules = args.rules.load(sources)?;
    args.target.resolve(&rules)?;
    let file = files::read(&args.input.file, sources)?;
    let input = Input::new(sources, file, args.input.format)?;
    let names = input.open()?.map_functions(|_, function| function.name)?;
    if args.json {
        report::remark(report::json(&names));
    }
    files::write(&args.output.output, input.text)?;
    Ok(Status::Clean)
}
