//! `lower-queries`: gives `ObjectSize` and `IsConstant` the answer that is always allowed.
//!
//! The optimiser answers those that it can. An object of unknown size has all ones for an upper bound and zero for
//! a lower one, and nothing is known to be constant. The answers are folded into their users, so that
//! `lower-decided-branches` then removes the calls that `_FORTIFY_SOURCE` guards with them.

use firth_irgraph::{Graph, Node, Op, Opcode};
use smallvec::SmallVec;

use super::emit::{Emitter, find_among};
use super::word::Word;

pub(super) fn lower(graph: &mut Graph, word: Word) -> usize {
    let queries = find_among(graph, [Opcode::ObjectSize, Opcode::IsConstant], |_| true);
    let e = &mut Emitter::new(graph, word);
    for &query in &queries {
        if !e.graph.contains(query) {
            continue;
        }
        let answer = match e.graph.op(query) {
            Op::ObjectSize(size) if !size.minimum => -1,
            _ => 0,
        };
        let answer = e.graph.int(e.graph.mode(query), answer);
        replace_and_fold(e, query, answer);
    }
    queries.len()
}

/// Replaces a node by a constant, and then each floating user that this decides, and so on.
fn replace_and_fold(e: &mut Emitter, node: Node, constant: Node) {
    let mut pending: Vec<Node> = e.graph.users(node).collect();
    e.graph.replace(node, constant);
    while let Some(user) = pending.pop() {
        if !e.graph.contains(user) || !e.graph.opcode(user).is_floating() {
            continue;
        }
        let op = e.graph.op(user).clone();
        let mut inputs = SmallVec::<[Node; 3]>::from_slice(e.graph.inputs(user));
        // Folding looks for a neutral or absorbing constant on the right.
        if op.is_commutative() && e.graph.as_const(inputs[0]).is_some() {
            inputs.swap(0, 1);
        }
        if let Some(value) = e.folded(&op, e.graph.mode(user), &inputs) {
            pending.extend(e.graph.users(user));
            e.graph.replace(user, value);
        }
    }
}
