//! Deciding which operands are pinned to physical registers, and to which.
//!
//! The allocator knows only "any register" and "this register". So an operand is pinned if it needs neighbouring
//! registers or one of a subset, and all are if so many are left that allocation could fail.

use std::cmp::Reverse;

use super::Refusal;
use super::constraints::Choice;
use super::operands::Group;
use crate::arm32::inst::{Precision, Reg};
use crate::arm32::registers::{FRAME_POINTER, register_file, set_of};
use crate::machine::{Class, RegisterSet};

/// The core registers, cheapest first. r11 comes last, as it may turn out to be the frame pointer.
const CORE_ORDER: [u32; 14] = [0, 1, 2, 3, 12, 4, 5, 6, 7, 8, 9, 14, 10, 11];

/// Gives a `pin` to each group that needs one, outside the clobbered and the reserved registers.
pub(super) fn pin(groups: &mut [Group], clobbers: RegisterSet, reserved: RegisterSet) -> Result<(), Refusal> {
    let mut taken = Taken { on_entry: clobbers | reserved, on_exit: clobbers | reserved };
    let mut hardest_first: Vec<&mut Group> = groups.iter_mut().collect();
    hardest_first.sort_by_key(|group| (group.freedom(), Reverse(group.count()), !group.is_busy_throughout()));
    let (pinned, free): (Vec<_>, Vec<_>) = hardest_first.into_iter().partition(|group| group.needs_pin());
    for group in pinned {
        taken.pin(group)?;
    }
    if !Class::ALL.into_iter().all(|class| taken.has_room_for(&free, class)) {
        for group in free {
            taken.pin(group)?;
        }
    }
    check_overlaps(groups)
}

impl Group<'_> {
    fn needs_pin(&self) -> bool {
        // A free result may stay in its tied input's register, which another input of that value shares. An early
        // clobber must not.
        let is_early_and_tied = self.is_early && self.input.is_some();
        !matches!(self.choice, Choice::Any(_)) || self.count() > 1 || is_early_and_tied
    }

    /// Grows with the number of registers that it could have.
    fn freedom(&self) -> u8 {
        match self.choice {
            Choice::Named(_) | Choice::HighHalf(_) => 0,
            Choice::Among(..) => 1,
            Choice::Any(_) => 2,
        }
    }

    fn is_busy_on_entry(&self) -> bool {
        self.input.is_some() || self.is_early
    }

    fn is_busy_on_exit(&self) -> bool {
        self.output.is_some()
    }

    fn is_busy_throughout(&self) -> bool {
        self.is_busy_on_entry() && self.is_busy_on_exit()
    }

    /// The registers that it takes from `first` on, if they all exist and can hold values.
    fn span(&self, first: Reg) -> Option<RegisterSet> {
        if first.0 as usize + self.count() > Reg::single(0).0 as usize {
            return None;
        }
        let span = set_of((0..self.count()).map(|index| first.plus(index)));
        let usable = register_file(true, RegisterSet::default(), Precision::Double).of(self.class());
        (span - usable).is_empty().then_some(span)
    }
}

/// The registers that are spoken for.
struct Taken {
    on_entry: RegisterSet,
    on_exit: RegisterSet,
}

impl Taken {
    /// Whether the group could start in this register. One of several registers starts in an even one.
    fn is_free(&self, group: &Group, first: Reg) -> bool {
        let Some(span) = group.span(first) else { return false };
        let is_aligned = group.count() < 2 || first.number().is_multiple_of(2);
        let clashes_on_entry = group.is_busy_on_entry() && !(span & self.on_entry).is_empty();
        let clashes_on_exit = group.is_busy_on_exit() && !(span & self.on_exit).is_empty();
        is_aligned && !clashes_on_entry && !clashes_on_exit
    }

    fn choose(&self, group: &Group) -> Option<Reg> {
        let mut candidates = match group.class() {
            Class::Integer => CORE_ORDER.map(Reg::core).to_vec(),
            Class::Float => (0..16).map(Reg::double).collect(),
        };
        match group.choice {
            Choice::Named(first) => return Some(first),
            Choice::HighHalf(double) => return (group.words == 1).then_some(double),
            Choice::Among(_, allowed) => candidates.retain(|&first| allowed.contains(first.into())),
            Choice::Any(_) => {}
        }
        candidates.into_iter().find(|&first| self.is_free(group, first))
    }

    fn pin(&mut self, group: &mut Group) -> Result<(), Refusal> {
        group.pin = self.choose(group);
        let Some(span) = group.pin.and_then(|first| group.span(first)) else {
            return Err(format!("there are not enough registers for the operand {:?}", group.constraint));
        };
        if group.is_busy_on_entry() {
            self.on_entry |= span;
        }
        if group.is_busy_on_exit() {
            self.on_exit |= span;
        }
        Ok(())
    }

    /// Whether the allocator is sure to find registers for these groups, even if no input shares one with an output.
    fn has_room_for(&self, groups: &[&mut Group], class: Class) -> bool {
        let groups = groups.iter().filter(|group| group.class() == class);
        let inputs = groups.clone().filter(|group| group.input.is_some()).count();
        let outputs = groups.filter(|group| group.output.is_some()).count();
        let available = register_file(true, set_of([FRAME_POINTER]), Precision::Double).of(class)
            - self.on_entry
            - self.on_exit;
        inputs + outputs <= available.len()
    }
}

/// Named registers may collide. Only inputs with one value, and the two halves of a D register, can share.
fn check_overlaps(groups: &[Group]) -> Result<(), Refusal> {
    let mut earlier: Vec<(&Group, RegisterSet)> = Vec::new();
    for group in groups {
        let Some(span) = group.pin.and_then(|first| group.span(first)) else { continue };
        for &(other, other_span) in &earlier {
            if !(span & other_span).is_empty() && !can_share(group, other) {
                return Err(format!(
                    "the operands {:?} and {:?} overlap",
                    other.constraint, group.constraint
                ));
            }
        }
        earlier.push((group, span));
    }
    Ok(())
}

fn can_share(a: &Group, b: &Group) -> bool {
    let are_halves = a.words == 1 && b.words == 1 && a.half() != b.half();
    let inputs_differ = match (a.input_node(), b.input_node()) {
        (Some(a_input), Some(b_input)) => a_input != b_input || a.pin != b.pin,
        _ => false,
    };
    let are_both_written = a.output.is_some() && b.output.is_some();
    are_halves || !(inputs_differ || are_both_written)
}
