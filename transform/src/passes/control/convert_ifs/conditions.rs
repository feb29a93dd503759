//! Two tests of one integer that lead to the same place, as one test of a range or under a mask.

use firth_irgraph::{Graph, Mode, Node, Op, Relation, Scalar};

use super::{next_fork, remove_fork};
use crate::PassContext;
use crate::toolkit::branches::{Fork, are_equivalent, arrival, entry, remove_edge};
use crate::toolkit::interval::Interval;

/// A condition, and the truth that it has on the way to the shared target.
type Leaving = (Node, bool);

/// Whether the bits of an integer under a mask have certain values.
#[derive(Clone, Copy)]
struct MaskTest {
    subject: Node,
    mask: u64,
    bits: u64,
    /// Whether the test holds if they do, or if they do not.
    on_match: bool,
}

enum Test {
    Range(Node, Interval),
    Mask(MaskTest),
}

/// Merges the test that follows the block's own into that, and tells whether it could.
pub(super) fn merge(graph: &mut Graph, block: Node, context: &mut PassContext) -> bool {
    let Some(first) = Fork::ending(graph, block) else { return false };
    let found =
        [(true, true), (true, false), (false, true), (false, false)].into_iter().find_map(|(a, b)| {
            let second = next_fork(graph, first.edge(!a))?;
            let test = either(graph, (first.condition, a), (second.condition, b))?;
            are_equivalent(graph, arrival(graph, first.edge(a)), arrival(graph, second.edge(b)))
                .then_some((a, second, b, test))
        });
    let Some((first_leaves, second, second_leaves, test)) = found else { return false };
    // The second's own way to the target must not be left without an entry.
    let is_needed = graph.inputs(entry(graph, second.edge(second_leaves)).user).len() == 1;
    if is_needed || !context.permit("merged tests") {
        return false;
    }
    graph.set_current_location(graph.location(first.condition));
    let leaves = test.build(graph);
    let condition = if first_leaves { leaves } else { graph.unary(Op::Not, leaves) };
    graph.set_current_location(None);
    graph.set_input(first.cond, 0, condition);
    if !first.is_weighted(graph) || !second.is_weighted(graph) {
        graph.set_op(first.cond, Op::Cond(None), Mode::Tuple);
    }
    remove_edge(graph, second.edge(second_leaves));
    graph.replace(second.edge(!second_leaves), first.edge(!first_leaves));
    remove_fork(graph, second, block);
    graph.kill_if_unused(first.condition);
    graph.kill_if_unused(leaves);
    true
}

/// One test that holds when either does.
fn either(graph: &Graph, first: Leaving, second: Leaving) -> Option<Test> {
    let range = || {
        let (subject, a) = Interval::tested_by(graph, first.0, first.1)?;
        let (_, b) = Interval::tested_by(graph, second.0, second.1).filter(|other| other.0 == subject)?;
        Some(Test::Range(subject, a.union(b)?))
    };
    range().or_else(|| MaskTest::of(graph, first)?.or(MaskTest::of(graph, second)?).map(Test::Mask))
}

impl MaskTest {
    fn of(graph: &Graph, (condition, truth): Leaving) -> Option<Self> {
        let Op::Cmp(relation @ (Relation::EQ | Relation::NE)) = *graph.op(condition) else { return None };
        let [left, right] = graph.operands(condition);
        let Mode::Int(width @ ..=64) = graph.mode(left) else { return None };
        let constant = |node| graph.as_const(node).and_then(Scalar::to_u64);
        let bits = constant(right)?;
        let masked = (*graph.op(left) == Op::And).then(|| graph.operands(left));
        let (subject, mask) = masked
            .and_then(|[subject, mask]| Some((subject, constant(mask)?)))
            .unwrap_or((left, u64::MAX >> (64 - width)));
        let test = Self { subject, mask, bits, on_match: (relation == Relation::EQ) == truth };
        // One bit matches when it does not have the other value.
        let flipped = Self { bits: bits ^ mask, on_match: false, ..test };
        (bits & !mask == 0).then_some(if test.on_match && mask.is_power_of_two() { flipped } else { test })
    }

    fn or(self, other: Self) -> Option<Self> {
        let differing = self.bits ^ other.bits;
        match (self.on_match, other.on_match) {
            _ if self.subject != other.subject => None,
            (false, false) if differing & self.mask & other.mask == 0 => {
                Some(Self { mask: self.mask | other.mask, bits: self.bits | other.bits, ..self })
            }
            (true, true) if self.mask == other.mask && differing.is_power_of_two() => {
                Some(Self { mask: self.mask & !differing, bits: self.bits & !differing, ..self })
            }
            _ => None,
        }
    }
}

impl Test {
    fn build(self, graph: &mut Graph) -> Node {
        match self {
            Self::Range(subject, interval) => interval.test(graph, subject),
            Self::Mask(MaskTest { subject, mask, bits, on_match }) => {
                let mode = graph.mode(subject);
                let [mask, bits] = [mask, bits].map(|value| graph.constant(Scalar::from_bits(mode, value)));
                let masked = graph.and(subject, mask);
                graph.compare(if on_match { Relation::EQ } else { Relation::NE }, masked, bits)
            }
        }
    }
}
