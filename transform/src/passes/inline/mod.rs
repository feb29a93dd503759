//! Inlining, in three passes that differ in which calls they choose.

mod always;
mod single;
mod small;
mod splice;

use firth_irgraph::{Declarations, Graph, Node, Op};

pub use self::always::InlineAlways;
pub use self::single::InlineSingleCalls;
pub use self::small::Inline;

/// Nothing more is inlined by choice into a function of so many nodes.
const MAX_CALLER_NODES: usize = 30_000;
/// Slots are not shared, so a larger frame would weigh on every call of the caller, and on recursion most.
const MAX_STACK_BYTES: u64 = 256;

fn calls(graph: &Graph) -> Vec<Node> {
    let mut calls: Vec<Node> = graph.nodes().filter(|&node| matches!(graph.op(node), Op::Call(_))).collect();
    calls.sort_by_key(|&call| graph.number(call));
    calls
}

/// Whether a body can be inlined, and brings few enough slots with it.
fn travels_light(declarations: &Declarations, body: &Graph) -> bool {
    let slot_size = |node| match body.op(node) {
        Op::Slot(storage) => declarations.types().layout(storage.ty).map(|layout| layout.size),
        _ => None,
    };
    splice::can_be_spliced(body)
        && body.body(body.start_block()).filter_map(slot_size).sum::<u64>() <= MAX_STACK_BYTES
}
