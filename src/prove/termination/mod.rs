//! Whether a greedy combiner stops, in whatever order it tries the rules.

pub mod ari;
pub mod check;
pub mod proof;
pub mod search;
pub mod trs;
