//! Runs every `console` block in the manual, the examples and the test folders.
//!
//! `TRYCMD=overwrite cargo test --test transcripts` refreshes the expected output.

#[test]
fn manual() {
    trycmd::TestCases::new().case("README.md").case("docs/**/*.md");
}

#[test]
fn examples() {
    trycmd::TestCases::new().case("examples/*/README.md");
}

#[test]
fn commands() {
    trycmd::TestCases::new().case("tests/*/*.md");
}
