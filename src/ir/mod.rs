//! One representation for every kind of dump.
//!
//! It has two views. A [`Function`] lists instructions in order, with their places in the text.
//! A [`Graph`] holds only the pure values of a function in SSA form, for the combiner.

mod cfg;
mod constant;
mod edit;
mod function;
mod graph;
mod machine;
mod types;

pub use cfg::{Cfg, Cycle, CycleId, Cycles, Dominators};
pub use constant::{Constant, Lane};
pub use edit::*;
pub use function::*;
pub use graph::*;
pub use machine::*;
pub use types::{Element, Lanes, Type};
