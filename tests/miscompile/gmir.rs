//! Writes a generated function as generic MIR.

use itertools::Itertools;
use satcomb::float::{Flags, Format};
use satcomb::ir::{Dialect, Type};
use satcomb::lang::RuleSet;

use super::generate::{BIT, Inst, Program};
use super::ll::{in_lanes, ll_scalar, ll_type, spelling, words};

fn mir_type(ty: Type) -> String {
    let bits = ty.format().map_or(if ty.element == BIT.element { 1 } else { 32 }, Format::bits);
    in_lanes(ty, &format!("s{bits}"))
}

fn mir_apply(spelling: &str, flags: Flags, operands: &[usize]) -> String {
    let (opcode, qualifier) = match spelling.split_once(' ') {
        Some((opcode @ "G_FCMP", predicate)) => (opcode, Some(format!("floatpred({predicate})"))),
        Some((opcode, name)) => (opcode, Some(format!("intrinsic(@{name})"))),
        None => (spelling, None),
    };
    let mut operands =
        qualifier.into_iter().chain(operands.iter().map(|value| format!("%{value}")));
    format!("{}{opcode} {}", words(flags), operands.join(", "))
}

/// A `.mir` file with one function, which has these attributes in its IR.
pub fn file(rules: &RuleSet, program: &Program, attributes: &str) -> String {
    let pointer = program.0.len();
    let mut spare = pointer + 1..;
    let define =
        |id: usize, ty: Type, text: String| format!("    %{id}:_({}) = {text}\n", mir_type(ty));
    let load = |id, ty| {
        define(id, ty, format!("G_LOAD %{pointer}(p1) :: (volatile load ({}))", mir_type(ty)))
    };
    let constant = |id, ty: Type, value| {
        let opcode = if ty.format().is_some() { "G_FCONSTANT" } else { "G_CONSTANT" };
        define(id, ty, format!("{opcode} {} {}", ll_type(ty), ll_scalar(ty, value)))
    };
    let branch = |on, yes, no| format!("    G_BRCOND %{on}(s1), %bb.{yes}\n    G_BR %bb.{no}\n");
    let line = |(id, inst): (usize, &Inst)| match *inst {
        Inst::Load(ty) => load(id, ty),
        Inst::Constant(ty, ref lanes) if ty.lanes.is_none() => constant(id, ty, lanes[0]),
        Inst::Constant(ty, ref lanes) => {
            let ids = spare.by_ref().take(lanes.len()).collect_vec();
            let lanes =
                ids.iter().zip(lanes).map(|(&id, &x)| constant(id, Type::scalar(ty.element), x));
            lanes.collect::<String>()
                + &define(id, ty, mir_apply("G_BUILD_VECTOR", Flags::empty(), &ids))
        }
        Inst::Store(value) => {
            let ty = mir_type(program.ty(value));
            format!("    G_STORE %{value}({ty}), %{pointer}(p1) :: (volatile store ({ty}))\n")
        }
        Inst::Apply { op, ty, flags, ref operands } => {
            define(id, ty, mir_apply(spelling(rules, op, Dialect::Mir), flags, operands))
        }
        Inst::Phi { ty, flags, inputs } => {
            let inputs = inputs.map(|(value, from)| format!("%{value}, %bb.{from}"));
            define(id, ty, format!("{}G_PHI {}", words(flags), inputs.join(", ")))
        }
        Inst::Label(0) => format!("  bb.0:\n    %{pointer}:_(p1) = G_IMPLICIT_DEF\n"),
        Inst::Label(block) => format!("  bb.{block}:\n"),
        Inst::Jump(to) => format!("    G_BR %bb.{to}\n"),
        Inst::Branch(on, [yes, no]) => branch(on, yes, no),
        Inst::Repeat(block) => load(id, BIT) + &branch(id, block, block + 1),
    };
    let body = program.0.iter().enumerate().map(line).join("");
    format!(
        "--- |\n  define void @f() {attributes} {{\n    ret void\n  }}\n...\n\
         ---\nname: f\nbody: |\n{body}    S_ENDPGM 0\n...\n"
    )
}
