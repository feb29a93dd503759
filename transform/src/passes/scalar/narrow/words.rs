//! Moving an operation that is wider than a word into a word.
//!
//! The new nodes are neither folded nor numbered. An older twin could have fewer demanded bits than the node that it
//! would stand for, and be simplified to suit those.

use firth_analysis::KnownBits;
use firth_irgraph::{Graph, Node, Op, Opcode, Output, Scalar};
use smallvec::SmallVec;

use super::{WORD, WORD_BITS, replace, width};

/// Whether the node is wider than a word, and its low word depends only on those of its operands.
pub(super) fn has_own_low_word(graph: &Graph, node: Node) -> bool {
    width(graph, node) > Some(WORD_BITS)
        && match graph.op(node) {
            Op::Add
            | Op::Sub
            | Op::Mul
            | Op::Neg
            | Op::Not
            | Op::And
            | Op::Or
            | Op::Xor
            | Op::Mux
            | Op::Phi => true,
            Op::Shl => shifts_within_word(graph, node),
            _ => false,
        }
}

pub(super) fn shifts_within_word(graph: &Graph, shift: Node) -> bool {
    let amount = graph.input(shift, 1);
    let spare_bits = KnownBits::of(graph, amount).leading_zeros();
    width(graph, amount).is_some_and(|bits| u32::from(bits) - spare_bits <= WORD_BITS.ilog2())
}

/// The low word of an operand. One that is no wider, such as a condition or the memory, is left as it is.
fn low_word(graph: &mut Graph, value: Node) -> Node {
    match (graph.op(value), graph.inputs(value)) {
        _ if width(graph, value) <= Some(WORD_BITS) => value,
        (Op::Const(whole), _) => graph.constant(Scalar::from_bits(WORD, whole.to_u64().unwrap_or(0))),
        (Op::ZExt | Op::SExt, &[operand]) if graph.mode(operand) == WORD => operand,
        (op @ (Op::ZExt | Op::SExt), &[operand]) if width(graph, operand) < Some(WORD_BITS) => {
            graph.new_node(op.clone(), WORD, None, &[operand])
        }
        _ => graph.new_node(Op::Trunc, WORD, None, &[value]),
    }
}

pub(super) fn low_words_of_inputs(graph: &mut Graph, node: Node) -> SmallVec<[Node; 3]> {
    graph.set_current_location(graph.location(node));
    let inputs = SmallVec::<[Node; 3]>::from_slice(graph.inputs(node));
    inputs.into_iter().map(|input| low_word(graph, input)).collect()
}

/// Replaces a node by the same operation on the low words of its operands, extended with zeros.
pub(super) fn shrink(graph: &mut Graph, node: Node) {
    let inputs = low_words_of_inputs(graph, node);
    let block = graph.block(node).filter(|_| graph.opcode(node) == Opcode::Phi);
    let word = graph.new_node(graph.op(node).clone(), WORD, block, &inputs);
    let whole = graph.new_node(Op::ZExt, graph.mode(node), None, &[word]);
    // The users that were shrunk first read the low word through a `Trunc`.
    let is_low_word = |&user: &Node| graph.opcode(user) == Opcode::Trunc && graph.mode(user) == WORD;
    let cuts: SmallVec<[Node; 4]> = graph.users(node).filter(is_low_word).collect();
    cuts.into_iter().for_each(|cut| graph.replace(cut, word));
    replace(graph, node, whole);
}

/// Makes a `Div` or `Mod` into this operation on words, whose result gets this extension.
pub(super) fn shrink_division(graph: &mut Graph, division: Node, op: Op, extension: Op) {
    let inputs = low_words_of_inputs(graph, division);
    graph.set_inputs(division, &inputs);
    graph.set_op(division, op, graph.mode(division));
    if let Some(old) = graph.find_proj(division, Output::Value(0)) {
        let word = graph.new_proj(division, Output::Value(0), WORD);
        let whole = graph.new_node(extension, graph.mode(old), None, &[word]);
        graph.replace(old, whole);
    }
}
