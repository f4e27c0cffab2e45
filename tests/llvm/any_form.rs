//! Whatever forms extraction picks, what is written is valid. Random picks reach far more of the
//! writers than the cheapest do.

use std::path::Path;

use rayon::prelude::*;
use satcomb::combine::Extraction;
use satcomb::driver::{self, OptOptions, Targets};
use satcomb::ir::TargetHint;
use satcomb::lang::library::Part;
use satcomb::lang::{NoFiles, Program};
use satcomb::source::Sources;

use crate::support::{attempt, dumps, files, read, shared};

/// Rewrites each file that `checker` accepts at random, and has `checker` accept the result.
fn check(paths: Vec<std::path::PathBuf>, seeds: u64, checker: &str) {
    let mut library = Sources::default();
    let rules = Program::new(&mut library, &mut NoFiles)
        .add_library(&[Part::Combine])
        .skip_tests()
        .compile()
        .unwrap();
    let targets =
        Targets::new(&rules, &TargetHint { cpu: Some("gfx1030".into()), ..TargetHint::default() })
            .unwrap();
    let (program, options) = checker.split_once(' ').unwrap();
    let valid = paths
        .par_iter()
        .filter(|path| attempt(program, options.split(' '), &read(path)).status.success());
    let changed = valid.flat_map_iter(|path| (0..seeds).map(move |seed| (path, seed))).filter(
        |&(path, seed)| {
            let (mut sources, mut settings, text) =
                (library.clone(), OptOptions::default(), read(path));
            settings.combine.extraction = Extraction::Random(seed);
            let file = sources.add(path.to_string_lossy(), text.clone());
            let output =
                driver::opt(&mut sources, file, &targets, &settings).unwrap().text.to_string();
            let verdict = attempt(program, options.split(' '), &output);
            if !verdict.status.success() {
                let kept = Path::new(env!("CARGO_TARGET_TMPDIR")).join(path.file_name().unwrap());
                std::fs::write(&kept, &output).unwrap();
                panic!(
                    "{}, seed {seed}: {}",
                    kept.display(),
                    String::from_utf8_lossy(&verdict.stderr)
                );
            }
            output != text
        },
    );
    assert!(changed.count() >= 10, "too few files changed for this to show much");
}

const LLVM_AS: &str = "llvm-as-22 --disable-output";

#[test]
fn awkward_ir() {
    check(files(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/opt"), ".ll"), 5, LLVM_AS);
}

#[test]
#[cfg_attr(debug_assertions, ignore = "slow without --release")]
fn llvm_tests_and_kernels_in_ir() {
    check(
        [files(&shared("corpus/llvm-tests"), ".ll"), files(&dumps("ll"), ".ll")].concat(),
        2,
        LLVM_AS,
    );
}

#[test]
#[cfg_attr(debug_assertions, ignore = "slow without --release")]
fn generic_mir() {
    const CHECKER: &str = "llc-22 -mcpu=gfx1030 -x=mir -global-isel -start-after=regbankselect -verify-machineinstrs -filetype=null";
    check(files(&dumps("gmir"), ".mir"), 2, CHECKER);
}
