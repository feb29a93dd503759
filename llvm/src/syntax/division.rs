//! Division in a constant, as clang 14 writes it for the distance between two addresses.
//!
//! A constant cannot hold a `Div`, which needs a block, so this multiplies by the divisor's reciprocal. If the
//! reciprocal is rounded up and has twice the bits of the dividend, the upper half of the product is the quotient.

use firth_irgraph::{Constant, Mode, Op, Program, Scalar, Sign, evaluate};

/// The result of a `Div` or `Mod`, if the divisor is a positive number.
pub(super) fn division(
    program: &Program,
    op: &Op,
    dividend: Constant,
    divisor: Constant,
) -> Option<Constant> {
    let number = program.constants().as_scalar(divisor)?;
    let bits = number.mode().bits().filter(|&bits| bits <= Mode::MAX_BITS / 2)?;
    if number.is_negative() || number.is_zero() {
        return None;
    }
    let arithmetic = Arithmetic { program, bits };
    let quotient = match op {
        Op::Div(Sign::Signed) | Op::Mod(Sign::Signed) => {
            let sign_mask = arithmetic.binary(Op::AShr, dividend, arithmetic.int(bits - 1));
            let magnitude = arithmetic.negate_if(sign_mask, dividend);
            arithmetic.negate_if(sign_mask, arithmetic.unsigned_quotient(magnitude, number)?)
        }
        _ => arithmetic.unsigned_quotient(dividend, number)?,
    };
    if matches!(op, Op::Div(_)) {
        return Some(quotient);
    }
    let multiple = arithmetic.binary(Op::Mul, quotient, divisor);
    Some(arithmetic.binary(Op::Sub, dividend, multiple))
}

/// Makes constant expressions on integers of one width.
struct Arithmetic<'a> {
    program: &'a Program,
    bits: u16,
}

impl Arithmetic<'_> {
    fn int(&self, value: u16) -> Constant {
        self.program.const_scalar(Scalar::int(Mode::Int(self.bits), value.into()))
    }

    fn binary(&self, op: Op, left: Constant, right: Constant) -> Constant {
        self.program.const_expression(op, self.program.constants().ty(left), &[left, right])
    }

    fn convert(&self, op: Op, bits: u16, value: Constant) -> Constant {
        self.program.const_expression(op, self.program.types().int(bits), &[value])
    }

    /// The value if the mask is zero, and its negation if the mask is all ones.
    fn negate_if(&self, mask: Constant, value: Constant) -> Constant {
        self.binary(Op::Sub, self.binary(Op::Xor, value, mask), mask)
    }

    fn unsigned_quotient(&self, dividend: Constant, divisor: &Scalar) -> Option<Constant> {
        if let Some(log) = divisor.exact_log2() {
            return Some(self.binary(Op::LShr, dividend, self.int(log)));
        }
        let wide = Mode::Int(2 * self.bits);
        let divisor = evaluate(&Op::ZExt, wide, &[divisor])?;
        let rounded_down = evaluate(&Op::Div(Sign::Unsigned), wide, &[&Scalar::int(wide, -1), &divisor])?;
        let reciprocal = evaluate(&Op::Add, wide, &[&rounded_down, &Scalar::int(wide, 1)])?;
        let dividend = self.convert(Op::ZExt, 2 * self.bits, dividend);
        let high = self.binary(Op::MulHigh(Sign::Unsigned), dividend, self.program.const_scalar(reciprocal));
        Some(self.convert(Op::Trunc, self.bits, high))
    }
}
