//! Shows that saturation ends, from any e-graph, or finds the cycle that may keep it going.
//!
//! A class can stand in *positions*: as an operand of an operator, or at the top. A rule carries
//! classes from positions on its left to positions on its right, and it makes new classes for the
//! operands that its left does not have. Suppose that positions can be ranked so that carrying never
//! lowers the rank and making always raises it. Then each new class is determined by classes of
//! lower rank, so every rank holds finitely many. Negation is looked through, because the engine
//! pairs each class with its negation and so at most doubles their number.
//!
//! Guards are ignored, except to leave out rules that the subtarget rules out. A `bounded` rule is
//! left out too, since it fires finitely often. Failure does not show that saturation is infinite.

use std::collections::VecDeque;

use itertools::Itertools;
use petgraph::graph::{DiGraph, EdgeIndex, NodeIndex};
use petgraph::visit::EdgeRef;
use rustc_hash::FxHashMap;

use super::eval::Evaluator;
use super::*;
use crate::ir::OpId;
use crate::source::{Diagnostic, Span};

/// How many cycles are reported at most.
const CYCLES: usize = 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Position {
    /// Of two operands that commute, the first stands for both.
    Operand(OpId, usize),
    Top,
}

impl Position {
    pub fn describe(self, rules: &RuleSet) -> String {
        let Position::Operand(op, index) = self else { return "any value".to_owned() };
        let op = &rules.ops[op];
        match op.commutes.filter(|pair| pair.0 == index) {
            Some((_, other)) => format!(
                "operand `{}` or `{}` of `{}`",
                op.params[index].name, op.params[other].name, op.name
            ),
            None => format!("operand `{}` of `{}`", op.params[index].name, op.name),
        }
    }
}

/// The certificate: the rank of each position that the rules mention, in order of position. Any
/// other position has rank 0, and none is above [`Position::Top`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ranks(pub Vec<(Position, u32)>);

/// What a rule does with the class in one position.
#[derive(Clone, Copy, Debug)]
pub struct Step {
    pub from: Position,
    pub to: Position,
    pub rule: RuleId,
    /// The subpattern that stands at `to`.
    pub span: Span,
    /// It puts a new class at `to`, and not the same one.
    pub makes: bool,
}

/// Steps that lead back to their start, perhaps by way of the top. The first one makes a class.
#[derive(Clone, Debug)]
pub struct Cycle(pub Vec<Step>);

/// Checks the rules that the subtarget can use.
pub fn check(rules: &RuleSet, subtarget: &Subtarget) -> Result<Ranks, Vec<Cycle>> {
    let evaluator = Evaluator::new(rules, subtarget);
    let active = rules
        .rules
        .iter_enumerated()
        .filter(|(_, rule)| evaluator.admits(rule.target, rule.guard.as_ref()));
    check_rules(rules, active.map(|(id, _)| id))
}

/// Checks these rules together. A failure has one cycle for each rule at fault, up to a limit.
pub fn check_rules(
    rules: &RuleSet,
    ids: impl IntoIterator<Item = RuleId>,
) -> Result<Ranks, Vec<Cycle>> {
    let mut flow = Flow::new(rules);
    let counts = |rule: &Rule| rule.bound.is_none() && !rule.greedy_only;
    for id in ids.into_iter().filter(|&id| counts(&rules.rules[id])) {
        let Rule { left, right, kind, .. } = &rules.rules[id];
        flow.add_rule(id, left, right);
        if *kind == RuleKind::Equality {
            flow.add_rule(id, right, left);
        }
    }
    flow.rank()
}

/// A subpattern without the negations around it, and where it stands.
#[derive(Clone, Copy)]
struct Occurrence<'p> {
    pattern: &'p Pattern,
    position: Position,
}

struct Flow<'a> {
    rules: &'a RuleSet,
    negation: Option<OpId>,
    /// An edge without a step leads to the top.
    graph: DiGraph<Position, Option<Step>>,
    nodes: FxHashMap<Position, NodeIndex>,
    top: NodeIndex,
}

impl<'a> Flow<'a> {
    fn new(rules: &'a RuleSet) -> Self {
        let mut graph = DiGraph::new();
        let top = graph.add_node(Position::Top);
        Flow {
            rules,
            negation: rules.negation(),
            graph,
            nodes: FxHashMap::from_iter([(Position::Top, top)]),
            top,
        }
    }

    fn node(&mut self, position: Position) -> NodeIndex {
        *self.nodes.entry(position).or_insert_with(|| {
            let node = self.graph.add_node(position);
            self.graph.add_edge(node, self.top, None);
            node
        })
    }

    /// Every subpattern, with the variables that name it or a negation of it.
    fn occurrences<'p>(&self, side: &'p Pattern) -> (Vec<Occurrence<'p>>, Vec<(VarId, Position)>) {
        let (mut found, mut variables, mut pending) =
            (Vec::new(), Vec::new(), vec![(side, Position::Top)]);
        while let Some((pattern, position)) = pending.pop() {
            match &pattern.kind {
                PatternKind::Variable(variable, _) => variables.push((*variable, position)),
                PatternKind::Apply(Application { op, operands, name, .. }) => {
                    variables.extend(name.map(|name| (name, position)));
                    if Some(*op) == self.negation {
                        pending.push((&operands[0], position));
                        continue;
                    }
                    let commutes = self.rules.ops[*op].commutes;
                    let first = |index| {
                        commutes.filter(|pair| pair.1 == index).map_or(index, |pair| pair.0)
                    };
                    pending.extend(
                        operands
                            .iter()
                            .enumerate()
                            .map(|(index, it)| (it, Position::Operand(*op, first(index)))),
                    );
                }
                _ => {}
            }
            found.push(Occurrence { pattern, position });
        }
        (found, variables)
    }

    fn add_rule(&mut self, rule: RuleId, left: &Pattern, right: &Pattern) {
        let (matched, bound) = self.occurrences(left);
        for Occurrence { pattern, position: to } in self.occurrences(right).0 {
            let read = pattern.variables().collect_vec();
            // There are finitely many subpatterns without variables, so they can have any rank.
            if to == Position::Top || read.is_empty() {
                continue;
            }
            let repeats = matched.iter().filter(|it| it.pattern.is_built_again_by(pattern));
            let mut sources = repeats.map(|it| it.position).collect_vec();
            let makes = sources.is_empty() && !matches!(pattern.kind, PatternKind::Variable(..));
            if sources.is_empty() {
                sources.extend(
                    bound.iter().filter(|(variable, _)| read.contains(variable)).map(|(_, at)| *at),
                );
            }
            for from in sources {
                let (source, sink) = (self.node(from), self.node(to));
                self.graph.add_edge(
                    source,
                    sink,
                    Some(Step { from, to, rule, span: pattern.span, makes }),
                );
            }
        }
    }

    fn rank(&self) -> Result<Ranks, Vec<Cycle>> {
        let graph = &self.graph;
        let groups = petgraph::algo::kosaraju_scc(graph);
        let mut group_of = vec![0; graph.node_count()];
        for (group, nodes) in groups.iter().enumerate() {
            nodes.iter().for_each(|node| group_of[node.index()] = group);
        }
        let group = |node: NodeIndex| group_of[node.index()];
        let making = graph
            .edge_references()
            .filter_map(|edge| Some((edge, edge.weight().filter(|it| it.makes)?)));
        let faults = making.filter(|(edge, _)| group(edge.source()) == group(edge.target()));
        let faults = faults.unique_by(|(_, step)| self.rules.rules[step.rule].span).take(CYCLES);
        let cycles = faults.map(|(edge, _)| self.cycle_through(edge.id())).collect_vec();
        if !cycles.is_empty() {
            return Err(cycles);
        }
        // The groups come with each after all that it leads to.
        let mut ranks = vec![0; groups.len()];
        for edge in groups.iter().rev().flatten().flat_map(|&node| graph.edges(node)) {
            let least = ranks[group(edge.source())]
                + u32::from(edge.weight().is_some_and(|step| step.makes));
            ranks[group(edge.target())] = least.max(ranks[group(edge.target())]);
        }
        Ok(Ranks(
            graph.node_indices().map(|node| (graph[node], ranks[group(node)])).sorted().collect(),
        ))
    }

    /// The shortest cycle through an edge that is on one.
    fn cycle_through(&self, first: EdgeIndex) -> Cycle {
        let (end, start) = self.graph.edge_endpoints(first).expect("the edge is in the graph");
        let mut reached_by = FxHashMap::from_iter([(start, (end, first))]);
        let mut pending = VecDeque::from([start]);
        while let Some(node) = pending.pop_front() {
            for edge in self.graph.edges(node) {
                reached_by.entry(edge.target()).or_insert_with(|| {
                    pending.push_back(edge.target());
                    (node, edge.id())
                });
            }
        }
        let backwards = std::iter::successors(Some(reached_by[&end]), |&(node, edge)| {
            (edge != first).then(|| reached_by[&node])
        });
        let mut steps = backwards.filter_map(|(_, edge)| self.graph[edge]).collect_vec();
        steps.reverse();
        Cycle(steps)
    }
}

impl Cycle {
    /// The error, placed at the rule of the cycle that was declared last.
    pub fn diagnostic(&self, rules: &RuleSet) -> Diagnostic {
        let latest = self.0.iter().rev().max_by_key(|step| step.rule).expect("a cycle has a step");
        let culprit = &rules.rules[latest.rule];
        let mut problem = Diagnostic::error(
            latest.span,
            format!("rule `{}` may keep the e-graph growing without end", culprit.name),
        );
        for (number, step) in (1..).zip(&self.0) {
            let (name, from, to) =
                (rules.rules[step.rule].name, step.from.describe(rules), step.to.describe(rules));
            let deed = if step.makes {
                format!("makes a new {to} from {from}")
            } else {
                format!("carries {from} to {to}")
            };
            let (order, again) = match (self.0.len(), number == self.0.len()) {
                (1, _) => (String::new(), ", again and again"),
                (_, true) => (format!("{number}. "), ", and so back to 1"),
                _ => (format!("{number}. "), ""),
            };
            problem = problem.label(step.span, format!("{order}`{name}` {deed}{again}"));
        }
        let times = limits::DEFAULT_BOUND;
        problem.help(format!("write `bounded rule {}`, to let it fire at most {times} times from each input instruction", culprit.name))
    }
}
