//! Runs a trace, and decides whether a trace can give a tuple of outputs.
//!
//! A lane of a value is one thing for all its users, so the outputs must be allowed together and not
//! just one by one. A SAT solver looks for the choices that give them.
//!
//! An instruction with `contract` may read an operand with `contract` before it is rounded. Where
//! instructions with `reassoc` meet, any result is allowed unless every grouping would be exact.

use batsat::{BasicSolver, Lit, SolverInterface, lbool};
use fastrand::Rng;
use itertools::Itertools;
use satcomb::float::{
    Allowed, Concrete, Datum, Domain, Flags, Float, Format, Int, LANE_WIDTH, Operands, Scalar,
};
use satcomb::ir::{Element, Type};
use satcomb::lang::Op;

use super::trace::{Step, Trace};

/// The operators on which `contract` and `reassoc` mean something.
const SUMS_AND_PRODUCTS: [&str; 9] =
    ["fadd", "fsub", "fmul", "fdiv", "fma", "fmad", "fmuladd", "fmul_legacy", "fma_legacy"];

/// A cell whose operands can be more things than this is taken to allow anything.
const MAX_ROWS: usize = 100;

/// One lane of one step.
type Cell = (usize, usize);

/// A value, with what its users may know of how it came about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct State {
    datum: Datum,
    unrounded: Option<Float>,
    /// For the result of `reassoc`, whether all that went into it were small integers.
    regroups_exactly: Option<bool>,
}

impl From<Datum> for State {
    fn from(datum: Datum) -> State {
        State { datum, unrounded: None, regroups_exactly: None }
    }
}

/// Operands that come from a function, and the cells that were read.
struct Reader<'a, F> {
    trace: &'a Trace<'a>,
    operands: &'a [usize],
    value: F,
    cells: Vec<Cell>,
}

impl<F: FnMut(Cell) -> Datum> Operands<Concrete> for Reader<'_, F> {
    fn lane(&mut self, _: &mut Concrete, operand: usize, lane: Int) -> Allowed<Concrete> {
        let step = self.operands[operand];
        let cell = (step, self.trace.steps[step].0.lanes.map_or(0, |_| lane.value as usize));
        self.cells.push(cell);
        [(self.value)(cell)].into_iter().collect()
    }

    fn lane_count(&mut self, domain: &mut Concrete, operand: usize) -> Int {
        domain.int(LANE_WIDTH, self.trace.steps[self.operands[operand]].0.lane_count().into())
    }
}

/// One lane of an application.
struct Site<'a> {
    trace: &'a Trace<'a>,
    domain: &'a Concrete,
    op: &'a Op,
    flags: Flags,
    operands: &'a [usize],
    lane: usize,
}

impl Site<'_> {
    fn allowed(
        &self,
        result: Element,
        value: impl FnMut(Cell) -> Datum,
    ) -> (Allowed<Concrete>, Vec<Cell>) {
        let mut domain = self.domain.clone();
        let mut reader =
            Reader { trace: self.trace, operands: self.operands, value, cells: Vec::new() };
        let lane = domain.int(LANE_WIDTH, self.lane as i64);
        let instruction = self.op.instruction(result, self.flags).expect("a meaning");
        (instruction.allowed(&mut domain, lane, &mut reader), reader.cells)
    }

    /// Its results when each of `cells` is in the matching state.
    fn states(&self, result: Element, cells: &[Cell], states: &[State]) -> Vec<State> {
        let is_sum_or_product = SUMS_AND_PRODUCTS.contains(&self.op.name.as_str());
        let licences = if is_sum_or_product { self.flags } else { Flags::empty() };
        let contracts = licences.contains(Flags::CONTRACT);
        let regroups_exactly = licences.contains(Flags::REASSOC).then(|| {
            states
                .iter()
                .all(|state| state.regroups_exactly.unwrap_or_else(|| is_small(state.datum)))
        });
        if regroups_exactly == Some(false) && states.iter().any(|s| s.regroups_exactly.is_some()) {
            return vec![Scalar::Poison.into()];
        }
        let mut results = Vec::new();
        let readings = |state: &State| {
            [state.datum]
                .into_iter()
                .chain(state.unrounded.filter(|_| contracts).map(Scalar::Float))
        };
        // A cell that is read twice may be read once rounded and once not.
        for read in states.iter().map(readings).multi_cartesian_product() {
            let run = |result| {
                let mut read = std::iter::zip(cells, &read);
                self.allowed(result, |cell| *read.find(|(at, _)| **at == cell).unwrap().1).0
            };
            let wide = contracts.then(|| run(Element::Float(Format::F64))[0].float()).flatten();
            let unrounded = wide.filter(|x| x.is_finite() && !x.is_zero());
            for datum in run(result) {
                results.push(State { datum, unrounded, regroups_exactly });
                results.extend(states.iter().filter_map(|state| state.copied_as(datum)));
            }
        }
        results.into_iter().unique().collect()
    }
}

impl State {
    /// An instruction that only copies or negates a value may be removed, so it hides nothing.
    fn copied_as(self, datum: Datum) -> Option<State> {
        let (from, to) = (self.datum.float()?, datum.float()?);
        let unrounded = self.unrounded.map(|x| if from == to { x } else { -x });
        (from.abs() == to.abs()).then_some(State { datum, unrounded, ..self })
    }
}

fn is_small(datum: Datum) -> bool {
    datum.float().and_then(Float::to_int).is_some_and(|int| int.unsigned_abs() <= 4)
}

/// Goes through the cells in order, giving each a `T` that depends on those of earlier cells.
fn each_cell<T>(
    trace: &Trace,
    domain: &Concrete,
    mut cell: impl FnMut(&[Vec<T>], Type, Result<Datum, Site>) -> T,
) -> Vec<Vec<T>> {
    let mut done = Vec::new();
    for (ty, step) in &trace.steps {
        let lanes = (0..ty.lane_count().into()).map(|lane| match step {
            Step::Known(lanes) => cell(&done, *ty, Ok(lanes[lane])),
            Step::Apply(op, flags, operands) => {
                let flags = *flags | domain.env.flags;
                cell(&done, *ty, Err(Site { trace, domain, op, flags, operands, lane }))
            }
        });
        let lanes = lanes.collect();
        done.push(lanes);
    }
    done
}

/// The lanes of each output in one run, which makes its choices at random.
pub fn run(trace: &Trace, domain: &Concrete, random: &mut Rng) -> Vec<Vec<Datum>> {
    let values = each_cell(trace, domain, |done: &[Vec<Datum>], ty, source| {
        source.unwrap_or_else(|site| {
            random.choice(site.allowed(ty.element, |(step, lane)| done[step][lane]).0).unwrap()
        })
    });
    trace.outputs.iter().map(|&output| values[output].clone()).collect()
}

/// Whether some run of the trace gives all these outputs, or poison in their place.
pub fn allows(trace: &Trace, domain: &Concrete, outputs: &[Vec<Datum>]) -> bool {
    let mut solver = BasicSolver::default();
    let options = each_cell(trace, domain, |done: &[Vec<Options>], ty, source| match source {
        Ok(datum) => encode(&mut solver, vec![(Vec::new(), vec![datum.into()])]),
        Err(site) => encode(&mut solver, table(&site, ty, done)),
    });
    for (&output, lanes) in trace.outputs.iter().zip(outputs) {
        for (options, &datum) in options[output].iter().zip(lanes) {
            let fitting = options.iter().filter(|(state, _)| state.datum.allows(datum));
            solver.add_clause_reuse(&mut fitting.map(|(_, holds)| *holds).collect());
        }
    }
    trace.outputs.len() == outputs.len() && solver.solve_limited(&[]) == lbool::TRUE
}

/// The states that a cell can be in, each with the literal that says it is.
type Options = Vec<(State, Lit)>;

/// For each way that the operands can be, the results that are then allowed.
type Table = Vec<(Vec<Lit>, Vec<State>)>;

fn table(site: &Site, ty: Type, done: &[Vec<Options>]) -> Table {
    // Indices of lanes are constants, so which cells are read does not depend on the choices.
    let (_, cells) = site.allowed(ty.element, |(step, lane)| done[step][lane][0].0.datum);
    let ways = cells.iter().map(|&(step, lane)| done[step][lane].iter().copied());
    let row = |way: Options| {
        let (states, literals): (Vec<_>, Vec<_>) = way.into_iter().unzip();
        (literals, site.states(ty.element, &cells, &states))
    };
    if ways.clone().map(|options| options.len()).product::<usize>() > MAX_ROWS {
        return vec![(Vec::new(), vec![Scalar::Poison.into()])];
    }
    ways.multi_cartesian_product().map(row).collect()
}

/// A cell is in exactly one state, which the row for its operands lists.
fn encode(solver: &mut BasicSolver, table: Table) -> Options {
    let mut options = Options::new();
    for (conditions, results) in table {
        let mut clause = conditions.into_iter().map(|condition| !condition).collect_vec();
        for state in results {
            let known = options.iter().position(|(known, _)| *known == state);
            clause.push(known.map(|known| options[known].1).unwrap_or_else(|| {
                options.push((state, Lit::new(solver.new_var_default(), true)));
                options[options.len() - 1].1
            }));
        }
        solver.add_clause_reuse(&mut clause);
    }
    for [a, b] in options.iter().array_combinations() {
        solver.add_clause_reuse(&mut vec![!a.1, !b.1]);
    }
    options
}
