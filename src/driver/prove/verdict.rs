//! What `prove` says about termination or saturation.

use std::fmt;

use itertools::Itertools;
use serde::Serialize;

use super::Property;
use crate::lang::{Rule, RuleSet};
use crate::prove::termination::witness::{LoopReport, RuleName};

/// How many lines of an explanation are printed. JSON and the certificate have them all.
const EXPLANATION_LINES: usize = 16;
const WIDTH: usize = 100;

/// The worst comes last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Answer {
    Proved,
    Unknown,
    Loops,
    /// A rule is unsound.
    Refuted,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct LeftOut {
    pub reason: &'static str,
    pub rules: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Verdict {
    #[serde(skip)]
    pub property: Property,
    #[serde(rename = "verdict")]
    pub answer: Answer,
    /// The answer in a sentence.
    pub summary: String,
    pub covers: Vec<String>,
    pub leaves_out: Vec<LeftOut>,
    pub explanation: Vec<String>,
    /// For an unknown answer, the rules that stand in the way.
    pub remaining: Vec<RuleName>,
    pub loops: Vec<LoopReport>,
}

impl Verdict {
    pub(super) fn new(property: Property, answer: Answer, summary: impl Into<String>) -> Verdict {
        let (covers, leaves_out, explanation, remaining, loops) = Default::default();
        Verdict {
            property,
            answer,
            summary: summary.into(),
            covers,
            leaves_out,
            explanation,
            remaining,
            loops,
        }
    }

    /// Sorts the rules into those covered, and those that `exclusion` gives a reason to leave out.
    pub(super) fn covering(
        mut self,
        rules: &RuleSet,
        exclusion: impl Fn(&Rule) -> Option<&'static str>,
    ) -> Verdict {
        let named =
            rules.rules.iter().map(|rule| (exclusion(rule), rule.name.to_string())).unique();
        for (reason, rules) in named.into_group_map().into_iter().sorted() {
            match reason {
                Some(reason) => self.leaves_out.push(LeftOut { reason, rules }),
                None => self.covers = rules,
            }
        }
        self
    }
}

/// Writes indented text, breaking long lines after commas and colons.
fn write_wrapped(f: &mut fmt::Formatter<'_>, indent: usize, text: &str) -> fmt::Result {
    let hanging = indent + 2 + text.len() - text.trim_start().len();
    let mut line = " ".repeat(indent);
    for piece in text.split_inclusive(", ").flat_map(|piece| piece.split_inclusive(": ")) {
        if line.len() + piece.trim_end().len() > WIDTH && !line.trim().is_empty() {
            writeln!(f, "{}", std::mem::replace(&mut line, " ".repeat(hanging)).trim_end())?;
        }
        line += piece;
    }
    writeln!(f, "{line}")
}

fn write_list(f: &mut fmt::Formatter<'_>, heading: &str, items: &[String]) -> fmt::Result {
    let items = if items.is_empty() { "no rule".to_owned() } else { items.join(", ") };
    write_wrapped(f, 2, &format!("{heading}: {items}"))
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}: {}\n  {}", <&str>::from(self.property), self.answer, self.summary)?;
        self.loops.iter().try_for_each(|report| write!(f, "{report}"))?;
        self.remaining
            .iter()
            .try_for_each(|rule| writeln!(f, "    {}: {}", rule.place, rule.name))?;
        let shown = if self.answer == Answer::Proved { EXPLANATION_LINES } else { usize::MAX };
        self.explanation.iter().take(shown).try_for_each(|line| write_wrapped(f, 4, line))?;
        if self.explanation.len() > shown {
            writeln!(
                f,
                "    ... and {} more lines, which --json gives",
                self.explanation.len() - shown
            )?;
        }
        write_list(f, "Covers", &self.covers)?;
        self.leaves_out
            .iter()
            .try_for_each(|it| write_list(f, &format!("Leaves out, {}", it.reason), &it.rules))
    }
}
