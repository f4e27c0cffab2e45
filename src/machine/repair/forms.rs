//! Asks the e-graph which instructions convert a value, and which other forms an opcode has.
//!
//! To learn what `(op $a, $b)` becomes when `$a` is held in the stable encoding, the combiner is
//! given `(op (from_stable %a), %b)`. If the cheapest equivalent is one instruction on the same
//! inputs, that is the form. If it is just the input, the instruction is not needed at all.

use std::sync::{Arc, RwLock};

use index_vec::{IndexVec, index_vec};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::cut::{Cost, NEVER, is_submodular};
use super::room::Mask;
use crate::combine::{Combiner, Options};
use crate::ir::*;
use crate::lang::{Entity, Fragile, RegisterFile, RuleSet, Slot, TargetId, Unit};
use crate::machine::flow::FlowSet;
use crate::machine::{Code, Model};
use crate::source::{Diagnostic, Symbol, index};

index! { pub EncodingId }

/// A cut can weigh no more operands together than this.
const MOST_OPERANDS: usize = 2;

/// How to compute a conversion or a copy: one instruction, with a zero if it is binary.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Recipe {
    pub opcode: Symbol,
    /// The instruction that makes the zero.
    pub zero: Option<Symbol>,
    pub zero_first: bool,
}

pub struct Encoding<'r> {
    decl: &'r Fragile,
    pub flows: FlowSet,
    pub neutral: FlowSet,
    pub to_stable: Recipe,
    pub from_stable: Recipe,
    pub copy: Recipe,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Form {
    /// Absent if the result is the operand itself.
    pub opcode: Option<Symbol>,
    /// For each operand of the form, the result included: its index in the original.
    pub operands: Vec<usize>,
    /// In instructions, over the cost of the original.
    pub extra_cost: Cost,
}

#[derive(Clone, Debug, Default)]
pub struct Forms {
    /// The fragile operands that some form takes in the stable encoding.
    pub operands: Vec<usize>,
    /// Bit N of the index says that operand N of those is stable.
    pub by_stable_operands: Vec<Option<Form>>,
}

/// The fragile encodings of a subtarget.
pub struct Encodings<'r> {
    pub list: IndexVec<EncodingId, Encoding<'r>>,
    /// Where they are held.
    pub file: &'r RegisterFile,
    /// The size of a slot for one register.
    pub bytes: u32,
    questions: Questions<'r>,
    forms: RwLock<FxHashMap<Symbol, Arc<Forms>>>,
}

impl<'r> Encodings<'r> {
    /// None if nothing is fragile on this subtarget. An error is a fault of the rules.
    pub fn new(model: &Model<'r>) -> Result<Option<Self>, Diagnostic> {
        let applies = |decl: &&Fragile| {
            decl.guard
                .as_ref()
                .is_none_or(|it| model.evaluator().holds(it, &crate::lang::eval::NoFacts))
        };
        let decls = model.machine.fragile.iter().filter(applies).collect_vec();
        let Some(file) = decls.first().map(|decl| decl.file) else { return Ok(None) };
        let combiner = Combiner::new(model.rules, &model.subtarget);
        let questions = Questions { rules: model.rules, target: model.subtarget.target, combiner };
        let encoding = |decl: &'r Fragile| {
            let to_stable = questions.recipe(decl, decl.to_stable)?;
            if to_stable.zero.is_some() {
                return Err(Diagnostic::error(decl.span, "`to_stable` must be one instruction"));
            }
            let (flows, neutral) =
                ([decl.flow].into_iter().collect(), decl.neutral.into_iter().collect());
            let (from_stable, copy) =
                (questions.recipe(decl, decl.from_stable)?, questions.recipe(decl, decl.copy)?);
            Ok(Encoding { decl, flows, neutral, to_stable, from_stable, copy })
        };
        let list = decls.into_iter().map(encoding).try_collect()?;
        let bytes = model.unit_bytes[file].unwrap_or(1);
        Ok(Some(Encodings {
            list,
            file: &model.registers().files[file],
            bytes,
            questions,
            forms: RwLock::default(),
        }))
    }

    /// The number of the register that a unit is, if it is in the file.
    pub fn number(&self, unit: Unit) -> Option<u32> {
        unit.raw()
            .checked_sub(self.file.first_unit.raw())
            .filter(|&number| number < self.file.count)
    }

    pub(super) fn all_registers(&self) -> Mask {
        Mask::MAX >> (Mask::BITS - self.file.count)
    }

    /// The fragile encoding that an operand is declared to have.
    pub fn of_operand(&self, code: &Code, inst: InstId, index: usize) -> Option<EncodingId> {
        let ty = code.operand_type(inst, index)?;
        self.list.position(|encoding| encoding.decl.ty.element == ty.element)
    }

    /// An error is a table that a cut cannot express.
    pub fn forms(&self, opcode: Symbol) -> Result<Arc<Forms>, Diagnostic> {
        if let Some(known) = self.forms.read().expect("no reader panics").get(&opcode) {
            return Ok(Arc::clone(known));
        }
        let op = self.questions.operator(opcode);
        let forms = Arc::new(op.map(|op| self.derive(op)).transpose()?.unwrap_or_default());
        self.forms.write().expect("no writer panics").insert(opcode, Arc::clone(&forms));
        Ok(forms)
    }

    fn derive(&self, op: OpId) -> Result<Forms, Diagnostic> {
        let info = &self.questions.rules.ops[op];
        let fragile = info.params.iter().enumerate().filter_map(|(at, param)| {
            Some((
                at,
                self.list.iter().find(|encoding| param.shape == encoding.decl.ty.into())?.decl,
            ))
        });
        let fragile = fragile.collect_vec();
        let inexpressible = |why: &str| {
            Diagnostic::error(
                info.span,
                format!("repair cannot choose among the forms of `{}`", info.name),
            )
            .help(why)
        };
        if fragile.len() > MOST_OPERANDS {
            let mut some_stable = fragile.chunks(1).chain([&fragile[..]]);
            return match some_stable.any(|stable| self.questions.form(op, stable).is_some()) {
                true => Err(inexpressible("a minimum cut can weigh two fragile operands at most")),
                false => Ok(Forms::default()),
            };
        }
        let form = |bits: usize| {
            let stable = fragile
                .iter()
                .enumerate()
                .filter(|(bit, _)| bits >> bit & 1 == 1)
                .map(|(_, it)| *it);
            let same = Form {
                opcode: Some(info.name),
                operands: (0..=info.params.len()).collect(),
                extra_cost: 0,
            };
            if bits == 0 { Some(same) } else { self.questions.form(op, &stable.collect_vec()) }
        };
        let table = (0..1 << fragile.len()).map(form).collect_vec();
        let cost = |bits: usize| table[bits].as_ref().map_or(NEVER, |form| form.extra_cost);
        if fragile.len() == 2 && !is_submodular([[0, cost(2)], [cost(1), cost(3)]]) {
            return Err(inexpressible(
                "taking both operands stable must be no dearer than taking one and then the other",
            ));
        }
        Ok(Forms {
            operands: fragile.iter().map(|(at, _)| at + 1).collect(),
            by_stable_operands: table,
        })
    }
}

struct Questions<'r> {
    rules: &'r RuleSet,
    target: Option<TargetId>,
    combiner: Combiner<'r>,
}

impl Questions<'_> {
    fn operator(&self, opcode: Symbol) -> Option<OpId> {
        let Entity::Op(op) = self.rules.names.get(opcode, self.target)?.entity else { return None };
        (self.opcode(op) == Some(opcode)).then_some(op)
    }

    fn opcode(&self, op: OpId) -> Option<Symbol> {
        self.rules.ops[op]
            .spellings
            .iter()
            .find(|(dialect, _)| *dialect == Dialect::Machine)
            .map(|&(_, name)| name)
    }

    /// `op` on inputs, of which the `stable` ones pass through a conversion. Input N is value N.
    fn graph(&self, op: OpId, stable: &[(usize, &Fragile)]) -> Option<Graph> {
        let fixed = |shape: crate::lang::Shape| match (shape.element, shape.lanes) {
            (Slot::Fixed(element), Slot::Fixed(lanes)) => Some(Type { element, lanes }),
            _ => None,
        };
        let mut graph =
            Graph { dialect: Dialect::Machine, loop_depths: index_vec![0], ..Graph::default() };
        let mut add = |def: Def, ty| {
            let side = if matches!(def, Def::Input { .. }) { Side::Entry } else { Side::At };
            let inst = InstId::new(if side == Side::At { graph.values.len() } else { 0 });
            let place = Place { block: BlockId::new(0), inst, side };
            graph.values.push(Value {
                def,
                ty,
                flags: Default::default(),
                place,
                setting: Setting::default(),
            })
        };
        let mut operands = smallvec::SmallVec::<[ValueId; 4]>::new();
        for (at, param) in self.rules.ops[op].params.iter().enumerate() {
            let held = stable.iter().find(|(index, _)| *index == at).map(|(_, decl)| decl.stable);
            operands.push(add(Def::Input { followable: true }, held.or(fixed(param.shape))?));
        }
        for &(at, decl) in stable {
            operands[at] =
                add(Def::Apply(decl.from_stable, [operands[at]].into_iter().collect()), decl.ty);
        }
        let value = add(Def::Apply(op, operands), fixed(self.rules.ops[op].result)?);
        let place = Place {
            block: BlockId::new(0),
            inst: InstId::new(graph.values.len()),
            side: Side::Before,
        };
        graph.roots.push(Root { value, place });
        Some(graph)
    }

    /// The cheapest equivalent of a graph and its cost in instructions, if it is legal.
    fn best(&self, graph: Graph) -> Option<(Graph, Cost)> {
        let best = self.combiner.run(&graph, &Options::default()).graph.unwrap_or(graph);
        let measure = self.combiner.measure(&best, &Options::default());
        measure.illegal.is_empty().then_some((best, measure.total.instructions as Cost))
    }

    fn form(&self, op: OpId, stable: &[(usize, &Fragile)]) -> Option<Form> {
        let original = self.combiner.measure(&self.graph(op, &[])?, &Options::default());
        let (graph, cost) = self.best(self.graph(op, stable)?)?;
        let (root, arity) = (graph.roots[0].value, self.rules.ops[op].params.len());
        let (opcode, inputs) = match &graph.values[root].def {
            Def::Apply(form, inputs) => (Some(self.opcode(*form)?), inputs.to_vec()),
            _ => (None, vec![root]),
        };
        let uses_each_once = inputs.iter().map(|input| input.index()).sorted().eq(0..arity);
        let operands =
            [0].into_iter().chain(inputs.iter().map(|input| input.index() + 1)).collect();
        let extra_cost = if original.illegal.is_empty() {
            cost - original.total.instructions as Cost
        } else {
            0
        };
        uses_each_once.then_some(Form {
            opcode,
            operands,
            extra_cost: extra_cost.clamp(-1, 1 << 10),
        })
    }

    fn recipe(&self, decl: &Fragile, op: OpId) -> Result<Recipe, Diagnostic> {
        let recipe = || {
            let (graph, _) = self.best(self.graph(op, &[])?)?;
            let Def::Apply(op, inputs) = &graph.values[graph.roots[0].value].def else {
                return None;
            };
            let nullary = |value: ValueId| match &graph.values[value].def {
                Def::Apply(zero, inputs) if inputs.is_empty() => self.opcode(*zero),
                _ => None,
            };
            let (zero, zero_first) = match inputs[..] {
                [input] if input == 0 => (None, false),
                [input, zero] if input == 0 => (Some(nullary(zero)?), false),
                [zero, input] if input == 0 => (Some(nullary(zero)?), true),
                _ => return None,
            };
            Some(Recipe { opcode: self.opcode(*op)?, zero, zero_first })
        };
        recipe().ok_or_else(|| {
            Diagnostic::error(decl.span, format!("the rules give no way to compute `{}` on this cpu", self.rules.ops[op].name))
                .help("repair needs one instruction, whose other operand, if it has one, is made by an instruction with no inputs")
        })
    }
}
