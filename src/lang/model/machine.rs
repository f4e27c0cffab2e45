//! What rules say about machine code: instructions, registers, dataflow facts and checks.

use std::sync::{Arc, LazyLock};

use rustc_hash::FxHashMap;

use super::{Expr, RegisterFileId, Registers, RuleSet, TargetId, Value, VarId};
use crate::ir::{Element, OpId, OperandKind, Type};
use crate::source::{Severity, Span, Symbol, index};

index! { pub FlowId }

/// The machine declarations of one target, or those that stand outside every target.
#[derive(Clone, Debug, Default)]
pub struct MachineRules {
    /// By opcode. Those of one declaration share it.
    pub insts: FxHashMap<Symbol, Arc<InstDecl>>,
    pub registers: Registers,
    pub sources: Vec<FlowSource>,
    pub fragile: Vec<Fragile>,
    pub duals: Vec<Dual>,
    pub halves: Vec<HalfDecl>,
}

impl RuleSet {
    pub fn machine(&self, target: Option<TargetId>) -> &MachineRules {
        static NONE: LazyLock<MachineRules> = LazyLock::new(MachineRules::default);
        self.machines.get(target.map_or(0, |target| target.index() + 1)).unwrap_or(&NONE)
    }
}

/// `inst NAME, NAME(PARAMS) -> RESULTS { FIELDS }`
#[derive(Clone, Debug)]
pub struct InstDecl {
    pub span: Span,
    /// The explicit operands as MIR lists them: results, then the rest.
    pub operands: Vec<OperandDecl>,
    pub results: usize,
    /// A result, and the operand that must be the same register.
    pub tied: Option<(usize, usize)>,
    /// Two operands that can change places.
    pub commutes: Option<(usize, usize)>,
    /// The first result is this address.
    pub adds: Option<Address>,
    pub transfer: Option<Transfer>,
}

#[derive(Clone, Copy, Debug)]
pub struct OperandDecl {
    pub name: Symbol,
    /// A vector stands for that many registers side by side.
    pub ty: Option<Type>,
}

impl InstDecl {
    pub fn position(&self, name: Symbol) -> Option<usize> {
        self.operands.iter().position(|operand| operand.name == name)
    }
}

/// How an instruction hands values on without computing with them. Numbers are operands.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Transfer {
    /// The first result is these operands side by side, lowest part first.
    Moves(Vec<usize>),
    /// Each part of the first result is made of lanes of these operands. Where they are as wide as
    /// the result, it takes only from the same part of each. The result itself stands for what the
    /// register held before.
    Selects(Vec<usize>),
    Stores {
        value: usize,
        address: Address,
    },
    Loads {
        value: usize,
        address: Address,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Address {
    pub base: usize,
    /// An immediate, in bytes.
    pub offset: Option<usize>,
}

/// `flow NAME { ... }`: one way for a value to join a flow. A flow may have several.
#[derive(Clone, Debug)]
pub struct FlowSource {
    pub flow: FlowId,
    pub origin: Origin,
    /// Its one variable is the instruction.
    pub guard: Option<Expr>,
    /// The guards of the `if` blocks around it.
    pub scope: Option<Expr>,
}

#[derive(Clone, Debug)]
pub enum Origin {
    /// `from: OPCODES`: every result of these.
    Opcodes(Arc<[Value]>),
    /// `through: OPCODES`: the results of these, if their first input is in the flow.
    Through(Arc<[Value]>),
    /// `type: NAME`: every result that is declared with this element type.
    Type(Element),
    /// `entry: true`: what the function is handed.
    Entry,
}

/// `fragile TYPE { ... }`: an encoding that does not survive a move, and how to get round that.
#[derive(Clone, Debug)]
pub struct Fragile {
    pub span: Span,
    pub guard: Option<Expr>,
    pub ty: Type,
    /// The values that have this encoding.
    pub flow: FlowId,
    /// The values that mean the same in both encodings.
    pub neutral: Option<FlowId>,
    /// The encoding of the same numbers that does survive.
    pub stable: Type,
    /// Where values of both encodings are kept.
    pub file: RegisterFileId,
    pub to_stable: OpId,
    /// Where this operator or the next is not a legal instruction, rules say what computes it.
    pub from_stable: OpId,
    pub copy: OpId,
}

/// `check NAME on EVENT($a, $b) { forbid ...; error "..."; help "..."; }`
#[derive(Clone, Debug)]
pub struct Check {
    /// Shared by the members of a family.
    pub name: Symbol,
    pub span: Span,
    pub target: Option<TargetId>,
    /// False for one that is `optional` and that no option has enabled.
    pub enabled: bool,
    /// When it runs. The event's subjects are the first variables.
    pub event: Event,
    pub variables: usize,
    /// The check fails if any of these matches.
    pub forbids: Vec<Forbid>,
    pub verdict: Verdict,
    pub message: Template,
    pub help: Vec<Template>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "snake_case")]
pub enum Event {
    /// `instruction($inst)`: each instruction.
    Instruction,
    /// `read($operand)`: each register whose value an instruction uses, and does not just hand on.
    Read,
    /// `pair($x, $y)`: two instructions that issue together, or that might.
    Pair,
    /// `sink($inst, $from, $to)`: an instruction that moves to another block, or that might.
    Sink,
}

impl Event {
    pub fn subjects(self) -> usize {
        match self {
            Event::Instruction | Event::Read => 1,
            Event::Pair => 2,
            Event::Sink => 3,
        }
    }
}

/// What it means when a check fails.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::EnumString, serde::Serialize,
)]
#[strum(serialize_all = "lowercase")]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Warning,
    /// The code may be right or wrong; the rules cannot tell.
    Undecided,
    Error,
}

impl Verdict {
    pub fn severity(self) -> Severity {
        if self == Verdict::Error { Severity::Error } else { Severity::Warning }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Forbid {
    /// The opcodes that each of the event's first subjects must have, where a pattern says so.
    pub opcodes: Vec<Option<Arc<[Value]>>>,
    /// What the variables of the patterns stand for. If one has no value, nothing matches.
    pub bindings: Vec<(VarId, Expr)>,
    /// All must hold: those of the `if` blocks around the check, of the patterns, and its own.
    pub guards: Vec<Expr>,
}

/// Text with `{EXPRESSION}` in it.
#[derive(Clone, Debug, Default)]
pub struct Template(pub Vec<Piece>);

#[derive(Clone, Debug)]
pub enum Piece {
    Text(String),
    Value(Expr),
}

/// A question about machine code. [`super::FUNCTIONS`] says what each means.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum MachineQuery {
    Opcode,
    Instruction,
    Operands,
    Inputs,
    Reads,
    Writes,
    HasFlag,
    Bundled,
    IsRegister,
    IsImplicit,
    IsMoved,
    RegisterFile,
    RegisterNumber,
    RegisterCount,
    Overlaps,
    MayHold,
    MustHold,
    MayHoldMoved,
    Property,
}

/// `dual NAME { ... }`: an encoding that issues two instructions together.
#[derive(Clone, Debug)]
pub struct Dual {
    pub name: Symbol,
    pub guard: Option<Expr>,
    /// The text of an opcode before, between and after the names of its halves.
    pub spelling: [String; 3],
    /// The halves that can be X, and those that can be Y.
    pub sides: [Vec<Symbol>; 2],
    /// The pass of llc that forms these pairs.
    pub pass: Option<Symbol>,
}

/// `half NAME { of: DUAL, from: OPCODE, ... }`: how one opcode becomes half of a pair.
#[derive(Clone, Debug)]
pub struct HalfDecl {
    pub name: Symbol,
    pub dual: Symbol,
    pub opcode: Symbol,
    /// How many explicit operands the opcode has.
    pub operand_count: usize,
    /// The half's result, then its sources.
    pub parts: Vec<(Symbol, HalfPart)>,
    /// The operands of the opcode that the half has no room for. They must be 0.
    pub dropped: Vec<usize>,
    /// What checks see as operands, though neither has them.
    pub implied: Vec<(Symbol, OperandKind)>,
    /// The registers that the opcode reads implicitly.
    pub reads: Vec<Symbol>,
}

/// Where an operand of a half comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HalfPart {
    Operand(usize),
    /// An immediate or a physical register.
    Given(OperandKind),
}

/// A question that only a `pair` check can ask. [`super::FUNCTIONS`] says what each means.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum PairQuery {
    Encoding,
    Named,
    Distinct,
    HighestRegister,
}

/// The definitions that sinking asks for by name.
pub const SINKING_DEFINITIONS: [&str; 3] = ["jump", "opposite_branches", "in_prologue"];

/// A question that only a `sink` check can ask. [`super::FUNCTIONS`] says what each means.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SinkQuery {
    IsKnown,
    Memory,
    IsVirtual,
    IsDead,
    IsWritten,
    Definition,
    ResultUses,
    Matches,
    Reaches,
    IsLive,
    IsAhead,
    Prologue,
    EdgeBranches,
    IsJoin,
    StoreFollows,
    StoreBetween,
    PassesUnknown,
    Cycle,
    CyclesLeft,
    Contains,
    IsReducible,
    Exits,
}
