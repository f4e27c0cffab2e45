//! Changes to a function, as passes return them and writers splice them into the text.
//!
//! Every id in an edit refers to the function as it was read. An instruction is removed, replaced
//! or moved at most once. Its operands may be set if it stays or moves.

use smallvec::SmallVec;

use super::{BlockId, Constant, Function, InstId, OperandFlags, OperandKind, Type, VReg};
use super::{SlotId, StackSlot, Traits};
use crate::float::Flags;
use crate::source::{Span, Symbol};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Edits {
    /// Instructions that go to one position stand there in this order.
    pub list: Vec<Edit>,
    /// Numbered after the function's own.
    pub vregs: Vec<NewVReg>,
    /// Numbered after the function's own. Only MIR can take new blocks and slots.
    pub blocks: Vec<NewBlock>,
    /// Numbered after the function's own.
    pub slots: Vec<StackSlot>,
}

impl Edits {
    pub fn is_empty(&self) -> bool {
        self.list.is_empty()
    }

    pub fn push(&mut self, edit: Edit) {
        self.list.push(edit);
    }

    pub fn new_vreg(&mut self, function: &Function, vreg: NewVReg) -> VReg {
        self.vregs.push(vreg);
        VReg::new(function.vregs.len() + self.vregs.len() - 1)
    }

    /// A block whose instructions are those that go to its [`Position::Start`] and `End`.
    pub fn new_block(&mut self, function: &Function, block: NewBlock) -> BlockId {
        self.blocks.push(block);
        BlockId::new(function.blocks.len() + self.blocks.len() - 1)
    }

    pub fn new_spill_slot(&mut self, function: &Function, size: u64) -> SlotId {
        let slots = &function.machine.slots;
        let highest = self.slots.last().or(slots.iter().max_by_key(|slot| slot.number));
        let number = highest.map_or(0, |slot| slot.number.saturating_add(1));
        self.slots.push(StackSlot { number, fixed: false, spill: true, size, alignment: size });
        SlotId::new(slots.len() + self.slots.len() - 1)
    }

    /// The type of a register of the function, or of one that these edits made.
    pub fn type_of(&self, function: &Function, vreg: VReg) -> Type {
        self.made(function, vreg).map_or_else(|| function.vregs[vreg].ty, |made| made.ty)
    }

    /// What is known of `vreg`, if these edits made it.
    pub fn made(&self, function: &Function, vreg: VReg) -> Option<&NewVReg> {
        self.vregs.get(vreg.index().checked_sub(function.vregs.len())?)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Edit {
    Insert(Position, NewInst),
    Replace(InstId, NewInst),
    /// The head of a bundle takes its members with it, here and in a move.
    Remove(InstId),
    Move(InstId, Position),
    /// Changes the operand with this index in [`Function::operands_of`].
    SetOperand(InstId, usize, NewOperand),
    /// Adds a physical register to the live-ins of a block.
    AddLiveIn(BlockId, Symbol),
    /// Makes the edge between two blocks lead to `new` instead, with the same probability. Branch
    /// operands and PHIs need edits of their own.
    Redirect {
        from: BlockId,
        old: BlockId,
        new: BlockId,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub struct NewBlock {
    /// The block of the input that it follows in the text. Those after one block keep their order.
    pub after: BlockId,
    pub successor: BlockId,
    pub live_ins: Vec<super::LiveIn>,
}

/// A point between instructions. It stays where it is when the instruction that names it goes.
/// After the head of a bundle, or after its last member, is outside the bundle.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Position {
    /// Ahead of the first instruction of the block, which may be empty.
    Start(BlockId),
    Before(InstId),
    After(InstId),
    /// Past the last instruction of the block, even if that is a terminator.
    End(BlockId),
}

#[derive(Clone, Debug, PartialEq)]
pub struct NewInst {
    pub opcode: Symbol,
    pub flags: Flags,
    /// In MIR, flags such as `nofpexcept`.
    pub traits: Traits,
    /// Results first, then the rest in the order of the text.
    pub operands: SmallVec<[NewOperand; 4]>,
    /// The instruction that this one takes its debug location from.
    pub origin: Option<InstId>,
    /// The `!fpmath` to attach, as the dump writes it.
    pub accuracy: Option<Symbol>,
}

impl NewInst {
    /// An instruction with no flags that stands in for `origin`.
    pub fn new(
        opcode: Symbol,
        operands: impl IntoIterator<Item = NewOperand>,
        origin: impl Into<Option<InstId>>,
    ) -> NewInst {
        let (operands, origin) = (operands.into_iter().collect(), origin.into());
        NewInst {
            opcode,
            flags: Flags::empty(),
            traits: Traits::empty(),
            operands,
            origin,
            accuracy: None,
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct NewOperand {
    pub kind: NewOperandKind,
    pub flags: OperandFlags,
    pub subregister: Option<Symbol>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum NewOperandKind {
    Virtual(VReg),
    Physical(Symbol),
    Immediate(i64),
    Constant(Type, Constant),
    Block(BlockId),
    Slot(SlotId),
    /// The whole name, without its `@`.
    Intrinsic(Symbol),
    Predicate(Symbol),
    /// The `sub0` of `%subreg.sub0`.
    SubregisterIndex(Symbol),
    /// The text of an operand of the input, which has this type.
    Verbatim(Type, Span),
    /// No value: what debug information reads once its value is gone.
    Undefined,
}

impl NewOperand {
    pub fn read(kind: NewOperandKind) -> NewOperand {
        NewOperand { kind, flags: OperandFlags::empty(), subregister: None }
    }

    pub fn def(kind: NewOperandKind) -> NewOperand {
        NewOperand { kind, flags: OperandFlags::DEF, subregister: None }
    }

    /// The operand with this index in [`Function::operands_of`], with its flags.
    pub fn copy(function: &Function, inst: InstId, index: usize) -> NewOperand {
        let operand = &function.operands_of(inst)[index];
        let kind = match operand.kind {
            OperandKind::Virtual(vreg) => NewOperandKind::Virtual(vreg),
            OperandKind::Physical(name) => NewOperandKind::Physical(name),
            OperandKind::Immediate(value) => NewOperandKind::Immediate(value),
            OperandKind::Block(block) => NewOperandKind::Block(block),
            OperandKind::Constant(ty, _) | OperandKind::Symbolic(ty) => {
                NewOperandKind::Verbatim(ty, operand.span)
            }
            _ => NewOperandKind::Verbatim(Type::OPAQUE, operand.span),
        };
        NewOperand { kind, flags: operand.flags, subregister: operand.subregister }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct NewVReg {
    pub ty: Type,
    /// The register class or bank.
    pub class: Option<Symbol>,
    /// Where registers have names, the new one is called after this one, as in `%x.neg`.
    pub named_after: Option<VReg>,
    /// What sets the name apart: `neg`.
    pub role: Option<Symbol>,
}
