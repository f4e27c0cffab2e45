//! Reads back what instruction selection made of a generated function.

use std::collections::HashMap;

use itertools::Itertools;

use super::generate::ARGUMENTS;

/// The values that a MIR body stores, as an expression without flags, or else an opcode that has no
/// reading here.
pub fn expression(body: &str) -> Result<String, String> {
    let (mut values, mut results) = (HashMap::<&str, String>::new(), Vec::new());
    for line in body.lines().map(str::trim).take_while(|line| *line != "...") {
        let (result, rest) = line.split_once(" = ").unwrap_or(("", line));
        let mut words =
            rest.split([' ', ',']).skip_while(|word| !word.starts_with(char::is_uppercase));
        let Some(opcode) = words.next() else { continue };
        let words = words
            .take_while(|word| *word != "implicit")
            .filter(|word| !matches!(*word, "" | "killed"));
        let operands =
            words.map(|word| values.get(word).map_or(word, String::as_str)).collect_vec();
        if opcode.starts_with("DS_WRITE_B32") {
            results.push(operand(operands[1]));
        } else if let Some((register, _)) = result.split_once(':') {
            values.insert(register, value(opcode, &operands).ok_or(opcode)?);
        }
    }
    Ok(results.join(" "))
}

/// An integer is the bits of a float.
fn operand(text: &str) -> String {
    text.parse::<i32>().map_or(text.to_owned(), |bits| format!("{:?}", f32::from_bits(bits as u32)))
}

fn value(opcode: &str, operands: &[&str]) -> Option<String> {
    let source = |index: usize| {
        let (modifiers, mut text) =
            (operands[2 * index].parse::<u8>().unwrap(), operand(operands[2 * index + 1]));
        for (bit, name) in [(2, "fabs"), (1, "fneg")] {
            if modifiers & bit != 0 {
                text = format!("({name} {text})");
            }
        }
        text
    };
    let apply = |name: &str, count| format!("({name} {})", (0..count).map(source).join(", "));
    Some(match (opcode.trim_end_matches("_e64").trim_end_matches("_e32"), operands) {
        ("COPY", [register]) => {
            match register.strip_prefix("$vgpr").map(|it| it.parse::<usize>().unwrap()) {
                // The pointer comes between the floats and the conditions.
                Some(number) if number > ARGUMENTS.len() => {
                    format!("%p{}", number - ARGUMENTS.len() - 1)
                }
                Some(number) => ARGUMENTS.get(number).unwrap_or(&"%out").to_string(),
                None => register.to_string(),
            }
        }
        ("S_MOV_B32" | "V_MOV_B32", [same])
        | ("V_AND_B32", ["1", same])
        | ("V_CMP_EQ_U32", [same, "1"]) => same.to_string(),
        ("V_XOR_B32", ["-2147483648", x]) => format!("(fneg {x})"),
        ("V_AND_B32", ["2147483647", x]) => format!("(fabs {x})"),
        ("V_OR_B32", ["-2147483648", x]) => format!("(fneg (fabs {x}))"),
        ("V_CNDMASK_B32", [.., condition]) => {
            format!("(select {condition}, {}, {})", source(1), source(0))
        }
        ("V_ADD_F32", _) => apply("fadd", 2),
        ("V_SUB_F32", _) => apply("fsub", 2),
        ("V_MUL_F32", _) => apply("fmul", 2),
        ("V_FMA_F32" | "V_FMAC_F32", _) => apply("fma", 3),
        ("V_MIN_F32", _) => apply("minnum", 2),
        ("V_MAX_F32", _) => apply("maxnum", 2),
        ("V_MIN3_F32", _) => format!("(minnum {}, {})", apply("minnum", 2), source(2)),
        ("V_MAX3_F32", _) => format!("(maxnum {}, {})", apply("maxnum", 2), source(2)),
        ("V_TRUNC_F32", _) => apply("trunc", 1),
        ("V_FLOOR_F32", _) => apply("floor", 1),
        _ => return None,
    })
}
