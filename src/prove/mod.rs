//! Proofs about rules: that they stop, and that they compute the right thing.

pub mod certificate;
pub mod saturation;
pub mod soundness;
pub mod termination;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

/// Lets one thread call off the searches of others, which then answer "unknown".
#[derive(Clone, Debug, Default)]
pub struct Cancel(Arc<AtomicBool>);

impl Cancel {
    pub fn set(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    pub fn is_set(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}
