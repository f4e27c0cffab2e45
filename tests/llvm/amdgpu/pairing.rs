//! `opt --passes=pair`, against `gcn-create-vopd`.

use fastrand::Rng;
use itertools::Itertools;
use pretty_assertions::assert_eq;
use rayon::prelude::*;

use super::{assert_legal_rewrite, llc, satcomb};
use crate::support::{dumps, files, read, run};

const LATER_CONSTRAINTS_OFF: &str = "--disable-rule vopd3_last_vgpr --disable-rule vopd_slow_overwrite \
    --disable-rule vopd_source_parity --disable-rule vopd_overwrite";

/// In a template `D` is the result, `V` a VGPR and `S` any source; in lower case they are 64-bit.
/// `R` is any source but a literal, `K` a literal, `M` a modifier, and `Z` a clamp or omod.
const EVERYWHERE: [&str; 10] = [
    "D = V_MOV_B32_e32 S",
    "D = V_{ADD,SUB,SUBREV,MUL,MUL_LEGACY,MAX,MIN}_F32_e32 S, V, implicit $mode",
    "D = V_{ADD,MUL,MAX}_F32_e64 M, S, M, R, Z, Z, implicit $mode",
    "D = V_{FMAC_F32,DOT2C_F32_F16}_e32 S, V, D, implicit $mode",
    "D = V_FMAAK_F32 R, V, K, implicit $mode",
    "D = V_FMAMK_F32 R, K, V, implicit $mode",
    "D = V_CNDMASK_B32_e32 S, V, implicit $vcc",
    "D = V_{ADD_U32,SUB_U32,LSHLREV_B32,LSHRREV_B32,ASHRREV_I32,MAX_I32,MIN_I32}_e32 S, V",
    "D = V_{AND,OR,XOR,XNOR}_B32_e32 S, V",
    "D = V_FMA_F32_e64 M, S, M, V, M, V, Z, Z, implicit $mode",
];
const GFX1250: [&str; 8] = [
    "d = V_{ADD_F64_pseudo,MUL_F64_pseudo,MAX_NUM_F64,MIN_NUM_F64}_e32 s, v, implicit $mode",
    "d = V_{ADD_F64_pseudo,MAX_NUM_F64}_e64 M, s, M, v, Z, Z, implicit $mode",
    "d = V_FMA_F64_e64 M, s, M, v, M, v, Z, Z, implicit $mode",
    "D = V_FMAC_F32_e64 M, S, M, V, 0, D, Z, Z, implicit $mode",
    "D = V_CNDMASK_B32_e64 M, S, M, V, $sgpr{6,7}",
    "D = V_{ADD,SUB}_U32_e64 S, V, Z",
    "D = V_{LSHLREV_B32,MAX_I32}_e64 S, R",
    "D = V_BITOP3_B32_e64 S, V, Z, {20,64,200}",
];

fn instruction(rng: &mut Rng, cpu: &str) -> String {
    let is_gfx1250 = cpu == "gfx1250";
    let template =
        if is_gfx1250 && rng.u8(..5) < 2 { rng.choice(GFX1250) } else { rng.choice(EVERYWHERE) };
    let mut pieces = template.unwrap().split(['{', '}']);
    let mut text = pieces.next().unwrap().to_owned();
    for (choices, after) in pieces.tuples() {
        text += rng.choice(choices.split(',').collect_vec()).unwrap();
        text += after;
    }
    let vgpr = |rng: &mut Rng, word: &str| {
        let number = rng.u32(..18) + if is_gfx1250 && rng.u8(..20) == 0 { 256 } else { 0 };
        match word {
            "D" | "V" | "S" | "R" => format!("$vgpr{number}"),
            _ => format!("$vgpr{}_vgpr{}", number & !1, number | 1),
        }
    };
    let result = vgpr(rng, &text[..1]);
    let words = text.split(' ').map(|word| {
        let (bare, comma) = word.split_at(word.trim_end_matches(',').len());
        let scalars = match bare {
            "S" => "$sgpr0 $sgpr1 $sgpr2 0 64 65 -16 -17 1065353216 3212836864 15360 1092616192",
            "R" => "$sgpr0 $sgpr1 2",
            _ => "$sgpr0_sgpr1 $sgpr2_sgpr3 1 4607182418800017408 4621819117588971520",
        };
        let operand = match bare {
            "D" | "d" => result.clone(),
            "S" | "s" | "R" if rng.u8(..3) == 0 => {
                rng.choice(scalars.split(' ').collect_vec()).unwrap().to_owned()
            }
            "S" | "s" | "R" | "V" | "v" => vgpr(rng, bare),
            "M" => rng.choice([0, 0, 0, 0, 0, 0, 1, 1, 1, 2]).unwrap().to_string(),
            "Z" => u8::from(rng.u8(..12) == 0).to_string(),
            "K" => rng.choice([65, 1092616192, 1065353216]).unwrap().to_string(),
            _ => bare.to_owned(),
        };
        operand + comma
    });
    words.collect_vec().join(" ") + ", implicit $exec"
}

/// The instructions between each `S_NOP` and the next, without their implicit operands.
fn cases(mir: &str) -> Vec<Vec<&str>> {
    let explicit = |line| str::split(line, ", implicit").next().unwrap().trim();
    let cases = mir.split("S_NOP 0").skip(1);
    cases
        .map(|case| case.lines().filter(|line| line.contains(" = V_")).map(explicit).collect())
        .collect()
}

#[test]
fn random_neighbours_pair_as_in_llc() {
    ["gfx1100", "gfx1200", "gfx1250"].into_par_iter().for_each(|cpu| {
        let mut rng = Rng::with_seed(1250);
        let mut case = || {
            format!(
                "    S_NOP 0\n    {}\n    {}\n",
                instruction(&mut rng, cpu),
                instruction(&mut rng, cpu)
            )
        };
        let mir = format!(
            "---\nname: f\nbody: |\n  bb.0:\n{}...\n",
            (0..10_000).map(|_| case()).join("")
        );
        let theirs = llc(cpu, "-run-pass=gcn-create-vopd", &mir);
        let ours = satcomb(&format!("opt --passes=pair -mcpu={cpu} {LATER_CONSTRAINTS_OFF}"), &mir);

        let mut paired = 0;
        for (input, (theirs, ours)) in
            cases(&mir).into_iter().zip_eq(cases(&theirs).into_iter().zip_eq(cases(&ours)))
        {
            // llc counts a mask twice if both halves read it.
            let shares_mask = input.iter().all(|inst| inst.contains("CNDMASK"));
            if !(shares_mask && ours.len() < theirs.len()) {
                assert_eq!(theirs, ours, "{cpu}: {input:#?}");
            }
            paired += usize::from(ours.len() == 1);
        }
        assert!((500..9000).contains(&paired), "{cpu}: {paired}");
        assert_legal_rewrite(cpu, &mir, &theirs, LATER_CONSTRAINTS_OFF);
    });
}

#[test]
fn the_kernels_get_a_fifth_more_pairs_and_still_assemble() {
    for cpu in ["gfx1250", "gfx1100"] {
        let counts = files(&dumps(&format!("vopd-{cpu}")), ".mir").into_par_iter().map(|path| {
            let mir = read(&path);
            let theirs = llc(cpu, "-run-pass=gcn-create-vopd", &mir);
            assert_legal_rewrite(cpu, &mir, &theirs, LATER_CONSTRAINTS_OFF);

            let ours = satcomb(&format!("opt --passes=pair -mcpu={cpu}"), &mir);
            let assembly = llc(cpu, "-start-after=gcn-create-vopd -verify-machineinstrs", &ours);
            run(
                "llvm-mc-22",
                ["-triple=amdgcn-amd-amdhsa", &format!("-mcpu={cpu}"), "-filetype=null"],
                &assembly,
            );
            [theirs, ours].map(|text| text.matches("V_DUAL").count())
        });
        let [theirs, ours] = counts.reduce(|| [0, 0], |a, b| [a[0] + b[0], a[1] + b[1]]);
        println!("{cpu}: llc-22 forms {theirs} pairs, and satcomb {ours}");
        assert!(ours * 5 >= theirs * 6, "{cpu}: {ours} against {theirs}");
    }
}
