//! What a dump says about a function outside its blocks.
//!
//! In a `.mir` file that is a YAML mapping, of which only scalars and a few lists matter. It is
//! read line by line and nesting is ignored, so a mapping that has lost its indentation reads the
//! same. A log has a title line, frame objects and live-ins instead.

use rustc_hash::FxHashMap;

use super::cursor::{Cursor, is_word_char};
use super::documents::LOG_OPENING;
use crate::ir::StackSlot;
use crate::source::{Span, Symbol, intern};

#[derive(Default)]
pub struct Header<'a> {
    pub name: Option<&'a str>,
    pub properties: Vec<(Symbol, Symbol)>,
    pub tracks_liveness: bool,
    /// The class or bank of each register of the `registers:` list.
    pub classes: FxHashMap<u32, Option<Symbol>>,
    pub slots: Vec<StackSlot>,
    /// A physical register without its `$`, and the name of a virtual one with its `%`.
    pub live_ins: Vec<(&'a str, Option<&'a str>)>,
    /// The value of the `stack:` key, from its colon to the end of its last item.
    pub stack: Option<Span>,
    /// The `body` key.
    pub body: Option<Span>,
}

impl<'a> Header<'a> {
    /// Reads up to the line of the next block, or else to the end.
    pub fn read(&mut self, cursor: &mut Cursor<'a>) {
        let mut section = "";
        while !cursor.at_end() {
            let line_start = cursor.at;
            cursor.skip_blanks();
            let indent = cursor.at - line_start;
            if section == "registers" && self.printed_register(cursor).is_some() {
                continue;
            } else if at_block(cursor) {
                cursor.at = line_start;
                return;
            } else if cursor.eat(LOG_OPENING) {
                self.log_title(cursor.finish_line());
            } else if cursor.eat("Function Live Ins:") {
                self.log_live_ins(cursor.finish_line());
            } else if cursor.eat("fi#") {
                self.slots.extend(log_slot(cursor.finish_line()));
            } else if matches!(cursor.peek(), b'-' | b'[') {
                self.items(section, take_item(cursor, indent), cursor);
            } else if let Some(key) = take_key(cursor) {
                section = key;
                self.entry(key, cursor);
            } else {
                cursor.finish_line();
            }
        }
    }

    fn entry(&mut self, key: &'a str, cursor: &mut Cursor<'a>) {
        match key {
            "body" => self.body = Some(cursor.span_of(key)),
            "stack" => self.stack = Some(cursor.span_since(cursor.at)),
            _ => {}
        }
        cursor.skip_blanks();
        if matches!(cursor.peek(), b'[' | b'{') {
            return self.items(key, take_item(cursor, usize::MAX), cursor);
        }
        let value = scalar(cursor.finish_line());
        match key {
            "name" => self.name = self.name.or(Some(value)),
            "body" => {}
            _ => self.property(key, value),
        }
    }

    fn property(&mut self, key: &str, value: &str) {
        self.tracks_liveness |= key == "tracksRegLiveness" && value == "true";
        if !value.is_empty() {
            self.properties.push((intern(key), intern(value)));
        }
    }

    /// Takes a line of `registers:` if it is just as llc prints it. Most of a header is such lines.
    fn printed_register(&mut self, cursor: &mut Cursor<'a>) -> Option<()> {
        let mut line = cursor.clone();
        let id = line.eat("- { id: ").then(|| line.number())??;
        let class = line.eat(", class: ").then(|| line.word())?;
        line.looking_at(", ")
            .then(|| line.finish_line())
            .filter(|rest| rest.trim_end().ends_with('}'))?;
        self.classes.insert(id, (class != "_").then(|| intern(class)));
        cursor.at = line.at;
        Some(())
    }

    /// Takes in one item of the list `section`, or a whole list or mapping in brackets.
    fn items(&mut self, section: &str, text: &'a str, cursor: &Cursor<'a>) {
        if section == "stack" {
            self.stack = self.stack.map(|span| span.to(cursor.span_of(text)));
        }
        for item in text.split_inclusive('}') {
            let field =
                |name: &str| fields(item).find(|(key, _)| *key == name).map(|(_, value)| value);
            let number = |name: &str| field(name).and_then(|value| value.parse::<u64>().ok());
            match section {
                "registers" => {
                    let class = || field("class").filter(|class| *class != "_").map(intern);
                    self.classes.extend(number("id").map(|id| (id as u32, class())));
                }
                "stack" | "fixedStack" => self.slots.extend(number("id").map(|id| StackSlot {
                    number: id as u32,
                    fixed: section == "fixedStack",
                    spill: field("type") == Some("spill-slot"),
                    size: number("size").unwrap_or(0),
                    alignment: number("alignment").unwrap_or(1),
                })),
                "liveins" => {
                    let register = field("reg").and_then(|name| name.strip_prefix('$'));
                    self.live_ins.extend(register.map(|name| (name, field("virtual-reg"))));
                }
                _ if text.starts_with('{') => {
                    let named =
                        fields(item).filter(|(key, _)| !matches!(*key, "reg" | "offset" | "mask"));
                    named.for_each(|(key, value)| self.property(key, value));
                }
                _ => {}
            }
        }
    }

    /// `f: IsSSA, TracksLiveness`
    fn log_title(&mut self, title: &'a str) {
        let (name, properties) = title.rsplit_once(':').unwrap_or((title, ""));
        self.name = Some(name);
        for property in properties.split(',').map(str::trim) {
            let key = match property {
                "IsSSA" => "isSSA",
                "NoPHIs" => "noPhis",
                "NoVRegs" => "noVRegs",
                "TracksLiveness" => "tracksRegLiveness",
                "Legalized" => "legalized",
                "RegBankSelected" => "regBankSelected",
                "Selected" => "selected",
                _ => continue,
            };
            self.property(key, "true");
        }
    }

    /// `$vgpr0 in %0, $sgpr4`
    fn log_live_ins(&mut self, list: &'a str) {
        for entry in list.split(',') {
            let mut words = entry.split_whitespace();
            let register = words.next().and_then(|name| name.strip_prefix('$'));
            self.live_ins.extend(register.map(|name| (name, words.nth(1))));
        }
    }
}

/// Whether a block's label is next, perhaps after a slot index.
fn at_block(cursor: &Cursor) -> bool {
    let mut ahead = cursor.clone();
    skip_slot_index(&mut ahead);
    ahead.eat("bb.") && ahead.peek().is_ascii_digit()
}

/// Skips the `16B` that starts a line of a log during register allocation.
pub fn skip_slot_index(cursor: &mut Cursor) {
    if cursor.peek().is_ascii_digit() {
        cursor.word();
        cursor.skip_blanks();
    }
}

/// Takes `key:`, if that is next.
pub fn take_key<'a>(cursor: &mut Cursor<'a>) -> Option<&'a str> {
    let mut ahead = cursor.clone();
    let key = ahead.word();
    (!key.is_empty() && ahead.eat(":") && ahead.peek().is_ascii_whitespace()).then(|| {
        *cursor = ahead;
        key
    })
}

/// Takes lines until all brackets are closed and the next line is not indented beyond `indent`.
fn take_item<'a>(cursor: &mut Cursor<'a>, indent: usize) -> &'a str {
    let (start, mut depth) = (cursor.at, 0isize);
    loop {
        let line = cursor.finish_line().as_bytes();
        depth += memchr::memchr2_iter(b'{', b'[', line).count() as isize;
        depth -= memchr::memchr2_iter(b'}', b']', line).count() as isize;
        let mut next = cursor.clone();
        next.skip_blanks();
        let continues = depth > 0 || (next.at - cursor.at > indent && next.peek() != b'-');
        if !continues || cursor.at_end() || next.looking_at("body:") {
            return cursor.since(start).trim_ascii_end();
        }
    }
}

/// The `key: value` pairs of an item, in flow or block style.
fn fields(item: &str) -> impl Iterator<Item = (&str, &str)> {
    item.split([',', '\n', '{', '}']).filter_map(|field| {
        let (key, value) = field.split_once(':')?;
        let length = key.bytes().rev().take_while(|&byte| is_word_char(byte)).count();
        Some((&key[key.len() - length..], scalar(value.trim_ascii())))
            .filter(|(_, value)| !value.is_empty())
    })
}

/// A value without its quotes or its comment.
fn scalar(text: &str) -> &str {
    match text.as_bytes().first() {
        Some(&quote @ (b'\'' | b'"')) => {
            text[1..].rsplit_once(quote as char).map_or(text, |(inside, _)| inside)
        }
        _ => text.split_once('#').map_or(text, |(value, _)| value.trim_ascii_end()),
    }
}

/// `0: size=128, align=128, at location [SP]`
fn log_slot(line: &str) -> Option<StackSlot> {
    let (number, rest) = line.split_once(':')?;
    let value =
        |key: &str| rest.split([',', ' ']).find_map(|field| field.strip_prefix(key)?.parse().ok());
    Some(StackSlot {
        number: number.parse().ok()?,
        fixed: false,
        spill: false,
        size: value("size=").unwrap_or(0),
        alignment: value("align=").unwrap_or(1),
    })
}
