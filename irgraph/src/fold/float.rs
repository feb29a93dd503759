//! Float arithmetic, in software so that it is the same on every host.
//!
//! A quad holds every value of the other formats exactly, so conversions and comparisons go through it.

use std::cmp::Ordering;

use num_bigint::BigInt;
use rustc_apfloat::ieee::{Double, Half, Quad, Single, X87DoubleExtended};
use rustc_apfloat::{Float, FloatConvert, Round};

use super::integer;
use crate::{MathFunction, Mode, Op, Scalar, Sign};

/// Evaluates `$body` with `$format` standing for the software float of a mode, or returns `None` if it has none.
macro_rules! with_format {
    ($mode:expr, $format:ident => $body:expr) => {
        with_format!($mode, $format => $body; F16 Half, F32 Single, F64 Double, F80 X87DoubleExtended, F128 Quad)
    };
    ($mode:expr, $format:ident => $body:expr; $($variant:ident $float:ty),*) => {
        match $mode {
            $(Mode::$variant => {
                type $format = $float;
                $body
            })*
            _ => return None,
        }
    };
}

fn read<F: Float>(operand: &Scalar) -> Option<F> {
    Some(F::from_bits(operand.to_u128()?))
}

fn to_quad(operand: &Scalar) -> Option<Quad> {
    with_format!(operand.mode(), F => Some(read::<F>(operand)?.convert(&mut false).value))
}

/// The float of this mode that is nearest to another float.
pub(crate) fn convert(operand: &Scalar, mode: Mode) -> Option<Scalar> {
    let exact = to_quad(operand)?;
    let bits = with_format!(mode, F => FloatConvert::<F>::convert(exact, &mut false).value.to_bits());
    Some(Scalar::from_u128(mode, bits))
}

/// How two floats are ordered. The inner `None` says that one of them is a NaN.
pub(super) fn compare(left: &Scalar, right: &Scalar) -> Option<Option<Ordering>> {
    match (left.to_f64(), right.to_f64()) {
        (Some(left), Some(right)) => Some(left.partial_cmp(&right)),
        _ => Some(to_quad(left)?.partial_cmp(&to_quad(right)?)),
    }
}

/// The float of this mode that is nearest to a decimal number.
pub(crate) fn parse(mode: Mode, text: &str) -> Option<Scalar> {
    // The host's parser vouches for the syntax, which is narrower than what the software floats take.
    text.parse::<f64>().ok()?;
    let bits = with_format!(mode, F => text.parse::<F>().ok()?.to_bits());
    Some(Scalar::from_u128(mode, bits))
}

/// The digits of the nearest double, if [`parse`] makes the same float of them again.
pub(crate) fn decimal(value: &Scalar) -> Option<String> {
    let nearest = convert(value, Mode::F64)?.to_f64().filter(|nearest| !nearest.is_nan())?;
    let digits = format!("{nearest:?}");
    (parse(value.mode(), &digits)? == *value).then_some(digits)
}

/// An operation whose result is a float.
pub(super) fn evaluate(op: &Op, mode: Mode, operands: &[&Scalar]) -> Option<Scalar> {
    if *op == Op::FConv {
        return convert(operands.first()?, mode);
    }
    let bits = with_format!(mode, F => compute::<F>(op, operands)?.to_bits());
    Some(Scalar::from_u128(mode, bits))
}

fn compute<F: Float>(op: &Op, operands: &[&Scalar]) -> Option<F> {
    let operand = |position: usize| read::<F>(operands.get(position)?);
    Some(match op {
        Op::FAdd => (operand(0)? + operand(1)?).value,
        Op::FSub => (operand(0)? - operand(1)?).value,
        Op::FMul => (operand(0)? * operand(1)?).value,
        Op::FDiv => (operand(0)? / operand(1)?).value,
        Op::FNeg => -operand(0)?,
        Op::FAbs => operand(0)?.abs(),
        Op::IntToFloat(sign) => from_integer(integer::read(*sign, operands.first()?))?,
        Op::Math(function) => math(*function, operand)?,
        _ => return None,
    })
}

fn math<F: Float>(function: MathFunction, operand: impl Fn(usize) -> Option<F>) -> Option<F> {
    let first = operand(0)?;
    let rounded = |round| Some(first.round_to_integral(round).value);
    match function {
        MathFunction::Floor => rounded(Round::TowardNegative),
        MathFunction::Ceil => rounded(Round::TowardPositive),
        MathFunction::Trunc => rounded(Round::TowardZero),
        MathFunction::Round => rounded(Round::NearestTiesToAway),
        MathFunction::Rint => rounded(Round::NearestTiesToEven),
        MathFunction::Sqrt => square_root(first),
        MathFunction::Fmod => Some(first.c_fmod(operand(1)?).value),
        MathFunction::Fma => Some(first.mul_add(operand(1)?, operand(2)?).value),
        MathFunction::Fmin | MathFunction::Fmax => {
            let second = operand(1)?;
            // C leaves open which of two zeros is the smaller, and what becomes of a signalling NaN.
            let zeros = first.is_zero() && second.is_zero() && first.is_negative() != second.is_negative();
            let open = zeros || first.is_signaling() || second.is_signaling();
            let takes_first = second.is_nan()
                || if function == MathFunction::Fmin { first < second } else { first > second };
            (!open).then_some(if takes_first { first } else { second })
        }
        _ => None,
    }
}

/// A finite float's magnitude as an integer and an exponent: it is that integer times two to that power.
fn significand_and_exponent<F: Float>(value: F) -> (BigInt, i32) {
    if value.is_zero() {
        return (BigInt::ZERO, 0);
    }
    let exponent = value.ilogb() - (F::PRECISION as i32 - 1);
    (value.abs().scalbn(-exponent).to_u128(128).value.into(), exponent)
}

fn square_root<F: Float>(value: F) -> Option<F> {
    if value.is_nan() || value < F::ZERO {
        return Some(F::NAN);
    }
    // Rust promises a correctly rounded square root, which is much quicker than the general way.
    match F::BITS {
        _ if value.is_zero() || value.is_infinite() => Some(value),
        32 => Some(F::from_bits(f32::from_bits(value.to_bits() as u32).sqrt().to_bits().into())),
        64 => Some(F::from_bits(f64::from_bits(value.to_bits() as u64).sqrt().to_bits().into())),
        _ => square_root_by_integers(value),
    }
}

/// The root of a positive, finite float.
fn square_root_by_integers<F: Float>(value: F) -> Option<F> {
    /// The root gets so many bits beyond the precision, so that it rounds as the exact one does.
    const GUARD_BITS: i32 = 2;
    let (significand, exponent) = significand_and_exponent(value);
    let least_shift = F::PRECISION as i32 + 2 * GUARD_BITS;
    // The exponent that is left must be even, so that it can be halved.
    let shift = least_shift + (exponent - least_shift).rem_euclid(2);
    let square = significand << shift;
    let root = square.sqrt();
    let is_inexact = &root * &root != square;
    let root_and_sticky_bit = (root << 1) + u8::from(is_inexact);
    // A half is too narrow for that integer, so it is scaled as a quad, which then rounds nothing.
    let scale = (exponent - shift) / 2 - 1;
    if F::BITS == Half::BITS {
        let scaled: Half = from_integer::<Quad>(root_and_sticky_bit)?.scalbn(scale).convert(&mut false).value;
        return Some(F::from_bits(scaled.to_bits()));
    }
    Some(from_integer::<F>(root_and_sticky_bit)?.scalbn(scale))
}

fn from_integer<F: Float>(value: BigInt) -> Option<F> {
    // The highest 128 bits round as the whole does, if the last of them says whether any lower one is set.
    let dropped = value.bits().saturating_sub(128);
    let sticky = value.trailing_zeros().is_some_and(|zeros| zeros < dropped);
    let leading = u128::try_from(value.magnitude() >> dropped).ok()? | u128::from(sticky);
    let magnitude = F::from_u128(leading).value.scalbn(dropped as i32);
    Some(if value < BigInt::ZERO { -magnitude } else { magnitude })
}

/// The float without its fraction, if the mode can hold that.
pub(super) fn to_integer(sign: Sign, mode: Mode, operand: &Scalar) -> Option<Scalar> {
    let exact = to_quad(operand).filter(|value| value.is_finite())?;
    let (significand, exponent) = significand_and_exponent(exact);
    let magnitude = if exponent < 0 { significand >> -exponent } else { significand << exponent };
    let value = if operand.is_negative() { -magnitude } else { magnitude };
    Some(Scalar::from_big(mode, value.clone())).filter(|result| integer::read(sign, result) == value)
}
