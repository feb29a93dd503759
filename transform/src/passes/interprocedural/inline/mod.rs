//! Inlining: one mechanism, and three policies that choose the calls for it.
//!
//! [`mechanism`] replaces one call by its callee's body, or says why it cannot. It never asks whether that pays.
//!
//! | Pass | Inlines | Order |
//! |---|---|---|
//! | [`always`] | What the source demands, at every level | Top-down, so that constants reach the innermost bodies |
//! | [`single`] | A local function with one call, which then goes | Top-down, so that each body is copied once |
//! | [`small`] | A callee that is small for how often the call runs | Bottom-up, so that it is weighed once optimised |
//!
//! The last two are free to refuse, which is called inlining *by choice*. [`may_inline_by_choice`] holds the limits
//! that they share.

mod always;
mod mechanism;
mod single;
mod small;

use firth_irgraph::{Declarations, Graph, Node, Op, Opcode};

pub(crate) use self::always::InlineAlways;
use self::mechanism::Callee;
pub(crate) use self::single::InlineSingleCalls;
pub(crate) use self::small::Inline;

/// Nothing more is inlined by choice into a function of so many nodes, which bounds the time to compile it.
const MAX_CALLER_NODES: usize = 30_000;
/// The most bytes of slots that a callee may bring. A larger frame would weigh on every call of the caller, and on
/// recursion most.
const MAX_STACK_BYTES: u64 = 256;

fn calls(graph: &Graph) -> Vec<Node> {
    graph.nodes_of([Opcode::Call]).collect()
}

/// Whether a body may be inlined by choice, as far as the body alone tells.
///
/// The mechanism can do more. But one that asks for its frame or return address would get its caller's, one that
/// allocates on the stack would cost its caller a frame pointer, and variadic and by-value arguments make a call's
/// size a poor guide to what is saved.
fn may_inline_by_choice(declarations: &Declarations, callee: &Callee) -> bool {
    let signature = declarations.signature(callee.graph.function());
    !callee.asks_for_its_frame
        && !callee.allocates_on_stack
        && signature.variadic_from.is_none()
        && signature.parameters.iter().all(|parameter| parameter.by_value.is_none())
        && slot_bytes(declarations, callee.graph) <= MAX_STACK_BYTES
}

fn slot_bytes(declarations: &Declarations, graph: &Graph) -> u64 {
    let mut bytes = 0u64;
    for node in graph.body(graph.start_block()) {
        if let Op::Slot(storage) = graph.op(node)
            && let Some(layout) = declarations.types().layout(storage.ty)
        {
            bytes = bytes.saturating_add(layout.size);
        }
    }
    bytes
}

/// Removes the addresses that nothing uses, so that none outlives a function that has been inlined and removed.
fn remove_unused_addresses(graph: &mut Graph) {
    let unused: Vec<Node> =
        graph.nodes_of([Opcode::SymConst]).filter(|&node| !graph.has_users(node)).collect();
    graph.kill_all(&unused);
}
