//! `validate` and `repair` through the library, and ways to damage a repair.

use std::sync::LazyLock;

use itertools::Itertools;
use satcomb::driver::{self, Input, Machines, RepairStats, Targets, Validated};
use satcomb::ir::TargetHint;
use satcomb::lang::library::Part;
use satcomb::lang::{NoFiles, Program, RuleSet};
use satcomb::source::Sources;

pub const VERSIONS: [&str; 2] = ["v79", "v81"];

static RULES: LazyLock<RuleSet> = LazyLock::new(|| {
    Program::new(&mut Sources::default(), &mut NoFiles)
        .add_library(&[Part::Machine])
        .compile()
        .unwrap()
});

fn with<T>(version: &str, texts: &[&str], work: impl FnOnce(&Machines, &[Input]) -> T) -> T {
    let hint =
        TargetHint { cpu: Some(format!("hexagon{version}").into()), ..TargetHint::default() };
    let targets = Targets::new(&RULES, &hint).unwrap();
    let mut sources = Sources::default();
    let files = texts.iter().map(|&text| sources.add("t.mir", text.to_owned())).collect_vec();
    let inputs =
        files.into_iter().map(|file| Input::new(&sources, file, None).unwrap()).collect_vec();
    work(&Machines::new(&RULES, &targets), &inputs)
}

fn summary(reports: Vec<Validated>) -> Vec<String> {
    let lines = |report: Validated| {
        report.findings.into_iter().map(move |it| format!("{}: {}", report.name, it.message))
    };
    reports.into_iter().flat_map(lines).collect()
}

/// Each finding, after the name of its function.
pub fn validate(version: &str, text: &str, against: Option<&str>) -> Vec<String> {
    let texts = [text].into_iter().chain(against).collect_vec();
    with(version, &texts, |machines, inputs| {
        summary(driver::validate(machines, inputs[0], inputs.get(1).copied()).unwrap())
    })
}

/// The new text, what is still wrong, and the statistics. Nothing if the text cannot be read.
pub fn try_repair(version: &str, text: &str) -> Option<(String, Vec<String>, RepairStats)> {
    with(version, &[text], |machines, inputs| {
        let repaired = driver::repair(machines, inputs[0]).ok()?;
        Some((repaired.text.to_string(), summary(repaired.reports), repaired.stats))
    })
}

/// Everything must be mended.
#[track_caller]
pub fn repair(version: &str, text: &str) -> (String, RepairStats) {
    let (text, findings, stats) = try_repair(version, text).unwrap();
    assert_eq!(findings, [""; 0], "on {version}");
    (text, stats)
}

/// Drops or doubles a conversion, gives it the wrong width, or swaps the operands of a subtraction.
pub fn damaged(text: &str, random: &mut fastrand::Rng) -> String {
    let mut lines = text.lines().map(str::to_owned).collect_vec();
    let victims = lines.iter().positions(|line| {
        ["= V6_vconv_", "= V6_vsub_", "= V6_vadd_sf", "= V6_vd0"].iter().any(|it| line.contains(it))
    });
    let at = random.choice(victims.collect_vec()).unwrap();
    let line = lines[at].clone();
    let swapped = || {
        let (head, second) = line.split_once(", ")?;
        let (head, first) =
            head.split_at(head.find("V6_vsub_").map(|at| at + head[at..].find(' ').unwrap() + 1)?);
        Some(format!("{head}{second}, {first}"))
    };
    lines[at] = swapped().unwrap_or_else(|| match random.u8(..3) {
        0 => String::new(),
        1 => format!("{line}\n{line}"),
        _ => line.replace("qf32", "qf16").replace("_sf", "_hf"),
    });
    lines.join("\n")
}
