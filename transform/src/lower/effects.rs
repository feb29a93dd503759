//! Replacing an operation on memory by a sequence of others.

use firth_irgraph::{Access, Graph, Mode, Node, Op, Output};
use smallvec::SmallVec;

use super::emit::Emitter;

/// Operations in one block, each of which takes the memory of the one before.
pub(super) struct Chain {
    block: Node,
    pub(super) memory: Node,
}

impl Chain {
    pub(super) fn new(block: Node, memory: Node) -> Self {
        Self { block, memory }
    }

    /// Begins where `node`, whose first input is its memory, does.
    pub(super) fn before(graph: &Graph, node: Node) -> Self {
        let [memory] = graph.operands(node);
        Self::new(graph.block_of(node), memory)
    }

    /// Adds an operation that yields a tuple, given its other inputs.
    fn push(&mut self, graph: &mut Graph, op: Op, operands: &[Node]) -> Node {
        let inputs: SmallVec<[Node; 3]> = [self.memory].iter().chain(operands).copied().collect();
        let tuple = graph.pinned(self.block, op, Mode::Tuple, &inputs);
        self.memory = graph.new_proj(tuple, Output::Memory, Mode::Memory);
        tuple
    }

    /// Adds an operation, and returns its value.
    pub(super) fn value(&mut self, graph: &mut Graph, op: Op, mode: Mode, operands: &[Node]) -> Node {
        let tuple = self.push(graph, op, operands);
        graph.new_proj(tuple, Output::Value(0), mode)
    }

    /// Loads the part of an access that has this mode and lies `offset` bytes after its address.
    pub(super) fn load(
        &mut self,
        e: &mut Emitter,
        whole: Access,
        address: Node,
        offset: u64,
        mode: Mode,
    ) -> Node {
        let address = e.offset_by(address, offset);
        self.value(e.graph, Op::Load(part_of(whole, offset, mode)), mode, &[address])
    }

    /// Stores the part of an access that lies `offset` bytes after its address.
    pub(super) fn store(&mut self, e: &mut Emitter, whole: Access, address: Node, offset: u64, value: Node) {
        let address = e.offset_by(address, offset);
        let part = part_of(whole, offset, e.graph.mode(value));
        self.push(e.graph, Op::Store(part), &[address, value]);
    }

    /// Takes the place of `node`, which has no exception edge.
    pub(super) fn replace(self, graph: &mut Graph, node: Node, value: Option<Node>) {
        if graph.mode(node) == Mode::Memory {
            return graph.replace(node, self.memory);
        }
        for (output, new) in [(Output::Memory, Some(self.memory)), (Output::Value(0), value)] {
            if let (Some(old), Some(new)) = (graph.find_proj(node, output), new) {
                graph.replace(old, new);
            }
        }
        graph.kill(node);
    }
}

fn part_of(mut access: Access, offset: u64, mode: Mode) -> Access {
    access.mode = mode;
    access.align = access.align.at_offset(offset);
    access
}

/// An integer that lies so many bytes into a larger access.
#[derive(Clone, Copy)]
pub(super) struct Piece {
    pub(super) offset: u64,
    pub(super) mode: Mode,
}

/// The fewest pieces that cover exactly `size` bytes, where the size of each is a power of two up to `max_bytes`.
/// Larger ones come first, so each is aligned to its size if the whole is aligned to `max_bytes`.
pub(super) fn pieces(size: u64, max_bytes: u64) -> impl Iterator<Item = Piece> {
    debug_assert!(max_bytes.is_power_of_two());
    let mut offset = 0;
    std::iter::from_fn(move || {
        let bytes = max_bytes.min(1 << (size - offset).checked_ilog2()?);
        let piece = Piece { offset, mode: Mode::Int(8 * bytes as u16) };
        offset += bytes;
        Some(piece)
    })
}
