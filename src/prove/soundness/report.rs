//! Words the prover's findings, for a terminal, for JSON and for an editor.

use std::fmt;

use itertools::Itertools;
use serde::Serialize;

use super::{Assumption, Change, Counterexample, Direction, Doubt, Finding, Placed, Verdict};
use crate::float::{Datum, Denormals, Format, NszReading, Scalar, Signedness};
use crate::lang::{Pattern, RuleSet};
use crate::source::{Diagnostic, Severity, Sources};

/// The kinds of verdict, from best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Standing {
    Proved,
    Licensed,
    Assumed,
    Unknown,
    Refuted,
}

impl Verdict {
    pub fn standing(&self) -> Standing {
        match self {
            Verdict::Proved => Standing::Proved,
            Verdict::Licensed(_) => Standing::Licensed,
            Verdict::Assumed(_) => Standing::Assumed,
            Verdict::Unknown(_) => Standing::Unknown,
            Verdict::Refuted(_) => Standing::Refuted,
        }
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Report {
    /// `proved` if every rule is proved, licensed or assumed.
    pub answer: Standing,
    pub rules: Vec<Entry>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Entry {
    pub rule: String,
    pub at: String,
    /// Those of the left side, which tell the members of a family apart.
    pub operators: Vec<String>,
    pub verdict: Standing,
    /// The licence, the assumption or the doubt.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub counterexample: Option<Example>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub advice: Vec<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Example {
    pub direction: Direction,
    pub inputs: Vec<Input>,
    pub conditions: Vec<String>,
    #[serde(rename = "type")]
    pub ty: String,
    /// Absent for a scalar.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lane: Option<u16>,
    /// All that the matched code may give.
    pub before: Vec<Shown>,
    pub after: Shown,
}

#[derive(Clone, Debug, Serialize)]
pub struct Input {
    pub variable: String,
    #[serde(rename = "type")]
    pub ty: String,
    pub lanes: Vec<Shown>,
}

/// One lane in decimal, and its bits unless it is poison.
#[derive(Clone, Debug, Serialize)]
pub struct Shown {
    pub value: String,
    pub bits: Option<String>,
}

impl From<Datum> for Shown {
    fn from(datum: Datum) -> Shown {
        let (value, bits) = match datum {
            Scalar::Poison => ("poison".to_owned(), None),
            Scalar::Float(x) if x.is_signalling() => {
                (x.to_string().replace("nan", "snan"), Some(format!("{x:x}")))
            }
            Scalar::Float(x) => (x.to_string(), Some(format!("{x:x}"))),
            Scalar::Int(n) if n.width == 1 => ((n.value != 0).to_string(), None),
            Scalar::Int(n) => {
                (n.value.to_string(), Some(format!("{:#x}", n.read(Signedness::Unsigned))))
            }
        };
        Shown { value, bits }
    }
}

impl fmt::Display for Shown {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.value)?;
        self.bits.iter().try_for_each(|bits| write!(f, " ({bits})"))
    }
}

impl From<&Counterexample> for Example {
    fn from(found: &Counterexample) -> Example {
        let input = |(name, ty, lanes): &(_, crate::ir::Type, Vec<Datum>)| Input {
            variable: format!("${name}"),
            ty: ty.to_string(),
            lanes: lanes.iter().map(|&lane| lane.into()).collect(),
        };
        Example {
            direction: found.direction,
            inputs: found.inputs.iter().map(input).collect(),
            conditions: conditions(found),
            ty: found.ty.to_string(),
            lane: found.ty.lanes.map(|_| found.lane),
            before: found.allowed.iter().map(|&datum| datum.into()).collect(),
            after: found.result.into(),
        }
    }
}

fn conditions(found: &Counterexample) -> Vec<String> {
    let formats =
        found.inputs.iter().map(|input| input.1).chain([found.ty]).filter_map(|ty| ty.format());
    let mode = |format: Format| {
        let Denormals { output, input } =
            Some(found.env.denormals(format)).filter(|it| *it != Denormals::default())?;
        Some(format!("{format} denormals are {output},{input}"))
    };
    let inherited =
        format!("every matched instruction has `{}`, which new ones inherit", found.inherited);
    (!found.inherited.is_empty())
        .then_some(inherited)
        .into_iter()
        .chain(formats.unique().filter_map(mode))
        .chain((found.nsz == NszReading::Operands).then(|| "`nsz` frees only operands".to_owned()))
        .collect()
}

impl Example {
    fn lines(&self) -> Vec<String> {
        let direction = match self.direction {
            Direction::Forward => None,
            Direction::Backward => Some("from right to left".to_owned()),
            Direction::OtherUsers => {
                Some("for the other users of the inner instruction".to_owned())
            }
        };
        let inputs = self.inputs.iter().map(|Input { variable, ty, lanes }| match &lanes[..] {
            [scalar] => format!("{variable}: {ty} = {scalar}"),
            _ => format!("{variable}: {ty} = <{}>", lanes.iter().join(", ")),
        });
        let lane = self.lane.map_or(String::new(), |lane| format!(", lane {lane}"));
        (direction.into_iter())
            .chain(self.conditions.iter().map(|condition| format!("when {condition}")))
            .chain(inputs)
            .chain([format!("before{lane}: {}", self.before.iter().join(" or "))])
            .chain([format!("after{lane}:  {}", self.after)])
            .collect()
    }
}

impl Finding {
    fn reason(&self) -> Option<String> {
        Some(match &self.verdict {
            Verdict::Proved | Verdict::Refuted(_) => return None,
            Verdict::Licensed(flags) => format!("by `{flags}`"),
            Verdict::Assumed(Assumption::Stated(reason)) => reason.clone(),
            Verdict::Assumed(Assumption::NoMeaning(op)) => format!("`{op}` has no stated meaning"),
            Verdict::Unknown(Doubt::Open) => {
                "found neither a proof nor a counterexample".to_owned()
            }
            Verdict::Unknown(Doubt::Opaque(name)) => {
                format!("it may rest on `{name}`, which has no body")
            }
            Verdict::Unknown(Doubt::TooLarge) => "it has too many cases".to_owned(),
            Verdict::Unknown(Doubt::Cancelled) => "time ran out".to_owned(),
            Verdict::Unknown(Doubt::NeverFires) => "it fires at no type and on no cpu".to_owned(),
            Verdict::Unknown(Doubt::Gains(flags)) => {
                format!("it adds `{flags}`, which the matched code lacks")
            }
        })
    }

    fn advice(&self, sources: &Sources) -> Vec<String> {
        let place = |Placed { flags, op, span }: Placed| {
            let (line, column) = sources[span.file].line_and_column(span.start);
            format!("`{flags}` on the `{op}` at {line}:{column}")
        };
        let change = |change: &Change| match *change {
            Change::Require(placed) => format!("with {}", place(placed)),
            Change::Omit(placed) => format!("without {}", place(placed)),
            Change::Drop(flags) => format!("with `drops {flags}`"),
        };
        let mends = self
            .mends
            .iter()
            .map(|mend| format!("it holds {}", mend.iter().map(change).join(" and ")));
        let needless =
            self.needless.iter().map(|&placed| format!("it does not need {}", place(placed)));
        let reading = self.needs_reading.map(|reading| format!("shown only for --nsz={reading}"));
        mends.chain(needless).chain(reading).collect()
    }

    fn example(&self) -> Option<Example> {
        if let Verdict::Refuted(found) = &self.verdict { Some(found.as_ref().into()) } else { None }
    }

    /// An error for a refuted rule, and a warning for one that is unknown.
    pub fn diagnostic(&self, rules: &RuleSet, sources: &Sources) -> Option<Diagnostic> {
        let rule = &rules.rules[self.rule];
        let (severity, message) = match self.verdict.standing() {
            Standing::Refuted => {
                let example = self.example()?.lines().join("\n  ");
                (Severity::Error, format!("rule `{}` is unsound\n  {example}", rule.name))
            }
            Standing::Unknown => (
                Severity::Warning,
                format!("rule `{}` is not proved sound: {}", rule.name, self.reason()?),
            ),
            _ => return None,
        };
        let diagnostic = Diagnostic::new(severity, rule.span, message);
        Some(self.advice(sources).into_iter().fold(diagnostic, Diagnostic::help))
    }
}

impl Report {
    pub fn new(rules: &RuleSet, findings: &[Finding], sources: &Sources) -> Report {
        let entry = |finding: &Finding| {
            let rule = &rules.rules[finding.rule];
            let operators =
                rule.left.walk().filter_map(Pattern::application).map(|it| rules.ops[it.op].name);
            Entry {
                rule: rule.name.to_string(),
                at: sources.locate(rule.span),
                operators: operators.unique().map(|name| name.to_string()).collect(),
                verdict: finding.verdict.standing(),
                reason: finding.reason(),
                counterexample: finding.example(),
                advice: finding.advice(sources),
            }
        };
        let rules = findings.iter().map(entry).collect_vec();
        let worst = rules.iter().map(|entry| entry.verdict).max();
        Report {
            answer: worst.filter(|&it| it > Standing::Assumed).unwrap_or(Standing::Proved),
            rules,
        }
    }
}

/// A count of each verdict, then every rule of which there is more to say than that it is proved.
impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let counts = self.rules.iter().map(|entry| entry.verdict).sorted().dedup_with_count();
        let counts = counts.map(|(count, verdict)| format!("{count} {verdict}")).join(", ");
        writeln!(f, "soundness: {}", self.answer)?;
        writeln!(f, "  rules: {}", if counts.is_empty() { "none" } else { &counts })?;
        let members = self.rules.iter().counts_by(|entry| &entry.at);
        let notable =
            self.rules.iter().filter(|it| it.verdict != Standing::Proved || !it.advice.is_empty());
        let texts = notable.sorted_by_key(|entry| entry.verdict).map(|entry| {
            let is_member = members[&entry.at] > 1 && entry.verdict > Standing::Assumed;
            let member = if is_member {
                format!(" with {}", entry.operators.join(", "))
            } else {
                String::new()
            };
            let reason =
                entry.reason.as_ref().map_or(String::new(), |reason| format!(": {reason}"));
            let details = entry
                .counterexample
                .iter()
                .flat_map(Example::lines)
                .chain(entry.advice.iter().cloned());
            let details = details.map(|line| format!("    {line}\n")).join("");
            format!(
                "  {} `{}`{member} ({}){reason}\n{details}",
                entry.verdict, entry.rule, entry.at
            )
        });
        texts.dedup().try_for_each(|text| f.write_str(&text))
    }
}
