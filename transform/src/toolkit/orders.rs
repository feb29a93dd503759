//! Orders of some of a graph's nodes, which cost less than [`Graph::topological_order`] of them all.

use firth_analysis::{BlockId, Cfg};
use firth_irgraph::walk::Walk;
use firth_irgraph::{Graph, Node, NodeSet, Opcode};

use super::memory::previous_operation;

/// From a node to those of its inputs that `follows` accepts, given the node and the input.
struct SomeInputs<'a, F> {
    graph: &'a Graph,
    follows: F,
}

impl<F: Fn(Node, Node) -> bool> Walk for SomeInputs<'_, F> {
    type Node = Node;
    type Visited = NodeSet;

    fn none_visited(&self) -> NodeSet {
        NodeSet::new(self.graph)
    }

    fn neighbours(&self, node: Node) -> impl Iterator<Item = Node> {
        self.graph.inputs(node).iter().copied().filter(move |&input| (self.follows)(node, input))
    }
}

/// These expressions with all their parts, down to the pinned nodes that they start from, operands first.
pub(crate) fn with_subexpressions(graph: &Graph, roots: Vec<Node>) -> Vec<Node> {
    SomeInputs { graph, follows: |user, _| graph.opcode(user).is_floating() }.postorder(roots).collect()
}

/// These pinned nodes among others, each after all that it depends on in its own block.
pub(crate) fn with_earlier_in_block(graph: &Graph, nodes: Vec<Node>) -> impl Iterator<Item = Node> {
    let follows = move |user, input| {
        let is_in_another_block = !graph.opcode(user).is_floating()
            && !graph.opcode(input).is_floating()
            && graph.block(user) != graph.block(input);
        graph.opcode(input) != Opcode::Phi && !is_in_another_block
    };
    SomeInputs { graph, follows }.postorder(nodes)
}

/// The loads of the reachable blocks in reverse postorder. Those of one block come along its chain of memory, as far as
/// that does not fork.
pub(crate) fn loads_in_order(graph: &Graph, cfg: &Cfg) -> Vec<Node> {
    let with_block = |load| Some((cfg.id(graph.block_of(load))?, load));
    let mut by_block: Vec<(BlockId, Node)> = graph.nodes_of([Opcode::Load]).filter_map(with_block).collect();
    by_block.sort_unstable();
    let mut loads = Vec::with_capacity(by_block.len());
    let mut seen = NodeSet::new(graph);
    for group in by_block.chunk_by(|first, second| first.0 == second.0) {
        let (block, end) = (cfg.node(group[0].0), loads.len() + group.len());
        for &(_, load) in group {
            // Walk back to the top of the block or to what is listed already, and list the loads on the way.
            let first = loads.len();
            let mut operation = load;
            while loads.len() < end && is_link_in(graph, operation, block) && seen.insert(operation) {
                if graph.opcode(operation) == Opcode::Load {
                    loads.push(operation);
                }
                operation = previous_operation(graph, operation);
            }
            loads[first..].reverse();
        }
    }
    loads
}

/// Whether a node that yields memory is in the block, and takes just one memory.
fn is_link_in(graph: &Graph, node: Node, block: Node) -> bool {
    !matches!(graph.opcode(node), Opcode::Phi | Opcode::Start | Opcode::Sync | Opcode::NoMem)
        && graph.block(node) == Some(block)
}
