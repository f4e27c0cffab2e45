//! What only a machine function has: stack slots, live-ins, memory operands and properties.

use index_vec::IndexVec;

use super::VReg;
use crate::source::{Span, Symbol, index};

index! { pub SlotId }

#[derive(Clone, Debug, Default)]
pub struct Machine {
    /// The scalars of the function's YAML mapping under dotted keys, without quotes:
    /// `tracksRegLiveness`, `machineFunctionInfo.mode.ieee`.
    pub properties: Vec<(Symbol, Symbol)>,
    pub slots: IndexVec<SlotId, StackSlot>,
    /// The registers that hold arguments, each with the virtual register that it is copied to.
    pub live_ins: Vec<(Symbol, Option<VReg>)>,
    /// The memory operands of all instructions, one after another.
    pub memory: Vec<MemoryOperand>,
    pub vreg_names: IndexVec<VReg, VRegName>,
    /// Whether live-in lists can be trusted.
    pub tracks_liveness: bool,
    /// Read from a `-print-after` log, which does not say which slots are spill slots.
    pub log: bool,
}

impl Machine {
    pub fn property(&self, key: Symbol) -> Option<Symbol> {
        self.properties.iter().find(|(name, _)| *name == key).map(|&(_, value)| value)
    }
}

/// What follows the `%` of a virtual register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display)]
pub enum VRegName {
    #[strum(to_string = "{0}")]
    Number(u32),
    #[strum(to_string = "{0}")]
    Word(Symbol),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StackSlot {
    /// The N of `%stack.N`.
    pub number: u32,
    /// Whether it is a `%fixed-stack.N`.
    pub fixed: bool,
    /// Made by the register allocator, so that its address goes nowhere else.
    pub spill: bool,
    /// In bytes; 0 if the dump does not say.
    pub size: u64,
    pub alignment: u64,
}

/// A physical register that is live at the start of a block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LiveIn {
    pub register: Symbol,
    /// The mask of `$reg:0x...`, if only some lanes are live.
    pub lanes: Option<u64>,
}

#[derive(Clone, Copy, Debug)]
pub struct MemoryOperand {
    pub access: Access,
    pub address_space: u32,
    /// The stack slot that it names.
    pub slot: Option<SlotId>,
    /// With its parentheses.
    pub span: Span,
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Access: u8 {
        const LOAD = 1 << 0;
        const STORE = 1 << 1;
        const VOLATILE = 1 << 2;
        /// Has an ordering stronger than `unordered`.
        const ATOMIC = 1 << 3;
        const INVARIANT = 1 << 4;
        const DEREFERENCEABLE = 1 << 5;
        /// From the constant pool, the GOT or a jump table, which nothing writes.
        const CONSTANT = 1 << 6;
    }
}

bitflags::bitflags! {
    /// The flags of a machine instruction that are not fast-math flags, and its place in a bundle.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Traits: u16 {
        const FRAME_SETUP = 1 << 0;
        const FRAME_DESTROY = 1 << 1;
        const NO_FP_EXCEPT = 1 << 2;
        const NO_CONVERGENT = 1 << 3;
        /// Has a flag with no meaning here, such as `disjoint`.
        const OTHER_FLAG = 1 << 4;
        /// Its line ends in `{`. It is a `BUNDLE`, or the first member of a bundle that has none.
        const OPENS_BUNDLE = 1 << 5;
        /// Stands between the braces of a bundle.
        const BUNDLED = 1 << 6;
        /// Has a trailer other than its debug location, such as `pre-instr-symbol`.
        const ANNOTATED = 1 << 7;
    }
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct BlockTraits: u8 {
        const ADDRESS_TAKEN = 1 << 0;
        /// A landing pad, a funclet's entry, or an indirect target of `asm goto`.
        const ABNORMAL_ENTRY = 1 << 1;
        /// It has no `successors:` line, so they are the blocks that it names, and the next block
        /// too. Only rules know whether its last instruction in fact falls through.
        const GUESSED_FALL_THROUGH = 1 << 2;
    }
}
