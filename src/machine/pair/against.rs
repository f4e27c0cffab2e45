//! Checks that one function is another with instructions reordered, paired and split.
//!
//! Pairs are taken apart into *steps*, and the steps of each block are matched by what they look
//! like. Both orders are then run. In both, each step must find the same last writer in every
//! register that it touches, and have as many barriers and stores behind it.
//!
//! This shares the tables with the search, and nothing else. The pairs themselves are for
//! [`super::validate_pairs`] to judge.

use std::ops::Range;

use index_vec::{IndexVec, index_vec};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::table::{Half, Pairing, Source};
use crate::ir::{BlockId, InstId, Operand};
use crate::lang::{Unit, Verdict};
use crate::machine::motion::{Effects, Identity, mismatch};
use crate::machine::{Code, Finding};
use crate::source::{Symbol, index};

index! {
    /// Steps of the old function, in its order.
    StepId
}

/// An instruction that is not a pair, or half of one that is.
#[derive(Clone, Copy)]
struct Step<'a> {
    inst: InstId,
    half: Option<Half<'a>>,
}

/// The opcode, whether it is in a bundle, and the operands.
type Look = (Symbol, bool, SmallVec<[Identity; 8]>);

fn steps<'a>(
    code: &'a Code,
    pairing: &'a Pairing,
    block: BlockId,
) -> impl Iterator<Item = Step<'a>> {
    code.function
        .insts_of(block)
        .filter(|&inst| !code.is_debug(inst))
        .flat_map(|inst| {
            match pairing.is_dual(code, inst).then(|| pairing.decode(code, inst)).flatten() {
                Some(halves) => halves.map(|half| Some(Step { inst, half: Some(half) })),
                None => [Some(Step { inst, half: None }), None],
            }
        })
        .flatten()
}

impl Step<'_> {
    /// Whatever can be a half looks like the plainest instruction that does the same.
    fn look(self, code: &Code, pairing: &Pairing) -> Look {
        let is_bundled = code.is_bundled(self.inst);
        let Some(half) = self.half.or_else(|| pairing.halves_of(code, self.inst).next()) else {
            let operands = code.function.operands_of(self.inst).iter().map(|it| code.identity(it));
            return (code.opcode(self.inst).name, is_bundled, operands.collect());
        };
        let form = pairing.plainest_form(code, half);
        let operands =
            half.as_single(code, form).into_iter().map(|source| Identity::Plain(source.kind(code)));
        (form.decl.opcode, is_bundled, operands.collect())
    }

    /// Adds each unit that it touches, and whether it writes it.
    fn touch(self, code: &Code, accesses: &mut Vec<(Unit, bool)>) {
        let mut add = |operand: &Operand| {
            let units = code.physical(operand).into_iter().flat_map(|register| &register.units);
            accesses.extend(units.map(|&unit| (unit, operand.is_def())));
        };
        let Some(half) = self.half else {
            return code.function.operands_of(self.inst).iter().for_each(add);
        };
        for source in half.sources(code) {
            if let Source::Operand(index) = source {
                add(&code.function.operands[index]);
            }
        }
        accesses.extend(half.form.implicit_units.iter().map(|&unit| (unit, false)));
    }
}

/// The steps of a block of the old function.
#[derive(Default)]
struct Program {
    steps: IndexVec<StepId, (InstId, Effects, Range<usize>)>,
    accesses: Vec<(Unit, bool)>,
}

/// What the steps meet when they run in some order.
struct Trace {
    /// For each access: the step that last wrote the unit.
    writers: Vec<Option<StepId>>,
    /// For each step: how many barriers have run, and how many stores if it touches memory.
    counts: IndexVec<StepId, (usize, usize)>,
}

impl Program {
    /// Steps that are in one instruction issue together. `last_writers` is left as it was found: empty.
    fn run(
        &self,
        order: &[(StepId, InstId)],
        last_writers: &mut IndexVec<Unit, Option<StepId>>,
    ) -> Trace {
        let mut trace = Trace {
            writers: vec![None; self.accesses.len()],
            counts: index_vec![(0, 0); self.steps.len()],
        };
        let (mut barriers, mut stores) = (0, 0);
        for together in order.chunk_by(|a, b| a.1 == b.1) {
            let mut together: SmallVec<[StepId; 2]> =
                together.iter().map(|&(step, _)| step).collect();
            together.sort_unstable();
            for (writing, &step) in itertools::iproduct!([false, true], &together) {
                for at in self.steps[step].2.clone().filter(|&at| self.accesses[at].1 == writing) {
                    let last = &mut last_writers[self.accesses[at].0];
                    trace.writers[at] = if writing { last.replace(step) } else { *last };
                }
            }
            for step in together {
                let effects = self.steps[step].1;
                trace.counts[step] = (
                    barriers,
                    if effects.intersects(Effects::LOAD | Effects::STORE) { stores } else { 0 },
                );
                barriers += usize::from(effects.contains(Effects::BARRIER));
                stores += usize::from(effects.contains(Effects::STORE));
            }
        }
        self.accesses.iter().for_each(|&(unit, _)| last_writers[unit] = None);
        trace
    }

    fn nth_with(&self, effect: Effects, nth: usize) -> Option<StepId> {
        self.steps.indices().filter(|&step| self.steps[step].1.contains(effect)).nth(nth)
    }

    /// The rule that a step breaks, a message, and the other step that is involved.
    fn fault(
        &self,
        step: StepId,
        was: &Trace,
        is: &Trace,
    ) -> Option<(&'static str, &'static str, Option<StepId>)> {
        let ((old_barriers, old_stores), (barriers, stores)) = (was.counts[step], is.counts[step]);
        if let Some(at) = self.steps[step].2.clone().find(|&at| was.writers[at] != is.writers[at]) {
            let message = if self.accesses[at].1 {
                "two writes of a register have changed places"
            } else {
                "this reads a different value than it did"
            };
            Some(("pair_dependence", message, was.writers[at].max(is.writers[at])))
        } else if old_barriers != barriers {
            let barrier = self.nth_with(Effects::BARRIER, old_barriers.min(barriers));
            Some((
                "pair_barrier",
                "this has moved past an instruction that nothing may pass",
                barrier,
            ))
        } else if old_stores != stores {
            let store = self.nth_with(Effects::STORE, old_stores.min(stores));
            Some((
                "pair_memory_order",
                "this has changed places with a store or an ordered access",
                store,
            ))
        } else {
            None
        }
    }
}

struct Comparison<'a> {
    old: &'a Code<'a>,
    new: &'a Code<'a>,
    pairing: &'a Pairing<'a>,
    last_writers: IndexVec<Unit, Option<StepId>>,
}

/// The first fault in each block.
pub fn check_pairing(old: &Code, new: &Code, pairing: &Pairing) -> Vec<Finding> {
    if old.function.blocks.len() != new.function.blocks.len()
        || !old.cfg().edges().eq(new.cfg().edges())
    {
        return vec![mismatch(new.function.span, "the control flow of this function has changed")];
    }
    let mut comparison =
        Comparison { old, new, pairing, last_writers: index_vec![None; old.unit_count()] };
    old.function.blocks.indices().filter_map(|block| comparison.block(block).err()).collect()
}

impl Comparison<'_> {
    fn block(&mut self, block: BlockId) -> Result<(), Finding> {
        let Comparison { old, new, pairing, .. } = *self;
        let (mut program, mut looks) = (Program::default(), Vec::new());
        for step in steps(old, pairing, block) {
            let start = program.accesses.len();
            step.touch(old, &mut program.accesses);
            program.steps.push((step.inst, old.effects(step.inst), start..program.accesses.len()));
            looks.push(step.look(old, pairing));
        }
        let mut unmatched: FxHashMap<&Look, SmallVec<[StepId; 2]>> = FxHashMap::default();
        unmatched.reserve(looks.len());
        looks
            .iter()
            .enumerate()
            .rev()
            .for_each(|(step, look)| unmatched.entry(look).or_default().push(step.into()));

        let mut new_order = Vec::with_capacity(looks.len());
        for step in steps(new, pairing, block) {
            let origin = unmatched.get_mut(&step.look(new, pairing)).and_then(SmallVec::pop);
            let added =
                || mismatch(new.function.insts[step.inst].span, "this was not in the old block");
            new_order.push((origin.ok_or_else(added)?, step.inst));
        }
        if let Some(&gone) = unmatched.values().flatten().min() {
            return Err(mismatch(
                old.function.insts[program.steps[gone].0].span,
                "this is not in the new block",
            ));
        }
        self.compare_orders(&program, &new_order)
    }

    fn compare_orders(
        &mut self,
        program: &Program,
        new_order: &[(StepId, InstId)],
    ) -> Result<(), Finding> {
        let old_order: Vec<_> =
            program.steps.iter_enumerated().map(|(step, &(inst, ..))| (step, inst)).collect();
        let [was, is] =
            [&old_order[..], new_order].map(|order| program.run(order, &mut self.last_writers));
        let mut faults = new_order
            .iter()
            .filter_map(|&(step, inst)| Some((step, inst, program.fault(step, &was, &is)?)));
        let Some((step, inst, (rule, message, other))) = faults.next() else { return Ok(()) };

        let is_unknown = |step: StepId| program.steps[step].1.contains(Effects::UNKNOWN);
        let span = self.new.function.insts[inst].span;
        let mut finding =
            if rule != "pair_dependence" && other.into_iter().chain([step]).any(is_unknown) {
                let message = "this move involves an opcode that the rules do not describe";
                Finding::new(rule.into(), Verdict::Undecided, span, message.to_owned())
            } else {
                Finding::new(rule.into(), Verdict::Error, span, message.to_owned())
            };
        if let Some(&(_, other)) =
            new_order.iter().find(|&&(step, other_inst)| Some(step) == other && other_inst != inst)
        {
            finding = finding.step(self.new.function.insts[other].span, "conflicts");
        }
        Err(finding)
    }
}
