//! Up to 64 bits of a value, each known or unspecified, and the common operations on them.
//!
//! A result bit is marked unspecified if some choice of the operands' unspecified bits might change it. That errs
//! towards marking too many, but is exact for the ways in which compilers hide such bits: masks, shifts,
//! truncation, and carries that only move upwards.

use std::cmp::Ordering;

use firth_irgraph::{Domain, Relation};

/// Bits beyond the value's width are zero in both fields. An unspecified bit may be anything in `bits`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Cell {
    pub(crate) bits: u64,
    pub(crate) unspecified: u64,
}

/// The lowest `width` bits, for a width of 1 to 64.
#[inline]
pub(crate) fn mask(width: u32) -> u64 {
    u64::MAX >> (64 - width)
}

impl Cell {
    #[inline]
    pub(crate) fn known(bits: u64) -> Self {
        Self { bits, unspecified: 0 }
    }

    #[inline]
    pub(crate) fn unknown(width: u32) -> Self {
        Self { bits: 0, unspecified: mask(width) }
    }

    #[inline]
    pub(crate) fn get(self) -> Option<u64> {
        (self.unspecified == 0).then_some(self.bits)
    }

    /// The same rearrangement of both fields.
    #[inline]
    pub(crate) fn map(self, rearrange: impl Fn(u64) -> u64) -> Self {
        Self { bits: rearrange(self.bits), unspecified: rearrange(self.unspecified) }
    }

    #[inline]
    pub(crate) fn truncate(self, width: u32) -> Self {
        self.map(|bits| bits & mask(width))
    }

    #[inline]
    pub(crate) fn sign_extend(self, width: u32) -> Self {
        self.map(|bits| ((bits << (64 - width)) as i64 >> (64 - width)) as u64)
    }

    /// An operation in which each bit of the result depends only on that bit and the lower ones of the operands.
    #[inline]
    pub(crate) fn carrying(self, other: Self, width: u32, operation: impl Fn(u64, u64) -> u64) -> Self {
        let tainted = self.unspecified | other.unspecified;
        Self { bits: operation(self.bits, other.bits), unspecified: tainted | tainted.wrapping_neg() }
            .truncate(width)
    }

    #[inline]
    pub(crate) fn multiply(self, other: Self, width: u32) -> Self {
        let zeros = |cell: Self| (cell.bits | cell.unspecified).trailing_zeros();
        let tainted =
            self.unspecified.unbounded_shl(zeros(other)) | other.unspecified.unbounded_shl(zeros(self));
        Self { bits: self.bits.wrapping_mul(other.bits), unspecified: tainted | tainted.wrapping_neg() }
            .truncate(width)
    }

    #[inline]
    pub(crate) fn and(self, other: Self) -> Self {
        let may_be_set = (self.bits | self.unspecified) & (other.bits | other.unspecified);
        Self {
            bits: self.bits & other.bits,
            unspecified: (self.unspecified | other.unspecified) & may_be_set,
        }
    }

    #[inline]
    pub(crate) fn or(self, other: Self) -> Self {
        let is_set = self.bits & !self.unspecified | other.bits & !other.unspecified;
        Self { bits: self.bits | other.bits, unspecified: (self.unspecified | other.unspecified) & !is_set }
    }

    #[inline]
    pub(crate) fn xor(self, other: Self) -> Self {
        Self { bits: self.bits ^ other.bits, unspecified: self.unspecified | other.unspecified }
    }

    #[inline]
    pub(crate) fn shift(self, amount: Self, width: u32, operation: impl Fn(u64, u64) -> u64) -> Self {
        match amount.get() {
            Some(amount) if amount < width.into() => self.map(|bits| operation(bits, amount)).truncate(width),
            _ => Self::unknown(width),
        }
    }

    /// The same, with the bits of a pattern in the places of the unspecified ones.
    pub(crate) fn freeze(self, pattern: u64) -> Self {
        Self::known(self.bits & !self.unspecified | pattern & self.unspecified)
    }

    /// One of two cells, by this condition. If that is unspecified, so is each bit in which they may differ.
    #[inline]
    pub(crate) fn choose(self, if_true: Self, if_false: Self) -> Self {
        match self.get() {
            Some(0) => if_false,
            Some(_) => if_true,
            None => Self {
                unspecified: if_true.unspecified | if_false.unspecified | if_true.bits ^ if_false.bits,
                ..if_true
            },
        }
    }

    /// Compares integers or addresses.
    #[inline]
    pub(crate) fn compare(self, other: Self, relation: Relation, width: u32) -> Self {
        // With the sign bits flipped, a signed order is an unsigned one.
        let bias = u64::from(relation.domain() == Domain::Signed) << (width - 1);
        let (left, right) = (self.bits ^ bias, other.bits ^ bias);
        let tainted = self.unspecified | other.unspecified;
        let certainly_differ = (left ^ right) & !tainted != 0;
        if tainted == 0 || relation.is_equality() && certainly_differ {
            return Self::known(relation.holds(Some(left.cmp(&right))).into());
        }
        // The result is known if it is the same for each order that some choice of the bits can give.
        let least = (left & !self.unspecified).cmp(&(right | other.unspecified));
        let greatest = (left | self.unspecified).cmp(&(right & !other.unspecified));
        let between = Ordering::Equal.clamp(least, greatest);
        let outcomes = [least, between, greatest].map(|order| relation.holds(Some(order)));
        if outcomes == [outcomes[0]; 3] { Self::known(outcomes[0].into()) } else { Self::unknown(1) }
    }
}
