//! The language server, over its real protocol.

mod editor;

use editor::Editor;
use pretty_assertions::assert_eq;
use serde_json::{Value, json};

const URI: &str = "file:///nowhere/my%20rules.rules";

fn editing(text: &str) -> Editor {
    let mut editor = Editor::start();
    editor.open(URI, &format!("include \"float/ops.rules\";\n{text}"));
    editor
}

fn hover(editor: &mut Editor, before: &str) -> String {
    editor.ask("hover", before)["contents"]["value"].as_str().unwrap().to_owned()
}

#[test]
fn errors_come_and_go_with_edits() {
    let mut editor = editing("/* 😀 */ rule r: (fnge $x) => $x;\r\nrule s: (fneg $x => $x;");
    assert_eq!(
        editor.diagnostics(),
        ["1:18 unknown operator `fnge`", "2:17 expected `)` or `,`, found `=>`"]
    );
    editor.edit("// Nothing is left.");
    assert_eq!(editor.diagnostics(), [""; 0]);
    assert!(editor.quit(true).success());
}

#[test]
fn lints_and_failed_tests_are_diagnostics() {
    let editor = editing("def idle = 1;\ntest t { input (fneg %a); expect %a; }");
    assert_eq!(
        editor.findings(),
        [
            "1:4 `idle` is a definition that nothing uses",
            "2:33 test `t` fails: no rules lead to this"
        ]
    );
}

#[test]
fn counterexamples_and_loops_are_diagnostics_and_verdicts() {
    let mut editor = editing(
        "rule add_zero: (fadd $x, 0.0) => $x;
rule push: (fneg (fmul $a, $b)) => (fmul $a, (fneg $b));
rule pull: (fmul $a, (fneg $b)) => (fneg (fmul $a, $b));
test all { input (fadd (fneg (fmul %a, %b)), 0.0); fires add_zero; fires push; fires pull; }",
    );
    let expected = [
        "1:0 rule `add_zero` is unsound",
        "2:5 rule `push` loops in a greedy combiner",
        "3:5 rule `pull` loops in a greedy combiner",
    ];
    assert_eq!(editor.findings(), expected);
    assert!(
        hover(&mut editor, "rule add").contains("- soundness: **refuted**; it holds with `nsz`")
    );
    let verdicts = hover(&mut editor, "rule pus");
    for line in ["- soundness: **proved**", "- termination: **loops**", "- saturation: **proved**"]
    {
        assert!(verdicts.contains(line), "{verdicts}");
    }
}

#[test]
fn hover_describes_names_variables_and_functions() {
    let mut editor = editing(
        "// Is it narrow?\ndef narrow($v) = bits($v) == 16;\nrule r: (fadd:v2f16 $x, -0.0) => $x if narrow($x);",
    );
    assert_eq!(
        hover(&mut editor, "if nar"),
        "```satcomb\n// Is it narrow?\ndef narrow($v) = bits($v) == 16;\n```"
    );
    assert_eq!(hover(&mut editor, "=> $"), "`$x`: f16, in 2 lanes");
    assert_eq!(hover(&mut editor, "= bi"), "`bits`: the width of one lane");
    assert!(hover(&mut editor, "(fa").contains("op fadd<T: Float>"));
    assert_eq!(editor.ask("hover", "// Is"), Value::Null);
}

#[test]
fn definitions_are_found_in_includes_and_in_the_library() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(
        folder.path().join("my ops.rules"),
        "include \"float/ops.rules\";\nop own(a: f32) -> f32;",
    )
    .unwrap();
    let uri = |name| format!("file://{}/{name}.rules", folder.path().display());
    let mut editor = Editor::start();
    editor.open(&uri("main"), "include \"my ops.rules\";\nrule r: (own (fneg $x)) => (own $x);");
    let range =
        json!({ "start": { "line": 1, "character": 3 }, "end": { "line": 1, "character": 6 } });
    assert_eq!(editor.ask("definition", "(ow"), json!({ "uri": uri("my%20ops"), "range": range }));
    assert_eq!(editor.ask("references", "(ow").as_array().unwrap().len(), 3);

    let builtin = editor.ask("definition", "(fn");
    let copy =
        std::fs::read_to_string(&builtin["uri"].as_str().unwrap()["file://".len()..]).unwrap();
    let line = builtin["range"]["start"]["line"].as_u64().unwrap();
    assert!(copy.lines().nth(line as usize).unwrap().starts_with("op fneg"));
    assert!(editor.quit(true).success());
}

#[test]
fn completion_works_in_an_unfinished_rule() {
    let mut editor = editing(
        "target t { cpu c { features: [\"quick\"] } }\nrule r: (fadd: (fmul n $left, $right), $z) => $ if one && has(\"",
    );
    for (before, offered, not_offered) in [
        ("r: (", "fma", "one_use"),
        ("fadd:", "bf16", "fma"),
        ("fmul n", "nsz", "fma"),
        ("=> $", "$right", "fma"),
        ("if one", "one_use", "nsz"),
        ("has(\"", "quick", "fma"),
        ("include \"", "int/ops.rules", "quick"),
    ] {
        let items = editor.ask("completion", before);
        let has = |label| items.as_array().unwrap().iter().any(|item| item["label"] == label);
        assert!(has(offered) && !has(not_offered), "after {before}: {items}");
    }
}

#[test]
fn formatting_replaces_the_text_unless_it_is_broken() {
    let mut editor = editing("type  a ;");
    assert_eq!(
        editor.ask("formatting", "")[0]["newText"],
        "include \"float/ops.rules\";\ntype a;\n"
    );
    editor.edit("type  a");
    assert_eq!(editor.ask("formatting", ""), Value::Null);
}

#[test]
fn every_request_is_answered_at_every_stage_of_typing() {
    let text = "\u{feff}def d($k) = $k in [1];\r\nrule é: (fneg $x):$n => {$x} if has(\"a\");";
    let mut editor = editing("");
    for (end, _) in text.char_indices() {
        editor.edit(&text[..end]);
        for what in ["hover", "definition", "references", "completion", "formatting"] {
            editor.ask(what, &text[..end]);
        }
    }
    assert!(editor.quit(true).success());
}

#[test]
fn misuse_gets_an_error() {
    let mut editor = Editor::start();
    editor.notify("textDocument/didChange", json!({ "textDocument": 3 }));
    assert_eq!(editor.request("textDocument/rename", json!({}))["error"]["code"], -32601);
    assert_eq!(editor.request("textDocument/hover", json!({}))["error"]["code"], -32602);
    assert_eq!(editor.quit(false).code(), Some(1));
}
