//! Passes on calls after which a function has nothing left to do.
//!
//! Those are found backwards from the `Return`s, through blocks that hold only `Phi`s and are entered by jumps.

mod mark;
mod recursion;

use firth_analysis::Aliases;
use firth_irgraph::{CallRules, Graph, Node, Op, Output, Region};

pub(crate) use self::mark::MarkTailCalls;
pub(crate) use self::recursion::TailRecursion;
use crate::PassContext;
use crate::toolkit::branches::{remove_edge, returns};

/// A call whose memory the function returns.
#[derive(Clone, Copy)]
struct LastCall {
    call: Node,
    /// The `Return` or `Jmp` that ends its block.
    exit: Node,
    /// What the function then returns, as it is known in the call's block.
    returned: Option<Node>,
}

impl LastCall {
    fn all(graph: &Graph) -> Vec<Self> {
        let mut pending: Vec<(Node, Node, Option<Node>)> = returns(graph)
            .map(|exit| (exit, graph.input(exit, 0), graph.inputs(exit).get(1).copied()))
            .collect();
        let mut found = Vec::new();
        while let Some((exit, memory, returned)) = pending.pop() {
            let (block, call) = (graph.block_of(exit), graph.skip_proj(memory));
            let is_merged = |node| *graph.op(node) == Op::Phi && graph.block_of(node) == block;
            if let Op::Call(site) = graph.op(call) {
                let is_last = graph.block_of(call) == block && graph.only_user(memory).is_some();
                found.extend(
                    (is_last && !site.returns_twice && !site.rules.contains(CallRules::NO_TAIL))
                        .then_some(Self { call, exit, returned }),
                );
            } else if is_merged(memory)
                && returned.is_none_or(is_merged)
                && graph.body(block).next().is_none()
            {
                let jumps =
                    graph.inputs(block).iter().enumerate().filter(|(_, edge)| *graph.op(**edge) == Op::Jmp);
                pending.extend(jumps.map(|(position, &jump)| {
                    (jump, graph.input(memory, position), returned.map(|phi| graph.input(phi, position)))
                }));
            }
        }
        found
    }

    fn result(self, graph: &Graph) -> Option<Node> {
        graph.find_proj(self.call, Output::Value(0)).filter(|&result| graph.has_users(result))
    }

    /// Whether the function returns just what the call does, or nothing.
    fn passes_result_on(self, graph: &Graph) -> bool {
        self.returned == self.result(graph) && self.returned.is_none_or(|it| graph.only_user(it).is_some())
    }

    /// Leaves the call's block without an end, and perhaps the blocks after it unreachable.
    fn remove_exit(self, graph: &mut Graph) {
        remove_edge(graph, self.exit);
    }
}

/// Whether no callee can reach the function's frame, or come back to it by `longjmp`.
fn has_private_frame(graph: &Graph, context: &PassContext) -> bool {
    let parameters = &context.declarations().signature(graph.function()).parameters;
    let is_harmless = |node| match graph.op(node) {
        Op::Slot(_) => context.analysis::<Aliases>(graph).is_private_slot(node),
        Op::Alloc(storage) => storage.region != Region::Stack,
        Op::Call(site) => !site.returns_twice,
        Op::FrameAddress | Op::VaStart => false,
        _ => true,
    };
    parameters.iter().all(|parameter| parameter.by_value.is_none()) && graph.nodes().all(is_harmless)
}
