//! Weighted MaxSAT by unsatisfiable cores (the OLL algorithm).
//!
//! Assume that no penalty is paid. If that is impossible, the solver names a core of penalties of
//! which one must be: the bound rises by the least weight among them, and a new penalty stands for
//! paying a second. When the assumptions hold at last, the model meets the bound and is optimal.

use std::cell::Cell;

use batsat::{Callbacks, Lit, SolverInterface, lbool};

/// The search ran out of work before it had an answer.
pub struct OutOfWork;

/// Stops the solver after a number of polls, which it makes between decisions.
struct Budget(Cell<u64>);

impl Callbacks for Budget {
    fn stop(&self) -> bool {
        self.0.set(self.0.get().saturating_sub(1));
        self.0.get() == 0
    }
}

/// A literal that costs its weight when true.
#[derive(Clone)]
pub struct Penalty {
    literal: Lit,
    weight: u64,
    /// If it stands for "at least `k` of a core", the literals for more than that, the next last.
    rest: Vec<Lit>,
}

impl Penalty {
    pub fn new(literal: Lit, weight: u64) -> Penalty {
        Penalty { literal, weight, rest: Vec::new() }
    }
}

pub struct MaxSat {
    solver: batsat::Solver<Budget>,
}

impl MaxSat {
    pub fn new(work: u64) -> MaxSat {
        MaxSat { solver: batsat::Solver::new(Default::default(), Budget(Cell::new(work))) }
    }

    pub fn literal(&mut self) -> Lit {
        Lit::new(self.solver.new_var(lbool::FALSE, true), true)
    }

    pub fn clause(&mut self, literals: impl IntoIterator<Item = Lit>) {
        self.solver.add_clause_reuse(&mut literals.into_iter().collect());
    }

    pub fn is_satisfiable(&mut self, assumptions: &[Lit]) -> Result<bool, OutOfWork> {
        let answer = self.solver.solve_limited(assumptions);
        if answer == lbool::UNDEF { Err(OutOfWork) } else { Ok(answer == lbool::TRUE) }
    }

    /// Its value in the last model.
    pub fn holds(&self, literal: Lit) -> bool {
        self.solver.value_lit(literal) == lbool::TRUE
    }

    /// Leaves only the models whose penalties are least. The clauses must have a model.
    pub fn minimise(&mut self, mut penalties: Vec<Penalty>) -> Result<(), OutOfWork> {
        // Penalties for cores wait until no disjoint core is left, which keeps cores small.
        let mut waiting: Vec<Penalty> = Vec::new();
        loop {
            penalties.retain(|penalty| penalty.weight > 0);
            let assumptions: Vec<Lit> = penalties.iter().map(|penalty| !penalty.literal).collect();
            if self.is_satisfiable(&assumptions)? {
                if waiting.is_empty() {
                    assumptions.into_iter().for_each(|literal| self.clause([literal]));
                    return Ok(());
                }
                for new in waiting.drain(..) {
                    match penalties.iter_mut().find(|old| old.literal == new.literal) {
                        Some(old) => old.weight += new.weight,
                        None => penalties.push(new),
                    }
                }
                continue;
            }
            let core = self.small_core()?;
            let members = || penalties.iter().filter(|penalty| core.contains(&penalty.literal));
            let weight = members().map(|penalty| penalty.weight).min().ok_or(OutOfWork)?;
            for penalty in penalties.iter_mut().filter(|penalty| core.contains(&penalty.literal)) {
                penalty.weight -= weight;
                let mut rest = penalty.rest.clone();
                waiting.extend(rest.pop().map(|literal| Penalty { literal, weight, rest }));
            }
            let mut rest = self.count(&core);
            rest.reverse();
            self.clause(rest.pop());
            waiting.extend(rest.pop().map(|literal| Penalty { literal, weight, rest }));
        }
    }

    /// The penalties of the last core, without those that it does not need.
    fn small_core(&mut self) -> Result<Vec<Lit>, OutOfWork> {
        let mut core = self.solver.unsat_core().to_vec();
        let mut needed = 0;
        while needed < core.len() && core.len() > 1 {
            let others = core.iter().enumerate().filter(|&(index, _)| index != needed);
            let assumptions: Vec<Lit> = others.map(|(_, &literal)| !literal).collect();
            if self.is_satisfiable(&assumptions)? {
                needed += 1;
            } else {
                core.retain(|literal| self.solver.unsat_core().contains(literal));
            }
        }
        Ok(core)
    }

    /// Literals of which the one at index `k` is true if more than `k` of the inputs are.
    fn count(&mut self, inputs: &[Lit]) -> Vec<Lit> {
        if inputs.len() == 1 {
            return inputs.to_vec();
        }
        let (left, right) = inputs.split_at(inputs.len() / 2);
        let (left, right) = (self.count(left), self.count(right));
        let sums: Vec<Lit> = inputs.iter().map(|_| self.literal()).collect();
        for (i, j) in itertools::iproduct!(0..=left.len(), 0..=right.len()).skip(1) {
            let at_least = |counts: &[Lit], n: usize| n.checked_sub(1).map(|k| !counts[k]);
            self.clause(
                [at_least(&left, i), at_least(&right, j), Some(sums[i + j - 1])]
                    .into_iter()
                    .flatten(),
            );
        }
        sums
    }
}
