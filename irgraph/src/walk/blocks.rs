//! Walks that follow the control flow from the start block.

use smallvec::SmallVec;

use super::{Search, Step, Successors, Walk, exits_in_order};
use crate::{Graph, Node, NodeSet, Op, Opcode};

/// From a node to the inputs that must be computed before it in any execution of its block.
struct Operands<'a>(&'a Graph);

impl Walk for Operands<'_> {
    type Node = Node;
    type Visited = NodeSet;

    fn none_visited(&self) -> NodeSet {
        NodeSet::new(self.0)
    }

    #[inline]
    fn neighbours(&self, node: Node) -> impl Iterator<Item = Node> {
        let merges = matches!(self.0.op(node), Op::Phi | Op::Block | Op::End);
        if merges { &[] } else { self.0.inputs(node) }.iter().copied()
    }
}

impl Graph {
    /// The reachable blocks in reverse postorder: each before its successors, except along backedges. The end
    /// block is always last.
    pub fn block_order(&self) -> Vec<Node> {
        let end = self.end_block();
        let reached = Successors(self).postorder([self.start_block()]).filter(|&block| block != end);
        let mut blocks: Vec<Node> = [end].into_iter().chain(reached).collect();
        blocks.reverse();
        blocks
    }

    /// The reachable blocks, each followed by its nodes, with the floating nodes that those use.
    ///
    /// Every node comes after its inputs, except for the inputs of a `Phi` or `Block` along a backedge or from
    /// an unreachable block.
    pub fn topological_order(&self) -> Vec<Node> {
        let mut order = Vec::with_capacity(self.node_count());
        let (mut search, mut roots) = (Search::new(Operands(self), []), Vec::new());
        for block in self.block_order() {
            self.push_roots(block, &mut roots);
            search.add_roots(roots.drain(..));
            order.extend(search.by_ref().filter_map(|(node, step)| (step == Step::Leave).then_some(node)));
        }
        order
    }

    /// Each reachable block with its nodes, in an order in which they can run: the `Phi`s first, and the
    /// terminator and its `Proj`s last. Floating nodes are among them only if the graph is placed.
    pub fn block_by_block(&self) -> impl Iterator<Item = (Node, Vec<Node>)> + '_ {
        let mut order = self.topological_order().into_iter().peekable();
        std::iter::from_fn(move || {
            let block = order.next()?;
            let nodes = std::iter::from_fn(|| order.next_if(|&node| self.opcode(node) != Opcode::Block));
            Some((block, nodes.filter(|&node| self.belongs(node)).collect()))
        })
    }

    /// Whether the node's block means anything.
    fn belongs(&self, node: Node) -> bool {
        self.is_placed() || !self.opcode(node).is_floating()
    }

    /// Adds the block, its nodes, and what it hands to the `Phi`s of its successors. Older nodes come first
    /// where nothing else decides.
    fn push_roots(&self, block: Node, roots: &mut Vec<Node>) {
        let terminator = self.terminator(block);
        let members = self.members(block).filter(|&node| self.belongs(node));
        let mut keyed = SmallVec::<[(u8, Node); 32]>::new();
        members.for_each(|node| {
            let is_last = Some(self.skip_proj(node)) == terminator;
            let part = if self.opcode(node) == Opcode::Phi { 0 } else { 1 + u8::from(is_last) };
            keyed.push((part, node));
        });
        keyed.sort_unstable();
        roots.push(block);
        roots.extend(keyed.iter().map(|&(_, node)| node));
        for entry in exits_in_order(self, block).into_iter().filter_map(|exit| self.destination(exit)) {
            let first = roots.len();
            roots.extend(self.phis(entry.user).map(|phi| self.input(phi, entry.position)));
            roots[first..].sort_unstable();
        }
    }
}
