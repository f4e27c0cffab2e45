//! Finds the steps that repeat at the end of a log, and tells a loop from long but finite work.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::log::{LONGEST_CYCLE, Log, Step};
use super::pattern::Writer;
use crate::formats::trace::{NodeId, TracedOperand};

/// How many of the last rounds are examined.
const WINDOW: usize = 16;
/// How many visits may follow the last step, beyond twice the most that a round has between two.
const SLACK: u64 = 8;

/// How many periods of the shapes are examined. Most are multiples of the first.
const MOST_PERIODS: usize = 24;
/// How many steps it takes to call work a loop when they have no period.
const MANY: usize = 512;

pub struct Cycle<'a> {
    /// One round, which is not the last, so that the log has printed the nodes that it made.
    pub round: &'a [Step],
    pub rounds: u64,
    pub from_line: u64,
    /// Nodes made after this line are the cycle's own.
    pub fresh_since: u64,
    /// Each round works on what the one before it made, and needs nothing else that is new to it.
    pub feeds_itself: bool,
}

pub fn find(log: &Log) -> Option<Cycle<'_>> {
    // The last line may have been cut short, and the last step with it.
    let is_doubtful = log.steps.last()?.line == log.lines;
    let ends = [log.steps.len()].into_iter().chain(is_doubtful.then(|| log.steps.len() - 1));
    let cycles = ends.flat_map(|end| {
        let periods = 1..=LONGEST_CYCLE.min(end / 2);
        periods.filter_map(move |it| with_period(log, &log.steps[..end], it)).take(MOST_PERIODS)
    });
    // Shapes can repeat sooner than whole patterns do. The shortest period of both is best.
    let mut best: Option<(u8, Cycle)> = None;
    for (cycle, is_exact) in cycles {
        let rank = if cycle.feeds_itself { 1 + u8::from(is_exact) } else { 0 };
        if rank == 2 {
            return Some(cycle);
        }
        best = best.filter(|(old, _)| *old >= rank).or(Some((rank, cycle)));
    }
    best.map(|(_, cycle)| cycle)
}

/// The last steps, if they feed themselves and have no period, as when each round is longer than
/// the one before. Equal parts of them stand in for rounds.
pub fn aperiodic(log: &Log) -> Option<&[Step]> {
    let (earlier, steps) = log.steps.split_at(log.steps.len() / 2);
    let fresh_since = earlier.last().filter(|_| log.steps.len() >= MANY)?.line;
    let parts = steps.chunks(steps.len().div_ceil(WINDOW)).collect_vec();
    (reaches_the_end(log, steps) && feeds_itself(log, &parts, fresh_since)).then_some(steps)
}

/// Whether no more visits follow these steps than could come between two of them.
fn reaches_the_end(log: &Log, steps: &[Step]) -> bool {
    let gaps = steps.iter().tuple_windows().map(|(before, step)| step.visits - before.visits);
    let longest = gaps.max().unwrap_or(0);
    steps.last().is_some_and(|last| log.visits - last.visits <= 2 * longest + SLACK)
}

/// The cycle of this length, and whether two of its rounds have the same patterns.
fn with_period<'a>(log: &Log, steps: &'a [Step], period: usize) -> Option<(Cycle<'a>, bool)> {
    let pairs = steps.iter().rev().zip(steps.iter().rev().skip(period));
    let length = period + pairs.take_while(|(step, earlier)| step.shape == earlier.shape).count();
    // One step that happens twice is too little to go on.
    if length < (2 * period).max(3) {
        return None;
    }
    let first = steps.len() - length;
    if !reaches_the_end(log, &steps[steps.len() - period - 2..]) {
        return None;
    }
    let earlier = log.runs.get(period - 1).filter(|run| first == 0 && run.steps > 0);
    let before = earlier.map_or(0, |run| run.steps + period as u64);
    // Rounds are counted from where the cycle began, so that it reads the same wherever it is cut.
    let offset = (period - (before % period as u64) as usize) % period;
    let rounds = steps[first + offset..].chunks_exact(period).collect_vec();
    let window = &rounds[rounds.len().saturating_sub(WINDOW)..];
    let [.., round, next] = *window else { return None };
    let start = steps.partition_point(|step| step.line < window[0][0].line);
    let fresh_since = start.checked_sub(1).map_or(0, |previous| steps[previous].line);
    let patterns = |round: &[Step]| {
        round.iter().map(|step| Writer::new(&log.nodes, fresh_since).outline(step)).collect_vec()
    };
    let (round, other) = if let [.., earlier, _, _, _] = *window {
        (window[window.len() - 3], earlier)
    } else {
        (round, next)
    };
    let cycle = Cycle {
        round,
        rounds: (before + length as u64) / period as u64,
        from_line: earlier.map_or(steps[first].line, |run| run.from_line),
        fresh_since,
        feeds_itself: feeds_itself(log, window, fresh_since),
    };
    let is_exact = cycle.feeds_itself && patterns(round) == patterns(other);
    Some((cycle, is_exact))
}

/// Finite work uses up the DAG: each round takes in a node that was there before and that no round
/// has touched, or else has nothing to do with the round before it.
fn feeds_itself(log: &Log, rounds: &[&[Step]], fresh_since: u64) -> bool {
    let around = |id: NodeId, line: u64| {
        let operands = log.nodes.at(id, line).into_iter().flat_map(|seen| seen.operands);
        operands
            .filter_map(|it| if let TracedOperand::Node(id) = it { Some(id) } else { None })
            .chain([id])
    };
    let touched = |round: &[Step]| {
        let nodes = |step: &Step| around(step.old, step.line).chain(around(step.new, step.line));
        round.iter().flat_map(nodes).collect_vec()
    };
    let mut known: FxHashSet<NodeId> = touched(rounds[0]).into_iter().collect();
    let mut sustained = 0;
    for (index, (before, round)) in rounds.iter().tuple_windows().enumerate() {
        let since =
            index.checked_sub(1).and_then(|it| rounds[it].last()).map_or(fresh_since, |it| it.line);
        let made = touched(before).into_iter().filter(|&id| log.nodes.is_born_since(id, since));
        let made: FxHashSet<NodeId> =
            made.chain(before.iter().flat_map(|it| [it.old, it.new])).collect();
        let follows =
            round.iter().any(|step| around(step.old, step.line).any(|id| made.contains(&id)));
        let nodes = touched(round);
        let is_closed =
            nodes.iter().all(|&id| known.contains(&id) || log.nodes.is_born_since(id, fresh_since));
        known.extend(nodes);
        sustained += usize::from(follows && is_closed);
    }
    // A few rounds may be misjudged, where ids wrap round.
    sustained * 4 >= (rounds.len() - 1) * 3
}
