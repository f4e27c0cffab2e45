//! Says where a witness loops, how, and which guard already stops it elsewhere.

use std::fmt;

use itertools::Itertools;
use serde::Serialize;

use super::{Trial, Witness, reproducer};
use crate::combine::greedy::Circumstances;
use crate::float::{Denormals, NszReading};
use crate::ir::{Def, Dialect, Graph, Type};
use crate::lang::{RuleId, RuleSet, Subtarget, Value};
use crate::prove::termination::model::Setting;
use crate::source::{Sources, Span, Symbol};

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct RuleName {
    pub name: String,
    /// `file:line:col`
    pub place: String,
}

impl RuleName {
    pub fn new(rules: &RuleSet, id: RuleId, sources: &Sources) -> RuleName {
        RuleName {
            name: rules.rules[id].name.to_string(),
            place: sources.locate(rules.rules[id].span),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct LoopStep {
    pub rule: RuleName,
    pub result: String,
}

/// Some cpus, and every type at which the input loops on them.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Reach {
    pub cpus: Vec<String>,
    pub types: Vec<String>,
    pub other_types: Vec<String>,
}

/// A part of a guard that stops the loop in one case, and would in another if it said the same there.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Hint {
    pub rule: String,
    pub guard: String,
    pub place: String,
    pub false_for: String,
    pub true_for: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct LoopReport {
    /// The rules of one lap.
    pub rules: Vec<RuleName>,
    pub grows: bool,
    pub input: String,
    /// From the input to the end of the first lap.
    pub steps: Vec<LoopStep>,
    /// What the function, the phase and opaque predicates must be like.
    pub needs: Vec<String>,
    pub loops_on: Vec<Reach>,
    pub other_cpus: Vec<String>,
    pub hints: Vec<Hint>,
    /// The input as LLVM IR, or why there is none.
    #[serde(skip)]
    pub reproducer: Result<String, String>,
}

impl Witness<'_> {
    pub fn report(&self, sources: &Sources) -> LoopReport {
        let rules = self.cases.rules;
        let mut states = Vec::new();
        let trial = self.replay(&mut self.choices.clone(), self.setting, &mut |rule, run| {
            states.push((rule, run.size(), run.graph().clone()))
        });
        let lap = trial.cycle.clone().expect("a witness loops");
        let fired = states.iter().map(|state| state.0).collect_vec();
        let lead_in = (0..fired.len() - lap.len())
            .rposition(|step| fired[step] != fired[step + lap.len()])
            .map_or(0, |last| last + 1);
        let show = self.printer(&trial.input);
        let steps = states[..lead_in + lap.len()].iter().map(|(rule, _, graph)| LoopStep {
            rule: RuleName::new(rules, *rule, sources),
            result: show(graph),
        });
        let steps = steps.collect_vec();

        let settings =
            self.cases.settings.iter().filter(|it| it.circumstances == self.setting.circumstances);
        let trials = |&setting| {
            (
                setting,
                (0..self.pools.types.len())
                    .filter_map(|index| self.retyped(index, setting))
                    .collect_vec(),
            )
        };
        let trials = settings.map(trials).collect_vec();
        let (loops_on, quiet): (Vec<_>, Vec<_>) =
            self.reaches(&trials).into_iter().partition(|reach| !reach.types.is_empty());
        LoopReport {
            rules: steps[lead_in..].iter().map(|step| step.rule.clone()).unique().collect(),
            grows: states[states.len() - 1].1 > states[states.len() - 1 - lap.len()].1,
            input: show(&trial.input),
            steps,
            needs: needs(self.setting.circumstances)
                .into_iter()
                .chain(assumed(rules, &trial))
                .collect(),
            loops_on,
            other_cpus: quiet.into_iter().flat_map(|reach| reach.cpus).collect(),
            hints: self.hints(&trials, sources),
            reproducer: reproducer::write(
                rules,
                &self.cases.cpus[self.setting.cpus][0],
                &trial.input,
            ),
        }
    }

    /// Prints graphs with the leaves of `input` named by letters.
    fn printer(&self, input: &Graph) -> impl Fn(&Graph) -> String + use<'_> {
        let mut letters = ('a'..='z').map(|letter| Symbol::from(letter.to_string()));
        let name = |def: &Def| {
            matches!(def, Def::Input { .. } | Def::Symbolic).then(|| letters.next()).flatten()
        };
        let names = input.values.iter().map(|value| &value.def).map(name).collect_vec();
        move |graph| self.cases.rules.print_graph(graph, &names)
    }

    fn type_name(&self, ty: Type) -> String {
        let is_single =
            self.cases.lanes.iter().any(|class| class.lanes == ty.lanes && class.is_single);
        format!("{ty}{}", if is_single { "" } else { "*" })
    }

    fn cpu_names(&self, groups: impl Iterator<Item = usize>) -> Vec<String> {
        self.cases.cpu_names(
            groups.flat_map(|group| &self.cases.cpus[group]).collect::<Vec<&Subtarget>>(),
        )
    }

    fn reaches(&self, trials: &[(Setting, Vec<(Type, Trial)>)]) -> Vec<Reach> {
        let split = |trials: &[(Type, Trial)]| -> (Vec<_>, Vec<_>) {
            let names = |loops| {
                trials
                    .iter()
                    .filter(|(_, trial)| trial.cycle.is_some() == loops)
                    .map(|(ty, _)| self.type_name(*ty))
                    .collect()
            };
            (names(true), names(false))
        };
        let splits =
            trials.iter().map(|(setting, trials)| (setting.cpus, split(trials))).collect_vec();
        let reach = |(types, other_types): &(Vec<String>, Vec<String>)| {
            let groups = splits.iter().filter(|(_, own)| own.0 == *types).map(|(group, _)| *group);
            Reach {
                cpus: self.cpu_names(groups),
                types: types.clone(),
                other_types: other_types.clone(),
            }
        };
        splits.iter().map(|(_, split)| split).unique_by(|split| &split.0).map(reach).collect()
    }

    /// The guards that refuse the same input at a neighbouring type, on another cpu, or in another phase.
    fn hints(&self, trials: &[(Setting, Vec<(Type, Trial)>)], sources: &Sources) -> Vec<Hint> {
        let own = self.pools.types
            [self.choices.clone().pick(super::Choice::Type, self.pools.types.len())];
        let cpu = |setting: Setting| self.cpu_names([setting.cpus].into_iter()).swap_remove(0);
        // Each has its distance from the loop, the refusal, and the names of the two cases.
        let mut contrasts = Vec::new();
        for (setting, trials) in trials {
            for (ty, trial) in trials.iter().filter(|(_, trial)| trial.cycle.is_none()) {
                if setting.cpus == self.setting.cpus {
                    let distance = 2 * usize::from(ty.element != own.element)
                        + usize::from(ty.lanes != own.lanes);
                    // A refusal that depends on values says nothing about the type.
                    let mut enabled =
                        self.cases.cases[setting.case].iter().map(|&id| &self.cases.instances[id]);
                    let refusal = trial.refusal.filter(|(rule, _)| {
                        !enabled.any(|it| it.rule == *rule && it.types.contains(ty))
                    });
                    contrasts.push((distance, refusal, ty.to_string(), own.to_string()));
                } else if *ty == own {
                    contrasts.push((
                        4,
                        self.refusal_of_cpu(*setting).or(trial.refusal),
                        cpu(*setting),
                        cpu(self.setting),
                    ));
                }
            }
        }
        let phase = |setting: Setting| {
            setting
                .circumstances
                .phase
                .map_or("no phase".to_owned(), |name| format!("phase \"{name}\""))
        };
        let in_other_phase = |it: &&Setting| {
            it.cpus == self.setting.cpus
                && Circumstances { phase: self.setting.circumstances.phase, ..it.circumstances }
                    == self.setting.circumstances
        };
        for &setting in self.cases.settings.iter().filter(in_other_phase) {
            let trial = self.replay(&mut self.choices.clone(), setting, &mut |_, _| {});
            contrasts.push((
                5,
                trial.refusal.filter(|_| trial.cycle.is_none()),
                phase(setting),
                phase(self.setting),
            ));
        }
        let hint = |(_, refusal, false_for, true_for): (_, Option<(RuleId, Span)>, _, _)| {
            let (rule, span) = refusal?;
            let (rule, guard) = (
                self.cases.rules.rules[rule].name.to_string(),
                sources.text(span).split_whitespace().join(" "),
            );
            Some(Hint { rule, guard, place: sources.locate(span), false_for, true_for })
        };
        contrasts
            .into_iter()
            .sorted_by_key(|contrast| contrast.0)
            .filter_map(hint)
            .unique_by(|hint| hint.place.clone())
            .collect()
    }

    /// The guard that turns a rule of the loop off on a cpu, whatever the input.
    fn refusal_of_cpu(&self, setting: Setting) -> Option<(RuleId, Span)> {
        let evaluator =
            crate::lang::eval::Evaluator::new(self.cases.rules, &self.cases.cpus[setting.cpus][0]);
        self.candidate.rules.iter().find_map(|&id| {
            let rule = &self.cases.rules.rules[id];
            let parts = crate::combine::greedy::conjuncts(
                rule.guard.as_ref().filter(|_| evaluator.admits(rule.target, None))?,
            );
            parts
                .into_iter()
                .find(|part| !evaluator.admits(None, Some(part)))
                .map(|part| (id, part.span))
        })
    }
}

fn needs(Circumstances { env, dialect, nsz, phase }: Circumstances) -> Vec<String> {
    let denormals = |modes: Denormals, which| {
        (modes != Denormals::default()).then(|| format!("{} denormals for {which}", modes.input))
    };
    let all = [
        (!env.flags.is_empty()).then(|| format!("a function that grants {}", env.flags)),
        denormals(env.f32_denormals, "f32"),
        denormals(env.other_denormals, "types other than f32"),
        phase.map(|name| format!("phase \"{name}\"")),
        (nsz != NszReading::default()).then(|| format!("--nsz={nsz}")),
        (dialect != Dialect::Expr).then(|| format!("a dump of kind {dialect}")),
    ];
    all.into_iter().flatten().collect()
}

fn assumed(rules: &RuleSet, trial: &Trial) -> Vec<String> {
    let describe = |(id, value): &(crate::lang::DefinitionId, Value)| match value {
        Value::Number(number) => {
            format!("`{}` to be {}", rules.definitions[*id].name, number.to_f64())
        }
        truth => format!("`{}` to be {}", rules.definitions[*id].name, *truth == Value::Bool(true)),
    };
    trial.assumptions.iter().map(describe).collect()
}

impl fmt::Display for LoopReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let how = if self.grows { "growing each time" } else { "coming back to the same graph" };
        writeln!(f, "  These rules fire for ever, {how}:")?;
        self.rules.iter().try_for_each(|rule| writeln!(f, "    {}: {}", rule.place, rule.name))?;
        let width = self
            .steps
            .iter()
            .map(|step| step.rule.name.chars().count())
            .fold("input".len(), usize::max);
        let rows = self.steps.iter().map(|step| (step.rule.name.as_str(), &step.result));
        writeln!(f, "  Replayed from the smallest input found:")?;
        for (label, text) in [("input", &self.input)].into_iter().chain(rows) {
            let labels = [label].into_iter().chain(std::iter::repeat(""));
            labels
                .zip(text.lines())
                .try_for_each(|(label, line)| writeln!(f, "    {label:width$}  {line}"))?;
        }
        if !self.needs.is_empty() {
            writeln!(f, "  It needs {}.", self.needs.join(", and "))?;
        }
        for Reach { cpus, types, other_types } in &self.loops_on {
            writeln!(f, "  On {}:\n    loops at: {}", cpus.join(", "), types.join(" "))?;
            if !other_types.is_empty() {
                writeln!(f, "    not at:   {}", other_types.join(" "))?;
            }
        }
        if self
            .loops_on
            .iter()
            .flat_map(|it| it.types.iter().chain(&it.other_types))
            .any(|name| name.ends_with('*'))
        {
            writeln!(f, "    (* and the other lengths that no rule tells from this one)")?;
        }
        if !self.other_cpus.is_empty() {
            writeln!(f, "  Not on {}.", self.other_cpus.join(", "))?;
        }
        self.hints.iter().try_for_each(|Hint { rule, guard, place, false_for, true_for }| {
            writeln!(f, "  help: {place}: in {rule}, `{guard}` stops it for {false_for}; make that false for {true_for} too")
        })
    }
}
