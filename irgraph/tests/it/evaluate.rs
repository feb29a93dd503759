//! `evaluate` against Rust's own arithmetic.

use firth_irgraph::{Domain, MathFunction, Mode, Op, Relation, Scalar, Sign, evaluate};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

fn scalar(bits: u32, value: u128) -> Scalar {
    Scalar::from_le_bytes(Mode::Int(bits as u16), &value.to_le_bytes())
}

fn integers() -> impl Strategy<Value = u128> {
    let near_power = (0..128u32, -1..=1i128).prop_map(|(bit, step)| (1u128 << bit).wrapping_add_signed(step));
    prop_oneof![any::<u128>(), 0..130u128, (-3..0i128).prop_map(|value| value as u128), near_power]
}

macro_rules! check_native_width {
    ($a:expr, $b:expr, $($unsigned:ty, $signed:ty;)*) => {$({
        let (a, b, bits) = ($a as $unsigned, $b as $unsigned, <$unsigned>::BITS);
        let (signed_a, signed_b, amount) = (a as $signed, b as $signed, u32::try_from(b).unwrap_or(u32::MAX));
        let (left, right) = (scalar(bits, a as u128), scalar(bits, b as u128));
        let unsigned = |value: Option<$signed>| value.map(|value| value as $unsigned);
        for (op, expected) in [
            (Op::Add, Some(a.wrapping_add(b))),
            (Op::Sub, Some(a.wrapping_sub(b))),
            (Op::Mul, Some(a.wrapping_mul(b))),
            (Op::MulHigh(Sign::Unsigned), Some(a.carrying_mul(b, 0).1)),
            (Op::Div(Sign::Unsigned), a.checked_div(b)),
            (Op::Mod(Sign::Unsigned), a.checked_rem(b)),
            (Op::Div(Sign::Signed), unsigned(signed_a.checked_div(signed_b))),
            (Op::Mod(Sign::Signed), unsigned(signed_a.checked_rem(signed_b))),
            (Op::And, Some(a & b)),
            (Op::Or, Some(a | b)),
            (Op::Xor, Some(a ^ b)),
            (Op::Shl, a.checked_shl(amount)),
            (Op::LShr, a.checked_shr(amount)),
            (Op::AShr, unsigned(signed_a.checked_shr(amount))),
            (Op::Rotr, Some(a.rotate_right(b as u32))),
        ] {
            let expected = expected.map(|value| scalar(bits, value as u128));
            assert_eq!(evaluate(&op, left.mode(), &[&left, &right]), expected, "{op:?} {left:?} {right:?}");
        }
        for (op, expected) in [
            (Op::Neg, a.wrapping_neg()),
            (Op::Not, !a),
            (Op::Clz, a.leading_zeros() as $unsigned),
            (Op::Ctz, a.trailing_zeros() as $unsigned),
            (Op::Popcount, a.count_ones() as $unsigned),
            (Op::ByteSwap, a.swap_bytes()),
            (Op::BitReverse, a.reverse_bits()),
        ] {
            assert_eq!(evaluate(&op, left.mode(), &[&left]), Some(scalar(bits, expected as u128)), "{op:?} {left:?}");
        }
    })*};
}

/// The low bits as an unsigned and as a signed number.
fn cut(bits: u32, value: u128) -> (u128, i128) {
    let raised = value << (128 - bits);
    (raised >> (128 - bits), raised as i128 >> (128 - bits))
}

fn check_any_width(bits: u32, a: u128, b: u128) {
    let ((a, signed_a), (b, signed_b)) = (cut(bits, a), cut(bits, b));
    let (left, right) = (scalar(bits, a), scalar(bits, b));
    let check = |op: Op, bits: u32, operands: &[&Scalar], expected: Option<u128>| {
        let expected = expected.map(|value| scalar(bits, value));
        assert_eq!(evaluate(&op, Mode::Int(bits as u16), operands), expected, "{op:?} {operands:?}");
    };
    let binary = |op, expected| check(op, bits, &[&left, &right], expected);
    let quotient = signed_a.checked_div(signed_b).filter(|&value| cut(bits, value as u128).1 == value);
    let (in_range, turn) = (b < bits.into(), (b % u128::from(bits)) as u32);
    binary(Op::Add, Some(a.wrapping_add(b)));
    binary(Op::Mul, Some(a.wrapping_mul(b)));
    binary(Op::Div(Sign::Signed), quotient.map(|value| value as u128));
    binary(Op::Mod(Sign::Signed), quotient.map(|_| (signed_a % signed_b) as u128));
    binary(Op::Shl, in_range.then(|| a << b));
    binary(Op::AShr, in_range.then(|| (signed_a >> b) as u128));
    binary(Op::Rotr, Some(a >> turn | a << (bits - turn)));
    check(Op::Clz, bits, &[&left], Some((a.leading_zeros() - (128 - bits)).into()));
    check(Op::Ctz, bits, &[&left], Some(a.trailing_zeros().min(bits).into()));
    check(Op::BitReverse, bits, &[&left], Some(a.reverse_bits() >> (128 - bits)));
    check(Op::ZExt, bits + 1, &[&left], Some(a));
    check(Op::SExt, 128, &[&left], Some(signed_a as u128));
    check(Op::Trunc, bits, &[&scalar(128, signed_a as u128)], Some(a));
    if bits <= 64 {
        binary(Op::MulHigh(Sign::Signed), Some(((signed_a * signed_b) >> bits) as u128));
        check(Op::Concat, 2 * bits, &[&left, &right], Some(a | b << bits));
        check(Op::High, bits, &[&scalar(2 * bits, a | b << bits)], Some(b));
    }
    for &relation in Relation::ALL.iter().filter(|relation| relation.domain() != Domain::Float) {
        let order = if relation.domain() == Domain::Signed { signed_a.cmp(&signed_b) } else { a.cmp(&b) };
        check(Op::Cmp(relation), 1, &[&left, &right], Some(relation.holds(Some(order)).into()));
    }
}

fn floats() -> impl Strategy<Value = f64> {
    let special = [0.0, 0.5, 1.0, 2.5, 5e-324, 1e-45, f64::MIN_POSITIVE, f64::MAX, f64::INFINITY, f64::NAN];
    let magnitude = prop_oneof![
        select(special.to_vec()),
        any::<u64>().prop_map(f64::from_bits),
        any::<u32>().prop_map(|bits| f32::from_bits(bits).into()),
        integers().prop_map(|value| value as f64),
        0.0..300.0,
    ];
    (magnitude, any::<bool>()).prop_map(|(value, negated)| if negated { -value } else { value })
}

fn assert_float(op: Op, operands: &[&Scalar], expected: impl Into<Scalar>) {
    let expected = expected.into();
    let actual = evaluate(&op, expected.mode(), operands).unwrap();
    let both_nan = [&actual, &expected].iter().all(|value| value.to_f64().unwrap().is_nan());
    assert!(actual == expected || both_nan, "{op:?} {operands:?} is {expected:?}, not {actual:?}");
}

macro_rules! check_floats {
    ($values:expr, $float:ty, $other:ty) => {{
        let [a, b, c] = $values.map(|value| value as $float);
        let [x, y, z] = &[a, b, c].map(Scalar::from);
        assert_float(Op::FAdd, &[x, y], a + b);
        assert_float(Op::FSub, &[x, y], a - b);
        assert_float(Op::FMul, &[x, y], a * b);
        assert_float(Op::FDiv, &[x, y], a / b);
        assert_float(Op::FConv, &[x], a as $other);
        assert_eq!(evaluate(&Op::FNeg, x.mode(), &[x]), Some((-a).into()));
        assert_eq!(evaluate(&Op::FAbs, x.mode(), &[x]), Some(a.abs().into()));
        assert_float(Op::Math(MathFunction::Sqrt), &[x], a.sqrt());
        assert_float(Op::Math(MathFunction::Floor), &[x], a.floor());
        assert_float(Op::Math(MathFunction::Ceil), &[x], a.ceil());
        assert_float(Op::Math(MathFunction::Trunc), &[x], a.trunc());
        assert_float(Op::Math(MathFunction::Round), &[x], a.round());
        assert_float(Op::Math(MathFunction::Rint), &[x], a.round_ties_even());
        assert_float(Op::Math(MathFunction::Fmod), &[x, y], a % b);
        assert_float(Op::Math(MathFunction::Fma), &[x, y, z], a.mul_add(b, c));
        if !a.is_nan() && !b.is_nan() && a != 0.0 {
            assert_float(Op::Math(MathFunction::Fmin), &[x, y], a.min(b));
            assert_float(Op::Math(MathFunction::Fmax), &[x, y], a.max(b));
        }
        for (relation, holds) in [(Relation::FOLT, a < b), (Relation::FOEQ, a == b), (Relation::FUNE, a != b)]
        {
            assert_eq!(evaluate(&Op::Cmp(relation), Mode::I1, &[x, y]), Some(holds.into()));
        }
        for bits in [1, 8, 32, 33, 64, 128] {
            let (whole, half) = (f64::from(a).trunc(), (1u128 << (bits - 1)) as f64);
            let convert = |sign| evaluate(&Op::FloatToInt(sign), Mode::Int(bits as u16), &[x]);
            assert_eq!(
                convert(Sign::Signed),
                (-half..half).contains(&whole).then(|| scalar(bits, a as i128 as u128))
            );
            assert_eq!(
                convert(Sign::Unsigned),
                (0.0..2.0 * half).contains(&whole).then(|| scalar(bits, a as u128))
            );
        }
    }};
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 3000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn native_widths_agree_with_rust(a in integers(), b in integers()) {
        check_native_width!(a, b, u8, i8; u16, i16; u32, i32; u64, i64; u128, i128;);
    }

    #[test]
    fn odd_widths_agree_with_rust(bits in prop_oneof![1..128u32, 1..4u32, 63..66u32], a in integers(), b in integers()) {
        check_any_width(bits, a, b);
    }

    #[test]
    fn floats_agree_with_rust(values in [floats(), floats(), floats()]) {
        check_floats!(values, f32, f64);
        check_floats!(values, f64, f32);
    }

    #[test]
    fn integers_round_to_floats_as_in_rust(bits in 1..=128u32, value in integers()) {
        let ((unsigned, signed), operand) = (cut(bits, value), scalar(bits, value));
        assert_float(Op::IntToFloat(Sign::Unsigned), &[&operand], unsigned as f32);
        assert_float(Op::IntToFloat(Sign::Unsigned), &[&operand], unsigned as f64);
        assert_float(Op::IntToFloat(Sign::Signed), &[&operand], signed as f32);
        assert_float(Op::IntToFloat(Sign::Signed), &[&operand], signed as f64);
    }
}

#[test]
fn the_lowest_bit_of_a_huge_integer_breaks_a_tie() {
    let mode = Mode::Int(1024);
    let with_bit = |value: &Scalar, bit| evaluate(&Op::Or, mode, &[value, &Scalar::bit(mode, bit)]).unwrap();
    let (tie, power) = (with_bit(&Scalar::bit(mode, 500), 500 - 53), f64::from_bits((1023 + 500) << 52));
    assert_float(Op::IntToFloat(Sign::Signed), &[&tie], power);
    assert_float(Op::IntToFloat(Sign::Signed), &[&with_bit(&tie, 0)], power.next_up());
    assert_float(Op::IntToFloat(Sign::Signed), &[&tie], f32::INFINITY);
    assert_eq!(evaluate(&Op::FloatToInt(Sign::Signed), mode, &[&power.into()]), Some(Scalar::bit(mode, 500)));
}

#[test]
fn what_is_not_fixed_has_no_value() {
    let math = |function, operands: &[&Scalar]| evaluate(&Op::Math(function), Mode::F64, operands);
    assert_eq!(math(MathFunction::Sin, &[&1.0.into()]), None);
    assert_eq!(math(MathFunction::Fmin, &[&0.0.into(), &(-0.0).into()]), None);
    assert_eq!(math(MathFunction::Fmin, &[&f64::NAN.into(), &2.0.into()]), Some(2.0.into()));
    assert_eq!(math(MathFunction::Fmax, &[&2.0.into(), &f64::NAN.into()]), Some(2.0.into()));
}

#[test]
fn addresses_wrap_at_the_width_of_their_offsets() {
    let sum = evaluate(&Op::Offset, Mode::Ptr, &[&Scalar::zero(Mode::Ptr), &Scalar::int(Mode::I32, -4)]);
    assert_eq!(sum, Some(Scalar::from_bits(Mode::Ptr, 0xffff_fffc)));
}
