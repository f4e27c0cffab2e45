//! Sets of types and of operators, and the names of types.

use index_vec::IndexVec;
use rustc_hash::FxHashSet;

use super::{Item, Reported, Resolved, Resolver, all};
use crate::ir::{Element, OpId, Type};
use crate::lang::syntax::{self, DeclKind, ExprKind, Name, SetKind};
use crate::lang::{Entity, Set, SetId, Value};

/// A member as written.
enum Member {
    /// With the word that tells it from the other members.
    Single(Name, Value),
    Set(SetId),
}

impl Resolver<'_> {
    pub(super) fn declare_set(&mut self, set: &syntax::Set) -> Resolved<()> {
        if !set.extends {
            let id = self.rules.sets.next_idx();
            self.bind(
                set.name,
                if set.kind == SetKind::Types { Entity::Types(id) } else { Entity::Ops(id) },
            )?;
            let Name { text: name, span } = set.name;
            self.rules.sets.push(Set { name, span, target: self.target, members: Vec::new() });
        }
        Ok(())
    }

    pub(super) fn define_sets(&mut self, items: &[Item]) {
        let mut written: IndexVec<SetId, Vec<Member>> =
            self.rules.sets.iter().map(|_| Vec::new()).collect();
        self.each(items, |resolver, item| {
            let DeclKind::Set(set) = &item.kind else { return Ok(()) };
            let id = resolver.set_to_fill(set)?;
            let members = set.members.items().iter();
            written[id].extend(members.filter_map(|member| resolver.member(set.kind, member).ok()));
            Ok(())
        });
        for (id, set) in self.rules.sets.iter_mut_enumerated() {
            let (mut sets, mut names) = (FxHashSet::from_iter([id]), FxHashSet::default());
            let mut pending: Vec<_> = written[id].iter().rev().collect();
            while let Some(member) = pending.pop() {
                match member {
                    Member::Single(name, value) if names.insert(name.text) => {
                        set.members.push(value.clone())
                    }
                    Member::Set(inner) if sets.insert(*inner) => {
                        pending.extend(written[*inner].iter().rev())
                    }
                    _ => {}
                }
            }
        }
    }

    fn set_to_fill(&mut self, set: &syntax::Set) -> Resolved<SetId> {
        match (set.kind, self.rules.names.get(set.name.text, self.target).map(|it| it.entity)) {
            (SetKind::Types, Some(Entity::Types(id))) | (SetKind::Ops, Some(Entity::Ops(id))) => {
                Ok(id)
            }
            _ if !set.extends => Err(Reported),
            (SetKind::Types, _) => {
                Err(self.not_a("set of types", set.name, |it| matches!(it, Entity::Types(_))))
            }
            (SetKind::Ops, _) => {
                Err(self.not_a("set of operators", set.name, |it| matches!(it, Entity::Ops(_))))
            }
        }
    }

    fn member(&mut self, kind: SetKind, member: &syntax::Expr) -> Resolved<Member> {
        let name = self.name_in(member, "a name")?;
        let value = match (kind, self.lookup(name)) {
            (SetKind::Ops, _) if matches!(member.kind, ExprKind::Text(_)) => {
                self.opcode_pattern(name)?
            }
            (SetKind::Types, Some(Entity::Types(id))) | (SetKind::Ops, Some(Entity::Ops(id))) => {
                return Ok(Member::Set(id));
            }
            (SetKind::Types, _) => match self.ty(name)? {
                Type { element, lanes: None } => Value::AnyLanes(element),
                vector => Value::Type(vector),
            },
            (SetKind::Ops, Some(Entity::Op(op))) => Value::Op(op),
            (SetKind::Ops, Some(Entity::Inst)) => Value::Text(name.text),
            (SetKind::Ops, _) => return Err(self.not_an_operator(name)),
        };
        Ok(Member::Single(name, value))
    }

    pub(super) fn ty(&mut self, name: Name) -> Resolved<Type> {
        let declared = self.lookup(name);
        match self.rules.names.ty(name.as_str()) {
            Some(ty) => Ok(ty),
            None if declared.is_some() => Err(self.not_a("type", name, |_| false)),
            None => {
                let names = &self.rules.names;
                let known: Vec<_> = names
                    .type_names()
                    .chain(names.of_kind(|it| matches!(it, Entity::Types(_))))
                    .collect();
                Err(self.unknown("type", name, known))
            }
        }
    }

    /// The elements that a list of types and sets of types admits. There is at least one.
    pub(super) fn elements(&mut self, list: &syntax::Expr) -> Resolved<Vec<Element>> {
        let mut elements = Vec::new();
        for item in list.items() {
            let values = match self.member(SetKind::Types, item)? {
                Member::Single(_, value) => vec![value],
                Member::Set(id) => self.rules.sets[id].members.clone(),
            };
            for value in values {
                let Value::AnyLanes(element) = value else {
                    return Err(self.error(
                        item.span,
                        "only element types can be here; each admits its vectors",
                    ));
                };
                elements.extend((!elements.contains(&element)).then_some(element));
            }
        }
        if elements.is_empty() {
            return Err(self.error(list.span, "there is no type in this set"));
        }
        Ok(elements)
    }

    /// The operators in a list of operators and sets of them.
    pub(super) fn operators(&mut self, list: &syntax::Expr) -> Resolved<Vec<OpId>> {
        let members = all(list.items().iter().map(|item| self.member(SetKind::Ops, item)))?;
        let values = members.iter().flat_map(|member| match member {
            Member::Single(_, value) => std::slice::from_ref(value),
            Member::Set(id) => &self.rules.sets[*id].members,
        });
        Ok(values
            .filter_map(|value| if let Value::Op(op) = value { Some(*op) } else { None })
            .collect())
    }

    pub(super) fn not_an_operator(&mut self, name: Name) -> Reported {
        let reported =
            self.not_a("operator", name, |it| matches!(it, Entity::Op(_) | Entity::Inst));
        let help = match self.rules.names.get(name.text, self.target).map(|it| it.entity) {
            Some(Entity::Ops(_)) => {
                format!("to say it of each member, write `for Op in {name} {{ ... }}`")
            }
            Some(Entity::Inst) => {
                "rules can use an `inst` that has one result and a type for each operand".into()
            }
            None if self.rules.ops.is_empty() => {
                "`include \"float/ops.rules\";` declares LLVM's operators".into()
            }
            _ => return reported,
        };
        if let Some(problem) = self.problems.last_mut().filter(|it| it.span == Some(name.span)) {
            problem.help.push(help);
        }
        reported
    }
}
