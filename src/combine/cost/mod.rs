//! What code costs: instructions first, then bytes, each weighted by loop depth.

mod measure;
mod prices;
mod stated;

use std::fmt;

pub use self::measure::{Measure, measure};
pub use self::prices::{Prices, Source, Supplies, Supply, negation_of, takes_lanes};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
pub struct Cost {
    pub instructions: u64,
    pub bytes: u64,
}

impl Cost {
    /// For an instruction that no `cost` covers.
    pub(super) const DEFAULT: Cost = Cost { instructions: 1, bytes: 4 };
    /// For an instruction that cannot be written or encoded. Stated prices are cut to below it.
    pub(super) const ILLEGAL: Cost = Cost { instructions: 1 << 14, bytes: 0 };
}

/// How much more an instruction counts for being in this many loops.
pub fn weight(loop_depth: u8) -> u64 {
    4u64.pow(loop_depth.min(4).into())
}

impl std::ops::Add for Cost {
    type Output = Cost;

    fn add(self, other: Cost) -> Cost {
        Cost {
            instructions: self.instructions + other.instructions,
            bytes: self.bytes + other.bytes,
        }
    }
}

impl std::ops::AddAssign for Cost {
    fn add_assign(&mut self, other: Cost) {
        *self = *self + other;
    }
}

impl std::ops::Mul<u64> for Cost {
    type Output = Cost;

    fn mul(self, weight: u64) -> Cost {
        Cost { instructions: self.instructions * weight, bytes: self.bytes * weight }
    }
}

impl fmt::Display for Cost {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let plural = |count| if count == 1 { "" } else { "s" };
        let Cost { instructions, bytes } = *self;
        write!(
            f,
            "{instructions} instruction{}, {bytes} byte{}",
            plural(instructions),
            plural(bytes)
        )
    }
}
