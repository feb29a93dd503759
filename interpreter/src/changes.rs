//! The blocks that a run must enter in order to execute a pass's changes.

use firth_irgraph::{Entity, Graph, Node, NodeSet, Opcode};
use rustc_hash::FxHashMap;

use super::Counts;

/// The blocks of one version of a function that have, or use, a node which another version lacks or has otherwise.
///
/// Nodes are paired by their numbers, so one version should be an edit of the other. A change shows in the old version,
/// in the new one or in both: ask each way round, with the counts of a run of that version.
#[derive(Clone, Debug)]
pub struct ChangedBlocks {
    function: Entity,
    blocks: Vec<Node>,
}

impl ChangedBlocks {
    /// The blocks of `graph` in which it differs from `other`. There are none if only unused nodes differ.
    pub fn new(graph: &Graph, other: &Graph) -> Self {
        let twins: FxHashMap<u32, Node> = other.nodes().map(|node| (other.number(node), node)).collect();
        let has_twin = |&node: &Node| {
            twins.get(&graph.number(node)).is_some_and(|&twin| {
                let inputs = graph.inputs(node).iter().map(|&input| graph.number(input));
                let twin_inputs = other.inputs(twin).iter().map(|&input| other.number(input));
                graph.op(node) == other.op(twin) && inputs.eq(twin_inputs)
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
        // Every run that returns enters the end block, whichever way it has come.
        blocks.retain(|&block| block != graph.end_block());
        Self { function: graph.function(), blocks }
    }

    /// The blocks, in no particular order.
    pub fn blocks(&self) -> &[Node] {
        &self.blocks
    }

    /// How many of them were entered in the runs that gave these counts.
    pub fn executed(&self, counts: &Counts) -> usize {
        self.blocks.iter().filter(|&&block| counts.block(self.function, block) > 0).count()
    }
}
