//! The tests of one integer that take a single comparison: for a range, and for bits under a mask.

use firth_analysis::Range;
use firth_irgraph::{Graph, Mode, Node, Op, Relation, Scalar, ops};

/// That a condition has this truth.
#[derive(Clone, Copy)]
pub(super) struct Outcome {
    pub(super) condition: Node,
    pub(super) truth: bool,
}

impl Outcome {
    /// The same as a comparison that holds, if the condition compares something with a constant.
    fn as_comparison(self, graph: &Graph) -> Option<(Node, Relation, &Scalar)> {
        let ops::Cmp { relation, left, right, .. } = graph.view(self.condition)?;
        let holding = if self.truth { relation } else { relation.inverse() };
        Some((left, holding, graph.as_const(right)?))
    }
}

pub(super) enum IntegerTest {
    Range(RangeTest),
    Mask(MaskTest),
}

impl IntegerTest {
    /// One test that holds exactly when one of two outcomes does.
    pub(super) fn either(graph: &Graph, first: Outcome, second: Outcome) -> Option<Self> {
        if let Some(first) = RangeTest::of(graph, first)
            && let Some(second) = RangeTest::of(graph, second)
            && let Some(either) = first.or(second)
        {
            return Some(Self::Range(either));
        }
        MaskTest::of(graph, first)?.or(MaskTest::of(graph, second)?).map(Self::Mask)
    }

    /// The condition that is true when the test holds.
    pub(super) fn build(self, graph: &mut Graph) -> Node {
        match self {
            Self::Range(test) => test.build(graph),
            Self::Mask(test) => test.build(graph),
        }
    }
}

/// Whether an integer is in a range, which is not full.
#[derive(Clone, Copy)]
pub(super) struct RangeTest {
    subject: Node,
    range: Range,
}

impl RangeTest {
    fn of(graph: &Graph, outcome: Outcome) -> Option<Self> {
        let (compared, relation, bound) = outcome.as_comparison(graph)?;
        let range = Range::satisfying(relation, bound).filter(|range| !range.is_full())?;
        // An earlier merge, or the source, may have written a test of `x` as one of `x + c`.
        if let Some(ops::Add { left, right, .. }) = graph.view(compared)
            && let Some(addend) = graph.as_const(right).and_then(Scalar::to_u64)
        {
            return Some(Self { subject: left, range: range.plus(addend.wrapping_neg()) });
        }
        Some(Self { subject: compared, range })
    }

    fn or(self, other: Self) -> Option<Self> {
        if self.subject != other.subject {
            return None;
        }
        let range = self.range.exact_union(other.range).filter(|range| !range.is_full())?;
        Some(Self { range, ..self })
    }

    /// A range that begins or ends at the least value, signed or unsigned, takes only a comparison. Any other is first
    /// moved to begin at zero.
    fn build(self, graph: &mut Graph) -> Node {
        let mode = graph.mode(self.subject);
        let inside = self.range;
        let outside = inside.complement().expect("the range is not full");
        let least_signed = 1 << (mode.bits().expect("the subject is an integer") - 1);
        let mut subject = self.subject;
        let (relation, bound) = match (inside.first(), outside.first()) {
            (only, _) if inside.count() == 1 => (Relation::EQ, only),
            (_, only) if outside.count() == 1 => (Relation::NE, only),
            (0, end) => (Relation::ULT, end),
            (first, 0) => (Relation::UGE, first),
            (first, end) if first == least_signed => (Relation::SLT, end),
            (first, end) if end == least_signed => (Relation::SGE, first),
            _ => {
                // The shorter side has the smaller constant.
                let is_inside_shorter = inside.count() <= outside.count();
                let (relation, side) =
                    if is_inside_shorter { (Relation::ULE, inside) } else { (Relation::UGT, outside) };
                let shift = side.first().wrapping_neg();
                let addend = graph.int(mode, shift.cast_signed());
                subject = graph.add(subject, addend);
                (relation, side.plus(shift).last())
            }
        };
        let bound = graph.constant(Scalar::from_bits(mode, bound));
        graph.compare(relation, subject, bound)
    }
}

/// Whether the bits of an integer under a mask have certain values.
#[derive(Clone, Copy)]
pub(super) struct MaskTest {
    subject: Node,
    mask: u64,
    bits: u64,
    /// Whether the test holds if they do, or if they do not.
    holds_on_match: bool,
}

impl MaskTest {
    fn of(graph: &Graph, outcome: Outcome) -> Option<Self> {
        let (compared, relation, bits) = outcome.as_comparison(graph)?;
        let Mode::Int(width @ ..=64) = bits.mode() else { return None };
        let bits = bits.to_u64()?;
        let (subject, mask) = match (graph.op(compared), graph.inputs(compared)) {
            (Op::And, &[value, mask]) if let Some(mask) = graph.as_const(mask) => (value, mask.to_u64()?),
            _ => (compared, u64::MAX >> (64 - width)),
        };
        if !relation.is_equality() || bits & !mask != 0 {
            return None;
        }
        let holds_on_match = relation == Relation::EQ;
        if holds_on_match && mask.is_power_of_two() {
            // One bit matches when it does not have the other value, and in that form it merges with any mask.
            return Some(Self { subject, mask, bits: bits ^ mask, holds_on_match: false });
        }
        Some(Self { subject, mask, bits, holds_on_match })
    }

    fn or(self, other: Self) -> Option<Self> {
        if self.subject != other.subject {
            return None;
        }
        let differing = self.bits ^ other.bits;
        match (self.holds_on_match, other.holds_on_match) {
            // `x & 1 != 0 || x & 6 != 2` is `x & 7 != 2`.
            (false, false) if differing & self.mask & other.mask == 0 => {
                Some(Self { mask: self.mask | other.mask, bits: self.bits | other.bits, ..self })
            }
            // `x == 'A' || x == 'a'` is `x & ~32 == 'A'`.
            (true, true) if self.mask == other.mask && differing.is_power_of_two() => {
                Some(Self { mask: self.mask & !differing, bits: self.bits & !differing, ..self })
            }
            _ => None,
        }
    }

    fn build(self, graph: &mut Graph) -> Node {
        let mode = graph.mode(self.subject);
        let mask = graph.constant(Scalar::from_bits(mode, self.mask));
        let bits = graph.constant(Scalar::from_bits(mode, self.bits));
        let masked = graph.and(self.subject, mask);
        graph.compare(if self.holds_on_match { Relation::EQ } else { Relation::NE }, masked, bits)
    }
}
