//! What each declared name stands for.
//!
//! Every target has names of its own. A name is looked for in the target at hand, then outside all
//! targets, and then in the other targets.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{DefinitionId, TargetId, Value};
use crate::float::Format;
use crate::ir::{Element, OpId, Type};
use crate::source::{Span, Symbol, index};

index! { pub SetId }

/// `types NAME = ...;` or `ops NAME = ...;`, with all that `+=` adds.
#[derive(Clone, Debug)]
pub struct Set {
    pub name: Symbol,
    pub span: Span,
    pub target: Option<TargetId>,
    /// With the sets among them replaced by their members. An opcode is a [`Value::Text`].
    pub members: Vec<Value>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Entity {
    Op(OpId),
    /// An element type with no built-in meaning.
    Type,
    Types(SetId),
    Ops(SetId),
    Definition(DefinitionId),
    /// A machine instruction.
    Inst,
    Flow,
}

impl Entity {
    /// What it is, for messages.
    pub fn describe(self) -> &'static str {
        match self {
            Entity::Op(_) => "an operator",
            Entity::Type => "a type",
            Entity::Types(_) => "a set of types",
            Entity::Ops(_) => "a set of operators",
            Entity::Definition(_) => "a definition",
            Entity::Inst => "a machine instruction",
            Entity::Flow => "a flow",
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Declared {
    pub entity: Entity,
    pub target: Option<TargetId>,
    /// Where the name is declared.
    pub span: Span,
}

#[derive(Clone, Debug, Default)]
pub struct Names {
    table: FxHashMap<Symbol, SmallVec<[Declared; 1]>>,
    /// Each mention of a name, and where that name is declared.
    pub references: Vec<(Span, Span)>,
}

impl Names {
    /// Fails with the earlier declaration if the target already has the name.
    pub fn declare(&mut self, name: Symbol, declared: Declared) -> Result<(), Declared> {
        let namesakes = self.table.entry(name).or_default();
        if let Some(first) = namesakes.iter().find(|other| other.target == declared.target) {
            return Err(*first);
        }
        namesakes.push(declared);
        Ok(())
    }

    pub fn get(&self, name: Symbol, target: Option<TargetId>) -> Option<Declared> {
        let distance =
            |declared: &&Declared| (declared.target != target, declared.target.is_some());
        self.table.get(&name)?.iter().min_by_key(distance).copied()
    }

    /// In no particular order.
    pub fn iter(&self) -> impl Iterator<Item = (Symbol, Declared)> + '_ {
        self.table.iter().flat_map(|(&name, all)| all.iter().map(move |&declared| (name, declared)))
    }

    /// The names of one kind, as candidates for a name that was mistyped.
    pub fn of_kind(&self, wanted: impl Fn(Entity) -> bool) -> impl Iterator<Item = &'static str> {
        self.iter().filter(move |(_, it)| wanted(it.entity)).map(|(name, _)| name.as_str())
    }

    /// The type that a word such as `f32`, `i8` or `v2f16` names.
    pub fn ty(&self, word: &str) -> Option<Type> {
        let vector = || {
            let rest = word.strip_prefix('v')?;
            let (count, element) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit())?);
            Some(Type { lanes: Some(count.parse().ok()?), element: self.element(element)? })
        };
        self.element(word).map(Type::scalar).or_else(vector)
    }

    fn element(&self, word: &str) -> Option<Element> {
        let int = || word.strip_prefix('i')?.parse().ok().filter(|&bits| bits > 0);
        let named = || {
            let name = crate::source::intern(word);
            let is_type = self.table.get(&name)?.iter().any(|it| it.entity == Entity::Type);
            is_type.then_some(Element::Named(name))
        };
        word.parse::<Format>()
            .ok()
            .map(Element::Float)
            .or_else(|| int().map(Element::Int))
            .or_else(named)
    }

    /// Type names to offer in place of one that was mistyped.
    pub fn type_names(&self) -> impl Iterator<Item = &'static str> {
        let built_in = ["f16", "bf16", "f32", "f64", "i1", "i8", "i16", "i32", "i64"];
        built_in.into_iter().chain(self.of_kind(|entity| entity == Entity::Type))
    }
}
