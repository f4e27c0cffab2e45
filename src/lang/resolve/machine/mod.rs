//! Declarations about machine code: instructions, registers, flows and checks.
//!
//! Those outside every target hold for all targets, and for dumps of a target with no rules.

mod checks;
mod duals;
mod flows;
mod insts;
mod registers;

use super::{Item, Reported, Resolved, Resolver, all};
use crate::lang::syntax::{self, DeclKind, ExprKind, Field, Name, Pattern, PatternKind, Record};
use crate::lang::{Entity, MachineRules, Number};
use crate::source::Symbol;

pub(super) use insts::with_operators;

/// The kinds of record, in the order in which they are resolved. The first four are resolved elsewhere.
const RECORDS: [&str; 12] = [
    "cpu",
    "alias",
    "bank",
    "modifiers",
    "control",
    "registers",
    "register",
    "mask",
    "flow",
    "fragile",
    "dual",
    "half",
];

impl Resolver<'_> {
    pub(super) fn define_machine(&mut self, items: &[Item]) {
        self.each(items, |resolver, item| match &item.kind {
            DeclKind::Record(record) if !RECORDS.contains(&record.kind.as_str()) => {
                Err(resolver.unknown("kind of declaration", record.kind, RECORDS))
            }
            DeclKind::Check(check) => resolver.check(check, item),
            _ => Ok(()),
        });
        let targets = [None].into_iter().chain(self.rules.targets.indices().map(Some));
        for target in targets.collect::<Vec<_>>() {
            let mut machine = MachineRules::default();
            let visible = || {
                items.iter().filter(|item| item.scope.target.is_none_or(|it| Some(it) == target))
            };
            self.each(visible(), |resolver, item| match &item.kind {
                DeclKind::Inst(inst) => resolver.inst(inst, &mut machine),
                _ => Ok(()),
            });
            for kind in RECORDS {
                self.each(visible(), |resolver, item| match &item.kind {
                    DeclKind::Record(record) if record.kind.as_str() == kind => {
                        resolver.record(record, item, &mut machine)
                    }
                    _ => Ok(()),
                });
            }
            self.rules.machines.push(machine);
        }
    }

    fn record(&mut self, record: &Record, item: &Item, machine: &mut MachineRules) -> Resolved<()> {
        record.names.iter().try_for_each(|&name| match record.kind.as_str() {
            "registers" => self.register_file(name, &record.fields, machine),
            "register" => self.named_register(name, &record.fields, &mut machine.registers),
            "mask" => self.mask(name, &record.fields, &mut machine.registers),
            "flow" => self.flow(name, &record.fields, item, machine),
            "dual" => self.dual(name, &record.fields, item, machine),
            "half" => self.half(name, &record.fields, machine),
            "fragile" => self.fragile(name, &record.fields, item, machine),
            _ => Ok(()),
        })
    }

    /// The value of each of the `keys` among the fields, which may have no others.
    pub(super) fn fields<'f, const N: usize>(
        &mut self,
        fields: &'f [Field],
        keys: [&str; N],
    ) -> Resolved<[Option<&'f syntax::Expr>; N]> {
        self.distinct(fields.iter().map(|field| field.key))?;
        match fields.iter().find(|field| !keys.contains(&field.key.as_str())) {
            Some(stray) => Err(self.unknown("property", stray.key, keys)),
            None => Ok(keys.map(|key| {
                fields.iter().find(|field| field.key.as_str() == key).map(|field| &field.value)
            })),
        }
    }

    pub(super) fn required<'f>(
        &mut self,
        value: Option<&'f syntax::Expr>,
        key: &str,
        owner: Name,
    ) -> Resolved<&'f syntax::Expr> {
        value.ok_or_else(|| self.error(owner.span, format!("`{owner}` needs the property `{key}`")))
    }

    fn count(&mut self, expr: &syntax::Expr, most: u32) -> Resolved<u32> {
        match expr.kind {
            ExprKind::Number(Number::Int(count)) if (1..=i64::from(most)).contains(&count) => {
                Ok(count as u32)
            }
            _ => Err(self.error(expr.span, format!("expected a number from 1 to {most}"))),
        }
    }

    /// The words or strings of a list that may be absent.
    pub(super) fn words(&mut self, list: Option<&syntax::Expr>) -> Resolved<Vec<Symbol>> {
        all(list
            .into_iter()
            .flat_map(syntax::Expr::items)
            .map(|item| Ok(self.name_in(item, "a name")?.text)))
    }
}
