//! The provers of termination and saturation, and the greedy combiner.

mod greedy;
mod guards;
mod random;
mod support;
