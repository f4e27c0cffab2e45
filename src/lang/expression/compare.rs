//! Whether two expressions say the same.

use index_vec::IndexVec;
use rustc_hash::FxHashMap;

use crate::float::Flags;
use crate::ir::{Constant, Def, OpId, Type, ValueId};
use crate::lang::{Expression, RuleSet};
use crate::source::Symbol;

#[derive(PartialEq, Eq, Hash)]
enum Form {
    Leaf {
        name: Option<Symbol>,
        symbolic: bool,
    },
    Constant(Constant),
    Apply(OpId, Flags, Vec<usize>),
    /// A PHI that its own inputs read.
    Loop,
}

/// A number for each distinct form.
type Numbering = FxHashMap<(Type, Form), usize>;

impl Expression {
    /// Whether the results are the same trees, up to the order of operands that commute.
    pub fn is_same(&self, other: &Expression, rules: &RuleSet) -> bool {
        let mut numbering = Numbering::default();
        self.number_results(rules, &mut numbering) == other.number_results(rules, &mut numbering)
    }

    /// The leaf here that has the name of a leaf of `other`.
    pub fn leaf_like(&self, other: &Expression, leaf: ValueId) -> Option<ValueId> {
        let (name, def) =
            (other.names.get(leaf).copied().flatten()?, &other.graph.values[leaf].def);
        let is_like =
            |id: &ValueId| self.names[*id] == Some(name) && self.graph.values[*id].def == *def;
        self.names.indices().find(is_like).filter(|_| def.op().is_none())
    }

    fn number_results(&self, rules: &RuleSet, numbering: &mut Numbering) -> Vec<usize> {
        let values = &self.graph.values;
        let mut numbers: IndexVec<ValueId, Option<usize>> = values.iter().map(|_| None).collect();
        let mut number_of = |ty, form| {
            let next = numbering.len();
            Some(*numbering.entry((ty, form)).or_insert(next))
        };
        let mut pending: Vec<_> = self.graph.roots.iter().map(|root| (root.value, false)).collect();
        while let Some((id, operands_done)) = pending.pop() {
            if operands_done {
                numbers[id] = number_of(values[id].ty, self.form(id, rules, &numbers));
            } else if numbers[id].is_none() {
                numbers[id] = number_of(values[id].ty, Form::Loop);
                pending.push((id, true));
                pending.extend(values[id].def.operands().map(|operand| (operand, false)));
            }
        }
        self.graph.roots.iter().filter_map(|root| numbers[root.value]).collect()
    }

    fn form(
        &self,
        id: ValueId,
        rules: &RuleSet,
        numbers: &IndexVec<ValueId, Option<usize>>,
    ) -> Form {
        let value = &self.graph.values[id];
        match (&value.def, value.def.op()) {
            (Def::Constant(constant), _) => Form::Constant(constant.clone()),
            (def, None) => Form::Leaf {
                name: self.names.get(id).copied().flatten(),
                symbolic: *def == Def::Symbolic,
            },
            (def, Some(op)) => {
                let mut operands: Vec<_> = def.operands().filter_map(|it| numbers[it]).collect();
                if let Some((a, b)) =
                    rules.ops[op].commutes.filter(|&(a, b)| operands[a] > operands[b])
                {
                    operands.swap(a, b);
                }
                Form::Apply(op, value.flags, operands)
            }
        }
    }
}
