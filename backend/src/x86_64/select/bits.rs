//! Shifts, rotations, and operations on the positions of bits.

use firth_irgraph::{Node, Op as NodeOp, Sign};

use super::Selector;
use crate::select::read_from;
use crate::x86_64::inst::{Inst, Op, Operand, Reg, Size};

impl Selector<'_> {
    pub(super) fn select_shift(&mut self, node: Node) {
        let size = self.size(node);
        let [value, amount] = self.graph.operands(node);
        let mut op = match self.graph.op(node) {
            NodeOp::Shl => Op::Shl,
            NodeOp::LShr => Op::Shr,
            NodeOp::AShr => Op::Sar,
            _ => Op::Ror,
        };
        let result = self.destination(node);
        if let Some(amount) = self.part_bits(amount, 0) {
            let amount = (amount % u64::from(size.bits())) as i64;
            // A division by a constant ends so, and both shifts of the product can be one.
            if op == Op::Shr
                && size == Size::Long
                && *self.graph.op(value) == NodeOp::MulHigh(Sign::Unsigned)
                && self.can_fold(value)
            {
                let product = self.full_product(value, Sign::Unsigned);
                return self.compute_into(result, Op::Shr, Size::Quad, product, 32 + amount);
            }
            let first = self.reg(value);
            return self.compute_into(result, op, size, first, amount);
        }

        let mut amount = self.shift_count(amount, size);
        if op == Op::Ror
            && let Some(negated) = self.operand_of(amount, &NodeOp::Neg)
        {
            (op, amount) = (Op::Rol, self.shift_count(negated, size));
        }
        let first = self.reg(value);
        let first = self.source_for_copy(first);
        let count = self.reg(amount);
        self.emit_two_address_with(
            Inst::new(op, size, result, Reg::RCX),
            first,
            Some(read_from(count, Reg::RCX)),
        );
    }

    /// A node that has the same lowest five or six bits as the amount, which are all that a shift reads.
    pub(super) fn shift_count(&self, mut amount: Node, size: Size) -> Node {
        let read_bits = u64::from(size.bits() - 1);
        while !self.is_used(amount) && self.is_in_block(amount) {
            amount = match (self.graph.op(amount), self.graph.inputs(amount)) {
                (NodeOp::And, &[value, mask])
                    if self.part_bits(mask, 0).is_some_and(|mask| mask & read_bits == read_bits) =>
                {
                    value
                }
                (NodeOp::ZExt | NodeOp::SExt | NodeOp::Trunc, &[value])
                    if (8..=64).contains(&self.bits(value)) =>
                {
                    value
                }
                _ => break,
            };
        }
        amount
    }

    /// A scan leaves its destination as it is if the operand is zero, so that starts with the answer for zero.
    pub(super) fn select_count(&mut self, node: Node) {
        let size = self.size(node);
        let width = u64::from(size.bits());
        let [operand] = self.graph.operands(node);
        let result = self.destination(node);
        let source = self.reg(operand);
        let is_leading = *self.graph.op(node) == NodeOp::Clz;
        let for_zero = self.word_constant(if is_leading { 2 * width - 1 } else { width });
        let for_zero = self.source_for_copy(for_zero);
        if is_leading {
            let position = self.compute(Op::BitScanReverse, size, for_zero, source);
            self.compute_into(result, Op::Xor, Size::Long, position, width as i64 - 1);
        } else {
            self.compute_into(result, Op::BitScanForward, size, for_zero, source);
        }
    }

    /// Reverses the bytes, and then exchanges the nibbles, the pairs and the bits within each.
    pub(super) fn select_bit_reverse(&mut self, node: Node) {
        let size = self.size(node);
        let [operand] = self.graph.operands(node);
        let operand = self.reg(operand);
        let mut value = self.compute(Op::ByteSwap, size, operand, Operand::None);
        for (distance, byte) in [(4, 0x0f), (2, 0x33), (1, 0x55)] {
            let mask = self.word_constant(u64::from_ne_bytes([byte; 8]) >> (64 - size.bits()));
            let lower = self.compute(Op::And, size, value, mask);
            let raised = self.compute(Op::Shl, size, lower, distance);
            let lowered = self.compute(Op::Shr, size, value, distance);
            let upper = self.compute(Op::And, size, lowered, mask);
            value = self.compute(Op::Or, size, raised, upper);
        }
        let result = self.destination(node);
        self.emit_copy(result, value);
    }
}
