//! Gathers rules from the built-in library and from text.

use std::path::Path;

use itertools::Itertools;

use super::{Error, Rules};
use crate::driver::Targets;
use crate::ir::TargetHint;
use crate::lang::library::Part;
use crate::lang::{Loader, Program, RuleSet};
use crate::source::{Diagnostic, FileId, Sources};

/// Says which [`Rules`] to load, and for which target where a dump does not say.
///
/// ```
/// let error = satcomb::Rules::builder()
///     .builtin()
///     .file("mine.rules", "rule twice: (fadd $x, $x) => (fmull $x, 2.0);")
///     .load()
///     .unwrap_err();
/// let message = &error.messages[0];
/// assert_eq!(message.location.as_ref().unwrap().to_string(), "mine.rules:1:31");
/// assert_eq!(message.help, ["did you mean `fmul`?"]);
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct RulesBuilder {
    builtin: bool,
    files: Files,
    disabled: Vec<String>,
    target: TargetHint,
}

/// Names and texts.
#[derive(Clone, Debug, Default)]
struct Files(Vec<(String, String)>);

impl RulesBuilder {
    /// Adds the whole built-in library, ahead of any file. Without this, a file can still `include`
    /// parts of it.
    pub fn builtin(self) -> Self {
        RulesBuilder { builtin: true, ..self }
    }

    /// Adds a file of rules. Files can `include` each other by these names; the disk is not read.
    pub fn file(mut self, name: impl Into<String>, text: impl Into<String>) -> Self {
        self.files.0.push((name.into(), text.into()));
        self
    }

    /// Leaves out the rule or check of this name.
    pub fn disable(mut self, name: impl Into<String>) -> Self {
        self.disabled.push(name.into());
        self
    }

    /// As `-mtriple`.
    pub fn triple(mut self, triple: &str) -> Self {
        self.target.triple = Some(triple.into());
        self
    }

    /// As `-mcpu`.
    pub fn cpu(mut self, cpu: &str) -> Self {
        self.target.cpu = Some(cpu.into());
        self
    }

    /// As `-mattr`: `+a,-b`.
    pub fn features(mut self, features: &str) -> Self {
        self.target.features = Some(features.into());
        self
    }

    /// Reads and checks the rules.
    ///
    /// # Errors
    ///
    /// Every mistake in the files, or a rule, target, cpu or feature that they do not have.
    pub fn load(mut self) -> Result<Rules, Error> {
        let mut sources = Sources::default();
        match self.compile(&mut sources) {
            Ok(set) => Ok(Rules { sources, set, target: self.target, vetted: Default::default() }),
            Err(errors) => Err(Error::new(&errors, &sources)),
        }
    }

    fn compile(&mut self, sources: &mut Sources) -> Result<RuleSet, Vec<Diagnostic>> {
        let one = |error| vec![error];
        let files = self.files.0.iter().map(|(name, text)| add(sources, name, text));
        let files: Vec<FileId> = files.try_collect().map_err(one)?;
        let mut program = Program::new(sources, &mut self.files);
        program.skip_tests();
        if self.builtin {
            program.add_library(&[Part::Combine, Part::Machine, Part::Mir]);
        }
        files.into_iter().for_each(|file| _ = program.add_file(file));
        let mut set = program.compile()?;
        self.disabled.iter().unique().try_for_each(|name| set.disable(name)).map_err(one)?;
        Targets::new(&set, &self.target).map_err(one)?;
        Ok(set)
    }
}

impl Loader for Files {
    fn load(&mut self, path: &Path, sources: &mut Sources) -> Option<Result<FileId, Diagnostic>> {
        let (name, text) = self.0.iter().find(|(name, _)| Path::new(name) == path)?;
        Some(add(sources, name, text))
    }
}

pub(super) fn add(sources: &mut Sources, name: &str, text: &str) -> Result<FileId, Diagnostic> {
    if u32::try_from(text.len()).is_err() {
        return Err(Diagnostic::error(None, format!("`{name}` is larger than the limit of 4 GiB")));
    }
    Ok(sources.add(name, text.to_owned()))
}
