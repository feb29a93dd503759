//! Finding the floating nodes that are needed, in an order that has operands first.

use firth_irgraph::{Graph, Node, NodeSet, Opcode};

/// A node on the path of the depth-first search, with the inputs that are still to be looked at.
struct Frame<'a> {
    node: Node,
    inputs: std::slice::Iter<'a, Node>,
}

impl<'a> Frame<'a> {
    fn new(graph: &'a Graph, node: Node) -> Self {
        Self { node, inputs: graph.inputs(node).iter() }
    }
}

/// Kills the floating nodes and `Phi`s that no other pinned node depends on. Returns the remaining floating
/// nodes, each after its inputs.
pub(super) fn sweep(graph: &mut Graph) -> Vec<Node> {
    let mut removable = Vec::with_capacity(graph.node_count());
    let mut roots = Vec::with_capacity(graph.node_count());
    let mut unseen = NodeSet::new(graph);
    for node in graph.nodes() {
        let opcode = graph.opcode(node);
        if opcode.is_floating() || opcode == Opcode::Phi {
            removable.push(node);
            unseen.insert(node);
        } else {
            roots.push(node);
        }
    }

    let mut order = Vec::with_capacity(removable.len());
    let mut users = Vec::new();
    while let Some(root) = roots.pop() {
        let mut current = Frame::new(graph, root);
        loop {
            match current.inputs.find(|&&input| unseen.remove(input)) {
                // Every cycle has a `Phi`, so starting afresh from each keeps the search free of cycles.
                Some(&phi) if graph.opcode(phi) == Opcode::Phi => roots.push(phi),
                Some(&input) => {
                    users.push(current);
                    current = Frame::new(graph, input);
                }
                None => {
                    let Some(user) = users.pop() else { break };
                    order.push(current.node);
                    current = user;
                }
            }
        }
    }

    removable.retain(|&node| unseen.contains(node));
    graph.kill_all(&removable);
    order
}
