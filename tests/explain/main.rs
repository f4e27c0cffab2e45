//! What must hold of every explanation, and of its drawings.

use itertools::Itertools;
use pretty_assertions::assert_eq;
use satcomb::driver::{self, ExplainOptions, Explained, OptOptions, Targets};
use satcomb::ir::TargetHint;
use satcomb::lang::library::Part;
use satcomb::lang::{NoFiles, Program, RuleSet};
use satcomb::source::Sources;

fn library(sources: &mut Sources) -> RuleSet {
    let mut files = NoFiles;
    let mut program = Program::new(sources, &mut files);
    program.add_library(&[Part::Combine]).skip_tests().compile().unwrap()
}

/// Some values, each over those before it.
fn expression(random: &mut fastrand::Rng) -> String {
    const OPS: [(&str, usize); 9] = [
        ("fneg", 1),
        ("fneg", 1),
        ("fabs", 1),
        ("floor", 1),
        ("fadd", 2),
        ("fsub", 2),
        ("fmul", 2),
        ("minnum", 2),
        ("fma", 3),
    ];
    let mut leaves = ["%a", "%b", "1.0", "-2.0"].map(String::from).to_vec();
    let mut text = String::new();
    for index in 0..random.usize(1..8) {
        let (op, arity) = OPS[random.usize(..OPS.len())];
        let flags = ["", "fast", "nsz", "contract"][random.usize(..4)];
        let operands = (0..arity).map(|_| &leaves[random.usize(..leaves.len())]).join(", ");
        text += &format!("%v{index} = ({op} {flags} {operands})\n");
        leaves.extend([format!("%v{index}"), format!("%v{index}")]);
    }
    text
}

#[test]
fn costs_are_those_of_opt_and_every_change_has_steps_whose_rules_count_as_used() {
    let mut sources = Sources::default();
    let rules = library(&mut sources);
    let targets = Targets::new(&rules, &TargetHint::default()).unwrap();
    let (mut random, mut changed) = (fastrand::Rng::with_seed(9), 0);
    for _ in 0..30 {
        let text = expression(&mut random);
        let file = sources.add("random.expr", text.clone());
        let optimized = driver::opt(&mut sources, file, &targets, &OptOptions::default()).unwrap();
        let stats = optimized.functions[0].result.clone().unwrap();
        let explain = |why_not: Option<&str>| {
            let options =
                ExplainOptions { why_not: why_not.map(String::from), ..Default::default() };
            driver::explain(&sources, file, &targets, &options).unwrap()
        };
        let function = explain(None).functions.remove(0);
        assert_eq!(
            (function.before.total, function.after.total),
            (stats.before, stats.after),
            "{text}"
        );
        assert_eq!(function.steps.is_empty(), stats.after == stats.before, "{text}");
        changed += usize::from(function.is_changed());
        for rule in function.steps.iter().filter_map(|step| step.rule.as_deref()).unique() {
            let report = explain(Some(rule)).to_string();
            assert!(report.contains("the output uses it"), "{text}{report}");
        }
        // Pricing a form that lost builds outputs that the extractor never would.
        for rule in ["neg_mul", "sub_add", "fuse", "abs_out_of_product"] {
            let is_used = function.steps.iter().any(|step| step.rule.as_deref() == Some(rule));
            assert_eq!(
                explain(Some(rule)).to_string().contains("the output uses it"),
                is_used,
                "{text}"
            );
        }
    }
    assert!(changed > 10, "only {changed} changed");
}

fn drawn(text: &'static str) -> Explained {
    let mut sources = Sources::default();
    let (rules, file) = (library(&mut sources), sources.add("</title>.ll", text));
    let targets = Targets::new(&rules, &TargetHint::default()).unwrap();
    let options =
        ExplainOptions { draw: true, why_not: Some("neg_mul".into()), ..Default::default() };
    driver::explain(&sources, file, &targets, &options).unwrap()
}

#[test]
fn names_stay_text() {
    let explained = drawn(include_str!("names.ll"));
    let (page, dot) = (explained.html().to_string(), explained.dot());
    assert_eq!(page.matches("</script>").count(), 1, "the page has one script of its own");
    assert_eq!(page.matches("</title>").count(), 1);
    assert!(!dot.contains("</script>") && dot.contains(r"a\\N"), "{dot}");
    for text in [page, dot] {
        assert!(text.contains("%&quot;&lt;/script&gt;&quot;") && !text.contains("<img"), "{text}");
    }
}

#[test]
fn the_egraph_marks_the_term_that_was_chosen() {
    let explained = drawn(include_str!("loop.ll"));
    let egraph = &explained.functions[0].drawings.as_ref().unwrap().egraph;
    let rows = egraph.nodes.iter().flat_map(|node| &node.rows).filter(|row| row.marked);
    let marked = rows.map(|row| &row.text).collect_vec();
    assert_eq!(marked, ["(phi 1.0, %next)", "(fma contract %x, %x, %total)"]);
}
