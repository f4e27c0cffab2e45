//! Reproducers against llc, and the prover against the known answers of the termination competition.

use itertools::Itertools;
use pretty_assertions::assert_eq;

use crate::support::{SATCOMB, attempt, read, run, shared};

#[test]
fn reproducers_compile() {
    let folder = tempfile::tempdir().unwrap();
    let output = folder.path().join("loop.ll");
    let path = output.to_str().unwrap();
    let loops = ["v4f32", "select", "fsub", "shifts", "mul-add", "shl-and", "zext"]
        .map(|name| format!("tests/prove/loops/{name}.rules"));
    for rules in loops.iter().map(String::as_str).chain(["examples/fneg-loop/before.rules"]) {
        let proved =
            attempt(SATCOMB, ["prove", "--only=termination", "--emit-reproducer", path, rules], "");
        assert_eq!(proved.status.code(), Some(1), "{rules}");
        assert!(
            run("llc-22", ["-mtriple=amdgcn--", "-mcpu=hawaii", path, "-o", "-"], "")
                .contains("loop:")
        );
        std::fs::remove_file(&output).unwrap();
    }
}

/// Every fifteenth problem. A short time limit can only turn an answer into "unknown".
#[test]
fn no_wrong_answer_on_tpdb() {
    let verdicts = read(&shared("corpus/tpdb/verdicts.tsv"));
    let mut decided = 0;
    for line in verdicts.lines().skip(1).step_by(15) {
        let (name, known) = line.split('\t').next_tuple().unwrap();
        let problem = shared("corpus/tpdb").join(name);
        let answer =
            match attempt(SATCOMB, ["prove", "--timeout=0.5", problem.to_str().unwrap()], "")
                .status
                .code()
            {
                Some(0) => "YES",
                Some(1) => "NO",
                Some(3) => continue,
                other => panic!("{name}: {other:?}"),
            };
        assert!(known == answer || known == "MAYBE", "{name}: {answer}");
        decided += 1;
    }
    assert!(decided > 0);
}
