//! Every dump comes out byte for byte with no pass, and LLVM accepts it again after combining.

use std::path::Path;

use rayon::prelude::*;

use crate::support::{SATCOMB, attempt, dumps, files, read, run, shared};

fn assert_lossless(path: &Path, text: &str) {
    let output = run(SATCOMB, ["opt", "--passes=none"], text);
    assert!(output == text, "{} has changed", path.display());
}

/// Combines with and without a target, and tells whether that changed anything.
fn stays_valid_ir(path: &Path, text: &str) -> bool {
    assert_lossless(path, text);
    let outputs =
        [&["opt"][..], &["opt", "-mcpu=gfx1030"]].map(|command| run(SATCOMB, command, text));
    for output in &outputs {
        let verdict = attempt("llvm-as-22", ["--disable-output"], output);
        let errors = String::from_utf8_lossy(&verdict.stderr);
        assert!(verdict.status.success() && errors.is_empty(), "{}: {errors}", path.display());
    }
    outputs.iter().any(|output| output != text)
}

#[test]
fn llvm_tests_in_ir() {
    let changed = files(&shared("corpus/llvm-tests"), ".ll").into_par_iter().filter(|path| {
        let text = read(path);
        attempt("llvm-as-22", ["--disable-output"], &text).status.success()
            && stays_valid_ir(path, &text)
    });
    assert!(changed.count() >= 10, "too few files changed for this to show much");
}

#[test]
#[cfg_attr(debug_assertions, ignore = "slow without --release")]
fn kernels_in_ir() {
    let changed =
        files(&dumps("ll"), ".ll").into_par_iter().filter(|path| stays_valid_ir(path, &read(path)));
    assert!(changed.count() >= 10, "too few files changed for this to show much");
}

#[test]
#[cfg_attr(debug_assertions, ignore = "slow without --release")]
fn libclc() {
    let path = Path::new("/usr/lib/clc/amdgcn-amd-amdhsa.bc");
    assert!(stays_valid_ir(path, &run("llvm-dis-22", [path.as_os_str(), "-o=-".as_ref()], "")));
}

#[test]
fn selection_dags() {
    for path in files(&shared("corpus/dag"), "") {
        let text = read(&path);
        assert_lossless(&path, &text);
        assert_lossless(&path, &run(SATCOMB, ["opt", "-mcpu=gfx1030"], &text));
    }
}
