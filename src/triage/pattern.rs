//! Writes the two sides of a step as patterns, with variables for what the step leaves alone.

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::log::Step;
use super::nodes::{Nodes, Seen};
use crate::formats::trace::{NodeId, TracedOperand};
use crate::ir::{Constant, Type};
use crate::lang::Literal;

/// How deep below its root a step is followed.
const DEPTH: u8 = 4;
/// A node with more operands than this is not followed, unless it is a root.
const WIDEST: usize = 8;

pub struct Writer<'a> {
    nodes: &'a Nodes,
    /// Nodes made after this line are written out. Older ones only if they lead to a variable.
    fresh_since: u64,
    /// A node keeps its variable from step to step.
    variables: FxHashMap<NodeId, usize>,
    /// Constants are left out.
    is_outline: bool,
}

/// One side of a step.
struct Side {
    line: u64,
    /// The nodes that both sides reach.
    shared: FxHashSet<NodeId>,
    /// How many nodes have been written out.
    size: usize,
}

impl Nodes {
    /// The leaf that a node is, or that every lane of it is.
    pub fn leaf<'a>(&'a self, operand: TracedOperand<'a>, line: u64) -> Option<TracedOperand<'a>> {
        let TracedOperand::Node(id) = operand else { return Some(operand) };
        let Seen { node, operands } = self.at(id, line)?;
        let is_splat =
            matches!(node.opcode(), "BUILD_VECTOR" | "splat_vector") && operands.iter().all_equal();
        let lane =
            operands.first().filter(|it| is_splat && matches!(it, TracedOperand::Leaf { .. }));
        node.as_leaf().or(lane.copied())
    }
}

impl<'a> Writer<'a> {
    pub fn new(nodes: &'a Nodes, fresh_since: u64) -> Writer<'a> {
        Writer { nodes, fresh_since, variables: FxHashMap::default(), is_outline: false }
    }

    pub fn step(&mut self, step: &Step) -> [String; 2] {
        self.sides(step).map(|(text, _)| text)
    }

    /// The step without its constants, which may differ from round to round.
    pub fn outline(mut self, step: &Step) -> [String; 2] {
        self.is_outline = true;
        self.step(step)
    }

    /// How many more nodes these steps make than they replace.
    pub fn growth(mut self, steps: &[Step]) -> usize {
        let sizes = steps.iter().map(|step| self.sides(step).map(|(_, size)| size));
        let (old, new) = sizes.fold((0, 0), |sum, [old, new]| (sum.0 + old, sum.1 + new));
        new.saturating_sub(old)
    }

    fn sides(&mut self, step: &Step) -> [(String, usize); 2] {
        let [old, new] = [step.old, step.new].map(|root| self.reach(root, step.line));
        let shared: FxHashSet<NodeId> =
            old.intersection(&new).copied().filter(|&id| id != step.old).collect();
        [step.old, step.new].map(|root| {
            let mut side = Side { line: step.line, shared: shared.clone(), size: 0 };
            (self.write(TracedOperand::Node(root), None, DEPTH, &mut side), side.size)
        })
    }

    /// A node that is written out where it stands, if it is to be.
    fn open(&self, id: NodeId, line: u64, depth: u8) -> Option<Seen<'a>> {
        let is_plain =
            |seen: &Seen| seen.node.ty() != Type::OPAQUE && seen.operands.len() <= WIDEST;
        self.nodes.at(id, line).filter(|seen| depth == DEPTH || (depth > 0 && is_plain(seen)))
    }

    fn reach(&self, root: NodeId, line: u64) -> FxHashSet<NodeId> {
        let (mut reached, mut level) = (FxHashSet::from_iter([root]), vec![root]);
        for depth in (1..=DEPTH).rev() {
            let operands = level
                .iter()
                .filter_map(|&id| self.open(id, line, depth))
                .flat_map(|seen| seen.operands);
            let ids = operands
                .filter_map(|it| if let TracedOperand::Node(id) = it { Some(id) } else { None });
            level = ids.filter(|&id| reached.insert(id)).collect();
        }
        reached
    }

    fn leads_to_shared(&self, id: NodeId, depth: u8, side: &Side) -> bool {
        let leads = |operand: &TracedOperand| matches!(*operand, TracedOperand::Node(id) if self.leads_to_shared(id, depth - 1, side));
        side.shared.contains(&id)
            || self.open(id, side.line, depth).is_some_and(|seen| seen.operands.iter().any(leads))
    }

    /// `outer` is the type of the user. A node's own is written if it differs.
    fn write(
        &mut self,
        operand: TracedOperand<'a>,
        outer: Option<&str>,
        depth: u8,
        side: &mut Side,
    ) -> String {
        let id = match self.nodes.leaf(operand, side.line).unwrap_or(operand) {
            TracedOperand::Leaf { .. } if self.is_outline => return String::new(),
            TracedOperand::Leaf { value: Some(lane), ty, .. } => {
                return Literal(&Constant::Splat(lane), ty.element).to_string();
            }
            TracedOperand::Leaf { text, .. } => return text.to_owned(),
            TracedOperand::Node(id) => id,
        };
        let matters = depth == DEPTH
            || self.nodes.is_born_since(id, self.fresh_since)
            || self.leads_to_shared(id, depth, side);
        let seen =
            self.open(id, side.line, depth).filter(|_| matters && !side.shared.contains(&id));
        let Some(Seen { node, mut operands }) = seen else { return self.variable(id) };
        side.size += 1;
        if node.ty() == Type::OPAQUE {
            // The details of a load or a store have commas in them, and read as operands.
            operands.retain(|it| !matches!(it, TracedOperand::Leaf { value: None, .. }));
        }
        let mut head = node.opcode().to_owned();
        head.extend(node.condition().map(|condition| format!("_{condition}")));
        head.extend((outer != Some(node.types())).then(|| format!(":{}", node.types())));
        head.extend((!node.flags().is_empty()).then(|| format!(" {}", node.flags())));
        let operands = operands
            .into_iter()
            .map(|it| self.write(it, Some(node.types()), depth - 1, side))
            .join(", ");
        format!("({})", format!("{head} {operands}").trim_end())
    }

    fn variable(&mut self, id: NodeId) -> String {
        let next = self.variables.len();
        let number = *self.variables.entry(id).or_insert(next);
        let letter = char::from(b'a' + (number % 26) as u8);
        if number < 26 { format!("${letter}") } else { format!("${letter}{}", number / 26) }
    }
}
