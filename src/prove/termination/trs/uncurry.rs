//! Turns `(apply (apply f x) y)` into `(f_2 x y)`, so that orders can tell the functions apart.
//!
//! This is the transformation of Hirokawa, Middeldorp and Zankl. Each step of the old system is at
//! least one step of the new, so if the new one stops, so does the old.

use index_vec::IndexVec;

use super::{Rewrite, SymbolId, System, Term, TermBuf};

/// The uncurried system, unless a left side applies a variable or nothing would change.
pub fn uncurry(system: &System, apply: SymbolId) -> Option<System> {
    let mut signature = system.signature.clone();
    let extra = signature.arity(apply).checked_sub(1)?;
    let mut deepest = signature.table(0);
    for rule in &system.rules {
        if rule.left().subterms().any(|term| spine(term, apply).0.is_none() && term.size() > 1) {
            return None;
        }
        for term in rule.left().subterms().chain(rule.right().subterms()) {
            if let (Some(head), depth) = spine(term, apply) {
                deepest[head] = deepest[head].max(depth);
            }
        }
    }

    let mut levels = signature.table(Vec::new());
    let mut rules = Vec::new();
    for (symbol, &deepest) in deepest.iter_enumerated() {
        levels[symbol].push(symbol);
        for depth in 1..=deepest {
            let below = levels[symbol][depth - 1];
            let arity = signature.arity(below);
            let level =
                signature.fresh(format!("{}_{depth}", signature.name(symbol)), arity + extra);
            levels[symbol].push(level);
            let partial =
                TermBuf::build(|out| out.push_apply(below, |out| variables(0, arity, out)));
            let whole =
                TermBuf::build(|out| out.push_apply(level, |out| variables(0, arity + extra, out)));
            rules.push(Rewrite::new(applied(apply, partial.term(), arity, extra), whole));
        }
    }
    if rules.is_empty() {
        return None;
    }

    let flatten = |term: Term| TermBuf::build(|out| push_flat(term, apply, &levels, out));
    for mut rule in system.rules.iter().cloned() {
        let (head, depth) = spine(rule.left(), apply);
        // A redex may be applied further, and its symbol then holds the extra operands too.
        for _ in depth..=deepest[head?] {
            rules.push(Rewrite::new(flatten(rule.left()), flatten(rule.right())));
            let extend = |side| applied(apply, side, rule.variable_count() as usize, extra);
            rule = Rewrite::new(extend(rule.left()), extend(rule.right()));
        }
    }
    Some(System { signature, rules })
}

/// The symbol under the applications at the root of `term`, and how many they are.
fn spine(mut term: Term, apply: SymbolId) -> (Option<SymbolId>, usize) {
    let mut depth = 0;
    while let Some(function) = term.operands().next().filter(|_| term.symbol() == Some(apply)) {
        (term, depth) = (function, depth + 1);
    }
    (term.symbol(), depth)
}

fn variables(first: usize, count: usize, out: &mut TermBuf) {
    (first..first + count).for_each(|variable| out.push_variable(variable as u32));
}

fn applied(apply: SymbolId, function: Term, first_variable: usize, count: usize) -> TermBuf {
    TermBuf::build(|out| {
        out.push_apply(apply, |out| {
            out.push(function);
            variables(first_variable, count, out);
        });
    })
}

type Levels = IndexVec<SymbolId, Vec<SymbolId>>;

fn push_flat(term: Term, apply: SymbolId, levels: &Levels, out: &mut TermBuf) {
    let Some(symbol) = term.symbol() else { return out.push(term) };
    let (head, depth) = spine(term, apply);
    match head.and_then(|head| levels[head].get(depth)) {
        Some(&level) => out.push_apply(level, |out| push_spine(term, apply, levels, out)),
        None => out.push_apply(symbol, |out| {
            term.operands().for_each(|t| push_flat(t, apply, levels, out))
        }),
    }
}

fn push_spine(term: Term, apply: SymbolId, levels: &Levels, out: &mut TermBuf) {
    for (place, operand) in term.operands().enumerate() {
        let on_spine = place == 0 && term.symbol() == Some(apply);
        if on_spine {
            push_spine(operand, apply, levels, out)
        } else {
            push_flat(operand, apply, levels, out)
        }
    }
}
