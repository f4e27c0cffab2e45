//! Random rule sets: what is proved stops, and a damaged certificate is refused.

use fastrand::Rng;
use itertools::Itertools;
use satcomb::combine::greedy::{Greedy, Outcome};
use satcomb::driver::prove::{self, Answer, Property, Subject};
use satcomb::float::NszReading;
use satcomb::lang::{Expression, Subtarget};
use satcomb::prove::certificate::{Certificate, Refusal};
use satcomb::prove::termination::model::fingerprint;
use serde_json::Value;

use crate::support::{Loaded, load};

const OPERATORS: [(&str, usize); 4] = [("fneg", 1), ("fabs", 1), ("fmul", 2), ("fsub", 2)];

const GUARDS: [&str; 5] = [
    "",
    "",
    "if !is_const($x)",
    "if !defined_by($x, [fneg])",
    "if all $u in users($r) { defined_by($u, [fmul]) }",
];

fn application(rng: &mut Rng, depth: usize, leaves: &[&str]) -> String {
    let (name, arity) = OPERATORS[rng.usize(..OPERATORS.len())];
    format!("({name} {})", (0..arity).map(|_| term(rng, depth - 1, leaves)).join(", "))
}

fn term(rng: &mut Rng, depth: usize, leaves: &[&str]) -> String {
    if depth == 0 || rng.usize(..3) == 0 {
        leaves[rng.usize(..leaves.len())].to_owned()
    } else {
        application(rng, depth, leaves)
    }
}

fn rule_set(rng: &mut Rng) -> String {
    let rule = |index| {
        let left = std::iter::repeat_with(|| application(rng, 2, &["$x", "$y", "$x", "1.0"]))
            .find(|it| it.contains("$x"))
            .unwrap();
        let leaves = if left.contains("$y") { ["$x", "$y"] } else { ["$x", "1.0"] };
        let right = term(rng, 2, &leaves);
        format!("rule r{index}: {left}:$r => {right} {};\n", GUARDS[rng.usize(..GUARDS.len())])
    };
    (0..2).map(rule).collect()
}

/// The rules that the combiner did not stop in, on some random input with sharing and in some order.
fn runaway(loaded: &mut Loaded, rng: &mut Rng) -> Option<String> {
    (0..30).find_map(|_| {
        let shared = application(rng, 2, &["%a", "%b", "1.0"]);
        let input = format!(
            "%s = {shared}\n(fsub {}, %s)",
            application(rng, 4, &["%a", "%b", "%s", "1.0"])
        );
        let file = loaded.sources.add("input", input.clone());
        let graph = Expression::parse(file, &input, &loaded.rules).expect("the input parses").graph;
        let mut order = loaded.rules.rules.indices().collect_vec();
        rng.shuffle(&mut order);
        let outcome = Greedy::with_order(&loaded.rules, &Subtarget::default(), order)
            .run(&graph, NszReading::Result);
        (!matches!(outcome, Outcome::Stopped { .. })).then_some(input)
    })
}

#[test]
fn what_is_proved_stops() {
    let (mut rng, mut answers) = (Rng::with_seed(1), Vec::new());
    let count = std::env::var("SATCOMB_CASES").map_or(40, |count| count.parse().expect("a number"));
    for _ in 0..count {
        let text = rule_set(&mut rng);
        let mut loaded = load(&text);
        let report = loaded.prove(Property::Termination);
        answers.push(report.answer());
        if report.answer() == Answer::Proved {
            assert_eq!(runaway(&mut loaded, &mut rng), None, "under\n{text}");
            assert_eq!(recheck(&loaded, &report.certificate), Ok(vec![Property::Termination]));
        }
    }
    for answer in [Answer::Proved, Answer::Loops] {
        assert!(answers.iter().filter(|&&it| it == answer).count() >= count / 8, "{answers:?}");
    }
}

fn recheck(loaded: &Loaded, certificate: &Certificate) -> Result<Vec<Property>, Refusal> {
    prove::recheck(Subject::Rules(&loaded.rules, &loaded.rules.all_subtargets()), certificate, &[])
}

/// The certificate with a valid seal for these rules, so that only the checker can refuse it.
fn forged(loaded: &Loaded, certificate: Certificate) -> Certificate {
    certificate.sealed(fingerprint(&loaded.rules, &loaded.rules.all_subtargets()))
}

/// Changes a random number or drops a random item.
fn damage(value: &mut Value, rng: &mut Rng) {
    match value {
        Value::Number(number) => {
            *value = ((number.as_u64().unwrap_or(0) + rng.u64(1..3)) % 3).into()
        }
        Value::Array(items) if !items.is_empty() => match rng.usize(..items.len()) {
            index if rng.usize(..8) == 0 => drop(items.remove(index)),
            index => damage(&mut items[index], rng),
        },
        Value::Object(fields) => {
            rng.choice(fields.values_mut()).into_iter().for_each(|field| damage(field, rng))
        }
        _ => {}
    }
}

#[test]
fn damaged_certificates_are_refused() {
    let push = "rule push: (fneg (fmul $x, $y)) => (fmul $x, (fneg $y)); rule cancel: (fneg (fneg $x)) => $x;";
    let (stops, loops) = (
        load(push),
        load(&format!("{push} rule pull: (fmul $x, (fneg $y)) => (fneg (fmul $x, $y));")),
    );
    let certificate = stops.prove(Property::Termination).certificate;
    assert_eq!(recheck(&loops, &certificate), Err(Refusal::Stale));

    let (mut rng, mut wrong) = (Rng::with_seed(2), 0);
    for _ in 0..300 {
        let mut json = serde_json::to_value(&certificate).unwrap();
        damage(&mut json["termination"], &mut rng);
        let damaged: Certificate = serde_json::from_value(json).unwrap();
        if damaged != certificate {
            assert_eq!(recheck(&stops, &damaged), Err(Refusal::Altered));
        }
        wrong += usize::from(recheck(&stops, &forged(&stops, damaged.clone())).is_err());
        // No proof of these rules can be right.
        assert!(matches!(recheck(&loops, &forged(&loops, damaged)), Err(Refusal::Wrong(..))));
    }
    assert!(wrong >= 30, "only {wrong} were refused");
}

#[test]
fn saturation_ranks_are_rechecked() {
    let loaded = load("rule r: (fdiv $x, $y) => (fmul $x, (fabs $y));");
    let mut certificate = loaded.prove(Property::Saturation).certificate;
    assert_eq!(recheck(&loaded, &certificate), Ok(vec![Property::Saturation]));
    certificate.saturation.as_mut().unwrap()[0].clear();
    let refusal = Refusal::Wrong("saturation", "its ranks do not bound `r`".to_owned());
    assert_eq!(recheck(&loaded, &forged(&loaded, certificate)), Err(refusal));
}
