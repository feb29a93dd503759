//! Stack slots for spilled values, which is stack slot colouring.
//!
//! 1. Each spilled value gets the ranges of the code, laid end to end, in which it is live.
//! 2. A parameter is coalesced with each argument whose ranges do not overlap its own, so that no copy from memory to
//!    memory is needed on that edge. The most frequent edges go first.
//! 3. The groups that result are packed by a linear scan. A group holds its slot from the start of its first range to
//!    the end of its last.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};
use std::ops::Range;

use crate::machine::{Class, Liveness, MachineFunction, Value};

/// A place in the frame for values of one class.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Slot(pub(crate) u32);

pub(super) struct Slots {
    /// For each value. It is empty if nothing is spilled.
    of_value: Vec<Option<Slot>>,
    /// For each slot.
    pub(super) classes: Vec<Class>,
}

/// Disjoint half-open ranges of points in the code: the end of each, by its start.
type Ranges = BTreeMap<u32, u32>;

/// The stretch of the code for which a group needs its slot.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Interval {
    start: u32,
    end: u32,
    leader: Value,
}

/// A slot that is taken up to some point.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Busy {
    until: u32,
    slot: u32,
}

impl Slots {
    pub(super) fn new(function: &MachineFunction, liveness: &Liveness, is_spilled: &[bool]) -> Self {
        let mut slots = Self { of_value: Vec::new(), classes: Vec::new() };
        let values = (0..function.value_count() as u32).map(Value);
        let spilled: Vec<Value> = values.filter(|value| is_spilled[value.index()]).collect();
        if spilled.is_empty() {
            return slots;
        }
        slots.of_value.resize(function.value_count(), None);
        // The second return of `setjmp` follows no edge, so liveness cannot tell when a slot is free.
        if function.returns_twice {
            for value in spilled {
                slots.of_value[value.index()] = Some(slots.add(function.class(value)));
            }
            return slots;
        }
        let mut groups = Groups::new(live_ranges(function, liveness, is_spilled));
        groups.coalesce_across_edges(function, is_spilled);
        slots.pack(function, spilled.iter().filter_map(|&value| groups.interval(value)).collect());
        for value in spilled {
            slots.of_value[value.index()] = slots.of_value[groups.leader(value)];
        }
        slots
    }

    pub(super) fn of(&self, value: Value) -> Option<Slot> {
        self.of_value.get(value.index()).copied().flatten()
    }

    pub(super) fn add(&mut self, class: Class) -> Slot {
        self.classes.push(class);
        Slot(self.classes.len() as u32 - 1)
    }

    /// Gives each interval the slot of its class that has been free the longest, or else a new one.
    fn pack(&mut self, function: &MachineFunction, mut intervals: Vec<Interval>) {
        intervals.sort_unstable();
        let mut busy: [BinaryHeap<Reverse<Busy>>; Class::ALL.len()] = Default::default();
        for Interval { start, end, leader } in intervals {
            let class = function.class(leader);
            let busy = &mut busy[class as usize];
            let slot = match busy.peek() {
                Some(&Reverse(Busy { until, slot })) if until <= start => {
                    busy.pop();
                    Slot(slot)
                }
                _ => self.add(class),
            };
            busy.push(Reverse(Busy { until: end, slot: slot.0 }));
            self.of_value[leader.index()] = Some(slot);
        }
    }
}

/// Where each spilled value is live.
///
/// A block has a point for its top, two for each instruction, and one for its end. A slot is read at the first point
/// of an instruction that uses it, and written at the second point of the one that defines it.
fn live_ranges(function: &MachineFunction, liveness: &Liveness, is_spilled: &[bool]) -> Vec<Ranges> {
    let mut ranges = vec![Ranges::new(); function.value_count()];
    // The last range of each value is kept apart, since it is lengthened again and again.
    let mut last_ranges = vec![0..0; function.value_count()];
    // Lengthens the value's last range if that reaches `start`, and otherwise begins another.
    let mut cover = |value: Value, start: u32, end: u32| {
        if !is_spilled[value.index()] {
            return;
        }
        let last = &mut last_ranges[value.index()];
        if last.end < start {
            add_range(&mut ranges[value.index()], last);
            last.start = start;
        }
        last.end = end;
    };
    let mut now = 0;
    for block in function.flow().blocks() {
        let top = now;
        now += 1;
        for &(value, _) in liveness.live_in(block) {
            cover(value, top, now);
        }
        for instruction in function.block(block).instructions {
            for operand in function.operands(instruction) {
                if operand.is_use() {
                    cover(operand.value, top, now + 1);
                } else {
                    cover(operand.value, now + 1, now + 2);
                }
            }
            now += 2;
        }
        now += 1;
        for value in liveness.live_out(function, block) {
            cover(value, top, now);
        }
    }
    for (ranges, last) in ranges.iter_mut().zip(&last_ranges) {
        add_range(ranges, last);
    }
    // Nothing says where these are live.
    for value in liveness.untracked().filter(|value| is_spilled[value.index()]) {
        ranges[value.index()] = Ranges::from([(0, now)]);
    }
    ranges
}

fn add_range(ranges: &mut Ranges, range: &Range<u32>) {
    if !range.is_empty() {
        ranges.insert(range.start, range.end);
    }
}

/// Sets of values that share a slot, as a union-find forest. Only a leader has ranges: those of its whole group.
struct Groups {
    parents: Vec<u32>,
    ranges: Vec<Ranges>,
}

impl Groups {
    /// Each value is alone in its group.
    fn new(ranges: Vec<Ranges>) -> Self {
        Self { parents: (0..ranges.len() as u32).collect(), ranges }
    }

    fn leader(&self, value: Value) -> usize {
        let mut leader = value.index();
        while self.parents[leader] as usize != leader {
            leader = self.parents[leader] as usize;
        }
        leader
    }

    /// The interval of the group that the value leads, if it leads one.
    fn interval(&self, leader: Value) -> Option<Interval> {
        let ranges = &self.ranges[leader.index()];
        let (&start, _) = ranges.first_key_value()?;
        let (_, &end) = ranges.last_key_value()?;
        Some(Interval { start, end, leader })
    }

    fn coalesce_across_edges(&mut self, function: &MachineFunction, is_spilled: &[bool]) {
        let flow = function.flow();
        let mut passing: Vec<_> =
            flow.blocks().filter(|&block| !function.block(block).arguments.is_empty()).collect();
        passing.sort_by(|&a, &b| flow.frequency(b).total_cmp(&flow.frequency(a)));
        for block in passing {
            let parameters = function.block(flow.successors(block)[0]).parameters;
            for (&argument, &parameter) in function.block(block).arguments.iter().zip(parameters) {
                if is_spilled[argument.index()] && is_spilled[parameter.index()] {
                    self.try_coalesce(argument, parameter);
                }
            }
        }
    }

    /// Joins the groups of two values unless they interfere. The one with fewer ranges moves, so that a range moves
    /// only a logarithmic number of times.
    fn try_coalesce(&mut self, a: Value, b: Value) {
        let mut leaders = [self.leader(a), self.leader(b)];
        leaders.sort_by_key(|&leader| self.ranges[leader].len());
        let [small, large] = leaders;
        if small == large || interfere(&self.ranges[small], &self.ranges[large]) {
            return;
        }
        let moved = std::mem::take(&mut self.ranges[small]);
        self.ranges[large].extend(moved);
        self.parents[small] = large as u32;
    }
}

fn interfere(few: &Ranges, many: &Ranges) -> bool {
    few.iter().any(|(&start, &end)| {
        let last_before_end = many.range(..end).next_back();
        last_before_end.is_some_and(|(_, &other_end)| other_end > start)
    })
}
