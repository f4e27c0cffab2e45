//! Finds the cycle in the log of a hung compile, and names the rules in it.

use std::fmt::{self, Display, Formatter};
use std::io::{self, Read};

use serde::Serialize;

use super::Targets;
use crate::ir::TargetHint;
use crate::lang::RuleId;
use crate::lang::eval::Evaluator;
use crate::lang::library::{MODEL, PREFIX};
use crate::source::{Location, Sources};
use crate::triage::{self, Fit, Model, Step, Triage, Verdict};

#[derive(Clone, Debug, Serialize)]
pub struct NamedRule {
    pub name: String,
    #[serde(flatten)]
    pub location: Location,
}

/// It displays as the text that `satcomb triage` prints.
pub type Triaged = Triage<NamedRule>;

/// Reads a log to its end. Steps are compared with the model of LLVM's combines and with the
/// user's own rules, for the target that the options name or else for all.
pub fn triage(log: impl Read, targets: &Targets, sources: &Sources) -> io::Result<Triaged> {
    let (rules, subtarget) = (targets.rules(), targets.choose(&TargetHint::default()).subtarget);
    let is_candidate = |&id: &RuleId| {
        let rule = &rules.rules[id];
        let guard = rule.guard.as_ref().filter(|_| subtarget.cpu.is_some());
        sources[rule.span.file].name.strip_prefix(PREFIX).is_none_or(|path| path.starts_with(MODEL))
            && (subtarget.target.is_none()
                || Evaluator::new(rules, &subtarget).admits(rule.target, guard))
    };
    let model = Model { rules, candidates: rules.rules.indices().filter(is_candidate).collect() };
    let Triage { lines, visits, replacements, verdict, steps } = triage::triage(log, &model)?;
    let name = |(id, fit): (RuleId, Fit)| {
        let rule = &rules.rules[id];
        (NamedRule { name: rule.name.to_string(), location: sources.location(rule.span) }, fit)
    };
    let step = |Step { line, from, to, rules }| Step {
        line,
        from,
        to,
        rules: rules.into_iter().map(name).collect(),
    };
    Ok(Triage {
        lines,
        visits,
        replacements,
        verdict,
        steps: steps.into_iter().map(step).collect(),
    })
}

impl Display for Triaged {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let plural = |count: u64| if count == 1 { "" } else { "s" };
        let Triage { lines, visits, replacements, .. } = *self;
        let steps = self.steps.len() as u64;
        match self.verdict {
            Verdict::Loop { rounds, from_line, growth } => {
                write!(f, "loop: a cycle of {steps} step{} runs {rounds} times, ", plural(steps))?;
                writeln!(f, "from line {from_line} to the end of the log")?;
                if growth > 0 {
                    writeln!(f, "it grows by {growth} node{} each time", plural(growth as u64))?;
                }
            }
            Verdict::Aperiodic { replacements } => {
                writeln!(
                    f,
                    "loop: the last {replacements} replacements feed each other, in no fixed order"
                )?;
                writeln!(f, "here is one of each kind:")?;
            }
            Verdict::Revisits { visits } => {
                writeln!(
                    f,
                    "loop: the last {visits} visits go round the same nodes, and print no replacement"
                )?;
                writeln!(
                    f,
                    "a combine changes one of them in place, or claims a change and makes none"
                )?;
            }
            Verdict::NoLoop { repeats } => {
                write!(f, "no loop: {visits} visit{} and ", plural(visits))?;
                writeln!(
                    f,
                    "{replacements} replacement{} in {lines} line{}",
                    plural(replacements),
                    plural(lines)
                )?;
                if let Some(repeats) = repeats {
                    writeln!(
                        f,
                        "the last steps repeat {repeats} times, but each time on other nodes"
                    )?;
                }
                if steps > 0 {
                    writeln!(
                        f,
                        "a loop shows only in two rounds or more; if this is one round, its steps are:"
                    )?;
                }
            }
            Verdict::NoTrace => {
                writeln!(f, "no loop can be seen: the DAG combiner wrote nothing to this log")?;
                writeln!(
                    f,
                    "it takes -debug or -debug-only=dagcombine, and an llc built with assertions"
                )?;
            }
        }
        self.steps.iter().zip(1..).try_for_each(|(step, number)| write!(f, "\n{number}. {step}"))
    }
}

impl Display for Step<NamedRule> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        writeln!(f, "as at line {}\n      {}", self.line, self.from)?;
        let Some(to) = &self.to else { return Ok(()) };
        writeln!(f, "   => {to}")?;
        if self.rules.is_empty() {
            writeln!(f, "   no rule matches")?;
        }
        self.rules.iter().try_for_each(|(NamedRule { name, location }, fit)| {
            let how = if *fit == Fit::BothSides { "" } else { ", by its left side only" };
            writeln!(f, "   rule {name} ({location}){how}")
        })
    }
}
