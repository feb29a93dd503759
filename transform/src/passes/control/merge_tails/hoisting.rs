//! Moving a load or store with which both arms of a branch begin up before the branch.

use firth_irgraph::{Graph, Mode, Node, Op, Output};
use smallvec::SmallVec;

use crate::PassContext;
use crate::toolkit::branches::{Fork, entry};

/// The most users of one memory that are searched for a pair.
const MAX_USERS: usize = 8;

pub(super) fn hoist(graph: &mut Graph, block: Node, context: &mut PassContext) {
    let Some(fork) = Fork::ending(graph, block) else {
        return;
    };
    let arms = [true, false].map(|truth| entry(graph, fork.edge(truth)).user);
    if arms.iter().any(|&arm| graph.inputs(arm).len() != 1) {
        return;
    }
    let taken =
        |node| graph.inputs(node).first().copied().filter(|&memory| graph.mode(memory) == Mode::Memory);
    let is_outside = |&memory: &Node| graph.block(memory).is_some_and(|source| source != arms[0]);
    let mut memory = graph.body(arms[0]).filter_map(taken).find(is_outside);
    while let Some([kept, twin]) = memory.and_then(|memory| pair(graph, memory, arms))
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

/// Equal accesses that take this memory, one in each arm. Having the same inputs, they need nothing from there.
fn pair(graph: &Graph, memory: Node, arms: [Node; 2]) -> Option<[Node; 2]> {
    let users_in =
        |arm| graph.users(memory).take(MAX_USERS).filter(move |&user| graph.block(user) == Some(arm));
    users_in(arms[0]).find_map(|first| {
        let may_rise = match graph.op(first) {
            Op::Load(access) if access.is_plain() => true,
            // Any other reader of the memory would no longer be sure to come first.
            Op::Store(_) => graph.users(memory).nth(2).is_none(),
            _ => false,
        };
        let is_twin = |&second: &Node| {
            graph.op(second) == graph.op(first) && graph.inputs(second) == graph.inputs(first)
        };
        let pair = [first, users_in(arms[1]).find(is_twin)?];
        (may_rise && pair.iter().all(|&node| !graph.has_exception_edge(node))).then_some(pair)
    })
}
