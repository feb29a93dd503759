//! Expansions of bit operations that narrow and wide integers share.

use firth_irgraph::{Mode, Node, Op};

use super::division::unsigned_remainder;
use super::emit::Emitter;
use super::word::repeated_byte;

/// The number of set bits of a word. Neighbouring bits are summed in parallel within each pair, each nibble and
/// each byte, and one product then adds all the bytes up in the top one.
pub(super) fn popcount(e: &mut Emitter, word: Node) -> Node {
    let halved = e.immediate(Op::LShr, word, 1);
    let odd_bits = e.immediate(Op::And, halved, repeated_byte(0b0101_0101));
    let pairs = e.sub(word, odd_bits);

    let upper = e.immediate(Op::LShr, pairs, 2);
    let lower = e.immediate(Op::And, pairs, repeated_byte(0b0011_0011));
    let upper = e.immediate(Op::And, upper, repeated_byte(0b0011_0011));
    let nibbles = e.add(lower, upper);

    let upper = e.immediate(Op::LShr, nibbles, 4);
    let sums = e.add(nibbles, upper);
    let bytes = e.immediate(Op::And, sums, repeated_byte(0b0000_1111));

    let total = e.immediate(Op::Mul, bytes, repeated_byte(1));
    e.immediate(Op::LShr, total, e.word.bits - 8)
}

/// An amount of rotation modulo its own width, as a word.
pub(super) fn rotation(e: &mut Emitter, amount: Node) -> Node {
    let bits = e.bits(amount);
    if bits.is_power_of_two() {
        let word = e.convert_to_word(amount);
        return e.immediate(Op::And, word, bits - 1);
    }
    // Long division, with half a word for a digit, so that a remainder and the next digit fit in one word.
    let digit_bits = e.word.bits / 2;
    let mut remainder = e.word_constant(0);
    let amount = e.convert(amount, Mode::Int(bits.max(e.word.bits)));
    for first_bit in (0..bits).step_by(digit_bits.into()).rev() {
        let field = e.field(amount, first_bit, e.word.mode());
        let digit = e.low_bits(field, digit_bits);
        let carried = e.immediate(Op::Shl, remainder, digit_bits);
        let dividend = e.or(carried, digit);
        remainder = unsigned_remainder(e, dividend, bits.into());
    }
    remainder
}

/// Rotates the lowest `bits` bits of a value, which has no others set, right by less than `bits`. The bits
/// above them are then unspecified.
pub(super) fn rotate(e: &mut Emitter, value: Node, bits: u16, amount: Node) -> Node {
    let mode = e.graph.mode(value);
    let last_bit = e.word_constant(bits - 1);
    let complement = e.sub(last_bit, amount);
    let right = e.convert(amount, mode);
    let left_less_one = e.convert(complement, mode);
    let lower = e.binary(Op::LShr, value, right);
    // A shift by the whole width is unspecified, so the left one takes two steps unless it is known.
    let upper = match e.as_u64(left_less_one) {
        Some(_) if e.is(right, 0) => return value,
        Some(known) => e.immediate(Op::Shl, value, known as i64 + 1),
        None => {
            let doubled = e.immediate(Op::Shl, value, 1);
            e.binary(Op::Shl, doubled, left_less_one)
        }
    };
    e.or(lower, upper)
}
