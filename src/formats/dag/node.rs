//! One line of a dump: `t5: f32 = fadd nsz [ORD=3] # D:1 t2, t4:1, a.c:7:9`.

use crate::float::Flags;
use crate::ir::Traits;

pub struct Node<'a> {
    pub text: &'a str,
    pub id: &'a str,
    /// One for each result, with commas between.
    pub types: &'a str,
    /// With any `<details>`, up to the first blank.
    pub name: &'a str,
    pub flags: Flags,
    pub traits: Traits,
    /// What `-dag-dump-verbose` adds, such as `[ORD=3]`.
    pub markers: Vec<&'a str>,
    pub divergent: Option<bool>,
    /// All that follows, up to the debug location.
    pub operands: &'a str,
    /// With the comma ahead of it.
    pub location: &'a str,
}

impl<'a> Node<'a> {
    pub fn parse(text: &'a str) -> Option<Node<'a>> {
        let (id, rest) = first_word(text);
        let id = id.strip_suffix(':').filter(|id| is_id(id))?;
        let (types, rest) = rest.split_once('=')?;
        let (name, rest) = first_word(rest);
        let (operands, location) = split_location(rest);
        let (flags, traits, markers) = (Flags::empty(), Traits::empty(), Vec::new());
        let types = types.trim();
        let mut node = Node {
            text,
            id,
            types,
            name,
            flags,
            traits,
            markers,
            divergent: None,
            operands,
            location,
        };
        while node.read_annotation() {}
        (!name.is_empty()).then_some(node)
    }

    fn read_annotation(&mut self) -> bool {
        let (word, rest) = first_word(self.operands);
        match (word, Flags::from_word(word)) {
            (_, Some(flag)) => self.flags |= flag,
            ("nofpexcept", _) => self.traits |= Traits::NO_FP_EXCEPT,
            ("#", _) => {}
            ("D:0" | "D:1", _) => self.divergent = Some(word == "D:1"),
            _ if word.starts_with('[') && word.ends_with(']') => self.markers.push(word),
            _ if !word.is_empty() && word.bytes().all(|b| b.is_ascii_lowercase()) => {
                self.traits |= Traits::OTHER_FLAG
            }
            _ => return false,
        }
        self.operands = rest;
        true
    }

    /// The name as rules spell it, which is without a prefix such as `XYZISD::`.
    pub fn opcode(&self) -> &'a str {
        let name = self.name.split_once('<').map_or(self.name, |(name, _)| name);
        name.rsplit_once("::").map_or(name, |(_, name)| name)
    }

    /// Each operand up to its first blank. That is all of it, unless it is a leaf with details.
    pub fn operand_words(&self) -> impl Iterator<Item = &'a str> + Clone + use<'a> {
        self.operands
            .split(',')
            .map(|operand| first_word(operand).0)
            .filter(|word| !word.is_empty())
    }

    /// Every `t4` or `t4:1` after the name, whatever the syntax around it.
    pub fn references(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        self.operands.split([' ', '\t', ',']).filter(|word| reference(word).is_some())
    }
}

fn first_word(text: &str) -> (&str, &str) {
    let text = text.trim_start();
    let (word, rest) = text.split_at(text.find([' ', '\t']).unwrap_or(text.len()));
    (word, rest.trim_start())
}

/// A location is `file:line` or `file:line:column`, with ` @[ ... ]` if it was inlined.
fn split_location(text: &str) -> (&str, &str) {
    let is_location = |last: &str| {
        let word = first_word(last).0;
        let line = word.split(':').nth(1).filter(|line| line.parse::<u32>().is_ok());
        line.is_some() && reference(word).is_none()
    };
    text.split_at(text.rfind(',').filter(|&at| is_location(&text[at + 1..])).unwrap_or(text.len()))
}

/// `t12`, or an address as a release build prints it.
fn is_id(word: &str) -> bool {
    let digits = |prefix, radix| {
        word.strip_prefix(prefix).is_some_and(|n| u64::from_str_radix(n, radix).is_ok())
    };
    digits("t", 10) || digits("0x", 16)
}

/// The id and the result that `t4` or `t4:1` names.
pub fn reference(word: &str) -> Option<(&str, usize)> {
    let (id, result) = word.split_once(':').unwrap_or((word, "0"));
    is_id(id).then_some((id, result.parse().ok()?))
}
