//! The 128-bit operations that do not split into independent words. Each array of two has the low word first.

use firth_irgraph::{Node, Op as NodeOp, Relation, Sign};

use super::Selector;
use super::compare::integer_condition;
use crate::machine::Class;
use crate::select::read_from;
use crate::x86_64::inst::{Condition, Inst, Op, Operand, Reg, Size};

const LOW: usize = 0;
const HIGH: usize = 1;

impl Selector<'_> {
    fn words(&mut self, node: Node) -> [Reg; 2] {
        [LOW, HIGH].map(|word| self.part(node, word))
    }

    fn word_operands(&mut self, node: Node) -> [Operand; 2] {
        [LOW, HIGH].map(|word| match self.part_bits(node, word).map(u64::cast_signed) {
            Some(value) if i32::try_from(value).is_ok() => value.into(),
            _ => self.part(node, word).into(),
        })
    }

    pub(super) fn select_wide(&mut self, node: Node) {
        let first = self.destination(node);
        let results = [first, first.plus(HIGH)];
        match (self.graph.op(node), self.graph.inputs(node)) {
            (NodeOp::Neg, &[operand]) => {
                let zero = self.word_constant(0);
                self.carry_chain([Op::Sub, Op::SubWithBorrow], results, [zero; 2], operand);
            }
            (NodeOp::Add, &[left, right]) => {
                let left = self.words(left);
                self.carry_chain([Op::Add, Op::AddWithCarry], results, left, right);
            }
            (NodeOp::Sub, &[left, right]) => {
                let left = self.words(left);
                self.carry_chain([Op::Sub, Op::SubWithBorrow], results, left, right);
            }
            (NodeOp::Mul, &[left, right]) => self.select_wide_mul(results, left, right),
            (NodeOp::Shl, &[value, amount]) => self.select_wide_shift(Op::Shl, results, value, amount),
            (NodeOp::LShr, &[value, amount]) => self.select_wide_shift(Op::Shr, results, value, amount),
            (NodeOp::AShr, &[value, amount]) => self.select_wide_shift(Op::Sar, results, value, amount),
            (other, _) => unreachable!("{other:?} is split into words"),
        }
    }

    /// Both instructions are updates, since expansion may turn a two-address one into others that lose the carry.
    fn carry_chain(&mut self, ops: [Op; 2], results: [Reg; 2], left: [Reg; 2], right: Node) {
        let right = self.word_operands(right);
        for word in [LOW, HIGH] {
            self.emit_update(Inst::new(ops[word], Size::Quad, results[word], right[word]), left[word]);
        }
    }

    /// A subtraction with borrow leaves no usable zero flag, so only `<` and `>=` can be tested. The other two orders
    /// subtract the other way round.
    pub(super) fn compare_wide(&mut self, relation: Relation, left: Node, right: Node) -> Condition {
        if matches!(relation, Relation::ULE | Relation::UGT | Relation::SLE | Relation::SGT) {
            return self.compare_wide(relation.swapped(), right, left);
        }
        let left = self.words(left);
        let right = self.word_operands(right);
        let difference = self.new_reg(Class::Integer);
        self.emit(Inst::new(Op::Cmp, Size::Quad, left[LOW], right[LOW]));
        self.emit_update(Inst::new(Op::SubWithBorrow, Size::Quad, difference, right[HIGH]), left[HIGH]);
        integer_condition(relation)
    }

    /// The full product of the low words. Each product of a high word and the other low word is added to its upper
    /// half, unless that high word is zero.
    fn select_wide_mul(&mut self, results: [Reg; 2], left: Node, right: Node) {
        let factors = [left, right].map(|factor| self.part(factor, LOW));
        let mut sum = self.new_reg(Class::Integer);
        self.multiply_wide(Sign::Unsigned, factors, Some(results[LOW]), sum);
        for (with_high, other_low) in [(left, factors[1]), (right, factors[0])] {
            if self.part_bits(with_high, HIGH) != Some(0) {
                let high = self.part(with_high, HIGH);
                let cross = self.compute(Op::Imul, Size::Quad, high, other_low);
                sum = self.compute(Op::Add, Size::Quad, sum, cross);
            }
        }
        self.emit_copy(results[HIGH], sum);
    }

    /// Bits leave one word, the source, and enter the other, the sink. The instructions shift by the amount modulo 64.
    /// For a greater amount, the sink gets what the source would have had, and the source is all filling.
    fn select_wide_shift(&mut self, op: Op, results: [Reg; 2], value: Node, amount: Node) {
        let words = self.words(value);
        let amount = self.reg(amount);
        let count = Some(read_from(amount, Reg::RCX));
        let (source, sink, double) =
            if op == Op::Shl { (LOW, HIGH, Op::ShlDouble) } else { (HIGH, LOW, Op::ShrDouble) };

        let filled = self.new_reg(Class::Integer);
        self.emit_update_with(Inst::new(double, Size::Quad, filled, words[source]), words[sink], count);
        let shifted = self.new_reg(Class::Integer);
        self.emit_two_address_with(Inst::new(op, Size::Quad, shifted, Reg::RCX), words[source], count);
        let filling = if op == Op::Sar {
            self.compute(Op::Sar, Size::Quad, words[source], 63)
        } else {
            self.word_constant(0)
        };

        self.emit(Inst::new(Op::Test, Size::Byte, amount, 64));
        let if_greater = Op::Cmov(Condition::NotEqual);
        self.compute_into(results[sink], if_greater, Size::Quad, filled, shifted);
        self.compute_into(results[source], if_greater, Size::Quad, shifted, filling);
    }
}
