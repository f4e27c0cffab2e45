//! Random Hexagon functions after register allocation, with up to all 32 vector registers live.
//!
//! Each pair of registers keeps one encoding throughout, so every function is right if moves keep
//! the extra bits.

use fastrand::Rng;
use itertools::Itertools;

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Qf32,
    Qf16,
    Ieee,
}

struct Program {
    random: Rng,
    /// The encoding of each pair that is in use.
    pairs: Vec<Kind>,
    blocks: Vec<(Vec<usize>, Vec<String>)>,
}

impl Program {
    fn emit(&mut self, line: String) {
        self.blocks.last_mut().unwrap().1.push(line);
    }

    fn pair(&mut self, kind: Kind) -> usize {
        self.random.choice(self.pairs.iter().positions(|it| *it == kind).collect_vec()).unwrap()
    }

    fn vector(&mut self, kind: Kind) -> usize {
        2 * self.pair(kind) + self.random.usize(..2)
    }

    fn define_all(&mut self) {
        for number in 0..2 * self.pairs.len() {
            self.emit(match self.pairs[number / 2] {
                Kind::Ieee => format!("$v{number} = V6_vL32b_ai $r16, 0"),
                _ if number % 7 == 3 => format!("$v{number} = V6_vd0"),
                Kind::Qf32 => format!("$v{number} = V6_vadd_sf $v0, $v1"),
                Kind::Qf16 => format!("$v{number} = V6_vmpy_qf16_hf $v0, $v1"),
            });
        }
    }

    fn statement(&mut self) {
        let (kind, q, i) =
            self.random.choice([(Kind::Qf32, "qf32", "sf"), (Kind::Qf16, "qf16", "hf")]).unwrap();
        let [d, a, b] = [(); 3].map(|()| self.vector(kind));
        let [wide, other] = [(); 2].map(|()| self.pair(kind));
        let (plain, half, product) =
            (self.vector(Kind::Ieee), self.vector(Kind::Qf16), self.pair(Kind::Qf32));
        let text = match self.random.u8(..16) {
            0 | 1 => format!("$v{d} = V6_vadd_{q} $v{a}, $v{b}"),
            2 | 3 => format!("$v{d} = V6_vsub_{q} $v{a}, $v{b}"),
            4 | 5 => format!("$v{d} = V6_vmpy_{q} $v{a}, $v{b}"),
            6 => format!("$v{d} = V6_vsub_{q}_mix $v{a}, $v{plain}"),
            7 => format!("$v{d} = COPY $v{a}"),
            8 => format!("$w{wide} = COPY $w{other}"),
            9 => format!("$w{wide} = V6_vcombine $v{a}, $v{b}"),
            10 => format!("$v{d} = PS_vselect $p0, $v{a}, $v{b}"),
            11 => format!("PS_vstorerv_ai %stack.0, 0, $v{a}\n$v{d} = PS_vloadrv_ai %stack.0, 0"),
            12 => format!(
                "PS_vstorerw_ai %stack.0, 0, $w{other}\n$v{d} = PS_vloadrv_ai %stack.0, 128"
            ),
            13 => format!("$w{product} = V6_vmpy_qf32_mix_hf $v{half}, $v{plain}"),
            14 => self.output(plain, format!("V6_vconv_hf_qf32 $w{product}")),
            _ => self.output(plain, format!("V6_vconv_{i}_{q} $v{a}")),
        };
        text.lines().for_each(|line| self.emit(line.to_owned()));
    }

    fn output(&self, through: usize, value: String) -> String {
        format!(
            "$v{through} = {value}\nV6_vS32b_ai $r16, 0, $v{through}\n$v{through} = V6_vL32b_ai $r16, 128"
        )
    }

    fn call(&mut self) {
        let pairs = 0..self.pairs.len();
        pairs.clone().for_each(|pair| {
            self.emit(format!("PS_vstorerw_ai %stack.1, {}, $w{pair}", 256 * pair))
        });
        self.emit(
            "J2_call &f, hexagoncsr, implicit-def dead $pc, implicit-def $r31, implicit-def $p0"
                .to_owned(),
        );
        pairs.for_each(|pair| {
            self.emit(format!("$w{pair} = PS_vloadrw_ai %stack.1, {}", 256 * pair))
        });
    }

    /// Ends the block at hand. It falls through, and may also branch.
    fn end_block(&mut self) -> usize {
        let next = self.blocks.len();
        self.blocks[next - 1].0.push(next);
        self.blocks.push((Vec::new(), Vec::new()));
        next - 1
    }

    fn branch(&mut self, from: usize, to: usize) {
        self.blocks[from].0.push(to);
        self.blocks[from].1.push(format!("J2_jumpt $p0, %bb.{to}, implicit-def dead $pc"));
    }

    fn region(&mut self, depth: u8) {
        for _ in 0..self.random.usize(1..10) {
            match self.random.u8(..40) {
                0 => self.call(),
                choice @ 1..=8 if depth < 3 => {
                    let before = self.end_block();
                    self.region(depth + 1);
                    let last = self.end_block();
                    if choice % 2 == 0 {
                        self.branch(last, before + 1)
                    } else {
                        self.branch(before, last + 1)
                    }
                }
                _ => self.statement(),
            }
        }
    }
}

pub fn function(seed: u64) -> String {
    let mut random = Rng::with_seed(seed);
    let count = random.choice([3, 4, 8, 15, 16, 16]).unwrap();
    let more = (3..count)
        .map(|_| random.choice([Kind::Qf32, Kind::Qf32, Kind::Qf16]).unwrap())
        .collect_vec();
    let pairs = [Kind::Ieee, Kind::Qf32, Kind::Qf16].into_iter().chain(more).collect();
    let mut program = Program { random, pairs, blocks: vec![(Vec::new(), Vec::new())] };
    program.define_all();
    program.region(0);
    program.region(0);
    for number in 2..2 * count {
        let opcode = if program.pairs[number / 2] == Kind::Qf32 {
            "V6_vconv_sf_qf32"
        } else {
            "V6_vconv_hf_qf16"
        };
        program.emit(format!("$v{number} = {opcode} $v{number}"));
        program.emit(format!("V6_vS32b_ai $r16, 0, $v{number}"));
    }
    program.emit("PS_jmpret $r31, implicit-def dead $pc, implicit $v0, implicit $v1".to_owned());

    let mut text = format!("---\nname: f{seed}\ntracksRegLiveness: true\nstack:\n");
    text += "  - { id: 0, type: spill-slot, size: 256, alignment: 128 }\n";
    text += "  - { id: 1, type: spill-slot, size: 4096, alignment: 128 }\nbody: |\n";
    for (number, (successors, lines)) in program.blocks.iter().enumerate() {
        let vectors =
            (0..2 * count).filter(|_| number > 0).map(|number| format!(", $v{number}")).join("");
        let successors = successors.iter().map(|to| format!("%bb.{to}")).join(", ");
        text += &format!(
            "  bb.{number}:\n    successors: {successors}\n    liveins: $r16, $r31, $p0{vectors}\n"
        );
        text.extend(lines.iter().map(|line| format!("    {line}\n")));
    }
    text + "...\n"
}
