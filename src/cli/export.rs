//! `satcomb export`

use std::path::PathBuf;

use itertools::Itertools;

use super::options::{OutputArgs, TargetArgs};
use super::{Outcome, Status, Stop, files, report};
use crate::driver::{self, ExportFormat, ExportOptions};
use crate::ir::TargetHint;
use crate::lang::Program;
use crate::lang::library::{self, Part};
use crate::source::{Severity, Sources, Span};

/// Write proved rules as TableGen, or their tests for lit
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  satcomb export --to=gisel my.rules -o MyCombines.td
  satcomb export --to=lit -mcpu=gfx1030 my.rules -o my-combine.ll")]
pub struct Args {
    /// Rule files, with what they include [default: the built-in combines]
    #[arg(value_name = "RULES")]
    files: Vec<PathBuf>,

    /// What to write
    #[arg(long, value_name = "FORMAT")]
    to: ExportFormat,

    /// Write only the rule called NAME, or only its tests
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    rule: Vec<String>,

    /// Add a target and a combiner called SatcombCombiner, so that llvm-tblgen takes the file by itself
    #[arg(long)]
    standalone: bool,

    #[command(flatten)]
    output: OutputArgs,

    #[command(flatten)]
    target: TargetArgs,
}

pub fn run(args: Args, sources: &mut Sources) -> Outcome {
    let own: Vec<_> = args.files.iter().map(|path| files::read(path, sources)).try_collect()?;
    let mut disk = files::Disk;
    let mut program = Program::new(sources, &mut disk);
    program.add_library(if own.is_empty() {
        &[Part::Combine, Part::Tests]
    } else {
        &[Part::Target]
    });
    for &file in &own {
        program.add_file(file);
    }
    let rules = program.compile().map_err(Stop::Errors)?;
    let subtarget = args.target.resolve(&rules)?.choose(&TargetHint::default()).subtarget;
    let options =
        ExportOptions { format: args.to, only: args.rule, standalone: args.standalone, subtarget };
    let wanted =
        |span: Span| own.is_empty() || !sources[span.file].name.starts_with(library::PREFIX);
    let exported = driver::export(&rules, sources, wanted, &options)?;
    report::diagnostics(&exported.refusals, sources);
    let is_refused = exported.refusals.iter().any(|refusal| refusal.severity == Severity::Error);
    // A file is replaced only on success. What could be written still goes to standard output.
    if !is_refused || args.output.output.as_os_str() == "-" {
        files::write(&args.output.output, &exported.text)?;
    }
    Ok(if is_refused { Status::Finding } else { Status::Clean })
}
