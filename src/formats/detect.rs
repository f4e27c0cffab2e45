//! Tells the format of a dump from its name or its text.

use std::path::Path;

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, clap::ValueEnum)]
#[strum(serialize_all = "lowercase")]
pub enum DumpFormat {
    /// LLVM IR
    Ll,
    /// A .mir file or a -print-after log, with generic or target instructions
    Mir,
    /// SelectionDAG dumps, alone or in a -debug log
    Dag,
    /// Assembly
    Asm,
    /// Expressions in the notation of rules
    Expr,
}

impl DumpFormat {
    /// Goes by the extension, and failing that by the text. Blank text is an empty module of IR.
    pub fn detect(name: &str, text: &str) -> Option<DumpFormat> {
        match Path::new(name).extension().and_then(|extension| extension.to_str()) {
            Some("ll") => Some(DumpFormat::Ll),
            Some("mir") => Some(DumpFormat::Mir),
            Some("dag") => Some(DumpFormat::Dag),
            Some("s" | "S" | "asm") => Some(DumpFormat::Asm),
            Some("expr") => Some(DumpFormat::Expr),
            _ => Self::from_text(text.trim_start_matches('\u{feff}')),
        }
    }

    fn from_text(text: &str) -> Option<DumpFormat> {
        // A log of instruction selection holds IR and machine code too, so its DAGs come first.
        if memchr::memmem::find(text.as_bytes(), b"SelectionDAG has ").is_some() {
            return Some(DumpFormat::Dag);
        }
        let mut lines = text.lines().map(str::trim).filter(|line| !line.is_empty());
        let all_comments = lines.clone().all(|line| line.starts_with(';'));
        lines.find_map(Self::from_line).or(all_comments.then_some(DumpFormat::Ll))
    }

    /// The format that a line gives away, if any.
    fn from_line(line: &str) -> Option<DumpFormat> {
        let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| line.starts_with(prefix));
        let word = line.split_whitespace().next()?;
        let assigned = line.split_once('=').map_or("", |(_, value)| value.trim_start());
        if matches!(word, "define" | "declare" | "target" | "source_filename" | "attributes")
            || starts(&["; ModuleID"])
            || (starts(&["@", "!"]) && !assigned.is_empty())
        {
            Some(DumpFormat::Ll)
        } else if starts(&["---", "name:", "body:", "bb.", "# Machine code for"]) {
            Some(DumpFormat::Mir)
        } else if line.contains("Cannot select: ") || (is_node_id(word) && !assigned.is_empty()) {
            Some(DumpFormat::Dag)
        } else if starts(&["("]) || (starts(&["%"]) && assigned.starts_with('(')) {
            Some(DumpFormat::Expr)
        } else if word.strip_prefix('.').is_some_and(|rest| rest.starts_with(char::is_alphabetic))
            || super::asm::gives_itself_away(line)
        {
            Some(DumpFormat::Asm)
        } else {
            None
        }
    }
}

/// `t12:` or `0x55d0c8:`
fn is_node_id(word: &str) -> bool {
    let digits =
        word.strip_suffix(':').and_then(|id| id.strip_prefix('t').or(id.strip_prefix("0x")));
    digits.is_some_and(|digits| !digits.is_empty() && digits.bytes().all(|b| b.is_ascii_hexdigit()))
}

#[cfg(test)]
mod tests {
    use super::DumpFormat::{self, *};

    #[test]
    fn the_text_decides_where_the_name_does_not() {
        for (text, format) in [
            ("\u{feff}; a comment\r\ndefine void @f() {\r\n", Some(Ll)),
            ("", Some(Ll)),
            ("# RUN: llc\n--- |\n  define void @f() {\n", Some(Mir)),
            ("# *** IR Dump After X ***:\n# Machine code for function f: IsSSA\n", Some(Mir)),
            ("define void @f()\nSelectionDAG has 2 nodes:\n", Some(Dag)),
            ("  t3: f32 = fneg t2\n", Some(Dag)),
            ("// shared\n%m = (fmul %a, %b)\n", Some(Expr)),
            ("\t.text\n", Some(Asm)),
            ("int main() {}\n", None),
        ] {
            assert_eq!(DumpFormat::detect("<stdin>", text), format, "{text}");
        }
        assert_eq!(DumpFormat::detect("a.mir", "define void @f()"), Some(Mir));
    }
}
