//! Conversions between floats and integers of more than a double word, in terms of conversions of an `i64`.

use firth_irgraph::{Mode, Node, Op, Relation, Scalar, Sign};

use super::expand::{is_negative, negate_if};
use crate::lower::emit::Emitter;

/// The width of the integers that every target converts.
const CHUNK_BITS: u16 = 64;

/// Where the fields of a float lie.
#[derive(Clone, Copy)]
struct Format {
    mode: Mode,
    /// The position of the significand's leading one, whether or not that is stored.
    point: u16,
    /// The position of the exponent, which is the number of bits that store the significand.
    exponent_position: u16,
    exponent_bits: u16,
}

const DOUBLE: Format = Format { mode: Mode::F64, point: 52, exponent_position: 52, exponent_bits: 11 };
const EXTENDED: Format = Format { mode: Mode::F80, point: 63, exponent_position: 64, exponent_bits: 15 };
const QUAD: Format = Format { mode: Mode::F128, point: 112, exponent_position: 112, exponent_bits: 15 };

impl Format {
    /// The format to compute in: one that holds every float of this mode, and whose range covers every integer's.
    fn holding(mode: Mode) -> Self {
        match mode {
            Mode::F16 | Mode::F32 | Mode::F64 => DOUBLE,
            Mode::F80 => EXTENDED,
            Mode::F128 => QUAD,
            _ => unreachable!("{mode} is not a float"),
        }
    }

    /// The stored exponent of 1.0.
    fn bias(self) -> u16 {
        (1 << (self.exponent_bits - 1)) - 1
    }

    fn integer_mode(self) -> Mode {
        Mode::Int(self.exponent_position + self.exponent_bits + 1)
    }
}

fn convert_float(e: &mut Emitter, float: Node, mode: Mode) -> Node {
    if e.graph.mode(float) == mode { float } else { e.node(Op::FConv, mode, &[float]) }
}

/// Shifts the magnitude up to its leading one, and converts its leading bits, whose last is *sticky*: it is set if
/// any that follow are, so that they round as the whole would. Scaling that by a power of two is exact, or overflows
/// when it should.
pub(super) fn from_integer(e: &mut Emitter, value: Node, sign: Sign, mode: Mode) -> Node {
    let format = Format::holding(mode);
    // Rounding needs two bits more than the significand has.
    let kept_bits = if format.point + 3 <= CHUNK_BITS { CHUNK_BITS } else { 2 * CHUNK_BITS };
    let negates = is_negative(e, value, sign);
    let magnitude = negate_if(e, negates, value);
    let magnitude = e.convert(magnitude, Mode::Int(e.bits(value).max(kept_bits)));
    let dropped_bits = e.bits(magnitude) - kept_bits;

    let nonzero = e.immediate(Op::Or, magnitude, 1);
    let zeros = e.unary(Op::Clz, nonzero);
    let normal = e.binary(Op::Shl, magnitude, zeros);
    let leading = e.field(normal, dropped_bits, Mode::Int(kept_bits));
    let rest = e.low_bits(normal, dropped_bits);
    let is_inexact = e.test(Relation::NE, rest, 0);
    let sticky = e.convert(is_inexact, Mode::Int(kept_bits));
    let significand = e.or(leading, sticky);
    let rounded = round(e, significand, mode);

    // The scale is a double that is put together from its exponent.
    let greatest = e.word_constant(DOUBLE.bias() + dropped_bits);
    let zeros = e.convert_to_word(zeros);
    let exponent = e.sub(greatest, zeros);
    let exponent = e.convert(exponent, DOUBLE.integer_mode());
    let scale = e.immediate(Op::Shl, exponent, DOUBLE.exponent_position);
    let rounded = convert_float(e, rounded, format.mode);
    let scale = e.reinterpret(scale, Mode::F64);
    let scale = convert_float(e, scale, format.mode);
    let scaled = e.binary(Op::FMul, rounded, scale);
    let result = convert_float(e, scaled, mode);
    negate_if(e, negates, result)
}

/// An unsigned integer of one or two chunks as a float, rounded to the precision of the mode.
fn round(e: &mut Emitter, significand: Node, mode: Mode) -> Node {
    let conversion = Op::IntToFloat(Sign::Unsigned);
    if e.bits(significand) == CHUNK_BITS {
        // A half would overflow here. A single holds every integer within a half's range exactly, so rounding through
        // it does no harm.
        let mode = if mode == Mode::F16 { Mode::F32 } else { mode };
        return e.node(conversion, mode, &[significand]);
    }
    // Each chunk converts exactly, so that only their sum rounds.
    let [low, high] = [0, CHUNK_BITS].map(|first_bit| {
        let chunk = e.field(significand, first_bit, Mode::Int(CHUNK_BITS));
        e.node(conversion.clone(), mode, &[chunk])
    });
    let radix = e.graph.constant(Scalar::float(mode, 2f64.powi(CHUNK_BITS.into())));
    let high = e.binary(Op::FMul, high, radix);
    e.binary(Op::FAdd, high, low)
}

/// Shifts the significand by the exponent: up if the float is large, and otherwise down, which drops its fraction.
pub(super) fn to_integer(e: &mut Emitter, float: Node, sign: Sign, mode: Mode) -> Node {
    let format = Format::holding(e.graph.mode(float));
    let float = convert_float(e, float, format.mode);
    let bits = e.reinterpret(float, format.integer_mode());
    let stored = e.low_bits(bits, format.exponent_position);
    let leading_one = e.graph.constant(Scalar::bit(format.integer_mode(), format.point));
    let significand = e.or(stored, leading_one);
    let upper = e.field(bits, format.exponent_position, e.word.mode());
    let exponent = e.low_bits(upper, format.exponent_bits);
    let up = e.immediate(Op::Sub, exponent, format.bias() + format.point);
    let down = e.unary(Op::Neg, up);

    let has_fraction = e.test(Relation::SLT, up, 0);
    let is_below_one = e.test(Relation::SGT, down, format.point.into());
    let zero = e.word_constant(0);
    let all = e.word_constant(format.point + 1);
    let down = e.mux(is_below_one, all, down);
    let up = e.mux(has_fraction, zero, up);
    let down = e.mux(has_fraction, down, zero);
    let up = e.convert(up, mode);
    let down = e.convert(down, format.integer_mode());

    let integer = e.binary(Op::LShr, significand, down);
    let integer = e.convert(integer, mode);
    let magnitude = e.binary(Op::Shl, integer, up);
    let negates = is_negative(e, bits, sign);
    negate_if(e, negates, magnitude)
}
