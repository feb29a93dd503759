//! The statements in a kernel's loops. They keep a running total, in a variable of the elements' mode.

use firth_irgraph::{Node, Op, Relation, Scalar, Sign, Variable};

use super::Kernel;
use super::ranges::Index;
use crate::generate::body::Body;
use crate::generate::recipe::{Kind, when};

/// A loop that may run more often than this calls nothing, which keeps the record of a run short.
const MAX_OBSERVED_ROUNDS: usize = 20;

#[derive(Clone, Copy)]
enum Visit {
    /// `xs[i] = k`
    Fill,
    /// `xs[i] = ys[i]`
    Copy,
    /// `xs[i] = ys[i] + operand`
    Map,
    /// `xs[i + 1] = xs[i] * 3 + operand`
    Recurrence,
    /// `total += xs[i]`
    Sum,
    /// `total = total * 3 + xs[i]`, which shows the order of the iterations.
    Hash,
    /// `*cell += xs[i]`
    SumInMemory,
    /// `xs[i] = total`
    StoreTotal,
    Observe,
}

/// What an element is combined with.
#[derive(Clone, Copy)]
enum Operand {
    Invariant,
    Index,
    Element,
    Cell,
    InvariantQuotient,
}

/// What a statement, or leaving the loop, depends on.
#[derive(Clone, Copy)]
enum Guard {
    Invariant,
    FirstIteration,
    Element,
}

impl Body<'_> {
    /// The body of a loop. `exit` is the block after that loop.
    pub(super) fn visits(&mut self, kernel: &Kernel, indices: &[Index], total: Variable, exit: Node) {
        let wanted = [1, 1, 1, 2, 2, 3][self.choices.whim(6)];
        self.part(Kind::List, |this| {
            let mut count = 0;
            while this.choices.more(count < wanted) {
                this.part(Kind::Compound, |this| this.guarded_visit(kernel, indices, total, exit));
                count += 1;
            }
        });
    }

    fn guarded_visit(&mut self, kernel: &Kernel, indices: &[Index], total: Variable, exit: Node) {
        if !self.choices.one_in(7) {
            return self.visit_elements(kernel, indices, total);
        }
        let (condition, [taken, next]) = (self.guard_in(kernel, indices), self.blocks());
        self.b.branch(condition, taken, next);
        let after = if self.choices.one_in(4) { exit } else { next };
        self.arm(taken, after, |this| this.visit_elements(kernel, indices, total));
        self.enter(next);
    }

    fn guard_in(&mut self, kernel: &Kernel, indices: &[Index]) -> Node {
        match self.choices.pick(&[Guard::Invariant, Guard::FirstIteration, Guard::Element]) {
            Guard::Invariant => kernel.condition,
            Guard::FirstIteration => {
                let index = self.choices.pick(indices);
                self.compare_with(Relation::EQ, index.value, 0)
            }
            Guard::Element => {
                let element = self.read_element(kernel, indices);
                let relation = if kernel.access.mode.is_float() { Relation::FOLT } else { Relation::SLT };
                self.b.compare(relation, element, kernel.invariant)
            }
        }
    }

    fn visit_elements(&mut self, kernel: &Kernel, indices: &[Index], total: Variable) {
        let visit = self.choices.weighted(&[
            (3, Visit::Fill),
            (3, Visit::Copy),
            (6, Visit::Map),
            (6, Visit::Recurrence),
            (3, Visit::Sum),
            (2, Visit::Hash),
            (2, Visit::SumInMemory),
            (1, Visit::StoreTotal),
            (when(self.repeats <= MAX_OBSERVED_ROUNDS, 1), Visit::Observe),
        ]);
        let written = self.choices.pick(&kernel.arrays);
        let result = match visit {
            Visit::Fill => self.operand_in(kernel, indices),
            Visit::Copy => {
                let (element, address) =
                    (self.read_element(kernel, indices), self.element_in(kernel, written, indices));
                self.b.store(kernel.access, address, element);
                return;
            }
            Visit::Map => {
                let (element, operand) =
                    (self.read_element(kernel, indices), self.operand_in(kernel, indices));
                self.plus(element, operand)
            }
            Visit::Recurrence => {
                let address = self.element_in(kernel, written, indices);
                let element = self.b.load(kernel.access, address);
                let (tripled, operand) = (self.tripled(element), self.operand_in(kernel, indices));
                self.plus(tripled, operand)
            }
            Visit::Sum | Visit::Hash => {
                let earlier = self.b.get_value(total);
                let earlier = if matches!(visit, Visit::Hash) { self.tripled(earlier) } else { earlier };
                let element = self.read_element(kernel, indices);
                let sum = self.plus(earlier, element);
                return self.b.set_value(total, sum);
            }
            Visit::SumInMemory => return self.add_to_cell(kernel, indices),
            Visit::StoreTotal => self.b.get_value(total),
            Visit::Observe => {
                let element = self.read_element(kernel, indices);
                return self.observe(element);
            }
        };
        let result = if result == kernel.invariant { result } else { self.without_nan(result) };
        let address = self.element_in(kernel, written, indices);
        self.b.store(kernel.access, address, result);
    }

    fn add_to_cell(&mut self, kernel: &Kernel, indices: &[Index]) {
        let (cell, access) = kernel.cell;
        let (earlier, element) = (self.b.load(access, cell), self.read_element(kernel, indices));
        let sum = self.plus(earlier, element);
        let sum = self.without_nan(sum);
        self.b.store(access, cell, sum);
    }

    fn read_element(&mut self, kernel: &Kernel, indices: &[Index]) -> Node {
        let array = self.choices.pick(&kernel.arrays);
        let address = self.element_in(kernel, array, indices);
        self.b.load(kernel.access, address)
    }

    fn operand_in(&mut self, kernel: &Kernel, indices: &[Index]) -> Node {
        let mode = kernel.access.mode;
        let operand = self.choices.weighted(&[
            (6, Operand::Invariant),
            (4, Operand::Index),
            (3, Operand::Element),
            (2, Operand::Cell),
            (when(self.features.division && mode.is_int(), 1), Operand::InvariantQuotient),
        ]);
        match operand {
            Operand::Invariant => kernel.invariant,
            Operand::Index => {
                let index = self.choices.pick(indices).value;
                if mode.is_int() {
                    self.b.resize(index, mode, Sign::Signed)
                } else {
                    self.b.floating(Op::IntToFloat(Sign::Signed), mode, &[index])
                }
            }
            Operand::Element => self.read_element(kernel, indices),
            Operand::Cell => self.b.load(kernel.cell.1, kernel.cell.0),
            Operand::InvariantQuotient => {
                let (dividend, odd) = (self.b.int(mode, -1), self.with_constant(Op::Or, kernel.invariant, 1));
                self.b.div(Sign::Unsigned, dividend, odd)
            }
        }
    }

    /// The sum of two integers, or of two floats.
    pub(in crate::generate) fn plus(&mut self, left: Node, right: Node) -> Node {
        let op = if self.b.mode(left).is_float() { Op::FAdd } else { Op::Add };
        self.b.binary(op, left, right)
    }

    pub(in crate::generate) fn tripled(&mut self, value: Node) -> Node {
        let mode = self.b.mode(value);
        if mode.is_int() {
            return self.with_constant(Op::Mul, value, 3);
        }
        let three = self.b.constant(Scalar::float(mode, 3.0));
        self.b.binary(Op::FMul, value, three)
    }
}
