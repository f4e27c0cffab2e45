//! Writes a generated function as LLVM IR.

use itertools::Itertools;
use satcomb::float::{Flags, Format};
use satcomb::ir::{Dialect, Element, Type};
use satcomb::lang::RuleSet;

use super::generate::{Inst, Program};

/// The bytes between the slots of `%in`, and between those of `%out`. A value's slot has its number.
pub const SLOT: usize = 16;

pub fn spelling(rules: &RuleSet, op: &str, dialect: Dialect) -> &'static str {
    let op = rules.ops.iter().find(|candidate| candidate.name.as_str() == op).expect(op);
    op.spellings.iter().find(|(of, _)| *of == dialect).expect("a spelling").1.as_str()
}

pub fn words(flags: Flags) -> String {
    flags.words().map(|word| format!("{word} ")).join("")
}

pub fn in_lanes(ty: Type, element: &str) -> String {
    ty.lanes.map_or(element.to_owned(), |lanes| format!("<{lanes} x {element}>"))
}

pub fn ll_type(ty: Type) -> String {
    let element = match ty.element {
        Element::Float(Format::F16) => "half",
        Element::Float(Format::Bf16) => "bfloat",
        Element::Float(Format::F32) => "float",
        Element::Float(Format::F64) => "double",
        other => &other.to_string(),
    };
    in_lanes(ty, element)
}

pub fn ll_scalar(ty: Type, value: f64) -> String {
    if ty.format().is_some() { format!("0x{:016X}", value.to_bits()) } else { value.to_string() }
}

fn ll_value(program: &Program, value: usize) -> String {
    match &program.0[value] {
        Inst::Constant(ty, lanes) if ty.lanes.is_none() => ll_scalar(*ty, lanes[0]),
        Inst::Constant(ty, lanes) => {
            let element = ll_type(Type::scalar(ty.element));
            let mut lanes = lanes.iter().map(|&lane| format!("{element} {}", ll_scalar(*ty, lane)));
            format!("<{}>", lanes.join(", "))
        }
        _ => format!("%v{value}"),
    }
}

fn ll_typed(program: &Program, value: usize) -> String {
    format!("{} {}", ll_type(program.ty(value)), ll_value(program, value))
}

fn ll_apply(
    program: &Program,
    spelling: &str,
    ty: Type,
    flags: Flags,
    operands: &[usize],
) -> String {
    let (flags, result) = (words(flags), ll_type(ty));
    let typed = operands.iter().map(|&operand| ll_typed(program, operand)).join(", ");
    let (opcode, predicate) = spelling.split_once(' ').unwrap_or((spelling, ""));
    match opcode {
        _ if opcode.starts_with('@') => {
            let types = [ty].into_iter().chain(operands.iter().map(|&operand| program.ty(operand)));
            format!(
                "call {flags}{result} {}({typed})",
                opcode.replace('*', &types.unique().join("."))
            )
        }
        "fpext" | "fptrunc" => format!("{opcode} {flags}{typed} to {result}"),
        "fadd" | "fsub" | "fmul" | "fdiv" | "frem" | "fcmp" => {
            let (a, b) = (ll_typed(program, operands[0]), ll_value(program, operands[1]));
            format!("{opcode} {flags}{}, {b}", format!("{predicate} {a}").trim_start())
        }
        _ => format!("{opcode} {flags}{typed}"),
    }
}

/// `void @NAME(ptr %in, ptr %out)`, whose loops run three times.
pub fn function(rules: &RuleSet, program: &Program, name: &str, attributes: &str) -> String {
    let slot = |id: usize, base, value: usize| {
        format!("  %p{id} = getelementptr i8, ptr %{base}, i64 {}\n", value * SLOT)
    };
    let is_loop =
        |block| program.0.iter().any(|inst| matches!(inst, Inst::Repeat(b) if *b == block));
    let line = |(id, inst): (usize, &Inst)| match *inst {
        Inst::Constant(..) => String::new(),
        Inst::Load(ty) => {
            slot(id, "in", id) + &format!("  %v{id} = load {}, ptr %p{id}\n", ll_type(ty))
        }
        Inst::Store(value) => {
            slot(id, "out", value) + &format!("  store {}, ptr %p{id}\n", ll_typed(program, value))
        }
        Inst::Apply { op, ty, flags, ref operands } => {
            let spelling = spelling(rules, op, Dialect::Ll);
            format!("  %v{id} = {}\n", ll_apply(program, spelling, ty, flags, operands))
        }
        Inst::Phi { ty, flags, inputs } => {
            let inputs =
                inputs.map(|(value, from)| format!("[ {}, %b{from} ]", ll_value(program, value)));
            format!("  %v{id} = phi {}{} {}\n", words(flags), ll_type(ty), inputs.join(", "))
        }
        Inst::Label(b) if is_loop(b) => {
            format!("b{b}:\n  %i{b} = phi i32 [ 0, %b{} ], [ %n{b}, %b{b} ]\n", b - 1)
        }
        Inst::Label(b) => format!("b{b}:\n"),
        Inst::Jump(to) => format!("  br label %b{to}\n"),
        Inst::Branch(on, [yes, no]) => format!("  br i1 %v{on}, label %b{yes}, label %b{no}\n"),
        Inst::Repeat(b) => format!(
            "  %n{b} = add i32 %i{b}, 1\n  %c{b} = icmp ult i32 %n{b}, 3\n  \
             br i1 %c{b}, label %b{b}, label %b{}\n",
            b + 1
        ),
    };
    let body = program.0.iter().enumerate().map(line).join("");
    format!("define void @{name}(ptr %in, ptr %out) {attributes} {{\n{body}  ret void\n}}\n")
}
