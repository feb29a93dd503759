//! The blocks that a run must reach in order to test a change.

use firth_irgraph::{Graph, Node, NodeSet, Opcode};
use rustc_hash::FxHashMap;

use crate::Change;

/// For each version, the blocks that have or use a node which the other lacks or has otherwise. If that is none in
/// either, as when only unused nodes have gone, any run will do.
pub(super) fn blocks(change: &Change) -> [Vec<Node>; 2] {
    let graphs = [change.old.graph, change.new.graph];
    let blocks = [blocks_not_in(graphs[0], graphs[1]), blocks_not_in(graphs[1], graphs[0])];
    if blocks.iter().all(Vec::is_empty) { graphs.map(|graph| vec![graph.start_block()]) } else { blocks }
}

fn blocks_not_in(graph: &Graph, other: &Graph) -> Vec<Node> {
    let twins: FxHashMap<u32, Node> = other.nodes().map(|node| (other.number(node), node)).collect();
    let has_twin = |&node: &Node| {
        twins.get(&graph.number(node)).is_some_and(|&twin| {
            let inputs = graph.inputs(node).iter().map(|&input| graph.number(input));
            graph.op(node) == other.op(twin)
                && inputs.eq(other.inputs(twin).iter().map(|&input| other.number(input)))
        })
    };
    let mut pending: Vec<Node> = graph.nodes().filter(|node| !has_twin(node)).collect();
    let (mut seen, mut blocks) = (NodeSet::new(graph), Vec::new());
    while let Some(node) = pending.pop() {
        match graph.opcode(node) {
            _ if !seen.insert(node) => {}
            Opcode::Block => blocks.push(node),
            opcode if opcode.is_floating() => pending.extend(graph.users(node)),
            _ => pending.push(graph.block_of(node)),
        }
    }
    blocks.retain(|&block| block != graph.end_block());
    blocks
}
