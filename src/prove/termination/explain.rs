//! Proofs and loops in words.

use itertools::Itertools;

use super::check;
use super::model::{Case, Cases, Precision, Translation};
use super::proof::{
    Linear, Loop, Maximum, Method, Move, Order, PairStep, PathRole, RulesProof, Stage, Step,
};
use super::trs::System;
use crate::lang::RuleId;

/// For each stage of a proof that has been checked: which rules it removes, and why.
pub fn rules_proof(cases: &Cases, proof: &RulesProof) -> Vec<String> {
    let mut left: Case = cases.instances.indices().collect();
    let mut lines = stages(cases, &mut left, &proof.common);
    for (number, ((mut case, ids), own)) in
        cases.largest(&left).into_iter().zip(&proof.cases).enumerate()
    {
        let groups =
            cases.settings.iter().filter(|it| ids.contains(&it.case)).map(|it| it.cpus).unique();
        let cpus = cases.cpu_names(groups.flat_map(|group| &cases.cpus[group]).collect());
        let indent = if proof.cases.len() > 1 { "  " } else { "" };
        lines.extend(
            (proof.cases.len() > 1).then(|| {
                format!("case {} of {}, as on {}:", number + 1, proof.cases.len(), cpus[0])
            }),
        );
        lines.extend(
            stages(cases, &mut case, own).into_iter().map(|line| format!("{indent}{line}")),
        );
    }
    lines
}

fn stages(cases: &Cases, left: &mut Case, stages: &[Stage]) -> Vec<String> {
    let describe = |stage: &Stage| {
        let translation = Translation::new(cases, left, stage.precision).ok()?;
        let before =
            std::mem::replace(left, check::instances_left(&translation, &stage.method).ok()?);
        let staying = cases.rules_of(left.iter().copied());
        let name = |id: RuleId| {
            format!(
                "{}{}",
                cases.rules.rules[id].name,
                if staying.contains(&id) { " (in part)" } else { "" }
            )
        };
        let removed =
            cases.rules_of(before.into_iter().filter(|it| left.binary_search(it).is_err()));
        let reason = match &stage.method {
            Method::Order(it) => vec![format!("each step lowers {}", order(it))],
            Method::Whole(steps) => proof(steps),
        };
        let guards = if stage.precision == Precision::Guards { ", by their guards" } else { "" };
        let heading = format!("{}{guards}:", removed.into_iter().map(name).unique().join(", "));
        Some([heading].into_iter().chain(reason.into_iter().map(|line| format!("  {line}"))))
    };
    stages.iter().map_while(describe).flatten().collect()
}

/// A line for each step.
pub fn proof(steps: &[Step]) -> Vec<String> {
    let pair_step = |step: &PairStep| match step {
        PairStep::Order(it) => format!("calls lower {}", order(it)),
        PairStep::Subterm(choice) => {
            format!(
                "calls take apart {}",
                choice
                    .iter()
                    .map(|(name, place)| format!("operand {} of {name}", place + 1))
                    .join(", ")
            )
        }
    };
    let describe = |step: &Step| match step {
        Step::RemoveRules(it) => vec![format!("some rules lower {}", order(it))],
        Step::Uncurry(name) => vec![format!("applications of {name} are flattened")],
        Step::Pairs(steps) if steps.is_empty() => {
            vec!["no rule can lead back to itself".to_owned()]
        }
        Step::Pairs(steps) => steps.iter().map(pair_step).collect(),
    };
    steps.iter().flat_map(describe).collect()
}

/// Leaves out each symbol that just adds up its operands, or is a constant of weight 0.
fn order(order: &Order) -> String {
    let is_plain = |function: &[Maximum]| matches!(function, [only] if matches!(&only[..], [sum] if sum.constant == 0 && sum.factors.iter().all(|&it| it == 1)));
    let weights =
        order.weights.iter().filter(|(_, function)| !is_plain(function)).map(|(name, function)| {
            let components = function.iter().map(|it| maximum(it, order.dimension)).join(",");
            if order.dimension > 1 {
                format!("{name} = ({components})")
            } else {
                format!("{name} = {components}")
            }
        });
    let weights = (order.dimension > 0).then(|| format!("the weight [{}]", weights.format(", ")));
    let ranked = order.path.iter().filter_map(|(name, role)| match role {
        PathRole::Compare { precedence, .. } => Some((std::cmp::Reverse(precedence), name)),
        PathRole::Operand(_) => None,
    });
    let levels = ranked.sorted().chunk_by(|(precedence, _)| *precedence);
    let mut levels = levels.into_iter().map(|(_, level)| level.map(|(_, name)| name).join(" = "));
    let path = (!order.path.is_empty()).then(|| format!("the path order [{}]", levels.join(" > ")));
    weights.into_iter().chain(path).join(", or else ")
}

fn maximum(maximum: &Maximum, dimension: usize) -> String {
    let sums = maximum.iter().map(|it| linear(it, dimension)).join(",");
    if maximum.len() > 1 { format!("max({sums})") } else { sums }
}

/// Operands are `x1`, `x2` and so on, with primes for their further components.
fn linear(linear: &Linear, dimension: usize) -> String {
    let terms = linear.factors.iter().enumerate().filter(|(_, factor)| **factor > 0).map(
        |(column, &factor)| {
            let unknown = format!("x{}{}", column / dimension + 1, "'".repeat(column % dimension));
            if factor == 1 { unknown } else { format!("{factor}*{unknown}") }
        },
    );
    match (terms.format("+").to_string(), linear.constant) {
        (terms, constant) if terms.is_empty() => constant.max(0).to_string(),
        (terms, 0) => terms,
        (terms, constant) => format!("{terms}{constant:+}"),
    }
}

/// The terms of a loop that has been checked, each with the move that leads to it.
pub fn loop_steps(
    system: &System,
    witness: &Loop,
    rule_name: impl Fn(usize) -> String,
) -> Vec<String> {
    let terms = check::replay(system, witness).unwrap_or_default();
    let lines = witness.moves.iter().zip(&terms).filter_map(|(step, term)| {
        let term = system.signature.show(term.term());
        match step {
            Move::Rewrite { rule, .. } => Some(format!("=> {term}  by {}", rule_name(*rule))),
            Move::Enter(position) => (!position.is_empty()).then(|| format!("which holds {term}")),
        }
    });
    let start = system.signature.show(witness.start.term());
    [start]
        .into_iter()
        .chain(lines)
        .chain(["and that is an instance of the first term".to_owned()])
        .collect()
}
