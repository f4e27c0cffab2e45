//! What sinking and pairing share: the effects that stop a move, and how functions are compared.

use super::{Code, Finding, Generic, Model, Roles};
use crate::ir::{Access, InstId, Operand, OperandKind, Traits};
use crate::lang::eval::Facts;
use crate::lang::{Check, Event, Forbid, Unit, Value, Verdict};
use crate::source::Span;

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Effects: u8 {
        const LOAD = 1 << 0;
        /// No load can pass it. That holds of a volatile or atomic load too.
        const STORE = 1 << 1;
        /// Nothing in its block can pass it.
        const BARRIER = 1 << 2;
        /// The rules do not describe it, so it has all the other effects.
        const UNKNOWN = 1 << 3;
    }
}

/// What an operand is, in a form that survives a trip through llc.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Identity {
    Plain(OperandKind),
    /// llc may narrow an implicit register as it reads it, so only its first unit counts.
    Implicit(Unit),
}

impl Code<'_> {
    pub(super) fn effects(&self, inst: InstId) -> Effects {
        let opcode = self.opcode(inst);
        if opcode.generic.is_none() && !opcode.roles.contains(Roles::KNOWN) {
            return Effects::all();
        }
        let has = |roles| opcode.roles.intersects(roles);
        let is_opaque = has(Roles::CALLS) || opcode.generic == Some(Generic::InlineAsm);
        let is_annotated = self.function.insts[inst].traits.contains(Traits::ANNOTATED);
        let mut effects = Effects::empty();
        effects.set(Effects::LOAD, has(Roles::LOADS));
        effects.set(
            Effects::STORE,
            is_opaque || has(Roles::STORES) || (has(Roles::LOADS) && self.is_ordered(inst)),
        );
        effects.set(
            Effects::BARRIER,
            is_opaque || is_annotated || has(Roles::SIDE_EFFECTS | Roles::TERMINATORS),
        );
        effects
    }

    /// An access with no memory operand may be anything.
    fn is_ordered(&self, inst: InstId) -> bool {
        let memory = self.function.memory_of(inst);
        memory.is_empty()
            || memory.iter().any(|it| it.access.intersects(Access::VOLATILE | Access::ATOMIC))
    }

    pub(super) fn is_bundled(&self, inst: InstId) -> bool {
        self.function.insts[inst].traits.intersects(Traits::OPENS_BUNDLE | Traits::BUNDLED)
    }

    pub(super) fn identity(&self, operand: &Operand) -> Identity {
        let unit =
            operand.is_implicit().then(|| self.physical(operand)).flatten().map(|it| it.units[0]);
        let declared = unit.filter(|unit| unit.raw() < self.model.registers().unit_count);
        declared.map_or(Identity::Plain(operand.kind), Identity::Implicit)
    }
}

impl Model<'_> {
    /// The checks on an event that can fail, with all that `facts` and the cpu decide worked out.
    pub(super) fn specialised_checks(&self, event: Event, facts: &dyn Facts) -> Vec<Check> {
        let specialise = |forbid: &Forbid| {
            let guards: Vec<_> =
                forbid.guards.iter().map(|it| self.evaluator().simplify(it, facts)).collect();
            let can_hold = guards.iter().all(|guard| guard.value() != Some(&Value::Bool(false)));
            can_hold.then(|| Forbid {
                opcodes: forbid.opcodes.clone(),
                bindings: forbid.bindings.clone(),
                guards,
            })
        };
        let checks = self.checks_on(event).map(|check| Check {
            forbids: check.forbids.iter().filter_map(specialise).collect(),
            message: check.message.clone(),
            help: check.help.clone(),
            ..*check
        });
        checks.filter(|check| !check.forbids.is_empty()).collect()
    }
}

/// A difference between two functions that no move explains.
pub fn mismatch(span: Span, message: &str) -> Finding {
    Finding::new("same_instructions".into(), Verdict::Error, span, message.to_owned())
}
