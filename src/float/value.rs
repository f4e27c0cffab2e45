//! A floating-point number as its bits.

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    strum::Display,
    strum::EnumString,
    strum::EnumIter,
)]
#[strum(serialize_all = "lowercase")]
pub enum Format {
    F16,
    Bf16,
    F32,
    F64,
}

impl Format {
    pub fn bits(self) -> u32 {
        match self {
            Format::F16 | Format::Bf16 => 16,
            Format::F32 => 32,
            Format::F64 => 64,
        }
    }

    fn sign_bit(self) -> u64 {
        1 << (self.bits() - 1)
    }
}

/// Equality is by bits, so `0.0` and `-0.0` differ and a NaN equals itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Float {
    pub format: Format,
    pub bits: u64,
}

impl Float {
    pub fn is_negative(self) -> bool {
        self.bits & self.format.sign_bit() != 0
    }
}

impl std::ops::Neg for Float {
    type Output = Float;

    fn neg(self) -> Float {
        Float { bits: self.bits ^ self.format.sign_bit(), ..self }
    }
}
