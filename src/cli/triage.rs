//! `satcomb triage`

use std::path::PathBuf;

use super::options::{RuleArgs, TargetArgs};
use super::{Outcome, Status, files, report};
use crate::driver;
use crate::lang::library::Part;
use crate::source::Sources;
use crate::triage::Verdict;

/// Find the cycle in the debug log of a hung compile
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  satcomb triage hang.log
  timeout 10 llc -debug-only=dagcombine hang.ll 2>&1 | satcomb triage --rules my-patch.rules")]
pub struct Args {
    /// What llc -debug or -debug-only=dagcombine printed, or - for standard input
    #[arg(default_value = "-", hide_default_value = true)]
    log: PathBuf,

    /// Give the report as JSON
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    target: TargetArgs,

    #[command(flatten)]
    rules: RuleArgs,
}

pub fn run(args: &Args, sources: &mut Sources) -> Outcome {
    let rules = args.rules.with_model().load_parts(&[Part::Combine], sources)?;
    let targets = args.target.resolve(&rules)?;
    let triaged = files::stream(&args.log, |log| driver::triage(log, &targets, sources))?;
    if args.json {
        files::print(report::json(&triaged))?;
    } else {
        files::print(&triaged)?;
    }
    Ok(match triaged.verdict {
        Verdict::Loop { .. } | Verdict::Aperiodic { .. } | Verdict::Revisits { .. } => {
            Status::Finding
        }
        Verdict::NoLoop { .. } => Status::Clean,
        Verdict::NoTrace => Status::Undecided,
    })
}
