//! A graph that is being rewritten, with the users of each value.

use index_vec::IndexVec;
use itertools::Itertools;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::matching::Match;
use crate::float::Flags;
use crate::ir::{BlockId, Constant, Def, Graph, OpId, Setting, Type, Value, ValueId};
use crate::lang::{Pattern, PatternKind};

/// A change to a value with more users than this waits for the next sweep to be noticed by them.
const FEW_USERS: usize = 16;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum User {
    Value(ValueId),
    Root(usize),
}

#[derive(Clone, Default)]
struct Record {
    uses: u32,
    /// May also list former users, and some twice.
    users: Vec<User>,
    /// The step that last defined the value, or 0.
    stamp: usize,
}

type Key = (OpId, SmallVec<[ValueId; 4]>, Type, Setting, BlockId);

pub struct Values {
    pub graph: Graph,
    /// The number of the step that is being taken.
    pub now: usize,
    records: IndexVec<ValueId, Record>,
    input_size: usize,
    /// An entry is stale if its value has changed since.
    computations: FxHashMap<Key, ValueId>,
    constants: FxHashMap<(Type, Constant), ValueId>,
    /// The instructions that this step has defined or given other operands.
    changed: Vec<ValueId>,
}

impl Values {
    pub fn new(graph: Graph) -> Values {
        let (records, input_size) =
            (graph.values.iter().map(|_| Record::default()).collect(), graph.values.len());
        let (computations, constants, changed) = Default::default();
        let mut values =
            Values { graph, now: 0, records, input_size, computations, constants, changed };
        for id in values.graph.values.indices() {
            values.retain_operands(id);
            values.computations.extend(values.key(id).map(|key| (key, id)));
            if let Value { def: Def::Constant(constant), ty, .. } = &values.graph.values[id] {
                values.constants.insert((*ty, constant.clone()), id);
            }
        }
        (0..values.graph.roots.len())
            .for_each(|root| values.retain(values.graph.roots[root].value, User::Root(root)));
        values
    }

    pub fn instructions(&self) -> impl DoubleEndedIterator<Item = ValueId> {
        self.graph
            .values
            .indices()
            .filter(|&id| matches!(self.graph.values[id].def, Def::Apply(..)))
    }

    pub fn uses(&self, id: ValueId) -> u32 {
        self.records[id].uses
    }

    pub fn stamp(&self, id: ValueId) -> usize {
        self.records[id].stamp
    }

    /// Each instruction that reads the value, and nothing for each read from outside the graph.
    pub fn users(&self, id: ValueId) -> impl Iterator<Item = Option<ValueId>> + use<> {
        self.readers(id)
            .into_iter()
            .map(|user| if let User::Value(user) = user { Some(user) } else { None })
    }

    fn readers(&self, id: ValueId) -> Vec<User> {
        let reads = |user: &User| match *user {
            User::Value(user) => self.graph.values[user].def.operands().contains(&id),
            User::Root(root) => self.graph.roots[root].value == id,
        };
        self.records[id].users.iter().copied().filter(reads).sorted().dedup().collect()
    }

    fn key(&self, id: ValueId) -> Option<Key> {
        let Value { def: Def::Apply(op, operands), ty, setting, place, .. } =
            &self.graph.values[id]
        else {
            return None;
        };
        Some((*op, operands.clone(), *ty, *setting, place.block))
    }

    fn retain(&mut self, id: ValueId, user: User) {
        if self.records[id].users.len() > 2 * self.uses(id) as usize + FEW_USERS {
            self.records[id].users = self.readers(id);
        }
        self.records[id].uses += 1;
        self.records[id].users.push(user);
    }

    fn retain_operands(&mut self, id: ValueId) {
        let operands: SmallVec<[_; 4]> = self.graph.values[id].def.operands().collect();
        operands.into_iter().for_each(|operand| self.retain(operand, User::Value(id)));
    }

    /// Gives a value another definition, and removes the instructions that only the old one read.
    fn redefine(&mut self, id: ValueId, def: Def) {
        let mut released =
            std::mem::replace(&mut self.graph.values[id].def, def).operands().collect_vec();
        self.retain_operands(id);
        self.records[id].stamp = self.now;
        self.changed.push(id);
        while let Some(operand) = released.pop() {
            self.records[operand].uses -= 1;
            if self.uses(operand) == 0 && matches!(self.graph.values[operand].def, Def::Apply(..)) {
                released.extend(
                    std::mem::replace(&mut self.graph.values[operand].def, Def::Dead).operands(),
                );
            }
        }
    }

    fn add(&mut self, value: Value) -> ValueId {
        self.records.push(Record { stamp: self.now, ..Record::default() });
        let id = self.graph.values.push(value);
        self.retain_operands(id);
        self.changed.push(id);
        id
    }

    /// Makes the users of `old` read `new`.
    fn forward(&mut self, old: ValueId, new: ValueId) {
        for user in self.readers(old) {
            match user {
                User::Root(root) => self.graph.roots[root].value = new,
                User::Value(user) => {
                    redirect(
                        &mut self.graph.values[user].def,
                        |id| if id == old { new } else { id },
                    );
                    self.changed.push(user);
                }
            }
            self.records[new].users.push(user);
        }
        self.records[new].uses += std::mem::take(&mut self.records[old].uses);
        self.redefine(old, Def::Dead);
    }

    /// Merges each changed instruction with its equal. Returns the instructions worth trying again:
    /// those that changed, and up to `reach` levels of their users, the innermost last.
    pub fn settle(&mut self, reach: usize) -> Vec<ValueId> {
        let mut next = 0;
        while let Some(&id) = self.changed.get(next) {
            next += 1;
            let Some(key) = self.key(id) else { continue };
            let twin = self
                .computations
                .get(&key)
                .copied()
                .filter(|&twin| twin != id && self.key(twin).as_ref() == Some(&key));
            let mut kept = id;
            if let Some(twin) = twin {
                let lost;
                (kept, lost) = if self.graph.values[twin].place <= self.graph.values[id].place {
                    (twin, id)
                } else {
                    (id, twin)
                };
                self.graph.values[kept].flags =
                    self.graph.values[kept].flags & self.graph.values[lost].flags;
                self.forward(lost, kept);
            }
            self.computations.insert(key, kept);
        }
        let mut level = std::mem::take(&mut self.changed);
        let mut again = level.clone();
        for _ in 1..reach {
            level = level
                .iter()
                .filter(|&&id| self.uses(id) as usize <= FEW_USERS)
                .flat_map(|&id| self.users(id).flatten())
                .unique()
                .collect();
            again.extend(&level);
        }
        again.into_iter().unique().collect_vec().into_iter().rev().collect()
    }

    /// The graph, with the new values that are still read, each after its operands.
    pub fn finish(mut self) -> Graph {
        let mut new = self
            .graph
            .values
            .split_off(ValueId::new(self.input_size))
            .into_iter()
            .map(Some)
            .collect_vec();
        let mut numbers = FxHashMap::default();
        let operands = self.graph.values.iter().flat_map(|value| value.def.operands());
        let mut pending = operands
            .chain(self.graph.roots.iter().map(|root| root.value))
            .map(|id| (id, false))
            .collect_vec();
        pending.reverse();
        while let Some((id, operands_done)) = pending.pop() {
            let Some(slot) = id.index().checked_sub(self.input_size).map(|index| &mut new[index])
            else {
                continue;
            };
            if let Some(value) = slot.take_if(|_| operands_done) {
                numbers.insert(id, self.graph.values.push(value));
            } else if let Some(value) = slot {
                pending.push((id, true));
                pending.extend(value.def.operands().map(|operand| (operand, false)));
            }
        }
        let renumber = |id| numbers.get(&id).copied().unwrap_or(id);
        self.graph.values.iter_mut().for_each(|value| redirect(&mut value.def, renumber));
        self.graph.roots.iter_mut().for_each(|root| root.value = renumber(root.value));
        self.graph
    }
}

fn redirect(def: &mut Def, to: impl Fn(ValueId) -> ValueId) {
    match def {
        Def::Apply(_, operands) => operands.iter_mut().for_each(|operand| *operand = to(*operand)),
        Def::Phi(_, inputs) => inputs.iter_mut().for_each(|input| input.value = to(input.value)),
        _ => {}
    }
}

/// Builds one result of a rule, just ahead of the instruction that it replaces.
pub struct Builder<'a, 'm> {
    pub values: &'a mut Values,
    pub found: &'m Match,
    pub constants: &'a mut std::slice::Iter<'m, Constant>,
    pub inherited: Flags,
    pub old: ValueId,
}

impl Builder<'_, '_> {
    pub fn replace(&mut self, pattern: &Pattern) {
        if let Some(value) = self.instruction(pattern) {
            let old = &mut self.values.graph.values[self.old];
            (old.flags, old.setting) = (value.flags, value.setting);
            self.values.redefine(self.old, value.def);
        } else {
            let new = self.build(pattern);
            self.values.forward(self.old, new);
        }
    }

    fn value(&self, def: Def, ty: Type, flags: Flags) -> Value {
        let old = &self.values.graph.values[self.old];
        let class = old.setting.class.filter(|_| ty == old.ty);
        let accuracy = old.setting.accuracy.filter(|_| def.op() == old.def.op());
        Value {
            def,
            ty,
            flags,
            place: old.place.before(),
            setting: Setting { class, accuracy, ..old.setting },
        }
    }

    fn instruction(&mut self, pattern: &Pattern) -> Option<Value> {
        let application = pattern.application()?;
        let operands = application.operands.iter().map(|operand| self.build(operand)).collect();
        Some(self.value(
            Def::Apply(application.op, operands),
            self.found.ty(pattern.shape),
            application.flags | self.inherited,
        ))
    }

    fn build(&mut self, pattern: &Pattern) -> ValueId {
        let value = match pattern.kind {
            PatternKind::Variable(variable, _) if self.found.value(variable) != self.old => {
                return self.found.value(variable);
            }
            // The replaced instruction lives on in a copy.
            PatternKind::Variable(..) => {
                let old = &self.values.graph.values[self.old];
                self.value(old.def.clone(), old.ty, old.flags)
            }
            _ => match self.instruction(pattern) {
                Some(value) => value,
                None => return self.constant(self.found.ty(pattern.shape)),
            },
        };
        self.values.add(value)
    }

    fn constant(&mut self, ty: Type) -> ValueId {
        let key = (ty, self.constants.next().expect("the match holds every constant").clone());
        if let Some(&id) = self.values.constants.get(&key) {
            return id;
        }
        let value = self.value(Def::Constant(key.1.clone()), ty, Flags::empty());
        let id = self.values.add(Value { setting: Setting::default(), ..value });
        self.values.constants.insert(key, id);
        id
    }
}
