//! Moves instructions of SSA MIR down to the blocks that need them, and checks such moves.
//!
//! What is legal is for the rules' `sink` checks to say. What pays follows LLVM's `machine-sink`.
//! `docs/design/sinking.md` explains both halves.

mod against;
mod correspond;
mod emit;
mod layout;
mod legality;
mod roles;
mod search;
mod sites;
mod ssa;

pub use against::check_sinking;
pub use roles::Sinking;

use self::layout::Layout;
use self::sites::Sites;
use self::ssa::Ssa;
use super::{Code, Roles};
use crate::ir::{BlockId, Edits};
use crate::source::Span;

/// Fails with the place that shows the function not to be in SSA form.
pub fn sink(code: &Code, sinking: &Sinking) -> Result<Edits, Span> {
    if code.function.blocks.iter().all(|block| block.successors.len() < 2) {
        return Ok(Edits::default());
    }
    let (mut ssa, sites) =
        (Ssa::new(code).map_err(|operand| operand.span)?, Sites::new(code.cfg()));
    let coalesced = search::trivial_copies(&ssa, &sites);
    ssa.coalesce(&coalesced);
    let mut layout = Layout::new(&ssa, &sites, sinking);
    search::search(&mut layout, &coalesced);
    Ok(emit::emit(&layout, &coalesced))
}

/// The next block in the text, if control can run on into it.
fn fall_through(code: &Code, block: BlockId) -> Option<BlockId> {
    let stops =
        layout::branches(code, block).any(|inst| code.opcode(inst).roles.contains(Roles::BARRIERS));
    Some(block + 1).filter(|next| !stops && code.cfg().successors(block).contains(next))
}
