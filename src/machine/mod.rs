//! Passes over machine instructions in order: validation, repair, sinking and pairing.
//!
//! A [`Model`] holds the rules of a subtarget, and a [`Code`] is one function seen through them.
//! The algorithms know no target: what is legal is for the rules' checks to say.

mod check;
mod code;
pub mod flow;
mod model;
mod motion;
mod pair;
mod repair;
mod same_values;
mod scope;
mod sink;
mod validate;

pub use check::{Finding, Match, Observer};
pub use code::Code;
pub use model::{Generic, Model, Opcode, Roles};
pub use pair::{Pairing, check_pairing, pair, split_bad_pairs, validate_pairs};
pub use repair::{Encodings, repair};
pub use same_values::same_values;
pub use scope::{Scope, Subject};
pub use sink::{Sinking, check_sinking, sink};
pub use validate::validate;
