//! Float arithmetic, in software so that it is the same on every host.

use num_bigint::BigInt;
use rustc_apfloat::ieee::{Double, Single};
use rustc_apfloat::{Float, FloatConvert, Round};

use super::integer;
use crate::{MathFunction, Mode, Op, Scalar, Sign};

fn read<F: Float>(operand: &Scalar) -> Option<F> {
    Some(F::from_bits(operand.to_u64()?.into()))
}

/// An operation whose result is a float.
pub(super) fn evaluate(op: &Op, mode: Mode, operands: &[&Scalar]) -> Option<Scalar> {
    let bits = match mode {
        Mode::F32 => compute::<Single, Double>(op, operands)?.to_bits(),
        _ => compute::<Double, Single>(op, operands)?.to_bits(),
    };
    Some(Scalar::from_bits(mode, bits as u64))
}

fn compute<F: Float, Other: FloatConvert<F>>(op: &Op, operands: &[&Scalar]) -> Option<F> {
    let operand = |position: usize| read::<F>(operands.get(position)?);
    Some(match op {
        Op::FAdd => (operand(0)? + operand(1)?).value,
        Op::FSub => (operand(0)? - operand(1)?).value,
        Op::FMul => (operand(0)? * operand(1)?).value,
        Op::FDiv => (operand(0)? / operand(1)?).value,
        Op::FNeg => -operand(0)?,
        Op::FAbs => operand(0)?.abs(),
        Op::FConv => read::<Other>(operands.first()?)?.convert(&mut false).value,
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
        MathFunction::Sqrt => Some(square_root(first)),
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

/// Rust promises a correctly rounded square root, so only the bits of a NaN could differ between hosts.
fn square_root<F: Float>(value: F) -> F {
    let root = F::from_bits(match F::BITS {
        32 => f32::from_bits(value.to_bits() as u32).sqrt().to_bits().into(),
        _ => f64::from_bits(value.to_bits() as u64).sqrt().to_bits().into(),
    });
    if root.is_nan() { F::NAN } else { root }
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
    const FRACTION_BITS: u64 = 52;
    const BIAS: u64 = 1023;
    let bits = operand.to_f64().filter(|value| value.is_finite())?.abs().to_bits();
    let significand = BigInt::from(bits & ((1 << FRACTION_BITS) - 1) | 1 << FRACTION_BITS);
    let magnitude = (significand << (bits >> FRACTION_BITS)) >> (BIAS + FRACTION_BITS);
    let value = if operand.is_negative() { -magnitude } else { magnitude };
    Some(Scalar::from_big(mode, value.clone())).filter(|result| integer::read(sign, result) == value)
}
