//! Writes rules in the forms in which they land in LLVM: TableGen for GlobalISel, and lit tests.

pub mod gisel;
pub mod lit;

use crate::source::Diagnostic;

/// The text of a file, and what had to be left out of it.
#[derive(Clone, Debug, Default)]
pub struct Exported {
    pub text: String,
    pub refusals: Vec<Diagnostic>,
}
