//! The price of one instruction, given how its operands arrive.
//!
//! A modifier, which is a unary operator with a `feeding` cost, is not paid for where it stands.
//! Each user either takes it in, or [pays](Quote::pays_modifier) to have it computed.

use rustc_hash::FxHashMap;

use super::Cost;
use super::stated::{Calls, Decision, Priced, covers};
use crate::combine::catalog::{Catalog, Kind, KindId, LiteralId, MAX_OPERANDS};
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
    tariffs: Vec<Option<Tariff>>,
    calls: Calls,
}

/// What the costs say about one kind of instruction.
struct Tariff {
    /// The kind without what no cost asks about. Kinds that have the same share their quotes.
    bare: KindId,
    role: Role,
    /// The costs that cover it, by their place in [`Program::costs_at`].
    rules: Vec<(usize, Decision)>,
    /// As a modifier: the `feeding` costs that hold, and their prices.
    feeds: Vec<(usize, Cost)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Plain,
    Modifier,
    /// It stands inside the pattern of a cost.
    Part,
}

impl Prices {
    fn tariff(&mut self, program: &Program, catalog: &mut Catalog, id: KindId) -> &mut Tariff {
        if self.tariffs.len() <= id.index() {
            self.tariffs.resize_with(id.index() + 1, || None);
        }
        self.tariffs[id.index()].get_or_insert_with(|| {
            let kind = catalog[id];
            let asks_flags = |rule: &CostRule| {
                rule.pattern.application().is_some_and(|root| !root.flags.is_empty())
            };
            let bare = Kind { flags: Flags::empty(), loose: false, accuracy: None, ..kind };
            let bare = if program.costs_at(kind.op).any(asks_flags) {
                id
            } else {
                catalog.intern(program, bare)
            };
            let (mut rules, mut feeds) = (Vec::new(), Vec::new());
            for (index, rule) in program
                .costs_at(kind.op)
                .enumerate()
                .filter(|(_, rule)| covers(rule, &kind, catalog.grants(id)))
            {
                if rule.feeding.is_none() {
                    rules.push((index, Decision::default()));
                    continue;
                }
                let supplies = &[Supply { class: kind.class, ..Supply::default() }; MAX_OPERANDS];
                let price = Priced { program, catalog, kind: &kind, supplies }.price(
                    rule,
                    &mut Decision::default(),
                    &self.calls,
                );
                feeds.extend(price.map(|price| (index, price)));
            }
            let role = match () {
                () if Some(kind.op) == program.negation || !feeds.is_empty() => Role::Modifier,
                () if program.is_priced_inside(kind.op) => Role::Part,
                () => Role::Plain,
            };
            Tariff { bare, role, rules, feeds }
        })
    }

    pub fn quote(
        &mut self,
        program: &Program,
        catalog: &mut Catalog,
        kind: KindId,
        supplies: &Supplies,
    ) -> Quote {
        let kind = self.tariff(program, catalog, kind).bare;
        if let Some(&quote) = self.quotes.get(&(kind, *supplies)) {
            return quote;
        }
        let quote = if program.can_write(catalog[kind].op, catalog.conditions.dialect) {
            let mut rules =
                (0..self.tariff(program, catalog, kind).rules.len()).map(Some).chain([None]);
            rules
                .find_map(|rule| self.quote_by(program, catalog, kind, supplies, rule))
                .expect("the default always applies")
        } else {
            Quote { cost: Cost::ILLEGAL, ..Quote::default() }
        };
        self.quotes.insert((kind, *supplies), quote);
        quote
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

    pub fn is_modifier(&mut self, program: &Program, catalog: &mut Catalog, kind: KindId) -> bool {
        self.tariff(program, catalog, kind).role == Role::Modifier
    }

    /// Whether the price of a user can depend on its operand being this kind of instruction.
    pub fn is_watched(&mut self, program: &Program, catalog: &mut Catalog, kind: KindId) -> bool {
        self.tariff(program, catalog, kind).role != Role::Plain
    }

    /// What it costs this user to take the modifier in, if it can.
    fn feeding(
        &mut self,
        program: &Program,
        catalog: &mut Catalog,
        modifier: KindId,
        user: OpId,
    ) -> Option<Cost> {
        let op = catalog[modifier].op;
        let feeds = |index| {
            cost_at(program, op, index).feeding.as_ref().is_some_and(|users| users.contains(&user))
        };
        self.tariff(program, catalog, modifier)
            .feeds
            .iter()
            .find(|&&(index, _)| feeds(index))
            .map(|&(_, cost)| cost)
    }

    /// The quote by one of the tariff's costs, if it applies, or by none.
    fn quote_by(
        &mut self,
        program: &Program,
        catalog: &mut Catalog,
        id: KindId,
        supplies: &Supplies,
        which: Option<usize>,
    ) -> Option<Quote> {
        let kind = catalog[id];
        let rule = which.map(|which| {
            cost_at(program, kind.op, self.tariff(program, catalog, id).rules[which].0)
        });
        let patterns =
            rule.and_then(|rule| rule.pattern.application()).map_or(&[][..], |root| &root.operands);
        if !patterns
            .iter()
            .zip(supplies)
            .all(|(pattern, supply)| fits(pattern, supply, program, catalog))
        {
            return None;
        }
        let (mut quote, mut arriving, mut already_paid) =
            (Quote::default(), *supplies, Cost::default());
        for (index, supply) in arriving[..catalog.arity(id)].iter_mut().enumerate() {
            let named = patterns.get(index).map(|pattern| strip(pattern, program.negation));
            let producer =
                if let Source::Producer(producer) = supply.source { Some(producer) } else { None };
            let modifier =
                producer.filter(|&producer| self.is_modifier(program, catalog, producer));
            if let (Some(producer), Some(_)) =
                (producer, named.and_then(|(inner, ..)| inner.application()))
            {
                if modifier.is_none() {
                    supply.sole.then_some(())?;
                    already_paid += self.plain(program, catalog, producer);
                    quote.fused = true;
                }
                continue;
            }
            let mut is_taken_in = true;
            if let Some(op) = program
                .negation
                .filter(|_| supply.negated && !named.is_some_and(|(_, negated, _)| negated))
            {
                let negation = catalog
                    .intern(program, negation_of(op, kind.operand_types[index], supply.class));
                let price = self.feeding(program, catalog, negation, kind.op);
                quote.cost += price.unwrap_or_default();
                if price.is_none() {
                    quote.pays_negation |= 1 << index;
                    *supply = Supply {
                        negated: false,
                        identity: supply.identity + MAX_OPERANDS as u8,
                        ..*supply
                    };
                    is_taken_in = false;
                }
            }
            let price = modifier
                .filter(|_| is_taken_in)
                .and_then(|modifier| self.feeding(program, catalog, modifier, kind.op));
            quote.cost += price.unwrap_or_default();
            quote.pays_modifier |= u8::from(modifier.is_some() && price.is_none()) << index;
            if !is_taken_in || producer.is_some() && price.is_none() {
                supply.source = Source::Register;
            }
        }
        let price = match which.zip(rule) {
            Some((which, rule)) => {
                let known = &mut self.tariffs[id.index()].as_mut()?.rules[which].1;
                Priced { program, catalog, kind: &kind, supplies: &arriving }.price(
                    rule,
                    known,
                    &self.calls,
                )?
            }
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

/// Whether an operand has the form that a cost's pattern gives it.
fn fits(pattern: &Pattern, supply: &Supply, program: &Program, catalog: &Catalog) -> bool {
    let (inner, negated, _) = strip(pattern, program.negation);
    match (&inner.kind, supply.source) {
        _ if negated && !supply.negated => false,
        (PatternKind::Variable(_, Binds::Anything), _) => true,
        (PatternKind::Variable(..), Source::Literal(_)) => true,
        (PatternKind::Variable(_, Binds::Constant), Source::Symbolic) => true,
        (PatternKind::Literal(number), Source::Literal(literal)) => {
            catalog.literal_is(literal, *number)
        }
        (PatternKind::Apply(part), Source::Producer(producer)) => {
            supply.negated == negated
                && catalog[producer].op == part.op
                && catalog.grants(producer).contains(part.flags)
        }
        _ => false,
    }
}

fn cost_at<'r>(program: &Program<'r>, op: OpId, index: usize) -> &'r CostRule {
    program.costs_at(op).nth(index).expect("a tariff numbers the costs of its operator")
}
