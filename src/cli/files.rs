//! Reading inputs and writing results.

use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};
use std::path::Path;

use crate::lang::Loader;
use crate::source::{Diagnostic, FileId, Sources, Span};

/// Spans count bytes in 32 bits.
const LARGEST_INPUT: u64 = u32::MAX as u64;

/// Loads a file, or standard input for `-`.
pub fn read(path: &Path, sources: &mut Sources) -> Result<FileId, Diagnostic> {
    let from_stdin = path == "-";
    let name = name_of(path);
    let bytes = if from_stdin { read_stream(io::stdin(), 0) } else { read_file(path) };
    let bytes = bytes.map_err(|error| failure("read", &name, &error))?;
    expect_text(&name, &bytes)?;
    match String::from_utf8(bytes) {
        Ok(text) => Ok(sources.add(name, text)),
        Err(error) => {
            let at = error.utf8_error().valid_up_to();
            let file = sources.add(name, String::from_utf8_lossy(error.as_bytes()).into_owned());
            Err(Diagnostic::error(Span::new(file, at..at), "this byte is not valid UTF-8"))
        }
    }
}

/// Hands a file, or standard input for `-`, to something that reads it piece by piece.
pub fn stream<T>(
    path: &Path,
    read: impl FnOnce(&mut dyn Read) -> io::Result<T>,
) -> Result<T, Diagnostic> {
    let name = name_of(path);
    let failed = |error| failure("read", &name, &error);
    let mut stream: BufReader<Box<dyn Read>> = BufReader::new(if path == "-" {
        Box::new(io::stdin())
    } else {
        Box::new(File::open(path).map_err(failed)?)
    });
    expect_text(&name, stream.fill_buf().map_err(failed)?)?;
    read(&mut stream).map_err(failed)
}

fn name_of(path: &Path) -> String {
    if path == "-" { "<stdin>".to_owned() } else { path.display().to_string() }
}

fn expect_text(name: &str, start: &[u8]) -> Result<(), Diagnostic> {
    let refuse =
        |(what, remedy)| Diagnostic::error(None, format!("`{name}` is {what}")).help(remedy);
    binary_kind(start).map(refuse).map_or(Ok(()), Err)
}

/// Finds included rules in the file system.
pub struct Disk;

impl Loader for Disk {
    fn load(&mut self, path: &Path, sources: &mut Sources) -> Option<Result<FileId, Diagnostic>> {
        path.exists().then(|| read(path, sources))
    }
}

fn read_file(path: &Path) -> io::Result<Vec<u8>> {
    let file = File::open(path)?;
    let size = file.metadata()?.len();
    read_stream(file, size)
}

fn read_stream(stream: impl Read, expected_size: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if expected_size < LARGEST_INPUT {
        bytes.try_reserve_exact(expected_size as usize)?;
        if (stream.take(LARGEST_INPUT).read_to_end(&mut bytes)? as u64) < LARGEST_INPUT {
            return Ok(bytes);
        }
    }
    Err(io::Error::other("it is larger than the limit of 4 GiB"))
}

/// What a file that is not text is, and what to do about it.
fn binary_kind(bytes: &[u8]) -> Option<(&'static str, &'static str)> {
    match bytes {
        [b'B', b'C', 0xc0, 0xde, ..] | [0xde, 0xc0, 0x17, 0x0b, ..] => {
            Some(("LLVM bitcode", "turn it into text with llvm-dis"))
        }
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => Some(("UTF-16", "save it as UTF-8")),
        [0x1f, 0x8b, ..] => Some(("compressed", "unpack it with gunzip")),
        _ => None,
    }
}

/// Writes to standard output. A reader that has gone away is no error.
pub fn print(text: impl Display) -> Result<(), Diagnostic> {
    match write_stream(io::stdout().lock(), text) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(failure("write", "<stdout>", &error))
        }
        _ => Ok(()),
    }
}

/// Replaces a file with all of `text` or not at all. `-` is standard output.
pub fn write(path: &Path, text: impl Display) -> Result<(), Diagnostic> {
    if path == "-" {
        return print(text);
    }
    replace(path, text).map_err(|error| failure("write", path.display(), &error))
}

fn replace(path: &Path, text: impl Display) -> io::Result<()> {
    let existing = fs::metadata(path).ok();
    if existing.as_ref().is_some_and(|existing| !existing.is_file()) {
        // A device or a pipe is written to, not replaced.
        return write_stream(File::create(path)?, text);
    }
    // Through a symbolic link, it is the file at the far end that is replaced.
    let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    let folder = path.parent().unwrap_or(&path);
    let temporary = tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
    if let Some(existing) = existing {
        temporary.as_file().set_permissions(existing.permissions())?;
    }
    write_stream(temporary.as_file(), text)?;
    temporary.persist(&path)?;
    Ok(())
}

fn write_stream(stream: impl Write, text: impl Display) -> io::Result<()> {
    let mut stream = BufWriter::with_capacity(1 << 16, stream);
    write!(stream, "{text}")?;
    stream.flush()
}

fn failure(verb: &str, name: impl Display, error: &io::Error) -> Diagnostic {
    let cause = error.to_string();
    let cause = cause.split_once(" (os error").map_or(cause.as_str(), |(cause, _)| cause);
    Diagnostic::error(None, format!("cannot {verb} `{name}`: {cause}"))
}
