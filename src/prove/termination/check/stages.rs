//! Checks a proof about guarded rules, against systems translated afresh from those rules.

use super::{Change, Flaw};
use crate::prove::termination::model::{Case, Cases, Translation};
use crate::prove::termination::proof::{Method, RulesProof, Stage};

/// Checks that the proof leaves no instance in any case.
pub fn rules_proof(cases: &Cases, proof: &RulesProof) -> Result<(), Flaw> {
    let left = run(cases, cases.instances.indices().collect(), &proof.common)?;
    let (largest, mut proofs) = (cases.largest(&left), proof.cases.iter());
    for (case, _) in largest {
        if let Some(&instance) = run(cases, case, proofs.next().map_or(&[], Vec::as_slice))?.first()
        {
            return Err(Flaw::Remains(
                cases.rules.rules[cases.instances[instance].rule].name.to_string(),
            ));
        }
    }
    proofs.next().map_or(Ok(()), |_| Err(Flaw::Inapplicable))
}

fn run(cases: &Cases, case: Case, stages: &[Stage]) -> Result<Case, Flaw> {
    stages.iter().try_fold(case, |case, stage| {
        let translation =
            Translation::new(cases, &case, stage.precision).map_err(|_| Flaw::TooLarge)?;
        instances_left(&translation, &stage.method)
    })
}

/// The instances that may still fire for ever. One cannot if each of its firings makes a tree
/// smaller, while nothing makes any tree larger.
pub fn instances_left(translation: &Translation, method: &Method) -> Result<Case, Flaw> {
    let system = &translation.system;
    let left = match method {
        Method::Whole(steps) => super::proof(system, steps).map(|()| Case::new())?,
        Method::Order(order) => {
            let changes = super::monotone_changes(order, &system.signature, &system.rules)?;
            let stays = |rules: &[usize]| rules.iter().any(|&rule| changes[rule] != Change::Falls);
            translation
                .firings
                .iter()
                .filter(|(_, rules)| stays(rules))
                .map(|(&id, _)| id)
                .collect()
        }
    };
    if left.len() < translation.firings.len() { Ok(left) } else { Err(Flaw::NoProgress) }
}
