//! What `satcomb export` writes, in the hands of LLVM's tools.

use super::support::{SATCOMB, attempt, run};

#[test]
fn tablegen_takes_every_exportable_built_in_rule() {
    let exported = attempt(SATCOMB, ["export", "--to=gisel", "--standalone"], "");
    let (text, refusals) =
        (String::from_utf8(exported.stdout).unwrap(), String::from_utf8(exported.stderr).unwrap());
    assert!(text.matches("GICombineRule<").count() > 100);
    assert!(!refusals.contains("refuted") && !refusals.contains("is unknown"), "{refusals}");
    let options =
        ["-I/usr/include/llvm-22", "-gen-global-isel-combiner", "-combiners=SatcombCombiner"];
    assert!(run("llvm-tblgen-22", options, &text).contains("SatcombCombinerImpl::"));
}

#[test]
fn the_exported_tests_pass_under_llc_and_filecheck() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let text = run(SATCOMB, ["export", "--to=lit", "-mcpu=gfx1030"], "");
    assert!(["_no_nsz(", "_second_user(", "_vector("].iter().all(|suffix| text.contains(suffix)));
    std::fs::write(&file, &text).unwrap();
    let command = text.lines().find_map(|line| line.strip_prefix("; RUN: llc ")).unwrap();
    let options = command.strip_suffix(" < %s | FileCheck %s").unwrap().split(' ');
    run("FileCheck-22", [file.path()], &run("llc-22", options, &text));
}
