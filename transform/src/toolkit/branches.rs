//! The questions about blocks and edges, and the small edits of them, that several passes share.

use firth_analysis::Cfg;
use firth_irgraph::{Graph, Node, Op, Opcode, Output, Scalar, Use};

use super::operands::selector;
use crate::PassContext;

/// Whether the start block leaves the function, so that no other block can run.
pub(crate) fn is_straight_line(graph: &Graph) -> bool {
    graph.terminator(graph.start_block()).is_some_and(|exit| graph.opcode(exit).leaves_function())
}

/// As [`Graph::remove_unreachable_blocks`], but without a search if the control-flow graph is at hand and has them all.
pub(crate) fn remove_unreachable_blocks(graph: &mut Graph, context: &PassContext) {
    let cfg = context.analyses().cached::<Cfg>(graph);
    if cfg.is_none_or(|cfg| cfg.len() < graph.nodes_of([Opcode::Block]).count()) {
        graph.remove_unreachable_blocks();
    }
}

/// The `Cond` or `Switch` that ends the block.
pub(crate) fn branch(graph: &Graph, block: Node) -> Option<Node> {
    graph.terminator(block).filter(|&node| matches!(graph.opcode(node), Opcode::Cond | Opcode::Switch))
}

/// The output that a `Cond` or `Switch` takes when its operand has this value.
pub(crate) fn taken_output(branch: &Op, value: &Scalar) -> Output {
    match branch {
        Op::Switch(table) => Output::Target(table.target(value)),
        _ if value.is_zero() => Output::False,
        _ => Output::True,
    }
}

/// The edge that the block's branch takes, if that is on a constant.
pub(crate) fn decided_edge(graph: &Graph, block: Node) -> Option<Node> {
    let branch = branch(graph, block)?;
    let value = graph.as_const(selector(graph, branch))?;
    graph.find_proj(branch, taken_output(graph.op(branch), value))
}

/// Whether the block does nothing but merge values and pass control on.
pub(crate) fn is_empty(graph: &Graph, block: Node) -> bool {
    graph
        .body(block)
        .map(|node| graph.opcode(node))
        .all(|opcode| opcode.is_floating() || opcode.is_terminator())
}

/// Whether the block is empty and has no `Phi` either.
pub(crate) fn is_bare(graph: &Graph, block: Node) -> bool {
    graph.phis(block).next().is_none() && is_empty(graph, block)
}

pub(crate) fn is_phi_of(graph: &Graph, node: Node, block: Node) -> bool {
    graph.opcode(node) == Opcode::Phi && graph.block(node) == Some(block)
}

/// What a node is at the end of one of a block's edges, if it is a `Phi` of that block; otherwise itself.
pub(crate) fn on_edge(graph: &Graph, node: Node, entry: Use) -> Node {
    if is_phi_of(graph, node, entry.user) { graph.input(node, entry.position) } else { node }
}

/// The block in which a pinned node needs an input. A `Phi` needs it at the end of a predecessor.
#[inline]
pub(crate) fn block_of_use(graph: &Graph, edge: Use) -> Node {
    let block = graph.block_of(edge.user);
    if graph.opcode(edge.user) == Opcode::Phi {
        graph.block_of(graph.input(block, edge.position))
    } else {
        block
    }
}

/// Where a control edge enters a block.
pub(crate) fn entry(graph: &Graph, edge: Node) -> Use {
    graph.destination(edge).expect("every control edge enters a block")
}

/// Where a control edge arrives, beyond a bare block that only jumps on.
pub(crate) fn arrival(graph: &Graph, edge: Node) -> Use {
    let first = entry(graph, edge);
    match graph.exits(first.user).next() {
        Some(jump) if graph.opcode(jump) == Opcode::Jmp && is_bare(graph, first.user) => entry(graph, jump),
        _ => first,
    }
}

/// Whether two edges bring the same values to the same block.
pub(crate) fn are_equivalent(graph: &Graph, first: Use, second: Use) -> bool {
    let agrees = |phi| graph.input(phi, first.position) == graph.input(phi, second.position);
    first.user == second.user && graph.phis(first.user).all(agrees)
}

/// A `Cond` with its parts.
#[derive(Clone, Copy)]
pub(crate) struct CondBranch {
    pub(crate) cond: Node,
    pub(crate) condition: Node,
    if_true: Node,
    if_false: Node,
}

impl CondBranch {
    /// The `Cond` that ends the block.
    pub(crate) fn ending(graph: &Graph, block: Node) -> Option<Self> {
        let cond = graph.terminator(block).filter(|&node| graph.opcode(node) == Opcode::Cond)?;
        let if_true = graph.find_proj(cond, Output::True)?;
        let if_false = graph.find_proj(cond, Output::False)?;
        Some(Self { cond, condition: selector(graph, cond), if_true, if_false })
    }

    /// The edge that is taken when the condition has this value.
    pub(crate) fn edge(self, truth: bool) -> Node {
        if truth { self.if_true } else { self.if_false }
    }

    /// The chance that the condition has this value, if the branch says.
    pub(crate) fn chance(self, graph: &Graph, truth: bool) -> Option<f64> {
        let Op::Cond(Some(probability)) = *graph.op(self.cond) else { return None };
        Some(if truth { probability } else { probability.complement() }.fraction())
    }

    /// Whether the branch says that it goes one way with at least this probability.
    pub(crate) fn is_predictable(self, graph: &Graph, threshold: f64) -> bool {
        self.chance(graph, true).is_some_and(|chance| chance.max(1.0 - chance) >= threshold)
    }
}

/// The one value among these, or else a new `Phi` of them.
pub(crate) fn merged(graph: &mut Graph, block: Node, values: &[Node]) -> Node {
    if values.iter().all(|&value| value == values[0]) {
        values[0]
    } else {
        graph.pinned(block, Op::Phi, graph.mode(values[0]), values)
    }
}

/// Takes an edge out of the block that it enters, and kills it.
pub(crate) fn remove_edge(graph: &mut Graph, edge: Node) {
    let target = entry(graph, edge);
    graph.remove_predecessor(target.user, target.position);
    graph.kill(edge);
}

/// A block that runs exactly when the edge is taken: the one that a jump ends, or else a new one.
pub(crate) fn block_on_edge(graph: &mut Graph, edge: Node) -> Node {
    if graph.opcode(edge) == Opcode::Jmp { graph.block_of(edge) } else { graph.split_edge(edge) }
}

/// The `Return`s of the function.
pub(crate) fn returns(graph: &Graph) -> impl Iterator<Item = Node> + '_ {
    graph.inputs(graph.end_block()).iter().copied().filter(|&exit| graph.opcode(exit) == Opcode::Return)
}
