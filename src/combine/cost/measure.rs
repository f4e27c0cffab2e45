//! The cost of a graph as it stands.
//!
//! This is the judge of every extraction, and shares none of its search.

use index_vec::{IndexVec, index_vec};

use super::{Cost, Prices, Source, Supplies, Supply, takes_lanes, weight};
use crate::combine::catalog::{Catalog, Kind, KindId};
use crate::combine::import::{Read, is_too_wide};
use crate::combine::program::Program;
use crate::ir::{Def, Graph, InstId, ValueId};

/// How many shuffles a lane is followed through.
const TUPLE_DEPTH: usize = 8;

pub struct Measure {
    pub total: Cost,
    /// Weighted. A modifier that all its users take in costs nothing here.
    pub values: IndexVec<ValueId, Cost>,
    /// The values that cannot be written or encoded, in order. Each counts at the default price.
    pub illegal: Vec<ValueId>,
}

#[derive(Clone, Copy)]
struct Facts {
    kind: Option<KindId>,
    uses: u32,
    /// Of the value itself, or through its negation.
    last_read: InstId,
    charged: bool,
    fused: bool,
}

struct Meter<'a> {
    graph: &'a Graph,
    program: &'a Program<'a>,
    catalog: &'a mut Catalog,
    prices: &'a mut Prices,
    facts: IndexVec<ValueId, Facts>,
    /// Values that must be instructions, and are still to be charged.
    needed: Vec<ValueId>,
    measure: Measure,
}

pub fn measure(
    graph: &Graph,
    reads: &[Read],
    program: &Program,
    catalog: &mut Catalog,
    prices: &mut Prices,
) -> Measure {
    let facts = graph.values.iter().map(|value| {
        let op = value.def.op().filter(|_| !is_too_wide(value));
        let types =
            value.def.operands().take(op.map_or(0, |op| program.rules.ops[op].params.len()));
        let kind = op.map(|op| {
            Kind::new(
                op,
                value.ty,
                types.map(|operand| graph.values[operand].ty),
                value.flags,
                value.setting,
            )
        });
        let kind = kind.map(|kind| catalog.intern(program, kind));
        Facts { kind, uses: 0, last_read: InstId::new(0), charged: false, fused: false }
    });
    let facts = facts.collect();
    let values = index_vec![Cost::default(); graph.values.len()];
    let measure = Measure { total: Cost::default(), values, illegal: Vec::new() };
    let mut meter = Meter { graph, program, catalog, prices, facts, needed: Vec::new(), measure };
    meter.count_reads(reads);
    for id in graph.values.indices() {
        if meter.facts[id]
            .kind
            .is_some_and(|kind| !meter.prices.is_modifier(program, meter.catalog, kind))
        {
            meter.charge(id);
        }
    }
    while let Some(id) = meter.needed.pop() {
        meter.charge(id);
    }
    meter.measure.illegal.sort_unstable();
    meter.measure
}

impl Meter<'_> {
    /// The value under one negation, and whether there was one.
    fn base(&self, value: ValueId) -> (ValueId, bool) {
        match &self.graph.values[value].def {
            Def::Apply(op, operands) if Some(*op) == self.program.negation => (operands[0], true),
            _ => (value, false),
        }
    }

    fn count_reads(&mut self, reads: &[Read]) {
        for read in reads {
            self.read(read.value, read.place.inst);
            self.needed.push(read.value);
        }
        for value in &self.graph.values {
            match &value.def {
                Def::Apply(_, operands) => {
                    operands.iter().for_each(|&operand| self.read(operand, value.place.inst))
                }
                Def::Phi(_, inputs) => {
                    inputs.iter().for_each(|input| self.read(input.value, input.place.inst))
                }
                _ => {}
            }
        }
    }

    fn read(&mut self, value: ValueId, at: InstId) {
        self.facts[value].uses += 1;
        let base = self.base(value).0;
        self.facts[base].last_read = self.facts[base].last_read.max(at);
    }

    fn charge(&mut self, id: ValueId) {
        let Facts { kind: Some(kind), charged: false, .. } = self.facts[id] else { return };
        self.facts[id].charged = true;
        let value = &self.graph.values[id];
        let mut cost = match &value.def {
            Def::Apply(_, operands) => self.quote(id, kind, operands),
            phi => {
                self.needed.extend(phi.operands());
                self.prices.plain(self.program, self.catalog, kind)
            }
        };
        if cost >= Cost::ILLEGAL {
            self.measure.illegal.push(id);
            cost = Cost::DEFAULT;
        }
        self.measure.values[id] = cost * weight(self.graph.loop_depths[value.place.block]);
        self.measure.total += self.measure.values[id];
    }

    fn quote(&mut self, user: ValueId, kind: KindId, operands: &[ValueId]) -> Cost {
        let mut supplies = Supplies::default();
        for (index, &operand) in operands.iter().enumerate() {
            let identity =
                operands.iter().position(|&other| self.base(other).0 == self.base(operand).0);
            supplies[index] =
                Supply { identity: identity.unwrap_or(index) as u8, ..self.supply(user, operand) };
        }
        let quote = self.prices.quote(self.program, self.catalog, kind, &supplies);
        self.facts[user].fused = quote.fused;
        for (index, &operand) in operands.iter().enumerate() {
            let base = self.base(operand).0;
            let is_modifier = matches!(supplies[index].source, Source::Producer(kind) if self.prices.is_modifier(self.program, self.catalog, kind));
            if quote.pays_negation >> index & 1 == 1 {
                self.needed.push(operand);
            } else if is_modifier && quote.pays_modifier >> index & 1 == 0 {
                self.needed.extend(self.graph.values[base].def.operands());
            } else if !self.facts[base].charged {
                self.needed.push(base);
            }
        }
        quote.cost
    }

    fn supply(&mut self, user: ValueId, operand: ValueId) -> Supply {
        let (base, negated) = self.base(operand);
        let (value, facts, place) =
            (&self.graph.values[base], self.facts[base], self.graph.values[user].place);
        let source = match (&value.def, facts.kind) {
            (Def::Constant(constant), _) if !negated => {
                return Supply {
                    source: Source::Literal(self.catalog.intern_literal(value.ty, constant)),
                    ..Supply::default()
                };
            }
            (Def::Symbolic, _) => Source::Symbolic,
            (Def::Apply(op, _), Some(kind))
                if Some(*op) != self.program.negation
                    && !facts.fused
                    && self.prices.is_watched(self.program, self.catalog, kind) =>
            {
                Source::Producer(kind)
            }
            _ => Source::Register,
        };
        let sole = facts.uses == 1 && self.facts[operand].uses == 1;
        let depths = &self.graph.loop_depths;
        let dies = (sole || facts.last_read <= place.inst)
            && depths[value.place.block] >= depths[place.block]
            && !self.is_in_tuple(base);
        let sole =
            sole && matches!(source, Source::Producer(_)) && value.place.block == place.block;
        Supply { source, negated, class: value.setting.class, sole, dies, ..Supply::default() }
    }

    /// Whether the value is, or is taken from, a vector from outside the graph.
    fn is_in_tuple(&self, mut id: ValueId) -> bool {
        for _ in 0..TUPLE_DEPTH {
            match &self.graph.values[id].def {
                Def::Apply(op, operands) if takes_lanes(&self.program.rules.ops[*op]) => {
                    id = operands[0]
                }
                def => {
                    return matches!(def, Def::Input { .. })
                        && self.graph.values[id].ty.lanes.is_some();
                }
            }
        }
        false
    }
}
