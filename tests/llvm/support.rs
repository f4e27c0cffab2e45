//! Finding the corpus, and running satcomb and LLVM's tools.

use std::ffi::OsStr;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::sync::OnceLock;

use itertools::Itertools;

/// The binary under test, to pass to [`run`].
pub const SATCOMB: &str = env!("CARGO_BIN_EXE_satcomb");

/// A path in the folder `shared`, which lies beside the checkout.
pub fn shared(path: &str) -> PathBuf {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared").join(path);
    assert!(path.exists(), "{} is missing", path.display());
    path
}

/// Every file under `folder` whose name ends in `suffix`, in order. There is at least one.
pub fn files(folder: &Path, suffix: &str) -> Vec<PathBuf> {
    let (mut found, mut pending) = (Vec::new(), vec![folder.to_owned()]);
    while let Some(path) = pending.pop() {
        match path.read_dir() {
            Ok(entries) => pending.extend(entries.map(|entry| entry.unwrap().path())),
            Err(_) => found.extend(path.to_string_lossy().ends_with(suffix).then_some(path)),
        }
    }
    assert!(!found.is_empty(), "{} has no *{suffix}", folder.display());
    found.into_iter().sorted().collect()
}

pub fn read(path: &Path) -> String {
    std::fs::read_to_string(path).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
}

/// One folder, such as `ll` or `gmir`, of what `make-dumps` makes of the kernels. They are made once.
pub fn dumps(kind: &str) -> PathBuf {
    static FOLDER: OnceLock<PathBuf> = OnceLock::new();
    let folder = FOLDER.get_or_init(|| {
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("dumps");
        if !folder.exists() {
            let partial = folder.with_extension("partial");
            run(shared("tools/make-dumps"), [&shared("corpus/kernels"), &partial], "");
            std::fs::rename(partial, &folder).unwrap();
        }
        folder
    });
    folder.join(kind)
}

/// Runs a program with `input` on its standard input, however it ends.
pub fn attempt(
    program: impl AsRef<OsStr>,
    arguments: impl IntoIterator<Item: AsRef<OsStr>>,
    input: &str,
) -> Output {
    let mut command = Command::new(program);
    command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    let mut stdin = child.stdin.take().unwrap();
    std::thread::scope(|scope| {
        // A program that fails early may leave its input unread.
        scope.spawn(move || stdin.write_all(input.as_bytes()).is_ok());
        child.wait_with_output().unwrap()
    })
}

/// The standard output of a program that has to succeed.
#[track_caller]
pub fn run(
    program: impl AsRef<OsStr>,
    arguments: impl IntoIterator<Item: AsRef<OsStr>>,
    input: &str,
) -> String {
    let arguments =
        arguments.into_iter().map(|argument| argument.as_ref().to_owned()).collect_vec();
    let output = attempt(&program, &arguments, input);
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(
        output.status.success(),
        "{:?} {arguments:?}: {}\n{errors}",
        program.as_ref(),
        output.status
    );
    String::from_utf8(output.stdout).unwrap()
}
