//! Rewrites a function as text, and compares what it computes before and after.

use std::sync::LazyLock;

use fastrand::Rng;
use itertools::Itertools;
use satcomb::combine;
use satcomb::driver::{self, Input, OptOptions, Targets};
use satcomb::float::{Concrete, Datum, DenormalMode, Env, Flags, NszReading, Scalar};
use satcomb::ir::{Function, TargetHint};
use satcomb::lang::library::Part;
use satcomb::lang::{NoFiles, Program, RuleSet};
use satcomb::source::Sources;

use super::interpret::{allows, run};
use super::trace::{Step, trace};

pub static RULES: LazyLock<RuleSet> = LazyLock::new(|| {
    let mut sources = Sources::default();
    let parts = [Part::Combine, Part::Mir];
    Program::new(&mut sources, &mut NoFiles).skip_tests().add_library(&parts).compile().unwrap()
});

pub fn optimize(text: &str, cpu: Option<&str>, combine: combine::Options) -> String {
    let mut sources = Sources::default();
    let file = sources.add("input", text.to_owned());
    let hint = TargetHint { cpu: cpu.map(Into::into), ..TargetHint::default() };
    let options = OptOptions { combine, ..OptOptions::default() };
    let optimized =
        driver::opt(&mut sources, file, &Targets::new(&RULES, &hint).unwrap(), &options);
    optimized.unwrap_or_else(|errors| panic!("{errors:?}\n{text}")).text.to_string()
}

/// The reader of LLVM IR skips a constant in a `store` or a `br`, so an operator reads it first.
fn expose_outputs(text: &str) -> String {
    let expose = |(number, line): (usize, &str)| {
        if let Some((on, labels)) = line.strip_prefix("  br i1 ").and_then(|it| it.split_once(','))
        {
            let select = format!("  %s{number} = select i1 {on}, float 1.0, float 0.0");
            return Some(format!(
                "{select}\n  store float %s{number}, ptr null\n  br i1 true,{labels}"
            ));
        }
        let (stored, pointer) = line.strip_prefix("  store ")?.rsplit_once(", ")?;
        let stored = stored.trim_start_matches("volatile ");
        let ty = stored.split_inclusive(if stored.starts_with('<') { '>' } else { ' ' }).next()?;
        Some(format!("  %s{number} = fneg {stored}\n  store {ty} %s{number}, {pointer}"))
    };
    text.lines().enumerate().map(|line| expose(line).unwrap_or(line.1.to_owned())).join("\n")
}

fn read(text: &str) -> Result<Function, String> {
    let mut sources = Sources::default();
    let file = sources.add("input", expose_outputs(text));
    let opened = Input::new(&sources, file, None).and_then(Input::open);
    opened.and_then(|opened| opened.dump.read(0)).map_err(|error| error.render(&sources, false))
}

/// Checks on `runs` inputs that `after` computes nothing that `before` could not.
pub fn refines(before: &str, after: &str, nsz: NszReading, runs: u64) -> Result<(), String> {
    let (old, new) = (read(before)?, read(after)?);
    // Of the modes that `dynamic` stands for, this is one that not every target has.
    let is_portable = |env: &Env| {
        let modes =
            |env: &Env| [env.f32_denormals, env.other_denormals].map(|it| [it.input, it.output]);
        let mut pairs = std::iter::zip(modes(env).concat(), modes(&old.env).concat());
        pairs.all(|(mode, stated)| mode == stated || mode != DenormalMode::PositiveZero)
    };
    let environments = old.env.resolutions().filter(is_portable).collect_vec();
    for seed in 0..runs {
        let mut random = Rng::with_seed(seed);
        let env = *random.choice(&environments).unwrap();
        let domain = Concrete { env, nsz, ..Concrete::default() };
        let (old, new) = (trace(&RULES, &old, seed)?, trace(&RULES, &new, seed)?);
        // A function's attributes let the combiner do things. They do not make its output do them.
        let plain = Concrete { env: Env { flags: Flags::empty(), ..env }, ..domain.clone() };
        let outputs = run(&new, &plain, &mut random);
        if !allows(&old, &domain, &outputs) {
            let known = old.steps.iter().filter_map(|(_, step)| match step {
                Step::Known(lanes) => Some(lanes.clone()),
                Step::Apply(..) => None,
            });
            let (known, usual) = (show(known), show(run(&old, &domain, &mut random)));
            return Err(format!(
                "loads and constants: {known}\noutputs: {}\nbefore, for one: {usual}",
                show(outputs)
            ));
        }
    }
    Ok(())
}

fn show(values: impl IntoIterator<Item = Vec<Datum>>) -> String {
    let lane = |datum: &Datum| match datum {
        Scalar::Poison => "poison".to_owned(),
        Scalar::Float(x) => x.to_string(),
        Scalar::Int(n) => n.value.to_string(),
    };
    values.into_iter().map(|lanes| lanes.iter().map(lane).join(":")).join(" ")
}
