//! The instructions of a graph, each with what it costs.

use index_vec::IndexVec;
use serde::Serialize;

use super::form::Form;
use super::{Priced, Scene};
use crate::combine::cost::{Cost, weight};
use crate::ir::{Def, Graph, ValueId};

#[derive(Clone, Debug, Serialize)]
pub struct Listing {
    pub values: Vec<Line>,
    pub total: Cost,
}

#[derive(Clone, Debug, Serialize)]
pub struct Line {
    pub name: String,
    #[serde(rename = "type")]
    pub ty: String,
    pub form: String,
    /// The names of the operands that are not literals.
    pub operands: Vec<String>,
    /// With the weight in it.
    pub cost: Cost,
    /// How many times over it counts for the loops around it.
    pub weight: u64,
    /// The other graph lacks it, or computes or prices it differently.
    pub changed: bool,
}

impl Scene<'_> {
    pub(super) fn listing(
        &self,
        priced: &Priced,
        within: &IndexVec<ValueId, bool>,
        other: &Priced,
    ) -> Listing {
        let Priced { graph, measure, .. } = priced;
        let line = |id: ValueId| {
            let value = &graph.values[id];
            let is_same = other.graph.values.get(id).is_some_and(|twin| {
                (&twin.def, twin.flags, other.measure.values[id])
                    == (&value.def, value.flags, measure.values[id])
            });
            let is_named =
                |&operand: &ValueId| !matches!(graph.values[operand].def, Def::Constant(_));
            Line {
                name: self.value_name(id),
                ty: value.ty.to_string(),
                form: self.value_form(graph, id).to_string(),
                operands: value
                    .def
                    .operands()
                    .filter(is_named)
                    .map(|v| self.value_name(v))
                    .collect(),
                cost: measure.values[id],
                weight: weight(graph.loop_depths[value.place.block]),
                changed: !is_same,
            }
        };
        let is_listed = |&id: &ValueId| within[id] && graph.values[id].def.op().is_some();
        let mut ids: Vec<ValueId> = graph.values.indices().filter(is_listed).collect();
        ids.sort_by_key(|&id| graph.values[id].place);
        let values: Vec<Line> = ids.into_iter().map(line).collect();
        Listing { total: values.iter().fold(Cost::default(), |sum, line| sum + line.cost), values }
    }

    fn value_name(&self, id: ValueId) -> String {
        let new = || format!("%new.{}", id.index() - self.names.len() + 1);
        self.names.get(id).cloned().unwrap_or_else(new)
    }

    pub(super) fn operand_form(&self, graph: &Graph, id: ValueId) -> Form {
        match &graph.values[id].def {
            Def::Constant(constant) => Form::literal(graph.values[id].ty, constant),
            _ => Form::Leaf(self.value_name(id)),
        }
    }

    /// One instruction, over the names of its operands.
    pub(super) fn value_form(&self, graph: &Graph, id: ValueId) -> Form {
        let operand = |id| self.operand_form(graph, id);
        let value = &graph.values[id];
        match value.def.op() {
            Some(op) => Form::Apply(
                self.op_name(op),
                value.flags,
                value.def.operands().map(operand).collect(),
            ),
            None => operand(id),
        }
    }
}
