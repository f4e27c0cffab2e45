//! The two sides of a rule.

use crate::float::Flags;
use crate::ir::OpId;
use crate::source::{Span, Symbol, index};

use super::{Expr, Number, RuleSet, Shape};

index! {
    /// A `$name` of one rule, cost or check.
    pub VarId
}

#[derive(Clone, Debug)]
pub struct Variable {
    pub name: Symbol,
    pub span: Span,
    pub shape: Shape,
}

#[derive(Clone, Debug)]
pub struct Pattern {
    pub kind: PatternKind,
    pub shape: Shape,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum PatternKind {
    /// On the left, a variable that occurs twice matches one value twice.
    Variable(VarId, Binds),
    /// A number, in every lane. It has a value at a type only if the type holds it exactly.
    Literal(Number),
    /// `{...}`, on the right only. If it has no value, the rule does not fire.
    Computed(Expr),
    Apply(Application),
}

#[derive(Clone, Debug)]
pub struct Application {
    pub op: OpId,
    /// Required on the left, added on the right.
    pub flags: Flags,
    /// One for each parameter of the operator.
    pub operands: Vec<Pattern>,
    /// `(...):$name`, on the left only.
    pub name: Option<VarId>,
}

/// What a variable can match.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binds {
    Anything,
    /// `imm:$k` or `fpimm:$k`: a constant whose value is known.
    Literal,
    /// `const:$k`: a literal or a symbolic constant.
    Constant,
}

impl Pattern {
    pub fn application(&self) -> Option<&Application> {
        match &self.kind {
            PatternKind::Apply(application) => Some(application),
            _ => None,
        }
    }

    /// Whether building `other` gives the value that this pattern matched.
    pub fn is_built_again_by(&self, other: &Pattern) -> bool {
        self.shape == other.shape
            && match (&self.kind, &other.kind) {
                (PatternKind::Variable(a, _), PatternKind::Variable(b, _)) => a == b,
                (PatternKind::Literal(a), PatternKind::Literal(b)) => a.is_same(*b),
                (PatternKind::Apply(a), PatternKind::Apply(b)) => {
                    let mut operands = a.operands.iter().zip(&b.operands);
                    a.op == b.op
                        && a.flags.contains(b.flags)
                        && operands.all(|(a, b)| a.is_built_again_by(b))
                }
                _ => false,
            }
    }

    /// Whether `built` has the operators and constants that this pattern asks for. Flags, types and
    /// repeated variables are not looked at.
    pub fn fits(&self, built: &Pattern, rules: &RuleSet) -> bool {
        match (&self.kind, &built.kind) {
            (PatternKind::Variable(_, Binds::Anything), _) => true,
            (PatternKind::Apply(wanted), PatternKind::Apply(found)) if wanted.op == found.op => {
                let fits_with = |(i, j)| {
                    let place = |index| {
                        if index == i {
                            j
                        } else if index == j {
                            i
                        } else {
                            index
                        }
                    };
                    let mut operands = wanted.operands.iter().enumerate();
                    operands.all(|(index, it)| it.fits(&found.operands[place(index)], rules))
                };
                fits_with((0, 0)) || rules.ops[wanted.op].commutes.is_some_and(fits_with)
            }
            (PatternKind::Apply(_), _)
            | (_, PatternKind::Apply(_) | PatternKind::Variable(_, Binds::Anything)) => false,
            _ => true,
        }
    }

    /// Each mention of a variable as an operand or in a computed constant.
    pub fn variables(&self) -> impl Iterator<Item = VarId> {
        self.walk().flat_map(|pattern| match &pattern.kind {
            PatternKind::Variable(variable, _) => vec![*variable],
            PatternKind::Computed(expr) => expr.variables().collect(),
            _ => Vec::new(),
        })
    }

    /// Visits this pattern and all inside it, in the order of [`Pattern::walk`].
    pub fn each_mut(&mut self, visit: &mut impl FnMut(&mut Pattern)) {
        visit(self);
        if let PatternKind::Apply(application) = &mut self.kind {
            application.operands.iter_mut().for_each(|operand| operand.each_mut(visit));
        }
    }

    /// Writes flags on every application.
    pub fn add_flags(&mut self, flags: Flags) {
        self.each_mut(&mut |pattern| {
            if let PatternKind::Apply(application) = &mut pattern.kind {
                application.flags |= flags;
            }
        });
    }

    /// This pattern and all inside it, parents first and then left to right.
    pub fn walk(&self) -> impl Iterator<Item = &Pattern> {
        let mut pending = vec![self];
        std::iter::from_fn(move || {
            let next = pending.pop()?;
            pending.extend(next.application().into_iter().flat_map(|a| a.operands.iter().rev()));
            Some(next)
        })
    }
}
