//! The last-VGPR hazard, in kernels for which llc-22 emits it.

use std::path::Path;

use super::{llc, report, satcomb};
use crate::support::{SATCOMB, attempt, read, run, shared};

const HAZARD: &str = "[vopd3_last_vgpr]";

fn findings(arguments: &str, input: &str) -> String {
    report(&attempt(SATCOMB, format!("validate {arguments} -").split_whitespace(), input))
}

fn assemble(assembly: &str, object: &Path) {
    let arguments =
        format!("-triple=amdgcn-amd-amdhsa -mcpu=gfx1250 -filetype=obj -o {}", object.display());
    run("llvm-mc-22", arguments.split(' '), assembly);
}

#[test]
fn it_is_found_in_assembly_and_in_disassembly() {
    let assembly = read(&shared("corpus/vopd/hazard_kernels.s"));
    assert_eq!(findings("", &assembly).matches("is the wave's last VGPR").count(), 4);
    assert_eq!(findings("", &assembly).matches(HAZARD).count(), 4);

    let object = tempfile::NamedTempFile::new().unwrap();
    assemble(&assembly, object.path());
    for (option, verdict) in [("-d", "may be the wave's last"), ("-D", "is the wave's last")] {
        let arguments = format!("{option} -j .text -j .rodata {}", object.path().display());
        let arguments =
            if option == "-d" { arguments.replace(" -j .rodata", "") } else { arguments };
        let disassembly = run("llvm-objdump-22", arguments.split(' '), "");
        assert_eq!(findings("-mcpu=gfx1250", &disassembly).matches(verdict).count(), 4);
    }
}

#[test]
fn repair_removes_it_from_mir() {
    let example = Path::new(env!("CARGO_MANIFEST_DIR")).join("examples/vopd-hazard/kernel.mir");
    for (path, count) in [(shared("corpus/vopd/hazard_kernels.post.mir"), 4), (example, 1)] {
        let mir = read(&path);
        assert_eq!(findings("", &mir).matches(HAZARD).count(), count);
        let repaired = satcomb("repair", &mir);
        assert_eq!(satcomb("repair", &repaired), repaired);

        let assembly =
            llc("gfx1250", "-start-after=gcn-create-vopd -verify-machineinstrs", &repaired);
        satcomb("validate -", &assembly);
        assemble(&assembly, tempfile::NamedTempFile::new().unwrap().path());
    }
}
