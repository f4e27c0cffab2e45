//! The library's stable surface: the driver, behind types that own their data.
//!
//! Nothing here reads a file, prints or exits.

mod load;
mod results;

use std::sync::OnceLock;

pub use self::load::RulesBuilder;
pub use self::results::{Error, Finding, Message, Rewritten};
use crate::driver::prove::{self, ProveOptions, ProveReport, Subject};
use crate::driver::{self, Input, Machines, OptOptions, Pass, Targets};
use crate::formats::DumpFormat;
use crate::ir::TargetHint;
use crate::lang::RuleSet;
use crate::source::{FileId, Sources};

/// Rules that are loaded and checked. One value serves any number of dumps and threads.
#[derive(Clone, Debug)]
pub struct Rules {
    sources: Sources,
    set: RuleSet,
    target: TargetHint,
    /// The set as it may be applied. A wrong rule can be loaded, so that it can be refuted.
    vetted: OnceLock<Result<RuleSet, Error>>,
}

/// The text of a compiler's dump, or of an expression.
#[derive(Clone, Copy, Debug)]
pub struct Dump<'a> {
    name: &'a str,
    text: &'a str,
    format: Option<DumpFormat>,
}

impl<'a> Dump<'a> {
    /// Messages call it `name`. Its format is told from the extension of that, or from the text.
    pub fn new(name: &'a str, text: &'a str) -> Dump<'a> {
        Dump { name, text, format: None }
    }

    /// States the format.
    #[must_use]
    pub fn format(self, format: DumpFormat) -> Dump<'a> {
        Dump { format: Some(format), ..self }
    }
}

impl Rules {
    /// The built-in library, for whatever target each dump names.
    pub fn builtin() -> Rules {
        Rules::builder().builtin().load().expect("the built-in library loads")
    }

    /// Starts from no rules at all.
    pub fn builder() -> RulesBuilder {
        RulesBuilder::default()
    }

    /// Applies the combine rules, as `satcomb opt` does.
    ///
    /// # Errors
    ///
    /// If the dump cannot be read, if a quick search refutes one of your rules, or if saturation
    /// might not end.
    ///
    /// ```
    /// use satcomb::{Dump, Rules};
    ///
    /// let result = Rules::builtin().optimize(Dump::new("a.expr", "(fneg (fmul %a, 2.0))"))?;
    /// assert_eq!(result.text, "(fmul %a, -2.0)");
    /// assert_eq!((result.before.instructions, result.after.instructions), (2, 1));
    ///
    /// let wrong = Rules::builder().builtin().file("a.rules", "rule r: (fsub $x, $x) => 0.0;").load()?;
    /// assert!(wrong.optimize(Dump::new("a.expr", "(fsub %a, %a)")).is_err());
    /// # Ok::<(), satcomb::Error>(())
    /// ```
    pub fn optimize(&self, dump: Dump) -> Result<Rewritten, Error> {
        self.run_passes(dump, &[Pass::Combine])
    }

    /// Runs passes one after another, as `satcomb opt --passes` does.
    ///
    /// # Errors
    ///
    /// As for [`Rules::optimize`], and if a pass does not apply to this kind of dump.
    pub fn run_passes(&self, dump: Dump, passes: &[Pass]) -> Result<Rewritten, Error> {
        let (mut sources, file) = self.with(dump)?;
        let options =
            OptOptions { passes: passes.to_vec(), format: dump.format, ..Default::default() };
        match driver::opt(&mut sources, file, &self.targets(self.vetted()?), &options) {
            Ok(optimized) => Ok(Rewritten::new(&optimized)),
            Err(errors) => Err(Error::new(&errors, &sources)),
        }
    }

    /// Proves every rule that was loaded, as `satcomb prove` does. The report displays as that
    /// command's text, and serializes as its JSON.
    ///
    /// ```
    /// use satcomb::{Answer, ProveOptions, Rules};
    ///
    /// let text = r#"
    ///     include "float/ops.rules";
    ///     rule push: (fneg (fmul $a, $b)) => (fmul $a, (fneg $b));
    ///     rule pull: (fmul $a, (fneg $b)) => (fneg (fmul $a, $b));
    /// "#;
    /// let report = Rules::builder().file("mine.rules", text).load()?.prove(&ProveOptions::default());
    /// assert_eq!(report.termination.unwrap().answer, Answer::Loops);
    /// # Ok::<(), satcomb::Error>(())
    /// ```
    pub fn prove(&self, options: &ProveOptions) -> ProveReport {
        let subtargets = self.targets(&self.set).subtargets();
        prove::prove(Subject::Rules(&self.set, &subtargets), &self.sources, options)
    }

    /// Runs the checks on MIR or assembly, as `satcomb validate` does. Where no check applies there
    /// is a finding that says so, and so an empty list means that the dump is valid.
    ///
    /// # Errors
    ///
    /// If the dump cannot be read, or is of another kind.
    ///
    /// ```
    /// use satcomb::{Dump, Rules, Verdict};
    ///
    /// let dump = Dump::new("scale.mir", include_str!("../../examples/qfloat-spill/scale.mir"));
    /// let findings = Rules::builtin().validate(dump)?;
    /// assert!(findings.iter().any(|finding| finding.verdict == Verdict::Error));
    /// # Ok::<(), satcomb::Error>(())
    /// ```
    pub fn validate(&self, dump: Dump) -> Result<Vec<Finding>, Error> {
        let (sources, file) = self.with(dump)?;
        let (targets, input) = (self.targets(&self.set), Input::new(&sources, file, dump.format));
        let machines = Machines::new(&self.set, &targets);
        let reports =
            input.map_err(|error| vec![error]).and_then(|it| driver::validate(&machines, it, None));
        let reports = reports.map_err(|errors| Error::new(&errors, &sources))?;
        Ok(reports.iter().flat_map(|report| Finding::all(report, &sources)).collect())
    }

    fn vetted(&self) -> Result<&RuleSet, Error> {
        let vet = || {
            let mut set = self.set.clone();
            prove::vet(&mut set, &self.sources).map_err(|it| Error::new(&it, &self.sources))?;
            Ok(set)
        };
        self.vetted.get_or_init(vet).as_ref().map_err(Error::clone)
    }

    fn targets<'a>(&self, set: &'a RuleSet) -> Targets<'a> {
        Targets::new(set, &self.target).expect("the target was checked as the rules were loaded")
    }

    /// The rules' files, and the dump.
    fn with(&self, dump: Dump) -> Result<(Sources, FileId), Error> {
        let mut sources = self.sources.clone();
        let file = load::add(&mut sources, dump.name, dump.text)
            .map_err(|error| Error::new(&[error], &sources))?;
        Ok((sources, file))
    }
}
