//! The rule language, through the library's API.

mod declarations;
mod expressions;
mod finite;
mod guards;
mod manual;
mod mutation;

use std::collections::BTreeSet;

use satcomb::lang::library::{self, Part};
use satcomb::lang::{Expectation, NoFiles, Program, RuleSet};
use satcomb::source::{Diagnostic, Sources};

fn rendered(problems: &[Diagnostic], sources: &Sources) -> String {
    problems.iter().map(|problem| problem.render(sources, false)).collect()
}

/// The rules in `text`, or its errors as the command line shows them.
fn compile(text: &str) -> Result<RuleSet, String> {
    let mut sources = Sources::default();
    let file = sources.add("test.rules", text.to_owned());
    let compiled = Program::new(&mut sources, &mut NoFiles).add_file(file).compile();
    compiled.map_err(|problems| rendered(&problems, &sources))
}

/// The rules in `text`, which may use the float and integer operators.
fn rules(text: &str) -> RuleSet {
    let includes = r#"include "float/ops.rules"; include "int/ops.rules";"#;
    compile(&format!("{includes}\n{text}")).unwrap_or_else(|errors| panic!("{errors}"))
}

#[test]
fn the_library_compiles_whole_and_in_parts() {
    for parts in Part::ALL.chunks(1).chain([Part::ALL]) {
        let mut sources = Sources::default();
        let compiled = Program::new(&mut sources, &mut NoFiles).add_library(parts).compile();
        compiled.unwrap_or_else(|problems| panic!("{parts:?}\n{}", rendered(&problems, &sources)));
    }
}

#[test]
fn every_library_file_includes_what_it_needs() {
    for path in library::paths() {
        compile(&format!("include {path:?};")).unwrap_or_else(|errors| panic!("{path}\n{errors}"));
    }
}

#[test]
fn every_guard_of_the_float_and_amdgpu_combines_is_blocked_in_a_test() {
    let rules = rules(r#"include "float/combine.rules"; include "amdgpu/combine.rules";"#);
    let steps = rules.tests.iter().flat_map(|test| &test.expectations);
    let blocked: Vec<_> = steps
        .filter_map(|step| if let Expectation::Blocks(rule, _) = step { Some(*rule) } else { None })
        .collect();
    let guarded = rules.rules.iter().filter(|rule| rule.guard.is_some());
    let untested: BTreeSet<_> = guarded
        .filter(|rule| !blocked.contains(&rule.name))
        .map(|rule| rule.name.as_str())
        .collect();
    assert_eq!(untested, BTreeSet::new());
}

#[test]
fn skipping_tests_loses_nothing_else() {
    let count = |program: &mut Program| {
        let rules = program.add_library(Part::ALL).compile().unwrap();
        (rules.ops.len(), rules.definitions.len(), rules.rules.len(), rules.costs.len())
    };
    let mut sources = Sources::default();
    let whole = count(&mut Program::new(&mut sources, &mut NoFiles));
    assert_eq!(count(Program::new(&mut sources, &mut NoFiles).skip_tests()), whole);
}
