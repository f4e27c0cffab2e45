//! The model of LLVM's combines puts negations where llc does.

mod generate;
mod selected;

use std::path::Path;

use itertools::Itertools;
use satcomb::combine::greedy::{Greedy, Outcome};
use satcomb::driver::Targets;
use satcomb::float::{Flags, NszReading};
use satcomb::ir::TargetHint;
use satcomb::lang::{Expression, Loader, Program};
use satcomb::source::{Diagnostic, FileId, Sources};

use crate::support::{SATCOMB, read, run};
use generate::Function;

const FUNCTIONS: usize = 1000;
const CPU: &str = "gfx1030";

/// Reads the model from the checkout, so that a change to it can be tried without a build.
struct Checkout;

impl Loader for Checkout {
    fn load(&mut self, path: &Path, sources: &mut Sources) -> Option<Result<FileId, Diagnostic>> {
        path.exists().then(|| Ok(sources.add(path.display().to_string(), read(path))))
    }
}

/// `SATCOMB_SEED` draws other functions, and `--nocapture` lists those that differ.
#[test]
fn negations_end_up_where_llc_puts_them() {
    let seed = std::env::var("SATCOMB_SEED").map_or(1, |seed| seed.parse().unwrap());
    let mut random = fastrand::Rng::with_seed(seed);
    let drawn = std::iter::repeat_with(|| Function::random(&mut random));
    let functions = drawn
        .filter(Function::has_a_negation)
        .unique_by(Function::expression)
        .take(FUNCTIONS)
        .collect_vec();
    let module =
        functions.iter().enumerate().map(|(index, function)| function.ll(index)).join("\n");
    let mir = run(
        "llc-22",
        ["-mtriple=amdgcn", &format!("-mcpu={CPU}"), "-stop-after=amdgpu-isel", "-simplify-mir"],
        &module,
    );
    let bodies = mir.split("\nbody:").skip(1).collect_vec();
    assert_eq!(bodies.len(), FUNCTIONS);

    let mut sources = Sources::default();
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("rules/llvm/model.rules");
    let file = Checkout.load(&path, &mut sources).unwrap().unwrap();
    let compiled = Program::new(&mut sources, &mut Checkout).add_file(file).compile();
    let rules = compiled.unwrap_or_else(|errors| panic!("{}", errors[0].render(&sources, false)));
    let hint = TargetHint { cpu: Some(CPU.into()), ..TargetHint::default() };
    let subtarget = Targets::new(&rules, &hint).unwrap().choose(&hint).subtarget;
    let greedy = Greedy::new(&rules, &subtarget);

    let parse = |text: &str| Expression::parse(file, text, &rules).expect(text);
    let show = |it: &Expression| it.to_text(&rules).replace('\n', "  ");
    let without_flags = |mut it: Expression| {
        it.graph.values.iter_mut().for_each(|value| value.flags = Flags::empty());
        it
    };
    let (mut same, mut same_untouched) = (0, 0);
    for (function, body) in functions.iter().zip(bodies) {
        let input = parse(&function.expression());
        let Outcome::Stopped { graph, .. } = greedy.run(&input.graph, NszReading::Result) else {
            panic!("the model loops on {}", show(&input));
        };
        let model =
            without_flags(graph.map_or_else(|| input.clone(), |graph| input.with_graph(graph)));
        let llc = selected::expression(body).map(|text| parse(&text));
        let agrees = |it: &Expression| llc.as_ref().is_ok_and(|llc| llc.is_same(it, &rules));
        same_untouched += usize::from(agrees(&without_flags(input.clone())));
        if agrees(&model) {
            same += 1;
        } else {
            println!(
                "input {}\nmodel {}\nllc   {}\n",
                show(&input),
                show(&model),
                llc.map_or_else(|opcode| opcode, |it| show(&it))
            );
        }
    }
    println!("{same} of {FUNCTIONS} agree; with no rules, {same_untouched} would");
    assert!(same * 100 >= FUNCTIONS * 95);
}

#[test]
fn the_model_stops() {
    let arguments = ["prove", "--with-llvm", "--only=termination"];
    assert!(run(SATCOMB, arguments, "").starts_with("termination: proved"));
}
