//! The pipeline for one graph: import, saturate, extract, emit, and keep the result if it is cheaper.

use std::sync::Mutex;

use super::catalog::{Catalog, Conditions};
use super::cost::{Measure, Prices, measure};
use super::egraph::{self, Body, Tables};
use super::emit::emit;
use super::extract::{self, Menus, Problem, Selection};
use super::guard::Input;
use super::import::{Imported, Read, import, reads};
use super::program::Program;
use super::reach::reaches;
use super::saturate::{self, Saturation};
use super::stats::Stats;
use crate::float::{DenormalSet, NszReading};
use crate::ir::{Graph, ValueId};
use crate::lang::{RuleSet, Subtarget};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Extraction {
    #[default]
    Fast,
    /// The optimum, in each region where the search for it finishes.
    Exact,
    /// Any forms at all, by this seed, whatever they cost. Every one must be correct.
    Random(u64),
}

/// Who decides the order in which rewrites are tried. Both reach the same e-graph.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Schedule {
    /// One pass from operands to users.
    #[default]
    InOrder,
    /// egg's [`Runner`](egg::Runner).
    Runner,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Options {
    pub extraction: Extraction,
    pub schedule: Schedule,
    pub nsz: NszReading,
    /// Fill in [`Stats::rules`].
    pub count_rules: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Outcome {
    /// Absent if nothing cheaper was found.
    pub graph: Option<Graph>,
    pub stats: Stats,
}

/// The rules of one subtarget, ready to run on any number of graphs, from any number of threads.
pub struct Combiner<'r> {
    program: Program<'r>,
    /// Caches that no thread is using now.
    idle: Mutex<Vec<Caches>>,
}

struct Caches {
    catalog: Catalog,
    prices: Prices,
    menus: Menus,
}

/// A complete e-graph.
struct Saturated {
    tables: Tables,
    imported: Imported,
    stats: Stats,
}

/// What a run ends with.
pub(super) struct Finished<'a> {
    pub tables: &'a Tables,
    pub imported: &'a Imported,
    pub program: &'a Program<'a>,
    pub problem: &'a Problem<'a>,
    /// Absent if the input was kept.
    pub selection: Option<Selection>,
}

impl<'r> Combiner<'r> {
    /// The rules are taken to have passed the finiteness check. If not, a budget ends saturation.
    pub fn new(rules: &'r RuleSet, subtarget: &Subtarget) -> Combiner<'r> {
        Combiner { program: Program::new(rules, subtarget), idle: Mutex::default() }
    }

    pub fn run(&self, graph: &Graph, options: &Options) -> Outcome {
        self.run_and_show(graph, options, |_| ())
    }

    /// Runs, and lets an onlooker see the e-graph before it is dropped.
    pub(super) fn run_and_show(
        &self,
        graph: &Graph,
        options: &Options,
        show: impl FnOnce(Finished),
    ) -> Outcome {
        let Caches { mut catalog, mut prices, mut menus } = self.take_caches(graph, options);
        let reads = reads(graph);
        let before = measure(graph, &reads, &self.program, &mut catalog, &mut prices);
        let mut outcome = Outcome::default();
        // A strict function may round upwards or watch for exceptions, and no rule allows for that.
        if !graph.env.strict {
            let Saturated { mut tables, imported, mut stats } =
                self.saturate(graph, reads, catalog, options);
            let problem = Problem::new(
                (&mut tables, &imported),
                (graph, &self.program),
                &mut prices,
                &mut menus,
            );
            let mut selections = vec![match options.extraction {
                Extraction::Fast | Extraction::Exact => extract::fast(&problem, &tables),
                Extraction::Random(seed) => extract::random(&problem, seed),
            }];
            if options.extraction == Extraction::Exact {
                let mut exact = selections[0].clone();
                (stats.regions, stats.optimal_regions) = extract::exact(&problem, &mut exact);
                selections.push(exact);
            }
            stats.after = before.total;
            let mut winner = None;
            for selection in selections {
                let (output, reads) =
                    emit((&tables, &imported), (graph, &self.program), &selection, &problem.order);
                let after =
                    measure(&output, &reads, &self.program, &mut tables.catalog, &mut prices);
                let wins = after.total < stats.after
                    || matches!(options.extraction, Extraction::Random(_));
                if wins
                    && is_legal(&output, &after, graph, &before)
                    && self.program.may_give(&output, graph)
                {
                    (outcome.graph, stats.after) = (Some(output), after.total);
                    winner = Some(selection);
                }
            }
            let (program, problem) = (&self.program, &problem);
            show(Finished {
                tables: &tables,
                imported: &imported,
                program,
                problem,
                selection: winner,
            });
            (catalog, outcome.stats) = (tables.catalog, stats);
        }
        outcome.stats.before = before.total;
        if outcome.graph.is_none() {
            outcome.stats.after = before.total;
        }
        self.put_back(Caches { catalog, prices, menus });
        outcome
    }

    /// What a graph costs as it stands.
    pub fn measure(&self, graph: &Graph, options: &Options) -> Measure {
        let mut caches = self.take_caches(graph, options);
        let measure =
            measure(graph, &reads(graph), &self.program, &mut caches.catalog, &mut caches.prices);
        self.put_back(caches);
        measure
    }

    /// Whether saturation gives the roots of `graph` the forms that the roots of `wanted` have,
    /// flags aside. `leaf` says which value of `graph` an input of `wanted` is.
    pub fn reaches(
        &self,
        graph: &Graph,
        wanted: &Graph,
        leaf: impl Fn(ValueId) -> Option<ValueId>,
        options: &Options,
    ) -> bool {
        let caches = self.take_caches(graph, options);
        let Saturated { tables, imported, .. } =
            self.saturate(graph, reads(graph), caches.catalog, options);
        let leaf = |value| leaf(value).map(|value| imported.edges[value]);
        let roots = graph.roots.iter().map(|root| imported.edges[root.value]).collect::<Vec<_>>();
        let reached = reaches(&tables, &self.program, &roots, wanted, &leaf);
        self.put_back(Caches { catalog: tables.catalog, ..caches });
        reached
    }

    fn saturate(
        &self,
        graph: &Graph,
        reads: Vec<Read>,
        catalog: Catalog,
        options: &Options,
    ) -> Saturated {
        let input = Input::new(&self.program, graph, options.count_rules);
        let mut egraph = egraph::new(catalog, graph.values.len(), Saturation::new(input));
        egraph.analysis.context.input.imported = import(&mut egraph, graph, reads, &self.program);
        match options.schedule {
            Schedule::InOrder => saturate::in_order(&mut egraph),
            Schedule::Runner => egraph = saturate::with_runner(egraph),
        }
        let (tables, Saturation { input, mut stats, .. }) =
            (egraph.analysis.tables, egraph.analysis.context);
        let imported = input.imported;
        (stats.classes, stats.terms) = (tables.classes.len() as u64, tables.terms.len() as u64);
        if options.count_rules {
            self.credit_signs(&tables, &imported, &mut stats);
        }
        Saturated { tables, imported, stats }
    }

    /// Counts the work of the rules that orbits and the signs of edges stand for.
    fn credit_signs(&self, tables: &Tables, imported: &Imported, stats: &mut Stats) {
        for term in &tables.terms {
            let (Body::Apply(egraph::Application { kind, .. }) | Body::Phi(kind, _)) = term.body
            else {
                continue;
            };
            for &(rewrite, grew) in &tables.catalog.orbit(kind).firings {
                stats.credit(self.program.rewrites[rewrite].id, 1, grew.into());
            }
        }
        if let Some(rule) = self.program.cancellation.filter(|_| imported.cancelled > 0) {
            stats.credit(rule, imported.cancelled, 0);
        }
    }

    fn take_caches(&self, graph: &Graph, options: &Options) -> Caches {
        let target =
            self.program.subtarget.target.map(|target| &self.program.rules.targets[target]);
        let hardware = target.map_or(DenormalSet::all(), |target| target.denormals);
        let conditions = Conditions {
            dialect: graph.dialect,
            env: graph.env,
            legalized: graph.legalized,
            nsz: options.nsz,
            hardware,
        };
        let mut idle = self.idle.lock().expect("nothing panics with the lock held");
        match idle.iter().rposition(|caches| caches.catalog.conditions == conditions) {
            Some(index) => idle.remove(index),
            None => Caches {
                catalog: Catalog::new(conditions),
                prices: Prices::default(),
                menus: Menus::default(),
            },
        }
    }

    fn put_back(&self, caches: Caches) {
        self.idle.lock().expect("nothing panics with the lock held").push(caches);
    }
}

/// Whether every instruction that the costs call illegal is one that the input had already.
fn is_legal(output: &Graph, after: &Measure, input: &Graph, before: &Measure) -> bool {
    let was_so = |value: &ValueId| {
        before.illegal.binary_search(value).is_ok() && input.values[*value] == output.values[*value]
    };
    after.illegal.iter().all(was_so)
}
