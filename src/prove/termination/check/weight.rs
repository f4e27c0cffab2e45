//! The weight of a term, as an exact function of the weights of its variables.

use std::collections::BTreeMap;

use super::Flaw;
use crate::prove::termination::proof::Maximum;

/// The most alternatives that one maximum may have.
const WIDEST: usize = 4096;

/// A constant plus multiples of unknown natural numbers. No factor is 0.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
struct Sum {
    constant: i64,
    factors: BTreeMap<usize, i64>,
}

impl Sum {
    fn exceeds(&self, other: &Sum, margin: i64) -> bool {
        self.constant.saturating_sub(margin) >= other.constant
            && other
                .factors
                .iter()
                .all(|(x, factor)| self.factors.get(x).is_some_and(|own| own >= factor))
    }

    fn plus(&self, times: i64, other: &Sum) -> Option<Sum> {
        let mut sum = self.clone();
        sum.constant = sum.constant.checked_add(other.constant.checked_mul(times)?)?;
        for (&unknown, factor) in &other.factors {
            let own = sum.factors.entry(unknown).or_default();
            *own = own.checked_add(factor.checked_mul(times)?)?;
        }
        Some(sum)
    }
}

/// For each component, the sums whose maximum it is.
#[derive(Clone, Debug)]
pub struct Weight(Vec<Vec<Sum>>);

impl Weight {
    pub fn of_variable(variable: usize, dimension: usize) -> Weight {
        let unknown = |row| Sum { constant: 0, factors: [(variable * dimension + row, 1)].into() };
        Weight((0..dimension).map(|row| vec![unknown(row)]).collect())
    }

    pub fn of_application(function: &[Maximum], operands: &[Weight]) -> Result<Weight, Flaw> {
        let component = |maximum: &Maximum| {
            let mut result = vec![Sum::default()];
            for linear in maximum {
                let mut sums = vec![Sum { constant: linear.constant.into(), ..Sum::default() }];
                let inputs = operands.iter().flat_map(|operand| &operand.0);
                for (&factor, input) in
                    linear.factors.iter().zip(inputs).filter(|(factor, _)| **factor > 0)
                {
                    let mut next = Vec::new();
                    for (sum, choice) in itertools::iproduct!(&sums, input) {
                        include(&mut next, sum.plus(factor.into(), choice)?)?;
                    }
                    sums = next;
                }
                sums.into_iter().try_for_each(|sum| include(&mut result, sum))?;
            }
            Some(result)
        };
        function.iter().map(component).collect::<Option<_>>().map(Weight).ok_or(Flaw::TooLarge)
    }

    pub fn at_least(&self, other: &Weight) -> bool {
        self.0.iter().zip(&other.0).all(|(own, others)| covers(own, others, 0))
    }

    pub fn above(&self, other: &Weight) -> bool {
        let first = self.0.first().zip(other.0.first());
        first.is_some_and(|(own, others)| covers(own, others, 1)) && self.at_least(other)
    }
}

fn covers(own: &[Sum], others: &[Sum], margin: i64) -> bool {
    others.iter().all(|other| own.iter().any(|sum| sum.exceeds(other, margin)))
}

/// Adds an alternative to a maximum, keeping only those that can be the greatest.
fn include(maximum: &mut Vec<Sum>, new: Sum) -> Option<()> {
    if !maximum.iter().any(|old| old.exceeds(&new, 0)) {
        maximum.retain(|old| !new.exceeds(old, 0));
        maximum.push(new);
    }
    (maximum.len() <= WIDEST).then_some(())
}
