//! Deciding which operands are pinned to registers, and to which.
//!
//! Allocation knows only "any register" and "this register". So an operand is pinned if it needs neighbouring
//! registers or one of a subset, and all are if so many are left that allocation could fail.

use std::cmp::Reverse;

use firth_irgraph::Node;

use super::constraints::Choice;
use crate::arm32::inst::Reg;
use crate::arm32::registers::register_file;
use crate::arm32::select::Refusal;
use crate::machine::{Class, RegisterSet};

/// The core registers, cheapest first. r11 comes last, as it may turn out to be the frame pointer.
const CORE_ORDER: [u32; 14] = [0, 1, 2, 3, 12, 4, 5, 6, 7, 8, 9, 14, 10, 11];

/// Neighbouring registers that hold an input, an output, or an input and the output that it is tied to.
#[derive(Debug)]
pub(super) struct Group<'a> {
    pub(super) constraint: &'a str,
    pub(super) choice: Choice,
    pub(super) words: usize,
    pub(super) input: Option<Node>,
    pub(super) is_written: bool,
    pub(super) is_early: bool,
    /// Its first register, if allocation has no say.
    pub(super) pin: Option<Reg>,
}

impl Group<'_> {
    /// The number of registers.
    pub(super) fn count(&self) -> usize {
        if self.choice.class() == Class::Float { self.words.div_ceil(2) } else { self.words }
    }

    pub(super) fn is_high_half(&self) -> bool {
        matches!(self.choice, Choice::HighHalf(_))
    }

    fn needs_pin(&self) -> bool {
        // A free result may stay in its tied input's register, which another input of that value shares.
        !matches!(self.choice, Choice::Any(_)) || self.count() > 1 || self.is_early && self.input.is_some()
    }

    /// The registers that it takes from `first` on, if they all exist and can hold values.
    fn span(&self, first: Reg) -> Option<RegisterSet> {
        let usable = register_file(true, false).of(self.choice.class());
        let register = |number: u32| Some(Reg(number)).filter(|_| number < Reg::PHYSICAL).map(Into::into);
        (first.0..)
            .take(self.count())
            .map(|number| register(number).filter(|&r| usable.contains(r)))
            .collect()
    }
}

/// The registers that are taken on entry and on exit.
struct Taken {
    before: RegisterSet,
    after: RegisterSet,
}

impl Taken {
    fn against(&self, group: &Group) -> RegisterSet {
        match (group.input.is_some() || group.is_early, group.is_written) {
            (true, true) => self.before | self.after,
            (true, false) => self.before,
            (false, _) => self.after,
        }
    }

    fn pin(&mut self, group: &mut Group) -> Result<(), Refusal> {
        let is_float = group.choice.class() == Class::Float;
        let mut order = (0..16).filter_map(|index| match is_float {
            true => Some(Reg::double(index)),
            false => CORE_ORDER.get(index as usize).copied().map(Reg::core),
        });
        let is_free = |first| group.span(first).is_some_and(|span| (span & self.against(group)).is_empty());
        let fits = |first: Reg| (group.count() < 2 || first.0.is_multiple_of(2)) && is_free(first);
        let first = match group.choice {
            Choice::Any(_) => order.find(|&first| fits(first)),
            Choice::Among(_, set) => order.find(|&first| set.contains(first.into()) && fits(first)),
            Choice::Named(first) => Some(first),
            Choice::HighHalf(double) => (group.words == 1).then_some(double),
        };
        let Some(span) = first.and_then(|first| group.span(first)) else {
            return Err(format!("there are not enough registers for the operand {:?}", group.constraint));
        };
        if group.input.is_some() || group.is_early {
            self.before |= span;
        }
        if group.is_written {
            self.after |= span;
        }
        group.pin = first;
        Ok(())
    }
}

/// Gives a `pin` to each group that needs one.
pub(super) fn pin(groups: &mut [Group], clobbers: RegisterSet) -> Result<(), Refusal> {
    let mut taken = Taken { before: clobbers, after: clobbers };
    let mut choosiest_first: Vec<&mut Group> = groups.iter_mut().collect();
    choosiest_first.sort_by_key(|group| {
        let freedom = match group.choice {
            Choice::Named(_) | Choice::HighHalf(_) => 0,
            Choice::Among(..) => 1,
            Choice::Any(_) => 2,
        };
        (freedom, Reverse(group.count()), !(group.is_written && (group.input.is_some() || group.is_early)))
    });
    let (pinned, free): (Vec<_>, Vec<_>) = choosiest_first.into_iter().partition(|group| group.needs_pin());
    pinned.into_iter().try_for_each(|group| taken.pin(group))?;
    let is_roomy = |class| {
        let demand = |group: &&mut Group| usize::from(group.input.is_some()) + usize::from(group.is_written);
        let demand: usize = free.iter().filter(|group| group.choice.class() == class).map(demand).sum();
        demand <= (register_file(true, true).of(class) - taken.before - taken.after).len()
    };
    if !Class::ALL.into_iter().all(is_roomy) {
        free.into_iter().try_for_each(|group| taken.pin(group))?;
    }
    check_overlaps(groups)
}

/// Named registers may collide. Only inputs with one value, and the two halves of a D register, can share.
fn check_overlaps(groups: &[Group]) -> Result<(), Refusal> {
    let pinned: Vec<_> = groups.iter().filter_map(|group| Some((group, group.span(group.pin?)?))).collect();
    for (index, &(a, a_span)) in pinned.iter().enumerate() {
        for &(b, _) in pinned[..index].iter().filter(|other| !(a_span & other.1).is_empty()) {
            let are_halves = a.words == 1 && b.words == 1 && a.is_high_half() != b.is_high_half();
            let inputs_differ = a.input.zip(b.input).is_some_and(|(x, y)| x != y || a.pin != b.pin);
            if !are_halves && (inputs_differ || a.is_written && b.is_written) {
                return Err(format!("the operands {:?} and {:?} overlap", b.constraint, a.constraint));
            }
        }
    }
    Ok(())
}
