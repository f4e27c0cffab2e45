//! A graph as text that reads back as the same graph.
//!
//! A value is written in place if one operand reads it, and else gets a line of its own. Types are
//! written only where they are not what the reader would assume.

use std::fmt::{self, Write};

use index_vec::IndexVec;
use itertools::Itertools;
use rustc_hash::FxHashSet;

use crate::float::Format;
use crate::ir::{Constant, Def, Element, Graph, Lane, Type, ValueId};
use crate::lang::{Expression, RuleSet, Slot};
use crate::source::Symbol;

/// How deep applications nest on one line. Deeper ones get names.
const DEPTH: usize = 24;

impl Expression {
    /// One statement a line, without a final line break.
    pub fn to_text(&self, rules: &RuleSet) -> String {
        Printer::new(&self.graph, rules, self.names.as_raw_slice(), &self.results).run()
    }
}

impl RuleSet {
    /// Any graph as an expression. Leaves get the `names` given for them, or else numbers.
    pub fn print_graph(&self, graph: &Graph, names: &[Option<Symbol>]) -> String {
        Printer::new(graph, self, names, &[]).run()
    }
}

struct Printer<'a> {
    graph: &'a Graph,
    rules: &'a RuleSet,
    preferred: &'a [Option<Symbol>],
    results: &'a [Option<Symbol>],
    /// How many operands and results read each value.
    uses: IndexVec<ValueId, u32>,
    /// The name of each value that has been given a line or mentioned as a leaf.
    names: IndexVec<ValueId, Option<Symbol>>,
    /// How deep each value that has been visited is when it is written in place.
    depths: IndexVec<ValueId, Option<usize>>,
    /// Whether the text so far has given the value's type.
    typed: IndexVec<ValueId, bool>,
    taken: FxHashSet<Symbol>,
    next_number: usize,
    text: String,
}

impl<'a> Printer<'a> {
    fn new(
        graph: &'a Graph,
        rules: &'a RuleSet,
        preferred: &'a [Option<Symbol>],
        results: &'a [Option<Symbol>],
    ) -> Self {
        let count = graph.values.len();
        let mut uses = index_vec::index_vec![0; count];
        let mut pending = graph.roots.iter().map(|root| root.value).collect_vec();
        while let Some(value) = pending.pop() {
            uses[value] += 1;
            if uses[value] == 1 {
                pending.extend(graph.values[value].def.operands());
            }
        }
        Printer {
            graph,
            rules,
            preferred,
            results,
            uses,
            names: index_vec::index_vec![None; count],
            depths: index_vec::index_vec![None; count],
            typed: index_vec::index_vec![false; count],
            taken: preferred.iter().chain(results).flatten().copied().collect(),
            next_number: 0,
            text: String::new(),
        }
    }

    fn run(mut self) -> String {
        let reserved: FxHashSet<Symbol> = self.results.iter().flatten().copied().collect();
        for (index, root) in self.graph.roots.iter().enumerate() {
            self.define_shared(root.value, &reserved);
            self.statement(self.results.get(index).copied().flatten(), root.value);
        }
        self.text.pop();
        self.text
    }

    /// Gives a line to each value under `root` that needs one, operands first.
    fn define_shared(&mut self, root: ValueId, reserved: &FxHashSet<Symbol>) {
        let mut pending = vec![(root, false)];
        while let Some((value, operands_done)) = pending.pop() {
            let def = &self.graph.values[value].def;
            if !operands_done {
                if self.depths[value].is_none() && def.op().is_some() {
                    self.depths[value] = Some(0);
                    pending.push((value, true));
                    let start = pending.len();
                    pending.extend(def.operands().map(|operand| (operand, false)));
                    pending[start..].reverse();
                }
                continue;
            }
            let depth = 1 + def.operands().filter_map(|it| self.depths[it]).max().unwrap_or(0);
            if self.uses[value] > 1 || (depth >= DEPTH && value != root) {
                let name = self.name(value, Some(reserved));
                self.names[value] = None;
                self.statement(Some(name), value);
                self.names[value] = Some(name);
            } else {
                self.depths[value] = Some(depth);
            }
        }
    }

    fn name(&mut self, value: ValueId, reserved: Option<&FxHashSet<Symbol>>) -> Symbol {
        let preferred = self.preferred.get(value.index()).copied().flatten();
        let mut name = self.names[value]
            .or(preferred.filter(|it| reserved.is_none_or(|all| !all.contains(it))));
        while name.is_none() {
            name = Some(Symbol::from(self.next_number.to_string()))
                .filter(|it| !self.taken.contains(it));
            self.next_number += 1;
        }
        *self.names[value].insert(name.expect("the loop ends with a name"))
    }

    fn statement(&mut self, name: Option<Symbol>, value: ValueId) {
        if let Some(name) = name {
            let _ = write!(self.text, "%{name} = ");
        }
        let _ = self.application(value, false);
        self.text.push('\n');
    }

    /// `implied` says that the reader can tell the type from the value's user.
    fn operand(&mut self, value: ValueId, implied: bool) -> fmt::Result {
        let def = &self.graph.values[value].def;
        // A value with no depth yet is being defined, and is read through a PHI.
        let is_inline = self.uses[value] == 1 && self.names[value].is_none();
        if def.op().is_some() && !is_inline {
            let name = self.name(value, None);
            return write!(self.text, "%{name}");
        }
        self.application(value, implied)
    }

    fn application(&mut self, id: ValueId, implied: bool) -> fmt::Result {
        let value = &self.graph.values[id];
        match (&value.def, value.def.op()) {
            (Def::Constant(constant), _) => {
                write!(self.text, "{}", Literal(constant, value.ty.element))?;
                return if implied { Ok(()) } else { self.annotate(value.ty) };
            }
            (_, Some(op)) if self.names[id].is_none() => return self.apply(id, op),
            (def, _) => {
                let (sigil, name) =
                    (if *def == Def::Symbolic { '@' } else { '%' }, self.name(id, None));
                write!(self.text, "{sigil}{name}")?;
            }
        }
        if std::mem::replace(&mut self.typed[id], true) { Ok(()) } else { self.annotate(value.ty) }
    }

    fn apply(&mut self, id: ValueId, op: crate::ir::OpId) -> fmt::Result {
        let (value, op) = (&self.graph.values[id], &self.rules.ops[op]);
        let operands = || value.def.operands().zip(op.params.iter().cycle());
        let is_constant =
            |operand: ValueId| matches!(self.graph.values[operand].def, Def::Constant(_));
        // What the operands that carry their own types say about the others and about the result.
        let mut known = op.generics.instance();
        for (operand, param) in operands().filter(|(operand, _)| !is_constant(*operand)) {
            known.bind(param.shape, self.graph.values[operand].ty);
        }
        write!(self.text, "({}", op.name)?;
        let is_assumed = known.ty(op.result).is_some()
            || (value.ty == F32 && !matches!(op.result.element, Slot::Fixed(_)));
        if !is_assumed {
            write!(self.text, ":{}", value.ty)?;
        }
        known.bind(op.result, value.ty);
        self.typed[id] = true;
        if !value.flags.is_empty() {
            write!(self.text, " {}", value.flags)?;
        }
        for (index, (operand, param)) in operands().enumerate() {
            self.text.push_str(if index == 0 { " " } else { ", " });
            self.operand(operand, known.ty(param.shape).is_some())?;
        }
        self.text.write_char(')')
    }

    fn annotate(&mut self, ty: Type) -> fmt::Result {
        if ty == F32 { Ok(()) } else { write!(self.text, ":{ty}") }
    }
}

const F32: Type = Type::scalar(Element::Float(Format::F32));

/// A constant with lanes of this element type, as expressions write it.
pub struct Literal<'a>(pub &'a Constant, pub Element);

impl fmt::Display for Literal<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lanes = self.0.lanes().iter().format_with(", ", |lane, write| match lane {
            Lane::Float(float) => write(float),
            Lane::Int(value) if self.1 == Element::Int(1) => write(&(*value != 0)),
            Lane::Int(value) => write(value),
            Lane::Undef => write(&"undef"),
            Lane::Poison => write(&"poison"),
        });
        if matches!(self.0, Constant::Splat(_)) {
            write!(f, "{lanes}")
        } else {
            write!(f, "<{lanes}>")
        }
    }
}
