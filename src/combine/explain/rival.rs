//! Prices the output as it would be if it had to use a form that lost.
//!
//! The form is pinned, with a chain of users that reads it if the output does not. The classes
//! around it then change their picks one at a time for as long as that lowers the cost. Every
//! figure is that of a real graph, so it is an upper bound on what the form costs.

use std::collections::VecDeque;

use index_vec::{IndexVec, index_vec};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::{Judge, Priced, Scene};
use crate::combine::Cost;
use crate::combine::egraph::{ClassId, TermId};
use crate::combine::extract::{Pick, Selection};

/// How many values may be priced for one form, over all the graphs that are tried.
const WORK: usize = 50_000;
/// How many graphs may be tried whatever their size.
const FEWEST_TRIALS: usize = 16;
/// How many of the forms that a rule made at one instruction are tried.
const MOST_FORMS: usize = 4;

/// For each class, the usable terms that read it.
type Readers = IndexVec<ClassId, Vec<TermId>>;

/// How many illegal instructions a graph has, and then its cost.
type Score = (usize, Cost);

impl Scene<'_> {
    /// Which of these picks the output can use at least cost, and that cost.
    pub(super) fn cheapest_rival(
        &self,
        made: &[Pick],
        output: &Priced,
        judge: &mut Judge,
    ) -> Option<(Pick, Cost)> {
        let mut readers = index_vec![Vec::new(); self.tables.classes.len()];
        for term in self.usable.indices().filter(|&term| self.usable[term]) {
            self.operands(term).into_iter().for_each(|edge| readers[edge.class()].push(term));
        }
        let usable = made.iter().filter(|pick| self.usable[pick.term]).take(MOST_FORMS);
        let priced =
            usable.filter_map(|&pick| Some((pick, self.price_with(pick, &readers, judge)?)));
        let (pick, (illegal, cost)) = priced.min_by_key(|&(_, score)| score)?;
        (illegal <= output.measure.illegal.len()).then_some((pick, cost))
    }

    fn price_with(&self, pick: Pick, readers: &Readers, judge: &mut Judge) -> Option<Score> {
        let class = self.class_of[pick.term];
        let descends = |other: &Pick| self.history([*other]).contains(&pick);
        let mut choices = vec![(class, self.usable_picks(class).filter(descends).collect_vec())];
        let chain = self.chain_to_output(class, readers)?;
        choices.extend(chain.iter().map(|&term| (self.class_of[term], self.picks(term).collect())));
        let mut selection = self.selection.clone();
        for (class, picks) in &choices {
            selection[*class] = picks.first().copied();
        }
        let pinned = choices.iter().map(|(class, _)| *class).collect_vec();
        let near = pinned.iter().flat_map(|&class| self.neighbours(class, readers)).collect_vec();
        let further = near.iter().flat_map(|&class| self.neighbours(class, readers));
        let free = near.iter().copied().chain(further).unique().filter(|it| !pinned.contains(it));
        choices.extend(free.map(|class| (class, self.usable_picks(class).collect())));

        let mut score = |selection: &Selection| {
            self.needed(selection, self.outputs())[class].then(|| {
                let Priced { graph, measure, .. } = judge.price(self, self.emit(selection));
                let is_refused = !self.program.may_give(&graph, self.input.graph);
                (measure.illegal.len() + usize::from(is_refused), measure.total)
            })
        };
        let mut best = score(&selection)?;
        let moves =
            choices.iter().flat_map(|(class, picks)| picks.iter().map(move |&pick| (*class, pick)));
        let (count, mut fruitless) = (moves.clone().count(), 0);
        for (class, pick) in moves.cycle().take(FEWEST_TRIALS.max(WORK / self.tables.classes.len()))
        {
            let old = selection[class].replace(pick);
            match score(&selection).filter(|&score| score < best) {
                Some(better) => (best, fruitless) = (better, 0),
                None => (selection[class], fruitless) = (old, fruitless + 1),
            }
            if fruitless == count {
                break;
            }
        }
        Some(best)
    }

    fn usable_picks(&self, class: ClassId) -> impl Iterator<Item = Pick> {
        self.tables
            .terms_of(class)
            .filter(|&term| self.usable[term])
            .flat_map(|term| self.picks(term))
    }

    fn neighbours(&self, class: ClassId, readers: &Readers) -> Vec<ClassId> {
        let operands = self.tables.terms_of(class).flat_map(|term| self.operands(term));
        let users = readers[class].iter().map(|&term| self.class_of[term]);
        let all = operands.map(|edge| edge.class()).chain(users);
        all.filter(|&class| self.selection[class].is_some()).unique().collect()
    }

    /// The fewest terms that lead from a class that the output computes down to this one.
    fn chain_to_output(&self, class: ClassId, readers: &Readers) -> Option<Vec<TermId>> {
        let needed = self.needed(&self.selection, self.outputs());
        let mut reached_by: FxHashMap<ClassId, (TermId, ClassId)> = FxHashMap::default();
        let mut pending = VecDeque::from([class]);
        while let Some(next) = pending.pop_front() {
            if needed[next] {
                let links = std::iter::successors(reached_by.get(&next), |(_, below)| {
                    reached_by.get(below)
                });
                return Some(links.map(|&(term, _)| term).collect());
            }
            for &term in &readers[next] {
                let user = self.class_of[term];
                if user != class && !reached_by.contains_key(&user) {
                    reached_by.insert(user, (term, next));
                    pending.push_back(user);
                }
            }
        }
        None
    }
}
