//! Mends what the other edits leave behind: idle carriers, stale kill flags and debug uses.

use index_vec::{IndexVec, index_vec};
use rustc_hash::FxHashSet;

use crate::combine::lift::{register, result_and_rest};
use crate::ir::{
    Edit, Edits, Function, InstId, NewOperand, NewOperandKind, Operand, OperandFlags, VReg,
};

#[derive(Clone, Copy, Default)]
struct Usage {
    /// How many operands read it now, debug information aside.
    reads: u32,
    lost_a_read: bool,
    gained_a_read: bool,
    removed: bool,
}

/// What the edits so far do to each register and instruction.
struct Ledger<'a> {
    function: &'a Function,
    usage: IndexVec<VReg, Usage>,
    rewritten: IndexVec<InstId, bool>,
    set_operands: FxHashSet<(InstId, usize)>,
}

/// `carriers` only put a value in a register, and each follows those that it reads. `source` gives
/// the register that another is a copy of. A carrier that was idle in the input stays, unless what
/// it copies is gone.
pub fn tidy(
    function: &Function,
    edits: &mut Edits,
    carriers: impl DoubleEndedIterator<Item = InstId>,
    source: impl Fn(VReg) -> VReg,
) {
    let fragile = OperandFlags::DEBUG | OperandFlags::KILLED | OperandFlags::DEAD;
    let mut carriers = carriers.rev().peekable();
    if carriers.peek().is_none() && !function.operands.iter().any(|o| o.flags.intersects(fragile)) {
        return;
    }
    let mut ledger = Ledger::new(function);
    edits.list.iter().for_each(|edit| ledger.record(edit));
    for inst in carriers {
        let (vreg, _) = result_and_rest(function, inst).expect("a carrier defines a register");
        let usage = ledger.usage[vreg];
        if usage.reads == 0 && (usage.lost_a_read || ledger.usage[source(vreg)].removed) {
            ledger.record(&Edit::Remove(inst));
            edits.push(Edit::Remove(inst));
        }
    }
    for inst in function.insts.indices().filter(|&inst| !ledger.rewritten[inst]) {
        for index in 0..function.operands_of(inst).len() {
            edits
                .list
                .extend(ledger.mend(inst, index).map(|new| Edit::SetOperand(inst, index, new)));
        }
    }
}

impl<'a> Ledger<'a> {
    fn new(function: &'a Function) -> Self {
        let mut usage = index_vec![Usage::default(); function.vregs.len()];
        function.operands.iter().filter_map(read).for_each(|vreg| usage[vreg].reads += 1);
        let rewritten = index_vec![false; function.insts.len()];
        Ledger { function, usage, rewritten, set_operands: FxHashSet::default() }
    }

    fn record(&mut self, edit: &Edit) {
        let function = self.function;
        if let Edit::Replace(inst, _) | Edit::Remove(inst) = *edit {
            self.rewritten[inst] = true;
            function.operands_of(inst).iter().for_each(|operand| self.lose(operand));
        }
        match edit {
            Edit::Insert(_, new) | Edit::Replace(_, new) => {
                new.operands[1..].iter().for_each(|o| self.gain(o))
            }
            Edit::Remove(inst) => {
                result_and_rest(function, *inst)
                    .into_iter()
                    .for_each(|(vreg, _)| self.usage[vreg].removed = true);
            }
            Edit::SetOperand(inst, index, new) => {
                self.set_operands.insert((*inst, *index));
                self.lose(&function.operands_of(*inst)[*index]);
                self.gain(new);
            }
            _ => {}
        }
    }

    fn lose(&mut self, operand: &Operand) {
        if let Some(vreg) = read(operand) {
            self.usage[vreg].reads -= 1;
            self.usage[vreg].lost_a_read = true;
        }
    }

    fn gain(&mut self, operand: &NewOperand) {
        if let NewOperandKind::Virtual(vreg) = operand.kind
            && let Some(usage) = self.usage.get_mut(vreg)
        {
            usage.reads += 1;
            usage.gained_a_read = true;
        }
    }

    /// What an operand that no edit has touched must become, if it is no longer true.
    fn mend(&self, inst: InstId, index: usize) -> Option<NewOperand> {
        let operand = &self.function.operands_of(inst)[index];
        let usage = self.usage[register(operand)?];
        let last_use = OperandFlags::KILLED | OperandFlags::DEAD;
        let mut new = NewOperand::copy(self.function, inst, index);
        if usage.removed && operand.flags.contains(OperandFlags::DEBUG) {
            new.kind = NewOperandKind::Undefined;
        } else if usage.gained_a_read && operand.flags.intersects(last_use) {
            new.flags.remove(last_use);
        } else {
            return None;
        }
        (!self.set_operands.contains(&(inst, index))).then_some(new)
    }
}

fn read(operand: &Operand) -> Option<VReg> {
    register(operand).filter(|_| !operand.flags.intersects(OperandFlags::DEF | OperandFlags::DEBUG))
}
