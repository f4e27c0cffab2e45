//! Which instructions run under the same control registers, such as a lane mask or a float mode.
//!
//! A state is named after the last write of any such register, or after the block where paths with
//! different states meet. If a definition and a use that it dominates have one state, then no write
//! runs between them, by the argument that justifies SSA form. Calls and unknown opcodes count as
//! writes.

use index_vec::{IndexVec, index_vec};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::forms::Forms;
use crate::float::{DenormalMode, Denormals, Env};
use crate::ir::{BlockId, Cfg, Function, Inst, InstId, OperandKind};
use crate::source::Symbol;

/// Each round settles one more level of loops. After these, every block has a state of its own.
const ROUNDS: usize = 12;

pub struct States {
    /// The state in which each instruction runs. It is never 0.
    pub at: IndexVec<InstId, u32>,
    /// Whether the rounding direction may have been changed before the instruction.
    pub rounds_otherwise: IndexVec<InstId, bool>,
    /// The function's environment, given its properties and its writes.
    pub env: Env,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Write {
    Nothing,
    State,
    Denormals,
    Rounding,
}

impl States {
    pub fn new(function: &Function, forms: &Forms, cfg: &Cfg, order: &[BlockId]) -> States {
        let mut barriers = FxHashMap::default();
        let writes = function.insts.iter_enumerated().map(|(id, &Inst { opcode, .. })| {
            let is_barrier = *barriers.entry(opcode).or_insert_with(|| forms.is_barrier(opcode));
            write(function, id, forms).max(if is_barrier { Write::State } else { Write::Nothing })
        });
        let writes: IndexVec<InstId, Write> = writes.collect();
        let mut states = States {
            at: index_vec![1; writes.len()],
            rounds_otherwise: index_vec![false; writes.len()],
            env: environment(function, forms, writes.iter().any(|&it| it >= Write::Denormals)),
        };
        let entries = entry_states(function, &writes, cfg, order);
        let changed = after_rounding_changes(function, &writes, cfg);
        for &block in order {
            let (mut state, mut rounds_otherwise) = (entries[block], changed[block]);
            for inst in function.insts_of(block) {
                (states.at[inst], states.rounds_otherwise[inst]) = (state, rounds_otherwise);
                if writes[inst] != Write::Nothing {
                    state = state_after(inst);
                    rounds_otherwise |= writes[inst] == Write::Rounding;
                }
            }
        }
        states
    }
}

fn state_after(inst: InstId) -> u32 {
    inst.raw() + 1
}

fn write(function: &Function, inst: InstId, forms: &Forms) -> Write {
    let opcode = function.insts[inst].opcode;
    let by_operand = function.operands_of(inst).iter().map(|operand| match operand.kind {
        OperandKind::RegisterMask(_) => Write::State,
        OperandKind::Physical(register) if operand.is_def() => {
            match forms.controls.iter().find(|control| control.registers.contains(&register)) {
                None => Write::Nothing,
                Some(control) if !control.rounds => Write::State,
                Some(control) if control.rounding_kept_by.contains(&opcode) => Write::Denormals,
                Some(_) => Write::Rounding,
            }
        }
        _ => Write::Nothing,
    });
    by_operand.max().unwrap_or(Write::Nothing)
}

/// Starts from the hope that a loop changes nothing, and gives a block its own state when that fails.
fn entry_states(
    function: &Function,
    writes: &IndexVec<InstId, Write>,
    cfg: &Cfg,
    order: &[BlockId],
) -> IndexVec<BlockId, u32> {
    let own = |block: BlockId| writes.len() as u32 + 1 + block.raw();
    let last_write = |block| function.insts_of(block).rfind(|&inst| writes[inst] != Write::Nothing);
    let exits: IndexVec<BlockId, _> =
        function.blocks.indices().map(|block| last_write(block).map(state_after)).collect();
    let mut entries = index_vec![0; function.blocks.len()];
    entries[order[0]] = own(order[0]);
    for _ in 0..ROUNDS {
        let mut changed = false;
        for &block in order {
            let visited = cfg.predecessors(block).iter().filter(|&&from| entries[from] != 0);
            let met = visited.map(|&from| exits[from].unwrap_or(entries[from])).all_equal_value();
            let state = met.ok().filter(|_| entries[block] != own(block)).unwrap_or(own(block));
            changed |= std::mem::replace(&mut entries[block], state) != state;
        }
        if !changed {
            return entries;
        }
    }
    function.blocks.indices().map(own).collect()
}

/// The blocks that can be entered after a write that may change the rounding direction.
fn after_rounding_changes(
    function: &Function,
    writes: &IndexVec<InstId, Write>,
    cfg: &Cfg,
) -> IndexVec<BlockId, bool> {
    let mut reached = index_vec![false; function.blocks.len()];
    let changes = writes.iter_enumerated().filter(|&(_, &write)| write == Write::Rounding);
    let mut pending = changes.map(|(inst, _)| function.insts[inst].block).dedup().collect_vec();
    while let Some(block) = pending.pop() {
        let successors = cfg.successors(block).iter();
        pending.extend(successors.filter(|&&next| !std::mem::replace(&mut reached[next], true)));
    }
    reached
}

fn environment(function: &Function, forms: &Forms, writes_denormals: bool) -> Env {
    let refine = |stated: &mut Denormals, keys: &[Symbol]| {
        for (mode, &key) in [&mut stated.output, &mut stated.input].into_iter().zip(keys) {
            let flushes = function.machine.property(key).is_some_and(|it| it.as_str() == "false");
            if flushes && *mode == DenormalMode::Ieee {
                *mode = DenormalMode::PreserveSign;
            }
        }
    };
    let mut env = function.env;
    for control in &forms.controls {
        refine(&mut env.f32_denormals, &control.f32_denormals);
        refine(&mut env.other_denormals, &control.other_denormals);
    }
    if writes_denormals {
        let dynamic = Denormals { output: DenormalMode::Dynamic, input: DenormalMode::Dynamic };
        (env.f32_denormals, env.other_denormals) = (dynamic, dynamic);
    }
    env
}
