//! What the words of the rule language are in the IR.

use firth_irgraph::{CustomOp, Mode, Op, Relation, Scalar, Sign, evaluate};
use firth_rules::{Kind, Operator, RELATIONS, Sort, Widths, fits};

/// The least normal `f16`.
pub(super) const LEAST_NORMAL_HALF: f64 = 1.0 / 16384.0;

/// The relation that a [`Kind::Relation`] names.
#[inline]
pub(super) fn relation(number: u8) -> Relation {
    Relation::ALL[usize::from(number)]
}

/// The relations that a variable of this sort stands for.
pub(super) fn relations(sort: Sort) -> &'static [Relation] {
    let (on_integers, on_floats) = Relation::ALL.split_at(RELATIONS.len());
    if sort == Sort::FloatRelation { on_floats } else { on_integers }
}

/// The operation of this name, where `own` are the users' operations of the rule's file. There is none for a helper,
/// nor for a comparison without its relation.
#[inline]
pub(super) fn operation(operator: Operator, own: &[CustomOp]) -> Option<Op> {
    macro_rules! same_name {
        ($($name:ident)*) => {
            match operator {
                $(Operator::$name => Some(Op::$name),)*
                Operator::UDiv => Some(Op::Div(Sign::Unsigned)),
                Operator::SDiv => Some(Op::Div(Sign::Signed)),
                Operator::URem => Some(Op::Mod(Sign::Unsigned)),
                Operator::SRem => Some(Op::Mod(Sign::Signed)),
                Operator::Custom { number, .. } => Some(Op::Custom(own[usize::from(number)].clone())),
                _ => None,
            }
        };
    }
    same_name! {
        Add Sub Mul Neg Not And Or Xor Shl LShr AShr Rotr Clz Ctz Popcount ByteSwap BitReverse Mux
        Trunc ZExt SExt Offset PtrToInt FAdd FSub FMul FDiv FNeg FAbs FConv
    }
}

/// The mode of a sort at some widths. A relation has none.
pub(super) fn mode(sort: Sort, widths: &Widths) -> Option<Mode> {
    match sort {
        _ if sort.is_relation() => None,
        _ if sort.is_float() => Some(float_mode(widths.of(sort))),
        Sort::Ptr => Some(Mode::Ptr),
        _ => Some(Mode::Int(widths.of(sort))),
    }
}

/// The sort of an integer or a float, which are all the modes that a user's operation has.
pub(super) fn sort(mode: Mode) -> Sort {
    let bits = mode.bits().expect("an integer or a float has a width");
    if mode.is_float() { Sort::Float(bits) } else { Sort::Int(bits) }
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
