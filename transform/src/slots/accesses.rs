//! Rewriting an operation on a slot as loads and stores of the whole pieces that it touches.
//!
//! Reading part of a piece loads all of it and shifts. Writing part of one loads it, replaces those bits, and stores
//! it again. Every target has the low byte first.

use std::ops::Range;

use firth_irgraph::{Access, Align, Graph, Mode, Node, Op, Output, Scalar, Sign};
use smallvec::{SmallVec, smallvec};

use super::split::{Piece, SlotUse, integer_of};
use crate::toolkit::memory::{ADDRESS, set_memory_input, stored_value};

/// Those bytes of a piece that an operation touches.
pub(super) struct Part<'a> {
    pub(super) piece: &'a Piece,
    /// The piece's new slot.
    pub(super) slot: Node,
    pub(super) bytes: Range<u64>,
}

impl Part<'_> {
    fn is_whole(&self) -> bool {
        self.bytes == self.piece.bytes
    }

    fn mode(&self) -> Mode {
        if self.is_whole() { self.piece.mode } else { integer_of(&self.bytes) }
    }

    /// Which bits of the piece it is.
    fn bits(&self) -> Range<u16> {
        let start = self.piece.bytes.start;
        8 * (self.bytes.start - start) as u16..8 * (self.bytes.end - start) as u16
    }
}

/// Makes the loads and stores that take the place of one operation.
pub(super) struct Rewriter<'a> {
    graph: &'a mut Graph,
    operation: Node,
    /// The memory after the last of them.
    memory: Node,
    index_mode: Mode,
}

impl<'a> Rewriter<'a> {
    pub(super) fn of(graph: &'a mut Graph, operation: Node, index_mode: Mode) -> Self {
        graph.set_current_location(graph.location(operation));
        Self { memory: graph.memory_input(operation), graph, operation, index_mode }
    }

    /// Replaces a load, a store, a copy or a fill, which touches these parts.
    pub(super) fn rewrite(mut self, slot_use: &SlotUse, parts: &[Part]) {
        let operation = self.operation;
        match (self.graph.op(operation), parts) {
            (&Op::Load(access), [part]) => {
                if let Some(old) = self.graph.find_proj(operation, Output::Value(0)) {
                    let new = self.read(part, access.mode);
                    self.graph.replace(old, new);
                }
            }
            (Op::Store(_), [part]) => self.write(part, stored_value(self.graph, operation)),
            (&Op::CopyMemory(access), _) => {
                for part in parts {
                    self.copy(slot_use, part, access.align);
                }
            }
            (Op::FillMemory(_), _) => {
                for part in parts {
                    self.fill(part);
                }
            }
            _ => unreachable!("a load or a store lies within one piece"),
        }
        self.finish();
    }

    /// Puts what has been made in the operation's place in the memory chain.
    pub(super) fn finish(self) {
        set_memory_input(self.graph, self.operation, self.memory);
        self.graph.remove_memory_operation(self.operation);
    }

    pub(super) fn store_unknown(&mut self, slot: Node, mode: Mode) {
        let unknown = self.graph.unknown(mode);
        self.store(slot, Align::BYTE, unknown);
    }

    /// The other side of the copy is another object, so the order of the parts does not matter.
    fn copy(&mut self, slot_use: &SlotUse, part: &Part, align: Align) {
        let [_memory, destination, source] = self.graph.operands(self.operation);
        let slot_is_destination = slot_use.edge.position == ADDRESS;
        let other = if slot_is_destination { source } else { destination };
        let offset = part.bytes.start - slot_use.bytes.start;
        let distance = self.graph.int(self.index_mode, offset as i64);
        let address = self.graph.offset(other, distance);
        if slot_is_destination {
            let value = self.load(address, align.at_offset(offset), part.mode());
            self.write(part, value);
        } else {
            let value = self.read(part, part.mode());
            self.store(address, align.at_offset(offset), value);
        }
    }

    /// A product with `0x0101…` repeats the byte.
    fn fill(&mut self, part: &Part) {
        let [_memory, _destination, byte] = self.graph.operands(self.operation);
        let mode = integer_of(&part.bytes);
        let byte = self.graph.resize(byte, mode, Sign::Unsigned);
        let size = (part.bytes.end - part.bytes.start) as usize;
        let ones = self.graph.constant(Scalar::from_le_bytes(mode, &vec![1; size]));
        let value = self.graph.mul(byte, ones);
        self.write(part, value);
    }

    fn read(&mut self, part: &Part, mode: Mode) -> Node {
        let mut value = self.load(part.slot, Align::BYTE, part.piece.mode);
        if part.bits().start != 0 {
            let whole = integer_of(&part.piece.bytes);
            let bits = self.convert(value, whole);
            let amount = self.graph.int(whole, part.bits().start.into());
            value = self.graph.lshr(bits, amount);
        }
        self.convert(value, mode)
    }

    fn write(&mut self, part: &Part, mut value: Node) {
        if !part.is_whole() {
            value = self.insert_into_piece(part, value);
        }
        let value = self.convert(value, part.piece.mode);
        self.store(part.slot, Align::BYTE, value);
    }

    /// The piece as an integer, with the part's bits replaced by the value.
    fn insert_into_piece(&mut self, part: &Part, value: Node) -> Node {
        let whole = integer_of(&part.piece.bytes);
        let old = self.load(part.slot, Align::BYTE, part.piece.mode);

        let bits_below = self.graph.constant(Scalar::low_mask(whole, part.bits().start));
        let bits_up_to_end = self.graph.constant(Scalar::low_mask(whole, part.bits().end));
        let bits_above = self.graph.unary(Op::Not, bits_up_to_end);
        let other_bits = self.graph.or(bits_below, bits_above);
        let amount = self.graph.int(whole, part.bits().start.into());

        let old = self.convert(old, whole);
        let new = self.convert(value, whole);
        let kept = self.graph.and(old, other_bits);
        let placed = self.graph.shl(new, amount);
        self.graph.or(kept, placed)
    }

    /// The value's low bits as another scalar, filled with zeros if that is wider.
    fn convert(&mut self, mut value: Node, to: Mode) -> Node {
        let from = self.graph.mode(value);
        if from == to {
            return value;
        }
        if !from.is_int() {
            let op = if from == Mode::Ptr { Op::PtrToInt } else { Op::Bitcast };
            value = self.graph.floating(op, self.integer_as_wide_as(from), &[value]);
        }
        value = self.graph.resize(value, self.integer_as_wide_as(to), Sign::Unsigned);
        if !to.is_int() {
            let op = if to == Mode::Ptr { Op::IntToPtr } else { Op::Bitcast };
            value = self.graph.floating(op, to, &[value]);
        }
        value
    }

    fn integer_as_wide_as(&self, mode: Mode) -> Mode {
        mode.bits().map_or(self.index_mode, Mode::Int)
    }

    fn load(&mut self, address: Node, align: Align, mode: Mode) -> Node {
        let load = self.append(Op::Load(Access::new(mode, align)), &[address]);
        self.graph.new_proj(load, Output::Value(0), mode)
    }

    fn store(&mut self, address: Node, align: Align, value: Node) {
        let access = Access::new(self.graph.mode(value), align);
        self.append(Op::Store(access), &[address, value]);
    }

    fn append(&mut self, op: Op, operands: &[Node]) -> Node {
        let mut inputs: SmallVec<[Node; 3]> = smallvec![self.memory];
        inputs.extend_from_slice(operands);
        let access = self.graph.pinned(self.graph.block_of(self.operation), op, Mode::Tuple, &inputs);
        self.memory = self.graph.new_proj(access, Output::Memory, Mode::Memory);
        access
    }
}
