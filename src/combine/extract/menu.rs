//! For one kind of term, the cheapest variant for each way in which its signs may fall.

use index_vec::IndexVec;
use rustc_hash::FxHashMap;

use crate::combine::catalog::{Catalog, KindId, MAX_OPERANDS};
use crate::combine::cost::{Cost, Prices, Source, Supplies, Supply};
use crate::combine::orbit::Variant;
use crate::combine::program::Program;
use crate::source::index;

index! { pub MenuId }

/// A cost as one number, with room below it to break ties.
pub type Score = u64;

pub const INSTRUCTION: Score = 1 << 28;
pub const BYTE: Score = 1 << 12;
/// More than any sum of real scores in one tree, and safe to add a few times over.
pub const IMPOSSIBLE: Score = 1 << 58;
/// Of equally cheap forms the input's wins, and then the one with the fewest negations.
pub const CHANGE: Score = MAX_OPERANDS as Score + 1;

pub fn score(cost: Cost) -> Score {
    cost.instructions * INSTRUCTION + cost.bytes * BYTE
}

/// What a variant asks of one operand of its term.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Demand(u8);

impl Demand {
    pub fn new(flipped: bool, pays_negation: bool, pays_modifier: bool) -> Demand {
        Demand(u8::from(flipped) | u8::from(pays_negation) << 1 | u8::from(pays_modifier) << 2)
    }

    /// What is computed is the negation of the term's operand.
    pub fn flipped(self) -> bool {
        self.0 & 1 != 0
    }

    pub fn pays_negation(self) -> bool {
        self.0 & 2 != 0
    }

    pub fn pays_modifier(self) -> bool {
        self.0 & 4 != 0
    }

    fn asks_no_more_than(self, other: Demand) -> bool {
        self.flipped() == other.flipped() && self.0 & !other.0 == 0
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Entry {
    /// Unweighted. A modifier costs nothing until someone pays for it.
    pub score: Score,
    pub demands: [Demand; MAX_OPERANDS],
    pub variant: u8,
    /// It computes the negation of the term.
    pub negated: bool,
    /// Bit `i`: it asks for operand `i` flipped.
    pub flips: u8,
    /// One for each negation that it takes in, more for that of a value from another block, and
    /// one for a constant on the left.
    pub blemishes: u8,
    /// Its kind, if that matters to its users.
    pub face: Option<KindId>,
}

impl Entry {
    fn beats(&self, other: &Entry) -> bool {
        // The form in the input is never dropped for a tie, and never wins one against a later form
        // unless it is at least as good.
        let rank = |entry: &Entry| (entry.score, entry.variant != 0, entry.blemishes);
        (self.flips, self.negated, self.face) == (other.flips, other.negated, other.face)
            && self
                .demands
                .iter()
                .zip(other.demands)
                .all(|(own, other)| own.asks_no_more_than(other))
            && rank(self) <= rank(other)
    }
}

pub struct Menu {
    pub entries: Vec<Entry>,
    /// The distinct faces of the entries.
    pub faces: Vec<KindId>,
}

/// The menus that have been needed so far.
#[derive(Default)]
pub struct Menus {
    ids: FxHashMap<(KindId, Supplies), MenuId>,
    menus: IndexVec<MenuId, Menu>,
}

impl std::ops::Index<MenuId> for Menus {
    type Output = Menu;

    fn index(&self, menu: MenuId) -> &Menu {
        &self.menus[menu]
    }
}

impl Menus {
    /// `supplies` describe the term's operands, none of them negated.
    pub fn get(
        &mut self,
        program: &Program,
        catalog: &mut Catalog,
        prices: &mut Prices,
        kind: KindId,
        supplies: &Supplies,
    ) -> MenuId {
        let make = || self.menus.push(Menu::new(program, catalog, prices, kind, supplies));
        *self.ids.entry((kind, *supplies)).or_insert_with(make)
    }
}

impl Menu {
    fn new(
        program: &Program,
        catalog: &mut Catalog,
        prices: &mut Prices,
        kind: KindId,
        supplies: &Supplies,
    ) -> Menu {
        let can_flip = |index: usize| {
            program.can_negate(catalog[kind].operand_types[index])
                && !matches!(supplies[index].source, Source::Literal(_))
        };
        let free = (0..catalog.arity(kind))
            .fold(0u8, |free, index| free | u8::from(can_flip(index)) << index);
        let orbit = catalog.orbit(kind).clone();
        let mut entries: Vec<Entry> = Vec::new();
        let dialect = catalog.conditions.dialect;
        let can_stand = |&(index, variant): &(usize, &Variant)| {
            index == 0 || program.can_write(variant.op, dialect) || program.is_modifier(variant.op)
        };
        for (index, variant) in orbit.variants.iter().enumerate().filter(can_stand) {
            for flips in (0..=free).filter(|flips| flips & !free == 0) {
                let entry = Entry {
                    variant: index as u8,
                    ..entry(program, catalog, prices, variant, supplies, flips)
                };
                if (index == 0 || entry.score < score(Cost::ILLEGAL))
                    && !entries.iter().any(|old| old.beats(&entry))
                {
                    entries.retain(|old| !entry.beats(old));
                    entries.push(entry);
                }
            }
        }
        let faces =
            itertools::Itertools::unique(entries.iter().filter_map(|entry| entry.face)).collect();
        Menu { entries, faces }
    }
}

/// Prices a variant. Bit `i` of `flips` says that the negation of the term's operand `i` is computed.
fn entry(
    program: &Program,
    catalog: &mut Catalog,
    prices: &mut Prices,
    variant: &Variant,
    supplies: &Supplies,
    flips: u8,
) -> Entry {
    let arity = catalog.arity(variant.kind);
    let mut arriving = Supplies::default();
    for (position, supply) in arriving[..arity].iter_mut().enumerate() {
        let from = variant.order[position];
        let negated = (variant.negations >> position ^ flips >> from) & 1 == 1;
        *supply = match supplies[usize::from(from)] {
            literal @ Supply { source: Source::Literal(id), .. } => {
                Supply { source: Source::Literal(id.negate_if(negated)), ..literal }
            }
            register => Supply { negated, ..register },
        };
    }
    let is_literal = |position: usize| matches!(arriving[position].source, Source::Literal(_));
    let starts_with_literal = program.rules.ops[variant.op]
        .commutes
        .is_some_and(|(a, b)| is_literal(a) && !is_literal(b));
    // No price depends on where an operand comes from, and quotes are cached.
    let quote = prices.quote(
        program,
        catalog,
        variant.kind,
        &arriving.map(|supply| Supply { remote: false, ..supply }),
    );
    let is_modifier =
        prices.is_modifier(program, catalog, variant.kind) && Some(variant.op) != program.negation;
    let is_watched =
        prices.is_watched(program, catalog, variant.kind) && Some(variant.op) != program.negation;
    let mut entry = Entry {
        score: if is_modifier { 0 } else { score(quote.cost) },
        negated: variant.negated,
        flips,
        blemishes: u8::from(starts_with_literal)
            + arriving
                .iter()
                .filter(|supply| supply.negated)
                .map(|supply| 1 + 2 * u8::from(supply.remote))
                .sum::<u8>(),
        face: (is_watched && !quote.fused).then_some(variant.kind),
        ..Entry::default()
    };
    for (position, supply) in arriving[..arity].iter().enumerate() {
        let from = variant.order[position];
        // Whoever takes a modifier in reads its operand, which must then be a register.
        let pays_negation =
            quote.pays_negation >> position & 1 == 1 || is_modifier && supply.negated;
        let pays_modifier = quote.pays_modifier >> position & 1 == 1 || is_modifier;
        entry.demands[usize::from(from)] =
            Demand::new(flips >> from & 1 == 1, pays_negation, pays_modifier);
    }
    entry
}
