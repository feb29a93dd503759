//! The range of a node at one place, from the facts that hold there.

use firth_irgraph::{Graph, Node, Op, Relation};

use super::orders::{Outcomes, Pair};
use super::{Range, transfer};

/// How many operations a query looks through. It may visit two operands at each.
pub(super) const QUERY_DEPTH: u32 = 4;

/// What is known at one place in a function.
pub(super) trait Facts {
    /// The range that the branches on the way have given to the node itself.
    fn recorded_range(&self, node: Node) -> Option<Range>;

    /// What those branches have found out by comparing two values.
    fn recorded_outcomes(&self, pair: Pair) -> Option<Outcomes>;

    /// The range of a `Phi`, from those of its inputs.
    fn phi_range(&self, phi: Node) -> Option<Range>;

    /// The node whose value this one has here.
    fn translate(&self, node: Node) -> Node {
        node
    }

    /// The answer of a comparison, if something other than a branch shows it.
    fn decide(&self, _relation: Relation, _left: Node, _right: Node) -> Option<bool> {
        None
    }
}

/// The range of a node, looking through at most `depth` operations.
pub(super) fn range_of(graph: &Graph, facts: &impl Facts, node: Node, depth: u32) -> Range {
    let mode = graph.mode(node);
    let full = Range::full(mode);
    if !Range::describes(mode) {
        return full;
    }
    let node = facts.translate(node);
    if let Some(value) = graph.as_const(node) {
        return value.to_u64().map_or(full, |bits| full.exactly(bits));
    }
    let recorded = facts.recorded_range(node).unwrap_or(full);
    if recorded.as_const().is_some() {
        return recorded;
    }
    let computed = match *graph.op(node) {
        Op::Phi => facts.phi_range(node).unwrap_or(full),
        _ if depth == 0 => return recorded,
        Op::Cmp(relation) if let Some(answer) = known_answer(graph, facts, node, relation) => {
            full.exactly(answer.into())
        }
        _ => transfer::transfer(graph, node, |operand| range_of(graph, facts, operand, depth - 1)),
    };
    // The two disagree only in a block that never runs.
    computed.intersection(recorded).unwrap_or(recorded)
}

/// The answer of a `Cmp`, if that is known without the ranges of its operands.
fn known_answer(graph: &Graph, facts: &impl Facts, comparison: Node, relation: Relation) -> Option<bool> {
    let [left, right] = graph.operands(comparison).map(|operand| facts.translate(operand));
    if let Some((pair, relation)) = Pair::compared(graph, relation, left, right)
        && let Some(outcomes) = facts.recorded_outcomes(pair)
        && let Some(answer) = outcomes.decide(relation)
    {
        return Some(answer);
    }
    facts.decide(relation, left, right)
}
