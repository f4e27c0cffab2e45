//! Generated functions give the same results on this machine, through llc, before and after `opt`.

#[path = "../miscompile/generate.rs"]
mod generate;
#[path = "../miscompile/ll.rs"]
mod ll;

use std::path::Path;

use fastrand::Rng;
use itertools::Itertools;
use satcomb::float::{Flags, Float, Format};
use satcomb::lang::{NoFiles, Program};
use satcomb::source::Sources;

use super::support::{SATCOMB, run};
use generate::{Inst, Recipe, generate};

const FUNCTIONS: u64 = 200;
const RUNS: usize = 20;

/// Calls each function on each of its inputs, which follow one another on standard input.
fn driver(sizes: &[usize]) -> String {
    let call = |(number, size)| {
        format!(
            "  for (int run = 0; run < {RUNS}; run++) {{\n    void f{number}(void *, void *);\n    \
             _Alignas(16) unsigned long long in[{size}], out[{size}] = {{0}};\n    \
             for (int i = 0; i < {size}; i++) if (scanf(\"%llx\", &in[i]) != 1) return 1;\n    \
             f{number}(in, out);\n    for (int i = 0; i < {size}; i++) printf(\"%llx \", out[i]);\n    puts(\"\");\n  }}\n"
        )
    };
    format!(
        "#include <stdio.h>\nint main(void) {{\n{}}}\n",
        sizes.iter().enumerate().map(call).join("")
    )
}

fn execute(folder: &Path, module: &str, inputs: &str) -> String {
    let [object, driver, program] =
        ["f.o", "driver.o", "program"].map(|name| folder.join(name).display().to_string());
    run("llc-22", ["-relocation-model=pic", "-filetype=obj", "-o", &object], module);
    run("clang-22", [&object, &driver, "-lm", "-o", &program], "");
    run(program, [""; 0], inputs)
}

/// `same` says whether two results count as one.
fn agrees(recipe: &Recipe, pool: &[f64], same: fn(f64, f64) -> bool) {
    let sources = &mut Sources::default();
    let rules =
        Program::new(sources, &mut NoFiles).add_builtin("float/ops.rules").compile().unwrap();
    let programs =
        (0..FUNCTIONS).map(|seed| generate(recipe, &mut Rng::with_seed(seed))).collect_vec();
    let print = |(number, program)| ll::function(&rules, program, &format!("f{number}"), "");
    let before = programs.iter().enumerate().map(print).join("\n");
    let after = run(SATCOMB, ["opt", "--format=ll"], &before);
    assert_ne!(before, after);

    // A slot holds two words. All values are doubles, or pairs of them.
    let sizes = programs.iter().map(|program| program.0.len() * ll::SLOT / 8).collect_vec();
    let mut random = Rng::with_seed(0);
    let mut draw =
        |_| format!("{:x}", Float::from(*random.choice(pool).unwrap()).with_sign(random.bool()));
    let inputs = (0..sizes.iter().sum::<usize>() * RUNS).map(&mut draw).join(" ");
    let folder = tempfile::tempdir().unwrap();
    run(
        "clang-22",
        ["-c", "-xc", "-", "-o", folder.path().join("driver.o").to_str().unwrap()],
        &driver(&sizes),
    );
    let [old, new] = [&before, &after].map(|module| execute(folder.path(), module, &inputs));

    assert_eq!(new.lines().count(), programs.len() * RUNS);
    let number = |word| f64::from_bits(u64::from_str_radix(word, 16).unwrap());
    for (line, (old, new)) in std::iter::zip(old.lines(), new.lines()).enumerate() {
        let pairs = std::iter::zip(old.split_whitespace(), new.split_whitespace());
        for (word, (old, new)) in pairs.map(|(old, new)| (number(old), number(new))).enumerate() {
            let (program, value) = (&programs[line / RUNS], word * 8 / ll::SLOT);
            let is_stored =
                program.0.iter().any(|inst| matches!(inst, Inst::Store(it) if *it == value));
            assert!(
                !is_stored || same(old, new),
                "%v{value} was {old}, is {new}\n{}",
                print((line / RUNS, program))
            );
        }
    }
}

fn recipe(ops: &'static str, flags: Flags, constants: &'static [f64]) -> Recipe {
    Recipe {
        ops: ops.split_whitespace().collect(),
        formats: &[Format::F64],
        flags,
        constants,
        size: 10,
    }
}

#[test]
fn strict_functions_keep_their_bits() {
    let ops = "fneg fneg fabs fadd fsub fmul fmul fdiv fma select minimum maximum floor ceil trunc rint \
               sqrt extractelement insertelement shufflevector";
    let pool = [0.0, 1.0, 2.0, 0.1, 5e-324, f64::MAX, f64::INFINITY, f64::NAN];
    let recipe = recipe(ops, Flags::empty(), &[0.0, -0.0, 1.0, -1.0, 2.0, 0.1]);
    agrees(&recipe, &pool, |old, new| {
        old.to_bits() == new.to_bits() || old.is_nan() && new.is_nan()
    });
}

/// On such small integers nothing is rounded, so every licensed form gives the same number.
#[test]
fn fast_functions_keep_their_exact_results() {
    let recipe = recipe(
        "fneg fneg fabs fadd fadd fsub fmul fma fmuladd select",
        Flags::FAST,
        &[0.0, 1.0, -1.0],
    );
    agrees(&recipe, &[0.0, 1.0, 1.0], |old, new| old == new || old.abs() >= 1e15 || old.is_nan());
}
