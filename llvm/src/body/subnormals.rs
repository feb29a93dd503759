//! Functions in which subnormal operands count as zero, as `denormal-fp-math` may say.
//!
//! The attribute tells how the processor will be set up, but Firth's operations always mean what IEEE 754 says, and
//! are folded so. To keep a folded result the same as a computed one, each operand is flushed by nodes of its own.

use firth_irgraph::{FloatClass, Function, Mode, Node, Scalar};

use super::Body;
use crate::syntax::floats::SubnormalOperand;

/// What one function's operations take subnormal operands for.
#[derive(Clone, Copy, Default)]
pub(super) struct Subnormals {
    singles: SubnormalOperand,
    others: SubnormalOperand,
}

impl Subnormals {
    pub(super) fn of(function: &Function) -> Self {
        let stated = |name: &str| SubnormalOperand::of_modes(function.target_attribute(name)?.as_bytes());
        let others = stated("denormal-fp-math").unwrap_or_default();
        Self { singles: stated("denormal-fp-math-f32").unwrap_or(others), others }
    }

    fn in_mode(self, lane: Mode) -> SubnormalOperand {
        match lane {
            Mode::F32 => self.singles,
            _ if lane.is_float() => self.others,
            _ => SubnormalOperand::Itself,
        }
    }
}

impl Body<'_> {
    /// What an arithmetic operation, comparison or conversion takes an operand of any mode for.
    #[inline]
    pub(super) fn flushed(&mut self, operand: Node) -> Node {
        let mode = self.b.mode(operand);
        let taken_for = self.subnormals.in_mode(mode.lane());
        if taken_for == SubnormalOperand::Itself {
            return operand;
        }
        let mut zero = self.b.uniform(mode, Scalar::zero(mode.lane()));
        if taken_for == SubnormalOperand::SignedZero {
            zero = self.b.copy_sign(zero, operand);
        }
        let is_subnormal = self.b.is_in_class(operand, &[FloatClass::Subnormal], &[FloatClass::Subnormal]);
        self.b.mux(is_subnormal, zero, operand)
    }
}
