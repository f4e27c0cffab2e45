//! Writes what the combiner made of a selected function's graph.
//!
//! An instruction that reads the same things through the same modifiers is left alone. A value
//! that is redefined keeps its register.

use index_vec::{IndexVec, index_vec};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::forms::{as_printed, immediate_of};
use super::lift::Selected;
use super::survey::{Register, Role};
use crate::combine::lift::{edges, register};
use crate::combine::lower::tidy;
use crate::ir::{
    Def, Edit, Edits, Function, Graph, InstId, NewInst, NewOperand, NewOperandKind, NewVReg,
    OperandFlags, Position, Root, Side, Traits, Type, ValueId,
};
use crate::lang::{self, Accepts, Form, FormField, FormParam, Modifiers};

impl Selected<'_> {
    /// The edits that make the function compute `result`, unless a value of it has no spelling.
    /// That can be only where the costs allow more than the spellings do.
    pub fn lower(&self, result: &Graph) -> Option<Edits> {
        let mut lowering = Lowering {
            function: self.survey.function,
            selected: self,
            result,
            registers: index_vec![None; result.values.len()],
            edits: Edits::default(),
        };
        let changed = lowering.changed_values()?;
        changed.into_iter().try_for_each(|value| lowering.define(value))?;
        lowering.retire_values()?;
        let (survey, mut edits) = (&self.survey, lowering.edits);
        let carriers = survey.insts().filter(|&inst| matches!(survey.roles[inst], Role::Carrier));
        tidy(survey.function, &mut edits, carriers, |vreg| survey.sources[vreg].vreg);
        Some(edits)
    }

    /// The value under the modifiers, which are the operators that no instruction spells.
    fn peel(&self, graph: &Graph, mut value: ValueId) -> (ValueId, Modifiers) {
        let mut modifiers = Modifiers::new();
        while let Def::Apply(op, operands) = &graph.values[value].def
            && self.survey.forms.written[*op].is_empty()
            && let [operand] = operands[..]
        {
            modifiers.push(*op);
            value = operand;
        }
        (value, modifiers)
    }

    fn is_instruction(&self, graph: &Graph, value: ValueId) -> bool {
        graph.values.get(value).is_some_and(|it| it.def.op().is_some())
            && self.peel(graph, value).0 == value
    }
}

struct Lowering<'a> {
    function: &'a Function,
    selected: &'a Selected<'a>,
    result: &'a Graph,
    registers: IndexVec<ValueId, Option<Register>>,
    edits: Edits,
}

impl<'a> Lowering<'a> {
    /// Finds a register for each value, and gives those to write, each after the ones that it reads.
    fn changed_values(&mut self) -> Option<Vec<ValueId>> {
        let (selected, result) = (self.selected, self.result);
        let mut changed = Vec::new();
        for (id, value) in result.values.iter_enumerated() {
            let old = selected.registers.get(id).copied().flatten();
            if matches!(value.def, Def::Input { .. }) {
                self.registers[id] = old;
            } else if selected.is_instruction(result, id) {
                self.registers[id] = old.or_else(|| self.new_register(id));
                self.registers[id]?;
                changed.extend((old.is_none() || self.differs(id)).then_some(id));
            }
        }
        let mut pending: FxHashSet<_> = changed.iter().copied().collect();
        let mut stack: Vec<_> = changed.into_iter().rev().map(|id| (id, false)).collect();
        let mut order = Vec::new();
        while let Some((id, operands_done)) = stack.pop() {
            if operands_done {
                order.push(id);
            } else if pending.remove(&id) {
                stack.push((id, true));
                if let Def::Apply(_, operands) = &result.values[id].def {
                    stack.extend(operands.iter().map(|&it| (selected.peel(result, it).0, false)));
                }
            }
        }
        Some(order)
    }

    fn differs(&self, id: ValueId) -> bool {
        let (selected, input) = (self.selected, &self.selected.graph);
        let (old, new) = (&input.values[id], &self.result.values[id]);
        let is_same = |(old, new)| selected.peel(input, old) == selected.peel(self.result, new);
        (old.def.op(), old.flags) != (new.def.op(), new.flags)
            || !old.def.operands().zip(new.def.operands()).all(is_same)
    }

    /// It has the class of the instruction that it serves, if that has its type and bank.
    fn new_register(&mut self, id: ValueId) -> Option<Register> {
        let (value, survey) = (&self.result.values[id], &self.selected.survey);
        let served = register(self.function.operands_of(value.place.inst).first()?)?;
        let is_alike = survey.banks[served] == value.setting.class
            && match survey.roles[value.place.inst] {
                Role::Instruction(form) => form.result == value.ty,
                Role::Phi(ty) => ty == value.ty,
                Role::Outside | Role::Carrier => false,
            };
        let stated = self.forms_of(id).find_map(|form| form.class).filter(|_| !is_alike);
        let class = stated.or(self.function.vregs[served].class);
        let vreg = NewVReg { ty: Type::OPAQUE, class, named_after: None, role: None };
        Some(self.edits.new_vreg(self.function, vreg).into())
    }

    /// The forms of a value's operator that write to its bank.
    fn forms_of(&self, id: ValueId) -> impl Iterator<Item = &'a Form> + use<'a> {
        let (value, forms) = (&self.result.values[id], self.selected.survey.forms);
        let all = value.def.op().into_iter().flat_map(|op| &forms.written[op]).copied();
        all.filter(|form| form.class.is_none_or(|it| forms.bank_of(it) == value.setting.class))
    }

    fn define(&mut self, id: ValueId) -> Option<()> {
        let value = &self.result.values[id];
        let (at, result) = (value.place.inst, self.registers[id]?.vreg);
        let mut inst = match &value.def {
            Def::Phi(_, inputs) => self.phi(at, inputs)?,
            _ => self.forms_of(id).find_map(|form| self.spell(id, form))?,
        };
        inst.operands.insert(0, NewOperand::def(NewOperandKind::Virtual(result)));
        inst.flags = value.flags;
        let edit = match value.place.side {
            _ if result < self.function.vregs.len() => Edit::Replace(at, inst),
            Side::After => Edit::Insert(self.after_phis(at)?, inst),
            _ => Edit::Insert(Position::Before(at), inst),
        };
        self.edits.push(edit);
        Some(())
    }

    /// The place after a group of PHIs, unless the block then goes on to change its active lanes.
    fn after_phis(&self, phi: InstId) -> Option<Position> {
        let (function, survey) = (self.function, &self.selected.survey);
        let mut insts = function.insts_of(function.insts[phi].block);
        let first = insts.find(|&inst| !survey.forms.fixed.is_phi(function.insts[inst].opcode))?;
        let is_settled =
            insts.next().is_none_or(|it| survey.states.at[it] == survey.states.at[phi]);
        is_settled.then_some(Position::Before(first))
    }

    /// A PHI with the edges of the one at `like`. An input that was undefined is as it was.
    fn phi(&self, like: InstId, inputs: &[Root]) -> Option<NewInst> {
        let mut operands = Vec::new();
        for ((index, old, from), input) in edges(self.function, like).zip(inputs) {
            operands.push(match self.registers[input.value] {
                Some(held) => read(held),
                None if self.selected.survey.is_undefined(old) => {
                    NewOperand::copy(self.function, like, index)
                }
                None => return None,
            });
            operands.push(NewOperand::read(NewOperandKind::Block(from)));
        }
        Some(NewInst::new(self.function.insts[like].opcode, operands, like))
    }

    /// The instruction without its result, if this form can hold its operands.
    fn spell(&self, id: ValueId, form: &Form) -> Option<NewInst> {
        let value = &self.result.values[id];
        let arguments: SmallVec<[_; 3]> =
            value.def.operands().map(|operand| self.selected.peel(self.result, operand)).collect();
        let immediate = |value| NewOperand::read(NewOperandKind::Immediate(value));
        let has_field = |param| {
            form.fields.iter().any(|it| matches!(it, FormField::Modifiers(of, _) if *of == param))
        };
        let mut inst = NewInst::new(form.opcode, [], value.place.inst);
        for field in &form.fields {
            inst.operands.push(match *field {
                FormField::Operand(index) => {
                    let (param, (base, modifiers)) = (&form.params[index], &arguments[index]);
                    (has_field(index) || param.modifiers == *modifiers).then_some(())?;
                    self.operand(*base, param)?
                }
                FormField::Modifiers(index, ref bits) => {
                    immediate(bits.encode(&arguments[index].1)?)
                }
                FormField::Number(number) => immediate(as_printed(number)),
                FormField::Subregister(name) => {
                    NewOperand::read(NewOperandKind::SubregisterIndex(name))
                }
            });
        }
        inst.operands.extend(form.implicit.iter().map(|implicit| {
            let written = OperandFlags::DEF | OperandFlags::DEAD;
            let flags = OperandFlags::IMPLICIT
                | if implicit.clobbered { written } else { OperandFlags::empty() };
            NewOperand { flags, ..NewOperand::read(NewOperandKind::Physical(implicit.register)) }
        }));
        if !self.selected.survey.forms.only_moves_bits(form) {
            inst.traits = self.function.insts[value.place.inst].traits & Traits::NO_FP_EXCEPT;
        }
        Some(inst)
    }

    fn operand(&self, id: ValueId, param: &FormParam) -> Option<NewOperand> {
        let (value, forms) = (&self.result.values[id], self.selected.survey.forms);
        match (&value.def, param.accepts) {
            (Def::Constant(constant), Accepts::Immediate(Some(test)))
                if !forms.holds(test, lang::Value::Constant(value.ty, constant.clone())) =>
            {
                None
            }
            (Def::Constant(constant), Accepts::Anything | Accepts::Immediate(_)) => {
                Some(NewOperand::read(NewOperandKind::Immediate(immediate_of(constant, value.ty)?)))
            }
            (_, Accepts::Anything | Accepts::Register) => self.registers[id].map(read),
            (_, Accepts::Bank(bank)) if value.setting.class == Some(bank) => {
                self.registers[id].map(read)
            }
            _ => None,
        }
    }

    /// Removes the instructions that are no longer needed. Those outside the graph that read one
    /// read its replacement instead. If one of them cannot, the instruction becomes a copy.
    fn retire_values(&mut self) -> Option<()> {
        let (selected, input) = (self.selected, &self.selected.graph);
        let roots = || input.roots.iter().zip(&self.result.roots).zip(&selected.readers);
        let mut copies = index_vec![None; input.values.len()];
        for ((old, new), reader) in roots() {
            let (from, to) = (selected.registers[old.value]?, self.registers[new.value]?);
            let class = |held: Register| match self.edits.made(self.function, held.vreg) {
                Some(new) => new.class,
                None => self.function.vregs[held.vreg].class,
            };
            if from != to && (reader.is_none() || to.part.is_some() || class(from) != class(to)) {
                copies[old.value] = Some(to);
            }
        }
        for ((old, new), &reader) in roots().filter(|((old, new), _)| old.value != new.value) {
            if let (Some((inst, index)), None) = (reader, copies[old.value]) {
                let mut operand = NewOperand::copy(self.function, inst, index);
                operand.kind = NewOperandKind::Virtual(self.registers[new.value]?.vreg);
                operand.flags.remove(OperandFlags::KILLED);
                self.edits.push(Edit::SetOperand(inst, index, operand));
            }
        }
        for (id, value) in input.values.iter_enumerated() {
            if selected.is_instruction(input, id) && self.registers[id].is_none() {
                let (inst, result) = (value.place.inst, selected.registers[id]?.vreg);
                let edit = match copies[id] {
                    None => Edit::Remove(inst),
                    Some(_) if matches!(value.def, Def::Phi(..)) => return None,
                    Some(source) => {
                        let operands =
                            [NewOperand::def(NewOperandKind::Virtual(result)), read(source)];
                        Edit::Replace(
                            inst,
                            NewInst::new(selected.survey.forms.fixed.copy, operands, inst),
                        )
                    }
                };
                self.edits.push(edit);
            }
        }
        Some(())
    }
}

fn read(held: Register) -> NewOperand {
    NewOperand { subregister: held.part, ..NewOperand::read(NewOperandKind::Virtual(held.vreg)) }
}
