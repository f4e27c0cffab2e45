//! Dependency pairs, and an estimate from above of which can follow which.
//!
//! A pair says that rewriting one call of a defined symbol starts another. A system stops unless
//! it has an endless chain of pairs, and such a chain stays in one cycle of the graph.

use fixedbitset::FixedBitSet;
use index_vec::IndexVec;
use itertools::Itertools;
use petgraph::graph::{DiGraph, NodeIndex};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Position, Rewrite, RuleIndex, Signature, SymbolId, System, Term, Unifier};

pub struct Pair {
    /// Both roots are marked, so that no rule rewrites them.
    pub marked: Rewrite,
    pub rule: usize,
    /// Where the call stands in the right side of the rule.
    pub position: Position,
}

pub struct PairGraph {
    /// That of the system, and the marked symbols.
    pub signature: Signature,
    pub pairs: Vec<Pair>,
    successors: Vec<Vec<u32>>,
}

impl PairGraph {
    /// The graph of a system whose rules are all regular, unless `proceed` refuses some of the work.
    pub fn new(system: &System, mut proceed: impl FnMut(usize) -> bool) -> Option<PairGraph> {
        let mut signature = system.signature.clone();
        let pairs = pairs(system, &mut signature);
        let reversed = system.rules.iter().map(Rewrite::reversed).collect_vec();
        let (forward, backward) = (RuleIndex::new(&system.rules), RuleIndex::new(&reversed));
        let reach = Reach::new(&forward, &signature);
        let mut by_root = signature.table(Vec::new());
        for (index, pair) in pairs.iter().enumerate() {
            let left = pair.marked.left();
            proceed(left.size() * reversed.len() / 8).then_some(())?;
            by_root[root(left)].push((index as u32, left, backward.cap_operands(left)));
        }
        let mut known = FxHashMap::<Term, Vec<u32>>::default();
        let mut successors = Vec::new();
        for call in pairs.iter().map(|pair| pair.marked.right()) {
            let candidates = &by_root[root(call)];
            proceed(call.size() * candidates.len()).then_some(())?;
            let next = known.entry(call).or_insert_with(|| {
                let cap = forward.cap_operands(call);
                let follows = candidates.iter().filter(|(_, left, left_cap)| {
                    Unifier::overlap(*left, cap.term())
                        && Unifier::overlap(call, left_cap.term())
                        && reach.operands(call, *left, Reach::DEPTH)
                });
                follows.map(|&(index, ..)| index).collect()
            });
            successors.push(next.clone());
        }
        Some(PairGraph { signature, pairs, successors })
    }

    /// The strongly connected components of the whole graph that hold a cycle.
    pub fn all_cycles(&self) -> Vec<Vec<usize>> {
        self.cycles(&(0..self.pairs.len()).collect_vec())
    }

    /// The same, using only the pairs `among`. The largest comes first, and each is sorted.
    pub fn cycles(&self, among: &[usize]) -> Vec<Vec<usize>> {
        let mut graph = DiGraph::<usize, ()>::new();
        let mut nodes = vec![None; self.pairs.len()];
        among.iter().for_each(|&pair| nodes[pair] = Some(graph.add_node(pair)));
        for (from, &pair) in among.iter().enumerate() {
            for to in self.successors[pair].iter().filter_map(|&next| nodes[next as usize]) {
                graph.add_edge(NodeIndex::new(from), to, ());
            }
        }
        petgraph::algo::kosaraju_scc(&graph)
            .into_iter()
            .filter(|nodes| nodes.len() > 1 || graph.contains_edge(nodes[0], nodes[0]))
            .map(|nodes| nodes.into_iter().map(|node| graph[node]).sorted().collect_vec())
            .sorted_by_key(|cycle| (std::cmp::Reverse(cycle.len()), cycle[0]))
            .collect()
    }
}

fn root(term: Term) -> SymbolId {
    term.symbol().expect("neither side of a pair is a variable")
}

/// A call that the left side already holds makes no pair: in a smallest endless term it stops.
fn pairs(system: &System, signature: &mut Signature) -> Vec<Pair> {
    let mut marks = signature.table(None);
    for symbol in system.rules.iter().map(|rule| root(rule.left())).unique() {
        let name = format!("{}#", signature.name(symbol));
        marks[symbol] = Some(signature.fresh(name, signature.arity(symbol)));
    }
    let mark = |term: Term| Some(term.with_symbol(marks[term.symbol()?]?));
    let mut pairs = Vec::new();
    for (index, rule) in system.rules.iter().enumerate() {
        let mut seen: FxHashSet<Term> = rule.left().subterms().skip(1).collect();
        for (place, call) in rule.right().subterms().enumerate() {
            if seen.insert(call)
                && let Some((left, right)) =
                    mark(call).and_then(|call| Some((mark(rule.left())?, call)))
            {
                let position = rule.right().position(place);
                pairs.push(Pair { marked: Rewrite::new(left, right), rule: index, position });
            }
        }
    }
    pairs
}

/// Tells, from root symbols, that no instance of one term rewrites to an instance of another.
struct Reach<'a> {
    rules: &'a RuleIndex<'a>,
    /// The roots that a term with each root can come to have, or none if it can collapse.
    roots: IndexVec<SymbolId, Option<FixedBitSet>>,
}

impl<'a> Reach<'a> {
    /// How many rules deep to look for the conditions of a root step.
    const DEPTH: u32 = 2;

    fn new(rules: &'a RuleIndex<'a>, signature: &Signature) -> Self {
        let count = signature.symbols().count();
        let roots = |start: SymbolId| {
            let (mut found, mut pending) = (FixedBitSet::with_capacity(count), vec![start]);
            while let Some(symbol) = pending.pop() {
                if !found.put(symbol.index()) {
                    for rule in rules.at(symbol) {
                        pending.push(rules.rules[rule].right().symbol()?);
                    }
                }
            }
            Some(found)
        };
        Reach { rules, roots: signature.symbols().map(roots).collect() }
    }

    fn operands(&self, from: Term, to: Term, depth: u32) -> bool {
        from.operands().zip(to.operands()).all(|(from, to)| self.possible(from, to, depth))
    }

    fn possible(&self, from: Term, to: Term, depth: u32) -> bool {
        let Some((start, goal)) = from.symbol().zip(to.symbol()) else { return true };
        let leads_there = |root: Option<SymbolId>| {
            root.and_then(|root| self.roots[root].as_ref()).is_none_or(|roots| roots[goal.index()])
        };
        let first_step = |rule: &Rewrite| {
            leads_there(rule.right().symbol())
                && (depth == 0 || self.operands(from, rule.left(), depth - 1))
        };
        (start == goal && self.operands(from, to, depth))
            || self.rules.at(start).any(|rule| first_step(&self.rules.rules[rule]))
    }
}
