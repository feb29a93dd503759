//! Moving an operation that is wider than a word into a word.
//!
//! The new nodes are neither folded nor numbered. An older twin could have fewer demanded bits than the node that it
//! would stand for, and be simplified to suit those.

use firth_analysis::KnownBits;
use firth_irgraph::{Graph, Mode, Node, Op, Opcode, Output, Scalar, TargetDescription};
use smallvec::SmallVec;

use super::{replace, width};

/// The width in which the target does its arithmetic.
#[derive(Clone, Copy)]
pub(super) struct Word {
    pub(super) bits: u16,
}

impl Word {
    pub(super) fn of(target: &TargetDescription) -> Self {
        Self { bits: target.word_bits }
    }

    fn mode(self) -> Mode {
        Mode::Int(self.bits)
    }

    /// Whether the node is an integer of more than a word that the analyses know about.
    pub(super) fn is_wide(self, graph: &Graph, node: Node) -> bool {
        width(graph, node).is_some_and(|bits| bits > self.bits)
    }

    /// Whether the node is wide, and its low word depends only on those of its operands.
    pub(super) fn has_own_low_word(self, graph: &Graph, node: Node) -> bool {
        if !self.is_wide(graph, node) {
            return false;
        }
        match graph.op(node) {
            Op::Add | Op::Sub | Op::Mul | Op::Neg | Op::Mux | Op::Phi => true,
            Op::Not | Op::And | Op::Or | Op::Xor => true,
            Op::Shl => self.shifts_by_less_than_a_word(graph, node),
            _ => false,
        }
    }

    /// Any other shift would be over-wide in a word.
    pub(super) fn shifts_by_less_than_a_word(self, graph: &Graph, shift: Node) -> bool {
        let [_value, amount] = graph.operands(shift);
        let leading_zeros = KnownBits::of(graph, amount).leading_zeros();
        width(graph, amount).is_some_and(|bits| u32::from(bits) - leading_zeros <= self.bits.ilog2())
    }

    /// The low word of an operand. One that is not wide, such as a condition or the memory, is left as it is.
    fn low_word(self, graph: &mut Graph, value: Node) -> Node {
        if !self.is_wide(graph, value) {
            return value;
        }
        match (graph.op(value), graph.inputs(value)) {
            (Op::Const(whole), _) => {
                let bits = whole.to_u64().expect("it has at most 64 bits");
                graph.constant(Scalar::from_bits(self.mode(), bits))
            }
            (Op::ZExt | Op::SExt, &[operand]) if graph.mode(operand) == self.mode() => operand,
            (op @ (Op::ZExt | Op::SExt), &[operand]) if !self.is_wide(graph, operand) => {
                graph.new_node(op.clone(), self.mode(), None, &[operand])
            }
            _ => graph.new_node(Op::Trunc, self.mode(), None, &[value]),
        }
    }

    fn low_words_of_inputs(self, graph: &mut Graph, node: Node) -> SmallVec<[Node; 3]> {
        graph.set_current_location(graph.location(node));
        let inputs = SmallVec::<[Node; 3]>::from_slice(graph.inputs(node));
        inputs.into_iter().map(|input| self.low_word(graph, input)).collect()
    }

    /// Replaces a node by the same operation on the low words of its operands, extended with zeros.
    pub(super) fn shrink(self, graph: &mut Graph, node: Node) {
        let inputs = self.low_words_of_inputs(graph, node);
        let block = graph.block(node).filter(|_| graph.opcode(node) == Opcode::Phi);
        let word = graph.new_node(graph.op(node).clone(), self.mode(), block, &inputs);
        let whole = graph.new_node(Op::ZExt, graph.mode(node), None, &[word]);
        // The users that were shrunk first read the low word through a `Trunc`.
        let is_low_word =
            |&user: &Node| graph.opcode(user) == Opcode::Trunc && graph.mode(user) == self.mode();
        for truncation in graph.users(node).filter(is_low_word).collect::<SmallVec<[Node; 4]>>() {
            graph.replace(truncation, word);
        }
        replace(graph, node, whole);
    }

    /// Replaces a `Cmp` by this comparison of the low words of its operands.
    pub(super) fn shrink_comparison(self, graph: &mut Graph, comparison: Node, op: Op) {
        let inputs = self.low_words_of_inputs(graph, comparison);
        let shrunk = graph.new_node(op, graph.mode(comparison), None, &inputs);
        replace(graph, comparison, shrunk);
    }

    /// Makes a `Div` or `Mod` into this operation on words, whose result gets this extension.
    pub(super) fn shrink_division(self, graph: &mut Graph, division: Node, op: Op, extension: Op) {
        let inputs = self.low_words_of_inputs(graph, division);
        graph.set_inputs(division, &inputs);
        graph.set_op(division, op, graph.mode(division));
        if let Some(old) = graph.find_proj(division, Output::Value(0)) {
            let word = graph.new_proj(division, Output::Value(0), self.mode());
            let whole = graph.new_node(extension, graph.mode(old), None, &[word]);
            graph.replace(old, whole);
        }
    }
}
