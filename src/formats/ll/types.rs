//! Types as LLVM IR spells them.

use std::fmt;

use super::tokens::{Cursor, Parsed, Token};
use crate::float::Format;
use crate::ir::{Element, Type};

/// The scalar type that a keyword names.
pub fn primitive(word: &str) -> Option<Element> {
    Some(match word {
        "float" => Element::Float(Format::F32),
        "double" => Element::Float(Format::F64),
        "half" => Element::Float(Format::F16),
        "bfloat" => Element::Float(Format::Bf16),
        "ptr" | "void" | "label" | "metadata" | "token" | "target" | "fp128" | "x86_fp80"
        | "ppc_fp128" | "x86_amx" | "x86_mmx" => Element::Opaque,
        _ => {
            let bits: u32 = word.strip_prefix(['i', 'b'])?.parse().ok()?;
            let int = u16::try_from(bits).ok().filter(|&bits| bits > 0 && word.starts_with('i'));
            int.map_or(Element::Opaque, Element::Int)
        }
    })
}

impl Cursor<'_> {
    pub fn at_primitive_type(&self) -> bool {
        self.word().is_some_and(|word| primitive(word).is_some())
    }

    /// Whether this starts a type, given that a type may stand here.
    pub fn at_type(&self) -> bool {
        match self.token {
            Token::Local | Token::Angle | Token::Brace => true,
            // `[4 x i8]`, not the cases of a switch or a list of operand bundles.
            Token::Bracket => self.peek().text().starts_with(|c: char| c.is_ascii_digit()),
            _ => self.at_primitive_type(),
        }
    }

    /// Reads a type, which is `None` for `void`. Of a function type it gives the result.
    pub fn ty(&mut self) -> Parsed<Option<Type>> {
        let mut ty = match self.word().map(|word| (word, primitive(word))) {
            Some((word, Some(element))) => {
                self.advance();
                (word != "void").then_some(Type::scalar(element))
            }
            _ if self.at_type() => Some(self.vector().map_or_else(|| self.opaque(), Ok)?),
            _ => return Err(self.expected("a type")),
        };
        loop {
            match self.token {
                Token::Paren => self.skip()?,
                Token::Star => ty = Some(self.opaque()?),
                Token::Word if self.text() == "addrspace" => self.skip_keyword()?,
                _ => return Ok(ty),
            }
        }
    }

    /// Reads the type of a value.
    pub fn value_type(&mut self) -> Parsed<Type> {
        Ok(self.ty()?.unwrap_or(Type::OPAQUE))
    }

    fn opaque(&mut self) -> Parsed<Type> {
        self.skip().map(|()| Type::OPAQUE)
    }

    /// Reads `<N x T>` for a number type `T`, or stays where it is.
    fn vector(&mut self) -> Option<Type> {
        let mut ahead = self.clone();
        ahead.take(Token::Angle)?;
        let count = ahead.take(Token::Word)?;
        let count = count.strip_suffix('x').or_else(|| ahead.eat_word("x").then_some(count))?;
        let element = primitive(ahead.take(Token::Word)?).filter(|e| *e != Element::Opaque)?;
        let lanes = Some(count.parse().ok()?);
        ahead.take(Token::Close)?;
        *self = ahead;
        Some(Type { element, lanes })
    }
}

/// Displays a type as LLVM IR spells it.
pub struct TypeName(pub Type);

impl fmt::Display for TypeName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.0.lanes, self.0.element) {
            (Some(lanes), element) => write!(f, "<{lanes} x {}>", TypeName(Type::scalar(element))),
            (None, Element::Float(Format::F16)) => f.write_str("half"),
            (None, Element::Float(Format::Bf16)) => f.write_str("bfloat"),
            (None, Element::Float(Format::F32)) => f.write_str("float"),
            (None, Element::Float(Format::F64)) => f.write_str("double"),
            (None, element) => element.fmt(f),
        }
    }
}

/// The name of an intrinsic without the types that it is overloaded on: `llvm.ldexp`.
pub fn without_type_suffixes(mut name: &str) -> &str {
    while let Some((stem, _)) =
        name.rsplit_once('.').filter(|(_, suffix)| Type::from_name(suffix).is_some())
    {
        name = stem;
    }
    name
}
