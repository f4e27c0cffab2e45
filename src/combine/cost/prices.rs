//! The price of one instruction, given how its operands arrive.
//!
//! A modifier, which is a unary operator with a `feeding` cost, is not paid for where it stands.
//! Each user either takes it in, or [pays](Quote::pays_modifier) to have it computed.

use rustc_hash::FxHashMap;

use super::Cost;
use crate::combine::catalog::{Catalog, Kind, KindId, LiteralId, MAX_OPERANDS};
use crate::combine::guard::Priced;
use crate::combine::program::Program;
use crate::combine::rewrite::strip;
use crate::float::{Flags, Meaning};
use crate::ir::{OpId, Setting, Type};
use crate::lang::{Binds, CostRule, Op, Pattern, PatternKind};
use crate::source::Symbol;

/// Where an operand comes from, as far as prices can tell.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Source {
    #[default]
    Register,
    Symbolic,
    Literal(LiteralId),
    /// An instruction that [matters to its user](Prices::is_watched).
    Producer(KindId),
}

/// How an operand arrives.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Supply {
    pub source: Source,
    pub negated: bool,
    pub class: Option<Symbol>,
    /// Nothing else reads the source.
    pub sole: bool,
    /// Nothing reads the source later.
    pub dies: bool,
    /// The source is in another block, where a negation of it may end up as an instruction.
    pub remote: bool,
    /// Operands with equal numbers here have one source.
    pub identity: u8,
}

pub type Supplies = [Supply; MAX_OPERANDS];

impl std::hash::Hash for Supply {
    fn hash<H: std::hash::Hasher>(&self, hasher: &mut H) {
        let source = match self.source {
            Source::Register | Source::Symbolic => 0,
            Source::Literal(literal) => literal.raw(),
            Source::Producer(kind) => kind.raw(),
        };
        let bits = u8::from(self.negated)
            | u8::from(self.sole) << 1
            | u8::from(self.dies) << 2
            | u8::from(self.remote) << 3
            | self.identity << 4;
        hasher.write_u64(u64::from(source) << 8 | u64::from(bits));
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Quote {
    pub cost: Cost,
    /// Bit `i`: the negation of operand `i` must be an instruction of its own.
    pub pays_negation: u8,
    /// Bit `i`: so must the modifier that is its source.
    pub pays_modifier: u8,
    /// It has become one instruction with an operand, and cannot do so again with its user.
    pub fused: bool,
}

#[derive(Default)]
pub struct Prices {
    quotes: FxHashMap<(KindId, Supplies), Quote>,
    roles: Vec<Option<Role>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Plain,
    Modifier,
    /// It stands inside the pattern of a cost.
    Part,
}

impl Prices {
    pub fn quote(
        &mut self,
        program: &Program,
        catalog: &mut Catalog,
        kind: KindId,
        supplies: &Supplies,
    ) -> Quote {
        if let Some(&quote) = self.quotes.get(&(kind, *supplies)) {
            return quote;
        }
        let quote = self.work_out(program, catalog, kind, supplies);
        self.quotes.insert((kind, *supplies), quote);
        quote
    }

    fn work_out(
        &mut self,
        program: &Program,
        catalog: &mut Catalog,
        kind: KindId,
        supplies: &Supplies,
    ) -> Quote {
        let op = catalog[kind].op;
        if !program.can_write(op, catalog.conditions.dialect) {
            return Quote { cost: Cost::ILLEGAL, ..Quote::default() };
        }
        // Kinds that differ in nothing that a cost asks about share their quotes.
        let bare = Kind { flags: Flags::empty(), loose: false, ..catalog[kind] };
        let asks =
            |rule: &CostRule| rule.pattern.application().is_some_and(|it| !it.flags.is_empty());
        if bare != catalog[kind] && !program.costs_at(op).any(asks) {
            let bare = catalog.intern(program, bare);
            return self.quote(program, catalog, bare, supplies);
        }
        let rules = program.costs_at(op).filter(|rule| rule.feeding.is_none());
        let mut rules = rules.map(Some).chain([None]);
        let quote = rules.find_map(|rule| self.quote_by(program, catalog, kind, supplies, rule));
        quote.expect("the default always applies")
    }

    /// The price of an instruction whose operands are all plain registers.
    pub fn plain(&mut self, program: &Program, catalog: &mut Catalog, kind: KindId) -> Cost {
        let supplies = std::array::from_fn(|index| Supply {
            identity: index as u8,
            dies: true,
            ..Supply::default()
        });
        self.quote(program, catalog, kind, &supplies).cost
    }

    pub fn is_modifier(&mut self, program: &Program, catalog: &Catalog, kind: KindId) -> bool {
        self.role(program, catalog, kind) == Role::Modifier
    }

    /// Whether the price of a user can depend on its operand being this kind of instruction.
    pub fn is_watched(&mut self, program: &Program, catalog: &Catalog, kind: KindId) -> bool {
        self.role(program, catalog, kind) != Role::Plain
    }

    fn role(&mut self, program: &Program, catalog: &Catalog, kind: KindId) -> Role {
        if self.roles.len() <= kind.index() {
            self.roles.resize(kind.index() + 1, None);
        }
        *self.roles[kind.index()].get_or_insert_with(|| {
            let op = catalog[kind].op;
            if Some(op) == program.negation
                || modifier_rules(program, catalog, &catalog[kind]).next().is_some()
            {
                Role::Modifier
            } else if program.is_priced_inside(op) {
                Role::Part
            } else {
                Role::Plain
            }
        })
    }

    /// The quote by one rule, if it applies, or by none.
    fn quote_by(
        &mut self,
        program: &Program,
        catalog: &mut Catalog,
        id: KindId,
        supplies: &Supplies,
        rule: Option<&CostRule>,
    ) -> Option<Quote> {
        let kind = catalog[id];
        let patterns =
            rule.and_then(|rule| rule.pattern.application()).map_or(&[][..], |root| &root.operands);
        let (mut quote, mut arriving, mut already_paid) =
            (Quote::default(), *supplies, Cost::default());
        for (index, supply) in arriving[..catalog.arity(id)].iter_mut().enumerate() {
            let ty = kind.operand_types[index];
            let (pattern, names_negation) = patterns
                .get(index)
                .map(|p| strip(p, program.negation))
                .map_or((None, false), |(p, n, _)| (Some(p), n));
            let part = pattern.and_then(Pattern::application);
            if names_negation && !supply.negated
                || part.is_some() && supply.negated != names_negation
            {
                return None;
            }
            let modifier = match supply.source {
                Source::Producer(producer) if self.is_modifier(program, catalog, producer) => {
                    Some(catalog[producer])
                }
                _ => None,
            };
            if let Some(part) = part {
                let Source::Producer(producer) = supply.source else { return None };
                if catalog[producer].op != part.op || !catalog.grants(producer).contains(part.flags)
                {
                    return None;
                }
                if modifier.is_none() {
                    supply.sole.then_some(())?;
                    already_paid += self.plain(program, catalog, producer);
                    quote.fused = true;
                }
                continue;
            }
            if supply.negated && !names_negation {
                match program.negation.and_then(|op| {
                    feeding(program, catalog, &negation_of(op, ty, supply.class), kind.op)
                }) {
                    Some(cost) => quote.cost += cost,
                    None => {
                        quote.pays_negation |= 1 << index;
                        quote.pays_modifier |= u8::from(modifier.is_some()) << index;
                        *supply = Supply {
                            source: Source::Register,
                            negated: false,
                            identity: supply.identity + MAX_OPERANDS as u8,
                            ..*supply
                        };
                        continue;
                    }
                }
            }
            match modifier.map(|modifier| feeding(program, catalog, &modifier, kind.op)) {
                Some(Some(cost)) => quote.cost += cost,
                Some(None) => {
                    quote.pays_modifier |= 1 << index;
                    supply.source = Source::Register;
                }
                None if matches!(supply.source, Source::Producer(_)) => {
                    supply.source = Source::Register
                }
                None => {}
            }
            pattern.is_none_or(|pattern| matches_leaf(pattern, supply, catalog)).then_some(())?;
        }
        let price = match rule {
            Some(rule) => Priced {
                program,
                catalog,
                kind: &kind,
                grants: catalog.grants(id),
                supplies: &arriving,
            }
            .price(rule)?,
            None => Cost::DEFAULT,
        };
        quote.cost += Cost {
            instructions: price.instructions.saturating_sub(already_paid.instructions),
            bytes: price.bytes.saturating_sub(already_paid.bytes),
        };
        Some(quote)
    }
}

/// Whether the operator only names lanes of its first operand. The lanes of a vector from outside
/// the graph are one register, so none of them dies by itself.
pub fn takes_lanes(op: &Op) -> bool {
    matches!(
        op.meaning,
        Some(Meaning::Extract { vector: 0, .. } | Meaning::Shuffle { first: 0, .. })
    )
}

/// The kind of a new negation.
pub fn negation_of(op: OpId, ty: Type, class: Option<Symbol>) -> Kind {
    Kind::new(op, ty, [ty], Flags::empty(), Setting { class, ..Setting::default() })
}

fn matches_leaf(pattern: &Pattern, supply: &Supply, catalog: &Catalog) -> bool {
    match (&pattern.kind, supply.source) {
        (PatternKind::Variable(_, Binds::Anything), _) => true,
        (PatternKind::Variable(..), Source::Literal(_)) => true,
        (PatternKind::Variable(_, Binds::Constant), Source::Symbolic) => true,
        (PatternKind::Literal(number), Source::Literal(literal)) => {
            catalog.literal_is(literal, *number)
        }
        _ => false,
    }
}

/// The `feeding` costs that apply to an instruction: who takes it in, and at what price.
fn modifier_rules<'a>(
    program: &'a Program,
    catalog: &'a Catalog,
    kind: &'a Kind,
) -> impl Iterator<Item = (&'a [OpId], Cost)> {
    program.costs_at(kind.op).filter_map(move |rule| {
        let supplies = [Supply { class: kind.class, ..Supply::default() }; MAX_OPERANDS];
        let users = rule.feeding.as_deref()?;
        Some((
            users,
            Priced { program, catalog, kind, grants: kind.flags, supplies: &supplies }
                .price(rule)?,
        ))
    })
}

/// What it costs this user to take the modifier in, if it can.
fn feeding(program: &Program, catalog: &Catalog, modifier: &Kind, user: OpId) -> Option<Cost> {
    modifier_rules(program, catalog, modifier)
        .find(|(users, _)| users.contains(&user))
        .map(|(_, cost)| cost)
}
