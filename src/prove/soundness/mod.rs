//! Shows that a rule's right side gives nothing that its left side could not, or finds inputs where
//! it does.
//!
//! A proof is a case split over symbols, and covers every lane count, cpu and inherited flag at
//! once. A failed proof refutes nothing: a counterexample comes only from a search with real floats.
//! `docs/design/soundness.md` gives the argument, and what is trusted.

mod advice;
mod algebra;
mod claim;
mod evaluate;
mod guard;
mod licence;
mod proof;
mod report;
mod search;
mod smtlib;
mod symbolic;

use itertools::Itertools;
use rayon::prelude::*;

pub use advice::{Change, Placed};
pub use claim::Direction;
pub use report::{Report, Standing};
pub use search::Counterexample;
pub use smtlib::SmtQuery;

use crate::float::{DenormalSet, Flags, NszReading};
use crate::ir::Element;
use crate::lang::{Builtin, ExprKind, Pattern, Query, Rule, RuleId, RuleSet};
use crate::prove::Cancel;
use crate::source::Symbol;
use claim::{Claim, claims, mentioned};
use proof::{Attempt, Budget};

#[derive(Clone, Debug, PartialEq)]
pub enum Verdict {
    Proved,
    /// It rounds differently, by leave of these flags.
    Licensed(Flags),
    Assumed(Assumption),
    Unknown(Doubt),
    Refuted(Box<Counterexample>),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Assumption {
    /// The reason that the rule's author gives.
    Stated(String),
    /// It uses this operator, which has no `means:`.
    NoMeaning(Symbol),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Doubt {
    /// A case is open, and no input was found that breaks the rule.
    Open,
    /// The same, and the guard calls this definition, which has no body.
    Opaque(Symbol),
    TooLarge,
    Cancelled,
    /// The guard is false at every type and cpu that was tried.
    NeverFires,
    /// The right side has these licences and the left side does not.
    Gains(Flags),
}

impl Verdict {
    /// Whether the rule is proved or licensed.
    pub fn is_shown(&self) -> bool {
        matches!(self, Verdict::Proved | Verdict::Licensed(_))
    }
}

/// All that is learned about one rule.
#[derive(Clone, Debug, PartialEq)]
pub struct Finding {
    pub rule: RuleId,
    pub verdict: Verdict,
    /// It was shown under the chosen reading of `nsz`, and could not be under the other.
    pub needs_reading: Option<NszReading>,
    /// For a refuted rule, the smallest ways to make it hold.
    pub mends: Vec<Vec<Change>>,
    /// For a proved or licensed rule, the flags that it asks for without need.
    pub needless: Vec<Placed>,
}

/// How much work one rule may take.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Effort {
    pub cases: usize,
    /// How many inputs are tried at each of a few types.
    pub trials: usize,
}

impl Effort {
    pub const FULL: Effort = Effort { cases: 1_000_000, trials: 20_000 };
    pub const QUICK: Effort = Effort { cases: 30_000, trials: 4_000 };
}

/// How many of a rule's open claims are searched for a counterexample.
const MAX_SEARCHES: usize = 6;

#[derive(Clone, Copy, Debug)]
pub struct Prover<'a> {
    pub rules: &'a RuleSet,
    /// The modes in which to check a rule that states none.
    pub denormals: DenormalSet,
    /// Absent for both readings.
    pub nsz: Option<NszReading>,
    pub effort: Effort,
    pub cancel: Option<&'a Cancel>,
}

impl<'a> Prover<'a> {
    /// For IEEE denormals and the default reading of `nsz`.
    pub fn new(rules: &'a RuleSet) -> Self {
        let nsz = Some(NszReading::default());
        Prover { rules, denormals: DenormalSet::IEEE, nsz, effort: Effort::FULL, cancel: None }
    }

    /// Checks the rules that pass the test, in parallel.
    pub fn findings(&self, is_wanted: impl Fn(&Rule) -> bool) -> Vec<Finding> {
        let wanted = self.rules.rules.iter_enumerated().filter(|(_, rule)| is_wanted(rule));
        wanted.collect_vec().into_par_iter().map(|(id, _)| self.finding(id)).collect()
    }

    /// The most denormal modes in which a rule that states none can be applied.
    pub fn widest_denormals(&self, rule: &Rule) -> DenormalSet {
        let is_unconstrained = matches!(self.assumption(rule), Some(Assumption::NoMeaning(_)));
        let flushing = [DenormalSet::all(), DenormalSet::PRESERVE_SIGN, DenormalSet::POSITIVE_ZERO];
        let holds = |&denormals: &DenormalSet| {
            is_unconstrained || Prover { denormals, ..*self }.holds(rule)
        };
        flushing
            .map(|it| it | DenormalSet::IEEE)
            .into_iter()
            .find(holds)
            .unwrap_or(DenormalSet::IEEE)
    }

    fn budget(&self) -> Budget<'a> {
        Budget { cases: self.effort.cases, cancel: self.cancel }
    }

    pub fn finding(&self, id: RuleId) -> Finding {
        let rule = &self.rules.rules[id];
        let both = Prover { nsz: None, ..*self };
        let in_both = both.decide(rule, 0);
        let prover = if in_both.is_shown() { both } else { *self };
        let verdict = if in_both.is_shown() { in_both } else { self.verdict(rule) };
        let quick = Prover { effort: Effort::QUICK, ..prover };
        Finding {
            rule: id,
            needs_reading: prover.nsz.filter(|_| verdict.is_shown()),
            mends: if let Verdict::Refuted(it) = &verdict {
                advice::mends(&quick, rule, it)
            } else {
                Vec::new()
            },
            needless: if verdict.is_shown() { advice::needless(&quick, rule) } else { Vec::new() },
            verdict,
        }
    }

    pub fn verdict(&self, rule: &Rule) -> Verdict {
        self.decide(rule, MAX_SEARCHES)
    }

    /// Whether the rule is proved or licensed. This does not look for a counterexample.
    pub fn holds(&self, rule: &Rule) -> bool {
        self.decide(rule, 0).is_shown()
    }

    fn decide(&self, rule: &Rule, mut searches: usize) -> Verdict {
        if let Some(assumption) = self.assumption(rule) {
            return Verdict::Assumed(assumption);
        }
        // Most guards only say where a rule pays. Without one there are far fewer claims.
        if rule.guard.is_some() && !bears_on_values(self.rules, rule) {
            let verdict = self.decide(&Rule { guard: None, ..rule.clone() }, 0);
            if verdict.is_shown() {
                return verdict;
            }
        }
        let Some(claims) =
            claims(self.rules, rule, rule.denormals.unwrap_or(self.denormals), self.nsz)
        else {
            return Verdict::Unknown(Doubt::TooLarge);
        };
        let mut doubt = claims.is_empty().then_some(Doubt::NeverFires);
        let (mut licences, mut general, mut budget) = (Flags::empty(), Vec::new(), self.budget());
        for claim in &claims {
            let family = family(claim);
            if family.is_some() && general.contains(&family) {
                continue;
            }
            match show(claim, &mut budget) {
                Ok((flags, is_general)) => {
                    licences |= flags;
                    general.extend(is_general.then_some(family));
                }
                Err(reason) if searches == 0 || reason == Doubt::Cancelled => {
                    return Verdict::Unknown(doubt.unwrap_or(reason));
                }
                Err(reason) => {
                    if let Some(found) =
                        search::search(claim, &licence::loosened(claim), self.effort.trials)
                    {
                        return Verdict::Refuted(Box::new(found));
                    }
                    searches -= 1;
                    doubt.get_or_insert(reason);
                }
            }
        }
        let shown = if licences.is_empty() { Verdict::Proved } else { Verdict::Licensed(licences) };
        doubt.map_or(shown, Verdict::Unknown)
    }

    fn assumption(&self, rule: &Rule) -> Option<Assumption> {
        let patterns = [&rule.left].into_iter().chain(rule.results()).flat_map(Pattern::walk);
        let mut ops = patterns.filter_map(Pattern::application).map(|it| &self.rules.ops[it.op]);
        let meaningless =
            ops.find(|op| op.meaning.is_none()).map(|op| Assumption::NoMeaning(op.name));
        rule.assumed.clone().map(Assumption::Stated).or(meaningless)
    }
}

/// Whether the guard asks about constants, lanes or modes, so that the rule is likely to need it.
fn bears_on_values(rules: &RuleSet, rule: &Rule) -> bool {
    let asks_mode = |query| matches!(query, Query::NszFreesResult | Query::FlushesDenormals);
    mentioned(rules, rule).into_iter().any(|expr| match expr.kind {
        ExprKind::Query(query, _) => asks_mode(query),
        ExprKind::Builtin(builtin, _) => !matches!(builtin, Builtin::Bits | Builtin::Element),
        _ => false,
    })
}

/// What claims have in common if they differ only in their one float format.
fn family<'c>(claim: &'c Claim) -> Option<impl PartialEq + 'c> {
    let format = Element::Float(claim.only_format()?);
    let others = claim.elements.iter().map(|&element| (element != format).then_some(element));
    Some((&claim.form, &claim.lanes, others.collect_vec()))
}

/// The licences that a claim needs, and whether the argument holds for every float format.
fn show(claim: &Claim, budget: &mut Budget) -> Result<(Flags, bool), Doubt> {
    let gained = licence::gained(claim);
    let is_too_wide = |it: &Pattern| matches!(claim.element(it.shape), Element::Int(65..));
    if !gained.is_empty() {
        return Err(Doubt::Gains(gained));
    } else if claim.patterns().any(is_too_wide) {
        return Err(Doubt::TooLarge);
    }
    if claim.is_renaming() {
        return Ok((Flags::empty(), true));
    }
    let exact = proof::attempt(claim, &[], budget);
    if let Attempt::Proved { is_general } = exact {
        return Ok((Flags::empty(), is_general));
    }
    let products = licence::contractible(claim);
    if !products.is_empty()
        && let Attempt::Proved { is_general } = proof::attempt(claim, &products, budget)
    {
        return Ok((Flags::CONTRACT, is_general));
    }
    let opaque = mentioned(claim.rules, claim.rule).into_iter().find_map(|expr| match expr.kind {
        ExprKind::Call(id, _) => Some(&claim.rules.definitions[id]).filter(|it| it.body.is_none()),
        _ => None,
    });
    licence::algebraic(claim).map(|flags| (flags, false)).ok_or(match (exact, opaque) {
        (Attempt::OutOfBudget, _) if budget.is_cancelled() => Doubt::Cancelled,
        (Attempt::OutOfBudget, _) => Doubt::TooLarge,
        (_, Some(definition)) => Doubt::Opaque(definition.name),
        _ => Doubt::Open,
    })
}
