//! Where the value in each register and stack slot comes from.
//!
//! [`Values`] is a graph with a node for each write of a location, and one for each location that
//! is live into a block. [`Facts`] says which flows each node may be in. Both take time in
//! proportion to the live ranges. Branch conditions are ignored, so a fact may hold only on a path
//! that never runs.

mod build;
mod facts;
mod slots;

use std::ops::Range;

use index_vec::IndexVec;

pub use facts::{Fact, Facts, FlowSet, Held};

use crate::ir::{BlockId, InstId};
use crate::lang::Unit;
use crate::source::index;

index! { pub NodeId }

/// Stands for no value at all: it is in no flow, and not outside any either.
pub const UNDEFINED: NodeId = NodeId::from_raw_unchecked(0);

#[derive(Clone, Debug)]
pub struct Node {
    pub def: Def,
    pub block: BlockId,
    /// Absent for a virtual register or a stack slot.
    pub unit: Option<Unit>,
    inputs: Range<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Def {
    Undefined,
    /// What the function is handed.
    Entry,
    /// What is left after a call that does not preserve the register.
    Clobbered(InstId),
    /// A part of the operand with this index in the instruction. Its inputs are the parts of the
    /// instruction's first input, if a flow passes through it.
    Computed {
        inst: InstId,
        operand: u16,
        part: u16,
    },
    /// Handed on from its inputs.
    Handed(InstId, Hand),
    /// Live into the block. It has an input for each predecessor, then one for the function's entry.
    Joined,
}

impl Def {
    pub fn inst(self) -> Option<InstId> {
        match self {
            Def::Clobbered(inst) | Def::Computed { inst, .. } | Def::Handed(inst, _) => Some(inst),
            Def::Undefined | Def::Entry | Def::Joined => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Hand {
    Copied,
    Selected,
    Spilled,
    Reloaded,
    /// Between virtual registers, which takes no instruction unless allocation decides so.
    Renamed,
}

/// What an instruction does with an operand.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Usage {
    /// It is no register, or is there only to keep liveness right.
    #[default]
    None,
    /// Computes with the value, or lets it leave the function.
    Read,
    Handed,
    Written,
}

#[derive(Clone, Debug, Default)]
pub struct Values {
    pub nodes: IndexVec<NodeId, Node>,
    /// Lists of nodes, one after another.
    lists: Vec<NodeId>,
    /// For each operand of the function: its usage, and the node of each of its parts.
    operands: Vec<(Usage, Range<u32>)>,
    /// For each instruction: the nodes that were added while it was walked.
    added: IndexVec<InstId, Range<u32>>,
}

impl Values {
    pub fn inputs(&self, node: NodeId) -> &[NodeId] {
        self.list(&self.nodes[node].inputs)
    }

    /// `operand` counts the operands of the whole function.
    pub fn usage(&self, operand: usize) -> Usage {
        self.operands[operand].0
    }

    /// What an operand reads or writes, lowest part first.
    pub fn parts(&self, operand: usize) -> &[NodeId] {
        self.list(&self.operands[operand].1)
    }

    /// The nodes that an instruction defines, in registers or on the stack.
    pub fn made_by(&self, inst: InstId) -> impl Iterator<Item = NodeId> {
        let added = self.added[inst].clone().map(NodeId::from_raw);
        added.filter(|&node| self.nodes[node].def != Def::Joined)
    }

    fn list(&self, range: &Range<u32>) -> &[NodeId] {
        &self.lists[range.start as usize..range.end as usize]
    }
}
