//! Turns what the combiner made of a graph into edits of its function.
//!
//! Only differences are written: an instruction whose value is defined as before is left alone,
//! and a redefined value keeps its register. Debug information that read a register which is gone
//! reads nothing afterwards, so it is never wrong.

mod carriers;
mod tidy;

use index_vec::IndexVec;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub(super) use self::tidy::tidy;
use super::lift::{Lifted, Origin, Role, edges, register, result_and_rest};
use crate::ir::{
    Def, Edit, Edits, Function, Graph, InstId, NewInst, NewOperand, NewOperandKind, NewVReg, OpId,
    OperandFlags, Place, Position, Root, Side, VReg, ValueId,
};
use crate::source::Symbol;

/// The edits that make the function of `lifted` compute `result`.
pub fn lower(lifted: &Lifted, result: &Graph) -> Edits {
    let mut lowering = Lowering {
        function: lifted.survey.function,
        lifted,
        result,
        registers: result.values.indices().map(|value| lifted.register(value)).collect(),
        edits: Edits::default(),
    };
    let (phis, others) = lowering.changed_values();
    // An operand may need a copy at the end of an edge or ahead of a root, which has to follow
    // the new values there.
    others.into_iter().chain(phis).for_each(|value| lowering.define(value));
    lowering.redirect_roots();
    let survey = &lifted.survey;
    let insts = survey.order.iter().flat_map(|&block| survey.function.insts_of(block));
    let carriers = insts.filter(|&inst| survey.roles[inst] == Role::Carrier);
    tidy(survey.function, &mut lowering.edits, carriers, |vreg| survey.sources[vreg]);
    lowering.edits
}

struct Lowering<'a> {
    function: &'a Function,
    lifted: &'a Lifted<'a>,
    result: &'a Graph,
    registers: IndexVec<ValueId, Option<VReg>>,
    edits: Edits,
}

impl Lowering<'_> {
    /// Removes what is dead, finds registers for what is new, and gives the PHIs and the other
    /// values that have to be written, in the order of the text.
    fn changed_values(&mut self) -> (Vec<ValueId>, Vec<ValueId>) {
        let mut changed = Vec::new();
        for (id, value) in self.result.values.iter_enumerated() {
            let old = self.lifted.graph.values.get(id);
            if self.is_gone(id) {
                self.edits.push(Edit::Remove(value.place.inst));
            } else if value.def.op().is_some()
                && (old != Some(value) || value.def.operands().any(|operand| self.is_gone(operand)))
            {
                if old.is_none() {
                    self.registers[id] = Some(self.new_register(id));
                }
                changed.push(id);
            }
        }
        changed.sort_by_key(|&id| self.result.values[id].place);
        changed.into_iter().partition(|&id| matches!(self.result.values[id].def, Def::Phi(..)))
    }

    /// Whether an instruction computed the value and none does now, as it is dead or a constant.
    fn is_gone(&self, value: ValueId) -> bool {
        let was_computed =
            self.lifted.graph.values.get(value).is_some_and(|old| old.def.op().is_some());
        was_computed && self.result.values[value].def.op().is_none()
    }

    /// A unary operator is named after its operand, and any other after the value that it serves.
    fn new_register(&mut self, id: ValueId) -> VReg {
        let value = &self.result.values[id];
        let operand = match &value.def {
            Def::Apply(_, operands) if operands.len() == 1 => self.lifted.register(operands[0]),
            _ => None,
        };
        let served = self.origin(value.place).and_then(|inst| result_and_rest(self.function, inst));
        let vreg = NewVReg {
            ty: self.register_type(value.ty),
            class: value.setting.class,
            named_after: operand.or(served.map(|(vreg, _)| vreg)),
            role: value.def.op().map(|op| self.lifted.survey.spellings.rules.ops[op].name),
        };
        self.edits.new_vreg(self.function, vreg)
    }

    /// The instruction that lends its debug location to a value at `place`.
    fn origin(&self, place: Place) -> Option<InstId> {
        let in_block = self.function.blocks[place.block].insts.contains(&place.inst.raw());
        (in_block && place.side != Side::Entry).then_some(place.inst)
    }

    fn define(&mut self, id: ValueId) {
        let value = &self.result.values[id];
        let result = self.registers[id].expect("a computed value has a register");
        let mut operands = SmallVec::from_elem(NewOperand::def(NewOperandKind::Virtual(result)), 1);
        let (opcode, position) = match &value.def {
            Def::Apply(op, arguments) => {
                let opcode = self.apply(id, *op, arguments, &mut operands);
                (opcode, self.position(value.place))
            }
            Def::Phi(_, inputs) => {
                self.incoming(id, inputs, &mut operands);
                (self.function.insts[value.place.inst].opcode, Position::Before(value.place.inst))
            }
            _ => unreachable!("only operators are defined"),
        };
        let mut inst = NewInst::new(opcode, operands, self.origin(value.place));
        (inst.flags, inst.accuracy) = (value.flags, value.setting.accuracy);
        let is_old = id < self.lifted.graph.values.len();
        self.edits.push(if is_old {
            Edit::Replace(value.place.inst, inst)
        } else {
            Edit::Insert(position, inst)
        });
    }

    /// Adds the operands of an application, and gives its opcode.
    fn apply(
        &mut self,
        id: ValueId,
        op: OpId,
        arguments: &[ValueId],
        operands: &mut SmallVec<[NewOperand; 4]>,
    ) -> Symbol {
        let (values, spellings) = (&self.result.values, self.lifted.survey.spellings);
        let place = values[id].place;
        let like = self
            .origin(place)
            .map(|inst| (self.function.insts[inst].opcode, self.function.operands_of(inst)));
        let spelling = spellings.written(op, like);
        let types = [id].into_iter().chain(arguments.iter().copied()).map(|value| values[value].ty);
        operands.extend(spelling.qualifier(&spellings.rules.ops[op], types).map(NewOperand::read));
        for &argument in arguments {
            operands.push(self.read(argument, self.operand_class(id, argument), place));
        }
        spelling.opcode
    }

    /// Adds the inputs of a PHI, edge for edge like those of the PHI that it is placed at.
    fn incoming(&mut self, id: ValueId, inputs: &[Root], operands: &mut SmallVec<[NewOperand; 4]>) {
        let phi = &self.result.values[id];
        let by_block: FxHashMap<_, _> =
            inputs.iter().map(|input| (input.place.block, *input)).collect();
        let mut written = FxHashMap::default();
        for (_, old, from) in edges(self.function, phi.place.inst) {
            let Root { value, place } = by_block[&from];
            let input = written.entry(from).or_insert_with(|| {
                match register(old).filter(|&vreg| self.still_holds(vreg, value)) {
                    Some(vreg) => NewOperand::read(NewOperandKind::Virtual(vreg)),
                    None => self.read(value, phi.setting.class, place),
                }
            });
            operands.extend([input.clone(), NewOperand::read(NewOperandKind::Block(from))]);
        }
    }

    fn redirect_roots(&mut self) {
        let mut last: FxHashMap<usize, NewOperandKind> = FxHashMap::default();
        for read in &self.lifted.reads {
            let Root { value, place } = self.result.roots[read.root];
            let old = &self.function.operands_of(read.inst)[read.operand];
            let vreg = register(old).expect("a root reads a register");
            if !self.still_holds(vreg, value) {
                let class = self.function.vregs[vreg].class;
                let kind =
                    last.entry(read.root).or_insert_with(|| self.read(value, class, place).kind);
                let mut operand = NewOperand::copy(self.function, read.inst, read.operand);
                operand.kind = kind.clone();
                operand.flags.remove(OperandFlags::KILLED);
                self.edits.push(Edit::SetOperand(read.inst, read.operand, operand));
            }
        }
    }

    fn still_holds(&self, vreg: VReg, value: ValueId) -> bool {
        self.lifted.held_in(vreg) == Some(value) && !self.is_gone(value)
    }

    /// An operand at `place` that has this value, in a register of this class if there is one.
    fn read(&mut self, id: ValueId, class: Option<Symbol>, place: Place) -> NewOperand {
        let value = &self.result.values[id];
        let kind = match (self.lifted.origins.get(id), &value.def) {
            (Some(Origin::Text(span)), _) => NewOperandKind::Verbatim(value.ty, *span),
            (_, Def::Constant(constant)) if self.is_inline(value.ty) => {
                NewOperandKind::Constant(value.ty, constant.clone())
            }
            _ => NewOperandKind::Virtual(self.carry(id, class, place)),
        };
        NewOperand::read(kind)
    }

    fn position(&self, place: Place) -> Position {
        self.lifted.survey.rooms[place.block].position(place)
    }
}
