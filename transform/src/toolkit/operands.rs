//! Names for the inputs that several operations have in common, for which no one [view](Graph::view) serves.

use firth_irgraph::{Access, Graph, Node, Op, Opcode, Scalar, Use};

use super::memory::ADDRESS;

/// The position of the condition among the inputs of a `Cond`, and of the selector among those of a `Switch`.
pub(crate) const SELECTOR_INPUT: usize = 0;

/// The value on which a `Cond` or a `Switch` branches.
#[inline]
pub(crate) fn selector(graph: &Graph, branch: Node) -> Node {
    debug_assert!(matches!(graph.opcode(branch), Opcode::Cond | Opcode::Switch));
    graph.input(branch, SELECTOR_INPUT)
}

/// The second operand of a binary operation, if it is a constant. Folding puts a constant there where it can.
#[inline]
pub(crate) fn constant_operand(graph: &Graph, node: Node) -> Option<&Scalar> {
    let [_left, right] = graph.operands(node);
    graph.as_const(right)
}

/// The value that flows along a def-use edge.
#[inline]
pub(crate) fn used_value(graph: &Graph, edge: Use) -> Node {
    graph.input(edge.user, edge.position)
}

/// The access that a `Load` or a `Store` makes, if this use is its address.
#[inline]
pub(crate) fn access_through(graph: &Graph, edge: Use) -> Option<&Access> {
    match graph.op(edge.user) {
        Op::Load(access) | Op::Store(access) if edge.position == ADDRESS => Some(access),
        _ => None,
    }
}
