//! Moving a load or store with which both arms of a branch begin up before the branch.

use firth_irgraph::{Graph, Mode, Node, Op, Output};
use smallvec::SmallVec;

use crate::PassContext;
use crate::toolkit::branches::{CondBranch, entry};

pub(super) fn hoist(graph: &mut Graph, block: Node, context: &mut PassContext, max_users: usize) {
    let Some(branch) = CondBranch::ending(graph, block) else { return };
    let arms = [true, false].map(|truth| entry(graph, branch.edge(truth)).user);
    if arms.iter().any(|&arm| graph.inputs(arm).len() != 1) {
        return;
    }
    let mut memory = first_memory(graph, arms[0]);
    while let Some([kept, twin]) = memory.and_then(|memory| equal_accesses(graph, memory, arms, max_users))
        && context.permit("hoisted operations")
    {
        graph.set_block(kept, Some(block));
        for (output, proj) in graph.projs(twin).collect::<SmallVec<[_; 2]>>() {
            let shared = graph.proj(kept, output, graph.mode(proj));
            graph.replace(proj, shared);
        }
        graph.kill(twin);
        memory = graph.find_proj(kept, Output::Memory);
    }
}

/// The memory from before the block that one of its operations takes.
fn first_memory(graph: &Graph, block: Node) -> Option<Node> {
    let mut first_inputs = graph.body(block).filter_map(|node| graph.inputs(node).first().copied());
    first_inputs.find(|&input| {
        graph.mode(input) == Mode::Memory && graph.block(input).is_some_and(|home| home != block)
    })
}

/// Equal accesses that take this memory, one in each arm. Having the same inputs, they need nothing from there.
fn equal_accesses(graph: &Graph, memory: Node, arms: [Node; 2], max_users: usize) -> Option<[Node; 2]> {
    let users_in =
        |arm| graph.users(memory).take(max_users).filter(move |&user| graph.block(user) == Some(arm));
    for first in users_in(arms[0]).filter(|&node| may_be_hoisted(graph, node, memory)) {
        let is_twin = |&second: &Node| {
            graph.op(second) == graph.op(first) && graph.inputs(second) == graph.inputs(first)
        };
        if let Some(second) = users_in(arms[1]).find(is_twin)
            && !graph.has_exception_edge(second)
        {
            return Some([first, second]);
        }
    }
    None
}

fn may_be_hoisted(graph: &Graph, node: Node, memory: Node) -> bool {
    let keeps_order = match graph.op(node) {
        Op::Load(access) => access.is_plain(),
        // Any reader of the memory other than the two stores would not be sure to come first.
        Op::Store(_) => graph.users(memory).nth(2).is_none(),
        _ => false,
    };
    keeps_order && !graph.has_exception_edge(node)
}
