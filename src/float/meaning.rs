//! What an operator computes, as an expression over a few primitives.

/// The body of an operator's `means:`.
#[derive(Clone, Debug, PartialEq)]
pub enum Meaning {
    Operand(usize),
}

/// What a result can reveal about one operand, beyond the number that it stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sight {
    /// The sign of a zero operand can change more than the sign of a zero result, as a divisor's does.
    pub zero_sign: bool,
    /// The sign of a zero operand can change the sign of a zero result, as a factor's does.
    pub passes_zero_sign: bool,
    /// The sign of a NaN operand can reach the result, as through `select`.
    pub nan_sign: bool,
}

impl Sight {
    /// What must be assumed of an operator with no stated meaning.
    pub const ALL: Sight = Sight { zero_sign: true, passes_zero_sign: true, nan_sign: true };
}
