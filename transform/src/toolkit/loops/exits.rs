//! Closed exits, which LLVM calls dedicated exits and loop-closed SSA form (LCSSA).

use firth_irgraph::{Graph, Mode, Node, Op};

use super::declined::permit;
use super::{Declined, Loop, Side};
use crate::PassContext;

/// Puts a new block on each edge out of the loop, and lets the code after the loop read the loop's values and memory
/// only through `Phi`s of those blocks. Returns the blocks, in the order of [`Loop::leaving`].
///
/// No other mechanism needs this form, since each repairs SSA form by itself. `fold` and `simplify-cfg` undo it.
pub fn close_exits(graph: &mut Graph, context: &mut PassContext, body: &Loop) -> Result<Vec<Node>, Declined> {
    // The results of such an operation exist on only one of its edges.
    if body.operations(graph).any(|operation| graph.has_exception_edge(operation)) {
        return Err(Declined::ExceptionEdge);
    }
    permit(context, "closed loops")?;

    let is_value = |&node: &Node| graph.mode(node).is_data() || graph.mode(node) == Mode::Memory;
    let is_needed_after =
        |&node: &Node| graph.users(node).any(|user| body.may_reach(graph, user, Side::Outside));
    let pinned = body.members(graph).filter(|&node| !graph.opcode(node).is_floating());
    let values: Vec<Node> = pinned.filter(is_value).filter(is_needed_after).collect();

    let mut exit_blocks = Vec::new();
    let mut definitions = Vec::new();
    for &edge in body.leaving() {
        let exit_block = graph.split_edge(edge);
        exit_blocks.push(exit_block);
        for &value in &values {
            if body.nest.dominates(graph.block_of(value), graph.block_of(edge)) {
                let phi = graph.pinned(exit_block, Op::Phi, graph.mode(value), &[value]);
                definitions.push((value, phi));
            }
        }
    }
    graph.repair_ssa(&definitions);
    for (_, phi) in definitions {
        if !graph.has_users(phi) {
            graph.kill(phi);
        }
    }
    Ok(exit_blocks)
}
