//! Runs Hexagon MIR on symbolic values, along random paths. It shares only the reader with satcomb,
//! and has its own table of what the instructions do.
//!
//! A value is an encoding and the hash of a term. Conversions change only the encoding, and a read
//! in the wrong encoding spoils the term. Stores to memory are what a run shows.

use std::collections::HashMap;
use std::hash::{BuildHasher, Hash};

use satcomb::formats::{self, DumpFormat};
use satcomb::ir::{BlockId, Function, InstId, Operand, OperandKind};
use satcomb::source::FileId;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Encoding {
    Qf32,
    Qf16,
    Sf,
    Hf,
    /// Bits from memory, which can be IEEE of either width.
    Plain,
    Zero,
    Spoilt,
}
use Encoding::*;

type Value = (Encoding, u64);

const ZERO: Value = (Zero, 0);

/// The operation, the encodings of the operands, and that of the result.
fn signature(opcode: &str) -> Option<(&'static str, &'static [Encoding], Encoding)> {
    Some(match opcode.strip_prefix("V6_v")? {
        "add_qf32" => ("add", &[Qf32, Qf32], Qf32),
        "add_qf32_mix" => ("add", &[Qf32, Sf], Qf32),
        "add_sf" => ("add", &[Sf, Sf], Qf32),
        "add_qf16" => ("add", &[Qf16, Qf16], Qf16),
        "add_qf16_mix" => ("add", &[Qf16, Hf], Qf16),
        "add_hf" => ("add", &[Hf, Hf], Qf16),
        "sub_qf32" => ("sub", &[Qf32, Qf32], Qf32),
        "sub_qf32_mix" => ("sub", &[Qf32, Sf], Qf32),
        "sub_sf_mix" => ("sub", &[Sf, Qf32], Qf32),
        "sub_sf" => ("sub", &[Sf, Sf], Qf32),
        "sub_qf16" => ("sub", &[Qf16, Qf16], Qf16),
        "sub_qf16_mix" => ("sub", &[Qf16, Hf], Qf16),
        "sub_hf_mix" => ("sub", &[Hf, Qf16], Qf16),
        "sub_hf" => ("sub", &[Hf, Hf], Qf16),
        "mpy_qf32" => ("multiply", &[Qf32, Qf32], Qf32),
        "mpy_qf32_sf" => ("multiply", &[Sf, Sf], Qf32),
        "mpy_qf16" => ("multiply", &[Qf16, Qf16], Qf16),
        "mpy_qf16_mix_hf" => ("multiply", &[Qf16, Hf], Qf16),
        "mpy_qf16_hf" => ("multiply", &[Hf, Hf], Qf16),
        "mpy_qf32_qf16" => ("multiply", &[Qf16, Qf16], Qf32),
        "mpy_qf32_mix_hf" => ("multiply", &[Qf16, Hf], Qf32),
        "mpy_qf32_hf" => ("multiply", &[Hf, Hf], Qf32),
        "mpy_rt_qf16" => ("scale", &[Qf16], Qf16),
        "mpy_rt_hf" => ("scale", &[Hf], Qf16),
        "neg_qf32_qf32" => ("negate", &[Qf32], Qf32),
        "neg_qf32_sf" => ("negate", &[Sf], Qf32),
        "abs_qf16_qf16" => ("abs", &[Qf16], Qf16),
        "abs_qf16_hf" => ("abs", &[Hf], Qf16),
        "conv_hf_qf32" => ("narrow", &[Qf32, Qf32], Hf),
        "conv_sf_qf32" => ("convert", &[Qf32], Sf),
        "conv_hf_qf16" => ("convert", &[Qf16], Hf),
        "conv_qf32_sf" => ("convert", &[Sf], Qf32),
        "conv_qf16_hf" => ("convert", &[Hf], Qf16),
        "conv_qf32_qf32" => ("convert", &[Qf32], Qf32),
        "conv_qf16_qf16" => ("convert", &[Qf16], Qf16),
        _ => return None,
    })
}

fn hash(term: impl Hash) -> u64 {
    rustc_hash::FxBuildHasher.hash_one(term)
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Place {
    Register(String),
    Stack(u32, i64),
}

struct Run<'a> {
    function: &'a Function,
    /// Whether a move spoils a qf value, as it does on the hardware.
    lossy: bool,
    random: fastrand::Rng,
    places: HashMap<Place, Value>,
    stored: Vec<u64>,
}

impl Run<'_> {
    fn registers(operand: &Operand) -> Vec<Place> {
        let OperandKind::Physical(name) = operand.kind else { return Vec::new() };
        match name.as_str().strip_prefix('w').and_then(|number| number.parse::<u32>().ok()) {
            Some(pair) => {
                [0, 1].map(|half| Place::Register(format!("v{}", 2 * pair + half))).into()
            }
            None => vec![Place::Register(name.to_string())],
        }
    }

    fn get(&self, places: Vec<Place>) -> Vec<Value> {
        places.iter().map(|place| self.places.get(place).copied().unwrap_or((Spoilt, 0))).collect()
    }

    fn read(&self, operands: &[Operand]) -> Vec<Value> {
        self.get(operands.iter().filter(|it| !it.is_implicit()).flat_map(Self::registers).collect())
    }

    fn moved(&self, values: Vec<Value>) -> Vec<Value> {
        let spoil = |value: Value| {
            if self.lossy && matches!(value.0, Qf32 | Qf16) { (Spoilt, 0) } else { value }
        };
        values.into_iter().map(spoil).collect()
    }

    fn cells(&self, address: &[Operand]) -> Option<Vec<Place>> {
        let (OperandKind::Slot(slot), OperandKind::Immediate(offset)) =
            (address[0].kind, address[1].kind)
        else {
            return None;
        };
        Some(
            [0, 128]
                .map(|half| Place::Stack(self.function.machine.slots[slot].number, offset + half))
                .into(),
        )
    }

    fn step(&mut self, inst: InstId) {
        let (opcode, operands) =
            (self.function.insts[inst].opcode.as_str(), self.function.operands_of(inst));
        let results = match opcode {
            "KILL" | "BUNDLE" => return,
            "J2_call" => {
                return self.places.retain(
                    |place, _| !matches!(place, Place::Register(name) if name.starts_with('v')),
                );
            }
            "V6_vd0" | "PS_vdd0" => vec![ZERO; 2],
            "A2_tfrsi" if operands[1].kind == OperandKind::Immediate(0) => vec![ZERO],
            "COPY" | "V6_vassign" | "V6_lvsplatw" | "V6_vror" => {
                self.moved(self.read(&operands[1..2]))
            }
            "V6_vcombine" => self.moved(self.read(&[operands[2], operands[1]])),
            "PS_vselect" | "PS_wselect" | "V6_vmux" => {
                let chosen = operands[self.random.usize(2..4)];
                self.moved(self.read(&[chosen]))
            }
            _ if opcode.starts_with("PS_vstorer")
                || opcode.starts_with("V6_vS32b")
                || opcode == "S2_storeri_io" =>
            {
                return self.store(operands);
            }
            _ if opcode.starts_with("PS_vloadr")
                || opcode == "L2_loadri_io" && self.cells(&operands[1..]).is_some() =>
            {
                self.get(self.cells(&operands[1..]).unwrap())
            }
            _ => self.compute(opcode, operands),
        };
        let written = operands
            .iter()
            .take_while(|it| it.is_def() && !it.is_implicit())
            .flat_map(Self::registers);
        self.places.extend(written.zip(results.into_iter().cycle()));
    }

    fn store(&mut self, operands: &[Operand]) {
        let values = self.read(&[*operands.iter().rfind(|it| !it.is_implicit()).unwrap()]);
        match self.cells(operands) {
            Some(cells) => self.places.extend(cells.into_iter().zip(self.moved(values))),
            None => self.stored.extend(values.iter().map(|&(encoding, term)| match encoding {
                Qf32 | Qf16 | Spoilt => SPOILT,
                _ => term,
            })),
        }
    }

    fn compute(&mut self, opcode: &str, operands: &[Operand]) -> Vec<Value> {
        let Some((operation, wanted, result)) = signature(opcode) else {
            return vec![(Plain, self.random.u64(..))];
        };
        let inputs = self.read(&operands[1..]);
        let fits = |(&wanted, &(found, _)): (&Encoding, &Value)| {
            found == wanted || found == Zero || found == Plain && matches!(wanted, Sf | Hf)
        };
        if !wanted.iter().zip(&inputs).all(fits) {
            return vec![(Spoilt, 0)];
        }
        let mut terms: Vec<u64> = inputs[..wanted.len()].iter().map(|input| input.1).collect();
        if matches!(operation, "add" | "multiply") {
            terms.sort_unstable();
        }
        match (operation, &terms[..]) {
            ("convert", &[term]) | ("add", &[0, term]) => vec![(result, term)],
            _ => [0, 1].map(|half| (result, hash((operation, &terms, result, half)))).into(),
        }
    }
}

const SPOILT: u64 = u64::MAX;

fn run(function: &Function, lossy: bool, seed: u64) -> Vec<u64> {
    let mut run = Run {
        function,
        lossy,
        random: fastrand::Rng::with_seed(seed),
        places: HashMap::new(),
        stored: Vec::new(),
    };
    for live_in in &function.blocks[0].live_ins {
        run.places.insert(
            Place::Register(live_in.register.to_string()),
            (Plain, hash(live_in.register.as_str())),
        );
    }
    let mut next = Some(BlockId::new(0));
    for _ in 0..200 {
        let Some(block) = next else { break };
        function.insts_of(block).for_each(|inst| run.step(inst));
        let returns = function
            .insts_of(block)
            .any(|inst| function.insts[inst].opcode.as_str() == "PS_jmpret");
        next = run.random.choice(&function.blocks[block].successors).copied().filter(|_| !returns);
    }
    run.stored
}

fn functions(text: &str) -> Vec<Function> {
    let dump = formats::open(DumpFormat::Mir, FileId::new(0), text).unwrap();
    (0..dump.function_count()).map(|index| dump.read(index).unwrap()).collect()
}

/// The functions of `repaired` that, on the hardware, store something other than those of
/// `original` would if moves kept every bit.
pub fn wrong_functions(original: &str, repaired: &str) -> Vec<String> {
    let differs = |(old, new): &(Function, Function)| {
        (0..6).any(|seed| {
            let meant = run(old, false, seed);
            assert!(
                !meant.contains(&SPOILT),
                "`{}` means nothing even with lossless moves",
                old.name
            );
            meant != run(new, true, seed)
        })
    };
    functions(original)
        .into_iter()
        .zip(functions(repaired))
        .filter(differs)
        .map(|(old, _)| old.name)
        .collect()
}
