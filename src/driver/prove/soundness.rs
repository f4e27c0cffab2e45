//! Soundness of the rules that were asked about, and the vetting of a user's rules before they run.

use itertools::Itertools;
use rayon::prelude::*;

use super::{ProveOptions, foreign};
use crate::float::DenormalSet;
use crate::lang::{Rule, RuleSet, Subtarget, library};
use crate::prove::soundness::{Effort, Prover, Report, SmtQuery, Standing};
use crate::source::{Diagnostic, Sources};

fn prover<'a>(rules: &'a RuleSet, options: &'a ProveOptions) -> Prover<'a> {
    let denormals = options.denormals.possible(DenormalSet::all());
    Prover {
        denormals,
        nsz: Some(options.nsz),
        cancel: Some(&options.cancel),
        ..Prover::new(rules)
    }
}

fn is_built_in(rule: &Rule, sources: &Sources) -> bool {
    sources[rule.span.file].name.starts_with(library::PREFIX)
}

pub(super) fn prove(
    rules: &RuleSet,
    subtargets: &[Subtarget],
    sources: &Sources,
    options: &ProveOptions,
) -> Report {
    let prover = prover(rules, options);
    // The model says what LLVM does, right or wrong.
    let is_asked = |rule: &Rule| {
        foreign(subtargets, rule).is_none() && !library::is_model(&sources[rule.span.file])
    };
    // A built-in rule that states no denormal modes is applied under IEEE denormals only.
    let built_in = Prover { denormals: DenormalSet::IEEE, ..prover };
    let mut findings = built_in.findings(|rule| is_asked(rule) && is_built_in(rule, sources));
    findings.extend(prover.findings(|rule| is_asked(rule) && !is_built_in(rule, sources)));
    Report::new(rules, &findings, sources)
}

/// The rules as queries for an outside solver, each with a name of its own, and the names of the
/// rules that have no query.
pub fn smt_queries(
    rules: &RuleSet,
    subtargets: &[Subtarget],
    options: &ProveOptions,
) -> (Vec<SmtQuery>, Vec<&'static str>) {
    let prover = prover(rules, options);
    let asked = rules.rules.iter().filter(|rule| foreign(subtargets, rule).is_none()).collect_vec();
    let found: Vec<_> = asked.par_iter().map(|rule| prover.smt_queries(rule)).collect();
    let lacking = asked.iter().zip(&found).filter(|(_, queries)| queries.is_empty());
    let lacking = lacking.map(|(rule, _)| rule.name.as_str()).unique().collect();
    let mut counts = rustc_hash::FxHashMap::<String, usize>::default();
    let numbered = found.into_iter().flatten().map(|query| {
        match *counts.entry(query.name.clone()).and_modify(|count| *count += 1).or_insert(1) {
            1 => query,
            member => SmtQuery { name: format!("{}.{member}", query.name), ..query },
        }
    });
    (numbered.collect(), lacking)
}

/// Refuses the user's rules that a quick search refutes. One that states no denormal modes is given
/// all those in which it holds.
pub fn vet(rules: &mut RuleSet, sources: &Sources) -> Result<(), Vec<Diagnostic>> {
    let prover = Prover { effort: Effort::QUICK, ..Prover::new(rules) };
    let own = rules.rules.iter_enumerated().filter(|(_, rule)| !is_built_in(rule, sources));
    let vet_one = |(id, rule): (_, &Rule)| match prover.verdict(rule).standing() {
        Standing::Refuted => Err(prover.finding(id).diagnostic(prover.rules, sources)),
        _ => Ok((id, rule.denormals.unwrap_or_else(|| prover.widest_denormals(rule)))),
    };
    let outcomes: Vec<_> = own.collect_vec().into_par_iter().map(vet_one).collect();
    let (accepted, refusals): (Vec<_>, Vec<_>) = outcomes.into_iter().partition_result();
    for (id, denormals) in accepted {
        rules.rules[id].denormals = Some(denormals);
    }
    let refusals = refusals.into_iter().flatten().unique_by(|refusal| refusal.span).collect_vec();
    if refusals.is_empty() { Ok(()) } else { Err(refusals) }
}
