//! The `.rules` language: from text to a checked [`RuleSet`].
//!
//! The stages are [`syntax`], `load` (includes), and `resolve` (families, names and types). Each
//! records a mistake and carries on, so a run reports many. [`eval`] gives guards their meaning.

pub mod eval;
mod expression;
pub mod finite;
mod fold;
mod infer;
pub mod library;
pub mod limits;
pub mod lint;
mod load;
mod meaning;
mod model;
mod resolve;
pub mod syntax;

pub use expression::Literal;
pub use load::{Loader, NoFiles, Program};
pub use model::*;
