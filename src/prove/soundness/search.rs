//! Looks for inputs on which a claim fails, computing with rustc_apfloat at the claim's real types.
//!
//! It draws from edge values, the simplest most often, and then simplifies what it finds. The draws
//! are seeded, so a rule always gets the same counterexample.

use fastrand::Rng;
use index_vec::IndexVec;
use itertools::Itertools;

use super::claim::{Claim, Direction, VALUE_FLAGS, mentioned, reachable, values_in};
use super::evaluate::{Evaluation, Inputs};
use super::guard::{combine, variable};
use crate::float::{
    Concrete, Datum, DenormalMode, Denormals, Domain, Env, Fidelity, Flags, Float, Format, Int,
    LANE_WIDTH, NszReading, Scalar, Sort,
};
use crate::ir::{Constant, Lanes, Type};
use crate::lang::eval::{Evaluator, Facts};
use crate::lang::{Expr, ExprKind, Pattern, PatternKind, Query, Shape, Value, VarId};
use crate::source::Symbol;

/// A counterexample must stand if each approximation is off by this fraction, either way.
const APPROXIMATION_ERROR: f64 = 1.0 / 64.0;

/// Inputs on which the right side of a rule can give what the left side cannot.
#[derive(Clone, Debug, PartialEq)]
pub struct Counterexample {
    pub direction: Direction,
    /// Each variable, with its type and its lanes.
    pub inputs: Vec<(Symbol, Type, Vec<Datum>)>,
    /// Flags that every matched instruction has besides those that the rule asks for.
    pub inherited: Flags,
    /// Only the denormal modes count.
    pub env: Env,
    pub nsz: NszReading,
    /// The type of both sides, and the lane in which they differ.
    pub ty: Type,
    pub lane: u16,
    /// All that the matched instruction may give.
    pub allowed: Vec<Datum>,
    /// What its replacement may give.
    pub result: Datum,
}

/// One set of inputs.
#[derive(Clone)]
struct Trial<'a> {
    claim: &'a Claim<'a>,
    lanes: &'a [Lanes],
    values: IndexVec<VarId, Vec<Datum>>,
    domain: Concrete,
    lane: u16,
    /// Chooses the values of shared instructions.
    picks: usize,
}

/// A case in which one of `licensed` rounds is no counterexample, since it might round otherwise.
pub fn search(claim: &Claim, licensed: &[&Pattern], trials: usize) -> Option<Counterexample> {
    let pools: IndexVec<VarId, _> =
        claim.rule.variables.indices().map(|id| pool(claim, id)).collect();
    let mut random = Rng::with_seed(0);
    let mut drawn = (0..trials).map(|_| Trial::draw(claim, &pools, &mut random));
    let mut trial = drawn.find(|trial| trial.refutes(licensed).is_some())?;
    while let Some(simpler) =
        trial.simpler(&pools).into_iter().find(|it| it.refutes(licensed).is_some())
    {
        trial = simpler;
    }
    trial.refutes(licensed)
}

/// Edge values for a variable and the numbers that the rule mentions, simplest first.
fn pool(claim: &Claim, variable: VarId) -> Vec<Datum> {
    let shape = claim.rule.variables[variable].shape;
    let literals = claim
        .patterns()
        .filter_map(|it| if let PatternKind::Literal(n) = it.kind { Some(n) } else { None });
    let in_guard = values_in(&mentioned(claim.rules, claim.rule));
    let in_guard = in_guard
        .into_iter()
        .filter_map(|it| if let Value::Number(n) = it { Some(*n) } else { None });
    let element = claim.element(shape);
    let written = literals.chain(in_guard).filter_map(|number| number.at(element)?.datum(element));
    let edges = match claim.sort(shape) {
        Sort::Float(format) => float_edges(format, written.filter_map(Scalar::float)),
        Sort::Int(width) => int_edges(width, written.filter_map(Scalar::int)),
    };
    edges
        .into_iter()
        .chain((!claim.literals.contains(&variable)).then_some(Scalar::Poison))
        .unique()
        .collect()
}

fn float_edges(format: Format, written: impl Iterator<Item = Float>) -> Vec<Datum> {
    let near = |value| Float::rounded(format, value);
    let next = |x: Float| Float { bits: x.bits + 1, ..x };
    let usual = [1.0, 0.0, 2.0, f64::INFINITY, f64::NAN, 0.5, 3.0].map(near);
    let rare = [
        near(0.1),
        near(1.5),
        next(near(1.0)),
        next(near(0.0)),
        Float::smallest_normal(format),
        Float::largest(format),
        Float::rounded_int(format, 1 << format.precision()),
        Float::signalling_nan(format),
    ];
    let magnitudes = usual.into_iter().chain(written.map(Float::abs)).chain(rare);
    magnitudes.flat_map(|x| [x, -x]).map(Scalar::Float).collect()
}

fn int_edges(width: u16, written: impl Iterator<Item = Int>) -> Vec<Datum> {
    let (top, bits) = (1 << (width - 1), i128::from(width));
    let written = written.flat_map(|n| [0, 1, -1].map(|step| i128::from(n.value) + step));
    let values = [0, 1, -1, 2, 3].into_iter().chain(written).chain([
        -2,
        4,
        bits - 1,
        bits,
        top,
        top - 1,
        top / 2,
    ]);
    values.map(|value| Scalar::Int(Int::wrap(width, value))).collect()
}

/// A value with random low bits. Half of the floats are near 1, so that their sums round.
fn arbitrary(sort: Sort, random: &mut Rng) -> Datum {
    match sort {
        Sort::Int(width) => {
            Scalar::Int(Int::wrap(width, (random.i64(..) >> random.u32(..64)).into()))
        }
        Sort::Float(format) if random.bool() => {
            Scalar::Float(Float::rounded(format, (random.f64() - 0.5) * 8.0))
        }
        Sort::Float(format) => {
            Scalar::Float(Float { format, bits: random.u64(..) >> (64 - format.bits()) })
        }
    }
}

impl<'a> Trial<'a> {
    fn draw(claim: &'a Claim<'a>, pools: &IndexVec<VarId, Vec<Datum>>, random: &mut Rng) -> Self {
        let longest = if random.bool() { 1 } else { claim.lanes.len() };
        let lanes = &claim.lanes[random.usize(..longest)];
        let reach = [4, 10, 14, usize::MAX, usize::MAX][random.usize(..5)];
        let wild = random.u8(..3) == 0;
        let values = claim.rule.variables.iter().zip(pools).map(|(variable, pool)| {
            let count = claim.ty(variable.shape, lanes).lane_count().into();
            let is_splat = random.bool();
            let mut lane = || match wild && random.u8(..3) != 0 {
                true => arbitrary(claim.sort(variable.shape), random),
                false => pool[random.usize(..reach.min(pool.len()))],
            };
            if is_splat { vec![lane(); count] } else { (0..count).map(|_| lane()).collect() }
        });
        let values = values.collect();
        let modes = claim.denormals.modes().collect_vec();
        let mut mode = || random.choice(&modes).copied().unwrap_or_default();
        let [f32_denormals, other_denormals] =
            [(); 2].map(|()| Denormals { output: mode(), input: mode() });
        let domain = Concrete {
            env: Env { f32_denormals, other_denormals, ..Env::default() },
            nsz: claim.nsz.unwrap_or(if random.bool() {
                NszReading::Result
            } else {
                NszReading::Operands
            }),
            inherited: VALUE_FLAGS.iter().filter(|_| random.u8(..4) == 0).collect(),
            ..Concrete::default()
        };
        let lane = random.u16(..claim.ty(claim.left.shape, lanes).lane_count());
        Trial { claim, lanes, values, domain, lane, picks: random.usize(..) }
    }

    /// The trials that are one step simpler.
    fn simpler(&self, pools: &IndexVec<VarId, Vec<Datum>>) -> Vec<Trial<'a>> {
        let mut all = Vec::new();
        let mut offer = |change: &dyn Fn(&mut Trial<'a>)| {
            all.push(self.clone());
            all.last_mut().map(change);
        };
        if self.lanes != self.claim.lanes[0] {
            offer(&|trial| trial.narrow(&self.claim.lanes[0]));
        }
        for flag in self.domain.inherited {
            offer(&|trial| trial.domain.inherited -= flag);
        }
        if self.domain.nsz != NszReading::default() && self.claim.nsz.is_none() {
            offer(&|trial| trial.domain.nsz = NszReading::default());
        }
        let uniform = self.claim.denormals.modes().map(|mode| {
            let both = Denormals { output: mode, input: mode };
            Env { f32_denormals: both, other_denormals: both, ..Env::default() }
        });
        for env in uniform.take_while(|env| *env != self.domain.env) {
            offer(&|trial| trial.domain.env = env);
        }
        for (variable, lanes) in self.values.iter_enumerated() {
            for (lane, &value) in lanes.iter().enumerate() {
                for &earlier in pools[variable].iter().take_while(|&&earlier| earlier != value) {
                    offer(&|trial| trial.values[variable][lane] = earlier);
                }
            }
        }
        all
    }

    /// Keeps the lane that is being compared, and those after it that fit.
    fn narrow(&mut self, lanes: &'a [Lanes]) {
        for (values, variable) in self.values.iter_mut().zip(&self.claim.rule.variables) {
            let count = self.claim.ty(variable.shape, lanes).lane_count().into();
            *values = values.iter().copied().cycle().skip(self.lane.into()).take(count).collect();
        }
        (self.lanes, self.lane) = (lanes, 0);
    }

    fn refutes(&self, licensed: &[&Pattern]) -> Option<Counterexample> {
        let (allowed, result, fidelity) = self.difference(licensed, 0.0)?;
        let stands = |error| self.difference(licensed, error).is_some();
        let is_sure = fidelity == Fidelity::Exact
            || fidelity == Fidelity::Approximate
                && stands(APPROXIMATION_ERROR)
                && stands(-APPROXIMATION_ERROR);
        (is_sure && self.can_fire()).then(|| Counterexample {
            direction: self.claim.direction,
            inputs: self.inputs(),
            inherited: self.domain.inherited,
            env: self.domain.env,
            nsz: self.domain.nsz,
            ty: self.claim.ty(self.claim.left.shape, self.lanes),
            lane: self.lane,
            allowed,
            result,
        })
    }

    /// What the left side allows, and a result of the right side that is not among that.
    fn difference(
        &self,
        licensed: &[&Pattern],
        error: f64,
    ) -> Option<(Vec<Datum>, Datum, Fidelity)> {
        let domain = &mut Concrete { error, ..self.domain.clone() };
        let lane = domain.int(LANE_WIDTH, self.lane.into());
        let mut evaluation = Evaluation::new(self.claim, self, licensed);
        let (left, right) = (evaluation.left(domain, lane), evaluation.right(domain, lane));
        let is_exact = domain.fidelity == Fidelity::Exact;
        let allows = |a: Datum, b: Datum| a.allows(b) || !is_exact && is_close(a, b);
        let result =
            right.into_iter().find(|&result| !left.iter().any(|&it| allows(it, result)))?;
        Some((left.into_iter().unique().collect(), result, domain.fidelity))
    }

    fn inputs(&self) -> Vec<(Symbol, Type, Vec<Datum>)> {
        let rule = self.claim.rule;
        let leaves = rule.variables.iter_enumerated().filter(|(id, _)| rule.named(*id).is_none());
        leaves
            .map(|(id, it)| (it.name, self.claim.ty(it.shape, self.lanes), self.values[id].clone()))
            .collect()
    }

    /// Whether the guard holds in some program with these inputs.
    fn can_fire(&self) -> bool {
        let mut is_in_doubt = false;
        let mut test = |test: &Expr| match self.evaluator().value(test, self) {
            Some(Value::Bool(truth)) => Some(truth),
            _ => {
                is_in_doubt |= !is_about_surroundings(self.claim, test);
                None
            }
        };
        let truth = self.claim.guard.as_ref().map_or(Some(true), |guard| combine(guard, &mut test));
        truth.unwrap_or(!is_in_doubt)
    }

    fn evaluator(&self) -> Evaluator<'a> {
        Evaluator::new(self.claim.rules, &self.claim.subtarget)
    }

    fn datum(lanes: &[Datum], lane: Int) -> Datum {
        let index = if lanes.len() == 1 { 0 } else { lane.value as usize };
        lanes.get(index).copied().unwrap_or(Scalar::Poison)
    }
}

/// Whether two results could be one number approximated in two ways.
fn is_close(a: Datum, b: Datum) -> bool {
    let (Scalar::Float(x), Scalar::Float(y)) = (a, b) else { return false };
    let (x, y) = (x.to_f64(), y.to_f64());
    x.is_finite()
        && y.is_finite()
        && (x - y).abs() < x.abs().max(y.abs()) * 4.0 * APPROXIMATION_ERROR
}

/// Whether a test asks about uses, phases and the like, which a program can arrange whatever its values.
pub fn is_about_surroundings(claim: &Claim, test: &Expr) -> bool {
    let parts = reachable(claim.rules, [test]);
    let is_opaque = |it: &&Expr| matches!(it.kind, ExprKind::Call(id, _) if claim.rules.definitions[id].body.is_none());
    // What computes a leaf says something about its value.
    let asks_origin = |it: &&Expr| match &it.kind {
        ExprKind::Query(Query::DefinedBy, arguments) => {
            variable(&arguments[0]).is_some_and(|subject| claim.rule.named(subject).is_none())
        }
        _ => false,
    };
    parts.iter().any(|it| matches!(it.kind, ExprKind::Query(query, _) if query != Query::Type))
        && !parts.iter().any(|it| is_opaque(it) || asks_origin(it))
}

impl Facts for Trial<'_> {
    fn variable(&self, variable: VarId) -> Option<Value> {
        Some(Value::Subject(variable.raw()))
    }

    fn query(&self, query: Query, arguments: &[Value]) -> Option<Value> {
        let subject = match arguments.first() {
            Some(&Value::Subject(subject)) => Some(VarId::from_raw(subject)),
            _ => None,
        };
        let ty = || Some(self.claim.ty(self.claim.rule.variables[subject?].shape, self.lanes));
        let leaf = subject.filter(|&subject| self.claim.rule.named(subject).is_none());
        Some(match (query, arguments) {
            (Query::Type, _) => Value::Type(ty()?),
            (Query::Literal, _) => Value::Constant(
                ty()?,
                Constant::from_lanes(self.values[leaf?].iter().map(|&it| it.into()).collect()),
            ),
            (Query::DefinedBy, _) => leaf.map(|_| Value::Bool(false))?,
            (Query::NszFreesResult, _) => Value::Bool(self.domain.nsz == NszReading::Result),
            (Query::FunctionFlag, [Value::Text(name)]) => {
                let flags = Flags::from_word(name.as_str())? & VALUE_FLAGS;
                (!self.domain.inherited.contains(flags)).then_some(Value::Bool(false))?
            }
            (Query::FlushesDenormals, _) => {
                let Denormals { output, input } = self.domain.env.denormals(ty()?.format()?);
                Value::Bool([output, input] == [DenormalMode::PreserveSign; 2])
            }
            _ => return None,
        })
    }
}

impl Inputs<Concrete> for &Trial<'_> {
    fn variable(&mut self, _: &mut Concrete, variable: VarId, lane: Int) -> Datum {
        Trial::datum(&self.values[variable], lane)
    }

    /// A constant with no value cancels the rule, so nothing can be concluded from the trial.
    fn computed(&mut self, domain: &mut Concrete, expr: &Expr, shape: Shape, lane: Int) -> Datum {
        let ty = self.claim.ty(shape, self.lanes);
        let lanes = self.evaluator().constant(expr, ty, *self).and_then(|constant| {
            constant.lanes().iter().map(|lane| lane.datum(ty.element)).collect::<Option<Vec<_>>>()
        });
        if lanes.is_none() {
            domain.fidelity = Fidelity::Arbitrary;
        }
        Trial::datum(&lanes.unwrap_or_default(), lane)
    }

    fn lane_count(&mut self, domain: &mut Concrete, shape: Shape) -> Int {
        domain.int(LANE_WIDTH, self.claim.ty(shape, self.lanes).lane_count().into())
    }

    fn pick(&mut self, _: &mut Concrete, count: usize) -> usize {
        self.picks % count
    }

    fn license(&mut self, domain: &mut Concrete, is_licensed: bool) {
        domain.may_round_otherwise = is_licensed;
    }
}
