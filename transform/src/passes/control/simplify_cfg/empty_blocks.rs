//! Leading the edges that enter an empty block straight to its successor.

use firth_irgraph::{Graph, Mode, Node, Op, Opcode, Output, Use};
use smallvec::SmallVec;

use crate::PassContext;
use crate::toolkit::branches::{is_empty, is_phi_of};

/// Removes the block if it only jumps on, and its successor can merge what it merges.
pub(super) fn bypass(graph: &mut Graph, block: Node, context: &mut PassContext) {
    let Some(jump) = graph.terminator(block).filter(|&node| graph.opcode(node) == Opcode::Jmp) else {
        return;
    };
    let Some(entry) = graph.destination(jump).filter(|entry| entry.user != block) else { return };
    if !is_empty(graph, block) || !can_bypass(graph, block, entry) || !context.permit("empty blocks") {
        return;
    }
    let phis: SmallVec<[Node; 8]> = graph.phis(block).collect();
    if let [edge] = *graph.inputs(block) {
        phis.into_iter().for_each(|phi| graph.replace(phi, graph.input(phi, 0)));
        graph.set_input(entry.user, entry.position, edge);
    } else {
        for position in 0..graph.inputs(block).len() {
            graph.push_predecessor(entry.user, graph.input(block, position), |graph, phi| {
                let value = graph.input(phi, entry.position);
                if is_phi_of(graph, value, block) { graph.input(value, position) } else { value }
            });
        }
        graph.remove_predecessor(entry.user, entry.position);
        graph.kill_all(&phis);
    }
    graph.kill(jump);
    graph.replace(block, entry.user);
}

fn can_bypass(graph: &Graph, block: Node, entry: Use) -> bool {
    // What is computed from the results of an operation that ends its block needs a block to be in.
    let follows_throw =
        |&edge: &Node| matches!(graph.op(edge), Op::Proj(Output::Regular | Output::Exception));
    if graph.inputs(block).iter().any(follows_throw) {
        return false;
    }
    let is_passed_on = |edge: Use| edge.position == entry.position && is_phi_of(graph, edge.user, entry.user);
    // Any other input would be repeated for each edge: more for every pass to read, and a copy on each.
    let stays_as_small =
        |phi| graph.mode(phi) == Mode::Memory || is_phi_of(graph, graph.input(phi, entry.position), block);
    graph.inputs(block).len() == 1
        || graph.phis(block).all(|phi| graph.uses(phi).all(is_passed_on))
            && graph.phis(entry.user).all(stays_as_small)
}
