//! Bounds on what a set of rules may ask for. Each lies far above real use.

/// How deep brackets may nest in a `.rules` file.
pub const NESTING: usize = 100;

/// How deep the operators of a guard may nest.
pub const EXPR_HEIGHT: u16 = 200;

/// How many errors are reported in one run.
pub const ERRORS: usize = 50;
