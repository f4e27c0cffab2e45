//! `flow` and `fragile` declarations.

use std::sync::Arc;

use super::checks::variables;
use super::*;
use crate::ir::{OpId, Type};
use crate::lang::{FlowId, FlowSource, Fragile, Origin, Shape, Value, limits};

impl Resolver<'_> {
    /// A flow may share its name with a type, and may be declared more than once.
    pub(in crate::lang::resolve) fn declare_flows(&mut self, item: &Item) -> Resolved<()> {
        let DeclKind::Record(record) = &item.kind else { return Ok(()) };
        for &name in record.names.iter().filter(|_| record.kind.as_str() == "flow") {
            if !self.rules.flows.contains(&name.text) {
                if self.rules.flows.len() == limits::FLOWS {
                    return Err(self
                        .error(name.span, format!("there are more than {} flows", limits::FLOWS)));
                }
                self.rules.flows.push(name.text);
            }
            let known = self.rules.names.get(name.text, self.target).map(|it| it.entity);
            if known != Some(Entity::Flow) && self.rules.names.ty(name.as_str()).is_none() {
                self.bind(name, Entity::Flow)?;
            }
        }
        Ok(())
    }

    fn flow_named(&mut self, name: Name) -> Resolved<FlowId> {
        let known: Vec<_> = self.rules.flows.iter().map(|flow| flow.as_str()).collect();
        self.rules
            .flows
            .position(|flow| *flow == name.text)
            .ok_or_else(|| self.unknown("flow", name, known))
    }

    pub(super) fn flow(
        &mut self,
        name: Name,
        fields: &[Field],
        item: &Item,
        machine: &mut MachineRules,
    ) -> Resolved<()> {
        let [from, when, through, ty, entry] =
            self.fields(fields, ["from", "when", "through", "type", "entry"])?;
        let flow = self.flow_named(name)?;
        let mut origins = Vec::new();
        if let Some(list) = from {
            let inst = variables([Name { text: "inst".into(), ..name }]);
            origins.push((
                Origin::Opcodes(self.opcodes(list)?),
                when.map(|when| self.expr(when, &inst)).transpose()?,
            ));
        } else if let Some(when) = when {
            return Err(self.error(
                when.span,
                "`when` narrows the instructions of `from`, and there are none",
            ));
        }
        if let Some(list) = through {
            origins.push((Origin::Through(self.opcodes(list)?), None));
        }
        if let Some(list) = ty {
            origins.extend(
                self.elements(list)?.into_iter().map(|element| (Origin::Type(element), None)),
            );
        }
        if entry.map(|entry| self.boolean(entry)).transpose()? == Some(true) {
            origins.push((Origin::Entry, None));
        }
        let scope = self.guard(item, None, &variables([]))?;
        machine.sources.extend(origins.into_iter().map(|(origin, guard)| FlowSource {
            flow,
            origin,
            guard,
            scope: scope.clone(),
        }));
        Ok(())
    }

    /// A list of instructions, sets of them, and strings that are names or patterns.
    pub(super) fn opcodes(&mut self, list: &syntax::Expr) -> Resolved<Arc<[Value]>> {
        let mut members = Vec::new();
        for item in list.items() {
            let name = self.name_in(item, "an instruction")?;
            match self.lookup(name) {
                _ if matches!(item.kind, ExprKind::Text(_)) => {
                    members.push(self.opcode_pattern(name)?)
                }
                Some(Entity::Inst) => members.push(Value::Text(name.text)),
                Some(Entity::Op(op)) => members.push(Value::Op(op)),
                Some(Entity::Ops(set)) => members.extend_from_slice(&self.rules.sets[set].members),
                _ => return Err(self.not_an_instruction(name)),
            }
        }
        Ok(members.into())
    }

    pub(in crate::lang::resolve) fn opcode_pattern(&mut self, text: Name) -> Resolved<Value> {
        match crate::lang::NamePattern::new(text.as_str()) {
            Ok(_) => Ok(Value::Text(text.text)),
            Err(problem) => Err(self.error(text.span, problem.to_string())),
        }
    }

    fn not_an_instruction(&mut self, name: Name) -> Reported {
        let reported = self.not_a("instruction", name, |it| {
            matches!(it, Entity::Op(_) | Entity::Inst | Entity::Ops(_))
        });
        if let Some(problem) = self.problems.last_mut().filter(|it| it.span == Some(name.span)) {
            problem.help.push(format!(
                "declare it with `inst {name}(...);`, or put its name as a string in an `ops` set"
            ));
        }
        reported
    }

    pub(super) fn fragile(
        &mut self,
        name: Name,
        fields: &[Field],
        item: &Item,
        machine: &mut MachineRules,
    ) -> Resolved<()> {
        let keys = ["registers", "stable", "to_stable", "from_stable", "copy", "neutral"];
        let values = self.fields(fields, keys)?;
        let [file, stable, to_stable, from_stable, copy] =
            [0, 1, 2, 3, 4].map(|at| self.required(values[at], keys[at], name));
        let (file_span, file) = (file?.span, self.file_named(file?, &machine.registers)?);
        let registers = &machine.registers.files[file];
        if registers.units_each != 1
            || registers.count > u128::BITS
            || machine.fragile.iter().any(|other| other.file != file)
        {
            return Err(self.error(
                file_span,
                "all fragile types must be in one file of at most 128 registers with no parts",
            ));
        }
        let (ty, stable) =
            (self.ty(name)?, self.name_in(stable?, "a type").and_then(|name| self.ty(name))?);
        let neutral = values[5]
            .map(|flow| self.name_in(flow, "a flow").and_then(|name| self.flow_named(name)));
        machine.fragile.push(Fragile {
            span: name.span,
            guard: self.guard(item, None, &variables([]))?,
            flow: self.flow_named(name)?,
            neutral: neutral.transpose()?,
            to_stable: self.unary(to_stable?, ty, stable)?,
            from_stable: self.unary(from_stable?, stable, ty)?,
            copy: self.unary(copy?, ty, ty)?,
            ty,
            stable,
            file,
        });
        Ok(())
    }

    fn unary(&mut self, name: &syntax::Expr, from: Type, to: Type) -> Resolved<OpId> {
        let fits = |op: &crate::lang::Op| {
            op.result == Shape::from(to)
                && matches!(&op.params[..], [only] if only.shape == from.into())
        };
        match self.operators(name)?[..] {
            [op] if fits(&self.rules.ops[op]) => Ok(op),
            _ => Err(self.error(name.span, format!("expected an operator from {from} to {to}"))),
        }
    }
}
