//! Idioms on constants fold to what Rust's own arithmetic gives.

use firth_irgraph::{FloatClass, Graph, Mode, Node, Program, Scalar, Sign, Signature};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn fold<const N: usize>(operands: [Scalar; N], idiom: impl FnOnce(&mut Graph, [Node; N]) -> Node) -> Scalar {
    let mut graph = Graph::new(Program::default().add_function("f", Signature::default()));
    let operands = operands.map(|operand| graph.constant(operand));
    let result = idiom(&mut graph, operands);
    graph.as_const(result).expect("the idiom folds").clone()
}

fn integer() -> impl Strategy<Value = i64> {
    prop_oneof![
        any::<i64>(),
        -3..70i64,
        (0..64u32, -1..=1i64).prop_map(|(bit, step)| (1i64 << bit).wrapping_add(step))
    ]
}

fn float() -> impl Strategy<Value = f64> {
    let bounds =
        prop::sample::select(&[127.5, 128.0, -128.5, -129.0, 255.5, 256.0, -0.5, 9.3e18, -9.3e18][..]);
    prop_oneof![prop::num::f64::ANY | prop::num::f64::SIGNALING_NAN, -300.0..300.0, bounds]
}

type Overflowing = fn(&mut Graph, Sign, Node, Node) -> (Node, Node);

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::with_cases(1000)
    })]

    #[test]
    fn integer_idioms(bits in 1..=63u16, signed: bool, left in integer(), right in integer()) {
        let (mode, sign) = (Mode::Int(bits), if signed { Sign::Signed } else { Sign::Unsigned });
        let operands = || [left, right].map(|value| Scalar::int(mode, value));
        let [a, b] = operands().map(|n| if signed { n.to_i64().unwrap().into() } else { i128::from(n.to_u64().unwrap()) });
        let (least, greatest) = if signed { (-1 << (bits - 1), (1 << (bits - 1)) - 1) } else { (0, (1 << bits) - 1) };
        let wrapped = |value: i128| Scalar::int(mode, value as i64);
        let clamped = |value: i128| wrapped(value.clamp(least, greatest));

        prop_assert_eq!(fold(operands(), |g, [a, b]| g.minimum(sign, a, b)), wrapped(a.min(b)));
        prop_assert_eq!(fold(operands(), |g, [a, b]| g.maximum(sign, a, b)), wrapped(a.max(b)));
        prop_assert_eq!(fold(operands(), |g, [a, b]| g.saturating_add(sign, a, b)), clamped(a + b));
        prop_assert_eq!(fold(operands(), |g, [a, b]| g.saturating_sub(sign, a, b)), clamped(a - b));
        let order = fold(operands(), |g, [a, b]| g.three_way_compare(sign, Mode::I8, a, b));
        prop_assert_eq!(order.to_i64(), Some(a.cmp(&b) as i64));
        let amount = b.rem_euclid(bits.into());
        let shifted = fold([wrapped(a), wrapped(amount)], |g, [a, b]| g.saturating_shl(sign, a, b));
        prop_assert_eq!(shifted, clamped(a << amount));
        if signed {
            prop_assert_eq!(fold(operands(), |g, [a, _]| g.abs(a)), wrapped(a.abs()));
        }
        let idioms: [Overflowing; 3] = [Graph::overflowing_add, Graph::overflowing_sub, Graph::overflowing_mul];
        for (idiom, exact) in idioms.into_iter().zip([a + b, a - b, a * b]) {
            prop_assert_eq!(fold(operands(), |g, [a, b]| idiom(g, sign, a, b).0), wrapped(exact));
            let overflow = fold(operands(), |g, [a, b]| idiom(g, sign, a, b).1);
            prop_assert_eq!(overflow.is_one(), !(least..=greatest).contains(&exact));
        }
    }

    #[test]
    fn funnel_shifts(
        bits in prop_oneof![1..=64u16, (0..7u32).prop_map(|log| 1u16 << log)],
        (high, low, amount) in (integer(), integer(), integer()),
        rotate: bool,
        late: bool,
    ) {
        let mode = Mode::Int(bits);
        let operands = || [high, if rotate { high } else { low }, amount].map(|value| Scalar::int(mode, value));
        let [high, low, amount] = operands().map(|value| u128::from(value.to_u64().unwrap()));
        let (both, amount) = (high << bits | low, amount % u128::from(bits));
        // A constant amount takes a shortcut, so the other way is tried by folding only afterwards.
        let shift = |idiom: fn(&mut Graph, Node, Node, Node) -> Node| fold(operands(), |g, [high, low, amount]| {
            g.set_folding(!late);
            let amount = g.or(amount, amount);
            let mut result = idiom(g, high, low, amount);
            for node in g.nodes().collect::<Vec<_>>() {
                if let Some(folded) = g.refold(node) {
                    g.replace_uses(node, folded);
                    result = if result == node { folded } else { result };
                }
            }
            result
        });
        prop_assert_eq!(shift(Graph::funnel_left), Scalar::from_bits(mode, (both << amount >> bits) as u64));
        prop_assert_eq!(shift(Graph::funnel_right), Scalar::from_bits(mode, (both >> amount) as u64));
    }

    #[test]
    fn float_idioms(a in float(), b in float()) {
        let operands = || [a, b].map(Scalar::from);
        prop_assert_eq!(fold(operands(), |g, [a, b]| g.copy_sign(a, b)), a.copysign(b).into());
        let least = fold(operands(), |g, [a, b]| g.float_minimum(a, b));
        let greatest = fold(operands(), |g, [a, b]| g.float_maximum(a, b));
        if a.is_nan() || b.is_nan() {
            prop_assert!(least.to_f64().unwrap().is_nan() && greatest.to_f64().unwrap().is_nan());
        } else {
            prop_assert_eq!([least, greatest], if a.total_cmp(&b).is_le() { [a, b] } else { [b, a] }.map(Scalar::from));
        }
        for (sign, mode, value, expected) in [
            (Sign::Signed, Mode::I8, Scalar::from(a), i64::from(a as i8)),
            (Sign::Unsigned, Mode::I8, a.into(), i64::from(a as u8)),
            (Sign::Signed, Mode::I64, (a as f32).into(), a as f32 as i64),
        ] {
            let converted = fold([value], |g, [a]| g.saturating_float_to_int(sign, mode, a));
            prop_assert_eq!(converted, Scalar::int(mode, expected));
        }
    }

    #[test]
    fn float_classes(
        value in prop::num::f32::ANY | prop::num::f32::SIGNALING_NAN,
        positive in prop::sample::subsequence(&CLASSES[..], 0..=6),
        negative in prop::option::of(prop::sample::subsequence(&CLASSES[..], 0..=6)),
    ) {
        use std::num::FpCategory;
        let class = match value.classify() {
            FpCategory::Zero => FloatClass::Zero,
            FpCategory::Subnormal => FloatClass::Subnormal,
            FpCategory::Normal => FloatClass::Normal,
            FpCategory::Infinite => FloatClass::Infinite,
            FpCategory::Nan if value.to_bits() & 1 << 22 == 0 => FloatClass::SignallingNan,
            FpCategory::Nan => FloatClass::QuietNan,
        };
        let negative = negative.as_ref().unwrap_or(&positive);
        let found = fold([value.into()], |g, [value]| g.is_in_class(value, &positive, negative));
        prop_assert_eq!(found.is_one(), if value.is_sign_negative() { negative } else { &positive }.contains(&class));
    }
}

const CLASSES: [FloatClass; 6] = {
    use FloatClass::*;
    [Zero, Subnormal, Normal, Infinite, SignallingNan, QuietNan]
};

#[test]
fn lanes_are_replaced_and_chosen_by_position() {
    for (position, expected) in [(0, 7), (1, 9), (2, 7)] {
        let lane =
            fold([7, 9, 1, position].map(|value| Scalar::int(Mode::I8, value)), |g, [old, new, one, at]| {
                let vector = g.splat(Mode::vector(Mode::I8, 3), old);
                let vector = g.with_lane_at(vector, one, new);
                g.lane_at(vector, at)
            });
        assert_eq!(lane.to_i64(), Some(expected));
    }
}
