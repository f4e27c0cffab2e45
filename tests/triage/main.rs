//! `triage` on made-up logs, in each style that LLVM prints and cut off anywhere.

mod logs;

use itertools::Itertools;
use logs::{Ids, RING, Ring, Style};
use pretty_assertions::assert_eq;
use satcomb::lang::RuleSet;
use satcomb::triage::{Model, Triage, Verdict, triage};

fn run(log: &str) -> Triage {
    let model = Model { rules: &RuleSet::default(), candidates: Vec::new() };
    triage(log.as_bytes(), &model).unwrap()
}

fn styles() -> impl Iterator<Item = Style> {
    let ids = [Ids::Counted(10), Ids::Counted(65_500), Ids::Unbounded, Ids::Addresses];
    let style = |(shows_creation, ids)| Style { shows_creation, ids };
    [true, false].into_iter().cartesian_product(ids).map(style)
}

fn patterns(triage: &Triage) -> Vec<String> {
    triage.steps.iter().map(|it| format!("{} => {}", it.from, it.to.iter().format(""))).collect()
}

fn ring_patterns(steps: usize) -> Vec<String> {
    let step =
        |at: usize| format!("({}:f32 $a, $b) => ({}:f32 $a, $b)", RING[at], RING[(at + 1) % steps]);
    (0..steps).map(step).collect()
}

#[test]
fn finds_cycles_of_one_to_six_steps() {
    for (style, steps, rounds) in itertools::iproduct!(styles(), 1..=6, [3, 20]) {
        let found = run(&logs::ring(style, steps, rounds));
        let from_line = 3 + u64::from(style.shows_creation);
        let verdict = Verdict::Loop { rounds: rounds as u64, from_line, growth: 0 };
        assert_eq!((found.verdict, patterns(&found)), (verdict, ring_patterns(steps)), "{style:?}");
    }
}

#[test]
fn finds_a_cycle_that_grows() {
    for style in styles() {
        let found = run(&logs::growing(style, 40));
        assert!(
            matches!(found.verdict, Verdict::Loop { rounds: 40, growth: 1, .. }),
            "{style:?} {found:?}"
        );
        assert_eq!(patterns(&found), ["(fabs:f32 $a) => (fabs:f32 (fsqrt $a))"], "{style:?}");
    }
}

#[test]
fn finds_a_loop_whose_rounds_get_longer() {
    let found = run(&logs::lengthening(Style { shows_creation: false, ids: Ids::Unbounded }, 40));
    assert_eq!((found.verdict, found.steps.len()), (Verdict::Aperiodic { replacements: 431 }, 3));
}

#[test]
fn long_finite_work_is_no_loop() {
    let style = Style { shows_creation: true, ids: Ids::Counted(0) };
    for log in [logs::sinking(style, 520), logs::unrolled(style, 260)] {
        assert!(matches!(run(&log).verdict, Verdict::NoLoop { .. }));
    }
}

#[test]
fn a_loop_may_be_cut_at_any_byte() {
    for style in styles().step_by(5) {
        let log = logs::ring(style, 3, 8);
        for end in log.len() * 7 / 8..=log.len() {
            assert_eq!(patterns(&run(&log[..end])), ring_patterns(3), "{style:?}, cut at {end}");
        }
        for start in (0..log.len() / 8).step_by(7) {
            let found = run(&log[start..]);
            assert!(matches!(found.verdict, Verdict::Loop { .. }), "{style:?}, cut at {start}");
            assert_eq!(found.steps.len(), 3);
        }
    }
}

#[test]
fn finite_work_that_repeats_is_no_loop_wherever_it_is_cut() {
    for style in styles() {
        for log in [logs::sinking(style, 24), logs::unrolled(style, 12)] {
            assert!(matches!(run(&log).verdict, Verdict::NoLoop { repeats: Some(_) }), "{style:?}");
            for end in (60..log.len()).step_by(61) {
                let verdict = run(&log[..end]).verdict;
                assert!(matches!(verdict, Verdict::NoLoop { .. }), "{style:?}: {}", &log[..end]);
            }
        }
    }
}

#[test]
fn steps_that_stop_repeating_are_no_loop() {
    let ring = logs::ring(Style { shows_creation: true, ids: Ids::Unbounded }, 2, 20);
    let visits = (100..140).map(|id| format!("Combining: t{id}: f32 = fabs t1\n")).join("");
    for ending in ["SelectionDAG has 3 nodes:\n", &visits] {
        assert_eq!(run(&format!("{ring}{ending}")).verdict, Verdict::NoLoop { repeats: None });
    }
}

#[test]
fn finds_a_node_that_is_changed_in_place() {
    let found =
        run(&"Combining: t5: f32 = fadd t1, t2\nCombining: t6: f32 = fabs t5\n".repeat(200));
    assert_eq!((found.verdict, found.steps.len()), (Verdict::Revisits { visits: 398 }, 2));
}

#[test]
fn line_ends_and_indentation_do_not_matter() {
    let log = logs::ring(Style { shows_creation: true, ids: Ids::Unbounded }, 4, 6);
    for changed in [
        log.replace('\n', "\r\n"),
        log.replace("\n ", "\n"),
        format!("\u{feff}{}", log.replace("\n", "\n\t")),
    ] {
        assert_eq!(patterns(&run(&changed)), ring_patterns(4));
    }
}

#[test]
fn counts_the_rounds_of_a_log_that_is_too_long_to_keep() {
    let mut ring = Ring::new(Style { shows_creation: false, ids: Ids::Counted(0) }, 5);
    for _ in 0..2_000 {
        ring.round();
        ring.log.text += &format!("{:3000}\n", "Legal node: nothing to do");
    }
    assert!(ring.log.text.len() > 6 << 20);
    let found = run(&ring.log.text);
    let verdict = Verdict::Loop { rounds: 2_000, from_line: 3, growth: 0 };
    assert_eq!((found.verdict, patterns(&found)), (verdict, ring_patterns(5)));
}
