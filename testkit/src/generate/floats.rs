//! Expressions on floats. The bits of a NaN are not specified, so none becomes an integer or is stored.

use firth_irgraph::{MathFunction, Mode, Node, Op, Relation, Scalar, Sign};

use super::body::{Body, Form};
use super::scalars::{power_of_two, width};

/// The functions whose results IEEE 754 fixes, so that every host and target agrees on them.
const EXACT_FUNCTIONS: [MathFunction; 8] = {
    use MathFunction::*;
    [Sqrt, Floor, Ceil, Trunc, Round, Rint, Fmod, Fma]
};

impl Body<'_> {
    pub(super) fn float_operation(&mut self, mode: Mode) -> Node {
        let form = self.choices.weighted::<Form>(&[
            (6, Self::float_binary),
            (4, Self::near_identity),
            (2, Self::float_unary),
            (1, Self::math),
        ]);
        form(self, mode)
    }

    fn float_binary(&mut self, mode: Mode) -> Node {
        let op = self.choices.pick(&[Op::FAdd, Op::FSub, Op::FMul, Op::FDiv]);
        let (left, right) = (self.value(mode), self.right_operand(mode));
        self.b.binary(op, left, right)
    }

    /// An operation that would be an identity on the real numbers, and may or may not be one on floats.
    pub(super) fn near_identity(&mut self, mode: Mode) -> Node {
        let (op, constant) = self.choices.weighted(&[
            (7, (Op::FAdd, Some(0.0))),
            (1, (Op::FAdd, Some(-0.0))),
            (1, (Op::FSub, Some(0.0))),
            (2, (Op::FMul, Some(0.0))),
            (1, (Op::FMul, Some(1.0))),
            (1, (Op::FDiv, Some(3.0))),
            (2, (Op::FSub, None)),
            (1, (Op::FDiv, None)),
        ]);
        let left = self.value(mode);
        let right = constant.map_or(left, |constant| self.b.constant(Scalar::float(mode, constant)));
        self.b.binary(op, left, right)
    }

    /// The negation of an order, which unlike the opposite order holds for a NaN.
    pub(super) fn negated_order(&mut self, mode: Mode) -> Node {
        let relation = self.choices.pick(&[Relation::FOLT, Relation::FOGT, Relation::FOLE, Relation::FOGE]);
        let (left, right) = (self.value(mode), self.value(mode));
        let order = self.b.compare(relation, left, right);
        self.b.unary(Op::Not, order)
    }

    fn float_unary(&mut self, mode: Mode) -> Node {
        let (op, operand) = (self.choices.pick(&[Op::FNeg, Op::FAbs]), self.value(mode));
        self.b.unary(op, operand)
    }

    fn math(&mut self, mode: Mode) -> Node {
        let function = self.choices.pick(&EXACT_FUNCTIONS);
        let operands: Vec<Node> = (0..function.arity()).map(|_| self.value(mode)).collect();
        self.b.floating(Op::Math(function), mode, &operands)
    }

    /// The value, or 1 in place of a NaN.
    pub(super) fn without_nan(&mut self, value: Node) -> Node {
        let mode = self.b.mode(value);
        if !mode.is_float() {
            return value;
        }
        let (is_number, one) =
            (self.b.compare(Relation::FORD, value, value), self.b.constant(Scalar::float(mode, 1.0)));
        self.b.mux(is_number, value, one)
    }

    pub(super) fn integer_to_float(&mut self, value: Node, mode: Mode, sign: Sign) -> Node {
        // Many strings of 80 bits are not floats.
        if self.choices.one_in(4) && mode != Mode::F80 {
            let bits = self.b.resize(value, Mode::Int(width(mode)), sign);
            return self.b.floating(Op::Bitcast, mode, &[bits]);
        }
        self.b.floating(Op::IntToFloat(sign), mode, &[value])
    }

    pub(super) fn float_to_integer(&mut self, value: Node, mode: Mode, sign: Sign) -> Node {
        let source = self.b.mode(value);
        if self.choices.one_in(4) {
            let number = self.without_nan(value);
            let bits = self.b.floating(Op::Bitcast, Mode::Int(width(source)), &[number]);
            return self.b.resize(bits, mode, sign);
        }
        let magnitude = self.b.unary(Op::FAbs, value);
        let (operand, bits) =
            if sign == Sign::Signed { (value, width(mode) - 1) } else { (magnitude, width(mode)) };
        let limit = self.b.constant(Scalar::float(source, power_of_two(bits.min(127))));
        let fits = self.b.compare(Relation::FOLT, magnitude, limit);
        let converted = self.b.floating(Op::FloatToInt(sign), mode, &[operand]);
        let otherwise = self.b.constant(Scalar::zero(mode));
        self.b.mux(fits, converted, otherwise)
    }
}
