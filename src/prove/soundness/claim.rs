//! Splits a rule into the statements that must hold for it to be sound.
//!
//! There is a claim for each direction, each choice of element types, and each form that the guard
//! takes once the cpu, its features and the types are known.

use std::cell::Cell;

use itertools::Itertools;

use crate::float::{DenormalSet, Flags, Format, Meaning, NszReading, Sort, Term};
use crate::ir::{Element, Lanes, OpId, Type};
use crate::lang::eval::{Evaluator, Facts};
use crate::lang::{
    Binds, Expr, ExprKind, Number, Op, Pattern, PatternKind, Query, Rule, RuleKind, RuleSet, Shape,
    Slot, Subtarget, Value, VarId,
};

/// A rule with more choices of types, or of features and lanes, is left undecided.
const MAX_CHOICES: usize = 4096;

/// The flags that can change a value, or make it poison.
pub const VALUE_FLAGS: Flags = Flags::all().difference(Flags::LICENCES);

/// Which part of a rule a claim is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Direction {
    Forward,
    /// From right to left, for `<=>`.
    Backward,
    /// What the other users of an inner instruction are given.
    OtherUsers,
}

/// That `right` gives nothing that `left` could not, wherever the guard holds.
#[derive(Clone)]
pub struct Claim<'a> {
    pub rules: &'a RuleSet,
    pub rule: &'a Rule,
    pub direction: Direction,
    pub left: &'a Pattern,
    pub right: Pattern,
    /// All that the rule matches. `left` is this, or lies inside it.
    pub matched: &'a Pattern,
    pub guard: Option<Expr>,
    /// The variables that match only constants of known value.
    pub literals: Vec<VarId>,
    pub elements: Vec<Element>,
    /// The values of the lane variables under which the guard takes this form, simplest first.
    pub lanes: Vec<Vec<Lanes>>,
    pub subtarget: Subtarget,
    pub denormals: DenormalSet,
    /// Absent for both readings.
    pub nsz: Option<NszReading>,
    /// Tells apart claims that differ in more than their element types.
    pub form: String,
}

/// Nothing if there are too many.
pub fn claims<'a>(
    rules: &'a RuleSet,
    rule: &'a Rule,
    denormals: DenormalSet,
    nsz: Option<NszReading>,
) -> Option<Vec<Claim<'a>>> {
    let mut sides = vec![(Direction::Forward, &rule.left, &rule.right, &rule.left)];
    if rule.kind == RuleKind::Equality {
        sides.push((Direction::Backward, &rule.right, &rule.left, &rule.right));
    }
    if let Some(others) = &rule.others {
        sides.insert(
            0,
            (Direction::OtherUsers, rule.named(others.value)?, &others.replacement, &rule.left),
        );
    }
    let (subtargets, lanes) = (subtargets(rules, rule)?, lane_choices(rules, rule)?);
    let mut claims = Vec::new();
    for (direction, left, right, matched) in sides {
        for elements in product(rule.generics.elements.iter().map(|set| by_preference(set)))? {
            let claim = Claim {
                rules,
                rule,
                direction,
                left,
                right: right.clone(),
                matched,
                guard: rule.guard.clone(),
                literals: matched.walk().filter_map(literal_variable).collect(),
                elements,
                lanes: Vec::new(),
                subtarget: Subtarget::default(),
                denormals,
                nsz,
                form: String::new(),
            };
            if claim.literals_exist() {
                claims.extend(claim.specialise(&subtargets, &lanes));
            }
        }
    }
    Some(claims)
}

fn literal_variable(pattern: &Pattern) -> Option<VarId> {
    if let PatternKind::Variable(id, Binds::Literal) = pattern.kind { Some(id) } else { None }
}

/// Counterexamples are looked for in this order.
fn by_preference(elements: &[Element]) -> Vec<Element> {
    let is_usual =
        |element: &Element| matches!(element, Element::Float(Format::F32) | Element::Int(32));
    elements.iter().copied().sorted_by_key(|element| !is_usual(element)).collect()
}

fn product<T: Clone>(sets: impl Iterator<Item = Vec<T>>) -> Option<Vec<Vec<T>>> {
    let all = sets.multi_cartesian_product().take(MAX_CHOICES + 1).collect_vec();
    (all.len() <= MAX_CHOICES).then_some(all)
}

/// Every part of the guard and of the computed constants, and of the definitions that they call.
pub fn mentioned<'a>(rules: &'a RuleSet, rule: &'a Rule) -> Vec<&'a Expr> {
    let computed =
        rule.results().flat_map(Pattern::walk).filter_map(|pattern| match &pattern.kind {
            PatternKind::Computed(expr) => Some(expr),
            _ => None,
        });
    reachable(rules, rule.guard.iter().chain(computed))
}

/// Every part of some expressions, and of the definitions that they call.
pub fn reachable<'a>(
    rules: &'a RuleSet,
    roots: impl IntoIterator<Item = &'a Expr>,
) -> Vec<&'a Expr> {
    let mut found = roots.into_iter().flat_map(Expr::walk).collect_vec();
    let (mut next, mut entered) = (0, rustc_hash::FxHashSet::default());
    while let Some(expr) = found.get(next) {
        if let ExprKind::Call(id, _) = expr.kind
            && entered.insert(id)
        {
            found.extend(rules.definitions[id].body.iter().flat_map(Expr::walk));
        }
        next += 1;
    }
    found
}

/// The values written in some expressions, with lists opened.
pub fn values_in<'a>(exprs: &[&'a Expr]) -> Vec<&'a Value> {
    let (mut pending, mut found) =
        (exprs.iter().filter_map(|expr| expr.value()).collect_vec(), Vec::new());
    while let Some(value) = pending.pop() {
        match value {
            Value::List(items) => pending.extend(items.iter()),
            _ => found.push(value),
        }
    }
    found
}

/// Each cpu that the rule can tell apart, with each setting of the features that it asks about.
fn subtargets(rules: &RuleSet, rule: &Rule) -> Option<Vec<Subtarget>> {
    let exprs = mentioned(rules, rule);
    let feature =
        |expr: &&Expr| if let ExprKind::Feature(name) = expr.kind { Some(name) } else { None };
    let features = exprs.iter().filter_map(feature).unique().map(|name| vec![Some(name), None]);
    let settings = product(features)?;
    let asks_cpu = exprs.iter().any(|expr| matches!(expr.kind, ExprKind::CpuProperty(_)));
    let targets = rules.targets.indices().filter(|&id| rule.target.is_none_or(|own| own == id));
    let cpus = targets.filter(|_| asks_cpu).flat_map(|target| rules.subtargets(Some(target)));
    let cpus = cpus.chain([Subtarget { target: rule.target, ..Subtarget::default() }]);
    let with_features = |(cpu, setting): (Subtarget, &Vec<Option<_>>)| Subtarget {
        features: setting.iter().flatten().copied().collect(),
        ..cpu
    };
    Some(cpus.cartesian_product(&settings).map(with_features).collect())
}

/// A proof holds in every lane, so lane counts matter only to the guard. It is tried at the usual
/// ones, and around each number that it mentions.
fn lane_choices(rules: &RuleSet, rule: &Rule) -> Option<Vec<Vec<Lanes>>> {
    let exprs = mentioned(rules, rule);
    let written = values_in(&exprs).into_iter().filter_map(|value| match value {
        Value::Number(Number::Int(count)) => u16::try_from(*count).ok(),
        Value::Type(ty) => Some(ty.lane_count()),
        _ => None,
    });
    let written = written.flat_map(|count| [count, count.saturating_add(1)]);
    let usual = if exprs.is_empty() || rule.generics.lanes > 2 {
        &[0, 2][..]
    } else {
        &[0, 2, 3, 4, 8, 16, 32]
    };
    let counts = usual.iter().copied().chain(written).unique().map(|count| count.try_into().ok());
    product(std::iter::repeat_n(counts.collect(), rule.generics.lanes))
}

/// Knows the types of a claim's variables, and nothing else.
struct Typed<'a> {
    claim: &'a Claim<'a>,
    lanes: &'a [Lanes],
    was_asked: Cell<bool>,
}

impl Facts for Typed<'_> {
    fn variable(&self, variable: VarId) -> Option<Value> {
        Some(Value::Subject(variable.raw()))
    }

    fn query(&self, query: Query, arguments: &[Value]) -> Option<Value> {
        let (Query::Type, &[Value::Subject(variable)]) = (query, arguments) else { return None };
        self.was_asked.set(true);
        let shape = self.claim.rule.variables[VarId::from_raw(variable)].shape;
        Some(Value::Type(self.claim.ty(shape, self.lanes)))
    }
}

impl<'a> Claim<'a> {
    /// One claim for each form of the guard and of the computed constants in which the rule can fire.
    fn specialise(&self, subtargets: &[Subtarget], lanes: &[Vec<Lanes>]) -> Vec<Claim<'a>> {
        let mut forms = Vec::<Claim>::new();
        for subtarget in subtargets {
            for (position, choice) in lanes.iter().enumerate() {
                let facts = Typed { claim: self, lanes: choice, was_asked: Cell::new(false) };
                let simplified = self.simplified(subtarget, &facts);
                let covered = if facts.was_asked.get() {
                    &lanes[position..=position]
                } else {
                    &lanes[position..]
                };
                if let Some(claim) = simplified {
                    let known = forms
                        .iter()
                        .position(|known| known.form == claim.form)
                        .unwrap_or_else(|| {
                            forms.push(claim);
                            forms.len() - 1
                        });
                    forms[known].lanes.extend(covered.iter().cloned());
                }
                if !facts.was_asked.get() {
                    break;
                }
            }
        }
        forms.iter_mut().for_each(|claim| claim.lanes = claim.lanes.drain(..).unique().collect());
        forms
    }

    fn simplified(&self, subtarget: &Subtarget, facts: &Typed) -> Option<Claim<'a>> {
        let evaluator = Evaluator::new(self.rules, subtarget);
        let guard = self.guard.as_ref().map(|guard| evaluator.simplify(guard, facts));
        if guard.as_ref().and_then(Expr::value) == Some(&Value::Bool(false)) {
            return None;
        }
        let mut form = format!("{:?} {guard:?}", self.direction);
        let mut claim = Claim { guard, subtarget: subtarget.clone(), ..self.clone() };
        claim.right.each_mut(&mut |pattern| {
            if let PatternKind::Computed(expr) = &mut pattern.kind {
                *expr = evaluator.simplify(expr, facts);
                form += &format!("{expr:?}");
            }
        });
        Some(Claim { form, ..claim })
    }

    /// A rule does not apply at a type that cannot hold its numbers.
    fn literals_exist(&self) -> bool {
        self.patterns().all(|pattern| match pattern.kind {
            PatternKind::Literal(number) => number.at(self.element(pattern.shape)).is_some(),
            _ => true,
        })
    }

    pub fn patterns(&self) -> impl Iterator<Item = &Pattern> {
        self.matched.walk().chain(self.right.walk())
    }

    pub fn op(&self, pattern: &Pattern) -> Option<&'a Op> {
        pattern.application().map(|application| &self.rules.ops[application.op])
    }

    pub fn element(&self, shape: Shape) -> Element {
        match shape.element {
            Slot::Fixed(element) => element,
            Slot::Variable(index) => self.elements[index],
        }
    }

    pub fn ty(&self, shape: Shape, lanes: &[Lanes]) -> Type {
        let lanes = match shape.lanes {
            Slot::Fixed(lanes) => lanes,
            Slot::Variable(index) => lanes[index],
        };
        Type { element: self.element(shape), lanes }
    }

    /// A type with no meaning can only be copied, so a wide integer may stand for it.
    pub fn sort(&self, shape: Shape) -> Sort {
        self.element(shape).sort().unwrap_or(Sort::Int(64))
    }

    /// The one float format in the claim, if it has just one.
    pub fn only_format(&self) -> Option<Format> {
        let formats = self.patterns().filter_map(|pattern| self.sort(pattern.shape).format());
        formats.unique().exactly_one().ok()
    }

    /// The number of lanes in a shape, if the claim is about just one.
    pub fn lane_count(&self, shape: Shape) -> Option<u16> {
        self.lanes.iter().map(|lanes| self.ty(shape, lanes).lane_count()).all_equal_value().ok()
    }

    /// The operator that only the flags written on it apply to. In the e-graph a negation is a sign
    /// on an edge, so it neither inherits flags nor keeps others from doing so.
    pub fn flagless(&self) -> Option<OpId> {
        self.rules.negation().filter(|_| self.rule.kind != RuleKind::Directed)
    }

    /// Whether the sides differ only in the names of operators, and in flags and copies that the right lacks.
    pub fn is_renaming(&self) -> bool {
        let meaning = |op: OpId| &self.rules.ops[op].meaning;
        let is_alike = |(old, new): (&Pattern, &Pattern)| match (&old.kind, &new.kind) {
            (PatternKind::Variable(old, _), PatternKind::Variable(new, _)) => old == new,
            (PatternKind::Apply(a), PatternKind::Apply(b)) => {
                (old.shape, a.operands.len()) == (new.shape, b.operands.len())
                    && meaning(a.op) == meaning(b.op)
                    && a.flags.contains(b.flags)
            }
            _ => false,
        };
        let is_copy = |it: &&Pattern| {
            let copies = |op| *meaning(op) == Some(Meaning::Lanewise(Term::Operand(0)));
            it.application().is_some_and(|it| it.operands.len() == 1 && copies(it.op))
        };
        let same =
            |left: &mut dyn Iterator<Item = &Pattern>| left.zip(self.right.walk()).all(is_alike);
        self.rule.others.is_none()
            && (same(&mut self.left.walk())
                || same(&mut self.left.walk().filter(|it| !is_copy(it))))
    }

    /// The flags that a new instruction is sure to inherit, and those that it may.
    pub fn inherited(&self) -> (Flags, Flags) {
        let matched = self
            .matched
            .walk()
            .filter_map(|pattern| Some((pattern.application()?, self.op(pattern)?)));
        let (mut sure, mut possible) = (None, VALUE_FLAGS - self.rule.drops);
        for (application, op) in matched {
            *sure.get_or_insert(application.flags - self.rule.drops) &= application.flags;
            // A move of lanes has no flags to hand on.
            if op.meaning.as_ref().is_some_and(|meaning| meaning.terms().is_empty()) {
                possible = Flags::empty();
            }
        }
        let flagless = self.flagless();
        if self.matched.walk().filter_map(Pattern::application).all(|it| Some(it.op) == flagless) {
            possible = Flags::empty();
        }
        (sure.unwrap_or_default(), possible)
    }
}
