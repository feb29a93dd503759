//! Leading the edges that enter an empty block straight to its successor.

use firth_irgraph::{Graph, Mode, Node, Op, Opcode, Output, Use};
use smallvec::SmallVec;

use crate::PassContext;
use crate::toolkit::branches::{is_empty, is_phi_of, on_edge};

/// Removes the block if it only jumps on, and its successor can merge what it merges.
pub(super) fn bypass(graph: &mut Graph, block: Node, context: &mut PassContext) {
    let Some(jump) = graph.terminator(block).filter(|&node| graph.opcode(node) == Opcode::Jmp) else {
        return;
    };
    let Some(onward) = graph.destination(jump) else { return };
    let successor = onward.user;
    if successor == block || !is_empty(graph, block) || !can_bypass(graph, block, onward) {
        return;
    }
    if !context.permit("empty blocks") {
        return;
    }
    let phis: SmallVec<[Node; 8]> = graph.phis(block).collect();
    if let [only_edge] = *graph.inputs(block) {
        for phi in phis {
            let [only_value] = graph.operands(phi);
            graph.replace(phi, only_value);
        }
        graph.set_input(successor, onward.position, only_edge);
    } else {
        for position in 0..graph.inputs(block).len() {
            graph.push_predecessor(successor, graph.input(block, position), |graph, phi| {
                on_edge(graph, graph.input(phi, onward.position), Use { user: block, position })
            });
        }
        graph.remove_predecessor(successor, onward.position);
        graph.kill_all(&phis);
    }
    graph.kill(jump);
    graph.replace(block, successor);
}

/// `onward` is where the block's jump enters its successor.
fn can_bypass(graph: &Graph, block: Node, onward: Use) -> bool {
    // What is computed from the results of an operation that ends its block needs a block to be in.
    let follows_throwing_operation =
        |&edge: &Node| matches!(graph.op(edge), Op::Proj(Output::Regular | Output::Exception));
    if graph.inputs(block).iter().any(follows_throwing_operation) {
        return false;
    }
    if graph.inputs(block).len() == 1 {
        return true;
    }
    // The block's `Phi`s go, so only the successor's may use them.
    let successor = onward.user;
    let is_passed_on = |edge: Use| edge.position == onward.position && is_phi_of(graph, edge.user, successor);
    if !graph.phis(block).all(|phi| graph.uses(phi).all(is_passed_on)) {
        return false;
    }
    // Any other input would be repeated for each edge: more for every pass to read, and a copy on each.
    graph.phis(successor).all(|phi| {
        graph.mode(phi) == Mode::Memory || is_phi_of(graph, graph.input(phi, onward.position), block)
    })
}
