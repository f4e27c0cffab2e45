//! Mends code in which values with a fragile encoding are copied, selected or spilled.
//!
//! Such a value must be in its stable encoding while it is moved. The rules say which other forms
//! each instruction has, and a minimum cut picks the encodings that take the fewest instructions,
//! with those in loops counting for more. `docs/design/repair.md` has the argument.

mod cut;
mod emit;
mod forms;
mod plan;
mod room;
mod webs;
mod zeros;

pub use forms::{Encoding, EncodingId, Encodings, Recipe};

use emit::Emitter;
use plan::{Plan, Setting};
use room::Room;

use super::Code;
use crate::ir::Edits;
use crate::source::Diagnostic;

/// How often a plan is made again to free registers for zeros.
const ROUNDS: usize = 32;

/// The edits that mend what can be mended. An error is a fault of the rules.
pub fn repair(code: &Code, encodings: &Encodings) -> Result<Edits, Diagnostic> {
    let needs_zero = encodings.list.iter().any(|it| it.from_stable.zero.or(it.copy.zero).is_some());
    let mut setting = Setting {
        code,
        encodings,
        statuses: webs::classify(code, encodings),
        depths: code.loop_depths(),
        room: needs_zero.then(|| Room::new(code, encodings)),
        lent: rustc_hash::FxHashMap::default(),
    };
    for _ in 0..ROUNDS {
        let plan = Plan::new(&setting)?;
        match Emitter::new(&setting, &plan).edits() {
            Ok(edits) => return Ok(edits),
            Err(lenders) if lenders.is_empty() => break,
            Err(lenders) => lenders
                .into_iter()
                .for_each(|(inst, node)| setting.lent.entry(inst).or_default().push(node)),
        }
    }
    Ok(Edits::default())
}
