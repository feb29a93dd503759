//! The constants that fit in an instruction.

/// The multiples of a step between two bounds, both included.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ImmediateRange {
    /// The least value.
    pub min: i64,
    /// The greatest value.
    pub max: i64,
    /// What each value is a multiple of.
    pub step: i64,
}

impl ImmediateRange {
    /// Every value from `min` to `max`.
    pub(super) const fn new(min: i64, max: i64) -> Self {
        Self { min, max, step: 1 }
    }

    /// Every value of a field of so many bits, in two's complement.
    pub(super) const fn signed(bits: u32) -> Self {
        Self::new(-(1 << (bits - 1)), (1 << (bits - 1)) - 1)
    }

    /// Every value of a field of so many bits, with a separate bit for the sign.
    pub(super) const fn magnitude(bits: u32) -> Self {
        Self::new(1 - (1 << bits), (1 << bits) - 1)
    }

    /// The same field, counting in units of `step`.
    pub(super) const fn times(self, step: i64) -> Self {
        Self { min: self.min * step, max: self.max * step, step }
    }

    /// Whether the value is in the range.
    #[inline]
    pub fn contains(self, value: i64) -> bool {
        (self.min..=self.max).contains(&value) && value % self.step == 0
    }
}

/// The constants that are sure to fit in an instruction. A target may have encodings for scattered others.
#[derive(Debug)]
#[non_exhaustive]
pub struct LegalImmediates {
    /// What one instruction can put in a register.
    pub moved: ImmediateRange,
    /// What an addition or a comparison can have as its operand.
    pub operand: ImmediateRange,
}
