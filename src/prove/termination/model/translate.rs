//! Writes instances of rules as rewrite rules.
//!
//! At the finest precision:
//! - an operator has a symbol for each class of types that the rules treat alike;
//! - a left side comes in each commuted form, and a variable whose kind is tested in each kind;
//! - a literal is `literal(a, b, ...)`, with `yes` or `no` for each test that rules make of literals;
//!   where a result is not known it is `maybe`, which rewrites to both;
//! - an instruction that reads a shared literal has its own symbol, where [`sharing`] allows that;
//! - if guards look at users, each operand is wrapped in a symbol for the class of its user.
//!
//! An instance gives *firing* rules, one of which is a step on some tree whenever it fires, and may
//! give *side* rules, for what that firing does elsewhere in the trees.

use std::collections::BTreeMap;

use index_vec::IndexVec;
use itertools::Itertools;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::cases::{Case, Cases, Instance, InstanceId};
use super::constants::{Answers, Tests};
use super::guards::{Computed, Fact, Kind, Subject};
use super::sharing;
use crate::ir::{Constant, OpId, Type};
use crate::lang::{Application, Binds, Pattern, PatternKind, Rule, RuleId, VarId};
use crate::prove::termination::trs::{Rewrite, SymbolId, System, Term, TermBuf};

/// The most rewrite rules for one clause of one instance.
const MOST_VARIANTS: usize = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Precision {
    Operators,
    Types,
    Guards,
}

/// What a symbol stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Meaning {
    Value(Kind),
    /// Wraps an operand.
    Use,
    Answer,
}

pub struct Translation {
    pub system: System,
    pub meanings: IndexVec<SymbolId, Meaning>,
    /// For each rewrite rule, the instances that give it.
    pub sources: Vec<Vec<InstanceId>>,
    /// For each instance, its firing rules.
    pub firings: BTreeMap<InstanceId, Vec<usize>>,
}

impl Translation {
    /// Fails with a rule that has too many variants.
    pub fn new(cases: &Cases, case: &Case, precision: Precision) -> Result<Translation, RuleId> {
        let instances = case.iter().map(|&id| &cases.instances[id]).collect_vec();
        let guarded = if precision == Precision::Guards { &instances[..] } else { &[] };
        let out = Translation {
            system: System::default(),
            meanings: IndexVec::new(),
            sources: Vec::new(),
            firings: BTreeMap::new(),
        };
        let mut writer = Writer {
            cases,
            precision,
            type_classes: if precision == Precision::Operators {
                FxHashMap::default()
            } else {
                type_classes(&instances)
            },
            user_classes: user_classes(&cases.vocabulary.kinds, guarded),
            sharers: sharing::settled(cases.rules, guarded).unwrap_or_default(),
            tests: Tests::new(cases.rules, &cases.vocabulary, guarded),
            written: FxHashMap::default(),
            out,
        };
        for instance in &instances {
            for (pattern, &ty) in nodes(&cases.rules.rules[instance.rule]).zip(&instance.types) {
                pattern.application().map(|application| writer.op(application.op, ty, false));
            }
        }
        let mut known = FxHashMap::default();
        for (&id, instance) in case.iter().zip(instances) {
            // Below the finest precision, many instances are the same.
            let types =
                instance.types.iter().map(|ty| writer.type_classes.get(ty).copied()).collect_vec();
            let key = (instance.rule, types, (precision == Precision::Guards).then_some(id));
            if !known.contains_key(&key) {
                known.insert(key.clone(), writer.instance(instance).ok_or(instance.rule)?);
            }
            let (firing, side) = &known[&key];
            firing.iter().chain(side).for_each(|&rule| writer.out.sources[rule].push(id));
            writer.out.firings.insert(id, firing.clone());
        }
        Ok(writer.out)
    }
}

fn nodes(rule: &Rule) -> impl Iterator<Item = &Pattern> {
    [&rule.left].into_iter().chain(rule.results()).flat_map(Pattern::walk)
}

/// For each type, the first that stands in the same places of the same rules. Any merging is sound.
/// Empty if that is one type for all.
fn type_classes(instances: &[&Instance]) -> FxHashMap<Type, Type> {
    let places = instances.iter().flat_map(|it| {
        it.types
            .iter()
            .enumerate()
            .map(|(place, &ty)| (ty, (it.rule, place, &it.conditions.clauses)))
    });
    let mut places_of = places.clone().into_group_map();
    let mut firsts = FxHashMap::default();
    let class = |ty: Type| {
        let places = places_of.remove(&ty).into_iter().flatten().sorted().dedup().collect_vec();
        (ty, *firsts.entry(places).or_insert(ty))
    };
    let classes: FxHashMap<_, _> = places.map(|(ty, _)| ty).unique().map(class).collect();
    if classes.values().all_equal() { FxHashMap::default() } else { classes }
}

/// The kinds of user, grouped so that no fact tells those of a group apart. Empty if none can.
fn user_classes(kinds: &[Kind], instances: &[&Instance]) -> Vec<Vec<Kind>> {
    let facts = instances.iter().flat_map(|instance| instance.conditions.clauses.iter().flatten());
    let sets = facts.filter_map(|fact| match fact {
        Fact::EveryUserIs(_, kinds) | Fact::SomeUserIs(_, kinds) => Some(kinds),
        _ => None,
    });
    let sets = sets.unique().collect_vec();
    let users = kinds
        .iter()
        .copied()
        .filter(|kind| !sets.is_empty() && matches!(kind, Kind::Other | Kind::Op(_)));
    users
        .into_group_map_by(|kind| sets.iter().map(|set| set.contains(kind)).collect_vec())
        .into_values()
        .sorted()
        .collect()
}

struct Writer<'a> {
    cases: &'a Cases<'a>,
    precision: Precision,
    type_classes: FxHashMap<Type, Type>,
    user_classes: Vec<Vec<Kind>>,
    /// The kinds of user by which a literal counts as shared.
    sharers: &'a [Kind],
    tests: Tests<'a>,
    written: FxHashMap<Rewrite, usize>,
    out: Translation,
}

impl Writer<'_> {
    /// Names that are no operator's begin with a sign that no operator's can.
    fn symbol(&mut self, name: &str, arity: usize, meaning: Meaning) -> SymbolId {
        let symbol = self.out.system.signature.declare(name, arity);
        if symbol == self.out.meanings.next_idx() {
            self.out.meanings.push(meaning);
        }
        symbol
    }

    fn op_name(&self, id: OpId, ty: Type) -> String {
        let (rules, op) = (self.cases.rules, &self.cases.rules.ops[id]);
        let is_shared = op.target.is_some()
            && rules.ops.iter().filter(|other| other.name == op.name).count() > 1;
        let target = op
            .target
            .filter(|_| is_shared)
            .map_or(String::new(), |target| format!("{}::", rules.targets[target].name));
        self.type_classes.get(&ty).map_or_else(
            || format!("{target}{}", op.name),
            |class| format!("{target}{}:{class}", op.name),
        )
    }

    fn op(&mut self, op: OpId, ty: Type, shares: bool) -> SymbolId {
        let name = self.op_name(op, ty) + if shares { "@sharing" } else { "" };
        self.symbol(&name, self.cases.rules.ops[op].params.len(), Meaning::Value(Kind::Op(op)))
    }

    fn used_by(&mut self, class: usize, term: Term) -> TermBuf {
        let name = match self.user_classes[class][0] {
            Kind::Op(op) => format!("@used-by-{}-{class}", self.cases.rules.ops[op].name),
            _ => "@used-by-other".to_owned(),
        };
        let symbol = self.symbol(&name, 1, Meaning::Use);
        TermBuf::build(|out| out.push_apply(symbol, |out| out.push(term)))
    }

    fn apply(&mut self, op: OpId, ty: Type, shares: bool, operands: Vec<TermBuf>) -> TermBuf {
        let class = self.user_classes.iter().position(|class| class.contains(&Kind::Op(op)));
        let operands = operands
            .into_iter()
            .map(|it| class.map(|class| self.used_by(class, it.term())).unwrap_or(it))
            .collect_vec();
        applied(self.op(op, ty, shares), &operands)
    }

    fn answer(&mut self, answer: Option<bool>) -> TermBuf {
        let name = answer.map_or("@maybe", |passes| if passes { "@yes" } else { "@no" });
        let term = applied(self.symbol(name, 0, Meaning::Answer), &[]);
        for passes in [true, false].into_iter().filter(|_| answer.is_none()) {
            let settled = self.answer(Some(passes));
            self.write(Rewrite::new(term.clone(), settled));
        }
        term
    }

    /// On the left, where there are `variables` to take, an unknown answer is a new one.
    fn literal(&mut self, answers: Answers, mut variables: Option<&mut u32>) -> TermBuf {
        let write = |answer: Option<bool>| match &mut variables {
            Some(next) if answer.is_none() => fresh(next),
            _ => self.answer(answer),
        };
        let answers = answers.into_iter().map(write).collect_vec();
        applied(self.symbol("@literal", answers.len(), Meaning::Value(Kind::Literal)), &answers)
    }

    fn write(&mut self, rule: Rewrite) -> usize {
        *self.written.entry(rule).or_insert_with_key(|rule| {
            self.out.system.rules.push(rule.clone());
            self.out.sources.push(Vec::new());
            self.out.sources.len() - 1
        })
    }

    /// Writes an instance, and returns its firing rules and its side rules.
    fn instance(&mut self, instance: &Instance) -> Option<(Vec<usize>, Vec<usize>)> {
        let rule = &self.cases.rules.rules[instance.rule];
        let (mut firing, mut side) = (Vec::new(), Vec::new());
        let trivial = [Vec::new()];
        let clauses = if self.precision == Precision::Guards {
            &instance.conditions.clauses[..]
        } else {
            &trivial
        };
        for clause in clauses {
            let mut choices = Choices::default();
            for count in 0.. {
                (count < MOST_VARIANTS).then_some(())?;
                let bound = rule.variables.iter().map(|_| None).collect();
                let mut variant = Variant {
                    writer: self,
                    instance,
                    clause,
                    choices: &mut choices,
                    bound,
                    shared: FxHashMap::default(),
                    node: 0,
                    computed: 0,
                    variables: 0,
                };
                variant.write(rule, &mut firing, &mut side);
                if !choices.advance() {
                    break;
                }
            }
        }
        Some((firing.into_iter().unique().collect(), side.into_iter().unique().collect()))
    }
}

fn applied(symbol: SymbolId, operands: &[TermBuf]) -> TermBuf {
    TermBuf::build(|out| {
        out.push_apply(symbol, |out| operands.iter().for_each(|operand| out.push(operand.term())))
    })
}

fn fresh(next: &mut u32) -> TermBuf {
    *next += 1;
    TermBuf::build(|out| out.push_variable(*next))
}

/// Goes through every way of making a sequence of choices, one way for each run of the chooser.
#[derive(Default)]
struct Choices {
    /// What was chosen, and out of how many.
    made: Vec<(usize, usize)>,
    next: usize,
}

impl Choices {
    fn pick(&mut self, count: usize) -> usize {
        if self.next == self.made.len() {
            self.made.push((0, count));
        }
        self.next += 1;
        self.made[self.next - 1].0
    }

    fn advance(&mut self) -> bool {
        self.next = 0;
        while self.made.pop_if(|(chosen, count)| *chosen + 1 >= *count).is_some() {}
        self.made.last_mut().map(|(chosen, _)| *chosen += 1).is_some()
    }
}

/// One form of one clause of an instance.
struct Variant<'a, 'w> {
    writer: &'a mut Writer<'w>,
    instance: &'a Instance,
    clause: &'a [Fact],
    choices: &'a mut Choices,
    bound: IndexVec<VarId, Option<TermBuf>>,
    /// Which variables are taken to be shared literals.
    shared: FxHashMap<VarId, bool>,
    /// How many nodes, computed constants and term variables have been used.
    node: usize,
    computed: usize,
    variables: u32,
}

impl Variant<'_, '_> {
    fn write(&mut self, rule: &Rule, firing: &mut Vec<usize>, side: &mut Vec<usize>) -> Option<()> {
        let (left, right) = (self.left(&rule.left, None)?, self.right(&rule.right)?);
        let root = rule.left.application().and_then(|it| it.name);
        let some = self.clause.iter().find_map(|fact| match fact {
            Fact::SomeUserIs(value, kinds) if Some(*value) == root => Some(kinds),
            _ => None,
        });
        for (user, index) in self.under_each_user(root, &left, &right) {
            if user.zip(some).is_none_or(|(user, kinds)| kinds.contains(&user)) {
                firing.push(index)
            } else {
                side.push(index)
            }
        }
        let others = rule
            .others
            .as_ref()
            .filter(|others| !self.clause.contains(&Fact::OneUse(others.value)))?;
        let (old, new) = (self.bound[others.value].clone()?, self.right(&others.replacement)?);
        side.extend(
            self.under_each_user(Some(others.value), &old, &new)
                .into_iter()
                .map(|(_, index)| index),
        );
        Some(())
    }

    /// Writes a rule under each class of user that the value may have, if users are told apart.
    fn under_each_user(
        &mut self,
        value: Option<VarId>,
        left: &TermBuf,
        right: &TermBuf,
    ) -> Vec<(Option<Kind>, usize)> {
        if self.writer.user_classes.is_empty() {
            return vec![(None, self.writer.write(Rewrite::new(left.clone(), right.clone())))];
        }
        let users = self.writer.user_classes.iter().map(|class| class[0]).enumerate();
        let users = users
            .filter(|&(_, user)| value.is_none_or(|value| self.may_use(user, value)))
            .collect_vec();
        let write = |(class, user)| {
            let rule = Rewrite::new(
                self.writer.used_by(class, left.term()),
                self.writer.used_by(class, right.term()),
            );
            (Some(user), self.writer.write(rule))
        };
        users.into_iter().map(write).collect()
    }

    fn may_use(&self, user: Kind, value: VarId) -> bool {
        !self.clause.iter().any(|fact| matches!(fact, Fact::EveryUserIs(own, kinds) if *own == value && !kinds.contains(&user)))
    }

    fn may_be(&self, value: VarId, kind: Kind) -> bool {
        !self.clause.iter().any(
            |fact| matches!(fact, Fact::Is(own, kinds) if *own == value && !kinds.contains(&kind)),
        )
    }

    fn apply(&mut self, application: &Application, ty: Type, operands: Vec<TermBuf>) -> TermBuf {
        let kinds = self.writer.sharers;
        let is_shared = |operand: &Pattern| {
            let mut decide = || {
                sharing::is_shared(operand, self.clause, kinds)
                    .unwrap_or_else(|| self.choices.pick(2) == 1)
            };
            match sharing::variable(operand) {
                Some(variable) => *self.shared.entry(variable).or_insert_with(decide),
                None => decide(),
            }
        };
        let shares =
            kinds.contains(&Kind::Op(application.op)) && application.operands.iter().any(is_shared);
        self.writer.apply(application.op, ty, shares, operands)
    }

    fn next_type(&mut self) -> Type {
        self.node += 1;
        self.instance.types[self.node - 1]
    }

    /// Nothing if the clause rules this form out.
    fn left(&mut self, pattern: &Pattern, user: Option<OpId>) -> Option<TermBuf> {
        let ty = self.next_type();
        let (name, term) = match &pattern.kind {
            PatternKind::Variable(variable, binds) => (
                *variable,
                self.bound[*variable].clone().or_else(|| self.variable(*variable, *binds, ty))?,
            ),
            PatternKind::Apply(application) => {
                let mut operands = application
                    .operands
                    .iter()
                    .map(|it| self.left(it, Some(application.op)))
                    .collect::<Option<Vec<_>>>()?;
                let commutes = self.writer.cases.rules.ops[application.op].commutes;
                if let Some((a, b)) = commutes.filter(|_| self.choices.pick(2) == 1) {
                    operands.swap(a, b);
                }
                let term = self.apply(application, ty, operands);
                let Some(name) = application.name else { return Some(term) };
                self.may_be(name, Kind::Op(application.op)).then_some((name, term))?
            }
            _ => return self.number(pattern, ty),
        };
        self.bound[name].get_or_insert_with(|| term.clone());
        user.is_none_or(|user| self.may_use(Kind::Op(user), name)).then_some(term)
    }

    fn variable(&mut self, variable: VarId, binds: Binds, ty: Type) -> Option<TermBuf> {
        let (writer, all) = (&*self.writer, &self.writer.cases.vocabulary.kinds);
        let kinds =
            all.iter().copied().filter(|&kind| self.may_be(variable, kind)).filter(|&kind| {
                match binds {
                    Binds::Anything => true,
                    Binds::Constant => matches!(kind, Kind::Literal | Kind::Symbolic),
                    Binds::Literal => kind == Kind::Literal,
                }
            });
        if binds == Binds::Anything && kinds.clone().count() == all.len() {
            return Some(fresh(&mut self.variables));
        }
        let has_symbol = |op| writer.out.system.signature.find(&writer.op_name(op, ty)).is_some();
        let kinds =
            kinds
                .map(|kind| {
                    if matches!(kind, Kind::Op(op) if !has_symbol(op)) { Kind::Other } else { kind }
                })
                .unique()
                .collect_vec();
        let kind = *kinds.get(self.choices.pick(kinds.len()))?;
        let symbol = match kind {
            Kind::Literal => {
                let answers =
                    self.writer.tests.of_subject(Subject::Matched(variable), ty, self.clause);
                return Some(self.writer.literal(answers, Some(&mut self.variables)));
            }
            Kind::Symbolic => self.writer.symbol("@symbolic", 0, Meaning::Value(kind)),
            Kind::Other => self.writer.symbol("@other", 1, Meaning::Value(kind)),
            Kind::Op(op) => {
                let shares = self.writer.sharers.contains(&kind) && self.choices.pick(2) == 1;
                self.writer.op(op, ty, shares)
            }
        };
        let arity = self.writer.out.system.signature.arity(symbol);
        Some(applied(symbol, &(0..arity).map(|_| fresh(&mut self.variables)).collect_vec()))
    }

    fn number(&mut self, pattern: &Pattern, ty: Type) -> Option<TermBuf> {
        let PatternKind::Literal(number) = pattern.kind else { return None };
        let answers = if self.writer.tests.count() == 0 {
            Answers::new()
        } else {
            self.writer.tests.of_constant(ty, &Constant::Splat(number.at(ty.element)?))
        };
        Some(self.writer.literal(answers, None))
    }

    fn right(&mut self, pattern: &Pattern) -> Option<TermBuf> {
        let ty = self.next_type();
        match &pattern.kind {
            PatternKind::Variable(variable, _) => self.bound[*variable].clone(),
            PatternKind::Literal(_) => self.number(pattern, ty),
            PatternKind::Apply(application) => {
                let operands =
                    application.operands.iter().map(|it| self.right(it)).collect::<Option<_>>()?;
                Some(self.apply(application, ty, operands))
            }
            PatternKind::Computed(_) => {
                let tests = &self.writer.tests;
                let mut answers =
                    tests.of_subject(Subject::Computed(self.computed), ty, self.clause);
                match &self.instance.conditions.computed[self.computed] {
                    Computed::Known(constant) => answers = tests.of_constant(ty, constant),
                    Computed::Mirror(variable, mirror) => {
                        tests.add_signs(&mut answers, *variable, *mirror, ty, self.clause)
                    }
                    Computed::Unknown => {}
                }
                self.computed += 1;
                Some(self.writer.literal(answers, None))
            }
        }
    }
}
