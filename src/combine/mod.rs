//! Runs combine rules on the pure values of a function.
//!
//! ```text
//! lift -> import -> saturate -> extract -> emit -> keep if cheaper -> lower
//! ```
//!
//! An e-graph only gains terms and extraction runs once, so two rules cannot undo each other.
//! `docs/design/egraph.md` explains why the result is correct under fast-math flags.

mod catalog;
mod combiner;
mod cost;
mod egraph;
mod emit;
pub mod explain;
mod extract;
mod freedom;
pub mod greedy;
mod guard;
mod import;
mod lift;
mod lower;
mod machine;
mod orbit;
mod program;
mod reach;
mod rewrite;
mod saturate;
mod stats;

pub use combiner::{Combiner, Extraction, Options, Outcome, Schedule};
pub use cost::{Cost, Measure};
pub use lift::{Lifted, NotSsa, Spellings, lift};
pub use lower::lower;
pub use machine::{Forms, Selected};
pub use stats::{RuleStats, Stats};
