//! Writes the input of a loop as LLVM IR that old and new releases read: no pointers, no `splat`.

use itertools::Itertools;

use crate::combine::Spellings;
use crate::float::{Denormals, Env, Flags};
use crate::formats::ll::{ConstantLiteral, TypeName};
use crate::ir::{Def, Dialect, Element, Graph, NewOperandKind, OpId, Type, ValueId};
use crate::lang::{RuleSet, Subtarget};

const OLDEST_RELEASE: u32 = 12;

const FUNCTION_FLAGS: [(Flags, &str); 5] = [
    (Flags::NSZ, "no-signed-zeros-fp-math"),
    (Flags::NNAN, "no-nans-fp-math"),
    (Flags::NINF, "no-infs-fp-math"),
    (Flags::AFN, "approx-func-fp-math"),
    (Flags::REASSOC.union(Flags::ARCP).union(Flags::CONTRACT), "unsafe-fp-math"),
];

/// The module, or why LLVM IR cannot express the graph.
pub fn write(rules: &RuleSet, subtarget: &Subtarget, graph: &Graph) -> Result<String, String> {
    let mut declarations = Vec::new();
    let function = function(rules, subtarget, graph, "loop", "", &mut declarations)?;
    let target = subtarget.target.map(|id| &rules.targets[id]);
    let triple = target.map(|target| format!(" -mtriple={}--", target.name));
    let cpu =
        target.zip(subtarget.cpu).map(|(target, cpu)| format!(" -mcpu={}", target.cpus[cpu].name));
    let options = triple.into_iter().chain(cpu).join("");
    let declarations = declarations.iter().unique().map(|line| format!("\n{line}\n")).join("");
    Ok(format!("; RUN: llc{options} < %s\n\n{function}{declarations}"))
}

/// One function, with `extra` after its attributes. What it needs declared joins `declarations`.
pub fn function(
    rules: &RuleSet,
    subtarget: &Subtarget,
    graph: &Graph,
    name: &str,
    extra: &str,
    declarations: &mut Vec<String>,
) -> Result<String, String> {
    if let Some(value) = graph
        .values
        .iter()
        .find(|value| !matches!(value.ty.element, Element::Float(_) | Element::Int(_)))
    {
        return Err(format!("LLVM IR has no type `{}`", value.ty));
    }
    let spellings = Spellings::new(rules, Dialect::Ll, subtarget.target);
    let mut writer = Writer { rules, spellings, graph, declarations: Vec::new() };
    let (mut parameters, mut body) = (Vec::new(), Vec::new());
    for (id, value) in graph.values.iter_enumerated() {
        match &value.def {
            Def::Input { .. } => parameters.push(writer.typed(id)),
            Def::Symbolic => {
                writer.declarations.push(format!("@g{} = external global i8", id.index()))
            }
            Def::Apply(op, operands) => body.push(format!(
                "{} = {}",
                writer.operand(id),
                writer.instruction(id, *op, operands)?
            )),
            Def::Phi(..) => return Err("a PHI needs blocks around it".to_owned()),
            _ => {}
        }
    }
    let types = graph.roots.iter().map(|root| TypeName(graph.values[root.value].ty)).join(", ");
    let result = if graph.roots.len() == 1 { types } else { format!("{{ {types} }}") };
    let mut returned = "undef".to_owned();
    for (index, root) in graph.roots.iter().enumerate() {
        returned = if graph.roots.len() == 1 {
            writer.operand(root.value)
        } else {
            body.push(format!(
                "%r{index} = insertvalue {result} {returned}, {}, {index}",
                writer.typed(root.value)
            ));
            format!("%r{index}")
        };
    }
    body.push(format!("ret {result} {returned}"));

    declarations.append(&mut writer.declarations);
    let (parameters, attributes) = (parameters.join(", "), attributes(graph.env));
    let body = body.join("\n  ");
    Ok(format!("define {result} @{name}({parameters}){attributes}{extra} {{\n  {body}\n}}\n"))
}

fn attributes(env: Env) -> String {
    let flags = FUNCTION_FLAGS
        .iter()
        .filter(|(flags, _)| env.flags.intersects(*flags))
        .map(|(_, name)| format!(" \"{name}\"=\"true\""));
    let modes = [
        ("", env.other_denormals, Denormals::default()),
        ("-f32", env.f32_denormals, env.other_denormals),
    ];
    let modes = modes.into_iter().filter(|(_, own, implied)| own != implied);
    flags
        .chain(modes.map(|(suffix, own, _)| {
            format!(" \"denormal-fp-math{suffix}\"=\"{},{}\"", own.output, own.input)
        }))
        .join("")
}

struct Writer<'a> {
    rules: &'a RuleSet,
    spellings: Spellings<'a>,
    graph: &'a Graph,
    declarations: Vec<String>,
}

impl Writer<'_> {
    fn operand(&self, id: ValueId) -> String {
        let value = &self.graph.values[id];
        match &value.def {
            Def::Constant(constant) => {
                ConstantLiteral { ty: value.ty, constant, release: Some(OLDEST_RELEASE) }
                    .to_string()
            }
            Def::Symbolic => {
                let (element, address) =
                    (TypeName(Type::scalar(value.ty.element)), format!("i8* @g{}", id.index()));
                let lane = match value.ty.format() {
                    Some(format) => format!(
                        "bitcast (i{0} ptrtoint ({address} to i{0}) to {element})",
                        format.bits()
                    ),
                    None => format!("ptrtoint ({address} to {element})"),
                };
                value
                    .ty
                    .lanes
                    .map(|count| {
                        format!(
                            "<{}>",
                            (0..count.get()).map(|_| format!("{element} {lane}")).join(", ")
                        )
                    })
                    .unwrap_or(lane)
            }
            _ => format!("%v{}", id.index()),
        }
    }

    fn typed(&self, id: ValueId) -> String {
        format!("{} {}", TypeName(self.graph.values[id].ty), self.operand(id))
    }

    fn instruction(
        &mut self,
        id: ValueId,
        op: OpId,
        operands: &[ValueId],
    ) -> Result<String, String> {
        let (value, declared) = (&self.graph.values[id], &self.rules.ops[op]);
        if !declared.spellings.iter().any(|(dialect, _)| *dialect == Dialect::Ll) {
            return Err(format!("`{}` has no `ll` spelling", declared.name));
        }
        let spelling = self.spellings.written(op, None);
        let types = operands.iter().map(|&operand| self.graph.values[operand].ty).collect_vec();
        let (ty, list) =
            (TypeName(value.ty), operands.iter().map(|&operand| self.typed(operand)).join(", "));
        let untyped_second =
            || format!("{}, {}", self.typed(operands[0]), self.operand(operands[1]));
        let rest = match (
            spelling.qualifier(declared, [value.ty].into_iter().chain(types.iter().copied())),
            types.as_slice(),
        ) {
            (Some(NewOperandKind::Intrinsic(name)), _) => {
                self.declarations.push(format!(
                    "declare {ty} @{name}({})",
                    types.iter().map(|&ty| TypeName(ty)).join(", ")
                ));
                format!("{ty} @{name}({list})")
            }
            (Some(NewOperandKind::Predicate(name)), [_, _]) => {
                format!("{name} {}", untyped_second())
            }
            (_, &[a, b]) if a == b && a == value.ty => untyped_second(),
            (_, [_]) if declared.params[0].shape != declared.result => format!("{list} to {ty}"),
            _ => list,
        };
        Ok([spelling.opcode.to_string(), value.flags.to_string(), rest]
            .iter()
            .filter(|part| !part.is_empty())
            .join(" "))
    }
}
