//! How many problems of the termination competition `prove` decides, at one second each.

use std::path::Path;
use std::process::Command;

use itertools::Itertools;

pub const NAME: &str = "prove, TPDB";

/// Needs the problems and `verdicts.tsv` in `shared/corpus/tpdb`, beside the checkout.
pub fn run() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/corpus/tpdb");
    let verdicts = std::fs::read_to_string(folder.join("verdicts.tsv")).expect("the corpus exists");
    let answer = |line: &str| {
        let (name, known) = line.split('\t').next_tuple().expect("a problem has a verdict");
        let mut prove = Command::new(env!("CARGO_BIN_EXE_satcomb"));
        let output = prove.args(["prove", "-j1", "--timeout=1"]).arg(folder.join(name)).output();
        let answer = match output.expect("satcomb starts").status.code() {
            Some(0) => "YES",
            Some(1) => "NO",
            Some(3) => "MAYBE",
            other => panic!("{name}: exit status {other:?}"),
        };
        assert!(answer == known || answer == "MAYBE" || known == "MAYBE", "{name}: wrong answer");
        answer
    };
    let answers = verdicts.lines().skip(1).map(answer).counts();
    let [stop, loop_, open] =
        ["YES", "NO", "MAYBE"].map(|it| answers.get(it).copied().unwrap_or(0));
    println!(
        "\n{NAME}: {} of {} decided ({stop} stop, {loop_} loop), none wrongly",
        stop + loop_,
        stop + loop_ + open
    );
}
