//! Runs of accesses that follow one another in a block, where nothing else sees the memory between them.

use firth_irgraph::{Graph, Node, Op, Opcode, Output};

use super::memory::previous_operation;

/// Whether the node is a plain `Load` or `Store` that is a link of the memory chain and nothing more.
pub(crate) fn is_plain_access(graph: &Graph, node: Node) -> bool {
    matches!(graph.op(node), Op::Load(access) | Op::Store(access) if access.is_plain())
        && *graph.op(graph.memory_input(node)) != Op::NoMem
        && graph.find_proj(node, Output::Memory).is_some()
        && !graph.has_exception_edge(node)
}

/// The runs of at least two plain accesses that are `wanted`, each in its order.
pub(crate) fn access_runs(graph: &Graph, wanted: impl Fn(Node) -> bool) -> Vec<Vec<Node>> {
    let finder = RunFinder { graph, wanted };
    let firsts = graph.nodes_of([Opcode::Load, Opcode::Store]).filter(|&node| finder.begins_run(node));
    firsts.map(|first| std::iter::successors(Some(first), |&node| finder.next(node)).collect()).collect()
}

struct RunFinder<'a, F> {
    graph: &'a Graph,
    wanted: F,
}

impl<F: Fn(Node) -> bool> RunFinder<'_, F> {
    fn may_be_in_run(&self, node: Node) -> bool {
        (self.wanted)(node) && is_plain_access(self.graph, node)
    }

    /// The access that follows this one in its run.
    fn next(&self, access: Node) -> Option<Node> {
        let graph = self.graph;
        let user = graph.only_user(graph.find_proj(access, Output::Memory)?)?;
        (self.may_be_in_run(user) && graph.block(user) == graph.block(access)).then_some(user)
    }

    fn has_next(&self, node: Node) -> bool {
        self.may_be_in_run(node) && self.next(node).is_some()
    }

    fn begins_run(&self, node: Node) -> bool {
        self.has_next(node) && !self.has_next(previous_operation(self.graph, node))
    }
}
