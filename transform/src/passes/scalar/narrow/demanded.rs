//! The rewrites that demanded bits allow. None makes a node depend on more bits of an operand than it did, so the
//! demands on the other nodes stay true.

use firth_analysis::DemandedBits;
use firth_irgraph::{Graph, Node, Op, Opcode};

use super::words::Word;
use super::{before_truncation, low_bits, replace, width};
use crate::PassContext;

pub(super) fn simplify(graph: &mut Graph, candidates: &[Node], context: &mut PassContext) {
    if !candidates.iter().any(|&node| may_gain(graph, node) && !is_read_whole(graph, node)) {
        return;
    }
    let word = Word::of(context.target());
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
        } else if demands_only_low_bits(demand, word.bits)
            && word.has_own_low_word(graph, node)
            && context.permit("wide operations")
        {
            word.shrink(graph, node);
        }
    }
}

/// Comparisons and divisions read every bit of their operands, whatever is demanded of them.
fn may_gain(graph: &Graph, node: Node) -> bool {
    graph.contains(node) && !matches!(graph.opcode(node), Opcode::Cmp | Opcode::Div | Opcode::Mod)
}

/// Whether a user plainly demands all the node's bits. That holds for most, and then the analysis is not needed.
fn is_read_whole(graph: &Graph, node: Node) -> bool {
    let is_pinned = |opcode: Opcode| !opcode.is_floating() && opcode != Opcode::Phi;
    graph
        .users(node)
        .map(|user| graph.opcode(user))
        .any(|opcode| is_pinned(opcode) || matches!(opcode, Opcode::Cmp | Opcode::Offset))
}

fn demands_only_low_bits(demand: u64, count: u16) -> bool {
    demand & !low_bits(count) == 0
}

/// A value that the node is computed from, and that agrees with it in the demanded bits.
fn equivalent(graph: &Graph, node: Node, demand: u64) -> Option<Node> {
    match (graph.op(node), graph.inputs(node)) {
        (op @ (Op::And | Op::Or | Op::Xor), &[value, mask]) => {
            let mask = graph.as_const(mask)?.to_u64()?;
            let changed_bits = if *op == Op::And { !mask } else { mask };
            (demand & changed_bits == 0).then_some(value)
        }
        (Op::ZExt | Op::SExt, &[operand]) if demands_only_low_bits(demand, width(graph, operand)?) => {
            before_truncation(graph, node)
        }
        _ => None,
    }
}

/// The operation that fills with zeros, if nothing reads the copies of the sign.
fn unsigned_form(graph: &Graph, node: Node, demand: u64) -> Option<Op> {
    let (unsigned, bits_below_copies) = match (graph.op(node), graph.inputs(node)) {
        (Op::SExt, &[operand]) => (Op::ZExt, width(graph, operand)?),
        (Op::AShr, &[_value, amount]) => {
            let amount = u16::try_from(graph.as_const(amount)?.to_u64()?).ok()?;
            (Op::LShr, width(graph, node)?.checked_sub(amount)?)
        }
        _ => return None,
    };
    demands_only_low_bits(demand, bits_below_copies).then_some(unsigned)
}
