//! The ways in which a float, and the treatment of subnormal ones, is written.

use firth_irgraph::{Mode, Scalar};

/// A float in decimal, as the bits of a double, or as its own bits after a letter that names its format.
pub(super) fn float(mode: Mode, text: &str) -> Option<Scalar> {
    let own_bits = |prefix: &str, digits: usize| {
        let written = text.strip_prefix(prefix).filter(|written| written.len() == digits)?;
        u128::from_str_radix(written, 16).ok()
    };
    let bits = match mode {
        Mode::F64 => return Some(double(text)?.into()),
        Mode::F32 => return Some(single(double(text)?).into()),
        Mode::F16 => own_bits("0xH", 4),
        Mode::F80 => own_bits("0xK", 20),
        // The lower half of a quad is written first.
        _ => own_bits("0xL", 32).map(|halves| halves.rotate_left(64)),
    };
    match bits {
        Some(bits) => Some(Scalar::from_u128(mode, bits)),
        None => Some(Scalar::float(mode, double(text)?)),
    }
}

fn double(text: &str) -> Option<f64> {
    match text.strip_prefix("0x") {
        Some(bits) => u64::from_str_radix(bits, 16).ok().map(f64::from_bits),
        None => text.parse().ok(),
    }
}

/// LLVM writes a single as the double of the same value. A cast might quieten a NaN or lose its payload.
fn single(value: f64) -> f32 {
    if !value.is_nan() {
        return value as f32;
    }
    let sign_and_exponent = (value.to_bits() >> 32) as u32 & 0xff80_0000;
    f32::from_bits(sign_and_exponent | (value.to_bits() >> 29) as u32 & 0x007f_ffff)
}

/// What an operation takes a subnormal operand for.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum SubnormalOperand {
    #[default]
    Itself,
    SignedZero,
    PositiveZero,
}

impl SubnormalOperand {
    /// Reads the value of `denormal-fp-math`: a mode for results and one for operands, or one for both.
    ///
    /// The first only allows results to be flushed, so it does not matter. `dynamic` operands give nothing, since
    /// no operation on floats could then be folded.
    pub(crate) fn of_modes(modes: &[u8]) -> Option<Self> {
        match modes.rsplit(|&byte| byte == b',').next()? {
            b"" | b"ieee" => Some(Self::Itself),
            b"preserve-sign" => Some(Self::SignedZero),
            b"positive-zero" => Some(Self::PositiveZero),
            _ => None,
        }
    }
}
