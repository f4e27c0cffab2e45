//! `satcomb check`

use std::path::PathBuf;

use itertools::Itertools;

use super::{Outcome, Status, files, report};
use crate::driver;
use crate::lang::Program;
use crate::lang::library::{self, Part};
use crate::source::{Severity, Sources, Span};

/// Find errors and lints in rules, and run their inline tests
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  satcomb check my.rules")]
pub struct Args {
    /// The files to check, with what they include [default: the built-in library]
    #[arg(value_name = "RULES")]
    files: Vec<PathBuf>,

    /// Check the files on top of the built-in library, as `opt --rules` would run them
    #[arg(long)]
    with_builtin_rules: bool,
}

pub fn run(args: Args, sources: &mut Sources) -> Outcome {
    let own: Vec<_> = args.files.iter().map(|path| files::read(path, sources)).try_collect()?;
    let mut disk = files::Disk;
    let mut program = Program::new(sources, &mut disk);
    if own.is_empty() || args.with_builtin_rules {
        program.add_library(Part::ALL);
    }
    for &file in &own {
        program.add_file(file);
    }
    let rules = program.compile()?;
    let wanted =
        |span: Span| own.is_empty() || !sources[span.file].name.starts_with(library::PREFIX);
    let found = driver::check(&rules, wanted);
    report::diagnostics(&found.diagnostics, sources);
    files::print(format_args!("{} passed, {} failed\n", found.passed, found.failed))?;
    Ok(if found.count(Severity::Error) > 0 { Status::Finding } else { Status::Clean })
}
