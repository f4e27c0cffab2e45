//! The machine rules of each subtarget that a dump's functions ask for, made once each.

use std::sync::{Arc, Mutex, OnceLock};

use rustc_hash::FxHashMap;

use super::{Input, Targets};
use crate::formats::DumpFormat;
use crate::ir::{Function, TargetHint};
use crate::lang::RuleSet;
use crate::machine::{Encodings, Model, Pairing, Sinking};
use crate::source::{Diagnostic, Span};

pub struct Machines<'r> {
    rules: &'r RuleSet,
    targets: &'r Targets<'r>,
    made: Mutex<FxHashMap<TargetHint, Arc<Machine<'r>>>>,
}

pub struct Machine<'r> {
    pub model: Model<'r>,
    /// Why a function whose dump names a target gets only the generic rules.
    pub note: Option<String>,
    encodings: OnceLock<Result<Option<Encodings<'r>>, Diagnostic>>,
    pairing: OnceLock<Pairing<'r>>,
    sinking: OnceLock<Sinking<'r>>,
}

impl<'r> Machines<'r> {
    pub fn new(rules: &'r RuleSet, targets: &'r Targets<'r>) -> Self {
        Machines { rules, targets, made: Mutex::default() }
    }

    pub fn of(&self, function: &Function) -> Arc<Machine<'r>> {
        let mut made = self.made.lock().expect("nothing panics with the lock held");
        Arc::clone(made.entry(function.target.clone()).or_insert_with(|| {
            let choice = self.targets.choose(&function.target);
            let model = Model::new(self.rules, &choice.subtarget);
            let (encodings, pairing, sinking) = Default::default();
            Arc::new(Machine { model, note: choice.note, encodings, pairing, sinking })
        }))
    }
}

impl<'r> Machine<'r> {
    pub fn pairing(&self) -> &Pairing<'r> {
        self.pairing.get_or_init(|| Pairing::new(&self.model))
    }

    pub fn sinking(&self) -> &Sinking<'r> {
        self.sinking.get_or_init(|| Sinking::new(&self.model))
    }

    /// None if nothing is fragile here. An error is a fault of the rules.
    pub fn encodings(&self) -> Result<Option<&Encodings<'r>>, Diagnostic> {
        self.encodings
            .get_or_init(|| Encodings::new(&self.model))
            .as_ref()
            .map(Option::as_ref)
            .map_err(Clone::clone)
    }
}

impl Input<'_> {
    /// Refuses a dump that is not in one of the `formats`.
    pub(super) fn require(self, formats: &[DumpFormat], command: &str) -> Result<Self, Diagnostic> {
        if formats.contains(&self.format) {
            return Ok(self);
        }
        let error = Diagnostic::error(
            Span::new(self.file, 0..0),
            format!("`{command}` cannot work on `{}` input", self.format),
        );
        Err(error.help(
            "it needs machine IR, as `llc -stop-before=PASS` or `llc -stop-after=PASS` writes it",
        ))
    }
}
