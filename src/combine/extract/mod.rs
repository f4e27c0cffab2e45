//! Chooses one way to compute each class that is needed.
//!
//! A class is computed once, with one sign, for all its users. That is what makes the choices that
//! flags leave open the same for all of them, and any [`Selection`] is therefore correct. The
//! extractors differ only in what it costs.

mod exact;
mod fast;
mod maxsat;
mod menu;
mod problem;

use index_vec::IndexVec;

pub use self::exact::exact;
pub use self::fast::fast;
pub use self::menu::Menus;
pub use self::problem::Problem;
use super::egraph::{ClassId, TermId};

/// A variant of a term.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pick {
    pub term: TermId,
    pub variant: u8,
}

/// A pick for every class that has terms and could be needed. Picks form no cycle but through PHIs.
pub type Selection = IndexVec<ClassId, Option<Pick>>;

/// Any selection at all, for testing that every one is correct.
pub fn random(problem: &Problem, seed: u64) -> Selection {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut pick = |class| {
        let way = random.choice(problem.ways(class))?;
        let entry = random.choice(problem.entries(way))?;
        Some(Pick { term: way.term, variant: entry.variant })
    };
    problem.classes.indices().map(&mut pick).collect()
}
