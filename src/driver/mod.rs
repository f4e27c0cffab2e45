//! The public API: picks the target, and runs passes over dumps.
//!
//! Nothing here reads a file, prints or exits. Each command takes loaded text and returns data.

mod input;
mod target;

pub use input::{Input, Opened};
pub use target::{TargetChoice, Targets, target_help};
