//! Reads a log as a stream, and keeps its last steps.
//!
//! Only the end of a log is studied closely. Text is held back until enough follows it to show that
//! it is not the end, and then only counts and the latest state of each node are kept from it.

use std::collections::VecDeque;
use std::hash::BuildHasher;
use std::io::{self, Read};

use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashSet};

use super::nodes::Nodes;
use super::{Triage, Verdict};
use crate::formats::trace::{Event, NodeId, TraceLine, TracedNode};

/// The most steps that a cycle can have.
pub const LONGEST_CYCLE: usize = 256;
/// The end of a log is this many chunks. A line that is longer than one is ignored.
const CHUNK: u64 = 1 << 20;
const TAIL: usize = 4;
/// How many visits in a row must be to nodes that were visited since the last step.
const SPINNING: u64 = 200;
/// How many of those nodes are shown.
const MOST_SHOWN: usize = 8;

#[derive(Clone, Debug)]
pub struct Step {
    /// The line of the new node.
    pub line: u64,
    pub old: NodeId,
    pub new: NodeId,
    /// A hash of the opcodes, types and flags of the two.
    pub shape: u64,
    /// How many visits came before it.
    pub visits: u64,
}

/// How many steps in a row had the shape of the one a period earlier, and where that one began.
#[derive(Clone, Copy, Debug, Default)]
pub struct Run {
    pub steps: u64,
    pub from_line: u64,
}

#[derive(Default)]
pub struct Log {
    pub lines: u64,
    pub visits: u64,
    pub replacements: u64,
    pub has_dumps: bool,
    pub nodes: Nodes,
    /// The last steps of the last stage, in full.
    pub steps: Vec<Step>,
    /// The shapes and lines of the steps before those, latest first, and a run for each period.
    earlier: VecDeque<(u64, u64)>,
    pub runs: Vec<Run>,
    is_at_end: bool,
    visited: Option<(NodeId, u64)>,
    replacing: Option<(NodeId, u64)>,
    /// The latest visits, if they are all to nodes already visited since the last step.
    revisited: VecDeque<(NodeId, u64)>,
    revisits: u64,
    last_step: u64,
}

impl Log {
    pub fn read(mut stream: impl Read) -> io::Result<Log> {
        let (mut log, mut held, mut rest) = (Log::default(), VecDeque::new(), Vec::new());
        loop {
            let mut chunk = std::mem::take(&mut rest);
            let is_last = (stream.by_ref().take(CHUNK).read_to_end(&mut chunk)? as u64) < CHUNK;
            if !is_last {
                let whole_lines = memchr::memrchr(b'\n', &chunk).map_or(0, |end| end + 1);
                rest = chunk.split_off(whole_lines);
                rest.truncate(if whole_lines == 0 { 0 } else { rest.len() });
            }
            held.push_back(chunk);
            if is_last {
                break;
            }
            if held.len() > TAIL {
                log.chunk(&held.pop_front().unwrap_or_default());
            }
        }
        (log.is_at_end, log.nodes.keeps_history) = (true, true);
        held.iter().for_each(|chunk| log.chunk(chunk));
        Ok(log)
    }

    fn chunk(&mut self, bytes: &[u8]) {
        for line in String::from_utf8_lossy(bytes).lines() {
            self.lines += 1;
            match TraceLine::parse(line) {
                Some(TraceLine::Node(event, node)) => self.node(event, &node),
                Some(TraceLine::Dump) => self.start_stage(),
                None => {}
            }
        }
    }

    fn start_stage(&mut self) {
        let Log { lines, visits, replacements, is_at_end, .. } = *self;
        *self = Log { lines, visits, replacements, is_at_end, has_dumps: true, ..Log::default() };
        self.nodes.keeps_history = is_at_end;
    }

    fn node(&mut self, event: Event, node: &TracedNode) {
        self.nodes.note(event, node, self.lines);
        let head =
            || (node.id(), FxBuildHasher.hash_one((node.opcode(), node.types(), node.flags())));
        match event {
            Event::Visited => {
                (self.visited, self.replacing) = (Some(head()), None);
                self.visit(node.id());
            }
            Event::Replacing => self.replacing = Some(head()),
            Event::Into | Event::With => {
                let old =
                    if event == Event::Into { &mut self.visited } else { &mut self.replacing };
                if let Some(old) = old.take() {
                    self.step(old, head());
                }
            }
            Event::Created | Event::Mentioned => {}
        }
    }

    fn visit(&mut self, id: NodeId) {
        self.visits += 1;
        if self.nodes.visit(id, self.lines) > self.last_step {
            self.revisits += 1;
            self.revisited.push_front((id, self.lines));
            self.revisited.truncate(SPINNING as usize);
        } else {
            self.revisits = 0;
        }
    }

    fn step(&mut self, (old, from): (NodeId, u64), (new, to): (NodeId, u64)) {
        let (line, shape) = (self.lines, FxBuildHasher.hash_one((from, to)));
        (self.replacements, self.last_step, self.revisits) = (self.replacements + 1, line, 0);
        self.nodes.replace(old, new, line);
        if self.is_at_end {
            return self.steps.push(Step { line, old, new, shape, visits: self.visits });
        }
        self.runs.resize(self.earlier.len(), Run::default());
        for (run, &(earlier, from_line)) in self.runs.iter_mut().zip(&self.earlier) {
            run.from_line = if run.steps == 0 { from_line } else { run.from_line };
            run.steps = if earlier == shape { run.steps + 1 } else { 0 };
        }
        self.earlier.push_front((shape, line));
        self.earlier.truncate(LONGEST_CYCLE);
    }

    /// If the log ends in visits that change nothing that it prints: how many, and to which nodes.
    pub fn spinning(&self) -> Option<(u64, Vec<super::Step>)> {
        let distinct: FxHashSet<NodeId> = self.revisited.iter().map(|&(id, _)| id).collect();
        if self.revisits < SPINNING || distinct.len() * 3 > self.revisited.len() {
            return None;
        }
        let shown = self
            .revisited
            .iter()
            .skip(1)
            .unique_by(|(id, _)| id)
            .take(MOST_SHOWN)
            .sorted_by_key(|(_, line)| line);
        let step = |&(id, line): &(NodeId, u64)| {
            let from = self.nodes.at(id, line)?.node.text().to_owned();
            Some(super::Step { line, from, to: None, rules: Vec::new() })
        };
        Some((self.revisits, shown.filter_map(step).collect()))
    }

    pub fn triage(&self, verdict: Verdict, steps: Vec<super::Step>) -> Triage {
        let Log { lines, visits, replacements, .. } = *self;
        Triage { lines, visits, replacements, verdict, steps }
    }
}
