//! Constant folding and the identities that every new floating node goes through.

use crate::{Graph, Mode, Node, Op};

/// A node that has the value of this operation and is simpler, if there is one.
pub(crate) fn simplify(graph: &mut Graph, op: &Op, _mode: Mode, inputs: &[Node]) -> Option<Node> {
    match (op, inputs) {
        (Op::Add | Op::Sub | Op::Offset, &[left, right]) if graph.as_i64(right) == Some(0) => Some(left),
        _ => None,
    }
}
