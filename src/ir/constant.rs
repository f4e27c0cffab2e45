//! Constants whose value is known.

use crate::float::Float;

/// A scalar constant, or one lane of a vector constant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Lane {
    Float(Float),
    /// Sign-extended from the width of its type.
    Int(i64),
    Undef,
    Poison,
}

/// A constant. Its type is kept by whatever holds it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Constant {
    /// A scalar, or a vector with the same value in every lane.
    Splat(Lane),
    /// A vector whose lanes are not all the same.
    Vector(Box<[Lane]>),
}

impl Constant {
    /// The constant with these lanes, of which there is at least one.
    pub fn from_lanes(lanes: Vec<Lane>) -> Constant {
        if lanes.iter().all(|lane| *lane == lanes[0]) {
            Constant::Splat(lanes[0])
        } else {
            Constant::Vector(lanes.into())
        }
    }

    /// The lanes; a splat has just one.
    pub fn lanes(&self) -> &[Lane] {
        match self {
            Constant::Splat(lane) => std::slice::from_ref(lane),
            Constant::Vector(lanes) => lanes,
        }
    }

    pub fn lane(&self, index: usize) -> Lane {
        match self {
            Constant::Splat(lane) => *lane,
            Constant::Vector(lanes) => lanes[index],
        }
    }
}
