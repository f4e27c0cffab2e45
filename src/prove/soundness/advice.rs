//! Finds the fewest flags that would mend a refuted rule, and the flags that a sound one can spare.
//!
//! Each guess is a changed copy of the rule, which must then be proved or licensed.

use itertools::Itertools;

use super::claim::VALUE_FLAGS;
use super::{Counterexample, Prover};
use crate::float::Flags;
use crate::lang::{Pattern, PatternKind, Rule, RuleKind};
use crate::source::{Span, Symbol};

/// How many changed rules are tried for one refuted rule.
const MAX_GUESSES: usize = 300;

/// Flags on one instruction of a rule.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Placed {
    pub flags: Flags,
    pub op: Symbol,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    /// Ask for a flag.
    Require(Placed),
    /// Do not write a flag on a new instruction.
    Omit(Placed),
    /// Keep new instructions from inheriting a flag.
    Drop(Flags),
}

/// The instructions of a pattern, with the flags that are written on them.
fn instructions<'a>(
    prover: &'a Prover,
    pattern: &'a Pattern,
) -> impl Iterator<Item = (Placed, bool)> + 'a {
    pattern.walk().filter_map(|pattern| {
        let application = pattern.application()?;
        let op = &prover.rules.ops[application.op];
        let takes_flags = op.meaning.as_ref().is_some_and(|meaning| !meaning.terms().is_empty());
        let placed = Placed { flags: application.flags, op: op.name, span: pattern.span };
        takes_flags.then_some((placed, op.arithmetic))
    })
}

fn changed(rule: &Rule, changes: &[Change]) -> Rule {
    let mut rule = rule.clone();
    for &change in changes {
        let (placed, is_set) = match change {
            Change::Require(placed) => (placed, true),
            Change::Omit(placed) => (placed, false),
            Change::Drop(flags) => {
                rule.drops |= flags;
                continue;
            }
        };
        let others = rule.others.as_mut().map(|others| &mut others.replacement);
        for side in [&mut rule.left, &mut rule.right].into_iter().chain(others) {
            side.each_mut(&mut |pattern| match &mut pattern.kind {
                PatternKind::Apply(it) if pattern.span == placed.span => {
                    it.flags.set(placed.flags, is_set)
                }
                _ => {}
            });
        }
    }
    rule
}

/// The smallest sets of changes that make the rule hold. A licence is offered only if nothing
/// else will do, since it asks for more.
pub fn mends(prover: &Prover, rule: &Rule, refutation: &Counterexample) -> Vec<Vec<Change>> {
    let is_equality = rule.kind == RuleKind::Equality;
    let new = || rule.results().flat_map(|side| instructions(prover, side));
    let matched =
        instructions(prover, &rule.left).chain(new().filter(|_| is_equality)).collect_vec();
    let each =
        |placed: Placed, flags: Flags| flags.iter().map(move |flags| Placed { flags, ..placed });
    let promises = Flags::NSZ | Flags::NNAN | Flags::NINF;
    let inheritable = if refutation.ty.format().is_some() { promises } else { VALUE_FLAGS };
    let steps =
        (matched.iter().flat_map(|&(it, _)| each(it, promises - it.flags)).map(Change::Require))
            .chain((inheritable - rule.drops).iter().map(Change::Drop))
            .chain(new().flat_map(|(it, _)| each(it, it.flags & VALUE_FLAGS)).map(Change::Omit))
            .collect_vec();
    let licences = [Flags::CONTRACT, Flags::ARCP, Flags::AFN, Flags::REASSOC].into_iter();
    let licences = licences.chain([Flags::CONTRACT, Flags::ARCP].map(|flag| flag | Flags::REASSOC));
    let licences = licences.map(|flags| {
        let lacking = matched
            .iter()
            .filter(|(it, is_arithmetic)| *is_arithmetic && !it.flags.contains(flags));
        vec![
            lacking
                .map(|(it, _)| Change::Require(Placed { flags: flags - it.flags, ..*it }))
                .collect(),
        ]
    });
    let of_size = |size| steps.iter().copied().combinations(size).take(MAX_GUESSES).collect_vec();
    let rounds = [1, 2].map(of_size).into_iter().chain(licences).chain([of_size(3)]);
    let working = rounds.map(|guesses| {
        guesses.into_iter().filter(|changes| prover.holds(&changed(rule, changes))).collect_vec()
    });
    working.into_iter().find(|mends| !mends.is_empty()).unwrap_or_default()
}

/// Flags that the rule asks for and, all together, holds without.
pub fn needless(prover: &Prover, rule: &Rule) -> Vec<Placed> {
    let written = instructions(prover, &rule.left).map(|(placed, _)| placed);
    let single =
        written.flat_map(|placed| placed.flags.iter().map(move |flags| Placed { flags, ..placed }));
    let (mut lighter, mut found) = (rule.clone(), Vec::new());
    for placed in single.collect_vec() {
        let on_right =
            instructions(prover, &rule.right).map(|(it, _)| Placed { flags: placed.flags, ..it });
        // A flag that is only passed on to the right side is not needed either.
        let without = changed(&lighter, &on_right.chain([placed]).map(Change::Omit).collect_vec());
        if prover.holds(&without) {
            lighter = without;
            found.push(placed);
        }
    }
    found
}
