//! Every function of every MIR file and log is read in full, and the text comes out byte for byte.

use itertools::Itertools;
use pretty_assertions::assert_eq;
use rayon::prelude::*;
use satcomb::formats::{self, DumpFormat, Spliced};
use satcomb::ir::{Edit, Edits, Function, NewInst, NewOperand, OperandKind, Traits};
use satcomb::source::FileId;

use crate::support::{SATCOMB, attempt, dumps, files, read, run, shared};

fn functions(text: &str) -> Vec<Function> {
    let dump = formats::open(DumpFormat::Mir, FileId::new(0), text).unwrap();
    (0..dump.function_count()).map(|index| dump.read(index).unwrap()).collect()
}

fn opcodes(function: &Function) -> Vec<(&'static str, usize)> {
    function.insts.iter().map(|inst| (inst.opcode.as_str(), inst.operands.len())).collect()
}

#[test]
fn files_come_out_unchanged() {
    let paths = [
        files(&shared("corpus"), ".mir"),
        files(&dumps(""), ".mir"),
        vec![shared("seeds/machine-sink-test.txt")],
    ];
    paths.concat().into_par_iter().for_each(|path| {
        let text = read(&path);
        let labels = text
            .lines()
            .skip_while(|line| !line.starts_with("body:"))
            .filter(|line| line.trim_start().starts_with("bb."))
            .count();
        assert_eq!(
            functions(&text).iter().map(|function| function.blocks.len()).sum::<usize>(),
            labels,
            "{}",
            path.display()
        );
        assert!(
            run(SATCOMB, ["opt", "--passes=none", "--format=mir"], &text) == text,
            "{}",
            path.display()
        );
    });
}

#[test]
fn a_pasted_test_reads_as_its_file_does() {
    let [pasted, file] = ["seeds/machine-sink-test.txt", "corpus/sink/ignorable-exec-use.mir"]
        .map(|path| functions(&read(&shared(path))));
    assert_eq!(pasted.iter().map(opcodes).collect_vec(), file.iter().map(opcodes).collect_vec());
    assert_eq!(pasted.len(), 7);
}

const PROGRAM: &str = "
    float helper(float, double);
    float work(volatile float *p, int n) {
      float sum = 0, local[9];
      for (int i = 0; i < n; i++) switch (i * i) {
        case 1: sum += p[i]; break; case 4: sum *= 1.5f; break; case 2: sum = local[n]; break;
        case 3: asm volatile(\"\" : \"+r\"(n)); break; case 5: local[i] = sum; break;
        default: sum = helper(sum, i);
      }
      return sum;
    }";

/// A log of every pass is read, and at one pass it says the same as the file does.
#[test]
fn logs_and_files_of_many_targets_agree() {
    let triples = [
        "x86_64",
        "aarch64",
        "thumbv7",
        "riscv64",
        "powerpc64le",
        "hexagon",
        "s390x",
        "mips",
        "amdgcn-amd-amdhsa",
    ];
    triples.into_par_iter().for_each(|triple| {
        let module = run(
            "clang-22",
            format!("--target={triple} -nogpulib -w -O2 -g -S -emit-llvm -x c - -o -").split(' '),
            PROGRAM,
        );
        let log = |option: &str| {
            String::from_utf8(attempt("llc-22", [option, "-o=/dev/null"], &module).stderr).unwrap()
        };
        let everything = log("-print-after-all");
        assert_eq!(
            functions(&everything).len(),
            everything.split("# Machine code for").filter(|rest| rest.contains("bb.")).count(),
            "{triple}"
        );
        for pass in ["finalize-isel", "prologepilog"] {
            let file = functions(&run("llc-22", [format!("-stop-after={pass}")], &module));
            assert_eq!(
                opcodes(&functions(&log(&format!("-print-after={pass}")))[0]),
                opcodes(&file[0]),
                "{triple} {pass}"
            );
        }
    });
}

/// Each instruction is replaced by a copy of itself, which llc must take for the same.
#[test]
fn instructions_are_printed_as_llc_reads_them() {
    for (kind, cpu) in [("gmir", "gfx1030"), ("sink", "gfx1030"), ("vopd-gfx1100", "gfx1100")] {
        let text = read(&dumps(kind).join("nbody.fast.mir"));
        let dump = formats::open(DumpFormat::Mir, FileId::new(0), &text).unwrap();
        let patches = functions(&text).into_iter().enumerate().map(|(index, function)| {
            let mut edits = Edits::default();
            for (id, inst) in function
                .insts
                .iter_enumerated()
                .filter(|(_, inst)| !inst.traits.contains(Traits::OTHER_FLAG))
            {
                let operands = function.operands_of(id);
                if operands.iter().all(|operand| {
                    operand.tied_to.is_none() && operand.kind != OperandKind::NoRegister
                }) {
                    let copy = NewInst::new(
                        inst.opcode,
                        (0..operands.len()).map(|at| NewOperand::copy(&function, id, at)),
                        id,
                    );
                    edits.push(Edit::Replace(
                        id,
                        NewInst { flags: inst.flags, traits: inst.traits, ..copy },
                    ));
                }
            }
            assert!(edits.list.len() > function.insts.len() / 2);
            dump.write(index, &function, &edits)
        });
        let reprint =
            |text: &str| run("llc-22", ["-x=mir", "-run-pass=none", &format!("-mcpu={cpu}")], text);
        assert!(reprint(&Spliced::new(&text, patches).to_string()) == reprint(&text), "{kind}");
    }
}
