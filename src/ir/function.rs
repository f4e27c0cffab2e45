//! A function as its dump lists it: blocks of instructions, each with its place in the text.
//!
//! Opcodes are spelled as in the dump. Rules give them their meaning.

use std::ops::Range;

use index_vec::IndexVec;

use super::{BlockTraits, Constant, LiveIn, Machine, MemoryOperand, SlotId, Traits, Type};
use crate::float::{Env, Flags};
use crate::source::{Span, Symbol, index};

index! { pub BlockId }
index! {
    /// Instructions are numbered in the order of the text.
    pub InstId
}
index! {
    /// A virtual register, an SSA value of LLVM IR, or a result of a DAG node.
    pub VReg
}
index! { pub ConstantId }

/// The vocabulary of opcodes that a function is written in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Dialect {
    /// Operators under their own names.
    #[default]
    Expr,
    Ll,
    /// Generic and target machine instructions.
    Mir,
    /// The graph of a [`Mir`](Self::Mir) function whose instructions have been selected.
    Machine,
    Dag,
    Asm,
}

/// What a dump or an option says about the target.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct TargetHint {
    pub triple: Option<Symbol>,
    pub cpu: Option<Symbol>,
    /// As LLVM writes them: `+a,-b`.
    pub features: Option<Symbol>,
}

#[derive(Clone, Debug)]
pub struct Function {
    pub name: String,
    /// Where the name stands.
    pub span: Span,
    pub dialect: Dialect,
    pub target: TargetHint,
    pub env: Env,
    /// Its author has asked that it not be optimised.
    pub optnone: bool,
    /// The first is the entry.
    pub blocks: IndexVec<BlockId, Block>,
    pub insts: IndexVec<InstId, Inst>,
    /// The operands of all instructions, one after another.
    pub operands: Vec<Operand>,
    pub vregs: IndexVec<VReg, VRegInfo>,
    pub constants: IndexVec<ConstantId, Constant>,
    /// Empty but for MIR and assembly.
    pub machine: Machine,
}

impl Function {
    /// A function with no blocks, and nothing known of its target.
    pub fn new(name: impl Into<String>, span: Span, dialect: Dialect) -> Function {
        Function {
            name: name.into(),
            span,
            dialect,
            target: TargetHint::default(),
            env: Env::default(),
            optnone: false,
            blocks: IndexVec::new(),
            insts: IndexVec::new(),
            operands: Vec::new(),
            vregs: IndexVec::new(),
            constants: IndexVec::new(),
            machine: Machine::default(),
        }
    }

    pub fn memory_of(&self, inst: InstId) -> &[MemoryOperand] {
        let range = &self.insts[inst].memory;
        &self.machine.memory[range.start as usize..range.end as usize]
    }

    /// The first instruction of the bundle that this one is in, which may be just itself.
    pub fn bundle_head(&self, mut inst: InstId) -> InstId {
        while self.insts[inst].traits.contains(Traits::BUNDLED) {
            inst -= 1;
        }
        inst
    }

    /// The instructions after this one that are bundled with it.
    pub fn bundled_after(&self, head: InstId) -> impl Iterator<Item = InstId> + Clone {
        let rest = (head.raw() + 1..self.insts.len() as u32).map(InstId::from_raw);
        rest.take_while(|&inst| self.insts[inst].traits.contains(Traits::BUNDLED))
    }

    /// Where a virtual register is first named, unless allocation has replaced them all.
    pub fn first_virtual_register(&self) -> Option<Span> {
        let is_virtual = |operand: &&Operand| matches!(operand.kind, OperandKind::Virtual(_));
        self.operands.iter().find(is_virtual).map(|operand| operand.span)
    }

    pub fn operands_of(&self, inst: InstId) -> &[Operand] {
        let range = &self.insts[inst].operands;
        &self.operands[range.start as usize..range.end as usize]
    }

    pub fn insts_of(
        &self,
        block: BlockId,
    ) -> impl DoubleEndedIterator<Item = InstId> + Clone + use<> {
        self.blocks[block].insts.clone().map(InstId::from_raw)
    }
}

#[derive(Clone, Debug)]
pub struct Block {
    /// The label, or an empty span at the start of a block that has none.
    pub span: Span,
    pub insts: Range<u32>,
    pub successors: Vec<BlockId>,
    /// The probability of each successor, out of 2^31. Empty if the dump gives none.
    pub weights: Vec<u32>,
    pub live_ins: Vec<LiveIn>,
    /// The N of `bb.N`.
    pub number: u32,
    pub traits: BlockTraits,
}

impl Block {
    pub fn new(span: Span, insts: Range<u32>) -> Block {
        Block {
            span,
            insts,
            successors: Vec::new(),
            weights: Vec::new(),
            live_ins: Vec::new(),
            number: 0,
            traits: BlockTraits::empty(),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Inst {
    pub opcode: Symbol,
    pub flags: Flags,
    pub block: BlockId,
    /// Results first, then the rest in the order of the text.
    pub operands: Range<u32>,
    /// In MIR, without the indentation, a comment or a bundle's brace.
    pub span: Span,
    pub traits: Traits,
    /// Its part of [`Machine::memory`].
    pub memory: Range<u32>,
    /// Its `!fpmath`, as the dump writes it.
    pub accuracy: Option<Symbol>,
}

impl Inst {
    pub fn new(opcode: Symbol, block: BlockId, operands: Range<u32>, span: Span) -> Inst {
        let (flags, traits) = (Flags::empty(), Traits::empty());
        Inst { opcode, flags, block, operands, span, traits, memory: 0..0, accuracy: None }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Operand {
    pub kind: OperandKind,
    pub flags: OperandFlags,
    /// In MIR, from the first flag to the end of the type or tie.
    pub span: Span,
    /// The `sub0` of `%1.sub0`.
    pub subregister: Option<Symbol>,
    /// The N of `(tied-def N)`. A `.mir` file leaves out the ties that the opcode implies.
    pub tied_to: Option<u8>,
}

impl Operand {
    pub fn new(kind: OperandKind, flags: OperandFlags, span: Span) -> Operand {
        Operand { kind, flags, span, subregister: None, tied_to: None }
    }

    pub fn is_def(&self) -> bool {
        self.flags.contains(OperandFlags::DEF)
    }

    pub fn is_implicit(&self) -> bool {
        self.flags.contains(OperandFlags::IMPLICIT)
    }

    pub fn is_register(&self) -> bool {
        matches!(self.kind, OperandKind::Virtual(_) | OperandKind::Physical(_))
    }

    /// Whether the register's value matters here: a use that is neither `undef` nor for debugging.
    pub fn reads_register(&self) -> bool {
        let unread = OperandFlags::DEF | OperandFlags::UNDEF | OperandFlags::DEBUG;
        self.is_register() && !self.flags.intersects(unread)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum OperandKind {
    Virtual(VReg),
    /// A physical register, without its `$`.
    Physical(Symbol),
    /// An immediate of MIR, which has no type.
    Immediate(i64),
    Constant(Type, ConstantId),
    /// A constant whose value is not known, such as a constant expression of LLVM IR.
    Symbolic(Type),
    Block(BlockId),
    /// `$noreg` or `_`.
    NoRegister,
    /// `%stack.N` or `%fixed-stack.N`.
    Slot(SlotId),
    /// The `sub0` of `%subreg.sub0`.
    SubregisterIndex(Symbol),
    /// The `llvm.x` of `intrinsic(@llvm.x)`. In LLVM IR, the callee without its type suffixes.
    Intrinsic(Symbol),
    /// The `olt` of `floatpred(olt)`, or the `eq` of `intpred(eq)`.
    Predicate(Symbol),
    /// The text of a call's mask: a name, `CustomRegMask($a,$b)` or a log's `<regmask ...>`.
    RegisterMask(Symbol),
    /// Any other operand of MIR, such as a global or metadata, as its text.
    Text(Symbol),
    /// Known only by its text.
    Other,
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct OperandFlags: u16 {
        const DEF = 1 << 0;
        const IMPLICIT = 1 << 1;
        const KILLED = 1 << 2;
        const DEAD = 1 << 3;
        const UNDEF = 1 << 4;
        /// Read only by debug information, which keeps nothing alive.
        const DEBUG = 1 << 5;
        const RENAMABLE = 1 << 6;
        /// Reads a value that is defined in the same bundle.
        const INTERNAL = 1 << 7;
        const EARLY_CLOBBER = 1 << 8;
    }
}

#[derive(Clone, Debug)]
pub struct VRegInfo {
    /// The name, where it is first written.
    pub span: Span,
    /// In MIR, `s32` is `i32`; a pointer, or a register with no type, is opaque.
    pub ty: Type,
    /// The register class or bank.
    pub class: Option<Symbol>,
}
