//! What the greedy combiner does to expressions.

use pretty_assertions::assert_eq;
use satcomb::combine::greedy::{Greedy, Outcome};
use satcomb::float::NszReading;
use satcomb::lang::{Expression, Subtarget};

use crate::support::load;

#[track_caller]
fn check(rules: &str, input: &str, expected: &str) {
    let mut loaded = load(rules);
    let file = loaded.sources.add("input", input.to_owned());
    let expression = Expression::parse(file, input, &loaded.rules).expect("the input parses");
    let found = match Greedy::new(&loaded.rules, &Subtarget::default())
        .run(&expression.graph, NszReading::Result)
    {
        Outcome::Stopped { graph: Some(graph), .. } => {
            expression.with_graph(graph).to_text(&loaded.rules)
        }
        Outcome::Stopped { graph: None, .. } => "unchanged".to_owned(),
        Outcome::Loops(rules) => format!("a loop of {}", rules.len()),
        Outcome::GaveUp(_) => "gave up".to_owned(),
    };
    assert_eq!(found, expected);
}

#[test]
fn new_instructions_get_the_common_flags() {
    let fuse = "rule r: (fadd contract (fmul contract $a, $b), $c) => (fma $a, $b, $c) drops ninf;";
    check(
        fuse,
        "(fadd fast %c, (fmul contract nnan ninf %a, %b))",
        "(fma nnan contract %a, %b, %c)",
    );
    check(fuse, "(fadd fast %c, (fmul %a, %b))", "unchanged");
}

#[test]
fn guards_read_the_graph_as_it_is_now() {
    let rules = "rule r: (fneg (fmul $a, $b):$m) => (fmul (fneg $a), $b) if one_use($m);
                 rule s: (fdiv $x, $x) => 1.0;";
    check(
        rules,
        "%m = (fmul %a, %b) (fadd (fneg %m), (fdiv %m, %m))",
        "(fadd (fmul (fneg %a), %b), 1.0)",
    );
}

#[test]
fn equal_instructions_merge() {
    let rules = "rule r: (fneg (fneg $x)) => $x; rule s: (fdiv $x, $x) => 1.0;";
    check(rules, "(fabs (fdiv (fabs (fneg (fneg %a))), (fabs %a)))", "(fabs 1.0)");
}

#[test]
fn other_users_get_the_replacement() {
    let rules =
        "rule r: (fneg (fsub $a, $b):$m) => (fsub $b, $a), $m => (fmul (fsub $b, $a), -1.0);";
    check(
        rules,
        "%m = (fsub %a, %b) (fadd (fneg %m), %m)",
        "%0 = (fsub %b, %a)\n(fadd %0, (fmul %0, -1.0))",
    );
}

#[test]
fn a_long_run_is_no_loop() {
    let chain: String = (0..3000).map(|i| format!("%v{} = (fdiv %v{i}, %a)\n", i + 1)).collect();
    let rules = "rule r: (fabs (fdiv $x, $y)) => (fabs $x);";
    check(rules, &format!("{chain}(fabs %v3000)"), "(fabs %v0)");
    check(
        "rule r: (sub $x, imm:$k) => (sub $x, {$k - 1}) if $k > 0;",
        "(sub %a:i32, 5000)",
        "(sub %a:i32, 0)",
    );
}

#[test]
fn repeats_and_growth_are_loops() {
    check("rule r: (fadd $x, $y) => (fadd $y, $x);", "(fadd %a, %b)", "a loop of 1");
    check("rule r: (fabs $x) => (fabs (fneg $x));", "(fabs %a)", "a loop of 1");
}
