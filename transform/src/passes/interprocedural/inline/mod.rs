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

use firth_irgraph::{Graph, Node, Opcode};

pub(crate) use self::always::InlineAlways;
pub(crate) use self::policy::Inline;
pub(crate) use self::single::InlineSingleCalls;

fn calls(graph: &Graph) -> Vec<Node> {
    graph.nodes_of([Opcode::Call]).collect()
}

/// Removes the addresses that nothing uses, so that none outlives a function that has been inlined and removed.
fn remove_unused_addresses(graph: &mut Graph) {
    let unused: Vec<Node> =
        graph.nodes_of([Opcode::SymConst]).filter(|&node| !graph.has_users(node)).collect();
    graph.kill_all(&unused);
}
