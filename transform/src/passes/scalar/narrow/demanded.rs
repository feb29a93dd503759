//! The rewrites that demanded bits allow. None makes a node depend on more bits of an operand than it did, so the
//! demands on the other nodes stay true.

use firth_analysis::DemandedBits;
use firth_irgraph::{Graph, Node, Op, Opcode};

use super::{WORD_BITS, before_truncation, low_bits, replace, width, words};
use crate::PassContext;

pub(super) fn simplify(graph: &mut Graph, candidates: &[Node], context: &mut PassContext) {
    let may_gain = |graph: &Graph, node| {
        graph.contains(node) && !matches!(graph.opcode(node), Opcode::Cmp | Opcode::Div | Opcode::Mod)
    };
    if !candidates.iter().any(|&node| may_gain(graph, node)) {
        return;
    }
    let demanded = context.analysis::<DemandedBits>(graph);
    for &node in candidates {
        let demand = demanded.of(node);
        if demand == 0 || !may_gain(graph, node) {
            continue;
        }
        if let Some(value) = equivalent(graph, node, demand) {
            if context.permit("needless masks and extensions") {
                replace(graph, node, value);
            }
        } else if let Some(op) = unsigned_form(graph, node, demand) {
            if context.permit("signs") {
                graph.set_op(node, op, graph.mode(node));
            }
        } else if demand >> WORD_BITS == 0
            && words::has_own_low_word(graph, node)
            && context.permit("wide operations")
        {
            words::shrink(graph, node);
        }
    }
}

/// A value that the node is computed from, and that agrees with it in the demanded bits.
fn equivalent(graph: &Graph, node: Node, demand: u64) -> Option<Node> {
    let mask = |node| graph.as_const(node)?.to_u64();
    match (graph.op(node), graph.inputs(node)) {
        (Op::And, &[value, kept]) => (demand & !mask(kept)? == 0).then_some(value),
        (Op::Or | Op::Xor, &[value, changed]) => (demand & mask(changed)? == 0).then_some(value),
        (Op::ZExt | Op::SExt, &[operand]) if demand & !low_bits(width(graph, operand)?) == 0 => {
            before_truncation(graph, node)
        }
        _ => None,
    }
}

/// The operation that fills with zeros, if nothing reads the copies of the sign.
fn unsigned_form(graph: &Graph, node: Node, demand: u64) -> Option<Op> {
    let (op, own_bits) = match (graph.op(node), graph.inputs(node)) {
        (Op::SExt, &[operand]) => (Op::ZExt, width(graph, operand)?),
        (Op::AShr, &[_, amount]) => {
            (Op::LShr, width(graph, node)?.checked_sub(graph.as_const(amount)?.to_u64()?.try_into().ok()?)?)
        }
        _ => return None,
    };
    (demand & !low_bits(own_bits) == 0).then_some(op)
}
