//! Splits assembly into statements, and drops comments, metadata and a disassembler's headings.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Label,
    Directive,
    /// `name = expression` or `.set name, expression`
    Assignment,
    Instruction,
}

/// All the strings are slices of the file's text.
#[derive(Clone, Copy, Debug)]
pub struct Statement<'a> {
    pub kind: Kind,
    /// The label, directive, symbol or mnemonic.
    pub name: &'a str,
    /// What follows the name, with any `/* */` comments inside it.
    pub operands: &'a str,
    /// The comment that ends the line. In a disassembly it starts with the address.
    pub comment: &'a str,
}

impl Statement<'_> {
    pub fn address(&self) -> Option<u64> {
        let (address, _) = self.comment.strip_prefix("//")?.split_once(':')?;
        u64::from_str_radix(address.trim(), 16).ok()
    }
}

pub fn scan(text: &str) -> Vec<Statement<'_>> {
    let mut statements = Vec::new();
    // What ends the text that is being skipped.
    let mut closer: Option<&str> = None;
    for mut line in text.trim_start_matches('\u{feff}').split(['\n', '\r']) {
        if let Some(end) = closer {
            let Some((_, rest)) = line.split_once(end) else { continue };
            line = rest;
        }
        let (code, comment) = split_comment(line);
        closer = match code.trim() {
            ".amdgpu_metadata" => Some(".end_amdgpu_metadata"),
            ".amdgpu_pal_metadata" => Some(".end_amdgpu_pal_metadata"),
            code => {
                scan_line(code, comment, &mut statements);
                comment.starts_with("/*").then_some("*/")
            }
        };
    }
    statements
}

/// Cuts the line at `;`, at `//`, or at a `/*` that it does not close.
fn split_comment(line: &str) -> (&str, &str) {
    let mut from = 0;
    while let Some(found) = memchr::memchr3(b';', b'/', b'"', &line.as_bytes()[from..]) {
        let at = from + found;
        let past = |opener: &str, closer: &str| {
            let inside = at + opener.len();
            line[inside..].find(closer).map(|length| inside + length + closer.len())
        };
        let next = match line.as_bytes()[at..] {
            [b';', ..] | [b'/', b'/', ..] => None,
            [b'/', b'*', ..] => past("/*", "*/"),
            [b'"', ..] => past("\"", "\"").or(Some(line.len())),
            _ => Some(at + 1),
        };
        let Some(next) = next else { return line.split_at(at) };
        from = next;
    }
    line.split_at(line.len())
}

fn scan_line<'a>(mut code: &'a str, comment: &'a str, statements: &mut Vec<Statement<'a>>) {
    if code.starts_with('#') || code.starts_with("Disassembly of") || code.contains("file format ")
    {
        return;
    }
    let mut push =
        |kind, name, operands| statements.push(Statement { kind, name, operands, comment });
    if let Some((_, name)) = code.strip_suffix(">:").and_then(|code| code.split_once('<')) {
        return push(Kind::Label, name, &name[..0]);
    }
    loop {
        if let Some((_, rest)) = code.strip_prefix("/*").and_then(|code| code.split_once("*/")) {
            code = rest.trim_start();
            continue;
        }
        let (name, rest) = split_name(code);
        if name.is_empty() {
            return;
        } else if let Some(rest) = rest.strip_prefix(':') {
            // `llvm-objdump -r` prints each relocation after its address and a colon.
            if rest.trim_start().starts_with("R_AMDGPU") {
                return;
            }
            push(Kind::Label, name, &name[..0]);
            code = rest.trim_start();
        } else if let Some(value) = rest.strip_prefix('=') {
            return push(Kind::Assignment, name, value);
        } else if let (".set" | ".equ", Some((name, value))) = (name, rest.split_once(',')) {
            return push(Kind::Assignment, split_name(name).0, value);
        } else {
            let kind = if name.starts_with('.') { Kind::Directive } else { Kind::Instruction };
            return push(kind, name, rest);
        }
    }
}

/// Splits off the name that `text` starts with, if any, and the blanks after it.
pub fn split_name(text: &str) -> (&str, &str) {
    let quoted = text.strip_prefix('"').and_then(|rest| rest.split_once('"'));
    let (name, rest) = quoted.unwrap_or_else(|| {
        let in_name = |byte: u8| byte.is_ascii_alphanumeric() || b"_.$".contains(&byte);
        text.split_at(text.bytes().position(|byte| !in_name(byte)).unwrap_or(text.len()))
    });
    (name, rest.trim_start())
}
