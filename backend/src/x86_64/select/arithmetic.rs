//! Sums, differences and bitwise operations. Those on fewer than 32 bits are done on 32.

use firth_irgraph::{Mode, Node, Op as NodeOp, Sign};

use super::Selector;
use crate::x86_64::inst::{Inst, Op, Operand, Size};

impl Selector<'_> {
    /// A sum of more than two terms is a `lea`. A plain one becomes that too if its result takes a new register.
    pub(super) fn select_sum(&mut self, node: Node) {
        let size = self.size(node);
        let result = self.destination(node);
        let terms = self.terms(node);
        let [base, _] = self.graph.operands(node);
        if terms.operations() > 1 || self.slot_address(base, 0).is_some() {
            let address = self.address_of(terms);
            self.emit(Inst::new(Op::Lea, size, result, address));
            // It could take any register, but a loop's variable should keep its own.
            self.prefer_in_place(0);
            return self.prefer_in_place(1);
        }
        let [left, right] = self.best_order(self.graph.operands(node), size.bits());
        let first = self.reg(left);
        let source = self.addend(right, size);
        self.compute_into(result, Op::Add, size, first, source);
    }

    pub(super) fn select_difference(&mut self, node: Node) {
        let size = self.size(node);
        let [left, right] = self.graph.operands(node);
        let result = self.destination(node);
        let first = self.reg(left);
        let first = self.source_for_copy(first);
        let source = self.addend(right, size);
        self.compute_into(result, Op::Sub, size, first, source);
    }

    /// The bits above a narrow constant do not matter to a sum, and a small negative one is shorter with its sign.
    fn addend(&mut self, node: Node, size: Size) -> Operand {
        match self.graph.as_i64(node) {
            Some(value) if self.bits(node) < 32 => value.into(),
            _ => self.source_operand(node, size),
        }
    }

    pub(super) fn select_bitwise(&mut self, node: Node) {
        let mut size = self.size(node);
        let [left, right] = self.best_order(self.graph.operands(node), size.bits());
        let op = bitwise_op(self.graph.op(node)).expect("the operation is bitwise");
        let result = self.destination(node);
        let mut source = None;
        if op == Op::And
            && let Some(mask) = self.part_bits(right, 0).and_then(|mask| u32::try_from(mask).ok())
        {
            if let Some(kept) = Size::of_bits(mask.trailing_ones() as u16)
                .filter(|_| mask.count_ones() == mask.trailing_ones())
            {
                let operand = self.reg_or_memory(left, kept.bits());
                return self.extend(result, operand, kept.bits(), Sign::Unsigned, size);
            }
            // The upper half is cleared either way.
            size = Size::Long;
            source = Some(i64::from(mask.cast_signed()).into());
        }
        let first = self.reg(left);
        let source = source.unwrap_or_else(|| self.source_operand(right, size));
        self.compute_into(result, op, size, first, source);
    }

    pub(super) fn select_unary(&mut self, node: Node) {
        let [operand] = self.graph.operands(node);
        let (op, source) = match self.graph.op(node) {
            NodeOp::Not if self.graph.mode(node) == Mode::I1 => (Op::Xor, Operand::Immediate(1)),
            NodeOp::Not => (Op::Not, Operand::None),
            NodeOp::Neg => (Op::Neg, Operand::None),
            _ => (Op::ByteSwap, Operand::None),
        };
        let result = self.destination(node);
        let first = self.reg(operand);
        self.compute_into(result, op, self.size(node), first, source);
    }
}

pub(super) fn bitwise_op(op: &NodeOp) -> Option<Op> {
    match op {
        NodeOp::And => Some(Op::And),
        NodeOp::Or => Some(Op::Or),
        NodeOp::Xor => Some(Op::Xor),
        _ => None,
    }
}
