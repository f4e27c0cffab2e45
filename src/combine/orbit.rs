//! The forms of one instruction that differ only by signs and by the order of operands.
//!
//! Rules such as `(fneg (fmul $a, $b)) <=> (fmul $a, (fneg $b))` look at nothing but the
//! instruction itself, so their closure is the same for every instruction of a kind. It is
//! saturated once, here, and every term of that kind then stands for all of it. Other rules match
//! each variant as if it were a term of its own.
//!
//! The closure is finite: a variant is an operator, a permutation and a sign for each operand.

use super::catalog::{Catalog, Kind, KindId, MAX_OPERANDS};
use super::egraph::{Edge, Operands, op_bit};
use super::guard::decide_by_types;
use super::program::Program;
use super::rewrite::{Rewrite, RewriteId, Shuffle, Test};
use crate::float::DenormalSet;
use crate::ir::{OpId, Type};

/// Variants are numbered by a byte. Real orbits have a few dozen at most.
const MAX_VARIANTS: usize = 255;

/// One form of a term, in terms of the term's own operands.
#[derive(Clone, Copy, Debug)]
pub struct Variant {
    pub kind: KindId,
    pub op: OpId,
    /// Which of the term's operands stands in each position.
    pub order: [u8; MAX_OPERANDS],
    /// Bit `i` negates what stands in position `i`.
    pub negations: u8,
    /// It computes the negation of the term.
    pub negated: bool,
    /// An earlier variant differs only in the order of its commutative operands.
    pub commuted: bool,
    /// The variant that it came from, and by what; by commuting if there is no rewrite.
    pub origin: (u8, Option<RewriteId>),
}

impl Variant {
    pub fn operands(&self, term: &Operands) -> Operands {
        std::array::from_fn(|i| {
            term[usize::from(self.order[i])].negate_if(self.negations >> i & 1 == 1)
        })
    }

    fn form(&self) -> (OpId, [u8; MAX_OPERANDS], u8, bool) {
        (self.op, self.order, self.negations, self.negated)
    }

    fn shuffled(&self, shuffle: &Shuffle, program: &Program, catalog: &mut Catalog) -> Variant {
        let old = catalog[self.kind];
        let mut kind = Kind { op: shuffle.op, ..old };
        let mut new = Variant {
            op: shuffle.op,
            negations: 0,
            negated: self.negated != shuffle.negated,
            ..*self
        };
        for (position, &(from, negate)) in shuffle.operands.iter().enumerate() {
            kind.operand_types[position] = old.operand_types[from];
            new.order[position] = self.order[from];
            new.negations |= (self.negations >> from & 1 ^ u8::from(negate)) << position;
        }
        Variant { kind: catalog.intern(program, kind), ..new }
    }
}

/// A rewrite whose root matches a variant. Whether the rest does depends on the operands.
#[derive(Clone, Copy, Debug)]
pub struct Attempt {
    pub rewrite: RewriteId,
    pub variant: u8,
}

#[derive(Debug)]
pub struct Orbit {
    /// The first is the term as it stands.
    pub variants: Vec<Variant>,
    pub attempts: Vec<Attempt>,
    /// Each use of a rewrite within the orbit, and whether it gave a new variant.
    pub firings: Vec<(RewriteId, bool)>,
    /// The operators of the variants, by [`op_bit`].
    pub ops: u64,
}

impl Orbit {
    pub fn of(kind: KindId, program: &Program, catalog: &mut Catalog) -> Orbit {
        let identity = Variant {
            kind,
            op: catalog[kind].op,
            order: std::array::from_fn(|i| i as u8),
            negations: 0,
            negated: false,
            commuted: false,
            origin: (0, None),
        };
        let mut orbit =
            Orbit { variants: vec![identity], attempts: Vec::new(), firings: Vec::new(), ops: 0 };
        // Commuting comes last, so that of equally cheap forms the one in the input's order wins.
        let (mut rewritten, mut commuted) = (0, 0);
        while commuted < orbit.variants.len() {
            if rewritten < orbit.variants.len() {
                orbit.rewrite(rewritten as u8, program, catalog);
                rewritten += 1;
            } else {
                orbit.commute(commuted as u8, program, catalog);
                commuted += 1;
            }
        }
        orbit.ops = orbit.variants.iter().fold(0, |ops, variant| ops | op_bit(variant.op));
        let Orbit { variants, attempts, .. } = &mut orbit;
        attempts.retain(|a| {
            !(variants[usize::from(a.variant)].commuted
                && program.rewrites[a.rewrite].root.either_order)
        });
        attempts.sort_by_key(|attempt| attempt.rewrite);
        orbit
    }

    /// The least variant of a term and its operands: the same for every term of the orbit.
    pub fn least(&self, operands: &Operands) -> (&Variant, Operands) {
        let word = |edges: &[Edge]| {
            edges.iter().fold(0, |word: u128, edge| word << 32 | u128::from(edge.raw()))
        };
        let forms = self.variants.iter().map(|variant| (variant, variant.operands(operands)));
        forms
            .min_by_key(|(variant, edges)| (variant.op, word(&edges[..4]), edges[4]))
            .expect("an orbit holds its own term")
    }

    fn add(&mut self, variant: Variant) -> bool {
        let new = self.variants.len() < MAX_VARIANTS
            && self.variants.iter().all(|old| old.form() != variant.form());
        if new {
            self.variants.push(variant);
        }
        new
    }

    fn rewrite(&mut self, index: u8, program: &Program, catalog: &mut Catalog) {
        let variant = self.variants[usize::from(index)];
        for &id in program.rewrites_at(variant.op) {
            let rewrite = &program.rewrites[id];
            let kind = catalog[variant.kind];
            let types: Vec<Type> = std::iter::once(kind.ty)
                .chain(kind.operand_types)
                .take(catalog.arity(variant.kind) + 1)
                .collect();
            if !catalog.grants(variant.kind).contains(rewrite.root.flags)
                || !admits(rewrite, &types, catalog)
            {
                continue;
            }
            match (&rewrite.shuffle, decide_by_types(program, &catalog.conditions, rewrite, &types))
            {
                (_, Some(false)) => {}
                (Some(shuffle), Some(true)) => {
                    let new = Variant {
                        origin: (index, Some(id)),
                        commuted: false,
                        ..variant.shuffled(shuffle, program, catalog)
                    };
                    let grew = self.add(new);
                    self.firings.push((id, grew));
                }
                (None, Some(true)) | (_, None) => {
                    self.attempts.push(Attempt { rewrite: id, variant: index })
                }
            }
        }
    }

    fn commute(&mut self, index: u8, program: &Program, catalog: &mut Catalog) {
        let variant = self.variants[usize::from(index)];
        let Some((a, b)) = program.rules.ops[variant.op].commutes else { return };
        let mut operands: Vec<_> =
            (0..catalog.arity(variant.kind)).map(|position| (position, false)).collect();
        operands.swap(a, b);
        let swapped = variant.shuffled(
            &Shuffle { op: variant.op, operands, negated: false },
            program,
            catalog,
        );
        self.add(Variant { origin: (index, None), ..swapped });
        let twin = self
            .variants
            .iter_mut()
            .skip(usize::from(index) + 1)
            .find(|twin| twin.form() == swapped.form());
        if let Some(twin) = twin {
            twin.commuted = true;
        }
    }
}

/// Whether the rewrite takes a root with these types: the result's, then the operands'.
fn admits(rewrite: &Rewrite, types: &[Type], catalog: &Catalog) -> bool {
    let holds =
        |test: &Test| test.on_types(|register| types.get(register).copied()).unwrap_or(true);
    let modes = rewrite.rule.denormals.unwrap_or(DenormalSet::IEEE);
    rewrite.tests.iter().all(holds) && types.iter().all(|&ty| catalog.conditions.within(ty, modes))
}
