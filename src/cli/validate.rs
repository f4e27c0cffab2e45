//! `satcomb validate`

use std::path::PathBuf;

use itertools::Itertools;
use rayon::prelude::*;

use super::options::{RuleArgs, TargetArgs};
use super::{Outcome, Stop, files, findings, report};
use crate::driver::{self, Input, Machines};
use crate::formats::DumpFormat;
use crate::lang::library::Part;
use crate::source::Sources;

/// Run the validation rules on machine IR or assembly
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The dumps to check, or - for standard input
    #[arg(default_value = "-", hide_default_value = true)]
    files: Vec<PathBuf>,

    /// Also check that each dump is a legal rewrite of OLD
    #[arg(long, value_name = "OLD")]
    against: Option<PathBuf>,

    /// The kind of dump [default: told from its extension or its text]
    #[arg(long, value_name = "KIND")]
    format: Option<DumpFormat>,

    /// Print the findings as JSON, on standard output
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    target: TargetArgs,

    #[command(flatten)]
    rules: RuleArgs,
}

const EXAMPLES: &str = "\
Examples:
  satcomb validate build/*.mir
  satcomb validate after.mir --against before.mir";

#[derive(serde::Serialize)]
struct Report<'a> {
    functions: usize,
    findings: Vec<findings::Entry<'a>>,
}

/// A file that cannot be read does not keep the others from being checked.
pub fn run(args: Args, sources: &mut Sources) -> Outcome {
    let rules = args.rules.load_parts(&[Part::Machine], sources)?;
    let targets = args.target.resolve(&rules)?;
    let old = args.against.as_ref().map(|path| files::read(path, sources)).transpose()?;
    let loaded = args.files.iter().map(|path| files::read(path, sources)).collect_vec();
    let sources = &*sources;
    let old = old.map(|file| Input::new(sources, file, args.format)).transpose()?;
    let machines = Machines::new(&rules, &targets);
    let check = |file: &Result<_, _>| {
        let input = file.clone().and_then(|file| Input::new(sources, file, args.format));
        driver::validate(&machines, input.map_err(|error| vec![error])?, old)
    };
    let outcomes: Vec<_> = match &loaded[..] {
        [only] => vec![check(only)],
        several => several.par_iter().map(check).collect(),
    };
    let (reports, errors): (Vec<_>, Vec<_>) = outcomes.into_iter().partition_result();
    let reports = reports.into_iter().flatten().collect_vec();
    if args.json {
        files::print(report::json(&Report {
            functions: reports.len(),
            findings: findings::entries(&reports, sources),
        }))?;
    } else {
        findings::texts(&reports, sources).into_iter().for_each(report::remark);
    }
    if errors.is_empty() {
        Ok(findings::status(&reports))
    } else {
        Err(Stop::Errors(errors.concat()))
    }
}
