//! The range of each operation's result, from those of its operands.
//!
//! A `Freeze` has no range. It may fix each unspecified bit by itself, which can give a value outside its operand's.

use firth_irgraph::{Domain, Graph, Mode, Node, Op, Output, Relation, Sign};

use super::Range;

/// The range of a node of a mode that ranges describe. An operand is asked for only if it can matter.
pub(super) fn transfer(graph: &Graph, node: Node, range: impl Fn(Node) -> Range) -> Range {
    let mode = graph.mode(node);
    let full = Range::full(mode);
    match (graph.op(node), graph.inputs(node)) {
        (Op::Slot(_), _) => full.all_but(0),
        (op @ (Op::Add | Op::Sub), &[left, right]) => match range(left) {
            left if left.is_full() => full,
            left if *op == Op::Add => left.add(range(right)),
            left => left.add(range(right).neg()),
        },
        (Op::Neg, &[operand]) => range(operand).neg(),
        (Op::Not, &[operand]) => range(operand).not(),
        (Op::Mul, &[left, right]) => product(range(left), range(right)),
        (op @ (Op::And | Op::Or | Op::Xor), &[left, right]) => bitwise(op, range(left), range(right)),
        (op @ (Op::Shl | Op::LShr | Op::AShr), &[value, amount]) => {
            let (least, most) = range(amount).unsigned_bounds();
            // An amount that may be too wide leaves the result unspecified.
            if most < full.width().into() { shift(op, range(value), least, most) } else { full }
        }
        (Op::Clz | Op::Ctz | Op::Popcount, _) => full.wrapping(0, full.width().into()),
        (Op::Trunc, &[operand]) if Range::describes(graph.mode(operand)) => range(operand).truncate(mode),
        (Op::ZExt, &[operand]) => extend(range(operand), mode, Sign::Unsigned),
        (Op::SExt, &[operand]) => extend(range(operand), mode, Sign::Signed),
        (Op::Mux, &[condition, if_true, if_false]) => match range(condition).as_const() {
            Some(0) => range(if_false),
            Some(_) => range(if_true),
            None => range(if_true).union(range(if_false)),
        },
        (&Op::Cmp(relation), &[left, right]) if compares_ranges(relation, graph.mode(left)) => {
            let answer = range(left).compare(relation, range(right));
            answer.map_or(full, |answer| full.exactly(answer.into()))
        }
        (Op::Proj(Output::Value(_)), &[tuple]) => match (graph.op(tuple), graph.inputs(tuple)) {
            (&Op::Div(sign), &[_memory, left, right]) => quotient(sign, range(left), range(right)),
            (&Op::Mod(sign), &[_memory, left, right]) => remainder(sign, range(left), range(right)),
            _ => full,
        },
        _ => full,
    }
}

/// Whether ranges bear on such a comparison. An address's range does not have its true width, and so no order.
pub(super) fn compares_ranges(relation: Relation, mode: Mode) -> bool {
    relation.domain() != Domain::Float && Range::describes(mode) && (mode.is_int() || relation.is_equality())
}

pub(super) fn extend(range: Range, mode: Mode, sign: Sign) -> Range {
    match sign {
        Sign::Unsigned => {
            let (low, high) = range.unsigned_bounds();
            Range::full(mode).between(low, high)
        }
        Sign::Signed => {
            let (low, high) = wide_bounds(range);
            Range::full(mode).wrapping(low, high)
        }
    }
}

/// The signed bounds, in a type in which their products do not overflow.
fn wide_bounds(range: Range) -> (i128, i128) {
    let (low, high) = range.signed_bounds();
    (low.into(), high.into())
}

/// The extremes of a product lie at the extremes of its factors.
fn product(left: Range, right: Range) -> Range {
    let (left_low, left_high) = wide_bounds(left);
    let (right_low, right_high) = wide_bounds(right);
    let corners =
        [left_low * right_low, left_low * right_high, left_high * right_low, left_high * right_high];
    let least = corners.into_iter().fold(i128::MAX, i128::min);
    let greatest = corners.into_iter().fold(i128::MIN, i128::max);
    left.wrapping(least, greatest)
}

/// A shift by an amount from `least` to `most`, which is less than the width.
fn shift(op: &Op, value: Range, least: u64, most: u64) -> Range {
    match op {
        Op::Shl => product(value, value.between(1 << least, 1 << most)),
        Op::LShr => {
            let (low, high) = value.unsigned_bounds();
            value.between(low >> most, high >> least)
        }
        _ => {
            let (low, high) = wide_bounds(value);
            value.wrapping((low >> least).min(low >> most), (high >> least).max(high >> most))
        }
    }
}

fn bitwise(op: &Op, left: Range, right: Range) -> Range {
    if let (Some(left_bits), Some(right_bits)) = (left.as_const(), right.as_const()) {
        return left.exactly(match op {
            Op::And => left_bits & right_bits,
            Op::Or => left_bits | right_bits,
            _ => left_bits ^ right_bits,
        });
    }
    let (left_low, left_high) = left.unsigned_bounds();
    let (right_low, right_high) = right.unsigned_bounds();
    // No bit is set above the highest that either operand may have.
    let ceiling = u64::MAX.unbounded_shr((left_high | right_high).leading_zeros());
    match op {
        Op::And => left.between(0, left_high.min(right_high)),
        Op::Or => left.between(left_low.max(right_low), ceiling),
        _ => left.between(0, ceiling),
    }
}

/// A division that has a result had a divisor other than zero.
fn quotient(sign: Sign, dividend: Range, divisor: Range) -> Range {
    if sign == Sign::Unsigned {
        let (low, high) = dividend.unsigned_bounds();
        let (least, most) = divisor.unsigned_bounds();
        return dividend.between(low / most.max(1), high / least.max(1));
    }
    let (low, high) = wide_bounds(dividend);
    let (least, most) = wide_bounds(divisor);
    if least <= 0 {
        return dividend.between(0, u64::MAX);
    }
    dividend.wrapping((low / least).min(low / most), (high / least).max(high / most))
}

/// A remainder is nearer to zero than the divisor, no farther than the dividend, and has the dividend's sign.
fn remainder(sign: Sign, dividend: Range, divisor: Range) -> Range {
    if sign == Sign::Unsigned {
        let (_, high) = dividend.unsigned_bounds();
        let (_, most) = divisor.unsigned_bounds();
        return dividend.between(0, high.min(most.saturating_sub(1)));
    }
    let (low, high) = wide_bounds(dividend);
    let (least, most) = wide_bounds(divisor);
    let limit = (least.abs().max(most.abs()) - 1).max(0);
    dividend.wrapping(low.clamp(-limit, 0), high.clamp(0, limit))
}
