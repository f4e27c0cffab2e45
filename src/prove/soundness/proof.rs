//! Proves a claim by going through every case that evaluating it gives rise to.

use super::claim::Claim;
use super::evaluate::{Evaluation, Inputs};
use super::guard::Guard;
use super::symbolic::{Origin, Question, Symbolic, Word};
use crate::float::{Domain, IntOp, LANE_WIDTH, Scalar, Value};
use crate::lang::{Expr, Pattern, Shape, Slot, VarId};
use crate::prove::Cancel;

/// A vector of known length, up to this, is proved one lane at a time.
const MAX_LISTED_LANES: u16 = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Attempt {
    /// `is_general` if the proof holds as it is for the other float formats.
    Proved {
        is_general: bool,
    },
    /// No input need follow the case that failed.
    Failed,
    OutOfBudget,
}

pub struct Budget<'a> {
    pub cases: usize,
    pub cancel: Option<&'a Cancel>,
}

impl Budget<'_> {
    pub fn is_cancelled(&self) -> bool {
        self.cancel.is_some_and(Cancel::is_set)
    }
}

/// `licensed` are the products that need not be rounded.
pub fn attempt(claim: &Claim, licensed: &[&Pattern], budget: &mut Budget) -> Attempt {
    let domain = &mut Symbolic::new(claim.denormals, claim.nsz);
    let mut evaluation = Evaluation::new(claim, Symbols(claim), licensed);
    let count = claim.lane_count(claim.left.shape).filter(|&count| count <= MAX_LISTED_LANES);
    loop {
        let lane = match count.map(|count| domain.facts.split(count.into())) {
            Some(lane) => domain.int(LANE_WIDTH, lane as i64),
            None => domain.index(Origin::Lane),
        };
        let mut holds = |domain: &mut Symbolic| holds_in_case(claim, &mut evaluation, domain, lane);
        // What was computed before two magnitudes were found equal may look different afterwards.
        let holds = holds(domain) || !domain.facts.replacements.is_empty() && holds(domain);
        if domain.facts.overflowed || budget.cases == 0 || budget.is_cancelled() {
            return Attempt::OutOfBudget;
        }
        budget.cases -= 1;
        if !holds {
            return Attempt::Failed;
        }
        if !domain.facts.advance() {
            return Attempt::Proved { is_general: domain.is_general };
        }
    }
}

fn holds_in_case(
    claim: &Claim,
    evaluation: &mut Evaluation<Symbolic, Symbols>,
    domain: &mut Symbolic,
    lane: Word,
) -> bool {
    if claim
        .guard
        .as_ref()
        .is_some_and(|guard| (Guard { claim, domain, lane }).truth(guard) == Some(false))
    {
        return true;
    }
    let left = evaluation.left(domain, lane);
    if left.contains(&Scalar::Poison) {
        return true;
    }
    let right = evaluation.right(domain, lane);
    let is_allowed = |value: &Value<Symbolic>| {
        left.contains(value) || left.iter().any(|&allowed| domain.same(allowed, *value))
    };
    right.iter().all(is_allowed) || {
        let count = Symbols(claim).lane_count(domain, claim.left.shape);
        !domain.holds(IntOp::Ult, lane, count)
    }
}

/// Inputs that may be anything.
pub struct Symbols<'a>(pub &'a Claim<'a>);

impl Inputs<Symbolic> for Symbols<'_> {
    fn variable(&mut self, domain: &mut Symbolic, variable: VarId, lane: Word) -> Value<Symbolic> {
        let shape = self.0.rule.variables[variable].shape;
        let lane =
            if self.0.lane_count(shape) == Some(1) { domain.int(LANE_WIDTH, 0) } else { lane };
        if !self.0.literals.contains(&variable)
            && domain.facts.holds(Question::Poison(variable, lane))
        {
            return Scalar::Poison;
        }
        domain.fresh(Origin::Variable(variable, lane), self.0.sort(shape))
    }

    fn computed(
        &mut self,
        domain: &mut Symbolic,
        expr: &Expr,
        shape: Shape,
        lane: Word,
    ) -> Value<Symbolic> {
        let sort = self.0.sort(shape);
        let is_licensed = std::mem::take(&mut domain.skips_rounding);
        let value = (Guard { claim: self.0, domain, lane }).constant(expr, sort);
        domain.skips_rounding = is_licensed;
        value.unwrap_or_else(|| domain.fresh(Origin::Computed(expr.span, lane), sort))
    }

    fn lane_count(&mut self, domain: &mut Symbolic, shape: Shape) -> Word {
        match (self.0.lane_count(shape), shape.lanes) {
            (None, Slot::Variable(index)) => domain.index(Origin::LaneCount(index)),
            (count, _) => domain.int(LANE_WIDTH, count.unwrap_or(1).into()),
        }
    }

    fn pick(&mut self, domain: &mut Symbolic, count: usize) -> usize {
        domain.facts.split(count)
    }

    fn license(&mut self, domain: &mut Symbolic, is_licensed: bool) {
        domain.skips_rounding = is_licensed;
    }
}
