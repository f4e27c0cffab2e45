//! Rules and costs.

use index_vec::IndexSlice;

use super::patterns::{self, Patterns};
use super::{Item, Resolved, Resolver, all};
use crate::lang::*;
use crate::source::Diagnostic;

impl Resolver<'_> {
    pub(super) fn rule(&mut self, rule: &syntax::Rule, item: &Item) -> Resolved<()> {
        self.title("rule", rule.name)?;
        if rule.greedy && rule.kind == RuleKind::Equality {
            return Err(self.error(rule.name.span, "a greedy rule goes one way, with `=>`"));
        }
        let mut patterns = Patterns::new(self, &rule.generics)?;
        let left = patterns.left(&rule.left);
        let right = patterns.right(&rule.right, left.as_ref().ok());
        let mut left = left?;
        let others = rule.others.as_ref().map(|(name, replacement)| {
            let name = patterns.right(name, None)?;
            Ok((patterns.right(replacement, Some(&name))?, name))
        });
        let mut others: Option<(Pattern, Pattern)> = Option::<Resolved<_>>::transpose(others)?;
        let typed = match right {
            Ok(mut right) => {
                let mut all = vec![&mut left, &mut right];
                all.extend(others.as_mut().map(|(replacement, _)| replacement));
                patterns.finish(&mut all).map(|typed| (typed, Ok(right)))
            }
            failed => patterns.finish(&mut [&mut left]).map(|typed| (typed, failed)),
        };
        let ((generics, variables), right) = typed?;
        let guard = self.guard(item, rule.guard.as_ref(), &variables);
        let drops = patterns::flags(&rule.drops).map_err(|problem| self.report(problem));
        let bound = rule.bounded.as_ref().map(|bound| self.bound(bound.as_ref())).transpose();
        let mut rule = Rule {
            name: rule.name.text,
            name_span: rule.name.span,
            span: item.span,
            target: self.target,
            kind: rule.kind,
            bound: bound?,
            greedy_only: rule.greedy || rule.others.is_some(),
            generics,
            variables,
            left,
            right: right?,
            others: None,
            guard: guard?,
            drops: drops?,
            denormals: item.scope.denormals,
            assumed: rule.assumed.map(|reason| reason.to_string()),
        };
        let others = others.map(|(replacement, name)| other_users(&rule, &name, replacement));
        rule.others = others.transpose().map_err(|problem| self.report(problem))?;
        if rule.kind == RuleKind::Equality {
            reversible(&rule).map_err(|problem| self.report(problem))?;
        }
        self.rules.rules.push(rule);
        Ok(())
    }

    fn bound(&mut self, written: Option<&syntax::Expr>) -> Resolved<u32> {
        let Some(expr) = written else { return Ok(limits::DEFAULT_BOUND) };
        match expr.kind {
            syntax::ExprKind::Number(Number::Int(count @ 1..=1000)) => Ok(count as u32),
            _ => Err(self.error(expr.span, "expected a number from 1 to 1000")),
        }
    }

    pub(super) fn cost(&mut self, cost: &syntax::Cost, item: &Item) -> Resolved<()> {
        let mut patterns = Patterns::new(self, &[])?;
        let mut pattern = patterns.left(&cost.pattern)?;
        let (generics, variables) = patterns.finish(&mut [&mut pattern])?;
        let feeding = cost.feeding.as_ref().map(|users| self.operators(users)).transpose();
        let price = self.expr(&cost.price, &variables).and_then(|price| self.price(price));
        let guard = self.guard(item, cost.guard.as_ref(), &variables)?;
        if cost.feeding.is_some() && pattern.application().is_some_and(|it| it.operands.len() != 1)
        {
            return Err(
                self.error(pattern.span, "only an operator with one operand can be a modifier")
            );
        }
        let (span, target, feeding, price) = (item.span, self.target, feeding?, price?);
        self.rules.costs.push(CostRule {
            span,
            target,
            generics,
            variables,
            pattern,
            feeding,
            price,
            guard,
        });
        Ok(())
    }

    /// The guards of the blocks around an item and its own, all together.
    pub(super) fn guard(
        &mut self,
        item: &Item,
        own: Option<&syntax::Expr>,
        variables: &IndexSlice<VarId, [Variable]>,
    ) -> Resolved<Option<Expr>> {
        let written = item.scope.guards.iter().map(|guard| &**guard).chain(own);
        let guards = all(written.map(|guard| self.expr_of(Sort::Truth, guard, variables)))?;
        let both = |outer, inner: Expr| Expr {
            span: inner.span,
            kind: ExprKind::Binary(BinaryOp::And, Box::new([outer, inner])),
        };
        Ok(guards.into_iter().reduce(both))
    }
}

/// A replacement that read a value from outside the instruction could come to depend on itself.
fn other_users(
    rule: &Rule,
    name: &Pattern,
    replacement: Pattern,
) -> Result<OtherUsers, Diagnostic> {
    if rule.kind != RuleKind::Directed {
        return Err(Diagnostic::error(name.span, "only a plain `=>` rule can rewrite other users"));
    }
    let variable =
        |it: &Pattern| if let PatternKind::Variable(id, _) = it.kind { Some(id) } else { None };
    let inner = variable(name).and_then(|id| Some((id, rule.named(id)?)));
    let Some((value, inner)) = inner.filter(|(_, inner)| !std::ptr::eq(*inner, &rule.left)) else {
        return Err(Diagnostic::error(
            name.span,
            "expected the name of an instruction inside the left side",
        )
        .help("name one by writing `(...):$name`"));
    };
    let inside = |id| {
        inner.walk().skip(1).any(|it| variable(it).or_else(|| it.application()?.name) == Some(id))
    };
    if let Some(outside) = replacement.walk().find(|it| variable(it).is_some_and(|id| !inside(id)))
    {
        return Err(Diagnostic::error(
            outside.span,
            "this is not an operand of the replaced instruction",
        )
        .label(inner.span, "the other users may read only what is matched inside this"));
    }
    Ok(OtherUsers { value, replacement })
}

/// Checks that the right side of an equality can be matched, and that it binds all that the left needs.
fn reversible(rule: &Rule) -> Result<(), Diagnostic> {
    let one_way = "use `=>` for a rule that goes one way";
    let right: Vec<_> = rule.right.walk().collect();
    if let Some(computed) = right.iter().find(|it| matches!(it.kind, PatternKind::Computed(_))) {
        return Err(Diagnostic::error(
            computed.span,
            "an equality cannot have a computed constant",
        )
        .help(one_way));
    }
    for pattern in rule.left.walk() {
        if let PatternKind::Variable(id, _) = pattern.kind
            && !right
                .iter()
                .any(|it| matches!(it.kind, PatternKind::Variable(other, _) if other == id))
        {
            let message =
                "an equality needs each variable on both sides, and this is not on the right";
            return Err(Diagnostic::error(pattern.span, message).help(one_way));
        }
        let Shape { element, lanes } = pattern.shape;
        let fixes_element =
            matches!(element, Slot::Fixed(_)) || right.iter().any(|it| it.shape.element == element);
        let fixes_lanes =
            matches!(lanes, Slot::Fixed(_)) || right.iter().any(|it| it.shape.lanes == lanes);
        if !(fixes_element && fixes_lanes) {
            return Err(patterns::undetermined(pattern.span, "right"));
        }
    }
    Ok(())
}
