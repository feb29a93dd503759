//! Inlining, in three passes that differ in which calls they choose.

mod always;
mod reached;
mod single;
mod small;
mod splice;

use firth_irgraph::{Declarations, Graph, Node, Op, Opcode};

pub(crate) use self::always::InlineAlways;
pub(crate) use self::single::InlineSingleCalls;
pub(crate) use self::small::Inline;

/// Nothing more is inlined by choice into a function of so many nodes.
const MAX_CALLER_NODES: usize = 30_000;
/// A larger frame would weigh on every call of the caller, and on recursion most.
const MAX_STACK_BYTES: u64 = 256;

fn calls(graph: &Graph) -> Vec<Node> {
    graph.nodes_of([Opcode::Call]).collect()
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

/// Removes the addresses of the functions that have been inlined, which nothing uses any more.
fn sweep_addresses(graph: &mut Graph) {
    let unused: Vec<Node> =
        graph.nodes_of([Opcode::SymConst]).filter(|&node| !graph.has_users(node)).collect();
    graph.kill_all(&unused);
}
