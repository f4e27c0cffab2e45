//! Proofs about rules: that they stop, and that they compute the right thing.

pub mod soundness;
pub mod termination;
