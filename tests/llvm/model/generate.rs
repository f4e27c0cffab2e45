//! Small f32 functions that are dense in negations, as LLVM IR and as expressions.

use std::fmt::Write;

use itertools::Itertools;

pub const ARGUMENTS: [&str; 5] = ["%a", "%b", "%c", "%d", "%e"];
const CONSTANTS: [&str; 4] = ["3.0", "-5.0", "0.5", "-4.0"];
const FLAGS: [&str; 4] = ["", "nsz", "nsz", "nsz contract"];

/// Each with the number of its float operands, and how often it is drawn.
const OPERATORS: [(&str, usize, usize); 11] = [
    ("fneg", 1, 7),
    ("fabs", 1, 1),
    ("fadd", 2, 2),
    ("fsub", 2, 2),
    ("fmul", 2, 3),
    ("fma", 3, 3),
    ("minnum", 2, 1),
    ("maxnum", 2, 1),
    ("select", 2, 1),
    ("trunc", 1, 1),
    ("floor", 1, 1),
];

pub struct Function {
    flags: &'static str,
    /// The result of the Nth is `%vN`.
    instructions: Vec<(&'static str, Vec<String>)>,
}

impl Function {
    /// Two to six instructions. Most read the one before, and some share an earlier one.
    pub fn random(random: &mut fastrand::Rng) -> Function {
        let operators = OPERATORS.iter().flat_map(|it| std::iter::repeat_n(it, it.2)).collect_vec();
        let instruction = |index: usize, random: &mut fastrand::Rng| {
            let &(name, arity, _) = *random.choice(&operators).unwrap();
            let mut operands = Vec::new();
            while operands.len() < arity {
                let operand = match (operands.is_empty(), random.u8(..8)) {
                    (true, 0..6) if index > 0 => format!("%v{}", index - 1),
                    (_, 0..2 | 6) if index > 0 => format!("%v{}", random.usize(..index)),
                    (false, 7) => random.choice(CONSTANTS).unwrap().to_owned(),
                    _ => random.choice(ARGUMENTS).unwrap().to_owned(),
                };
                operands.extend((!operands.contains(&operand)).then_some(operand));
            }
            random.shuffle(&mut operands);
            (name, operands)
        };
        let instructions =
            (0..random.usize(2..=6)).map(|index| instruction(index, random)).collect();
        Function { flags: random.choice(FLAGS).unwrap(), instructions }
    }

    pub fn has_a_negation(&self) -> bool {
        self.instructions.iter().any(|(name, _)| *name == "fneg")
    }

    /// The values that nothing reads are the results.
    pub fn expression(&self) -> String {
        let line = |(index, (name, operands)): (usize, &(&str, Vec<String>))| {
            let condition = if *name == "select" { format!("%p{index}, ") } else { String::new() };
            format!("%v{index} = ({name} {} {condition}{})", self.flags, operands.join(", "))
        };
        self.instructions.iter().enumerate().map(line).join("\n")
    }

    /// It stores its results. IEEE mode is off, so that `minnum` needs no `canonicalize`.
    pub fn ll(&self, number: usize) -> String {
        let floats = ARGUMENTS.map(|name| format!("float {name}")).join(", ");
        let conditions =
            (0..self.instructions.len()).map(|index| format!("i1 %p{index}")).join(", ");
        let mut text = format!(
            "define void @f{number}({floats}, ptr addrspace(3) %out, {conditions}) \"amdgpu-ieee\"=\"false\" {{\n"
        );
        for (index, (name, operands)) in self.instructions.iter().enumerate() {
            let (flags, typed) =
                (self.flags, operands.iter().map(|it| format!("float {it}")).join(", "));
            let instruction = match *name {
                "fneg" | "fadd" | "fsub" | "fmul" => {
                    format!("{name} {flags} float {}", operands.join(", "))
                }
                "select" => format!("select {flags} i1 %p{index}, {typed}"),
                _ => format!("call {flags} float @llvm.{name}.f32({typed})"),
            };
            writeln!(text, "  %v{index} = {instruction}").unwrap();
        }
        for value in (0..self.instructions.len()).map(|index| format!("%v{index}")) {
            if !self.instructions.iter().any(|(_, operands)| operands.contains(&value)) {
                writeln!(text, "  store volatile float {value}, ptr addrspace(3) %out").unwrap();
            }
        }
        text + "  ret void\n}\n"
    }
}
