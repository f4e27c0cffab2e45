//! Gets values into the registers that generic MIR and DAGs want them in.
//!
//! The graph looks through constants and copies, so a new instruction may need some of its own.
//! An operation on floats takes them from the bank of its result, as register bank selection left it.

use super::Lowering;
use crate::combine::lift::register;
use crate::ir::{
    Constant, Def, Dialect, Edit, Element, Lane, NewInst, NewOperand, NewOperandKind, NewVReg,
    Place, Side, Type, VReg, ValueId,
};
use crate::source::Symbol;

impl Lowering<'_> {
    /// Whether a constant of this type can be written where it is read.
    pub(super) fn is_inline(&self, ty: Type) -> bool {
        match self.function.dialect {
            Dialect::Mir => false,
            Dialect::Dag => ty.lanes.is_none(),
            _ => true,
        }
    }

    /// The type that a register has in the dump, when it holds a value of type `ty`.
    pub(super) fn register_type(&self, ty: Type) -> Type {
        match ty.format().filter(|_| self.function.dialect == Dialect::Mir) {
            Some(format) => Type { element: Element::Int(format.bits() as u16), ..ty },
            None => ty,
        }
    }

    /// The class in which `user` needs `operand`, if it has a need.
    pub(super) fn operand_class(&self, user: ValueId, operand: ValueId) -> Option<Symbol> {
        let (user, ty) = (&self.result.values[user], self.result.values[operand].ty);
        if self.function.dialect != Dialect::Mir
            || (user.ty.format().is_some() && ty.format().is_some())
        {
            return user.setting.class;
        }
        let like =
            self.registers_read_at(user.place).find(|&vreg| self.lifted.survey.types[vreg] == ty);
        let is_constant = matches!(self.result.values[operand].def, Def::Constant(_));
        like.map_or(user.setting.class.filter(|_| is_constant), |vreg| {
            self.function.vregs[vreg].class
        })
    }

    /// A register that holds the value at `place`.
    pub(super) fn carry(&mut self, id: ValueId, class: Option<Symbol>, place: Place) -> VReg {
        let value = &self.result.values[id];
        let suits = |held: Option<Symbol>| class.is_none() || held == class;
        let at_hand =
            |&vreg: &VReg| self.still_holds(vreg, id) && suits(self.function.vregs[vreg].class);
        let own = self.registers[id].filter(|_| !self.is_gone(id));
        let ready = own.filter(|_| suits(value.setting.class));
        if let Some(vreg) = ready.or_else(|| self.registers_read_at(place).find(at_hand)) {
            return vreg;
        }
        if let Def::Constant(constant) = &value.def {
            return self.constant(value.ty, constant, class, place);
        }
        let own = own.expect("a live value has a register");
        let copy = self.lifted.survey.spellings.fixed.copy;
        self.insert(copy, vec![NewOperandKind::Virtual(own)], value.ty, class, place)
    }

    /// What the instruction at a place reads is at hand there, unless it is a PHI.
    fn registers_read_at(&self, place: Place) -> impl Iterator<Item = VReg> {
        let fixed = &self.lifted.survey.spellings.fixed;
        let inst = self.origin(place).filter(|&inst| {
            place.side != Side::After && !fixed.is_phi(self.function.insts[inst].opcode)
        });
        let operands = inst.into_iter().flat_map(|inst| self.function.operands_of(inst));
        operands.filter(|operand| operand.reads_register()).filter_map(register)
    }

    fn constant(
        &mut self,
        ty: Type,
        constant: &Constant,
        class: Option<Symbol>,
        place: Place,
    ) -> VReg {
        let fixed = &self.lifted.survey.spellings.fixed;
        let literal = || vec![NewOperandKind::Constant(ty, constant.clone())];
        let (opcode, operands) = match constant {
            Constant::Splat(Lane::Undef | Lane::Poison) => (fixed.undefined, Vec::new()),
            Constant::Splat(Lane::Float(_)) if ty.lanes.is_none() => {
                (fixed.float_constant, literal())
            }
            Constant::Splat(Lane::Int(_)) if ty.lanes.is_none() => (fixed.int_constant, literal()),
            _ => {
                let scalar = Type::scalar(ty.element);
                let lane = |&lane: &Lane| match Constant::Splat(lane) {
                    lane if self.is_inline(scalar) => NewOperandKind::Constant(scalar, lane),
                    lane => NewOperandKind::Virtual(self.constant(scalar, &lane, class, place)),
                };
                let lanes: Vec<_> = constant.lanes().iter().map(lane).collect();
                (
                    fixed.build_vector,
                    lanes.into_iter().cycle().take(ty.lane_count().into()).collect(),
                )
            }
        };
        self.insert(opcode, operands, ty, class, place)
    }

    fn insert(
        &mut self,
        opcode: Symbol,
        reads: Vec<NewOperandKind>,
        ty: Type,
        class: Option<Symbol>,
        place: Place,
    ) -> VReg {
        let vreg = NewVReg { ty: self.register_type(ty), class, named_after: None, role: None };
        let vreg = self.edits.new_vreg(self.function, vreg);
        let result = NewOperand::def(NewOperandKind::Virtual(vreg));
        let operands = [result].into_iter().chain(reads.into_iter().map(NewOperand::read));
        self.edits.push(Edit::Insert(
            self.position(place),
            NewInst::new(opcode, operands, self.origin(place)),
        ));
        vreg
    }
}
