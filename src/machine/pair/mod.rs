//! Dual issue: checks pairs of instructions, forms them, and splits those that are bad.
//!
//! The rules' `dual` and `half` tables say how pairs are spelled, and their `pair` checks say which
//! are legal. `docs/design/pairing.md` explains the search.

mod against;
mod form;
mod legality;
mod schedule;
mod split;
mod table;
mod validate;

pub use against::check_pairing;
pub use form::pair;
pub use split::split_bad_pairs;
pub use table::Pairing;
pub use validate::validate_pairs;

use self::table::Source;
use super::Code;
use crate::ir::{InstId, NewOperand, NewOperandKind, OperandFlags, OperandKind};
use crate::source::Symbol;

/// `source` is that of a half of `inst`.
fn new_operand(code: &Code, inst: InstId, source: Source) -> NewOperand {
    match source {
        Source::Operand(index) => {
            NewOperand::copy(code.function, inst, index - code.operand_range(inst).start)
        }
        Source::Given(OperandKind::Immediate(number)) => {
            NewOperand::read(NewOperandKind::Immediate(number))
        }
        Source::Given(OperandKind::Physical(name)) => {
            let mut operand = implicit_read(code, inst, name);
            operand.flags.remove(OperandFlags::IMPLICIT);
            operand
        }
        Source::Given(_) => unreachable!("rules can give only numbers and registers"),
    }
}

/// A read of a register that `inst` reads too. It is `undef` if that read is.
fn implicit_read(code: &Code, inst: InstId, name: Symbol) -> NewOperand {
    let operands = code.function.operands_of(inst).iter();
    let undefined = operands.filter(|operand| operand.flags.contains(OperandFlags::UNDEF));
    let is_undefined = undefined
        .filter_map(|operand| code.physical(operand))
        .any(|register| code.model.registers().find(name).is_some_and(|it| it.overlaps(register)));
    let mut operand = NewOperand::read(NewOperandKind::Physical(name));
    operand.flags = OperandFlags::IMPLICIT;
    operand.flags.set(OperandFlags::UNDEF, is_undefined);
    operand
}
