//! The top level of a module: where its functions are, and what they share.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::{LazyLock, OnceLock};

use memchr::memmem::Finder;
use rustc_hash::FxHashMap;

use super::attributes::Attributes;
use super::body::Reader;
use super::tokens::{Cursor, Parsed, Token, unquote};
use super::types::without_type_suffixes;
use super::write::Writer;
use crate::float::Env;
use crate::formats::{Dump, Patch};
use crate::ir::{Edits, Function, TargetHint};
use crate::source::{Diagnostic, FileId, Span, Symbol};

pub struct Module<'a> {
    pub(super) file: FileId,
    pub(super) text: &'a str,
    pub(super) triple: Option<Symbol>,
    /// The major version of the LLVM that wrote the module, if `!llvm.ident` gives it away.
    pub(super) release: Option<u32>,
    definitions: Vec<Definition>,
    /// Every function that the module declares or defines.
    pub(super) functions: FxHashMap<Cow<'a, str>, Declared>,
    groups: FxHashMap<&'a str, Attributes>,
    /// The start of the line where new declarations go.
    pub(super) declarations_end: usize,
    /// Runs of `uselistorder` lines outside functions. Any change of uses makes them wrong.
    pub(super) use_list_orders: Vec<Range<usize>>,
    block_addresses: OnceLock<FxHashMap<String, Vec<Span>>>,
}

struct Definition {
    /// From `define` to the next thing that the scan knows, so with some text after the body.
    extent: Range<usize>,
    /// The first line in it that starts with `}`.
    closing_line: Option<usize>,
}

pub(super) struct Declared {
    /// Its name, less the type suffixes if it is an intrinsic.
    pub stem: Symbol,
    /// Where its `declare` or `define` starts.
    start: usize,
    definition: Option<usize>,
}

impl<'a> Module<'a> {
    /// Scans the module that is `range` of the file's `text`.
    pub fn new(file: FileId, text: &'a str, range: Range<usize>) -> Result<Self, Diagnostic> {
        let mut module = Module {
            file,
            text: &text[..range.end],
            triple: None,
            release: None,
            definitions: Vec::new(),
            functions: FxHashMap::default(),
            groups: FxHashMap::default(),
            declarations_end: range.end,
            use_list_orders: Vec::new(),
            block_addresses: OnceLock::new(),
        };
        let start = range.end - text[range].trim_start_matches('\u{feff}').len();
        module
            .check_first_token(start)
            .and_then(|()| module.scan(start))
            .map_err(|error| *error)?;
        Ok(module)
    }

    /// The target and the environment of the function called `name`.
    pub fn context_of(&self, name: &str) -> (TargetHint, Env) {
        let index = self.functions.get(name).and_then(|declared| declared.definition);
        let header = index.and_then(|index| self.reader(index).header_only().ok());
        let unknown =
            || (TargetHint { triple: self.triple, ..TargetHint::default() }, Env::default());
        header.map_or_else(unknown, |function| (function.target, function.env))
    }

    pub(super) fn cursor(&self, start: usize) -> Cursor<'a> {
        Cursor::new(self.file, self.text, start..self.text.len())
    }

    /// Adds the attribute or the group at the cursor to `attributes`.
    pub(super) fn read_attribute(
        &self,
        cursor: &mut Cursor,
        attributes: &mut Attributes,
    ) -> Parsed<()> {
        let Some(group) = cursor.take(Token::AttributeGroup) else {
            return attributes.read_one(cursor);
        };
        self.groups.get(group).into_iter().for_each(|group| attributes.merge(group));
        Ok(())
    }

    /// The `%block` of each `blockaddress(@function, %block)` in the module.
    pub(super) fn block_addresses(&self, function: &str) -> &[Span] {
        let all = self.block_addresses.get_or_init(|| {
            let mut all = FxHashMap::<_, Vec<_>>::default();
            for (at, keyword) in self.text.match_indices("blockaddress") {
                let mut cursor = self.cursor(at + keyword.len());
                if cursor.eat(Token::Paren)
                    && let Some(name) = cursor.take(Token::Global)
                    && cursor.eat(Token::Comma)
                {
                    all.entry(unquote(&name[1..]).into_owned()).or_default().push(cursor.span());
                }
            }
            all
        });
        all.get(function).map_or(&[], Vec::as_slice)
    }

    fn reader(&self, index: usize) -> Reader<'_, 'a> {
        Reader::new(self, self.definitions[index].extent.clone())
    }

    /// Catches a file that is not LLVM IR at all, which would otherwise pass for an empty module.
    fn check_first_token(&self, start: usize) -> Parsed<()> {
        let cursor = self.cursor(start);
        let keywords = ["define", "declare", "target", "attributes", "module"];
        let plausible = cursor.text().is_empty()
            || cursor.text().starts_with('^')
            || cursor.word().is_some_and(|word| keywords.contains(&word))
            || cursor.peek().token == Token::Equals;
        if plausible {
            Ok(())
        } else {
            Err(cursor.expected("LLVM IR, such as `define` or `target`"))
        }
    }

    fn scan(&mut self, mut start: usize) -> Parsed<()> {
        let text = self.text;
        let ends =
            memchr::memchr_iter(b'\n', &text.as_bytes()[start..]).map(move |at| start + at + 1);
        for end in ends.chain([text.len()]) {
            let line = text[start..end].trim_ascii_start();
            match line.as_bytes().first() {
                Some(b'}') => self.close_definition(start),
                Some(b'!') if self.is_outside_functions() => {
                    self.declarations_end = self.declarations_end.min(start);
                    self.release = self.release.or_else(|| release(line));
                }
                // A colour code or a no-break space would hide what the line is.
                Some(0x1b | 0x80..) => return Err(self.cursor(start).expected("LLVM IR")),
                Some(b'a' | b'd' | b't' | b'u') => self.scan_keyword_line(start..end, line)?,
                _ => {}
            }
            start = end;
        }
        Ok(())
    }

    fn scan_keyword_line(&mut self, bytes: Range<usize>, line: &str) -> Parsed<()> {
        let is = |keyword: &str| {
            line.strip_prefix(keyword).is_some_and(|rest| rest.starts_with([' ', '\t', '\r', '\n']))
        };
        if is("define") {
            self.end_definition(bytes.start);
            self.declare(bytes.start, Some(self.definitions.len()))?;
            let extent = bytes.start..self.text.len();
            self.definitions.push(Definition { extent, closing_line: None });
            self.declarations_end = self.text.len();
        } else if is("declare") {
            self.end_definition(bytes.start);
            self.declare(bytes.start, None)?;
        } else if is("attributes") {
            self.end_definition(bytes.start);
            self.read_group(bytes.start)?;
        } else if is("target") {
            self.read_triple(bytes.start);
        } else if is("uselistorder") && self.is_outside_functions() {
            match self.use_list_orders.last_mut().filter(|run| run.end == bytes.start) {
                Some(run) => run.end = bytes.end,
                None => self.use_list_orders.push(bytes),
            }
        }
        Ok(())
    }

    /// Whether the scan is sure that it has passed the end of the last body.
    fn is_outside_functions(&self) -> bool {
        self.definitions
            .last()
            .is_none_or(|last| last.closing_line.is_some() || last.extent.end < self.text.len())
    }

    fn close_definition(&mut self, line: usize) {
        if let Some(last) = self.definitions.last_mut().filter(|last| line < last.extent.end) {
            last.closing_line.get_or_insert(line);
        }
    }

    fn end_definition(&mut self, line: usize) {
        if let Some(last) = self.definitions.last_mut() {
            last.extent.end = last.extent.end.min(line);
        }
    }

    /// A function's calling convention, which a call to it has to repeat.
    pub(super) fn convention(&self, name: &str) -> Option<&'a str> {
        const LINKAGES: [&str; 6] = [
            "available_externally",
            "linkonce_odr",
            "weak_odr",
            "extern_weak",
            "dso_local",
            "dso_preemptable",
        ];
        let header = self.text[self.functions.get(name)?.start..].split('@').next()?;
        // Conventions end in `cc` or have an underscore, as only some linkages and types do besides.
        let is_convention = |word: &&str| {
            word.starts_with("cc")
                || word.ends_with("cc")
                || word.contains('_')
                    && !word.contains(['(', '%'])
                    && !word.contains("_fp")
                    && !LINKAGES.contains(word)
        };
        match header.split_whitespace().find(is_convention)? {
            "cc" => {
                let from = &header[header.find("cc ")?..];
                Some(
                    from[..from.find(|c: char| !"c ".contains(c) && !c.is_ascii_digit())?]
                        .trim_end(),
                )
            }
            word => Some(word),
        }
    }

    /// Whether a function, an alias or a variable has this name.
    pub(super) fn has_global(&self, name: &str) -> bool {
        let defines = |line: &str| {
            line.trim_start()
                .strip_prefix('@')
                .and_then(|rest| rest.split_once('='))
                .is_some_and(|(own, _)| unquote(own.trim_end()) == name)
        };
        self.functions.contains_key(name)
            || !name.starts_with("llvm.") && self.text.lines().any(defines)
    }

    fn declare(&mut self, start: usize, definition: Option<usize>) -> Parsed<()> {
        let mut cursor = self.cursor(start);
        cursor.advance();
        while !matches!(cursor.token, Token::Global | Token::End) {
            cursor.advance();
        }
        let name = unquote(&cursor.expect(Token::Global, "the name of a function")?[1..]);
        self.functions.insert(name.clone(), Declared { stem: stem(&name), start, definition });
        Ok(())
    }

    fn read_group(&mut self, start: usize) -> Parsed<()> {
        self.declarations_end = self.declarations_end.min(start);
        let mut cursor = self.cursor(start).peek();
        let name = cursor.expect(Token::AttributeGroup, "the number of a group, such as `#0`")?;
        cursor.expect(Token::Equals, "`=`")?;
        cursor.expect(Token::Brace, "`{`")?;
        let attributes = self.groups.entry(name).or_default();
        while cursor.token != Token::Close {
            attributes.read_one(&mut cursor)?;
        }
        Ok(())
    }

    fn read_triple(&mut self, start: usize) {
        let mut cursor = self.cursor(start).peek();
        if cursor.eat_word("triple") && cursor.eat(Token::Equals) {
            self.triple = cursor.take(Token::String).map(|triple| triple.trim_matches('"').into());
        }
    }
}

pub(super) fn stem(function: &str) -> Symbol {
    if function.starts_with("llvm.") { without_type_suffixes(function) } else { function }.into()
}

/// The release of LLVM behind a line such as `!0 = !{!"clang version 17.0.6"}`.
fn release(line: &str) -> Option<u32> {
    let (_, ident) = line.split_once(" = !{!\"")?;
    let (tool, version) = ident.split_once(" version ")?;
    let mut numbers = version.split(|c: char| !c.is_ascii_digit()).map(str::parse::<u32>);
    if tool == "rustc" {
        // Rust 1.78 came with LLVM 18, and takes a new release about every 4.4 of its own.
        Some((numbers.nth(1)?.ok()?.checked_mul(5)? + 6) / 22)
    } else {
        tool.ends_with("clang").then(|| numbers.next()?.ok())?
    }
}

impl Dump for Module<'_> {
    fn function_count(&self) -> usize {
        self.definitions.len()
    }

    fn may_use_floats(&self, index: usize) -> bool {
        static FINDERS: LazyLock<[Finder; 3]> =
            LazyLock::new(|| ["float", "half", "double"].map(Finder::new));
        let definition = &self.definitions[index];
        // A body that may be cut short has to be read, so that the user hears of it.
        definition.closing_line.is_none() || {
            let text = &self.text.as_bytes()[definition.extent.clone()];
            FINDERS.iter().any(|finder| finder.find(text).is_some())
        }
    }

    fn read(&self, index: usize) -> Result<Function, Diagnostic> {
        self.reader(index).function().map_err(|error| *error)
    }

    fn write(&self, _: usize, function: &Function, edits: &Edits) -> Patch {
        Writer::new(self, function, edits).patch()
    }
}
