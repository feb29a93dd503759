//! Splitting edges and blocks.
//!
//! A block has no order but its dependences, so there are two ways to split it at a node: move what must come
//! before to a new block, or move what must come after. Both sets are sought under a budget that doubles, and
//! the first to be complete is moved. A split therefore costs only as much as its smaller side, counting the
//! floating nodes through which that side is found. Where the memory chain orders the whole block, it never costs more
//! than the length of that.

use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::{Graph, Node};
use crate::{Mode, Op, Opcode, Output};

/// The halves of a split block. One of them, either, is the block that was split.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Split {
    /// The half with the predecessors and the `Phi`s.
    pub upper: Node,
    /// The `Jmp` from the upper half to the lower.
    pub jump: Node,
    /// The half with the exits.
    pub lower: Node,
}

/// A block with fewer nodes than this is split without a search.
const SHORT_BLOCK: usize = 24;

/// A search, through floating nodes, for the nodes of one block.
struct Search<'a> {
    graph: &'a Graph,
    block: Node,
    budget: usize,
    seen: FxHashSet<Node>,
    found: Vec<Node>,
}

impl Search<'_> {
    fn add(&mut self, nodes: impl IntoIterator<Item = Node>) -> Option<()> {
        for node in nodes {
            self.budget = self.budget.checked_sub(1)?;
            let inside = self.graph.opcode(node).is_floating() || self.graph.block(node) == Some(self.block);
            if inside && self.graph.opcode(node) != Opcode::Phi && self.seen.insert(node) {
                self.found.push(node);
            }
        }
        Some(())
    }

    fn close<I: Iterator<Item = Node>>(mut self, neighbours: impl Fn(Node) -> I) -> Option<Vec<Node>> {
        let mut next = 0;
        while let Some(&node) = self.found.get(next) {
            self.add(neighbours(node))?;
            next += 1;
        }
        // A `Proj` moves with its tuple.
        self.found.retain(|&node| {
            let opcode = self.graph.opcode(node);
            !opcode.is_floating() && opcode != Opcode::Proj
        });
        Some(self.found)
    }

    /// The roots, whatever is tied to the top of the block, and all that they depend on.
    fn upwards(mut self, roots: &[Node]) -> Option<Vec<Node>> {
        let (graph, block) = (self.graph, self.block);
        self.budget = self.budget.checked_sub(graph.inputs(block).len())?;
        self.add(roots.iter().copied().chain(graph.phis(block)))?;
        let mut moved = self.close(|node| graph.inputs(node).iter().copied())?;
        moved.extend(graph.phis(block));
        Some(moved)
    }

    /// The roots, the terminator, and all that depends on them.
    fn downwards(mut self, roots: impl Iterator<Item = Node>) -> Option<Vec<Node>> {
        let graph = self.graph;
        self.add(roots.chain(graph.terminator(self.block)))?;
        self.close(|node| graph.users(node))
    }
}

impl Graph {
    /// Puts a new, empty block on a control edge, and returns it. Panics if the edge enters the end block, or none.
    pub fn split_edge(&mut self, edge: Node) -> Node {
        let entry = self.destination(edge).expect("the edge enters no block");
        assert_ne!(entry.user, self.end_block(), "an edge to the end block cannot be split");
        let block = self.new_block(&[edge]);
        let jump = self.pinned(block, Op::Jmp, Mode::Control, &[]);
        self.set_input(entry.user, entry.position, jump);
        block
    }

    /// Splits a pinned node's block. The node and what depends on it are in the lower half, what it depends on
    /// in the upper, and any other node in either. Panics for a `Phi`, a `Slot`, `Start` and `End`.
    pub fn split_block_before(&mut self, node: Node) -> Split {
        self.split_between(node, None)
    }

    /// Splits a pinned node's block. The node and what it depends on are in the upper half, what depends on it
    /// in the lower, and any other node in either. Panics if the node ends its block.
    pub fn split_block_after(&mut self, node: Node) -> Split {
        let node = self.skip_proj(node);
        let block = self.block_of(node);
        assert_ne!(self.terminator(block), Some(node), "nothing comes after a terminator");
        let is_tuple = self.mode(node) == Mode::Tuple;
        let results: SmallVec<[Node; 4]> =
            if is_tuple { self.users(node).collect() } else { smallvec::smallvec![node] };
        self.split_block(block, &[node], |search| {
            let graph = search.graph;
            search.downwards(results.iter().flat_map(|&result| graph.users(result)))
        })
    }

    pub(super) fn split_between(&mut self, node: Node, needed_above: Option<Node>) -> Split {
        let node = self.skip_proj(node);
        let opcode = self.opcode(node);
        let fixed = matches!(opcode, Opcode::Phi | Opcode::Slot | Opcode::Start | Opcode::End);
        assert!(!fixed && !opcode.is_floating(), "a block cannot be split before {opcode}");
        let above: SmallVec<[Node; 8]> = self.inputs(node).iter().copied().chain(needed_above).collect();
        if let Some(moved) = self.rest_along_memory(node, SHORT_BLOCK) {
            let lower = self.new_block(&[]);
            return self.separate(self.block_of(node), lower, lower, &moved);
        }
        self.split_block(self.block_of(node), &above, |search| {
            search
                .graph
                .rest_along_memory(node, search.budget)
                .or_else(|| search.downwards([node].into_iter()))
        })
    }

    /// The node and those after it, if its block has at most so many nodes and the memory chain alone orders them. That
    /// spares following expressions, which may be long on both sides.
    fn rest_along_memory(&self, node: Node, max_nodes: usize) -> Option<Vec<Node>> {
        let block = self.block_of(node);
        let terminator = self.terminator(block)?;
        if self.body(block).nth(max_nodes).is_some() {
            return None;
        }
        let is_operation = |&it: &Node| {
            let opcode = self.opcode(it);
            let is_ordered = !matches!(opcode, Opcode::Proj | Opcode::Slot | Opcode::Start | Opcode::Phi);
            is_ordered && !opcode.is_floating() && it != terminator && self.block(it) == Some(block)
        };
        let earlier = |it: &Node| {
            let memory = self.inputs(*it).first().filter(|&&memory| self.mode(memory) == Mode::Memory)?;
            Some(self.skip_proj(*memory)).filter(is_operation)
        };
        let above = std::iter::successors(earlier(&node), earlier).count();

        let mut below = Vec::from_iter(Some(node).filter(is_operation));
        let mut next = 0;
        while let Some(&operation) = below.get(next) {
            let memory = if self.mode(operation) == Mode::Memory {
                Some(operation)
            } else {
                self.find_proj(operation, Output::Memory)
            };
            let followers =
                memory.into_iter().flat_map(|memory| self.uses(memory)).filter(|edge| edge.position == 0);
            below.extend(followers.map(|edge| edge.user).filter(is_operation));
            next += 1;
        }
        let is_complete = above + below.len() == self.body(block).filter(is_operation).count();
        below.push(terminator);
        is_complete.then_some(below)
    }

    fn split_block(
        &mut self,
        block: Node,
        above: &[Node],
        find_below: impl Fn(Search<'_>) -> Option<Vec<Node>>,
    ) -> Split {
        let mut budget = 16;
        loop {
            let search =
                || Search { graph: self, block, budget, seen: FxHashSet::default(), found: Vec::new() };
            if let Some(moved) = find_below(search()) {
                let lower = self.new_block(&[]);
                return self.separate(block, lower, lower, &moved);
            }
            // The start block keeps its handle and its `Slot`s.
            if block != self.start_block()
                && let Some(moved) = search().upwards(above)
            {
                let edges = self.inputs(block).to_vec();
                self.set_inputs(block, &[]);
                let upper = self.new_block(&edges);
                return self.separate(upper, block, upper, &moved);
            }
            budget *= 2;
        }
    }

    /// Moves nodes to `new`, which is one of the halves, and joins the halves by a jump.
    fn separate(&mut self, upper: Node, lower: Node, new: Node, moved: &[Node]) -> Split {
        moved.iter().for_each(|&node| self.set_block(node, Some(new)));
        let jump = self.pinned(upper, Op::Jmp, Mode::Control, &[]);
        self.push_input(lower, jump);
        Split { upper, jump, lower }
    }
}
