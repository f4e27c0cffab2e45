use itertools::Itertools;
use pretty_assertions::assert_eq;

use super::*;
use crate::ir::{OperandKind, Traits};

/// Each function's name and properties, then the halves of its pairs.
fn summary(text: &str) -> Result<String, String> {
    let assembly = Assembly::open(FileId::new(0), text).map_err(|error| error.message)?;
    let mut lines = Vec::new();
    for index in 0..assembly.function_count() {
        let function = assembly.read(index).map_err(|error| error.message)?;
        let values = function.machine.properties.iter().map(|(_, value)| value).join(" ");
        lines.push(format!("{}:{values}", function.name));
        for (id, inst) in function.insts.iter_enumerated() {
            let mut operands = function.operands_of(id).iter().map(|operand| match operand.kind {
                OperandKind::Physical(name) | OperandKind::Text(name) => name.to_string(),
                OperandKind::Immediate(value) => format!("{value:#x}"),
                _ => "?".to_owned(),
            });
            if inst.traits != Traits::empty() {
                lines.push(format!("{} {}", inst.opcode, operands.join(" ")));
            }
        }
    }
    Ok(lines.join("\n"))
}

#[track_caller]
fn check(text: &str, expected: &str) {
    let expected = expected.trim().lines().map(str::trim).join("\n");
    assert_eq!(summary(text), Ok(expected.clone()));
    let awkward = format!("\u{feff}{}", text.trim_end().replace('\n', "\r\n"));
    assert_eq!(summary(&awkward), Ok(expected.clone()));
    assert_eq!(summary(&text.replace('\n', "\r")), Ok(expected));
}

const COMPILED: &str = r#"
    .amdgcn_target "amdgcn-amd-amdhsa--gfx1250"
helper:                      ; @helper
    v_dual_fmac_f32 v0, -v1, v2 :: v_dual_cndmask_b32 v3, neg(1.0), v4, s3
    v_dual_fmamk_f32 v0, s1, 0x1234, v2 :: v_dual_bitop2_b32 v[1+2], 5, v4 bitop3:0x14
    s_set_pc_i64 s[30:31]
kernel:
    s_set_vgpr_msb 0x61      ; dst=1 src0=1 src2=2
.LBB1_1:
    v_dual_fma_f64 v[0:1], v[2:3], v[4:5], v[6:7] :: v_dual_mov_b32 v8, v15
    s_cbranch_scc1 .LBB1_1
    s_endpgm
    .amdhsa_kernel kernel
        .amdhsa_next_free_vgpr max(totalnumvgprs(kernel.num_agpr, kernel.num_vgpr), 1, 0)
    .end_amdhsa_kernel
    .set kernel.num_vgpr, max(32, alignto(late, 8))
    .set kernel.num_agpr, 0
    late = 2 * 256 + 7
    .amdgpu_metadata
amdhsa.kernels:
    v_dual_not: code
    .end_amdgpu_metadata
"#;

const DISASSEMBLED: &str = "
k.o:\tfile format elf64-amdgpu

Disassembly of section .text:

0000000000000000 <k>:
\ts_cbranch_scc1 2                           // 000000000000: BFA20002 <k+0xc>
\ts_set_vgpr_msb 1                           // 000000000004: BF860001
\ts_endpgm                                   // 000000000008: BFB00000
\tv_dual_mov_b32 v0, v1 :: v_dual_mov_b32 v1, v2// 00000000000C: CA100101 00000102
\ts_cbranch_scc1 1                           // 000000000014: BFA20001 <k+0x1c>
\ts_set_vgpr_msb 1                           // 000000000018: BF860001
\tv_dual_mov_b32 v0, v1 :: v_dual_mov_b32 v1, s2// 00000000001C: CA100101 00000002
\t\t...
";

#[test]
fn pairs_become_machine_instructions() {
    check(
        COMPILED,
        "helper:
        V_FMAC_F32_e64 vgpr0 0x1 vgpr1 0x0 vgpr2 0x0 vgpr0 0x0 0x0
        V_CNDMASK_B32_e64 vgpr3 0x1 0x3f800000 0x0 vgpr4 sgpr3
        V_FMAMK_F32 vgpr0 sgpr1 0x1234 vgpr2
        V_BITOP3_B32_e64 vgpr3 0x5 vgpr4 0x0 0x14
        kernel:520
        V_FMA_F64_e64 vgpr256_vgpr257 0x0 vgpr258_vgpr259 0x0 vgpr4_vgpr5 0x0 vgpr518_vgpr519 0x0 0x0
        V_MOV_B32_e32 vgpr264 vgpr271",
    );
}

#[test]
fn high_bits_follow_branches_and_are_unknown_where_paths_differ() {
    check(
        DISASSEMBLED,
        "k:
        V_MOV_B32_e32 vgpr0 vgpr1
        V_MOV_B32_e32 vgpr1 vgpr2
        V_MOV_B32_e32 ? ?
        V_MOV_B32_e32 ? sgpr2",
    );
}

#[test]
fn an_excerpt_is_read_by_its_comments() {
    check(
        "v_dual_mov_b32 v0 /*v256*/, v1 :: v_dual_mov_b32 v1 /*v257*/, f@abs32@lo",
        ":\nV_MOV_B32_e32 vgpr256 vgpr1\nV_MOV_B32_e32 vgpr257 f@abs32@lo",
    );
}

#[test]
fn a_count_that_depends_on_itself_or_nests_too_deeply_is_unknown() {
    let kernel = |count: &str| {
        format!("k: s_endpgm\n.amdhsa_kernel k\n.amdhsa_next_free_vgpr {count}\n.set n, max(n, 1)")
    };
    check(&kernel("n"), "k:");
    check(&kernel(&"(".repeat(100_000)), "k:");
}

#[test]
fn faults_are_named() {
    for (text, message) in [
        ("f:\n  movl %eax, %ebx", "this is not AMDGPU assembly"),
        ("v_dual_mov_b32 v0, v1", "expected `::` and a second instruction after this"),
        ("v_dual_mov_b32 v0, v1 :: v_mov_b32 v1, v2", "expected a `v_dual_` instruction"),
        ("v_dual_add_f32 v0, v1 :: v_dual_mov_b32 v1, v2", "`v_dual_add_f32` takes 3 operands"),
    ] {
        assert_eq!(summary(text), Err(message.to_owned()));
    }
}

/// Set `SATCOMB_MUTATIONS` for a longer run.
#[test]
fn damaged_text_is_read_or_refused() {
    let rounds = std::env::var("SATCOMB_MUTATIONS").map_or(4000, |n| n.parse().unwrap());
    let pieces =
        ["::", ",", "/*", "*/", "\"", "[", "]", "(", "|", "-", "é", "\n", ":", "=", "99999999999"];
    let mut rng = fastrand::Rng::with_seed(3);
    let mut refused = 0;
    for _ in 0..rounds {
        let mut text: Vec<char> = rng.choice([COMPILED, DISASSEMBLED]).unwrap().chars().collect();
        for _ in 0..rng.usize(1..6) {
            let (at, from) = (rng.usize(..text.len() - 20), rng.usize(..text.len() - 20));
            let piece: Vec<char> = match rng.bool() {
                true => rng.choice(pieces).unwrap().chars().collect(),
                false => text[from..from + rng.usize(..20)].to_vec(),
            };
            text.splice(at..at + rng.usize(..8), piece);
        }
        refused += usize::from(summary(&String::from_iter(text)).is_err());
    }
    assert!(0 < refused && refused < rounds, "{refused} of {rounds} were refused");
}
