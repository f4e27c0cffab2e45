//! Kinds of instruction and literals, interned, with all that depends on them alone.
//!
//! A catalog outlives a function, so that an orbit or a price is worked out once. Its ids depend on
//! which functions a thread saw before, and so no result may depend on their order.

use std::sync::Arc;

use index_vec::IndexVec;
use rustc_hash::FxHashMap;

use super::orbit::Orbit;
use super::program::Program;
use crate::float::{DenormalSet, Env, Flags, Format, NszReading};
use crate::ir::{Constant, Dialect, Lane, OpId, Setting, Type};
use crate::lang::Number;
use crate::source::{Symbol, index};

/// An operator with more operands than this is left as it stands.
pub const MAX_OPERANDS: usize = 5;

index! { pub KindId }
index! {
    /// Literals come in pairs: the odd one is the negation of the even one.
    pub LiteralId
}

impl LiteralId {
    pub fn negated(self) -> bool {
        self.raw() & 1 == 1
    }

    #[must_use]
    pub fn negate_if(self, negate: bool) -> LiteralId {
        LiteralId::from_raw(self.raw() ^ u32::from(negate))
    }
}

/// What is fixed for a whole function, and for a catalog.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Conditions {
    pub dialect: Dialect,
    pub env: Env,
    pub legalized: bool,
    pub nsz: NszReading,
    /// What `dynamic` denormals can mean.
    pub hardware: DenormalSet,
}

impl Conditions {
    /// Every way in which subnormals of this format may be treated.
    pub fn denormals(&self, format: Format) -> DenormalSet {
        let modes = self.env.denormals(format);
        modes.input.possible(self.hardware) | modes.output.possible(self.hardware)
    }

    /// Whether subnormals of this type, if it has any, are treated in one of these ways.
    pub fn within(&self, ty: Type, modes: DenormalSet) -> bool {
        ty.format().is_none_or(|format| modes.contains(self.denormals(format)))
    }
}

/// An instruction without its operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Kind {
    pub op: OpId,
    pub ty: Type,
    /// Opaque past the operator's arity.
    pub operand_types: [Type; MAX_OPERANDS],
    /// Its own flags, without those that the function grants.
    pub flags: Flags,
    /// A zero result may have either sign.
    pub loose: bool,
    pub class: Option<Symbol>,
    pub accuracy: Option<Symbol>,
}

impl std::hash::Hash for Kind {
    /// The fields left out seldom tell two kinds apart, and would triple the time.
    fn hash<H: std::hash::Hasher>(&self, hasher: &mut H) {
        let word = self.op.raw() << 16 | u32::from(self.flags.bits()) << 1 | u32::from(self.loose);
        (word, self.ty, self.operand_types[0].lanes, self.class).hash(hasher);
    }
}

impl Kind {
    pub fn new(
        op: OpId,
        ty: Type,
        operands: impl IntoIterator<Item = Type>,
        flags: Flags,
        setting: Setting,
    ) -> Kind {
        let mut operand_types = [Type::OPAQUE; MAX_OPERANDS];
        for (slot, operand) in operand_types.iter_mut().zip(operands) {
            *slot = operand;
        }
        let Setting { class, accuracy, .. } = setting;
        Kind { op, ty, operand_types, flags, loose: false, class, accuracy }
    }
}

struct KindEntry {
    kind: Kind,
    arity: u8,
    /// The flags that a rule may count on.
    grants: Flags,
    orbit: Option<Arc<Orbit>>,
}

struct Literal {
    ty: Type,
    constant: Constant,
    /// The value of a splat, in the form in which patterns hold theirs.
    number: Option<Number>,
}

pub struct Catalog {
    pub conditions: Conditions,
    kinds: IndexVec<KindId, KindEntry>,
    kind_ids: FxHashMap<Kind, KindId>,
    literals: IndexVec<LiteralId, Literal>,
    literal_ids: FxHashMap<(Type, Constant), LiteralId>,
}

impl std::ops::Index<KindId> for Catalog {
    type Output = Kind;

    fn index(&self, kind: KindId) -> &Kind {
        &self.kinds[kind].kind
    }
}

impl Catalog {
    pub fn new(conditions: Conditions) -> Catalog {
        Catalog {
            conditions,
            kinds: IndexVec::new(),
            kind_ids: FxHashMap::default(),
            literals: IndexVec::new(),
            literal_ids: FxHashMap::default(),
        }
    }

    pub fn intern(&mut self, program: &Program, kind: Kind) -> KindId {
        *self.kind_ids.entry(kind).or_insert_with(|| {
            let params = &program.rules.ops[kind.op].params;
            let mut grants = kind.flags | self.conditions.env.flags;
            // A rule may take `nsz` to free the result as well as the operands. An instruction
            // whose zero nobody can see has that freedom without the flag, unless the sign of an
            // operand's zero reaches further than the sign of its own.
            if kind.ty.format().is_some() {
                let frees_operands = program.has_nsz(kind.op, kind.flags, &self.conditions.env)
                    || params.iter().all(|p| !p.sight.zero_sign);
                grants.set(Flags::NSZ, frees_operands && kind.loose);
            }
            self.kinds.push(KindEntry { kind, arity: params.len() as u8, grants, orbit: None })
        })
    }

    /// Interns a kind that a term will have, and so needs its orbit.
    pub fn intern_with_orbit(&mut self, program: &Program, kind: Kind) -> KindId {
        let id = self.intern(program, kind);
        if self.kinds[id].orbit.is_none() {
            self.kinds[id].orbit = Some(Arc::new(Orbit::of(id, program, self)));
        }
        id
    }

    pub fn arity(&self, kind: KindId) -> usize {
        self.kinds[kind].arity.into()
    }

    pub fn grants(&self, kind: KindId) -> Flags {
        self.kinds[kind].grants
    }

    pub fn orbit(&self, kind: KindId) -> &Arc<Orbit> {
        self.kinds[kind].orbit.as_ref().expect("the kind of a term has an orbit")
    }

    pub fn intern_literal(&mut self, ty: Type, constant: &Constant) -> LiteralId {
        if let Some(&id) = self.literal_ids.get(&(ty, constant.clone())) {
            return id;
        }
        let negate =
            |lane: &Lane| if let Lane::Float(float) = lane { Lane::Float(-*float) } else { *lane };
        let negation = Constant::from_lanes(constant.lanes().iter().map(negate).collect());
        let sign = |lane: &Lane| {
            if let Lane::Float(float) = lane { Some(float.is_negative()) } else { None }
        };
        let negated = constant.lanes().iter().find_map(sign).unwrap_or(false);
        let base = self.literals.next_idx();
        let pair =
            if negated { [negation, constant.clone()] } else { [constant.clone(), negation] };
        for constant in pair {
            let number = match constant {
                Constant::Splat(Lane::Float(float)) => Some(Number::Real(float.to_f64())),
                Constant::Splat(Lane::Int(int)) => Some(Number::Int(int)),
                _ => None,
            };
            self.literal_ids.entry((ty, constant.clone())).or_insert(self.literals.next_idx());
            self.literals.push(Literal { ty, constant, number });
        }
        base.negate_if(negated)
    }

    pub fn literal(&self, literal: LiteralId) -> (Type, &Constant) {
        (self.literals[literal].ty, &self.literals[literal].constant)
    }

    /// Whether the literal has this number in every lane.
    pub fn literal_is(&self, literal: LiteralId, number: Number) -> bool {
        let Literal { ty, number: held, .. } = self.literals[literal];
        match (held, number, ty.element) {
            (Some(Number::Real(held)), Number::Real(real), _) => held.to_bits() == real.to_bits(),
            (Some(Number::Real(held)), Number::Int(int), _) => {
                held.to_bits() == (int as f64).to_bits() && held as i64 == int
            }
            (Some(Number::Int(held)), Number::Int(int), crate::ir::Element::Int(bits)) => {
                held == int || bits < 64 && held & ((1 << bits) - 1) == int
            }
            _ => false,
        }
    }
}
