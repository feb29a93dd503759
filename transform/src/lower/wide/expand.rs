//! The wide operations that are easiest to write in terms of other wide operations, before any is split:
//! rotation, and division and float conversion beyond a double word.

use firth_irgraph::{Mode, Node, Op, Output, Probability, Relation, Sign};

use super::floats;
use crate::lower::bits;
use crate::lower::effects::Chain;
use crate::lower::emit::Emitter;

/// Replaces the node if it is one of those operations.
pub(super) fn expand(e: &mut Emitter, node: Node) {
    if !e.graph.contains(node) {
        return;
    }
    e.locate_at(node);
    let mode = e.graph.mode(node);
    let double_bits = 2 * e.word.bits;
    let value = match (e.graph.op(node), e.graph.inputs(node)) {
        (Op::Rotr, &[value, amount]) => {
            let amount = bits::rotation(e, amount);
            bits::rotate(e, value, e.bits(value), amount)
        }
        (&Op::IntToFloat(sign), &[value]) if e.bits(value) > double_bits => {
            floats::from_integer(e, value, sign, mode)
        }
        (&Op::FloatToInt(sign), &[value]) if e.bits(node) > double_bits => {
            floats::to_integer(e, value, sign, mode)
        }
        (&(Op::Div(sign) | Op::Mod(sign)), &[_memory, dividend, _divisor])
            if e.bits(dividend) > double_bits =>
        {
            return divide(e, node, sign);
        }
        _ => return,
    };
    e.graph.replace(node, value);
}

/// An integer or a float, negated if the condition holds.
pub(super) fn negate_if(e: &mut Emitter, condition: Node, value: Node) -> Node {
    let negation = if e.graph.mode(value).is_int() { Op::Neg } else { Op::FNeg };
    let negated = e.unary(negation, value);
    e.mux(condition, negated, value)
}

pub(super) fn is_negative(e: &mut Emitter, value: Node, sign: Sign) -> Node {
    if sign == Sign::Signed { e.test(Relation::SLT, value, 0) } else { e.graph.constant(false) }
}

/// Divides the magnitudes, and then restores the sign.
fn divide(e: &mut Emitter, node: Node, sign: Sign) {
    let [_memory, dividend, divisor] = e.graph.operands(node);
    let dividend_is_negative = is_negative(e, dividend, sign);
    let dividend = negate_if(e, dividend_is_negative, dividend);
    let divisor_is_negative = is_negative(e, divisor, sign);
    let divisor = negate_if(e, divisor_is_negative, divisor);
    let [quotient, remainder] = long_division(e, node, dividend, divisor);
    let value = if matches!(e.graph.op(node), Op::Div(_)) {
        let signs_differ = e.xor(dividend_is_negative, divisor_is_negative);
        negate_if(e, signs_differ, quotient)
    } else {
        negate_if(e, dividend_is_negative, remainder)
    };
    Chain::before(e.graph, node).replace(e.graph, node, Some(value));
}

/// The quotient and remainder, from a loop just before `node`. Each round moves one bit of the dividend into
/// the remainder, and one bit of the quotient into the room that this leaves.
fn long_division(e: &mut Emitter, node: Node, dividend: Node, divisor: Node) -> [Node; 2] {
    let mode = e.graph.mode(dividend);
    let bits = e.bits(dividend);
    let split = e.graph.split_block_before(node);
    let body = e.graph.new_block(&[split.jump]);
    let initial = [dividend, e.graph.int(mode, 0), e.word_constant(bits)];
    // `mixed` has what is left of the dividend in its upper bits, and the quotient so far in its lower.
    let [mixed, remainder, rounds] =
        initial.map(|value| e.graph.pinned(body, Op::Phi, e.graph.mode(value), &[value]));

    // The remainder is at most the bits of the dividend seen so far, so doubling it never overflows.
    let doubled = e.immediate(Op::Shl, remainder, 1);
    let next_bit = e.immediate(Op::LShr, mixed, bits - 1);
    let partial = e.or(doubled, next_bit);
    let fits = e.compare(Relation::UGE, partial, divisor);
    let reduced = e.sub(partial, divisor);
    let shifted = e.immediate(Op::Shl, mixed, 1);
    let digit = e.convert(fits, mode);
    let next_mixed = e.or(shifted, digit);
    let next_remainder = e.mux(fits, reduced, partial);
    let rounds_left = e.immediate(Op::Sub, rounds, 1);

    let goes_on = e.test(Relation::NE, rounds_left, 0);
    let chance = Probability::new(1.0 - 1.0 / f64::from(bits));
    let cond = e.graph.pinned(body, Op::Cond(Some(chance)), Mode::Tuple, &[goes_on]);
    let [again, done] = [Output::True, Output::False].map(|edge| e.graph.new_proj(cond, edge, Mode::Control));
    e.graph.push_input(body, again);
    e.graph.push_input(mixed, next_mixed);
    e.graph.push_input(remainder, next_remainder);
    e.graph.push_input(rounds, rounds_left);
    e.graph.set_input(split.lower, 0, done);
    [next_mixed, next_remainder]
}
