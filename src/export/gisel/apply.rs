//! The right side of a rule, as MIR patterns or as C++.
//!
//! GlobalISel copies the root's flags onto every instruction that a pattern builds. It does that
//! last, so `(MIFlags (not ...))` cannot clear one. Patterns are therefore used only where the rule is
//! proved under that copying. Otherwise C++ builds the instructions, with the flags that the rule gives.

use itertools::Itertools;

use super::pattern::{Match, ROOT};
use super::{Opcode, Refusal, double, flag_names, instruction};
use crate::float::Flags;
use crate::lang::{Application, Pattern, PatternKind, Rule};
use crate::prove::soundness::Prover;

/// The flags of the root that must not be copied onto every new instruction.
pub fn harmful_flags(prover: &Prover, rule: &Rule) -> Flags {
    let is_arithmetic = |it: &&Application| prover.rules.ops[it.op].arithmetic;
    let inner = rule.left.walk().skip(1).filter_map(Pattern::application).filter(is_arithmetic);
    let licensed = inner.fold(Flags::LICENCES, |common, it| common & it.flags);
    let rounds = rule.right.walk().filter_map(Pattern::application).any(|it| is_arithmetic(&it));
    let mut harmful = if rounds { Flags::LICENCES - licensed } else { Flags::empty() };
    let mut harmless = Vec::new();
    let is_float = rule
        .generics
        .elements_of(&rule.left.shape)
        .iter()
        .any(|it| it.sort().is_some_and(|it| it.format().is_some()));
    let on_ints = Flags::NUW | Flags::NSW | Flags::EXACT;
    for flag in Flags::all() - Flags::LICENCES - if is_float { on_ints } else { Flags::empty() } {
        let mut mixes = harmless
            .iter()
            .copied()
            .powerset()
            .map(|mix| mix.into_iter().collect::<Flags>() | flag);
        if mixes.all(|mix| prover.holds(&with_root_flags(rule, mix))) {
            harmless.push(flag);
        } else {
            harmful |= flag;
        }
    }
    harmful
}

/// The rule as GlobalISel applies it to a root with these flags.
fn with_root_flags(rule: &Rule, flags: Flags) -> Rule {
    let mut rule = Rule { drops: Flags::all(), ..rule.clone() };
    if let PatternKind::Apply(root) = &mut rule.left.kind {
        root.flags |= flags;
    }
    rule.right.add_flags(flags);
    rule
}

/// All that follows `apply`.
pub fn write(matched: &Match, harmful: Flags) -> Result<String, Refusal> {
    let right = &matched.rule.right;
    if let PatternKind::Variable(variable, _) = right.kind {
        return Ok(format!("(GIReplaceReg ${ROOT}, ${})", matched.variable(variable)));
    }
    let needs_code = |pattern: &Pattern| match &pattern.kind {
        PatternKind::Variable(..) => false,
        PatternKind::Apply(it) => {
            Opcode::of(&matched.rules.ops[it.op]).is_ok_and(|it| it.predicate.is_some())
        }
        _ => true,
    };
    let as_code = !harmful.is_empty() || right.walk().any(needs_code);
    let mut builder = Builder { matched, as_code, lines: Vec::new(), registers: 0 };
    builder.value(right, true)?;
    if !as_code {
        return Ok(builder.lines.join(",\n         "));
    }
    let common = matched.instructions.iter().map(|name| format!("${{{name}}}->getFlags()"));
    let dropped = flag_names(matched.rule.drops).map(|name| format!("~MachineInstr::{name}"));
    let flags = right
        .application()
        .map(|_| format!("uint32_t Flags = {};", common.chain(dropped).join(" & ")));
    let lines = (!harmful.is_empty())
        .then(|| format!("// Copying the root's `{harmful}` would be wrong."))
        .into_iter()
        .chain(flags)
        .chain(
            [
                "MachineIRBuilder &Builder = Helper.getBuilder();",
                "Builder.setInstrAndDebugLoc(*${mi0});",
            ]
            .map(String::from),
        )
        .chain(builder.lines)
        .chain(["${mi0}->eraseFromParent();".to_owned()]);
    Ok(format!("[{{\n    {}\n  }}]", { lines }.join("\n    ")))
}

struct Builder<'a> {
    matched: &'a Match<'a>,
    /// Whether to write C++, and not patterns.
    as_code: bool,
    lines: Vec<String>,
    registers: usize,
}

impl Builder<'_> {
    fn matched_register(&self, name: &str) -> String {
        if self.as_code { format!("${{{name}}}.getReg()") } else { format!("${name}") }
    }

    /// Writes what computes a value, and gives its register.
    fn value(&mut self, pattern: &Pattern, is_root: bool) -> Result<String, Refusal> {
        match &pattern.kind {
            PatternKind::Variable(variable, _) => {
                Ok(self.matched_register(&self.matched.variable(*variable)))
            }
            PatternKind::Computed(_) => Err("it computes a constant".to_owned()),
            PatternKind::Literal(number) => {
                let (result, _) = self.result(pattern, is_root)?;
                self.lines.push(match self.matched.is_float(&pattern.shape) {
                    true => {
                        format!("Builder.buildFConstant({result}, {});", double(number.to_f64()))
                    }
                    false => format!("Builder.buildConstant({result}, {number});"),
                });
                Ok(result)
            }
            PatternKind::Apply(application) => {
                let operands: Vec<_> =
                    application.operands.iter().map(|it| self.value(it, false)).try_collect()?;
                let (result, definition) = self.result(pattern, is_root)?;
                let line = if self.as_code {
                    self.code(application, &result, &operands)?
                } else {
                    let opcode = Opcode::of(&self.matched.rules.ops[application.op])?;
                    instruction(
                        &opcode,
                        [definition].into_iter().chain(operands),
                        application.flags,
                    )
                };
                self.lines.push(line);
                Ok(result)
            }
        }
    }

    /// The register for a new value, as it is read and as a pattern defines it.
    fn result(&mut self, pattern: &Pattern, is_root: bool) -> Result<(String, String), Refusal> {
        if is_root {
            return Ok((self.matched_register(ROOT), self.matched_register(ROOT)));
        }
        let like = self.matched_register(self.matched.register_of(pattern.shape)?);
        self.registers += 1;
        let name = format!("{}{}", if self.as_code { "New" } else { "$new" }, self.registers);
        if self.as_code {
            self.lines.push(format!("Register {name} = MRI.cloneVirtualRegister({like});"));
        }
        Ok((name.clone(), format!("GITypeOf<\"{like}\">:{name}")))
    }

    fn code(
        &self,
        application: &Application,
        result: &str,
        operands: &[String],
    ) -> Result<String, Refusal> {
        let op = &self.matched.rules.ops[application.op];
        let added =
            flag_names(application.flags).map(|name| format!(" | MachineInstr::{name}")).join("");
        let (opcode, flags) = (Opcode::of(op)?, format!("Flags{added}"));
        let start = match (&opcode.intrinsic, &opcode.predicate) {
            (Some(intrinsic), _) => {
                format!("buildIntrinsic(Intrinsic::{intrinsic}, ArrayRef<Register>({result}))")
            }
            _ if op.target.is_some() => {
                return Err(format!("C++ knows `{}` only in its target's namespace", opcode.name));
            }
            (_, predicate) => {
                let predicate = predicate.iter().map(|name| format!("CmpInst::{name}"));
                let operands = predicate.chain(operands.iter().cloned()).join(", ");
                return Ok(format!(
                    "Builder.buildInstr(TargetOpcode::{}, {{{result}}}, {{{operands}}}, {flags});",
                    opcode.name
                ));
            }
        };
        let uses = operands.iter().map(|operand| format!(".addUse({operand})")).join("");
        Ok(format!("Builder.{start}{uses}.setMIFlags({flags});"))
    }
}
