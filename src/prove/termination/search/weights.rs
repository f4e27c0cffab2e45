//! Weight functions with unknown coefficients, and constraints that compare terms under them.
//!
//! One shape serves every algebra. A term's weight is the maximum of some affine forms in its
//! variables, whose coefficients are matrices over the natural numbers or over max-plus.

use index_vec::IndexVec;
use itertools::Itertools;
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::circuit::{BOTTOM, Bound, Circuit, Lit, Number, Operation};
use crate::prove::termination::proof::{Linear, Maximum};
use crate::prove::termination::trs::{Head, Rewrite, Signature, SymbolId, Term};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Algebra {
    /// Sums of multiples of the operands.
    Sum,
    /// The greatest of the operands, each plus a constant.
    Max,
    /// Either, by symbol: a maximum where a sum would count a variable twice.
    Mixed,
}

/// A family of weight functions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    pub algebra: Algebra,
    pub dimension: usize,
    pub largest_factor: i32,
    pub least_constant: i32,
    pub largest_constant: i32,
}

type Vector = SmallVec<[Number; 4]>;

/// The coefficients of one symbol.
#[derive(Clone, Default)]
struct Function {
    constant: Vector,
    /// A square matrix for each operand, row by row.
    factors: Vec<Vector>,
    /// In the mixed algebra, what a maximum adds to each operand.
    offsets: Option<Vector>,
}

#[derive(Clone)]
struct Form {
    constant: Vector,
    /// A matrix for each variable that occurs.
    factors: Vec<(u32, Vector)>,
}

/// The most forms in the weight of one term.
const WIDEST: usize = 48;

pub struct Weights<'t> {
    shape: Shape,
    functions: IndexVec<SymbolId, Function>,
    forms: FxHashMap<(Term<'t>, Bound), Option<Vec<Form>>>,
    zero: Number,
    one: Number,
    sum: Operation,
    product: Operation,
}

impl<'t> Weights<'t> {
    pub fn new(
        circuit: &mut Circuit,
        shape: Shape,
        signature: &Signature,
        symbols: &[SymbolId],
        rules: &[&Rewrite],
    ) -> Self {
        let (zero, one, sum, product) = match shape.algebra {
            Algebra::Max => (BOTTOM, 0, Operation::Max, Operation::Add),
            Algebra::Sum | Algebra::Mixed => (0, 1, Operation::Add, Operation::Multiply),
        };
        let Shape { algebra, dimension, largest_factor, least_constant, largest_constant } = shape;
        let (factors, constants) = match algebra {
            Algebra::Max => (
                [BOTTOM].into_iter().chain(least_constant..=largest_factor).collect_vec(),
                0..=largest_constant,
            ),
            _ => ((0..=largest_factor).collect(), least_constant..=largest_constant),
        };
        let constants = constants.collect_vec();
        let mut unknowns = |count, values: &[i32]| {
            (0..count).map(|_| circuit.unknown(values.iter().copied())).collect::<Vector>()
        };
        let maxima = if algebra == Algebra::Mixed { duplicators(rules) } else { Vec::new() };
        let mut functions = signature.table(Function::default());
        for &symbol in symbols {
            let arity = signature.arity(symbol);
            functions[symbol] = Function {
                constant: unknowns(dimension, &constants),
                factors: (0..arity).map(|_| unknowns(dimension * dimension, &factors)).collect(),
                offsets: maxima.contains(&symbol).then(|| unknowns(arity, &constants)),
            };
        }
        let (zero, one) = (circuit.constant(zero), circuit.constant(one));
        Weights { shape, functions, forms: FxHashMap::default(), zero, one, sum, product }
    }

    /// The least factor that is not the algebra's zero.
    fn least_factor(&self) -> i32 {
        if self.shape.algebra == Algebra::Max { BOTTOM + 1 } else { 1 }
    }

    /// Literals of which one is true if the operand counts towards the weight.
    pub fn regards(&self, circuit: &Circuit, symbol: SymbolId, place: usize) -> Vec<Lit> {
        let factors = &self.functions[symbol].factors[place];
        factors.iter().map(|&factor| circuit.at_least(factor, self.least_factor())).collect()
    }

    /// Implies that an application weighs at least as much as this operand, in the first component.
    pub fn outweighs(&self, circuit: &mut Circuit, symbol: SymbolId, place: usize) -> Lit {
        let function = &self.functions[symbol];
        let Some(&factor) = function.factors[place].first() else { return circuit.truth };
        let offset =
            function.offsets.as_ref().map_or(function.constant[0], |offsets| offsets[place]);
        let unit = i32::from(self.shape.algebra != Algebra::Max);
        circuit.all([circuit.at_least(factor, unit), circuit.at_least(offset, 0)])
    }

    /// Implies that an application weighs exactly as much as this operand, in one dimension.
    pub fn equals(&self, circuit: &mut Circuit, symbol: SymbolId, place: usize) -> Lit {
        let mut conditions = vec![self.outweighs(circuit, symbol, place)];
        let function = &self.functions[symbol];
        let constants = function.constant.iter().chain(function.offsets.iter().flatten());
        conditions.extend(constants.map(|&constant| !circuit.at_least(constant, 1)));
        for (other, factors) in function.factors.iter().enumerate() {
            let unit = i32::from(self.shape.algebra != Algebra::Max);
            let too_large = if other == place { unit + 1 } else { self.least_factor() };
            conditions.extend(factors.iter().map(|&factor| !circuit.at_least(factor, too_large)));
        }
        circuit.all(conditions)
    }

    /// Literals which imply that `left` weighs at least as much as `right`, and that it weighs more.
    pub fn compare(
        &mut self,
        circuit: &mut Circuit,
        left: Term<'t>,
        right: Term<'t>,
    ) -> (Lit, Lit) {
        if self.shape.dimension == 0 || left == right {
            return (circuit.truth, !circuit.truth);
        }
        self.weigh(circuit, left, Bound::Lower);
        self.weigh(circuit, right, Bound::Upper);
        let (Some(lefts), Some(rights)) =
            (&self.forms[&(left, Bound::Lower)], &self.forms[&(right, Bound::Upper)])
        else {
            return (!circuit.truth, !circuit.truth);
        };
        let covers = rights
            .iter()
            .map(|right| lefts.iter().map(|left| self.covers(circuit, left, right)).collect_vec())
            .collect_vec();
        let weak = circuit.every(covers.iter().map(|row| row.iter().map(|cover| cover.0)));
        (weak, circuit.every(covers.iter().map(|row| row.iter().map(|cover| cover.1))))
    }

    fn covers(&self, circuit: &mut Circuit, left: &Form, right: &Form) -> (Lit, Lit) {
        let mut entries =
            left.constant.iter().copied().zip(right.constant.iter().copied()).collect_vec();
        let mut first_row = vec![entries[0]];
        for (variable, factors) in &right.factors {
            let own = left.factors.iter().find(|(own, _)| own == variable);
            for (index, &factor) in factors.iter().enumerate() {
                let entry = (own.map_or(self.zero, |(_, own)| own[index]), factor);
                entries.push(entry);
                if self.shape.algebra == Algebra::Max && index < self.shape.dimension {
                    first_row.push(entry);
                }
            }
        }
        let weak = entries.iter().flat_map(|&(a, b)| circuit.exceeds(a, b, 0)).collect_vec();
        let weak = circuit.every(weak);
        let strict = first_row
            .iter()
            .flat_map(|&(a, b)| circuit.exceeds(a, b, 1))
            .chain([[weak; 2]])
            .collect_vec();
        (weak, circuit.every(strict))
    }

    fn weigh(&mut self, circuit: &mut Circuit, term: Term<'t>, bound: Bound) {
        if self.forms.contains_key(&(term, bound)) {
            return;
        }
        let forms = match term.head() {
            _ if circuit.is_overgrown() => None,
            Head::Variable(variable) => {
                let size = self.shape.dimension;
                let identity = (0..size * size)
                    .map(|i| if i % (size + 1) == 0 { self.one } else { self.zero });
                Some(vec![Form {
                    constant: smallvec![circuit.constant(0); size],
                    factors: vec![(variable, identity.collect())],
                }])
            }
            Head::Symbol(symbol) => {
                term.operands().for_each(|operand| self.weigh(circuit, operand, bound));
                self.weigh_application(circuit, &self.functions[symbol], term, bound)
            }
        };
        self.forms.insert((term, bound), forms);
    }

    fn weigh_application(
        &self,
        circuit: &mut Circuit,
        function: &Function,
        term: Term<'t>,
        bound: Bound,
    ) -> Option<Vec<Form>> {
        let mut forms = vec![Form { constant: function.constant.clone(), factors: Vec::new() }];
        for (place, operand) in term.operands().enumerate() {
            let (factor, inner) =
                (&function.factors[place], self.forms[&(operand, bound)].as_ref()?);
            if let Some(offsets) = &function.offsets {
                let offset = Form { constant: smallvec![offsets[place]], factors: Vec::new() };
                forms.extend(
                    inner
                        .iter()
                        .map(|form| self.add_product(circuit, &offset, factor, form, bound)),
                );
            } else {
                let sums = forms.iter().cartesian_product(inner);
                forms = sums
                    .map(|(sum, form)| self.add_product(circuit, sum, factor, form, bound))
                    .collect();
            }
            if forms.len() > WIDEST {
                return None;
            }
        }
        // A weight is never negative. That raises a lower bound only if it has no variable part.
        if self.shape.least_constant < 0 && (bound == Bound::Upper || term.variable_limit() == 0) {
            let zero = circuit.constant(0);
            for constant in forms.iter_mut().flat_map(|form| &mut form.constant) {
                *constant =
                    circuit.compute(Operation::Max, bound, zero, *constant, self.top_constant());
            }
        }
        Some(forms)
    }

    fn top_constant(&self) -> i32 {
        2 * self.shape.largest_constant + 3
    }

    /// `sum + matrix * form`
    fn add_product(
        &self,
        circuit: &mut Circuit,
        sum: &Form,
        matrix: &Vector,
        form: &Form,
        bound: Bound,
    ) -> Form {
        let size = self.shape.dimension;
        let mut accumulate = |total: &mut Vector, other: &Vector, top| {
            let width = other.len() / size;
            for (row, column, k) in itertools::iproduct!(0..size, 0..width, 0..size) {
                let product = circuit.compute(
                    self.product,
                    bound,
                    matrix[row * size + k],
                    other[k * width + column],
                    top,
                );
                let entry = &mut total[row * width + column];
                *entry = circuit.compute(self.sum, bound, *entry, product, top);
            }
        };
        let mut result = sum.clone();
        accumulate(&mut result.constant, &form.constant, self.top_constant());
        let top = if self.shape.algebra == Algebra::Max {
            self.top_constant()
        } else {
            2 * self.shape.largest_factor + 1
        };
        for (variable, factors) in &form.factors {
            let index =
                result.factors.iter().position(|(own, _)| own == variable).unwrap_or_else(|| {
                    result.factors.push((*variable, smallvec![self.zero; size * size]));
                    result.factors.len() - 1
                });
            accumulate(&mut result.factors[index].1, factors, top);
        }
        result
    }

    /// The function that the solution gives a symbol.
    pub fn decode(&self, circuit: &Circuit, symbol: SymbolId) -> Vec<Maximum> {
        let (function, size) = (&self.functions[symbol], self.shape.dimension);
        let component = |row: usize| {
            let factors = function.factors.iter().flat_map(|matrix| &matrix[row * size..][..size]);
            let factors = factors.map(|&factor| circuit.value(factor)).collect_vec();
            let constant = circuit.value(function.constant[row]);
            let single = |column: usize, factor: i32, constant: i32| {
                let factors =
                    (0..factors.len()).map(|own| if own == column { factor as u32 } else { 0 });
                Linear { constant, factors: factors.collect() }
            };
            let columns = factors.iter().copied().enumerate();
            let alternatives = match (&function.offsets, self.shape.algebra) {
                (Some(offsets), _) => columns
                    .map(|(i, factor)| single(i, factor, circuit.value(offsets[i])))
                    .collect_vec(),
                (None, Algebra::Max) => columns
                    .filter(|&(_, offset)| offset > BOTTOM)
                    .map(|(i, offset)| single(i, 1, offset))
                    .collect(),
                (None, _) => {
                    return vec![Linear {
                        constant,
                        factors: factors.iter().map(|&factor| factor as u32).collect(),
                    }];
                }
            };
            let needed = alternatives.iter().all(|other| other.constant < constant);
            needed.then(|| single(0, 0, constant)).into_iter().chain(alternatives).collect()
        };
        (0..size).map(component).collect()
    }
}

/// The symbols that some right side gives one variable in two operands.
fn duplicators(rules: &[&Rewrite]) -> Vec<SymbolId> {
    let duplicates = |term: &Term| {
        !term.operands().flat_map(|operand| operand.variables().unique()).all_unique()
    };
    let terms = rules.iter().flat_map(|rule| rule.right().subterms());
    terms.filter(duplicates).filter_map(Term::symbol).unique().collect()
}
