//! Builds the inputs, each once, under `target/tmp/peers`.
//!
//! A child's peak memory starts at its parent's, so no large file is ever held here.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

/// Where llc stops to make a MIR dump.
pub enum Stage {
    Before(&'static str),
    GlobalIselAfter(&'static str),
}

pub fn libclc() -> PathBuf {
    cached("libclc.ll", |path| tool("llvm-dis-22", ["/usr/lib/clc/amdgcn-amd-amdhsa.bc"], path))
}

pub fn small_function() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("benches/small.ll")
}

/// Ten copies of the fast-math kernels in one module, which names no cpu.
pub fn kernels_ten_times() -> PathBuf {
    cached("kernels.ll", |path| {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("benches/kernels");
        let mut sources: Vec<_> =
            folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
        sources.retain(|source| source.extension().is_some_and(|extension| extension == "cl"));
        sources.sort();
        let modules: Vec<_> = sources.iter().map(|source| compile(source)).collect();
        let copies =
            (0..10).flat_map(|copy| modules.iter().map(move |module| renamed(module, copy)));
        let linked = cached("linked.bc", |linked| tool("llvm-link-22", copies, linked));
        tool("opt-22 -passes=globaldce -S", [linked], path);
    })
}

/// Those kernels as MIR, less the two things that llc-22 prints and cannot read back.
pub fn mir(cpu: &str, stage: Stage) -> PathBuf {
    let (pass, options) = match stage {
        Stage::Before(pass) => (pass, "-stop-before"),
        Stage::GlobalIselAfter(pass) => (pass, "-global-isel -stop-after"),
    };
    cached(&format!("{cpu}-{pass}.mir"), |path| {
        let raw = path.with_extension("raw");
        tool(&format!("llc-22 -mcpu={cpu} {options}={pass}"), [kernels_ten_times()], &raw);
        copy_lines(&raw, path, |line| {
            let operands = line.split(", ").filter(|operand| !operand.starts_with("mmra !"));
            let widen = |operand: &str| match operand.contains("implicit") {
                true => operand.replace("$vcc_lo", "$vcc"),
                false => operand.to_owned(),
            };
            operands.map(widen).collect::<Vec<_>>().join(", ")
        });
    })
}

/// Random HVX kernels for v79 after register allocation. Most of them need repair.
pub fn hexagon() -> PathBuf {
    use crate::hvx_kernels::{PRELUDE, kernel};

    const CLANG: &str = "clang-22 --target=hexagon -mv79 -mhvx=v79 -mhvx-length=128b -mhvx-qfloat -O2 -S -emit-llvm";
    cached("hexagon.mir", |path| {
        let kernels: String = (0..250).map(|seed| kernel(seed, "v79")).collect();
        let source =
            cached("hexagon.c", |path| fs::write(path, PRELUDE.to_owned() + &kernels).unwrap());
        let module = cached("hexagon.ll", |path| tool(CLANG, [source], path));
        tool("llc-22 -O2 -enable-pipeliner=false -stop-before=hexagon-rdf-opt", [module], path);
    })
}

fn compile(source: &Path) -> PathBuf {
    const CLANG: &str = "clang-22 -x cl -cl-std=CL1.2 -cl-no-stdinc -target amdgcn-amd-amdhsa \
                         -nogpulib -O2 -ffast-math -S -emit-llvm";
    let name = source.with_extension("ll");
    cached(&name.file_name().unwrap().to_string_lossy(), |path| tool(CLANG, [source], path))
}

/// A copy of a module whose kernels have new names. clang's uncalled twin of each becomes internal.
fn renamed(module: &Path, copy: usize) -> PathBuf {
    let name = format!("{copy}-{}", module.file_name().unwrap().to_string_lossy());
    cached(&name, |path| {
        copy_lines(module, path, |line| {
            if !line.starts_with("define protected") {
                line.to_owned()
            } else if line.contains("amdgpu_kernel") {
                line.replacen('@', &format!("@copy{copy}."), 1)
            } else {
                line.replacen("protected", "internal", 1)
            }
        });
    })
}

fn cached(name: &str, build: impl FnOnce(&Path)) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("peers");
    let (path, partial) = (folder.join(name), folder.join(format!("partial-{name}")));
    if !path.exists() {
        fs::create_dir_all(&folder).unwrap();
        build(&partial);
        fs::rename(partial, &path).unwrap();
    }
    path
}

fn tool(command: &str, inputs: impl IntoIterator<Item: AsRef<std::ffi::OsStr>>, output: &Path) {
    let mut words = command.split_whitespace();
    let mut command = Command::new(words.next().expect("a command has a program"));
    let status = command.args(words).args(inputs).arg("-o").arg(output).status();
    assert!(status.as_ref().is_ok_and(|status| status.success()), "{command:?}: {status:?}");
}

fn copy_lines(from: &Path, to: &Path, change: impl Fn(&str) -> String) {
    let mut output = BufWriter::new(File::create(to).unwrap());
    for line in BufReader::new(File::open(from).unwrap()).lines() {
        writeln!(output, "{}", change(&line.unwrap())).unwrap();
    }
    output.flush().unwrap();
}
