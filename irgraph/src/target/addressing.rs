//! Addressing modes: the parts of an address that a load or a store computes at no cost.

use super::{ImmediateRange, TargetDescription};
use crate::Mode;

/// A target's addressing modes, for each kind of value that is accessed.
#[derive(Debug)]
#[non_exhaustive]
pub struct Addressing {
    /// For an integer of 8 bits.
    pub int8: AddressingModes,
    /// For an integer of 16 bits.
    pub int16: AddressingModes,
    /// For an integer or an address of 32 bits.
    pub int32: AddressingModes,
    /// For an integer or an address of 64 bits.
    pub int64: AddressingModes,
    /// For a single.
    pub float32: AddressingModes,
    /// For a double.
    pub float64: AddressingModes,
    /// What can be counted on for any other value, which may take several instructions.
    pub other: AddressingModes,
    /// The greatest displacement, up or down, that every kind of aligned access holds.
    pub near_displacement: u64,
    /// The greatest displacement that an access to a byte holds. A larger one is unlikely to fit any access.
    pub far_displacement: u64,
    /// Whether an integer may be accessed at any address, at about the usual speed.
    pub allows_unaligned: bool,
    /// The alignment in bytes that an access to a float needs even so, unless the float is smaller than that.
    pub float_align: u64,
}

/// What one kind of access can add to its base register.
///
/// ```
/// use firth_irgraph::{Mode, Target};
///
/// let halfword = Target::Arm32.description().addressing_modes(Mode::I16);
/// assert!(halfword.holds_displacement(254) && !halfword.holds_displacement(256));
/// assert!(halfword.holds_index(0) && !halfword.holds_index(1));
/// ```
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct AddressingModes {
    /// The constants that it can add.
    pub displacements: &'static [ImmediateRange],
    /// Bit `n` is set if it can add an index register that is shifted left by `n`.
    pub index_shifts: u32,
    /// The constants by which it can step its base register afterwards, if it has post-increment addressing.
    pub post_increment: Option<ImmediateRange>,
}

impl AddressingModes {
    /// Whether `base + displacement` is an addressing mode.
    pub fn holds_displacement(&self, displacement: i64) -> bool {
        self.displacements.iter().any(|range| range.contains(displacement))
    }

    /// Whether `base + (index << shift)` is an addressing mode.
    #[inline]
    pub fn holds_index(&self, shift: u32) -> bool {
        self.index_shifts.unbounded_shr(shift) & 1 != 0
    }

    /// Whether the index register can be shifted by some amount other than zero.
    #[inline]
    pub fn has_scaled_index(&self) -> bool {
        self.index_shifts > 1
    }

    /// Whether the access can also add `step` to its base register.
    #[inline]
    pub fn holds_post_increment(&self, step: i64) -> bool {
        self.post_increment.is_some_and(|range| range.contains(step))
    }
}

impl TargetDescription {
    /// The addressing modes of a load or a store of this mode.
    #[inline]
    pub fn addressing_modes(&self, accessed: Mode) -> &AddressingModes {
        let addressing = &self.addressing;
        match accessed {
            Mode::I8 => &addressing.int8,
            Mode::I16 => &addressing.int16,
            Mode::I32 => &addressing.int32,
            Mode::I64 => &addressing.int64,
            Mode::Ptr if self.data_layout.pointer_bits == 32 => &addressing.int32,
            Mode::Ptr => &addressing.int64,
            Mode::F32 => &addressing.float32,
            Mode::F64 => &addressing.float64,
            _ => &addressing.other,
        }
    }
}
