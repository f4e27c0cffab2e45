//! Makes a loop of the abstract system into an input on which the greedy combiner does not stop.
//!
//! The abstract loop gives the shape of the input and the order of the rules. That leaves choices:
//! types, constants, further users, the answers of opaque predicates, which match to take. They are
//! found by single changes and then a seeded walk, which keeps whatever gets the combiner further, and then made as plain as
//! they can be. Only what the combiner has replayed, with every guard holding, is a witness.

mod build;
mod report;
pub mod reproducer;

use std::collections::BTreeMap;

use itertools::Itertools;

pub use self::build::Sketch;
use self::build::{Builder, Pools};
pub use self::report::{Hint, LoopReport, RuleName};
use super::model::{Cases, Setting};
use super::search::Budget;
use crate::combine::greedy::{Assumptions, Greedy, Run};
use crate::ir::{Graph, Type};
use crate::lang::RuleId;
use crate::source::Span;

/// A replay that has taken this many steps for each rule of the lap without repeating is given up.
const STEPS_PER_RULE: usize = 200;
const WORK_PER_STEP: u64 = 100;

/// What may be a loop.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Candidate {
    pub start: Sketch,
    pub rules: Vec<RuleId>,
}

/// A choice, with the number of the node, step or predicate that it is about. 0 is the plainest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Choice {
    Setting,
    Type,
    /// The combiner picks among the rules, in place of taking them in turn.
    FreeOrder,
    Skip(usize),
    Answer(usize),
    Element(usize),
    Leaf(usize),
    Number(usize),
    User(usize),
    /// Here 0 is with flags, which never stop a rule. They are shed once there is a loop.
    Bare(usize),
}

#[derive(Clone, Default)]
struct Choices {
    made: BTreeMap<Choice, usize>,
    /// How many alternatives there are for each choice that has come up.
    offered: BTreeMap<Choice, usize>,
}

impl Choices {
    fn pick(&mut self, choice: Choice, count: usize) -> usize {
        if count > 1 {
            self.offered.insert(choice, count);
        }
        self.made.get(&choice).map_or(0, |made| made % count.max(1))
    }

    /// Each way to change one choice, with the plainest of all last.
    fn neighbours(&self) -> Vec<(Choice, usize)> {
        let offered = self.offered.iter().filter(|(choice, _)| !matches!(choice, Choice::Bare(_)));
        let changes =
            offered.flat_map(|(&choice, &count)| (1..count).map(move |value| (choice, value)));
        changes.sorted_by_key(|&(_, value)| std::cmp::Reverse(value)).collect()
    }

    /// A plainer input has fewer matches to pass over.
    fn without_skips(&self) -> Choices {
        let mut choices = self.clone();
        choices.made.retain(|choice, _| !matches!(choice, Choice::Skip(_)));
        choices
    }

    fn with(&self, choice: Choice, value: usize) -> Choices {
        let mut made = self.made.clone();
        made.insert(choice, value);
        Choices { made, offered: BTreeMap::new() }
    }
}

/// One replay.
struct Trial {
    input: Graph,
    assumptions: Assumptions,
    steps: usize,
    cycle: Option<Vec<RuleId>>,
    refusal: Option<(RuleId, Span)>,
}

pub struct Witness<'a> {
    cases: &'a Cases<'a>,
    candidate: Candidate,
    pools: Pools,
    choices: Choices,
    setting: Setting,
}

impl<'a> Witness<'a> {
    /// Looks for choices under which the candidate loops in one of the settings.
    pub fn find(
        cases: &'a Cases<'a>,
        candidate: Candidate,
        settings: &[Setting],
        effort: u64,
        budget: &mut Budget,
    ) -> Option<Self> {
        let pools = Pools::new(cases, &candidate.rules);
        let mut witness = Witness {
            cases,
            candidate,
            pools,
            choices: Choices::default(),
            setting: *settings.first()?,
        };
        let (mut random, mut best, stop) =
            (fastrand::Rng::with_seed(effort), 0, budget.spent() + effort);
        let (mut next, mut sweep) = (Choices::default(), Vec::new());
        while budget.spent() < stop && !budget.is_exhausted() {
            let setting = settings[next.pick(Choice::Setting, settings.len())];
            let trial = witness.replay(&mut next, setting, &mut |_, _| {});
            budget.spend(WORK_PER_STEP * (3 + trial.steps as u64));
            if trial.cycle.is_some() {
                (witness.choices, witness.setting) = (next, setting);
                witness.simplify();
                return Some(witness);
            }
            // One lap and a step show that the choices fit. Going further is no better.
            let score = 1 + trial.steps.min(witness.candidate.rules.len() + 1);
            if score > best {
                sweep = next.neighbours();
            }
            if score > best || (score == best && sweep.is_empty()) {
                (best, witness.choices) = (score, next);
            }
            next = match sweep.pop() {
                Some((choice, value)) => witness.choices.with(choice, value),
                None => witness.mutation(&mut random)?,
            };
        }
        None
    }

    fn mutation(&self, random: &mut fastrand::Rng) -> Option<Choices> {
        let offered = self
            .choices
            .offered
            .iter()
            .filter(|(choice, _)| !matches!(choice, Choice::Bare(_)))
            .collect_vec();
        (0..random.usize(1..=3)).try_fold(self.choices.clone(), |choices, _| {
            let (&choice, &count) = *random.choice(&offered)?;
            let is_plain = !matches!(choice, Choice::Number(_) | Choice::Type) && random.bool();
            Some(choices.with(choice, if is_plain { 0 } else { random.usize(..count) }))
        })
    }

    fn loops(&self, choices: &mut Choices, setting: Setting) -> bool {
        self.replay(choices, setting, &mut |_, _| {}).cycle.is_some()
    }

    /// Takes the plainest setting and choices that still loop.
    fn simplify(&mut self) {
        for _ in 0..2 {
            for (choice, count) in self.choices.offered.clone() {
                let now = self.choices.pick(choice, count);
                let plainer =
                    if matches!(choice, Choice::Bare(_)) { now + 1..count } else { 0..now };
                let found = plainer
                    .map(|value| self.choices.with(choice, value))
                    .flat_map(|it| [it.without_skips(), it])
                    .find_map(|mut it| self.loops(&mut it, self.setting).then_some(it));
                self.choices = found.unwrap_or_else(|| self.choices.clone());
            }
            let alike =
                self.cases.settings.iter().copied().filter(|it| it.cpus == self.setting.cpus);
            let mut flagged = self.choices.clone();
            flagged.made.retain(|choice, _| !matches!(choice, Choice::Bare(_)));
            let plainer =
                alike.take_while(|it| *it != self.setting).find(|&it| self.loops(&mut flagged, it));
            if let Some(setting) = plainer {
                (self.setting, self.choices) = (setting, flagged);
            }
        }
    }

    /// The replay with another type, if the input then has a value of that type.
    fn retyped(&self, index: usize, setting: Setting) -> Option<(Type, Trial)> {
        let ty = self.pools.types[index];
        let trial =
            self.replay(&mut self.choices.with(Choice::Type, index), setting, &mut |_, _| {});
        let has_type = trial.input.values.iter().any(|value| value.ty == ty);
        (has_type && !trial.input.roots.is_empty()).then_some((ty, trial))
    }

    /// Whether it loops in this setting too, at some type.
    pub fn recurs_in(&self, setting: Setting) -> bool {
        (0..self.pools.types.len())
            .filter_map(|index| self.retyped(index, setting))
            .any(|(_, trial)| trial.cycle.is_some())
    }

    pub fn rules(&self) -> Vec<RuleId> {
        self.candidate.rules.iter().copied().sorted().dedup().collect()
    }

    /// Builds the input and runs the combiner on it, showing `watch` each step.
    fn replay(
        &self,
        choices: &mut Choices,
        setting: Setting,
        watch: &mut dyn FnMut(RuleId, &Run),
    ) -> Trial {
        let (rules, script) = (self.cases.rules, &self.candidate.rules);
        let input = Builder::new(rules, &self.pools, choices, setting.circumstances)
            .finish(&self.candidate.start);
        let assumptions = self.pools.assumptions(choices);
        let is_free = choices.pick(Choice::FreeOrder, 2) == 1;
        let skips = (0..script.len())
            .map(|step| if is_free { 0 } else { choices.pick(Choice::Skip(step), 4) })
            .collect_vec();
        let greedy =
            Greedy::with_order(rules, &self.cases.cpus[setting.cpus][0], script.iter().copied());
        let mut run = greedy.start(input.clone(), setting.circumstances, &assumptions);
        let (mut steps, mut cycle) = (0, None);
        while cycle.is_none() && steps < STEPS_PER_RULE * script.len().min(8) {
            let turn = steps % script.len();
            let Some(rule) =
                (if is_free { run.step() } else { run.step_with(script[turn], skips[turn]) })
            else {
                break;
            };
            watch(rule, &run);
            steps += 1;
            cycle = steps.is_multiple_of(script.len()).then(|| run.cycle()).flatten();
        }
        let refusal = run.refusal;
        Trial { input, assumptions, steps, cycle, refusal }
    }
}
