//! Rewriting an operation on a slot as loads and stores of the whole pieces that it touches.

use std::ops::Range;

use firth_irgraph::{Access, Align, Graph, Mode, Node, Op, Output, Scalar, Sign};

use super::split::{Piece, Touch, int_of};

/// Those bytes of a piece that an operation touches.
pub(super) struct Part<'a> {
    pub(super) piece: &'a Piece,
    pub(super) slot: Node,
    pub(super) bytes: Range<u64>,
}

impl Part<'_> {
    fn mode(&self) -> Mode {
        if self.bytes == self.piece.bytes { self.piece.mode } else { int_of(&self.bytes) }
    }
}

/// The loads and stores that take the place of one operation.
pub(super) struct Chain<'a> {
    graph: &'a mut Graph,
    operation: Node,
    memory: Node,
    index_mode: Mode,
}

impl<'a> Chain<'a> {
    pub(super) fn before(graph: &'a mut Graph, operation: Node, index_mode: Mode) -> Self {
        graph.set_current_location(graph.location(operation));
        Self { memory: graph.input(operation, 0), graph, operation, index_mode }
    }

    pub(super) fn finish(self) {
        self.graph.set_input(self.operation, 0, self.memory);
        self.graph.remove_memory_operation(self.operation);
    }

    fn access(&mut self, op: Op, operands: &[Node]) -> Node {
        let tuple = self.graph.pinned(
            self.graph.block_of(self.operation),
            op,
            Mode::Tuple,
            &[&[self.memory], operands].concat(),
        );
        self.memory = self.graph.new_proj(tuple, Output::Memory, Mode::Memory);
        tuple
    }

    fn load(&mut self, address: Node, align: Align, mode: Mode) -> Node {
        let load = self.access(Op::Load(Access::new(mode, align)), &[address]);
        self.graph.new_proj(load, Output::Value(0), mode)
    }

    fn store(&mut self, address: Node, align: Align, value: Node) {
        self.access(Op::Store(Access::new(self.graph.mode(value), align)), &[address, value]);
    }

    pub(super) fn store_unknown(&mut self, slot: Node, mode: Mode) {
        let unknown = self.graph.unknown(mode);
        self.store(slot, Align::BYTE, unknown);
    }

    /// The value's low bits as another scalar, filled with zeros if that is wider.
    fn convert(&mut self, value: Node, to: Mode) -> Node {
        let (from, index_mode) = (self.graph.mode(value), self.index_mode);
        let as_int = |mode: Mode| mode.bits().map_or(index_mode, Mode::Int);
        let cast = |graph: &mut Graph, value, op, mode| {
            if graph.mode(value) == mode { value } else { graph.floating(op, mode, &[value]) }
        };
        if from == to {
            return value;
        }
        let bits =
            cast(self.graph, value, if from == Mode::Ptr { Op::PtrToInt } else { Op::Bitcast }, as_int(from));
        let bits = self.graph.resize(bits, as_int(to), Sign::Unsigned);
        cast(self.graph, bits, if to == Mode::Ptr { Op::IntToPtr } else { Op::Bitcast }, to)
    }

    fn read(&mut self, part: &Part, mode: Mode) -> Node {
        let mut value = self.load(part.slot, Align::BYTE, part.piece.mode);
        if part.bytes.start != part.piece.bytes.start {
            let whole = int_of(&part.piece.bytes);
            let (bits, amount) = (
                self.convert(value, whole),
                self.graph.int(whole, 8 * (part.bytes.start - part.piece.bytes.start) as i64),
            );
            value = self.graph.lshr(bits, amount);
        }
        self.convert(value, mode)
    }

    fn write(&mut self, part: &Part, mut value: Node) {
        if part.bytes != part.piece.bytes {
            let (whole, old) =
                (int_of(&part.piece.bytes), self.load(part.slot, Align::BYTE, part.piece.mode));
            let [first, end] =
                [part.bytes.start, part.bytes.end].map(|byte| 8 * (byte - part.piece.bytes.start) as u16);
            let [below, up_to_end] =
                [first, end].map(|count| self.graph.constant(Scalar::low_mask(whole, count)));
            let above = self.graph.unary(Op::Not, up_to_end);
            let (others, amount) = (self.graph.or(below, above), self.graph.int(whole, first.into()));
            let (old, new) = (self.convert(old, whole), self.convert(value, whole));
            let (kept, placed) = (self.graph.and(old, others), self.graph.shl(new, amount));
            value = self.graph.or(kept, placed);
        }
        let value = self.convert(value, part.piece.mode);
        self.store(part.slot, Align::BYTE, value);
    }

    pub(super) fn rewrite(mut self, touch: &Touch, parts: &[Part]) {
        let operation = self.operation;
        match *self.graph.op(operation) {
            Op::Load(access) => {
                if let Some(old) = self.graph.find_proj(operation, Output::Value(0)) {
                    let new = self.read(&parts[0], access.mode);
                    self.graph.replace(old, new);
                }
            }
            Op::Store(_) => self.write(&parts[0], self.graph.input(operation, 2)),
            Op::CopyMemory(access) => parts.iter().for_each(|part| self.copy(touch, part, access.align)),
            _ => parts.iter().for_each(|part| self.fill(part)),
        }
        self.finish();
    }

    /// The other side of the copy is another object, so the order of the parts does not matter.
    fn copy(&mut self, touch: &Touch, part: &Part, align: Align) {
        let (offset, is_destination) = (part.bytes.start - touch.bytes.start, touch.edge.position == 1);
        let (other, distance) = (
            self.graph.input(self.operation, 3 - touch.edge.position),
            self.graph.int(self.index_mode, offset as i64),
        );
        let (address, align) = (self.graph.offset(other, distance), align.at_offset(offset));
        if is_destination {
            let value = self.load(address, align, part.mode());
            self.write(part, value);
        } else {
            let value = self.read(part, part.mode());
            self.store(address, align, value);
        }
    }

    fn fill(&mut self, part: &Part) {
        let mode = int_of(&part.bytes);
        let byte = self.graph.resize(self.graph.input(self.operation, 2), mode, Sign::Unsigned);
        let ones = self
            .graph
            .constant(Scalar::from_le_bytes(mode, &vec![1; (part.bytes.end - part.bytes.start) as usize]));
        let value = self.graph.mul(byte, ones);
        self.write(part, value);
    }
}
