//! The reference says what is so.

use satcomb::lang::{FUNCTIONS, syntax};
use satcomb::source::{FileId, Severity};

const REFERENCE: &str = include_str!("../../docs/language.md");

pub fn examples() -> impl Iterator<Item = &'static str> {
    let blocks = REFERENCE.split("```satcomb").skip(1);
    blocks.map(|block| block.split("```").next().unwrap().trim_start())
}

#[test]
fn its_examples_compile_pass_their_tests_and_are_formatted() {
    assert!(examples().count() >= 7);
    for example in examples() {
        let rules = crate::compile(example).unwrap_or_else(|errors| panic!("{errors}"));
        let report = satcomb::driver::check(&rules, |_| true);
        let errors: Vec<_> =
            report.diagnostics.iter().filter(|it| it.severity == Severity::Error).collect();
        assert!(errors.is_empty(), "{example}\n{errors:#?}");
        pretty_assertions::assert_eq!(syntax::format(FileId::new(0), example).unwrap(), example);
    }
}

#[test]
fn the_manual_mentions_every_function() {
    let pages = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/docs")).unwrap();
    let manual: String =
        pages.filter_map(|page| std::fs::read_to_string(page.unwrap().path()).ok()).collect();
    let names = FUNCTIONS.iter().map(|function| function.name);
    let missing: Vec<_> = names.filter(|name| !manual.contains(&format!("`{name}("))).collect();
    assert_eq!(missing, [""; 0]);
}
