//! What llc makes of selected AMDGPU instructions after `opt`.

use std::path::Path;

use itertools::Itertools;
use pretty_assertions::assert_eq;
use rayon::prelude::*;

use crate::code_size::{report, saving};
use crate::support::{SATCOMB, attempt, dumps, files, read, run, shared};

const VERIFY: [&str; 4] = ["-mtriple=amdgcn", "-x=mir", "-run-pass=none", "-verify-machineinstrs"];

/// The instructions of a one-block function after `opt`. llc must accept it before and after.
fn combined(target: &str, body: &str) -> Vec<String> {
    let body = body.lines().map(|line| format!("    {}\n", line.trim())).join("");
    let before = format!("---\nname: f\nbody: |\n  bb.0:\n{body}...\n");
    let options = || target.split(' ');
    let after = run(SATCOMB, ["opt", "--format=mir"].into_iter().chain(options()), &before);
    for text in [&before, &after] {
        run("llc-22", VERIFY.into_iter().chain(options()), text);
    }
    let instructions = after.lines().filter_map(|line| line.split_once(" = "));
    instructions.map(|(_, text)| text.split(", implicit").next().unwrap().to_owned()).collect()
}

#[test]
fn each_mac_takes_in_a_moved_addend() {
    const F16: [i64; 2] = [0x4000, 0xbc00];
    const F32: [i64; 2] = [0x4000_0000, -0x4080_0000];
    const F64: [i64; 2] = [0x4000 << 48, -0x4010 << 48];
    let rows = [
        ("gfx900", "V_MAC_F32", "V_MAD_F32", F32),
        ("gfx803", "V_MAC_F16", "V_MAD_F16", F16),
        ("gfx900", "V_MAC_F16", "V_MAD_F16", F16),
        ("gfx906", "V_FMAC_F32", "V_FMA_F32", F32),
        ("gfx1010", "V_FMAC_F16", "V_FMA_F16_gfx9", F16),
        ("gfx1100 -mattr=-real-true16", "V_FMAC_F16_fake16", "V_FMA_F16_gfx9_fake16", F16),
        ("gfx1100 -mattr=+real-true16", "V_FMAC_F16_t16", "V_FMA_F16_gfx9_t16", F16),
        ("gfx1030", "V_FMAC_LEGACY_F32", "V_FMA_LEGACY_F32", F32),
        ("gfx90a", "V_FMAC_F64", "V_FMA_F64", F64),
        ("gfx600", "V_MAC_LEGACY_F32", "V_MAD_LEGACY_F32", F32),
        ("gfx1010", "V_MAC_LEGACY_F32", "V_MAD_LEGACY_F32", F32),
    ];
    rows.into_par_iter().for_each(|(cpu, mac, mad, [two, minus_one])| {
        let (class, mover, op_sel) = match mac.rsplit('_').next().unwrap() {
            "F64" => ("vreg_64_align2", format!("V_MOV_B64_PSEUDO {minus_one}"), ""),
            "t16" => ("vgpr_16", format!("V_MOV_B16_t16_e64 0, {minus_one}, 0"), ", 0"),
            _ => ("vgpr_32", format!("V_MOV_B32_e32 {minus_one}"), ""),
        };
        let body = format!(
            "%0:{class} = IMPLICIT_DEF
             %1:{class} = {mover}, implicit $exec
             %2:{class} = {mac}_e64 0, %0, 0, {two}, 0, %1, 0, 0{op_sel}, implicit $mode, implicit $exec
             S_ENDPGM 0, implicit %2"
        );
        let op_sel = if mad.contains("gfx9") { ", 0" } else { "" };
        let expected = format!("{mad}_e64 0, %0, 0, {two}, 0, {minus_one}, 0, 0{op_sel}");
        assert_eq!(combined(&format!("-mcpu={cpu}"), &body), ["IMPLICIT_DEF", &expected], "{cpu}");
    });
}

/// Every way to supply the sources of a multiply-add is still encodable afterwards.
#[test]
fn folding_keeps_to_the_limits_of_each_generation() {
    let supplies = ["%0", "%2", "%3", "%4", "%5", "%6", "%7"];
    let moves = "%0:vgpr_32 = IMPLICIT_DEF
        %1:sreg_64 = IMPLICIT_DEF
        %2:vgpr_32 = COPY %1.sub0
        %3:vgpr_32 = COPY %1.sub1
        %4:vgpr_32 = V_MOV_B32_e32 1077936128, implicit $exec
        %5:vgpr_32 = V_MOV_B32_e32 1042479491, implicit $exec
        %6:vgpr_32 = V_XOR_B32_e32 -2147483648, %2, implicit $exec
        %7:vgpr_32 = V_AND_B32_e32 2147483647, %0, implicit $exec";
    let cpus = [("gfx700", "MAC"), ("gfx900", "MAC"), ("gfx942", "FMAC"), ("gfx1030", "FMAC")];
    cpus.into_par_iter().for_each(|(cpu, mac)| {
        let function = |(index, (a, b, c))| {
            let body = format!(
                "{moves}
                 %8:vgpr_32 = V_{mac}_F32_e64 0, {a}, 0, {b}, 0, {c}, 0, 0, implicit $mode, implicit $exec
                 %9:vgpr_32 = V_SUB_F32_e64 0, {c}, 0, {a}, 0, 0, implicit $mode, implicit $exec
                 S_ENDPGM 0, implicit %8, implicit %9"
            );
            let body = body.lines().map(|line| format!("    {}\n", line.trim())).join("");
            format!("---\nname: f{index}\nbody: |\n  bb.0:\n{body}...\n")
        };
        let before = itertools::iproduct!(supplies, supplies, supplies).enumerate().map(function).join("");
        let cpu = format!("-mcpu={cpu}");
        let after = run(SATCOMB, ["opt", "--format=mir", &cpu], &before);
        assert!(after.matches("V_MOV_B32").count() < before.matches("V_MOV_B32").count(), "{cpu}");
        run("llc-22", VERIFY.into_iter().chain([&*cpu]), &after);
    });
}

#[test]
fn a_mac_with_a_literal_is_short() {
    let body = "%0:vgpr_32 = IMPLICIT_DEF
        %1:sreg_32 = S_MOV_B32 1115684864
        %2:vgpr_32 = IMPLICIT_DEF
        %3:vgpr_32 = V_FMAC_LEGACY_F32_e64 0, %0, 0, %1, 0, %2, 0, 0, implicit $mode, implicit $exec
        S_ENDPGM 0, implicit %3";
    assert_eq!(combined("-mcpu=gfx1030", body)[2], "V_FMAC_LEGACY_F32_e32 1115684864, %0, %2");
}

#[test]
fn a_negated_pair_becomes_neg_lo_and_neg_hi() {
    let body = "%0:vreg_64_align2 = IMPLICIT_DEF
        %1:sreg_32 = S_MOV_B32 -2147483648
        %2:vgpr_32 = V_XOR_B32_e64 %1, %0.sub0, implicit $exec
        %3:vgpr_32 = V_XOR_B32_e64 %1, %0.sub1, implicit $exec
        %4:vreg_64_align2 = REG_SEQUENCE %2, %subreg.sub0, %3, %subreg.sub1
        %5:vreg_64_align2 = V_PK_FMA_F32 8, %0, 0, %0, 8, %4, 0, 0, 0, 0, 0, implicit $mode, implicit $exec
        S_ENDPGM 0, implicit %5";
    let expected = [
        "IMPLICIT_DEF",
        "REG_SEQUENCE %0.sub0, %subreg.sub0, %0.sub1, %subreg.sub1",
        "V_PK_FMA_F32 8, %0, 0, %0, 11, %6, 0, 0, 0, 0, 0",
    ];
    assert_eq!(combined("-mcpu=gfx90a", body), expected);
}

#[test]
fn the_kernels_resume_and_get_smaller() {
    for (stage, pass) in [("shrink", "si-shrink-instructions"), ("fold", "si-fold-operands")] {
        let report =
            report(&files(&dumps(stage), ".fast.mir"), &[&format!("-start-before={pass}")]);
        assert!(saving(&report, "bytes") >= 2.0, "{stage}: {report}");
    }
}

/// The cpu of a test's first `RUN` line that names one, if the test has float instructions.
fn cpu_of(path: &Path) -> Option<String> {
    let text = read(path);
    let has_floats = ["_F16", "_F32", "_F64"].iter().any(|suffix| text.contains(suffix));
    let cpu = text.split_whitespace().find(|word| word.starts_with("-mcpu=gfx"));
    cpu.filter(|_| has_floats).map(str::to_owned)
}

#[test]
fn llvm_tests_still_verify() {
    let paths = files(&shared("corpus/llvm-tests"), ".mir");
    let changed = paths.par_iter().filter(|path| {
        let (Some(cpu), before) = (cpu_of(path), read(path)) else { return false };
        let verify = |text| attempt("llc-22", VERIFY.into_iter().chain([&*cpu]), text);
        let output = attempt(SATCOMB, ["opt", "--format=mir", &cpu], &before);
        let after = String::from_utf8(output.stdout).unwrap();
        // llc only warns of a cpu that it has dropped.
        if after == before || !verify(&before).stderr.is_empty() {
            return false;
        }
        let verdict = verify(&after);
        let errors = String::from_utf8_lossy(&verdict.stderr);
        assert!(
            output.status.success() && verdict.status.success(),
            "{}: {errors}",
            path.display()
        );
        true
    });
    assert!(changed.count() >= 3, "too few files changed for this to show much");
}
