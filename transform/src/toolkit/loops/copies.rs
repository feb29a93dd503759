//! Copies of a loop's iteration, strung together before the loop or within it.

use std::ops::Range;

use firth_irgraph::{Copies, Graph, Mode, Node, Op, Output};
use smallvec::SmallVec;

use super::Loop;

/// The position of the backedge in the copy of a header that has one. A copy is made without the edge that enters it.
const COPIED_BACKEDGE: usize = 0;

/// Copies of a loop, which are not in SSA form until [`finish`](Self::finish).
#[derive(Debug)]
pub(super) struct Iterations {
    /// The header and then its `Phi`s: the nodes that have an input for each edge into the header.
    heads: SmallVec<[Node; 8]>,
    copies: Vec<Copies>,
}

impl Iterations {
    /// Makes copies that are entered from nowhere, and leave for where the loop does.
    pub(super) fn new(graph: &mut Graph, body: &Loop, count: usize) -> Self {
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
        self.get(copy, node).expect("the node is in the loop")
    }

    pub(super) fn get(&self, copy: usize, node: Node) -> Option<Node> {
        self.copies[copy].get(node)
    }

    /// Puts some copies of a loop with one backedge, one after another, on the header's edge at this position.
    ///
    /// A copy's header has one input, its own backedge. Exchanging that with the edge into the original makes the
    /// edge enter the copy, and the copy's backedge lead on to the original.
    pub(super) fn insert_on(&self, graph: &mut Graph, copies: Range<usize>, position: usize) {
        for copy in copies {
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

    /// Lets the edge at this position of the header enter a copy instead, unless the condition holds. Returns the `Cond`.
    pub(super) fn enter_unless(
        &self,
        graph: &mut Graph,
        copy: usize,
        position: usize,
        condition: Node,
    ) -> Node {
        let header = self.heads[0];
        let (cond, [to_original, to_copy]) = branch_on(graph, graph.input(header, position), condition);
        graph.set_input(header, position, to_original);
        graph.push_input(self.image(copy, header), to_copy);
        for &phi in &self.heads[1..] {
            graph.push_input(self.image(copy, phi), graph.input(phi, position));
        }
        cond
    }

    /// Lets the only backedge of a copy that has been entered go to the original header instead.
    pub(super) fn lead_to_original(&self, graph: &mut Graph, copy: usize) {
        for &head in &self.heads {
            graph.push_input(head, graph.input(self.image(copy, head), COPIED_BACKEDGE));
        }
        graph.remove_predecessor(self.image(copy, self.heads[0]), COPIED_BACKEDGE);
    }

    /// The same, but only when the condition holds. Returns the `Cond`.
    pub(super) fn lead_to_original_if(&self, graph: &mut Graph, copy: usize, condition: Node) -> Node {
        let copied_header = self.image(copy, self.heads[0]);
        let (cond, [to_original, to_copy]) =
            branch_on(graph, graph.input(copied_header, COPIED_BACKEDGE), condition);
        graph.set_input(copied_header, COPIED_BACKEDGE, to_copy);
        graph.push_input(self.heads[0], to_original);
        for &phi in &self.heads[1..] {
            graph.push_input(phi, graph.input(self.image(copy, phi), COPIED_BACKEDGE));
        }
        cond
    }

    pub(super) fn repair_ssa(&self, graph: &mut Graph) {
        let mut pairs: Vec<(Node, Node)> = self.copies.iter().flat_map(Copies::pairs).copied().collect();
        pairs.retain(|&(original, copy)| graph.contains(original) && graph.contains(copy));
        graph.repair_ssa_of_copies(&pairs);
    }

    /// Repairs SSA form, and removes the `Phi`s of the copies that are not loops any more.
    pub(super) fn finish(&self, graph: &mut Graph) {
        self.repair_ssa(graph);
        for copy in 0..self.copies.len() {
            remove_trivial_phis(graph, self.image(copy, self.heads[0]));
        }
    }
}

/// Leads an edge into a new block that ends in a `Cond`. Returns that, and its true and its false edge.
fn branch_on(graph: &mut Graph, edge: Node, condition: Node) -> (Node, [Node; 2]) {
    let block = graph.new_block(&[edge]);
    let cond = graph.pinned(block, Op::Cond(None), Mode::Tuple, &[condition]);
    (cond, [Output::True, Output::False].map(|output| graph.new_proj(cond, output, Mode::Control)))
}

pub(super) fn remove_trivial_phis(graph: &mut Graph, block: Node) {
    for phi in graph.phis(block).collect::<SmallVec<[Node; 8]>>() {
        if let Some(value) = graph.trivial_phi_value(phi) {
            graph.replace(phi, value);
        }
    }
}
