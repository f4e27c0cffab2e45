//! `satcomb check`

use std::path::PathBuf;

use itertools::Itertools;
use rustc_hash::FxHashSet;
use serde_json::json;

use super::options::TargetArgs;
use super::{Outcome, Status, Stop, files, report};
use crate::driver::{self, CheckReport, Coverage};
use crate::lang::library::{self, Part};
use crate::lang::{Program, RuleSet};
use crate::source::{Diagnostic, FileId, Severity, Sources, Span};

/// Find errors and lints in rules, and run their inline tests
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  satcomb check my.rules
  satcomb check -mcpu=gfx1030 --coverage kernels/*.ll")]
pub struct Args {
    /// The files to check, with what they include [default: the built-in library]
    #[arg(value_name = "RULES")]
    files: Vec<PathBuf>,

    /// Check the files on top of the built-in library, as `opt --rules` runs them
    #[arg(long)]
    with_builtin_rules: bool,

    /// Exit with 1 if there is a lint
    #[arg(long)]
    deny_warnings: bool,

    /// List the rules that fire on these dumps, and those that never do
    #[arg(long, value_name = "DUMP", num_args = 1.., conflicts_with = "deny_warnings")]
    coverage: Vec<PathBuf>,

    /// Give the report as JSON
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    target: TargetArgs,
}

pub fn run(args: &Args, sources: &mut Sources) -> Outcome {
    let own: Vec<_> = args.files.iter().map(|path| files::read(path, sources)).try_collect()?;
    let rules = match args.compile(&own, sources) {
        Err(diagnostics) if args.json => {
            print_json(&CheckReport { diagnostics, ..CheckReport::default() }, sources)?;
            return Err(Stop::Errors(Vec::new()));
        }
        compiled => compiled?,
    };
    let targets = args.target.resolve(&rules)?;
    let is_own =
        |file: &FileId| own.is_empty() || !sources[*file].name.starts_with(library::PREFIX);
    let checked: FxHashSet<_> = sources.ids().filter(is_own).collect();
    let wanted = |span: Span| checked.contains(&span.file);
    if args.coverage.is_empty() {
        return args.report(&driver::check(&rules, wanted), sources);
    }
    let dumps: Vec<_> =
        args.coverage.iter().map(|path| files::read(path, sources)).try_collect()?;
    let coverage = Coverage::measure(sources, &dumps, &targets, wanted)?;
    files::print(if args.json { report::json(&coverage) } else { coverage.to_string() })?;
    Ok(Status::Clean)
}

impl Args {
    fn compile(&self, own: &[FileId], sources: &mut Sources) -> Result<RuleSet, Vec<Diagnostic>> {
        let mut disk = files::Disk;
        let mut program = Program::new(sources, &mut disk);
        if own.is_empty() || self.with_builtin_rules {
            program.add_library(Part::ALL);
        }
        own.iter().fold(&mut program, |program, &file| program.add_file(file)).compile()
    }

    fn report(&self, found: &CheckReport, sources: &Sources) -> Outcome {
        let (errors, warnings) = (found.count(Severity::Error), found.count(Severity::Warning));
        if self.json {
            print_json(found, sources)?;
        } else {
            report::diagnostics(&found.diagnostics, sources);
            let counts = [(errors, "error"), (warnings, "warning")]
                .into_iter()
                .filter(|&(count, _)| count > 0);
            let counts = counts.format_with("", |(count, noun), write| {
                write(&format_args!("; {count} {noun}{}", if count == 1 { "" } else { "s" }))
            });
            files::print(format!(
                "tests: {} passed, {} failed{counts}\n",
                found.passed, found.failed
            ))?;
        }
        Ok(if errors > 0 || (self.deny_warnings && warnings > 0) {
            Status::Finding
        } else {
            Status::Clean
        })
    }
}

fn print_json(found: &CheckReport, sources: &Sources) -> Result<(), Diagnostic> {
    let diagnostics = found.diagnostics.iter().map(|it| it.to_json(sources)).collect_vec();
    let tests = json!({ "passed": found.passed, "failed": found.failed });
    files::print(report::json(&json!({ "tests": tests, "diagnostics": diagnostics })))
}
