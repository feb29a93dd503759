//! The wide operations that are easiest to write in terms of other wide operations, before any is split:
//! rotation, and division and float conversion beyond a double word.

use firth_irgraph::{Mode, Node, Op, Output, Probability, Relation, Sign};

use crate::lower::bits;
use crate::lower::effects::Chain;
use crate::lower::emit::{DOUBLE_WORD, Emitter, WORD, WORD_BITS};

const DOUBLE_BITS: u16 = 2 * WORD_BITS;
/// The stored bits of an `f64`'s significand and exponent, and the exponent of 1.0.
const FRACTION_BITS: u16 = 52;
const EXPONENT_BITS: u16 = 11;
const EXPONENT_BIAS: u16 = 1023;

/// Replaces the node if it is one of those operations.
pub(super) fn expand(e: &mut Emitter, node: Node) {
    if !e.graph.contains(node) {
        return;
    }
    e.locate_at(node);
    let value = match (e.graph.op(node), e.graph.inputs(node)) {
        (Op::Rotr, &[value, amount]) => {
            let amount = bits::rotation(e, amount);
            bits::rotate(e, value, e.bits(value), amount)
        }
        (&Op::IntToFloat(sign), &[value]) if e.bits(value) > DOUBLE_BITS => {
            to_float(e, value, sign, e.graph.mode(node))
        }
        (&Op::FloatToInt(sign), &[value]) if e.bits(node) > DOUBLE_BITS => {
            to_integer(e, value, sign, e.graph.mode(node))
        }
        (&(Op::Div(sign) | Op::Mod(sign)), &[_, value, _]) if e.bits(value) > DOUBLE_BITS => {
            return divide(e, node, sign);
        }
        _ => return,
    };
    e.graph.replace(node, value);
}

fn negate_if(e: &mut Emitter, condition: Node, value: Node) -> Node {
    let negated = e.unary(if e.graph.mode(value).is_int() { Op::Neg } else { Op::FNeg }, value);
    e.mux(condition, negated, value)
}

/// Whether an integer is negative, and its magnitude.
fn sign_and_magnitude(e: &mut Emitter, value: Node, sign: Sign) -> (Node, Node) {
    let is_negative =
        if sign == Sign::Signed { e.test(Relation::SLT, value, 0) } else { e.graph.constant(false) };
    (is_negative, negate_if(e, is_negative, value))
}

fn to_double(e: &mut Emitter, float: Node) -> Node {
    if e.graph.mode(float) == Mode::F64 { float } else { e.node(Op::FConv, Mode::F64, &[float]) }
}

/// Converts the leading double word, whose last bit stands for all that follow, so that it rounds as the
/// whole would. Scaling that by a power of two is exact, or overflows when it should.
fn to_float(e: &mut Emitter, value: Node, sign: Sign, mode: Mode) -> Node {
    let (is_negative, magnitude) = sign_and_magnitude(e, value, sign);
    let dropped = e.bits(value) - DOUBLE_BITS;
    let nonzero = e.immediate(Op::Or, magnitude, 1);
    let zeros = e.unary(Op::Clz, nonzero);
    let normal = e.binary(Op::Shl, magnitude, zeros);
    let (leading, rest) = (e.field(normal, dropped, DOUBLE_WORD), e.low_bits(normal, dropped));
    let is_inexact = e.test(Relation::NE, rest, 0);
    let sticky = e.convert(is_inexact, DOUBLE_WORD);
    let significand = e.or(leading, sticky);
    let rounded = e.node(Op::IntToFloat(Sign::Unsigned), mode, &[significand]);

    let (greatest, zeros) = (e.word(EXPONENT_BIAS + dropped), e.convert(zeros, WORD));
    let exponent = e.sub(greatest, zeros);
    let exponent = e.convert(exponent, DOUBLE_WORD);
    let scale = e.immediate(Op::Shl, exponent, FRACTION_BITS);
    let (rounded, scale) = (to_double(e, rounded), e.node(Op::Bitcast, Mode::F64, &[scale]));
    let scaled = e.binary(Op::FMul, rounded, scale);
    let result = if mode == Mode::F64 { scaled } else { e.node(Op::FConv, mode, &[scaled]) };
    negate_if(e, is_negative, result)
}

/// Shifts the significand by the exponent.
fn to_integer(e: &mut Emitter, float: Node, sign: Sign, mode: Mode) -> Node {
    let double = to_double(e, float);
    let bits = e.node(Op::Bitcast, DOUBLE_WORD, &[double]);
    let fraction = e.low_bits(bits, FRACTION_BITS);
    let significand = e.immediate(Op::Or, fraction, 1i64 << FRACTION_BITS);
    let upper = e.field(bits, FRACTION_BITS, WORD);
    let exponent = e.low_bits(upper, EXPONENT_BITS);
    let up = e.immediate(Op::Sub, exponent, EXPONENT_BIAS + FRACTION_BITS);
    let down = e.unary(Op::Neg, up);

    let (is_small, is_tiny) =
        (e.test(Relation::SLT, up, 0), e.test(Relation::SGT, down, FRACTION_BITS.into()));
    let (zero, all) = (e.word(0), e.word(FRACTION_BITS + 1));
    let down = e.mux(is_tiny, all, down);
    let (up, down) = (e.mux(is_small, zero, up), e.mux(is_small, down, zero));
    let (up, down) = (e.convert(up, mode), e.convert(down, DOUBLE_WORD));
    let integer = e.binary(Op::LShr, significand, down);
    let integer = e.convert(integer, mode);
    let magnitude = e.binary(Op::Shl, integer, up);
    let (is_negative, _) = sign_and_magnitude(e, bits, sign);
    negate_if(e, is_negative, magnitude)
}

fn divide(e: &mut Emitter, node: Node, sign: Sign) {
    let [_, left, right] = e.graph.operands(node);
    let [(left_is_negative, dividend), (right_is_negative, divisor)] =
        [left, right].map(|operand| sign_and_magnitude(e, operand, sign));
    let [quotient, remainder] = long_division(e, node, dividend, divisor);
    let value = if matches!(e.graph.op(node), Op::Div(_)) {
        let signs_differ = e.xor(left_is_negative, right_is_negative);
        negate_if(e, signs_differ, quotient)
    } else {
        negate_if(e, left_is_negative, remainder)
    };
    Chain::before(e.graph, node).replace(e.graph, node, Some(value));
}

/// The quotient and remainder, from a loop just before `node`. Each round moves one bit of the dividend into
/// the remainder, and one bit of the quotient into the room that this leaves.
fn long_division(e: &mut Emitter, node: Node, dividend: Node, divisor: Node) -> [Node; 2] {
    let (mode, bits) = (e.graph.mode(dividend), e.bits(dividend));
    let split = e.graph.split_block_before(node);
    let body = e.graph.new_block(&[split.jump]);
    let first = [dividend, e.graph.int(mode, 0), e.word(bits)];
    let phis = first.map(|value| e.graph.pinned(body, Op::Phi, e.graph.mode(value), &[value]));
    let [mixed, remainder, rounds] = phis;

    // The remainder is at most the bits of the dividend seen so far, so doubling it never overflows.
    let (doubled, next_bit) = (e.immediate(Op::Shl, remainder, 1), e.immediate(Op::LShr, mixed, bits - 1));
    let partial = e.or(doubled, next_bit);
    let (fits, reduced) = (e.compare(Relation::UGE, partial, divisor), e.sub(partial, divisor));
    let (shifted, digit) = (e.immediate(Op::Shl, mixed, 1), e.convert(fits, mode));
    let next = [e.or(shifted, digit), e.mux(fits, reduced, partial), e.immediate(Op::Sub, rounds, 1)];

    let goes_on = e.test(Relation::NE, next[2], 0);
    let chance = Probability::new(1.0 - 1.0 / f64::from(bits));
    let cond = e.graph.pinned(body, Op::Cond(Some(chance)), Mode::Tuple, &[goes_on]);
    let [again, done] = [Output::True, Output::False].map(|edge| e.graph.new_proj(cond, edge, Mode::Control));
    e.graph.push_input(body, again);
    phis.into_iter().zip(next).for_each(|(phi, value)| e.graph.push_input(phi, value));
    e.graph.set_input(split.lower, 0, done);
    [next[0], next[1]]
}
