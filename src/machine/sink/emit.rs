//! Turns a new layout into edits.

use std::collections::BTreeMap;

use index_vec::{IndexVec, index_vec};
use itertools::Itertools;

use super::fall_through;
use super::layout::{Layout, branches, extent, is_phi};
use super::sites::Site;
use super::ssa::Mention;
use crate::ir::*;

/// The block that splits each edge.
type Splits = BTreeMap<(BlockId, BlockId), BlockId>;

pub fn emit(layout: &Layout, coalesced: &[InstId]) -> Edits {
    let function = layout.code.function;
    let moved = function.insts.indices().filter(|&inst| layout.has_moved(inst));
    let moved = moved.sorted_by_key(|&inst| layout.places[inst]).collect_vec();
    let (mut edits, mut splits) = (Edits::default(), Splits::new());
    for &inst in &moved {
        let place = layout.places[inst];
        let position = match place.site {
            Site::Block(block) if place.before == extent(layout.code, block).end => {
                Position::End(block)
            }
            Site::Block(_) => Position::Before(place.before),
            Site::Edge(after, successor) => {
                Position::Start(*splits.entry((after, successor)).or_insert_with(|| {
                    let live_ins = function.blocks[successor].live_ins.clone();
                    edits.new_block(function, NewBlock { after, successor, live_ins })
                }))
            }
        };
        edits.push(Edit::Move(inst, position));
    }
    edits.list.extend(coalesced.iter().map(|&copy| Edit::Remove(copy)));
    link_blocks(layout, &splits, &mut edits);
    update_uses(layout, &moved, coalesced, &mut edits);
    edits
}

/// A new block follows the source of its edge, so that one can no longer fall through.
fn link_blocks(layout: &Layout, splits: &Splits, edits: &mut Edits) {
    let (code, function) = (layout.code, layout.code.function);
    let Some(jump) = layout.sinking.jump else { return };
    let name = |block| NewOperand::read(NewOperandKind::Block(block));
    let jump = |from, to| Edit::Insert(Position::End(from), NewInst::new(jump, [name(to)], None));
    let mut retarget = |inst, edge: &dyn Fn(BlockId) -> (BlockId, BlockId)| {
        for (index, operand) in function.operands_of(inst).iter().enumerate() {
            if let OperandKind::Block(block) = operand.kind
                && let Some(&new) = splits.get(&edge(block))
            {
                edits.push(Edit::SetOperand(inst, index, name(new)));
            }
        }
    };
    let sources = splits.keys().map(|&(from, _)| from).dedup();
    for from in sources.clone() {
        branches(code, from).for_each(|branch| retarget(branch, &|to| (from, to)));
    }
    for to in splits.keys().map(|&(_, to)| to).unique() {
        function
            .insts_of(to)
            .filter(|&inst| is_phi(code, inst))
            .for_each(|phi| retarget(phi, &|from| (from, to)));
    }
    for from in sources {
        edits.list.extend(
            fall_through(code, from).map(|to| jump(from, *splits.get(&(from, to)).unwrap_or(&to))),
        );
    }
    for (&(from, old), &new) in splits {
        edits.list.extend([Edit::Redirect { from, old, new }, jump(new, old)]);
    }
}

/// Renames coalesced registers, drops kill flags that may now be wrong, and takes its value from
/// debug information that a definition has passed.
fn update_uses(layout: &Layout, moved: &[InstId], coalesced: &[InstId], edits: &mut Edits) {
    let ssa = layout.ssa;
    // For each register that is affected: whether it may now live longer.
    let mut affected: IndexVec<VReg, Option<bool>> =
        index_vec![None; layout.code.function.vregs.len()];
    moved.iter().flat_map(|&inst| ssa.results(inst)).for_each(|vreg| affected[vreg] = Some(false));
    let inputs = moved.iter().chain(coalesced).flat_map(|&inst| ssa.inputs(inst));
    inputs.for_each(|vreg| affected[ssa.name(vreg)] = Some(true));

    for (vreg, lives_longer) in
        affected.iter_enumerated().filter_map(|(vreg, &it)| Some((vreg, it?)))
    {
        let def = ssa.def(vreg).map(|def| def.inst).filter(|&inst| layout.has_moved(inst));
        for mention @ Mention { inst, index } in ssa.all_uses(vreg) {
            let old = NewOperand::copy(layout.code.function, inst, index);
            let mut new = NewOperand { kind: NewOperandKind::Virtual(vreg), ..old.clone() };
            if lives_longer {
                new.flags.remove(OperandFlags::KILLED);
            }
            if layout.code.is_debug(inst)
                && def.is_some_and(|def| !layout.reaches(layout.places[def], mention))
            {
                new = NewOperand::read(NewOperandKind::Undefined);
            }
            if new != old {
                edits.push(Edit::SetOperand(inst, index, new));
            }
        }
    }
}
