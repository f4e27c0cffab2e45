//! Turns guarded, typed rules into term rewriting systems that can do all that the rules can.
//!
//! Unfold a graph into one tree for each output. A step of the greedy combiner is then one or more
//! steps on those trees, so if the system stops, so does the combiner. Whatever part of a guard the
//! system cannot express is taken to hold, which only adds steps.
//!
//! A certificate is checked against these systems, so this module belongs to what is trusted.

mod cases;
mod constants;
mod guards;
mod lanes;
mod sharing;
mod text;
mod translate;

pub use cases::{Case, CaseId, Cases, InstanceId, Setting};
pub use guards::{Kind, named_ops};
pub use lanes::LaneClass;
pub use text::fingerprint;
pub use translate::{Meaning, Precision, Translation};
