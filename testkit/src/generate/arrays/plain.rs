//! The shortest loops over arrays, which become a copy or a fill, or are unrolled in part.

use firth_irgraph::{Mode, Node, Op, Relation, Scalar, Sign};

use super::Kernel;
use super::ranges::Count;
use crate::generate::body::Body;

#[derive(Clone, Copy)]
enum Work {
    Clear,
    Copy,
    Sum,
}

impl Body<'_> {
    /// `for (i = 0; i < n; i++) xs[i] = ys[i]`, and the like. Gives what it has summed up.
    pub(super) fn plain_loop(&mut self, kernel: &Kernel) -> Node {
        let work = self.choices.pick(&[Work::Clear, Work::Copy, Work::Sum]);
        let count = if self.choices.one_in(3) {
            self.count(kernel, kernel.length)
        } else {
            let most = self.choices.pick(&[24, 18, 32, 60]).min(kernel.length - 1);
            Count { value: self.b.int(Mode::I32, most), most }
        };
        let (range, total) = (self.upward_range(count), self.new_variable(kernel.invariant));
        self.for_each(&range, |this, index, _| {
            let element = this.b.declarations().types().of_mode(kernel.access.mode);
            let position = this.b.resize(index.value, this.world.index_mode, Sign::Signed);
            let [first, second] = kernel.arrays.map(|array| this.b.sel_element(element, array, position));
            let value = match work {
                Work::Clear => this.b.constant(Scalar::zero(kernel.access.mode)),
                Work::Copy | Work::Sum => this.b.load(kernel.access, second),
            };
            if matches!(work, Work::Sum) {
                let earlier = this.b.get_value(total);
                let sum = this.plus(earlier, value);
                this.b.set_value(total, sum);
            } else {
                this.b.store(kernel.access, first, value);
            }
        });
        self.b.get_value(total)
    }

    /// `while (p != end) *p++ = *q++ + total`, and the like.
    pub(super) fn cursor_loop(&mut self, kernel: &Kernel) -> Node {
        let (count, size) = (self.count(kernel, kernel.length), kernel.element_size());
        let length = self.b.resize(count.value, self.world.index_mode, Sign::Unsigned);
        let bytes = self.with_constant(Op::Mul, length, size);
        let end = self.b.offset(kernel.arrays[0], bytes);
        let cursors = kernel.arrays.map(|array| self.new_variable(array));
        let (total, [header, body, exit]) = (self.new_variable(kernel.invariant), self.blocks());
        self.b.jump(header);

        self.b.switch_to(header);
        let [destination, source] = cursors.map(|cursor| self.b.get_value(cursor));
        let goes_on = self.b.compare(self.choices.pick(&[Relation::NE, Relation::ULT]), destination, end);
        self.b.branch(goes_on, body, exit);

        self.enter(body);
        let mut element = self.b.load(kernel.access, source);
        if self.choices.one_in(2) {
            let earlier = self.b.get_value(total);
            let sum = self.plus(earlier, element);
            self.b.set_value(total, sum);
            element = self.without_nan(sum);
        }
        self.b.store(kernel.access, destination, element);
        for (cursor, address) in cursors.into_iter().zip([destination, source]) {
            let next = self.at_offset(address, size);
            self.b.set_value(cursor, next);
        }
        self.b.jump(header);
        self.b.mature(header);
        self.enter(exit);
        self.function.cost += self.repeats * count.most as usize;
        self.b.get_value(total)
    }
}
