//! What follows from an operator's `means:`.

use pretty_assertions::assert_eq;
use satcomb::float::{DenormalMode, Denormals, Env, Float, Format};
use satcomb::ir::{Constant, Element, Lane, Type};
use satcomb::lang::RuleSet;
use satcomb::source::Sources;

fn operators() -> RuleSet {
    super::compile("", &mut Sources::default()).unwrap()
}

fn fold(rules: &RuleSet, op: &str, operands: &[Float], env: Env) -> Option<Float> {
    let ty = Type::scalar(Element::Float(operands[0].format));
    let constants: Vec<_> = operands.iter().map(|&x| Constant::Splat(Lane::Float(x))).collect();
    let operands: Vec<_> = constants.iter().map(|constant| (ty, constant)).collect();
    rules.ops[rules.op(op).unwrap()].fold(ty, &operands, env)?.lane(0).datum(ty.element)?.float()
}

#[test]
fn folding_agrees_with_the_host() {
    let (rules, mut random) = (operators(), fastrand::Rng::with_seed(1));
    for _ in 0..2000 {
        let mut draw = || {
            if random.bool() { f64::from_bits(random.u64(..)) } else { random.f64() * 9.0 - 4.0 }
        };
        let (a, b, c) = (draw(), draw(), draw());
        let results = [
            ("fsub", a - b, vec![a, b]),
            ("fmul", a * b, vec![a, b]),
            ("fdiv", a / b, vec![a, b]),
            ("fma", a.mul_add(b, c), vec![a, b, c]),
            ("fmad", a * b + c, vec![a, b, c]),
            ("sqrt", a.sqrt(), vec![a]),
            ("floor", a.floor(), vec![a]),
            ("round", a.round(), vec![a]),
            ("rint", a.round_ties_even(), vec![a]),
        ];
        for (op, expected, operands) in results.into_iter().filter(|result| !result.1.is_nan()) {
            let operands: Vec<Float> = operands.into_iter().map(Float::from).collect();
            assert_eq!(
                fold(&rules, op, &operands, Env::default()),
                Some(expected.into()),
                "{op} {operands:?}"
            );
        }
    }
}

#[test]
fn nothing_is_folded_that_the_hardware_or_the_mode_decides() {
    let (rules, one) = (operators(), Float::one(Format::F32));
    let tiny = Float { bits: 1, ..one };
    let under =
        |mode| Env { f32_denormals: Denormals { output: mode, input: mode }, ..Env::default() };
    assert_eq!(fold(&rules, "fmul", &[tiny, one], under(DenormalMode::Ieee)), Some(tiny));
    assert_eq!(
        fold(&rules, "fmul", &[-tiny, one], under(DenormalMode::PreserveSign)),
        Some((-0f32).into())
    );
    assert_eq!(fold(&rules, "fmul", &[tiny, one], under(DenormalMode::Dynamic)), None);
    assert_eq!(fold(&rules, "fmul", &[one, one], under(DenormalMode::Dynamic)), Some(one));
    assert_eq!(fold(&rules, "rcp", &[one], Env::default()), None);
}

#[test]
fn an_operand_shows_only_the_signs_that_its_operator_can_reveal() {
    let rules = operators();
    let sight = |op, operand: usize| {
        let sight = rules.ops[rules.op(op).unwrap()].params[operand].sight;
        (sight.zero_sign, sight.passes_zero_sign, sight.nan_sign)
    };
    assert_eq!(sight("fdiv", 0), (false, true, false));
    assert_eq!(sight("fdiv", 1), (true, true, false));
    assert_eq!(sight("copysign", 0), (false, false, false));
    assert_eq!(sight("copysign", 1), (true, true, true));
    assert_eq!(sight("select", 1), (false, true, true));
    assert_eq!(sight("fcmp_olt", 0), (false, false, false));
}

#[test]
fn a_faulty_meaning_is_an_error_at_its_place() {
    let error = |means: &str| {
        let text = format!("op f(a: f32, b: f64, n: i32) -> f32 {{\nmeans: {means} }}");
        let errors = super::compile(&text, &mut Sources::default()).err().unwrap();
        errors.lines().next().unwrap().trim_start_matches("test.rules:").to_owned()
    };
    assert_eq!(error("a + a"), "3:8: error: float arithmetic must say how it is rounded");
    assert_eq!(error("-b"), "3:8: error: this does not have the type that is needed here");
    assert_eq!(error("round(a * n)"), "3:18: error: expected a float");
    assert_eq!(error("round(c)"), "3:14: error: `f` has no operand `c`");
    assert_eq!(error("minimun(a, a)"), "3:8: error: a meaning has no primitive `minimun`");
    assert_eq!(error("abs(a, a)"), "3:8: error: `abs` takes 1 argument, not 2");
}
