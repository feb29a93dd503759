//! Shifts and bit counts of lists of words. The operation is always `Shl`, `LShr` or `AShr`, or else `Clz`
//! or `Ctz`.

use firth_irgraph::{Node, Op, Relation, Sign};

use super::arithmetic::{double_word, filler};
use crate::lower::emit::{Emitter, WORD_BITS};
use crate::lower::split::Parts;

/// Shifts by whole words.
fn slide(e: &mut Emitter, op: &Op, words: &[Node], distance: usize) -> Parts {
    let source =
        |word: usize| if *op == Op::Shl { word.checked_sub(distance) } else { Some(word + distance) };
    let sign = if *op == Op::AShr { Sign::Signed } else { Sign::Unsigned };
    let moved = (0..words.len()).map(|word| source(word).and_then(|source| words.get(source)).copied());
    moved.map(|word| word.unwrap_or_else(|| filler(e, words, sign))).collect()
}

/// Shifts by less than a word. `incoming` gives the bits that enter a word from its neighbour, which has to
/// be shifted the opposite way.
fn nudge(
    e: &mut Emitter,
    op: &Op,
    words: &[Node],
    amount: Node,
    incoming: impl Fn(&mut Emitter, Op, Node) -> Node,
) -> Parts {
    let shifted = words.iter().enumerate().map(|(position, &word)| {
        let (neighbour, own, opposite) = match op {
            Op::Shl => (words[..position].last(), Op::Shl, Op::LShr),
            _ => (words.get(position + 1), Op::LShr, Op::Shl),
        };
        let Some(&neighbour) = neighbour else { return e.binary(op.clone(), word, amount) };
        let (kept, entering) = (e.binary(own, word, amount), incoming(e, opposite, neighbour));
        e.or(kept, entering)
    });
    shifted.collect()
}

/// Shifts by a constant that is less than the width of the words.
pub(super) fn shift_by(e: &mut Emitter, op: &Op, words: &[Node], amount: u16) -> Parts {
    let (distance, bits) = (usize::from(amount / WORD_BITS), amount % WORD_BITS);
    let mut result = slide(e, op, words, distance);
    if bits > 0 {
        let kept = if *op == Op::Shl { distance..words.len() } else { 0..words.len() - distance };
        let amount = e.word(bits);
        let incoming = |e: &mut Emitter, opposite, word| e.immediate(opposite, word, WORD_BITS - bits);
        let nudged = nudge(e, op, &result[kept.clone()], amount, incoming);
        result[kept].copy_from_slice(&nudged);
    }
    result
}

/// Shifts by the amount in a word.
pub(super) fn shift(e: &mut Emitter, op: &Op, words: &[Node], amount: Node) -> Parts {
    if let Some(amount) = e.as_u64(amount) {
        let last_bit = words.len() as u64 * u64::from(WORD_BITS) - 1;
        return shift_by(e, op, words, amount.min(last_bit) as u16);
    }
    if let Ok(pair) = words.try_into() {
        let zero = e.word(0);
        return Parts::from_slice(&double_word(e, op.clone(), &[pair, [amount, zero]]));
    }
    let bits = e.immediate(Op::And, amount, WORD_BITS - 1);
    let rest = e.immediate(Op::Xor, bits, WORD_BITS - 1);
    // Two steps, because a shift by a whole word is unspecified.
    let mut result = nudge(e, op, words, bits, |e, opposite, word| {
        let once = e.immediate(opposite.clone(), word, 1);
        e.binary(opposite, once, rest)
    });
    for distance in (0..).map(|stage| 1 << stage).take_while(|&distance| distance < words.len()) {
        let bit = e.immediate(Op::And, amount, distance as i64 * i64::from(WORD_BITS));
        let (moves, moved) = (e.test(Relation::NE, bit, 0), slide(e, op, &result, distance));
        result = moved.iter().zip(result).map(|(&moved, still)| e.mux(moves, moved, still)).collect();
    }
    result
}

/// The leading or trailing zeros of an integer of so many bits, which its words extend with zeros.
pub(super) fn count_zeros(e: &mut Emitter, op: &Op, words: &[Node], bits: u16) -> Node {
    let (mut words, spare) = (Parts::from_slice(words), bits.next_multiple_of(WORD_BITS) - bits);
    if *op == Op::Ctz {
        // The word that is looked at last comes first, with a bit that ends the count at the width.
        words.reverse();
        words[0] = e.immediate(Op::Or, words[0], 1i64 << (WORD_BITS - spare));
    }
    let farthest = e.unary(op.clone(), words[0]);
    let count = words[1..].iter().fold(farthest, |beyond, &word| {
        let (is_empty, here) = (e.test(Relation::EQ, word, 0), e.unary(op.clone(), word));
        let beyond = e.immediate(Op::Add, beyond, WORD_BITS);
        e.mux(is_empty, beyond, here)
    });
    if *op == Op::Clz { e.immediate(Op::Sub, count, spare) } else { count }
}
