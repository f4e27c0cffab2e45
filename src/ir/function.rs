//! A function as its dump lists it: blocks of instructions, each with its place in the text.
//!
//! Opcodes are spelled as in the dump. Rules give them their meaning.

use std::ops::Range;

use index_vec::IndexVec;

use super::{Constant, Type};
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
    /// The first is the entry.
    pub blocks: IndexVec<BlockId, Block>,
    pub insts: IndexVec<InstId, Inst>,
    /// The operands of all instructions, one after another.
    pub operands: Vec<Operand>,
    pub vregs: IndexVec<VReg, VRegInfo>,
    pub constants: IndexVec<ConstantId, Constant>,
}

impl Function {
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
}

#[derive(Clone, Debug)]
pub struct Inst {
    pub opcode: Symbol,
    pub flags: Flags,
    pub block: BlockId,
    /// Results first, then the rest in the order of the text.
    pub operands: Range<u32>,
    pub span: Span,
}

#[derive(Clone, Copy, Debug)]
pub struct Operand {
    pub kind: OperandKind,
    pub flags: OperandFlags,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum OperandKind {
    Virtual(VReg),
    /// A physical register, without its `$`.
    Physical(Symbol),
    /// An immediate of MIR, which has no type.
    Immediate(i64),
    Constant(Type, ConstantId),
    Block(BlockId),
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
    }
}

#[derive(Clone, Debug)]
pub struct VRegInfo {
    /// The name, where it is first written.
    pub span: Span,
    pub ty: Type,
    /// The register class or bank.
    pub class: Option<Symbol>,
}
