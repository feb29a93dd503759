//! Statements for which one branch of a pass waits, and that the other generators make too seldom or never.
//!
//! `scripts/pass-coverage` lists the edits that no program reaches.

use firth_irgraph::{Access, Align, BulkAccess, Mode, Node, Op, Relation, Scalar, TypeKind};

use super::body::{Body, Statement};
use super::objects::OBJECT_ALIGN;
use super::recipe::when;

/// Aggregates of so many words are too large to be split into values.
const LARGE_AGGREGATE_WORDS: u64 = 20;

impl Body<'_> {
    pub(super) fn rarity(&mut self) {
        let on = self.features;
        let statement = self.choices.weighted::<Statement>(&[
            (1, Self::failures_that_end_alike),
            (when(on.switches, 1), Self::exhaustive_switch),
            (when(on.switches && on.memory, 1), Self::switch_on_chosen_byte),
            (when(on.memory, 1), Self::arms_that_end_in_a_fill),
            (when(on.memory && on.arrays && on.aggregates, 1), Self::large_assignment),
        ]);
        statement(self);
    }

    /// Two failed assertions, which never happen, since a product of neighbours is even.
    fn failures_that_end_alike(&mut self) {
        for _ in 0..2 {
            let value = self.simply(|this| this.value(this.world.palette[0]));
            let next = self.with_constant(Op::Add, value, 1);
            let product = self.b.mul(value, next);
            let low_bit = self.with_constant(Op::And, product, 1);
            let never = self.compare_with(Relation::NE, low_bit, 0);
            self.leave_if(never, |this| {
                let code = this.b.int(Mode::I64, 1);
                this.observe(code);
                this.b.unreachable();
            });
        }
    }

    /// A switch whose default is never taken, as on an enumeration.
    fn exhaustive_switch(&mut self) {
        let (selector, [default, join]) = (self.simply(|this| this.masked(3)), self.blocks());
        let cases = [0, 1, 2, 3].map(|case| (Scalar::int(Mode::I32, case), self.b.new_block()));
        let result = self.new_variable(selector);
        self.b.switch(selector, default, &cases);
        self.enter(default);
        self.b.unreachable();
        for (_, arm) in cases {
            self.arm(arm, join, |this| {
                let value = this.constant(Mode::I32);
                this.b.set_value(result, value);
            });
        }
        self.enter(join);
        let value = self.b.get_value(result);
        self.keep(value);
    }

    /// `switch (c ? *p : 1)`, on a byte.
    fn switch_on_chosen_byte(&mut self) {
        let (condition, address) = (self.simply(Self::condition), self.simply(Self::object));
        let byte = self.either(
            condition,
            |this| this.b.load_value(Mode::I8, address),
            |this| this.b.int(Mode::I8, 1),
        );
        let [join] = self.blocks();
        // These are the first bytes of the globals, and a negative one.
        let cases = [1, 33, 65, -2].map(|case| (Scalar::int(Mode::I8, case), self.b.new_block()));
        self.b.switch(byte, join, &cases);
        for (mark, (_, arm)) in (0..).zip(cases) {
            self.arm(arm, join, |this| {
                let mark = this.b.int(Mode::I64, mark);
                this.observe(mark);
            });
        }
        self.enter(join);
    }

    /// The fill may be one that must not become a call, and so becomes a loop.
    fn arms_that_end_in_a_fill(&mut self) {
        let (condition, object) = (self.simply(Self::condition), self.simply(Self::object));
        let size = self.simply(|this| this.masked_index(15));
        let mut access = BulkAccess::new(OBJECT_ALIGN);
        access.inline = self.choices.one_in(2);
        let fill = |this: &mut Self| -> Node {
            let byte = this.constant(Mode::I8);
            this.b.effect(Op::FillMemory(access), &[object, byte, size]);
            size
        };
        self.either(condition, fill, fill);
    }

    /// `*to = *from` on a large struct. The source may change between the load and the store.
    fn large_assignment(&mut self) {
        let types = self.b.declarations().types();
        let ty = types.intern(TypeKind::Array(types.int(32), LARGE_AGGREGATE_WORDS)).expect("it is small");
        let access = Access::new(Mode::Aggregate(ty), Align::new(4).expect("it is a power of two"));
        let [source, other] = self.world.arrays.map(|array| self.b.address(array));
        let destination = if self.choices.one_in(3) { self.at_offset(source, 8) } else { other };
        let whole = self.b.load(access, source);
        if self.choices.one_in(2) {
            let word = self.constant(Mode::I32);
            self.b.store_value(source, word);
        }
        self.b.store(access, destination, whole);
    }
}
