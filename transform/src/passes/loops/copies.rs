//! Copies of a loop's iteration, strung together before the loop or within it.

use firth_irgraph::{Copies, Graph, Node};
use smallvec::SmallVec;

use super::body::Body;

/// Copies of a loop, which are not in SSA form until [`finish`](Self::finish).
pub(super) struct Iterations {
    /// The header and then its `Phi`s: the nodes that have an input for each edge into the header.
    heads: SmallVec<[Node; 8]>,
    copies: Vec<Copies>,
}

impl Iterations {
    /// Makes copies that are entered from nowhere, and leave for where the loop does.
    pub(super) fn new(graph: &mut Graph, body: &Body, count: usize) -> Self {
        let mut copies: Vec<Copies> = (0..count).map(|_| graph.copy_region(&body.blocks)).collect();
        for copy in &mut copies {
            for &edge in &body.leaving {
                let target = graph.destination(edge).expect("the edge enters a block");
                let image = copy.get(edge).expect("the edge is in the loop");
                graph.push_predecessor(target.user, image, |graph, phi| {
                    graph.value_in_copy(copy, graph.input(phi, target.position))
                });
            }
        }
        Self { heads: [body.header()].into_iter().chain(graph.phis(body.header())).collect(), copies }
    }

    /// What a pinned node of the loop is in a copy.
    pub(super) fn image(&self, copy: usize, node: Node) -> Node {
        self.copies[copy].get(node).expect("the node is in the loop")
    }

    /// Puts the copies of a loop with one backedge, one after another, on the header's edge at this position.
    ///
    /// A copy's header has one input, its own backedge. Exchanging that with the edge into the original makes the
    /// edge enter the copy, and the copy's backedge lead on to the original.
    pub(super) fn insert_on(&self, graph: &mut Graph, position: usize) {
        for copy in 0..self.copies.len() {
            for &head in &self.heads {
                let image = self.image(copy, head);
                debug_assert_eq!(graph.inputs(image).len(), 1, "the loop has one backedge");
                let arriving = graph.input(head, position);
                let [onward] = graph.operands(image);
                graph.set_input(image, 0, arriving);
                graph.set_input(head, position, onward);
            }
        }
    }

    /// Repairs SSA form, and removes the `Phi`s of the copies that are not loops any more.
    pub(super) fn finish(self, graph: &mut Graph) {
        let mut pairs: Vec<(Node, Node)> = self.copies.iter().flat_map(Copies::pairs).copied().collect();
        pairs.retain(|&(original, copy)| graph.contains(original) && graph.contains(copy));
        graph.repair_ssa_of_copies(&pairs);
        for copy in 0..self.copies.len() {
            remove_trivial_phis(graph, self.image(copy, self.heads[0]));
        }
    }
}

pub(super) fn remove_trivial_phis(graph: &mut Graph, block: Node) {
    for phi in graph.phis(block).collect::<SmallVec<[Node; 8]>>() {
        if let Some(value) = graph.trivial_phi_value(phi) {
            graph.replace(phi, value);
        }
    }
}
