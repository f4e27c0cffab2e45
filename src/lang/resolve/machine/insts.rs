//! `inst` declarations.

use std::sync::Arc;

use super::*;
use crate::lang::syntax::{Inst, InstOperand};
use crate::lang::{Address, InstDecl, OperandDecl, Transfer};

/// The properties that an instruction hands on to its operator.
const OF_OPERATOR: [&str; 2] = ["commutes", "means"];

/// An instruction with one result and a type for every operand is also an operator. This puts the
/// declaration of that operator ahead of it.
pub fn with_operators(items: Vec<Item>) -> Vec<Item> {
    items
        .into_iter()
        .flat_map(|item| operators(&item).into_iter().flatten().chain([item]))
        .collect()
}

fn operators(item: &Item) -> Option<Vec<Item>> {
    let DeclKind::Inst(inst) = &item.kind else { return None };
    let [InstOperand { kind: Some(result), .. }] = &inst.results[..] else { return None };
    let param = |param: &InstOperand| Some(Field { key: param.name, value: param.kind.clone()? });
    let params: Vec<Field> = inst.params.iter().map(param).collect::<Option<_>>()?;
    let operator = |&name: &Name| {
        let spelling = Field {
            key: Name { text: "mir".into(), ..name },
            value: syntax::Expr::leaf(ExprKind::Text(name), name.span),
        };
        let fields =
            inst.fields.iter().filter(|field| OF_OPERATOR.contains(&field.key.as_str())).cloned();
        let fields = fields.chain([spelling]).collect();
        let op = syntax::Op {
            name,
            generics: Vec::new(),
            params: params.clone(),
            result: result.clone(),
            fields,
        };
        Item { kind: DeclKind::Op(Box::new(op)), span: item.span, scope: item.scope.clone() }
    };
    Some(inst.names.iter().map(operator).collect())
}

impl Resolver<'_> {
    pub(in crate::lang::resolve) fn declare_inst(&mut self, inst: &Inst) -> Resolved<()> {
        inst.names.iter().try_for_each(|&name| match self.rules.names.get(name.text, self.target) {
            Some(operator)
                if operator.span == name.span && matches!(operator.entity, Entity::Op(_)) =>
            {
                Ok(())
            }
            _ => self.bind(name, Entity::Inst),
        })
    }

    pub(super) fn inst(&mut self, inst: &Inst, machine: &mut MachineRules) -> Resolved<()> {
        let written = || inst.results.iter().chain(&inst.params);
        self.distinct(written().map(|operand| operand.name))?;
        let operands = all(written().map(|operand| {
            let ty = operand
                .kind
                .as_ref()
                .map(|kind| self.name_in(kind, "a type").and_then(|name| self.ty(name)));
            Ok(OperandDecl { name: operand.name.text, ty: ty.transpose()? })
        }))?;
        let mut decl = InstDecl {
            span: inst.names[0].span,
            operands,
            results: inst.results.len(),
            tied: None,
            commutes: None,
            adds: None,
            transfer: None,
        };
        let keys =
            ["tied", "commutes", "means", "adds", "moves", "selects", "stores", "loads", "address"];
        let [tied, commutes, _, adds, moves, selects, stores, loads, address] =
            self.fields(&inst.fields, keys)?;
        decl.tied = tied.map(|list| self.two_operands(list, &decl)).transpose()?;
        decl.commutes = commutes.map(|list| self.two_operands(list, &decl)).transpose()?;
        decl.adds = adds.map(|list| self.address(list, &decl)).transpose()?;
        decl.transfer = match (moves.or(selects), stores.or(loads)) {
            _ if [moves, selects, stores, loads].iter().flatten().count() > 1 => {
                return Err(self.error(
                    decl.span,
                    "an instruction can only do one of `moves`, `selects`, `stores` and `loads`",
                ));
            }
            (Some(list), _) if decl.results == 0 => {
                return Err(
                    self.error(list.span, "the instruction has no result for these to go to")
                );
            }
            (Some(list), _) => {
                Some(if moves.is_some() { Transfer::Moves } else { Transfer::Selects }(
                    self.operands(list, &decl)?,
                ))
            }
            (_, Some(value)) => {
                let address = self.required(address, "address", inst.names[0])?;
                Some(self.access(value, address, stores.is_some(), &decl)?)
            }
            (None, None) => None,
        };
        let decl = Arc::new(decl);
        machine.insts.extend(inst.names.iter().map(|name| (name.text, Arc::clone(&decl))));
        Ok(())
    }

    fn access(
        &mut self,
        value: &syntax::Expr,
        address: &syntax::Expr,
        stores: bool,
        decl: &InstDecl,
    ) -> Resolved<Transfer> {
        let address = self.address(address, decl)?;
        match self.operands(value, decl)?[..] {
            [value] if stores && value >= decl.results => Ok(Transfer::Stores { value, address }),
            [value] if !stores && value < decl.results => Ok(Transfer::Loads { value, address }),
            _ => Err(self.error(
                value.span,
                if stores { "expected one input" } else { "expected one result" },
            )),
        }
    }

    fn address(&mut self, list: &syntax::Expr, decl: &InstDecl) -> Resolved<Address> {
        match self.operands(list, decl)?[..] {
            [base] => Ok(Address { base, offset: None }),
            [base, offset] => Ok(Address { base, offset: Some(offset) }),
            _ => Err(self.error(list.span, "expected a base, or `[base, offset]`")),
        }
    }

    fn two_operands(&mut self, list: &syntax::Expr, decl: &InstDecl) -> Resolved<(usize, usize)> {
        match self.operands(list, decl)?[..] {
            [a, b] if a != b => Ok((a.min(b), a.max(b))),
            _ => Err(self.error(list.span, "expected two operands")),
        }
    }

    fn operands(&mut self, list: &syntax::Expr, decl: &InstDecl) -> Resolved<Vec<usize>> {
        all(list.items().iter().map(|item| {
            let name = self.name_in(item, "the name of an operand")?;
            let known = decl.operands.iter().map(|operand| operand.name.as_str());
            decl.position(name.text).ok_or_else(|| self.unknown("operand", name, known))
        }))
    }
}
