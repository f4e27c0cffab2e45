//! The built-in rules: the folder `rules/`, embedded in the binary.
//!
//! Each of its folders may have an entry file for each [`Part`], so that a run reads only what it
//! needs. A folder with a `target.rules` is about the targets declared there. The rest are generic.

use include_dir::{Dir, include_dir};

use crate::source::SourceFile;

static RULES: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/rules");

/// What messages put before the path of a built-in file.
pub const PREFIX: &str = "<builtin>/";

/// The folder that holds the model of LLVM's own combines.
pub const MODEL: &str = "llvm/";

/// Whether the file is part of the built-in model of LLVM's combines.
pub fn is_model(file: &SourceFile) -> bool {
    file.name.strip_prefix(PREFIX).is_some_and(|path| path.starts_with(MODEL))
}

/// A job for which a folder can have rules. Its entry file is the name with `.rules`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Part {
    /// The cpus and their features.
    Target,
    /// Combines and costs.
    Combine,
    /// What validating, repairing, sinking and pairing need.
    Machine,
    /// Combines of machine instructions.
    Mir,
    /// Inline tests, here and in every other file.
    Tests,
}

impl Part {
    pub const ALL: &[Part] = &[Part::Target, Part::Combine, Part::Machine, Part::Mir, Part::Tests];

    /// The path of this part's entry file in `folder`, if it has one.
    pub fn entry(self, folder: &str) -> Option<String> {
        Some(format!("{folder}/{self}.rules")).filter(|path| text(path).is_some())
    }
}

/// The names of the folders, generic ones first.
pub fn folders() -> Vec<&'static str> {
    let mut names: Vec<_> = RULES.dirs().filter_map(|dir| dir.path().to_str()).collect();
    names.sort_by_cached_key(|&name| (Part::Target.entry(name).is_some(), name));
    names
}

/// The path of every file.
pub fn paths() -> impl Iterator<Item = &'static str> {
    RULES.dirs().flat_map(Dir::files).filter_map(|file| file.path().to_str())
}

pub fn text(path: &str) -> Option<&'static str> {
    RULES.get_dir(path.split('/').next()?)?.get_file(path)?.contents_utf8()
}
