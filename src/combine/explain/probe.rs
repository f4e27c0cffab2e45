//! Finds how far a rewrite gets at one variant, and what stops it there.
//!
//! The engine's own search is run on ever longer beginnings of the rewrite's tests. So whether a
//! test passes is never decided here; only why it does not.

use itertools::Itertools;

use super::Scene;
use super::form::INLINE;
use super::obstacle::{Obstacle, Reason};
use crate::combine::catalog::KindId;
use crate::combine::egraph::{Body, Edge, Nature, TermId};
use crate::combine::extract::Pick;
use crate::combine::guard::Bound;
use crate::combine::rewrite::{Bind, Register, Rewrite, Test, strip};
use crate::combine::saturate::{ALIAS_DEPTH, Search, Slot, TERMS_PER_INSTRUCTION};
use crate::float::{DenormalSet, Flags};
use crate::ir::Type;
use crate::lang::eval::{Facts, NoFacts};
use crate::lang::{BinaryOp, Expr, ExprKind, Pattern, PatternKind, Query, Rule, Value};

/// How far a rewrite got.
#[derive(Clone, Debug)]
pub struct Probe {
    /// How many of the pattern's instructions it matched, and how many tests it has left.
    pub matched: usize,
    pub remaining: usize,
    pub obstacles: Vec<Obstacle>,
}

/// The instructions of the left side, root first.
pub fn binds<'r>(rewrite: &'r Rewrite) -> impl Iterator<Item = &'r Bind> {
    let bind = |test: &'r Test| if let Test::Bind(bind) = test { Some(bind) } else { None };
    std::iter::once(&rewrite.root).chain(rewrite.tests.iter().filter_map(bind))
}

impl<'r> Rewrite<'r> {
    pub(super) fn is_reversed(&self) -> bool {
        std::ptr::eq(self.right, &self.rule.left)
    }

    fn left(&self) -> &'r Pattern {
        if self.is_reversed() { &self.rule.right } else { &self.rule.left }
    }

    /// The part of the left side that a register matches, with any negations around it.
    fn pattern_at(&self, register: Register) -> &'r Pattern {
        let parent =
            binds(self).filter(|bind| bind.operands <= register).max_by_key(|it| it.operands);
        let Some(parent) = parent else { return self.left() };
        let mut applications =
            self.pattern_at(parent.register).walk().filter_map(Pattern::application);
        let application = applications.find(|it| it.op == parent.op);
        &application.expect("a bind is made from an application").operands
            [register - parent.operands]
    }
}

/// The first conjunct of a guard that is not true.
fn culprit<'e>(guard: &'e Expr, fails: &impl Fn(&Expr) -> bool) -> Option<&'e Expr> {
    match &guard.kind {
        ExprKind::Binary(BinaryOp::And, parts) => parts.iter().find_map(|it| culprit(it, fails)),
        _ => fails(guard).then_some(guard),
    }
}

impl Scene<'_> {
    /// The matches of a rewrite at a variant that has its operator.
    pub(super) fn search(&self, rewrite: &Rewrite, pick: Pick) -> Vec<Vec<Slot>> {
        let mut found = Vec::new();
        if let (Body::Apply(term), Some(variant)) =
            (self.tables.terms[pick.term].body, self.variant(pick))
        {
            let (class, term) = (self.class_of[pick.term], self.tables.refreshed(term));
            Search::run((self.tables, self.program), rewrite, class, (&term, variant), &mut found);
        }
        found.chunks(rewrite.registers).map(<[Slot]>::to_vec).collect()
    }

    /// Each variant that computes an edge, with the aliases that a pattern follows to reach it.
    pub(super) fn instructions_of(&self, edge: Edge) -> Vec<(Pick, Vec<Pick>)> {
        let (mut pending, mut found) = (vec![(edge, Vec::new())], Vec::new());
        while let Some((edge, aliases)) = pending.pop() {
            for term in self.tables.terms_of(edge.class()) {
                match self.tables.terms[term].body {
                    Body::Apply(_) => {
                        let picks =
                            self.picks(term).filter(|&it| self.is_negated(it) == edge.negated());
                        found.extend(picks.map(|pick| (pick, aliases.clone())));
                    }
                    Body::Alias(other) if aliases.len() < usize::from(ALIAS_DEPTH) => {
                        let aliases = [&aliases[..], &[Pick::of(term)]].concat();
                        pending.push((other.negate_if(edge.negated()), aliases));
                    }
                    Body::Alias(_) | Body::Phi(..) => {}
                }
            }
        }
        found
    }

    /// Why the subtarget has no use for a rule, if so.
    pub(super) fn unavailable(&self, rule: &Rule) -> Option<Obstacle> {
        let (evaluator, targets) = (self.program.evaluator(), &self.program.rules.targets);
        if !evaluator.admits(rule.target, None) {
            return Some(Obstacle { at: None, reason: Reason::Target(targets[rule.target?].name) });
        }
        let is_false = |part: &Expr| evaluator.value(part, &NoFacts) == Some(Value::Bool(false));
        let at = Some(culprit(rule.guard.as_ref()?, &is_false)?.span);
        let subtarget = &self.program.subtarget;
        let name = match subtarget.target.zip(subtarget.cpu) {
            Some((target, cpu)) => format!("the cpu {}", targets[target].cpus[cpu].name),
            None => "a function with no cpu".to_owned(),
        };
        Some(Obstacle { at, reason: Reason::Subtarget(name) })
    }

    pub(super) fn probe(&self, rewrite: &Rewrite, pick: Pick) -> Probe {
        let any_mode = Rule { denormals: Some(DenormalSet::all()), ..rewrite.rule.clone() };
        let beginning = |tests: usize| {
            let tests = rewrite.tests[..tests].to_vec();
            self.search(&Rewrite { rule: &any_mode, tests, ..rewrite.clone() }, pick)
        };
        let furthest = (0..=rewrite.tests.len()).map(|tests| (tests, beginning(tests)));
        let Some((passed, matches)) = furthest.take_while(|(_, found)| !found.is_empty()).last()
        else {
            return self.probe_phi(rewrite, pick);
        };
        let obstacles = |slots: &Vec<Slot>| {
            let kinds = slots[0].kind.into_iter().collect_vec();
            let flags = self.lacking(self.text(slots[0].edge), &kinds, rewrite.root.flags);
            let flags = flags.map(|reason| Obstacle { at: Some(rewrite.left().span), reason });
            let rest = match rewrite.tests.get(passed) {
                Some(test) => Some(self.failed_test(rewrite, test, slots)),
                None => self.after_match(rewrite, slots, pick.term),
            };
            let modes = self.denormals(rewrite.rule, slots.iter().map(|slot| self.ty(slot.edge)));
            [self.unavailable(rewrite.rule), flags, rest, modes].into_iter().flatten().collect_vec()
        };
        let is_bind = |test: &&Test| matches!(test, Test::Bind(_));
        let obstacles = matches.iter().map(obstacles).min_by_key(Vec::len).unwrap_or_default();
        // An instruction that lacks only a flag, or is only shared, has been found.
        let is_found = |it: &Obstacle| {
            it.at != Some(rewrite.left().span)
                && matches!(
                    it.reason,
                    Reason::Flag { .. }
                        | Reason::ZeroSeen { .. }
                        | Reason::Sharing { .. }
                        | Reason::State { .. }
                )
        };
        let matched = 1 + rewrite.tests[..passed].iter().filter(is_bind).count();
        let matched = matched + obstacles.iter().filter(|it| is_found(it)).count();
        Probe { matched, remaining: rewrite.tests.len() - passed, obstacles }
    }

    /// The search does not enter PHIs.
    fn probe_phi(&self, rewrite: &Rewrite, pick: Pick) -> Probe {
        let edge = Edge::to(self.class_of[pick.term]);
        let ty = self.ty(edge);
        let is_wrong = rewrite.tests.iter().any(|test| test.on_types(|_| Some(ty)) == Some(false));
        let reason =
            if is_wrong { Reason::Type { value: self.text(edge), ty } } else { Reason::Phi };
        let own = || Obstacle { at: Some(rewrite.left().span), reason };
        let obstacle = self.unavailable(rewrite.rule).or(self.denormals(rewrite.rule, [ty]));
        Probe { matched: 1, remaining: 1, obstacles: vec![obstacle.unwrap_or_else(own)] }
    }

    fn text(&self, edge: Edge) -> String {
        self.edge_form(edge, INLINE).to_string()
    }

    fn ty(&self, edge: Edge) -> Type {
        self.tables.classes[edge.class()].ty
    }

    fn denormals(&self, rule: &Rule, types: impl IntoIterator<Item = Type>) -> Option<Obstacle> {
        let conditions = &self.tables.catalog.conditions;
        let stated = rule.denormals.unwrap_or(DenormalSet::IEEE);
        let ty = types.into_iter().find(|&ty| !conditions.within(ty, stated))?;
        let modes = conditions.denormals(ty.format()?);
        Some(Obstacle { at: None, reason: Reason::Denormals { ty, modes, stated } })
    }

    /// What the best of these instructions lacks, if each lacks something.
    fn lacking(&self, value: String, kinds: &[KindId], wanted: Flags) -> Option<Reason> {
        let catalog = &self.tables.catalog;
        let missing = |kind| wanted - catalog.grants(kind);
        let &kind = kinds.iter().min_by_key(|&&kind| missing(kind).bits().count_ones())?;
        match missing(kind) {
            missing if missing.is_empty() => None,
            missing if catalog[kind].flags.contains(missing) => Some(Reason::ZeroSeen { value }),
            missing => Some(Reason::Flag { value, missing }),
        }
    }

    fn failed_test(&self, rewrite: &Rewrite, test: &Test, slots: &[Slot]) -> Obstacle {
        let (Test::Bind(Bind { register, .. })
        | Test::Same(register, ..)
        | Test::Is(register, _)
        | Test::Constant(register, _)
        | Test::Element(register, _)
        | Test::ElementIn(register, _)
        | Test::SameElement(register, _)
        | Test::Lanes(register, _)
        | Test::SameLanes(register, _)) = *test;
        let edge = slots[register].edge;
        let (value, mut pattern) = (self.text(edge), rewrite.pattern_at(register));
        let reason = match *test {
            Test::Bind(ref bind) => self.failed_bind(bind, edge, slots[0].edge),
            Test::Same(_, first, negated) => Reason::Different {
                first: self.text(slots[first].edge.negate_if(negated)),
                second: value,
            },
            Test::Is(..) | Test::Constant(..) => {
                Reason::Constant { value, is_literal: self.tables.literal(edge).is_some() }
            }
            _ => Reason::Type { value, ty: self.ty(edge) },
        };
        // The register holds what is inside the negations.
        if !matches!(test, Test::Bind(bind) if Some(bind.op) == self.program.negation) {
            pattern = strip(pattern, self.program.negation).0;
        }
        Obstacle { at: Some(pattern.span), reason }
    }

    fn failed_bind(&self, bind: &Bind, edge: Edge, root: Edge) -> Reason {
        let kinds = |edge| {
            let variants =
                self.instructions_of(edge).into_iter().filter_map(|(pick, _)| self.variant(pick));
            variants
                .filter(|variant| variant.op == bind.op)
                .map(|variant| variant.kind)
                .collect_vec()
        };
        let (value, wanted, found) = (self.text(edge), self.op_name(bind.op), kinds(edge));
        let (class, root) =
            (&self.tables.classes[edge.class()], &self.tables.classes[root.class()]);
        if matches!(self.tables.first_body(edge.class()), Some(Body::Phi(kind, _)) if self.tables.catalog[kind].op == bind.op)
        {
            Reason::Phi
        } else if found.is_empty() && kinds(edge.negate_if(true)).is_empty() {
            Reason::Operator { value, wanted }
        } else if found.is_empty() {
            Reason::Sign { value, wanted }
        } else if let Some(reason) = self.lacking(self.class_name(edge.class()), &found, bind.flags)
        {
            reason
        } else if ![0, root.setting.state].contains(&class.setting.state) {
            Reason::State { value }
        } else {
            Reason::Sharing { value: self.class_name(edge.class()), users: class.readers }
        }
    }

    /// What can cancel a rule whose pattern has matched.
    fn after_match(&self, rewrite: &Rewrite, slots: &[Slot], term: TermId) -> Option<Obstacle> {
        let bound = Bound { tables: self.tables, input: &self.input, rewrite, slots };
        let whole = |reason| Obstacle { at: None, reason };
        self.failed_guard(&bound)
            .or_else(|| self.failed_right_side(&bound))
            .or_else(|| self.exhausted(rewrite, term).map(whole))
    }

    fn failed_guard(&self, bound: &Bound) -> Option<Obstacle> {
        let (rule, evaluator) = (bound.rewrite.rule, self.program.evaluator());
        let fails = |part: &Expr| !bound.holds(part) && evaluator.value(part, &NoFacts).is_none();
        let culprit = culprit(rule.guard.as_ref()?, &fails)?;
        let subject = |expr: &Expr| match evaluator.value(expr, bound)? {
            Value::Subject(edge) => Some(self.text(Edge::from_raw(edge))),
            _ => None,
        };
        let fact = |expr: &Expr| match (&expr.kind, evaluator.value(expr, bound)?) {
            (ExprKind::Variable(variable), _) => {
                Some(format!("${} is {}", rule.variables[*variable].name, subject(expr)?))
            }
            (ExprKind::Query(Query::Uses, of), Value::Number(uses)) => {
                Some(format!("the uses of {} are {uses}", subject(&of[0])?))
            }
            (ExprKind::Query(Query::Type, of), Value::Type(ty)) => {
                Some(format!("{} is {ty}", subject(&of[0])?))
            }
            _ => None,
        };
        let facts = culprit.walk().filter_map(fact).sorted().dedup().collect();
        let has_value = evaluator.value(culprit, bound).is_some();
        Some(Obstacle { at: Some(culprit.span), reason: Reason::Guard { has_value, facts } })
    }

    fn failed_right_side(&self, bound: &Bound) -> Option<Obstacle> {
        let Bound { rewrite, slots, .. } = *bound;
        let mut instance = rewrite.rule.generics.instance();
        for (register, slot) in slots.iter().enumerate() {
            instance.bind(rewrite.pattern_at(register).shape, self.ty(slot.edge));
        }
        let inexact = rewrite.right.walk().find_map(|pattern| {
            let ty = instance.ty(pattern.shape)?;
            let has_value = match &pattern.kind {
                PatternKind::Literal(number) => number.at(ty.element).is_some(),
                PatternKind::Computed(expr) => bound.constant(expr, ty).is_some(),
                _ => true,
            };
            (!has_value).then_some(Obstacle { at: Some(pattern.span), reason: Reason::NoValue(ty) })
        });
        let new_types = rewrite.right.walk().filter_map(|pattern| instance.ty(pattern.shape));
        let new_types = new_types.filter(|&ty| slots.iter().all(|slot| self.ty(slot.edge) != ty));
        inexact.or_else(|| self.denormals(rewrite.rule, new_types)).or_else(|| {
            let PatternKind::Variable(variable, _) =
                strip(rewrite.right, self.program.negation).0.kind
            else {
                return None;
            };
            let Value::Subject(edge) = bound.variable(variable)? else { return None };
            let [old, new] =
                [slots[0].edge, Edge::from_raw(edge)].map(|it| &self.tables.classes[it.class()]);
            (old.setting.class != new.setting.class && !matches!(new.nature, Nature::Literal(_)))
                .then_some(Obstacle { at: Some(rewrite.right.span), reason: Reason::RegisterClass })
        })
    }

    fn exhausted(&self, rewrite: &Rewrite, term: TermId) -> Option<Reason> {
        let site_of = |term: TermId| self.tables.classes[self.class_of[term]].site;
        let site = site_of(term);
        if self.tables.classes[site].made >= TERMS_PER_INSTRUCTION {
            return Some(Reason::Budget);
        }
        let bound = rewrite.rule.bound?;
        let made_here = |&&term: &&TermId| {
            self.tables.terms[term].step.is_some_and(|step| {
                self.program.rewrites[step.rewrite].id == rewrite.id
                    && self.class_of[step.from] == self.class_of[term]
            })
        };
        (self.terms_at[site].iter().filter(made_here).count() >= bound as usize)
            .then_some(Reason::Bound(bound))
    }
}
