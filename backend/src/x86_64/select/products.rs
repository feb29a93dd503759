//! Multiplication and division. The forms that yield two results have them in `rax` and `rdx`.

use firth_irgraph::{Node, Op as NodeOp, Sign};

use super::Selector;
use super::output::add_uses;
use crate::machine::{Class, Effect};
use crate::select::{Division, Operands, read_from, written_to};
use crate::x86_64::code::Code;
use crate::x86_64::inst::{Address, Inst, Op, Operand, Reg, Size};

impl Selector<'_> {
    pub(super) fn select_mul(&mut self, node: Node) {
        let size = self.size(node);
        if size == Size::Quad {
            if self.leave_to_partner(node, |op| matches!(op, NodeOp::MulHigh(_))) {
                return;
            }
            if let Some(&high) = self.partners.get(&node) {
                return self.multiply_nodes(Some(node), high);
            }
        }
        let [left, right] = self.best_order(self.graph.operands(node), size.bits());
        let result = self.destination(node);
        match self.immediate(right) {
            Some(factor @ (3 | 5 | 9)) => {
                let value = self.reg(left);
                self.emit(Inst::new(
                    Op::Lea,
                    size,
                    result,
                    Address::at(value, 0).indexed(value, factor.ilog2() as u8),
                ));
                self.prefer_in_place(0);
            }
            Some(factor) => {
                let source = self.reg_or_memory(left, size.bits());
                self.emit(Inst::new(Op::ImulBy, size, result, source).with_third(factor as i32));
                self.prefer_in_place(0);
            }
            None => {
                let first = self.reg(left);
                let source = self.reg_or_memory(right, size.bits());
                self.compute_into(result, Op::Imul, size, first, source);
            }
        }
    }

    pub(super) fn select_mul_high(&mut self, node: Node, sign: Sign) {
        if self.size(node) == Size::Long {
            let product = self.full_product(node, sign);
            let result = self.destination(node);
            self.compute_into(result, Op::Shr, Size::Quad, product, 32);
        } else if !self.leave_to_partner(node, |op| *op == NodeOp::Mul) {
            self.multiply_nodes(self.partners.get(&node).copied(), node);
        }
    }

    /// All 64 bits of the product of two 32-bit operands, which takes no fixed register.
    pub(super) fn full_product(&mut self, node: Node, sign: Sign) -> Reg {
        let [left, right] = self.graph.operands(node);
        let first = self.extended(left, sign, Size::Quad);
        match self.immediate(right).filter(|&factor| factor >= 0 || sign == Sign::Signed) {
            Some(factor) => self.emit_word(|product| {
                Inst::new(Op::ImulBy, Size::Quad, product, first).with_third(factor as i32)
            }),
            None => {
                let second = self.extended(right, sign, Size::Quad);
                self.compute(Op::Imul, Size::Quad, first, second)
            }
        }
    }

    /// Computes the upper half of a product, and the lower if there is a node for that.
    fn multiply_nodes(&mut self, low: Option<Node>, high: Node) {
        let NodeOp::MulHigh(sign) = *self.graph.op(high) else { unreachable!("it is the upper half") };
        let factors = self.graph.operands(high).map(|factor| self.reg(factor));
        let low = low.map(|low| self.destination(low));
        let high = self.destination(high);
        self.multiply_wide(sign, factors, low, high);
    }

    pub(super) fn multiply_wide(&mut self, sign: Sign, [left, right]: [Reg; 2], low: Option<Reg>, high: Reg) {
        let inst = Inst::taking(Op::MulWide(sign), right);
        self.emit_on_accumulator(vec![inst], left, [low, Some(high)]);
    }

    pub(super) fn select_division(&mut self, node: Node, sign: Sign) {
        let Some(division) = self.division(node, sign) else { return };
        let Division { sign, dividend, divisor, quotient, remainder } = division;
        if self.bits(dividend) > 64 {
            return self.divide_by_routine(&division);
        }
        let size = self.size(dividend);
        let dividend = self.reg(dividend);
        let divisor = self.reg(divisor);
        let upper_half = match sign {
            Sign::Signed => Inst { size, ..Inst::bare(Op::SignFill) },
            Sign::Unsigned => Inst::new(Op::Zero, Size::Long, Reg::RDX, Operand::None),
        };
        let results = [quotient, remainder].map(|result| result.map(|result| self.destination(result)));
        self.emit_on_accumulator(
            vec![upper_half, Inst { size, ..Inst::taking(Op::Div(sign), divisor) }],
            dividend,
            results,
        );
    }

    /// Adds instructions that take an operand in `rax`, and leave their results there and in `rdx`.
    fn emit_on_accumulator(&mut self, body: Vec<Inst>, operand: Reg, results: [Option<Reg>; 2]) {
        let mut operands = Operands::new();
        body.iter().for_each(|&inst| add_uses(inst, &mut operands));
        operands.push(read_from(operand, Reg::RAX));
        for (result, physical) in results.into_iter().zip([Reg::RAX, Reg::RDX]) {
            let result = result.unwrap_or_else(|| self.new_reg(Class::Integer));
            operands.push(written_to(result, physical));
        }
        self.emit_code(Code::Sequence(body), &operands, Effect::None, Reg::RAX.as_set() | Reg::RDX.as_set());
    }

    fn divide_by_routine(&mut self, division: &Division) {
        let names = match division.sign {
            Sign::Signed => ["__divti3", "__modti3"],
            Sign::Unsigned => ["__udivti3", "__umodti3"],
        };
        for (name, result) in names.into_iter().zip([division.quotient, division.remainder]) {
            if let Some(result) = result {
                self.call_routine_on_nodes(name, &[division.dividend, division.divisor], Some(result));
            }
        }
    }
}
