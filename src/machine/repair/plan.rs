//! States the choice of encodings as a minimum cut.
//!
//! A fragile value gets a variable wherever it is touched: where it is born, at each instruction
//! that uses it, and at the end of its block. Between two touches lies a gap, where a conversion can
//! go. Costs are multiplied by the weight of their block.

use std::ops::RangeInclusive;

use index_vec::{IndexVec, index_vec};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::cut::{Cost, NEVER, Problem, Var};
use super::forms::{EncodingId, Encodings, Forms, Recipe};
use super::room::{Point, Room};
use super::webs::Status;
use crate::ir::{BlockId, InstId, Traits};
use crate::machine::Code;
use crate::machine::flow::{Def, Hand, NodeId, Usage};
use crate::source::Diagnostic;

/// A loop is taken to run 2^3 times, down to this depth.
const DEEPEST_LOOP: u8 = 6;

/// A store and a reload.
const SPILL_COST: Cost = 2;

pub struct Plan {
    pub problem: Problem,
    pub gaps: Vec<Gap>,
    pub choices: Vec<Choice>,
    pub copies: Vec<Copy>,
}

pub struct Gap {
    pub node: NodeId,
    /// The encoding before and after.
    pub vars: [Var; 2],
    /// Where a conversion can go.
    pub points: RangeInclusive<Point>,
    /// Where the value is next touched.
    pub until: Point,
}

/// An instruction with other forms, and a variable for each operand that decides among them.
pub struct Choice {
    pub inst: InstId,
    pub forms: std::sync::Arc<Forms>,
    pub vars: SmallVec<[Var; 2]>,
}

/// A copy that can be turned into one instruction for each part.
pub struct Copy {
    pub inst: InstId,
    pub parts: SmallVec<[CopiedPart; 2]>,
}

#[derive(Clone, Copy)]
pub enum CopiedPart {
    Dead,
    /// Holds nothing, but is read along with the other parts.
    Undefined,
    Unchanged,
    /// The variables of the source and of the result.
    Free(EncodingId, [Var; 2]),
}

pub struct Setting<'a> {
    pub code: &'a Code<'a>,
    pub encodings: &'a Encodings<'a>,
    pub statuses: IndexVec<NodeId, Status>,
    pub depths: IndexVec<BlockId, u8>,
    /// Present if some conversion needs a zero.
    pub room: Option<Room>,
    /// Values that must be stable across an instruction, so that their register can be borrowed.
    pub lent: FxHashMap<InstId, SmallVec<[NodeId; 1]>>,
}

#[derive(Clone, Copy)]
struct Touch {
    var: Var,
    /// The first point after it.
    then: Point,
}

struct Planner<'a> {
    setting: &'a Setting<'a>,
    plan: Plan,
    /// The latest touch of each fragile value in a register.
    last: IndexVec<NodeId, Option<Touch>>,
}

impl Plan {
    pub fn new(setting: &Setting) -> Result<Plan, Diagnostic> {
        let (function, values) = (setting.code.function, setting.code.values());
        let plan = Plan {
            problem: Problem::default(),
            gaps: Vec::new(),
            choices: Vec::new(),
            copies: Vec::new(),
        };
        let mut planner = Planner { setting, plan, last: index_vec![None; values.nodes.len()] };
        let joins = values.nodes.iter_enumerated().filter(|(_, info)| info.def == Def::Joined);
        let joins: Vec<(NodeId, Var)> = joins
            .filter_map(|(node, info)| {
                Some((node, planner.birth(node, Point::start(function, info.block))?))
            })
            .collect();
        for inst in function.insts.indices() {
            planner.instruction(inst)?;
        }
        planner.join(&joins);
        Ok(planner.plan)
    }
}

impl Planner<'_> {
    fn weight(&self, block: BlockId) -> Cost {
        1 << (3 * self.setting.depths[block].min(DEEPEST_LOOP))
    }

    fn is_free(&self, node: NodeId) -> bool {
        matches!(self.setting.statuses[node], Status::Free(_))
    }

    fn variable(&mut self, node: NodeId) -> Var {
        let var = self.plan.problem.variable();
        if self.setting.statuses[node] == Status::Frozen {
            self.plan.problem.pin(var, false);
        }
        var
    }

    fn birth(&mut self, node: NodeId, then: Point) -> Option<Var> {
        self.setting.code.values().nodes[node].unit?;
        matches!(self.setting.statuses[node], Status::Free(_) | Status::Frozen).then(|| {
            let var = self.variable(node);
            self.last[node] = Some(Touch { var, then });
            var
        })
    }

    /// The variable of a value at an instruction. A bundle has one for all its members.
    fn touch(&mut self, node: NodeId, inst: InstId) -> Option<Var> {
        let (function, last) = (self.setting.code.function, self.last[node]?);
        let before = Point::before(function, inst);
        if last.then > before {
            return Some(last.var);
        }
        let var = self.gap(node, last, last.then..=before, before);
        self.last[node] = Some(Touch { var, then: Point::after(function, inst) });
        Some(var)
    }

    fn gap(
        &mut self,
        node: NodeId,
        from: Touch,
        points: RangeInclusive<Point>,
        until: Point,
    ) -> Var {
        let vars = [from.var, self.variable(node)];
        if let Status::Free(id) = self.setting.statuses[node] {
            let (encoding, weight) = (&self.setting.encodings.list[id], self.weight(until.block));
            self.plan
                .problem
                .link(vars, [weight, weight * self.price(encoding.from_stable, &points)]);
        }
        self.plan.gaps.push(Gap { node, vars, points, until });
        vars[1]
    }

    /// The instructions that a recipe takes at the best of these points.
    fn price(&self, recipe: Recipe, points: &RangeInclusive<Point>) -> Cost {
        match (recipe.zero, &self.setting.room) {
            (Some(_), Some(room)) if room.last_free(points).is_none() => 2 + SPILL_COST,
            (Some(_), _) => 2,
            (None, _) => 1,
        }
    }

    /// No edge is split, so a value has one encoding at both ends. A conversion on the way out of a
    /// block goes right after the last touch, which is sure to be ahead of the branches.
    fn join(&mut self, joins: &[(NodeId, Var)]) {
        let (function, values) = (self.setting.code.function, self.setting.code.values());
        let mut leaving = FxHashMap::default();
        for &(node, var) in joins {
            for &input in values.inputs(node) {
                let Some(last) = self.last[input] else { continue };
                let end = Point::end(function, last.then.block);
                let out = *leaving
                    .entry(input)
                    .or_insert_with(|| self.gap(input, last, last.then..=last.then, end));
                self.plan.problem.link([out, var], [NEVER, NEVER]);
            }
        }
    }

    fn instruction(&mut self, inst: InstId) -> Result<(), Diagnostic> {
        let (code, values) = (self.setting.code, self.setting.code.values());
        for &node in self.setting.lent.get(&inst).into_iter().flatten() {
            self.touch(node, inst).into_iter().for_each(|var| self.plan.problem.pin(var, true));
        }
        self.reads(inst)?;
        if self.is_splittable_copy(inst) {
            self.copy(inst);
            return Ok(());
        }
        for node in values.made_by(inst) {
            let handed = matches!(values.nodes[node].def, Def::Handed(..));
            let sources = values
                .inputs(node)
                .iter()
                .filter(|_| handed && self.setting.statuses[node] != Status::Dead);
            let mut vars: SmallVec<[Var; 4]> =
                sources.filter_map(|&source| self.touch(source, inst)).collect();
            vars.extend(self.birth(node, Point::after(code.function, inst)));
            if self.is_free(node) {
                vars.into_iter().for_each(|var| self.plan.problem.pin(var, handed));
            }
        }
        Ok(())
    }

    fn reads(&mut self, inst: InstId) -> Result<(), Diagnostic> {
        let (code, values) = (self.setting.code, self.setting.code.values());
        let mut touched = SmallVec::<[(usize, Var); 4]>::new();
        let mut any_free = false;
        for (index, operand) in code.operand_range(inst).enumerate() {
            for &node in
                values.parts(operand).iter().filter(|_| values.usage(operand) == Usage::Read)
            {
                touched.extend(self.touch(node, inst).map(|var| (index, var)));
                any_free |= self.is_free(node);
            }
        }
        if !any_free {
            return Ok(());
        }
        let forms = self.setting.encodings.forms(code.function.insts[inst].opcode)?;
        let deciding = if self.is_bundled(inst) { &[] } else { &forms.operands[..] };
        for &(_, var) in touched.iter().filter(|(index, _)| !deciding.contains(index)) {
            self.plan.problem.pin(var, false);
        }
        let vars =
            deciding.iter().map(|&index| match touched.iter().find(|(at, _)| *at == index) {
                Some(&(_, var)) => var,
                None => self.unconstrained(inst, index),
            });
        let vars = vars.collect();
        self.choose(Choice { inst, forms, vars });
        Ok(())
    }

    /// A variable for an operand that holds no fragile value. A zero can pass for either encoding.
    fn unconstrained(&mut self, inst: InstId, index: usize) -> Var {
        let Setting { code, encodings, .. } = self.setting;
        let var = self.plan.problem.variable();
        let neutral = encodings.of_operand(code, inst, index).map(|id| encodings.list[id].neutral);
        let parts = code.values().parts(code.operand_range(inst).start + index);
        if !parts.iter().all(|&node| code.facts().always(node, neutral.unwrap_or_default())) {
            self.plan.problem.pin(var, false);
        }
        var
    }

    fn choose(&mut self, choice: Choice) {
        let Choice { inst, forms, vars } = &choice;
        let weight = self.weight(self.setting.code.function.insts[*inst].block);
        let in_place = || self.setting.code.is_in_place(*inst);
        let cost = |stable: usize| match &forms.by_stable_operands[stable] {
            Some(form) if form.opcode.is_none() && !in_place() => 0,
            Some(form) => form.extra_cost * weight,
            None => NEVER,
        };
        match vars[..] {
            [var] => self.plan.problem.add_bias(var, cost(1)),
            [first, second] => {
                self.plan.problem.add_table([first, second], [[0, cost(2)], [cost(1), cost(3)]])
            }
            _ => return,
        }
        self.plan.choices.push(choice);
    }

    fn is_bundled(&self, inst: InstId) -> bool {
        self.setting.code.function.insts[inst]
            .traits
            .intersects(Traits::BUNDLED | Traits::OPENS_BUNDLE)
    }

    /// A copy of one register whose parts can be written in any order.
    fn is_splittable_copy(&self, inst: InstId) -> bool {
        let (code, values) = (self.setting.code, self.setting.code.values());
        let is_free_copy = |node: NodeId| {
            values.nodes[node].def == Def::Handed(inst, Hand::Copied) && self.is_free(node)
        };
        if !values.made_by(inst).any(is_free_copy) || self.is_bundled(inst) {
            return false;
        }
        let mut explicit =
            code.function.operands_of(inst).iter().filter(|operand| !operand.is_implicit());
        match [(); 3].map(|()| explicit.next().map(|operand| code.physical(operand))) {
            [Some(Some(result)), Some(Some(source)), None] => {
                result.units.len() == source.units.len()
                    && (result.units == source.units || !result.overlaps(source))
            }
            _ => false,
        }
    }

    /// A conversion can be the copy. A wide copy stays one instruction only if all is stable.
    fn copy(&mut self, inst: InstId) {
        let (code, values) = (self.setting.code, self.setting.code.values());
        let (before, after) =
            (Point::before(code.function, inst), Point::after(code.function, inst));
        let weight = self.weight(before.block);
        let mut parts = SmallVec::<[CopiedPart; 2]>::new();
        for &node in values.parts(code.operand_range(inst).start) {
            let status = self.setting.statuses[node];
            let source = values.inputs(node)[0];
            let from = (status != Status::Dead).then(|| self.touch(source, inst)).flatten();
            parts.push(match (status, from, self.birth(node, after)) {
                (Status::Free(id), Some(from), Some(to)) => CopiedPart::Free(id, [from, to]),
                (Status::Dead, ..) => CopiedPart::Dead,
                _ if code.facts().of(source).is_empty() => CopiedPart::Undefined,
                _ => CopiedPart::Unchanged,
            });
        }
        let splits = self.plan.problem.variable();
        let pieces = parts.iter().filter(|part| !matches!(part, CopiedPart::Dead)).count() as Cost;
        self.plan.problem.add_bias(splits, -(pieces - 1) * weight);
        for part in &parts {
            let &CopiedPart::Free(id, vars) = part else { continue };
            let encoding = &self.setting.encodings.list[id];
            let extra = |recipe| (self.price(recipe, &(before..=before)) - 1) * weight;
            let widen = extra(encoding.from_stable);
            self.plan.problem.add_table(vars, [[extra(encoding.copy).min(widen), 0], [widen, 0]]);
            self.plan.problem.needs_solving(vars[0]);
            vars.into_iter().for_each(|var| self.plan.problem.link([var, splits], [NEVER, 0]));
        }
        self.plan.copies.push(Copy { inst, parts });
    }
}
