//! Generic MIR is still valid after combining, and llc resumes from it.

use rayon::prelude::*;

use crate::support::{SATCOMB, attempt, dumps, files, read, run, shared};

/// Stops GlobalISel after a stage, combines, and compiles the rest of the way. Tells whether the
/// dump changed; one that llc cannot make or resume by itself counts as unchanged.
fn resumes(name: &str, ir: &str, cpu: &str, stage: &str) -> bool {
    let cpu = format!("-mcpu={cpu}");
    let llc = |options: &str, input: &str| {
        let options = options.split(' ').chain(["-mtriple=amdgcn", "-global-isel", &cpu, "-o=-"]);
        attempt("llc-22", options, input)
    };
    let dump = String::from_utf8(llc(&format!("-stop-after={stage}"), ir).stdout).unwrap();
    // llc-22 cannot read back its own `implicit $vcc_lo`.
    let dump =
        dump.replace("implicit $vcc_lo", "implicit $vcc").replace("-def $vcc_lo", "-def $vcc");
    let combined = run(SATCOMB, ["opt", "--format=mir", &cpu], &dump);
    let resume = |dump| {
        llc(&format!("-x=mir -start-after={stage} -verify-machineinstrs -filetype=null"), dump)
    };
    combined != dump && {
        let outcome = resume(&combined);
        let errors = String::from_utf8_lossy(&outcome.stderr);
        assert!(
            outcome.status.success() || !resume(&dump).status.success(),
            "{name} {cpu} {stage}: {errors}"
        );
        outcome.status.success()
    }
}

fn assert_kernels_resume(cpu: &str, stage: &str) {
    let kernels = files(&dumps("ll"), ".fast.ll").into_par_iter();
    let changed = kernels.filter(|path| resumes(&path.to_string_lossy(), &read(path), cpu, stage));
    assert!(changed.count() >= 6, "too few kernels changed for {cpu} after {stage}");
}

#[test]
fn kernels_resume_after_bank_selection() {
    assert_kernels_resume("gfx1030", "regbankselect");
}

#[test]
#[cfg_attr(debug_assertions, ignore = "slow without --release")]
fn kernels_resume_from_other_stages_and_on_other_cpus() {
    assert_kernels_resume("gfx1030", "irtranslator");
    assert_kernels_resume("hawaii", "legalizer");
    assert_kernels_resume("gfx1200", "regbankselect");
}

#[test]
#[cfg_attr(debug_assertions, ignore = "slow without --release")]
fn llvm_tests_resume_after_bank_selection() {
    let tests = files(&shared("corpus/llvm-tests/amdgpu"), ".ll").into_par_iter();
    let changed = tests
        .filter(|path| resumes(&path.to_string_lossy(), &read(path), "gfx900", "regbankselect"));
    assert!(changed.count() >= 3, "too few tests changed for this to show much");
}

#[test]
fn the_transcripts_show_valid_output() {
    let folder = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/opt");
    let combined = run(SATCOMB, ["opt", "-mcpu=gfx1030"], &read(&folder.join("generic.mir")));
    run(
        "llc-22",
        "-mtriple=amdgcn -mcpu=gfx1030 -x=mir -run-pass=none -verify-machineinstrs -o=-".split(' '),
        &combined,
    );
    for name in ["syntax", "attributes", "debug", "old", "phi", "targets"] {
        let combined = run(SATCOMB, ["opt"], &read(&folder.join(name).with_extension("ll")));
        run("llvm-as-22", ["--disable-output"], &combined);
    }
}
