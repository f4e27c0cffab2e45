//! Rules after names, families and types are resolved. Everything else in satcomb reads these.

mod expr;
mod forms;
mod function;
mod machine;
mod name_pattern;
mod names;
mod number;
mod operator;
mod pattern;
mod registers;
mod rule;
mod shape;
mod target;

use index_vec::IndexVec;
use itertools::Itertools;
use rustc_hash::FxHashSet;

pub use expr::*;
pub use forms::*;
pub use function::*;
pub use machine::*;
pub use name_pattern::NamePattern;
pub use names::*;
pub use number::*;
pub use operator::*;
pub use pattern::*;
pub use registers::*;
pub use rule::*;
pub use shape::*;
pub use target::*;

use crate::float::{Meaning, Primitive, Term};
use crate::ir::OpId;
use crate::source::{Diagnostic, Symbol};

/// All that a set of files declares, in the order of the text, with includes in place.
#[derive(Clone, Debug, Default)]
pub struct RuleSet {
    pub ops: IndexVec<OpId, Op>,
    pub definitions: IndexVec<DefinitionId, Definition>,
    pub sets: IndexVec<SetId, Set>,
    pub rules: IndexVec<RuleId, Rule>,
    /// Of those that apply to an instruction, the last counts.
    pub costs: Vec<CostRule>,
    pub targets: IndexVec<TargetId, Target>,
    /// What holds outside every target, then what holds for each. See [`RuleSet::machine`].
    pub machines: Vec<MachineRules>,
    pub flows: IndexVec<FlowId, Symbol>,
    pub checks: Vec<Check>,
    pub tests: Vec<Test>,
    pub selection: Selection,
    pub names: Names,
}

impl RuleSet {
    /// The operator called `name`.
    pub fn op(&self, name: &str) -> Option<OpId> {
        match self.names.get(name.into(), None)?.entity {
            Entity::Op(op) => Some(op),
            _ => None,
        }
    }

    /// The operator that flips the sign of a float, if it is declared an involution. The e-graph
    /// pairs each class with its negation.
    pub fn negation(&self) -> Option<OpId> {
        let negates = Meaning::Lanewise(Term::Apply(Primitive::Negate, vec![Term::Operand(0)]));
        self.ops.position(|op| op.involution && op.meaning.as_ref() == Some(&negates))
    }

    /// Each cpu of a target with its own features, and with those too that no cpu has by itself.
    pub fn subtargets(&self, target: Option<TargetId>) -> Vec<Subtarget> {
        let Some(Target { features, cpus, .. }) = target.map(|id| &self.targets[id]) else {
            return vec![Subtarget::default()];
        };
        let standard: FxHashSet<_> = cpus.iter().flat_map(|cpu| &cpu.features).collect();
        let choices = (0..cpus.len()).map(Some).chain(cpus.is_empty().then_some(None));
        let with = |(cpu, extras): (Option<usize>, bool)| {
            let own = cpu.map_or(&[][..], |cpu| &cpus[cpu].features);
            let is_on = |feature: &&Symbol| {
                own.contains(feature) || (extras && !standard.contains(feature))
            };
            Subtarget { target, cpu, features: features.iter().filter(is_on).copied().collect() }
        };
        choices.flat_map(|cpu| [(cpu, false), (cpu, true)]).map(with).dedup().collect()
    }

    /// Those of no target, and then those of each target.
    pub fn all_subtargets(&self) -> Vec<Subtarget> {
        [None]
            .into_iter()
            .chain(self.targets.indices().map(Some))
            .flat_map(|target| self.subtargets(target))
            .collect()
    }

    /// Drops every rule and check called `name`, of which there must be one.
    pub fn disable(&mut self, name: &str) -> Result<(), Diagnostic> {
        let names = || {
            self.rules
                .iter()
                .map(|rule| rule.name.as_str())
                .chain(self.checks.iter().map(|check| check.name.as_str()))
        };
        if !names().any(|known| known == name) {
            return Err(
                Diagnostic::error(None, format!("unknown rule `{name}`")).suggest(name, names())
            );
        }
        self.rules.retain(|rule| rule.name.as_str() != name);
        self.checks.retain(|check| check.name.as_str() != name);
        Ok(())
    }

    /// Turns on the `optional` checks called `name`, of which there must be one.
    pub fn enable(&mut self, name: &str) -> Result<(), Diagnostic> {
        let names = || self.checks.iter().map(|check| check.name.as_str());
        if !names().any(|known| known == name) {
            return Err(
                Diagnostic::error(None, format!("unknown check `{name}`")).suggest(name, names())
            );
        }
        self.checks.iter_mut().for_each(|check| check.enabled |= check.name.as_str() == name);
        Ok(())
    }
}
