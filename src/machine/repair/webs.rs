//! Finds the values whose encoding repair may change.
//!
//! A value matters if some instruction reads it, at once or after moves. Values that meet at a move
//! or a join form a web. If any read takes its value for something that it is not, even when moves
//! are taken to keep every bit, then what the program means is unclear, and the web is frozen.

use index_vec::{IndexVec, index_vec};
use petgraph::unionfind::UnionFind;

use super::forms::{EncodingId, Encodings};
use crate::ir::InstId;
use crate::machine::Code;
use crate::machine::flow::{Def, Hand, NodeId, UNDEFINED, Usage};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    /// Nothing reads it.
    Dead,
    /// It is not fragile, or is the same in both encodings.
    Plain,
    Frozen,
    Free(EncodingId),
}

pub fn classify(code: &Code, encodings: &Encodings) -> IndexVec<NodeId, Status> {
    let (values, facts) = (code.values(), code.facts());
    let status = |node| {
        let encoding = encodings.list.position(|encoding| facts.sometimes(node, encoding.flows));
        encoding.map_or(Status::Plain, Status::Free)
    };
    let mut statuses = index_vec![Status::Dead; values.nodes.len()];
    let (mut pending, mut misread) = (Vec::new(), Vec::new());
    for inst in code.function.insts.indices() {
        for (index, operand) in code.operand_range(inst).enumerate() {
            if values.usage(operand) == Usage::Read {
                let wanted = encodings
                    .of_operand(code, inst, index)
                    .filter(|_| has_declared_widths(code, inst))
                    .map(|id| &encodings.list[id]);
                let fits =
                    |node| wanted.is_some_and(|it| facts.always(node, it.flows | it.neutral));
                misread.extend(values.parts(operand).iter().filter(|&&node| !fits(node)));
                pending.extend(values.parts(operand));
            }
        }
    }

    let mut webs = UnionFind::<usize>::new(values.nodes.len());
    while let Some(node) = pending.pop() {
        if statuses[node] != Status::Dead || node == UNDEFINED {
            continue;
        }
        statuses[node] = status(node);
        let info = &values.nodes[node];
        let in_memory =
            info.unit.is_none() && matches!(info.def, Def::Joined | Def::Handed(_, Hand::Spilled));
        if !in_memory && info.unit.and_then(|unit| encodings.number(unit)).is_none() {
            misread.push(node);
        }
        for &input in
            values.inputs(node).iter().filter(|_| !matches!(info.def, Def::Computed { .. }))
        {
            pending.push(input);
            if status(input) != Status::Plain {
                webs.union(node.index(), input.index());
            }
        }
    }

    let mut frozen = vec![false; values.nodes.len()];
    misread.into_iter().for_each(|node: NodeId| frozen[webs.find_mut(node.index())] = true);
    for (node, status) in statuses.iter_mut_enumerated() {
        if matches!(status, Status::Free(_)) && frozen[webs.find_mut(node.index())] {
            *status = Status::Frozen;
        }
    }
    statuses
}

/// Code that llc would refuse may have a pair where one register is declared.
fn has_declared_widths(code: &Code, inst: InstId) -> bool {
    let mut operands = code.function.operands_of(inst).iter().enumerate();
    operands.all(|(index, operand)| {
        let declared = code.operand_type(inst, index).map(|ty| usize::from(ty.lane_count()));
        declared
            .zip(code.physical(operand))
            .is_none_or(|(width, register)| width == register.units.len())
    })
}
