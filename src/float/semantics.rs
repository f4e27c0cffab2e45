//! The results that an instruction allows, from its operator's meaning and its flags.
//!
//! This is the one statement of what poison, `nnan`, `ninf`, `nsz`, denormal modes and NaNs mean. It
//! is written over a [`Domain`], so that it serves real numbers and the prover's symbols alike.
//!
//! - `nnan` and `ninf` make poison of an operand or a result. A `select` tests only the arm it picks.
//! - `nsz` lets each zero operand be read with either sign, and under [`NszReading::Result`] frees
//!   the sign of a zero result as well. A minimum or maximum of equal zeros is the exception.
//! - Arithmetic must flush subnormal operands as the mode says, and may flush its result.
//! - A NaN from arithmetic has either sign. It is quiet, unless it copies a signalling operand. No
//!   other bit of a payload is tracked.

use std::cmp::Ordering;

use smallvec::{SmallVec, smallvec};

use super::{
    Classes, DenormalMode, Domain, Flags, Float, Format, IntOp, Meaning, NszReading, OnNan,
    Primitive, Scalar, Sort, Stage, Term,
};

/// The values that one lane may have, with no repeats. The first is what hardware would give.
pub type Allowed<D> = SmallVec<[Value<D>; 4]>;

/// One lane in a domain.
pub type Value<D> = Scalar<<D as Domain>::Float, <D as Domain>::Int>;

/// The width of the integers that number lanes.
pub const LANE_WIDTH: u16 = 64;

/// An application of an operator.
#[derive(Clone, Copy, Debug)]
pub struct Instruction<'a> {
    pub meaning: &'a Meaning,
    pub arity: usize,
    /// Absent for a type that can only be copied.
    pub result: Option<Sort>,
    pub flags: Flags,
    /// Further flags, of which it has those that [`Domain::inherits`] grants.
    pub inheritable: Flags,
}

/// Supplies the operands of an instruction.
pub trait Operands<D: Domain> {
    /// What one lane of an operand may be. A scalar ignores `lane`.
    fn lane(&mut self, domain: &mut D, operand: usize, lane: D::Int) -> Allowed<D>;
    fn lane_count(&mut self, domain: &mut D, operand: usize) -> D::Int;
}

impl Instruction<'_> {
    /// What one lane of the result may be, when the operands vary independently of each other.
    pub fn allowed<D: Domain>(
        &self,
        domain: &mut D,
        lane: D::Int,
        operands: &mut impl Operands<D>,
    ) -> Allowed<D> {
        match *self.meaning {
            Meaning::Lanewise(ref term) => self.compute(domain, term, lane, operands),
            Meaning::Lanes(ref terms) => {
                let mut terms = terms.iter().enumerate();
                let (_, last) = terms.next_back().expect("a vector has a lane");
                let found = terms.find(|&(position, _)| {
                    let position = domain.int(LANE_WIDTH, position as i64);
                    domain.holds(IntOp::Eq, lane, position)
                });
                self.compute(domain, found.map_or(last, |(_, term)| term), lane, operands)
            }
            Meaning::Extract { vector, index } => {
                at_index(domain, operands, index, lane, |domain, operands, index| {
                    let count = operands.lane_count(domain, vector);
                    domain.holds(IntOp::Ult, index, count).then_some((vector, index))
                })
            }
            Meaning::Insert { vector, element, index } => {
                at_index(domain, operands, index, lane, |domain, operands, index| {
                    let count = operands.lane_count(domain, vector);
                    let source =
                        if domain.holds(IntOp::Eq, lane, index) { element } else { vector };
                    domain.holds(IntOp::Ult, index, count).then_some((source, lane))
                })
            }
            Meaning::Shuffle { first, second, mask } => {
                at_index(domain, operands, mask, lane, |domain, operands, index| {
                    let count = operands.lane_count(domain, first);
                    if domain.holds(IntOp::Ult, index, count) {
                        return Some((first, index));
                    }
                    let index =
                        domain.compute(IntOp::Sub, index, count, LANE_WIDTH, Flags::empty())?;
                    domain.holds(IntOp::Ult, index, count).then_some((second, index))
                })
            }
        }
    }

    /// Runs `term` once for each way of making its choices.
    fn compute<D: Domain>(
        &self,
        domain: &mut D,
        term: &Term,
        lane: D::Int,
        operands: &mut impl Operands<D>,
    ) -> Allowed<D> {
        let operands: SmallVec<[Allowed<D>; 3]> =
            (0..self.arity).map(|operand| operands.lane(domain, operand, lane)).collect();
        let mut run = Run {
            instruction: self,
            domain,
            operands: SmallVec::new(),
            choices: Choices::default(),
        };
        let mut allowed = SmallVec::new();
        loop {
            add(&mut allowed, run.instruction(term, &operands).unwrap_or(Scalar::Poison));
            if !run.choices.advance() {
                return allowed;
            }
        }
    }
}

/// The lanes that `source` picks, given each value of the operand `index`. No pick means poison.
fn at_index<D: Domain, O: Operands<D>>(
    domain: &mut D,
    operands: &mut O,
    index: usize,
    lane: D::Int,
    source: impl Fn(&mut D, &mut O, D::Int) -> Option<(usize, D::Int)>,
) -> Allowed<D> {
    let mut allowed = SmallVec::new();
    for index in operands.lane(domain, index, lane) {
        let index =
            index.int().and_then(|i| domain.compute(IntOp::Zext, i, i, LANE_WIDTH, Flags::empty()));
        let values = match index.and_then(|index| source(domain, operands, index)) {
            Some((operand, lane)) => operands.lane(domain, operand, lane),
            None => smallvec![Scalar::Poison],
        };
        values.into_iter().for_each(|value| add(&mut allowed, value));
    }
    allowed
}

fn add<T: PartialEq>(set: &mut SmallVec<[T; 4]>, value: T) {
    if !set.contains(&value) {
        set.push(value);
    }
}

/// Counts through every sequence of choices that a repeated computation makes.
#[derive(Default)]
pub struct Choices {
    /// Each choice of the current run, and how many alternatives follow it.
    made: SmallVec<[(usize, usize); 8]>,
    next: usize,
}

impl Choices {
    pub fn pick(&mut self, count: usize) -> usize {
        if count == 1 {
            return 0;
        }
        if self.next == self.made.len() {
            self.made.push((0, count - 1));
        }
        self.next += 1;
        self.made[self.next - 1].0
    }

    pub fn flip(&mut self) -> bool {
        self.pick(2) == 1
    }

    /// Prepares the next run, if there is one.
    pub fn advance(&mut self) -> bool {
        self.next = 0;
        while let Some((choice, remaining)) = self.made.pop() {
            if remaining > 0 {
                self.made.push((choice + 1, remaining - 1));
                return true;
            }
        }
        false
    }
}

/// One execution of one lane. Its methods give nothing for poison.
struct Run<'a, D: Domain> {
    instruction: &'a Instruction<'a>,
    domain: &'a mut D,
    operands: SmallVec<[Value<D>; 3]>,
    choices: Choices,
}

/// Flags.
impl<D: Domain> Run<'_, D> {
    fn instruction(&mut self, term: &Term, operands: &[Allowed<D>]) -> Option<Value<D>> {
        self.operands.clear();
        for (position, allowed) in operands.iter().enumerate() {
            let operand = allowed[self.choices.pick(allowed.len())];
            if !term.has_only_as_arm(position) {
                self.admit(operand)?;
            }
            self.operands.push(operand);
        }
        let frees_zeros = self.may_have(Flags::NSZ) && !self.is_extreme_of_equal_zeros();
        if frees_zeros {
            for position in 0..self.operands.len() {
                self.operands[position] = self.free_zero(self.operands[position], Stage::Input);
            }
        }
        let result = self.term(term)?;
        self.admit(result)?;
        Some(if frees_zeros { self.free_zero(result, Stage::Output) } else { result })
    }

    fn may_have(&self, flag: Flags) -> bool {
        (self.instruction.flags | self.instruction.inheritable).contains(flag)
    }

    fn has(&mut self, flag: Flags) -> bool {
        self.instruction.flags.contains(flag) || self.may_have(flag) && self.domain.inherits(flag)
    }

    /// Gives nothing if the value is poison, or a flag makes it so.
    fn admit(&mut self, value: Value<D>) -> Option<()> {
        let Scalar::Float(x) = value else { return value.int().map(|_| ()) };
        let forbidden = [(Flags::NNAN, Classes::NAN), (Flags::NINF, Classes::INFINITE)]
            .into_iter()
            .any(|(flag, class)| self.may_have(flag) && self.domain.is(x, class) && self.has(flag));
        (!forbidden).then_some(())
    }

    fn is_extreme_of_equal_zeros(&mut self) -> bool {
        let domain = &mut *self.domain;
        let mut floats = self.operands.iter().filter_map(|operand| operand.float());
        self.instruction.meaning.keeps_equal_zeros()
            && floats.clone().all(|x| domain.is(x, Classes::ZERO))
            && floats.next().is_some_and(|x| floats.all(|y| domain.same_sign(x, y)))
    }

    fn free_zero(&mut self, value: Value<D>, stage: Stage) -> Value<D> {
        let Scalar::Float(x) = value else { return value };
        let is_free = self.domain.is(x, Classes::ZERO)
            && self.has(Flags::NSZ)
            && (stage == Stage::Input || self.domain.nsz_reading() == NszReading::Result);
        Scalar::Float(if is_free && self.choices.flip() { -x } else { x })
    }
}

/// Terms.
impl<D: Domain> Run<'_, D> {
    fn term(&mut self, term: &Term) -> Option<Value<D>> {
        Some(match term {
            Term::Operand(position) => Some(self.operands[*position]).filter(|v| !v.is_poison())?,
            Term::Real(value) => {
                Scalar::Float(self.domain.float(Float::rounded(self.format(), *value)))
            }
            Term::Integer(value) => Scalar::Int(self.domain.int(self.width(), *value)),
            Term::Truth(holds) => self.truth(*holds),
            Term::If(terms) => {
                let condition = self.term(&terms[0])?.int()?;
                let arm = if self.domain.is_true(condition) { 1 } else { 2 };
                self.term(&terms[arm])?
            }
            Term::Either(terms) => {
                let choice = self.choices.pick(2);
                self.term(&terms[choice])?
            }
            Term::Apply(Primitive::Int(op), terms) => Scalar::Int(self.integer(*op, terms)?),
            Term::Apply(primitive, terms) => {
                let mut arguments = SmallVec::<[Value<D>; 3]>::new();
                for term in terms {
                    arguments.push(self.term(term)?);
                }
                self.primitive(primitive, &mut arguments)?
            }
        })
    }

    /// The format in which the operator computes: its result's, or else its first float operand's.
    fn format(&self) -> Format {
        let of_operand = || self.operands.iter().find_map(|x| x.float()).map(D::format);
        self.instruction.result.and_then(Sort::format).or_else(of_operand).unwrap_or(Format::F64)
    }

    fn width(&self) -> u16 {
        match self.instruction.result {
            Some(Sort::Int(width)) => width,
            _ => LANE_WIDTH,
        }
    }

    fn integer(&mut self, op: IntOp, terms: &[Term]) -> Option<D::Int> {
        let (a, b) = match terms {
            [Term::Integer(a), b] => {
                let b = self.term(b)?.int()?;
                (self.domain.int(D::width(b), *a), b)
            }
            [a, Term::Integer(b)] => {
                let a = self.term(a)?.int()?;
                (a, self.domain.int(D::width(a), *b))
            }
            [a, b] => (self.term(a)?.int()?, self.term(b)?.int()?),
            _ => self.term(&terms[0])?.int().map(|a| (a, a))?,
        };
        let width = match op {
            _ if op.compares() => 1,
            _ if op.resizes() => self.width(),
            _ => D::width(a),
        };
        let flags = op.flags().iter().filter(|&flag| self.has(flag)).collect();
        self.domain.compute(op, a, b, width, flags)
    }

    fn primitive(&mut self, primitive: &Primitive, arguments: &mut [Value<D>]) -> Option<Value<D>> {
        use Primitive::*;
        if matches!(primitive, Round(..) | Canonical | Extreme(..) | Compare(_) | ToInt(_)) {
            for argument in arguments.iter_mut() {
                if let Scalar::Float(x) = argument {
                    *x = self.flush(*x, Stage::Input).unwrap_or(*x);
                }
            }
        }
        let float = |position: usize| arguments[position].float();
        Some(match primitive {
            Negate => Scalar::Float(-float(0)?),
            Abs => Scalar::Float(D::abs(float(0)?)),
            CopySign => Scalar::Float(D::copy_sign(float(0)?, float(1)?)),
            Flush if self.domain.is(float(0)?, Classes::SUBNORMAL) => {
                Scalar::Float(self.flushed(float(0)?, DenormalMode::PreserveSign))
            }
            Flush => arguments[0],
            Round(method, exact) => {
                let result = match self.nan_among(arguments) {
                    Some(nan) => nan,
                    None => {
                        let result = self.domain.round(exact, arguments, self.format(), *method);
                        self.finish(result)
                    }
                };
                Scalar::Float(result)
            }
            Canonical if self.domain.is(float(0)?, Classes::NAN) => Scalar::Float(self.nan(false)),
            Canonical => Scalar::Float(self.flush(float(0)?, Stage::Output).or(float(0))?),
            Extreme(side, on_nan) => {
                Scalar::Float(self.extreme(*side, *on_nan, float(0)?, float(1)?))
            }
            Compare(orders) => {
                let holds = orders.contains(&self.domain.order(float(0)?, float(1)?));
                self.truth(holds)
            }
            Is(classes) => {
                let holds = self.domain.is(float(0)?, *classes);
                self.truth(holds)
            }
            IsNegative => {
                let holds = self.domain.is_negative(float(0)?);
                self.truth(holds)
            }
            ClassBit => {
                let bit = self.class_bit(float(0)?);
                Scalar::Int(self.domain.int(32, 1 << bit))
            }
            ToInt(sign) => Scalar::Int(self.domain.truncate(float(0)?, *sign, self.width())?),
            Unknown(name) => self.domain.unknown(*name, arguments, self.instruction.result?),
            Int(_) => unreachable!("integer operations size their own literals"),
        })
    }

    fn truth(&mut self, holds: bool) -> Value<D> {
        Scalar::Int(self.domain.int(1, holds.into()))
    }

    /// LLVM numbers the classes: signalling, quiet, and then from -inf up to +inf.
    fn class_bit(&mut self, x: D::Float) -> usize {
        use Classes as C;
        let classes = [C::SIGNALLING, C::QUIET, C::INFINITE, C::NORMAL, C::SUBNORMAL];
        let bit = classes.iter().position(|&class| self.domain.is(x, class)).unwrap_or(5);
        if bit < 2 || self.domain.is_negative(x) { bit } else { 11 - bit }
    }
}

/// What all arithmetic has in common.
impl<D: Domain> Run<'_, D> {
    /// The zero that the mode makes of `x`, if it does.
    fn flush(&mut self, x: D::Float, stage: Stage) -> Option<D::Float> {
        if !self.domain.may_flush() || !self.domain.is(x, Classes::SUBNORMAL) {
            return None;
        }
        let mode = self.domain.denormal_mode(D::format(x), stage);
        (mode != DenormalMode::Ieee).then(|| self.flushed(x, mode))
    }

    fn flushed(&mut self, x: D::Float, mode: DenormalMode) -> D::Float {
        let zero = self.domain.float(Float::zero(D::format(x)));
        if mode == DenormalMode::PositiveZero { zero } else { D::copy_sign(zero, x) }
    }

    fn nan(&mut self, may_signal: bool) -> D::Float {
        let signals = may_signal && self.choices.flip();
        let nan = if signals { Float::signalling_nan } else { Float::nan };
        let nan = self.domain.float(nan(self.format()));
        if self.choices.flip() { -nan } else { nan }
    }

    /// The NaN that arithmetic makes of these arguments, if one of them is a NaN.
    fn nan_among(&mut self, arguments: &[Value<D>]) -> Option<D::Float> {
        let mut any = |classes| {
            arguments.iter().filter_map(|x| x.float()).any(|x| self.domain.is(x, classes))
        };
        let may_signal = any(Classes::SIGNALLING);
        (may_signal || any(Classes::QUIET)).then(|| self.nan(may_signal))
    }

    fn finish(&mut self, result: D::Float) -> D::Float {
        if self.domain.is(result, Classes::NAN) {
            return self.nan(false);
        }
        self.flush(result, Stage::Output).filter(|_| !self.choices.flip()).unwrap_or(result)
    }

    fn extreme(&mut self, side: Ordering, on_nan: OnNan, a: D::Float, b: D::Float) -> D::Float {
        let picks_a = match self.domain.order(a, b) {
            Some(Ordering::Equal) if self.domain.same_sign(a, b) => true,
            Some(Ordering::Equal) => self.domain.is_negative(a) == (side == Ordering::Less),
            Some(order) => order == side,
            None if on_nan == OnNan::Ignore && !self.domain.is(a, Classes::NAN) => true,
            None if on_nan == OnNan::Ignore && !self.domain.is(b, Classes::NAN) => false,
            None => {
                let nan = self.nan_among(&[Scalar::Float(a), Scalar::Float(b)]);
                return nan.expect("only a NaN is unordered");
            }
        };
        self.finish(if picks_a { a } else { b })
    }
}
