//! Sinking and pairing: what the checker refuses, and what the passes do to generated code.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::process::{Command, Output};

use fastrand::Rng;
use itertools::Itertools;
use pretty_assertions::assert_eq;

/// Runs satcomb where each of `files` exists.
fn satcomb(arguments: &str, files: &[(&str, &str)]) -> Output {
    let folder = tempfile::tempdir().unwrap();
    files.iter().for_each(|(name, text)| std::fs::write(folder.path().join(name), text).unwrap());
    let mut command = Command::new(env!("CARGO_BIN_EXE_satcomb"));
    command.args(arguments.split(' ')).current_dir(&folder).output().unwrap()
}

fn opt(arguments: &str, mir: &str) -> String {
    let output = satcomb(&format!("opt {arguments} in.mir"), &[("in.mir", mir)]);
    assert_eq!(String::from_utf8_lossy(&output.stderr), "");
    String::from_utf8(output.stdout).unwrap()
}

/// Compares the two sides of each function in a diff. Returns the checks that are covered.
fn check_names(cpu: &str, diff: &'static str) -> BTreeSet<&'static str> {
    let check = |function: &'static str| {
        let side = |other| {
            let lines = function.lines().filter(|line| !line.starts_with(other));
            lines
                .map(|line| {
                    line.strip_prefix(['-', '+']).map_or(line.to_owned(), |it| format!(" {it}"))
                })
                .join("\n")
        };
        let files = [("old.mir", &side('+')[..]), ("new.mir", &side('-')[..])];
        let output = satcomb(&format!("validate -mcpu={cpu} --against old.mir new.mir"), &files);
        let report = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        let name = function["name: ".len()..].split(['.', '\n']).next().unwrap();
        let status = match name {
            "legal" => 0,
            "sink_unknown" => 3,
            _ => 1,
        };
        assert_eq!(output.status.code(), Some(status), "{function}\n{report}");
        assert!(name == "legal" || report.contains(&format!("[{name}]")), "{function}\n{report}");
        name
    };
    diff.split("---\n").skip(1).map(check).collect()
}

#[test]
fn each_sink_check_refuses_a_forced_move() {
    let covered = check_names("gfx908", include_str!("sinks.diff"));
    let rules = include_str!("../../rules/amdgpu/sink.rules").lines();
    for check in rules.filter_map(|line| line.trim().strip_prefix("check ")?.split(' ').next()) {
        assert!(covered.contains(check), "{check}");
    }
}

#[test]
fn wrong_pairing_is_refused() {
    check_names("gfx1250", include_str!("pairs.diff"));
}

/// Runs a block of `V_SUB_F32`, `V_MUL_F32` and pairs of them on integers.
fn simulate(mir: &str) -> [u64; 12] {
    let mut registers: [u64; 12] = std::array::from_fn(|number| 2 * number as u64 + 3);
    for line in mir.lines().filter(|line| line.contains(" = V_")) {
        let digits = |rest: &str| rest.split([',', ' ']).next().unwrap().parse::<usize>().unwrap();
        let operands = line.split("$vgpr").skip(1).map(digits).collect_vec();
        let halves = line.split("_X_").collect_vec();
        let before = registers;
        for (half, text) in halves.iter().enumerate() {
            let [a, b] = [0, 1].map(|source| before[operands[halves.len() + 2 * half + source]]);
            let mixed =
                if text.contains("MUL") { a.wrapping_mul(b | 1) } else { a.wrapping_sub(b) };
            registers[operands[half]] = mixed.rotate_left(7) ^ 0x9e37;
        }
    }
    registers
}

#[test]
fn pairing_and_splitting_keep_what_a_block_computes() {
    let mut rng = Rng::with_seed(11);
    let mut mir = "name: f\nbody: |\n  bb.0:\n".to_owned();
    for _ in 0..2000 {
        let (opcode, [d, a, b]) =
            (rng.choice(["SUB", "MUL"]).unwrap(), [(); 3].map(|()| rng.u8(..12)));
        let operands = format!("$vgpr{a}, $vgpr{b}, implicit $mode, implicit $exec");
        writeln!(mir, "    $vgpr{d} = V_{opcode}_F32_e32 {operands}").unwrap();
    }
    let paired = opt("--passes=pair -mcpu=gfx1100 --disable-rule vopd_source_parity", &mir);
    assert!(paired.matches("V_DUAL").count() > 200);
    assert_eq!(simulate(&paired), simulate(&mir));

    let repaired = satcomb("repair -mcpu=gfx1100 in.mir", &[("in.mir", &paired)]).stdout;
    let repaired = String::from_utf8(repaired).unwrap();
    assert!(repaired.matches("V_DUAL").count() < paired.matches("V_DUAL").count());
    assert_eq!(simulate(&repaired), simulate(&mir));
}

#[test]
fn line_ends_change_nothing_else() {
    for (arguments, mir) in [
        ("--passes=sink -mcpu=gfx908", include_str!("edges.mir")),
        ("--passes=pair -mcpu=gfx1250", include_str!("neighbours.mir")),
    ] {
        let awkward = |text: &str| format!("\u{feff}{}", text.trim_end().replace('\n', "\r\n"));
        assert_ne!(opt(arguments, mir), mir);
        assert_eq!(opt(arguments, &awkward(mir)), awkward(&opt(arguments, mir)));
    }
}

#[test]
fn a_long_ladder_of_branches_is_descended_in_one_move() {
    let rungs = 2000;
    let mut mir = "name: f\nbody: |\n  bb.0:\n".to_owned();
    (0..rungs).for_each(|rung| writeln!(mir, "    %{rung}:sreg_32 = S_MOV_B32 {rung}").unwrap());
    for rung in 0..rungs {
        let (side, next) = (2 * rung + 1, 2 * rung + 2);
        writeln!(mir, "    S_CBRANCH_SCC1 %bb.{next}, implicit undef $scc").unwrap();
        writeln!(mir, "  bb.{side}:\n    S_NOP 0, implicit %{rung}\n  bb.{next}:").unwrap();
    }
    let sunk = opt("--passes=sink -mcpu=gfx908", &(mir + "    S_ENDPGM 0\n"));
    let is_beside_use =
        |(def, next): &(&str, &str)| def.contains("S_MOV") && next.contains("S_NOP");
    assert_eq!(sunk.lines().tuple_windows().filter(is_beside_use).count(), rungs);
}
