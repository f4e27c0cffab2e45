//! AMDGPU's machine passes, against llc-22's.

mod hazard;
mod opcodes;
mod pairing;
mod sinking;

use std::io::Write;
use std::process::Output;

use crate::support::{SATCOMB, attempt, run};

fn llc(cpu: &str, options: &str, mir: &str) -> String {
    let arguments = format!("-x mir -mtriple=amdgcn-amd-amdhsa -mcpu={cpu} -o - {options}");
    run("llc-22", arguments.split_whitespace(), mir)
}

/// The output of a command that must succeed and have nothing to say.
#[track_caller]
fn satcomb(arguments: &str, input: &str) -> String {
    let output = attempt(SATCOMB, arguments.split_whitespace(), input);
    assert_eq!(String::from_utf8_lossy(&output.stderr), "");
    assert!(output.status.success());
    String::from_utf8(output.stdout).unwrap()
}

#[track_caller]
fn assert_legal_rewrite(cpu: &str, old: &str, new: &str, options: &str) {
    let mut file = tempfile::Builder::new().suffix(".mir").tempfile().unwrap();
    file.write_all(old.as_bytes()).unwrap();
    let arguments = format!("validate -mcpu={cpu} {options} --against {} -", file.path().display());
    let output = attempt(SATCOMB, arguments.split_whitespace(), new);
    assert!(output.status.success(), "{}", report(&output));
}

fn report(output: &Output) -> String {
    String::from_utf8_lossy(&[&output.stdout[..], &output.stderr].concat()).into_owned()
}
