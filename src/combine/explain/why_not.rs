//! What became of one rule at each instruction where it could have applied.

use std::cmp::Reverse;

use index_vec::IndexVec;
use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::form::INLINE;
use super::obstacle::{Obstacle, Reason};
use super::probe::{Probe, binds};
use super::{Judge, Priced, Scene};
use crate::combine::Cost;
use crate::combine::egraph::{ClassId, Edge};
use crate::combine::extract::Pick;
use crate::combine::rewrite::Rewrite;
use crate::ir::ValueId;
use crate::lang::{RuleId, RuleKind};
use crate::source::Symbol;

/// How many instructions are reported. Each may take a search for its price.
const MOST_SITES: usize = 10;

#[derive(Clone, Debug)]
pub struct WhyNot {
    /// The rule, or the first of its family.
    pub rule: RuleId,
    /// What keeps it from applying anywhere in this function.
    pub unavailable: Option<Obstacle>,
    /// The operators that can stand at its root.
    pub roots: Vec<Symbol>,
    /// The instructions that have one of them, those where it got furthest first.
    pub sites: Vec<Site>,
    /// How many more there are.
    pub omitted: usize,
}

#[derive(Clone, Debug)]
pub struct Site {
    pub value: String,
    /// The form of it that the verdict is about.
    pub form: String,
    pub verdict: Verdict,
}

#[derive(Clone, Debug)]
pub enum Verdict {
    /// It is among the steps to the output.
    Used,
    /// The cheapest output found that uses it costs `with`, where the chosen one costs `without`.
    Lost { with: Cost, without: Cost },
    /// What it gave cannot be written or encoded, or would have to read itself.
    Unusable,
    /// It matched, and gave nothing that the e-graph lacked.
    NothingNew,
    /// `matched` of the `of` instructions in its pattern were found.
    Stopped { matched: usize, of: usize, obstacles: Vec<Obstacle> },
}

/// A verdict that still lacks its price. The order is that of the report.
enum Finding {
    Used(Pick),
    Fired(Vec<Pick>),
    Probed(Pick, Probe, usize),
}

impl Finding {
    fn rank(&self) -> (u8, usize, usize, usize) {
        match self {
            Finding::Fired(_) => (0, 0, 0, 0),
            Finding::Probed(_, probe, of) => {
                (1, of - probe.matched, probe.obstacles.len(), probe.remaining)
            }
            Finding::Used(_) => (2, 0, 0, 0),
        }
    }
}

impl<'a> Scene<'a> {
    pub(super) fn why_not(
        &self,
        name: Symbol,
        within: &IndexVec<ValueId, bool>,
        asked: Option<ValueId>,
        output: &Priced,
    ) -> WhyNot {
        let rules = &self.program.rules.rules;
        let family = rules.indices().filter(|&rule| rules[rule].name == name).collect_vec();
        let rewrites = self.rewrites_of(&family);
        let roots = rewrites.iter().map(|rewrite| self.op_name(rewrite.root.op)).unique().collect();
        let mut why_not =
            WhyNot { rule: family[0], unavailable: None, roots, sites: Vec::new(), omitted: 0 };
        let values = || within.indices().filter(|&value| within[value]);
        if self.program.cancellation.is_some_and(|rule| family.contains(&rule)) {
            let steps = values().filter_map(|value| self.on_import(value));
            let steps = steps.filter(|step| step.cause.rule().is_some());
            let verdict = if self.changed { Verdict::Used } else { Verdict::NothingNew };
            why_not.sites = steps
                .map(|it| Site { value: it.value, form: it.from, verdict: verdict.clone() })
                .collect();
            return why_not;
        }
        why_not.unavailable = match family
            .iter()
            .map(|&rule| self.unavailable(&rules[rule]))
            .collect::<Option<Vec<_>>>()
        {
            Some(obstacles) => obstacles.into_iter().next(),
            None => rewrites.is_empty().then_some(Obstacle { at: None, reason: Reason::Shape }),
        };
        if why_not.unavailable.is_some() {
            return why_not;
        }

        let needed = self.needed(&self.selection, self.outputs());
        let chosen = needed.indices().filter(|&class| needed[class] && self.changed);
        let used = self.history(chosen.filter_map(|class| self.chosen(class)));
        let used = used.into_iter().map(|pick| (pick.term, pick.variant)).collect();
        let asked = asked.map(|value| self.edge(value).class());
        let sites = values().map(|value| self.edge(value).class()).unique();
        let findings = sites.filter_map(|site| Some((site, self.finding(site, &rewrites, &used)?)));
        let findings = findings
            .sorted_by_key(|(site, it)| (Reverse(asked == Some(*site)), it.rank()))
            .collect_vec();
        why_not.omitted = findings.len().saturating_sub(MOST_SITES);
        let mut judge = Judge::new(self);
        let site = |(_, finding)| self.site(finding, output, &mut judge);
        why_not.sites = findings.into_iter().take(MOST_SITES).map(site).collect();
        why_not
    }

    /// The values that are read from outside.
    pub(super) fn outputs(&self) -> impl Iterator<Item = Edge> {
        self.input.imported.reads.iter().map(|read| self.edge(read.value))
    }

    /// The engine's rewrites for these rules, and new ones for the rules that it left out.
    fn rewrites_of(&self, family: &[RuleId]) -> Vec<Rewrite<'a>> {
        let (rules, negation) = (self.program.rules, self.program.negation);
        let own = self.program.rewrites.iter().filter(|rewrite| family.contains(&rewrite.id));
        let left_out = family.iter().filter(|&&id| self.unavailable(&rules.rules[id]).is_some());
        let compiled = left_out.flat_map(|&id| {
            let rule = &rules.rules[id];
            let directions = [[&rule.left, &rule.right], [&rule.right, &rule.left]].into_iter();
            let directions = directions.take(if rule.kind == RuleKind::Equality { 2 } else { 1 });
            directions.filter_map(move |sides| Rewrite::compile(rules, id, sides, negation, false))
        });
        own.cloned().chain(compiled).collect()
    }

    fn finding(
        &self,
        site: ClassId,
        rewrites: &[Rewrite],
        used: &FxHashSet<(crate::combine::egraph::TermId, u8)>,
    ) -> Option<Finding> {
        let picks = || self.terms_at[site].iter().flat_map(|&term| self.picks(term));
        let is_made = |&pick: &Pick| {
            let rule = self.cause(pick).and_then(super::Cause::rule);
            rewrites.iter().any(|rewrite| Some(rewrite.id) == rule)
        };
        let made = picks().filter(is_made).collect_vec();
        if let Some(&pick) = made.iter().find(|pick| used.contains(&(pick.term, pick.variant))) {
            return Some(Finding::Used(pick));
        }
        if !made.is_empty() {
            return Some(Finding::Fired(made));
        }
        let attempts = picks().cartesian_product(rewrites);
        attempts
            .filter(|(pick, rewrite)| {
                self.variant(*pick).is_some_and(|it| it.op == rewrite.root.op)
            })
            .map(|(pick, rewrite)| {
                Finding::Probed(pick, self.probe(rewrite, pick), binds(rewrite).count())
            })
            .min_by_key(Finding::rank)
    }

    fn site(&self, finding: Finding, output: &Priced, judge: &mut Judge) -> Site {
        let (pick, verdict) = match finding {
            Finding::Used(pick) => (pick, Verdict::Used),
            Finding::Fired(made) => match self.cheapest_rival(&made, output, judge) {
                Some((pick, with)) => (pick, Verdict::Lost { with, without: output.measure.total }),
                None => (made[0], Verdict::Unusable),
            },
            Finding::Probed(pick, probe, _) if probe.obstacles.is_empty() => {
                (pick, Verdict::NothingNew)
            }
            Finding::Probed(pick, Probe { matched, obstacles, .. }, of) => {
                (pick, Verdict::Stopped { matched, of, obstacles })
            }
        };
        let value = self.subject(Edge::to(self.class_of[pick.term]));
        Site { value, form: self.pick_form(pick, INLINE).to_string(), verdict }
    }
}
