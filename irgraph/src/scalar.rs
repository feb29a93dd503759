//! Single integer, float and address values.

use std::fmt;
use std::sync::Arc;

use num_bigint::{BigInt, BigUint};

use crate::Mode;
use crate::fold::float;
use crate::mode::ScalarMode;

/// An integer, float or address of a given mode, compared by its bits: `-0.0` is not `0.0`.
///
/// Its constructors panic for a mode that is not [scalar](Mode::is_scalar).
///
/// ```
/// use firth_irgraph::{Mode, Scalar};
///
/// let byte = Scalar::int(Mode::I8, -1);
/// assert_eq!((byte.to_i64(), byte.to_u64()), (Some(-1), Some(255)));
/// assert_ne!(Scalar::from(-0.0), Scalar::zero(Mode::F64));
/// ```
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Scalar(Bits);

/// Bits above the mode's width are zero. A value is `Wide` exactly when its mode has more than 64 bits.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Bits {
    Narrow(ScalarMode, u64),
    Wide(ScalarMode, Arc<BigUint>),
}

/// The number of bits that a scalar of this mode keeps. An address keeps 64, whatever the data layout.
#[inline]
pub(crate) fn width(mode: Mode) -> u32 {
    mode.bits().map_or(64, u32::from)
}

impl Scalar {
    /// The value with these bits, cut or zero-extended to the mode.
    #[inline]
    pub fn from_bits(mode: Mode, bits: u64) -> Self {
        let packed = ScalarMode::new(mode);
        match width(mode) {
            width @ ..=64 => Self(Bits::Narrow(packed, bits & u64::MAX >> (64 - width))),
            _ => Self(Bits::Wide(packed, Arc::new(bits.into()))),
        }
    }

    /// As [`from_bits`](Self::from_bits), with up to 128 bits.
    #[inline]
    pub fn from_u128(mode: Mode, bits: u128) -> Self {
        match width(mode) {
            ..=64 => Self::from_bits(mode, bits as u64),
            _ => Self::from_big(mode, bits.into()),
        }
    }

    /// The float of this mode that is nearest to `value`. Panics unless the mode is that of a float.
    pub fn float(mode: Mode, value: f64) -> Self {
        float::convert(&value.into(), mode).expect("the mode is that of a float")
    }

    /// The integer `value`, cut or sign-extended to the mode.
    #[inline]
    pub fn int(mode: Mode, value: i64) -> Self {
        if width(mode) <= 64 {
            Self::from_bits(mode, value as u64)
        } else {
            Self::from_big(mode, value.into())
        }
    }

    /// The value with these little-endian bytes, cut or zero-extended to the mode.
    pub fn from_le_bytes(mode: Mode, bytes: &[u8]) -> Self {
        Self::from_big(mode, BigUint::from_bytes_le(bytes).into())
    }

    /// The integer that `text` spells in decimal, with an optional sign, wrapped to the mode.
    pub fn from_decimal(mode: Mode, text: &str) -> Option<Self> {
        if let Ok(value) = text.parse() {
            return Some(Self::int(mode, value));
        }
        // Parsing is quadratic. Ten to the n is a multiple of two to the n, so only the last n digits matter.
        let digits = text.strip_prefix(['-', '+']).unwrap_or(text);
        if !digits.bytes().all(|byte| byte.is_ascii_digit()) {
            return None;
        }
        let value: BigInt = digits[digits.len().saturating_sub(Mode::MAX_BITS.into())..].parse().ok()?;
        Some(Self::from_big(mode, if text.starts_with('-') { -value } else { value }))
    }

    /// `value` modulo two to the power of the mode's width.
    pub(crate) fn from_big(mode: Mode, value: BigInt) -> Self {
        let (_, bits) = (value & ((BigInt::from(1) << width(mode)) - 1u8)).into_parts();
        match width(mode) {
            ..=64 => Self::from_bits(mode, bits.iter_u64_digits().next().unwrap_or(0)),
            _ => Self(Bits::Wide(ScalarMode::new(mode), Arc::new(bits))),
        }
    }

    /// The value with no bit set: `0`, `0.0` or the null address.
    pub fn zero(mode: Mode) -> Self {
        Self::from_bits(mode, 0)
    }

    /// The integer with only this bit set.
    pub fn bit(mode: Mode, position: u16) -> Self {
        match width(mode) {
            ..=64 => Self::from_bits(mode, 1u64.unbounded_shl(position.into())),
            _ => Self::from_big(mode, BigInt::from(1) << position),
        }
    }

    /// The integer with its lowest `count` bits set.
    pub fn low_mask(mode: Mode, count: u16) -> Self {
        match width(mode) {
            ..=64 => Self::from_bits(mode, 1u64.unbounded_shl(count.into()).wrapping_sub(1)),
            _ => Self::from_big(mode, (BigInt::from(1) << count) - 1),
        }
    }

    /// The mode.
    #[inline]
    pub fn mode(&self) -> Mode {
        let (Bits::Narrow(mode, _) | Bits::Wide(mode, _)) = self.0;
        mode.mode()
    }

    /// The bits as an unsigned number, if that fits.
    #[inline]
    pub fn to_u64(&self) -> Option<u64> {
        match &self.0 {
            Bits::Narrow(_, bits) => Some(*bits),
            Bits::Wide(_, bits) => u64::try_from(&**bits).ok(),
        }
    }

    /// The bits as an unsigned number, if that fits in 128 bits.
    #[inline]
    pub fn to_u128(&self) -> Option<u128> {
        match &self.0 {
            Bits::Narrow(_, bits) => Some((*bits).into()),
            Bits::Wide(_, bits) => u128::try_from(&**bits).ok(),
        }
    }

    /// The bits as a two's-complement number, if that fits.
    #[inline]
    pub fn to_i64(&self) -> Option<i64> {
        match self.0 {
            Bits::Narrow(_, bits) => {
                let unused = 64 - width(self.mode());
                Some((bits << unused) as i64 >> unused)
            }
            Bits::Wide(..) => i64::try_from(self.to_signed()).ok(),
        }
    }

    /// The value of a float of up to 64 bits, widened exactly.
    pub fn to_f64(&self) -> Option<f64> {
        match self.mode() {
            Mode::F16 => float::convert(self, Mode::F64)?.to_f64(),
            Mode::F32 => Some(f32::from_bits(self.to_u64()? as u32).into()),
            Mode::F64 => Some(f64::from_bits(self.to_u64()?)),
            _ => None,
        }
    }

    /// The lowest `length` bytes, least significant first.
    pub fn to_le_bytes(&self, length: usize) -> Vec<u8> {
        let mut bytes = match &self.0 {
            Bits::Narrow(_, bits) => bits.to_le_bytes().to_vec(),
            Bits::Wide(_, bits) => bits.to_bytes_le(),
        };
        bytes.resize(length, 0);
        bytes
    }

    pub(crate) fn to_unsigned(&self) -> BigInt {
        match &self.0 {
            Bits::Narrow(_, bits) => (*bits).into(),
            Bits::Wide(_, bits) => BigUint::clone(bits).into(),
        }
    }

    pub(crate) fn to_signed(&self) -> BigInt {
        self.to_unsigned() - (BigInt::from(self.is_negative()) << width(self.mode()))
    }

    /// Whether no bit is set.
    #[inline]
    pub fn is_zero(&self) -> bool {
        self.to_u64() == Some(0)
    }

    /// Whether only the lowest bit is set.
    #[inline]
    pub fn is_one(&self) -> bool {
        self.to_u64() == Some(1)
    }

    /// Whether every bit is set.
    #[inline]
    pub fn is_all_ones(&self) -> bool {
        self.to_i64() == Some(-1)
    }

    /// Whether the highest bit, which is the sign of an integer or float, is set.
    pub fn is_negative(&self) -> bool {
        let sign = width(self.mode()) - 1;
        match &self.0 {
            Bits::Narrow(_, bits) => bits >> sign != 0,
            Bits::Wide(_, bits) => bits.bit(sign.into()),
        }
    }

    /// The position of the only set bit, if exactly one is set.
    pub fn exact_log2(&self) -> Option<u16> {
        match &self.0 {
            Bits::Narrow(_, bits) => bits.is_power_of_two().then(|| bits.trailing_zeros() as u16),
            Bits::Wide(_, bits) => (bits.count_ones() == 1).then(|| bits.bits() as u16 - 1),
        }
    }
}

impl From<bool> for Scalar {
    fn from(value: bool) -> Self {
        Self::from_bits(Mode::I1, value.into())
    }
}

impl From<f32> for Scalar {
    fn from(value: f32) -> Self {
        Self::from_bits(Mode::F32, value.to_bits().into())
    }
}

impl From<f64> for Scalar {
    fn from(value: f64) -> Self {
        Self::from_bits(Mode::F64, value.to_bits())
    }
}

/// Integers print signed, but for `i1`. Addresses and NaNs print their bits in hexadecimal, and so does a float
/// of more than 64 bits that no double's digits stand for.
impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.mode(), self.to_f64()) {
            (Mode::I1, _) => write!(f, "{}", self.to_unsigned()),
            (Mode::Int(_), _) => write!(f, "{}", self.to_signed()),
            (Mode::F32, Some(value)) if !value.is_nan() => write!(f, "{:?}", value as f32),
            (Mode::F64, Some(value)) if !value.is_nan() => write!(f, "{value:?}"),
            (Mode::F16 | Mode::F80 | Mode::F128, _) if let Some(digits) = float::decimal(self) => {
                f.write_str(&digits)
            }
            _ => write!(f, "{:#x}", self.to_unsigned()),
        }
    }
}

impl fmt::Debug for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {self}", self.mode())
    }
}
