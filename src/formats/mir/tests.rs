use pretty_assertions::assert_eq;

use super::*;
use crate::formats::Spliced;
use crate::ir::*;
use crate::source::Sources;

const FILE: &str = r#"# A comment.
---
name: 'f'
tracksRegLiveness: true
registers:
  - { id: 9, class: narrow, preferred-register: '',
      flags: [  ] }
liveins:
  - { reg: '$a0', virtual-reg: '%0' }
stack: []
machineFunctionInfo:
  mode:
    ieee: false
body: |
  bb.0.entry (align 4):
    successors: %bb.2(0x60000000), %bb.1(0x20000000)
    liveins: $a0, $b0:0x0000000000000003

    %0:_(p1) = COPY $a0
    %1:wide, dead %x = nsz nofpexcept TWO killed %9.lo, -7 /* seven */, float 1.5, implicit-def $cc, debug-location !3 ; note
    BUNDLE implicit $a0 {
      STORE $a0, %stack.0, &"a, ;{b" :: (volatile store (s32) into %stack.0, addrspace 5)
    }
    BRANCH %bb.2

  bb.1:
  bb.2:
    CALL target-flags(low) @g + 4, saved, implicit %0(p1)
...
"#;

const LOG: &str = "# *** IR Dump After Greedy ***:
# Machine code for function f: NoPHIs, TracksLiveness
Frame Objects:
  fi#0: size=128, align=128, at location [SP]
Function Live Ins: $a0 in %0

0B\tbb.0 (%ir-block.5):
\t  successors: %bb.1(0x80000000); %bb.1(100.00%)
16B\t  BUNDLE implicit $a0, debug-location !4; a.c:1:2 {
\t    CALL @g, <regmask $a $b and 9 more...>, $a0(tied-def 0)
\t  }

32B\tbb.1:
\t; predecessors: %bb.0
48B\t  INLINEASM &\"x\" [sideeffect], $0:[regdef:R], def %1:r

# End machine code for function f.
";

fn read(text: &str) -> Result<Function, String> {
    let mut sources = Sources::default();
    let file = sources.add("t.mir", text.to_owned());
    let function = Mir::open(file, text).and_then(|dump| dump.read(0));
    function.map_err(|error| format!("{}: {}", sources.locate(error.span.unwrap()), error.message))
}

fn edit(text: &str, make: impl FnOnce(&Function, &mut Edits)) -> String {
    let dump = Mir::open(FileId::new(0), text).unwrap();
    let (function, mut edits) = (dump.read(0).unwrap(), Edits::default());
    make(&function, &mut edits);
    Spliced::new(text, [dump.write(0, &function, &edits)]).to_string()
}

/// Everything but the places in the text.
fn outline(function: &Function) -> String {
    let operands =
        function.operands.iter().map(|it| (it.kind, it.flags, it.subregister, it.tied_to));
    let insts = function.insts.iter().map(|it| (it.opcode, it.flags, it.traits, it.block));
    let blocks = function.blocks.iter().map(|it| (&it.successors, &it.weights, &it.live_ins));
    let vregs = function.vregs.iter().map(|it| (it.class, it.ty));
    let lists = (
        Vec::from_iter(operands),
        Vec::from_iter(insts),
        Vec::from_iter(blocks),
        Vec::from_iter(vregs),
    );
    format!(
        "{} {lists:?} {:?} {:?}",
        function.name, function.machine.properties, function.machine.slots
    )
}

#[test]
fn a_file_is_read_in_full() {
    let function = read(FILE).unwrap();
    let [entry, middle, exit] = [0, 1, 2].map(BlockId::new);
    assert_eq!(function.name, "f");
    assert_eq!(function.machine.property("ieee".into()), Some("false".into()));
    assert_eq!(function.machine.live_ins, [("a0".into(), Some(VReg::new(0)))]);
    assert_eq!(function.blocks[entry].successors, [exit, middle]);
    assert_eq!(function.blocks[entry].live_ins[1].lanes, Some(3));
    assert_eq!(function.blocks[middle].successors, [exit]);

    let operands = function.operands_of(InstId::new(1));
    assert_eq!(operands.len(), 6);
    assert_eq!(operands[1].flags, OperandFlags::DEF | OperandFlags::DEAD);
    assert_eq!(operands[2].subregister, Some("lo".into()));
    assert_eq!(function.vregs[VReg::new(3)].class, Some("narrow".into()));
    assert_eq!(operands[3].kind, OperandKind::Immediate(-7));
    assert!(matches!(operands[4].kind, OperandKind::Constant(..)));

    let store = InstId::new(3);
    assert_eq!(function.insts[store].traits, Traits::BUNDLED);
    assert_eq!(function.operands_of(store).len(), 3);
    let memory = function.memory_of(store)[0];
    assert_eq!((memory.access, memory.address_space), (Access::STORE | Access::VOLATILE, 5));
    assert_eq!(
        function.operands_of(InstId::new(5))[1].kind,
        OperandKind::RegisterMask("saved".into())
    );
}

#[test]
fn a_log_is_read_in_full() {
    let function = read(LOG).unwrap();
    assert!(function.machine.tracks_liveness);
    assert_eq!(function.machine.slots[0].size, 128);
    assert_eq!(function.insts[1].traits, Traits::BUNDLED);
    assert_eq!(function.operands_of(InstId::new(1))[2].tied_to, Some(0));
    assert!(function.operands_of(InstId::new(2))[3].is_def());
}

#[test]
fn layout_changes_nothing() {
    for text in [FILE, LOG] {
        let flat: String = text.lines().map(|line| format!("{}\n", line.trim_start())).collect();
        let variants = [
            flat,
            text.replace('\n', "\r\n"),
            text.replace('\n', "\n\n"),
            text.replace("  ", "\t"),
            format!("\u{feff}{}", text.trim_end()),
        ];
        for variant in variants {
            assert_eq!(
                outline(&read(&variant).unwrap()),
                outline(&read(text).unwrap()),
                "{variant}"
            );
        }
    }
}

#[test]
fn mistakes_are_located() {
    for (text, message) in [
        ("bb.0:\n BRANCH %bb.3\n", "t.mir:2:9: there is no block `bb.3`"),
        ("bb.0:\nbb.0:\n", "t.mir:2:1: `bb.0` is defined twice"),
        ("bb.0:\n A {\n B\n", "t.mir:2:2: this bundle has no closing `}`"),
        ("bb.0:\n %0 %1 = A\n", "t.mir:2:5: expected `=` after the results"),
        ("bb.0:\n A :: (load\n", "t.mir:2:7: this is not closed on its line"),
        ("bb.0:\n A killed 3\n", "t.mir:2:11: expected a register after its flags"),
        (
            &format!("bb.0:\nA {{\n{}", "B\n".repeat(1025)),
            "t.mir:1027:1: a bundle cannot have more than 1024 instructions",
        ),
        ("bb.0:\n A target-flags\u{a0}(x\n", "t.mir:2:17: this is not closed on its line"),
        ("int main() {}\n", "t.mir:1:1: there is no machine function in this file"),
    ] {
        assert_eq!(read(text).err().as_deref(), Some(message));
    }
}

#[test]
fn edits_are_spliced_in() {
    let edited = edit(FILE, |function, edits| {
        let [entry, middle, exit] = [0, 1, 2].map(BlockId::new);
        let [copy, two, _, store, branch, _] = [0, 1, 2, 3, 4, 5].map(InstId::new);
        let split = edits
            .new_block(function, NewBlock { after: middle, successor: exit, live_ins: vec![] });
        edits.push(Edit::Redirect { from: entry, old: exit, new: split });
        edits.push(Edit::SetOperand(branch, 0, NewOperand::read(NewOperandKind::Block(split))));
        edits.push(Edit::Move(two, Position::Start(split)));
        let unkilled =
            NewOperand { flags: OperandFlags::empty(), ..NewOperand::copy(function, two, 2) };
        edits.push(Edit::SetOperand(two, 2, unkilled));

        let ty = Type::scalar(Element::Int(32));
        let vreg =
            edits.new_vreg(function, NewVReg { ty, class: None, named_after: None, role: None });
        let slot = NewOperand::read(NewOperandKind::Slot(edits.new_spill_slot(function, 8)));
        let load = NewInst::new(
            "LOAD".into(),
            [NewOperand::def(NewOperandKind::Virtual(vreg)), slot],
            two,
        );
        edits.push(Edit::Insert(Position::After(store), load));
        edits.push(Edit::Replace(
            copy,
            NewInst::new("NULL".into(), [NewOperand::copy(function, copy, 0)], None),
        ));
        edits.push(Edit::AddLiveIn(entry, "c0".into()));
        edits.push(Edit::AddLiveIn(middle, "c0".into()));
    });
    let expected = r#"stack:
  - { id: 1, type: spill-slot, size: 8, alignment: 8 }
machineFunctionInfo:
  mode:
    ieee: false
body: |
  bb.0.entry (align 4):
    successors: %bb.3(0x60000000), %bb.1(0x20000000)
    liveins: $a0, $b0:0x0000000000000003, $c0

    %0:_(p1) = NULL
    BUNDLE implicit $a0 {
      STORE $a0, %stack.0, &"a, ;{b" :: (volatile store (s32) into %stack.0, addrspace 5)
    }
    %10:_(s32) = LOAD %stack.1, debug-location !3
    BRANCH %bb.3

  bb.1:
    liveins: $c0

  bb.3:
    successors: %bb.2(0x80000000)

    %1:wide, dead %x = nsz nofpexcept TWO %9.lo, -7 /* seven */, float 1.5, implicit-def $cc, debug-location !3 ; note
  bb.2:
    CALL target-flags(low) @g + 4, saved, implicit %0(p1)
...
"#;
    assert_eq!(&edited[edited.find("stack:").unwrap()..], expected);
}

#[test]
fn a_missing_final_newline_stays_missing() {
    let edited = edit("bb.0:\r\n  A", |_, edits| {
        edits
            .push(Edit::Insert(Position::End(BlockId::new(0)), NewInst::new("B".into(), [], None)));
    });
    assert_eq!(edited, "bb.0:\r\n  A\r\n  B");
}

/// `SATCOMB_MUTATIONS` makes this a longer run.
#[test]
fn damaged_text_is_read_or_refused() {
    let rounds = std::env::var("SATCOMB_MUTATIONS").map_or(10_000, |count| count.parse().unwrap());
    let alphabet: Vec<char> = "\n\"(){}<>[],:;=%$._-/*0b \u{e9}\u{a0}\0".chars().collect();
    let mut random = fastrand::Rng::with_seed(1);
    let mut readable = 0;
    for _ in 0..rounds {
        let mut chars: Vec<char> = random.choice([FILE, LOG]).unwrap().chars().collect();
        for _ in 0..random.usize(1..4) {
            let at = random.usize(..=chars.len());
            match random.u8(..8) {
                0 => chars.truncate(at),
                1 | 2 => drop(chars.drain(at..chars.len().min(at + random.usize(..20)))),
                _ => chars.insert(at, *random.choice(&alphabet).unwrap()),
            }
        }
        let text = String::from_iter(chars);
        let Ok(dump) = Mir::open(FileId::new(0), &text) else { continue };
        if dump.function_count() == 0 || dump.read(0).is_err() {
            continue;
        }
        readable += 1;
        edit(&text, |function, edits| {
            edits.new_spill_slot(function, 8);
            for inst in function.insts.indices() {
                let operands = (0..function.operands_of(inst).len())
                    .map(|at| NewOperand::copy(function, inst, at));
                let copy = NewInst::new(function.insts[inst].opcode, operands, inst);
                edits.push(Edit::Insert(Position::After(inst), copy.clone()));
                edits.push(Edit::Replace(inst, copy));
                edits.push(Edit::AddLiveIn(function.insts[inst].block, "c0".into()));
            }
        });
    }
    assert!(readable > rounds / 4, "only {readable} mutants were readable");
}
