//! Splits the pairs that a check objects to.
//!
//! Both halves read before either writes, so a half that reads the other's destination goes first.
//! If each reads the other's, the pair is left as it is.

use super::legality::Judge;
use super::table::{Half, Pairing, Source};
use super::{implicit_read, new_operand};
use crate::ir::{Edit, Edits, InstId, NewInst, OperandFlags, Position};
use crate::lang::Register;
use crate::machine::Code;

pub fn split_bad_pairs(code: &Code, pairing: &Pairing) -> Edits {
    let (judge, mut edits) = (Judge::new(code, pairing), Edits::default());
    for inst in code
        .function
        .insts
        .indices()
        .filter(|&inst| pairing.is_dual(code, inst) && !code.is_bundled(inst))
    {
        let bad = pairing.decode(code, inst).filter(|&halves| !judge.allows(halves));
        let Some(halves) = bad.and_then(|halves| sequence(code, halves)) else { continue };
        let [first, second] = singles(code, inst, halves);
        edits.push(Edit::Insert(Position::Before(inst), first));
        edits.push(Edit::Replace(inst, second));
    }
    edits
}

/// The halves in an order in which they can run one by one.
pub(super) fn sequence<'a>(code: &Code, [x, y]: [Half<'a>; 2]) -> Option<[Half<'a>; 2]> {
    [[x, y], [y, x]].into_iter().find(|&[first, second]| !reads_result(code, second, first))
}

fn register<'a>(code: &'a Code, source: Source) -> Option<&'a Register> {
    let Source::Operand(index) = source else { return None };
    code.physical(&code.function.operands[index])
}

fn writes(code: &Code, half: Half, other: &Register) -> bool {
    register(code, half.source(code, 0)).is_some_and(|result| result.overlaps(other))
}

fn reads_result(code: &Code, reader: Half, writer: Half) -> bool {
    let mut read = reader.sources(code).skip(1).filter_map(|source| register(code, source));
    read.any(|register| writes(code, writer, register))
}

/// The pair's flags may have come from either half, so neither gets them.
fn singles(code: &Code, inst: InstId, halves: [Half; 2]) -> [NewInst; 2] {
    let mut singles = halves.map(|half| {
        let explicit = half
            .as_single(code, half.form)
            .into_iter()
            .map(|source| new_operand(code, inst, source));
        let implicit = half.form.decl.reads.iter().map(|&name| implicit_read(code, inst, name));
        NewInst::new(half.form.decl.opcode, explicit.chain(implicit), inst)
    });
    // Any other implicit operands say that wider registers are live. They take effect as early as
    // the part that is written allows.
    for index in
        code.operand_range(inst).filter(|&index| code.function.operands[index].is_implicit())
    {
        let Some(register) = register(code, Source::Operand(index)) else { continue };
        if !halves.iter().any(|half| half.form.implicit_units.contains(&register.units[0])) {
            let is_def = code.function.operands[index].is_def();
            let owner = halves.iter().position(|&half| is_def && writes(code, half, register));
            singles[owner.unwrap_or(0)].operands.push(new_operand(
                code,
                inst,
                Source::Operand(index),
            ));
        }
    }
    singles[0].operands.iter_mut().for_each(|operand| operand.flags.remove(OperandFlags::KILLED));
    singles
}
