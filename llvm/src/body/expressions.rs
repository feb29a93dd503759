//! Arithmetic, comparisons and casts.

use firth_irgraph::{Mode, Node, Op, Relation, Sign};

use super::control::Expectation;
use super::values::Value;
use super::{Body, is_vector};
use crate::syntax::{Result, Token};

impl Body<'_> {
    pub(super) fn binary(&mut self, operator: Token, op: Op) -> Result<Node> {
        let is_exact = self.p.flags().is_some();
        let (ty, mode) = self.p.value_type()?;
        self.p.check_operand(operator, mode)?;
        let left = self.operand(ty, mode)?;
        self.p.comma()?;
        let right = self.operand(ty, mode)?;
        self.notes()?;
        Ok(match op.opcode().is_floating() {
            true => self.b.binary(op, left, right),
            false
                if is_exact
                    && matches!(op, Op::Div(_))
                    && let Some(quotient) = self.exact_quotient(&op, left, right) =>
            {
                quotient
            }
            false => self.b.effect_value(op, mode, &[left, right]),
        })
    }

    /// A division by a positive constant that leaves no remainder, as that of two addresses' difference does: a
    /// shift for the divisor's factors of two, and a product with the inverse of the rest.
    fn exact_quotient(&mut self, op: &Op, dividend: Node, divisor: Node) -> Option<Node> {
        let mode = Some(self.b.mode(divisor)).filter(|mode| mode.bits().is_some_and(|bits| bits <= 64))?;
        let divisor = self.b.as_i64(divisor).filter(|&divisor| divisor > 0)?;
        let (twos, odd) = (divisor.trailing_zeros(), divisor >> divisor.trailing_zeros());
        // An odd number is its own inverse in 3 bits, and each step of Newton's method doubles them.
        let inverse =
            (0..5).fold(odd, |guess, _| guess.wrapping_mul(2i64.wrapping_sub(odd.wrapping_mul(guess))));
        let (amount, inverse) = (self.b.int(mode, twos.into()), self.b.int(mode, inverse));
        let shifted =
            self.b.binary(if *op == Op::Div(Sign::Signed) { Op::AShr } else { Op::LShr }, dividend, amount);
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
        let (expectation, left) = (self.next_expectation(), self.operand(ty, mode)?);
        self.p.comma()?;
        let right = self.operand(ty, mode)?;
        self.notes()?;
        let relation: Relation = match predicate {
            Ok(relation) => relation,
            Err(always) => return Ok(self.b.uniform(mode.with_lane(Mode::I1), always.into())),
        };
        if let (Some(expected), Some(right), Some(result)) =
            (expectation, self.b.as_const(right), self.result)
            && let Some(value) =
                firth_irgraph::evaluate(&Op::Cmp(relation), Mode::I1, &[&expected.value, right])
        {
            self.expectations.insert(result, Expectation { value, ..expected });
        }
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
        let operand = if promoted.is_some() { None } else { Some(self.operand(ty, from)?) };
        self.p.expect_word("to")?;
        let (_, to) = self.p.value_type()?;
        let steps = self.p.cast_steps(operator, from, to)?;
        self.notes()?;
        if let (Some(variable), Some(result)) = (promoted, self.result) {
            self.values[result] = Value::Promoted(variable);
        }
        Ok(operand.map(|operand| {
            steps.into_iter().fold(operand, |value, (op, mode)| self.convert(op, mode, value))
        }))
    }

    /// Conversions to and from addresses take no vectors, so they are made for each lane.
    fn convert(&mut self, op: Op, mode: Mode, value: Node) -> Node {
        if !(is_vector(mode) && matches!(op, Op::PtrToInt | Op::IntToPtr)) {
            return self.b.floating(op, mode, &[value]);
        }
        let mut lanes = self.b.lanes(value);
        lanes.iter_mut().for_each(|lane| *lane = self.b.floating(op.clone(), mode.lane(), &[*lane]));
        self.b.compose(mode, &lanes)
    }
}
