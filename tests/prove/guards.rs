//! Each kind of guard, in a set that it saves and in one that it does not.

use pretty_assertions::assert_eq;
use satcomb::driver::prove::Answer;

use crate::support::load;

/// `rules` loops with `?` replaced by `weak`, and is proved with `strong`.
#[track_caller]
fn check(rules: &str, weak: &str, strong: &str) {
    for (guard, expected) in [(weak, Answer::Loops), (strong, Answer::Proved)] {
        let verdict = load(&rules.replace('?', guard)).termination();
        assert_eq!(verdict.answer, expected, "with `{guard}`: {verdict}");
    }
}

/// Two rules that undo each other, the first under `guard` and the second under `?`.
fn opposed(guard: &str) -> String {
    format!(
        "target t {{ cpu old {{ size: 1 }} cpu new {{ features: [\"f\"], size: 2 }}
           rule to_add: (fsub $x, $y) => (fadd $x, (fneg $y)) if {guard};
           rule to_sub: (fadd $x, (fneg $y)) => (fsub $x, $y) if ?; }}"
    )
}

#[test]
fn static_facts_split_into_cases() {
    check(&opposed("has(\"f\")"), "cpu.size > 1", "cpu.size < 2");
    check(&opposed("phase(\"late\")"), "!phase(\"early\")", "phase(\"early\")");
    check(&opposed("function_flag(\"nsz\")"), "function_flag(\"nnan\")", "!function_flag(\"nsz\")");
    check(&opposed("bits($x) == 16"), "element($x) != f16", "bits($x) > 16");
}

#[test]
fn every_vector_length_is_covered() {
    check(&opposed("lanes($x) > 100"), "lanes($x) <= 101", "lanes($x) <= 100");
    check(&opposed("is_vector($x)"), "type($x) != v2f32", "!is_vector($x)");
}

#[test]
fn denormal_modes_split_into_cases() {
    let rules = "denormals [preserve_sign] { rule a: (fsub $x, $y) => (fadd $x, (fneg $y)); }
                 denormals [?] { rule b: (fadd $x, (fneg $y)) => (fsub $x, $y); }";
    check(rules, "ieee, preserve_sign", "ieee");
}

#[test]
fn operands_match_both_ways() {
    check("rule r: (? (fneg $x), $y) => (? $x, (fneg $y));", "fmul", "fdiv");
}

#[test]
fn a_negated_constant_changes_sign() {
    let rules = "rule a: (fadd $x, fpimm:$k) => (fsub $x, {-$k}) if $k < 0;
                 rule b: (fsub $x, fpimm:$k) => (fadd $x, {-$k}) if ?;";
    check(rules, "$k > 0", "$k < 0");
}

#[test]
fn the_least_integer_is_its_own_negation() {
    let rules = "rule a: (add:i32 $x, imm:$k) => (sub $x, {-$k}) if $k < 0;
                 rule b: (sub:i32 $x, imm:$k) => (add $x, {-$k}) if $k < 0;";
    assert_eq!(load(rules).termination().answer, Answer::Loops);
}

#[test]
fn a_variable_is_split_by_its_operator() {
    let rules = "rule r: (fsub (fabs $x), $y) => (fsub $y, (fabs $x)) if !defined_by($y, [?]);";
    check(rules, "fneg", "fabs");
}

#[test]
fn a_count_of_users_that_never_rises_settles() {
    let rules = "rule out: (mul:i32 (add $x, $y), imm:$k) => (sub (mul $x, $k), $y)
                   if !is_const($x) && count $u in users($k) { defined_by($u, [mul]) } > 1;
                 rule back: (sub:i32 (mul $x, imm:$k):$m, $y) => (mul (add $x, $y), $k)
                   if one_use($m) && ?;";
    check(rules, "uses($k) < 3", "one_use($k)");
}

#[test]
fn growth_is_a_loop() {
    let verdict = load("rule r: (fabs $x) => (fabs (fmul $x, $x));").termination();
    assert!(verdict.loops[0].grows, "{verdict}");
}

#[test]
fn other_users_can_bring_a_rule_back() {
    let rules = "
        rule push: (fneg (fma $a, $b, $c):$m):$n => (fma $a, (fneg $b), (fneg $c)),
          $m => (fneg (fma $a, (fneg $b), (fneg $c))) if ?;";
    check(rules, "!is_const($a)", "one_use($m)");
}
