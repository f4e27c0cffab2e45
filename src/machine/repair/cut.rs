//! Chooses between two labels for each variable, at the least total cost, by a minimum cut.
//!
//! Variables on the side of the source stay fragile, and the rest are stable. A cost on two
//! variables can be cut only if it is submodular: making them differ must not be the cheap way
//! out. Of the cheapest answers this gives the one with the most fragile variables.

use std::collections::VecDeque;

use index_vec::{IndexVec, index_vec};
use petgraph::unionfind::UnionFind;

use crate::source::index;

index! { pub Var }

pub type Cost = i64;

/// Above any sum of real costs.
pub const NEVER: Cost = 1 << 46;

/// The cost of each choice for two variables, indexed by whether each is stable.
pub type Table = [[Cost; 2]; 2];

pub fn is_submodular([[a, b], [c, d]]: Table) -> bool {
    a + d <= b + c || b >= NEVER || c >= NEVER
}

#[derive(Default)]
pub struct Problem {
    /// How much more each variable costs when stable than when fragile.
    bias: IndexVec<Var, Cost>,
    /// The cost of the first variable being fragile while the second is stable, and the reverse.
    links: Vec<([Var; 2], [Cost; 2])>,
    /// The choices that are ruled out, as whether the variable must be stable.
    pins: Vec<(Var, bool)>,
    needy: Vec<Var>,
}

pub struct Solution {
    pub stable: IndexVec<Var, bool>,
    /// False for a variable that was left fragile because nothing around it needs a change, or
    /// because the demands on its neighbours cannot all be met.
    pub solved: IndexVec<Var, bool>,
}

impl Problem {
    pub fn variable(&mut self) -> Var {
        self.bias.push(0)
    }

    pub fn pin(&mut self, var: Var, stable: bool) {
        self.pins.push((var, stable));
        self.bias[var] = if stable { -NEVER } else { NEVER };
        if stable {
            self.needs_solving(var);
        }
    }

    /// Says that leaving this variable fragile takes work too.
    pub fn needs_solving(&mut self, var: Var) {
        self.needy.push(var);
    }

    pub fn add_bias(&mut self, var: Var, extra_when_stable: Cost) {
        match extra_when_stable {
            NEVER.. => self.pin(var, false),
            extra => self.bias[var] += extra,
        }
    }

    pub fn link(&mut self, vars: [Var; 2], costs: [Cost; 2]) {
        if vars[0] != vars[1] && costs != [0, 0] {
            self.links.push((vars, costs));
        }
    }

    /// The table must be submodular, and allow both variables to be fragile.
    pub fn add_table(&mut self, [first, second]: [Var; 2], [[a, b], [c, d]]: Table) {
        match (b >= NEVER, c >= NEVER, d >= NEVER) {
            _ if first == second => self.add_bias(first, if d >= NEVER { NEVER } else { d - a }),
            (_, _, true) => {
                self.add_bias(first, if c >= NEVER { NEVER } else { c - a });
                self.add_bias(second, if b >= NEVER { NEVER } else { b - a });
            }
            _ => {
                let share = 0.clamp(d - b, c - a);
                self.add_bias(first, share);
                self.add_bias(second, d - a - share);
                self.link([first, second], [b - d + share, c - a - share]);
            }
        }
    }

    /// Each connected part is cut on its own, which keeps the searches short.
    pub fn solve(&self) -> Solution {
        let count = self.bias.len();
        let mut parts = UnionFind::<usize>::new(count);
        for ([first, second], _) in &self.links {
            parts.union(first.index(), second.index());
        }
        let part_of = parts.into_labeling();
        let mut wanted = vec![false; count];
        self.needy.iter().for_each(|var| wanted[part_of[var.index()]] = true);
        let mut members: Vec<Var> =
            self.bias.indices().filter(|var| wanted[part_of[var.index()]]).collect();
        members.sort_by_key(|var| part_of[var.index()]);

        let mut network = Network::new(self);
        let mut stable = index_vec![false; count];
        for part in members.chunk_by(|a, b| part_of[a.index()] == part_of[b.index()]) {
            while network.find_distances(part) {
                part.iter().for_each(|&var| network.drain(var));
            }
            part.iter().for_each(|&var| stable[var] = network.distance[var] != UNREACHED);
        }

        let broken_pins =
            self.pins.iter().filter(|&&(var, must)| stable[var] != must).map(|&(var, _)| var);
        let broken_links = self.links.iter().filter_map(|&([first, second], costs)| {
            (stable[first] != stable[second] && costs[usize::from(stable[first])] >= NEVER / 2)
                .then_some(first)
        });
        broken_pins.chain(broken_links).for_each(|var| wanted[part_of[var.index()]] = false);
        let solved: IndexVec<Var, bool> = part_of.iter().map(|&part| wanted[part]).collect();
        stable.iter_mut().zip(&solved).for_each(|(stable, solved)| *stable &= solved);
        Solution { stable, solved }
    }
}

const UNREACHED: u32 = u32::MAX;

/// Dinic's algorithm. The source and the sink are implicit in each variable's excess.
struct Network {
    /// Positive for what the source can still give, negative for what the sink can still take.
    excess: IndexVec<Var, Cost>,
    /// Where each arc leads, and its room. Arcs `2n` and `2n + 1` are each other's reverse.
    arcs: Vec<(Var, Cost)>,
    leaving: IndexVec<Var, smallvec::SmallVec<[u32; 4]>>,
    /// To the sink, along arcs that have room.
    distance: IndexVec<Var, u32>,
    /// How many of a variable's arcs are known to be of no use in this phase.
    spent: IndexVec<Var, usize>,
}

impl Network {
    fn new(problem: &Problem) -> Network {
        let count = problem.bias.len();
        let mut network = Network {
            excess: problem.bias.clone(),
            arcs: Vec::with_capacity(2 * problem.links.len()),
            leaving: index_vec![smallvec::SmallVec::new(); count],
            distance: index_vec![UNREACHED; count],
            spent: index_vec![0; count],
        };
        for &([first, second], [forward, backward]) in &problem.links {
            for (from, to, room) in [(first, second, forward), (second, first, backward)] {
                network.leaving[from].push(network.arcs.len() as u32);
                network.arcs.push((to, room));
            }
        }
        network
    }

    /// Starts a phase. Returns whether the source still reaches the sink.
    fn find_distances(&mut self, part: &[Var]) -> bool {
        let mut queue = VecDeque::new();
        for &var in part {
            self.spent[var] = 0;
            self.distance[var] = if self.excess[var] < 0 { 0 } else { UNREACHED };
            queue.extend((self.excess[var] < 0).then_some(var));
        }
        let mut reached = false;
        while let Some(var) = queue.pop_front() {
            reached |= self.excess[var] > 0;
            for &arc in &self.leaving[var] {
                let (other, room_back) = (self.arcs[arc as usize].0, self.arcs[arc as usize ^ 1].1);
                if room_back > 0 && self.distance[other] == UNREACHED {
                    self.distance[other] = self.distance[var] + 1;
                    queue.push_back(other);
                }
            }
        }
        reached
    }

    /// Sends as much of a variable's excess to the sink as the shortest paths can carry.
    fn drain(&mut self, start: Var) {
        let mut path: Vec<usize> = Vec::new();
        while self.excess[start] > 0 && self.distance[start] != UNREACHED {
            let here = path.last().map_or(start, |&arc| self.arcs[arc].0);
            if self.excess[here] < 0 {
                let rooms = path.iter().map(|&arc| self.arcs[arc].1);
                let amount = rooms.fold(self.excess[start].min(-self.excess[here]), Cost::min);
                self.excess[start] -= amount;
                self.excess[here] += amount;
                for arc in path.drain(..) {
                    self.arcs[arc].1 -= amount;
                    self.arcs[arc ^ 1].1 += amount;
                }
            } else if let Some(&arc) = self.leaving[here].get(self.spent[here]) {
                let (next, room) = self.arcs[arc as usize];
                if room > 0 && self.distance[next] < self.distance[here] {
                    path.push(arc as usize);
                } else {
                    self.spent[here] += 1;
                }
            } else if let Some(arc) = path.pop() {
                self.spent[self.arcs[arc ^ 1].0] += 1;
            } else {
                return;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_cut_is_the_cheapest_choice_with_the_fewest_stable_variables() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let mut problem = Problem::default();
            let vars: Vec<Var> = (0..6).map(|_| problem.variable()).collect();
            vars.iter().for_each(|&var| problem.needs_solving(var));
            let mut tables = Vec::new();
            while tables.len() < 8 {
                let mut cost = || if random.u8(..8) == 0 { NEVER } else { random.i64(-3..6) };
                let table = [[0, cost()], [cost(), cost()]];
                if is_submodular(table) {
                    let pair = [(); 2].map(|()| vars[random.usize(..vars.len())]);
                    problem.add_table(pair, table);
                    tables.push((pair, table));
                }
            }
            let total = |stable: &u32| {
                let side = |var: Var| (stable >> var.raw() & 1) as usize;
                let cost: Cost =
                    tables.iter().map(|&([a, b], table)| table[side(a)][side(b)]).sum();
                (cost, stable.count_ones())
            };
            let solution = problem.solve().stable;
            let found = vars.iter().map(|&var| u32::from(solution[var]) << var.raw()).sum();
            assert_eq!(Some(found), (0..1 << vars.len()).min_by_key(total), "{tables:?}");
        }
    }
}
