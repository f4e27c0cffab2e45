//! Decides which instructions of a selected function are operators.
//!
//! Registers have no types here. Arithmetic shows the types of its result and operands. A move, a
//! selection or a PHI is an operator only if a type reaches it from there.

use index_vec::{IndexVec, index_vec};
use itertools::Itertools;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::control::States;
use super::forms::{Forms, as_printed, constant_of};
use crate::combine::lift::{NotSsa, definitions, edges, register, result_and_rest};
use crate::ir::{BlockId, Cfg, Dialect, Function, InstId, Operand, OperandFlags, OperandKind};
use crate::ir::{Traits, Type, VReg};
use crate::lang::{Accepts, Form, FormField, Implicit, Modifiers};
use crate::source::Symbol;

/// How often types are passed backwards and forwards. Only long chains of PHIs could use more.
const SWEEPS: usize = 3;

/// A virtual register, or a part of one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Register {
    pub vreg: VReg,
    pub part: Option<Symbol>,
}

impl From<VReg> for Register {
    fn from(vreg: VReg) -> Register {
        Register { vreg, part: None }
    }
}

#[derive(Clone, Copy)]
pub enum Role<'r> {
    Outside,
    Instruction(&'r Form),
    Phi(Type),
    /// A copy that the graph looks through, or a move of a number that some spelling asks for.
    Carrier,
}

#[derive(Clone, Copy, Debug)]
pub enum Source {
    Register(Register),
    Immediate(i64),
}

#[derive(Clone, Debug)]
pub struct Argument {
    pub source: Source,
    pub modifiers: Modifiers,
}

pub struct Survey<'a> {
    pub function: &'a Function,
    pub forms: &'a Forms<'a>,
    /// The reachable blocks, each after its dominators.
    pub order: Vec<BlockId>,
    pub states: States,
    pub definitions: IndexVec<VReg, Option<InstId>>,
    pub banks: IndexVec<VReg, Option<Symbol>>,
    pub roles: IndexVec<InstId, Role<'a>>,
    /// What each register is a copy of, or itself.
    pub sources: IndexVec<VReg, Register>,
    types: IndexVec<VReg, Option<Type>>,
    /// Whether the walk has passed the instruction.
    passed: IndexVec<InstId, bool>,
    form_banks: FxHashMap<Symbol, Option<Symbol>>,
}

impl<'a> Survey<'a> {
    /// Gives nothing if no instruction is arithmetic that the rules know.
    pub fn new(function: &'a Function, forms: &'a Forms<'a>) -> Result<Option<Self>, NotSsa> {
        let computes = |opcode| forms.of_opcode(opcode).iter().any(|it| !forms.only_moves_bits(it));
        if function.dialect != Dialect::Mir
            || forms.is_empty()
            || !function.insts.iter().any(|inst| computes(inst.opcode))
        {
            return Ok(None);
        }
        if function.vregs.is_empty() {
            return Err(NotSsa);
        }
        let cfg = Cfg::new(function);
        let order = cfg.reverse_post_order();
        let mut known = FxHashMap::default();
        let mut bank_of = |class| *known.entry(class).or_insert_with(|| forms.bank_of(class));
        let banks = function.vregs.iter().map(|vreg| bank_of(vreg.class?)).collect();
        let mut survey = Survey {
            function,
            forms,
            definitions: definitions(function)?,
            states: States::new(function, forms, &cfg, &order),
            order,
            banks,
            roles: index_vec![Role::Outside; function.insts.len()],
            sources: function.vregs.indices().map(Register::from).collect(),
            types: index_vec![None; function.vregs.len()],
            passed: index_vec![false; function.insts.len()],
            form_banks: known,
        };
        let untyped = survey.walk();
        survey.spread_types(untyped);
        survey.spare_filled_registers();
        Ok(Some(survey))
    }

    /// The reachable instructions, each after those that dominate it.
    pub fn insts(&self) -> impl DoubleEndedIterator<Item = InstId> + use<'a> {
        let function = self.function;
        self.order.clone().into_iter().flat_map(|block| function.insts_of(block))
    }

    /// Finds the copies and the arithmetic, and gives the instructions that wait for a type.
    fn walk(&mut self) -> Vec<InstId> {
        let (mut untyped, mut parts) = (Vec::new(), FxHashMap::default());
        for inst in self.insts() {
            if let Some(result) = self.result(inst) {
                let opcode = self.function.insts[inst].opcode;
                let waits = if opcode == self.forms.fixed.copy {
                    self.copy(inst, result, &mut parts)
                } else {
                    self.forms.fixed.is_phi(opcode) || self.instruction(inst, result)
                };
                untyped.extend(waits.then_some(inst));
            }
            self.passed[inst] = true;
        }
        untyped
    }

    /// The register that an instruction defines, if nothing rules out that it is an operator.
    fn result(&self, inst: InstId) -> Option<VReg> {
        let (result, _) = result_and_rest(self.function, inst)?;
        let flags = self.function.operands_of(inst)[0].flags - OperandFlags::DEAD;
        let traits = self.function.insts[inst].traits - Traits::NO_FP_EXCEPT;
        let is_plain = flags == OperandFlags::DEF
            && traits.is_empty()
            && self.function.memory_of(inst).is_empty()
            && !self.states.rounds_otherwise[inst];
        (is_plain && self.banks[result].is_some()).then_some(result)
    }

    /// Looks through a copy within a bank. One between banks is an instruction, and waits for a type.
    fn copy(
        &mut self,
        inst: InstId,
        result: VReg,
        parts: &mut FxHashMap<(Symbol, Symbol), bool>,
    ) -> bool {
        let operands = &self.function.operands_of(inst)[1..];
        let Some(operand) = operands.first() else { return false };
        let Some(source) = self.available(operand) else { return false };
        let Some(bank) = self.banks[source.vreg] else { return false };
        let mut is_part =
            |part| *parts.entry((bank, part)).or_insert_with(|| self.forms.is_part(bank, part));
        if !operand.subregister.is_none_or(&mut is_part) {
            return false;
        }
        let class = |vreg: VReg| self.function.vregs[vreg].class;
        let same_class = register(operand).map(class) == Some(class(result));
        if Some(bank) != self.banks[result] {
            return true;
        }
        if operands.len() == 1 && (same_class || operand.subregister.is_some()) {
            (self.sources[result], self.roles[inst]) = (source, Role::Carrier);
        }
        false
    }

    /// Takes in arithmetic. Says whether the instruction only moves bits, and waits for a type.
    fn instruction(&mut self, inst: InstId, result: VReg) -> bool {
        let forms = self.forms;
        for &form in forms.of_opcode(self.function.insts[inst].opcode) {
            if let Some(arguments) = self.fitting(inst, result, form) {
                if forms.only_moves_bits(form) {
                    self.claim_numbers(inst, form);
                    return true;
                }
                self.adopt(inst, result, form, &arguments);
                break;
            }
        }
        false
    }

    fn fitting(&mut self, inst: InstId, result: VReg, form: &Form) -> Option<Arguments> {
        let forms = self.forms;
        let bank = |class| *self.form_banks.entry(class).or_insert_with(|| forms.bank_of(class));
        let wanted = form.class.map(bank);
        wanted.is_none_or(|wanted| wanted == self.banks[result]).then(|| self.read(inst, form))?
    }

    fn adopt(&mut self, inst: InstId, result: VReg, form: &'a Form, arguments: &[Argument]) {
        (self.roles[inst], self.types[result]) = (Role::Instruction(form), Some(form.result));
        for (param, argument) in form.params.iter().zip(arguments) {
            if let Source::Register(Register { vreg, part: None }) = argument.source {
                self.types[vreg].get_or_insert(param.ty);
            }
        }
    }

    /// A move of a number that the spelling fixes stays out of the graph, and goes when it is idle.
    fn claim_numbers(&mut self, inst: InstId, form: &Form) {
        for (field, operand) in form.fields.iter().zip(&self.function.operands_of(inst)[1..]) {
            if let (FormField::Number(_), Some((mover, _))) = (field, self.moved_number(operand)) {
                self.roles[mover] = Role::Carrier;
            }
        }
    }

    fn spread_types(&mut self, mut untyped: Vec<InstId>) {
        for _ in 0..2 * SWEEPS {
            untyped.reverse();
            untyped.retain(|&inst| {
                matches!(self.roles[inst], Role::Outside) && self.give_type(inst).is_none()
            });
        }
    }

    fn give_type(&mut self, inst: InstId) -> Option<()> {
        let (result, rest) = result_and_rest(self.function, inst)?;
        let sources = rest.iter().filter_map(|operand| self.source(operand));
        let mut types = sources.filter(|it| it.part.is_none()).filter_map(|it| self.types[it.vreg]);
        let (wanted, given) = (self.types[result], types.find(|ty| ty.format().is_some()));
        let ty = wanted.or(given)?;
        let (forms, opcode) = (self.forms, self.function.insts[inst].opcode);
        if forms.fixed.is_phi(opcode) {
            return self.adopt_phi(inst, result, ty);
        }
        let mut typed = forms.of_opcode(opcode).iter().filter(|form| form.result == ty);
        let (form, arguments) =
            typed.find_map(|&form| Some((form, self.fitting(inst, result, form)?)))?;
        self.adopt(inst, result, form, &arguments);
        Some(())
    }

    fn adopt_phi(&mut self, inst: InstId, result: VReg, ty: Type) -> Option<()> {
        let function = self.function;
        self.forms.rules.ops[self.forms.phi?].instance([ty], ty)?;
        let inputs = edges(function, inst).collect_vec();
        let fits = |&(_, input, from): &(usize, &Operand, BlockId)| {
            let last = function.insts_of(from).next_back();
            let in_bank = |it: Register| self.banks[it.vreg] == self.banks[result];
            last.is_none_or(|last| self.passed[last])
                && (self.is_undefined(input) || self.available(input).is_some_and(in_bank))
        };
        let is_whole = 2 * inputs.len() + 1 == function.operands_of(inst).len();
        let distinct = inputs.iter().map(|&(.., from)| from).all_unique();
        (is_whole && distinct && !inputs.is_empty() && inputs.iter().all(fits)).then_some(())?;
        (self.roles[inst], self.types[result]) = (Role::Phi(ty), Some(ty));
        for (_, input, _) in inputs {
            if let Some(Register { vreg, part: None }) = self.source(input) {
                self.types[vreg].get_or_insert(ty);
            }
        }
        Some(())
    }

    /// Leaves alone each instruction that sets more of its register than its type, unless all its
    /// readers are operators that take it at that type.
    fn spare_filled_registers(&mut self) {
        let fills = |role: &Role| matches!(role, Role::Instruction(form) if self.forms.fills_register[form.op]);
        if !self.roles.iter().any(fills) {
            return;
        }
        let mut exposed = index_vec![false; self.function.vregs.len()];
        let is_phi = |&inst: &InstId| self.forms.fixed.is_phi(self.function.insts[inst].opcode);
        let (phis, others): (Vec<_>, Vec<_>) = self.insts().partition(is_phi);
        for inst in phis.into_iter().chain(others.into_iter().rev()) {
            let operands = self.function.operands_of(inst);
            if let Role::Instruction(form) = self.roles[inst]
                && self.forms.fills_register[form.op]
                && register(&operands[0]).is_some_and(|result| exposed[result])
            {
                self.roles[inst] = Role::Outside;
            }
            let takes = |source: VReg| match self.roles[inst] {
                Role::Instruction(form) => {
                    form.params.iter().any(|param| Some(param.ty) == self.types[source])
                }
                Role::Carrier => true,
                Role::Outside | Role::Phi(_) => false,
            };
            for vreg in operands.iter().filter(|it| it.reads_register()).filter_map(register) {
                let source = self.sources[vreg].vreg;
                exposed[source] |= !takes(source);
            }
        }
    }
}

pub type Arguments = SmallVec<[Argument; 3]>;

/// Reading operands.
impl Survey<'_> {
    /// The operands of an instruction that is spelled in this form, one for each parameter.
    pub fn read(&self, inst: InstId, form: &Form) -> Option<Arguments> {
        let operands = &self.function.operands_of(inst)[1..];
        let (explicit, implicit) = operands.split_at_checked(form.fields.len())?;
        implicit.iter().all(|operand| is_listed(operand, &form.implicit)).then_some(())?;
        let blank = |modifiers: &Modifiers| Argument {
            source: Source::Immediate(0),
            modifiers: modifiers.clone(),
        };
        let mut arguments: Arguments = form.params.iter().map(|it| blank(&it.modifiers)).collect();
        for (field, operand) in form.fields.iter().zip(explicit) {
            match (field, operand.kind) {
                (&FormField::Operand(index), _) => {
                    let param = &form.params[index];
                    arguments[index].source = self.argument(operand, param.ty, param.accepts)?;
                }
                (FormField::Modifiers(index, bits), OperandKind::Immediate(immediate)) => {
                    arguments[*index].modifiers = bits.decode(immediate)?;
                }
                (&FormField::Number(number), _) if self.is_number(inst, operand, number) => {}
                (FormField::Subregister(name), OperandKind::SubregisterIndex(it))
                    if *name == it => {}
                _ => return None,
            }
        }
        Some(arguments)
    }

    fn argument(&self, operand: &Operand, ty: Type, accepts: Accepts) -> Option<Source> {
        if let OperandKind::Immediate(immediate) = operand.kind {
            let fits = matches!(accepts, Accepts::Anything | Accepts::Immediate(_));
            return (fits && constant_of(immediate, ty).is_some())
                .then_some(Source::Immediate(immediate));
        }
        let mut source = self.available(operand)?;
        // An operand that is no float may need a narrower class than a part of a tuple has.
        if ty.format().is_none() && source.part != operand.subregister {
            source = Register { vreg: register(operand)?, part: operand.subregister };
        }
        let bank = self.banks[source.vreg]?;
        let fits = match accepts {
            Accepts::Anything | Accepts::Register => true,
            Accepts::Bank(wanted) => wanted == bank,
            Accepts::Immediate(_) => false,
        };
        fits.then_some(Source::Register(source))
    }

    fn is_number(&self, user: InstId, operand: &Operand, number: i64) -> bool {
        let held = match operand.kind {
            OperandKind::Immediate(immediate) => Some(immediate),
            _ => self.moved_number(operand).and_then(|(mover, immediate)| {
                let reads_state = self.function.operands_of(mover).len() > 2;
                (!reads_state || self.states.at[mover] == self.states.at[user]).then_some(immediate)
            }),
        };
        held.is_some_and(|held| as_printed(held) == as_printed(number))
    }

    /// The move that put an immediate in a register, and that immediate.
    fn moved_number(&self, operand: &Operand) -> Option<(InstId, i64)> {
        let source = self.available(operand).filter(|source| source.part.is_none())?;
        let mover = self.definitions[source.vreg]?;
        let (_, [first, implicit @ ..]) = result_and_rest(self.function, mover)? else {
            return None;
        };
        let OperandKind::Immediate(immediate) = first.kind else { return None };
        let moves = |form: &&Form| {
            self.forms.only_moves_bits(form)
                && matches!(form.fields[..], [FormField::Operand(_)])
                && form.params[0].modifiers.is_empty()
                && implicit.iter().all(|operand| is_listed(operand, &form.implicit))
        };
        let forms = self.forms.of_opcode(self.function.insts[mover].opcode);
        forms.iter().any(moves).then_some((mover, immediate))
    }

    /// What an operand reads, seen through copies.
    pub fn source(&self, operand: &Operand) -> Option<Register> {
        let vreg =
            register(operand).filter(|_| (operand.flags - OperandFlags::KILLED).is_empty())?;
        Some(match (self.sources[vreg], operand.subregister) {
            (source, None) => source,
            (Register { vreg, part: None }, part) => Register { vreg, part },
            (_, part) => Register { vreg, part },
        })
    }

    /// In invalid code a register can be read ahead of its definition, or have none.
    fn available(&self, operand: &Operand) -> Option<Register> {
        let (user_sees, source) = (self.definitions[register(operand)?]?, self.source(operand)?);
        self.passed[user_sees].then_some(source)
    }

    pub fn is_undefined(&self, operand: &Operand) -> bool {
        let definition = self.source(operand).and_then(|source| self.definitions[source.vreg]);
        operand.flags.contains(OperandFlags::UNDEF)
            || definition
                .is_some_and(|it| self.function.insts[it].opcode == self.forms.implicit_def)
    }
}

fn is_listed(operand: &Operand, listed: &[Implicit]) -> bool {
    let OperandKind::Physical(register) = operand.kind else { return false };
    operand.is_implicit()
        && operand.is_def() == operand.flags.contains(OperandFlags::DEAD)
        && listed.contains(&Implicit { register, clobbered: operand.is_def() })
}
