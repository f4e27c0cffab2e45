//! SelectionDAG dumps: alone, in a `-debug` log, or in a "Cannot select" error.
//!
//! Each printed DAG is a function of one block. The stages of one block are separate functions,
//! and the lines of the combiner's trace between them are left alone.

mod leaf;
mod node;
mod read;
pub mod trace;
mod write;

use std::ops::Range;

use rustc_hash::FxHashMap;

use self::node::Node;
use super::{Dump, Patch};
use crate::ir::{Edits, Function};
use crate::source::{Diagnostic, FileId, Span};

const HEADER: &str = "SelectionDAG has ";
const SELECTION_ERROR: &str = "Cannot select: ";

pub struct Dags<'a> {
    file: FileId,
    text: &'a str,
    dags: Vec<Dag>,
}

#[derive(Default)]
struct Dag {
    /// The `function:block` in the title, if there is one.
    name: Option<Range<usize>>,
    /// The N of `SelectionDAG has N nodes:`.
    count: Option<Range<usize>>,
    /// The text of each node, without its indentation.
    nodes: Vec<Range<usize>>,
}

impl<'a> Dags<'a> {
    pub fn open(file: FileId, text: &'a str) -> Result<Self, Diagnostic> {
        let mut dags = Dags { file, text, dags: Vec::new() };
        dags.scan();
        dags.dags.retain(|dag| !dag.nodes.is_empty());
        if dags.dags.is_empty() && !text.trim_start_matches('\u{feff}').trim().is_empty() {
            let error = Diagnostic::error(Span::new(file, 0..0), "there is no SelectionDAG here");
            return Err(error.help("a node looks like `t3: f32 = fadd t1, t2`"));
        }
        Ok(dags)
    }

    fn scan(&mut self) {
        let text = self.text;
        let has_headers = text.contains(HEADER);
        let (mut is_open, mut title) = (false, "");
        let mut defined = FxHashMap::default();
        for line in text
            .trim_start_matches('\u{feff}')
            .lines()
            .map(str::trim)
            .filter(|l| !matches!(*l, "" | "..."))
        {
            let after_error = line.split_once(SELECTION_ERROR).map(|(_, node)| node);
            let node = Node::parse(after_error.unwrap_or(line));
            // Where no header parts two DAGs, an id that gets a second meaning does.
            let is_reused = |node: &Node| {
                !has_headers && defined.get(node.id).is_some_and(|first| *first != node.text)
            };
            let starts = node.as_ref().is_some_and(|node| {
                after_error.is_some() || is_reused(node) || !(is_open || has_headers)
            });
            let count = line.strip_prefix(HEADER).and_then(|rest| rest.split(' ').next());
            if starts || count.is_some() {
                let name = title.strip_suffix('\'').and_then(|title| title.split_once('\''));
                let name = name.map(|(_, name)| range_in(text, name.trim_end_matches(':')));
                self.dags.push(Dag {
                    name,
                    count: count.map(|count| range_in(text, count)),
                    nodes: Vec::new(),
                });
                defined = FxHashMap::default();
            }
            is_open = starts || count.is_some() || (is_open && node.is_some());
            if let (Some(node), Some(dag), true) = (node, self.dags.last_mut(), is_open) {
                dag.nodes.push(range_in(text, node.text));
                defined.extend((!has_headers).then_some((node.id, node.text)));
            }
            title = line;
        }
    }

    fn span(&self, part: &str) -> Span {
        Span::new(self.file, range_in(self.text, part))
    }

    fn node(&self, range: Range<usize>) -> Option<Node<'a>> {
        Node::parse(&self.text[range])
    }
}

/// Where `part`, which is a slice of `text`, lies in it.
fn range_in(text: &str, part: &str) -> Range<usize> {
    let start = part.as_ptr().addr() - text.as_ptr().addr();
    start..start + part.len()
}

impl Dump for Dags<'_> {
    fn function_count(&self) -> usize {
        self.dags.len()
    }

    fn read(&self, index: usize) -> Result<Function, Diagnostic> {
        read::function(self, &self.dags[index])
    }

    fn write(&self, index: usize, function: &Function, edits: &Edits) -> Patch {
        write::patch(self, &self.dags[index], function, edits)
    }
}
