//! Passes on calls in tail position, after which a function has nothing left to do.
//!
//! Those are found backwards from the `Return`s. Front ends give a function one `Return`, so the search also goes
//! through blocks that hold only `Phi`s and are entered by jumps:
//!
//! ```text
//! then:  %m1, %a = Call @f      In tail position: its memory and its result go only to the Phis.
//!        Jmp
//! join:  %m = Phi %m1, ...
//!        %r = Phi %a, ...
//!        Return %m, %r
//! ```

mod mark;
mod recursion;

use firth_analysis::Aliases;
use firth_irgraph::{CallRules, Graph, Node, Op, Output, Region};

pub(crate) use self::mark::MarkTailCalls;
pub(crate) use self::recursion::TailRecursion;
use crate::PassContext;
use crate::toolkit::attributes::attributes_of;
use crate::toolkit::branches::{is_phi_of, remove_edge, returns};

/// A call whose memory the function returns.
#[derive(Clone, Copy)]
struct LastCall {
    call: Node,
    /// The `Return` or `Jmp` that ends its block.
    exit: Node,
    /// What the function then returns, as it is known in the call's block.
    returned: Option<Node>,
}

/// The end of a block after which the function only returns.
struct WayOut {
    /// The block's `Return` or `Jmp`.
    exit: Node,
    memory: Node,
    returned: Option<Node>,
}

impl LastCall {
    /// Every last call that the source allows to be a tail call.
    fn all(graph: &Graph) -> Vec<Self> {
        let mut pending: Vec<WayOut> = returns(graph)
            .map(|exit| WayOut {
                exit,
                memory: graph.memory_input(exit),
                returned: returned_value(graph, exit),
            })
            .collect();
        let mut found = Vec::new();
        while let Some(WayOut { exit, memory, returned }) = pending.pop() {
            let block = graph.block_of(exit);
            let source = graph.skip_proj(memory);
            if let Op::Call(site) = graph.op(source) {
                let is_last = graph.block_of(source) == block && graph.only_user(memory).is_some();
                if is_last && !site.returns_twice && !site.rules.contains(CallRules::NO_TAIL) {
                    found.push(Self { call: source, exit, returned });
                }
                continue;
            }
            let only_merges = is_phi_of(graph, memory, block)
                && returned.is_none_or(|returned| is_phi_of(graph, returned, block))
                && graph.body(block).next().is_none();
            if !only_merges {
                continue;
            }
            for (position, &edge) in graph.inputs(block).iter().enumerate() {
                if *graph.op(edge) == Op::Jmp {
                    let returned = returned.map(|phi| graph.input(phi, position));
                    pending.push(WayOut { exit: edge, memory: graph.input(memory, position), returned });
                }
            }
        }
        found
    }

    /// The call's result, if anything uses it.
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

/// The position of the result among a `Return`'s inputs, after its memory.
const RESULT: usize = 1;

fn returned_value(graph: &Graph, exit: Node) -> Option<Node> {
    graph.inputs(exit).get(RESULT).copied()
}

/// Whether the function may give up its frame before its last call: the source allows that, no callee can reach the
/// frame, and none can come back to it by `longjmp`.
fn may_give_up_frame(graph: &Graph, context: &PassContext) -> bool {
    let declarations = context.declarations();
    let parameters = &declarations.signature(graph.function()).parameters;
    if attributes_of(declarations, graph).no_tail_calls || parameters.iter().any(|it| it.by_value.is_some()) {
        return false;
    }
    graph.nodes().all(|node| match graph.op(node) {
        Op::Slot(_) => context.analysis::<Aliases>(graph).is_private_slot(node),
        Op::Alloc(storage) => storage.region != Region::Stack,
        Op::Call(site) => !site.returns_twice,
        Op::FrameAddress | Op::VaStart => false,
        _ => true,
    })
}
