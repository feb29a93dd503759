//! The known bits of each operation's result, from those of its operands.
//!
//! Every function here is monotone: knowing less of an operand never tells more of the result. An operand is asked
//! for only if it can matter, which keeps the search of [`KnownBits::of`] short.

use std::cmp::Ordering;

use firth_irgraph::{Domain, Graph, Mode, Node, Op, Output, Relation, Sign};

use super::KnownBits;
use crate::words::{low_bits, signed, sole_answer, word_width};

impl KnownBits {
    /// What is known of a node other than a `Phi`, given what `known` says of the nodes that it is computed from.
    /// Those are its inputs, or its tuple's if it is the result of a division.
    pub(super) fn transfer(graph: &Graph, node: Node, known: impl Fn(Node) -> Self) -> Self {
        let mode = graph.mode(node);
        let unknown = Self::unknown(mode);
        let Some(width) = word_width(mode) else { return unknown };
        match (graph.op(node), graph.inputs(node)) {
            (Op::Const(value), _) => Self::exactly(value),
            // A known bit is not unspecified, so freezing leaves it as it is.
            (Op::Freeze, &[operand]) => known(operand),
            (Op::And, &[left, right]) => known(left).and(known(right)),
            (Op::Or, &[left, right]) => known(left).or(known(right)),
            (Op::Xor, &[left, right]) => known(left).if_any(|left| left.xor(known(right))),
            (Op::Not, &[operand]) => known(operand).not(),
            (Op::Add, &[left, right]) => known(left).if_any(|left| left.add(known(right), false)),
            // `x - y` is `x + !y + 1`.
            (Op::Sub, &[left, right]) => known(left).if_any(|left| left.add(known(right).not(), true)),
            (Op::Neg, &[operand]) => Self::new(mode, !0, 0).add(known(operand).not(), true),
            (Op::Mul, &[left, right]) => known(left).mul(known(right)),
            (Op::MulHigh(Sign::Unsigned), &[left, right]) => {
                let largest = u128::from(known(left).max()) * u128::from(known(right).max());
                Self::at_most(mode, (largest >> width) as u64)
            }
            (op @ (Op::Shl | Op::LShr | Op::AShr), &[value, amount]) => match known(amount) {
                amount if amount.max() < width.into() => known(value).shift(op, amount),
                _ => unknown,
            },
            (Op::Rotr, &[value, amount]) => match known(amount) {
                amount if amount.is_exact() => {
                    let by = (amount.ones % u64::from(width)) as u32;
                    known(value).moved(mode, |bits| (bits >> by) | bits.unbounded_shl(width - by))
                }
                _ => unknown,
            },
            (Op::Clz | Op::Ctz | Op::Popcount, _) => Self::at_most(mode, width.into()),
            (Op::ByteSwap, &[operand]) => {
                known(operand).moved(mode, |bits| bits.swap_bytes() >> (64 - width))
            }
            (Op::BitReverse, &[operand]) => {
                known(operand).moved(mode, |bits| bits.reverse_bits() >> (64 - width))
            }
            (Op::Concat, &[low, high]) => {
                let (low, high, half) = (known(low), known(high), width / 2);
                Self::new(mode, low.zeros | (high.zeros << half), low.ones | (high.ones << half))
            }
            (Op::High, &[operand]) => known(operand).moved(mode, |bits| bits.unbounded_shr(width)),
            (Op::Trunc, &[operand]) => known(operand).moved(mode, |bits| bits),
            (Op::ZExt, &[operand]) => {
                let narrow = known(operand);
                Self::new(mode, narrow.zeros | !low_bits(narrow.width()), narrow.ones)
            }
            (Op::SExt, &[operand]) => {
                let narrow = known(operand);
                narrow.moved(mode, |bits| signed(bits, narrow.width()).cast_unsigned())
            }
            (Op::Mux, &[condition, if_true, if_false]) => match known(condition) {
                condition if condition.ones != 0 => known(if_true),
                condition if condition.zeros != 0 => known(if_false),
                _ => known(if_true).if_any(|first| first.join(known(if_false))),
            },
            (&Op::Cmp(relation), &[left, right]) if word_width(graph.mode(left)).is_some() => {
                let answer = known(left).compare(relation, known(right));
                answer.map_or(unknown, |answer| Self::exactly(&answer.into()))
            }
            (Op::Proj(Output::Value(_)), &[tuple]) => match (graph.op(tuple), graph.inputs(tuple)) {
                (op @ (Op::Div(_) | Op::Mod(_)), &[_memory, left, right]) => {
                    known(left).divide(op, known(right))
                }
                _ => unknown,
            },
            _ => unknown,
        }
    }

    /// The answer of a comparison of two such values, if it is always the same.
    fn compare(self, relation: Relation, right: Self) -> Option<bool> {
        let width = word_width(self.mode)?;
        // Flipping the signs turns the signed order into the unsigned one.
        let sign = if relation.domain() == Domain::Signed { 1 << (width - 1) } else { 0 };
        let [left, right] = [self, right].map(|side| side.xor(Self::new(self.mode, !sign, sign)));
        let possible = [
            (Ordering::Less, left.ones < right.max()),
            (Ordering::Equal, (left.zeros & right.ones) | (left.ones & right.zeros) == 0),
            (Ordering::Greater, left.max() > right.ones),
        ];
        sole_answer(relation, possible)
    }

    fn new(mode: Mode, zeros: u64, ones: u64) -> Self {
        let mask = low_bits(word_width(mode).unwrap_or(0));
        Self { mode, zeros: zeros & mask, ones: ones & mask }
    }

    fn at_most(mode: Mode, limit: u64) -> Self {
        Self::new(mode, !u64::MAX.unbounded_shr(limit.leading_zeros()), 0)
    }

    fn width(self) -> u32 {
        word_width(self.mode).unwrap_or(64)
    }

    /// The largest unsigned value. The smallest is `ones`.
    fn max(self) -> u64 {
        !self.zeros & low_bits(self.width())
    }

    fn is_exact(self) -> bool {
        self.max() == self.ones
    }

    /// For operations of which nothing is known unless something is of each operand.
    fn if_any(self, then: impl FnOnce(Self) -> Self) -> Self {
        if self.zeros | self.ones == 0 { self } else { then(self) }
    }

    /// For operations that copy each bit of the result from some bit of the operand.
    fn moved(self, mode: Mode, to: impl Fn(u64) -> u64) -> Self {
        Self::new(mode, to(self.zeros), to(self.ones))
    }

    fn not(self) -> Self {
        Self { zeros: self.ones, ones: self.zeros, ..self }
    }

    fn and(self, other: Self) -> Self {
        Self { zeros: self.zeros | other.zeros, ones: self.ones & other.ones, ..self }
    }

    fn or(self, other: Self) -> Self {
        Self { zeros: self.zeros & other.zeros, ones: self.ones | other.ones, ..self }
    }

    fn xor(self, other: Self) -> Self {
        let zeros = (self.zeros & other.zeros) | (self.ones & other.ones);
        let ones = (self.zeros & other.ones) | (self.ones & other.zeros);
        Self { zeros, ones, ..self }
    }

    /// The bits that may be either zero or one.
    fn open_bits(self) -> u64 {
        self.ones ^ self.max()
    }

    /// A carry grows with the operands, so it is known where the least and the greatest sum agree on it. A bit of the
    /// sum is known if its carry and both operands' bits are.
    fn add(self, other: Self, carry: bool) -> Self {
        let least = self.ones.wrapping_add(other.ones).wrapping_add(carry.into());
        let greatest = self.max().wrapping_add(other.max()).wrapping_add(carry.into());
        let known = !((least ^ greatest) | self.open_bits() | other.open_bits());
        Self::new(self.mode, !least & known, least & known)
    }

    /// How many of the lowest bits are all known.
    fn trailing_known(self) -> u32 {
        (self.zeros | self.ones).trailing_ones()
    }

    /// The low bits of a product depend on the low bits of its factors alone, and its size on theirs.
    fn mul(self, other: Self) -> Self {
        // An open bit of one factor first matters where the other's trailing zeros have moved it to.
        let exact_count = u32::min(
            self.trailing_known() + other.trailing_zeros(),
            other.trailing_known() + self.trailing_zeros(),
        );
        let exact = low_bits(exact_count);
        let low = self.ones.wrapping_mul(other.ones);
        let high = Self::at_most(self.mode, self.max().saturating_mul(other.max()));
        Self::new(self.mode, (!low & exact) | high.zeros, low & exact)
    }

    fn shift(self, op: &Op, amount: Self) -> Self {
        debug_assert!(amount.max() < self.width().into(), "an over-wide shift has no known bits");
        let (mode, width, least) = (self.mode, self.width(), amount.ones as u32);
        let high_bits = |count: u32| !low_bits(width.saturating_sub(count));
        match (op, amount.is_exact()) {
            (Op::Shl, true) => Self::new(mode, (self.zeros << least) | low_bits(least), self.ones << least),
            (Op::LShr, true) => Self::new(mode, (self.zeros >> least) | high_bits(least), self.ones >> least),
            (_, true) => self.moved(mode, |bits| (signed(bits, width) >> least).cast_unsigned()),
            (Op::Shl, false) => {
                let leading_zeros = self.leading_zeros().saturating_sub(amount.max() as u32);
                Self::new(mode, low_bits(self.trailing_zeros() + least) | high_bits(leading_zeros), 0)
            }
            _ if *op == Op::LShr || self.is_non_negative() => Self::at_most(mode, self.max() >> least),
            _ => Self::unknown(mode),
        }
    }

    fn divide(self, op: &Op, divisor: Self) -> Self {
        let is_unsigned = matches!(op, Op::Div(Sign::Unsigned) | Op::Mod(Sign::Unsigned))
            || self.is_non_negative() && divisor.is_non_negative();
        match op {
            _ if !is_unsigned => Self::unknown(self.mode),
            Op::Div(_) => Self::at_most(self.mode, self.max() / divisor.ones.max(1)),
            _ => Self::at_most(self.mode, self.max().min(divisor.max().saturating_sub(1))),
        }
    }
}
