//! The `.rules` language: from text to a checked [`RuleSet`].

pub mod limits;
mod model;
pub mod syntax;

pub use model::*;
