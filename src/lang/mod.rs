//! The `.rules` language: from text to a checked [`RuleSet`].

mod model;

pub use model::*;
