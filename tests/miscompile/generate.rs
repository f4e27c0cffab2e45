//! Seeded functions with shared values, branches, loops, PHIs, vectors, constants and mixed flags.

use fastrand::Rng;
use satcomb::float::{Flags, Float, Format};
use satcomb::ir::{Element, Type};

/// What a generated function may contain.
#[derive(Clone, Debug)]
pub struct Recipe {
    /// Operators by name. One that is listed twice is twice as likely.
    pub ops: Vec<&'static str>,
    pub formats: &'static [Format],
    pub flags: Flags,
    pub constants: &'static [f64],
    /// About how many operators.
    pub size: usize,
}

/// A value is numbered by the position of its instruction. A block ends at its branch.
#[derive(Clone, Debug, Default)]
pub struct Program(pub Vec<Inst>);

#[derive(Clone, Debug)]
pub enum Inst {
    Load(Type),
    Constant(Type, Vec<f64>),
    Apply {
        op: &'static str,
        ty: Type,
        flags: Flags,
        operands: Vec<usize>,
    },
    /// Each input with its block.
    Phi {
        ty: Type,
        flags: Flags,
        inputs: [(usize, usize); 2],
    },
    Store(usize),
    Label(usize),
    Jump(usize),
    Branch(usize, [usize; 2]),
    /// Ends a block that is a loop, which runs a few times and goes on to the next block.
    Repeat(usize),
}

impl Program {
    pub fn ty(&self, value: usize) -> Type {
        match self.0[value] {
            Inst::Load(ty) | Inst::Constant(ty, _) => ty,
            Inst::Apply { ty, .. } | Inst::Phi { ty, .. } => ty,
            _ => Type::OPAQUE,
        }
    }
}

pub const BIT: Type = Type::scalar(Element::Int(1));
const INDEX: Type = Type::scalar(Element::Int(32));

pub fn generate(recipe: &Recipe, random: &mut Rng) -> Program {
    let format = random.choice(recipe.formats).copied().unwrap();
    let scalar = Type::scalar(Element::Float(format));
    // Most rules need a flag on several neighbours, so a function favours some flags.
    let odds = recipe.flags.iter().map(|flag| (flag, [0.0, 0.0, 0.4, 0.8, 1.0][random.usize(..5)]));
    let odds = odds.collect();
    let ty = if random.u8(..4) == 0 { vector(scalar) } else { scalar };
    let ops = (0..8).map(|_| *random.choice(&recipe.ops).unwrap()).collect();
    let mut builder = Builder {
        recipe,
        random,
        odds,
        ops,
        ty,
        program: Program::default(),
        scope: Vec::new(),
        block: 0,
    };
    builder.function();
    builder.program
}

fn vector(ty: Type) -> Type {
    Type { lanes: 2.try_into().ok(), ..ty }
}

struct Builder<'a> {
    recipe: &'a Recipe,
    random: &'a mut Rng,
    odds: Vec<(Flags, f64)>,
    /// The few operators that this function is mostly made of.
    ops: Vec<&'static str>,
    /// The type of most values.
    ty: Type,
    program: Program,
    /// The values that dominate the next instruction.
    scope: Vec<usize>,
    block: usize,
}

/// Control flow.
impl Builder<'_> {
    fn function(&mut self) {
        self.label(0);
        let regions = self.random.usize(1..=self.recipe.size.div_ceil(5));
        let size = self.recipe.size.div_ceil(regions);
        for _ in 0..regions {
            match self.random.u8(..5) {
                0 => self.diamond(size),
                1 => self.cycle(size),
                _ => self.straight(size),
            }
        }
        self.store_unused();
    }

    fn label(&mut self, block: usize) {
        self.block = block;
        self.program.0.push(Inst::Label(block));
    }

    fn straight(&mut self, size: usize) {
        for _ in 0..size {
            let value = self.operation();
            if self.random.u8(..8) == 0 {
                self.program.0.push(Inst::Store(value));
            }
        }
    }

    fn diamond(&mut self, size: usize) {
        let (condition, head) = (self.condition(BIT), self.block);
        self.program.0.push(Inst::Branch(condition, [head + 1, head + 2]));
        let (outside, phis) = (self.scope.len(), self.random.usize(1..=2));
        let [left, right] = [head + 1, head + 2].map(|arm| {
            self.label(arm);
            self.straight(size / 3);
            let inputs: Vec<_> = (0..phis).map(|_| (self.operand(self.ty), arm)).collect();
            self.program.0.push(Inst::Jump(head + 3));
            self.scope.truncate(outside);
            inputs
        });
        self.label(head + 3);
        for inputs in std::iter::zip(left, right) {
            let flags = self.flags();
            self.define(Inst::Phi { ty: self.ty, flags, inputs: inputs.into() });
        }
        self.straight(size / 3 + 1);
    }

    fn cycle(&mut self, size: usize) {
        let starts: Vec<_> = (0..self.random.usize(1..=2)).map(|_| self.operand(self.ty)).collect();
        let (before, body) = (self.block, self.block + 1);
        self.program.0.push(Inst::Jump(body));
        self.label(body);
        let mut phis = Vec::new();
        for start in starts {
            let flags = self.flags();
            phis.push(self.define(Inst::Phi { ty: self.ty, flags, inputs: [(start, before); 2] }));
        }
        self.straight(size);
        for phi in phis {
            let next = self.operand(self.ty);
            if let Inst::Phi { inputs, .. } = &mut self.program.0[phi] {
                inputs[1] = (next, body);
            }
        }
        self.program.0.push(Inst::Repeat(body));
        self.label(body + 1);
    }

    fn store_unused(&mut self) {
        let reads = |inst: &Inst, value: usize| match inst {
            Inst::Apply { operands, .. } => operands.contains(&value),
            Inst::Store(read) | Inst::Branch(read, _) => *read == value,
            _ => false,
        };
        for &value in &self.scope {
            if !self.program.0.iter().any(|inst| reads(inst, value)) {
                self.program.0.push(Inst::Store(value));
            }
        }
    }
}

/// Values.
impl Builder<'_> {
    fn define(&mut self, inst: Inst) -> usize {
        self.program.0.push(inst);
        self.scope.push(self.program.0.len() - 1);
        self.program.0.len() - 1
    }

    fn constant(&mut self, ty: Type, mut lane: impl FnMut(&mut Rng) -> f64) -> usize {
        let first = lane(self.random);
        let rest = (1..ty.lane_count())
            .map(|_| if self.random.bool() { first } else { lane(self.random) });
        let lanes = [first].into_iter().chain(rest).collect();
        self.program.0.push(Inst::Constant(ty, lanes));
        self.program.0.len() - 1
    }

    fn index(&mut self, ty: Type, values: std::ops::Range<i8>) -> usize {
        self.constant(ty, |random| random.i8(values.clone()).into())
    }

    fn flags(&mut self) -> Flags {
        self.odds
            .iter()
            .filter(|(_, odds)| self.random.f64() < *odds)
            .map(|(flag, _)| *flag)
            .collect()
    }

    fn apply(&mut self, op: &'static str, ty: Type, operands: Vec<usize>) -> usize {
        let takes_flags = !op.contains("element") && !op.contains("vector");
        let flags = if takes_flags { self.flags() } else { Flags::empty() };
        self.define(Inst::Apply { op, ty, flags, operands })
    }

    /// Mostly a recent value, so that chains form and values are shared.
    fn operand(&mut self, ty: Type) -> usize {
        let mut candidates = self.scope.iter().rev().filter(|&&value| self.program.ty(value) == ty);
        let age = self.random.usize(..3) * self.random.usize(..4);
        let value = match (candidates.nth(age).copied(), self.random.u8(..7)) {
            (_, 0) => {
                let (pool, format) = (self.recipe.constants, ty.format().unwrap());
                self.constant(ty, |random| {
                    Float::rounded(format, *random.choice(pool).unwrap()).to_f64()
                })
            }
            (Some(value), _) => value,
            (None, _) => self.define(Inst::Load(ty)),
        };
        if self.random.u8(..5) == 0 { self.apply("fneg", ty, vec![value]) } else { value }
    }

    fn operands(&mut self, ty: Type, count: usize) -> Vec<usize> {
        (0..count).map(|_| self.operand(ty)).collect()
    }

    fn condition(&mut self, ty: Type) -> usize {
        const COMPARISONS: [&str; 7] =
            ["fcmp_olt", "fcmp_oge", "fcmp_ugt", "fcmp_ule", "fcmp_oeq", "fcmp_une", "fcmp_uno"];
        let op = self.random.choice(COMPARISONS).unwrap();
        let operands = self.operands(Type { lanes: ty.lanes, ..self.ty }, 2);
        self.apply(op, ty, operands)
    }

    fn operation(&mut self) -> usize {
        let op = *self.random.choice(&self.ops).unwrap();
        let (mut ty, scalar) = (self.ty, Type::scalar(self.ty.element));
        let of = |format| Type::scalar(Element::Float(format));
        let operands = match op {
            "select" => {
                let lanes = ty.lanes.filter(|_| self.random.bool());
                [vec![self.condition(Type { lanes, ..BIT })], self.operands(ty, 2)].concat()
            }
            "ldexp" => vec![self.operand(ty), self.index(Type { lanes: ty.lanes, ..INDEX }, -3..3)],
            "extractelement" => {
                ty = scalar;
                vec![self.operand(vector(ty)), self.index(INDEX, 0..2)]
            }
            "insertelement" => {
                ty = vector(ty);
                vec![self.operand(ty), self.operand(scalar), self.index(INDEX, 0..2)]
            }
            "shufflevector" => {
                ty = vector(ty);
                [self.operands(ty, 2), vec![self.index(vector(INDEX), 0..4)]].concat()
            }
            "fpext" | "fptrunc" => return self.conversion(),
            "cvt_pkrtz" => {
                ty = vector(of(Format::F16));
                self.operands(of(Format::F32), 2)
            }
            _ => {
                if op.ends_with("legacy")
                    || ["fmed3", "fmad_ftz", "rcp", "amdgcn_sin"].contains(&op)
                {
                    ty = of(Format::F32);
                } else if self.random.u8(..8) == 0 {
                    ty = if ty == scalar { vector(ty) } else { scalar };
                }
                self.operands(ty, arity(op))
            }
        };
        self.apply(op, ty, operands)
    }

    /// From the usual type to another, or back.
    fn conversion(&mut self) -> usize {
        let other = if self.ty.format() == Some(Format::F32) { Format::F64 } else { Format::F32 };
        let mut types = [self.ty, Type { element: Element::Float(other), ..self.ty }];
        self.random.shuffle(&mut types);
        let [from, to] = types.map(|ty| ty.format().unwrap());
        let operand = self.operand(types[0]);
        self.apply(if to.includes(from) { "fpext" } else { "fptrunc" }, types[1], vec![operand])
    }
}

fn arity(op: &str) -> usize {
    match op {
        "fma" | "fmad" | "fmuladd" | "fma_legacy" | "fmad_ftz" | "fmed3" => 3,
        "fadd" | "fsub" | "fmul" | "fdiv" | "frem" | "copysign" | "fmul_legacy" => 2,
        _ if op.contains("min") || op.contains("max") => 2,
        _ => 1,
    }
}
