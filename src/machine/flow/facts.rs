//! Finds the flows that each value may be in.
//!
//! A fact is the exact set of flows that one definition is in, and a node holds a fact for each
//! kind of definition that reaches it. That answers "may" and "must" for any union of flows. Facts
//! only accumulate, so the worklist empties.

use index_vec::{IndexVec, index_vec};
use smallvec::SmallVec;

use super::{Def, Hand, NodeId, UNDEFINED, Values};
use crate::lang::FlowId;
use crate::machine::Code;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct FlowSet(u64);

impl FlowSet {
    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub fn intersects(self, other: FlowSet) -> bool {
        self.0 & other.0 != 0
    }
}

impl std::ops::BitOr for FlowSet {
    type Output = FlowSet;

    fn bitor(self, other: FlowSet) -> FlowSet {
        FlowSet(self.0 | other.0)
    }
}

impl FromIterator<FlowId> for FlowSet {
    fn from_iter<I: IntoIterator<Item = FlowId>>(flows: I) -> FlowSet {
        FlowSet(flows.into_iter().fold(0, |set, flow| set | 1 << flow.raw()))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Fact {
    pub flows: FlowSet,
    /// A copy, a select or a spill lies between the definition and here.
    pub moved: bool,
}

/// A fact, with one way in which it comes about.
#[derive(Clone, Copy, Debug)]
pub struct Held {
    pub fact: Fact,
    pub origin: NodeId,
    /// The first and the last node that a move made. They are undefined if there is none.
    pub moves: [NodeId; 2],
}

pub struct Facts {
    held: IndexVec<NodeId, SmallVec<[Held; 1]>>,
}

impl Facts {
    pub fn new(code: &Code, values: &Values) -> Facts {
        let mut facts = Facts { held: index_vec![SmallVec::new(); values.nodes.len()] };
        let mut users = Vec::new();
        let mut pending = std::collections::VecDeque::new();
        for (node, info) in values.nodes.iter_enumerated() {
            let inputs = values.inputs(node).iter().filter(|&&input| input != UNDEFINED);
            let before = users.len();
            users.extend(inputs.map(|&input| (input, node)));
            let flows = match info.def {
                Def::Entry => code.model.entry_flows(),
                Def::Clobbered(_) => FlowSet::default(),
                Def::Computed { inst, operand, .. } if users.len() == before => {
                    code.flows_of(inst, operand.into())
                }
                _ => continue,
            };
            let held =
                Held { fact: Fact { flows, moved: false }, origin: node, moves: [UNDEFINED; 2] };
            facts.held[node].push(held);
            pending.push_back((node, held));
        }
        users.sort_unstable();
        while let Some((node, held)) = pending.pop_front() {
            let first = users.partition_point(|&(input, _)| input < node);
            for &(_, user) in users[first..].iter().take_while(|&&(input, _)| input == node) {
                let passed = pass(code, values, held, user);
                if facts.held[user].iter().all(|known| known.fact != passed.fact) {
                    facts.held[user].push(passed);
                    pending.push_back((user, passed));
                }
            }
        }
        facts
    }

    pub fn of(&self, node: NodeId) -> &[Held] {
        &self.held[node]
    }

    /// Whether every definition that reaches the node is in one of the flows.
    pub fn always(&self, node: NodeId, flows: FlowSet) -> bool {
        self.of(node).iter().all(|held| held.fact.flows.intersects(flows))
    }

    pub fn sometimes(&self, node: NodeId, flows: FlowSet) -> bool {
        self.of(node).iter().any(|held| held.fact.flows.intersects(flows))
    }
}

/// What a fact about an input of `user` says about `user`.
fn pass(code: &Code, values: &Values, held: Held, user: NodeId) -> Held {
    match values.nodes[user].def {
        Def::Computed { inst, operand, .. } => {
            let kept = FlowSet(held.fact.flows.0 & code.opcode(inst).through.0);
            let flows = kept | code.flows_of(inst, operand.into());
            Held { fact: Fact { flows, moved: false }, origin: user, moves: [UNDEFINED; 2] }
        }
        Def::Handed(_, hand) if hand != Hand::Renamed => Held {
            fact: Fact { moved: true, ..held.fact },
            moves: [if held.fact.moved { held.moves[0] } else { user }, user],
            ..held
        },
        _ => held,
    }
}
