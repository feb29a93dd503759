//! Sums, products and comparisons of lists of words.

use firth_irgraph::{Domain, Mode, Node, Op, Relation, Sign};
use smallvec::smallvec;

use super::Operands;
use crate::lower::emit::Emitter;
use crate::lower::split::Parts;

/// The same number in at least `count` words.
pub(super) fn extend(e: &mut Emitter, mut words: Parts, sign: Sign, count: usize) -> Parts {
    if words.len() < count {
        let filler = filler(e, &words, sign);
        words.resize(count, filler);
    }
    words
}

/// What lies above the last word.
pub(super) fn filler(e: &mut Emitter, words: &[Node], sign: Sign) -> Node {
    match sign {
        Sign::Signed => e.immediate(Op::AShr, words[words.len() - 1], e.word.bits - 1),
        Sign::Unsigned => e.word_constant(0),
    }
}

pub(super) fn is_zero_extended(e: &Emitter, words: &[Node]) -> bool {
    words[1..].iter().all(|&word| e.is(word, 0))
}

fn is_sign_extended(e: &Emitter, words: &[Node]) -> bool {
    let is_sign = |&word: &Node| match (e.graph.as_i64(words[0]), e.graph.op(word), e.graph.inputs(word)) {
        (Some(low), ..) => e.is(word, if low < 0 { -1 } else { 0 }),
        (None, Op::AShr, &[value, amount]) => value == words[0] && e.is(amount, (e.word.bits - 1).into()),
        _ => false,
    };
    words[1..].iter().all(is_sign)
}

/// The words of a double-word operation that is left to the target.
pub(super) fn double_word(e: &mut Emitter, op: Op, operands: &[[Node; 2]]) -> [Node; 2] {
    let pairs: Parts = operands.iter().map(|&[low, high]| e.pair(low, high)).collect();
    let result = e.exact(op, e.word.double(), &pairs);
    e.unpair(result)
}

/// The sum of two double words. If either has a low word of zero, nothing is carried.
fn add_pairs(e: &mut Emitter, left: [Node; 2], right: [Node; 2]) -> [Node; 2] {
    if e.is(left[0], 0) || e.is(right[0], 0) {
        [0, 1].map(|word| e.add(left[word], right[word]))
    } else {
        double_word(e, Op::Add, &[left, right])
    }
}

/// Adds a word to a sum that is known not to outgrow two.
fn accumulate(e: &mut Emitter, sum: [Node; 2], word: Node) -> [Node; 2] {
    let zero = e.word_constant(0);
    add_pairs(e, sum, [word, zero])
}

/// Adds column by column. Each column is a double-word sum, whose high word is the carry into the next.
fn add_with_carry(e: &mut Emitter, left: &[Node], right: &[Node], mut carry: Node) -> Parts {
    let zero = e.word_constant(0);
    let mut sums = Parts::new();
    for (&left, &right) in left.iter().zip(right) {
        let partial = accumulate(e, [left, zero], right);
        let [sum, carry_out] = accumulate(e, partial, carry);
        sums.push(sum);
        carry = carry_out;
    }
    sums
}

pub(super) fn add(e: &mut Emitter, left: &[Node], right: &[Node]) -> Parts {
    if let (Ok(left), Ok(right)) = (left.try_into(), right.try_into()) {
        return Parts::from_slice(&add_pairs(e, left, right));
    }
    let zero = e.word_constant(0);
    add_with_carry(e, left, right, zero)
}

pub(super) fn subtract(e: &mut Emitter, left: &[Node], right: &[Node]) -> Parts {
    let (Ok::<[Node; 2], _>(left), Ok::<[Node; 2], _>(right)) = (left.try_into(), right.try_into()) else {
        // left - right = left + !right + 1
        let complement: Parts = right.iter().map(|&word| e.unary(Op::Not, word)).collect();
        let one = e.word_constant(1);
        return add_with_carry(e, left, &complement, one);
    };
    let difference = if e.is(right[0], 0) {
        [left[0], e.sub(left[1], right[1])]
    } else if left.iter().all(|&word| e.is(word, 0)) {
        double_word(e, Op::Neg, &[right])
    } else {
        double_word(e, Op::Sub, &[left, right])
    };
    Parts::from_slice(&difference)
}

/// The low and the high word of the product of two words.
fn multiply_words(e: &mut Emitter, sign: Sign, left: Node, right: Node) -> [Node; 2] {
    [Op::Mul, Op::MulHigh(sign)].map(|half| e.binary(half, left, right))
}

/// The lower half of the product, by long multiplication.
pub(super) fn multiply(e: &mut Emitter, left: &[Node], right: &[Node]) -> Parts {
    if let (Ok(left), Ok(right)) = (left.try_into(), right.try_into()) {
        return Parts::from_slice(&multiply_pairs(e, left, right));
    }
    let zero = e.word_constant(0);
    let mut product: Parts = smallvec![zero; left.len()];
    for (row, &factor) in left.iter().enumerate() {
        let mut carry = zero;
        for (column, &word) in product[row..].iter_mut().zip(right) {
            let partial = multiply_words(e, Sign::Unsigned, factor, word);
            let partial = accumulate(e, partial, *column);
            [*column, carry] = accumulate(e, partial, carry);
        }
    }
    product
}

fn multiply_pairs(e: &mut Emitter, left: [Node; 2], right: [Node; 2]) -> [Node; 2] {
    if is_sign_extended(e, &left) && is_sign_extended(e, &right) {
        return multiply_words(e, Sign::Signed, left[0], right[0]);
    }
    if !is_zero_extended(e, &left) && !is_zero_extended(e, &right) {
        return double_word(e, Op::Mul, &[left, right]);
    }
    let [low, mut high] = multiply_words(e, Sign::Unsigned, left[0], right[0]);
    for (upper, lower) in [(left[1], right[0]), (right[1], left[0])] {
        let cross = e.binary(Op::Mul, upper, lower);
        high = e.add(high, cross);
    }
    [low, high]
}

/// The upper half of the product of two double words, from the four products of their words.
pub(super) fn multiply_high(e: &mut Emitter, sign: Sign, left: [Node; 2], right: [Node; 2]) -> [Node; 2] {
    // A product of two words leaves room to add two more.
    let [_, carry] = multiply_words(e, Sign::Unsigned, left[0], right[0]);
    let product = multiply_words(e, Sign::Unsigned, left[1], right[0]);
    let [middle, first_carry] = accumulate(e, product, carry);
    let product = multiply_words(e, Sign::Unsigned, left[0], right[1]);
    let [_, second_carry] = accumulate(e, product, middle);
    let product = multiply_words(e, Sign::Unsigned, left[1], right[1]);
    let partial = accumulate(e, product, first_carry);
    let mut high = accumulate(e, partial, second_carry);
    if sign == Sign::Signed {
        // Without its sign a negative factor is too great by the size of the mode, which adds the other factor here.
        for (factor, other) in [(left, right), (right, left)] {
            let signs = filler(e, &factor, Sign::Signed);
            if !e.is(signs, 0) {
                let excess = other.map(|word| e.and(word, signs));
                high = double_word(e, Op::Sub, &[high, excess]);
            }
        }
    }
    high
}

pub(super) fn compare(e: &mut Emitter, relation: Relation, operands: &Operands) -> Node {
    let sign = if relation.domain() == Domain::Signed { Sign::Signed } else { Sign::Unsigned };
    let [left, right] = [0, 1].map(|side| operands.filled(e, side, sign));
    if is_zero_extended(e, &left) && is_zero_extended(e, &right) {
        e.compare(relation.unsigned(), left[0], right[0])
    } else if is_sign_extended(e, &left) && is_sign_extended(e, &right) {
        e.compare(relation, left[0], right[0])
    } else if relation.is_equality() {
        let mut difference = e.word_constant(0);
        for (&left, &right) in left.iter().zip(&right) {
            let differing_bits = e.xor(left, right);
            difference = e.or(difference, differing_bits);
        }
        e.test(relation, difference, 0)
    } else {
        order(e, relation, &left, &right)
    }
}

/// Whether a bound's lower words make no difference, as in a test of the sign.
fn last_word_decides(e: &Emitter, relation: Relation, bound: &[Node]) -> bool {
    let extreme = if matches!(relation.unsigned(), Relation::ULT | Relation::UGE) { 0 } else { -1 };
    bound[..bound.len() - 1].iter().all(|&word| e.is(word, extreme))
}

/// Compares the lowest two words as a double word. Each word above them decides the order, unless it ties.
fn order(e: &mut Emitter, relation: Relation, left: &[Node], right: &[Node]) -> Node {
    let last = left.len() - 1;
    if last_word_decides(e, relation, right) || last_word_decides(e, relation.swapped(), left) {
        return e.compare(relation, left[last], right[last]);
    }
    // Only the last word has a sign.
    let relation_at = |word| if word == last { relation } else { relation.unsigned() };
    let pairs = [left, right].map(|words| e.pair(words[0], words[1]));
    let mut holds = e.exact(Op::Cmp(relation_at(1)), Mode::I1, &pairs);
    for word in 2..=last {
        let ties = e.compare(Relation::EQ, left[word], right[word]);
        let here = e.compare(relation_at(word), left[word], right[word]);
        holds = e.mux(ties, holds, here);
    }
    holds
}
