//! The quick order of saturation misses nothing that egg's own `Runner` finds.

use pretty_assertions::assert_eq;
use satcomb::combine::{Combiner, Extraction, Options, Schedule};
use satcomb::driver::Targets;
use satcomb::ir::TargetHint;
use satcomb::lang::Expression;
use satcomb::source::Sources;

use crate::check::RULES;

/// An expression over a few leaves, so that equal subexpressions are common.
fn expression(random: &mut fastrand::Rng, depth: u32) -> String {
    let operators = [
        ("fneg", 1),
        ("fneg", 1),
        ("fabs", 1),
        ("fadd", 2),
        ("fsub", 2),
        ("fmul", 2),
        ("fmul", 2),
        ("maxnum", 2),
        ("fma", 3),
    ];
    if depth == 0 {
        return random
            .choice(["%a", "%b", "%c", "%d", "%e", "2.0", "1.0", "0.0"])
            .unwrap()
            .to_owned();
    }
    let (operator, arity) = random.choice(operators).unwrap();
    let flags = random.choice(["", "nsz", "contract", "fast", "fast"]).unwrap();
    let operands = (0..arity).map(|_| {
        let depth = depth.saturating_sub(random.u32(1..3));
        expression(random, depth)
    });
    format!("({operator} {flags} {})", itertools::join(operands, ", "))
}

#[test]
fn eggs_runner_reaches_the_same_cost() {
    let mut improved = 0;
    for cpu in [None, Some("gfx1030")] {
        let hint = TargetHint { cpu: cpu.map(Into::into), ..TargetHint::default() };
        let subtarget = Targets::new(&RULES, &hint).unwrap().choose(&hint).subtarget;
        let combiner = Combiner::new(&RULES, &subtarget);
        for seed in 0..50 {
            let text = expression(&mut fastrand::Rng::with_seed(seed), 4);
            let file = Sources::default().add("input", text.clone());
            let graph = Expression::parse(file, &text, &RULES).unwrap().graph;
            let [in_order, by_runner] = [Schedule::InOrder, Schedule::Runner].map(|schedule| {
                combiner
                    .run(
                        &graph,
                        &Options { schedule, extraction: Extraction::Exact, ..Options::default() },
                    )
                    .stats
            });
            assert_eq!(in_order.after, by_runner.after, "{cpu:?}: {text}");
            improved += usize::from(in_order.after < in_order.before);
        }
    }
    assert!(improved > 50, "only {improved} expressions got cheaper");
}
