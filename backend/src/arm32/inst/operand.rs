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
        // The encoding holds half the rotation.
        (0..16).find_map(|half_rotation| {
            let byte = value.rotate_left(2 * half_rotation);
            (byte <= 0xff).then_some((half_rotation << 8) | byte)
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
    /// Immediate offsets are smaller than this for words and unsigned bytes.
    pub(crate) const WORD_REACH: i32 = 4096;
    /// The same for `vldr` and `vstr`.
    pub(crate) const FLOAT_REACH: i32 = 1024;
    /// The same for halves, signed bytes and pairs.
    pub(crate) const SHORT_REACH: i32 = 256;

    /// As much of an offset as an access can hold, so that what is left to add is a round number.
    pub(crate) fn nearest(offset: i32, fits: impl Fn(i32) -> bool) -> i32 {
        let remainders = [Self::WORD_REACH, Self::FLOAT_REACH, Self::SHORT_REACH].map(|reach| offset % reach);
        remainders.into_iter().find(|&near| fits(near)).unwrap_or(0)
    }

    /// Whether a load of this width, or a store of this unsigned width, can have the offset.
    pub(crate) fn fits(self, width: Width) -> bool {
        match (width, self) {
            (Width::U8 | Width::Word, Self::Imm(offset)) => offset.unsigned_abs() < Self::WORD_REACH as u32,
            (Width::U8 | Width::Word, Self::Reg { .. }) => true,
            _ => self.fits_pair(),
        }
    }

    /// Whether `ldrd` and `strd` can have the offset.
    pub(crate) fn fits_pair(self) -> bool {
        match self {
            Self::Imm(offset) => offset.unsigned_abs() < Self::SHORT_REACH as u32,
            Self::Reg { shift, .. } => shift.amount == 0,
        }
    }

    /// Whether `vldr` and `vstr` can have the offset.
    pub(crate) fn fits_float(self) -> bool {
        matches!(self, Self::Imm(offset) if offset % 4 == 0 && offset.unsigned_abs() < Self::FLOAT_REACH as u32)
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

    /// The address so many bytes further on. The offset must be an immediate.
    pub(crate) fn plus(self, bytes: i32) -> Self {
        let Offset::Imm(offset) = self.offset else { unreachable!("the offset is a register") };
        Self { offset: Offset::Imm(offset.wrapping_add(bytes)), ..self }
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
        // Take the bits that an immediate has, and see whether they give the same float again.
        let top = value.to_bits() >> 48;
        let sign = (top >> 8) & 0x80;
        let exponent_and_fraction = top & 0x7f;
        let candidate = Self((sign | exponent_and_fraction) as u8);
        (candidate.value() == value).then_some(candidate)
    }

    /// It follows the manual's `VFPExpandImm`, building the top 16 bits of a double.
    pub(crate) fn value(self) -> f64 {
        let byte = u64::from(self.0);
        let sign = (byte & 0x80) << 8;
        // One bit stands for all the upper bits of the exponent.
        let upper_exponent = if byte & 0x40 == 0 { 0x4000 } else { 0x3fc0 };
        let rest = byte & 0x3f;
        f64::from_bits((sign | upper_exponent | rest) << 48)
    }
}
