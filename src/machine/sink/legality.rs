//! Runs the `sink` checks on a move.

use super::layout::{Layout, Place, branches, each};
use super::sites::Site;
use super::ssa::{Mention, virtual_register};
use crate::ir::{Access, CycleId, InstId, Operand, OperandFlags};
use crate::lang::{Check, Query, SinkQuery, Value};
use crate::machine::motion::Effects;
use crate::machine::{Code, Finding, Match, Observer, Subject};
use crate::source::{Span, Symbol, intern};

/// Kinds of subject that [`crate::machine::Scope`] leaves free.
const PLACE: u32 = 3;
const CYCLE: u32 = 4;

/// An instruction, and the place that it has gone to or might.
pub struct Move<'a> {
    pub layout: &'a Layout<'a>,
    pub inst: InstId,
    pub to: Place,
}

impl Move<'_> {
    fn subjects(&self) -> [Value; 3] {
        let from = self.layout.code.function.insts[self.inst].block;
        [Subject::Inst(self.inst).into(), Subject::Block(from).into(), Value::Subject(PLACE)]
    }

    /// Whether none of the checks objects, not even with a warning.
    pub fn passes(&self, checks: &[Check]) -> bool {
        let subjects = self.subjects();
        checks.iter().all(|check| Match::of(check, self, &subjects).is_none())
    }

    /// They stand at the instruction's old place.
    pub fn findings(&self) -> Vec<Finding> {
        let (subjects, checks) = (self.subjects(), self.layout.sinking.checks.iter().flatten());
        checks.filter_map(|check| Some(Match::of(check, self, &subjects)?.finding(check))).collect()
    }

    fn inst(&self, value: &Value) -> Option<InstId> {
        if let Subject::Inst(inst) = Subject::of(value)? { Some(inst) } else { None }
    }

    fn operand(&self, value: &Value) -> Option<&Operand> {
        let Subject::Operand(index) = Subject::of(value)? else { return None };
        Some(&self.layout.code.function.operands[index])
    }

    fn mention(&self, value: &Value) -> Option<Mention> {
        let Subject::Operand(index) = Subject::of(value)? else { return None };
        let inst = self.layout.scope.inst_of(index);
        Some(Mention { inst, index: index - self.layout.code.operand_range(inst).start })
    }

    fn place(&self, value: &Value) -> Option<Place> {
        (*value == Value::Subject(PLACE)).then_some(self.to)
    }

    /// That of a place, a block or an instruction.
    fn site(&self, value: &Value) -> Option<Site> {
        match Subject::of(value) {
            Some(Subject::Block(block)) => Some(Site::Block(block)),
            Some(Subject::Inst(inst)) => Some(self.layout.places[inst].site),
            _ => Some(self.place(value)?.site),
        }
    }

    fn cycle(&self, value: &Value) -> Option<CycleId> {
        let &Value::Subject(number) = value else { return None };
        (number % Subject::KINDS == CYCLE).then(|| CycleId::from_raw(number / Subject::KINDS))
    }

    fn about_instructions(&self, query: SinkQuery, arguments: &[Value]) -> Option<Value> {
        use SinkQuery::*;

        let Layout { code, ssa, .. } = *self.layout;
        Some(match (query, arguments) {
            (IsKnown, [inst]) => {
                Value::Bool(!code.effects(self.inst(inst)?).contains(Effects::UNKNOWN))
            }
            (Memory, [inst]) => Value::List(
                code.function
                    .memory_of(self.inst(inst)?)
                    .iter()
                    .map(|it| words(it.access))
                    .collect(),
            ),
            (IsVirtual, [operand]) => {
                Value::Bool(virtual_register(self.operand(operand)?).is_some())
            }
            (IsDead, [operand]) => {
                Value::Bool(self.operand(operand)?.flags.contains(OperandFlags::DEAD))
            }
            (IsWritten, [operand]) => {
                Value::Bool(self.layout.is_written(code.physical(self.operand(operand)?)?))
            }
            (Definition, [operand]) => {
                Subject::Inst(ssa.def(virtual_register(self.operand(operand)?)?)?.inst).into()
            }
            (ResultUses, [inst]) => {
                let operand = |it: Mention| {
                    Subject::Operand(code.operand_range(it.inst).start + it.index).into()
                };
                Value::List(ssa.result_uses(self.inst(inst)?).map(operand).collect())
            }
            (Matches, [Value::Text(name), Value::List(patterns)]) => {
                Value::Bool(code.model.is_in(&code.model.opcode(*name), patterns))
            }
            _ => return None,
        })
    }

    fn about_places(&self, query: SinkQuery, arguments: &[Value]) -> Option<Value> {
        use SinkQuery::*;

        let (layout, code, sites) = (self.layout, self.layout.code, self.layout.sites);
        Some(match (query, arguments) {
            (Reaches, [to, used]) => {
                Value::Bool(layout.reaches(self.place(to)?, self.mention(used)?))
            }
            (IsLive, [operand, to]) => {
                Value::Bool(layout.is_live(code.physical(self.operand(operand)?)?, self.place(to)?))
            }
            (IsAhead, [inst, to]) => {
                let (place, to) = (layout.places[self.inst(inst)?], self.place(to)?);
                Value::Bool(place.site == to.site && place < to)
            }
            (Prologue, [to]) => match self.site(to)? {
                Site::Block(block) => {
                    list(each(layout.prologue(block)).filter(|&inst| !code.is_debug(inst)))
                }
                Site::Edge(..) => list([]),
            },
            (EdgeBranches, [to]) => match self.site(to)? {
                Site::Block(_) => list([]),
                Site::Edge(from, _) => list(branches(code, from)),
            },
            (IsJoin, [to]) => Value::Bool(
                matches!(self.site(to)?, Site::Block(block) if sites.cfg.predecessors(block).len() > 1),
            ),
            (StoreFollows, [inst]) => Value::Bool(layout.stores().follow(code, self.inst(inst)?)),
            (StoreBetween, [inst, to]) => {
                Value::Bool(layout.stores().intervene(code, self.inst(inst)?, self.place(to)?))
            }
            (PassesUnknown, [inst, to]) => {
                let (inst, unknowns) = (self.inst(inst)?, layout.unknowns());
                Value::Bool(
                    unknowns.follow(code, inst) || unknowns.intervene(code, inst, self.place(to)?),
                )
            }
            _ => return None,
        })
    }

    fn about_cycles(&self, query: SinkQuery, arguments: &[Value]) -> Option<Value> {
        use SinkQuery::*;

        let sites = self.layout.sites;
        let subject = |cycle: CycleId| Value::Subject(cycle.raw() * Subject::KINDS + CYCLE);
        Some(match (query, arguments) {
            (Cycle, [at]) => subject(sites.cycles_of(self.site(at)?).next()?),
            (CyclesLeft, [from, to]) => {
                let to = self.site(to)?;
                let left = sites
                    .cycles_of(self.site(from)?)
                    .take_while(|&cycle| !sites.contains(cycle, to));
                Value::List(left.map(subject).collect())
            }
            (Contains, [cycle, at]) => {
                Value::Bool(sites.contains(self.cycle(cycle)?, self.site(at)?))
            }
            (IsReducible, [cycle]) => Value::Bool(sites.cycles.all[self.cycle(cycle)?].reducible),
            (Exits, [cycle]) => list(self.layout.exits(self.cycle(cycle)?).iter().copied()),
            _ => return None,
        })
    }
}

fn list(insts: impl IntoIterator<Item = InstId>) -> Value {
    Value::List(insts.into_iter().map(|inst| Subject::Inst(inst).into()).collect())
}

/// `["load", "invariant"]` and the like.
fn words(access: Access) -> Value {
    Value::List(
        access.iter_names().map(|(name, _)| Value::Text(intern(&name.to_lowercase()))).collect(),
    )
}

impl Observer for Move<'_> {
    fn code(&self) -> &Code<'_> {
        self.layout.code
    }

    fn query(&self, query: Query, arguments: &[Value]) -> Option<Value> {
        match (query, arguments) {
            (Query::Sink(query), _) => (self.about_instructions(query, arguments))
                .or_else(|| self.about_places(query, arguments))
                .or_else(|| self.about_cycles(query, arguments)),
            (Query::Users, [inst]) => {
                Some(list(self.layout.ssa.result_uses(self.inst(inst)?).map(|it| it.inst)))
            }
            _ => self.layout.scope.query(query, arguments),
        }
    }

    fn field(&self, subject: &Value, name: Symbol) -> Option<Value> {
        self.layout.scope.field(subject, name)
    }

    fn describe(&self, subject: &Value) -> Option<String> {
        let block = |block| self.layout.scope.describe(&Subject::Block(block).into());
        match self.place(subject).map(|place| place.site) {
            Some(Site::Block(to)) => block(to),
            Some(Site::Edge(from, to)) => {
                Some(format!("the edge from {} to {}", block(from)?, block(to)?))
            }
            None => self.layout.scope.describe(subject),
        }
    }

    fn span(&self, subject: &Value) -> Option<Span> {
        self.layout.scope.span(subject)
    }
}
