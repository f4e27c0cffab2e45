//! Rules after names, families and types are resolved. Everything else in satcomb reads these.

mod expr;
mod number;
mod operator;
mod pattern;
mod rule;
mod target;

use index_vec::IndexVec;

pub use expr::*;
pub use number::*;
pub use operator::*;
pub use pattern::*;
pub use rule::*;
pub use target::*;

use crate::ir::OpId;

/// All that a set of files declares, in the order of the text, with includes in place.
#[derive(Clone, Debug, Default)]
pub struct RuleSet {
    pub ops: IndexVec<OpId, Op>,
    pub definitions: IndexVec<DefinitionId, Definition>,
    pub rules: IndexVec<RuleId, Rule>,
    /// Of those that apply to an instruction, the last counts.
    pub costs: Vec<CostRule>,
    pub targets: IndexVec<TargetId, Target>,
    pub tests: Vec<Test>,
}
