//! `satcomb fmt`

use std::path::PathBuf;

use super::options::OutputArgs;
use super::{Outcome, Status, Stop, files};
use crate::formats::unified_diff;
use crate::lang::syntax;
use crate::source::Sources;

/// Lay out rules in the standard way, keeping comments and line breaks
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Examples:\n  satcomb fmt -i my.rules\n  satcomb fmt --check rules/*/*.rules"
)]
pub struct Args {
    /// The files to format, or - for standard input
    #[arg(value_name = "RULES", default_value = "-", hide_default_value = true)]
    files: Vec<PathBuf>,

    #[command(flatten)]
    output: OutputArgs,

    /// Replace each file that changes
    #[arg(short, long, conflicts_with = "output")]
    in_place: bool,

    /// Print what would change, as a diff, and exit with 1 if anything would
    #[arg(long, conflicts_with = "in_place")]
    check: bool,
}

pub fn run(args: &Args, sources: &mut Sources) -> Outcome {
    let (mut formatted, mut errors) = (Vec::new(), Vec::new());
    for path in &args.files {
        let file = files::read(path, sources)?;
        match syntax::format(file, &sources[file].text) {
            Ok(text) => formatted.push((path, file, text)),
            Err(problems) => errors.extend(problems),
        }
    }
    if !errors.is_empty() {
        return Err(Stop::Errors(errors));
    }
    let mut output = String::new();
    for (path, file, text) in formatted {
        let source = &sources[file];
        if args.check {
            output.extend(
                (text != source.text)
                    .then(|| unified_diff(&source.name, &source.text, &text).to_string()),
            );
        } else if !args.in_place || path == "-" {
            output += &text;
        } else if text != source.text {
            files::write(path, text)?;
        }
    }
    files::write(&args.output.output, &output)?;
    Ok(if args.check && !output.is_empty() { Status::Finding } else { Status::Clean })
}
