//! Whether a greedy combiner stops, in whatever order it tries the rules.
//!
//! [`model`] turns the rules into term rewriting systems ([`trs`]), [`search`] looks for a proof or
//! a loop in those, and [`check`] verifies the proof. A loop counts only once [`witness`] has had
//! the greedy combiner replay it. `docs/design/termination.md` gives the argument.

pub mod ari;
pub mod check;
pub mod explain;
pub mod model;
pub mod proof;
pub mod search;
pub mod trs;
pub mod witness;

use itertools::Itertools;
use rustc_hash::FxHashSet;

use self::model::{Case, Cases, Precision, Setting, Translation};
use self::proof::{Loop, Method, Move, RulesProof, Stage};
use self::search::{Attempt, Budget, FIRST_EFFORT};
use self::witness::{Candidate, Sketch, Witness};
use super::Cancel;
use crate::lang::RuleId;

/// The work allowed for one case, and for all together.
const WORK_PER_CASE: u64 = 30_000_000;
const WORK: u64 = 400_000_000;

/// In each round, how many abstract loops through the same rules are tried on the combiner.
const TRIES_PER_CYCLE: usize = 4;

pub enum Termination<'a> {
    Proved(RulesProof),
    /// One witness for each set of rules that was found to loop.
    Loops(Vec<Witness<'a>>),
    /// With the rules that may still fire for ever.
    Unknown(Vec<RuleId>),
}

/// Decides the rules of `cases`. A proof has been checked, and a witness replayed.
pub fn decide<'a>(cases: &'a Cases<'a>, cancel: &Cancel) -> Termination<'a> {
    let mut budget = Budget::new(WORK, cancel);
    let mut common =
        Prover { cases, left: cases.instances.indices().collect(), stages: Vec::new() };
    common.remove(Precision::Operators, FIRST_EFFORT, &mut budget);

    let (mut proofs, mut witnesses, mut unknown) = (Vec::new(), Vec::<Witness>::new(), Vec::new());
    for (left, ids) in cases.largest(&common.left) {
        let settings = cases
            .settings
            .iter()
            .copied()
            .filter(|setting| ids.contains(&setting.case))
            .collect_vec();
        if witnesses.iter().any(|witness| {
            settings
                .iter()
                .unique_by(|it| it.circumstances.env.flags)
                .any(|&it| witness.recurs_in(it))
        }) {
            continue;
        }
        let mut prover = Prover { cases, left, stages: Vec::new() };
        match budget.lend(WORK_PER_CASE, |budget| prover.decide(&settings, budget)) {
            Ok(()) => proofs.push(prover.stages),
            Err(Obstacle::Loop(witness)) => witnesses.push(*witness),
            Err(Obstacle::Unknown(rules)) => unknown.extend(rules),
        }
    }
    if !witnesses.is_empty() {
        Termination::Loops(witnesses.into_iter().unique_by(Witness::rules).collect())
    } else if unknown.is_empty() {
        Termination::Proved(RulesProof { common: common.stages, cases: proofs })
    } else {
        Termination::Unknown(unknown.into_iter().sorted().dedup().collect())
    }
}

enum Obstacle<'a> {
    Loop(Box<Witness<'a>>),
    Unknown(Vec<RuleId>),
}

/// A proof under way.
struct Prover<'a> {
    cases: &'a Cases<'a>,
    left: Case,
    stages: Vec<Stage>,
}

impl<'a> Prover<'a> {
    /// Works in rounds, from coarse systems to fine ones, so that easy rules go cheaply.
    fn decide(&mut self, settings: &[Setting], budget: &mut Budget) -> Result<(), Obstacle<'a>> {
        let mut suspects = self.cases.rules_of(self.left.iter().copied());
        for effort in budget.rounds() {
            for precision in [Precision::Operators, Precision::Types, Precision::Guards] {
                self.remove(precision, effort, budget);
            }
            let mut finest = None;
            for precision in [Precision::Guards, Precision::Types] {
                if self.left.is_empty() {
                    return Ok(());
                }
                let translation = Translation::new(self.cases, &self.left, precision);
                let Ok(translation) = translation else { continue };
                let mut attempt = Attempt::new(translation.system.clone());
                if finest.is_none() {
                    self.find_loop(&translation, &mut attempt, settings, effort / 8, budget)?;
                }
                if attempt
                    .prove(effort, budget)
                    .is_some_and(|steps| self.accept(&translation, precision, Method::Whole(steps)))
                {
                    return Ok(());
                }
                finest.get_or_insert((translation, attempt));
            }
            if let Some((translation, mut attempt)) = finest {
                let sources = attempt
                    .remaining_rules()
                    .into_iter()
                    .flat_map(|rule| &translation.sources[rule]);
                suspects = Some(self.cases.rules_of(sources.copied()))
                    .filter(|rules| !rules.is_empty())
                    .unwrap_or(suspects);
                self.find_loop(&translation, &mut attempt, settings, effort, budget)?;
            }
            self.try_left_sides(&suspects, settings, effort, budget)?;
        }
        Err(Obstacle::Unknown(suspects))
    }

    /// Adds a stage if the checker takes it.
    fn accept(&mut self, translation: &Translation, precision: Precision, method: Method) -> bool {
        let Ok(left) = check::instances_left(translation, &method) else { return false };
        self.left = left;
        self.stages.push(Stage { precision, method });
        true
    }

    fn remove(&mut self, precision: Precision, effort: u64, budget: &mut Budget) {
        while !self.left.is_empty() && !budget.is_exhausted() {
            let Ok(translation) = Translation::new(self.cases, &self.left, precision) else {
                return;
            };
            let (system, groups) =
                (&translation.system, translation.firings.values().unique().cloned().collect_vec());
            let order =
                search::removal_order(&system.signature, &system.rules, &groups, effort, budget);
            if !order
                .is_some_and(|order| self.accept(&translation, precision, Method::Order(order)))
            {
                return;
            }
        }
    }

    fn find_loop(
        &self,
        translation: &Translation,
        attempt: &mut Attempt,
        settings: &[Setting],
        effort: u64,
        budget: &mut Budget,
    ) -> Result<(), Obstacle<'a>> {
        let mut tried = FxHashSet::<Candidate>::default();
        let mut replay = |found: Loop, budget: &mut Budget| {
            let fired = found.moves.iter().filter_map(|step| match step {
                Move::Rewrite { rule, .. } => translation.sources[*rule].first(),
                Move::Enter(_) => None,
            });
            let rules = fired.map(|&instance| self.cases.instances[instance].rule).collect_vec();
            let candidate =
                Candidate { start: Sketch::of_term(found.start.term(), translation), rules };
            let is_tired = tried.iter().filter(|other| other.rules == candidate.rules).count()
                >= TRIES_PER_CYCLE;
            if is_tired || candidate.rules.is_empty() || !tried.insert(candidate.clone()) {
                return None;
            }
            budget.aside(|budget| {
                Witness::find(
                    self.cases,
                    candidate,
                    settings,
                    effort.clamp(2 * FIRST_EFFORT, 8 * FIRST_EFFORT),
                    budget,
                )
            })
        };
        attempt
            .find_loop(effort, budget, &mut replay)
            .map_or(Ok(()), |witness| Err(Obstacle::Loop(Box::new(witness))))
    }

    /// Starts the combiner on each left side. That finds loops that pass through other users.
    fn try_left_sides(
        &self,
        suspects: &[RuleId],
        settings: &[Setting],
        effort: u64,
        budget: &mut Budget,
    ) -> Result<(), Obstacle<'a>> {
        let found = suspects.iter().find_map(|&first| {
            let rules = [first].into_iter().chain(suspects.iter().copied()).unique().collect();
            let candidate =
                Candidate { start: Sketch::of_pattern(&self.cases.rules.rules[first].left), rules };
            Witness::find(
                self.cases,
                candidate,
                settings,
                2 * effort / suspects.len() as u64,
                budget,
            )
        });
        found.map_or(Ok(()), |witness| Err(Obstacle::Loop(Box::new(witness))))
    }
}
