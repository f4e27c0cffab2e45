//! Qfloat validation and repair on the corpus and on compiled kernels, with llc as the judge of form.

mod kernels;
#[path = "../../qfloat/oracle.rs"]
mod oracle;
#[path = "../../qfloat/programs.rs"]
mod programs;
#[path = "../../qfloat/tool.rs"]
mod tool;

use itertools::Itertools;
use pretty_assertions::assert_eq;

use crate::support::{SATCOMB, read, run, shared};
use tool::VERSIONS;

fn llc(version: &str, stage: &str, input: &str) -> String {
    let target = format!(
        "-mtriple=hexagon -mcpu=hexagon{version} -mattr=+hvx{version},+hvx-length128b,+hvx-qfloat"
    );
    run("llc-22", format!("{target} {stage}").split(' '), input)
}

fn compile(version: &str, source: &str) -> String {
    let target =
        format!("--target=hexagon -m{version} -mhvx={version} -mhvx-length=128b -mhvx-qfloat");
    run("clang-22", format!("{target} -O2 -S -emit-llvm -x c - -o -").split(' '), source)
}

const VERIFY: &str = "-x mir -run-pass=none -verify-machineinstrs";
const FINISH: &str =
    "-x mir -start-before=hexagon-rdf-opt -verify-machineinstrs -filetype=obj -o /dev/null";

fn corpus(path: &str) -> String {
    read(&shared(&format!("corpus/hexagon/{path}")))
}

#[test]
fn every_input_of_the_baseline_is_reported_and_repaired_within_budget() {
    let table = corpus("baseline.tsv");
    for (version, budget) in [("v79", 776), ("v81", 637)] {
        let rows = table
            .lines()
            .filter_map(|line| line.split('\t').next_tuple())
            .filter(|(_, hvx)| *hvx == version);
        let mut added = 0;
        for (path, _) in rows {
            let original = corpus(path);
            assert!(!tool::validate(version, &original, None).is_empty(), "{path}");
            let (repaired, stats) = tool::repair(version, &original);
            assert_eq!(tool::validate(version, &repaired, Some(&original)), [""; 0], "{path}");
            assert!(tool::repair(version, &repaired).0 == repaired, "{path}");
            llc(version, VERIFY, &repaired);
            if path.starts_with("dumps/") {
                llc(version, FINISH, &repaired);
            }
            added += stats.instructions_added;
        }
        println!("{version}: {added} instructions added");
        assert!((1..=budget).contains(&added), "{version}: {added}");
    }
}

#[test]
fn wrong_encodings_are_reported_and_clean_code_is_not() {
    for version in VERSIONS {
        assert_eq!(
            tool::validate(version, &corpus(&format!("dumps/clean.{version}.mir")), None),
            [""; 0]
        );
        for name in ["g1_diagnosis_blind", "d17_opaque_qf"] {
            let findings = tool::validate(version, &corpus(&format!("scenarios/{name}.mir")), None);
            assert!(
                findings.first().is_some_and(|finding| finding.contains("may hold IEEE")),
                "{findings:?}"
            );
        }
    }
}

/// By then spills are stores through scratch registers, and instructions are in packets.
#[test]
fn the_verdicts_hold_at_the_end_of_the_pipeline() {
    for name in ["pairs", "call_pair", "rotate", "diamond32"] {
        let original = corpus(&format!("dumps/{name}.v79.mir"));
        let late = |text: &str| {
            llc("v79", "-x mir -start-before=hexagon-rdf-opt -stop-after=hexagon-packetizer", text)
        };
        let count = |text: &str| tool::validate("v79", text, None).len();
        assert_eq!(count(&late(&original)), count(&original), "{name}");
        assert_eq!(count(&late(&tool::repair("v79", &original).0)), 0, "{name}");
    }
}

#[test]
fn the_example_goes_from_c_to_an_object_file() {
    let source = include_str!("../../../examples/qfloat-spill/scale.c");
    let original = llc("v79", "-O2 -stop-before=hexagon-rdf-opt", &compile("v79", source));
    let (repaired, stats) = tool::repair("v79", &original);
    assert_eq!(stats.instructions_added, 1);
    llc("v79", FINISH, &repaired);
}

#[test]
fn conversions_are_removed_ahead_of_register_allocation() {
    let source = "typedef float F __attribute__((vector_size(128)));
        void f(F *p, int n) { F sum = p[0] + p[1]; while (n--) sum = p[n] - (sum * p[2] + p[3]); p[0] = sum; }";
    for version in VERSIONS {
        let original = llc(
            version,
            "-O2 -disable-qfp-opt -stop-after=finalize-isel",
            &compile(version, source),
        );
        let combined = run(SATCOMB, ["opt"], &original);
        assert!(combined.matches("V6_vconv").count() < original.matches("V6_vconv").count());
        assert_eq!(tool::validate(version, &combined, None), [""; 0]);
        llc(
            version,
            "-x mir -start-after=finalize-isel -verify-machineinstrs -o /dev/null",
            &combined,
        );
    }
}

#[test]
fn repairs_under_full_register_pressure_pass_the_verifier() {
    let original: String = (0..30).map(programs::function).collect();
    for version in VERSIONS {
        llc(version, VERIFY, &tool::repair(version, &original).0);
    }
}

/// `SATCOMB_KERNELS` sets how many kernels each version gets.
#[test]
fn compiled_kernels_are_repaired_right() {
    let count = std::env::var("SATCOMB_KERNELS").map_or(12, |count| count.parse().unwrap());
    let mut random = fastrand::Rng::with_seed(1);
    for version in VERSIONS {
        let (mut changed, mut added, mut harmful) = (0, 0, 0);
        for seeds in &(0..count).chunks(12) {
            let source: String = seeds.map(|seed| kernels::kernel(seed, version)).collect();
            let module = compile(version, &format!("{}{source}", kernels::PRELUDE));
            // The pipeliner of llc-22 crashes on some of these loops.
            let original =
                llc(version, "-O2 -enable-pipeliner=false -stop-before=hexagon-rdf-opt", &module);
            std::fs::write(concat!(env!("CARGO_TARGET_TMPDIR"), "/last-kernels.mir"), &original)
                .unwrap();
            let (repaired, stats) = tool::repair(version, &original);
            assert_eq!(oracle::wrong_functions(&original, &repaired), [""; 0], "on {version}");
            llc(version, VERIFY, &repaired);
            (changed, added) =
                (changed + stats.functions_changed, added + stats.instructions_added);
            for _ in 0..3 {
                let damaged = tool::damaged(&repaired, &mut random);
                if !oracle::wrong_functions(&original, &damaged).is_empty() {
                    harmful += 1;
                    assert!(!tool::validate(version, &damaged, Some(&original)).is_empty());
                }
            }
        }
        println!(
            "{version}: {changed} of {count} repaired, {added} instructions added, {harmful} damaged repairs caught"
        );
        assert!(changed as u64 > count / 2 && harmful > 0);
    }
}
