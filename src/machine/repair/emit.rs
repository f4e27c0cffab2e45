//! Turns a solved plan into edits.
//!
//! At one point, conversions to the stable encoding come first, then those from it, and then the
//! instruction that stood there.

use smallvec::SmallVec;

use super::cut::Solution;
use super::forms::Recipe;
use super::plan::{Choice, CopiedPart, Copy, Gap, Plan, Setting};
use super::room::{Mask, Point};
use super::webs::Status;
use super::zeros::{self, Demand, Supply};
use crate::ir::*;
use crate::machine::flow::NodeId;
use crate::source::Symbol;

/// One new instruction, from a register to a register.
#[derive(Clone, Copy)]
struct Step {
    recipe: Recipe,
    result: u32,
    source: u32,
    source_flags: OperandFlags,
}

/// Steps that stand together and share a zero.
struct Group {
    point: Point,
    stage: Stage,
    steps: SmallVec<[Step; 2]>,
    /// Implicit operands for the last step.
    extras: Vec<NewOperand>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Stage {
    ToStable,
    FromStable,
    /// Takes the place of the copy that follows.
    Copy,
}

impl Group {
    fn zero(&self) -> Option<Symbol> {
        self.steps.iter().find_map(|step| step.recipe.zero)
    }

    fn demand(&self) -> Option<Demand> {
        let last = self.steps.iter().rposition(|step| step.recipe.zero.is_some())?;
        let sources = self.steps.iter().map(|step| step.source);
        let results = self.steps[..last].iter().map(|step| step.result);
        Some(Demand {
            point: self.point,
            busy: sources.chain(results).fold(0, |mask, number| mask | 1 << number),
        })
    }
}

pub struct Emitter<'a> {
    setting: &'a Setting<'a>,
    plan: &'a Plan,
    solution: Solution,
    edits: Edits,
    slot: Option<SlotId>,
}

/// Where no register could be had for a zero, the values whose registers would do.
pub type Shortage = Vec<(InstId, NodeId)>;

impl<'a> Emitter<'a> {
    pub fn new(setting: &'a Setting<'a>, plan: &'a Plan) -> Self {
        Emitter {
            setting,
            plan,
            solution: plan.problem.solve(),
            edits: Edits::default(),
            slot: None,
        }
    }

    pub fn edits(mut self) -> Result<Edits, Shortage> {
        let conversions = self.plan.gaps.iter().filter_map(|gap| self.conversion(gap));
        let mut groups: Vec<Group> = conversions
            .chain(self.plan.copies.iter().filter_map(|copy| self.split(copy)))
            .collect();
        groups.sort_by_key(|group| (group.point, group.stage));
        groups.dedup_by(|later, earlier| {
            let together = (later.point, later.stage) == (earlier.point, earlier.stage);
            together.then(|| earlier.steps.append(&mut later.steps)).is_some()
        });
        let mut supplies = self.supply_zeros(&groups)?.into_iter();
        for group in groups {
            let supply = group.zero().and_then(|_| supplies.next());
            self.write_group(group, supply);
        }
        self.plan.choices.iter().for_each(|choice| self.change_form(choice));
        Ok(self.edits)
    }

    fn number(&self, node: NodeId) -> Option<u32> {
        self.setting.encodings.number(self.setting.code.values().nodes[node].unit?)
    }

    fn conversion(&self, gap: &Gap) -> Option<Group> {
        let Status::Free(id) = self.setting.statuses[gap.node] else { return None };
        let encoding = &self.setting.encodings.list[id];
        let (stage, recipe) = match gap.vars.map(|var| self.solution.stable[var]) {
            [false, true] => (Stage::ToStable, encoding.to_stable),
            [true, false] => (Stage::FromStable, encoding.from_stable),
            _ => return None,
        };
        let register = self.number(gap.node)?;
        let step =
            Step { recipe, result: register, source: register, source_flags: OperandFlags::KILLED };
        Some(Group {
            point: self.conversion_point(gap, recipe),
            stage,
            steps: [step].into_iter().collect(),
            extras: Vec::new(),
        })
    }

    fn conversion_point(&self, gap: &Gap, recipe: Recipe) -> Point {
        let roomy = recipe
            .zero
            .and(self.setting.room.as_ref())
            .and_then(|room| room.last_free(&gap.points));
        roomy.unwrap_or(*gap.points.end())
    }

    /// The instructions that a copy turns into, unless it only moves stable values.
    fn split(&self, copy: &Copy) -> Option<Group> {
        let Setting { code, encodings, .. } = self.setting;
        let recipe = |part: &CopiedPart| match *part {
            CopiedPart::Free(id, vars) if self.solution.solved[vars[0]] => {
                match vars.map(|var| self.solution.stable[var]) {
                    [false, false] => Some(encodings.list[id].copy),
                    [false, true] => Some(encodings.list[id].to_stable),
                    [true, false] => Some(encodings.list[id].from_stable),
                    [true, true] => None,
                }
            }
            _ => None,
        };
        copy.parts.iter().find_map(recipe)?;
        let operands = code.function.operands_of(copy.inst);
        let [results, sources] = [0, 1].map(|index| code.physical(&operands[index]));
        let (results, sources) = (&results?.units, &sources?.units);
        let extras = (2..operands.len())
            .map(|index| NewOperand::copy(code.function, copy.inst, index))
            .collect();
        let mut group = Group {
            point: Point::before(code.function, copy.inst),
            stage: Stage::Copy,
            steps: SmallVec::new(),
            extras,
        };
        for ((part, &result), &source) in copy.parts.iter().zip(results).zip(sources) {
            let (result, source) = (encodings.number(result)?, encodings.number(source)?);
            if matches!(part, CopiedPart::Dead) {
                // Something may still spill it along with the other part.
                group
                    .extras
                    .push(self.register(result, OperandFlags::DEF | OperandFlags::IMPLICIT));
            } else {
                let recipe = recipe(part).unwrap_or(self.plain_copy());
                let source_flags = match part {
                    CopiedPart::Undefined => OperandFlags::UNDEF,
                    _ if operands.len() == 2 => operands[1].flags & OperandFlags::KILLED,
                    _ => OperandFlags::empty(),
                };
                group.steps.push(Step { recipe, result, source, source_flags });
            }
        }
        Some(group)
    }

    /// `COPY` must be gone by the time that the frame is laid out and pseudos are expanded.
    fn plain_copy(&self) -> Recipe {
        let real = self.setting.encodings.file.copy.filter(|_| self.setting.code.has_fixed_frame());
        Recipe {
            opcode: real.unwrap_or_else(|| crate::source::intern("COPY")),
            zero: None,
            zero_first: false,
        }
    }

    fn supply_zeros(&mut self, groups: &[Group]) -> Result<Vec<Supply>, Shortage> {
        let Setting { code, encodings, room, .. } = self.setting;
        let (Some(room), Some(opcode)) = (room, groups.iter().find_map(Group::zero)) else {
            return Ok(Vec::new());
        };
        let demands: Vec<Demand> = groups.iter().filter_map(Group::demand).collect();
        let fragile = std::cell::LazyCell::new(|| self.fragile_registers(groups));
        let can_spill =
            encodings.file.spill.and(encodings.file.reload).is_some() && !code.has_fixed_frame();
        let lendable = |point: Point| {
            if can_spill { encodings.all_registers() & !fragile[point.index()] } else { 0 }
        };
        let zeros = zeros::supply(code, room.clone(), &demands, lendable);
        let Some(supplies) = zeros.supplies.iter().copied().collect() else {
            let unmet = demands
                .iter()
                .zip(&zeros.supplies)
                .filter(|(_, supply)| supply.is_none() && can_spill);
            return Err(self.lenders(unmet.map(|(demand, _)| demand.point).collect()));
        };
        for hoisted in zeros.hoisted {
            let zero =
                NewInst::new(opcode, [self.register(hoisted.register, OperandFlags::DEF)], None);
            self.edits.push(Edit::Insert(hoisted.point.position(code.function), zero));
            let name = encodings.file.name(hoisted.register);
            self.edits
                .list
                .extend(hoisted.blocks.into_iter().map(|block| Edit::AddLiveIn(block, name)));
        }
        Ok(supplies)
    }

    /// By point: the registers that cannot be spilled around the conversions there. Those are the
    /// ones that hold fragile values once the conversions are done, and those that a copy writes.
    fn fragile_registers(&self, groups: &[Group]) -> Vec<Mask> {
        let mut masks = vec![0; Point::count(self.setting.code.function)];
        for gap in &self.plan.gaps {
            let (first, past) = (gap.points.start().index(), gap.until.index() + 1);
            let change = self.conversion(gap).map_or(first, |group| group.point.index());
            let fragile = match gap.vars.map(|var| self.solution.stable[var]) {
                [false, false] | [true, false] => change..past,
                [false, true] => first..change,
                [true, true] => continue,
            };
            let bit = self.number(gap.node).map_or(0, |number| 1 << number);
            masks[fragile].iter_mut().for_each(|mask| *mask |= bit);
        }
        for group in groups.iter().filter(|group| group.stage == Stage::Copy) {
            group.steps.iter().for_each(|step| masks[group.point.index()] |= 1 << step.result);
        }
        masks
    }

    /// For each of the points, which are in order: the value that is left alone longest after it.
    fn lenders(&self, points: Vec<Point>) -> Shortage {
        let mut best: Vec<Option<&Gap>> = vec![None; points.len()];
        for gap in self
            .plan
            .gaps
            .iter()
            .filter(|gap| matches!(self.setting.statuses[gap.node], Status::Free(_)))
        {
            let first = points.partition_point(|point| point < gap.points.start());
            for (_, best) in points[first..]
                .iter()
                .zip(&mut best[first..])
                .take_while(|(point, _)| **point < gap.until)
            {
                *best = Some(best.filter(|best| best.until >= gap.until).unwrap_or(gap));
            }
        }
        points.iter().zip(best).filter_map(|(point, gap)| Some((point.next, gap?.node))).collect()
    }

    fn write_group(&mut self, group: Group, supply: Option<Supply>) {
        let function = self.setting.code.function;
        let mut position = group.point.position(function);
        let origin =
            function.insts_of(group.point.block).next_back().map(|last| last.min(group.point.next));
        let mut insts: Vec<NewInst> = Vec::new();
        if let (Some(supply), Some(opcode)) = (supply.filter(|supply| supply.first), group.zero()) {
            insts.extend(supply.borrowed.then(|| self.transfer(supply.register, false)));
            insts.push(NewInst::new(
                opcode,
                [self.register(supply.register, OperandFlags::DEF)],
                None,
            ));
        }
        let last_reader = group.steps.iter().rposition(|step| step.recipe.zero.is_some());
        for (index, step) in group.steps.iter().enumerate() {
            let zero = supply.filter(|_| step.recipe.zero.is_some());
            insts.push(self.step(
                step,
                zero.map(|zero| (zero.register, zero.last && last_reader == Some(index))),
            ));
        }
        insts.iter_mut().for_each(|inst| inst.origin = origin);
        let replacement = if group.stage == Stage::Copy { insts.pop() } else { None };
        self.edits.list.extend(insts.into_iter().map(|inst| Edit::Insert(position, inst)));
        if let Some(mut inst) = replacement {
            inst.operands.extend(group.extras);
            self.edits.push(Edit::Replace(group.point.next, inst));
            position = Position::After(group.point.next);
        }
        if let Some(supply) = supply.filter(|supply| supply.borrowed) {
            let reload = NewInst { origin, ..self.transfer(supply.register, true) };
            self.edits.push(Edit::Insert(position, reload));
        }
    }

    /// `zero` is a register, and whether this is its last use.
    fn step(&self, step: &Step, zero: Option<(u32, bool)>) -> NewInst {
        let read = |(number, kills): (u32, bool)| {
            self.register(number, if kills { OperandFlags::KILLED } else { OperandFlags::empty() })
        };
        let mut operands = vec![
            self.register(step.result, OperandFlags::DEF),
            self.register(step.source, step.source_flags),
        ];
        if let Some(zero) = zero {
            operands.insert(if step.recipe.zero_first { 1 } else { 2 }, read(zero));
        }
        NewInst::new(step.recipe.opcode, operands, None)
    }

    /// A spill or a reload of a register, through the one slot that all borrowing shares.
    fn transfer(&mut self, number: u32, reload: bool) -> NewInst {
        let Setting { code, encodings, .. } = self.setting;
        let slot = *self.slot.get_or_insert_with(|| {
            self.edits.new_spill_slot(code.function, encodings.bytes.into())
        });
        let opcode = if reload { encodings.file.reload } else { encodings.file.spill }
            .expect("it could be borrowed");
        let value =
            self.register(number, if reload { OperandFlags::DEF } else { OperandFlags::KILLED });
        NewInst::new(opcode, code.model.opcode(opcode).slot_access(value, slot), None)
    }

    fn change_form(&mut self, Choice { inst, forms, vars }: &Choice) {
        let code = self.setting.code;
        let stable = vars
            .iter()
            .enumerate()
            .map(|(bit, &var)| usize::from(self.solution.stable[var]) << bit)
            .sum::<usize>();
        let Some(form) = forms.by_stable_operands[stable].as_ref().filter(|_| stable != 0) else {
            return;
        };
        let count = code.function.operands_of(*inst).len();
        if form.opcode.is_none() && code.is_in_place(*inst) {
            return self.edits.push(Edit::Remove(*inst));
        }
        let order = form.operands.iter().copied().chain(form.operands.len()..count);
        let operands = order.map(|index| NewOperand::copy(code.function, *inst, index));
        let new = NewInst::new(form.opcode.unwrap_or(self.plain_copy().opcode), operands, *inst);
        let Inst { flags, traits, .. } = code.function.insts[*inst];
        self.edits.push(Edit::Replace(*inst, NewInst { flags, traits, ..new }));
    }

    fn register(&self, number: u32, flags: OperandFlags) -> NewOperand {
        NewOperand {
            flags,
            ..NewOperand::read(NewOperandKind::Physical(self.setting.encodings.file.name(number)))
        }
    }
}
