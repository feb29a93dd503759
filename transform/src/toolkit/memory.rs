//! Names for the parts that the operations on memory have in common.

use firth_irgraph::{Graph, Mode, Node, Op, Opcode, Output};

/// The position among an operation's inputs of the memory that it takes.
const MEMORY: usize = 0;
/// The position of the address of a `Load` or a `Store`, and of the destination of a copy or a fill.
pub(crate) const ADDRESS: usize = 1;
/// The position of the source of a `CopyMemory`.
pub(crate) const COPY_SOURCE: usize = 2;

/// The address of a `Load` or a `Store`.
pub(crate) fn address_of(graph: &Graph, access: Node) -> Node {
    debug_assert!(matches!(graph.op(access), Op::Load(_) | Op::Store(_)));
    graph.input(access, ADDRESS)
}

/// The value that a `Store` writes.
pub(crate) fn stored_value(graph: &Graph, store: Node) -> Node {
    debug_assert!(matches!(graph.op(store), Op::Store(_)));
    let [_memory, _address, value] = graph.operands(store);
    value
}

/// The operation, `Phi` or `Sync` that yields the memory which this operation takes.
pub(crate) fn previous_operation(graph: &Graph, operation: Node) -> Node {
    graph.skip_proj(graph.memory_input(operation))
}

/// The memory that an operation yields, unless that would be a `Proj` and it has none.
pub(crate) fn memory_output(graph: &Graph, operation: Node) -> Option<Node> {
    if graph.mode(operation) == Mode::Tuple {
        graph.find_proj(operation, Output::Memory)
    } else {
        Some(operation)
    }
}

/// Makes an operation take another memory.
pub(crate) fn set_memory_input(graph: &mut Graph, operation: Node, memory: Node) {
    debug_assert_eq!(graph.mode(memory), Mode::Memory);
    graph.set_input(operation, MEMORY, memory);
}

/// Whether memory forks anywhere in the graph, so that the chain to an operation need not hold all that precedes it.
pub(crate) fn has_forks(graph: &Graph) -> bool {
    graph.nodes_of([Opcode::Sync]).next().is_some()
}
