//! The combiner's output computes nothing that its input could not.
//!
//! Set `SATCOMB_FUNCTIONS` to try more functions than the default.

mod check;
mod generate;
mod gmir;
mod hazards;
mod interpret;
mod ll;
mod schedule;
mod selected;
mod trace;

use fastrand::Rng;
use rayon::prelude::*;
use satcomb::combine::{Extraction, Options};
use satcomb::float::{Flags, Format, NszReading};

use check::{RULES, optimize, refines};
use generate::{Program, Recipe, generate};

const ARITHMETIC: &str = "fneg fneg fadd fadd fsub fmul fmul fma";
const GENERIC: &str = "fabs fabs fdiv frem copysign select select ldexp minnum maxnum minimum maximum \
    minimumnum maximumnum floor ceil trunc rint round sin cos sqrt canonicalize fpext \
    extractelement insertelement";
const AMDGPU: &str = "fmul_legacy fma_legacy fmad_ftz fmed3 rcp rcp_legacy amdgcn_sin cvt_pkrtz";

const CONSTANTS: &[f64] =
    &[0.0, -0.0, 0.0, 1.0, -1.0, 1.0, 2.0, -0.5, 3.0, 0.1, f64::INFINITY, f64::NAN];

const ATTRIBUTES: [&str; 6] = [
    r#""no-signed-zeros-fp-math"="true""#,
    r#""denormal-fp-math"="preserve-sign,preserve-sign""#,
    r#""denormal-fp-math-f32"="preserve-sign,preserve-sign""#,
    r#""denormal-fp-math"="preserve-sign,ieee""#,
    r#""denormal-fp-math"="positive-zero,positive-zero""#,
    r#""denormal-fp-math"="dynamic,dynamic""#,
];

/// One function to try, and how.
struct Trial {
    program: Program,
    attributes: &'static str,
    cpu: Option<&'static str>,
    nsz: NszReading,
    /// Puts the text in a form that the interpreter reads.
    translate: fn(&str) -> String,
}

fn trial(seed: u64, formats: &'static [Format], own_ops: &'static str) -> Trial {
    let mut random = Rng::with_seed(seed);
    let cpu = random.choice([None, None, Some("gfx900"), Some("gfx1030")]).unwrap();
    let mut lists = vec![ARITHMETIC; 3];
    if random.u8(..3) != 0 {
        lists.extend([GENERIC, own_ops].into_iter().chain(cpu.map(|_| AMDGPU)));
    }
    let ops = lists.into_iter().flat_map(str::split_whitespace).collect();
    // The interpreter follows an unrounded product in a double, so doubles may not contract.
    let format = random.usize(..formats.len());
    let formats = &formats[format..=format];
    let flags = if formats == [Format::F64] { Flags::FAST - Flags::CONTRACT } else { Flags::FAST };
    let recipe = Recipe { ops, formats, flags, constants: CONSTANTS, size: random.usize(2..14) };
    Trial {
        program: generate(&recipe, &mut random),
        attributes: ATTRIBUTES.get(random.usize(..16)).unwrap_or(&""),
        cpu,
        nsz: if random.u8(..4) == 0 { NszReading::Operands } else { NszReading::Result },
        translate: str::to_owned,
    }
}

/// How many extractions changed the function, or a report of one that is wrong.
fn attempt(seed: u64, trial: &Trial, before: &str) -> Result<usize, String> {
    let extractions =
        [Extraction::Fast, Extraction::Exact, Extraction::Random(seed), Extraction::Random(!seed)];
    let mut seen = vec![before.to_owned()];
    for extraction in extractions {
        let options = Options { extraction, nsz: trial.nsz, ..Options::default() };
        let after = std::panic::catch_unwind(|| optimize(before, trial.cpu, options))
            .map_err(|_| format!("seed {seed}, {:?}, {options:?} panics:\n{before}", trial.cpu))?;
        if !seen.contains(&after) {
            refines(&(trial.translate)(before), &(trial.translate)(&after), trial.nsz, 12)
                .map_err(|why| {
                    format!("seed {seed}, {:?}, {options:?}\n{before}{after}{why}\n", trial.cpu)
                })?;
            seen.push(after);
        }
    }
    Ok(seen.len() - 1)
}

fn holds_for_random_functions(
    usual_count: u64,
    make: impl Fn(u64) -> Trial + Sync,
    print: impl Fn(&Trial) -> String + Sync,
) {
    let count =
        std::env::var("SATCOMB_FUNCTIONS").map_or(usual_count, |count| count.parse().unwrap());
    let outcomes: Vec<_> = (0..count)
        .into_par_iter()
        .map(|seed| (seed, make(seed)))
        .map(|(seed, trial)| attempt(seed, &trial, &print(&trial)))
        .collect();
    let mut wrong: Vec<_> = outcomes.iter().filter_map(|outcome| outcome.as_ref().err()).collect();
    wrong.sort_by_key(|report| report.len());
    let shortest = itertools::join(wrong.iter().take(4), "\n");
    assert!(
        wrong.is_empty(),
        "{} of {count} are miscompiled. The shortest:\n{shortest}",
        wrong.len()
    );
    let rewrites: usize = outcomes.into_iter().flatten().sum();
    assert!(rewrites as u64 >= count, "only {rewrites} rewrites of {count} functions were checked");
}

#[test]
fn llvm_ir_is_not_miscompiled() {
    use Format::*;
    holds_for_random_functions(
        40,
        |seed| trial(seed, &[F32, F32, F32, F16, Bf16, F64], "fmuladd fmuladd shufflevector"),
        |trial| ll::function(&RULES, &trial.program, "f", trial.attributes),
    );
}

#[test]
fn generic_mir_is_not_miscompiled() {
    use Format::*;
    holds_for_random_functions(
        40,
        |seed| trial(seed, &[F32, F32, F16, F64], "fmad minnum_ieee maxnum_ieee"),
        |trial| gmir::file(&RULES, &trial.program, trial.attributes),
    );
}

#[test]
fn selected_mir_is_not_miscompiled() {
    let make = |seed: u64| {
        let mut random = Rng::with_seed(seed);
        let lists = [ARITHMETIC, ARITHMETIC, selected::OPERATORS];
        let ops = lists.into_iter().flat_map(str::split_whitespace).collect();
        let like = trial(seed, &[Format::F32], "");
        let recipe = Recipe {
            ops,
            formats: &[Format::F32],
            flags: Flags::FAST,
            constants: CONSTANTS,
            size: random.usize(4..14),
        };
        let program =
            std::iter::repeat_with(|| generate(&recipe, &mut random)).find(selected::can_write);
        Trial {
            program: program.unwrap(),
            cpu: Some("gfx1030"),
            translate: selected::to_generic,
            ..like
        }
    };
    holds_for_random_functions(20, make, |trial| selected::write(&trial.program, trial.attributes));
}
