//! Propositional constraints and small numbers, solved by SAT.
//!
//! Every gate is encoded in one direction: its literal implies the condition that it stands for.
//! Numbers are unary. A computed number is a bound, from below or from above, which is all that a
//! comparison needs and takes half the clauses.

use batsat::{Callbacks, ClauseKind, Solver, SolverInterface, SolverOpts, lbool};
use index_vec::IndexVec;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub use batsat::Lit;

use super::Budget;
use crate::prove::Cancel;
use crate::source::index;

index! { pub Number }

/// The least value. As a bound from below it says nothing; max-plus algebra uses it as its zero.
pub const BOTTOM: i32 = -3;

/// Which way a computed number may differ from the true one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Bound {
    Lower,
    Upper,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operation {
    Add,
    /// The first operand is not negative.
    Multiply,
    Max,
}

/// The values that a number can take, and a literal `value >= k` for each but the lowest.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Digits {
    low: i32,
    at_least: SmallVec<[Lit; 8]>,
}

struct Limit {
    conflicts_left: u64,
    cancel: Cancel,
}

impl Callbacks for Limit {
    fn on_new_clause(&mut self, _: &[Lit], kind: ClauseKind) {
        if matches!(kind, ClauseKind::Learnt) {
            self.conflicts_left = self.conflicts_left.saturating_sub(1);
        }
    }

    fn stop(&self) -> bool {
        self.conflicts_left == 0 || self.cancel.is_set()
    }
}

/// Why a search found nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Failure {
    /// There is nothing to find.
    Impossible,
    /// More effort might find something.
    GaveUp,
}

pub struct Circuit {
    solver: Solver<Limit>,
    pub truth: Lit,
    clause: Vec<Lit>,
    clause_count: u64,
    effort: u64,
    numbers: IndexVec<Number, Digits>,
    interned: FxHashMap<Digits, Number>,
    computed: FxHashMap<(Operation, Bound, Number, Number, i32), Number>,
}

impl Circuit {
    /// A circuit that gives up after about `effort` units of work.
    pub fn new(effort: u64, budget: &Budget) -> Circuit {
        let limit = Limit { conflicts_left: 0, cancel: budget.cancel.clone() };
        let mut solver = Solver::new(SolverOpts::default(), limit);
        let truth = Lit::new(solver.new_var_default(), true);
        solver.add_clause_reuse(&mut vec![truth]);
        let (numbers, interned, computed) = Default::default();
        Circuit {
            solver,
            truth,
            clause: Vec::new(),
            clause_count: 0,
            effort,
            numbers,
            interned,
            computed,
        }
    }

    /// Whether encoding has used up the effort, so that there is no use in going on.
    pub fn is_overgrown(&self) -> bool {
        self.clause_count * Self::WORK_PER_CLAUSE > self.effort || self.solver.cb().cancel.is_set()
    }

    const WORK_PER_CLAUSE: u64 = 4;

    pub fn fresh(&mut self) -> Lit {
        Lit::new(self.solver.new_var_default(), true)
    }

    /// Requires one of the literals.
    pub fn require(&mut self, literals: impl IntoIterator<Item = Lit>) {
        self.clause.clear();
        for literal in literals {
            if literal == self.truth {
                return;
            } else if literal != !self.truth {
                self.clause.push(literal);
            }
        }
        self.clause_count += 1;
        self.solver.add_clause_reuse(&mut self.clause);
    }

    pub fn require_at_most_one(&mut self, literals: &[Lit]) {
        for (index, &first) in literals.iter().enumerate() {
            literals[..index].iter().for_each(|&second| self.require([!first, !second]));
        }
    }

    /// A literal that implies each of the clauses.
    pub fn every<C: IntoIterator<Item = Lit>>(
        &mut self,
        clauses: impl IntoIterator<Item = C>,
    ) -> Lit {
        let mut open = SmallVec::<[SmallVec<[Lit; 4]>; 8]>::new();
        for clause in clauses {
            let clause: SmallVec<_> =
                clause.into_iter().filter(|&lit| lit != !self.truth).collect();
            if clause.is_empty() {
                return !self.truth;
            } else if !clause.contains(&self.truth) {
                open.push(clause);
            }
        }
        match open.as_slice() {
            [] => self.truth,
            [only] if only.len() == 1 => only[0],
            _ => {
                let gate = self.fresh();
                open.into_iter().for_each(|clause| self.require(clause.into_iter().chain([!gate])));
                gate
            }
        }
    }

    pub fn all(&mut self, literals: impl IntoIterator<Item = Lit>) -> Lit {
        self.every(literals.into_iter().map(|literal| [literal]))
    }

    pub fn any(&mut self, literals: impl IntoIterator<Item = Lit>) -> Lit {
        self.every([literals])
    }

    fn intern(&mut self, mut digits: Digits) -> Number {
        let certain = digits.at_least.iter().take_while(|&&lit| lit == self.truth).count();
        digits.low += digits.at_least.drain(..certain).len() as i32;
        while digits.at_least.last() == Some(&!self.truth) {
            digits.at_least.pop();
        }
        *self.interned.entry(digits).or_insert_with_key(|digits| self.numbers.push(digits.clone()))
    }

    pub fn constant(&mut self, value: i32) -> Number {
        self.intern(Digits { low: value, at_least: SmallVec::new() })
    }

    /// A number that can take each of the values, which ascend.
    pub fn unknown(&mut self, values: impl IntoIterator<Item = i32>) -> Number {
        let mut values = values.into_iter();
        let low = values.next().expect("a number has a value");
        let mut at_least = SmallVec::<[Lit; 8]>::new();
        for value in values {
            let digit = self.fresh();
            self.require([!digit, at_least.last().copied().unwrap_or(self.truth)]);
            at_least.resize((value - low) as usize, digit);
        }
        self.intern(Digits { low, at_least })
    }

    pub fn at_least(&self, number: Number, value: i32) -> Lit {
        let digits = &self.numbers[number];
        match usize::try_from(value - digits.low - 1) {
            Ok(index) => digits.at_least.get(index).copied().unwrap_or(!self.truth),
            Err(_) => self.truth,
        }
    }

    /// The values that a number can take, in ascending order.
    fn values(&self, number: Number) -> SmallVec<[i32; 12]> {
        let digits = &self.numbers[number];
        let range = digits.low..=digits.low + digits.at_least.len() as i32;
        range
            .filter(|&value| self.at_least(number, value) != self.at_least(number, value + 1))
            .collect()
    }

    /// A bound on `a operation b`. An upper bound of `top` says nothing, and lower ones stay below.
    pub fn compute(
        &mut self,
        operation: Operation,
        bound: Bound,
        a: Number,
        b: Number,
        top: i32,
    ) -> Number {
        let key = (operation, bound, a, b, top);
        if let Some(&number) = self.computed.get(&key) {
            return number;
        }
        let result = |x, y| evaluate(operation, bound, x, y, top);
        let (xs, ys) = (self.values(a), self.values(b));
        let number = match (xs.as_slice(), ys.as_slice()) {
            (&[x], _) => self.relabel(b, &ys, |y| result(x, y)),
            (_, &[y]) if operation != Operation::Multiply || y >= 0 => {
                self.relabel(a, &xs, |x| result(x, y))
            }
            _ => self.tabulate(bound, (a, &xs), (b, &ys), result),
        };
        self.computed.insert(key, number);
        number
    }

    /// A function of one number that never falls needs no clauses.
    fn relabel(&mut self, number: Number, values: &[i32], result: impl Fn(i32) -> i32) -> Number {
        let mut digits = Digits { low: result(values[0]), at_least: SmallVec::new() };
        for &value in values {
            digits
                .at_least
                .resize((result(value) - digits.low) as usize, self.at_least(number, value));
        }
        self.intern(digits)
    }

    /// `result` never falls with its second operand, but a product may with its first.
    fn tabulate(
        &mut self,
        bound: Bound,
        (a, xs): (Number, &[i32]),
        (b, ys): (Number, &[i32]),
        result: impl Fn(i32, i32) -> i32,
    ) -> Number {
        let table: SmallVec<[SmallVec<[i32; 12]>; 12]> =
            xs.iter().map(|&x| ys.iter().map(|&y| result(x, y)).collect()).collect();
        let mut values: Vec<i32> = table.iter().flatten().copied().collect();
        values.sort_unstable();
        values.dedup();
        let number = self.unknown(values);
        let rises = table
            .windows(2)
            .all(|rows| rows[0].iter().zip(&rows[1]).all(|(low, high)| low <= high));
        let step = if bound == Bound::Upper { -1 } else { 1 };
        for (i, j) in itertools::iproduct!(0..xs.len(), 0..ys.len()) {
            let value = table[i][j];
            let same = |i: usize, j: usize| table.get(i).and_then(|row| row.get(j)) == Some(&value);
            if same(i, j.wrapping_add_signed(step))
                || (rises && same(i.wrapping_add_signed(step), j))
            {
                continue;
            }
            let (below, above) = (!self.at_least(a, xs[i]), self.at_least(a, xs[i] + 1));
            let or_else = |literal| if rises { !self.truth } else { literal };
            self.require(match bound {
                Bound::Upper => {
                    [below, or_else(above), !self.at_least(b, ys[j]), self.at_least(number, value)]
                }
                Bound::Lower => [
                    above,
                    or_else(below),
                    self.at_least(b, ys[j] + 1),
                    !self.at_least(number, value + 1),
                ],
            });
        }
        number
    }

    /// Clauses which say that `a >= b + margin`, or that `b` is [`BOTTOM`].
    pub fn exceeds(&self, a: Number, b: Number, margin: i32) -> impl Iterator<Item = [Lit; 2]> {
        let values = self.values(b).into_iter().filter(|&value| value > BOTTOM);
        values.map(move |value| [!self.at_least(b, value), self.at_least(a, value + margin)])
    }

    pub fn solve(&mut self, budget: &mut Budget) -> Result<(), Failure> {
        budget.spend(self.clause_count * Self::WORK_PER_CLAUSE);
        let conflicts = self.solver.num_conflicts();
        if self.is_overgrown() {
            return Err(Failure::GaveUp);
        }
        // The solver can be stopped only by conflicts, whose price grows with the circuit.
        let work_per_conflict = 40 + 2 * u64::from(self.solver.num_vars()).isqrt();
        self.solver.cb_mut().conflicts_left = self.effort / work_per_conflict;
        let answer = self.solver.solve_limited(&[]);
        budget.spend((self.solver.num_conflicts() - conflicts) * work_per_conflict);
        match answer {
            answer if answer == lbool::TRUE => Ok(()),
            answer if answer == lbool::FALSE => Err(Failure::Impossible),
            _ => Err(Failure::GaveUp),
        }
    }

    /// The value of a literal in the solution.
    pub fn holds(&self, literal: Lit) -> bool {
        self.solver.value_lit(literal) == lbool::TRUE
    }

    pub fn value(&self, number: Number) -> i32 {
        let digits = &self.numbers[number];
        digits.low + digits.at_least.iter().filter(|&&digit| self.holds(digit)).count() as i32
    }
}

fn evaluate(operation: Operation, bound: Bound, x: i32, y: i32, top: i32) -> i32 {
    let unbounded = bound == Bound::Upper && x.max(y) >= top;
    let exact = match operation {
        Operation::Multiply if x == 0 || y == 0 => 0,
        Operation::Max => x.max(y),
        _ if x.min(y) == BOTTOM => BOTTOM,
        _ if unbounded => top,
        Operation::Add => x + y,
        Operation::Multiply => x * y,
    };
    match bound {
        Bound::Lower => exact.clamp(BOTTOM, top - 1),
        Bound::Upper if exact == BOTTOM && x.min(y) == BOTTOM => BOTTOM,
        Bound::Upper => exact.clamp(BOTTOM + 1, top),
    }
}
