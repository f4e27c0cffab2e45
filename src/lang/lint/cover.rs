//! Whether one rule or cost does all that another does.
//!
//! A "no" may be wrong, since guards are compared as written. A "yes" is not.

use index_vec::IndexVec;

use crate::float::DenormalSet;
use crate::lang::*;

/// How many pairs of subpatterns one comparison may try.
const STEPS: usize = 10_000;

pub fn rule_covers(rules: &RuleSet, general: &Rule, special: &Rule) -> bool {
    let modes = |rule: &Rule| rule.denormals.unwrap_or(DenormalSet::IEEE);
    let forwards = [(&general.left, &general.right)];
    let backwards = (general.kind == RuleKind::Equality).then_some((&general.right, &general.left));
    (general.kind == special.kind || special.kind == RuleKind::Explore)
        && general.target.is_none_or(|_| general.target == special.target)
        && general.bound.is_none_or(|bound| special.bound.is_some_and(|other| other <= bound))
        && modes(general).contains(modes(special))
        && general.drops == special.drops
        && (!general.greedy_only || special.greedy_only)
        && general.others.is_none()
        && special.others.is_none()
        && forwards.into_iter().chain(backwards).any(|(left, right)| {
            let goals =
                vec![(right, &special.right, Side::Built), (left, &special.left, Side::Matched)];
            let guards = (general.guard.as_ref(), special.guard.as_ref());
            Search::new(rules, (&general.generics, &special.generics), &general.variables, guards)
                .solve(goals)
        })
}

pub fn cost_covers(rules: &RuleSet, general: &CostRule, special: &CostRule) -> bool {
    let size = |cost: &CostRule| cost.pattern.walk().filter_map(Pattern::application).count();
    let has_users = match (&general.feeding, &special.feeding) {
        (Some(all), Some(some)) => some.iter().all(|user| all.contains(user)),
        (all, some) => all == some,
    };
    let guards = (general.guard.as_ref(), special.guard.as_ref());
    has_users
        && size(general) == size(special)
        && general.target.is_none_or(|_| general.target == special.target)
        && Search::new(rules, (&general.generics, &special.generics), &general.variables, guards)
            .solve(vec![(&general.pattern, &special.pattern, Side::Matched)])
}

#[derive(Clone, Copy, PartialEq)]
enum Side {
    Matched,
    Built,
}

/// A general subpattern, and the special one that must be an instance of it.
type Goal<'a> = (&'a Pattern, &'a Pattern, Side);

struct Search<'a> {
    rules: &'a RuleSet,
    generics: (&'a Generics, &'a Generics),
    guards: (Option<&'a Expr>, Option<&'a Expr>),
    /// What each general variable stands for.
    bound: IndexVec<VarId, Option<&'a Pattern>>,
    steps: usize,
}

impl<'a> Search<'a> {
    fn new(
        rules: &'a RuleSet,
        generics: (&'a Generics, &'a Generics),
        variables: &IndexVec<VarId, Variable>,
        guards: (Option<&'a Expr>, Option<&'a Expr>),
    ) -> Self {
        Search {
            rules,
            generics,
            guards,
            bound: variables.iter().map(|_| None).collect(),
            steps: 0,
        }
    }

    /// Meets the goals from the last to the first, and then compares the guards.
    fn solve(&mut self, mut goals: Vec<Goal<'a>>) -> bool {
        while let Some((general, special, side)) = goals.pop() {
            self.steps += 1;
            if self.steps > STEPS
                || !self.admits_type(general, special)
                || !self.admits(general, special, side)
            {
                return false;
            }
            let Some((a, b)) = general.application().zip(special.application()) else { continue };
            let first = goals.len();
            goals.extend(a.operands.iter().zip(&b.operands).map(|(a, b)| (a, b, side)));
            if let Some((i, j)) = self.rules.ops[a.op].commutes {
                let (mut swapped, saved) = (goals.clone(), self.bound.clone());
                (swapped[first + i].1, swapped[first + j].1) = (&b.operands[j], &b.operands[i]);
                // Each attempt is a level of recursion, so it counts for more.
                self.steps += STEPS / 200;
                if self.solve(swapped) {
                    return true;
                }
                self.bound = saved;
            }
        }
        match self.guards {
            (Some(general), Some(special)) => self.implies(special, general),
            (general, _) => general.is_none(),
        }
    }

    fn admits_type(&self, general: &Pattern, special: &Pattern) -> bool {
        let elements = self.generics.0.elements_of(&general.shape);
        self.generics.1.elements_of(&special.shape).iter().all(|element| elements.contains(element))
            && (matches!(general.shape.lanes, Slot::Variable(_))
                || general.shape.lanes == special.shape.lanes)
    }

    /// Compares the roots alone.
    fn admits(&mut self, general: &'a Pattern, special: &'a Pattern, side: Side) -> bool {
        match (&general.kind, &special.kind) {
            (PatternKind::Variable(variable, binds), kind) => {
                let is_allowed = match (binds, kind) {
                    (Binds::Anything, _)
                    | (_, PatternKind::Literal(_) | PatternKind::Variable(_, Binds::Literal)) => {
                        true
                    }
                    (_, PatternKind::Variable(_, other)) => binds == other,
                    _ => false,
                };
                is_allowed
                    && self.bound[*variable].get_or_insert(special).is_built_again_by(special)
            }
            (PatternKind::Literal(a), PatternKind::Literal(b)) => a.is_same(*b),
            (PatternKind::Computed(a), PatternKind::Computed(b)) => self.is_same(a, b),
            (PatternKind::Apply(a), PatternKind::Apply(b)) => {
                a.name.into_iter().for_each(|name| self.bound[name] = Some(special));
                a.op == b.op
                    && if side == Side::Matched {
                        b.flags.contains(a.flags)
                    } else {
                        a.flags.contains(b.flags)
                    }
            }
            _ => false,
        }
    }

    fn implies(&self, special: &Expr, general: &Expr) -> bool {
        match (&special.kind, &general.kind) {
            (_, ExprKind::Binary(BinaryOp::And, both)) => {
                both.iter().all(|it| self.implies(special, it))
            }
            (ExprKind::Binary(BinaryOp::And, both), _) => {
                both.iter().any(|it| self.implies(it, general))
            }
            _ => self.is_same(general, special),
        }
    }

    fn is_same(&self, general: &Expr, special: &Expr) -> bool {
        use ExprKind::*;

        let is_same_root = match (&general.kind, &special.kind) {
            (Variable(a), Variable(b)) => {
                self.bound[*a].is_some_and(|pattern| match &pattern.kind {
                    PatternKind::Variable(other, _) => other == b,
                    _ => pattern.application().is_some_and(|it| it.name == Some(*b)),
                })
            }
            (Value(a), Value(b)) => a == b,
            (Call(a, _), Call(b, _)) => a == b,
            (Query(a, _), Query(b, _)) => a == b,
            (Builtin(a, _), Builtin(b, _)) => a == b,
            (Unary(a, _), Unary(b, _)) => a == b,
            (Binary(a, _), Binary(b, _)) => a == b,
            (Fold(a, _), Fold(b, _)) => a == b,
            (Local(a), Local(b)) => a == b,
            (Field(_, a), Field(_, b))
            | (Feature(a), Feature(b))
            | (CpuProperty(a), CpuProperty(b)) => a == b,
            (List(a), List(b)) => a.len() == b.len(),
            (If(_), If(_)) => true,
            _ => false,
        };
        is_same_root
            && general
                .kind
                .children()
                .iter()
                .zip(special.kind.children())
                .all(|(a, b)| self.is_same(a, b))
    }
}
