//! The operations that may give any of several values. What is observed of them is the same whichever they give.

use firth_irgraph::{Mode, Node, Op, Relation, SizeQuery};

use super::body::{Body, Form};
use super::objects::{MAX_RECORDS, OBJECT_SIZE};
use super::recipe::when;
use super::scalars::width;

/// A way to use a frozen value more than once, so that the uses must agree on it.
type FrozenUse<'a> = fn(&mut Body<'a>, Node);

impl Body<'_> {
    pub(super) fn use_frozen(&mut self) {
        let (on, mode) = (self.features, self.integer_mode());
        let operand = self.partly_unspecified(mode);
        let frozen = self.b.unary(Op::Freeze, operand);
        let frozen_use = self.choices.weighted::<FrozenUse>(&[
            (2, Self::cancel_frozen),
            (when(on.branches, 2), Self::branch_on_frozen),
            (when(on.loops, 2), Self::carry_frozen),
        ]);
        frozen_use(self, frozen);
    }

    /// An integer of which all bits, the upper ones or none are unspecified.
    fn partly_unspecified(&mut self, mode: Mode) -> Node {
        let has_unknowns = self.features.unknowns;
        let form = self.choices.weighted::<Form>(&[
            (1, Self::value),
            (when(has_unknowns, 2), |this, mode| this.b.unknown(mode)),
            (when(has_unknowns, 1), Self::with_unspecified_top),
        ]);
        form(self, mode)
    }

    fn with_unspecified_top(&mut self, mode: Mode) -> Node {
        let kept = self.choices.below(width(mode).into());
        let (value, unknown) = (self.value(mode), self.b.unknown(mode));
        let noise = self.with_constant(Op::Shl, unknown, kept as i64);
        self.b.xor(value, noise)
    }

    fn cancel_frozen(&mut self, frozen: Node) {
        let mode = self.b.mode(frozen);
        let value = self.value(mode);
        let mut sum = self.b.add(value, frozen);
        if self.choices.one_in(2) && self.features.memory {
            sum = self.through_slot(sum);
        }
        let difference = self.b.sub(sum, frozen);
        self.keep(difference);
    }

    /// Each arm observes that the frozen value is on its own side of the bound.
    fn branch_on_frozen(&mut self, frozen: Node) {
        let mode = self.b.mode(frozen);
        let (bound, [low, high, join]) = (self.constant(mode), self.blocks());
        let is_low = self.b.compare(Relation::ULT, frozen, bound);
        self.b.branch(is_low, low, high);
        for (arm, relation) in [(low, Relation::UGT), (high, Relation::ULE)] {
            self.arm(arm, join, |this| {
                let holds = this.b.compare(relation, bound, frozen);
                // `observe` would extend it by zeros or by its sign at random, and the arms must agree.
                let number = this.b.floating(Op::ZExt, Mode::I64, &[holds]);
                this.observe(number);
            });
        }
        self.enter(join);
    }

    /// Each round of a loop compares the frozen value with what it was in the round before.
    fn carry_frozen(&mut self, frozen: Node) {
        let complement = self.b.unary(Op::Not, frozen);
        let carried = self.new_variable(complement);
        self.repeat(|this| {
            let earlier = this.b.get_value(carried);
            let difference = this.b.xor(earlier, frozen);
            this.observe(difference);
            this.b.set_value(carried, frozen);
        });
    }

    pub(super) fn query(&mut self) {
        if self.choices.one_in(2) && self.features.memory {
            self.ask_object_size();
        } else {
            self.ask_is_constant();
        }
    }

    /// Computes a value in one way if it is a constant, and in another if not.
    fn ask_is_constant(&mut self) {
        let mode = self.integer_mode();
        let value = self.right_operand(mode);
        let is_constant = self.b.floating(Op::IsConstant, Mode::I1, &[value]);
        let by_product = |this: &mut Self| this.with_constant(Op::Mul, value, 2);
        let by_sum = |this: &mut Self| this.b.add(value, value);
        let doubled = if self.features.branches {
            self.either(is_constant, by_product, by_sum)
        } else {
            let (product, sum) = (by_product(self), by_sum(self));
            self.b.mux(is_constant, product, sum)
        };
        self.keep(doubled);
    }

    /// Observes that the answer is a bound on the bytes that are really left.
    fn ask_object_size(&mut self) {
        let mut query = SizeQuery::default();
        query.minimum = self.choices.one_in(2);
        query.dynamic = self.choices.one_in(2);
        let (object, most_records) =
            if self.choices.one_in(2) { (self.object(), MAX_RECORDS) } else { (self.global(), 1) };
        let offset = self.choices.pick(&[0, 1, 8, 16]);
        let address = self.at_offset(object, offset);
        let answer = self.b.floating(Op::ObjectSize(query), self.world.index_mode, &[address]);
        let is_bound = if query.minimum {
            self.compare_with(Relation::ULE, answer, most_records * OBJECT_SIZE - offset)
        } else {
            self.compare_with(Relation::UGE, answer, OBJECT_SIZE - offset)
        };
        self.keep(is_bound);
    }
}
