//! `split-critical-edges`: gives each edge into a join a block of its own, where the copies for the join's `Phi`s can
//! go when the back end leaves SSA form.

use firth_irgraph::{Graph, Mode, Node, Op, Opcode};
use smallvec::SmallVec;

use super::emit::find_among;

/// Whether the node is a join that something other than a `Jmp` enters, or a `Phi` with nothing to merge.
pub(super) fn needs_lowering(graph: &Graph, node: Node) -> bool {
    match graph.op(node) {
        Op::Phi => graph.inputs(node).len() == 1,
        Op::Block => {
            let edges = graph.inputs(node);
            edges.len() > 1 && node != graph.end_block() && edges.iter().any(|&edge| !is_jump(graph, edge))
        }
        _ => false,
    }
}

fn is_jump(graph: &Graph, edge: Node) -> bool {
    graph.opcode(edge) == Opcode::Jmp
}

pub(super) fn split(graph: &mut Graph) -> usize {
    let lost_blocks = graph.remove_unreachable_blocks();
    let work = find_among(graph, [Opcode::Phi, Opcode::Block], |node| needs_lowering(graph, node));
    for &node in &work {
        if graph.mode(node) == Mode::Block {
            split_edges_into(graph, node);
        } else {
            let [only_value] = graph.operands(node);
            graph.replace(node, only_value);
        }
    }
    graph.set_current_location(None);
    work.len() + usize::from(lost_blocks)
}

fn split_edges_into(graph: &mut Graph, join: Node) {
    let edges = graph.inputs(join).iter().copied();
    let critical: SmallVec<[Node; 4]> = edges.filter(|&edge| !is_jump(graph, edge)).collect();
    for edge in critical {
        graph.set_current_location(graph.location(edge));
        graph.split_edge(edge);
    }
}
