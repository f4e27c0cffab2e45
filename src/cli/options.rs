//! The groups of options that commands share.

use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use itertools::Itertools;

use super::{Stop, files};
use crate::combine::{self, Extraction};
use crate::driver::{self, Input, Targets};
use crate::float::NszReading;
use crate::formats::DumpFormat;
use crate::ir::TargetHint;
use crate::lang::library::Part;
use crate::lang::{Program, RuleSet, Subtarget};
use crate::source::{FileId, Sources, Symbol};

#[derive(Debug, clap::Args)]
pub struct InputArgs {
    /// The dump to read, or - for standard input
    #[arg(default_value = "-", hide_default_value = true)]
    pub file: PathBuf,

    /// The kind of dump [default: told from its extension or its text]
    #[arg(long, value_name = "KIND")]
    pub format: Option<DumpFormat>,
}

/// A dump, or an expression given on the command line.
#[derive(Debug, clap::Args)]
pub struct SubjectArgs {
    #[command(flatten)]
    input: InputArgs,

    /// Take an expression in place of a file
    #[arg(short, long, value_name = "EXPR", conflicts_with_all = ["file", "format"])]
    expression: Option<String>,
}

impl SubjectArgs {
    pub fn read(&self, sources: &mut Sources) -> Result<(FileId, DumpFormat), Stop> {
        if let Some(text) = &self.expression {
            let file = sources.add("<expression>", format!("{}\n", text.trim_end()));
            return Ok((file, DumpFormat::Expr));
        }
        let file = files::read(&self.input.file, sources)?;
        Ok((file, Input::new(sources, file, self.input.format)?.format))
    }
}

#[derive(Debug, clap::Args)]
pub struct OutputArgs {
    /// Write to FILE, which is replaced only on success [default: standard output]
    #[arg(short, long, value_name = "FILE", default_value = "-", hide_default_value = true)]
    pub output: PathBuf,
}

#[derive(Debug, clap::Args)]
pub struct CombineArgs {
    /// How to pick the cheapest forms
    #[arg(long, value_name = "METHOD", default_value = "fast")]
    extract: Extract,

    /// Whether nsz frees the sign of a zero result, as in llc 22, or only of zero operands
    #[arg(long, value_name = "READING", default_value_t)]
    #[arg(value_parser = PossibleValuesParser::new(["result", "operands"]).try_map(|name| name.parse::<NszReading>()))]
    nsz: NszReading,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Extract {
    /// Greedily, with local improvement
    Fast,
    /// By a search for the optimum, which says whether it finished
    Exact,
}

impl CombineArgs {
    pub fn options(&self) -> combine::Options {
        let extraction = match self.extract {
            Extract::Fast => Extraction::Fast,
            Extract::Exact => Extraction::Exact,
        };
        combine::Options { extraction, nsz: self.nsz, ..combine::Options::default() }
    }
}

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Target (for what the dump does not say)")]
pub struct TargetArgs {
    /// The target triple
    #[arg(long, value_name = "TRIPLE")]
    mtriple: Option<String>,

    /// The cpu, which is enough to name the target; -mcpu=help lists them
    #[arg(long, value_name = "CPU")]
    mcpu: Option<String>,

    /// Features to turn on or off
    #[arg(long, value_name = "+A,-B", allow_hyphen_values = true)]
    mattr: Vec<String>,
}

impl TargetArgs {
    /// The subtarget that the options name, all of the target that they name, or else all.
    pub fn subtargets(&self, rules: &RuleSet) -> Result<Vec<Subtarget>, Stop> {
        Ok(self.resolve(rules)?.subtargets())
    }

    /// Answers `-mcpu=help`. A command that reads its input ahead of the rules calls this first.
    pub fn answer_help(&self, rules: &RuleArgs, sources: &mut Sources) -> Result<(), Stop> {
        if self.asks_for_help() {
            self.resolve(&rules.load_parts(&[], sources)?)?;
        }
        Ok(())
    }

    fn asks_for_help(&self) -> bool {
        self.mcpu.iter().chain(&self.mattr).any(|name| name == "help")
    }

    /// Checks the options against the rules, or answers `-mcpu=help`.
    pub fn resolve<'a>(&self, rules: &'a RuleSet) -> Result<Targets<'a>, Stop> {
        let triple = self.mtriple.as_ref().map(Symbol::from);
        if self.asks_for_help() {
            files::print(driver::target_help(rules, triple)?)?;
            return Err(Stop::Answered);
        }
        let cpu = self.mcpu.as_ref().map(Symbol::from);
        let features = Some(self.mattr.join(",").into());
        Ok(Targets::new(rules, &TargetHint { triple, cpu, features })?)
    }
}

#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Rules")]
pub struct RuleArgs {
    /// Add the rules in FILE to the built-in library
    #[arg(long, value_name = "FILE")]
    rules: Vec<PathBuf>,

    /// Leave out the built-in library
    #[arg(long)]
    no_builtin_rules: bool,

    /// Use the model of LLVM's own float combines, in place of the library's
    #[arg(long)]
    pub with_llvm: bool,

    /// Leave out the rule or check called NAME
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    disable_rule: Vec<String>,

    /// Turn on the optional check called NAME
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    enable_rule: Vec<String>,
}

impl RuleArgs {
    /// The same options, for a command to which the model of LLVM is part of the library.
    pub fn with_model(&self) -> RuleArgs {
        RuleArgs { with_llvm: self.with_llvm || !self.no_builtin_rules, ..self.clone() }
    }

    /// The rules that the options ask for, with these parts of the library.
    pub fn load_parts(&self, parts: &[Part], sources: &mut Sources) -> Result<RuleSet, Stop> {
        self.load_where(&[], parts, |_, _| true, sources)
    }

    /// The same, but files that are `named` take the place of the library.
    pub fn load_named(
        &self,
        named: &[FileId],
        parts: &[Part],
        sources: &mut Sources,
    ) -> Result<RuleSet, Stop> {
        self.load_where(named, &self.beside_model(parts), |_, _| true, sources)
    }

    /// The same, but without the targets that neither the options nor the dump can be about.
    pub fn load_for(
        &self,
        parts: &[Part],
        target: &TargetArgs,
        dump: FileId,
        sources: &mut Sources,
    ) -> Result<RuleSet, Stop> {
        /// Beyond this, searching the dump saves less than it takes.
        const SMALL: usize = 1 << 16;

        let names_rules =
            !(self.rules.is_empty() && self.disable_rule.is_empty() && self.enable_rule.is_empty());
        // An expression may name any target's operators.
        let is_expression =
            DumpFormat::detect(&sources[dump].name, &sources[dump].text) == Some(DumpFormat::Expr);
        let mentioned = |name: &str, sources: &Sources| {
            let mut texts = target
                .mtriple
                .iter()
                .chain(&target.mcpu)
                .map(String::as_str)
                .chain([&*sources[dump].text]);
            names_rules
                || is_expression
                || texts.any(|text| text.len() > SMALL || text.contains(name))
        };
        self.load_where(&[], &self.beside_model(parts), mentioned, sources)
    }

    /// The model of LLVM's combines takes the place of the library's.
    fn beside_model(&self, parts: &[Part]) -> Vec<Part> {
        let is_replaced = |part: &Part| self.with_llvm && matches!(part, Part::Combine | Part::Mir);
        parts.iter().copied().filter(|part| !is_replaced(part)).collect()
    }

    fn load_where(
        &self,
        named: &[FileId],
        parts: &[Part],
        mentioned: impl Fn(&str, &Sources) -> bool,
        sources: &mut Sources,
    ) -> Result<RuleSet, Stop> {
        let own: Vec<_> =
            self.rules.iter().map(|path| files::read(path, sources)).collect::<Result<_, _>>()?;
        let mut disk = files::Disk;
        let mut program = Program::new(sources, &mut disk);
        program.skip_tests();
        if !self.no_builtin_rules && named.is_empty() {
            program.add_library_where(parts, mentioned);
        }
        if self.with_llvm {
            program.add_model();
        }
        for &file in named.iter().chain(&own) {
            program.add_file(file);
        }
        let mut rules = program.compile().map_err(Stop::Errors)?;
        self.enable_rule.iter().try_for_each(|name| rules.enable(name))?;
        for name in self.disable_rule.iter().unique() {
            rules.disable(name)?;
        }
        Ok(rules)
    }
}
