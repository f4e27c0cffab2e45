//! Writes a generated function as AMDGPU instructions, and turns such text into generic MIR.
//!
//! The table here says a second time what each instruction computes. It shares nothing with the
//! rules, so a mistake in a `mir:` spelling shows as a miscompile.

use fastrand::Rng;
use itertools::Itertools;

use super::generate::{BIT, Inst, Program};
use super::ll::words;

/// The operators that have an instruction on gfx1030.
pub const OPERATORS: &str = "fabs fabs select select minnum_ieee maxnum_ieee floor ceil trunc rcp \
    fmul_legacy fma_legacy";

const MASK: &str = "sreg_32_xm0_xexec";
const SIGN: i64 = i32::MIN as i64;
const REST: i64 = i32::MAX as i64;

/// An operator, the stem of its opcode, and its generic instruction.
const TABLE: [(&str, &str, &str); 29] = [
    ("fadd", "V_ADD_F32", "G_FADD"),
    ("fsub", "V_SUB_F32", "G_FSUB"),
    ("", "V_SUBREV_F32", "G_FSUB"),
    ("fmul", "V_MUL_F32", "G_FMUL"),
    ("fma", "V_FMA_F32", "G_FMA"),
    ("fma", "V_FMAC_F32", "G_FMA"),
    ("", "V_FMAAK_F32", "G_FMA"),
    ("", "V_FMAMK_F32", "G_FMA"),
    ("fmul_legacy", "V_MUL_LEGACY_F32", "G_INTRINSIC intrinsic(@llvm.amdgcn.fmul.legacy),"),
    ("fma_legacy", "V_FMA_LEGACY_F32", "G_INTRINSIC intrinsic(@llvm.amdgcn.fma.legacy),"),
    ("fma_legacy", "V_FMAC_LEGACY_F32", "G_INTRINSIC intrinsic(@llvm.amdgcn.fma.legacy),"),
    ("minnum_ieee", "V_MIN_F32", "G_FMINNUM_IEEE"),
    ("maxnum_ieee", "V_MAX_F32", "G_FMAXNUM_IEEE"),
    ("floor", "V_FLOOR_F32", "G_FFLOOR"),
    ("ceil", "V_CEIL_F32", "G_FCEIL"),
    ("trunc", "V_TRUNC_F32", "G_INTRINSIC_TRUNC"),
    ("rcp", "V_RCP_F32", "G_INTRINSIC intrinsic(@llvm.amdgcn.rcp),"),
    ("fcmp_olt", "V_CMP_LT_F32", "G_FCMP floatpred(olt),"),
    ("fcmp_ole", "V_CMP_LE_F32", "G_FCMP floatpred(ole),"),
    ("fcmp_ogt", "V_CMP_GT_F32", "G_FCMP floatpred(ogt),"),
    ("fcmp_oge", "V_CMP_GE_F32", "G_FCMP floatpred(oge),"),
    ("fcmp_oeq", "V_CMP_EQ_F32", "G_FCMP floatpred(oeq),"),
    ("fcmp_one", "V_CMP_LG_F32", "G_FCMP floatpred(one),"),
    ("fcmp_ult", "V_CMP_NGE_F32", "G_FCMP floatpred(ult),"),
    ("fcmp_ule", "V_CMP_NGT_F32", "G_FCMP floatpred(ule),"),
    ("fcmp_ugt", "V_CMP_NLE_F32", "G_FCMP floatpred(ugt),"),
    ("fcmp_uge", "V_CMP_NLT_F32", "G_FCMP floatpred(uge),"),
    ("fcmp_ueq", "V_CMP_NLG_F32", "G_FCMP floatpred(ueq),"),
    ("fcmp_une", "V_CMP_NEQ_F32", "G_FCMP floatpred(une),"),
];

pub fn can_write(program: &Program) -> bool {
    let has_instruction = |inst: &Inst| match *inst {
        Inst::Apply { op, .. } => {
            ["fneg", "fabs", "select"].contains(&op) || TABLE.iter().any(|row| row.0 == op)
        }
        _ => true,
    };
    program.0.iter().all(has_instruction)
        && (0..program.0.len()).all(|value| program.ty(value).lanes.is_none())
}

fn apply(op: &str, operands: &[usize], random: &mut Rng) -> String {
    let modified = |value: &usize| format!("0, %{value}");
    match (op, operands) {
        ("fneg", [a]) => format!("V_XOR_B32_e64 {SIGN}, %{a}, implicit $exec"),
        ("fabs", [a]) => format!("V_AND_B32_e32 {REST}, %{a}, implicit $exec"),
        ("select", [c, a, b]) => {
            format!("V_CNDMASK_B32_e64 0, %{b}, 0, %{a}, %{c}, implicit $exec")
        }
        _ => {
            let rows = TABLE.iter().filter(|row| row.0 == op).collect_vec();
            let (stem, sources) =
                (random.choice(rows).unwrap().1, operands.iter().map(modified).join(", "));
            let tail = if op.starts_with("fcmp") { "0" } else { "0, 0" };
            format!("nofpexcept {stem}_e64 {sources}, {tail}, implicit $mode, implicit $exec")
        }
    }
}

/// A `.mir` file with one function. Some of its inputs and constants start in SGPRs.
pub fn write(program: &Program, attributes: &str) -> String {
    let mut random = Rng::with_seed(program.0.len() as u64);
    let class = |ty| if ty == BIT { MASK } else { "vgpr_32" };
    let through_sgpr = |id: usize, text: String| {
        let spare = program.0.len() + id;
        format!("    %{spare}:sreg_32 = {text}\n    %{id}:vgpr_32 = COPY %{spare}\n")
    };
    let branch = |on, yes, no| {
        format!("    S_CBRANCH_VCCNZ %bb.{yes}, implicit %{on}\n    S_BRANCH %bb.{no}\n")
    };
    let line = |(id, inst): (usize, &Inst)| match *inst {
        Inst::Load(ty) if ty == BIT => format!("    %{id}:{MASK} = S_GETREG_B32 0\n"),
        Inst::Load(_) if random.u8(..3) == 0 => through_sgpr(id, "S_GETREG_B32 0".into()),
        Inst::Load(_) => format!("    %{id}:vgpr_32 = DS_APPEND 0, 0, implicit $exec\n"),
        Inst::Constant(_, ref lanes) => match (lanes[0] as f32).to_bits() {
            bits if random.bool() => through_sgpr(id, format!("S_MOV_B32 {}", bits as i32)),
            bits => format!("    %{id}:vgpr_32 = V_MOV_B32_e32 {bits}, implicit $exec\n"),
        },
        Inst::Store(value) => format!("    S_NOP 0, implicit %{value}\n"),
        Inst::Apply { op, ty, flags, ref operands } => {
            format!(
                "    %{id}:{} = {}{}\n",
                class(ty),
                words(flags),
                apply(op, operands, &mut random)
            )
        }
        Inst::Phi { ty, flags, inputs } => {
            let inputs = inputs.map(|(value, from)| format!("%{value}, %bb.{from}")).join(", ");
            format!("    %{id}:{} = {}PHI {inputs}\n", class(ty), words(flags))
        }
        Inst::Label(block) => format!("  bb.{block}:\n"),
        Inst::Jump(to) => format!("    S_BRANCH %bb.{to}\n"),
        Inst::Branch(on, [yes, no]) => branch(on, yes, no),
        Inst::Repeat(block) => {
            format!("    %{id}:{MASK} = S_GETREG_B32 0\n") + &branch(id, block, block + 1)
        }
    };
    let body = program.0.iter().enumerate().map(line).join("");
    format!(
        "--- |\n  define void @f() {attributes} {{\n    ret void\n  }}\n...\n\
         ---\nname: f\nbody: |\n{body}    S_ENDPGM 0\n...\n"
    )
}

#[derive(Default)]
struct Translator {
    text: String,
    temporaries: usize,
}

/// The same function in generic instructions.
pub fn to_generic(text: &str) -> String {
    let mut translator = Translator::default();
    for line in text.lines() {
        let line = match line.trim().split_once(" = ") {
            Some((result, instruction)) => {
                let (register, class) = result.split_once(':').expect("a class");
                let ty = if class == MASK { "s1" } else { "s32" };
                format!("    {register}:_({ty}) = {}", translator.instruction(instruction))
            }
            None => line.replace("S_BRANCH", "G_BR"),
        };
        translator.text.extend([&line, "\n"]);
    }
    translator.text
}

impl Translator {
    fn instruction(&mut self, text: &str) -> String {
        let (flags, rest) = text.split_at(text.find(char::is_uppercase).expect("an opcode"));
        let (opcode, operands) = rest.split_once(' ').expect("operands");
        let flags = flags.replace("nofpexcept ", "");
        let operands = operands.split(", ").filter(|it| !it.starts_with("implicit")).collect_vec();
        let is = |number: i64| operands[0] == number.to_string();
        let (stem, is_long) = (opcode.split("_e").next().unwrap(), opcode.ends_with("_e64"));
        let (generic, mut sources) = match stem {
            "PHI" => return format!("{flags}G_{rest}"),
            "S_GETREG_B32" | "DS_APPEND" => return rest.to_owned(),
            "COPY" | "S_MOV_B32" | "V_MOV_B32" => ("COPY", vec![self.source(operands[0], 0)]),
            "V_XOR_B32" if is(SIGN) => ("G_FNEG", vec![self.source(operands[1], 0)]),
            "V_AND_B32" if is(REST) => ("G_FABS", vec![self.source(operands[1], 0)]),
            "V_OR_B32" if is(SIGN) => ("G_FNEG", vec![self.source(operands[1], 2)]),
            "V_CNDMASK_B32" => ("G_SELECT", self.modified(&operands[..4])),
            _ => {
                let generic = TABLE.iter().find(|row| row.1 == stem).expect(text).2;
                let tail = if stem.starts_with("V_CMP") { 1 } else { 2 };
                let sources = match operands.split_at(operands.len().saturating_sub(tail)) {
                    (pairs, tail) if is_long && tail.iter().all(|&it| it == "0") => {
                        self.modified(pairs)
                    }
                    _ => operands.iter().map(|operand| self.source(operand, 0)).collect(),
                };
                (generic, sources)
            }
        };
        sources.extend((stem == "V_CNDMASK_B32").then(|| operands[4].to_owned()));
        if ["V_SUBREV_F32", "V_CNDMASK_B32"].contains(&stem) {
            sources.reverse();
        }
        format!("{flags}{generic} {}", sources.join(", "))
    }

    fn modified(&mut self, operands: &[&str]) -> Vec<String> {
        operands.chunks(2).map(|pair| self.source(pair[1], pair[0].parse().unwrap())).collect()
    }

    fn source(&mut self, operand: &str, modifiers: u8) -> String {
        let mut value = match operand.parse::<i64>() {
            Ok(bits) => {
                let wide = f64::from(f32::from_bits(bits as u32)).to_bits();
                self.temporary(format!("G_FCONSTANT float 0x{wide:016X}"))
            }
            Err(_) => operand.to_owned(),
        };
        for (_, opcode) in
            [(2, "G_FABS"), (1, "G_FNEG")].iter().filter(|(bit, _)| modifiers & bit != 0)
        {
            value = self.temporary(format!("{opcode} {value}"));
        }
        value
    }

    fn temporary(&mut self, instruction: String) -> String {
        self.temporaries += 1;
        self.text += &format!("    %t{}:_(s32) = {instruction}\n", self.temporaries);
        format!("%t{}", self.temporaries)
    }
}
