//! Finds the matches of a rewrite at one variant of a term.

use smallvec::SmallVec;

use crate::combine::catalog::KindId;
use crate::combine::egraph::{
    Application, Body, Class, ClassId, Edge, Nature, Tables, TermId, op_bit,
};
use crate::combine::freedom::Open;
use crate::combine::orbit::Variant;
use crate::combine::program::Program;
use crate::combine::rewrite::{Bind, Register, Rewrite, Test};
use crate::float::{DenormalSet, Flags};
use crate::lang::Binds;

/// How many aliases in a row a pattern is followed through.
pub const ALIAS_DEPTH: u8 = 4;

/// What one subpattern matched.
#[derive(Clone, Copy)]
pub struct Slot {
    pub edge: Edge,
    /// The instruction, if the subpattern is one.
    pub kind: Option<KindId>,
    /// What the root cannot see of this value.
    blind: Open,
}

pub struct Search<'a> {
    tables: &'a Tables,
    program: &'a Program<'a>,
    rewrite: &'a Rewrite<'a>,
    root: &'a Class,
    slots: SmallVec<[Slot; 12]>,
    /// The slots of each match, one match after another.
    found: &'a mut Vec<Slot>,
}

impl<'a> Search<'a> {
    /// Appends the slots of each match to `found`. The orbit has checked the root's flags already.
    pub fn run(
        (tables, program): (&'a Tables, &'a Program<'a>),
        rewrite: &'a Rewrite<'a>,
        class: ClassId,
        (term, variant): (&Application, &Variant),
        found: &'a mut Vec<Slot>,
    ) {
        let root = &tables.classes[class];
        let blind = if root.loose { Open::ZERO_SIGN } else { Open::empty() };
        let edge = Edge::to(class).negate_if(term.negated != variant.negated);
        let slots = SmallVec::from_elem(Slot { edge, kind: None, blind }, rewrite.registers);
        let mut search = Search { tables, program, rewrite, root, slots, found };
        search.load(&rewrite.root, term, variant);
        search.test(0);
    }

    fn load(&mut self, bind: &Bind, term: &Application, variant: &Variant) {
        let catalog = &self.tables.catalog;
        let nsz =
            self.program.has_nsz(bind.op, catalog[variant.kind].flags, &catalog.conditions.env);
        self.slots[bind.register].kind = Some(variant.kind);
        let blind = self.slots[bind.register].blind;
        let operands =
            self.program.rules.ops[bind.op].params.iter().zip(variant.operands(&term.operands));
        for (index, (param, operand)) in operands.enumerate() {
            let edge = self.tables.resolve(operand).negate_if(bind.negations >> index & 1 == 1);
            let blind = blind.blind_to_operand(param.sight, nsz);
            self.slots[bind.operands + index] = Slot { edge, kind: None, blind };
        }
    }

    /// Runs the tests from this one on.
    fn test(&mut self, first: usize) {
        let tables = self.tables;
        for (index, test) in self.rewrite.tests.iter().enumerate().skip(first) {
            let edge = |register: usize| self.slots[register].edge;
            let holds = match *test {
                Test::Bind(ref bind) => {
                    return self.look_into(edge(bind.register), bind, index + 1, ALIAS_DEPTH);
                }
                Test::Same(a, b, negated) if edge(a) == edge(b).negate_if(negated) => true,
                Test::Same(a, b, negated) => return self.unify(a, b, negated, index + 1),
                Test::Is(register, number) => tables
                    .literal(edge(register))
                    .is_some_and(|k| tables.catalog.literal_is(k, number)),
                Test::Constant(register, binds) => {
                    match tables.classes[edge(register).class()].nature {
                        Nature::Literal(_) => true,
                        Nature::Symbolic => binds == Binds::Constant && !edge(register).negated(),
                        _ => false,
                    }
                }
                _ => {
                    test.on_types(|register| Some(tables.classes[edge(register).class()].ty))
                        == Some(true)
                }
            };
            if !holds {
                return;
            }
        }
        let modes = self.rewrite.rule.denormals.unwrap_or(DenormalSet::IEEE);
        let within = |slot: &Slot| {
            tables.catalog.conditions.within(tables.classes[slot.edge.class()].ty, modes)
        };
        if self.slots.iter().all(within) {
            self.found.extend_from_slice(&self.slots);
        }
    }

    /// Goes on if two registers differ only by aliases, with both holding what those lead to.
    fn unify(&mut self, a: Register, b: Register, negated: bool, next: usize) {
        let (first, second) = (self.slots[a], self.slots[b]);
        let (one, other) = (self.without_aliases(first), self.without_aliases(second));
        if one == other.negate_if(negated) && first.kind.is_none() && second.kind.is_none() {
            (self.slots[a].edge, self.slots[b].edge) = (one, other);
            self.test(next);
            (self.slots[a], self.slots[b]) = (first, second);
        }
    }

    fn without_aliases(&self, Slot { mut edge, blind, .. }: Slot) -> Edge {
        let tables = self.tables;
        for _ in 0..ALIAS_DEPTH {
            let alias = |term: TermId| {
                if let Body::Alias(other) = tables.terms[term].body { Some(other) } else { None }
            };
            match tables.terms_of(edge.class()).find_map(alias) {
                Some(other) if self.may_look_into(&tables.classes[edge.class()], blind) => {
                    edge = other.negate_if(edge.negated())
                }
                _ => break,
            }
        }
        edge
    }

    fn look_into(&mut self, edge: Edge, bind: &Bind, next: usize, aliases: u8) {
        let tables = self.tables;
        let class = &tables.classes[edge.class()];
        let mut blind = self.slots[bind.register].blind;
        // A rule that asks for `contract` or its kin has leave to round the operand its own way.
        blind.set(Open::ROUNDING, bind.flags.intersects(Flags::LICENCES));
        if class.ops & op_bit(bind.op) == 0 || !self.may_look_into(class, blind) {
            return;
        }
        for term in tables.terms_of(edge.class()) {
            match tables.terms[term].body {
                Body::Apply(term) => {
                    for variant in &tables.catalog.orbit(term.kind).variants {
                        if variant.op == bind.op
                            && (term.negated != variant.negated) == edge.negated()
                            && !(variant.commuted && bind.either_order)
                            && tables.catalog.grants(variant.kind).contains(bind.flags)
                        {
                            self.load(bind, &term, variant);
                            self.test(next);
                        }
                    }
                }
                Body::Alias(other) if aliases > 0 => {
                    self.look_into(other.negate_if(edge.negated()), bind, next, aliases - 1)
                }
                Body::Alias(_) | Body::Phi(..) => {}
            }
        }
    }

    /// Whether the root may compute for itself what this class computes.
    fn may_look_into(&self, class: &Class, blind: Open) -> bool {
        let same_state = class.setting.state == 0 || class.setting.state == self.root.setting.state;
        same_state && (class.readers <= 1 || blind.contains(class.open))
    }
}
