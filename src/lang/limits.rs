//! Bounds on what a set of rules may ask for. Each lies far above real use.

/// How deep brackets may nest in a `.rules` file.
pub const NESTING: usize = 100;

/// How deep the operators of a guard may nest.
pub const EXPR_HEIGHT: u16 = 200;

/// How many errors are reported in one run.
pub const ERRORS: usize = 50;

/// How many bytes of declarations all the families of a rule set may stand for.
pub const EXPANSION: usize = 8 << 20;

/// How many operators a definition may have, counting those of the definitions that it calls.
pub const DEFINITION_SIZE: usize = 100_000;

/// How many list items one evaluation of a guard may make or visit.
pub const EVALUATION_STEPS: usize = 1 << 20;

/// How often a `bounded` rule may fire from one input instruction if it does not say.
pub const DEFAULT_BOUND: u32 = 4;

/// How many registers a file may have.
pub const REGISTERS: u32 = 4096;

/// Into how many parts `halves` may split a register.
pub const REGISTER_PARTS: usize = 16;

/// How many flows there may be.
pub const FLOWS: usize = 64;
