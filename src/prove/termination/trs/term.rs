//! First-order terms, stored flat in prefix order, so that a subterm is a slice.

use crate::source::index;

index! { pub SymbolId }

/// The operand indices that lead from a root to a subterm.
pub type Position = Vec<usize>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Head {
    Variable(u32),
    Symbol(SymbolId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Cell {
    head: Head,
    /// The number of cells in the subterm that starts here.
    size: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Term<'a>(&'a [Cell]);

/// A term that owns its cells. It is built by appending, from the root down.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct TermBuf(Vec<Cell>);

impl<'a> Term<'a> {
    pub fn head(self) -> Head {
        self.0[0].head
    }

    pub fn symbol(self) -> Option<SymbolId> {
        match self.head() {
            Head::Symbol(symbol) => Some(symbol),
            Head::Variable(_) => None,
        }
    }

    pub fn variable(self) -> Option<u32> {
        match self.head() {
            Head::Variable(variable) => Some(variable),
            Head::Symbol(_) => None,
        }
    }

    pub fn size(self) -> usize {
        self.0.len()
    }

    pub fn operands(self) -> impl Iterator<Item = Term<'a>> + Clone {
        let mut rest = &self.0[1..];
        std::iter::from_fn(move || {
            let operand;
            (operand, rest) = rest.split_at(rest.first()?.size as usize);
            Some(Term(operand))
        })
    }

    /// This term and all inside it, parents first.
    pub fn subterms(self) -> impl Iterator<Item = Term<'a>> + Clone {
        (0..self.size()).map(move |start| Term(&self.0[start..][..self.0[start].size as usize]))
    }

    /// The position of the subterm that has this index in [`Self::subterms`].
    pub fn position(self, mut index: usize) -> Position {
        let (mut term, mut position) = (self, Position::new());
        while index > 0 {
            index -= 1;
            for (place, operand) in term.operands().enumerate() {
                if index < operand.size() {
                    position.push(place);
                    term = operand;
                    break;
                }
                index -= operand.size();
            }
        }
        position
    }

    pub fn at(self, position: &[usize]) -> Option<Term<'a>> {
        position.iter().try_fold(self, |term, &place| term.operands().nth(place))
    }

    /// Every occurrence of a variable, from left to right.
    pub fn variables(self) -> impl Iterator<Item = u32> + Clone {
        self.subterms().filter_map(Term::variable)
    }

    /// A number above that of every variable.
    pub fn variable_limit(self) -> u32 {
        self.variables().max().map_or(0, |last| last + 1)
    }

    pub fn contains(self, other: Term) -> bool {
        self.subterms().any(|subterm| subterm == other)
    }

    pub fn to_buf(self) -> TermBuf {
        TermBuf(self.0.to_vec())
    }

    /// The same operands under another symbol.
    pub fn with_symbol(self, symbol: SymbolId) -> TermBuf {
        let mut term = self.to_buf();
        term.0[0].head = Head::Symbol(symbol);
        term
    }

    /// This term with the subterm at `position`, which exists, replaced.
    pub fn replace(self, position: &[usize], replacement: Term) -> TermBuf {
        fn copy(term: Term, position: &[usize], replacement: Term, out: &mut TermBuf) {
            let Some((&next, rest)) = position.split_first() else { return out.push(replacement) };
            out.push_apply(term.symbol().expect("the position exists"), |out| {
                for (place, operand) in term.operands().enumerate() {
                    if place == next {
                        copy(operand, rest, replacement, out)
                    } else {
                        out.push(operand)
                    }
                }
            });
        }
        TermBuf::build(|out| copy(self, position, replacement, out))
    }

    /// What each variable of this pattern must be for it to equal `subject`.
    pub fn matches<'b>(self, subject: Term<'b>) -> Option<Vec<Option<Term<'b>>>> {
        let mut values = vec![None; self.variable_limit() as usize];
        let mut rest = subject.0;
        for cell in self.0 {
            let here = Term(&rest[..rest[0].size as usize]);
            let fits = match cell.head {
                Head::Variable(variable) => *values[variable as usize].get_or_insert(here) == here,
                symbol => symbol == here.head(),
            };
            if !fits {
                return None;
            }
            rest = &rest[if matches!(cell.head, Head::Variable(_)) { here.size() } else { 1 }..];
        }
        Some(values)
    }
}

impl TermBuf {
    pub fn build(write: impl FnOnce(&mut TermBuf)) -> TermBuf {
        let mut term = TermBuf::default();
        write(&mut term);
        term
    }

    pub fn term(&self) -> Term<'_> {
        Term(&self.0)
    }

    pub fn size(&self) -> usize {
        self.0.len()
    }

    pub fn push(&mut self, term: Term) {
        self.0.extend_from_slice(term.0);
    }

    pub fn push_variable(&mut self, variable: u32) {
        self.0.push(Cell { head: Head::Variable(variable), size: 1 });
    }

    pub fn push_constant(&mut self, symbol: SymbolId) {
        self.push_apply(symbol, |_| {});
    }

    /// Appends `symbol`, applied to what `operands` appends.
    pub fn push_apply<T>(&mut self, symbol: SymbolId, operands: impl FnOnce(&mut Self) -> T) -> T {
        let start = self.0.len();
        self.0.push(Cell { head: Head::Symbol(symbol), size: 0 });
        let result = operands(self);
        self.0[start].size = (self.0.len() - start) as u32;
        result
    }

    /// Appends `term`, with each variable replaced by what `value` appends.
    pub fn push_instance(&mut self, term: Term, value: &mut impl FnMut(u32, &mut Self)) {
        match term.head() {
            Head::Variable(variable) => value(variable, self),
            Head::Symbol(symbol) => self.push_apply(symbol, |out| {
                term.operands().for_each(|operand| out.push_instance(operand, value));
            }),
        }
    }

    /// Numbers the variables by first occurrence. `seen` holds the old numbers met so far.
    pub fn renumber(&mut self, seen: &mut Vec<u32>) {
        for cell in &mut self.0 {
            if let Head::Variable(variable) = &mut cell.head {
                let number = seen.iter().position(|old| old == variable).unwrap_or_else(|| {
                    seen.push(*variable);
                    seen.len() - 1
                });
                *variable = number as u32;
            }
        }
    }

    pub fn truncate(&mut self, size: usize) {
        self.0.truncate(size);
    }

    /// The finished subterm that starts at this cell.
    pub fn suffix(&self, start: usize) -> Term<'_> {
        Term(&self.0[start..])
    }
}
