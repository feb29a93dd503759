//! How often a test lets a loop go on.
//!
//! Integers wrap, so a count is given only where the counter cannot step over its limit: it moves by one, or the
//! limit is a constant far enough from the end of the range, or the test is for equality and is certain to be met.
//! A counter with a stride of a power of two that steps over its limit does so for ever, so it also suffices to know
//! that the test ends the loop.

use std::cmp::Ordering;

use firth_irgraph::{Domain, Graph, Node, Relation};

use super::sum::Sum;

/// How deep the two ends of a count are expanded, in the hope that parts cancel.
const CANCELLING_DEPTH: u32 = 3;

/// That two sums stand in a relation.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Comparison {
    /// The first operand.
    pub left: Sum,
    /// The relation.
    pub relation: Relation,
    /// The second operand.
    pub right: Sum,
}

/// The number of times that a test stays in its loop before it leaves: `distance >> shift`, without sign, or 0 if
/// `proviso` is false. Unless the loop is left in another way, that is how often it goes back to its header.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TripCount {
    /// How far the counter has to go.
    pub distance: Sum,
    /// The logarithm of its stride.
    pub shift: u16,
    /// A condition that the branches before the loop do not settle.
    pub proviso: Option<Comparison>,
}

/// A constant as the number that it is in a domain.
fn number(sum: &Sum, domain: Domain) -> Option<i128> {
    let value = i128::from(sum.as_const()?);
    Some(if domain == Domain::Signed { value } else { value.rem_euclid(1 << sum.bits()) })
}

fn range(bits: u16, domain: Domain) -> std::ops::Range<i128> {
    let least = if domain == Domain::Signed { -(1 << (bits - 1)) } else { 0 };
    least..least + (1 << bits)
}

impl Comparison {
    pub(super) fn swapped(&self) -> Self {
        Self { left: self.right.clone(), relation: self.relation.swapped(), right: self.left.clone() }
    }

    /// The same condition with the relation "less", if it can be put so.
    fn as_less(&self) -> Option<Self> {
        let (domain, zero) = (self.relation.domain(), Sum::of_constant(0, self.left.bits()));
        let fits = |sum: &Sum, change: i128| {
            number(sum, domain).is_some_and(|value| range(sum.bits(), domain).contains(&(value + change)))
        };
        let (left, right) = match self.relation {
            Relation::ULT | Relation::SLT => return Some(self.clone()),
            Relation::UGT | Relation::SGT | Relation::UGE | Relation::SGE => return self.swapped().as_less(),
            Relation::NE if self.right == zero => (zero, self.left.clone()),
            Relation::ULE | Relation::SLE if fits(&self.right, 1) => {
                (self.left.clone(), self.right.plus_constant(1))
            }
            Relation::ULE | Relation::SLE if fits(&self.left, -1) => {
                (self.left.plus_constant(-1), self.right.clone())
            }
            _ => return None,
        };
        Some(Self {
            left,
            relation: if domain == Domain::Signed { Relation::SLT } else { Relation::ULT },
            right,
        })
    }

    fn implies(&self, other: &Self) -> bool {
        let Some((known, wanted)) = self.as_less().zip(other.as_less()) else {
            return self == other || self.swapped() == *other;
        };
        let domain = known.relation.domain();
        let is_at_most = |low: &Sum, high: &Sum| {
            low == high
                || number(low, domain).zip(number(high, domain)).is_some_and(|(low, high)| low <= high)
        };
        (known.relation, known.left.bits()) == (wanted.relation, wanted.left.bits())
            && is_at_most(&wanted.left, &known.left)
            && is_at_most(&known.right, &wanted.right)
    }

    /// Whether it holds, given the bits of its values.
    pub fn evaluate(&self, value_of: impl Fn(Node) -> Option<u64>) -> Option<bool> {
        let [left, right] = [&self.left, &self.right].map(|sum| {
            number(&Sum::of_constant(sum.evaluate(&value_of)? as i64, sum.bits()), self.relation.domain())
        });
        Some(self.relation.holds(Some(left?.cmp(&right?))))
    }
}

impl TripCount {
    /// The count of a test that stays while `first` holds, and whose left side grows by `step` each time.
    /// `guards` hold when the loop is entered, and `must_end` tells whether the test is certain to fail some time.
    pub(super) fn new(
        graph: &Graph,
        first: &Comparison,
        step: i64,
        guards: impl Iterator<Item = Comparison>,
        must_end: impl FnOnce() -> bool,
    ) -> Option<Self> {
        match first.relation {
            _ if step == 0 => None,
            Relation::EQ => None,
            Relation::NE => Self::until_equal(difference(graph, &first.right, &first.left), step),
            _ => Self::until_past(graph, first, step, guards, must_end),
        }
    }

    /// Solves `count * step = gap`. The odd part of the step has an inverse, and the rest must divide the gap.
    fn until_equal(gap: Sum, step: i64) -> Option<Self> {
        let shift = step.trailing_zeros();
        let mut parts = gap.terms().iter().map(|term| term.factor).chain([gap.constant()]);
        if parts.any(|part| part.trailing_zeros() < shift) {
            return None;
        }
        Some(Self {
            distance: gap.scaled(modular_inverse(step >> shift)),
            shift: shift as u16,
            proviso: None,
        })
    }

    /// The count of a test for order, such as `i < n`: the distance to the limit, divided by the stride and rounded up.
    fn until_past(
        graph: &Graph,
        first: &Comparison,
        step: i64,
        mut guards: impl Iterator<Item = Comparison>,
        must_end: impl FnOnce() -> bool,
    ) -> Option<Self> {
        let (bits, domain) = (first.left.bits(), first.relation.domain());
        let (stride, direction) = (step.checked_abs()?, step.signum());
        let before_limit = if step > 0 { Ordering::Less } else { Ordering::Greater };
        if !first.relation.holds(Some(before_limit)) {
            // The counter moves away from its limit.
            return None;
        }

        // How far beyond the limit the first value that fails the test may lie.
        let is_strict = !first.relation.holds(Some(Ordering::Equal));
        let overshoot = if is_strict { stride - 1 } else { stride };
        let has_room =
            |limit: i128| range(bits, domain).contains(&(limit + i128::from(direction * overshoot)));
        let may_wrap = overshoot != 0 && !number(&first.right, domain).is_some_and(has_room);
        let is_power_of_two = stride.count_ones() == 1;
        if may_wrap && !(is_power_of_two && must_end()) {
            return None;
        }

        let distance =
            difference(graph, &first.right, &first.left).scaled(direction).plus_constant(overshoot);
        if let Some(stays) = first.evaluate(|_| None) {
            let count = if stays { distance.evaluate(|_| None)? / stride.cast_unsigned() } else { 0 };
            return Some(Self {
                distance: Sum::of_constant(count.cast_signed(), bits),
                shift: 0,
                proviso: None,
            });
        }
        if !is_power_of_two {
            return None;
        }

        // If the test would have passed a step earlier, as the guard of a rotated loop says, the formula gives 0
        // where the first test fails.
        let earlier = Comparison { left: first.left.plus_constant(-step), ..first.clone() };
        let is_guarded = guards.any(|guard| guard.implies(first) || guard.implies(&earlier));
        let proviso = if is_guarded { None } else { Some(first.clone()) };
        Some(Self { distance, shift: stride.trailing_zeros() as u16, proviso })
    }

    /// The count, if it is the same whenever the loop runs.
    pub fn as_const(&self) -> Option<u64> {
        self.evaluate(|_| None)
    }

    /// The count, given the bits of the values that it depends on.
    pub fn evaluate(&self, value_of: impl Fn(Node) -> Option<u64>) -> Option<u64> {
        match &self.proviso {
            Some(proviso) if !proviso.evaluate(&value_of)? => Some(0),
            _ => Some(self.distance.evaluate(value_of)? >> self.shift),
        }
    }
}

/// The number whose product with an odd one wraps to 1, by Newton's method.
fn modular_inverse(odd: i64) -> i64 {
    debug_assert!(odd % 2 != 0);
    // An odd number is its own inverse in the lowest 3 bits, and each step doubles the number of right bits.
    let mut inverse = odd;
    for _ in 0..5 {
        inverse = inverse.wrapping_mul(2i64.wrapping_sub(odd.wrapping_mul(inverse)));
    }
    inverse
}

/// `end - start`, with its terms expanded if that lets some cancel, as in `(p + n) - p`.
fn difference(graph: &Graph, end: &Sum, start: &Sum) -> Sum {
    let plain = end.minus(start);
    let expanded =
        plain.substitute(|node| Some(Sum::expand(graph, node, end.bits(), CANCELLING_DEPTH, &|_| false)));
    match expanded {
        Some(expanded) if expanded.terms().len() < plain.terms().len() => expanded,
        _ => plain,
    }
}
