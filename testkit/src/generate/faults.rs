//! Operations that can fail, their guards, and exception handlers.

use firth_irgraph::{Mode, Node, Op, Relation, Scalar, Sign};

use super::body::Body;
use super::recipe::{Kind, when};
use super::scalars::width;

/// What keeps a division from being undefined.
#[derive(Clone, Copy)]
enum Guard {
    Constant,
    PowerOfTwo,
    Arithmetic,
    Branch,
    Edge,
}

impl Body<'_> {
    pub(super) fn division(&mut self, mode: Mode) -> Node {
        let on = self.features;
        let guard = self.choices.weighted(&[
            (2, Guard::Constant),
            (4, Guard::PowerOfTwo),
            (2, Guard::Arithmetic),
            (when(on.branches, 3), Guard::Branch),
            (when(on.exceptions, if self.scope.handler.is_some() { 20 } else { 3 }), Guard::Edge),
        ]);
        // The only signed divisor of one bit is -1, which overflows.
        let sign = Some(self.sign()).filter(|_| width(mode) > 1).unwrap_or(Sign::Unsigned);
        let op = if self.choices.one_in(3) { Op::Mod(sign) } else { Op::Div(sign) };
        let left = self.value(mode);
        let divide = |this: &mut Self, right| this.b.effect_value(op, mode, &[left, right]);
        match guard {
            Guard::Constant | Guard::PowerOfTwo => {
                let right = self.constant_divisor(mode, guard);
                divide(self, right)
            }
            Guard::Arithmetic => {
                let right = self.value(mode);
                let (is_safe, one) = (self.is_safe_divisor(sign, right), self.b.int(mode, 1));
                let right = self.b.mux(is_safe, right, one);
                divide(self, right)
            }
            Guard::Branch => {
                let right = self.value(mode);
                let is_safe = self.is_safe_divisor(sign, right);
                self.either(is_safe, |this| divide(this, right), |_| left)
            }
            Guard::Edge => {
                let right = self.value(mode);
                let result = divide(self, right);
                self.guard(result, left)
            }
        }
    }

    fn constant_divisor(&mut self, mode: Mode, guard: Guard) -> Node {
        let divisor = match guard {
            Guard::PowerOfTwo => {
                let position = self.choices.pick(&[1, 2, 3, 4, width(mode) / 2, width(mode) - 1]);
                self.b.constant(Scalar::bit(mode, position % width(mode)))
            }
            _ => self.constant(mode),
        };
        let is_unsafe = self.b.as_const(divisor).is_some_and(|value| value.is_zero() || value.is_all_ones());
        if is_unsafe { self.b.int(mode, 1) } else { divisor }
    }

    /// Whether a divisor is neither zero nor, if it is signed, -1.
    fn is_safe_divisor(&mut self, sign: Sign, divisor: Node) -> Node {
        if sign == Sign::Unsigned {
            return self.compare_with(Relation::NE, divisor, 0);
        }
        let next = self.with_constant(Op::Add, divisor, 1);
        self.compare_with(Relation::UGT, next, 1)
    }

    /// Gives the operation that was added last an exception edge, and returns its result.
    ///
    /// The edge leads to the handler in scope. Without one, it makes the fallback the result.
    pub(super) fn guard(&mut self, result: Node, fallback: Node) -> Node {
        if let Some(handler) = self.scope.handler {
            self.b.on_exception(result, handler);
            return result;
        }
        let (variable, [join]) = (self.new_variable(fallback), self.blocks());
        self.b.on_exception(result, join);
        self.b.set_value(variable, result);
        self.b.jump(join);
        self.enter(join);
        self.b.get_value(variable)
    }

    pub(super) fn null(&mut self) -> Node {
        self.b.constant(Scalar::zero(Mode::Ptr))
    }

    /// The address, or else null.
    pub(super) fn nullable(&mut self, address: Node) -> Node {
        let (condition, null) = (self.condition(), self.null());
        self.b.mux(condition, address, null)
    }

    pub(super) fn try_and_catch(&mut self) {
        let [handler, join] = self.blocks();
        self.scoped(|this| {
            this.scope.handler = Some(handler);
            this.nested();
            if this.b.inputs(handler).is_empty() && this.features.division {
                let mode = this.world.palette[0];
                let quotient = this.operand(Kind::Compound, |this| this.division(mode));
                this.keep(quotient);
            }
        });
        self.b.jump(join);
        self.arm(handler, join, Self::nested);
        self.enter(join);
    }

    pub(super) fn throw(&mut self) {
        let (condition, thrown) = (self.condition(), self.global());
        self.leave_if(condition, |this| match this.scope.handler {
            Some(handler) => this.b.jump(handler),
            None => this.b.raise(thrown),
        });
    }
}
