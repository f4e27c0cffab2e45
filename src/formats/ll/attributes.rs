//! The function attributes that bear on floats and on the target.

use super::tokens::{Cursor, Parsed, Token, unquote};
use crate::float::{DenormalMode, Denormals, Env, Flags};
use crate::source::Symbol;

/// The attributes of one group, function or call.
#[derive(Clone, Copy, Debug, Default)]
pub struct Attributes {
    pub cpu: Option<Symbol>,
    pub features: Option<Symbol>,
    flags: Flags,
    denormals: Option<Denormals>,
    f32_denormals: Option<Denormals>,
    strict: bool,
    no_builtin: bool,
    pub optnone: bool,
}

impl Attributes {
    /// Reads the attribute at the cursor, or passes whatever else is there.
    pub fn read_one(&mut self, cursor: &mut Cursor) -> Parsed<()> {
        if let Some(key) = cursor.take(Token::String) {
            let value = cursor.eat(Token::Equals).then(|| cursor.advance());
            self.set(key.trim_matches('"'), &unquote(value.unwrap_or("")));
            return Ok(());
        }
        match cursor.word() {
            Some("denormal_fpenv") => return self.read_denormal_fpenv(cursor),
            Some("strictfp") => self.strict = true,
            Some("nobuiltin") => self.no_builtin = true,
            Some("optnone") => self.optnone = true,
            _ => {}
        }
        cursor.skip()
    }

    /// `"unsafe-fp-math"` is left out: since release 22, LLVM takes no licence from it.
    fn set(&mut self, key: &str, value: &str) {
        match key {
            "target-cpu" => self.cpu = Some(value.into()),
            "target-features" => self.features = Some(value.into()),
            "denormal-fp-math" => self.denormals = Some(denormals(value.split(','))),
            "denormal-fp-math-f32" => self.f32_denormals = Some(denormals(value.split(','))),
            "no-signed-zeros-fp-math" => self.flags.set(Flags::NSZ, value == "true"),
            "no-nans-fp-math" => self.flags.set(Flags::NNAN, value == "true"),
            "no-infs-fp-math" => self.flags.set(Flags::NINF, value == "true"),
            "approx-func-fp-math" => self.flags.set(Flags::AFN, value == "true"),
            _ => {}
        }
    }

    /// `denormal_fpenv(ieee, float: preservesign|dynamic)`, where either part may be missing.
    fn read_denormal_fpenv(&mut self, cursor: &mut Cursor) -> Parsed<()> {
        cursor.advance();
        cursor.expect(Token::Paren, "`(`")?;
        loop {
            let for_f32 = cursor.eat(Token::Label);
            let output = cursor.expect(Token::Word, "a denormal mode")?;
            let input = cursor.eat(Token::Bar).then(|| cursor.advance());
            let modes = Some(denormals([output].into_iter().chain(input)));
            *(if for_f32 { &mut self.f32_denormals } else { &mut self.denormals }) = modes;
            if !cursor.eat(Token::Comma) {
                return cursor.expect(Token::Close, "`)`").map(drop);
            }
        }
    }

    pub fn merge(&mut self, later: &Attributes) {
        self.cpu = later.cpu.or(self.cpu);
        self.features = later.features.or(self.features);
        self.flags |= later.flags;
        self.denormals = later.denormals.or(self.denormals);
        self.f32_denormals = later.f32_denormals.or(self.f32_denormals);
        self.strict |= later.strict;
        self.no_builtin |= later.no_builtin;
        self.optnone |= later.optnone;
    }

    pub fn env(&self) -> Env {
        let other_denormals = self.denormals.unwrap_or_default();
        let f32_denormals = self.f32_denormals.unwrap_or(other_denormals);
        Env { flags: self.flags, f32_denormals, other_denormals, strict: self.strict }
    }

    /// Whether a call with these attributes means no more than the callee's name says.
    pub fn leave_call_pure(&self) -> bool {
        !self.strict && !self.no_builtin
    }
}

/// The output mode, then the input mode if it differs. An unknown mode could be any of them.
fn denormals<'a>(names: impl Iterator<Item = &'a str>) -> Denormals {
    let mut modes = names.map(|name| match name.trim() {
        "ieee" | "" => DenormalMode::Ieee,
        "preserve-sign" | "preservesign" => DenormalMode::PreserveSign,
        "positive-zero" | "positivezero" => DenormalMode::PositiveZero,
        _ => DenormalMode::Dynamic,
    });
    let output = modes.next().unwrap_or_default();
    Denormals { output, input: modes.next().unwrap_or(output) }
}
