//! The types of values.

use std::fmt;

use crate::float::Format;
use crate::source::Symbol;

/// The type of a scalar, or of each lane of a vector.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Element {
    Float(Format),
    Int(u16),
    /// A type that rules declare, with no built-in meaning.
    Named(Symbol),
    /// Anything that no rule can compute with: a pointer, a structure, a scalable vector.
    Opaque,
}

/// The length of a vector, or none for a scalar.
pub type Lanes = Option<std::num::NonZeroU16>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Type {
    pub element: Element,
    pub lanes: Lanes,
}

impl Type {
    pub const OPAQUE: Type = Type::scalar(Element::Opaque);

    pub const fn scalar(element: Element) -> Type {
        Type { element, lanes: None }
    }

    /// Reads a number type as it is displayed: `f32`, `i1`, `v2bf16`.
    pub fn from_name(name: &str) -> Option<Type> {
        let (lanes, scalar) = match name.strip_prefix('v') {
            Some(rest) => {
                let (count, scalar) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit())?);
                (Some(count.parse().ok()?), scalar)
            }
            None => (None, name),
        };
        let element = match scalar.strip_prefix('i') {
            Some(bits) => Element::Int(bits.parse().ok().filter(|&bits| bits > 0)?),
            None => Element::Float(scalar.parse().ok()?),
        };
        Some(Type { element, lanes })
    }

    /// The number of lanes, which is 1 for a scalar.
    pub fn lane_count(self) -> u16 {
        self.lanes.map_or(1, |lanes| lanes.get())
    }

    pub fn format(self) -> Option<Format> {
        match self.element {
            Element::Float(format) => Some(format),
            _ => None,
        }
    }
}

impl fmt::Display for Element {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Element::Float(format) => format.fmt(f),
            Element::Int(bits) => write!(f, "i{bits}"),
            Element::Named(name) => name.fmt(f),
            Element::Opaque => f.write_str("opaque"),
        }
    }
}

/// Prints as SelectionDAG does: `f32`, `v2f16`.
impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.lanes {
            Some(lanes) => write!(f, "v{lanes}{}", self.element),
            None => self.element.fmt(f),
        }
    }
}
