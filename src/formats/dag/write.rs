//! Turns the edits of a DAG into changes of its text.
//!
//! New nodes take the next free numbers. Divergence marks and the count in the header are kept true.

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::node::{Node, reference};
use super::read::is_implied;
use super::{Dag, Dags, leaf};
use crate::formats::{Patch, Spliced};
use crate::ir::{
    Edit, Edits, Function, InstId, NewInst, NewOperand, NewOperandKind, Position, Type, VReg,
};

pub fn patch(dags: &Dags, dag: &Dag, function: &Function, edits: &Edits) -> Patch {
    let nodes = dag.nodes.iter().filter_map(|range| dags.node(range.clone())).collect_vec();
    let ids = function.vregs.iter().filter_map(|vreg| reference(&dags.text[vreg.span.range()]));
    let last = ids.filter_map(|(id, _)| id.strip_prefix('t')?.parse::<u64>().ok()).max();
    let mut writer = Writer {
        dags,
        function,
        edits,
        next_id: last.map_or(0, |last| u128::from(last) + 1),
        divergent: nodes
            .iter()
            .filter(|node| node.divergent == Some(true))
            .map(|node| node.id.to_owned())
            .collect(),
        models: nodes.iter().map(|node| (node.opcode(), node)).collect(),
        patch: Patch::default(),
    };
    edits.list.iter().for_each(|edit| writer.edit(edit));
    let mut patch = writer.patch;
    recount(dags, dag, &mut patch);
    patch
}

struct Writer<'a> {
    dags: &'a Dags<'a>,
    function: &'a Function,
    edits: &'a Edits,
    next_id: u128,
    divergent: FxHashSet<String>,
    /// A node for each opcode, to show its full name and the number of its intrinsic.
    models: FxHashMap<&'a str, &'a Node<'a>>,
    patch: Patch,
}

impl Writer<'_> {
    fn edit(&mut self, edit: &Edit) {
        let range = |inst: InstId| self.function.insts[inst].span.range();
        match edit {
            Edit::Insert(position, new) => {
                let line = self.node(new);
                self.insert(*position, &line);
            }
            Edit::Replace(inst, new) => {
                let line = self.node(new);
                self.patch.replace(range(*inst), line);
            }
            Edit::Remove(inst) => self.patch.remove_line(self.dags.text, range(*inst)),
            // The reads of the last instruction have no text, so a constant there needs a line.
            Edit::SetOperand(inst, index, operand) if range(*inst).is_empty() => {
                let old = NewOperand::copy(self.function, *inst, *index);
                if let Some((kind, rest)) =
                    self.operand(operand).split_once(':').filter(|(id, _)| reference(id).is_none())
                {
                    let (ty, details) = rest.split_at(rest.find('<').unwrap_or(rest.len()));
                    self.insert(
                        Position::Before(*inst),
                        &format!("{}: {ty} = {kind}{details}", self.operand(&old)),
                    );
                }
            }
            Edit::SetOperand(inst, index, operand) => {
                self.patch.replace(
                    self.function.operands_of(*inst)[*index].span.range(),
                    self.operand(operand),
                );
            }
            _ => unreachable!("only machine passes make other edits"),
        }
    }

    /// The order of lines means nothing, so any position but the one ahead of a node is the end.
    fn insert(&mut self, position: Position, line: &str) {
        let text = self.dags.text;
        let spans = || {
            self.function.insts.iter().map(|inst| inst.span).filter(|span| span.start < span.end)
        };
        let anchor = match position {
            Position::Before(inst) => Some(self.function.insts[inst].span.range()),
            _ => None,
        };
        match anchor
            .filter(|at| !at.is_empty() && !text[..at.start].ends_with(super::SELECTION_ERROR))
        {
            Some(anchor) => self.patch.insert_line_before(text, anchor, line),
            None => self.patch.insert_line_after(
                text,
                spans().max().expect("a DAG has a node").range(),
                line,
            ),
        }
    }

    fn node(&mut self, new: &NewInst) -> String {
        let [result, rest @ ..] = &new.operands[..] else { unreachable!("a node has a result") };
        let (id, operands) = (self.operand(result), self.operands(new.opcode.as_str(), rest));
        let origin =
            new.origin.and_then(|origin| self.dags.node(self.function.insts[origin].span.range()));
        let name =
            self.models.get(new.opcode.as_str()).map_or(new.opcode.as_str(), |model| model.name);
        let mut words = vec![name];
        new.flags.back_end_words().for_each(|flag| words.push(flag));
        words.extend(
            origin
                .iter()
                .flat_map(|origin| &origin.markers)
                .filter(|marker| marker.starts_with("[ORD=")),
        );
        if operands
            .iter()
            .filter_map(|operand| reference(operand))
            .any(|(id, _)| self.divergent.contains(id))
        {
            self.divergent.insert(id.clone());
            words.push("# D:1");
        }
        let (operands, location) =
            (operands.join(", "), origin.as_ref().map_or("", |origin| origin.location));
        words.extend((!operands.is_empty()).then_some(operands.as_str()));
        format!("{id}: {} = {}{location}", self.ty(result), words.join(" "))
    }

    /// The operands in the order of the text, with those that reading left out.
    fn operands(&self, opcode: &str, operands: &[NewOperand]) -> Vec<String> {
        let mut texts = operands.iter().map(|operand| self.operand(operand)).collect_vec();
        if matches!(operands.first().map(|first| &first.kind), Some(NewOperandKind::Predicate(_))) {
            texts.rotate_left(1);
        }
        let implied = self
            .models
            .get(opcode)
            .and_then(|model| model.operand_words().find(|word| is_implied(model, word)));
        match (opcode, implied) {
            ("fp_round", _) => texts.push(implied.unwrap_or("TargetConstant:i32<0>").to_owned()),
            (_, Some(number)) => texts.insert(0, number.to_owned()),
            (_, None) => {}
        }
        texts
    }

    fn operand(&self, operand: &NewOperand) -> String {
        match &operand.kind {
            NewOperandKind::Virtual(vreg) => self.name(*vreg),
            NewOperandKind::Constant(ty, constant) => {
                let (kind, details) = leaf::spelling(constant.lane(0));
                format!("{kind}:{ty}{details}")
            }
            NewOperandKind::Verbatim(_, span) => self.dags.text[span.range()].to_owned(),
            NewOperandKind::Predicate(code) => format!("set{code}:ch"),
            other => unreachable!("a DAG has no operand like {other:?}"),
        }
    }

    fn name(&self, vreg: VReg) -> String {
        match self.function.vregs.get(vreg) {
            Some(info) => self.dags.text[info.span.range()].to_owned(),
            None => {
                format!("t{}", self.next_id + (vreg.index() - self.function.vregs.len()) as u128)
            }
        }
    }

    fn ty(&self, result: &NewOperand) -> Type {
        let NewOperandKind::Virtual(vreg) = result.kind else {
            unreachable!("a result is a value")
        };
        self.edits.type_of(self.function, vreg)
    }
}

/// Moves the count in the header by as much as `patch` changes the number of nodes.
fn recount(dags: &Dags, dag: &Dag, patch: &mut Patch) {
    let Some(range) = dag.count.clone() else { return };
    let Ok(count) = dags.text[range.clone()].parse::<usize>() else { return };
    let last = dag.nodes[dag.nodes.len() - 1].end;
    let extent =
        range.end..dags.text[last..].find('\n').map_or(dags.text.len(), |at| last + at + 1);
    let after = Spliced::new(dags.text, [patch.clone()]).excerpt(extent.clone()).to_string();
    let new =
        (count.saturating_add(node_count(&after))).saturating_sub(node_count(&dags.text[extent]));
    if new != count {
        patch.replace(range, new.to_string());
    }
}

/// The nodes that have lines, and the distinct leaves that are printed within those.
fn node_count(text: &str) -> usize {
    let nodes = text.lines().filter_map(Node::parse).collect_vec();
    let leaves =
        nodes.iter().flat_map(Node::operand_words).filter(|word| reference(word).is_none());
    nodes.len() + leaves.unique().count()
}
