//! Tells when "two users of these kinds share this literal" is, in the end, a fact about its value.
//!
//! Suppose that no rule gives any literal more such users than it had. Only finitely many literals
//! start with any, so after finitely many steps no count changes again. An endless run has an
//! endless tail in which the test is as fixed as `$k < 0`. There, an instruction that reads a shared
//! literal can be given a symbol of its own.

use super::cases::Instance;
use super::guards::{Fact, Kind};
use crate::lang::{Application, Binds, Pattern, PatternKind, Rule, RuleSet, VarId};

/// The first kinds of user that a guard counts, and whose number no instance can raise.
pub fn settled<'a>(rules: &RuleSet, instances: &[&'a Instance]) -> Option<&'a [Kind]> {
    let clauses = || {
        instances.iter().flat_map(|&it| {
            it.conditions.clauses.iter().map(|clause| (&rules.rules[it.rule], clause))
        })
    };
    let mut counted = clauses()
        .flat_map(|(_, clause)| clause)
        .filter_map(|fact| if let Fact::Shared(_, kinds) = fact { Some(&kinds[..]) } else { None });
    counted.find(|kinds| clauses().all(|(rule, clause)| never_rises(rule, clause, kinds)))
}

/// Whether an operand is a literal that users of these kinds share, if the clause tells.
pub fn is_shared(operand: &Pattern, clause: &[Fact], kinds: &[Kind]) -> Option<bool> {
    let is_literal = matches!(operand.kind, PatternKind::Variable(_, Binds::Literal));
    let said = clause.iter().find_map(|fact| match fact {
        Fact::Shared(own, counted)
            if is_literal && Some(*own) == variable(operand) && counted == kinds =>
        {
            Some(true)
        }
        Fact::OneUse(own) if Some(*own) == variable(operand) => Some(false),
        _ => None,
    });
    if may_be_literal(operand, clause) { said } else { Some(false) }
}

/// Whether firing under `clause` leaves every literal with at most as many users of these kinds.
fn never_rises(rule: &Rule, clause: &[Fact], kinds: &[Kind]) -> bool {
    // Replacing an instruction by a leaf could hand a literal to all its users.
    if rule.right.application().is_none() || rule.others.is_some() {
        return false;
    }
    let counts = |it: &&Application| kinds.contains(&Kind::Op(it.op));
    let mut leaving: Vec<_> = removed(rule, clause).into_iter().filter(counts).collect();
    rule.right.walk().filter_map(Pattern::application).filter(counts).all(|new| {
        let literals: Vec<_> =
            new.operands.iter().filter(|it| may_be_literal(it, clause)).collect();
        let reads = |old: &Application, wanted: VarId| {
            old.operands.iter().any(|it| variable(it) == Some(wanted))
        };
        let read_them = |old: &&Application| {
            literals.iter().all(|it| variable(it).is_some_and(|it| reads(old, it)))
        };
        literals.is_empty()
            || leaving.iter().position(read_them).map(|old| leaving.swap_remove(old)).is_some()
    })
}

/// The matched instructions that are sure to be gone afterwards.
fn removed<'r>(rule: &'r Rule, clause: &[Fact]) -> Vec<&'r Application> {
    let is_kept = |it: &Application| {
        it.name.is_some_and(|name| rule.right.walk().any(|it| variable(it) == Some(name)))
    };
    let mut found = Vec::from_iter(rule.left.application().filter(|it| !is_kept(it)));
    let mut next = 0;
    while let Some(&user) = found.get(next) {
        let has_one_use =
            |it: &&Application| it.name.is_some_and(|name| clause.contains(&Fact::OneUse(name)));
        found.extend(
            user.operands
                .iter()
                .filter_map(Pattern::application)
                .filter(has_one_use)
                .filter(|it| !is_kept(it)),
        );
        next += 1;
    }
    found
}

pub fn variable(pattern: &Pattern) -> Option<VarId> {
    if let PatternKind::Variable(variable, _) = pattern.kind { Some(variable) } else { None }
}

fn may_be_literal(pattern: &Pattern, clause: &[Fact]) -> bool {
    let rules_out = |fact: &Fact| matches!(fact, Fact::Is(own, kinds) if Some(*own) == variable(pattern) && !kinds.contains(&Kind::Literal));
    pattern.application().is_none() && !clause.iter().any(rules_out)
}
