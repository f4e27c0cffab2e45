//! An explanation with its rules named and located. This is what `--json` gives.

use itertools::Itertools;
use serde::Serialize;

use crate::combine::Cost;
use crate::combine::explain::{self, Cause, Drawings, Explanation, Listing};
use crate::lang::RuleSet;
use crate::source::{Diagnostic, Location, Sources, Span};

/// It displays as the text that `satcomb explain` prints.
#[derive(Clone, Debug, Serialize)]
pub struct Explained {
    pub file: String,
    /// Those that hold an operator, and the value that was asked about.
    pub functions: Vec<FunctionExplanation>,
    /// What the user should know, such as why a function is left alone.
    #[serde(skip)]
    pub notes: Vec<Diagnostic>,
}

#[derive(Clone, Debug, Serialize)]
pub struct FunctionExplanation {
    pub name: String,
    pub location: Location,
    /// If the output does not compute the value that was asked about, the users that took it in.
    pub part_of: Vec<String>,
    pub before: Listing,
    pub steps: Vec<Step>,
    pub after: Listing,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub why_not: Option<WhyNot>,
    #[serde(skip)]
    pub drawings: Option<Drawings>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Step {
    pub value: String,
    /// Absent where the engine needs no rule, as to commute operands or to fold constants.
    pub rule: Option<String>,
    /// The same in words, with the direction of an equality.
    pub by: String,
    /// Of the rule, or else of the operator whose declaration allows the step.
    pub location: Option<Location>,
    pub from: String,
    pub to: String,
}

#[derive(Clone, Debug, Serialize)]
pub struct WhyNot {
    pub rule: String,
    pub location: Location,
    /// What keeps it from applying anywhere in the function.
    pub unavailable: Option<Obstacle>,
    /// The operators that can stand at its root.
    pub roots: Vec<String>,
    pub sites: Vec<Site>,
    pub omitted: usize,
}

#[derive(Clone, Debug, Serialize)]
pub struct Site {
    pub value: String,
    pub form: String,
    #[serde(flatten)]
    pub verdict: Verdict,
}

/// See [`explain::Verdict`].
#[derive(Clone, Debug, Serialize)]
#[serde(tag = "verdict", rename_all = "snake_case")]
pub enum Verdict {
    Used,
    Lost { with: Cost, without: Cost },
    Unusable,
    NothingNew,
    Stopped { matched: usize, of: usize, obstacles: Vec<Obstacle> },
}

#[derive(Clone, Debug, Serialize)]
pub struct Obstacle {
    pub kind: &'static str,
    /// The text of the part of the rule that was not met.
    pub at: Option<String>,
    pub message: String,
}

impl FunctionExplanation {
    pub(super) fn new(
        name: String,
        span: Span,
        explanation: Explanation,
        rules: &RuleSet,
        sources: &Sources,
    ) -> Self {
        let Explanation { part_of, before, steps, after, why_not, drawings } = explanation;
        FunctionExplanation {
            name,
            location: sources.location(span),
            part_of,
            before,
            steps: steps.into_iter().map(|step| Step::new(step, rules, sources)).collect(),
            after,
            why_not: why_not.map(|why_not| WhyNot::new(why_not, rules, sources)),
            drawings,
        }
    }
}

impl Step {
    fn new(step: explain::Step, rules: &RuleSet, sources: &Sources) -> Step {
        let explain::Step { value, cause, from, to } = step;
        let rule = |id, direction| {
            let rule: &crate::lang::Rule = &rules.rules[id];
            (format!("{}{direction}", rule.name), Some(rule.span))
        };
        let op = |id, what| {
            let op: &crate::lang::Op = &rules.ops[id];
            (format!("{what} {}", op.name), Some(op.span))
        };
        let (by, span) = match cause {
            Cause::Rule(id) => rule(id, ""),
            Cause::RuleReversed(id) => rule(id, ", right to left"),
            Cause::Commutes(id) => op(id, "commuting"),
            Cause::Involution(id) => op(id, "cancelling"),
            Cause::Folded(id) => op(id, "folding"),
            Cause::Repeats => ("reusing an earlier instruction".to_owned(), None),
        };
        let rule = cause.rule().map(|rule| rules.rules[rule].name.to_string());
        Step { value, rule, by, location: span.map(|span| sources.location(span)), from, to }
    }
}

impl WhyNot {
    fn new(why_not: explain::WhyNot, rules: &RuleSet, sources: &Sources) -> WhyNot {
        let obstacle = |explain::Obstacle { at, reason }| Obstacle {
            kind: (&reason).into(),
            at: at.map(|span| sources.text(span).split_whitespace().join(" ")),
            message: reason.to_string(),
        };
        let verdict = |verdict| match verdict {
            explain::Verdict::Used => Verdict::Used,
            explain::Verdict::Lost { with, without } => Verdict::Lost { with, without },
            explain::Verdict::Unusable => Verdict::Unusable,
            explain::Verdict::NothingNew => Verdict::NothingNew,
            explain::Verdict::Stopped { matched, of, obstacles } => Verdict::Stopped {
                matched,
                of,
                obstacles: obstacles.into_iter().map(obstacle).collect(),
            },
        };
        let site = |it: explain::Site| Site {
            value: it.value,
            form: it.form,
            verdict: verdict(it.verdict),
        };
        let rule = &rules.rules[why_not.rule];
        WhyNot {
            rule: rule.name.to_string(),
            location: sources.location(rule.span),
            unavailable: why_not.unavailable.map(obstacle),
            roots: why_not.roots.iter().map(ToString::to_string).collect(),
            sites: why_not.sites.into_iter().map(site).collect(),
            omitted: why_not.omitted,
        }
    }
}
