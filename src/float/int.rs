//! Integers of up to 64 bits, with LLVM IR's operations.

use super::{Flags, Signedness};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Int {
    pub width: u16,
    /// Sign-extended from the width.
    pub value: i64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "snake_case")]
pub enum IntOp {
    Add,
    Sub,
    Mul,
    And,
    Or,
    Xor,
    Shl,
    Lshr,
    Ashr,
    Umulh,
    Smulh,
    Eq,
    Ult,
    Slt,
    Bitreverse,
    Ctpop,
    /// To the width of the result, dropping high bits if that is narrower.
    Zext,
    Sext,
}

impl IntOp {
    pub fn arity(self) -> usize {
        if matches!(self, IntOp::Bitreverse | IntOp::Ctpop) || self.resizes() { 1 } else { 2 }
    }

    pub fn compares(self) -> bool {
        matches!(self, IntOp::Eq | IntOp::Ult | IntOp::Slt)
    }

    pub fn resizes(self) -> bool {
        matches!(self, IntOp::Zext | IntOp::Sext)
    }

    /// The flags that can make its result poison.
    pub fn flags(self) -> Flags {
        match self {
            IntOp::Add | IntOp::Sub | IntOp::Mul | IntOp::Shl | IntOp::Zext | IntOp::Sext => {
                Flags::NUW | Flags::NSW
            }
            IntOp::Lshr | IntOp::Ashr => Flags::EXACT,
            _ => Flags::empty(),
        }
    }

    /// The result at `width`, or nothing for poison. A unary operation ignores `b`.
    pub fn apply(self, a: Int, b: Int, width: u16, flags: Flags) -> Option<Int> {
        let shifts = matches!(self, IntOp::Shl | IntOp::Lshr | IntOp::Ashr);
        if shifts && b.read(Signedness::Unsigned) >= a.width.into() {
            return None;
        }
        let result = Int::wrap(width, self.unwrapped(a, b, Signedness::Signed));
        let overflows = |sign| result.read(sign) != self.unwrapped(a, b, sign);
        let flags = flags & self.flags();
        let poison = flags.contains(Flags::NUW) && overflows(Signedness::Unsigned)
            || flags.contains(Flags::NSW) && overflows(Signedness::Signed)
            || flags.contains(Flags::EXACT) && i64::from(a.value.trailing_zeros()) < b.value;
        (!poison).then_some(result)
    }

    /// The result before it is cut to its width, with the operands read as `sign` says where the
    /// operation does not care.
    fn unwrapped(self, a: Int, b: Int, sign: Signedness) -> i128 {
        let both = |sign| (a.read(sign), b.read(sign));
        let ((x, y), (ux, uy)) = (both(sign), both(Signedness::Unsigned));
        let (sx, sy) = both(Signedness::Signed);
        match self {
            IntOp::Add => x + y,
            IntOp::Sub => x - y,
            IntOp::Mul => x.wrapping_mul(y),
            IntOp::And => x & y,
            IntOp::Or => x | y,
            IntOp::Xor => x ^ y,
            IntOp::Shl => x << uy,
            IntOp::Lshr => ux >> uy,
            IntOp::Ashr => sx >> uy,
            IntOp::Umulh => ux.wrapping_mul(uy) >> a.width,
            IntOp::Smulh => (sx * sy) >> a.width,
            IntOp::Eq => (x == y).into(),
            IntOp::Ult => (ux < uy).into(),
            IntOp::Slt => (sx < sy).into(),
            IntOp::Bitreverse => (a.value.reverse_bits() >> (64 - a.width)).into(),
            IntOp::Ctpop => ux.count_ones().into(),
            IntOp::Zext => ux,
            IntOp::Sext => x,
        }
    }
}

impl Int {
    pub const MAX_WIDTH: u16 = 64;

    /// The low bits of `value`.
    pub fn wrap(width: u16, value: i128) -> Int {
        let spare = Int::MAX_WIDTH - width;
        Int { width, value: (value as i64) << spare >> spare }
    }

    pub fn read(self, signedness: Signedness) -> i128 {
        match signedness {
            Signedness::Signed => self.value.into(),
            Signedness::Unsigned => i128::from(self.value) & ((1 << self.width) - 1),
        }
    }
}
