//! `lower-division`: division by constants, without dividing.
//!
//! A power of two takes shifts, at any width. Another divisor of up to 64 bits takes the upper half of a product with
//! its scaled reciprocal, the *magic number* of Granlund and Montgomery (1994). With 32-bit words:
//!
//! ```text
//! x / 10  =>  MulHigh(x, 0xcccc_cccd) >> 3        as 0xcccc_cccd is 2^35 / 10, rounded up
//! x % 10  =>  x - 10 * (x / 10)
//! ```
//!
//! That is exact because rounding `2^k / d` up by less than `2^k / (d * x)` adds less than `1 / d` to `x / d`, which
//! leaves its integer part as it is. A remainder that is only tested for zero need not be computed.
//!
//! Where the divisor is not constant, a quotient and a remainder of the same operands share one division.

use firth_analysis::KnownBits;
use firth_irgraph::{Graph, Mode, Node, Op, Opcode, Output, Relation, Scalar, Sign, evaluate};

use super::effects::Chain;
use super::emit::{Emitter, find_among};
use super::word::Word;
use crate::toolkit::memory::previous_operation;

/// Enough of Newton's steps for an inverse modulo 2^128: each doubles the 3 bits that are right at the start.
const NEWTON_STEPS: usize = 6;

/// The widest division that gets a magic number. Finding one takes twice as many bits.
const MAX_MAGIC_BITS: u16 = 64;
/// How many operations back the other half of a division is sought.
const MAX_CHAIN: usize = 16;

pub(super) fn lower(graph: &mut Graph, word: Word) -> usize {
    let work = find_among(graph, [Opcode::Div, Opcode::Mod], |node| {
        let [_memory, _dividend, divisor] = graph.operands(node);
        graph.as_const(divisor).is_some_and(|divisor| !divisor.is_zero()) && !graph.has_exception_edge(node)
    });
    let e = &mut Emitter::new(graph, word);
    let mut lowered = 0;
    for node in work {
        e.locate_at(node);
        if let Some(value) = expand(e, node) {
            Chain::before(e.graph, node).replace(e.graph, node, Some(value));
            lowered += 1;
        }
    }
    for node in find_among(e.graph, [Opcode::Div, Opcode::Mod], |_| true) {
        if e.graph.contains(node)
            && let Some(earlier) = earlier_counterpart(e, node)
        {
            share(e, earlier, node);
            lowered += 1;
        }
    }
    lowered
}

/// The `Div` before a `Mod` of the same operands, or the `Mod` before a `Div`, unless a back end pairs the two itself.
fn earlier_counterpart(e: &Emitter, node: Node) -> Option<Node> {
    let graph = &*e.graph;
    let wanted = match *graph.op(node) {
        Op::Div(sign) => Op::Mod(sign),
        Op::Mod(sign) => Op::Div(sign),
        _ => return None,
    };
    let [_memory, dividend, divisor] = graph.operands(node);
    // Up to a `Phi`, whatever is on the chain of memory has run.
    let is_operation = |&link: &Node| {
        *graph.op(link) != Op::Phi
            && graph.inputs(link).first().is_some_and(|&first| graph.mode(first) == Mode::Memory)
    };
    let chain =
        std::iter::successors(Some(node), |&link| Some(previous_operation(graph, link)).filter(is_operation));
    let earlier = chain
        .take(MAX_CHAIN)
        .find(|&link| *graph.op(link) == wanted && graph.inputs(link)[1..] == [dividend, divisor])?;
    let is_left_to_back_end =
        graph.block(earlier) == graph.block(node) && !e.word.is_wide(graph.mode(dividend));
    let may_throw = graph.has_exception_edge(earlier) || graph.has_exception_edge(node);
    (!is_left_to_back_end && !may_throw).then_some(earlier)
}

/// Computes both results from one quotient, in the place of the earlier operation. `Div` and `Mod` fault alike.
fn share(e: &mut Emitter, earlier: Node, later: Node) {
    e.locate_at(earlier);
    let (Op::Div(sign) | Op::Mod(sign)) = *e.graph.op(earlier) else { unreachable!("it is a division") };
    let [_memory, dividend, divisor] = e.graph.operands(earlier);
    let mut chain = Chain::before(e.graph, earlier);
    let quotient = chain.value(e.graph, Op::Div(sign), e.graph.mode(dividend), &[dividend, divisor]);
    let multiple = e.binary(Op::Mul, quotient, divisor);
    let remainder = e.sub(dividend, multiple);
    let [first, second] =
        [earlier, later].map(|node| if e.graph.opcode(node) == Opcode::Div { quotient } else { remainder });
    chain.replace(e.graph, earlier, Some(first));
    Chain::before(e.graph, later).replace(e.graph, later, Some(second));
}

/// The value of a division by a constant, unless it is left to the back end.
fn expand(e: &mut Emitter, node: Node) -> Option<Node> {
    let (Op::Div(sign) | Op::Mod(sign)) = *e.graph.op(node) else { return None };
    let wants_remainder = matches!(e.graph.op(node), Op::Mod(_));
    let [_memory, dividend, divisor] = e.graph.operands(node);
    let mode = e.graph.mode(dividend);
    let divisor = e.graph.as_const(divisor)?;
    let is_negative = sign == Sign::Signed && divisor.is_negative();
    let magnitude = if is_negative { evaluate(&Op::Neg, mode, &[divisor])? } else { divisor.clone() };
    let tests_divisibility = wants_remainder && is_only_tested_for_zero(e, node);
    let result = match magnitude.exact_log2() {
        Some(shift) if tests_divisibility => e.low_bits(dividend, shift),
        Some(shift) => by_power_of_two(e, sign, dividend, shift, wants_remainder),
        None if tests_divisibility && is_worth_an_inverse(e, sign, mode) => {
            let divisibility = Divisibility::new(e, sign, dividend, magnitude.to_u128()?);
            divisibility.replace_zero_tests(e, node);
            // The remainder has lost all its users, so any value will do.
            dividend
        }
        None if e.bits(dividend) > MAX_MAGIC_BITS => return None,
        None => by_magic_number(e, sign, dividend, magnitude.to_u64()?, wants_remainder),
    };
    // A remainder has the sign of the dividend, whatever the divisor's.
    Some(if is_negative && !wants_remainder { e.unary(Op::Neg, result) } else { result })
}

fn is_only_tested_for_zero(e: &Emitter, division: Node) -> bool {
    let Some(value) = e.graph.find_proj(division, Output::Value(0)) else { return false };
    e.graph.users(value).all(|user| match (e.graph.op(user), e.graph.inputs(user)) {
        (Op::Cmp(relation), &[_, right]) => relation.is_equality() && e.is(right, 0),
        _ => false,
    })
}

/// Whether a [`Divisibility`] is quicker than a remainder. For a signed word, taking the magnitude uses up the gain.
fn is_worth_an_inverse(e: &Emitter, sign: Sign, mode: Mode) -> bool {
    let fills_a_register = !e.word.is_wide(mode) && !e.word.needs_promotion(mode);
    mode == e.word.double() || (sign == Sign::Unsigned && fills_a_register)
}

/// A test of whether a number is a multiple of a constant. Multiplying by the inverse of the constant's odd part
/// permutes the numbers and takes each multiple of that part to its quotient, so every other lands above those.
struct Divisibility {
    /// The quotient, if the division is exact. Otherwise it is above the greatest.
    quotient: Node,
    greatest_quotient: Node,
}

impl Divisibility {
    fn new(e: &mut Emitter, sign: Sign, mut dividend: Node, divisor: u128) -> Self {
        let mode = e.graph.mode(dividend);
        if sign == Sign::Signed {
            let is_negative = e.test(Relation::SLT, dividend, 0);
            let negated = e.unary(Op::Neg, dividend);
            dividend = e.mux(is_negative, negated, dividend);
        }
        let twos = divisor.trailing_zeros();
        let inverse = e.graph.constant(Scalar::from_u128(mode, modular_inverse(divisor >> twos)));
        let product = e.binary(Op::Mul, dividend, inverse);
        // Rotating divides by the even part, and moves any bit that this would lose to the top.
        let quotient = if twos == 0 { product } else { e.immediate(Op::Rotr, product, twos) };
        let greatest_dividend = u128::MAX >> (u128::BITS - u32::from(e.bits(dividend)));
        let greatest_quotient = e.graph.constant(Scalar::from_u128(mode, greatest_dividend / divisor));
        Self { quotient, greatest_quotient }
    }

    /// Takes the place of each comparison of this division's remainder with zero.
    fn replace_zero_tests(&self, e: &mut Emitter, division: Node) {
        let remainder = e.graph.find_proj(division, Output::Value(0)).expect("the remainder is tested");
        let tests: Vec<Node> = e.graph.users(remainder).collect();
        for test in tests {
            let asks_for_zero = *e.graph.op(test) == Op::Cmp(Relation::EQ);
            let relation = if asks_for_zero { Relation::ULE } else { Relation::UGT };
            let answer = e.compare(relation, self.quotient, self.greatest_quotient);
            e.graph.replace(test, answer);
        }
    }
}

/// The number whose product with an odd one is 1, modulo 2^128 and so modulo every smaller power of two.
fn modular_inverse(odd: u128) -> u128 {
    let mut inverse = odd;
    for _ in 0..NEWTON_STEPS {
        inverse = inverse.wrapping_mul(2u128.wrapping_sub(odd.wrapping_mul(inverse)));
    }
    debug_assert_eq!(inverse.wrapping_mul(odd), 1);
    inverse
}

fn by_power_of_two(e: &mut Emitter, sign: Sign, dividend: Node, shift: u16, wants_remainder: bool) -> Node {
    if sign == Sign::Unsigned || shift == 0 {
        return if wants_remainder {
            e.low_bits(dividend, shift)
        } else {
            e.immediate(Op::LShr, dividend, shift)
        };
    }
    // A negative dividend gains `2^shift - 1`, so that the shift rounds towards zero.
    let bits = e.bits(dividend);
    let signs = if shift == 1 { dividend } else { e.immediate(Op::AShr, dividend, bits - 1) };
    let bias = e.immediate(Op::LShr, signs, bits - shift);
    let biased = e.add(dividend, bias);
    if !wants_remainder {
        return e.immediate(Op::AShr, biased, shift);
    }
    let excess = e.low_bits(biased, shift);
    e.sub(excess, bias)
}

/// Divides an integer in a word, or else in a double word. The divisor is positive, and no power of two.
fn by_magic_number(e: &mut Emitter, sign: Sign, dividend: Node, divisor: u64, wants_remainder: bool) -> Node {
    let mode = if e.word.is_wide(e.graph.mode(dividend)) {
        e.word.double()
    } else {
        e.word.for_operation_on(e.bits(dividend)).mode()
    };
    let word = e.resize(dividend, mode, sign);
    let quotient = match sign {
        Sign::Signed => signed_quotient(e, word, divisor),
        Sign::Unsigned => unsigned_quotient(e, word, significant_bits(e, dividend), divisor),
    };
    let result = if wants_remainder { remainder(e, word, quotient, divisor) } else { quotient };
    e.convert(result, e.graph.mode(dividend))
}

/// How many of a value's low bits may be set. With fewer, a simpler magic number is exact.
fn significant_bits(e: &Emitter, value: Node) -> u16 {
    e.bits(value) - KnownBits::of(e.graph, value).leading_zeros() as u16
}

fn remainder(e: &mut Emitter, dividend: Node, quotient: Node, divisor: u64) -> Node {
    let multiple = e.scale(quotient, divisor.cast_signed());
    e.sub(dividend, multiple)
}

/// The remainder of an unsigned word. The divisor is no power of two.
pub(super) fn unsigned_remainder(e: &mut Emitter, dividend: Node, divisor: u64) -> Node {
    let quotient = unsigned_quotient(e, dividend, e.word.bits, divisor);
    remainder(e, dividend, quotient, divisor)
}

/// A quotient is the upper half of the product with the multiplier, shifted right.
struct Magic {
    multiplier: u64,
    shift: u16,
}

impl Magic {
    /// The one with the smallest shift that divides every magnitude up to `2^bits`, if its multiplier fits in the width.
    fn find(width: u16, divisor: u64, bits: u16) -> Option<Self> {
        let divisor = u128::from(divisor);
        for shift in 0..width {
            let scale = 1u128 << (width + shift);
            let multiplier = scale.div_ceil(divisor);
            if multiplier >> width != 0 {
                break;
            }
            let error = multiplier * divisor - scale;
            if error < scale >> bits {
                return Some(Self { multiplier: multiplier as u64, shift });
            }
        }
        None
    }
}

fn has_top_bit(width: u16, value: u64) -> bool {
    value >> (width - 1) == 1
}

/// The quotient of a word or double word that is below `2^bits`. The divisor is no power of two.
fn unsigned_quotient(e: &mut Emitter, dividend: Node, bits: u16, divisor: u64) -> Node {
    let width = e.bits(dividend);
    if has_top_bit(width, divisor) {
        let goes_in_once = e.test(Relation::UGE, dividend, divisor.cast_signed());
        return e.convert(goes_in_once, e.graph.mode(dividend));
    }
    if let Some(Magic { multiplier, shift }) = Magic::find(width, divisor, bits) {
        let high = e.immediate(Op::MulHigh(Sign::Unsigned), dividend, multiplier.cast_signed());
        return e.immediate(Op::LShr, high, shift);
    }
    // Dividing by the even part first leaves a smaller dividend, for which a multiplier exists.
    let twos = divisor.trailing_zeros() as u16;
    if twos > 0 {
        let smaller = e.immediate(Op::LShr, dividend, twos);
        return unsigned_quotient(e, smaller, bits - twos, divisor >> twos);
    }
    // The multiplier has one bit more than the dividend. That bit adds the dividend, in halves to avoid a carry.
    let shift = divisor.ilog2() as u16;
    let multiplier = (1u128 << (width + shift + 1)).div_ceil(divisor.into());
    let high = e.immediate(Op::MulHigh(Sign::Unsigned), dividend, multiplier as i64);
    let difference = e.sub(dividend, high);
    let half = e.immediate(Op::LShr, difference, 1);
    let mean = e.add(half, high);
    e.immediate(Op::LShr, mean, shift)
}

/// The quotient of a signed word or double word. The divisor is positive, and no power of two.
fn signed_quotient(e: &mut Emitter, dividend: Node, divisor: u64) -> Node {
    let width = e.bits(dividend);
    let sign_bit = width - 1;
    let magic = Magic::find(width, divisor, sign_bit).expect("a signed word leaves a bit to spare");
    let mut high = e.immediate(Op::MulHigh(Sign::Signed), dividend, magic.multiplier.cast_signed());
    // A signed product takes such a multiplier to be smaller by 2^bits, which costs the upper word one dividend.
    if has_top_bit(width, magic.multiplier) {
        high = e.add(high, dividend);
    }
    let floor = e.immediate(Op::AShr, high, magic.shift);
    let is_negative = e.immediate(Op::LShr, dividend, sign_bit);
    e.add(floor, is_negative)
}
