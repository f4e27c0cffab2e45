//! An evaluator of float expressions that shares no code with satcomb.
//!
//! Numbers are doubles, rounded after each step to single precision or to a format of five bits. Each
//! expression gives the list of the results that LLVM allows.

pub const NNAN: u8 = 1;
pub const NINF: u8 = 2;
pub const NSZ: u8 = 4;

/// The bits of a double, or nothing for poison.
pub type Value = Option<u64>;

pub const QUIET: u64 = 0x7ff8 << 48;
pub const SIGNALLING: u64 = 0x7ff4 << 48;
pub const SIGN: u64 = 1 << 63;

#[derive(Clone, Debug, PartialEq)]
pub enum Tree {
    Variable(usize),
    Constant(f64),
    Apply(&'static str, u8, Vec<Tree>),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Flush {
    Never,
    KeepingSign,
    ToPositive,
}

#[derive(Clone, Copy)]
pub struct Machine {
    pub is_single: bool,
    pub flush: Flush,
    pub nsz_frees_result: bool,
    /// Flags that every instruction has.
    pub flags: u8,
}

/// Every value of the small format, which has three bits of exponent and one of fraction.
pub fn small_values() -> Vec<Value> {
    let normals = (-2..=3).flat_map(|exponent| [1.0, 1.5].map(|x| x * 2f64.powi(exponent)));
    let magnitudes =
        normals.chain([0.0, 0.125, f64::INFINITY]).map(f64::to_bits).chain([QUIET, SIGNALLING]);
    magnitudes.flat_map(|bits| [Some(bits), Some(bits | SIGN)]).chain([None]).collect()
}

/// Every way to pick one item from each list.
fn tuples<T: Copy + Default>(lists: &[Vec<T>]) -> impl Iterator<Item = [T; 3]> {
    (0..lists.iter().map(Vec::len).product()).map(move |mut code: usize| {
        let mut tuple = [T::default(); 3];
        for (item, list) in tuple.iter_mut().zip(lists) {
            (*item, code) = (list[code % list.len()], code / list.len());
        }
        tuple
    })
}

fn either_zero(bits: u64, is_free: bool) -> Vec<u64> {
    if is_free && bits & !SIGN == 0 { vec![0, SIGN] } else { vec![bits] }
}

impl Machine {
    pub fn results(&self, tree: &Tree, inputs: &[Value]) -> Vec<Value> {
        let (op, flags, operands) = match tree {
            Tree::Variable(index) => return vec![inputs[*index]],
            Tree::Constant(value) => return vec![Some(value.to_bits())],
            Tree::Apply(op, flags, operands) => (*op, flags | self.flags, operands),
        };
        let operands: Vec<_> =
            operands.iter().map(|operand| self.results(operand, inputs)).collect();
        let mut results = Vec::new();
        for tuple in tuples(&operands) {
            match (op, tuple) {
                ("select", [Some(1), arm, _] | [Some(0), _, arm]) => {
                    results.extend(self.flagged("copy", flags, &[arm]))
                }
                _ => results.extend(self.flagged(op, flags, &tuple[..operands.len()])),
            }
        }
        results.sort_unstable();
        results.dedup();
        results
    }

    fn flagged(&self, op: &str, flags: u8, operands: &[Value]) -> Vec<Value> {
        let admit = |bits: &u64| {
            let x = f64::from_bits(*bits);
            !(flags & NNAN != 0 && x.is_nan() || flags & NINF != 0 && x.is_infinite())
        };
        let Some(operands) = operands.iter().map(|it| it.filter(admit)).collect::<Option<Vec<_>>>()
        else {
            return vec![None];
        };
        let is_extreme = op.starts_with("min") || op.starts_with("max");
        let is_free = flags & NSZ != 0
            && !(is_extreme && operands[0] == operands[1] && operands[0] & !SIGN == 0);
        let readings: Vec<_> = operands.iter().map(|&bits| either_zero(bits, is_free)).collect();
        let frees_result = is_free && self.nsz_frees_result && !op.starts_with("fcmp");
        tuples(&readings)
            .flat_map(|tuple| self.plain(op, &tuple[..operands.len()]))
            .flat_map(|bits| either_zero(bits, frees_result))
            .map(|bits| Some(bits).filter(admit))
            .collect()
    }

    fn plain(&self, op: &str, operands: &[u64]) -> Vec<u64> {
        let signals = operands.iter().any(|bits| bits & !SIGN == SIGNALLING);
        let read = |index: usize| {
            operands.get(index).map_or(0.0, |&bits| self.flushed(f64::from_bits(bits)))
        };
        let (a, b, c) = (read(0), read(1), read(2));
        let pick = |least: bool| if a.total_cmp(&b).is_lt() == least { a } else { b };
        let number = |least| {
            if a.is_nan() {
                b
            } else if b.is_nan() {
                a
            } else {
                pick(least)
            }
        };
        let exact = match op {
            "copy" => return vec![operands[0]],
            "fneg" => return vec![operands[0] ^ SIGN],
            "fabs" => return vec![operands[0] & !SIGN],
            "copysign" => return vec![operands[0] & !SIGN | operands[1] & SIGN],
            "fcmp_olt" => return vec![(a < b).into()],
            "fcmp_oeq" => return vec![(a == b).into()],
            "fcmp_uge" => return vec![(a >= b || a.is_nan() || b.is_nan()).into()],
            "minnum" | "maxnum" if signals => {
                return [self.finish(f64::NAN, true), self.finish(number(op == "minnum"), true)]
                    .concat();
            }
            "minnum" | "maxnum" => number(op == "minnum"),
            "minimum" | "maximum" if a.is_nan() || b.is_nan() => f64::NAN,
            "minimum" | "maximum" => pick(op == "minimum"),
            "fadd" => a + b,
            "fsub" => a - b,
            "fmul" => a * b,
            "fdiv" => a / b,
            "fma" if self.is_single => (a as f32).mul_add(b as f32, c as f32).into(),
            "fma" => a * b + c,
            "floor" => a.floor(),
            "ceil" => a.ceil(),
            "trunc" => a.trunc(),
            _ => panic!("no operator `{op}`"),
        };
        self.finish(exact, signals)
    }

    fn finish(&self, exact: f64, may_signal: bool) -> Vec<u64> {
        if exact.is_nan() {
            let nans = [QUIET, QUIET | SIGN, SIGNALLING, SIGNALLING | SIGN];
            return nans[..if may_signal { 4 } else { 2 }].to_vec();
        }
        let rounded = if self.is_single { (exact as f32).into() } else { round_small(exact) };
        vec![rounded.to_bits(), self.flushed(rounded).to_bits()]
    }

    fn flushed(&self, x: f64) -> f64 {
        let is_subnormal =
            x != 0.0 && x.abs() < if self.is_single { f32::MIN_POSITIVE.into() } else { 0.25 };
        match self.flush {
            Flush::KeepingSign if is_subnormal => 0f64.copysign(x),
            Flush::ToPositive if is_subnormal => 0.0,
            _ => x,
        }
    }
}

fn round_small(x: f64) -> f64 {
    let binade = f64::from_bits(x.to_bits() & 0x7ff << 52);
    let step = binade.clamp(0.25, 8.0) / 2.0;
    let rounded = (x / step).round_ties_even() * step;
    if rounded.abs() > 12.0 { f64::INFINITY.copysign(x) } else { rounded }
}
