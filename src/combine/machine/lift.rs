//! Builds the graph of a selected function.
//!
//! A register that is read in part, or at another type than it was made at, is an input of the
//! graph there. Its definition is then *pinned*: it is a root, and keeps its register.

use index_vec::{IndexVec, index_vec};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::forms::{Forms, constant_of};
use super::survey::{Argument, Register, Role, Source, Survey};
use crate::combine::lift::{NotSsa, Room, edges, register};
use crate::float::Flags;
use crate::ir::{
    BlockId, Constant, Def, Dialect, Function, Graph, InstId, Lane, OperandFlags, OperandKind,
    Place, Root, Setting, Side, Type, VReg, Value, ValueId,
};
use crate::lang::Form;

type LastReads = IndexVec<VReg, Option<Place>>;

/// The graph of a function that has target instructions, and what ties it to that function.
pub struct Selected<'a> {
    pub graph: Graph,
    pub(super) survey: Survey<'a>,
    /// Modifiers and constants have none.
    pub(super) registers: IndexVec<ValueId, Option<Register>>,
    /// For each root, the operand that may be made to read another register.
    pub(super) readers: Vec<Option<(InstId, usize)>>,
    /// The value of each register that an operator defines.
    computed: IndexVec<VReg, Option<ValueId>>,
    inputs: IndexVec<VReg, SmallVec<[ValueId; 2]>>,
    literals: FxHashMap<(Type, Constant), ValueId>,
    /// Where the PHIs of each block's successors read their inputs.
    exits: IndexVec<BlockId, Place>,
}

impl<'a> Selected<'a> {
    /// Gives nothing if no target instruction in the function is an operator.
    pub fn lift(function: &'a Function, forms: &'a Forms<'a>) -> Result<Option<Self>, NotSsa> {
        let Some(survey) = Survey::new(function, forms)? else { return Ok(None) };
        let graph = Graph {
            dialect: Dialect::Machine,
            env: survey.states.env,
            values: IndexVec::with_capacity(function.insts.len()),
            loop_depths: function.loop_depths(),
            ..Graph::default()
        };
        let exit = |block| Room::new(function, block, &forms.fixed).exit();
        let mut selected = Selected {
            graph,
            survey,
            registers: IndexVec::with_capacity(function.insts.len()),
            readers: Vec::new(),
            computed: index_vec![None; function.vregs.len()],
            inputs: index_vec![SmallVec::new(); function.vregs.len()],
            literals: FxHashMap::default(),
            exits: function.blocks.indices().map(exit).collect(),
        };
        selected.survey.insts().for_each(|inst| selected.add_instruction(inst));
        selected.survey.insts().for_each(|inst| selected.connect_phi(inst));
        let mut last_reads = index_vec![None; function.vregs.len()];
        function.insts.indices().for_each(|inst| selected.add_roots(inst, &mut last_reads));
        selected.prolong_inputs(&last_reads);
        Ok((!selected.graph.values.is_empty()).then_some(selected))
    }

    /// The register that holds a value of the graph, or that it is a part of.
    pub fn register(&self, value: ValueId) -> Option<VReg> {
        self.registers.get(value)?.map(|register| register.vreg)
    }

    fn place(&self, inst: InstId, side: Side) -> Place {
        Place { block: self.survey.function.insts[inst].block, inst, side }
    }

    fn add_instruction(&mut self, inst: InstId) {
        let (def, ty, state) = match self.survey.roles[inst] {
            Role::Outside | Role::Carrier => return,
            Role::Phi(ty) => {
                (Def::Phi(self.survey.forms.phi.expect("PHIs have an operator"), Vec::new()), ty, 0)
            }
            Role::Instruction(form) => {
                let state = self.state(inst, form);
                let arguments = self.survey.read(inst, form).expect("the survey has read it");
                let operands = form.params.iter().zip(arguments);
                let operands = operands.map(|(param, it)| self.argument(it, param.ty, inst, state));
                (Def::Apply(form.op, operands.collect()), form.result, state)
            }
        };
        let function = self.survey.function;
        let result = register(&function.operands_of(inst)[0]).expect("an operator has a result");
        let setting = Setting { class: self.survey.banks[result], state, accuracy: None };
        let (flags, place) = (function.insts[inst].flags, self.place(inst, Side::At));
        let value = self.add(Value { def, ty, flags, place, setting }, Some(result.into()));
        self.computed[result] = Some(value);
    }

    /// A copy between banks writes only the active lanes, although it does not say so.
    fn state(&self, inst: InstId, form: &Form) -> u32 {
        let reads_state = form.opcode == self.survey.forms.fixed.copy
            || form.implicit.iter().any(|implicit| !implicit.clobbered);
        if reads_state { self.survey.states.at[inst] } else { 0 }
    }

    fn argument(&mut self, argument: Argument, ty: Type, user: InstId, state: u32) -> ValueId {
        let place = self.place(user, Side::Before);
        let mut modifiers = argument.modifiers;
        let base = match argument.source {
            Source::Register(source) => self.value_in(source, ty),
            Source::Immediate(immediate) => {
                let mut constant = constant_of(immediate, ty).expect("the survey has read it");
                let ops = &self.survey.forms.rules.ops;
                while let Some(&op) = modifiers.last()
                    && let Some(folded) = ops[op].fold(ty, &[(ty, &constant)], self.graph.env)
                {
                    (constant, _) = (folded, modifiers.pop());
                }
                self.literal(constant, ty, place)
            }
        };
        let setting = Setting { state, ..self.graph.values[base].setting };
        modifiers.into_iter().rev().fold(base, |operand, op| {
            let def = Def::Apply(op, [operand][..].into());
            self.add(Value { def, ty, flags: Flags::empty(), place, setting }, None)
        })
    }

    fn value_in(&mut self, source: Register, ty: Type) -> ValueId {
        let is_it = |&value: &ValueId| {
            self.graph.values[value].ty == ty && self.registers[value] == Some(source)
        };
        let mut known = self.computed[source.vreg].iter().chain(&self.inputs[source.vreg]).copied();
        known.find(is_it).unwrap_or_else(|| {
            let inst = self.survey.definitions[source.vreg].expect("the survey has seen it made");
            let (def, place) = (Def::Input { followable: true }, self.place(inst, Side::At));
            let setting = Setting { class: self.survey.banks[source.vreg], ..Setting::default() };
            let value = Value { def, ty, flags: Flags::empty(), place, setting };
            let value = self.add(value, Some(source));
            self.inputs[source.vreg].push(value);
            value
        })
    }

    fn literal(&mut self, constant: Constant, ty: Type, place: Place) -> ValueId {
        let next = self.graph.values.next_idx();
        let value = *self.literals.entry((ty, constant.clone())).or_insert(next);
        if value == next {
            let (def, setting) = (Def::Constant(constant), Setting::default());
            self.add(Value { def, ty, flags: Flags::empty(), place, setting }, None);
        }
        value
    }

    fn add(&mut self, value: Value, register: Option<Register>) -> ValueId {
        self.registers.push(register);
        self.graph.values.push(value)
    }

    /// An undefined input is a constant, so that it is its own negation.
    fn connect_phi(&mut self, inst: InstId) {
        let Role::Phi(ty) = self.survey.roles[inst] else { return };
        let function = self.survey.function;
        let inputs = edges(function, inst).map(|(_, input, from)| {
            let place = self.exits[from];
            let value = match self.survey.source(input) {
                Some(source) if !self.survey.is_undefined(input) => self.value_in(source, ty),
                _ => self.literal(Constant::Splat(Lane::Undef), ty, place),
            };
            Root { value, place }
        });
        let inputs = inputs.collect();
        let phi = register(&function.operands_of(inst)[0]).and_then(|vreg| self.computed[vreg]);
        if let Def::Phi(_, old) = &mut self.graph.values[phi.expect("it has been added")].def {
            *old = inputs;
        }
    }

    fn add_roots(&mut self, inst: InstId, last_reads: &mut LastReads) {
        let (operands, role) = (self.survey.function.operands_of(inst), self.survey.roles[inst]);
        for (index, operand) in operands.iter().enumerate() {
            let Some(vreg) = register(operand) else { continue };
            let Register { vreg: source, part } = self.survey.sources[vreg];
            let (computed, place) = (self.computed[source], self.read_at(inst, index));
            let pins = match role {
                Role::Carrier => operand.subregister.is_some(),
                _ => operand.is_def() && !self.inputs[source].is_empty(),
            };
            if let Some(value) = computed.filter(|_| pins) {
                self.add_root(Root { value, place: self.place(inst, Side::After) }, None);
            }
            if operand.is_def() || operand.flags.contains(OperandFlags::DEBUG) {
                continue;
            }
            let is_outside = matches!(role, Role::Outside);
            if let Some(value) = computed.filter(|_| is_outside) {
                self.add_root(Root { value, place }, part.is_none().then_some((inst, index)));
            }
            let lives_on = is_outside || part.or(operand.subregister).is_some();
            if lives_on && !matches!(role, Role::Carrier) && !self.inputs[source].is_empty() {
                last_reads[source] = last_reads[source].max(Some(place));
            }
        }
    }

    /// Nothing changes an input, but prices ask where its register dies. To llc's two-address pass,
    /// a part of a tuple lives until the last read of any part.
    fn prolong_inputs(&mut self, last_reads: &LastReads) {
        for (vreg, place) in last_reads.iter_enumerated().filter_map(|(v, &it)| Some((v, it?))) {
            for value in std::mem::take(&mut self.inputs[vreg]) {
                self.add_root(Root { value, place }, None);
            }
        }
    }

    /// A PHI reads its operand at the end of the block that follows the operand.
    fn read_at(&self, inst: InstId, index: usize) -> Place {
        let (function, fixed) = (self.survey.function, &self.survey.forms.fixed);
        match function.operands_of(inst).get(index + 1).map(|next| next.kind) {
            Some(OperandKind::Block(from)) if fixed.is_phi(function.insts[inst].opcode) => {
                self.exits[from]
            }
            _ => self.place(inst, Side::Before),
        }
    }

    fn add_root(&mut self, root: Root, reader: Option<(InstId, usize)>) {
        self.graph.roots.push(root);
        self.readers.push(reader);
    }
}
