//! The check that saturation ends.

use pretty_assertions::assert_eq;
use satcomb::lang::Subtarget;
use satcomb::lang::finite::{self, Position};

const UNARY: &str = "for F in [f, g, h] { op F(x: f32) -> f32; }";

/// The rules of each cycle, or nothing if the check passes.
fn cycles(text: &str) -> Vec<String> {
    let rules = crate::rules(&format!("{UNARY} {text}"));
    let cycles = finite::check(&rules, &Subtarget::default()).err().unwrap_or_default();
    let name = |step: &finite::Step| rules.rules[step.rule].name;
    cycles.iter().map(|cycle| itertools::join(cycle.0.iter().map(name), " ")).collect()
}

const SIGNS: &str = "
    rule neg_neg: (fneg (fneg $x)) => $x;
    rule neg_fma: (fneg (fma nsz $a, $b, $c)) <=> (fma nsz $a, (fneg $b), (fneg $c));
    rule neg_mul: (fneg (fmul $a, $b)) <=> (fmul $a, (fneg $b));
    rule sub_add: (fsub $a, $b) <=> (fadd $a, (fneg $b));
    rule neg_min: (fneg (minnum $a, $b)) <=> (maxnum (fneg $a), (fneg $b));
    rule fuse: (fadd contract (fmul contract $a, $b), $c) => (fma $a, $b, $c);";

#[test]
fn negation_may_move_both_ways() {
    assert_eq!(cycles(SIGNS), [""; 0]);
}

#[test]
fn reassociation_and_distribution_are_refused() {
    assert_eq!(cycles("rule r: (fadd (fadd $a, $b), $c) => (fadd $a, (fadd $b, $c));"), ["r"]);
    assert_eq!(
        cycles("rule d: (fmul $a, (fadd $b, $c)) => (fadd (fmul $a, $b), (fmul $a, $c));"),
        ["d"]
    );
}

#[test]
fn a_repeated_subpattern_carries_its_class() {
    let carry = "rule carry: (f (g $x)) => (h (g $x));";
    assert_eq!(cycles(carry), [""; 0]);
    assert_eq!(cycles(&format!("{carry} rule wrap: (h $y) => (f (g $y));")), ["wrap carry"]);
}

#[test]
fn a_subpattern_with_a_new_flag_is_no_repeat() {
    assert_eq!(cycles("rule r: (f (g $x)) => (h (g nsz $x)); rule s: (h $y) => (g $y);"), ["r s"]);
}

#[test]
fn the_whole_left_side_can_be_any_value() {
    assert_eq!(
        cycles("rule top: (f $x) => (g (f $x)); rule r: (h $x) => (f (h (h $x)));").len(),
        1
    );
}

#[test]
fn operands_that_commute_are_one_position() {
    assert_eq!(cycles("rule r: (fdiv $a, 2.0) => (fdiv 2.0, (f $a));"), [""; 0]);
    assert_eq!(cycles("rule r: (fmul $a, 2.0) => (fmul 2.0, (f $a));"), ["r"]);
}

#[test]
fn a_computed_constant_is_a_new_class() {
    assert_eq!(cycles("rule r: (f imm:$k) => (f {$k + 1.0});"), ["r"]);
}

#[test]
fn an_equality_is_checked_both_ways() {
    assert_eq!(cycles("rule r: (f (g $x)) => (f $x);"), [""; 0]);
    assert_eq!(cycles("rule r: (f (g $x)) <=> (f $x);"), ["r"]);
}

#[test]
fn rules_that_are_bounded_or_cannot_fire_are_left_out() {
    let growing = "rule r: (f $x) => (f (g $x))";
    assert_eq!(cycles(&format!("bounded {growing};")), [""; 0]);
    assert_eq!(cycles(&format!("target other {{ {growing}; }}")), [""; 0]);
    assert_eq!(cycles(&format!("{growing} if 1 > 2;")), [""; 0]);
    assert_eq!(cycles(&format!("{growing} if one_use($x);")), ["r"]);
}

#[test]
fn ranks_rise_where_classes_are_made() {
    let rules = crate::rules(&format!("{UNARY} rule r: (f $x) => (g (h $x));"));
    let at = |name| Position::Operand(rules.op(name).unwrap(), 0);
    let ranks = finite::check(&rules, &Subtarget::default()).unwrap();
    assert_eq!(ranks.0, [(at("f"), 0), (at("g"), 1), (at("h"), 0), (Position::Top, 1)]);
}
