//! Expansions of bit operations that narrow and wide integers share.

use firth_irgraph::{Mode, Node, Op};

use super::division::unsigned_remainder;
use super::emit::{Emitter, WORD, WORD_BITS};

/// The number of set bits of a word: sums of two, four and eight bits, which one product then adds up.
pub(super) fn popcount(e: &mut Emitter, word: Node) -> Node {
    let halved = e.immediate(Op::LShr, word, 1);
    let odd = e.immediate(Op::And, halved, 0x5555_5555);
    let pairs = e.sub(word, odd);
    let upper = e.immediate(Op::LShr, pairs, 2);
    let [lower, upper] = [pairs, upper].map(|sums| e.immediate(Op::And, sums, 0x3333_3333));
    let nibbles = e.add(lower, upper);
    let upper = e.immediate(Op::LShr, nibbles, 4);
    let doubled = e.add(nibbles, upper);
    let bytes = e.immediate(Op::And, doubled, 0x0f0f_0f0f);
    let total = e.immediate(Op::Mul, bytes, 0x0101_0101);
    e.immediate(Op::LShr, total, WORD_BITS - 8)
}

/// An amount of rotation modulo its own width, as a word.
pub(super) fn rotation(e: &mut Emitter, amount: Node) -> Node {
    const DIGIT_BITS: u16 = WORD_BITS / 2;
    let bits = e.bits(amount);
    if bits.is_power_of_two() {
        let word = e.convert(amount, WORD);
        return e.immediate(Op::And, word, bits - 1);
    }
    let (zero, amount) = (e.word(0), e.convert(amount, Mode::Int(bits.max(WORD_BITS))));
    (0..bits).step_by(DIGIT_BITS.into()).rev().fold(zero, |rest, first| {
        let field = e.field(amount, first, WORD);
        let (digit, rest) = (e.low_bits(field, DIGIT_BITS), e.immediate(Op::Shl, rest, DIGIT_BITS));
        let dividend = e.or(rest, digit);
        unsigned_remainder(e, dividend, bits.into())
    })
}

/// Rotates the lowest `bits` bits of a value, which has no others set, right by less than `bits`. The bits
/// above them are then unspecified.
pub(super) fn rotate(e: &mut Emitter, value: Node, bits: u16, amount: Node) -> Node {
    let mode = e.graph.mode(value);
    let last = e.word(bits - 1);
    let rest = e.sub(last, amount);
    let [right, left] = [amount, rest].map(|word| e.convert(word, mode));
    let lower = e.binary(Op::LShr, value, right);
    // A shift by the whole width is unspecified, so the left one takes two steps unless it is known.
    let upper = match e.as_u64(left) {
        Some(_) if e.is(right, 0) => return value,
        Some(known) => e.immediate(Op::Shl, value, known as i64 + 1),
        None => {
            let doubled = e.immediate(Op::Shl, value, 1);
            e.binary(Op::Shl, doubled, left)
        }
    };
    e.or(lower, upper)
}
