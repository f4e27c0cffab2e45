//! What the flags and the users of a value leave open about it.
//!
//! Where a value may be one of several things, all its users must still get the same one.
//! Extraction sees to that for users that read the value's class, since a class is computed once.
//! A rule that looks *into* a shared class gives its root a private copy, and so may do that only
//! if the root is blind to all that is [`Open`] there.

use index_vec::{IndexVec, index_vec};

use super::catalog::{Conditions, Kind};
use super::program::Program;
use crate::float::{Flags, Float, NszReading, Sight};
use crate::ir::{Constant, Def, Graph, Lane, OpId, ValueId};

bitflags::bitflags! {
    /// The ways in which two computations of one value may differ.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Open: u8 {
        const ZERO_SIGN = 1;
        const NAN_SIGN = 2;
        const ROUNDING = 4;
    }
}

impl Open {
    /// What an instruction leaves open by itself. `seen` is whether anyone can see its zero's sign.
    pub fn of(kind: &Kind, seen: bool, program: &Program, conditions: &Conditions) -> Open {
        let op = &program.rules.ops[kind.op];
        let flags = kind.flags | conditions.env.flags;
        let nsz = program.has_nsz(kind.op, kind.flags, &conditions.env);
        let licensed =
            op.arithmetic && (flags.intersects(Flags::LICENCES) || kind.accuracy.is_some());
        let mut open = Open::empty();
        open.set(Open::ZERO_SIGN, flags.contains(Flags::NSZ) && seen);
        open.set(
            Open::NAN_SIGN,
            op.arithmetic && kind.ty.format().is_some() && !flags.contains(Flags::NNAN),
        );
        open.set(
            Open::ROUNDING,
            licensed || op.chooses || nsz && op.params.iter().any(|p| p.sight.zero_sign),
        );
        open
    }

    /// What is open in a result because this is open in an operand that nothing else reads.
    pub fn through(self, sight: Sight) -> Open {
        let mut open = self & Open::ROUNDING;
        open.set(Open::NAN_SIGN, self.contains(Open::NAN_SIGN) && sight.nan_sign);
        if self.contains(Open::ZERO_SIGN) {
            open |= if sight.zero_sign { Open::ROUNDING } else { Open::ZERO_SIGN };
        }
        // The sign of a NaN that `copysign` reads becomes the sign of a number.
        if self.contains(Open::NAN_SIGN) && sight.nan_sign && sight.zero_sign {
            open |= Open::ROUNDING;
        }
        open
    }

    /// What a root cannot see of an operand, given what it cannot see of the instruction's result.
    pub fn blind_to_operand(self, sight: Sight, nsz: bool) -> Open {
        let mut blind = Open::empty();
        blind.set(Open::ZERO_SIGN, hides_zero_sign(sight, nsz, self.contains(Open::ZERO_SIGN)));
        blind.set(
            Open::NAN_SIGN,
            !sight.nan_sign || self.contains(Open::NAN_SIGN) && !sight.zero_sign,
        );
        blind
    }
}

/// Whether the sign of a zero operand makes no difference to an instruction.
pub fn hides_zero_sign(sight: Sight, nsz: bool, result_is_loose: bool) -> bool {
    nsz || !sight.zero_sign && (result_is_loose || !sight.passes_zero_sign)
}

/// Whether an instruction with these flags may give a zero of either sign, whoever reads it.
pub fn frees_own_zero(op: OpId, flags: Flags, program: &Program, conditions: &Conditions) -> bool {
    conditions.nsz == NszReading::Result && program.has_nsz(op, flags, &conditions.env)
}

/// For each value, whether the sign of its zero can reach anything outside the graph.
///
/// It starts from nothing and spreads backwards from the roots, so a cycle of PHIs that nobody
/// looks at stays unseen.
pub fn zero_sign_seen(
    graph: &Graph,
    roots: impl Iterator<Item = ValueId>,
    program: &Program,
) -> IndexVec<ValueId, bool> {
    let mut seen = index_vec![false; graph.values.len()];
    roots.for_each(|root| seen[root] = true);
    let mut pending: Vec<ValueId> = graph.values.indices().collect();
    let mut visited = graph.values.len();
    while let Some(user) = pending.pop() {
        visited = visited.min(user.index());
        let value = &graph.values[user];
        let Some(op) = value.def.op() else { continue };
        let params = &program.rules.ops[op].params;
        let nsz = program.has_nsz(op, value.flags, &graph.env);
        for (index, operand) in value.def.operands().enumerate() {
            let sight = params[index.min(params.len() - 1)].sight;
            let loose = !seen[user] && value.ty.format().is_some();
            if seen[operand]
                || hides_zero_sign(sight, nsz, loose)
                || constants_hide(graph, op, user, index, program)
            {
                continue;
            }
            seen[operand] = true;
            if operand.index() >= visited {
                pending.push(operand);
            }
        }
    }
    seen
}

/// Whether an instruction whose other operands are constant gives one result for both zeros, as
/// `x + 1.0` does.
fn constants_hide(graph: &Graph, op: OpId, user: ValueId, index: usize, program: &Program) -> bool {
    let Def::Apply(_, operands) = &graph.values[user].def else { return false };
    let constant = |&operand: &ValueId| matches!(graph.values[operand].def, Def::Constant(_));
    let ty = graph.values[operands[index]].ty;
    let Some(format) = ty.format() else { return false };
    if operands.len() < 2
        || operands.iter().filter(|operand| !constant(operand)).count() != 1
        || constant(&operands[index])
    {
        return false;
    }
    let result = |zero: Float| {
        let zero = Constant::Splat(Lane::Float(zero));
        let argument = |&operand: &ValueId| match &graph.values[operand].def {
            Def::Constant(constant) => (graph.values[operand].ty, constant),
            _ => (ty, &zero),
        };
        let arguments: Vec<_> = operands.iter().map(argument).collect();
        program.rules.ops[op].fold(graph.values[user].ty, &arguments, graph.env)
    };
    let positive = result(Float::zero(format));
    positive.is_some() && positive == result(-Float::zero(format))
}
