//! `satcomb completions`

use clap::CommandFactory;

use super::{Cli, Outcome, Status, files};

/// Print a script that teaches a shell to complete satcomb's commands and options
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Example:
  satcomb completions bash > ~/.local/share/bash-completion/completions/satcomb")]
pub struct Args {
    shell: clap_complete::Shell,
}

pub fn run(args: &Args) -> Outcome {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "satcomb", &mut script);
    files::print(String::from_utf8_lossy(&script))?;
    Ok(Status::Clean)
}
