//! Repair and its checker on random functions, judged by an interpreter of their own.

mod oracle;
mod programs;
mod tool;

use pretty_assertions::assert_eq;
use satcomb::formats::{Dump, Mir};
use satcomb::source::FileId;

use tool::VERSIONS;

/// `SATCOMB_KERNELS` makes the runs longer.
fn seeds() -> std::ops::Range<u64> {
    0..std::env::var("SATCOMB_KERNELS").map_or(40, |count| count.parse().unwrap())
}

#[test]
fn every_repair_is_right_and_final() {
    let original: String = seeds().map(programs::function).collect();
    assert!(oracle::wrong_functions(&original, &original).len() > seeds().count() / 2);
    for version in VERSIONS {
        let (repaired, _) = tool::repair(version, &original);
        assert_eq!(oracle::wrong_functions(&original, &repaired), [""; 0], "on {version}");
        assert_eq!(tool::validate(version, &repaired, Some(&original)), [""; 0]);
        assert!(
            tool::repair(version, &repaired).0 == repaired,
            "a second repair changed something"
        );
    }
}

#[test]
fn validation_finds_every_function_that_goes_wrong() {
    let original: String = seeds().map(programs::function).collect();
    let findings = tool::validate("v79", &original, None);
    for name in oracle::wrong_functions(&original, &original) {
        assert!(findings.iter().any(|finding| finding.starts_with(&format!("{name}:"))), "{name}");
    }
    assert_eq!(tool::validate("v75", &original, None), [""; 0]);
}

#[test]
fn the_checker_rejects_every_damaged_repair_that_goes_wrong() {
    let (mut random, mut harmful) = (fastrand::Rng::with_seed(1), 0);
    for (seed, version) in seeds().zip(VERSIONS.into_iter().cycle()) {
        let original = programs::function(seed);
        let damaged = tool::damaged(&tool::repair(version, &original).0, &mut random);
        if !oracle::wrong_functions(&original, &damaged).is_empty() {
            harmful += 1;
            assert!(!tool::validate(version, &damaged, Some(&original)).is_empty(), "{damaged}");
        }
    }
    assert!(harmful > seeds().count() / 3, "only {harmful} did harm");
}

/// With 32 qf values live, one must stay IEEE for a while, so that its register can be lent.
#[test]
fn a_zero_is_found_when_every_register_holds_qf() {
    let each = |line: &dyn Fn(usize) -> String| (0..32).rev().map(line).collect::<String>();
    let original = format!(
        "name: full\nbody: |\nbb.0:\nliveins: $v0\n{}PS_vstorerw_ai %stack.0, 0, $w0\n$w0 = PS_vloadrw_ai %stack.0, 0\n\
         $v0 = V6_vconv_hf_qf32 $w0\nV6_vS32b_ai $r0, 0, $v0\n$v0 = V6_vadd_qf32 $v1, $v1\n{}",
        each(&|number| format!("$v{number} = V6_vmpy_qf32_sf $v0, $v0\n")),
        each(&|number| format!(
            "$v{number} = V6_vconv_sf_qf32 $v{number}\nV6_vS32b_ai $r0, 0, $v{number}\n"
        )),
    );
    let (repaired, stats) = tool::repair("v79", &original);
    assert_eq!(oracle::wrong_functions(&original, &repaired), [""; 0]);
    assert_eq!(stats.instructions_added, 7, "{repaired}");
}

/// Such code would not pass llc's verifier, and much of it cannot be mended.
#[test]
fn repair_of_garbled_code_passes_its_own_check() {
    let words = [
        "$v2",
        "$v2,",
        "$w1",
        "$w1,",
        "$wr2,",
        "$vq0,",
        "$r0,",
        "$noreg,",
        "%0,",
        "undef %0:hvxwr,",
        "%stack.0,",
        "0,",
        "COPY",
        "KILL",
        "PHI",
        "IMPLICIT_DEF",
        "V6_vcmov",
        "V6_vadd_qf32",
        "PS_vloadrv_ai",
        "undef $v3,",
        "killed $v4,",
        "implicit $w1,",
        "implicit-def $w2,",
        "",
    ];
    let (mut random, mut changed) = (fastrand::Rng::with_seed(1), 0);
    for (seed, version) in seeds().zip(VERSIONS.into_iter().cycle()) {
        let garble = |line: &str| {
            let mut parts: Vec<&str> = line.split_whitespace().collect();
            if !line.contains("$v") || line.contains(':') || random.u8(..8) > 0 {
                return format!("{line}\n");
            }
            let at = random.usize(..parts.len());
            parts[at] = random.choice(words).unwrap();
            let garbled = format!("    {}\n", parts.join(" "));
            let probe = format!("bb.0:\n{garbled}");
            if Mir::open(FileId::new(0), &probe).unwrap().read(0).is_ok() {
                garbled
            } else {
                String::new()
            }
        };
        let text: String = programs::function(seed).lines().map(garble).collect();
        let (_, findings, stats) = tool::try_repair(version, &text).unwrap();
        assert!(
            !findings.iter().any(|finding| finding.contains("failed the check")),
            "{findings:?}\n{text}"
        );
        changed += stats.functions_changed;
    }
    assert!(changed > seeds().count() / 4, "only {changed} were mended at all");
}
