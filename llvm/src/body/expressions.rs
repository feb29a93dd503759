//! Arithmetic, comparisons and casts.

use firth_irgraph::{Mode, Node, Op, Sign};

use super::control::Expectation;
use super::subscripts::Unwrapped;
use super::values::Value;
use super::{Body, is_vector};
use crate::syntax::operators::Predicate;
use crate::syntax::{Result, Token};
use crate::tables::keywords::Flag;

impl Body<'_> {
    pub(super) fn binary(&mut self, operator: Token, op: Op) -> Result<Node> {
        let flag = self.p.flags();
        let (ty, mode) = self.p.value_type()?;
        self.p.check_operand(operator, mode)?;
        let first = self.named_operand(ty, mode)?;
        self.p.comma()?;
        let second = self.named_operand(ty, mode)?;
        self.notes()?;
        if flag == Some(Flag::NoSignedWrap) && matches!(op, Op::Add | Op::Sub | Op::Mul) {
            self.note_unwrapped(mode, Unwrapped::Arithmetic(op.clone(), [first, second]));
        }
        let (left, right) = (first.node, second.node);
        if op.opcode().is_floating() {
            let (left, right) = (self.flushed(left), self.flushed(right));
            return Ok(self.b.binary(op, left, right));
        }
        if flag == Some(Flag::Exact)
            && let Op::Div(sign) = op
            && let Some(quotient) = self.exact_quotient(sign, left, right)
        {
            return Ok(quotient);
        }
        Ok(self.b.effect_value(op, mode, &[left, right]))
    }

    /// A division by a positive constant that leaves no remainder, as that of two addresses' difference does: a
    /// shift for the divisor's factors of two, and a product with the inverse of the rest.
    fn exact_quotient(&mut self, sign: Sign, dividend: Node, divisor: Node) -> Option<Node> {
        let mode = self.b.mode(divisor);
        if mode.bits()? > 64 {
            return None;
        }
        let divisor = self.b.as_i64(divisor).filter(|&divisor| divisor > 0)?;
        let twos = divisor.trailing_zeros();
        let amount = self.b.int(mode, twos.into());
        let inverse = self.b.int(mode, modular_inverse(divisor >> twos));
        let shift = if sign == Sign::Signed { Op::AShr } else { Op::LShr };
        let shifted = self.b.binary(shift, dividend, amount);
        Some(self.b.mul(shifted, inverse))
    }

    pub(super) fn negation(&mut self, operator: Token) -> Result<Node> {
        self.p.flags();
        let operand = self.typed_operand()?;
        self.p.check_operand(operator, self.b.mode(operand))?;
        self.notes()?;
        Ok(self.b.unary(Op::FNeg, operand))
    }

    pub(super) fn freeze(&mut self) -> Result<Node> {
        let operand = self.typed_operand()?;
        self.notes()?;
        Ok(self.b.unary(Op::Freeze, operand))
    }

    pub(super) fn comparison(&mut self, operator: Token) -> Result<Node> {
        self.p.flags();
        let predicate = self.p.predicate(operator)?;
        let (ty, mode) = self.p.value_type()?;
        self.p.check_operand(operator, mode)?;
        let expectation = self.next_expectation();
        let left = self.operand(ty, mode)?;
        self.p.comma()?;
        let right = self.operand(ty, mode)?;
        self.notes()?;
        let relation = match predicate {
            Predicate::Relation(relation) => relation,
            Predicate::Always(truth) => return Ok(self.b.uniform(mode.with_lane(Mode::I1), truth.into())),
        };
        // An expected operand gives the comparison an expected result.
        if let (Some(expected), Some(right), Some(result)) =
            (expectation, self.b.as_const(right), self.result)
            && let Some(value) =
                firth_irgraph::evaluate(&Op::Cmp(relation), Mode::I1, &[&expected.value, right])
        {
            self.expectations.insert(result, Expectation { value, ..expected });
        }
        let (left, right) = (self.flushed(left), self.flushed(right));
        Ok(self.b.compare(relation, left, right))
    }

    pub(super) fn select(&mut self) -> Result<Node> {
        self.p.flags();
        let condition = self.operand_that("i1", |mode| mode.lane() == Mode::I1)?;
        self.p.comma()?;
        let lanes = self.b.mode(condition);
        let fits = |mode: Mode| lanes == Mode::I1 || mode.with_lane(Mode::I1) == lanes;
        let if_true = self.operand_that("as many lanes as the condition has", fits)?;
        self.p.comma()?;
        let if_false = self.operand_in(self.b.mode(if_true))?;
        self.notes()?;
        Ok(self.b.mux(condition, if_true, if_false))
    }

    pub(super) fn cast(&mut self, operator: Token) -> Result<Option<Node>> {
        self.p.flags();
        let (ty, from) = self.p.value_type()?;
        let promoted = self.take_promoted();
        let operand = if promoted.is_some() { None } else { Some(self.named_operand(ty, from)?) };
        self.p.expect_word("to")?;
        let (_, to) = self.p.value_type()?;
        let steps = self.p.cast_steps(operator, from, to)?;
        self.notes()?;
        // With typed pointers, a lifetime marker takes a promoted slot through a cast, which stands for the slot too.
        if let (Some(promoted), Some(result)) = (promoted, self.result) {
            self.values[result] = Value::Promoted(promoted);
        }
        let Some(operand) = operand else { return Ok(None) };
        if steps[..] == [(Op::SExt, Mode::I64)] {
            self.note_unwrapped(from, Unwrapped::Extension(operand));
        }
        let mut value = operand.node;
        for (op, mode) in steps {
            if op == Op::FConv {
                value = self.flushed(value);
            }
            value = self.convert(op, mode, value);
        }
        Ok(Some(value))
    }

    /// Conversions to and from addresses take no vectors, so they are made for each lane.
    fn convert(&mut self, op: Op, mode: Mode, value: Node) -> Node {
        if !(is_vector(mode) && matches!(op, Op::PtrToInt | Op::IntToPtr)) {
            return self.b.floating(op, mode, &[value]);
        }
        let mut lanes = self.b.lanes(value);
        for lane in &mut lanes {
            *lane = self.b.floating(op.clone(), mode.lane(), &[*lane]);
        }
        self.b.compose(mode, &lanes)
    }
}

/// The number whose product with an odd one wraps to 1.
fn modular_inverse(odd: i64) -> i64 {
    // An odd number is its own inverse in 3 bits, and each step of Newton's method doubles them.
    const STEPS_TO_64_BITS: u32 = 5;
    let mut inverse = odd;
    for _ in 0..STEPS_TO_64_BITS {
        inverse = inverse.wrapping_mul(2i64.wrapping_sub(odd.wrapping_mul(inverse)));
    }
    inverse
}
