//! Runs of accesses that follow one another in a block, where nothing else sees the memory between them.

use firth_irgraph::{Graph, Node, Op, Output};

/// Whether the node is a plain `Load` or `Store` that is a link of the memory chain and nothing more.
pub(crate) fn is_plain_access(graph: &Graph, node: Node) -> bool {
    matches!(graph.op(node), Op::Load(access) | Op::Store(access) if access.is_plain())
        && *graph.op(graph.input(node, 0)) != Op::NoMem
        && graph.find_proj(node, Output::Memory).is_some()
        && !graph.has_exception_edge(node)
}

/// The runs of at least two plain accesses that are `wanted`, each in its order.
pub(crate) fn access_runs(graph: &Graph, wanted: impl Fn(Node) -> bool) -> Vec<Vec<Node>> {
    let belongs = |node| wanted(node) && is_plain_access(graph, node);
    let next = |&node: &Node| {
        let user = graph.only_user(graph.find_proj(node, Output::Memory)?)?;
        (belongs(user) && graph.block(user) == graph.block(node)).then_some(user)
    };
    let is_first = |&node: &Node| {
        let previous = graph.skip_proj(graph.input(node, 0));
        next(&node).is_some() && !(belongs(previous) && next(&previous).is_some())
    };
    let firsts = graph.nodes().filter(|&node| belongs(node)).filter(is_first);
    firsts.map(|first| std::iter::successors(Some(first), next).collect()).collect()
}
