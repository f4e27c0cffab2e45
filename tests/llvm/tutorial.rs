//! Follows the tutorial in an empty folder, as its reader would.
//!
//! A block whose fence names a file is written to it, or appended after `>>`. Each `$` line of a
//! `shell-session` block is run, and must print the lines that follow it.

use std::path::Path;
use std::process::Command;

use itertools::Itertools;
use pretty_assertions::assert_eq;

use crate::support::{SATCOMB, read};

/// Both streams, without the blanks that end lines.
fn shell(command: &str, folder: &Path) -> String {
    let path = std::env::var_os("PATH").unwrap();
    let binaries = Path::new(SATCOMB).parent().map(Path::to_owned);
    let path = std::env::join_paths(binaries.into_iter().chain(std::env::split_paths(&path)));
    let mut shell = Command::new("sh");
    shell.args(["-c", &format!("exec 2>&1; {command}")]).env("PATH", path.unwrap());
    let output = shell.current_dir(folder).output().unwrap();
    String::from_utf8(output.stdout).unwrap().lines().map(str::trim_end).join("\n")
}

#[test]
fn every_command_prints_what_the_page_says() {
    let page = read(&Path::new(env!("CARGO_MANIFEST_DIR")).join("docs/tutorial.md"));
    let folder = tempfile::tempdir().unwrap();
    let mut instructions = Vec::new();
    for block in page.split("```").skip(1).step_by(2) {
        let (fence, body) = block.split_once('\n').unwrap();
        let file = |name| folder.path().join(name);
        match fence.split(' ').collect_vec()[..] {
            [_, ">>", name] => std::fs::write(file(name), read(&file(name)) + body).unwrap(),
            [_, name] => std::fs::write(file(name), body).unwrap(),
            ["shell-session"] => {
                for exchange in format!("\n{body}").split("\n$ ").skip(1) {
                    let (command, expected) = exchange.split_once('\n').unwrap_or((exchange, ""));
                    let output = shell(command, folder.path());
                    assert_eq!(output, expected.trim_end(), "{command}");
                    instructions.extend(command.contains("llc-22").then(|| output.lines().count()));
                }
            }
            _ => panic!("nothing follows a block of `{fence}`"),
        }
    }
    assert_eq!(instructions, [6, 4, 4], "as clang left it, by the reader's rules, by the library");
}
