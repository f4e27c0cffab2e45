//! `satcomb repair`

use super::options::{InputArgs, OutputArgs, RuleArgs, TargetArgs};
use super::{Outcome, Status, files, findings, report};
use crate::driver::{self, Input, Machines, RepairStats};
use crate::formats::unified_diff;
use crate::lang::library::Part;
use crate::source::Sources;

/// Mend what validation finds in machine IR, and print the dump
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    input: InputArgs,

    #[command(flatten)]
    output: OutputArgs,

    /// Print a unified diff in place of the whole dump
    #[arg(long)]
    diff: bool,

    /// Say how much was mended
    #[arg(long)]
    stats: bool,

    /// Give the statistics, and what could not be mended, as JSON on standard error
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    target: TargetArgs,

    #[command(flatten)]
    rules: RuleArgs,
}

const EXAMPLES: &str = "\
What cannot be mended is reported. Standard output then still gets the dump, with the rest mended,
but a file named by -o is not written.

Example:
  satcomb repair kernel.mir -o mended.mir";

#[derive(serde::Serialize)]
struct Report<'a> {
    #[serde(flatten)]
    stats: RepairStats,
    findings: Vec<findings::Entry<'a>>,
}

pub fn run(args: Args, sources: &mut Sources) -> Outcome {
    let rules = args.rules.load_parts(&[Part::Machine], sources)?;
    let targets = args.target.resolve(&rules)?;
    let file = files::read(&args.input.file, sources)?;
    let input = Input::new(sources, file, args.input.format)?;
    let driver::Repaired { text, reports, stats } =
        driver::repair(&Machines::new(&rules, &targets), input)?;
    let status = findings::status(&reports);
    let withheld = status != Status::Clean && args.output.output.as_os_str() != "-";
    if args.diff && !withheld {
        files::write(
            &args.output.output,
            unified_diff(&sources[file].name, input.text, &text.to_string()),
        )?;
    } else if !withheld {
        files::write(&args.output.output, text)?;
    }
    if args.json {
        report::remark(report::json(&Report {
            stats,
            findings: findings::entries(&reports, sources),
        }));
        return Ok(status);
    }
    findings::texts(&reports, sources).into_iter().for_each(report::remark);
    if args.stats {
        let RepairStats { functions_changed, findings_mended, instructions_added } = stats;
        report::remark(format_args!(
            "functions changed: {functions_changed}\nfindings mended: {findings_mended}\ninstructions added: {instructions_added}\n"
        ));
    }
    if withheld {
        report::remark(format_args!(
            "satcomb: note: {} is not written\n",
            args.output.output.display()
        ));
    }
    Ok(status)
}
