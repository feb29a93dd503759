//! The counters of a kernel's loops, and bounds on the indices that they give.

use firth_irgraph::{Mode, Node, Op, Relation, Sign};

use super::subscripts::MAX_SHIFT;
use super::{Kernel, MAX_COUNT_ARGUMENT};
use crate::generate::body::Body;
use crate::generate::recipe::when;

/// Constant counts, with their weights: below, at and beyond what is unrolled, with and without remainders. The
/// greatest, with a step or two more, fits a signed byte.
const CONSTANT_COUNTS: [(u32, i64); 16] = [
    (4, 4),
    (1, 1),
    (3, 2),
    (4, 3),
    (4, 5),
    (2, 6),
    (3, 7),
    (4, 8),
    (2, 9),
    (2, 12),
    (2, 16),
    (2, 17),
    (2, 24),
    (2, 33),
    (1, 50),
    (1, 100),
];
const COUNT_MASKS: [(u32, i64); 5] = [(3, 3), (5, 7), (4, 15), (2, 31), (1, 63)];
const BYTE_VALUES: i64 = 256;

/// An `i32` from 0 to `most`.
#[derive(Clone, Copy)]
pub(super) struct Count {
    pub(super) value: Node,
    pub(super) most: i64,
}

/// A loop's index in one iteration, from 0 to `most`. It has 32 bits, or as many as an address.
#[derive(Clone, Copy)]
pub(super) struct Index {
    pub(super) value: Node,
    pub(super) most: i64,
}

/// Where a loop tests its counter.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Test {
    Bottom,
    Top,
    /// At the bottom, and once before the loop, as rotation leaves it.
    Guarded,
}

/// How a counter becomes an index.
#[derive(Clone, Copy)]
enum Conversion {
    Extend(Sign),
    /// A signed byte is extended, and 128 added.
    Recentre,
    DistanceFromFirst,
}

#[derive(Clone, Copy)]
enum Direction {
    Up,
    Down,
    ByteThatWraps,
}

/// The values that a counter takes. Several loops may go over one range.
pub(super) struct Range {
    first: Node,
    step: i64,
    /// The loop goes on while the counter stands in this relation to the bound.
    relation: Relation,
    bound: Node,
    test: Test,
    conversion: Conversion,
    greatest_index: i64,
    most_rounds: usize,
}

impl Body<'_> {
    pub(super) fn count_up_to(&mut self, limit: i64) -> Count {
        let within_limit = |(weight, count): (u32, i64)| (when(count <= limit, weight), count);
        // The first alternative is always allowed, whatever its weight.
        if self.choices.one_in(2) && limit >= COUNT_MASKS[0].1 {
            let most = self.choices.weighted(&COUNT_MASKS.map(within_limit));
            return Count { value: self.simply(|this| this.masked(most)), most };
        }
        let most = self.choices.weighted(&CONSTANT_COUNTS.map(within_limit)).min(limit);
        Count { value: self.b.int(Mode::I32, most), most }
    }

    /// A count that leaves room for shifted subscripts in a row of this length, if the row is long enough for that.
    pub(super) fn count(&mut self, kernel: &Kernel, length: i64) -> Count {
        let limit = (length - 1 - MAX_SHIFT).max(2);
        match kernel.given_count.filter(|_| !self.choices.one_in(4)) {
            Some(value) if limit >= MAX_COUNT_ARGUMENT => Count { value, most: MAX_COUNT_ARGUMENT },
            Some(given) => {
                let most = (1 << (limit + 1).ilog2()) - 1;
                Count { value: self.with_constant(Op::And, given, most), most }
            }
            None => self.count_up_to(limit),
        }
    }

    /// `for (int i = 0; i < count; i++)`
    pub(super) fn upward_range(&mut self, count: Count) -> Range {
        Range {
            first: self.b.int(Mode::I32, 0),
            step: 1,
            relation: Relation::SLT,
            bound: count.value,
            test: self.test_for(count),
            conversion: Conversion::Extend(Sign::Signed),
            greatest_index: count.most,
            most_rounds: count.most as usize + 1,
        }
    }

    /// Only a loop that is known to run goes without a test before its first round.
    fn test_for(&mut self, count: Count) -> Test {
        let is_known_to_run = self.b.as_i64(count.value).is_some_and(|count| count > 0);
        match self.choices.pick(&[Test::Bottom, Test::Bottom, Test::Top, Test::Top, Test::Guarded]) {
            Test::Bottom if !is_known_to_run => Test::Guarded,
            test => test,
        }
    }

    /// A range for a row of this length.
    pub(super) fn range(&mut self, kernel: &Kernel, length: i64) -> Range {
        let count = self.count(kernel, length);
        let usual = self.upward_range(count);
        let direction =
            self.choices.weighted(&[(8, Direction::Up), (2, Direction::Down), (1, Direction::ByteThatWraps)]);
        let mode = self.choices.weighted(&[
            (6, Mode::I32),
            (4, self.world.index_mode),
            (1, Mode::I8),
            (1, Mode::I16),
            (1, Mode::I64),
        ]);
        let conversion = Conversion::Extend(self.sign());
        let step = self.choices.weighted(&[(8, 1), (1, 2), (1, 3)]);
        let (zero, number) = (self.b.int(mode, 0), self.count_in(mode, count));
        // A test for equality would miss the bound with any other step.
        let unit_step = when(step == 1, 2);
        match direction {
            Direction::Up => {
                let start = self.choices.weighted(&[(5, 0), (1, 1)]).min(count.most);
                let relation = self.choices.weighted(&[
                    (5, Relation::SLT),
                    (3, Relation::ULT),
                    (1, Relation::SLE),
                    (1, Relation::ULE),
                    (when(start == 0, unit_step), Relation::NE),
                ]);
                Range { first: self.b.int(mode, start), step, relation, bound: number, conversion, ..usual }
            }
            Direction::Down => {
                let relation = self.choices.weighted(&[
                    (2, Relation::SGT),
                    (2, Relation::SGE),
                    (unit_step, Relation::NE),
                    (unit_step, Relation::UGT),
                ]);
                Range { first: number, step: -step, relation, bound: zero, conversion, ..usual }
            }
            Direction::ByteThatWraps => self.wrapping_range(count, length, usual),
        }
    }

    /// A constant count stays a constant, also where the builder does not fold.
    fn count_in(&mut self, mode: Mode, count: Count) -> Node {
        match self.b.as_i64(count.value) {
            Some(number) => self.b.int(mode, number),
            None => self.b.resize(count.value, mode, Sign::Signed),
        }
    }

    /// A byte that begins just before 127 or 255. Its extension then jumps, and is no induction variable.
    fn wrapping_range(&mut self, count: Count, length: i64, usual: Range) -> Range {
        let start = self.choices.pick(&[BYTE_VALUES, BYTE_VALUES / 2]) - self.choices.pick(&[2, 1, 3, 6]);
        let (first, rounds) = (self.b.int(Mode::I8, start), self.count_in(Mode::I8, count));
        let bound = self.b.add(first, rounds);
        let range = Range { first, relation: Relation::NE, bound, ..usual };
        if length < BYTE_VALUES {
            return Range { conversion: Conversion::DistanceFromFirst, ..range };
        }
        let conversion = self.choices.pick(&[Conversion::Extend(Sign::Unsigned), Conversion::Recentre]);
        Range { conversion, greatest_index: BYTE_VALUES - 1, ..range }
    }

    fn index_of(&mut self, range: &Range, counter: Node) -> Index {
        let is_wide = self.b.mode(counter) == Mode::I64;
        let mode = if is_wide { self.world.index_mode } else { Mode::I32 };
        let value = match range.conversion {
            Conversion::Extend(sign) => self.b.resize(counter, mode, sign),
            Conversion::Recentre => {
                let signed = self.b.resize(counter, mode, Sign::Signed);
                self.with_constant(Op::Add, signed, BYTE_VALUES / 2)
            }
            Conversion::DistanceFromFirst => {
                let distance = self.b.sub(counter, range.first);
                self.b.resize(distance, mode, Sign::Unsigned)
            }
        };
        Index { value, most: range.greatest_index }
    }

    fn branch_on_counter(&mut self, range: &Range, counter: Node, again: Node, exit: Node) {
        let goes_on = self.b.compare(range.relation, counter, range.bound);
        self.b.branch(goes_on, again, exit);
    }

    /// A loop over the range. `fill` gets the index, and the block after the loop.
    pub(super) fn for_each(&mut self, range: &Range, fill: impl FnOnce(&mut Self, Index, Node)) {
        let (variable, [header, exit]) = (self.new_variable(range.first), self.blocks());
        if range.test == Test::Guarded {
            self.branch_on_counter(range, range.first, header, exit);
        } else {
            self.b.jump(header);
        }
        self.b.switch_to(header);
        let counter = self.b.get_value(variable);
        if range.test == Test::Top {
            let [body] = self.blocks();
            self.branch_on_counter(range, counter, body, exit);
            self.enter(body);
        }

        let index = self.index_of(range, counter);
        self.repeats *= range.most_rounds;
        self.function.cost += self.repeats;
        self.scoped(|this| fill(this, index, exit));
        self.repeats /= range.most_rounds;

        let next = self.with_constant(Op::Add, counter, range.step);
        self.b.set_value(variable, next);
        if range.test == Test::Top {
            self.b.jump(header);
        } else {
            self.branch_on_counter(range, next, header, exit);
        }
        self.b.mature(header);
        self.enter(exit);
        if self.choices.one_in(8) {
            // What uses the counter's last value needs a formula for it, once the loop has changed.
            let last = self.b.get_value(variable);
            let last = self.b.resize(last, self.world.palette[0], Sign::Signed);
            self.b.set_value(self.variables[1], last);
        }
    }
}
