//! What the tests and the provers say about the rules of a document.

use itertools::Itertools;

use super::analysis::Analysis;
use crate::driver::prove::{self, Answer, Property, ProveOptions, Subject, Verdict};
use crate::lang::{Rule, lint};
use crate::prove::Cancel;
use crate::prove::soundness::{Effort, Prover, Report};
use crate::prove::termination::witness::RuleName;
use crate::source::{Diagnostic, Span};

/// What takes longer to find than errors do.
#[derive(Default)]
pub struct Review {
    pub diagnostics: Vec<Diagnostic>,
    /// Lines about the rule at each place.
    pub verdicts: Vec<(Span, String)>,
}

impl Review {
    pub fn of(document: &Analysis, cancel: &Cancel) -> Review {
        let diagnostics =
            crate::driver::check(&document.rules, |span| span.file == document.file).diagnostics;
        let mut review = Review { diagnostics, verdicts: Vec::new() };
        let own = document.rules.rules.iter().filter(|rule| rule.span.file == document.file);
        let own = own.unique_by(|rule| rule.span).collect_vec();
        if own.is_empty() {
            return review;
        }
        review.add_soundness(document, cancel);
        let options = ProveOptions {
            only: vec![Property::Termination, Property::Saturation],
            cancel: cancel.clone(),
            ..ProveOptions::default()
        };
        let report = prove::prove(
            Subject::Rules(&document.rules, &document.rules.all_subtargets()),
            &document.sources,
            &options,
        );
        for verdict in report.termination.iter().chain(&report.saturation) {
            own.iter().for_each(|rule| review.add_verdict(document, rule, verdict));
        }
        review
    }

    /// A family gets the verdict of its worst member.
    fn add_soundness(&mut self, Analysis { rules, sources, file, .. }: &Analysis, cancel: &Cancel) {
        let prover = Prover { effort: Effort::QUICK, cancel: Some(cancel), ..Prover::new(rules) };
        let findings = prover.findings(|rule| rule.span.file == *file).into_iter();
        let by_family = findings.into_grouping_map_by(|finding| rules.rules[finding.rule].span);
        let worst = by_family.max_by_key(|_, finding| finding.verdict.standing());
        let worst = worst.into_values().sorted_by_key(|finding| finding.rule).collect_vec();
        for (finding, entry) in worst.iter().zip(Report::new(rules, &worst, sources).rules) {
            self.diagnostics.extend(finding.diagnostic(rules, sources));
            let remarks = entry
                .reason
                .iter()
                .chain(&entry.advice)
                .format_with("", |it, write| write(&format_args!("; {it}")));
            self.verdicts.push((
                rules.rules[finding.rule].span,
                format!("soundness: **{}**{remarks}", entry.verdict),
            ));
        }
    }

    /// A loop is only a warning, since the e-graph takes rules that would loop greedily.
    fn add_verdict(&mut self, document: &Analysis, rule: &Rule, verdict: &Verdict) {
        let place = document.sources.locate(rule.span);
        let is_among = |names: &[RuleName]| names.iter().any(|name| name.place == place);
        let name = rule.name.to_string();
        let left_out = verdict
            .leaves_out
            .iter()
            .find(|it| it.rules.contains(&name) && !verdict.covers.contains(&name));
        let line = if let Some(found) = verdict.loops.iter().find(|found| is_among(&found.rules)) {
            let message = format!("rule `{name}` loops in a greedy combiner\n{found}");
            self.diagnostics.push(lint::warning(rule.name_span, message.trim_end()));
            format!(
                "**loops**: {}",
                found.rules.iter().map(|it| format!("`{}`", it.name)).join(", ")
            )
        } else if let Some(left_out) = left_out {
            format!("left out with others, {}", left_out.reason)
        } else if verdict.answer == Answer::Proved || is_among(&verdict.remaining) {
            format!("**{}**", verdict.answer)
        } else {
            "not proved, because of other rules".to_owned()
        };
        self.verdicts.push((rule.span, format!("{}: {line}", <&str>::from(verdict.property))));
    }
}
