//! Runs passes over a dump, one after another.

use super::combine::{EngineKind, FunctionReport, Runaway, combine};
use super::motion::{self, Motion};
use super::{Input, Targets};
use crate::formats::{DumpFormat, Patch, Spliced};
use crate::lang::library::Part;
use crate::source::{Diagnostic, FileId, Sources};

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Pass {
    /// Apply the combine rules, and keep what is cheapest
    Combine,
    /// Move instructions of SSA MIR down to the blocks that need them
    Sink,
    /// Form dual-issue pairs in MIR after register allocation
    Pair,
    /// Read the dump and change nothing
    None,
}

impl Pass {
    /// The parts of the built-in library that the pass needs for a kind of dump.
    pub fn parts(self, format: DumpFormat) -> &'static [Part] {
        match (self, format) {
            (Pass::Combine, DumpFormat::Mir | DumpFormat::Expr) => &[Part::Combine, Part::Mir],
            (Pass::Combine, _) | (Pass::None, DumpFormat::Expr) => &[Part::Combine],
            (Pass::Sink | Pass::Pair, _) => &[Part::Machine],
            (Pass::None, _) => &[],
        }
    }
}

#[derive(Clone, Debug)]
pub struct OptOptions {
    pub passes: Vec<Pass>,
    /// If absent, it is told from the file.
    pub format: Option<DumpFormat>,
    pub engine: EngineKind,
    pub combine: crate::combine::Options,
}

impl Default for OptOptions {
    fn default() -> Self {
        let combine = crate::combine::Options::default();
        OptOptions {
            passes: vec![Pass::Combine],
            format: None,
            engine: EngineKind::default(),
            combine,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Optimized<'a> {
    pub text: Spliced<'a>,
    /// What the user should know, such as why a function was left alone.
    pub notes: Vec<Diagnostic>,
    /// One for each function in which the combiner found an operator, or that it had to skip.
    pub functions: Vec<FunctionReport>,
    /// The functions on which the greedy combiner did not stop. They are left as they were.
    pub runaways: Vec<Runaway>,
    /// Where the spans of notes and reports lie.
    pub sources: &'a Sources,
}

/// What one pass makes of its input.
#[derive(Default)]
pub(super) struct PassOutput {
    pub patches: Vec<Patch>,
    pub runaways: Vec<Runaway>,
    pub notes: Vec<Diagnostic>,
    pub functions: Vec<FunctionReport>,
}

/// Rewrites a dump. Each pass after the first reads the output of the last, which is added to `sources`.
pub fn opt<'a>(
    sources: &'a mut Sources,
    mut file: FileId,
    targets: &Targets,
    options: &OptOptions,
) -> Result<Optimized<'a>, Vec<Diagnostic>> {
    let format = Input::new(sources, file, options.format).map_err(|error| vec![error])?.format;
    let mut all = PassOutput::default();
    for &pass in &options.passes {
        if !all.patches.is_empty() {
            let text = Spliced::new(&sources[file].text, all.patches).to_string();
            file = sources.add(format!("{} (rewritten)", sources[file].name), text);
        }
        let output =
            run(pass, Input { file, text: &sources[file].text, format }, targets, options)?;
        all.patches = output.patches;
        all.notes.extend(output.notes);
        all.runaways.extend(output.runaways);
        all.functions.extend(output.functions);
    }
    let text = Spliced::new(&sources[file].text, all.patches);
    Ok(Optimized {
        text,
        notes: all.notes,
        functions: all.functions,
        runaways: all.runaways,
        sources,
    })
}

fn run(
    pass: Pass,
    input: Input,
    targets: &Targets,
    options: &OptOptions,
) -> Result<PassOutput, Vec<Diagnostic>> {
    match pass {
        Pass::Combine => combine(input, targets, options.engine, &options.combine),
        Pass::Sink => motion::run(Motion::Sink, input, targets),
        Pass::Pair => motion::run(Motion::Pair, input, targets),
        Pass::None => input.check(targets.rules()).map(|()| PassOutput::default()),
    }
}
