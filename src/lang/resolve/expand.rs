//! Flattens blocks and families into a list of plain declarations.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::substitute::Substitution;
use super::{Resolved, Resolver};
use crate::float::DenormalSet;
use crate::lang::syntax::{Decl, DeclKind, Expr, ExprKind, Header, Name};
use crate::lang::{BinaryOp, Number, TargetId};
use crate::source::{Diagnostic, Span, Symbol};

/// A declaration that is no block and has no family's names left in it.
pub struct Item {
    pub kind: DeclKind,
    pub span: Span,
    pub scope: Rc<Scope>,
}

/// What the blocks around a declaration say.
#[derive(Clone, Default)]
pub struct Scope {
    pub target: Option<TargetId>,
    pub guards: Vec<Rc<Expr>>,
    pub denormals: Option<DenormalSet>,
}

struct Expander<'r, 'a> {
    resolver: &'r mut Resolver<'a>,
    items: Vec<Item>,
    with_tests: bool,
    /// What is written for each set and table, so that a family can range over one.
    lists: FxHashMap<(Option<TargetId>, Symbol), List>,
    substitution: Substitution,
}

#[derive(Default)]
struct List {
    items: Vec<Expr>,
    is_set: bool,
    declared: Option<Span>,
}

impl Resolver<'_> {
    pub(super) fn expand(&mut self, decls: Vec<Decl>, with_tests: bool) -> Vec<Item> {
        let (items, lists, substitution) = Default::default();
        let mut expander = Expander { resolver: self, items, with_tests, lists, substitution };
        expander.find_lists(&decls, None);
        expander.block(decls, &Rc::default());
        expander.items
    }
}

impl Expander<'_, '_> {
    fn find_lists(&mut self, decls: &[Decl], target: Option<TargetId>) {
        for decl in decls {
            match &decl.kind {
                DeclKind::Block(header, body) => match **header {
                    Header::For(..) => {}
                    Header::Target(name) => {
                        let target = self.resolver.open_target(name);
                        self.find_lists(body, Some(target));
                    }
                    _ => self.find_lists(body, target),
                },
                kind => self.note_list(kind, target),
            }
        }
    }

    fn note_list(&mut self, kind: &DeclKind, target: Option<TargetId>) {
        let (name, members, extends) = match kind {
            DeclKind::Set(set) => (set.name, &set.members, set.extends),
            DeclKind::Def(def) => match &def.body {
                Some(body @ Expr { kind: ExprKind::List(_), .. }) if def.params.is_empty() => {
                    (def.name, body, false)
                }
                _ => return,
            },
            _ => return,
        };
        let key =
            self.find_list(name.text, target).filter(|_| extends).unwrap_or((target, name.text));
        let list = self.lists.entry(key).or_default();
        list.items.extend_from_slice(members.items());
        list.is_set = matches!(kind, DeclKind::Set(_));
        list.declared = list.declared.or((!extends).then_some(name.span));
    }

    fn find_list(
        &self,
        name: Symbol,
        target: Option<TargetId>,
    ) -> Option<(Option<TargetId>, Symbol)> {
        let others = self.resolver.rules.targets.indices().map(Some);
        let mut keys = [target, None].into_iter().chain(others).map(|target| (target, name));
        keys.find(|key| self.lists.contains_key(key))
    }

    fn block(&mut self, decls: Vec<Decl>, scope: &Rc<Scope>) {
        for decl in decls {
            // A failure has been reported, and the other declarations do not depend on it.
            let _ = self.decl(decl, scope);
        }
    }

    fn decl(&mut self, Decl { mut kind, span }: Decl, scope: &Rc<Scope>) -> Resolved<()> {
        if matches!(kind, DeclKind::Test(_)) && !self.with_tests {
            return Ok(());
        }
        if self.substitution.is_active() {
            self.substitution.apply(&mut kind).map_err(|it| self.resolver.report(it))?;
            self.note_list(&kind, scope.target);
        }
        match kind {
            DeclKind::Include(path) => {
                Err(self.resolver.error(path.span, "an include cannot stand inside a block"))
            }
            DeclKind::Block(header, body) => self.enter(*header, body, scope, span),
            kind => {
                self.items.push(Item { kind, span, scope: Rc::clone(scope) });
                Ok(())
            }
        }
    }

    fn enter(
        &mut self,
        header: Header,
        body: Vec<Decl>,
        outer: &Rc<Scope>,
        span: Span,
    ) -> Resolved<()> {
        let mut scope = Scope::clone(outer);
        match header {
            Header::For(names, members) => {
                return self.family(&names, &members, &body, outer, span);
            }
            Header::Target(name) if scope.target.is_some() => {
                return Err(self.resolver.error(name.span, "a target cannot stand inside another"));
            }
            Header::Target(name) => scope.target = Some(self.resolver.open_target(name)),
            Header::If(guard) => scope.guards.push(Rc::new(guard)),
            Header::Denormals(modes) => scope.denormals = Some(self.resolver.denormals(&modes)?),
        }
        self.block(body, &Rc::new(scope));
        Ok(())
    }

    fn family(
        &mut self,
        names: &[Name],
        members: &Expr,
        body: &[Decl],
        scope: &Rc<Scope>,
        span: Span,
    ) -> Resolved<()> {
        self.resolver.distinct(names.iter().copied())?;
        for member in self.members(members, scope.target)? {
            self.substitution
                .spend(span.range().len(), span)
                .map_err(|it| self.resolver.report(it))?;
            let values =
                if names.len() == 1 { std::slice::from_ref(&member) } else { member.items() };
            if values.len() != names.len() {
                let message =
                    format!("expected a list of {}, one for each name of the family", names.len());
                return Err(self.resolver.error(member.span, message));
            }
            self.substitution.push(names, values);
            self.block(body.to_vec(), scope);
            self.substitution.pop(names.len());
        }
        Ok(())
    }

    /// The items of a list, a range, a table or a set. Within a set, a set stands for its members.
    fn members(&mut self, source: &Expr, target: Option<TargetId>) -> Resolved<Vec<Expr>> {
        match &source.kind {
            ExprKind::List(items) => Ok(items.clone()),
            ExprKind::Binary(BinaryOp::Range, ends) => self.range(ends, source.span),
            ExprKind::Word(name) if self.find_list(name.text, target).is_some() => {
                Ok(self.flatten(source, target))
            }
            ExprKind::Word(name) => {
                let known = self.lists.keys().map(|(_, name)| name.as_str());
                Err(self.resolver.unknown("set", *name, known))
            }
            _ => Err(self
                .resolver
                .error(source.span, "a family ranges over a list, a set or `0..N`")),
        }
    }

    fn range(&mut self, ends: &[Expr; 2], span: Span) -> Resolved<Vec<Expr>> {
        let (&ExprKind::Number(Number::Int(start)), &ExprKind::Number(Number::Int(end))) =
            (&ends[0].kind, &ends[1].kind)
        else {
            return Err(self
                .resolver
                .report(Diagnostic::error(span, "the ends of this range must be integers")));
        };
        let size = (end.saturating_sub(start).max(0) as usize).saturating_mul(span.range().len());
        self.substitution.spend(size, span).map_err(|it| self.resolver.report(it))?;
        Ok((start..end).map(|n| Expr::leaf(ExprKind::Number(Number::Int(n)), span)).collect())
    }

    fn flatten(&mut self, list: &Expr, target: Option<TargetId>) -> Vec<Expr> {
        let (mut members, mut seen, mut pending) = (Vec::new(), FxHashSet::default(), vec![list]);
        while let Some(next) = pending.pop() {
            let ExprKind::Word(name) = next.kind else {
                members.push(next.clone());
                continue;
            };
            if !seen.insert(name.text) {
                continue;
            }
            match self.find_list(name.text, target).map(|key| &self.lists[&key]) {
                Some(list) => {
                    self.resolver
                        .rules
                        .names
                        .references
                        .extend(list.declared.map(|it| (name.span, it)));
                    if list.is_set {
                        pending.extend(list.items.iter().rev());
                    } else {
                        members.extend_from_slice(&list.items);
                    }
                }
                None => members.push(next.clone()),
            }
        }
        members
    }
}
