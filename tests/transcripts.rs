//! Runs every `console` block in the manual, the examples and the test folders.
//!
//! A block runs in the folder of its file.
//! `TRYCMD=overwrite cargo test --test transcripts` refreshes the expected output.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

#[test]
fn manual() {
    run([Path::new(ROOT).to_owned(), Path::new(ROOT).join("docs")]
        .into_iter()
        .chain(folders("docs")));
}

#[test]
fn examples() {
    run(folders("examples"));
}

#[test]
fn commands() {
    run(folders("tests"));
}

fn folders(parent: &str) -> Vec<PathBuf> {
    let entries = Path::new(ROOT).join(parent).read_dir().unwrap();
    let mut folders: Vec<_> =
        entries.map(|entry| entry.unwrap().path()).filter(|path| path.is_dir()).collect();
    folders.sort();
    folders
}

fn run(folders: impl IntoIterator<Item = PathBuf>) {
    // Commands inherit the working directory, and the process has only one.
    static WORKING_DIRECTORY: Mutex<()> = Mutex::new(());
    let _turn = WORKING_DIRECTORY.lock().unwrap_or_else(PoisonError::into_inner);
    let fails = |folder: &PathBuf| {
        std::env::set_current_dir(folder).unwrap();
        std::panic::catch_unwind(|| trycmd::TestCases::new().case("*.md").run()).is_err()
    };
    let failed: Vec<_> = folders.into_iter().filter(fails).collect();
    assert!(failed.is_empty(), "transcripts differ in {failed:?}");
}
