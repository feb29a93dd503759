//! The order in which a graph's nodes are printed.
//!
//! Blocks stand in reverse postorder, then the unreachable ones, then the end block. In a block each node
//! follows its inputs, and a node without a block stands before its first user. Ties go by node number, never
//! by handle or by the order of out-edges. Nothing here assumes that the graph verifies.

use rustc_hash::FxHashSet;

use crate::form::model::inline_operand;
use crate::{Expect, Graph, Mode, Node, NodeSet, Op, Opcode, Output};

pub(super) struct Listing<'g> {
    graph: &'g Graph,
    /// The constants that their users spell out.
    inline: NodeSet,
    listed: NodeSet,
    pending: Vec<(Node, usize)>,
    /// A node for each line: a block for a heading, and no `Proj` that stands beside its tuple.
    pub lines: Vec<Node>,
    /// How many of the lines belong to blocks. The rest are inline constants and unused nodes.
    pub in_blocks: usize,
}

fn by_number(graph: &Graph, nodes: impl Iterator<Item = Node>) -> Vec<Node> {
    let mut nodes: Vec<Node> = nodes.collect();
    nodes.sort_unstable_by_key(|&node| graph.number(node));
    nodes
}

impl<'g> Listing<'g> {
    pub fn new(graph: &'g Graph) -> Self {
        let (inline, listed) = (NodeSet::new(graph), NodeSet::new(graph));
        let mut listing =
            Self { graph, inline, listed, pending: Vec::new(), lines: Vec::new(), in_blocks: 0 };
        let nodes = by_number(graph, graph.nodes());
        let mut values = FxHashSet::default();
        for &node in &nodes {
            if inline_operand(graph.op(node), graph.mode(node)) && values.insert(graph.op(node)) {
                listing.inline.insert(node);
            }
        }
        for block in listing.blocks(&nodes) {
            listing.list_block(block);
        }
        listing.in_blocks = listing.lines.len();
        for node in nodes {
            listing.list(node, None);
        }
        listing
    }

    pub fn is_inline(&self, node: Node) -> bool {
        self.inline.contains(node)
    }

    /// The node on whose line this one stands: a `Proj`'s tuple, or else itself.
    pub fn line_of(&self, node: Node) -> Node {
        let graph = self.graph;
        match (graph.opcode(node), graph.inputs(node)) {
            (Opcode::Proj, &[tuple])
                if graph.opcode(tuple).shape().mode == Expect::Tuple
                    && graph.block(tuple) == graph.block(node) =>
            {
                tuple
            }
            _ => node,
        }
    }

    /// The `Proj`s that stand on the node's line.
    pub fn results(&self, node: Node) -> Vec<(Output, Node)> {
        let mut results: Vec<_> = self.graph.projs(node).collect();
        results.retain(|&(_, proj)| proj != node && self.line_of(proj) == node);
        results.sort_unstable_by_key(|&(output, proj)| (output, self.graph.number(proj)));
        results
    }

    /// Each block that a block's exits enter, with the position at which they do.
    pub fn entries(&self, block: Node) -> Vec<(Node, usize)> {
        let graph = self.graph;
        let mut entries = Vec::new();
        for exit in graph.exits(block) {
            let output = if let Op::Proj(output) = *graph.op(exit) { Some(output) } else { None };
            let into_blocks = graph.uses(exit).filter(|entry| graph.opcode(entry.user) == Opcode::Block);
            entries.extend(into_blocks.map(|entry| (output, entry.user, entry.position)));
        }
        entries.sort_unstable_by_key(|&(output, block, position)| (output, graph.number(block), position));
        entries.into_iter().map(|(_, block, position)| (block, position)).collect()
    }

    fn blocks(&self, nodes: &[Node]) -> Vec<Node> {
        let graph = self.graph;
        let is_block = |node: &Node| graph.opcode(*node) == Opcode::Block;
        let first = graph.block(graph.start()).filter(is_block);
        let last = graph.block(graph.end()).filter(|last| is_block(last) && Some(*last) != first);
        let (mut order, mut seen) = (Vec::new(), NodeSet::new(graph));
        for &block in first.iter().chain(&last) {
            seen.insert(block);
        }
        let mut path = Vec::from_iter(first.map(|block| (block, self.entries(block))));
        while let Some((block, successors)) = path.last_mut() {
            match successors.pop() {
                Some((next, _)) if seen.insert(next) => path.push((next, self.entries(next))),
                Some(_) => {}
                None => {
                    order.push(*block);
                    path.pop();
                }
            }
        }
        order.reverse();
        order.extend(nodes.iter().copied().filter(|node| is_block(node) && !seen.contains(*node)));
        order.extend(last);
        order
    }

    fn list_block(&mut self, block: Node) {
        let graph = self.graph;
        self.listed.insert(block);
        self.lines.push(block);
        let leaves = |node| {
            graph.mode(node) == Mode::Control
                || graph.mode(node) == Mode::Tuple
                    && graph.projs(node).any(|(_, proj)| graph.mode(proj) == Mode::Control)
        };
        let body = graph.body(block).filter(|&node| self.line_of(node) == node && !leaves(node));
        for node in [by_number(graph, graph.phis(block)), by_number(graph, body)].concat() {
            self.list(node, Some(block));
        }
        // A `Phi` uses its input at the end of the predecessor.
        for (successor, position) in self.entries(block) {
            for phi in by_number(graph, graph.phis(successor)) {
                if let Some(&input) =
                    graph.inputs(phi).get(position).filter(|&&input| self.stands_in(input, None))
                {
                    self.list(input, Some(block));
                }
            }
        }
        for node in by_number(graph, graph.members(block)) {
            self.list(node, Some(block));
        }
    }

    /// Whether a node belongs among the lines of `block` when one of them uses it.
    fn stands_in(&self, node: Node, block: Option<Node>) -> bool {
        self.graph.block(node).map_or(!self.is_inline(node), |own| Some(own) == block)
    }

    /// Adds the line of a node, after those of the inputs that belong in `block`.
    fn list(&mut self, node: Node, block: Option<Node>) {
        self.visit(node);
        while let Some((node, position)) = self.pending.pop() {
            match self.graph.inputs(node).get(position).filter(|_| self.graph.opcode(node) != Opcode::Phi) {
                Some(&input) => {
                    self.pending.push((node, position + 1));
                    if self.stands_in(input, block) {
                        self.visit(input);
                    }
                }
                None => self.lines.push(node),
            }
        }
    }

    fn visit(&mut self, node: Node) {
        let node = self.line_of(node);
        if self.graph.opcode(node) != Opcode::Block && self.listed.insert(node) {
            self.pending.push((node, 0));
        }
    }
}
