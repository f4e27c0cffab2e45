//! `triage` on a real log, and on one that is far larger than the memory it may use.

#[path = "../triage/logs.rs"]
#[expect(dead_code, reason = "the quick tests use the other logs")]
mod logs;

use std::io::{BufWriter, Read, Write};
use std::process::{Command, Stdio};

use self::logs::{Ids, Ring, Style};
use crate::support::{SATCOMB, read, shared};

#[test]
fn no_beginning_of_a_log_that_ends_shows_a_loop() {
    use satcomb::triage::{Model, Verdict, triage};

    let log = read(&shared("corpus/dag/fneg-fma.debug.log"));
    let model = Model { rules: &Default::default(), candidates: Vec::new() };
    for end in (log.find("Combining: t31").unwrap()..log.len()).step_by(499) {
        let verdict = triage(&log.as_bytes()[..end], &model).unwrap().verdict;
        assert!(matches!(verdict, Verdict::NoLoop { .. }), "{verdict:?} at byte {end}");
    }
}

#[test]
fn a_gigabyte_fits_in_constant_memory() {
    let mut command = Command::new(SATCOMB);
    let mut child =
        command.arg("triage").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut stdin = BufWriter::new(child.stdin.take().unwrap());
    let mut ring = Ring::new(Style { shows_creation: true, ids: Ids::Unbounded }, 4);
    // Without optimisation, a gigabyte that is all steps would take minutes.
    let filler = "Legal node".repeat(if cfg!(debug_assertions) { 20_000 } else { 0 })
        + "
";
    let (mut written, mut rounds) = (0, 0);
    while written < 1 << 30 {
        ring.round();
        ring.log.text += &filler;
        stdin.write_all(ring.log.text.as_bytes()).unwrap();
        (written, rounds) = (written + ring.log.text.len(), rounds + 1);
        ring.log.text.clear();
    }
    // `getrusage` would count what this process had in memory when it forked.
    let status = std::fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap();
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
    let peak = peak.trim_end_matches("kB").trim().parse::<u64>().unwrap() << 10;
    drop(stdin);
    let mut report = String::new();
    child.stdout.take().unwrap().read_to_string(&mut report).unwrap();
    child.wait().unwrap();
    println!("{} MB at most", peak >> 20);
    assert!(
        report.starts_with(&format!("loop: a cycle of 4 steps runs {rounds} times")),
        "{report}"
    );
    assert!(peak < 128 << 20, "{peak} bytes");
}
