//! Other tools read what `opt` reports.

use pretty_assertions::assert_eq;

use crate::support::{SATCOMB, dumps, files, read, run};

#[test]
fn llvm_reads_the_remarks() {
    let function = |name: &str, attribute: &str| {
        format!(
            "define float @\"{name}\"(float %a) {attribute} {{\n%n = fneg float %a\n%r = fneg float %n\nret float %r\n}}\n"
        )
    };
    let module = function("it's: {a} #1\\0A...", "") + &function("strict", "strictfp");
    let remarks = run(SATCOMB, ["opt", "-o=/dev/null", "-pass-remarks-output=-"], &module);
    let counts =
        run("llvm-remarkutil-22", ["count", "--parser=yaml", "--group-by=total"], &remarks);
    assert_eq!(counts.split_whitespace().collect::<Vec<_>>(), ["Total,Count", "Total,2"]);
}

#[test]
fn patch_applies_the_diff() {
    for path in files(&dumps("ll"), "rigid.fast.ll") {
        let opt = |option| run(SATCOMB, ["opt", "-mcpu=gfx1030", option], &read(&path));
        let patched = run(
            "patch",
            ["--silent".as_ref(), "--output=-".as_ref(), path.as_os_str()],
            &opt("--diff"),
        );
        assert_eq!(patched, opt("--passes=combine"));
    }
}
