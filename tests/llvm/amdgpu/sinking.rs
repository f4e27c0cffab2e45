//! `opt --passes=sink`, against `machine-sink`.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use fastrand::Rng;
use itertools::Itertools;
use pretty_assertions::assert_eq;
use rayon::prelude::*;

use super::{assert_legal_rewrite, llc, satcomb};
use crate::support::{dumps, files, read, run, shared};

/// The block of each instruction, by its function and its first result.
fn blocks(mir: &str) -> BTreeMap<(&str, &str), &str> {
    let (mut blocks, mut function, mut block) = (BTreeMap::new(), "", "");
    for line in mir.lines() {
        if let Some(name) = line.strip_prefix("name:") {
            function = name.trim();
        } else if let Some(label) = line.strip_prefix("  bb.") {
            block = label.split(['.', ' ', ':']).next().unwrap();
        } else if let Some((results, _)) =
            line.split_once(" = ").filter(|_| line.starts_with("    ") && !function.is_empty())
        {
            let result = results.split([' ', ':']).find(|word| word.starts_with('%'));
            blocks.extend(result.map(|result| ((function, result), block)));
        }
    }
    blocks
}

/// What llc sinks and what satcomb does. Each checks the other's work.
fn sunk(cpu: &str, mir: &str) -> [BTreeSet<String>; 2] {
    // llc renumbers as it reads, so start from its own numbers.
    let mir = llc(cpu, "-run-pass=none", mir)
        .replace("implicit $vcc_lo", "implicit $vcc")
        .replace("implicit-def $vcc_lo", "implicit-def $vcc")
        .replace("dead $vcc_lo", "dead $vcc");
    let theirs = llc(cpu, "-run-pass=machine-sink", &mir);
    let ours = satcomb(&format!("opt --passes=sink -mcpu={cpu}"), &mir);
    llc(cpu, "-run-pass=none -verify-machineinstrs", &ours);
    assert_legal_rewrite(cpu, &mir, &theirs, "");
    let before = blocks(&mir);
    [theirs, ours].map(|after| {
        let moved = blocks(&after).into_iter().filter(|(inst, block)| before[inst] != *block);
        moved.map(|((function, result), _)| format!("{function} {result}")).collect()
    })
}

#[track_caller]
fn assert_nearly_all_sunk(results: &[[BTreeSet<String>; 2]]) {
    let theirs: usize = results.iter().map(|[theirs, _]| theirs.len()).sum();
    let missed = results.iter().flat_map(|[theirs, ours]| theirs.difference(ours)).collect_vec();
    println!("llc-22 sinks {theirs} instructions, and satcomb all but {} of them", missed.len());
    assert!(theirs > 0 && missed.len() * 20 <= theirs, "{} of {theirs}: {missed:?}", missed.len());
}

#[test]
fn llvms_own_test_passes() {
    let path = shared("corpus/sink/ignorable-exec-use.mir");
    let mir = read(&path);
    let ours = llc(
        "gfx908",
        "-run-pass=none -verify-machineinstrs",
        &satcomb("opt --passes=sink -mcpu=gfx908", &mir),
    );
    run("FileCheck-22", ["-check-prefixes=GFX9", path.to_str().unwrap()], &ours);
    assert_legal_rewrite("gfx908", &mir, &llc("gfx908", "-run-pass=machine-sink", &mir), "");
}

#[test]
fn single_instructions_sink_as_in_llc() {
    let [theirs, ours] = sunk("gfx908", &read(&shared("corpus/sink/one-instruction-cases.mir")));
    assert!(!theirs.is_empty());
    assert_eq!(theirs, ours);
}

#[test]
fn the_kernels_sink_as_in_llc() {
    let paths = files(&dumps("sink"), ".mir").into_par_iter();
    assert_nearly_all_sunk(&paths.map(|path| sunk("gfx1030", &read(&path))).collect::<Vec<_>>());
}

/// A function with uniform branches in any shape. A block reads only what the entry, or the
/// block's only predecessor, defines.
fn random_function(rng: &mut Rng, name: usize) -> String {
    let count = rng.usize(3..9);
    let successors = (0..count).map(|block| {
        let other = if rng.u8(..5) == 0 {
            rng.usize(1..count)
        } else {
            rng.usize(block.min(count - 2) + 1..count)
        };
        [block + 1, other].into_iter().unique().filter(|_| block + 1 < count).collect_vec()
    });
    let successors = successors.collect_vec();
    let mut values: Vec<Vec<String>> = Vec::new();
    let mut text = format!("---\nname: f{name}\ntracksRegLiveness: true\nbody: |\n");
    for block in 0..count {
        let sources = (0..count).filter(|&from| successors[from].contains(&block)).collect_vec();
        let mut visible = values
            .get(if sources.len() == 1 { sources[0] } else { 0 })
            .cloned()
            .unwrap_or_default();
        writeln!(text, "  bb.{block}:").unwrap();
        if sources.len() > 1 {
            let input = |from: &usize| {
                format!(
                    "{}, %bb.{from}",
                    rng.choice(values.get(*from).unwrap_or(&values[0])).unwrap()
                )
            };
            writeln!(text, "    %p{block}:sreg_32 = PHI {}", sources.iter().map(input).join(", "))
                .unwrap();
            visible.push(format!("%p{block}"));
        }
        for index in 0..rng.usize(1..7) {
            let input = rng.choice(&visible).cloned();
            let operation = match (input, rng.u8(..8)) {
                (None, _) | (_, 0) => format!("S_MOV_B32 {}", rng.u8(..3)),
                (Some(input), 1) => format!("COPY {input}"),
                (Some(input), _) => {
                    format!("S_ADD_I32 {input}, {}, implicit-def dead $scc", rng.u8(..3))
                }
            };
            writeln!(text, "    %v{block}_{index}:sreg_32 = {operation}").unwrap();
            visible.push(format!("%v{block}_{index}"));
        }
        writeln!(text, "    S_CMP_EQ_U32 {}, 0, implicit-def $scc", rng.choice(&visible).unwrap())
            .unwrap();
        match successors[block][..] {
            [] => writeln!(text, "    S_ENDPGM 0"),
            [_, other] => writeln!(text, "    S_CBRANCH_SCC1 %bb.{other}, implicit $scc"),
            _ => Ok(()),
        }
        .unwrap();
        values.push(visible);
    }
    text + "...\n"
}

#[test]
fn each_accepts_the_others_work_on_random_control_flow() {
    let mut rng = Rng::with_seed(908);
    let mir = (0..400).map(|name| random_function(&mut rng, name)).join("");
    let [theirs, ours] = sunk("gfx908", &mir);
    let both = theirs.intersection(&ours).count();
    println!("llc-22 sinks {}, satcomb {}, and both {both}", theirs.len(), ours.len());
    assert!(both > 400, "{both}");
}
