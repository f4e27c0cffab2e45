//! A machine function, seen through the rules of its subtarget.
//!
//! Opcodes and register names are looked up once. Control flow and dataflow are worked out when
//! first asked for.

use std::cell::OnceCell;
use std::ops::Range;
use std::sync::Arc;

use index_vec::IndexVec;
use rustc_hash::FxHashMap;

use super::flow::{Facts, FlowSet, Values};
use super::{Generic, Match, Model, Opcode, Roles, Scope, Subject};
use crate::ir::*;
use crate::lang::{InstDecl, Register, RegisterFile, Transfer, Unit};
use crate::source::{Symbol, intern};

pub struct Code<'a> {
    pub model: &'a Model<'a>,
    pub function: &'a Function,
    opcodes: Vec<Arc<Opcode>>,
    /// An index into `opcodes`.
    opcode_of: IndexVec<InstId, u32>,
    /// Every physical register that the function names. One that the rules do not declare has a
    /// unit of its own.
    registers: FxHashMap<Symbol, Register>,
    undeclared: Vec<Symbol>,
    /// For each mask: the units of those registers that it is known not to preserve.
    clobbered: FxHashMap<Symbol, Vec<Unit>>,
    cfg: OnceCell<Cfg>,
    values: OnceCell<Values>,
    facts: OnceCell<Facts>,
}

impl<'a> Code<'a> {
    pub fn new(model: &'a Model<'a>, function: &'a Function) -> Code<'a> {
        let (mut opcodes, mut numbers) = (Vec::new(), FxHashMap::default());
        let number = |inst: &Inst| {
            *numbers.entry(inst.opcode).or_insert_with(|| {
                opcodes.push(model.opcode(inst.opcode));
                opcodes.len() as u32 - 1
            })
        };
        let opcode_of = function.insts.iter().map(number).collect();
        let mut code = Code {
            model,
            function,
            opcodes,
            opcode_of,
            registers: FxHashMap::default(),
            undeclared: Vec::new(),
            clobbered: FxHashMap::default(),
            cfg: OnceCell::new(),
            values: OnceCell::new(),
            facts: OnceCell::new(),
        };
        code.find_registers();
        code
    }

    fn find_registers(&mut self) {
        let mut masks = Vec::new();
        let operands = self.function.operands.iter().filter_map(|operand| match operand.kind {
            OperandKind::Physical(name) => Some(name),
            OperandKind::RegisterMask(mask) => {
                masks.push(mask);
                None
            }
            _ => None,
        });
        let live_ins = self.function.blocks.iter().flat_map(|block| &block.live_ins);
        for name in operands.chain(live_ins.map(|live_in| live_in.register)) {
            self.registers.entry(name).or_insert_with(|| {
                self.model.registers().find(name).unwrap_or_else(|| {
                    let unit =
                        Unit::from_raw(self.model.registers().unit_count) + self.undeclared.len();
                    self.undeclared.push(name);
                    Register { units: [unit].into_iter().collect(), file: None, indices: 0..0 }
                })
            });
        }
        for mask in masks {
            if !self.clobbered.contains_key(&mask) {
                self.clobbered.insert(mask, self.not_preserved(mask).unwrap_or_default());
            }
        }
    }

    /// Nothing for a mask that is unknown or cut short. Valid code reads no register that a call has
    /// clobbered, so little is lost by taking all to survive.
    fn not_preserved(&self, mask: Symbol) -> Option<Vec<Unit>> {
        let declared = self.model.registers();
        let preserved: Vec<Symbol> = match (declared.masks.get(&mask), mask.as_str()) {
            (Some(names), _) => names.clone(),
            (None, text) if text.contains(['(', '<']) && !text.contains("more...") => text
                .split('$')
                .skip(1)
                .map(|name| intern(name.trim_end_matches([',', ' ', ')', '>'])))
                .collect(),
            _ => return None,
        };
        let mut clobbered = fixedbitset::FixedBitSet::with_capacity(self.unit_count());
        clobbered.extend(
            self.registers.values().flat_map(|register| &register.units).map(|unit| unit.index()),
        );
        for register in preserved
            .into_iter()
            .filter_map(|name| self.registers.get(&name).cloned().or_else(|| declared.find(name)))
        {
            register.units.iter().for_each(|unit| clobbered.remove(unit.index()));
        }
        Some(clobbered.ones().map(Unit::new).collect())
    }

    pub fn opcode(&self, inst: InstId) -> &Opcode {
        &self.opcodes[self.opcode_of[inst] as usize]
    }

    /// The declaration of an instruction, unless it lacks some of the operands that are declared.
    pub fn decl(&self, inst: InstId) -> Option<&InstDecl> {
        let count = self.function.insts[inst].operands.len();
        self.opcode(inst).decl.as_deref().filter(|decl| decl.operands.len() <= count)
    }

    pub fn transfer(&self, inst: InstId) -> Option<&Transfer> {
        self.decl(inst)?.transfer.as_ref()
    }

    /// The type that is declared for an operand.
    pub fn operand_type(&self, inst: InstId, index: usize) -> Option<Type> {
        self.decl(inst)?.operands.get(index)?.ty
    }

    /// Where the operands of an instruction are among those of the function.
    pub fn operand_range(&self, inst: InstId) -> Range<usize> {
        let range = &self.function.insts[inst].operands;
        range.start as usize..range.end as usize
    }

    pub fn is_debug(&self, inst: InstId) -> bool {
        self.opcode(inst).generic == Some(Generic::Debug)
    }

    /// Whether the instruction is a terminator, or looks like one.
    pub fn may_branch(&self, inst: InstId) -> bool {
        let names_block = |operand: &Operand| matches!(operand.kind, OperandKind::Block(_));
        self.opcode(inst).roles.intersects(Roles::TERMINATORS | Roles::RETURNS | Roles::BARRIERS)
            || self.function.operands_of(inst).iter().any(names_block)
    }

    /// Whether the result of a unary instruction takes the register of its operand.
    pub fn is_in_place(&self, inst: InstId) -> bool {
        matches!(self.function.operands_of(inst), [result, source] if result.kind == source.kind)
    }

    /// Whether stack slots have their final offsets, so that there can be no new ones.
    pub fn has_fixed_frame(&self) -> bool {
        let is = |key, value| {
            self.function.machine.property(intern(key)).map(|found| found == intern(value))
        };
        let through_register = |memory: &MemoryOperand| memory.slot.is_some();
        let names_slot = |operand: &Operand| matches!(operand.kind, OperandKind::Slot(_));
        is("isCalleeSavedInfoValid", "true") == Some(true)
            || is("stackSize", "0") == Some(false)
            || (self.function.machine.memory.iter().any(through_register)
                && !self.function.operands.iter().any(names_slot))
    }

    pub fn cfg(&self) -> &Cfg {
        self.cfg.get_or_init(|| {
            let edges = self.function.blocks.iter_enumerated().flat_map(|(id, block)| {
                let last = self.function.insts_of(id).rfind(|&inst| !self.is_debug(inst));
                let stops =
                    last.is_some_and(|last| self.opcode(last).roles.contains(Roles::BARRIERS));
                let spurious = stops && block.traits.contains(BlockTraits::GUESSED_FALL_THROUGH);
                block.successors[..block.successors.len() - usize::from(spurious)]
                    .iter()
                    .map(move |&to| (id, to))
            });
            Cfg::from_edges(self.function.blocks.len(), edges)
        })
    }

    pub fn loop_depths(&self) -> IndexVec<BlockId, u8> {
        let cycles = Cycles::new(self.cfg());
        self.cfg().blocks().map(|block| cycles.depth(block).try_into().unwrap_or(u8::MAX)).collect()
    }

    pub fn values(&self) -> &Values {
        self.values.get_or_init(|| Values::new(self))
    }

    pub fn facts(&self) -> &Facts {
        self.facts.get_or_init(|| Facts::new(self, self.values()))
    }

    /// The flows that a result of an instruction starts in.
    pub(super) fn flows_of(&self, inst: InstId, operand: usize) -> FlowSet {
        let opcode = self.opcode(inst);
        let sources = opcode.sources.iter().map(|&index| self.model.sources[index]);
        let held = sources.filter(|source| {
            source.guard.as_ref().is_none_or(|guard| {
                Match::new(&Scope::without_flows(self), &[Subject::Inst(inst).into()]).holds(guard)
            })
        });
        held.map(|source| source.flow).collect::<FlowSet>()
            | opcode.typed_flows.get(operand).copied().unwrap_or_default()
    }
}

/// Registers.
impl Code<'_> {
    /// `name` must be that of a register in the function.
    pub fn register(&self, name: Symbol) -> &Register {
        &self.registers[&name]
    }

    pub fn physical(&self, operand: &Operand) -> Option<&Register> {
        match operand.kind {
            OperandKind::Physical(name) => Some(self.register(name)),
            _ => None,
        }
    }

    /// Names a unit in a way that holds from one function to another.
    pub fn unit_name(&self, unit: Unit) -> Result<Unit, Symbol> {
        let undeclared = unit.index().checked_sub(self.model.registers().unit_count as usize);
        undeclared.map_or(Ok(unit), |index| Err(self.undeclared[index]))
    }

    /// All units of the function's registers are below this.
    pub fn unit_count(&self) -> usize {
        self.model.registers().unit_count as usize + self.undeclared.len()
    }

    pub fn clobbered_by(&self, mask: Symbol) -> &[Unit] {
        &self.clobbered[&mask]
    }

    /// The units of a live-in that its lane mask leaves in.
    pub fn live_units(&self, live_in: &LiveIn) -> impl Iterator<Item = Unit> {
        let register = self.register(live_in.register);
        let masks =
            register.file.map_or(&[][..], |file| &self.model.registers().files[file].lane_masks);
        let lanes = live_in.lanes.filter(|_| masks.len() == register.units.len());
        let live = register
            .units
            .iter()
            .enumerate()
            .filter(move |&(part, _)| lanes.is_none_or(|lanes| lanes & masks[part] != 0));
        live.map(|(_, &unit)| unit)
    }

    /// Whether an implicit operand is only there to keep a wider register alive around an explicit one.
    pub fn widens_another(&self, inst: InstId, operand: &Operand) -> bool {
        let Some(wide) = operand.is_implicit().then(|| self.physical(operand)).flatten() else {
            return false;
        };
        let explicit = self.function.operands_of(inst).iter().filter(|other| !other.is_implicit());
        let mut narrow = explicit
            .filter(|other| other.is_def() || !operand.is_def())
            .filter_map(|other| self.physical(other));
        wide.units.len() > 1
            && narrow.any(|narrow| narrow.units.len() < wide.units.len() && narrow.overlaps(wide))
    }

    /// The file that a register is in, or that a virtual one will be allocated from.
    pub fn file_of(&self, operand: &Operand) -> Option<&RegisterFile> {
        match operand.kind {
            OperandKind::Virtual(vreg) => self.vreg_file(vreg),
            _ => Some(&self.model.registers().files[self.physical(operand)?.file?]),
        }
    }

    fn vreg_file(&self, vreg: VReg) -> Option<&RegisterFile> {
        let class = self.function.vregs[vreg].class?;
        self.model.registers().files.iter().find(|file| file.classes.contains(&class))
    }

    /// Into how many parts the dataflow splits a virtual register.
    pub fn vreg_width(&self, vreg: VReg) -> u32 {
        self.vreg_file(vreg).map_or(1, |file| file.width)
    }

    pub fn vreg_part(&self, vreg: VReg, index: Symbol) -> Option<u32> {
        self.vreg_file(vreg)?
            .subregisters
            .iter()
            .position(|name| *name == index)
            .map(|part| part as u32)
    }

    /// The room that each unit of a register takes on the stack. Where the rules do not say, parts
    /// are told apart all the same.
    pub fn bytes_per_part(&self, operand: &Operand) -> Option<u32> {
        let base = self.file_of(operand).map(|file| file.base);
        operand
            .is_register()
            .then(|| base.and_then(|base| self.model.unit_bytes[base]).unwrap_or(1))
    }
}
