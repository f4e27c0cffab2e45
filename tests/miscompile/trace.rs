//! Unrolls a function along one path, for one set of inputs, into straight-line code.
//!
//! The path ignores the conditions of branches, which count as outputs instead. An instruction that
//! is no operator shows what it reads and defines fresh inputs. None of this uses the combiner's own
//! view of a function.

use std::collections::HashMap;

use fastrand::Rng;
use itertools::Itertools;
use satcomb::float::{Datum, Flags, Float, Format, Int, Scalar};
use satcomb::ir::{BlockId, Dialect, Element, Function, InstId, Operand, OperandKind, Type, VReg};
use satcomb::lang::{Op, RuleSet, Slot};

/// Steps refer to earlier steps by position.
#[derive(Default)]
pub struct Trace<'r> {
    pub steps: Vec<(Type, Step<'r>)>,
    pub outputs: Vec<usize>,
}

pub enum Step<'r> {
    Known(Vec<Datum>),
    Apply(&'r Op, Flags, Vec<usize>),
}

/// The numbers that inputs are drawn from. Small sets make sums cancel and zeros meet.
const POOLS: [&[f64]; 5] = [
    &[0.0, 1.0],
    &[0.0, 0.5, 1.0, 1.0, 2.0, 3.0],
    &[0.1, 1.0 / 3.0, 0.7, 1.0, 2.3, 1234.567],
    &[0.0, 1.0, 2.0, f64::INFINITY, f64::NAN],
    &[],
];

/// The same seed gives the same path and inputs to a function before and after rewriting.
pub fn trace<'r>(rules: &'r RuleSet, function: &Function, seed: u64) -> Result<Trace<'r>, String> {
    let mut random = Rng::with_seed(seed);
    let pool = random.choice(POOLS).unwrap();
    let (trace, registers) = Default::default();
    let mut tracer = Tracer { rules, function, random, pool, trace, registers };
    let (mut block, mut from) = (Some(BlockId::new(0)), None);
    for _ in 0..10 {
        let Some(current) = block else { break };
        tracer.block(current, from.replace(current))?;
        block = tracer.random.choice(function.blocks[current].successors.iter().copied());
    }
    Ok(tracer.trace)
}

struct Tracer<'r, 'f> {
    rules: &'r RuleSet,
    function: &'f Function,
    random: Rng,
    pool: &'static [f64],
    trace: Trace<'r>,
    registers: HashMap<VReg, usize>,
}

impl<'r> Tracer<'r, '_> {
    fn block(&mut self, block: BlockId, from: Option<BlockId>) -> Result<(), String> {
        let is_phi =
            |inst: &InstId| ["phi", "G_PHI"].contains(&self.function.insts[*inst].opcode.as_str());
        let phis = self.function.insts_of(block).take_while(is_phi).collect_vec();
        let values: Vec<_> = phis.iter().map(|&phi| self.phi(phi, from)).try_collect()?;
        phis.iter().zip(values).for_each(|(&phi, value)| self.define(phi, value));
        self.function.insts_of(block).skip(phis.len()).try_for_each(|inst| self.inst(inst))
    }

    fn phi(&mut self, phi: InstId, from: Option<BlockId>) -> Result<usize, String> {
        let mut pairs = self.function.operands_of(phi).iter().tuple_windows();
        let input = pairs.find(|(_, edge)| Some(edge.kind) == from.map(OperandKind::Block));
        let input =
            self.read(input.ok_or("a PHI lacks an edge")?.0)?.ok_or("a PHI has no value")?;
        let op = self.operator(phi).ok_or("a PHI is no operator")?;
        Ok(self.push(
            self.trace.steps[input].0,
            Step::Apply(op, self.function.insts[phi].flags, vec![input]),
        ))
    }

    fn inst(&mut self, id: InstId) -> Result<(), String> {
        let inst = &self.function.insts[id];
        let (defs, uses): (Vec<_>, Vec<_>) =
            self.function.operands_of(id).iter().partition(|o| o.is_def());
        let operands: Vec<_> =
            uses.into_iter().filter_map(|o| self.read(o).transpose()).try_collect()?;
        let Some(OperandKind::Virtual(result)) = defs.first().map(|def| def.kind) else {
            self.trace.outputs.extend(operands);
            return Ok(());
        };
        let ty = self.function.vregs[result].ty;
        let value = match (inst.opcode.as_str(), self.operator(id)) {
            ("COPY" | "G_CONSTANT" | "G_FCONSTANT", _) => operands[0],
            ("G_BUILD_VECTOR", _) => self.build_vector(ty, &operands)?,
            (_, Some(op)) => {
                let ty = if gives_floats(op) { self.as_float(ty) } else { ty };
                self.push(ty, Step::Apply(op, inst.flags, operands))
            }
            (_, None) => {
                self.trace.outputs.extend(operands);
                self.input(self.as_float(ty))
            }
        };
        self.define(id, value);
        Ok(())
    }

    fn operator(&self, inst: InstId) -> Option<&'r Op> {
        let opcode = self.function.insts[inst].opcode;
        let qualifier =
            self.function.operands_of(inst).iter().find_map(|operand| match operand.kind {
                OperandKind::Intrinsic(name) | OperandKind::Predicate(name) => Some(name),
                _ => None,
            });
        let written = match qualifier {
            Some(name) if opcode.as_str() == "call" => format!("@{name}"),
            Some(name) => format!("{opcode} {name}"),
            None => opcode.to_string(),
        };
        self.rules.ops.iter().find(|op| {
            let mut spellings = op.spellings.iter().filter(|(of, _)| *of == self.function.dialect);
            spellings.any(|(_, text)| text.as_str().trim_end_matches(".*") == written)
        })
    }

    /// Generic MIR does not say what is a float.
    fn as_float(&self, ty: Type) -> Type {
        let mut formats = [Format::F16, Format::F32, Format::F64].into_iter();
        let format = formats.find(|format| ty.element == Element::Int(format.bits() as u16));
        let format = format.filter(|_| self.function.dialect == Dialect::Mir);
        Type { element: format.map_or(ty.element, Element::Float), ..ty }
    }

    /// Nothing for an operand that holds no number, such as a label or a pointer.
    fn read(&mut self, operand: &Operand) -> Result<Option<usize>, String> {
        match operand.kind {
            OperandKind::Virtual(vreg) if self.function.vregs[vreg].ty != Type::OPAQUE => {
                let value =
                    self.registers.get(&vreg).ok_or("a value is read before it is defined")?;
                Ok(Some(*value))
            }
            OperandKind::Constant(ty, id) => {
                let lane =
                    |lane: u16| self.function.constants[id].lane(lane.into()).datum(ty.element);
                let lanes = (0..ty.lane_count()).map(lane).collect::<Option<_>>().ok_or("undef")?;
                Ok(Some(self.push(ty, Step::Known(lanes))))
            }
            _ => Ok(None),
        }
    }

    fn build_vector(&mut self, ty: Type, operands: &[usize]) -> Result<usize, String> {
        let lane = |&operand: &usize| match &self.trace.steps[operand].1 {
            Step::Known(lanes) => Ok(lanes[0]),
            Step::Apply(..) => Err("a vector is built of more than constants"),
        };
        let ty = Type { element: self.trace.steps[operands[0]].0.element, ..ty };
        Ok(self.push(ty, Step::Known(operands.iter().map(lane).try_collect()?)))
    }

    fn input(&mut self, ty: Type) -> usize {
        // A reader may not give the type of an unused value, and that must not shift later draws.
        let mut random = self.random.fork();
        let lanes = (0..ty.lane_count()).map(|_| match ty.element {
            Element::Float(format) => Scalar::Float(self.float(format, &mut random)),
            Element::Int(width) => Scalar::Int(Int::wrap(width, random.i64(..).into())),
            _ => Scalar::Poison,
        });
        let lanes = lanes.collect();
        self.push(ty, Step::Known(lanes))
    }

    fn float(&self, format: Format, random: &mut Rng) -> Float {
        let (one, normal) = (Float::one(format), Float::smallest_normal(format));
        let half = one / (one + one);
        let edges = [
            one,
            half,
            normal,
            normal * half,
            Float::largest(format),
            Float::signalling_nan(format),
        ];
        let magnitude = match random.choice(self.pool) {
            Some(&value) => Float::rounded(format, value),
            None => random.choice(edges).unwrap(),
        };
        magnitude.with_sign(random.bool())
    }

    fn push(&mut self, ty: Type, step: Step<'r>) -> usize {
        self.trace.steps.push((ty, step));
        self.trace.steps.len() - 1
    }

    fn define(&mut self, inst: InstId, value: usize) {
        if let OperandKind::Virtual(vreg) = self.function.operands_of(inst)[0].kind {
            self.registers.insert(vreg, value);
        }
    }
}

fn gives_floats(op: &Op) -> bool {
    match op.result.element {
        Slot::Fixed(element) => matches!(element, Element::Float(_)),
        Slot::Variable(set) => op.generics.elements[set].contains(&Element::Float(Format::F32)),
    }
}
