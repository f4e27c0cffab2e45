//! IEEE values and what the primitives mean, written once for folding, testing and proving.

mod env;
mod meaning;
mod value;

pub use env::{DenormalMode, DenormalSet, Denormals, Env, Flags, NszReading};
pub use meaning::{Meaning, Sight};
pub use value::{Class, Float, Format, Rounding};
