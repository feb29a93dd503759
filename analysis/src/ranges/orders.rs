//! What is known of how two values compare, as the set of outcomes that are still possible.
//!
//! Ranges cannot say that `x < y`. So a branch on that rules out the outcomes "equal" and "greater" for the pair, and a
//! later `y == x` is false because none of the outcomes that are left satisfies it.

use std::cmp::Ordering::{self, Equal, Greater, Less};

use firth_irgraph::{Domain, Graph, Node, Op, Relation};

use super::implications::Fact;
use super::transfer::compares_ranges;

/// One way in which two values can compare.
struct Outcome {
    unsigned: Option<Ordering>,
    /// Their order as signed integers, or as floats.
    signed: Option<Ordering>,
}

const OUTCOMES: [Outcome; 6] = [
    Outcome { unsigned: Some(Equal), signed: Some(Equal) },
    Outcome { unsigned: Some(Less), signed: Some(Less) },
    Outcome { unsigned: Some(Less), signed: Some(Greater) },
    Outcome { unsigned: Some(Greater), signed: Some(Less) },
    Outcome { unsigned: Some(Greater), signed: Some(Greater) },
    // Floats of which one is a NaN.
    Outcome { unsigned: None, signed: None },
];

/// A set with a bit for each of [`OUTCOMES`].
#[derive(Clone, Copy, Debug)]
pub(super) struct Outcomes(u8);

impl Outcomes {
    /// The outcomes for which the relation holds.
    fn of(relation: Relation) -> Self {
        let mut set = 0;
        for (bit, outcome) in OUTCOMES.iter().enumerate() {
            let order = if relation.domain() == Domain::Unsigned { outcome.unsigned } else { outcome.signed };
            if relation.holds(order) {
                set |= 1 << bit;
            }
        }
        Self(set)
    }

    /// What a fact about a `Cmp` says of its operands.
    pub(super) fn implied_by(graph: &Graph, fact: Fact) -> Option<(Pair, Self)> {
        let &Op::Cmp(relation) = graph.op(fact.node) else { return None };
        let [left, right] = graph.operands(fact.node);
        let (pair, relation) = Pair::compared(graph, relation, left, right)?;
        let holding = if fact.range.as_const() == Some(1) { relation } else { relation.inverse() };
        Some((pair, Self::of(holding)))
    }

    pub(super) fn intersection(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }

    /// The answer of a comparison, if these outcomes all give the same.
    pub(super) fn decide(self, relation: Relation) -> Option<bool> {
        match self.intersection(Self::of(relation)).0 {
            0 => Some(false),
            satisfying if satisfying == self.0 => Some(true),
            _ => None,
        }
    }
}

/// Two values in a fixed order, so that `x < y` and `y > x` have one key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Pair([Node; 2]);

impl Pair {
    /// The operands of a comparison, and its relation for their order in the pair. A comparison with a constant has no
    /// pair if ranges say all there is to say of it.
    pub(super) fn compared(
        graph: &Graph,
        relation: Relation,
        left: Node,
        right: Node,
    ) -> Option<(Self, Relation)> {
        if graph.as_const(right).is_some() && compares_ranges(relation, graph.mode(right)) {
            None
        } else if graph.number(left) <= graph.number(right) {
            Some((Self([left, right]), relation))
        } else {
            Some((Self([right, left]), relation.swapped()))
        }
    }
}
