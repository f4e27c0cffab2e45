//! How operators are written as target instructions, and what registers those live in.

use smallvec::SmallVec;

use super::{DefinitionId, NamePattern, TargetId};
use crate::ir::{OpId, Type};
use crate::source::Symbol;

/// What the combiner needs in order to read and write selected MIR.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// In the order of the text. Of an operator's forms, the first that fits is written.
    pub forms: Vec<Form>,
    pub banks: Vec<Bank>,
    pub controls: Vec<Control>,
}

/// One `mir:` spelling, such as `"CLASS = OPCODE mods(a), a, 0, $reg"`.
#[derive(Clone, Debug)]
pub struct Form {
    pub op: OpId,
    pub opcode: Symbol,
    /// The class of a new result. An old one must be in the same bank.
    pub class: Option<Symbol>,
    pub result: Type,
    pub params: Vec<FormParam>,
    /// The explicit operands after the result.
    pub fields: Vec<FormField>,
    pub implicit: Vec<Implicit>,
}

/// The modifiers on an operand, outermost first.
pub type Modifiers = SmallVec<[OpId; 2]>;

#[derive(Clone, Debug)]
pub struct FormParam {
    pub ty: Type,
    pub accepts: Accepts,
    /// What the opcode itself applies to the operand.
    pub modifiers: Modifiers,
}

/// What may stand in an operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Accepts {
    Anything,
    Register,
    Bank(Symbol),
    /// An immediate, which is written so only if the definition holds of it.
    Immediate(Option<DefinitionId>),
}

#[derive(Clone, Debug)]
pub enum FormField {
    /// The parameter with this index.
    Operand(usize),
    /// An immediate that says which modifiers the parameter has.
    Modifiers(usize, ModifierBits),
    /// This number, as an immediate or in a register.
    Number(i64),
    Subregister(Symbol),
}

/// `modifiers NAME { OP: BITS, ..., none: BITS }`
#[derive(Clone, Debug, Default)]
pub struct ModifierBits {
    pub none: i64,
    /// The bits that each flips, outermost first.
    pub bits: Vec<(OpId, i64)>,
}

impl ModifierBits {
    pub fn decode(&self, immediate: i64) -> Option<Modifiers> {
        let (mut left, mut modifiers) = (immediate ^ self.none, Modifiers::new());
        for &(op, bits) in &self.bits {
            if left & bits == bits {
                left ^= bits;
                modifiers.push(op);
            }
        }
        (left == 0).then_some(modifiers)
    }

    pub fn encode(&self, modifiers: &[OpId]) -> Option<i64> {
        let mut later = self.bits.iter();
        let immediate = modifiers.iter().try_fold(self.none, |all, modifier| {
            later.find(|(op, _)| op == modifier).map(|(_, bits)| all ^ bits)
        })?;
        (self.decode(immediate)?[..] == *modifiers).then_some(immediate)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Implicit {
    pub register: Symbol,
    /// It is overwritten with something that nobody reads. Otherwise it is read.
    pub clobbered: bool,
}

/// `bank NAME { classes: [...], parts: [...] }`: register classes that instructions take alike.
#[derive(Clone, Debug)]
pub struct Bank {
    pub name: Symbol,
    pub target: Option<TargetId>,
    pub classes: Vec<NamePattern>,
    /// The subregisters that an instruction can read in place of a copy of them.
    pub parts: Vec<NamePattern>,
    /// Says of an operator whether it sets bits of such a register beyond those of its type.
    pub filled_by: Option<DefinitionId>,
}

/// `control NAME { registers: [...] }`: state that changes what instructions do.
#[derive(Clone, Debug)]
pub struct Control {
    pub target: Option<TargetId>,
    pub registers: Vec<Symbol>,
    /// Whether it holds the rounding direction and the treatment of subnormals.
    pub rounds: bool,
    /// The opcodes that write it and leave the rounding direction as it is.
    pub rounding_kept_by: Vec<Symbol>,
    /// The function's properties that are `false` where subnormals are flushed: on output, on input.
    pub f32_denormals: Vec<Symbol>,
    pub other_denormals: Vec<Symbol>,
}
