//! `lower-decided-branches`: turns branches on constants into jumps.
//!
//! This is no mere optimisation: C guards calls of functions that exist nowhere with `__builtin_constant_p`, and
//! expects them to vanish at every level.

use firth_irgraph::{Graph, Opcode};

use super::emit::find_among;
use crate::toolkit::branches::decided_edge;

pub(super) fn lower(graph: &mut Graph) -> usize {
    let is_decided = |branch| {
        let [condition] = graph.operands(branch);
        graph.as_const(condition).is_some()
    };
    let branches = find_among(graph, [Opcode::Cond, Opcode::Switch], is_decided);
    for &branch in &branches {
        if let Some(edge) = decided_edge(graph, graph.block_of(branch)) {
            graph.make_unconditional(edge);
        }
    }
    if !branches.is_empty() {
        graph.remove_unreachable_blocks();
    }
    branches.len()
}
