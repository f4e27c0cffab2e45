//! The opcode sets of the rules, against a table that was read from LLVM.

use satcomb::lang::library::Part;
use satcomb::lang::{NoFiles, Program};
use satcomb::machine::{Model, Roles};
use satcomb::source::Sources;

use crate::support::{read, shared};

#[test]
fn every_opcode_is_known_and_no_freer_than_llvm_has_it() {
    let (mut sources, mut files) = (Sources::default(), NoFiles);
    let mut program = Program::new(&mut sources, &mut files);
    program.add_library(&[Part::Machine]);
    let rules = program.compile().unwrap();
    let target = rules.targets.position(|target| target.name.as_str() == "amdgcn");
    let model = Model::new(&rules, &satcomb::lang::Subtarget { target, ..Default::default() });

    let table = read(&shared("corpus/amdgpu-opcodes.tsv"));
    // LLVM's own opcodes come first.
    let rows = table.lines().skip_while(|row| !row.starts_with("ADJCALLSTACK"));
    let mut count = 0;
    for row in rows.filter(|row| !row.starts_with("G_")) {
        let fields: Vec<&str> = row.split('\t').collect();
        let (name, opcode) = (fields[0], model.opcode(fields[0].into()));
        let has = |flag| fields[4].split(' ').any(|word| word == flag);
        let is_in = |set| model.is_in(&opcode, model.set(set).unwrap());
        assert!(opcode.roles.contains(Roles::KNOWN), "{name}");
        for (flag, set) in
            [("call", "Calls"), ("terminator", "Terminators"), ("barrier", "Barriers")]
        {
            assert_eq!(has(flag), is_in(set), "{name}: {flag}");
        }
        let is_fixed = is_in("SideEffects") || is_in("Calls") || is_in("Terminators");
        assert!(is_fixed || !has("effects"), "{name}");
        for (flag, set) in [("load", "Loads"), ("store", "Stores"), ("convergent", "Convergent")] {
            assert!(is_fixed || is_in(set) || !has(flag), "{name}: {flag}");
        }
        assert!(has("valu") || !is_in("Valu"), "{name}");
        assert!(!has("fpexcept") || !is_in("Quiet") || is_in("Convergent"), "{name}");
        count += 1;
    }
    assert!(count > 11_000, "{count}");
}
