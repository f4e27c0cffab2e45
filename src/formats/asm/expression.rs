//! Evaluates the assembler's integer expressions, such as a kernel's register count.
//!
//! There is no value for a symbol that is undefined or defined twice, for an operator or function
//! that is not listed here, or for an expression that nests deeper than [`MAX_DEPTH`].

use rustc_hash::FxHashMap;

use super::statement::split_name;

/// Counts parentheses, signs, and symbols that are defined by other symbols.
const MAX_DEPTH: u32 = 200;

type Operator = (&'static str, fn(i64, i64) -> Option<i64>);

/// From the loosest to the tightest, as in the GNU assembler.
const OPERATORS: [&[Operator]; 3] = [
    &[("+", i64::checked_add), ("-", i64::checked_sub)],
    &[("|", |a, b| Some(a | b)), ("&", |a, b| Some(a & b))],
    &[
        ("*", i64::checked_mul),
        ("/", i64::checked_div),
        ("<<", |a, b| a.checked_shl(b.try_into().ok()?)),
        (">>", |a, b| a.checked_shr(b.try_into().ok()?)),
    ],
];

/// The expression of each symbol that has just one.
type Definitions<'a> = FxHashMap<&'a str, Option<&'a str>>;

#[derive(Default)]
pub struct Symbols<'a> {
    values: FxHashMap<&'a str, Option<i64>>,
}

impl<'a> Symbols<'a> {
    /// Takes each name with its expression. One may use a symbol that is defined after it.
    pub fn new(assignments: &[(&'a str, &'a str)]) -> Symbols<'a> {
        let mut definitions = Definitions::default();
        for &(name, expression) in assignments {
            definitions.entry(name).and_modify(|old| *old = None).or_insert(Some(expression));
        }
        let mut symbols = Symbols::default();
        for (name, _) in assignments {
            symbols.solve(name, 0, &definitions);
        }
        symbols
    }

    pub fn evaluate(&self, expression: &str) -> Option<i64> {
        Parser::evaluate(expression, 0, &mut |name, _| *self.values.get(name)?)
    }

    fn solve(&mut self, name: &str, depth: u32, definitions: &Definitions<'a>) -> Option<i64> {
        if let Some(&value) = self.values.get(name) {
            return value;
        }
        let (&name, &expression) = definitions.get_key_value(name)?;
        // A symbol that depends on itself finds this.
        self.values.insert(name, None);
        let mut lookup = |name: &str, depth| self.solve(name, depth, definitions);
        let value = Parser::evaluate(expression?, depth, &mut lookup);
        self.values.insert(name, value);
        value
    }
}

/// Gives the value of a symbol that is met at some depth.
type Lookup<'l> = &'l mut dyn FnMut(&str, u32) -> Option<i64>;

struct Parser<'t, 'l> {
    rest: &'t str,
    lookup: Lookup<'l>,
}

impl Parser<'_, '_> {
    fn evaluate(text: &str, depth: u32, lookup: Lookup) -> Option<i64> {
        let mut parser = Parser { rest: text.trim(), lookup };
        parser.binary(0, depth).filter(|_| parser.rest.is_empty())
    }

    fn eat(&mut self, token: &str) -> bool {
        self.rest.strip_prefix(token).map(|rest| self.rest = rest.trim_start()).is_some()
    }

    fn binary(&mut self, level: usize, depth: u32) -> Option<i64> {
        let Some(operators) = OPERATORS.get(level) else { return self.primary(depth + 1) };
        let mut value = self.binary(level + 1, depth)?;
        while let Some((_, apply)) = operators.iter().find(|(token, _)| self.eat(token)) {
            value = apply(value, self.binary(level + 1, depth)?)?;
        }
        Some(value)
    }

    fn primary(&mut self, depth: u32) -> Option<i64> {
        if depth > MAX_DEPTH {
            return None;
        } else if self.eat("-") {
            return self.primary(depth + 1)?.checked_neg();
        }
        let name;
        (name, self.rest) = split_name(self.rest);
        if !self.eat("(") {
            return integer(name).or_else(|| (self.lookup)(name, depth));
        }
        let mut arguments = vec![self.binary(0, depth)?];
        while self.eat(",") {
            arguments.push(self.binary(0, depth)?);
        }
        self.eat(")").then(|| call(name, &arguments))?
    }
}

fn call(function: &str, arguments: &[i64]) -> Option<i64> {
    match (function, arguments) {
        ("" | "lit" | "lit64", &[value]) => Some(value),
        ("max", _) => arguments.iter().copied().max(),
        ("or", _) => arguments.iter().copied().reduce(|a, b| a | b),
        ("alignto", &[value, step]) => {
            value.checked_add(value.checked_neg()?.checked_rem_euclid(step)?)
        }
        // With AGPRs the answer depends on the cpu. No cpu with dual issue has them.
        ("totalnumvgprs", &[0, vgprs]) => Some(vgprs),
        _ => None,
    }
}

fn integer(word: &str) -> Option<i64> {
    let (digits, radix) = match word.as_bytes() {
        [b'0', b'x' | b'X', ..] => (&word[2..], 16),
        [b'0', b'b' | b'B', ..] => (&word[2..], 2),
        [b'0', ..] => (word, 8),
        _ => (word, 10),
    };
    u64::from_str_radix(digits, radix).ok().map(u64::cast_signed)
}
