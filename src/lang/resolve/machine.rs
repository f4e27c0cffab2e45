//! Declarations about machine instructions.

use super::{Item, Resolver};
use crate::lang::Entity;
use crate::lang::syntax::{Pattern, PatternKind};

impl Resolver<'_> {
    pub(super) fn define_machine(&mut self, _items: &[Item]) {}

    /// Whether a rule or a cost with this pattern belongs to the combiner.
    pub(super) fn is_about_operators(&self, pattern: &Pattern) -> bool {
        let PatternKind::Apply(application) = &pattern.kind else { return true };
        let declared = self.rules.names.get(application.head.text, self.target);
        declared.is_none_or(|declared| declared.entity != Entity::Inst)
    }
}
