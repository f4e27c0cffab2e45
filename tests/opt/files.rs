//! Files, pipes and threads.

use std::fs::{self, File};
use std::path::Path;
use std::process::{Command, Output, Stdio};

use pretty_assertions::assert_eq;

const GOOD: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/opt/targets.ll");
const BROKEN: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/opt/broken.ll");

fn satcomb(input: impl AsRef<Path>) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_satcomb"));
    command.arg("opt").arg(input.as_ref());
    command
}

#[track_caller]
fn assert_refused(output: &Output, message: &str) {
    let errors = String::from_utf8_lossy(&output.stderr);
    assert_eq!(output.status.code(), Some(2), "{errors}");
    assert!(errors.contains(message), "{errors}");
}

#[test]
fn standard_input_gives_what_the_file_does_at_any_number_of_threads() {
    let from_file = satcomb(GOOD).arg("-j1").output().unwrap().stdout;
    let piped = satcomb("-").arg("-j8").stdin(File::open(GOOD).unwrap()).output().unwrap().stdout;
    assert!(from_file.starts_with(b"target triple"));
    assert_eq!(piped, from_file);
}

#[test]
fn an_empty_input_is_an_empty_module() {
    let output = satcomb("-").stdin(Stdio::null()).output().unwrap();
    assert_eq!((output.status.code(), output.stdout, output.stderr), (Some(0), vec![], vec![]));
}

#[test]
fn what_is_not_plain_text_is_named() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.ll");
    for (bytes, message) in [
        (&b"BC\xc0\xde\x35\x14"[..], "llvm-dis"),
        (b"define void @f() {\rret void\r}\r", "bare carriage return"),
        (
            b"; pasted\n\xc2\xa0define void @f() {\n",
            "a.ll:2:1: error: expected LLVM IR, such as `define` or `target`, not the character '\\u{a0}'",
        ),
        (b"\xff\xfed\0e\0", "UTF-16"),
        (b"; ok\n; caf\xe9\n", "a.ll:2:6: error: this byte is not valid UTF-8"),
    ] {
        fs::write(&path, bytes).unwrap();
        assert_refused(&satcomb(&path).output().unwrap(), message);
    }
}

#[test]
fn an_output_file_is_replaced_only_on_success() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.ll");
    fs::copy(GOOD, &path).unwrap();
    assert_refused(&satcomb(BROKEN).arg("-o").arg(&path).output().unwrap(), "expected");
    assert_eq!(fs::read(&path).unwrap(), fs::read(GOOD).unwrap());

    assert!(satcomb(&path).arg("-o").arg(&path).output().unwrap().status.success());
    assert_eq!(fs::read(&path).unwrap(), satcomb(GOOD).output().unwrap().stdout);
    assert_eq!(folder.path().read_dir().unwrap().count(), 1);
}

#[test]
fn a_closed_pipe_is_no_error() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = satcomb(GOOD).stdout(writer.try_clone().unwrap()).stderr(writer).output().unwrap();
    assert_eq!(output.status.code(), Some(0));
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_is_an_error() {
    let full = File::create("/dev/full").unwrap();
    assert_refused(&satcomb(GOOD).stdout(full).output().unwrap(), "No space left on device");
    assert_refused(
        &satcomb(GOOD).args(["-o", "/dev/full"]).output().unwrap(),
        "No space left on device",
    );
}
