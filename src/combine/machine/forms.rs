//! The spellings of one subtarget's instructions, and the bits of their immediates.

use index_vec::{IndexVec, index_vec};
use rustc_hash::FxHashMap;

use crate::combine::lift::Opcodes;
use crate::float::Float;
use crate::ir::{Constant, Dialect, Element, Lane, OpId, Type};
use crate::lang::eval::{Evaluator, NoFacts};
use crate::lang::{Bank, Control, DefinitionId, Expr, ExprKind, Form, RuleSet, Subtarget, Value};
use crate::source::Symbol;

pub struct Forms<'r> {
    pub(super) rules: &'r RuleSet,
    subtarget: Subtarget,
    read: FxHashMap<Symbol, Vec<&'r Form>>,
    pub(super) written: IndexVec<OpId, Vec<&'r Form>>,
    /// Something outside the graph may count on the rest of the register, which no meaning covers.
    pub(super) fills_register: IndexVec<OpId, bool>,
    pub(super) phi: Option<OpId>,
    banks: Vec<&'r Bank>,
    pub(super) controls: Vec<&'r Control>,
    pub(super) fixed: Opcodes,
    pub(super) implicit_def: Symbol,
    is_barrier: Box<dyn Fn(Symbol) -> bool + Send + Sync + 'r>,
}

impl<'r> Forms<'r> {
    /// Nothing is folded across an opcode that `is_barrier`, unless it is one of the forms'.
    pub fn new(
        rules: &'r RuleSet,
        subtarget: &Subtarget,
        is_barrier: impl Fn(Symbol) -> bool + Send + Sync + 'r,
    ) -> Forms<'r> {
        let applies = |target| Evaluator::new(rules, subtarget).admits(target, None);
        let selection = &rules.selection;
        let is_spelled = |op: OpId| rules.ops[op].spellings.iter().any(|s| s.0 == Dialect::Machine);
        let mut forms = Forms {
            rules,
            subtarget: subtarget.clone(),
            read: FxHashMap::default(),
            written: index_vec![Vec::new(); rules.ops.len()],
            fills_register: index_vec![false; rules.ops.len()],
            phi: rules.ops.indices().find(|&op| is_spelled(op) && rules.ops[op].is_phi()),
            banks: selection.banks.iter().filter(|bank| applies(bank.target)).collect(),
            controls: selection.controls.iter().filter(|it| applies(it.target)).collect(),
            fixed: Opcodes::new(Dialect::Mir),
            implicit_def: "IMPLICIT_DEF".into(),
            is_barrier: Box::new(is_barrier),
        };
        for form in selection.forms.iter().filter(|form| applies(rules.ops[form.op].target)) {
            forms.read.entry(form.opcode).or_default().push(form);
            forms.written[form.op].push(form);
        }
        let tests: Vec<_> = forms.banks.iter().filter_map(|bank| bank.filled_by).collect();
        let fills = |op| tests.iter().any(|&test| forms.holds(test, Value::Op(op)));
        forms.fills_register = rules.ops.indices().map(fills).collect();
        forms
    }

    pub(super) fn is_empty(&self) -> bool {
        self.read.is_empty()
    }

    pub(super) fn is_barrier(&self, opcode: Symbol) -> bool {
        self.of_opcode(opcode).is_empty() && (self.is_barrier)(opcode)
    }

    pub(super) fn of_opcode(&self, opcode: Symbol) -> &[&'r Form] {
        self.read.get(&opcode).map_or(&[], |forms| forms)
    }

    /// Whether an operator only moves bits, so that its opcode does not show their type.
    pub(super) fn only_moves_bits(&self, form: &Form) -> bool {
        let op = &self.rules.ops[form.op];
        !op.arithmetic && form.result.format().is_some() || !op.generics.elements.is_empty()
    }

    /// Where a target declares no banks, each class is its own.
    pub(super) fn bank_of(&self, class: Symbol) -> Option<Symbol> {
        let name = class.as_str();
        let bank = self.banks.iter().find(|bank| bank.classes.iter().any(|it| it.matches(name)));
        bank.map(|bank| bank.name).or(self.banks.is_empty().then_some(class))
    }

    pub(super) fn is_part(&self, bank: Symbol, subregister: Symbol) -> bool {
        let mut parts = self.banks.iter().filter(|it| it.name == bank).flat_map(|it| &it.parts);
        parts.any(|part| part.matches(subregister.as_str()))
    }

    pub(super) fn holds(&self, definition: DefinitionId, argument: Value) -> bool {
        let declared = &self.rules.definitions[definition];
        let expr = |kind| Expr { kind, span: declared.span };
        let call = expr(ExprKind::Call(definition, vec![expr(ExprKind::Value(argument))]));
        Evaluator::new(self.rules, &self.subtarget).holds(&call, &NoFacts)
    }
}

/// The width of one lane, and of all together, if an immediate can hold them.
fn widths(ty: Type) -> Option<(u32, u32)> {
    let lane = match ty.element {
        Element::Float(format) => format.bits(),
        Element::Int(bits) => bits.into(),
        Element::Named(_) | Element::Opaque => return None,
    };
    Some((lane, lane * u32::from(ty.lane_count()))).filter(|&(_, all)| all <= 64)
}

fn sign_extended(bits: i64, width: u32) -> i64 {
    bits << (64 - width) >> (64 - width)
}

fn zero_extended(bits: i64, width: u32) -> u64 {
    bits as u64 & u64::MAX >> (64 - width)
}

/// MIR has one value both zero-extended and sign-extended.
pub fn constant_of(immediate: i64, ty: Type) -> Option<Constant> {
    let (lane, all) = widths(ty)?;
    let fits = [sign_extended(immediate, all), zero_extended(immediate, all) as i64];
    let lanes = (0..all).step_by(lane as usize).map(|shift| match ty.format() {
        Some(format) => {
            Lane::Float(Float { format, bits: zero_extended(immediate >> shift, lane) })
        }
        None => Lane::Int(sign_extended(immediate >> shift, lane)),
    });
    fits.contains(&immediate).then(|| Constant::from_lanes(lanes.collect()))
}

/// As llc prints it: a word is sign-extended, and anything narrower is not.
pub fn immediate_of(constant: &Constant, ty: Type) -> Option<i64> {
    let (lane, all) = widths(ty)?;
    let mut bits = 0;
    for index in (0..usize::from(ty.lane_count())).rev() {
        let value = match constant.lane(index) {
            Lane::Float(float) => float.bits,
            Lane::Int(int) => zero_extended(int, lane),
            Lane::Undef | Lane::Poison => 0,
        };
        bits = u64::checked_shl(bits, lane).unwrap_or(0) | value;
    }
    Some(if all < 32 { bits as i64 } else { sign_extended(bits as i64, all) })
}

/// A number of a spelling as llc prints it.
pub fn as_printed(number: i64) -> i64 {
    u32::try_from(number).map_or(number, |word| (word as i32).into())
}
