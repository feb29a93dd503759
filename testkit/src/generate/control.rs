//! Branches, switches and computed jumps.

use firth_irgraph::{Mode, Node, Op, Probability, Relation, Scalar, Sign, Symbol, Variable};

use super::body::Body;
use super::recipe::{Kind, when};
use super::scalars;

/// A way to leave early.
#[derive(Clone, Copy)]
enum Exit {
    Return,
    BreakOrContinue,
    NeverTaken,
}

impl Body<'_> {
    pub(super) fn blocks<const N: usize>(&mut self) -> [Node; N] {
        [(); N].map(|()| self.b.new_block())
    }

    /// Goes on in a block that has all its predecessors.
    pub(super) fn enter(&mut self, block: Node) {
        self.b.mature(block);
        self.b.switch_to(block);
    }

    /// Fills a block that has all its predecessors, and goes from it to another.
    pub(super) fn arm(&mut self, block: Node, next: Node, fill: impl FnOnce(&mut Self)) {
        self.enter(block);
        self.scoped(fill);
        self.b.jump(next);
    }

    /// One of two values, each made only on its own side of a branch.
    pub(super) fn either(
        &mut self,
        condition: Node,
        if_true: impl FnOnce(&mut Self) -> Node,
        if_false: impl FnOnce(&mut Self) -> Node,
    ) -> Node {
        let [yes, no, join] = self.blocks();
        self.b.branch(condition, yes, no);
        self.enter(yes);
        let value = self.scoped(if_true);
        let result = self.new_variable(value);
        self.b.jump(join);
        self.arm(no, join, |this| {
            let value = if_false(this);
            this.b.set_value(result, value);
        });
        self.enter(join);
        self.b.get_value(result)
    }

    pub(super) fn new_variable(&mut self, value: Node) -> Variable {
        let mode = self.b.mode(value);
        let variable = self.b.variable(mode);
        self.b.set_value(variable, value);
        variable
    }

    /// If the condition holds, runs code that ends its last block itself.
    pub(super) fn leave_if(&mut self, condition: Node, leave: impl FnOnce(&mut Self)) {
        let [leaving, staying] = self.blocks();
        self.b.branch(condition, leaving, staying);
        self.enter(leaving);
        self.scoped(leave);
        self.enter(staying);
    }

    pub(super) fn conditional(&mut self) {
        let probability = self.choices.weighted(&[(6, None), (1, Some(0.01)), (1, Some(0.99))]);
        let (condition, [yes, join]) = (self.condition(), self.blocks());
        let no = if self.choices.one_in(2) { self.b.new_block() } else { join };
        self.b.weighted_branch(condition, probability.map(Probability::new), yes, no);
        self.arm(yes, join, Self::nested);
        if no != join {
            self.arm(no, join, Self::nested);
        }
        self.enter(join);
    }

    /// A conditional return, `break` or `continue`, or a branch that is never taken.
    pub(super) fn early_exit(&mut self) {
        let kind = self.choices.weighted(&[
            (1, Exit::Return),
            (when(!self.scope.exits.is_empty(), 8), Exit::BreakOrContinue),
            (1, Exit::NeverTaken),
        ]);
        match kind {
            Exit::Return => {
                let condition = self.condition();
                self.leave_if(condition, Self::return_value);
            }
            Exit::BreakOrContinue => {
                let exit = self.choices.pick(&self.scope.exits);
                let (condition, [staying]) = (self.condition(), self.blocks());
                self.b.branch(condition, exit, staying);
                self.enter(staying);
            }
            Exit::NeverTaken => {
                let small = self.masked(7);
                let never = self.compare_with(Relation::UGT, small, 7);
                self.leave_if(never, |this| this.b.unreachable());
            }
        }
    }

    /// Fills the blocks that a branch leads to. Some fall through into the next.
    fn arms(&mut self, arms: &[Node], join: Node) {
        for (index, &arm) in arms.iter().enumerate() {
            let next = arms.get(index + 1).copied().filter(|_| self.choices.one_in(5));
            self.arm(arm, next.unwrap_or(join), |this| {
                // Without a mark, taking the wrong arm would often go unseen.
                let old = this.b.get_value(this.variables[0]);
                if !this.choices.one_in(4) {
                    let marked = this.with_constant(Op::Add, old, index as i64 + 1);
                    this.b.set_value(this.variables[0], marked);
                }
                this.nested();
            });
        }
        self.enter(join);
    }

    pub(super) fn switch(&mut self) {
        let (mode, is_dense) = (self.integer_mode(), !self.choices.one_in(3));
        let mut selector = self.value(mode);
        let first = if is_dense { self.choices.pick(&[0, 0, 1, -3, 100]) } else { 0 };
        if is_dense && self.choices.one_in(2) {
            selector = self.with_constant(Op::And, selector, 7);
            selector = self.with_constant(Op::Add, selector, first);
        }
        let [join] = self.blocks();
        let mut targets: Vec<Node> = (0..=self.choices.below(4)).map(|_| self.b.new_block()).collect();
        targets.push(join);
        let (default, count) = (self.choices.pick(&targets), 1 + self.choices.whim(10));
        let mut cases: Vec<(Scalar, Node)> = Vec::new();
        self.part(Kind::List, |this| {
            let mut position = 0;
            while this.choices.more(position < count) {
                let (target, value) = this.part(Kind::Constant, |this| {
                    let (target, offset) = (this.choices.pick(&targets), this.choices.usually(position, 16));
                    let dense = is_dense.then(|| Scalar::int(mode, first + offset as i64));
                    (target, dense.unwrap_or_else(|| scalars::scalar(this.choices, mode)))
                });
                if cases.iter().all(|case| case.0 != value) {
                    cases.push((value, target));
                }
                position += 1;
            }
        });
        self.b.switch(selector, default, &cases);
        self.arms(&targets[..targets.len() - 1], join);
    }

    pub(super) fn computed_jump(&mut self) {
        self.has_computed_jump = true;
        let arms: Vec<Node> = (0..2 + self.choices.below(2)).map(|_| self.b.new_block()).collect();
        let label = |this: &mut Self, number| this.b.symbol(Symbol::Label(this.function.entity, number));
        let mut address = label(self, 0);
        for number in 1..arms.len() as u32 {
            let (condition, other) = (self.condition(), label(self, number));
            address = self.b.mux(condition, other, address);
        }
        self.b.branch_to_targets(Op::IJmp, address, (0..).zip(arms.iter().copied()));
        let [join] = self.blocks();
        self.arms(&arms, join);
    }

    pub(super) fn trap_sometimes(&mut self) {
        let value = self.value(self.world.palette[0]);
        let is_odd = self.b.resize(value, Mode::I1, Sign::Unsigned);
        self.leave_if(is_odd, |this| {
            // Whether or not a debugger lets the program go on, it ends in the same way.
            if this.choices.one_in(2) {
                this.b.effect(Op::DebugTrap, &[]);
            }
            this.b.effect(Op::Trap, &[]);
            this.b.unreachable();
        });
    }
}
