//! The command line: the only code, with the language server, that touches files or the terminal.
//!
//! Each command is a module with an `Args` and a `run`. Results go to standard output and
//! diagnostics to standard error.

mod export;
mod files;
mod findings;
mod options;
mod report;

mod check;
mod completions;
mod explain;
mod fmt;
mod lsp;
mod opt;
mod prove;
mod repair;
mod triage;
mod validate;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::{CommandFactory, Parser};

use crate::source::{Diagnostic, Sources};

/// A rule engine for compiler back ends: combine, prove, validate and repair.
#[derive(Debug, Parser)]
#[command(name = "satcomb", version, after_help = EXIT_STATUS)]
struct Cli {
    #[command(subcommand)]
    command: Command,

    /// Use N threads [default: one for each core]
    #[arg(short, long, value_name = "N", global = true, display_order = 100)]
    #[arg(value_parser = clap::value_parser!(u16).range(1..=1024))]
    jobs: Option<u16>,
}

const EXIT_STATUS: &str = "\
Exit status: 0 done, clean or proved; 1 a finding; 2 wrong usage or unreadable input; 3 undecided.
Long options take one dash or two, as in -mcpu=NAME.";

#[derive(Debug, clap::Subcommand)]
enum Command {
    Opt(opt::Args),
    Prove(prove::Args),
    Explain(explain::Args),
    Validate(validate::Args),
    Repair(repair::Args),
    Check(check::Args),
    Triage(triage::Args),
    Export(export::Args),
    Fmt(fmt::Args),
    Lsp(lsp::Args),
    Completions(completions::Args),
}

impl Command {
    fn run(self, sources: &mut Sources) -> Outcome {
        match self {
            Command::Opt(args) => opt::run(args, sources),
            Command::Prove(args) => prove::run(args, sources),
            Command::Explain(args) => explain::run(args, sources),
            Command::Validate(args) => validate::run(args, sources),
            Command::Repair(args) => repair::run(args, sources),
            Command::Check(args) => check::run(&args, sources),
            Command::Triage(args) => triage::run(&args, sources),
            Command::Export(args) => export::run(args, sources),
            Command::Fmt(args) => fmt::run(&args, sources),
            Command::Lsp(args) => lsp::run(&args),
            Command::Completions(args) => completions::run(&args),
        }
    }
}

/// How a command that ran to its end came out. Of several, the greatest counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Status {
    #[default]
    Clean,
    Undecided,
    Finding,
}

/// Why a command stopped early.
#[derive(Debug)]
enum Stop {
    /// Wrong usage or unreadable input.
    Errors(Vec<Diagnostic>),
    /// An option such as `-mcpu=help` has been answered, and there is nothing more to do.
    Answered,
}

type Outcome = Result<Status, Stop>;

impl From<Diagnostic> for Stop {
    fn from(error: Diagnostic) -> Stop {
        Stop::Errors(vec![error])
    }
}

impl From<Vec<Diagnostic>> for Stop {
    fn from(errors: Vec<Diagnostic>) -> Stop {
        Stop::Errors(errors)
    }
}

pub fn main() -> ExitCode {
    let cli = Cli::parse_from(with_two_dashes(std::env::args_os()));
    let mut sources = Sources::default();
    let outcome = start_threads(cli.jobs).and_then(|()| cli.command.run(&mut sources));
    ExitCode::from(match outcome {
        Ok(Status::Clean) | Err(Stop::Answered) => 0,
        Ok(Status::Finding) => 1,
        Ok(Status::Undecided) => 3,
        Err(Stop::Errors(errors)) => {
            report::diagnostics(&errors, &sources);
            2
        }
    })
}

fn start_threads(jobs: Option<u16>) -> Result<(), Stop> {
    let Some(jobs) = jobs else { return Ok(()) };
    let pool = rayon::ThreadPoolBuilder::new().num_threads(jobs.into()).use_current_thread();
    let failed = |error| Diagnostic::error(None, format!("cannot start {jobs} threads: {error}"));
    Ok(pool.build_global().map_err(failed)?)
}

/// LLVM's tools take `-name` for `--name`, and clap does not.
fn with_two_dashes(arguments: impl Iterator<Item = OsString>) -> Vec<OsString> {
    let command = Cli::command();
    let options =
        command.get_subcommands().chain([&command]).flat_map(clap::Command::get_arguments);
    let names: Vec<_> =
        options.filter_map(clap::Arg::get_long).chain(["help", "version"]).collect();
    let mut past_options = false;
    let respell = |argument: OsString| {
        past_options |= argument == "--";
        let name = argument.to_str().and_then(|text| text.strip_prefix('-')?.split('=').next());
        if !past_options && name.is_some_and(|name| names.contains(&name)) {
            ["-".into(), argument].into_iter().collect()
        } else {
            argument
        }
    };
    arguments.map(respell).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn options_are_consistent() {
        Cli::command().debug_assert();
    }
}
