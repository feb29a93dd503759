//! The width that the lowerings bring integers to.

use firth_irgraph::{Access, Align, Mode, TargetDescription};

/// A word is an integer that fills one of the target's general registers. An address is as wide.
///
/// The lowerings call a smaller integer *narrow*, and a larger one *wide*.
#[derive(Clone, Copy)]
pub(super) struct Word {
    pub(super) bits: u16,
    /// The one other width, if it is smaller, at which the target can do all that it can do on words.
    least_bits: u16,
}

impl Word {
    pub(super) fn of(target: &TargetDescription) -> Self {
        Self { bits: target.word_bits, least_bits: target.least_operation_bits }
    }

    /// The width at which to do an operation on integers of so many bits, which are not wide.
    pub(super) fn for_operation_on(self, bits: u16) -> Self {
        if bits <= self.least_bits { Self { bits: self.least_bits, ..self } } else { self }
    }

    /// Whether the mode is narrow, and the target's instructions do not ignore the bits above it.
    pub(super) fn needs_promotion(self, mode: Mode) -> bool {
        self.is_narrow(mode) && mode != Mode::Int(self.least_bits)
    }

    pub(super) fn bytes(self) -> u64 {
        u64::from(self.bits / 8)
    }

    pub(super) fn mode(self) -> Mode {
        Mode::Int(self.bits)
    }

    /// The mode of a double word.
    pub(super) fn double(self) -> Mode {
        Mode::Int(2 * self.bits)
    }

    pub(super) fn is_narrow(self, mode: Mode) -> bool {
        matches!(mode, Mode::Int(bits) if bits < self.bits)
    }

    pub(super) fn is_wide(self, mode: Mode) -> bool {
        matches!(mode, Mode::Int(bits) if bits > self.bits)
    }

    /// How many words hold so many bits.
    pub(super) fn count_for(self, bits: u16) -> usize {
        bits.div_ceil(self.bits).into()
    }

    /// A plain access at an address that is aligned to a word.
    pub(super) fn access(self, mode: Mode) -> Access {
        Access::new(mode, Align::new(self.bytes()).expect("a word's size is a power of two"))
    }
}

/// The number whose every byte is this one. It is cut to the mode that it is used in.
pub(super) fn repeated_byte(byte: u8) -> i64 {
    i64::from_le_bytes([byte; 8])
}
