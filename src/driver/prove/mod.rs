//! `prove`: one verdict for each property of a set of rules, and a certificate for what is proved.

mod saturation;
mod soundness;
mod termination;
mod verdict;

use std::fmt;

use serde::Serialize;

pub use self::soundness::{smt_queries, vet};
pub use self::termination::explain_loop;
pub use self::verdict::{Answer, LeftOut, Verdict};
use crate::float::{DenormalMode, NszReading};
use crate::lang::{RuleSet, Subtarget};
use crate::prove::Cancel;
use crate::prove::certificate::{Certificate, Refusal};
use crate::prove::soundness::{Report, Standing};
use crate::prove::termination::{ari, model};
use crate::source::Sources;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, clap::ValueEnum, strum::IntoStaticStr)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Property {
    /// A greedy combiner stops, in whatever order it tries the `=>` rules
    Termination,
    /// The e-graph stops growing
    Saturation,
    /// Each rule computes nothing that the code it matches could not
    Soundness,
}

/// What is to be proved about.
#[derive(Clone, Copy)]
pub enum Subject<'a> {
    /// Rules, on these subtargets.
    Rules(&'a RuleSet, &'a [Subtarget]),
    /// A plain term rewriting system, of which only termination can be asked.
    System(&'a ari::Problem),
}

impl Subject<'_> {
    fn fingerprint(self) -> String {
        match self {
            Subject::Rules(rules, subtargets) => model::fingerprint(rules, subtargets),
            Subject::System(problem) => {
                sha1_smol::Sha1::from(problem.system.to_string()).hexdigest()
            }
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct ProveOptions {
    /// If empty, every property.
    pub only: Vec<Property>,
    /// The mode in which to prove a user's rule that states none.
    pub denormals: DenormalMode,
    pub nsz: NszReading,
    pub cancel: Cancel,
}

impl ProveOptions {
    fn asks(&self, property: Property) -> bool {
        self.only.is_empty() || self.only.contains(&property)
    }
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct ProveReport {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub termination: Option<Verdict>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub saturation: Option<Verdict>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub soundness: Option<Report>,
    /// Holds the proofs of termination and saturation that were found.
    #[serde(skip)]
    pub certificate: Certificate,
}

impl ProveReport {
    /// The worst of the answers.
    pub fn answer(&self) -> Answer {
        self.termination
            .iter()
            .chain(&self.saturation)
            .map(|verdict| verdict.answer)
            .chain(self.soundness.iter().map(|report| match report.answer {
                Standing::Refuted => Answer::Refuted,
                Standing::Unknown => Answer::Unknown,
                _ => Answer::Proved,
            }))
            .max()
            .unwrap_or(Answer::Proved)
    }
}

impl fmt::Display for ProveReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.termination.iter().chain(&self.saturation).try_for_each(|verdict| verdict.fmt(f))?;
        self.soundness.iter().try_for_each(|report| report.fmt(f))
    }
}

pub fn prove(subject: Subject, sources: &Sources, options: &ProveOptions) -> ProveReport {
    let (mut report, mut certificate) = (ProveReport::default(), Certificate::default());
    if options.asks(Property::Termination) {
        let (verdict, proof) = termination::prove(subject, sources, &options.cancel);
        (report.termination, certificate.termination) = (Some(verdict), proof);
    }
    if let Subject::Rules(rules, subtargets) = subject {
        if options.asks(Property::Soundness) {
            report.soundness = Some(soundness::prove(rules, subtargets, sources, options));
        }
        if options.asks(Property::Saturation) {
            let (verdict, ranks) = saturation::prove(rules, subtargets, sources);
            (report.saturation, certificate.saturation) = (Some(verdict), ranks);
        }
    }
    let proved = report
        .termination
        .iter()
        .chain(&report.saturation)
        .filter(|it| it.answer == Answer::Proved);
    certificate.explanation = proved.flat_map(|verdict| verdict.explanation.clone()).collect();
    ProveReport { certificate: certificate.sealed(subject.fingerprint()), ..report }
}

/// Checks a certificate, with no search. Returns the properties that it proves, which include `only`.
pub fn recheck(
    subject: Subject,
    certificate: &Certificate,
    only: &[Property],
) -> Result<Vec<Property>, Refusal> {
    certificate.check_seal(&subject.fingerprint())?;
    let mut results = Vec::new();
    if let Some(proof) = &certificate.termination {
        results.push((Property::Termination, termination::recheck(subject, proof)));
    }
    if let (Some(ranks), Subject::Rules(rules, subtargets)) = (&certificate.saturation, subject) {
        results.push((
            Property::Saturation,
            crate::prove::saturation::recheck(rules, subtargets, ranks),
        ));
    }
    let accept = |(property, result): (Property, Result<(), String>)| {
        result.map(|()| property).map_err(|flaw| Refusal::Wrong(property.into(), flaw))
    };
    let proved = results.into_iter().map(accept).collect::<Result<Vec<_>, _>>()?;
    match only.iter().find(|property| !proved.contains(property)) {
        Some(missing) => Err(Refusal::Missing(missing.into())),
        None if proved.is_empty() => Err(Refusal::Missing("anything")),
        None => Ok(proved),
    }
}

/// The reason to leave out a rule whose target was not asked about.
fn foreign(subtargets: &[Subtarget], rule: &crate::lang::Rule) -> Option<&'static str> {
    let is_asked = rule.target.is_none() || subtargets.iter().any(|it| it.target == rule.target);
    (!is_asked).then_some("as they are for another target")
}

fn describe_cpus(rules: &RuleSet, subtargets: &[Subtarget]) -> String {
    match subtargets {
        [Subtarget { target: Some(target), cpu: Some(cpu), .. }] => {
            rules.targets[*target].cpus[*cpu].name.to_string()
        }
        [Subtarget { target: Some(target), .. }, ..] => {
            format!("every {} cpu", rules.targets[*target].name)
        }
        _ => "every cpu".to_owned(),
    }
}
