//! Declarations to a [`RuleSet`].
//!
//! Blocks and families are flattened first. Then every name is declared, and only then is any
//! looked up, so the order of declarations matters to costs and cpus alone. A declaration with a
//! mistake is left out, and mentions of it cause no further errors.

mod expand;
mod exprs;
mod forms;
mod machine;
mod ops;
mod patterns;
mod rules;
mod sets;
mod sorts;
mod substitute;
mod targets;
mod tests;

use rustc_hash::{FxHashMap, FxHashSet};

use super::syntax::{self, Decl, DeclKind, Name};
use super::{Declared, Entity, RuleSet, TargetId, library, limits};
use crate::source::{Diagnostic, FileId, Sources, Span, Symbol};
use expand::Item;

pub(super) use patterns::{arity_error, flags};

/// A mistake has been reported.
#[derive(Clone, Copy, Debug)]
struct Reported;

type Resolved<T> = Result<T, Reported>;

struct Resolver<'a> {
    rules: RuleSet,
    sources: &'a Sources,
    problems: &'a mut Vec<Diagnostic>,
    /// The target of the declaration at hand.
    target: Option<TargetId>,
    /// Names whose declarations may have been lost to a mistake.
    doubtful: FxHashSet<Symbol>,
    /// Where each file first names a rule or a test.
    titles: FxHashMap<(&'static str, FileId, Option<TargetId>, Symbol), Span>,
}

pub fn resolve(
    decls: Vec<Decl>,
    sources: &Sources,
    with_tests: bool,
    problems: &mut Vec<Diagnostic>,
) -> RuleSet {
    let (rules, doubtful, titles) = Default::default();
    let mut resolver = Resolver { rules, sources, problems, target: None, doubtful, titles };
    let items = machine::with_operators(resolver.expand(decls, with_tests));
    resolver.each(&items, Resolver::declare);
    resolver.each(&items, Resolver::declare_flows);
    resolver.define_targets(&items);
    resolver.define_sets(&items);
    resolver.each(&items, Resolver::define_op);
    resolver.define_definitions(&items);
    resolver.define_machine(&items);
    resolver.define_forms(&items);
    resolver.each(&items, |resolver, item| match &item.kind {
        DeclKind::Rule(rule) => resolver.rule(rule, item),
        DeclKind::Cost(cost) => resolver.cost(cost, item),
        _ => Ok(()),
    });
    resolver.define_tests(&items);
    resolver.rules
}

impl Resolver<'_> {
    /// Runs `step` on each item, in that item's target.
    fn each<'i>(
        &mut self,
        items: impl IntoIterator<Item = &'i Item>,
        mut step: impl FnMut(&mut Self, &'i Item) -> Resolved<()>,
    ) {
        for item in items {
            // The members of a family may repeat an error, so there is room beyond those shown.
            if self.problems.len() > 20 * limits::ERRORS {
                return;
            }
            self.target = item.scope.target;
            // A failure has been reported, and the other items do not depend on it.
            let _ = step(self, item);
        }
    }

    fn report(&mut self, problem: Diagnostic) -> Reported {
        self.problems.push(problem);
        Reported
    }

    fn error(&mut self, span: Span, message: impl Into<String>) -> Reported {
        self.report(Diagnostic::error(span, message))
    }

    /// Reports a name that is not among the `known` ones.
    fn unknown<'k>(
        &mut self,
        what: &str,
        name: Name,
        known: impl IntoIterator<Item = &'k str>,
    ) -> Reported {
        if self.doubtful.contains(&name.text) {
            return Reported;
        }
        let problem = Diagnostic::error(name.span, format!("unknown {what} `{name}`"));
        // Looking for a suggestion is slow, and only the first errors are shown.
        let is_shown = self.problems.len() <= limits::ERRORS;
        self.report(if is_shown { problem.suggest(name.as_str(), known) } else { problem })
    }

    fn declare(&mut self, item: &Item) -> Resolved<()> {
        match &item.kind {
            DeclKind::Type(name) => self.bind(*name, Entity::Type),
            DeclKind::Set(set) => self.declare_set(set),
            DeclKind::Op(op) => self.declare_op(op),
            DeclKind::Def(def) => self.declare_definition(def),
            DeclKind::Inst(inst) => self.declare_inst(inst),
            DeclKind::Broken => {
                let text = self.sources.text(item.span);
                self.doubtful
                    .extend(syntax::tokens(text).map(|(_, bytes)| Symbol::from(&text[bytes])));
                Ok(())
            }
            _ => Ok(()),
        }
    }

    /// Gives a name its meaning in the target at hand.
    fn bind(&mut self, name: Name, entity: Entity) -> Resolved<()> {
        let declared = Declared { entity, target: self.target, span: name.span };
        self.rules
            .names
            .declare(name.text, declared)
            .map_err(|first| self.duplicate(name, first.span))
    }

    fn duplicate(&mut self, name: Name, first: Span) -> Reported {
        let problem = Diagnostic::error(name.span, format!("`{name}` is declared twice"));
        self.report(if first == name.span {
            problem.help(
                "each member of the family declares it; paste in a name, as in `name_#Member`",
            )
        } else if self.sources[first.file].name.starts_with(library::PREFIX) {
            let help = "use the built-in one or choose another name; `--no-builtin-rules` leaves out all that is not included";
            problem.label(first, "the library declares it here").help(help)
        } else {
            problem.label(first, "first declared here")
        })
    }

    /// Checks that a file gives a name to one rule or test only, or to one family of them.
    fn title(&mut self, kind: &'static str, name: Name) -> Resolved<()> {
        let key = (kind, name.span.file, self.target, name.text);
        let first = *self.titles.entry(key).or_insert(name.span);
        if first == name.span { Ok(()) } else { Err(self.duplicate(name, first)) }
    }

    /// What a name stands for. The mention is recorded.
    fn lookup(&mut self, name: Name) -> Option<Entity> {
        let declared = self.rules.names.get(name.text, self.target)?;
        self.rules.names.references.push((name.span, declared.span));
        Some(declared.entity)
    }

    /// Reports a name that stands for nothing, or for something that is not `wanted`.
    fn not_a(&mut self, what: &str, name: Name, wanted: impl Fn(Entity) -> bool) -> Reported {
        match self.lookup(name) {
            Some(entity) => {
                let article = if what.starts_with(['a', 'e', 'i', 'o']) { "an" } else { "a" };
                self.error(
                    name.span,
                    format!("`{name}` is {}, not {article} {what}", entity.describe()),
                )
            }
            None => {
                let known: Vec<_> = self.rules.names.of_kind(wanted).collect();
                self.unknown(what, name, known)
            }
        }
    }

    /// The word or string that `expr` must be.
    fn name_in(&mut self, expr: &syntax::Expr, what: &str) -> Resolved<Name> {
        expr.name().ok_or_else(|| self.error(expr.span, format!("expected {what}")))
    }

    /// Checks that no name is in the list twice.
    fn distinct(&mut self, names: impl IntoIterator<Item = Name>) -> Resolved<()> {
        let mut seen = FxHashMap::default();
        names.into_iter().try_for_each(|name| match seen.insert(name.text, name.span) {
            Some(first) => Err(self.duplicate(name, first)),
            None => Ok(()),
        })
    }
}

/// Like `collect`, but it goes on after a failure, so that every mistake is reported.
fn all<T>(results: impl IntoIterator<Item = Resolved<T>>) -> Resolved<Vec<T>> {
    let mut outcome = Ok(());
    let values = results
        .into_iter()
        .filter_map(|result| result.map_err(|it| outcome = Err(it)).ok())
        .collect();
    outcome.map(|()| values)
}
