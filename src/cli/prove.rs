//! `satcomb prove`

use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::time::Duration;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use itertools::Itertools;

use super::options::{RuleArgs, TargetArgs};
use super::{Outcome, Status, Stop, files, report};
use crate::driver::prove::{self, Answer, Property, ProveOptions, ProveReport, Subject};
use crate::float::{DenormalMode, NszReading};
use crate::lang::library::Part;
use crate::prove::Cancel;
use crate::prove::certificate::Certificate;
use crate::prove::soundness::SmtQuery;
use crate::prove::termination::ari;
use crate::source::{Diagnostic, FileId, Severity, Sources, Span};

/// Prove that rules stop and are sound, or show the input on which they are not
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  satcomb prove my.rules
  satcomb prove --only=termination --emit-reproducer hang.ll my.rules
  satcomb prove --certificate proof.json my.rules && satcomb prove --recheck proof.json my.rules")]
pub struct Args {
    /// Rule files, with what they include, or one .ari file [default: the built-in library]
    #[arg(value_name = "RULES")]
    files: Vec<PathBuf>,

    /// Prove only these properties
    #[arg(long, value_name = "PROPERTY,...", value_delimiter = ',')]
    only: Vec<Property>,

    /// Answer "unknown" for what is not settled after this long
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<Duration>,

    /// Write the proofs of termination and saturation to FILE, as JSON
    #[arg(long, value_name = "FILE")]
    certificate: Option<PathBuf>,

    /// Check the certificate in FILE against the rules, with no search
    #[arg(long, value_name = "FILE", conflicts_with_all = ["certificate", "emit_reproducer"])]
    recheck: Option<PathBuf>,

    /// Write the input that loops to FILE, as LLVM IR
    #[arg(long, value_name = "FILE")]
    emit_reproducer: Option<PathBuf>,

    /// The denormal mode in which to prove a rule that states none
    #[arg(long, value_name = "MODE", default_value_t)]
    #[arg(value_parser = one_of::<DenormalMode>(&["ieee", "preserve-sign", "positive-zero", "dynamic"]))]
    denormals: DenormalMode,

    /// Whether nsz frees the sign of a zero result, as in llc 22, or only of zero operands
    #[arg(long, value_name = "READING", default_value_t)]
    #[arg(value_parser = one_of::<NszReading>(&["result", "operands"]))]
    nsz: NszReading,

    /// Write the soundness of each rule to DIR, as SMT-LIB queries for an outside solver
    #[arg(long, value_name = "DIR")]
    emit_smtlib: Option<PathBuf>,

    /// Give the report as JSON
    #[arg(long)]
    json: bool,

    #[command(flatten, next_help_heading = "Target [default: every cpu that the rules declare]")]
    target: TargetArgs,

    #[command(flatten)]
    rules: RuleArgs,
}

fn one_of<T>(names: &'static [&'static str]) -> impl TypedValueParser<Value = T>
where
    T: FromStr<Err = strum::ParseError> + Clone + Send + Sync + 'static,
{
    PossibleValuesParser::new(names).try_map(|name| name.parse::<T>())
}

fn seconds(text: &str) -> Result<Duration, String> {
    let duration = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration
        .filter(|it| !it.is_zero())
        .ok_or_else(|| "expected a number of seconds above 0".to_owned())
}

pub fn run(args: Args, sources: &mut Sources) -> Outcome {
    let cancel = Cancel::default();
    if let Some(timeout) = args.timeout {
        let cancel = cancel.clone();
        std::thread::spawn(move || {
            std::thread::sleep(timeout);
            cancel.set();
        });
    }
    let named: Vec<_> = args.files.iter().map(|path| files::read(path, sources)).try_collect()?;
    if let Some(&file) = named.iter().find(|&&file| is_ari(file, sources)) {
        if named.len() > 1 || args.only.iter().any(|&property| property != Property::Termination) {
            return Err(Diagnostic::error(
                None,
                "an .ari file is proved by itself, and only for termination",
            )
            .into());
        }
        let problem = ari::parse(file, &sources[file].text)?;
        return args.answer(Subject::System(&problem), cancel, sources);
    }
    let rules = args.rules.load_named(&named, &[Part::Combine, Part::Mir], sources)?;
    let subtargets = args.target.subtargets(&rules)?;
    args.answer(Subject::Rules(&rules, &subtargets), cancel, sources)
}

/// No rule file begins with a parenthesis or a semicolon.
fn is_ari(file: FileId, sources: &Sources) -> bool {
    let file = &sources[file];
    file.name.ends_with(".ari")
        || file.text.trim_start_matches('\u{feff}').trim_start().starts_with([';', '('])
}

impl Args {
    fn answer(&self, subject: Subject, cancel: Cancel, sources: &mut Sources) -> Outcome {
        if let Some(path) = &self.recheck {
            return self.recheck(subject, path, sources);
        }
        let (only, denormals, nsz) = (self.only.clone(), self.denormals, self.nsz);
        let options = ProveOptions { only, denormals, nsz, cancel };
        if let (Some(folder), Subject::Rules(rules, subtargets)) = (&self.emit_smtlib, subject) {
            write_queries(folder, prove::smt_queries(rules, subtargets, &options), sources)?;
        }
        let found = prove::prove(subject, sources, &options);
        files::print(if self.json { report::json(&found) } else { found.to_string() })?;
        self.write_files(&found, sources)?;
        Ok(match found.answer() {
            Answer::Proved => Status::Clean,
            Answer::Unknown => Status::Undecided,
            Answer::Loops | Answer::Refuted => Status::Finding,
        })
    }

    fn write_files(&self, found: &ProveReport, sources: &Sources) -> Result<(), Stop> {
        let certificate = if found.certificate.is_empty() {
            Err("neither termination nor saturation was proved".to_owned())
        } else {
            Ok(report::json(&found.certificate))
        };
        let first_loop = found.termination.iter().flat_map(|verdict| &verdict.loops).next();
        let reproducer = first_loop
            .map_or(Err("no loop of combine rules was found".to_owned()), |it| {
                it.reproducer.clone()
            });
        for (path, text) in [(&self.certificate, certificate), (&self.emit_reproducer, reproducer)]
        {
            match (path, text) {
                (Some(path), Ok(text)) => files::write(path, text)?,
                (Some(path), Err(reason)) => {
                    let message = format!("`{}` was not written, since {reason}", path.display());
                    report::diagnostics(&[Diagnostic::new(Severity::Note, None, message)], sources);
                }
                (None, _) => {}
            }
        }
        Ok(())
    }

    fn recheck(&self, subject: Subject, path: &Path, sources: &mut Sources) -> Outcome {
        let file = files::read(path, sources)?;
        let result = prove::recheck(subject, &read_certificate(file, sources)?, &self.only);
        files::print(match &result {
            Ok(proved) if self.json => {
                report::json(&serde_json::json!({ "accepted": true, "proves": proved }))
            }
            Err(refusal) if self.json => report::json(
                &serde_json::json!({ "accepted": false, "reason": refusal.to_string() }),
            ),
            Ok(proved) => proved
                .iter()
                .map(|it| format!("{}: proved, by the certificate\n", <&str>::from(it)))
                .collect(),
            Err(refusal) => format!("certificate refused: {refusal}\n"),
        })?;
        Ok(if result.is_ok() { Status::Clean } else { Status::Finding })
    }
}

fn write_queries(
    folder: &Path,
    (queries, lacking): (Vec<SmtQuery>, Vec<&str>),
    sources: &Sources,
) -> Result<(), Diagnostic> {
    std::fs::create_dir_all(folder).map_err(|error| {
        Diagnostic::error(None, format!("cannot create `{}`: {error}", folder.display()))
    })?;
    for query in queries {
        files::write(&folder.join(format!("{}.smt2", query.name)), query.text)?;
    }
    if !lacking.is_empty() {
        let message = format!("SMT-LIB's floats cannot express {}", lacking.join(", "));
        report::diagnostics(&[Diagnostic::new(Severity::Note, None, message)], sources);
    }
    Ok(())
}

fn read_certificate(file: FileId, sources: &Sources) -> Result<Certificate, Diagnostic> {
    let whole = &sources[file].text;
    let text = whole.trim_start_matches('\u{feff}');
    serde_json::from_str(text).map_err(|error| {
        let line_start: usize =
            text.split_inclusive('\n').take(error.line().saturating_sub(1)).map(str::len).sum();
        let at = whole.floor_char_boundary(
            whole.len() - text.len() + line_start + error.column().saturating_sub(1),
        );
        let message = error.to_string();
        let cause = message.rsplit_once(" at line ").map_or(message.as_str(), |(cause, _)| cause);
        Diagnostic::error(Span::new(file, at..at), format!("this is not a certificate: {cause}"))
    })
}
