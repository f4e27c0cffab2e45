//! Places as the protocol writes them: URIs, and lines with columns in UTF-16 units.

use std::path::{Path, PathBuf};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde_json::{Value, json};

use crate::source::{Sources, Span};

/// The file that a URI names. An unsaved buffer has no file, and goes by its URI.
pub fn path_of(uri: &str) -> PathBuf {
    let Some(path) = uri.strip_prefix("file://") else { return uri.into() };
    let path = percent_decode_str(path).decode_utf8_lossy();
    path.strip_prefix('/').filter(|_| cfg!(windows)).unwrap_or(&path).into()
}

pub fn uri_of(path: &Path) -> String {
    const ESCAPED: &AsciiSet =
        &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');
    let path = path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/");
    format!("file:///{}", utf8_percent_encode(path.trim_start_matches('/'), ESCAPED))
}

pub fn range(sources: &Sources, span: Span) -> Value {
    let file = &sources[span.file];
    let position = |offset: u32| {
        let line = file.text[..offset as usize].rsplit('\n').next().unwrap_or_default();
        json!({ "line": file.line_and_column(offset).0 - 1, "character": line.encode_utf16().count() })
    };
    json!({ "start": position(span.start), "end": position(span.end) })
}

/// The byte at a position. One past the end of its line or of the text is at that end.
pub fn offset(text: &str, position: &Value) -> Option<usize> {
    let (line, column) =
        (position["line"].as_u64()? as usize, position["character"].as_u64()? as usize);
    let start: usize = text.split_inclusive('\n').take(line).map(str::len).sum();
    let mut units = 0;
    let before = text[start..].lines().next().unwrap_or_default().chars().take_while(|c| {
        units += c.len_utf16();
        units <= column
    });
    Some(start + before.map(char::len_utf8).sum::<usize>())
}

/// A change replaces its range, or all of the text if it has none.
pub fn apply_change(mut text: String, change: &Value) -> Option<String> {
    let start = offset(&text, &change["range"]["start"]).unwrap_or(0);
    let end = offset(&text, &change["range"]["end"]).unwrap_or(text.len());
    text.replace_range(start..end.max(start), change["text"].as_str()?);
    Some(text)
}
