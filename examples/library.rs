//! Proves a rule, runs it beside the built-in library, and validates a dump.
//!
//! Run it with `cargo run --example library`.

use satcomb::{Answer, Dump, Error, ProveOptions, Rules};

const RULE: &str = r#"
include "float/ops.rules";

rule double: (fmul $x, 2.0) => (fadd $x, $x);
cost (fmul $a, $b) = 2 if is_const($a) || is_const($b); // The constant has to be loaded.
"#;

const FUNCTION: &str = "\
define float @twice(float %x) {
  %y = fmul float %x, 2.0
  ret float %y
}
";

fn main() -> Result<(), Error> {
    let mine = Rules::builder().file("double.rules", RULE);
    let report = mine.clone().load()?.prove(&ProveOptions::default());
    print!("{report}");
    assert_eq!(report.answer(), Answer::Proved);

    let rules = mine.builtin().load()?;
    let rewritten = rules.optimize(Dump::new("twice.ll", FUNCTION))?;
    println!("\n{}from {} to {}\n", rewritten.text, rewritten.before, rewritten.after);
    assert!(rewritten.text.contains("fadd float %x, %x"));

    let findings =
        rules.validate(Dump::new("scale.mir", include_str!("qfloat-spill/scale.mir")))?;
    for finding in &findings {
        println!("{}: {} [{}]", finding.location, finding.message, finding.check);
    }
    assert!(!findings.is_empty());
    Ok(())
}

#[test]
fn runs() -> Result<(), Error> {
    main()
}
