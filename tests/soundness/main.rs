//! The soundness prover, held against known verdicts and against exhaustive evaluation.

mod meanings;
mod minifloat;
mod random;
mod verdicts;

use satcomb::float::NszReading;
use satcomb::lang::library::Part;
use satcomb::lang::{NoFiles, Program, RuleSet, TargetId};
use satcomb::prove::soundness::{Doubt, Prover, Report, Verdict};
use satcomb::source::Sources;

/// Compiles rules over every built-in operator, or gives the errors as they are printed.
fn compile(text: &str, sources: &mut Sources) -> Result<RuleSet, String> {
    let includes = r#"include "int/ops.rules"; include "amdgpu/ops.rules";"#;
    let file = sources.add("test.rules", format!("{includes}\n{text}"));
    let rules = Program::new(sources, &mut NoFiles).add_file(file).compile();
    rules.map_err(|errors| errors.iter().map(|error| error.render(sources, false)).collect())
}

#[test]
fn every_built_in_float_rule_is_proved_or_licensed() {
    let sources = &mut Sources::default();
    let parts = [Part::Combine, Part::Mir];
    let rules =
        Program::new(sources, &mut NoFiles).skip_tests().add_library(&parts).compile().unwrap();
    // Hexagon's qfloat has bits that no document describes.
    let is_qfloat = |target: TargetId| rules.targets[target].name.as_str() == "hexagon";
    let prover = Prover { nsz: None, ..Prover::new(&rules) };
    assert!(rules.rules.len() > 100);
    let findings =
        prover.findings(|rule| !rule.target.is_some_and(is_qfloat) && !prover.holds(rule));
    assert!(findings.is_empty(), "{}", Report::new(&rules, &findings, sources));
}

#[test]
fn a_rule_that_never_fires_is_not_called_proved() {
    let text = "rule r: (fneg $x) => $x if nsz_frees_result() && bits($x) == 7;";
    let rules = compile(text, &mut Sources::default()).unwrap();
    let prover = Prover { nsz: Some(NszReading::Result), ..Prover::new(&rules) };
    assert_eq!(prover.verdict(rules.rules.last().unwrap()), Verdict::Unknown(Doubt::NeverFires));
}
