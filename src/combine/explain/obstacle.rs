//! What can keep a rule from firing, and how each is worded.

use std::fmt;

use itertools::Itertools;

use crate::float::{DenormalSet, Flags};
use crate::ir::Type;
use crate::source::{Span, Symbol};

#[derive(Clone, Debug)]
pub struct Obstacle {
    /// The part of the rule that was not met, if it is not the rule as a whole.
    pub at: Option<Span>,
    pub reason: Reason,
}

/// Values are as the explanation writes them.
#[derive(Clone, Debug, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Reason {
    /// The rule belongs to this target, and the function does not.
    Target(Symbol),
    /// The guard is false whatever is matched.
    Subtarget(String),
    /// The e-graph has no way to apply a rule of this shape.
    Shape,
    Operator {
        value: String,
        wanted: Symbol,
    },
    /// Only the negation of the value has the operator.
    Sign {
        value: String,
        wanted: Symbol,
    },
    Flag {
        value: String,
        missing: Flags,
    },
    /// It has `nsz`, and that does not free its result.
    ZeroSeen {
        value: String,
    },
    Type {
        value: String,
        ty: Type,
    },
    Constant {
        value: String,
        is_literal: bool,
    },
    Different {
        first: String,
        second: String,
    },
    Denormals {
        ty: Type,
        modes: DenormalSet,
        stated: DenormalSet,
    },
    /// Other users could tell the value from the rule's own copy of it.
    Sharing {
        value: String,
        users: u32,
    },
    /// It reads implicit registers that differ at the root.
    State {
        value: String,
    },
    Guard {
        has_value: bool,
        facts: Vec<String>,
    },
    /// A constant on the right has no value at this type.
    NoValue(Type),
    Bound(u32),
    Budget,
    Phi,
    /// The right side is a value in another register class.
    RegisterClass,
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Reason::Target(target) => write!(f, "the rule is for the target {target}"),
            Reason::Subtarget(name) => write!(f, "this is false for {name}"),
            Reason::Shape => write!(f, "the e-graph cannot apply a rule of this shape"),
            Reason::Operator { value, wanted } => write!(f, "no form of {value} is `{wanted}`"),
            Reason::Sign { value, wanted } => {
                write!(f, "no form of {value} is `{wanted}`, though one of its negation is")
            }
            Reason::Flag { value, missing } => write!(f, "{value} lacks `{missing}`"),
            Reason::ZeroSeen { value } => {
                write!(
                    f,
                    "{value} has `nsz`, but that does not free its result, whose zero a user can see"
                )
            }
            Reason::Type { value, ty } => write!(f, "{value} has the type {ty}"),
            Reason::Constant { value, is_literal: true } => write!(f, "the constant is {value}"),
            Reason::Constant { value, .. } => write!(f, "{value} is not a known constant"),
            Reason::Different { first, second } => write!(f, "{first} and {second} differ"),
            Reason::Denormals { ty, modes, stated } => write!(
                f,
                "{ty} denormals are {} here, and the rule is stated for {}",
                modes.modes().format(" or "),
                stated.modes().format(" and "),
            ),
            Reason::Sharing { value, users } => write!(
                f,
                "{value} has {users} users, and a copy for this one could differ in its rounding \
                 or in the sign of a zero or a NaN"
            ),
            Reason::State { value } => write!(f, "{value} ran under other implicit registers"),
            Reason::Guard { has_value, facts } => {
                f.write_str(if *has_value {
                    "the guard is false"
                } else {
                    "the guard has no value"
                })?;
                if facts.is_empty() { Ok(()) } else { write!(f, "; {}", facts.iter().format(", ")) }
            }
            Reason::NoValue(ty) => write!(f, "this has no exact value as {ty}"),
            Reason::Bound(bound) => write!(f, "the rule has used up its bound of {bound} here"),
            Reason::Budget => write!(f, "saturation reached its limit here"),
            Reason::Phi => write!(
                f,
                "an operator moves out of a PHI only if every input has it, and into one only \
                 from its sole user"
            ),
            Reason::RegisterClass => write!(f, "the result is in another register class"),
        }
    }
}
