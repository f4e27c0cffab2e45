//! Chooses the subtarget of a function from what its dump and the options say.
//!
//! The dump wins, and options supply what it lacks. A name that the rules do not know is an error
//! in an option. In a dump, an unknown feature is ignored, and an unknown target or cpu gets the
//! generic rules and a note.

use std::fmt::Write;

use crate::ir::TargetHint;
use crate::lang::{RuleSet, Subtarget, Target, TargetId};
use crate::source::{Diagnostic, Symbol};

/// The targets of a rule set, with options that are known to be valid.
#[derive(Clone, Debug)]
pub struct Targets<'a> {
    rules: &'a RuleSet,
    options: TargetHint,
    /// The target that the options name, by triple or by cpu.
    default: Option<TargetId>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TargetChoice {
    pub subtarget: Subtarget,
    /// Why a function whose dump names a target gets only the generic rules.
    pub note: Option<String>,
}

impl<'a> Targets<'a> {
    pub fn new(rules: &'a RuleSet, options: &TargetHint) -> Result<Self, Diagnostic> {
        let mut targets = Targets { rules, options: options.clone(), default: None };
        if let Some(triple) = options.triple {
            let names = rules.targets.iter().map(|target| target.name);
            let found = targets.by_triple(triple);
            targets.default = Some(found.ok_or_else(|| unknown("target", arch(triple), names))?);
        }
        if let Some(cpu) = options.cpu {
            let cpus = targets.candidates().flat_map(|(_, target)| &target.cpus);
            let found = targets.candidates().find(|(_, target)| cpu_index(target, cpu).is_some());
            let error = || unknown("cpu", cpu.as_str(), cpus.map(|cpu| cpu.name));
            targets.default = Some(found.ok_or_else(error)?.0);
        }
        for (_, name) in switches(options.features) {
            let known = || targets.candidates().flat_map(|(_, target)| &target.features).copied();
            if !known().any(|feature| feature.as_str() == name) {
                return Err(unknown("feature", name, known()));
            }
        }
        Ok(targets)
    }

    pub fn rules(&self) -> &'a RuleSet {
        self.rules
    }

    /// The subtarget that the options name, all of the target that they name, or else all.
    pub fn subtargets(&self) -> Vec<Subtarget> {
        let chosen = self.choose(&TargetHint::default()).subtarget;
        match (self.options.triple, self.options.cpu, switches(self.options.features).next()) {
            (None, None, None) => self.rules.all_subtargets(),
            (_, None, None) => self.rules.subtargets(chosen.target),
            _ => vec![chosen],
        }
    }

    /// The subtarget for a function of which the dump says `hint`.
    pub fn choose(&self, hint: &TargetHint) -> TargetChoice {
        let generic = |what: &str, name: &str| TargetChoice {
            subtarget: Subtarget::default(),
            note: Some(format!("no rules for {what} `{name}`; using the generic rules")),
        };
        let named_cpu = hint.cpu.filter(|cpu| !matches!(cpu.as_str(), "" | "generic"));
        let id = match (hint.triple.filter(|triple| !triple.as_str().is_empty()), named_cpu) {
            (Some(triple), _) => {
                self.by_triple(triple).ok_or_else(|| generic("target", arch(triple)))
            }
            (None, Some(cpu)) => self.by_cpu(cpu).ok_or_else(|| generic("cpu", cpu.as_str())),
            (None, None) => self.default.ok_or_else(TargetChoice::default),
        };
        let id = match id {
            Ok(id) => id,
            Err(generic) => return generic,
        };
        let target = &self.rules.targets[id];
        let cpu = named_cpu.or(self.options.cpu).unwrap_or_else(|| "generic".into());
        let cpu = cpu_index(target, cpu);
        if let (Some(name), None, false) = (named_cpu, cpu, target.cpus.is_empty()) {
            return generic("cpu", name.as_str());
        }
        let enabled = |feature: &Symbol| {
            let all = switches(self.options.features).chain(switches(hint.features));
            let last = all.filter(|(_, name)| *name == feature.as_str()).last();
            let by_cpu = || cpu.is_some_and(|cpu| target.cpus[cpu].features.contains(feature));
            last.map_or_else(by_cpu, |(on, _)| on)
        };
        let features = target.features.iter().copied().filter(enabled).collect();
        TargetChoice { subtarget: Subtarget { target: Some(id), cpu, features }, note: None }
    }

    /// The targets that the options leave open.
    fn candidates(&self) -> impl Iterator<Item = (TargetId, &'a Target)> + use<'a> {
        let default = self.default;
        let all = self.rules.targets.iter_enumerated();
        all.filter(move |(id, _)| default.is_none_or(|default| default == *id))
    }

    fn by_triple(&self, triple: Symbol) -> Option<TargetId> {
        let name = Symbol::from(arch(triple));
        self.rules.targets.position(|target| target.name == name || target.aliases.contains(&name))
    }

    fn by_cpu(&self, cpu: Symbol) -> Option<TargetId> {
        self.rules.targets.position(|target| cpu_index(target, cpu).is_some())
    }
}

/// What `-mcpu=help` prints: the cpus and features of each target, or of the one in `triple`.
pub fn target_help(rules: &RuleSet, triple: Option<Symbol>) -> Result<String, Diagnostic> {
    let targets = Targets::new(rules, &TargetHint { triple, ..TargetHint::default() })?;
    let mut text = String::new();
    for (_, target) in targets.candidates() {
        let cpus = target.cpus.iter().map(|cpu| cpu.name).collect();
        for (kind, names) in [("CPUs", cpus), ("features", target.features.clone())] {
            let _ = writeln!(text, "Available {kind} for {}:\n", target.name);
            text.extend(names.iter().map(|name| format!("  {name}\n")));
            text.push('\n');
        }
    }
    Ok(text + "Use +feature to enable a feature, or -feature to disable it.\n")
}

fn arch(triple: Symbol) -> &'static str {
    triple.as_str().split_once('-').map_or(triple.as_str(), |(arch, _)| arch)
}

fn cpu_index(target: &Target, name: Symbol) -> Option<usize> {
    target.cpus.iter().position(|cpu| cpu.name == name)
}

/// Splits `+a,-b` into whether each feature is on, and its name.
fn switches(features: Option<Symbol>) -> impl Iterator<Item = (bool, &'static str)> {
    let words = features.map_or("", |list| list.as_str()).split(',').map(str::trim);
    let words = words.filter(|word| !word.is_empty());
    words.map(|word| (!word.starts_with('-'), word.strip_prefix(['+', '-']).unwrap_or(word)))
}

fn unknown(what: &str, name: &str, known: impl Iterator<Item = Symbol>) -> Diagnostic {
    Diagnostic::error(None, format!("unknown {what} `{name}`"))
        .suggest(name, known.map(|known| known.as_str()))
        .help("-mcpu=help lists the targets, cpus and features")
}
