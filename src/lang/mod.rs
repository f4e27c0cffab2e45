//! The `.rules` language: from text to a checked [`RuleSet`].

mod fold;
pub mod limits;
mod meaning;
mod model;
pub mod syntax;

pub use model::*;
