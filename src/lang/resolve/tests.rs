//! Inline tests.

use rustc_hash::FxHashMap;

use super::{Item, Reported, Resolved, Resolver, all};
use crate::lang::syntax::{self, DeclKind, Name, Scalar, Step, TermKind};
use crate::lang::{Expectation, Expression, Test};
use crate::source::{Span, Symbol};

const VERBS: [&str; 6] = ["input", "expect", "reaches", "unchanged", "fires", "blocks"];

/// Where each rule is declared.
type RuleNames = FxHashMap<Symbol, Span>;

impl Resolver<'_> {
    pub(super) fn define_tests(&mut self, items: &[Item]) {
        let rule = |item: &Item| {
            if let DeclKind::Rule(rule) = &item.kind {
                Some((rule.name.text, rule.name.span))
            } else {
                None
            }
        };
        let rules: RuleNames = items.iter().filter_map(rule).collect();
        self.each(items, |resolver, item| match &item.kind {
            DeclKind::Test(test) => resolver.test(test, item.span, &rules),
            _ => Ok(()),
        });
    }

    fn test(&mut self, test: &syntax::Test, span: Span, rules: &RuleNames) -> Resolved<()> {
        self.title("test", test.name)?;
        let (input, steps) = match &test.steps[..] {
            _ if test.is_broken => return Err(Reported),
            [input, steps @ ..] if input.verb.as_str() == "input" && !steps.is_empty() => {
                (input, steps)
            }
            _ => {
                return Err(self.error(
                    test.name.span,
                    "a test reads `input EXPRESSION;` and then says what to expect",
                ));
            }
        };
        let input = self.expression(input, None)?;
        let expectations = all(steps.iter().map(|step| self.expectation(step, &input, rules)))?;
        let options = test.options.map(|options| (options.to_string(), options.span));
        self.rules.tests.push(Test {
            name: test.name.text,
            span,
            target: self.target,
            options,
            input,
            expectations,
        });
        Ok(())
    }

    fn expectation(
        &mut self,
        step: &Step,
        input: &Expression,
        rules: &RuleNames,
    ) -> Resolved<Expectation> {
        match (step.verb.as_str(), &step.object) {
            ("expect", _) => self.expression(step, Some(input)).map(Expectation::Output),
            ("reaches", _) => self.expression(step, Some(input)).map(Expectation::Reaches),
            ("unchanged", None) => Ok(Expectation::Unchanged(step.verb.span)),
            ("unchanged", Some(object)) => Err(self.error(object.span, "expected `;`")),
            ("fires", _) => {
                self.rule_name(step, rules).map(|rule| Expectation::Fires(rule.text, rule.span))
            }
            ("blocks", _) => {
                self.rule_name(step, rules).map(|rule| Expectation::Blocks(rule.text, rule.span))
            }
            ("input", _) => Err(self.error(step.verb.span, "a test has one input")),
            _ => Err(self.unknown("step", step.verb, VERBS)),
        }
    }

    fn expression(&mut self, step: &Step, like: Option<&Expression>) -> Resolved<Expression> {
        let Some(written) = &step.object else {
            return Err(
                self.error(step.verb.span, format!("expected an expression after `{}`", step.verb))
            );
        };
        for term in &written.terms {
            if let TermKind::Apply { head, .. } = term.kind
                && self.lookup(head).is_none()
            {
                return Err(self.not_an_operator(head));
            }
        }
        Expression::resolve(written, &self.rules, self.target, like).map_err(|problems| {
            self.problems.extend(problems);
            Reported
        })
    }

    fn rule_name(&mut self, step: &Step, rules: &RuleNames) -> Resolved<Name> {
        let terms = step.object.as_ref().map_or(&[][..], |object| &object.terms.raw);
        let [syntax::Term { kind: TermKind::Scalar(Scalar::Word(name)), .. }] = *terms else {
            return Err(self.error(
                step.verb.span,
                format!("expected the name of a rule after `{}`", step.verb),
            ));
        };
        let Some(&declared) = rules.get(&name.text) else {
            return Err(self.unknown("rule", name, rules.keys().map(|rule| rule.as_str())));
        };
        self.rules.names.references.push((name.span, declared));
        Ok(name)
    }
}
