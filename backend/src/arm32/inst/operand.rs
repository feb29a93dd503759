//! Operands other than plain registers, and which values each can hold.

use super::{Precision, Reg, Width};

/// The direction and filling of a shift, in the order of the encodings.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum ShiftOp {
    Lsl,
    Lsr,
    Asr,
    Ror,
}

/// A shift by 0 to 31 bits, or by 32 for `Lsr` and `Asr`. Any shift by 0 is no shift.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Shift {
    pub(crate) op: ShiftOp,
    pub(crate) amount: u8,
}

impl Shift {
    pub(crate) const NONE: Self = Self { op: ShiftOp::Lsl, amount: 0 };
}

/// The flexible second operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Operand2 {
    /// A value that [`Operand2::immediate`] accepts.
    Imm(u32),
    Reg(Reg),
    Shifted(Reg, Shift),
    /// The first register, shifted by the low byte of the second.
    ShiftedByReg(Reg, ShiftOp, Reg),
}

impl Operand2 {
    /// The operand, if the value is a byte rotated by an even number of bits.
    pub(crate) fn immediate(value: u32) -> Option<Self> {
        Self::encode_immediate(value).map(|_| Self::Imm(value))
    }

    /// The rotation and the byte. Of several encodings, assemblers take the one that rotates least.
    pub(crate) fn encode_immediate(value: u32) -> Option<u32> {
        (0..16).find_map(|half| {
            let byte = value.rotate_left(2 * half);
            (byte < 256).then_some(half << 8 | byte)
        })
    }
}

/// What is added to a base register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Offset {
    Imm(i32),
    Reg { index: Reg, subtract: bool, shift: Shift },
}

impl Offset {
    /// Whether a load of this width, or a store of this unsigned width, can have the offset.
    pub(crate) fn fits(self, width: Width) -> bool {
        match (width, self) {
            (Width::U8 | Width::Word, Self::Imm(offset)) => offset.unsigned_abs() < 4096,
            (Width::U8 | Width::Word, Self::Reg { .. }) => true,
            _ => self.fits_pair(),
        }
    }

    /// Whether `ldrd` and `strd` can have the offset.
    pub(crate) fn fits_pair(self) -> bool {
        match self {
            Self::Imm(offset) => offset.unsigned_abs() < 256,
            Self::Reg { shift, .. } => shift.amount == 0,
        }
    }

    /// Whether `vldr` and `vstr` can have the offset.
    pub(crate) fn fits_float(self) -> bool {
        matches!(self, Self::Imm(offset) if offset % 4 == 0 && offset.unsigned_abs() < 1024)
    }
}

/// When the offset is added, and whether the base keeps the sum.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Indexing {
    /// `[base, offset]`
    Offset,
    /// `[base, offset]!`
    Pre,
    /// `[base], offset`
    Post,
}

/// An addressing mode.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Address {
    pub(crate) base: Reg,
    pub(crate) offset: Offset,
    pub(crate) indexing: Indexing,
    /// It is a multiple of 4, and the access may become part of a larger one. This is not encoded.
    pub(crate) is_mergeable: bool,
}

impl Address {
    /// `[base, #offset]`
    pub(crate) fn at(base: Reg, offset: i32) -> Self {
        Self { base, offset: Offset::Imm(offset), indexing: Indexing::Offset, is_mergeable: false }
    }

    /// `[base, #offset]`, for a plain access to an aligned word.
    pub(crate) fn mergeable(base: Reg, offset: i32) -> Self {
        Self { is_mergeable: true, ..Self::at(base, offset) }
    }

    /// `[base, index, shift]`
    pub(crate) fn indexed(base: Reg, index: Reg, shift: Shift) -> Self {
        Self { base, offset: Offset::Reg { index, subtract: false, shift }, ..Self::at(base, 0) }
    }
}

/// A float that `vmov` can hold: a sign, three bits of exponent and four of fraction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct FloatImmediate(pub(crate) u8);

impl FloatImmediate {
    /// The immediate for the float with these bits, if there is one.
    pub(crate) fn new(precision: Precision, bits: u64) -> Option<Self> {
        let value = match precision {
            Precision::Single => f32::from_bits(bits as u32).into(),
            Precision::Double => f64::from_bits(bits),
        };
        let candidate = Self((value.to_bits() >> 56 & 0x80 | value.to_bits() >> 48 & 0x7f) as u8);
        (candidate.value() == value).then_some(candidate)
    }

    pub(crate) fn value(self) -> f64 {
        let byte = u64::from(self.0);
        let exponent = if byte & 0x40 == 0 { 0x4000 } else { 0x3fc0 };
        f64::from_bits(((byte & 0x80) << 8 | exponent | byte & 0x3f) << 48)
    }
}
