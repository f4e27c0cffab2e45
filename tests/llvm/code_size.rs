//! What llc makes of LLVM IR after `opt`, against what it makes without.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use pretty_assertions::assert_eq;
use serde_json::Value;

use crate::support::{SATCOMB, attempt, dumps, files, read, run, shared};

const CPU: &str = "-mcpu=gfx1030";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Size {
    instructions: usize,
    bytes: usize,
    vector_instructions: usize,
}

/// The size of each function that llc makes from a module.
fn sizes(module: &str) -> BTreeMap<String, Size> {
    let assembly = run("llc-22", ["-mtriple=amdgcn", CPU, "-show-mc-encoding"], module);
    let (mut sizes, mut name) = (BTreeMap::<String, Size>::new(), "");
    for line in assembly.lines() {
        if let Some((_, label)) = line.split_once("; @") {
            name = label;
        } else if let Some((text, encoding)) = line.split_once("; encoding: [") {
            let size = sizes.entry(name.to_owned()).or_default();
            size.instructions += 1;
            size.bytes += encoding.split(',').count();
            size.vector_instructions += usize::from(text.trim().starts_with("v_"));
        }
    }
    sizes
}

#[test]
fn the_function_that_hung_llc_needs_two_operations_a_lane() {
    let module = read(&shared("corpus/hangs/fneg-fma-v2f32.ll"));
    let at = |ty: &str, suffix: &str| module.replace("<2 x float>", ty).replace("v2f32", suffix);
    for (element, suffix) in
        [("half", "f16"), ("bfloat", "bf16"), ("float", "f32"), ("double", "f64")]
    {
        for module in [at(element, suffix), at(&format!("<2 x {element}>"), &format!("v2{suffix}"))]
        {
            let combined = run(SATCOMB, ["opt"], &module);
            assert!(!combined.contains("fadd"), "{combined}");
            run("llvm-as-22", ["-disable-output"], &combined);
        }
    }
    for module in [at("<2 x float>", "v2f32"), at("<2 x double>", "v2f64")] {
        assert_eq!(sizes(&module)["f"].vector_instructions, 6);
        assert_eq!(sizes(&run(SATCOMB, ["opt", CPU], &module))["f"].vector_instructions, 4);
    }
}

#[test]
fn each_missed_fold_is_found() {
    let mut compared = 0;
    for path in files(&shared("corpus/missed-folds"), ".ll") {
        let module = read(&path);
        let (untouched, combined) = (sizes(&module), sizes(&run(SATCOMB, ["opt", CPU], &module)));
        for (name, goal) in untouched {
            if let Some(case) = name.strip_suffix("_after") {
                let reached = combined[&format!("{case}_before")];
                assert!(reached <= goal, "{case}: {reached:?} is more than {goal:?}");
                compared += 1;
            }
        }
    }
    assert_eq!(compared, 22);
}

/// The report of `code-size` on the kernels of one mode, `fast` or `strict`.
fn kernel_report(mode: &str) -> Value {
    report(&kernels(mode), &[])
}

/// The report of `code-size` on dumps before and after `opt`, which llc resumes with `options`.
pub fn report(paths: &[PathBuf], options: &[&str]) -> Value {
    let scratch = tempfile::tempdir().unwrap();
    let [before, after] = ["before", "after"].map(|name| scratch.path().join(name));
    for folder in [&before, &after] {
        std::fs::create_dir(folder).unwrap();
    }
    for path in paths {
        let (name, module) = (path.file_name().unwrap(), read(path));
        std::fs::write(after.join(name), run(SATCOMB, ["opt", CPU], &module)).unwrap();
        std::fs::write(before.join(name), module).unwrap();
    }
    let arguments = [Path::new("--json"), &before, &after, Path::new(CPU)].into_iter();
    let report = run(shared("tools/code-size"), arguments.chain(options.iter().map(Path::new)), "");
    serde_json::from_str(&report).unwrap()
}

fn kernels(mode: &str) -> Vec<PathBuf> {
    files(&dumps("ll"), &format!(".{mode}.ll"))
}

/// By how many per cent a figure fell.
pub fn saving(report: &Value, figure: &str) -> f64 {
    let [before, after] = ["before", "after"].map(|side| report[side][figure].as_f64().unwrap());
    100.0 * (1.0 - after / before)
}

#[test]
fn the_kernels_get_smaller() {
    let (fast, strict) = (kernel_report("fast"), kernel_report("strict"));
    assert!(saving(&fast, "valu") >= 1.5 && saving(&fast, "bytes") >= 1.6, "{fast}");
    assert!(saving(&strict, "bytes") >= 0.5, "{strict}");
    for report in [fast, strict] {
        let worse = report["worse"].as_array().unwrap().len() as u64;
        assert!(20 * worse <= report["functions"].as_u64().unwrap(), "{report}");
    }
}

#[test]
fn the_default_extraction_is_near_the_optimum() {
    let mut totals = [[0.0; 2]; 2];
    for path in kernels("fast") {
        for (totals, extraction) in totals.iter_mut().zip(["--extract=fast", "--extract=exact"]) {
            let arguments = ["opt", CPU, extraction, "--stats", "--json", "-o", "/dev/null"];
            let report = attempt(SATCOMB, arguments, &read(&path));
            let stats: Value = serde_json::from_slice(&report.stderr).unwrap();
            for (total, figure) in totals.iter_mut().zip(["instructions", "bytes"]) {
                *total += stats["after"][figure].as_f64().unwrap();
            }
        }
    }
    let [fast, exact] = totals;
    assert!(fast[0] <= 1.01 * exact[0] && fast[1] <= 1.01 * exact[1], "{fast:?} against {exact:?}");
}
