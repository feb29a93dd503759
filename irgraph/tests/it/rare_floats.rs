//! Halves, extended floats and quads. The expected bits are what gcc and glibc compute.

use firth_irgraph::*;

fn apply(op: Op, mode: Mode, operands: &[&Scalar]) -> u128 {
    evaluate(&op, mode, operands).unwrap().to_u128().unwrap()
}

#[test]
fn quotients_and_roots_are_rounded_in_each_format() {
    let expected = [
        (Mode::F16, 0x3555, 0x3da8),
        (Mode::F80, 0x3ffd_aaaa_aaaa_aaaa_aaab, 0x3fff_b504_f333_f9de_6484),
        (Mode::F128, 0x3ffd_5555_5555_5555_5555_5555_5555_5555, 0x3fff_6a09_e667_f3bc_c908_b2fb_1366_ea95),
    ];
    for (mode, third, root_of_two) in expected {
        let [one, two, three, nine] = [1.0, 2.0, 3.0, 9.0].map(|value| Scalar::float(mode, value));
        assert_eq!(apply(Op::FDiv, mode, &[&one, &three]), third, "{mode}");
        assert_eq!(apply(Op::Math(MathFunction::Sqrt), mode, &[&two]), root_of_two, "{mode}");
        assert_eq!(evaluate(&Op::Math(MathFunction::Sqrt), mode, &[&nine]), Some(three), "{mode}");
    }
}

#[test]
fn the_root_of_every_half_is_that_of_its_single() {
    for bits in 0..=0x7c00 {
        let half = Scalar::from_bits(Mode::F16, bits);
        let root = Scalar::float(Mode::F16, half.to_f64().unwrap().sqrt());
        assert_eq!(evaluate(&Op::Math(MathFunction::Sqrt), Mode::F16, &[&half]), Some(root), "{half}");
    }
}

#[test]
fn an_extended_float_holds_every_64_bit_integer() {
    let [largest, next] = [u64::MAX, u64::MAX - 1].map(|bits| {
        let integer = Scalar::from_bits(Mode::I64, bits);
        evaluate(&Op::IntToFloat(Sign::Unsigned), Mode::F80, &[&integer]).unwrap()
    });
    assert_eq!(apply(Op::Cmp(Relation::FOGT), Mode::I1, &[&largest, &next]), 1);
    assert_eq!(apply(Op::FloatToInt(Sign::Unsigned), Mode::I64, &[&next]), u128::from(u64::MAX - 1));
    assert_eq!(evaluate(&Op::FloatToInt(Sign::Signed), Mode::I64, &[&next]), None);
}

#[test]
fn digits_mean_the_nearest_value_of_their_own_format() {
    let program = Program::from_text("tenth.fir", "firth 2\nglobal @x: f80, initialiser 0.1").unwrap();
    let tenth = program.entity(program.find("x").unwrap()).as_global().unwrap().initialiser.unwrap();
    assert_eq!(program.constants().as_scalar(tenth).unwrap().to_u128(), Some(0x3ffb_cccc_cccc_cccc_cccd));
    assert_eq!(Scalar::float(Mode::F80, 0.1).to_string(), "0x3ffbccccccccccccd000");
}
