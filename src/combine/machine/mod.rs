//! Target instructions as operators: from selected MIR to a graph, and back.
//!
//! An instruction is an operator over its value operands, if it matches one of that operator's
//! `mir:` spellings. Its source modifiers become values just ahead of it. No instruction spells a
//! modifier alone: one that flips a sign bit is a move that has a modifier. So the combiner never
//! has to find a place, and a set of active lanes, for a negation.
//!
//! `docs/design/selected-mir.md` has the reasons.

mod control;
mod forms;
mod lift;
mod lower;
mod survey;

pub use forms::Forms;
pub use lift::Selected;
