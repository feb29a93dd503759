//! The values for which a comparison with a constant holds, as an interval that may wrap round.

use firth_irgraph::{Graph, Mode, Node, Op, Relation, Scalar};

/// The values from `first` to `first + extent`, modulo the width. It is never empty and never everything.
#[derive(Clone, Copy)]
pub(crate) struct Interval {
    first: u64,
    extent: u64,
    /// The greatest value of the width.
    max: u64,
}

impl Interval {
    /// The integers that stand in the relation to the constant.
    pub(crate) fn satisfying(relation: Relation, constant: &Scalar) -> Option<Self> {
        let Mode::Int(bits @ ..=64) = constant.mode() else { return None };
        let (max, value) = (u64::MAX >> (64 - bits), constant.to_u64()?);
        let least = if relation == relation.unsigned() { 0 } else { max / 2 + 1 };
        let between = |first: u64, last: u64| Self::new(first, last.wrapping_sub(first) & max, max);
        match relation.unsigned() {
            Relation::EQ => between(value, value),
            Relation::ULE => between(least, value),
            Relation::UGE => between(value, least.wrapping_sub(1)),
            _ => Self::satisfying(relation.inverse(), constant).map(Self::complement),
        }
    }

    /// The integer that a condition tests, and its values for which the condition has this truth.
    pub(crate) fn tested_by(graph: &Graph, condition: Node, truth: bool) -> Option<(Node, Self)> {
        let Op::Cmp(relation) = *graph.op(condition) else { return None };
        let [subject, bound] = graph.operands(condition);
        let holding = Self::satisfying(relation, graph.as_const(bound)?)?;
        Some(if truth { holding } else { holding.complement() }.before_addition(graph, subject))
    }

    /// The same fact about `x`, if the subject is `x` plus a constant.
    pub(crate) fn before_addition(self, graph: &Graph, subject: Node) -> (Node, Self) {
        if *graph.op(subject) == Op::Add
            && let Some(addend) = graph.as_const(graph.input(subject, 1)).and_then(Scalar::to_u64)
        {
            return (
                graph.input(subject, 0),
                Self { first: self.first.wrapping_sub(addend) & self.max, ..self },
            );
        }
        (subject, self)
    }

    fn new(first: u64, extent: u64, max: u64) -> Option<Self> {
        (extent < max).then_some(Self { first, extent, max })
    }

    fn last(self) -> u64 {
        self.first.wrapping_add(self.extent) & self.max
    }

    /// How many steps up from the first value this one is.
    fn distance(self, value: u64) -> u64 {
        value.wrapping_sub(self.first) & self.max
    }

    pub(crate) fn complement(self) -> Self {
        Self { first: self.last().wrapping_add(1) & self.max, extent: self.max - self.extent - 1, ..self }
    }

    pub(crate) fn contains(self, other: Self) -> bool {
        self.distance(other.first).checked_add(other.extent).is_some_and(|end| end <= self.extent)
    }

    /// The values of both, if they make an interval.
    pub(crate) fn union(self, other: Self) -> Option<Self> {
        let extended = |low: Self, high: Self| {
            let start = Some(low.distance(high.first)).filter(|&start| start <= low.extent + 1)?;
            Self::new(low.first, low.extent.max(start.checked_add(high.extent)?), low.max)
        };
        extended(self, other).or_else(|| extended(other, self))
    }

    /// The simplest condition that holds when the subject is in the interval.
    pub(crate) fn test(self, graph: &mut Graph, mut subject: Node) -> Node {
        let (mode, outside, least_signed) = (graph.mode(subject), self.complement(), self.max / 2 + 1);
        let (relation, bound) = match (self.first, outside.first) {
            _ if self.extent == 0 => (Relation::EQ, self.first),
            _ if outside.extent == 0 => (Relation::NE, outside.first),
            (0, end) => (Relation::ULT, end),
            (first, 0) => (Relation::UGE, first),
            (first, end) if first == least_signed => (Relation::SLT, end),
            (first, end) if end == least_signed => (Relation::SGE, first),
            _ => {
                // The shorter side has the smaller constant.
                let (relation, side) = if self.extent <= outside.extent {
                    (Relation::ULE, self)
                } else {
                    (Relation::UGT, outside)
                };
                let shift = graph.constant(Scalar::from_bits(mode, side.first.wrapping_neg() & self.max));
                subject = graph.add(subject, shift);
                (relation, side.extent)
            }
        };
        let bound = graph.constant(Scalar::from_bits(mode, bound));
        graph.compare(relation, subject, bound)
    }
}

#[cfg(test)]
mod tests {
    use firth_irgraph::{Domain, evaluate};

    use super::*;

    const MODE: Mode = Mode::Int(3);

    fn members(interval: Interval) -> u8 {
        (0..8).filter(|&value| interval.distance(value) <= interval.extent).map(|value| 1 << value).sum()
    }

    #[test]
    fn intervals_agree_with_sets_of_three_bit_numbers() {
        let mut all = Vec::new();
        for &relation in Relation::ALL.iter().filter(|relation| relation.domain() != Domain::Float) {
            for bound in (0..8).map(|bound| Scalar::from_bits(MODE, bound)) {
                let holds = |&value: &u64| {
                    evaluate(&Op::Cmp(relation), Mode::I1, &[&Scalar::from_bits(MODE, value), &bound])
                        == Some(true.into())
                };
                let set: u8 = (0..8).filter(holds).map(|value| 1 << value).sum();
                let interval = Interval::satisfying(relation, &bound);
                assert_eq!(interval.map(members), Some(set).filter(|&set| set != 0 && set != u8::MAX));
                all.extend(interval);
            }
        }
        for (&a, &b) in all.iter().flat_map(|a| all.iter().map(move |b| (a, b))) {
            let both = members(a) | members(b);
            let is_one_run = (both ^ both.rotate_left(1)).count_ones() == 2;
            assert_eq!(a.contains(b), both == members(a));
            assert_eq!(a.union(b).map(members), is_one_run.then_some(both));
        }
    }
}
