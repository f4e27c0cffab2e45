//! The lines that the DAG combiner prints as it works.

use super::node::{Node, reference};
use super::read::is_implied;
use super::{HEADER, leaf};
use crate::float::Flags;
use crate::ir::{Lane, Type};

/// The N of `tN`, or an address.
pub type NodeId = u64;

/// What a line says of the node that it prints.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Event {
    /// The combiner has taken it from the worklist.
    Visited,
    Created,
    /// It replaces the node that is being visited.
    Into,
    /// It is about to be replaced, by the node of the next [`Event::With`].
    Replacing,
    With,
    Mentioned,
}

pub enum TraceLine<'a> {
    /// A whole DAG follows, so the stage before it has finished.
    Dump,
    Node(Event, TracedNode<'a>),
}

pub struct TracedNode<'a>(Node<'a>);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TracedOperand<'a> {
    Node(NodeId),
    /// A leaf that is printed in place, and its value if that is known.
    Leaf {
        text: &'a str,
        ty: Type,
        value: Option<Lane>,
    },
}

impl<'a> TraceLine<'a> {
    /// Most lines of a `-debug` log are neither.
    pub fn parse(line: &'a str) -> Option<TraceLine<'a>> {
        let line = line.trim_start_matches(['\u{feff}', '>']).trim();
        if line.starts_with(HEADER) {
            return Some(TraceLine::Dump);
        }
        let head = &line[..memchr::memchr(b'=', line.as_bytes())?];
        let id_end = head.rfind(':')?;
        let start = head[..id_end].rfind([' ', '\t']).map_or(0, |blank| blank + 1);
        let event = match head[..start].trim_end() {
            words if words.ends_with("Combining:") => Event::Visited,
            words if words.ends_with("into:") => Event::Into,
            words if words.ends_with("With:") || words.ends_with("with:") => Event::With,
            words if words.contains("Replacing") || words.ends_with("replacing:") => {
                Event::Replacing
            }
            words if words.contains("Creating") => Event::Created,
            _ => Event::Mentioned,
        };
        Some(TraceLine::Node(event, TracedNode::parse(&line[start..])?))
    }
}

impl<'a> TracedNode<'a> {
    pub fn parse(text: &'a str) -> Option<TracedNode<'a>> {
        Node::parse(text).map(TracedNode)
    }

    pub fn text(&self) -> &'a str {
        self.0.text
    }

    pub fn id(&self) -> NodeId {
        number(self.0.id)
    }

    pub fn opcode(&self) -> &'a str {
        self.0.opcode()
    }

    /// Of all its results, as printed.
    pub fn types(&self) -> &'a str {
        self.0.types
    }

    /// Opaque unless it has one result, which is a number or a vector of them.
    pub fn ty(&self) -> Type {
        leaf::ty(self.0.types)
    }

    pub fn flags(&self) -> Flags {
        self.0.flags
    }

    pub fn references(&self) -> impl Iterator<Item = NodeId> + use<'a> {
        self.0.references().filter_map(reference).map(|(id, _)| number(id))
    }

    /// The node as its users print it, if it is a constant.
    pub fn as_leaf(&self) -> Option<TracedOperand<'a>> {
        let (kind, details) =
            self.0.name.split_at(self.0.name.find('<').unwrap_or(self.0.name.len()));
        let is_leaf = kind.contains("Constant") || matches!(kind, "undef" | "poison");
        let (text, ty) = (self.0.name, self.ty());
        is_leaf.then(|| TracedOperand::Leaf { text, ty, value: leaf::value(kind, details, ty) })
    }

    /// The `olt` of a `setcc`.
    pub fn condition(&self) -> Option<&'a str> {
        self.0.operand_words().find_map(condition)
    }

    /// Without a condition, and without those that the opcode implies.
    pub fn operands(&self) -> impl Iterator<Item = TracedOperand<'a>> {
        let words = self.0.operand_words();
        words.filter(|word| condition(word).is_none() && !is_implied(&self.0, word)).map(|text| {
            if let Some((id, _)) = reference(text) {
                return TracedOperand::Node(number(id));
            }
            let (kind, rest) = text.split_once(':').unwrap_or((text, ""));
            let (ty, details) = rest.split_at(rest.find('<').unwrap_or(rest.len()));
            let ty = leaf::ty(ty);
            TracedOperand::Leaf { text, ty, value: leaf::value(kind, details, ty) }
        })
    }
}

fn condition(word: &str) -> Option<&str> {
    word.strip_prefix("set")?.strip_suffix(":ch")
}

fn number(id: &str) -> NodeId {
    let number = match id.strip_prefix("0x") {
        Some(address) => u64::from_str_radix(address, 16),
        None => id[1..].parse(),
    };
    number.expect("the reader of nodes has checked their ids")
}
