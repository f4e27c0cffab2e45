//! LLVM IR as text, in the syntax of any recent release.
//!
//! Opening a module looks at the first word of each line, to find functions and attribute groups.
//! Reading a function parses in full only the instructions that can be operators. Of the others it
//! learns just what they define and read, so an instruction that is new to LLVM does no harm.
//! This is no verifier: it reports only the errors that stop it from reading.

mod attributes;
mod body;
mod constants;
mod instruction;
mod module;
mod names;
mod opcodes;
mod tokens;
mod types;
mod write;

pub use constants::{ConstantLiteral, FloatLiteral, parse_float, parse_lane, scientific};
pub use module::Module;
pub use types::{TypeName, primitive};
