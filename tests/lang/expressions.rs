//! Expressions to graphs and back.

use pretty_assertions::assert_eq;
use satcomb::lang::Expression;
use satcomb::source::Sources;

fn parse(text: &str) -> Result<Expression, String> {
    let mut sources = Sources::default();
    let file = sources.add("-e", text.to_owned());
    Expression::parse(file, text, &crate::rules("")).map_err(|it| crate::rendered(&it, &sources))
}

#[track_caller]
fn prints(text: &str, expected: &str) {
    let print = |text| parse(text).unwrap_or_else(|it| panic!("{it}")).to_text(&crate::rules(""));
    assert_eq!(print(text), expected);
    assert_eq!(print(expected), expected);
}

#[test]
fn plain_expressions_come_back_as_written() {
    for text in [
        "(fneg (fmul %a, 2.0))",
        "(fma nsz contract %a, -0.0, (fadd fast %a, 0.1))",
        "(fadd %a:v2f16, <1.0, poison>)",
        "(fptrunc:f16 (fpext:f64 %x))",
        "(select %c:i1, inf, -inf)",
        "(add nsw %i:i8, (mul @size:i8, -3))",
        "(phi (fneg %a), 2.0, %b)",
        "%m = (fmul %a, %b)\n%n = (fneg %m)\n%m",
        "%first = (fneg %a)\n%second = %a",
        "1.5:f64",
    ] {
        prints(text, text);
    }
}

#[test]
fn types_are_inferred_in_both_directions() {
    prints("(fadd:f64 %a, (fneg %b))", "(fadd %a:f64, (fneg %b:f64))");
    prints("(fadd 1, bf16:%b)", "(fadd 1.0, %b:bf16)");
    prints("(fadd %a, <1.0, 1.0>)", "(fadd %a:v2f32, 1.0)");
    prints("(fadd %a, -0)", "(fadd %a, -0.0)");
    prints("(add %a, 255:i8)", "(add %a:i8, -1)");
}

#[test]
fn a_value_with_one_reader_is_written_in_place() {
    prints("%m = (fmul %a, %b); (fneg %m)", "(fneg (fmul %a, %b))");
}

#[test]
fn depth_is_no_limit() {
    let depth = 20_000;
    let deep = parse(&format!("{}%x{}", "(fneg ".repeat(depth), ")".repeat(depth))).unwrap();
    let again = parse(&deep.to_text(&crate::rules(""))).unwrap();
    assert_eq!(again.graph, deep.graph);
}
