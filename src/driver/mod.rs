//! The public API: picks the target, and runs passes over dumps.
//!
//! Nothing here reads a file, prints or exits. Each command takes loaded text and returns data.

mod check;
mod combine;
mod input;
mod opt;
mod summary;
mod target;

pub use check::{CheckReport, check, saturation_errors};
pub use combine::{Engine, Engines, FunctionReport, Skipped};
pub use input::{Input, Opened};
pub use opt::{OptOptions, Optimized, Pass, opt};
pub use summary::{FunctionSummary, Optimality, RuleSummary, Summary};
pub use target::{TargetChoice, Targets, target_help};
