//! What transcripts cannot show: how `opt` takes damaged input, and how it treats files and pipes.

mod damage;
mod files;
mod forms;

use std::sync::LazyLock;

use satcomb::driver::{self, OptOptions, Targets};
use satcomb::ir::TargetHint;
use satcomb::lang::library::Part;
use satcomb::lang::{NoFiles, Program, RuleSet};
use satcomb::source::Sources;

static LIBRARY: LazyLock<(Sources, RuleSet)> = LazyLock::new(|| {
    let mut sources = Sources::default();
    let rules = Program::new(&mut sources, &mut NoFiles)
        .add_library(&[Part::Combine, Part::Mir])
        .skip_tests()
        .compile();
    (sources, rules.unwrap())
});

/// The output for gfx1030, or the errors as the user would see them.
fn opt(name: &str, text: &str) -> Result<String, String> {
    let (mut sources, rules) = (LIBRARY.0.clone(), &LIBRARY.1);
    let targets =
        Targets::new(rules, &TargetHint { cpu: Some("gfx1030".into()), ..TargetHint::default() })
            .unwrap();
    let file = sources.add(name, text.to_owned());
    let output = driver::opt(&mut sources, file, &targets, &OptOptions::default())
        .map(|output| output.text.to_string());
    output.map_err(|errors| errors.iter().map(|error| error.render(&sources, false)).collect())
}
