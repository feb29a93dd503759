//! What the words of the rule language are in the IR.

use firth_irgraph::{Mode, Op, Relation, Scalar, evaluate};
use firth_rules::{Kind, Operator, fits};

/// The least normal `f16`.
pub(super) const LEAST_NORMAL_HALF: f64 = 1.0 / 16384.0;

/// The relation that a [`Kind::Relation`] names.
#[inline]
pub(super) fn relation(number: u8) -> Relation {
    Relation::ALL[usize::from(number)]
}

/// The operation of this name. There is none for a helper, nor for `Cmp` without its relation.
#[inline]
pub(super) fn operation(operator: Operator) -> Option<Op> {
    macro_rules! same_name {
        ($($name:ident)*) => { match operator { $(Operator::$name => Some(Op::$name),)* _ => None } };
    }
    same_name! {
        Add Sub Mul Neg Not And Or Xor Shl LShr AShr Rotr Clz Ctz Popcount ByteSwap BitReverse Mux
        Trunc ZExt SExt Offset PtrToInt FAdd FSub FMul FDiv FNeg FAbs FConv
    }
}

/// The mode of the floats of this width.
#[inline]
pub(super) fn float_mode(bits: u16) -> Mode {
    match bits {
        16 => Mode::F16,
        32 => Mode::F32,
        64 => Mode::F64,
        80 => Mode::F80,
        128 => Mode::F128,
        _ => unreachable!("a rule names no float of {bits} bits"),
    }
}

/// The nearest float of a mode.
pub(super) fn rounded(value: &Scalar, mode: Mode) -> Option<Scalar> {
    if value.mode() == mode { Some(value.clone()) } else { evaluate(&Op::FConv, mode, &[value]) }
}

/// The same float in another mode, if that holds it exactly.
fn converted_exactly(value: &Scalar, mode: Mode) -> Option<Scalar> {
    let converted = rounded(value, mode)?;
    (rounded(&converted, value.mode())? == *value).then_some(converted)
}

/// A number that a rule spells out, if the mode can hold it.
#[inline]
pub(super) fn literal(kind: Kind, mode: Mode, index_mode: Mode) -> Option<Scalar> {
    match (kind, mode) {
        (Kind::Integer(_), Mode::Ptr) => {
            Some(Scalar::from_bits(mode, literal(kind, index_mode, index_mode)?.to_u64()?))
        }
        (Kind::Integer(number), Mode::Int(bits)) => fits(number, bits).then(|| Scalar::int(mode, number)),
        // The reader has checked that a single holds it.
        (Kind::Real(bits), Mode::F32) => Some((f64::from_bits(bits) as f32).into()),
        (Kind::Real(bits), _) if mode.is_float() => converted_exactly(&f64::from_bits(bits).into(), mode),
        _ => None,
    }
}

/// Whether the float is a power of two, or its negative, and both it and its reciprocal are normal. For a mode that is
/// wider than a double, they must be normal doubles.
pub(super) fn has_reciprocal(value: &Scalar) -> bool {
    let Some(double) = converted_exactly(value, Mode::F64).and_then(|double| double.to_f64()) else {
        return false;
    };
    let least_normal = match value.mode() {
        Mode::F16 => LEAST_NORMAL_HALF,
        Mode::F32 => f32::MIN_POSITIVE.into(),
        _ => f64::MIN_POSITIVE,
    };
    let is_power_of_two = double.to_bits().trailing_zeros() >= f64::MANTISSA_DIGITS - 1;
    // In each format the reciprocal of the least normal number is itself normal.
    is_power_of_two && (least_normal..=1.0 / least_normal).contains(&double.abs())
}
