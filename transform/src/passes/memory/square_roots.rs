//! Square roots without the library. All that `sqrt` does beyond the operation is to set `errno` for a negative operand,
//! so only that case needs the call.
//!
//! ```text
//! y = sqrt(x);        =>        if (x < 0) sqrt(x);
//!                               y = Math(sqrt) x;
//! ```

use firth_irgraph::{Graph, MathFunction, Mode, Node, Op, Output, Probability, Relation, Scalar};

/// Through how many operations a sign is followed. It is enough for the length of a vector of four.
const MAX_DEPTH: u32 = 4;

/// How likely the operand is taken to be negative, which is an error.
const ERROR_PROBABILITY: f64 = 1.0 / 2048.0;

/// The result of a call of `sqrt`. It leaves the call itself needless.
pub(super) fn build(graph: &mut Graph, call: Node, operand: Node) -> Node {
    if !is_never_negative(graph, operand, MAX_DEPTH) {
        call_if_negative(graph, call, operand);
    }
    graph.unary(Op::Math(MathFunction::Sqrt), operand)
}

/// Whether the float is never less than zero. It may be a NaN, for which `sqrt` reports no error.
fn is_never_negative(graph: &Graph, value: Node, depth: u32) -> bool {
    match (graph.op(value), graph.inputs(value)) {
        (Op::FAbs, _) => true,
        (Op::FMul, &[left, right]) if left == right => true,
        (Op::Const(constant), _) => constant.to_f64().is_some_and(|number| number >= 0.0),
        (Op::FAdd | Op::FMul | Op::FConv, operands) if depth > 0 => {
            operands.iter().all(|&operand| is_never_negative(graph, operand, depth - 1))
        }
        _ => false,
    }
}

/// Puts a copy of the call before it, which runs only for a negative operand.
fn call_if_negative(graph: &mut Graph, call: Node, operand: Node) {
    let inputs = graph.inputs(call).to_vec();
    let zero = graph.constant(Scalar::zero(graph.mode(operand)));
    let is_negative = graph.compare(Relation::FOLT, operand, zero);
    let triangle = graph.insert_triangle(call, is_negative, Some(Probability::new(ERROR_PROBABILITY)));
    let copy = graph.pinned(triangle.if_true, graph.op(call).clone(), Mode::Tuple, &inputs);
    let memory = graph.new_proj(copy, Output::Memory, Mode::Memory);
    graph.set_input(triangle.memory.expect("a call takes memory"), 0, memory);
}
