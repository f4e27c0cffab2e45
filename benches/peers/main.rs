//! Times whole satcomb processes side by side with the LLVM tools that do the nearest job.
//!
//! `cargo bench --bench peers [-- WORD]` runs the cases whose names contain `WORD`. It needs
//! clang-22, LLVM 22's tools and libclc-22, and builds its inputs on first use.

#[path = "../../tests/llvm/hexagon/kernels.rs"]
mod hvx_kernels;
mod inputs;
mod measure;
mod tpdb;

use std::path::PathBuf;

use inputs::Stage;
use measure::Sample;

struct Case {
    name: &'static str,
    input: fn() -> PathBuf,
    /// The arguments that come ahead of the input.
    satcomb: &'static str,
    /// The command that comes ahead of the input.
    peer: &'static str,
}

const INSTCOMBINE: &str = "opt-22 -passes=instcombine -S -o -";

const HEXAGON_VERIFIER: &str = "llc-22 -mtriple=hexagon -run-pass=none -verify-machineinstrs -o -";

const CASES: &[Case] = &[
    Case {
        name: "opt, float-dense IR",
        input: inputs::kernels_ten_times,
        satcomb: "opt -mcpu=gfx1030",
        peer: INSTCOMBINE,
    },
    Case {
        name: "opt, libclc",
        input: inputs::libclc,
        satcomb: "opt -mcpu=gfx1030",
        peer: INSTCOMBINE,
    },
    Case {
        name: "opt, one small function",
        input: inputs::small_function,
        satcomb: "opt -mcpu=gfx1030",
        peer: INSTCOMBINE,
    },
    Case {
        name: "opt, gMIR",
        input: || inputs::mir("gfx1030", Stage::GlobalIselAfter("regbankselect")),
        satcomb: "opt -mcpu=gfx1030",
        peer: "llc-22 -mcpu=gfx1030 -run-pass=amdgpu-regbank-combiner -o -",
    },
    Case {
        name: "opt, MIR",
        input: || inputs::mir("gfx1030", Stage::Before("si-fold-operands")),
        satcomb: "opt -mcpu=gfx1030",
        peer: "llc-22 -mcpu=gfx1030 -run-pass=si-fold-operands -o -",
    },
    Case {
        name: "sink",
        input: || inputs::mir("gfx1030", Stage::Before("machine-sink")),
        satcomb: "opt --passes=sink -mcpu=gfx1030",
        peer: "llc-22 -mcpu=gfx1030 -run-pass=machine-sink -o -",
    },
    Case {
        name: "pair, gfx1100",
        input: || inputs::mir("gfx1100", Stage::Before("gcn-create-vopd")),
        satcomb: "opt --passes=pair -mcpu=gfx1100",
        peer: "llc-22 -mcpu=gfx1100 -run-pass=gcn-create-vopd -o -",
    },
    Case {
        name: "pair, gfx1250",
        input: || inputs::mir("gfx1250", Stage::Before("gcn-create-vopd")),
        satcomb: "opt --passes=pair -mcpu=gfx1250",
        peer: "llc-22 -mcpu=gfx1250 -run-pass=gcn-create-vopd -o -",
    },
    Case {
        name: "validate, Hexagon",
        input: inputs::hexagon,
        satcomb: "validate",
        peer: HEXAGON_VERIFIER,
    },
    Case {
        name: "repair, Hexagon",
        input: inputs::hexagon,
        satcomb: "repair",
        peer: HEXAGON_VERIFIER,
    },
];

fn main() {
    let words: Vec<_> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    println!("| Job | Input | Peer | satcomb | Ratio | satcomb -j 1 | Ratio |");
    println!("|---|--:|--:|--:|--:|--:|--:|");
    for case in CASES.iter().filter(|case| words.iter().all(|word| case.name.contains(word))) {
        let input = (case.input)();
        let satcomb = |threads: &'static str| {
            let arguments = case.satcomb.split(' ').chain(threads.split_whitespace());
            [env!("CARGO_BIN_EXE_satcomb")].into_iter().chain(arguments).collect()
        };
        let [peer, parallel, serial] = measure::medians(
            [case.peer.split(' ').collect(), satcomb(""), satcomb("-j 1")],
            &input,
        );
        let beside =
            |ours: Sample| format!("{ours} | {:.1}x", peer.time.div_duration_f64(ours.time));
        let size = measure::Bytes(input.metadata().expect("the input exists").len());
        println!("| {} | {size} | {peer} | {} | {} |", case.name, beside(parallel), beside(serial));
    }
    if words.iter().all(|word| tpdb::NAME.contains(word)) {
        tpdb::run();
    }
}
