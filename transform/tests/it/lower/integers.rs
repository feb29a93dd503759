//! Lowered operations on integers of any width agree with `evaluate`.

use firth_irgraph::{
    Access, Align, Builder, Domain, Mode, Node, Op, Opcode, Program, Relation, Scalar, Sign, Storage, Target,
    evaluate,
};
use proptest::prelude::*;
use proptest::sample::select;

use super::machine::run;
use super::{Function, TARGETS, config};

const SIGNS: [Sign; 2] = [Sign::Signed, Sign::Unsigned];

pub const FLOATS: [Mode; 5] = [Mode::F16, Mode::F32, Mode::F64, Mode::F80, Mode::F128];

pub fn width() -> impl Strategy<Value = u16> {
    prop_oneof![
        8 => select(vec![1, 2, 7, 8, 16, 17, 24, 31, 32, 33, 40, 48, 63, 64, 65, 96, 127, 128, 129]),
        4 => Just(64),
        3 => 1..200u16,
        1 => select(vec![256, 1000, 1024]),
    ]
}

/// Bytes that are often runs of zeros and ones, which make long carries, ties and small shift amounts.
pub fn bytes() -> impl Strategy<Value = Vec<u8>> {
    let byte = || prop_oneof![select(vec![0, 0, 1, 0x7f, 0x80, 0xff, 0xff]), any::<u8>()];
    let length = prop_oneof![0..3usize, 0..18usize, Just(128)];
    (length.prop_flat_map(move |length| prop::collection::vec(byte(), length)), select(vec![0, 0, 0xff]))
        .prop_map(|(mut bytes, filler)| {
            bytes.resize(128, filler);
            bytes
        })
}

/// How an operand is given, which decides what a lowering knows about it.
#[derive(Clone, Copy, Debug)]
enum Source {
    Parameter,
    Constant,
    /// Cut from a parameter whose other bits are set.
    Cut,
    Extended(Sign),
}

fn source() -> impl Strategy<Value = Source> {
    use Source::*;
    select(vec![Parameter, Parameter, Constant, Cut, Extended(Sign::Signed), Extended(Sign::Unsigned)])
}

fn extension(sign: Sign) -> Op {
    if sign == Sign::Signed { Op::SExt } else { Op::ZExt }
}

/// The argument that gives an operand in this way, and the operand's value.
fn argument(source: Source, value: Scalar) -> (Scalar, Scalar) {
    match (source, value.mode()) {
        (Source::Cut, Mode::Int(bits @ ..1000)) => {
            let wider = Mode::Int(bits + 9);
            let [mask, extended] =
                [Scalar::low_mask(wider, bits), evaluate(&Op::ZExt, wider, &[&value]).unwrap()];
            let upper = evaluate(&Op::Not, wider, &[&mask]).unwrap();
            (evaluate(&Op::Or, wider, &[&upper, &extended]).unwrap(), value)
        }
        (Source::Extended(sign), mode @ Mode::Int(bits @ 2..)) => {
            let half = evaluate(&Op::Trunc, Mode::Int(bits / 2), &[&value]).unwrap();
            (half.clone(), evaluate(&extension(sign), mode, &[&half]).unwrap())
        }
        _ => (value.clone(), value),
    }
}

fn apply(b: &mut Builder, op: &Op, mode: Mode, operands: &[Node]) -> Node {
    match op {
        Op::Div(_) | Op::Mod(_) => b.effect_value(op.clone(), mode, operands),
        _ => b.floating(op.clone(), mode, operands),
    }
}

/// Lowers one operation for each width of a word and runs it, unless its result is unspecified.
fn check(op: &Op, mode: Mode, operands: &[(Source, Scalar)]) {
    for target in TARGETS {
        check_for(target, op, mode, operands);
    }
}

fn check_for(target: Target, op: &Op, mode: Mode, operands: &[(Source, Scalar)]) {
    let (arguments, values): (Vec<Scalar>, Vec<Scalar>) =
        operands.iter().map(|(source, value)| argument(*source, value.clone())).unzip();
    let Some(expected) = evaluate(op, mode, &values.iter().collect::<Vec<_>>()) else { return };
    let modes: Vec<Mode> = arguments.iter().map(Scalar::mode).collect();
    let function = Function::new(Program::new(target), &modes, Some(mode), |b, parameters| {
        let inputs =
            operands.iter().zip(&values).zip(parameters).map(|(((source, _), value), &parameter)| {
                match *source {
                    Source::Constant => b.constant(value.clone()),
                    Source::Extended(sign) => b.resize(parameter, value.mode(), sign),
                    _ => b.resize(parameter, value.mode(), Sign::Unsigned),
                }
            });
        let inputs: Vec<Node> = inputs.collect();
        let result = apply(b, op, mode, &inputs);
        b.ret(Some(result));
    });
    assert_eq!(
        run(&function.lowered().graph, &arguments),
        Some(expected),
        "{op:?} of {values:?} for {target}"
    );
}

fn with_signs(op: fn(Sign) -> Op) -> [Op; 2] {
    SIGNS.map(op)
}

proptest! {
    #![proptest_config(config(64))]

    #[test]
    fn binary_operations(bits in width(), sources in [source(), source()], left in bytes(), right in bytes()) {
        let mode = Mode::Int(bits);
        let [left, right] = [left, right].map(|bytes| Scalar::from_le_bytes(mode, &bytes));
        let operands = [(sources[0], left), (sources[1], right)];
        let plain = [Op::Add, Op::Sub, Op::Mul, Op::And, Op::Or, Op::Xor, Op::Rotr];
        for op in plain.into_iter().chain(with_signs(Op::MulHigh)) {
            check(&op, mode, &operands);
        }
        if bits <= 129 {
            with_signs(Op::Div).iter().chain(&with_signs(Op::Mod)).for_each(|op| check(op, mode, &operands));
        }
        if 2 * bits <= Mode::MAX_BITS {
            check(&Op::Concat, Mode::Int(2 * bits), &operands);
        }
        for &relation in Relation::ALL.iter().filter(|relation| relation.domain() != Domain::Float) {
            check(&Op::Cmp(relation), Mode::I1, &operands);
            check(&Op::Cmp(relation), Mode::I1, &[operands[0].clone(), (Source::Parameter, operands[0].1.clone())]);
        }
    }

    #[test]
    fn shifts(bits in width(), sources in [source(), source()], value in bytes(), amounts: [u16; 3]) {
        let mode = Mode::Int(bits);
        for amount in amounts.into_iter().chain([0, 32, 64]) {
            let amount = Scalar::int(mode, (amount % bits).into());
            let operands = [(sources[0], Scalar::from_le_bytes(mode, &value)), (sources[1], amount)];
            [Op::Shl, Op::LShr, Op::AShr].iter().for_each(|op| check(op, mode, &operands));
        }
    }

    #[test]
    fn unary_operations(bits in width(), other in width(), source in source(), value in bytes()) {
        let mode = Mode::Int(bits);
        let operand = [(source, Scalar::from_le_bytes(mode, &value))];
        let swap = (bits % 8 == 0).then_some(Op::ByteSwap);
        for op in [Op::Neg, Op::Not, Op::Clz, Op::Ctz, Op::Popcount, Op::BitReverse, Op::Bitcast].into_iter().chain(swap) {
            check(&op, mode, &operand);
        }
        if bits % 2 == 0 {
            check(&Op::High, Mode::Int(bits / 2), &operand);
        }
        if other != bits {
            let ops: &[Op] = if other < bits { &[Op::Trunc] } else { &[Op::ZExt, Op::SExt] };
            ops.iter().for_each(|op| check(op, Mode::Int(other), &operand));
        }
    }

    #[test]
    fn float_conversions(bits in width(), source in source(), value in bytes(), fraction in -2.0..2.0, scale: u16) {
        let mode = Mode::Int(bits);
        let real: f64 = fraction * 2f64.powi(i32::from(scale % (bits + 4)) - 4);
        for (sign, float) in SIGNS.into_iter().flat_map(|sign| FLOATS.map(|mode| (sign, Scalar::float(mode, real)))) {
            check(&Op::IntToFloat(sign), float.mode(), &[(source, Scalar::from_le_bytes(mode, &value))]);
            // This one has a significand that is full, whatever its mode.
            let full = evaluate(&Op::FDiv, float.mode(), &[&float, &Scalar::float(float.mode(), 3.0)]).unwrap();
            for float in [float, full] {
                check(&Op::FloatToInt(sign), mode, &[(Source::Parameter, float)]);
            }
        }
    }

    #[test]
    fn division_of_up_to_64_bits_by_constants(
        (target, bits) in select(TARGETS.to_vec()).prop_flat_map(|target| {
            let word = target.description().word_bits;
            (Just(target), prop_oneof![Just(word), Just(64), 2..=64u16])
        }),
        divisor in prop_oneof![-40..40i64, any::<i32>().prop_map(i64::from), any::<i64>(), (0..64).prop_map(|shift| 7i64 << shift)],
        quotients: [i64; 4],
    ) {
        let mode = Mode::Int(bits);
        let divisor = Scalar::int(mode, divisor);
        prop_assume!(!divisor.is_zero());
        for op in with_signs(Op::Div).into_iter().chain(with_signs(Op::Mod)) {
            let function = by_constant(target, &op, &divisor);
            prop_assert_eq!(function.count(op.opcode()), 0);
            // An inexact reciprocal shows first beside the multiples of the divisor that are largest.
            let (step, top) = (i128::from(divisor.to_u64().unwrap()), 1i128 << bits);
            let magnitude = i128::from(divisor.to_i64().unwrap()).abs();
            let extremes = [(top - 1) / step * step, top / 2 / magnitude * magnitude, -top / 2 / magnitude * magnitude];
            let multiples = quotients.map(|quotient| i128::from(quotient) / magnitude * magnitude);
            for near in multiples.into_iter().chain(extremes).chain([0, top / 2]) {
                for dividend in [-1, 0, 1].map(|off| Scalar::int(mode, (near + off) as i64)) {
                    if let Some(expected) = evaluate(&op, mode, &[&dividend, &divisor]) {
                        prop_assert_eq!(run(&function.graph, &[dividend]), Some(expected));
                    }
                }
            }
        }
    }

    #[test]
    fn divisibility_is_tested_without_dividing(
        target in select(TARGETS.to_vec()),
        sign in select(SIGNS.to_vec()),
        words in 1..=2u16,
        relation in select(vec![Relation::EQ, Relation::NE]),
        divisor in prop_oneof![3..100i64, 3..i64::MAX],
        dividend in bytes(),
    ) {
        let mode = Mode::Int(words * target.description().word_bits);
        let divisor = Scalar::int(mode, divisor);
        prop_assume!(divisor.to_i64().is_some_and(|divisor| divisor.unsigned_abs() > 1));
        let function = Function::new(Program::new(target), &[mode], Some(Mode::I1), |b, parameters| {
            let (divisor, zero) = (b.constant(divisor.clone()), b.int(mode, 0));
            let remainder = apply(b, &Op::Mod(sign), mode, &[parameters[0], divisor]);
            let answer = b.compare(relation, remainder, zero);
            b.ret(Some(answer));
        });
        let function = function.lowered();
        prop_assert_eq!(function.count(Opcode::Mod), 0);
        let dividend = Scalar::from_le_bytes(mode, &dividend);
        let remainder = evaluate(&Op::Mod(sign), mode, &[&dividend, &divisor]).unwrap();
        let multiple = evaluate(&Op::Sub, mode, &[&dividend, &remainder]).unwrap();
        let when_divisible = relation == Relation::EQ;
        prop_assert_eq!(run(&function.graph, &[dividend]), Some((remainder.is_zero() == when_divisible).into()));
        prop_assert_eq!(run(&function.graph, &[multiple]), Some(when_divisible.into()));
    }

    #[test]
    fn a_dividend_with_leading_zeros_is_divided_exactly(
        target in select(TARGETS.to_vec()),
        zeros in 1..32u32,
        divisor in prop_oneof![3..100u32, 3..u32::MAX],
    ) {
        let function = Function::new(Program::new(target), &[Mode::I32], Some(Mode::I32), |b, parameters| {
            let (zeros, divisor) = (b.int(Mode::I32, zeros.into()), b.int(Mode::I32, divisor.into()));
            let dividend = b.lshr(parameters[0], zeros);
            let quotient = apply(b, &Op::Div(Sign::Unsigned), Mode::I32, &[dividend, divisor]);
            b.ret(Some(quotient));
        });
        let function = function.lowered();
        let greatest = u32::MAX >> zeros;
        let last_multiple = greatest / divisor * divisor;
        for dividend in [greatest, last_multiple, last_multiple.saturating_sub(1)] {
            let [argument, quotient] = [dividend << zeros, dividend / divisor].map(|it| Scalar::int(Mode::I32, it.into()));
            prop_assert_eq!(run(&function.graph, &[argument]), Some(quotient));
        }
    }

    #[test]
    fn a_loaded_byte_is_tested_for_a_range(
        target in select(TARGETS.to_vec()),
        relation in select(vec![Relation::ULT, Relation::ULE, Relation::UGT, Relation::UGE, Relation::SLT]),
        first: u8,
        past_the_end in prop_oneof![-2..3i64, 0..256i64],
    ) {
        // A range that ends near 255 is the one that may just wrap.
        let bound = Scalar::int(Mode::I8, past_the_end - i64::from(first));
        let program = Program::new(target);
        let byte_type = program.types().int(8);
        let function = Function::new(program, &[Mode::I8], Some(Mode::I1), |b, parameters| {
            let (addend, bound) = (b.int(Mode::I8, -i64::from(first)), b.constant(bound.clone()));
            let slot = b.slot(Storage::stack(byte_type, Align::BYTE));
            b.store(Access::new(Mode::I8, Align::BYTE), slot, parameters[0]);
            let byte = b.load(Access::new(Mode::I8, Align::BYTE), slot);
            let distance = b.add(byte, addend);
            let answer = b.compare(relation, distance, bound);
            b.ret(Some(answer));
        });
        let function = function.lowered();
        for byte in [0, 1, first.wrapping_sub(1), first, past_the_end as u8, 254, 255] {
            let distance = Scalar::int(Mode::I8, byte.wrapping_sub(first).into());
            let expected = evaluate(&Op::Cmp(relation), Mode::I1, &[&distance, &bound]);
            prop_assert_eq!(run(&function.graph, &[Scalar::int(Mode::I8, byte.into())]), expected);
        }
    }

    #[test]
    fn division_by_powers_of_two(bits in width(), shift: u16, negative: bool, dividend in bytes()) {
        let mode = Mode::Int(bits);
        let power = Scalar::bit(mode, shift % bits);
        let divisor = if negative { evaluate(&Op::Neg, mode, &[&power]).unwrap() } else { power.clone() };
        for (op, divisor) in [Op::Div, Op::Mod].map(|op| [(op(Sign::Signed), &divisor), (op(Sign::Unsigned), &power)]).concat() {
            prop_assert_eq!(by_constant(Target::Arm32, &op, divisor).count(op.opcode()), 0);
            check(&op, mode, &[(Source::Parameter, Scalar::from_le_bytes(mode, &dividend)), (Source::Constant, divisor.clone())]);
        }
    }
}

#[test]
fn a_wide_quotient_and_remainder_share_one_division() {
    for sign in [Sign::Signed, Sign::Unsigned] {
        for order in [[Op::Div(sign), Op::Mod(sign)], [Op::Mod(sign), Op::Div(sign)]] {
            let function = Function::new(
                Program::new(Target::Arm32),
                &[Mode::I64; 2],
                Some(Mode::I64),
                |b, parameters| {
                    let [first, second] = order.each_ref().map(|op| apply(b, op, Mode::I64, parameters));
                    let difference = b.sub(first, second);
                    b.ret(Some(difference));
                },
            );
            let function = function.lowered();
            assert_eq!([Opcode::Div, Opcode::Mod].map(|opcode| function.count(opcode)), [1, 0]);
            let operands = [-(1 << 40) - 7, 1_000_003].map(|value| Scalar::int(Mode::I64, value));
            let [first, second] = order.map(|op| evaluate(&op, Mode::I64, &operands.each_ref()).unwrap());
            assert_eq!(run(&function.graph, &operands), evaluate(&Op::Sub, Mode::I64, &[&first, &second]));
        }
    }
}

fn by_constant(target: Target, op: &Op, divisor: &Scalar) -> Function {
    let mode = divisor.mode();
    let function = Function::new(Program::new(target), &[mode], Some(mode), |b, parameters| {
        let divisor = b.constant(divisor.clone());
        let result = apply(b, op, mode, &[parameters[0], divisor]);
        b.ret(Some(result));
    });
    function.lowered()
}

#[test]
fn a_distant_bit_breaks_a_tie_in_rounding() {
    let mode = Mode::Int(200);
    for (float, precision) in [(Mode::F32, 24), (Mode::F64, 53), (Mode::F80, 64), (Mode::F128, 113)] {
        for bits in [vec![190, 190 - precision], vec![190, 190 - precision, 0]] {
            let or = |sum, bit| evaluate(&Op::Or, mode, &[&sum, &Scalar::bit(mode, bit)]).unwrap();
            let value = bits.into_iter().fold(Scalar::zero(mode), or);
            check(&Op::IntToFloat(Sign::Signed), float, &[(Source::Parameter, value)]);
        }
    }
}

#[test]
fn a_division_throws_at_its_own_width() {
    for mode in [1, 8, 33, 64, 100].map(Mode::Int) {
        let function = Function::new(Program::default(), &[mode, mode], Some(mode), |b, parameters| {
            let (quotient, handler) = (b.div(Sign::Signed, parameters[0], parameters[1]), b.new_block());
            b.on_exception(quotient, handler);
            b.ret(Some(quotient));
            b.switch_to(handler);
            let caught = b.int(mode, 77);
            b.ret(Some(caught));
        });
        let (graph, int) = (function.lowered().graph, |value| Scalar::int(mode, value));
        let minimum = Scalar::bit(mode, mode.bits().unwrap() - 1);
        assert_eq!(run(&graph, &[int(5), int(0)]), Some(int(77)));
        assert_eq!(run(&graph, &[minimum, int(-1)]), Some(int(77)));
        assert_eq!(run(&graph, &[int(6), int(-1)]), Some(int(-6)));
    }
}

#[test]
fn a_wide_sum_goes_round_a_loop() {
    for mode in [Mode::I64, Mode::Int(100)] {
        let function = Function::new(Program::default(), &[mode], Some(mode), |b, parameters| {
            let (sum, [body, exit]) = (b.variable(mode), [(); 2].map(|()| b.new_block()));
            b.set_value(sum, parameters[0]);
            b.jump(body);
            b.switch_to(body);
            let (old, limit) = (b.get_value(sum), b.int(mode, 1 << 50));
            let new = b.add(old, old);
            b.set_value(sum, new);
            let goes_on = b.compare(Relation::ULT, new, limit);
            b.branch(goes_on, body, exit);
            b.switch_to(exit);
            b.ret(Some(new));
        });
        assert_eq!(run(&function.lowered().graph, &[Scalar::int(mode, 3)]), Some(Scalar::int(mode, 3 << 49)));
    }
}

#[test]
fn a_product_of_extended_words_and_a_sign_test_stay_in_words() {
    for sign in SIGNS {
        let function = Function::new(Program::default(), &[Mode::I32; 2], Some(Mode::I1), |b, parameters| {
            let [left, right] = [0, 1].map(|position| b.resize(parameters[position], Mode::I64, sign));
            let (product, zero) = (b.mul(left, right), b.int(Mode::I64, 0));
            let is_negative = b.compare(Relation::SLT, product, zero);
            b.ret(Some(is_negative));
        });
        let function = function.lowered();
        assert_eq!([Opcode::MulHigh, Opcode::Mul, Opcode::Concat].map(|op| function.count(op)), [1, 0, 0]);
    }
}

#[test]
fn a_division_that_is_left_alone_leaves_the_graph_untouched() {
    let text = "firth 1
        function @f: fn(i128) -> i128 {
        block %entry
          (memory %before, value 0 %x: i128) = Start
          (memory %after, value 0 %quotient: i128) = Div(signed) %before, %x, i128 -12345
          Return %after, %quotient
        }";
    let mut program = firth_irgraph::Program::from_text("f.fir", text).unwrap();
    let stamps =
        |program: &firth_irgraph::Program| program.graphs().iter().map(|it| it.stamp()).collect::<Vec<_>>();
    let (before, pipeline) =
        (stamps(&program), firth_transform::Pipeline::parse("lower-division", &Default::default()));
    firth_transform::Driver::default().run(&pipeline.unwrap(), &mut program).unwrap();
    assert_eq!(stamps(&program), before);
}
