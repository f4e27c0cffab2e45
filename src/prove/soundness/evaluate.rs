//! Evaluates the two sides of a claim in one lane, over symbols or over numbers.
//!
//! Each instruction makes its choices by itself, with two exceptions. An instruction that the rule
//! names and reads again has one value for all its readers, and the claim must hold whichever that is.
//! So has a new instruction that both the root and the other users of the old one will read.

use smallvec::smallvec;

use super::claim::{Claim, Direction, VALUE_FLAGS};
use crate::float::{
    Allowed, Datum, Domain, Flags, Instruction, LANE_WIDTH, Operands, Scalar, Value,
};
use crate::ir::OpId;
use crate::lang::{Application, Expr, Pattern, PatternKind, Shape, Slot, VarId};

/// Where the leaves of a claim get their values.
pub trait Inputs<D: Domain> {
    fn variable(&mut self, domain: &mut D, variable: VarId, lane: D::Int) -> Value<D>;
    fn computed(&mut self, domain: &mut D, expr: &Expr, shape: Shape, lane: D::Int) -> Value<D>;
    fn lane_count(&mut self, domain: &mut D, shape: Shape) -> D::Int;
    /// One of `count` things, for each of which the claim must hold.
    fn pick(&mut self, domain: &mut D, count: usize) -> usize;
    /// Says whether the arithmetic that follows is free to round differently.
    fn license(&mut self, domain: &mut D, is_licensed: bool);
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Side {
    Left,
    Right,
}

pub struct Evaluation<'a, D: Domain, I> {
    claim: &'a Claim<'a>,
    inputs: I,
    /// Instructions on the left that a flag frees from rounding.
    licensed: &'a [&'a Pattern],
    /// The flags that a new instruction is sure to inherit, and those that it may.
    inherited: (Flags, Flags),
    flagless: Option<OpId>,
    /// The matched instructions that the rule reads again by name.
    named: Vec<(VarId, &'a Pattern)>,
    /// The value that each shared instruction has in a lane.
    shared: Vec<(&'a Pattern, Side, D::Int, Value<D>)>,
    is_licensed: bool,
}

impl<'a, D: Domain, I: Inputs<D>> Evaluation<'a, D, I> {
    pub fn new(claim: &'a Claim<'a>, inputs: I, licensed: &'a [&'a Pattern]) -> Self {
        let named = claim.patterns().filter_map(|it| match it.kind {
            PatternKind::Variable(id, _) => Some((id, claim.rule.named(id)?)),
            _ => None,
        });
        Evaluation {
            claim,
            inputs,
            licensed,
            inherited: claim.inherited(),
            flagless: claim.flagless(),
            named: named.collect(),
            shared: Vec::new(),
            is_licensed: false,
        }
    }

    /// Starts afresh, and gives what the left side allows.
    pub fn left(&mut self, domain: &mut D, lane: D::Int) -> Allowed<D> {
        self.shared.clear();
        self.pattern(domain, self.claim.left, Side::Left, lane)
    }

    pub fn right(&mut self, domain: &mut D, lane: D::Int) -> Allowed<D> {
        self.pattern(domain, &self.claim.right, Side::Right, lane)
    }

    fn pattern(
        &mut self,
        domain: &mut D,
        pattern: &'a Pattern,
        side: Side,
        lane: D::Int,
    ) -> Allowed<D> {
        let is_scalar = pattern.shape.lanes == Slot::Fixed(None);
        let lane = if is_scalar { domain.int(LANE_WIDTH, 0) } else { lane };
        smallvec![match &pattern.kind {
            PatternKind::Variable(variable, _) => match self.named(*variable) {
                Some(named) => return self.pattern(domain, named, Side::Left, lane),
                None => self.inputs.variable(domain, *variable, lane),
            },
            PatternKind::Literal(number) => {
                let element = self.claim.element(pattern.shape);
                let datum = number.at(element).and_then(|lane| lane.datum(element));
                lift(domain, datum.expect("the claim has only numbers that its types hold"))
            }
            PatternKind::Computed(expr) => self.inputs.computed(domain, expr, pattern.shape, lane),
            PatternKind::Apply(application) => {
                let others = self
                    .claim
                    .rule
                    .others
                    .as_ref()
                    .filter(|_| self.claim.direction == Direction::Forward);
                match others {
                    Some(others) if application.name == Some(others.value) => {
                        return self.pattern(domain, &others.replacement, Side::Right, lane);
                    }
                    Some(_) if side == Side::Right => {
                        self.share(domain, pattern, application, side, lane)
                    }
                    _ if application.name.is_some_and(|name| self.named(name).is_some()) => {
                        self.share(domain, pattern, application, side, lane)
                    }
                    _ => return self.apply(domain, pattern, application, side, lane),
                }
            }
        }]
    }

    fn named(&self, name: VarId) -> Option<&'a Pattern> {
        self.named.iter().find(|(known, _)| *known == name).map(|&(_, pattern)| pattern)
    }

    fn share(
        &mut self,
        domain: &mut D,
        pattern: &'a Pattern,
        application: &'a Application,
        side: Side,
        lane: D::Int,
    ) -> Value<D> {
        let is_same = |known: &Pattern| {
            std::ptr::eq(known, pattern) || side == Side::Right && is_twin(known, pattern)
        };
        let known = self.shared.iter().find(|it| (it.1, it.2) == (side, lane) && is_same(it.0));
        known.map(|known| known.3).unwrap_or_else(|| {
            let allowed = self.apply(domain, pattern, application, side, lane);
            let value = allowed[self.inputs.pick(domain, allowed.len())];
            self.shared.push((pattern, side, lane, value));
            value
        })
    }

    fn apply(
        &mut self,
        domain: &mut D,
        pattern: &'a Pattern,
        application: &'a Application,
        side: Side,
        lane: D::Int,
    ) -> Allowed<D> {
        let (flags, inheritable) = match side {
            _ if Some(application.op) == self.flagless => (Flags::empty(), Flags::empty()),
            Side::Left => (Flags::empty(), VALUE_FLAGS),
            Side::Right => self.inherited,
        };
        let op = &self.claim.rules.ops[application.op];
        let instruction =
            op.instruction(self.claim.element(pattern.shape), application.flags | flags);
        let instruction =
            Instruction { inheritable, ..instruction.expect("every operator has a meaning") };
        let outer = self.is_licensed;
        let mut allowed = Allowed::<D>::new();
        let is_licensed = self.licensed.iter().any(|&licensed| std::ptr::eq(licensed, pattern));
        for uses_licence in [false, true].into_iter().take(1 + usize::from(is_licensed)) {
            self.license(domain, uses_licence);
            let mut operands = Below { evaluation: self, operands: &application.operands, side };
            allowed.extend(instruction.allowed(domain, lane, &mut operands));
        }
        self.license(domain, outer);
        allowed
    }

    fn license(&mut self, domain: &mut D, is_licensed: bool) {
        self.is_licensed = is_licensed;
        self.inputs.license(domain, is_licensed);
    }
}

/// The operands of one application.
struct Below<'e, 'a, D: Domain, I> {
    evaluation: &'e mut Evaluation<'a, D, I>,
    operands: &'a [Pattern],
    side: Side,
}

impl<D: Domain, I: Inputs<D>> Operands<D> for Below<'_, '_, D, I> {
    fn lane(&mut self, domain: &mut D, operand: usize, lane: D::Int) -> Allowed<D> {
        self.evaluation.pattern(domain, &self.operands[operand], self.side, lane)
    }

    fn lane_count(&mut self, domain: &mut D, operand: usize) -> D::Int {
        self.evaluation.inputs.lane_count(domain, self.operands[operand].shape)
    }
}

pub fn lift<D: Domain>(domain: &mut D, datum: Datum) -> Value<D> {
    match datum {
        Scalar::Poison => Scalar::Poison,
        Scalar::Float(x) => Scalar::Float(domain.float(x)),
        Scalar::Int(n) => Scalar::Int(domain.int(n.width, n.value)),
    }
}

/// Whether the two are written alike, so that a combiner builds them once.
fn is_twin(a: &Pattern, b: &Pattern) -> bool {
    std::iter::zip(a.walk(), b.walk()).all(|(a, b)| {
        a.shape == b.shape
            && match (&a.kind, &b.kind) {
                (PatternKind::Variable(a, _), PatternKind::Variable(b, _)) => a == b,
                (PatternKind::Literal(a), PatternKind::Literal(b)) => {
                    a.to_f64().to_bits() == b.to_f64().to_bits()
                }
                (PatternKind::Apply(a), PatternKind::Apply(b)) => {
                    (a.op, a.flags) == (b.op, b.flags)
                }
                _ => false,
            }
    })
}
