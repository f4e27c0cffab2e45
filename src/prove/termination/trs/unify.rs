//! Unification of terms whose variables are renamed apart by an offset.

use smallvec::{SmallVec, smallvec};

use super::{Head, Term, TermBuf};

/// A term, and a number to add to each of its variables.
pub type Shifted<'a> = (Term<'a>, u32);

/// A substitution, in which a variable's value may hold other bound variables.
#[derive(Default)]
pub struct Unifier<'a> {
    values: SmallVec<[Option<Shifted<'a>>; 16]>,
}

impl<'a> Unifier<'a> {
    /// The most general substitution that makes the two equal.
    pub fn of(a: Shifted<'a>, b: Shifted<'a>) -> Option<Unifier<'a>> {
        let mut unifier = Unifier::default();
        let mut pending: SmallVec<[_; 16]> = smallvec![(a, b)];
        while let Some((a, b)) = pending.pop() {
            let (a, b) = (unifier.resolve(a), unifier.resolve(b));
            match (a.0.head(), b.0.head()) {
                (Head::Variable(x), Head::Variable(y)) if x + a.1 == y + b.1 => {}
                (_, Head::Variable(y)) => unifier.bind(y + b.1, a)?,
                (Head::Variable(x), _) => unifier.bind(x + a.1, b)?,
                (f, g) if f != g => return None,
                _ => pending
                    .extend(a.0.operands().zip(b.0.operands()).map(|(s, t)| ((s, a.1), (t, b.1)))),
            }
        }
        Some(unifier)
    }

    /// Whether the two have a common instance, taking their variables to be distinct.
    pub fn overlap(a: Term, b: Term) -> bool {
        let clash = a.symbol().zip(b.symbol()).is_some_and(|(f, g)| f != g);
        !clash && Unifier::of((a, 0), (b, a.variable_limit())).is_some()
    }

    /// The instance of `term`, unless it has more than `limit` cells.
    pub fn apply(&self, term: Shifted<'a>, limit: usize) -> Option<TermBuf> {
        let mut out = TermBuf::default();
        self.write(term, limit, &mut out)?;
        Some(out)
    }

    fn write(&self, term: Shifted<'a>, limit: usize, out: &mut TermBuf) -> Option<()> {
        let (term, shift) = self.resolve(term);
        match term.head() {
            _ if out.size() >= limit => return None,
            Head::Variable(variable) => out.push_variable(variable + shift),
            Head::Symbol(symbol) => out.push_apply(symbol, |out| {
                term.operands().try_for_each(|operand| self.write((operand, shift), limit, out))
            })?,
        }
        Some(())
    }

    fn value(&self, variable: u32) -> Option<Shifted<'a>> {
        self.values.get(variable as usize).copied().flatten()
    }

    fn resolve(&self, mut term: Shifted<'a>) -> Shifted<'a> {
        while let Some(value) = term.0.variable().and_then(|x| self.value(x + term.1)) {
            term = value;
        }
        term
    }

    fn bind(&mut self, variable: u32, value: Shifted<'a>) -> Option<()> {
        let mut pending: SmallVec<[_; 8]> = smallvec![value];
        let mut seen = SmallVec::<[u32; 8]>::new();
        while let Some((term, shift)) = pending.pop() {
            for inner in term.variables().map(|x| x + shift) {
                if inner == variable {
                    return None;
                }
                if let Some(value) = self.value(inner).filter(|_| !seen.contains(&inner)) {
                    seen.push(inner);
                    pending.push(value);
                }
            }
        }
        if self.values.len() <= variable as usize {
            self.values.resize(variable as usize + 1, None);
        }
        self.values[variable as usize] = Some(value);
        Some(())
    }
}
