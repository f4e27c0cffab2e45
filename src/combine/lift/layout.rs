//! Where in a block an instruction may go: after its PHIs and pads, and ahead of its terminators.

use smallvec::SmallVec;

use crate::ir::{BlockId, Dialect, Function, InstId, OperandKind, Place, Position, Side, Traits};
use crate::source::Symbol;

/// The target-independent opcodes that lifting and lowering know by name.
pub struct Opcodes {
    phis: SmallVec<[Symbol; 2]>,
    /// With the PHIs, these must open their block.
    pads: SmallVec<[Symbol; 4]>,
    /// Both a pad and a terminator, so its block has room for nothing else.
    catchswitch: Symbol,
    /// Generic terminators that name no block.
    indirect_branches: [Symbol; 3],
    pub copy: Symbol,
    pub float_constant: Symbol,
    pub int_constant: Symbol,
    pub undefined: Symbol,
    pub build_vector: Symbol,
}

impl Opcodes {
    pub fn new(dialect: Dialect) -> Opcodes {
        let (phis, pads): (&[&str], &[&str]) = match dialect {
            Dialect::Mir => (&["G_PHI", "PHI"], &["EH_LABEL"]),
            _ => (&["phi"], &["landingpad", "catchpad", "cleanuppad"]),
        };
        let [float_constant, int_constant, undefined, build_vector] = match dialect {
            Dialect::Dag => ["ConstantFP", "Constant", "undef", "BUILD_VECTOR"],
            _ => ["G_FCONSTANT", "G_CONSTANT", "G_IMPLICIT_DEF", "G_BUILD_VECTOR"],
        }
        .map(Symbol::from);
        Opcodes {
            phis: phis.iter().copied().map(Symbol::from).collect(),
            pads: pads.iter().copied().map(Symbol::from).collect(),
            catchswitch: "catchswitch".into(),
            indirect_branches: ["G_BRINDIRECT", "G_BRJT", "G_INVOKE_REGION_START"]
                .map(Symbol::from),
            copy: "COPY".into(),
            float_constant,
            int_constant,
            undefined,
            build_vector,
        }
    }

    pub fn is_phi(&self, opcode: Symbol) -> bool {
        self.phis.contains(&opcode)
    }
}

/// The part of a block in which instructions may be put, as the instructions that they go before.
#[derive(Clone, Copy, Debug)]
pub struct Room {
    block: BlockId,
    /// The first instruction that is no PHI and no pad.
    first: InstId,
    /// The first terminator, or the end of the block.
    last: InstId,
    start: InstId,
    end: InstId,
}

impl Room {
    pub fn new(function: &Function, block: BlockId, opcodes: &Opcodes) -> Room {
        let range = &function.blocks[block].insts;
        let (start, end) = (InstId::from_raw(range.start), InstId::from_raw(range.end));
        let opens = |&inst: &InstId| {
            let opcode = function.insts[inst].opcode;
            opcodes.is_phi(opcode)
                || opcodes.pads.contains(&opcode)
                || opcode == opcodes.catchswitch
        };
        let first = start + function.insts_of(block).take_while(opens).count();
        let terminators = match function.dialect {
            Dialect::Ll => 1,
            Dialect::Mir => {
                let body = function.insts_of(block).rev().take_while(|&inst| inst >= first);
                body.take_while(|&inst| may_terminate(function, inst, opcodes)).count()
            }
            _ => 0,
        };
        Room { block, first, last: end - terminators, start, end }
    }

    pub fn is_none(self) -> bool {
        self.first > self.last
    }

    /// Whether an instruction can go after this one.
    pub fn can_follow(self, function: &Function, inst: InstId) -> bool {
        let bundled =
            function.insts[inst].traits.intersects(Traits::BUNDLED | Traits::OPENS_BUNDLE);
        inst < self.last && !self.is_none() && !bundled
    }

    /// Where a PHI in a successor reads its input.
    pub fn exit(self) -> Place {
        let (inst, side) = if self.last < self.end || self.start == self.end {
            (self.last, Side::Before)
        } else {
            (self.end - 1, Side::After)
        };
        Place { block: self.block, inst, side }
    }

    /// Where an instruction other than a PHI goes, to stand at `place`.
    pub fn position(self, place: Place) -> Position {
        let next =
            if place.side == Side::After { place.inst + 1 } else { place.inst }.max(self.first);
        if next < self.end { Position::Before(next) } else { Position::End(self.block) }
    }
}

/// Only rules know a target's terminators. To go ahead of one too many does no harm, as long as it
/// defines no virtual register.
fn may_terminate(function: &Function, inst: InstId, opcodes: &Opcodes) -> bool {
    let (opcode, operands) = (function.insts[inst].opcode, function.operands_of(inst));
    let defines = operands.iter().any(|o| o.is_def() && matches!(o.kind, OperandKind::Virtual(_)));
    operands.iter().any(|operand| matches!(operand.kind, OperandKind::Block(_)))
        || opcodes.indirect_branches.contains(&opcode)
        || (!defines && !opcode.as_str().starts_with("G_"))
}
