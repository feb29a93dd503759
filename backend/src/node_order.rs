//! The order in which a block's nodes are handed to instruction selection.
//!
//! It is the order in which they were made, as far as their inputs allow. Source order keeps few values live, and
//! the scheduler starts from it. The one exception is the step of a loop's variable, such as `i + 1`. That comes last,
//! when the present value is dead and its register free, so that the two can share it.

use firth_irgraph::{Graph, Mode, Node, NodeSet, Opcode};

/// How many users of a node are searched for the `Phi` that it steps, which keeps the search linear.
const MAX_USERS_SEARCHED: usize = 8;
/// A guess at the nodes in a block, for reserving memory.
const TYPICAL_BLOCK: usize = 32;

/// Orders the blocks of one graph, each once, and keeps its buffers between them.
pub(crate) struct NodeOrder {
    done: NodeSet,
    /// The block's nodes, each with its [`rank`].
    roots: Vec<(u64, Node)>,
    /// The path of the depth-first walk: each node, with the position of the input to visit next.
    stack: Vec<(Node, usize)>,
    order: Vec<Node>,
}

impl NodeOrder {
    pub(crate) fn new(graph: &Graph) -> Self {
        Self {
            done: NodeSet::new(graph),
            roots: Vec::with_capacity(TYPICAL_BLOCK),
            stack: Vec::with_capacity(TYPICAL_BLOCK),
            order: Vec::with_capacity(TYPICAL_BLOCK),
        }
    }

    /// The block's nodes, each after its inputs, without its `Phi`s, `Proj`s and terminator.
    pub(crate) fn of(&mut self, graph: &Graph, block: Node) -> &[Node] {
        let terminator = graph.terminator(block);
        let is_listed = |&node: &Node| Some(node) != terminator && graph.opcode(node) != Opcode::Proj;
        self.roots.clear();
        self.roots.extend(graph.body(block).filter(is_listed).map(|node| (rank(graph, node), node)));
        self.roots.sort_unstable_by_key(|&(rank, _)| rank);
        self.order.clear();
        for index in 0..self.roots.len() {
            let (_, root) = self.roots[index];
            self.visit(graph, block, root);
        }
        &self.order
    }

    /// Lists a node after those of its inputs in the block that are not listed yet.
    fn visit(&mut self, graph: &Graph, block: Node, root: Node) {
        if self.done.insert(root) {
            self.stack.push((root, 0));
        }
        while let Some((node, next)) = self.stack.last_mut() {
            let Some(&input) = graph.inputs(*node).get(*next) else {
                self.order.push(*node);
                self.stack.pop();
                continue;
            };
            *next += 1;
            let input = graph.skip_proj(input);
            let is_computed_here = graph.block(input) == Some(block) && graph.opcode(input) != Opcode::Phi;
            if is_computed_here && self.done.insert(input) {
                self.stack.push((input, 0));
            }
        }
    }
}

/// A key that puts the steps of variables last, and older nodes first otherwise. Of the steps, a `Mux` comes first, as
/// it may choose a counter's present value.
fn rank(graph: &Graph, node: Node) -> u64 {
    let lateness: u64 = match steps_a_variable(graph, node) {
        false => 0,
        true if graph.opcode(node) == Opcode::Mux => 1,
        true => 2,
    };
    lateness << u32::BITS | graph.index(node) as u64
}

/// Whether the node computes a `Phi`'s next value from its present one.
fn steps_a_variable(graph: &Graph, node: Node) -> bool {
    if graph.mode(node) == Mode::Tuple || !graph.opcode(node).is_floating() {
        return false;
    }
    let mut phis = graph.inputs(node).iter().filter(|&&input| graph.opcode(input) == Opcode::Phi);
    phis.any(|&phi| graph.users(node).take(MAX_USERS_SEARCHED).any(|user| user == phi))
}
