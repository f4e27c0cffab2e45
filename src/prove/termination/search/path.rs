//! A weighted path order with unknown precedence, operand order and collapsed symbols.
//!
//! With no weights it is the lexicographic path order with an argument filter, and with sums it
//! contains the Knuth-Bendix order.

use index_vec::IndexVec;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::circuit::{Circuit, Lit, Number};
use super::weights::Weights;
use crate::prove::termination::proof::PathRole;
use crate::prove::termination::trs::{Signature, SymbolId, Term};

const PRECEDENCE_LEVELS: usize = 12;

#[derive(Clone)]
struct Role {
    precedence: Number,
    /// For each operand: an application stands for it.
    stands_for: Vec<Lit>,
    collapses: Lit,
    /// For each operand: it is compared.
    compared: Vec<Lit>,
    /// For each turn of the comparison: whether there is one, and for each operand whether it is its.
    turns: Vec<(Lit, Vec<Lit>)>,
}

impl Role {
    fn new(
        circuit: &mut Circuit,
        weights: &Weights,
        symbol: SymbolId,
        arity: usize,
        levels: usize,
    ) -> Role {
        let mut row = || (0..arity).map(|_| circuit.fresh()).collect_vec();
        let (stands_for, choices) = (row(), (0..arity).map(|_| row()).collect_vec());
        let collapses = exactly_one_or_none(circuit, &stands_for);
        let column = |place: usize| choices.iter().map(|turn| turn[place]).collect_vec();
        let compared =
            (0..arity).map(|place| exactly_one_or_none(circuit, &column(place))).collect_vec();
        let turns = choices
            .into_iter()
            .map(|turn| (exactly_one_or_none(circuit, &turn), turn))
            .collect_vec();
        turns.windows(2).for_each(|turns| circuit.require([turns[0].0, !turns[1].0]));
        for place in 0..arity {
            let (equals, outweighs) =
                (weights.equals(circuit, symbol, place), weights.outweighs(circuit, symbol, place));
            circuit.require([!stands_for[place], equals]);
            circuit.require([!compared[place], outweighs]);
            circuit.require([!compared[place], !collapses]);
        }
        Role {
            precedence: circuit.unknown(0..levels as i32),
            stands_for,
            collapses,
            compared,
            turns,
        }
    }
}

/// Allows at most one of the literals, and returns a literal that is true just if there is one.
fn exactly_one_or_none(circuit: &mut Circuit, literals: &[Lit]) -> Lit {
    circuit.require_at_most_one(literals);
    let some = circuit.any(literals.iter().copied());
    literals
        .iter()
        .filter(|&&literal| literal != some)
        .for_each(|&literal| circuit.require([!literal, some]));
    some
}

/// Literals which imply `>=` and `>`.
type Relation = (Lit, Lit);

pub struct PathOrder<'t> {
    roles: FxHashMap<SymbolId, Role>,
    known: FxHashMap<(Term<'t>, Term<'t>), Relation>,
    precedes: IndexVec<SymbolId, FxHashMap<SymbolId, Relation>>,
}

impl<'t> PathOrder<'t> {
    /// Orders of operands take a square of literals, so wider symbols rule this order out.
    pub const WIDEST_SYMBOL: usize = 12;

    pub fn new(
        circuit: &mut Circuit,
        weights: &Weights,
        signature: &Signature,
        symbols: &[SymbolId],
    ) -> Self {
        let levels = symbols.len().clamp(1, PRECEDENCE_LEVELS);
        let role = |&symbol| {
            (symbol, Role::new(circuit, weights, symbol, signature.arity(symbol), levels))
        };
        let roles = symbols.iter().map(role).collect();
        PathOrder {
            roles,
            known: FxHashMap::default(),
            precedes: signature.table(FxHashMap::default()),
        }
    }

    /// Literals of which one is true just if the path order looks at the operand.
    pub fn regards(&self, symbol: SymbolId, place: usize) -> [Lit; 2] {
        [self.roles[&symbol].compared[place], self.roles[&symbol].stands_for[place]]
    }

    pub fn compare(
        &mut self,
        circuit: &mut Circuit,
        weights: &mut Weights<'t>,
        left: Term<'t>,
        right: Term<'t>,
    ) -> Relation {
        if left == right || circuit.is_overgrown() {
            return (circuit.truth, !circuit.truth);
        }
        if let Some(&relation) = self.known.get(&(left, right)) {
            return relation;
        }
        let from_operands =
            left.operands().map(|s| self.compare(circuit, weights, s, right)).collect_vec();
        let to_operands =
            right.operands().map(|t| self.compare(circuit, weights, left, t)).collect_vec();
        let (at_least, heavier) = weights.compare(circuit, left, right);
        let by_symbols = match left.symbol().zip(right.symbol()) {
            Some((f, g)) => {
                let row = |s| {
                    right.operands().map(|t| self.compare(circuit, weights, s, t)).collect_vec()
                };
                let operands = left.operands().map(row).collect_vec();
                self.compare_symbols(circuit, f, g, &operands, &to_operands)
            }
            None => (!circuit.truth, !circuit.truth),
        };

        let [left_role, right_role] =
            [left, right].map(|term| term.symbol().map(|symbol| &self.roles[&symbol]));
        let compared = left_role.into_iter().flat_map(|role| &role.compared).zip(&from_operands);
        let by_operand =
            compared.map(|(&compared, relation)| circuit.all([compared, relation.0])).collect_vec();
        let mut encode = |pick: fn(Relation) -> Lit| {
            let mut collapsed = Vec::new();
            let mut clauses = vec![vec![at_least]];
            for (role, operands) in [(left_role, &from_operands), (right_role, &to_operands)] {
                let Some(role) = role else { continue };
                clauses.extend(
                    role.stands_for
                        .iter()
                        .zip(operands)
                        .map(|(&is, &relation)| vec![!is, pick(relation)]),
                );
                collapsed.push(role.collapses);
            }
            clauses.push([collapsed, by_operand.clone(), vec![heavier, pick(by_symbols)]].concat());
            circuit.every(clauses)
        };
        let relation = (encode(|relation| relation.0), encode(|relation| relation.1));
        self.known.insert((left, right), relation);
        relation
    }

    /// Compares two applications by precedence and then by their operands in turn.
    fn compare_symbols(
        &mut self,
        circuit: &mut Circuit,
        f: SymbolId,
        g: SymbolId,
        operands: &[Vec<Relation>],
        to_operands: &[Relation],
    ) -> Relation {
        let (left, right) = (&self.roles[&f], &self.roles[&g]);
        let (not_lower, higher) = *self.precedes[f].entry(g).or_insert_with(|| {
            let mut exceeds = |margin| {
                circuit
                    .every(circuit.exceeds(left.precedence, right.precedence, margin).collect_vec())
            };
            if f == g { (circuit.truth, !circuit.truth) } else { (exceeds(0), exceeds(1)) }
        });
        let never = !circuit.truth;
        let has_turn = |role: &Role, turn: usize| role.turns.get(turn).map_or(never, |turn| turn.0);
        let common = left.turns.len().min(right.turns.len());
        let mut rest = (
            !has_turn(right, common),
            circuit.all([has_turn(left, common), !has_turn(right, common)]),
        );
        for ((left_has, lefts), (right_has, rights)) in left.turns.iter().zip(&right.turns).rev() {
            let choices = (0..lefts.len())
                .cartesian_product(0..rights.len())
                .filter(|(i, j)| f != g || i == j);
            let mut this_turn = |pick: fn(Relation) -> Lit| {
                circuit.every(
                    choices.clone().map(|(i, j)| [!lefts[i], !rights[j], pick(operands[i][j])]),
                )
            };
            let (weak, strict) =
                (this_turn(|relation| relation.0), this_turn(|relation| relation.1));
            rest = (
                circuit.every([[*left_has, !*right_has], [weak, weak], [strict, rest.0]]),
                circuit.every([[*left_has, *left_has], [weak, weak], [strict, rest.1]]),
            );
        }
        let above_operands = right
            .compared
            .iter()
            .zip(to_operands)
            .map(|(&compared, relation)| [!compared, relation.1]);
        let possible = circuit.every(above_operands.chain([[not_lower; 2]]));
        let mut encode = |by_operands| circuit.every([[possible; 2], [higher, by_operands]]);
        (encode(rest.0), encode(rest.1))
    }

    pub fn decode(&self, circuit: &Circuit, symbol: SymbolId) -> PathRole {
        let role = &self.roles[&symbol];
        let chosen = |literals: &[Lit]| literals.iter().position(|&literal| circuit.holds(literal));
        chosen(&role.stands_for).map(PathRole::Operand).unwrap_or_else(|| PathRole::Compare {
            precedence: circuit.value(role.precedence) as u32,
            operands: role.turns.iter().filter_map(|(_, turn)| chosen(turn)).collect(),
        })
    }
}
