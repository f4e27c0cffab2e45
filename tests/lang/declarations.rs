//! Families, names, includes and limits.

use std::path::Path;

use itertools::Itertools;
use pretty_assertions::assert_eq;
use satcomb::lang::{Loader, Program, RuleSet};
use satcomb::source::{Diagnostic, FileId, Sources};

use crate::{compile, rules};

/// Each rule's name, and the operators on its left.
fn outline(rules: &RuleSet) -> String {
    let describe = |rule: &satcomb::lang::Rule| {
        let ops = rule.left.walk().filter_map(|it| Some(rules.ops[it.application()?.op].name));
        format!("{}({})", rule.name, ops.format(" "))
    };
    rules.rules.iter().map(describe).join(" ")
}

#[track_caller]
fn refused(text: &str, message: &str) {
    let errors = compile(text).expect_err("it compiles");
    let first = errors.lines().next().unwrap();
    assert_eq!(first.split_once(" error: ").unwrap().1, message);
    assert_eq!(errors.matches(": error: ").count(), 1, "{errors}");
}

#[test]
fn a_family_sees_all_of_a_set_wherever_it_is_extended() {
    let text = "ops Odd = [sin]; for Op in All { rule r_#Op: (Op $x) => $x; } ops All = [Odd, cos, sin]; ops Odd += [trunc];";
    assert_eq!(outline(&rules(text)), "r_sin(sin) r_trunc(trunc) r_cos(cos)");
}

#[test]
fn families_nest_and_range_over_tables() {
    let text = "def Table = [[sin, [cos, rint]], [ceil, [floor]]];
        for A, Inner in Table { for B in Inner { rule r: (A (B $x)) => $x; } }";
    assert_eq!(outline(&rules(text)), "r(sin cos) r(sin rint) r(ceil floor)");
}

#[test]
fn each_target_has_its_own_names() {
    let text = "for T, Op in [[a, sin], [b, cos]] { target T { ops Own = [Op]; } }
        target b { for Op in Own { rule r: (Op $x) => $x; } }";
    assert_eq!(outline(&rules(text)), "r(cos)");
}

#[test]
fn an_ellipsis_passes_operands_on_by_name() {
    let rules = rules("rule r: (fmuladd c=(fneg $z), ...) => (fma c=$z, ...);");
    let (left, right) = (&rules.rules[0].left, &rules.rules[0].right);
    assert_eq!(left.variables().collect_vec(), right.variables().collect_vec());
}

struct Files(&'static [(&'static str, &'static str)]);

impl Loader for Files {
    fn load(&mut self, path: &Path, sources: &mut Sources) -> Option<Result<FileId, Diagnostic>> {
        self.0
            .iter()
            .find(|(name, _)| path == *name)
            .map(|&(name, text)| Ok(sources.add(name, text)))
    }
}

#[test]
fn an_include_is_found_beside_its_file_first() {
    let mut files = Files(&[
        ("a/all.rules", r#"include "float/ops.rules";"#),
        ("b/all.rules", r#"include "float/ops.rules";"#),
        ("b/float/ops.rules", "rule own: (sin $x) => $x;"),
    ]);
    let mut sources = Sources::default();
    let main = sources.add("main.rules", r#"include "a/all.rules"; include "b/all.rules";"#);
    let rules = Program::new(&mut sources, &mut files).add_file(main).compile().unwrap();
    assert_eq!(outline(&rules), "own(sin)");
}

#[test]
fn line_ends_and_a_byte_order_mark_change_nothing() {
    let text = "// comment\nrule r: (sin $x) => $x;\n\trule s: (cos $x) => $x;";
    assert_eq!(
        outline(&rules(&format!("\u{feff}{}", text.replace('\n', "\r\n")))),
        outline(&rules(text))
    );
}

#[test]
fn nesting_is_limited() {
    let n = 50_000;
    refused(&format!("def d = {}", "[".repeat(n)), "brackets nest more than 100 deep here");
    refused(&"if true {".repeat(n), "brackets nest more than 100 deep here");
    for chain in
        ["1 + ".repeat(n) + "1", "!".repeat(n) + "true", "if true { 1 } else ".repeat(n) + "{ 2 }"]
    {
        refused(&format!("def d = {chain};"), "operators nest more than 200 deep here");
    }
}

#[test]
fn expansion_is_limited() {
    let message = "families stand for more than 8 MiB of text";
    refused("for N in 0..1000000000000 {}", message);
    refused(&format!("{}{}", "for N in [0, 1] {".repeat(60), "}".repeat(60)), message);
    refused(
        &format!("for N in [x] {{{}{}}}", "for N in [N#N] {".repeat(60), "}".repeat(60)),
        message,
    );
    let doubling = (1..17).map(|n| format!("def d{n} = d{0} + d{0};", n - 1)).join("\n");
    refused(
        &format!("def d0 = 1; {doubling}"),
        "`d15` is too large, with the definitions that it calls",
    );
}

#[test]
fn a_clash_with_the_library_says_what_to_do() {
    let errors = compile("include \"float/ops.rules\"; types Float = [f32];").unwrap_err();
    assert!(
        errors.contains("the library declares it here") && errors.contains("--no-builtin-rules"),
        "{errors}"
    );
}
