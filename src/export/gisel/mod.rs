//! Writes rules as `GICombineRule`s.
//!
//! Only a rule that is proved or licensed is written, and its match checks all that the proof
//! assumed: flags, types, denormal modes and the guard. TableGen does not commute, so each order of
//! commuting operands is a rule of its own.

mod apply;
mod conditions;
mod pattern;

use itertools::Itertools;
use rayon::prelude::*;

use super::Exported;
use crate::float::Flags;
use crate::ir::Dialect;
use crate::lang::{Application, Binds, Op, Pattern, PatternKind, Rule, RuleKind, RuleSet};
use crate::prove::soundness::{Prover, Standing};
use crate::source::{Diagnostic, Sources};
use pattern::Match;

/// Why a rule cannot be written.
type Refusal = String;

const MAX_VARIANTS: usize = 64;

const HEADER: &str = "// Written by `satcomb export --to=gisel`.\n";

const STANDALONE: &str = r#"
include "llvm/Target/Target.td"
include "llvm/Target/GlobalISel/Combine.td"

def SatcombISA : InstrInfo;
def Satcomb : Target { let InstructionSet = SatcombISA; }
"#;

/// `standalone` adds a target and a combiner, so that llvm-tblgen takes the file by itself.
pub fn export(rules: &RuleSet, chosen: &[&Rule], standalone: bool, sources: &Sources) -> Exported {
    let written: Vec<_> = chosen.par_iter().map(|rule| bodies(rules, rule)).collect();
    let mut exported = Exported { text: HEADER.to_owned(), refusals: Vec::new() };
    if standalone {
        exported.text += STANDALONE;
        exported.text += &target_opcodes(rules);
    }
    let (mut counts, mut groups) = (rustc_hash::FxHashMap::default(), [Vec::new(), Vec::new()]);
    for (rule, bodies) in chosen.iter().zip(written) {
        let is_greedy = rule.kind == RuleKind::Directed;
        match bodies {
            Err(reason) => exported.refusals.push(refusal(rule, &reason)),
            Ok(bodies) => exported.text.extend(bodies.into_iter().map(|body| {
                let number = *counts.entry(rule.name).and_modify(|count| *count += 1).or_insert(0);
                let name = format!("satcomb_{}_{number}", rule.name);
                groups[usize::from(!is_greedy)].push(name.clone());
                let at = sources.locate(rule.span);
                format!("\n// {at}\ndef {name} : GICombineRule<\n{body}>;\n")
            })),
        }
    }
    exported.text += &group("satcomb_combines", "The `=>` rules.", &groups[0]);
    let caution =
        "The `<=>` and `explore` rules, from left to right. A greedy combiner may loop on them.";
    exported.text += &group("satcomb_explorations", caution, &groups[1]);
    if standalone {
        exported.text += "\ndef SatcombCombiner : GICombiner<\"SatcombCombinerImpl\",\n  \
                          [satcomb_combines, satcomb_explorations]>;\n";
    }
    exported.refusals.dedup();
    exported
}

fn refusal(rule: &Rule, reason: &str) -> Diagnostic {
    Diagnostic::error(
        rule.name_span,
        format!("rule `{}` is not exported, since {reason}", rule.name),
    )
}

fn group(name: &str, comment: &str, members: &[String]) -> String {
    let members = members.iter().map(|member| format!("\n  {member}")).join(",");
    format!("\n// {comment}\ndef {name} : GICombineGroup<[{members}]>;\n")
}

/// Stand-ins for the generic opcodes that only a target's own TableGen declares.
fn target_opcodes(rules: &RuleSet) -> String {
    let own = rules.ops.iter().filter(|op| op.target.is_some());
    let own = own
        .filter_map(|op| Some((op, Opcode::of(op).ok()?)))
        .unique_by(|(_, opcode)| opcode.name.clone());
    let declare = |(op, opcode): (&Op, Opcode)| {
        let operands = op.params.iter().map(|param| format!("type0:${}", param.name)).join(", ");
        format!(
            "def {} : GenericInstruction {{\n  let OutOperandList = (outs type0:$result);\n  \
             let InOperandList = (ins {operands});\n  let hasSideEffects = false;\n}}\n",
            opcode.name
        )
    };
    own.filter(|(_, opcode)| opcode.intrinsic.is_none() && opcode.name.starts_with("G_"))
        .map(declare)
        .collect()
}

/// What stands between the angle brackets, for each variant of the rule.
fn bodies(rules: &RuleSet, rule: &Rule) -> Result<Vec<String>, Refusal> {
    if rule.others.is_some() {
        return Err("it rewrites the other users of an inner instruction".to_owned());
    }
    let prover = Prover::new(rules);
    let directed = Rule { kind: RuleKind::Directed, ..rule.clone() };
    match prover.verdict(&directed).standing() {
        Standing::Proved | Standing::Licensed => {}
        Standing::Refuted => return Err("it is refuted; `satcomb prove` shows how".to_owned()),
        other => return Err(format!("it is not proved: its soundness is {other}")),
    }
    let harmful = apply::harmful_flags(&prover, &directed);
    let variants =
        variants(rules, rule, &rule.left).ok_or("its operands commute in too many ways")?;
    let body = |left: &Pattern| {
        let matched = Match::new(rules, rule, left)?;
        let (clauses, apply) =
            (matched.clauses()?.join(",\n         "), apply::write(&matched, harmful)?);
        Ok(format!("  (defs root:${}),\n  (match {clauses}),\n  (apply {apply})", pattern::ROOT))
    };
    variants.iter().map(body).process_results(|bodies| bodies.unique().collect())
}

/// The pattern with its commuting operands in each order that can match something else.
fn variants(rules: &RuleSet, rule: &Rule, pattern: &Pattern) -> Option<Vec<Pattern>> {
    let Some(application) = pattern.application() else { return Some(vec![pattern.clone()]) };
    let is_free = |operand: &Pattern| {
        let PatternKind::Variable(variable, Binds::Anything) = operand.kind else { return false };
        let mentions =
            rule.left.variables().chain(rule.guard.iter().flat_map(|guard| guard.variables()));
        mentions.filter(|&other| other == variable).count() == 1
    };
    let swap = rules.ops[application.op].commutes;
    let swap = swap
        .filter(|&(a, b)| !is_free(&application.operands[a]) || !is_free(&application.operands[b]));
    let below: Vec<_> =
        application.operands.iter().map(|it| variants(rules, rule, it)).collect::<Option<_>>()?;
    let orders = below
        .into_iter()
        .multi_cartesian_product()
        .cartesian_product([None].into_iter().chain(swap.map(Some)));
    let all = orders.take(MAX_VARIANTS + 1).map(|(mut operands, swap)| {
        swap.into_iter().for_each(|(a, b)| operands.swap(a, b));
        let application = Application { operands, ..application.clone() };
        Pattern { kind: PatternKind::Apply(application), ..*pattern }
    });
    Some(all.collect_vec()).filter(|all| all.len() <= MAX_VARIANTS)
}

/// How generic MIR spells an operator.
struct Opcode {
    /// As a pattern names it: `G_FMA`, `int_amdgcn_rcp`.
    name: String,
    /// As C++ names it in `Intrinsic::`.
    intrinsic: Option<String>,
    /// As C++ names it in `CmpInst::`.
    predicate: Option<String>,
}

impl Opcode {
    fn of(op: &Op) -> Result<Opcode, Refusal> {
        let spelling = op.spellings.iter().find(|(dialect, _)| *dialect == Dialect::Mir);
        let spelling =
            spelling.ok_or_else(|| format!("`{}` is no generic instruction", op.name))?.1;
        let (name, qualifier) =
            spelling.as_str().split_once(' ').unwrap_or((spelling.as_str(), ""));
        if op.is_phi() || name == "G_IS_FPCLASS" {
            return Err(format!("the operands of `{name}` are not all registers"));
        }
        let intrinsic = qualifier.strip_prefix("llvm.").map(|rest| rest.replace('.', "_"));
        let predicate = (intrinsic.is_none() && !qualifier.is_empty())
            .then(|| format!("{}_{}", name.trim_start_matches("G_"), qualifier.to_uppercase()));
        let name =
            intrinsic.as_ref().map_or(name.to_owned(), |intrinsic| format!("int_{intrinsic}"));
        Ok(Opcode { name, intrinsic, predicate })
    }
}

/// Each flag, as TableGen and `MachineInstr::` name it.
fn flag_names(flags: Flags) -> impl Iterator<Item = &'static str> {
    const NAMES: [(Flags, &str); 10] = [
        (Flags::NNAN, "FmNoNans"),
        (Flags::NINF, "FmNoInfs"),
        (Flags::NSZ, "FmNsz"),
        (Flags::ARCP, "FmArcp"),
        (Flags::CONTRACT, "FmContract"),
        (Flags::AFN, "FmAfn"),
        (Flags::REASSOC, "FmReassoc"),
        (Flags::NUW, "NoUWrap"),
        (Flags::NSW, "NoSWrap"),
        (Flags::EXACT, "IsExact"),
    ];
    NAMES.into_iter().filter(move |(flag, _)| flags.contains(*flag)).map(|(_, name)| name)
}

/// `(OPCODE OPERANDS, (MIFlags ...))`
fn instruction(
    opcode: &Opcode,
    operands: impl IntoIterator<Item = String>,
    flags: Flags,
) -> String {
    let flags = (!flags.is_empty()).then(|| format!("(MIFlags {})", flag_names(flags).join(", ")));
    format!("({} {})", opcode.name, operands.into_iter().chain(flags).join(", "))
}

/// A number as C++ writes a double.
fn double(value: f64) -> String {
    if value.is_finite() {
        format!("{value:?}")
    } else {
        format!("bit_cast<double>(UINT64_C({:#x}))", value.to_bits())
    }
}
