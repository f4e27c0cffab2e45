//! Makes a function of a DAG.
//!
//! Instructions follow their operands, whatever the order of the text. A node that could be an
//! operator lists its result, then its condition code if it has one, then its operands other than
//! target constants. Any other node lists just the results that it defines and reads. A last
//! instruction, which has no text, reads the values that nothing else does.

use petgraph::algo::toposort;
use petgraph::graph::{DiGraph, NodeIndex};
use rustc_hash::FxHashMap;

use super::node::{Node, reference};
use super::{Dag, Dags, leaf};
use crate::ir::{
    Block, BlockId, Constant, Dialect, Function, Inst, Operand, OperandFlags, OperandKind, Traits,
    Type, VReg, VRegInfo,
};
use crate::source::{Diagnostic, Span, intern};

pub fn function(dags: &Dags, dag: &Dag) -> Result<Function, Diagnostic> {
    let nodes: Vec<_> = dag.nodes.iter().filter_map(|range| dags.node(range.clone())).collect();
    let name = dag.name.clone().map_or(nodes[0].id, |name| &dags.text[name]);
    let function = Function::new(name, dags.span(name), Dialect::Dag);
    let mut reader =
        Reader { dags, function, values: FxHashMap::default(), printings: FxHashMap::default() };
    for (index, node) in nodes.iter().enumerate() {
        reader.printings.entry(node.id).or_insert((index, 0)).1 += 1;
    }
    for index in reader.order(&nodes)? {
        reader.node(&nodes[index], reader.printings[nodes[index].id].0 == index);
    }
    Ok(reader.finish(dags.span(nodes[nodes.len() - 1].text)))
}

struct Reader<'a> {
    dags: &'a Dags<'a>,
    function: Function,
    values: FxHashMap<(&'a str, usize), VReg>,
    /// For each id, the first line that prints it and how many do.
    printings: FxHashMap<&'a str, (usize, usize)>,
}

impl<'a> Reader<'a> {
    /// The order of the text if operands come first in it, as they do in a whole DAG.
    fn order(&self, nodes: &[Node]) -> Result<Vec<usize>, Diagnostic> {
        let edges = nodes.iter().enumerate().flat_map(|(user, node)| {
            let operands =
                node.references().filter_map(|word| self.printings.get(reference(word)?.0));
            operands.map(move |&(operand, _)| (operand, user))
        });
        let edges: Vec<_> = edges.collect();
        if edges.iter().all(|(operand, user)| operand < user) {
            return Ok((0..nodes.len()).collect());
        }
        let mut graph = DiGraph::<(), (), usize>::default();
        nodes.iter().for_each(|_| _ = graph.add_node(()));
        graph.extend_with_edges(edges);
        let order = toposort(&graph, None).map_err(|cycle| {
            let id = nodes[cycle.node_id().index()].id;
            Diagnostic::error(self.dags.span(id), format!("`{id}` depends on itself"))
        })?;
        Ok(order.into_iter().map(NodeIndex::index).collect())
    }

    fn node(&mut self, node: &Node<'a>, is_first_printing: bool) {
        let first = self.function.operands.len();
        for (result, ty) in node.types.split(',').enumerate().filter(|_| is_first_printing) {
            let vreg = self.vreg(node.id, result, leaf::ty(ty.trim()));
            self.push(OperandKind::Virtual(vreg), OperandFlags::DEF, node.id);
        }
        let results = self.function.operands.len();
        // To rewrite a node that is printed twice would leave its other line stale.
        let is_operator = self.printings[node.id].1 == 1 && self.operator(node).is_some();
        if !is_operator {
            self.function.operands.truncate(results);
            node.references().for_each(|word| _ = self.reference(word, Type::OPAQUE));
        }
        let inst = self.instruction(node.opcode(), first, self.dags.span(node.text));
        inst.flags = node.flags;
        inst.traits = if is_operator { node.traits } else { Traits::ANNOTATED };
    }

    /// Adds the operands of a node, unless something about it is not understood.
    fn operator(&mut self, node: &Node<'a>) -> Option<()> {
        let (ty, first) = (leaf::ty(node.types), self.function.operands.len());
        if let Some((kind, _)) = node.name.split_once('<') {
            return self.constant(kind, &node.name[kind.len()..], ty, node.name);
        }
        for word in node.operand_words() {
            if self.reference(word, ty).is_some() {
                continue;
            }
            let (kind, rest) = word.split_once(':')?;
            let (leaf_type, details) = rest.split_at(rest.find('<').unwrap_or(rest.len()));
            if let Some(code) = kind.strip_prefix("set").filter(|_| leaf_type == "ch") {
                self.push(OperandKind::Predicate(intern(code)), OperandFlags::empty(), word);
                self.function.operands[first..].rotate_right(1);
            } else if !is_implied(node, word) {
                self.constant(kind, details, leaf::ty(leaf_type), word)?;
            }
        }
        Some(())
    }

    fn constant(&mut self, kind: &str, details: &str, ty: Type, text: &str) -> Option<()> {
        let operand = match leaf::value(kind, details, ty) {
            Some(lane) => {
                OperandKind::Constant(ty, self.function.constants.push(Constant::Splat(lane)))
            }
            None if kind == "ConstantFP" => OperandKind::Symbolic(ty),
            None => return None,
        };
        self.push(operand, OperandFlags::empty(), text);
        Some(())
    }

    /// A fragment may read a node that it does not print. That is taken to have type `guess`.
    fn reference(&mut self, word: &'a str, guess: Type) -> Option<()> {
        let (id, result) = reference(word)?;
        let vreg = self.vreg(id, result, guess);
        self.function.vregs[vreg].span = self.dags.span(word);
        self.push(OperandKind::Virtual(vreg), OperandFlags::empty(), word);
        Some(())
    }

    fn vreg(&mut self, id: &'a str, result: usize, ty: Type) -> VReg {
        let info = VRegInfo { span: self.dags.span(id), ty, class: None };
        *self.values.entry((id, result)).or_insert_with(|| self.function.vregs.push(info))
    }

    fn push(&mut self, kind: OperandKind, flags: OperandFlags, text: &str) {
        self.function.operands.push(Operand::new(kind, flags, self.dags.span(text)));
    }

    fn instruction(&mut self, opcode: &str, first_operand: usize, span: Span) -> &mut Inst {
        let operands = first_operand as u32..self.function.operands.len() as u32;
        let id =
            self.function.insts.push(Inst::new(intern(opcode), BlockId::new(0), operands, span));
        &mut self.function.insts[id]
    }

    fn finish(mut self, last_line: Span) -> Function {
        let end = Span { start: last_line.end, ..last_line };
        let mut is_read = vec![false; self.function.vregs.len()];
        for operand in self.function.operands.iter().filter(|operand| !operand.is_def()) {
            if let OperandKind::Virtual(vreg) = operand.kind {
                is_read[vreg.index()] = true;
            }
        }
        let first = self.function.operands.len();
        let unread = self.function.vregs.indices().filter(|vreg| !is_read[vreg.index()]);
        let reads =
            unread.map(|vreg| Operand::new(OperandKind::Virtual(vreg), OperandFlags::empty(), end));
        self.function.operands.extend(reads);
        self.instruction("root", first, end);
        self.function
            .blocks
            .push(Block::new(self.function.span, 0..self.function.insts.len() as u32));
        self.function
    }
}

/// Whether an operand says nothing that the opcode does not: the number of an intrinsic, or that
/// an `fp_round` may be inexact.
pub fn is_implied(node: &Node, word: &str) -> bool {
    let position = || node.operand_words().position(|other| std::ptr::eq(other, word));
    word.starts_with("TargetConstant:")
        && ((node.name.starts_with("llvm.") && position() == Some(0))
            || (node.name == "fp_round" && word.ends_with("<0>")))
}
