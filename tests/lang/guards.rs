//! The values of guards and computed constants.

use pretty_assertions::assert_eq;
use satcomb::ir::{Def, Graph, ValueId};
use satcomb::lang::eval::{Evaluator, Facts, NoFacts};
use satcomb::lang::{ExprKind, Expression, Query, Subtarget, Value, VarId};
use satcomb::source::Sources;

/// Knows the types and values of the results of an expression, which are `$x` and `$y`.
struct Results(Graph);

impl Facts for Results {
    fn variable(&self, variable: VarId) -> Option<Value> {
        Some(Value::Subject(self.0.roots.get(variable.index())?.value.raw()))
    }

    fn query(&self, query: Query, arguments: &[Value]) -> Option<Value> {
        let &[Value::Subject(id), ..] = arguments else { return None };
        let value = &self.0.values[ValueId::from_raw(id)];
        match (query, &value.def) {
            (Query::Type, _) => Some(Value::Type(value.ty)),
            (Query::Literal, Def::Constant(it)) => Some(Value::Constant(value.ty, it.clone())),
            (Query::IsLiteral, def) => Some(Value::Bool(matches!(def, Def::Constant(_)))),
            _ => None,
        }
    }
}

const DEFINITIONS: &str = "
    def unknown($v);
    def between($v, $low, $high) = $low <= $v && $v <= $high;
    def above_all($v, $list) = all $item in $list { any $step in [0, 1] { $v > $item + $step } };";

/// Also checks that simplifying the guard first makes no difference.
fn truth(results: &str, guard: &str) -> Option<bool> {
    let rules = crate::rules(&format!("{DEFINITIONS} rule r: (fdiv $x, $y) => $x if {guard};"));
    let file = Sources::default().add("-e", "");
    let facts = Results(Expression::parse(file, results, &rules).unwrap().graph);
    let (subtarget, guard) = (Subtarget::default(), rules.rules[0].guard.as_ref().unwrap());
    let evaluator = Evaluator::new(&rules, &subtarget);
    let value = evaluator.value(guard, &facts);
    assert_eq!(evaluator.value(&evaluator.simplify(guard, &NoFacts), &facts), value);
    value.map(|value| value == Value::Bool(true))
}

#[track_caller]
fn holds(results: &str, guards: &[&str]) {
    for guard in guards {
        assert_eq!(truth(results, guard), Some(true), "{guard}");
    }
}

#[test]
fn operators_group_as_documented() {
    holds(
        "%a",
        &[
            "1 + 2 * 3 == 7",
            "10 - 3 - 2 == 5",
            "1 << 2 + 1 == 8",
            "6 & 3 == 2",
            "true || false && false",
            "-7 / 2 == -3",
            "2 in 1..1 + 2",
        ],
    );
}

#[test]
fn lists_fold() {
    holds(
        "3:i8",
        &[
            "sum $n in 0..4 { $n * $n } == 14",
            "count $n in [1, 5, 9] { $n > $x } == 2",
            "map $n in filter $m in 0..5 { $m % 2 == 0 } { $n + 1 } == [1, 3, 5]",
            "len([4, 5]) == 2 && [4, 5][1] == 5",
            "above_all($x, [1, 2]) && !above_all($x, [1, 3]) && between($x, 3, 4)",
        ],
    );
}

#[test]
fn floats_compare_by_bits_at_their_type() {
    holds("-0.0", &["$x == -0.0", "$x != 0.0", "is_zero($x) && is_negative($x)", "!($x < 0)"]);
    holds("0.1:f16", &["$x == 0.1", "bit_pattern($x) == 0x2e66", "!has_exact_inverse($x)"]);
    holds("inf:f16", &["is_inf($x)", "$x != 1e9", "$x > 1e9"]);
    holds("0.0", &["$x != 1e-60"]);
    holds("nan", &["is_nan($x)", "!($x < 1) && !($x >= 1)"]);
    holds("0.125", &["is_power_of_two($x) && log2($x) == -3", "1.0 / $x == 8"]);
}

#[test]
fn integers_wrap_at_their_width() {
    holds(
        "-128:i8, 127:i8",
        &[
            "$y + 1 == $x",
            "$x == 128",
            "$x < 0",
            "bit_pattern($x) == 128",
            "$x >> 7 == -1",
            "log2($x) == 7",
            "~$x == $y",
        ],
    );
    assert_eq!(truth("1:i8", "$x << 8 == 0"), None);
}

#[test]
fn a_test_on_a_vector_is_of_every_lane() {
    holds("<1.0, -2.0>", &["$x != 1", "abs($x) > 0", "!is_splat($x)", "max($x, 3) == 3"]);
    assert_eq!(truth("<1.0, -2.0>", "!is_negative($x)"), None);
    assert_eq!(truth("<1.0, -2.0>", "!($x > 0)"), None);
    assert_eq!(truth("<1.0, poison>", "$x > 0"), None);
}

#[test]
fn a_set_admits_vectors_and_a_type_does_not() {
    holds(
        "%a:v2f16",
        &[
            "type($x) in Float",
            "type($x) in [i8, Float]",
            "!(type($x) in [f16])",
            "element($x) == f16",
            "lanes($x) * bits($x) == 32",
        ],
    );
}

#[test]
fn what_has_no_value_spreads_unless_the_rest_decides() {
    for guard in [
        "unknown($x)",
        "!unknown($x)",
        "$x > 0",
        "1 / 0 == 0",
        "true && unknown($x)",
        "[1][1] == 1",
    ] {
        assert_eq!(truth("%a", guard), None, "{guard}");
    }
    holds("%a", &["unknown($x) || true", "!(unknown($x) && false)", "$x != 1.0"]);
}

#[test]
fn evaluation_is_bounded() {
    assert_eq!(truth("%a", "len(0..1 << 40) > 0"), None);
}

#[test]
fn simplifying_leaves_only_what_depends_on_the_program() {
    let rules = crate::rules(
        r#"target t { cpu c { features: ["f"], n: 2 } }
        def wanted($v) = has("f") && if cpu.n > 1 { is_const($v) } else { false };
        rule r: (fneg $x) => $x if wanted($x) || cpu.name == "other";"#,
    );
    let subtarget = &rules.subtargets(rules.targets.indices().next())[0];
    let guard = rules.rules[0].guard.as_ref().unwrap();
    let simpler = Evaluator::new(&rules, subtarget).simplify(guard, &NoFacts);
    assert!(matches!(simpler.kind, ExprKind::Query(Query::IsConstant, _)), "{simpler:?}");
}
