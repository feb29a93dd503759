//! Counted loops, with one entry or two.

use firth_irgraph::{Node, Op, Relation, Variable};

use super::body::Body;

/// The most rounds of any loop.
const MAX_ROUNDS: usize = 4;

struct Counter {
    variable: Variable,
    step: i64,
    /// The loop goes on while the counter stands in this relation to the bound.
    relation: Relation,
    bound: Node,
}

impl Body<'_> {
    fn loop_body(&mut self, counter: Variable, exits: &[Node]) {
        self.repeats *= MAX_ROUNDS;
        self.scoped(|this| {
            this.scope.values.push(this.b.get_value(counter));
            this.scope.exits.extend(exits);
            this.nested();
        });
        self.repeats /= MAX_ROUNDS;
    }

    /// A counter, and a bound that it reaches after one to `MAX_ROUNDS` steps. It may wrap on the way.
    fn counter(&mut self) -> Counter {
        let mode = self.world.palette[0];
        let (step, from_zero) = (self.choices.pick(&[1, 1, -1, 3]), !self.choices.one_in(4));
        let first = if from_zero { self.b.int(mode, 0) } else { self.value(mode) };
        let distance = if self.choices.one_in(2) {
            let any = self.value(mode);
            let rounds = self.with_constant(Op::And, any, MAX_ROUNDS as i64 - 1);
            let rounds = self.with_constant(Op::Add, rounds, 1);
            if step == 1 { rounds } else { self.with_constant(Op::Mul, rounds, step) }
        } else {
            let rounds = 1 + self.choices.below(MAX_ROUNDS) as i64;
            self.b.int(mode, rounds * step)
        };
        let bound = if from_zero { distance } else { self.b.add(first, distance) };
        let relation = match (from_zero, step > 0) {
            (true, true) => self.choices.pick(&[Relation::SLT, Relation::ULT, Relation::NE]),
            (true, false) => Relation::SGT,
            (false, _) => Relation::NE,
        };
        Counter { variable: self.new_variable(first), step, relation, bound }
    }

    fn advance(&mut self, counter: &Counter) {
        let value = self.b.get_value(counter.variable);
        let next = self.with_constant(Op::Add, value, counter.step);
        self.b.set_value(counter.variable, next);
    }

    fn test(&mut self, counter: &Counter, again: Node, exit: Node) {
        let value = self.b.get_value(counter.variable);
        let goes_on = self.b.compare(counter.relation, value, counter.bound);
        self.b.branch(goes_on, again, exit);
    }

    pub(super) fn counted_loop(&mut self) {
        let (tests_first, counter) = (self.choices.one_in(2), self.counter());
        let [header, latch, exit] = self.blocks();
        self.b.jump(header);
        self.b.switch_to(header);
        if tests_first {
            let [body] = self.blocks();
            self.test(&counter, body, exit);
            self.enter(body);
        }
        self.loop_body(counter.variable, &[exit, latch]);
        if !self.b.inputs(latch).is_empty() {
            self.b.jump(latch);
            self.enter(latch);
        }
        self.advance(&counter);
        if tests_first {
            self.b.jump(header)
        } else {
            self.test(&counter, header, exit)
        }
        self.b.mature(header);
        self.enter(exit);
    }

    /// A loop with nothing in it but what `fill` adds. That runs at least once.
    pub(super) fn repeat(&mut self, fill: impl FnOnce(&mut Self)) {
        let (counter, [header, exit]) = (self.counter(), self.blocks());
        self.b.jump(header);
        self.b.switch_to(header);
        self.repeats *= MAX_ROUNDS;
        self.function.cost += self.repeats;
        self.scoped(|this| {
            this.scope.values.push(this.b.get_value(counter.variable));
            fill(this);
        });
        self.repeats /= MAX_ROUNDS;
        self.advance(&counter);
        self.test(&counter, header, exit);
        self.b.mature(header);
        self.enter(exit);
    }

    /// A loop that is entered at its top or in its middle.
    pub(super) fn irreducible_loop(&mut self) {
        let (counter, condition, [top, middle, exit]) = (self.counter(), self.condition(), self.blocks());
        self.b.branch(condition, top, middle);
        self.b.switch_to(top);
        self.loop_body(counter.variable, &[exit, middle]);
        self.b.jump(middle);
        self.enter(middle);
        self.loop_body(counter.variable, &[exit]);
        self.advance(&counter);
        self.test(&counter, top, exit);
        self.b.mature(top);
        self.enter(exit);
    }
}
