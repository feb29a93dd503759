//! Three policies that choose calls for the [inlining mechanism](crate::inlining).
//!
//! | Pass | Inlines | Order |
//! |---|---|---|
//! | [`always`] | What the source demands, at every level | Top-down, so that constants reach the innermost bodies |
//! | [`single`] | A function with one call, which then goes | Top-down, so that each body is copied once |
//! | [`policy`] | A callee that is small for how often the call runs | Bottom-up, so that it is weighed once optimised |

mod always;
mod policy;
mod single;

use std::cmp::Reverse;

use firth_irgraph::{Graph, Node, Opcode};

pub(crate) use self::always::InlineAlways;
pub(crate) use self::policy::Inline;
pub(crate) use self::single::InlineSingleCalls;

/// A block is divided if it has more calls than this that are to be inlined.
const CALLS_IN_A_BLOCK: usize = 32;

fn calls(graph: &Graph) -> Vec<Node> {
    graph.nodes_of([Opcode::Call]).collect()
}

/// Removes the addresses that nothing uses, so that none outlives a function that has been inlined and removed.
fn remove_unused_addresses(graph: &mut Graph) {
    let unused: Vec<Node> =
        graph.nodes_of([Opcode::SymConst]).filter(|&node| !graph.has_users(node)).collect();
    graph.kill_all(&unused);
}

/// Inlining a body with branches splits the call's block, which may take time for all of that. So a block with very many
/// such calls is first cut in halves, then in quarters, and so on.
fn divide_long_blocks(graph: &mut Graph, calls: &[Node]) {
    let mut cuts: Vec<usize> = (CALLS_IN_A_BLOCK..calls.len()).step_by(CALLS_IN_A_BLOCK).collect();
    cuts.retain(|&cut| graph.block(calls[cut - CALLS_IN_A_BLOCK]) == graph.block(calls[cut]));
    cuts.sort_by_key(|cut| Reverse(cut.trailing_zeros()));
    for cut in cuts {
        graph.split_block_before(calls[cut]);
    }
}
