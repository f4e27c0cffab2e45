//! Six ways in which merging flagged values in an e-graph goes wrong.
//!
//! Each test gives a function and what a plain union would make of it. The interpreter must reject
//! that, and accept all that the combiner extracts.

use itertools::Itertools;
use satcomb::combine::{Extraction, Options};
use satcomb::float::NszReading;

use super::check::{optimize, refines};

/// A function that loads `%a`, `%b` and `%c`, runs `lines`, and stores `%x` and `%y`.
fn function(lines: &[&str]) -> String {
    let loads = ["a", "b", "c"].map(|name| format!("  %{name} = load volatile float, ptr %p\n"));
    let stores = ["x", "y"].map(|name| format!("  store volatile float %{name}, ptr %p\n"));
    let body = lines.iter().map(|line| format!("  {line}\n")).join("");
    format!(
        "define void @f(ptr %p) {{\n{}{body}{}  ret void\n}}\n",
        loads.concat(),
        stores.concat()
    )
}

#[track_caller]
fn avoids(input: &[&str], wrong: &[&str]) {
    const RUNS: u64 = 150;
    let before = function(input);
    let verdict = refines(&before, &function(wrong), NszReading::Result, RUNS);
    assert!(verdict.is_err_and(|why| why.contains("outputs")), "the wrong function passes");
    for nsz in [NszReading::Result, NszReading::Operands] {
        let extractions =
            (0..20).map(Extraction::Random).chain([Extraction::Fast, Extraction::Exact]);
        let outputs = extractions.map(|extraction| {
            optimize(&before, None, Options { extraction, nsz, ..Options::default() })
        });
        for after in outputs.unique() {
            assert_eq!(refines(&before, &after, nsz, RUNS), Ok(()), "{after}");
        }
    }
}

#[test]
fn nsz_does_not_leak_to_a_strict_twin() {
    avoids(
        &[
            "%n = fneg float %a",
            "%d = fsub float %n, %b",
            "%x = fneg nsz float %d",
            "%y = fneg float %d",
        ],
        &["%x = fadd float %a, %b", "%y = fadd float %a, %b"],
    );
}

#[test]
fn contract_is_no_bridge_from_strict_code_to_fma() {
    let fma = "call float @llvm.fma.f32(float %a, float %b, float %c)";
    avoids(
        &[
            "%m = fmul contract float %a, %b",
            "%x = fadd contract float %m, %c",
            "%y = fadd float %m, %c",
        ],
        &[&format!("%x = {fma}"), &format!("%y = {fma}")],
    );
}

#[test]
fn the_two_zeros_do_not_collapse() {
    avoids(
        &["%z = fadd nsz float -0.0, 0.0", "%x = fmul float %a, %z", "%y = fdiv float %b, -0.0"],
        &["%x = fmul float %a, 0.0", "%y = fdiv float %b, 0.0"],
    );
}

#[test]
fn folding_under_nnan_does_not_make_nan_zero() {
    let (inf, nan) = ("0x7FF0000000000000", "0x7FF8000000000000");
    avoids(
        &[
            &format!("%d = fsub nnan float {inf}, {inf}"),
            "%x = fadd float %a, %d",
            &format!("%y = fadd float %b, {nan}"),
        ],
        &["%x = fadd float %a, 0.0", "%y = fadd float %b, 0.0"],
    );
}

#[test]
fn a_strict_product_does_not_gain_nnan() {
    avoids(
        &[
            "%x = fmul nnan float %a, %b",
            "%m = fmul float %a, %b",
            "%t = fcmp uno float %m, %m",
            "%y = select i1 %t, float 1.0, float %m",
        ],
        &["%x = fmul nnan float %a, %b", "%y = fmul nnan float %a, %b"],
    );
}

#[test]
fn two_users_see_the_same_choice_of_zero() {
    avoids(
        &[
            "%s = fadd nsz float %a, %b",
            "%n = fneg float %s",
            "%x = fdiv float %c, %s",
            "%y = fdiv float %c, %n",
        ],
        &[
            "%s = fadd float %a, %b",
            "%m = fneg float %a",
            "%n = fsub float %m, %b",
            "%x = fdiv float %c, %s",
            "%y = fdiv float %c, %n",
        ],
    );
}
