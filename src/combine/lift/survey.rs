//! Decides what each instruction of a function is to the graph.

use index_vec::{IndexVec, index_vec};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::layout::Room;
use super::spellings::Spellings;
use super::{NotSsa, generic, register, result_and_rest};
use crate::ir::{
    BlockId, Cfg, Constant, Dialect, Function, InstId, OpId, Operand, OperandFlags, OperandKind,
    Traits, Type, VReg,
};
use crate::source::intern;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Stays as it is, but for the operands that it reads from the graph.
    Outside,
    Apply(OpId),
    Phi(OpId),
    /// Only puts a value in a register, as a copy or a constant node does. The graph looks through it.
    Carrier,
}

pub struct Survey<'a> {
    pub function: &'a Function,
    pub spellings: &'a Spellings<'a>,
    /// The reachable blocks, each after its dominators.
    pub order: Vec<BlockId>,
    pub rooms: IndexVec<BlockId, Room>,
    pub loop_depths: IndexVec<BlockId, u8>,
    pub types: IndexVec<VReg, Type>,
    pub definitions: IndexVec<VReg, Option<InstId>>,
    pub roles: IndexVec<InstId, Role>,
    /// The register that each is a copy of, or itself.
    pub sources: IndexVec<VReg, VReg>,
    pub constants: FxHashMap<VReg, Constant>,
    /// Whether an operator reads the register, itself or through copies.
    pub is_read: IndexVec<VReg, bool>,
    reachable: IndexVec<BlockId, bool>,
    /// Whether the walk has passed the instruction.
    passed: IndexVec<InstId, bool>,
}

impl<'a> Survey<'a> {
    pub fn new(function: &'a Function, spellings: &'a Spellings<'a>) -> Result<Self, NotSsa> {
        let definitions = definitions(function)?;
        let order = match function.blocks.len() {
            0 | 1 => function.blocks.indices().collect(),
            _ => Cfg::new(function).reverse_post_order(),
        };
        let mut reachable = index_vec![false; function.blocks.len()];
        order.iter().for_each(|&block| reachable[block] = true);
        let mut survey = Survey {
            function,
            spellings,
            order,
            rooms: function
                .blocks
                .indices()
                .map(|block| Room::new(function, block, &spellings.fixed))
                .collect(),
            loop_depths: function.loop_depths(),
            types: match function.dialect {
                Dialect::Mir => generic::infer_types(function, spellings),
                _ => function.vregs.iter().map(|vreg| vreg.ty).collect(),
            },
            definitions,
            roles: index_vec![Role::Outside; function.insts.len()],
            sources: function.vregs.indices().collect(),
            constants: FxHashMap::default(),
            is_read: index_vec![false; function.vregs.len()],
            reachable,
            passed: index_vec![false; function.insts.len()],
        };
        survey.walk();
        Ok(survey)
    }

    fn walk(&mut self) {
        let function = self.function;
        for index in 0..self.order.len() {
            for inst in function.insts_of(self.order[index]) {
                self.roles[inst] = self.role(inst).unwrap_or(Role::Outside);
                self.passed[inst] = true;
            }
        }
        for (inst, role) in self.roles.iter_enumerated() {
            if matches!(role, Role::Apply(_) | Role::Phi(_)) {
                let registers = function.operands_of(inst)[1..].iter().filter_map(register);
                registers.for_each(|vreg| self.is_read[self.sources[vreg]] = true);
            }
        }
    }

    fn role(&mut self, id: InstId) -> Option<Role> {
        let inst = &self.function.insts[id];
        let (result, rest) =
            result_and_rest(self.function, id).filter(|(r, _)| self.types[*r] != Type::OPAQUE)?;
        if !(inst.traits - Traits::NO_FP_EXCEPT - Traits::NO_CONVERGENT).is_empty() {
            return None;
        }
        let (ops, operands) = self.spellings.candidates(inst.opcode, rest);
        if ops.is_empty() {
            return (self.function.dialect != Dialect::Ll)
                .then(|| self.carrier(id, result, rest))?;
        }
        let is_phi = self.spellings.fixed.is_phi(inst.opcode);
        let mut types =
            SmallVec::<[Type; 6]>::from_elem(self.types[result], 1 + usize::from(is_phi));
        if !is_phi {
            for operand in operands {
                types.push(self.type_of(operand).filter(|_| self.is_available(operand))?);
            }
        }
        let op = ops.iter().copied().find(|&op| self.spellings.admits(op, &types))?;
        if is_phi {
            self.edges_have_room(id, types[0]).then_some(Role::Phi(op))
        } else {
            Some(Role::Apply(op))
        }
    }

    fn carrier(&mut self, inst: InstId, result: VReg, rest: &[Operand]) -> Option<Role> {
        let ty = self.types[result];
        if self.function.insts[inst].opcode != self.spellings.fixed.copy {
            let held = |vreg: VReg| self.constants.get(&self.sources[vreg]);
            let constant = generic::constant(self.function, inst, ty, self.spellings, held)?;
            self.constants.insert(result, constant);
            return Some(Role::Carrier);
        }
        let [operand] = rest else { return None };
        let copied = register(operand)
            .filter(|_| self.type_of(operand) == Some(ty) && self.is_available(operand))?;
        let source = self.sources[copied];
        // Where threads leave a loop at different times, a copy between banks keeps for each
        // thread the value of its own last round. A later copy would not.
        let in_loop = |vreg: VReg| {
            self.definitions[vreg]
                .is_some_and(|def| self.loop_depths[self.function.insts[def].block] > 0)
        };
        let changes_bank = self.function.vregs[result].class != self.function.vregs[source].class;
        if changes_bank
            && in_loop(result)
            && in_loop(source)
            && !self.constants.contains_key(&source)
        {
            return None;
        }
        self.sources[result] = source;
        Some(Role::Carrier)
    }

    /// The type of an operand that is a whole value and no more.
    fn type_of(&self, operand: &Operand) -> Option<Type> {
        let plain =
            (operand.flags - OperandFlags::KILLED).is_empty() && operand.subregister.is_none();
        match operand.kind {
            OperandKind::Virtual(vreg) if plain => Some(self.types[vreg]),
            OperandKind::Constant(ty, _) | OperandKind::Symbolic(ty) => Some(ty),
            _ => None,
        }
    }

    /// False only in invalid code, where a value is read ahead of its definition.
    fn is_available(&self, operand: &Operand) -> bool {
        register(operand).and_then(|vreg| self.definitions[vreg]).is_none_or(|def| self.passed[def])
    }

    /// Whether new inputs could be computed on each edge into a PHI, and the PHI then be followed.
    fn edges_have_room(&self, phi: InstId, ty: Type) -> bool {
        let (pairs, rest) = self.function.operands_of(phi)[1..].as_chunks();
        let has_room = |[value, edge]: &[Operand; 2]| {
            let OperandKind::Block(from) = edge.kind else { return false };
            let in_time = |def: InstId| {
                let block = self.function.insts[def].block;
                self.reachable[block]
                    && (block != from || self.rooms[from].can_follow(self.function, def))
            };
            self.reachable[from]
                && !self.rooms[from].is_none()
                && self.type_of(value) == Some(ty)
                && register(value).and_then(|vreg| self.definitions[vreg]).is_none_or(in_time)
        };
        let block = self.function.insts[phi].block;
        self.rooms[block].can_follow(self.function, phi)
            && rest.is_empty()
            && !pairs.is_empty()
            && pairs.iter().all(has_room)
    }
}

pub fn definitions(function: &Function) -> Result<IndexVec<VReg, Option<InstId>>, NotSsa> {
    if function.dialect == Dialect::Mir
        && function.machine.property(intern("isSSA")) == Some(intern("false"))
    {
        return Err(NotSsa);
    }
    let mut definitions = index_vec![None; function.vregs.len()];
    for inst in function.insts.indices() {
        for operand in function.operands_of(inst).iter().filter(|operand| operand.is_def()) {
            if register(operand).is_some_and(|vreg| {
                definitions[vreg].replace(inst).is_some() || operand.subregister.is_some()
            }) {
                return Err(NotSsa);
            }
        }
    }
    Ok(definitions)
}
