//! What a log has said of each node, and when.
//!
//! A log need not print a node before it reads it: `-debug-only=dagcombine` prints one only when it
//! is visited. Nor does it print the users of a node again when that is replaced.

use rustc_hash::FxHashMap;

use crate::formats::trace::{Event, NodeId, TracedNode, TracedOperand};

/// A node is forgotten once one or two times this many others have been mentioned since it was.
const REMEMBERED: usize = 1 << 15;
/// LLVM counts nodes in 16 bits.
const IDS: NodeId = 1 << 16;
/// The ids between those of two new replacements are taken to be new, if there are no more than this.
const MOST_MADE: NodeId = 256;
/// An id that has gone unmentioned for this many lines may have been given out again.
const STALE: u64 = 10_000;
/// How many replacements in a row an operand is followed through.
const MOST_REPLACEMENTS: usize = 64;

#[derive(Default)]
struct Entry {
    /// Each with its line, in order.
    printings: Vec<(u64, String)>,
    replacements: Vec<(u64, NodeId)>,
    /// The line at which it was made, or 0 if it may be as old as the DAG.
    born: u64,
    mentioned: u64,
    visited: u64,
}

#[derive(Default)]
pub struct Nodes {
    /// If not, only the last printing and replacement of each node are kept.
    pub keeps_history: bool,
    recent: FxHashMap<NodeId, Entry>,
    older: FxHashMap<NodeId, Entry>,
    /// The last replacement that was a new node.
    newest: Option<NodeId>,
    /// How many more such replacements had an id just ahead of the last than had not.
    orderliness: i64,
}

/// A node as it was at some line.
pub struct Seen<'a> {
    pub node: TracedNode<'a>,
    pub operands: Vec<TracedOperand<'a>>,
}

impl Nodes {
    pub fn note(&mut self, event: Event, node: &TracedNode, line: u64) {
        let id = node.id();
        match event {
            Event::Created => self.entry(id).born = line,
            Event::Into | Event::With if self.is_unfamiliar(id, line) => {
                self.made_with(node, line).into_iter().for_each(|id| self.entry(id).born = line);
            }
            _ => {}
        }
        node.references().chain([id]).for_each(|id| self.entry(id).mentioned = line);
        let keeps_history = self.keeps_history;
        let printings = &mut self.entry(id).printings;
        match printings.last_mut() {
            Some((at, text)) if !keeps_history => {
                *at = line;
                text.replace_range(.., node.text());
            }
            _ => printings.push((line, node.text().to_owned())),
        }
    }

    /// Gives the line of the visit before, or 0.
    pub fn visit(&mut self, id: NodeId, line: u64) -> u64 {
        std::mem::replace(&mut self.entry(id).visited, line)
    }

    pub fn replace(&mut self, old: NodeId, new: NodeId, line: u64) {
        let kept = if self.keeps_history { usize::MAX } else { 0 };
        let replacements = &mut self.entry(old).replacements;
        replacements.truncate(kept);
        replacements.push((line, new));
    }

    pub fn is_born_since(&self, id: NodeId, line: u64) -> bool {
        self.get(id).is_some_and(|entry| entry.born > line)
    }

    /// The node as last printed by this line, or else as first printed after it. Operands that
    /// were replaced between the printing and the line are those that replaced them.
    pub fn at(&self, id: NodeId, line: u64) -> Option<Seen<'_>> {
        let entry = self.get(id)?;
        let next = entry.printings.partition_point(|&(at, _)| at <= line);
        // What was printed before the node was made is about another with the same id.
        let is_own = |&&(at, _): &&(u64, String)| at >= entry.born || line < entry.born;
        let earlier = entry.printings[..next].last().filter(is_own);
        let (printed, text) = earlier.or(entry.printings.get(next))?;
        let node = TracedNode::parse(text)?;
        let current = |operand| match operand {
            TracedOperand::Node(id) => TracedOperand::Node(self.current(id, *printed, line)),
            leaf => leaf,
        };
        Some(Seen { operands: node.operands().map(current).collect(), node })
    }

    fn current(&self, id: NodeId, since: u64, until: u64) -> NodeId {
        let replaced = |&(since, id): &(u64, NodeId)| {
            let replacements = &self.get(id)?.replacements;
            let next = replacements.get(replacements.partition_point(|&(at, _)| at <= since));
            next.copied().filter(|&(at, _)| at < until)
        };
        let chain = std::iter::successors(Some((since, id)), replaced);
        chain.take(MOST_REPLACEMENTS).last().map_or(id, |(_, id)| id)
    }

    fn is_unfamiliar(&self, id: NodeId, line: u64) -> bool {
        self.get(id).is_none_or(|entry| entry.mentioned == 0 || entry.mentioned + STALE < line)
    }

    /// The nodes that were made along with a new replacement, in a log that does not say.
    fn made_with(&mut self, node: &TracedNode, line: u64) -> Vec<NodeId> {
        let id = node.id();
        let Some(last) = self.newest.replace(id) else { return vec![id] };
        let wrap = |count: NodeId| if id.max(last) < IDS { count % IDS } else { count };
        let ahead = |id: NodeId| wrap(id.wrapping_sub(last));
        let is_orderly = ahead(id) < IDS / 2;
        self.orderliness += if is_orderly { 1 } else { -1 };
        // Where ids say nothing of age, all that comes to light with a replacement counts as new.
        let is_new = |&other: &NodeId| match self.orderliness {
            ..0 => self.is_unfamiliar(other, line),
            _ => is_orderly && (1..ahead(id)).contains(&ahead(other)),
        };
        let between =
            (1..ahead(id)).take_while(|_| ahead(id) <= MOST_MADE && self.orderliness >= 0);
        let between = between.map(|count| wrap(last.wrapping_add(count)));
        let all = node.references().filter(is_new).chain(between);
        all.filter(|&other| self.is_unfamiliar(other, line)).chain([id]).collect()
    }

    fn get(&self, id: NodeId) -> Option<&Entry> {
        self.recent.get(&id).or_else(|| self.older.get(&id))
    }

    fn entry(&mut self, id: NodeId) -> &mut Entry {
        if self.recent.len() >= REMEMBERED && !self.keeps_history {
            std::mem::swap(&mut self.recent, &mut self.older);
            self.recent.clear();
        }
        self.recent.entry(id).or_insert_with(|| self.older.remove(&id).unwrap_or_default())
    }
}
