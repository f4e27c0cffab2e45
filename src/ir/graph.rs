//! The pure values of a function, in SSA form.
//!
//! The combiner takes a graph and returns a longer one. There, each value of the input keeps its
//! id and its [`Place`], and is unchanged, or redefined as something that its users may take for
//! it, or [`Def::Dead`]. New values follow. A writer needs only to compare the two.

use index_vec::IndexVec;
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::{BlockId, Constant, Dialect, InstId, Type};
use crate::float::{Env, Flags};
use crate::source::{Symbol, index};

index! { pub ValueId }
index! {
    /// An operator that the rules declare.
    pub OpId
}

/// In an input graph a value follows its operands, unless it is a PHI, and the values that have an
/// instruction in one block are in that block's order.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Graph {
    /// Decides which operators can be written back.
    pub dialect: Dialect,
    pub env: Env,
    /// GlobalISel's legalizer has run, so nothing will expand an instruction that the target lacks.
    pub legalized: bool,
    pub values: IndexVec<ValueId, Value>,
    /// Every read of a value by something outside the graph. Debug information does not count.
    pub roots: Vec<Root>,
    /// How many loops each block is in.
    pub loop_depths: IndexVec<BlockId, u8>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Value {
    pub def: Def,
    pub ty: Type,
    pub flags: Flags,
    /// A new value takes its debug location from the instruction that it is placed at.
    pub place: Place,
    pub setting: Setting,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Def {
    /// Computed outside the graph. Nothing can go [`Side::After`] an `invoke`, for one, and that
    /// makes it not `followable`.
    Input {
        followable: bool,
    },
    /// A constant whose value is not known here, such as an address. Its place means nothing.
    Symbolic,
    /// Its place means nothing.
    Constant(Constant),
    Apply(OpId, SmallVec<[ValueId; 4]>),
    /// The operator that stands for PHIs in rules, and each input with the end of its edge.
    Phi(OpId, Vec<Root>),
    /// No longer computed.
    Dead,
}

/// What tells an instruction from another with the same operator, flags and operands.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Setting {
    /// The register class or bank of the result.
    pub class: Option<Symbol>,
    /// The `!fpmath` of the instruction, as the dump writes it.
    pub accuracy: Option<Symbol>,
    /// Names the state of the registers that the instruction reads implicitly, or is 0 if there
    /// are none. A rule looks into an operand only if its state is 0 or the user's own.
    pub state: u32,
}

/// A read of a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Root {
    pub value: ValueId,
    /// Just before the reader, or for a PHI before the terminators of the predecessor.
    pub place: Place,
}

/// A point between instructions. New values at one point stand in the order of their ids.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Place {
    pub block: BlockId,
    pub inst: InstId,
    pub side: Side,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Side {
    /// Where arguments are defined: ahead of everything at the first instruction.
    Entry,
    Before,
    /// The instruction itself. A new value here is a PHI among PHIs.
    At,
    /// After the instruction, and after any PHIs that follow it.
    After,
}

impl Graph {
    /// Whether each operator here is one that `other` has at the same type and in the same class.
    pub fn has_only_operators_of(&self, other: &Graph) -> bool {
        let kind = |value: &Value| Some((value.def.op()?, value.ty, value.setting.class));
        let known: FxHashSet<_> = other.values.iter().filter_map(kind).collect();
        self.values.iter().filter_map(kind).all(|kind| known.contains(&kind))
    }
}

impl Place {
    #[must_use]
    pub fn before(self) -> Place {
        Place { side: self.side.min(Side::Before), ..self }
    }

    /// The first point at which a value defined here can be read.
    #[must_use]
    pub fn after(self) -> Place {
        Place { side: if self.side == Side::At { Side::After } else { self.side }, ..self }
    }
}

impl Def {
    pub fn op(&self) -> Option<OpId> {
        match self {
            Def::Apply(op, _) | Def::Phi(op, _) => Some(*op),
            _ => None,
        }
    }

    pub fn operands(&self) -> impl Iterator<Item = ValueId> + '_ {
        let (operands, inputs): (&[ValueId], &[Root]) = match self {
            Def::Apply(_, operands) => (operands, &[]),
            Def::Phi(_, inputs) => (&[], inputs),
            _ => (&[], &[]),
        };
        operands.iter().copied().chain(inputs.iter().map(|input| input.value))
    }
}
