//! Shifts and bit counts of lists of words. The operation is always `Shl`, `LShr` or `AShr`, or else `Clz`
//! or `Ctz`.
//!
//! A shift is taken in two parts: by whole words, which only renames them, and by the bits that are left, which is
//! a funnel shift of each word with its neighbour.

use firth_irgraph::{Node, Op, Relation, Sign};

use super::arithmetic::{double_word, filler};
use crate::lower::emit::Emitter;
use crate::lower::split::Parts;

fn shift_whole_words(e: &mut Emitter, op: &Op, words: &[Node], distance: usize) -> Parts {
    let sign = if *op == Op::AShr { Sign::Signed } else { Sign::Unsigned };
    let mut shifted = Parts::new();
    for position in 0..words.len() {
        let source = if *op == Op::Shl { position.checked_sub(distance) } else { Some(position + distance) };
        shifted.push(match source.and_then(|source| words.get(source)) {
            Some(&word) => word,
            None => filler(e, words, sign),
        });
    }
    shifted
}

/// Shifts by less than a word. `incoming` gives the bits that enter a word from its neighbour, which has to
/// be shifted the opposite way.
fn funnel_shift(
    e: &mut Emitter,
    op: &Op,
    words: &[Node],
    amount: Node,
    incoming: impl Fn(&mut Emitter, Op, Node) -> Node,
) -> Parts {
    let mut shifted = Parts::new();
    for (position, &word) in words.iter().enumerate() {
        let (neighbour, logical, opposite) = match op {
            Op::Shl => (words[..position].last(), Op::Shl, Op::LShr),
            _ => (words.get(position + 1), Op::LShr, Op::Shl),
        };
        shifted.push(match neighbour {
            Some(&neighbour) => {
                let kept = e.binary(logical, word, amount);
                let entering = incoming(e, opposite, neighbour);
                e.or(kept, entering)
            }
            None => e.binary(op.clone(), word, amount),
        });
    }
    shifted
}

/// Shifts by a constant that is less than the width of the words.
pub(super) fn shift_by(e: &mut Emitter, op: &Op, words: &[Node], amount: u16) -> Parts {
    let distance = usize::from(amount / e.word.bits);
    let bits = amount % e.word.bits;
    let mut result = shift_whole_words(e, op, words, distance);
    if bits > 0 {
        // The words that were shifted in are all alike, and stay as they are.
        let kept = if *op == Op::Shl { distance..words.len() } else { 0..words.len() - distance };
        let amount = e.word_constant(bits);
        let incoming = |e: &mut Emitter, opposite, word| e.immediate(opposite, word, e.word.bits - bits);
        let shifted = funnel_shift(e, op, &result[kept.clone()], amount, incoming);
        result[kept].copy_from_slice(&shifted);
    }
    result
}

/// Shifts by the amount in a word.
pub(super) fn shift(e: &mut Emitter, op: &Op, words: &[Node], amount: Node) -> Parts {
    let word_bits = e.word.bits;
    if let Some(amount) = e.as_u64(amount) {
        let last_bit = words.len() as u64 * u64::from(word_bits) - 1;
        return shift_by(e, op, words, amount.min(last_bit) as u16);
    }
    if let Ok(pair) = words.try_into() {
        let zero = e.word_constant(0);
        return Parts::from_slice(&double_word(e, op.clone(), &[pair, [amount, zero]]));
    }
    let bits = e.immediate(Op::And, amount, word_bits - 1);
    let rest_less_one = e.immediate(Op::Xor, bits, word_bits - 1);
    // Two steps, because a shift by a whole word is unspecified.
    let mut result = funnel_shift(e, op, words, bits, |e, opposite, word| {
        let once = e.immediate(opposite.clone(), word, 1);
        e.binary(opposite, once, rest_less_one)
    });
    // A barrel shifter: each further bit of the amount moves the words by a power of two, or leaves them.
    let mut distance = 1;
    while distance < words.len() {
        let bit = e.immediate(Op::And, amount, distance as i64 * i64::from(word_bits));
        let moves = e.test(Relation::NE, bit, 0);
        let moved = shift_whole_words(e, op, &result, distance);
        result = moved.iter().zip(result).map(|(&moved, still)| e.mux(moves, moved, still)).collect();
        distance *= 2;
    }
    result
}

/// The leading or trailing zeros of an integer of so many bits, which its words extend with zeros.
pub(super) fn count_zeros(e: &mut Emitter, op: &Op, words: &[Node], bits: u16) -> Node {
    let word_bits = e.word.bits;
    let spare_bits = bits.next_multiple_of(word_bits) - bits;
    // The word that the count would reach last comes first.
    let mut words = Parts::from_slice(words);
    if *op == Op::Ctz {
        words.reverse();
        if spare_bits > 0 {
            // A bit just above the value ends the count at its width.
            words[0] = e.immediate(Op::Or, words[0], 1i64 << (word_bits - spare_bits));
        }
    }
    let mut count = e.unary(op.clone(), words[0]);
    for &word in &words[1..] {
        let is_empty = e.test(Relation::EQ, word, 0);
        let within = e.unary(op.clone(), word);
        let beyond = e.immediate(Op::Add, count, word_bits);
        count = e.mux(is_empty, beyond, within);
    }
    if *op == Op::Clz { e.immediate(Op::Sub, count, spare_bits) } else { count }
}
