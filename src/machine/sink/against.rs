//! Checks that one function is another with instructions sunk, edges split and copies coalesced.
//!
//! Once the instructions are matched, those that stayed in their blocks must have kept their order,
//! each block must branch as it did, and the `sink` checks must pass for each that moved. This
//! shares the checks with the search, but none of its choices.

use index_vec::IndexVec;

use super::correspond::{Correspondence, Names, correspond};
use super::layout::{Layout, Place, branches, extent, is_phi};
use super::legality::Move;
use super::roles::Sinking;
use super::sites::{Site, Sites};
use super::ssa::Ssa;
use crate::ir::{BlockId, InstId, Operand, OperandKind};
use crate::machine::motion::mismatch;
use crate::machine::{Code, Finding};
use crate::source::Symbol;

/// None if the old function is not in SSA form.
pub fn check_sinking(old: &Code, new: &Code, sinking: &Sinking) -> Option<Vec<Finding>> {
    let attempt = |names| {
        Some(
            compare(Ssa::new(old).ok()?, new, sinking, names)
                .unwrap_or_else(|finding| vec![finding]),
        )
    };
    // Instructions that look alike can be matched in several ways, and one that works is enough.
    let findings = attempt(Names::Ignored)?;
    let is_legal = findings.is_empty() || attempt(Names::BreakTies)?.is_empty();
    Some(if is_legal { Vec::new() } else { findings })
}

fn compare(
    mut old: Ssa,
    new: &Code,
    sinking: &Sinking,
    names: Names,
) -> Result<Vec<Finding>, Finding> {
    let defined_again =
        |operand: &Operand| mismatch(operand.span, "the function is no longer in SSA form");
    let sites = Sites::new(old.code.cfg());
    let matched = correspond(&old, &Ssa::new(new).map_err(defined_again)?, &sites, sinking, names)?;
    old.coalesce(&matched.coalesced);

    let mut layout = Layout::new(&old, &sites, sinking);
    let mut moves = Vec::new();
    for block in new.function.blocks.indices() {
        compare_exits(&layout, new, &matched.sites, block)?;
        place_block(&mut layout, new, &matched, block, &mut moves)?;
    }
    let judge = |&(was, is): &(InstId, InstId)| {
        let findings = Move { layout: &layout, inst: was, to: layout.places[was] }.findings();
        let (old_span, span) = (old.code.function.insts[was].span, new.function.insts[is].span);
        findings.into_iter().map(move |finding| Finding { span, ..finding }.step(old_span, "was"))
    };
    Ok(moves.iter().flat_map(judge).collect())
}

/// Records the place of each instruction that has moved here, as its old id and its new one.
fn place_block(
    layout: &mut Layout,
    new: &Code,
    Correspondence { sites, origins, .. }: &Correspondence,
    block: BlockId,
    moves: &mut Vec<(InstId, InstId)>,
) -> Result<(), Finding> {
    let (old, site) = (layout.code, sites[block]);
    let mut before = extent(old, site.block()).end;
    let mut last_moved = None;
    for is in new.function.insts_of(block).rev() {
        let fault = |inst: InstId, message| Err(mismatch(new.function.insts[inst].span, message));
        if let Some(moved) = last_moved.filter(|_| !is_phi(new, is) && new.may_branch(is)) {
            return fault(moved, "this stands after a terminator");
        }
        let Some(was) = origins[is] else { continue };
        let from = old.function.insts[was].block;
        if site == Site::Block(from) {
            if std::mem::replace(&mut before, was) < was {
                return fault(is, "this has moved within its block");
            }
        } else if !layout.sites.dominators.dominates(from, site.block()) {
            return fault(is, "this has moved to a block that its old one does not dominate");
        } else if matches!(site, Site::Block(to) if before < layout.prologue(to).start) {
            return fault(is, "this stands ahead of a PHI");
        } else {
            layout.places[was] = Place { site, before, order: is.raw() };
            moves.push((was, is));
            last_moved = Some(is);
        }
    }
    Ok(())
}

/// How a block's plain branches choose a successor.
#[derive(PartialEq)]
struct Exit {
    conditional: Vec<(Symbol, Option<BlockId>)>,
    otherwise: Option<BlockId>,
}

impl Exit {
    /// `old_block` gives the block of the old function that a branch to a block arrives at.
    fn of(
        code: &Code,
        sinking: &Sinking,
        block: BlockId,
        old_block: impl Fn(BlockId) -> BlockId,
    ) -> Exit {
        let mut exit = Exit {
            conditional: Vec::new(),
            otherwise: super::fall_through(code, block).map(&old_block),
        };
        for branch in branches(code, block).filter(|&inst| sinking.is_plain_branch(code, inst)) {
            let target =
                code.function.operands_of(branch).iter().find_map(|operand| match operand.kind {
                    OperandKind::Block(block) => Some(old_block(block)),
                    _ => None,
                });
            match code.function.insts[branch].opcode {
                opcode if Some(opcode) == sinking.jump => {
                    exit = Exit { conditional: Vec::new(), otherwise: target }
                }
                opcode => exit.conditional.push((opcode, target)),
            }
        }
        // Of the two ways to write the last branch, take the one with the earlier target.
        if let Some((opcode, target)) = exit.conditional.first_mut()
            && let Some(opposite) = sinking
                .opposite(*opcode)
                .filter(|_| exit.otherwise.is_some() && exit.otherwise < *target)
        {
            *opcode = opposite;
            std::mem::swap(target, &mut exit.otherwise);
        }
        exit
    }
}

fn compare_exits(
    layout: &Layout,
    new: &Code,
    sites: &IndexVec<BlockId, Site>,
    block: BlockId,
) -> Result<(), Finding> {
    let old_block = |block: BlockId| match sites[block] {
        Site::Block(block) | Site::Edge(_, block) => block,
    };
    let expected = match sites[block] {
        Site::Block(was) => Exit::of(layout.code, layout.sinking, was, |block| block),
        Site::Edge(_, to) => Exit { conditional: Vec::new(), otherwise: Some(to) },
    };
    // A branch that still names the end of a split edge would skip the new block.
    let skips = branches(new, block).flat_map(|branch| new.function.operands_of(branch)).any(|operand| {
        matches!(operand.kind, OperandKind::Block(to) if !new.cfg().successors(block).contains(&to))
    });
    let mut body =
        new.function.insts_of(block).rev().skip_while(|&it| new.is_debug(it) || new.may_branch(it));
    let branches_early = body.any(|inst| layout.sinking.is_plain_branch(new, inst));
    if skips || branches_early || Exit::of(new, layout.sinking, block, old_block) != expected {
        return Err(mismatch(
            new.function.blocks[block].span,
            "this block no longer branches as it did",
        ));
    }
    Ok(())
}
