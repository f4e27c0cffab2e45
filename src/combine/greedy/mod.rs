//! The reference greedy combiner: it applies `=>` rules, one at a time, until none matches.
//!
//! It behaves as DAGCombine and InstCombine do. A step replaces the matched instruction for all
//! its users, what is no longer read goes away, and equal instructions of one block become one.
//! Guards read the graph as it is at that moment. There are no hidden steps: nothing is folded or
//! reordered unless a rule says so, and no rule looks through a PHI.
//!
//! This is the combiner that a termination proof is about, and the one in which loops are replayed.

mod history;
mod matching;
mod values;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use self::history::History;
pub use self::matching::{Assumptions, Circumstances};
use self::matching::{Match, Matcher};
use self::values::Values;
use crate::float::{Flags, NszReading};
use crate::ir::{Def, Graph, OpId, ValueId};
use crate::lang::eval::Evaluator;
use crate::lang::{
    BinaryOp, Expr, ExprKind, Pattern, PatternKind, Query, Rule, RuleId, RuleKind, RuleSet,
    Subtarget, Value,
};
use crate::source::{Span, Symbol};

/// A run gives up after this many steps, and [`STEPS_PER_VALUE`] more for each value of the input.
const LEAST_STEPS: usize = 100_000;
const STEPS_PER_VALUE: usize = 200;

/// Whether a greedy combiner can ever apply the rule.
pub fn takes(rules: &RuleSet, rule: &Rule) -> bool {
    let mut applications =
        rule.results().chain([&rule.left]).flat_map(Pattern::walk).filter_map(Pattern::application);
    rule.kind == RuleKind::Directed && applications.all(|it| !rules.ops[it.op].is_phi())
}

/// The guard and the computed constants of a rule, all inside them, and the definitions they call.
pub fn expressions<'r>(rules: &'r RuleSet, rule: &'r Rule) -> Vec<&'r Expr> {
    let computed =
        rule.results().flat_map(Pattern::walk).filter_map(|pattern| match &pattern.kind {
            PatternKind::Computed(expr) => Some(expr),
            _ => None,
        });
    let mut found = rule.guard.iter().chain(computed).flat_map(Expr::walk).collect_vec();
    let (mut called, mut next) = (rustc_hash::FxHashSet::default(), 0);
    while let Some(expr) = found.get(next) {
        if let ExprKind::Call(id, _) = expr.kind
            && called.insert(id)
        {
            found.extend(rules.definitions[id].body.iter().flat_map(Expr::walk));
        }
        next += 1;
    }
    found
}

/// The texts that a rule may pass to `query`.
pub fn texts_asked(expressions: &[&Expr], query: Query) -> Vec<Symbol> {
    let arguments = expressions.iter().filter_map(|expr| match &expr.kind {
        ExprKind::Query(asked, arguments) if *asked == query => arguments.first(),
        _ => None,
    });
    let arguments = arguments.collect_vec();
    let sources =
        if arguments.iter().all(|it| it.value().is_some()) { &arguments } else { expressions };
    let values = sources.iter().filter_map(|expr| expr.value()).flat_map(leaves);
    values
        .filter_map(|value| if let Value::Text(text) = value { Some(*text) } else { None })
        .unique()
        .collect()
}

/// The parts of a guard that are joined by `&&`.
pub fn conjuncts(guard: &Expr) -> Vec<&Expr> {
    match &guard.kind {
        ExprKind::Binary(BinaryOp::And, parts) => parts.iter().flat_map(conjuncts).collect(),
        _ => vec![guard],
    }
}

/// A value, or all the items of a list, however nested.
pub fn leaves(value: &Value) -> Vec<&Value> {
    if let Value::List(items) = value {
        items.iter().flat_map(leaves).collect()
    } else {
        vec![value]
    }
}

/// How a run ended.
#[derive(Clone, Debug, PartialEq)]
pub enum Outcome {
    /// No rule matches any more. There is a graph if any rule fired.
    Stopped { graph: Option<Graph>, fired: Vec<(RuleId, usize)> },
    /// These rules fire in turn for ever.
    Loops(Vec<RuleId>),
    /// It went on too long without repeating itself. These rules fired last.
    GaveUp(Vec<RuleId>),
}

/// Some rules for one subtarget. Where several match one instruction, the first fires.
pub struct Greedy<'r> {
    rules: &'r RuleSet,
    subtarget: Subtarget,
    /// The phases that guards name.
    phases: Vec<Symbol>,
    order: Vec<RuleId>,
    by_root: FxHashMap<OpId, Vec<RuleId>>,
    /// How far above a change a rule can newly match.
    reach: usize,
}

impl<'r> Greedy<'r> {
    pub fn new(rules: &'r RuleSet, subtarget: &Subtarget) -> Self {
        Self::with_order(rules, subtarget, rules.rules.indices())
    }

    pub fn with_order(
        rules: &'r RuleSet,
        subtarget: &Subtarget,
        order: impl IntoIterator<Item = RuleId>,
    ) -> Self {
        fn depth(pattern: &Pattern) -> usize {
            pattern
                .application()
                .map_or(0, |it| 1 + it.operands.iter().map(depth).max().unwrap_or(0))
        }
        let evaluator = Evaluator::new(rules, subtarget);
        let admitted = |&id: &RuleId| {
            let rule = &rules.rules[id];
            takes(rules, rule) && evaluator.admits(rule.target, rule.guard.as_ref())
        };
        let order = order.into_iter().filter(admitted).unique().collect_vec();
        let mut by_root = FxHashMap::<_, Vec<_>>::default();
        for &id in &order {
            if let Some(root) = rules.rules[id].left.application() {
                by_root.entry(root.op).or_default().push(id);
            }
        }
        let reach = order.iter().map(|&id| depth(&rules.rules[id].left)).max().unwrap_or(0);
        let phases = order
            .iter()
            .flat_map(|&id| texts_asked(&expressions(rules, &rules.rules[id]), Query::Phase))
            .unique()
            .collect();
        Greedy { rules, subtarget: subtarget.clone(), phases, order, by_root, reach }
    }

    /// Runs in no phase, and then in each phase that a guard names, in the order of the text.
    pub fn run(&self, graph: &Graph, nsz: NszReading) -> Outcome {
        let (circumstances, none) = (
            Circumstances { env: graph.env, dialect: graph.dialect, nsz, phase: None },
            Assumptions::new(),
        );
        let mut run = self.start(graph.clone(), circumstances, &none);
        for phase in [None].into_iter().chain(self.phases.iter().copied().map(Some)) {
            run.circumstances.phase = phase;
            if let Some(outcome) = run.exhaust(LEAST_STEPS + STEPS_PER_VALUE * graph.values.len()) {
                return outcome;
            }
        }
        let fired = run.history.counts();
        Outcome::Stopped { graph: (!fired.is_empty()).then(|| run.values.finish()), fired }
    }

    pub fn start<'a>(
        &'a self,
        graph: Graph,
        circumstances: Circumstances,
        assumptions: &'a Assumptions,
    ) -> Run<'a> {
        let values = Values::new(graph);
        let pending = values.instructions().rev().collect();
        Run {
            greedy: self,
            circumstances,
            assumptions,
            values,
            pending,
            swept_at: 0,
            history: History::default(),
            refusal: None,
        }
    }
}

/// A run that can be taken step by step.
pub struct Run<'a> {
    greedy: &'a Greedy<'a>,
    circumstances: Circumstances,
    assumptions: &'a Assumptions,
    values: Values,
    /// The instructions to try, the next one last.
    pending: Vec<ValueId>,
    /// How many steps had been taken when all instructions were last made pending.
    swept_at: usize,
    history: History,
    /// The rule, and the part of its guard, that last refused a match.
    pub refusal: Option<(RuleId, Span)>,
}

impl Run<'_> {
    pub fn graph(&self) -> &Graph {
        &self.values.graph
    }

    /// How many instructions are still computed.
    pub fn size(&self) -> usize {
        self.values.instructions().count()
    }

    /// The rules of one lap, if the run has been shown to go on for ever.
    pub fn cycle(&self) -> Option<Vec<RuleId>> {
        self.history.cycle()
    }

    /// Steps until no rule matches, or says why it cannot.
    fn exhaust(&mut self, limit: usize) -> Option<Outcome> {
        self.sweep();
        while self.step().is_some() {
            if let Some(cycle) =
                self.history.len().is_multiple_of(64).then(|| self.cycle()).flatten()
            {
                return Some(Outcome::Loops(cycle));
            } else if self.history.len() >= limit {
                return Some(Outcome::GaveUp(self.history.recent_rules()));
            }
        }
        None
    }

    fn sweep(&mut self) {
        self.pending = self.values.instructions().rev().collect();
        self.swept_at = self.history.len();
    }

    /// Applies one rule, near the last change if it can. A guard may look anywhere, so the run ends
    /// only after a sweep of the whole graph.
    pub fn step(&mut self) -> Option<RuleId> {
        loop {
            if self.pending.is_empty() && self.swept_at < self.history.len() {
                self.sweep();
            }
            let root = self.pending.pop()?;
            let greedy = self.greedy;
            let rules = self.graph().values[root].def.op().and_then(|op| greedy.by_root.get(&op));
            if let Some(found) =
                rules.into_iter().flatten().find_map(|&rule| self.find(rule, root, &mut 0))
            {
                return Some(self.apply(found));
            }
        }
    }

    /// Applies `rule` where it matches, passing over `skip` matches, newest instruction first.
    pub fn step_with(&mut self, rule: RuleId, mut skip: usize) -> Option<RuleId> {
        self.greedy.order.contains(&rule).then_some(())?;
        let roots = self.values.instructions().sorted_by_key(|&id| self.values.stamp(id)).rev();
        let found = roots.into_iter().find_map(|root| self.find(rule, root, &mut skip))?;
        Some(self.apply(found))
    }

    fn find(&mut self, rule: RuleId, root: ValueId, skip: &mut usize) -> Option<Match> {
        let (evaluator, circumstances) =
            (Evaluator::new(self.greedy.rules, &self.greedy.subtarget), &self.circumstances);
        Matcher { evaluator, circumstances, assumptions: self.assumptions, values: &self.values }
            .find(rule, root, skip, &mut self.refusal)
    }

    fn apply(&mut self, found: Match) -> RuleId {
        let rule = &self.greedy.rules.rules[found.rule];
        self.values.now = self.history.record(&found, &self.values);
        let root = found.instructions[0];
        let flags = found.instructions.iter().map(|&id| self.graph().values[id].flags);
        let inherited = flags.fold(Flags::all(), Flags::intersection) - rule.drops;
        let mut constants = found.constants.iter();
        let others =
            rule.others.iter().map(|others| (found.value(others.value), &others.replacement));
        for (old, pattern) in [(root, &rule.right)].into_iter().chain(others) {
            if self.graph().values[old].def != Def::Dead {
                let mut builder = values::Builder {
                    values: &mut self.values,
                    found: &found,
                    constants: &mut constants,
                    inherited,
                    old,
                };
                builder.replace(pattern);
            }
        }
        self.pending.extend(self.values.settle(self.greedy.reach));
        found.rule
    }
}
