//! IEEE values and what the primitives mean, written once for folding, testing and proving.

mod concrete;
mod domain;
mod env;
mod int;
mod meaning;
mod semantics;
mod sight;
mod value;

pub use concrete::{Concrete, Datum, Fidelity};
pub use domain::{Classes, Domain, Scalar, Sort, Stage};
pub use env::{DenormalMode, DenormalSet, Denormals, Env, Flags, NszReading};
pub use int::{Int, IntOp};
pub use meaning::{
    Arithmetic, Exact, Function, Meaning, Method, OnNan, Primitive, Signedness, Term,
};
pub use semantics::{Allowed, Choices, Instruction, LANE_WIDTH, Operands, Value};
pub use sight::Sight;
pub use value::{Class, Float, Format, Rounding};
