//! Seeded rules. What is proved must hold for every input in a small format, and what is refuted
//! must fail at the inputs that the prover gives.
//!
//! Set `SATCOMB_RULES` to try more rules than the default.

use fastrand::Rng;
use itertools::Itertools;
use rayon::prelude::*;
use satcomb::float::{Datum, DenormalMode, Flags, NszReading};
use satcomb::prove::soundness::{Counterexample, Prover, Standing, Verdict};
use satcomb::source::Sources;

use super::minifloat::{
    Flush, Machine, NINF, NNAN, NSZ, QUIET, SIGN, SIGNALLING, Tree, Value, small_values,
};

const FLAGS: [(u8, Flags); 3] = [(NNAN, Flags::NNAN), (NINF, Flags::NINF), (NSZ, Flags::NSZ)];
const MODES: [(&str, Flush); 3] = [
    ("ieee", Flush::Never),
    ("preserve_sign", Flush::KeepingSign),
    ("positive_zero", Flush::ToPositive),
];
const BY_ARITY: [&[&str]; 3] = [
    &["fneg", "fneg", "fneg", "fabs", "fabs", "floor", "ceil", "trunc"],
    &[
        "fadd", "fadd", "fsub", "fmul", "fmul", "fdiv", "copysign", "minnum", "maxnum", "minimum",
        "maximum",
    ],
    &["fma", "fma", "select"],
];

struct Case {
    left: Tree,
    right: Tree,
    variables: usize,
    mode: (&'static str, Flush),
    nsz: NszReading,
}

fn flags(random: &mut Rng, one_in: u8) -> u8 {
    FLAGS.iter().filter(|_| random.u8(..one_in) == 0).map(|flag| flag.0).sum()
}

/// Every instruction reads a variable, since folding constants depends on the format.
fn tree(random: &mut Rng, size: usize, variables: usize) -> Tree {
    if size == 0 {
        return Tree::Variable(random.usize(..variables));
    }
    let arity = [1, 1, 2, 2, 2, 3][random.usize(..6)];
    let (op, deep) = (random.choice(BY_ARITY[arity - 1]).unwrap(), random.usize(..arity));
    let mut operands = (0..arity)
        .map(|position| match random.u8(..5) {
            _ if position == deep => tree(random, size - 1, variables),
            0 => Tree::Constant(
                random.choice([0.0, -0.0, 1.0, -1.0, 2.0, 0.5, f64::INFINITY]).unwrap(),
            ),
            1 => tree(random, size / 2, variables),
            _ => tree(random, 0, variables),
        })
        .collect_vec();
    if *op == "select" {
        let compared = vec![tree(random, 0, variables), operands[0].clone()];
        operands[0] =
            Tree::Apply(random.choice(["fcmp_olt", "fcmp_oeq", "fcmp_uge"]).unwrap(), 0, compared);
        operands[1] = tree(random, size / 2, variables);
    }
    Tree::Apply(op, flags(random, 4), operands)
}

/// Makes one of the changes that combines make, rightly or wrongly, somewhere in the tree.
fn mutate(random: &mut Rng, tree: &mut Tree) {
    let Tree::Apply(op, own_flags, operands) = tree else { return };
    let position = random.usize(usize::from(*op == "select")..operands.len());
    let (first, count) = (usize::from(*op == "select"), operands.len());
    let wrap = |op, tree: &mut Tree| *tree = Tree::Apply(op, 0, vec![tree.clone()]);
    match random.u8(..9) {
        0 | 1 => mutate(random, &mut operands[position]),
        2 => operands.swap(first, position.min(first + 1)),
        3 => *own_flags = flags(random, 6),
        4 if !matches!(operands[position], Tree::Constant(_)) => *tree = operands[position].clone(),
        5 if *op != "select" => {
            *op = random
                .choice(BY_ARITY[count - 1].iter().filter(|op| **op != "select").collect_vec())
                .unwrap()
        }
        _ => {
            let sign = if random.u8(..4) == 0 { "fabs" } else { "fneg" };
            operands[first..]
                .iter_mut()
                .filter(|_| random.bool())
                .for_each(|operand| wrap(sign, operand));
            let mirrors =
                [("minnum", "maxnum"), ("maximum", "minimum"), ("floor", "ceil"), ("fsub", "fadd")];
            *op = mirrors.iter().find(|pair| pair.0 == *op).map_or(*op, |pair| pair.1);
            if random.bool() {
                wrap(sign, tree);
            }
        }
    }
}

fn case(seed: u64) -> Case {
    let random = &mut Rng::with_seed(seed);
    let (size, variables) = (random.usize(1..=3), [1, 2, 2, 2, 2, 3][random.usize(..6)]);
    let left = tree(random, size, variables);
    let mut right = left.clone();
    while text(&right) == text(&left) || random.u8(..3) == 0 {
        mutate(random, &mut right);
        if !matches!(right, Tree::Apply(..)) {
            break;
        }
    }
    let nsz = if random.bool() { NszReading::Result } else { NszReading::Operands };
    Case { left, right, variables, mode: MODES[random.usize(..8).saturating_sub(5)], nsz }
}

fn text(tree: &Tree) -> String {
    match tree {
        Tree::Variable(index) => format!("$x{index}"),
        Tree::Constant(value) => format!("{value:?}"),
        Tree::Apply(op, flags, operands) => {
            let flags: Flags =
                FLAGS.iter().filter(|flag| flags & flag.0 != 0).map(|flag| flag.1).collect();
            format!("({op} {flags} {})", operands.iter().map(text).join(", "))
        }
    }
}

fn common_flags(tree: &Tree) -> u8 {
    let Tree::Apply(_, flags, operands) = tree else { return u8::MAX };
    operands.iter().map(common_flags).fold(*flags, |a, b| a & b)
}

impl Case {
    fn rule(&self) -> String {
        let left = text(&self.left).replace('$', "f32:$");
        format!("denormals [{}] {{ rule r: {left} => {}; }}", self.mode.0, text(&self.right))
    }

    /// What each side gives when every matched instruction also has the flags `extra`.
    fn sides(&self, is_single: bool, extra: u8, inputs: &[Value]) -> [Vec<Value>; 2] {
        let nsz_frees_result = self.nsz == NszReading::Result;
        let machine = |flags| Machine { is_single, flush: self.mode.1, nsz_frees_result, flags };
        let right = machine(extra | common_flags(&self.left)).results(&self.right, inputs);
        [machine(extra).results(&self.left, inputs), right]
    }

    fn holds_everywhere(&self, extra: u8) -> bool {
        let mut inputs =
            std::iter::repeat_n(small_values(), self.variables).multi_cartesian_product();
        inputs.all(|inputs| {
            let [left, right] = self.sides(false, extra, &inputs);
            left.contains(&None) || right.iter().all(|result| left.contains(result))
        })
    }

    fn fails_at(&self, found: &Counterexample) -> bool {
        let mut inputs = vec![None; self.variables];
        for (name, _, lanes) in &found.inputs {
            inputs[name.as_str()[1..].parse::<usize>().unwrap()] = value(lanes[0]);
        }
        let extra =
            FLAGS.iter().filter(|flag| found.inherited.contains(flag.1)).map(|flag| flag.0).sum();
        let ([left, right], result) = (self.sides(true, extra, &inputs), value(found.result));
        let is_in_mode =
            (found.env.f32_denormals.input == DenormalMode::Ieee) == (self.mode.1 == Flush::Never);
        is_in_mode && !left.contains(&None) && !left.contains(&result) && right.contains(&result)
    }
}

fn value(datum: Datum) -> Value {
    let bits = datum.float()?.bits as u32;
    let (x, sign) = (f32::from_bits(bits), if bits >> 31 == 1 { SIGN } else { 0 });
    let nan = if bits >> 22 & 1 == 1 { QUIET } else { SIGNALLING };
    Some(if x.is_nan() { nan | sign } else { f64::from(x).to_bits() })
}

#[test]
fn no_proof_and_no_counterexample_is_false() {
    let count = std::env::var("SATCOMB_RULES").map_or(60, |count| count.parse().unwrap());
    let cases = (0..count).map(case).collect_vec();
    let numbered =
        |(number, case): (usize, &Case)| case.rule().replace("rule r", &format!("rule r{number}"));
    let text = cases.iter().enumerate().map(numbered).join("\n");
    let rules =
        super::compile(&text, &mut Sources::default()).unwrap_or_else(|errors| panic!("{errors}"));
    let judge = |(number, case): (usize, &Case)| {
        let verdict =
            Prover { nsz: Some(case.nsz), ..Prover::new(&rules) }.verdict(&rules.rules.raw[number]);
        let is_right = match &verdict {
            Verdict::Proved => {
                [0, number as u8 % 7 + 1].into_iter().all(|extra| case.holds_everywhere(extra))
            }
            Verdict::Refuted(found) => case.fails_at(found),
            other => matches!(other, Verdict::Unknown(_)),
        };
        assert!(is_right, "--nsz={} {}\n{verdict:?}", case.nsz, case.rule());
        verdict.standing()
    };
    let standings: Vec<_> = cases.par_iter().enumerate().map(judge).collect();
    let share =
        |standing| standings.iter().filter(|&&it| it == standing).count() as f64 / count as f64;
    println!("{:?}", standings.iter().sorted().dedup_with_count().collect_vec());
    let unknown = std::iter::zip(&cases, &standings).filter(|(_, it)| **it == Standing::Unknown);
    let unknown = unknown.map(|(case, _)| case.rule()).take(30).join("\n");
    assert!(share(Standing::Unknown) < 0.01, "too many are unknown:\n{unknown}");
    assert!(share(Standing::Proved) > 0.2 && share(Standing::Refuted) > 0.2);
}
