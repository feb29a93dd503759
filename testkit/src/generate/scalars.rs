//! Modes and constants, most of them at a boundary.

use firth_irgraph::{Mode, Scalar};

use super::recipe::Choices;

const X87_FRACTION: u128 = (1 << 63) - 1;
const X87_EXPONENT: u128 = (1 << 15) - 1;

/// An integer mode. The usual widths have a weight of 100 against those of the odd and the wide ones.
pub(super) fn integer_mode(choices: &mut Choices, odd: u32, wide: u32) -> Mode {
    let class = choices.weighted(&[(100, 0), (odd, 1), (wide, 2)]);
    // A program's later choices keep their places whatever the class.
    let (usual, any) = (choices.below(8), choices.below(960) as u16);
    Mode::Int(match class {
        0 => [32, 32, 32, 8, 8, 16, 64, 64][usual],
        1 => [1, 1 + any % 64, 1 + any % 64, 1 + any % 64, 1 + any % 64, 24, 31, 33][usual],
        _ => [128, 128, 128, 65, 96, 65 + any % 192, 65 + any, Mode::MAX_BITS][usual],
    })
}

pub(super) fn width(mode: Mode) -> u16 {
    mode.bits().expect("an integer or float has a width")
}

pub(super) fn scalar(choices: &mut Choices, mode: Mode) -> Scalar {
    if mode.is_float() { float(choices, mode) } else { integer(choices, mode) }
}

fn integer(choices: &mut Choices, mode: Mode) -> Scalar {
    let bits = width(mode);
    let position = |choices: &mut Choices| choices.below(bits.into()) as u16;
    match choices.weighted(&[(8, 0), (4, 1), (2, 2), (1, 3), (1, 4), (2, 5), (2, 6), (2, 7)]) {
        0 => Scalar::int(mode, choices.pick(&[0, 1, -1, 2, 3, -2, 4, 7, 8, 10])),
        1 => Scalar::bit(mode, position(choices)),
        2 => Scalar::low_mask(mode, position(choices)),
        3 => Scalar::bit(mode, bits - 1),
        4 => Scalar::low_mask(mode, bits - 1),
        5 => Scalar::int(
            mode,
            choices.pick(&[31, 32, 63, 64, 127, 128, 255, 256, -128, -256, 4095, 65535, 65536]),
        ),
        6 => Scalar::int(mode, choices.below(512) as i64 - 256),
        _ => {
            let bytes: Vec<u8> = (0..bits.div_ceil(64)).flat_map(|_| choices.bits().to_le_bytes()).collect();
            Scalar::from_le_bytes(mode, &bytes)
        }
    }
}

/// Two to a power below 128.
pub(super) fn power_of_two(exponent: u16) -> f64 {
    (1u128 << exponent) as f64
}

/// A float's bits without the integer bit that x87 alone stores. So neighbouring floats differ by one in any format.
fn packed(float: &Scalar) -> u128 {
    let bits = float.to_u128().expect("a float has at most 128 bits");
    if float.mode() == Mode::F80 { bits >> 64 << 63 | bits & X87_FRACTION } else { bits }
}

fn unpacked(mode: Mode, bits: u128) -> Scalar {
    if mode != Mode::F80 {
        return Scalar::from_u128(mode, bits);
    }
    let sign_and_exponent = bits >> 63;
    let is_normal = sign_and_exponent & X87_EXPONENT != 0;
    Scalar::from_u128(mode, sign_and_exponent << 64 | u128::from(is_normal) << 63 | bits & X87_FRACTION)
}

fn float(choices: &mut Choices, mode: Mode) -> Scalar {
    let number = |value| packed(&Scalar::float(mode, value));
    let (sign, infinity) = (number(-0.0), number(f64::INFINITY));
    let least_normal = sign - infinity;
    let quiet = least_normal / 2;
    let magnitude = match choices.weighted(&[(4, 0), (4, 1), (2, 2), (2, 3), (2, 4), (1, 5)]) {
        0 => 0,
        1 => number(choices.pick(&[1.0, 2.0, 0.5, 1.5, 2.5, 3.0, 0.1, 10.0])),
        // Infinity, a quiet NaN and a signalling one.
        2 => infinity | choices.pick(&[0, quiet, 0, quiet, 1]),
        // The ends of the subnormal numbers and of the normal ones.
        3 => choices.pick(&[1, least_normal - 1, least_normal, infinity - 1]),
        // Around where integers overflow, and where floats cease to hold them all.
        4 => {
            let exponent = choices.pick(&[0, 7, 8, 15, 16, 23, 24, 31, 32, 52, 53, 63, 64]);
            number(power_of_two(exponent)).wrapping_add_signed(choices.pick(&[0, -1, 1]))
        }
        _ => {
            let high = if width(mode) > 64 { choices.bits() } else { 0 };
            (u128::from(high) << 64 | u128::from(choices.bits())) % sign
        }
    };
    unpacked(mode, if choices.one_in(3) { magnitude | sign } else { magnitude })
}
