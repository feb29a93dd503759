//! Multiplication and division.

use firth_irgraph::{Mode, Node, Op, Sign};

use super::Selector;
use super::output::{read_from_r0_on, written_to};
use crate::arm32::inst::{AluOp, Half, Kind, Reg, ShiftOp, alu, shifted};
use crate::machine::Class;
use crate::select::Division;

/// A product by a constant as one instruction: `x + (x << amount)` or `(x << amount) - x`.
struct ShiftAndAdd {
    op: AluOp,
    amount: u32,
}

impl Selector<'_> {
    /// The registers of the factors, if the node is a product that can be folded and takes a real multiplication.
    pub(super) fn fold_product(&mut self, node: Node) -> Option<[Reg; 2]> {
        let is_foldable = *self.graph.op(node) == Op::Mul
            && self.can_fold(node)
            && !self.partners.contains_key(&node)
            && self.as_shift_and_add(node).is_none();
        if !is_foldable {
            return None;
        }
        Some(self.graph.operands(node).map(|factor| self.reg(factor)))
    }

    /// How to multiply by one more or less than a power of two.
    fn as_shift_and_add(&self, product: Node) -> Option<ShiftAndAdd> {
        let [_left, right] = self.graph.operands(product);
        let factor = self.immediate(right)?;
        let candidates = [(AluOp::Add, factor.wrapping_sub(1)), (AluOp::Rsb, factor.wrapping_add(1))];
        let (op, power) = candidates.into_iter().find(|(_, power)| power.is_power_of_two())?;
        Some(ShiftAndAdd { op, amount: power.ilog2() })
    }

    /// The word and the half of it whose signed value a factor is, so that `smulbb` and its kin can extend it.
    fn as_signed_half(&self, factor: Node) -> Option<(Node, Half)> {
        if let Some(narrow) = self.operand_of(factor, &Op::SExt) {
            return (self.graph.mode(narrow) == Mode::I16).then_some((narrow, Half::Low));
        }
        let word = self.with_exact_constant(factor, &Op::AShr, 16)?;
        Some((word, Half::High))
    }

    pub(super) fn select_mul(&mut self, node: Node) {
        if self.leave_to_partner(node, |op| matches!(op, Op::MulHigh(_))) {
            return;
        }
        if let Some(&high) = self.partners.get(&node) {
            return self.multiply_long(Some(node), high);
        }
        let [left, right] = self.graph.operands(node);
        let rd = self.destination(node);
        let kind = if let Some(ShiftAndAdd { op, amount }) = self.as_shift_and_add(node) {
            let rn = self.reg(left);
            alu(op, rd, rn, shifted(rn, ShiftOp::Lsl, amount))
        } else if let Some((left, left_half)) = self.as_signed_half(left)
            && let Some((right, right_half)) = self.as_signed_half(right)
        {
            Kind::MulHalves {
                halves: (left_half, right_half),
                rd,
                rn: self.reg(left),
                rm: self.reg(right),
                add: None,
            }
        } else {
            Kind::Mul { set_flags: false, rd, rn: self.reg(left), rm: self.reg(right) }
        };
        self.emit(kind);
    }

    pub(super) fn select_mul_high(&mut self, node: Node) {
        if !self.leave_to_partner(node, |op| *op == Op::Mul) {
            self.multiply_long(self.partners.get(&node).copied(), node);
        }
    }

    /// Computes the upper half of a product, and the lower if there is a node for that.
    fn multiply_long(&mut self, low: Option<Node>, high: Node) {
        let Op::MulHigh(sign) = *self.graph.op(high) else { unreachable!("it is the upper half") };
        let [rn, rm] = self.graph.operands(high).map(|factor| self.reg(factor));
        let low = low.map(|low| self.destination(low));
        let high = self.destination(high);
        if low.is_none() && sign == Sign::Signed {
            return self.emit(Kind::MulHigh { rd: high, rn, rm });
        }
        let low = low.unwrap_or_else(|| self.new_reg(Class::Integer));
        self.emit(Kind::MulLong { sign, accumulate: false, low, high, rn, rm });
    }

    /// Adds `term` to a 64-bit `sum` by `umlal` or `smlal`, if it is the full product of two words and can be folded.
    /// Tells whether it was.
    pub(super) fn try_accumulate_long(&mut self, [low, high]: [Reg; 2], sum: Node, term: Node) -> bool {
        let graph = self.graph;
        if *graph.op(term) != Op::Concat || !self.can_fold(term) {
            return false;
        }
        let [lower, upper] = graph.operands(term);
        let Some(sign) = self.sign_of_full_product(lower, upper) else { return false };
        let [rn, rm] = graph.operands(lower).map(|factor| self.reg(factor));
        let old = self.regs(sum);
        self.emit_update(Kind::MulLong { sign, accumulate: true, low, high, rn, rm }, &old);
        true
    }

    /// How the factors of `lower` are extended, if the two words are their full product and can be folded.
    fn sign_of_full_product(&self, lower: Node, upper: Node) -> Option<Sign> {
        let graph = self.graph;
        if *graph.op(lower) != Op::Mul || !self.can_fold(upper) {
            return None;
        }
        if let Op::MulHigh(sign) = *graph.op(upper) {
            return (graph.inputs(lower) == graph.inputs(upper) && self.can_fold(lower)).then_some(sign);
        }
        // The product of two halfwords fits in a word, whose sign then fills the upper one.
        let is_extension = self.with_exact_constant(upper, &Op::AShr, 31) == Some(lower);
        let fits = graph.inputs(lower).iter().all(|&factor| self.as_signed_half(factor).is_some());
        let has_no_other_user = graph.users(lower).nth(2).is_none() && self.is_in_block(lower);
        (is_extension && fits && has_no_other_user).then_some(Sign::Signed)
    }

    pub(super) fn select_division(&mut self, node: Node, sign: Sign) {
        let Some(division) = self.division(node, sign) else { return };
        if self.graph.mode(division.dividend) == Mode::I32 && self.subtarget.cpu.divides() {
            self.divide_in_hardware(&division);
        } else {
            self.divide_by_routine(&division);
        }
    }

    fn divide_in_hardware(&mut self, division: &Division) {
        let dividend = self.reg(division.dividend);
        let divisor = self.reg(division.divisor);
        let quotient = match division.quotient {
            Some(quotient) => self.destination(quotient),
            None => self.new_reg(Class::Integer),
        };
        self.emit(Kind::Div { sign: division.sign, rd: quotient, rn: dividend, rm: divisor });
        if let Some(remainder) = division.remainder {
            let rd = self.destination(remainder);
            self.emit(Kind::MulAdd { subtract: true, rd, rn: quotient, rm: divisor, ra: dividend });
        }
    }

    /// The run-time ABI's routines leave the quotient where the dividend was, and the remainder where the divisor was.
    fn divide_by_routine(&mut self, division: &Division) {
        let mode = self.graph.mode(division.dividend);
        let routine = match (mode, division.sign, division.remainder) {
            (Mode::I64, Sign::Signed, _) => "__aeabi_ldivmod",
            (Mode::I64, Sign::Unsigned, _) => "__aeabi_uldivmod",
            (_, Sign::Signed, None) => "__aeabi_idiv",
            (_, Sign::Signed, Some(_)) => "__aeabi_idivmod",
            (_, Sign::Unsigned, None) => "__aeabi_uidiv",
            (_, Sign::Unsigned, Some(_)) => "__aeabi_uidivmod",
        };
        let dividend = self.regs(division.dividend);
        let divisor = self.regs(division.divisor);
        let after_quotient = Reg::R0.plus(dividend.len());
        let mut operands = read_from_r0_on(dividend.into_iter().chain(divisor));
        for (result, first) in [(division.quotient, Reg::R0), (division.remainder, after_quotient)] {
            let Some(result) = result else { continue };
            for (word, reg) in self.destinations(result).into_iter().enumerate() {
                operands.push(written_to(reg, first.plus(word)));
            }
        }
        self.call_routine(routine, &operands);
    }
}
