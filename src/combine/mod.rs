//! Runs combine rules on the pure values of a function.

mod lift;
mod lower;

pub use lift::{Lifted, NotSsa, Spellings, lift};
pub use lower::lower;
