//! The public API: picks the target, and runs passes over dumps.
//!
//! Nothing here reads a file, prints or exits. Each command takes loaded text and returns data.

mod check;
mod combine;
mod explain;
mod export;
mod input;
mod machines;
mod motion;
mod opt;
pub mod prove;
mod repair;
mod summary;
mod target;
mod triage;
mod validate;

pub use check::{CheckReport, Coverage, RuleCoverage, check, saturation_errors};
pub use combine::{Engine, EngineKind, Engines, FunctionReport, Runaway, Skipped};
pub use explain::{ExplainOptions, Explained, FunctionExplanation, explain};
pub use export::{ExportFormat, ExportOptions, export};
pub use input::{Input, Opened};
pub use machines::{Machine, Machines};
pub use opt::{OptOptions, Optimized, Pass, opt};
pub use repair::{RepairStats, Repaired, repair};
pub use summary::{FunctionSummary, Optimality, RuleSummary, Summary};
pub use target::{TargetChoice, Targets, target_help};
pub use triage::{NamedRule, Triaged, triage};
pub use validate::{Validated, validate};
