//! Merging accesses to neighbouring words into `ldrd`, `strd`, `ldm` and `stm`, as LLVM's load/store optimiser does.
//!
//! ```text
//! ldr r2, [r0]               ldm r0, {r2, r5}
//! add r1, r1, #1      =>     add r1, r1, #1
//! ldr r5, [r0, #4]
//! ```
//!
//! These instructions fault at an address that is no multiple of 4, so only an access that is
//! [mergeable](Address::is_mergeable) takes part. Lower addresses must go with lower registers.
//!
//! Two singles in the halves of one D register are accessed as a double, which needs no more alignment than they do.

use smallvec::SmallVec;

use super::window::{Touched, recent};
use crate::arm32::emit::Item;
use crate::arm32::inst::{
    Address, Condition, Indexing, Inst, Kind, MultipleMode, Offset, Precision, Reg, RegList, Width,
};
use crate::arm32::registers::set_of;
use crate::machine::RegisterSet;

/// Consecutive words that go to or from ascending registers.
#[derive(Clone, Copy)]
struct Run {
    is_load: bool,
    base: Reg,
    /// The offset of the first word.
    start: i32,
    regs: RegisterSet,
}

impl Run {
    /// What an instruction accesses, if it may be part of a longer run.
    fn of(inst: Inst) -> Option<Self> {
        if inst.cond != Condition::Al {
            return None;
        }
        match inst.kind {
            Kind::Load { width: Width::Word, rt, address } => Self::at(address, &[rt], true),
            Kind::Store { width: Width::Word, rt, address } => Self::at(address, &[rt], false),
            Kind::LoadPair { rt, rt2, address } => Self::at(address, &[rt, rt2], true),
            Kind::StorePair { rt, rt2, address } => Self::at(address, &[rt, rt2], false),
            Kind::LoadMultiple { mode, base, regs, write_back: false } => {
                Some(Self { is_load: true, base, start: start_of(mode, regs), regs: set_of(regs.iter()) })
            }
            Kind::StoreMultiple { mode, base, regs, write_back: false } => {
                Some(Self { is_load: false, base, start: start_of(mode, regs), regs: set_of(regs.iter()) })
            }
            Kind::FloatLoad { rt, base, offset, .. } if rt.is_single() => {
                Self::at(Address::mergeable(base, offset), &[rt], true)
            }
            Kind::FloatStore { rt, base, offset, .. } if rt.is_single() => {
                Self::at(Address::mergeable(base, offset), &[rt], false)
            }
            _ => None,
        }
    }

    fn at(address: Address, regs: &[Reg], is_load: bool) -> Option<Self> {
        let Address { base, offset: Offset::Imm(start), indexing: Indexing::Offset, is_mergeable: true } =
            address
        else {
            return None;
        };
        Some(Self { is_load, base, start, regs: set_of(regs.iter().copied()) })
    }

    fn end(self) -> i32 {
        self.start + 4 * self.regs.len() as i32
    }

    fn lowest(self) -> Reg {
        Reg::new(self.regs.0.trailing_zeros())
    }

    fn highest(self) -> Reg {
        Reg::new(self.regs.0.ilog2())
    }

    /// The one instruction that does what both do, if there is one.
    fn merge(self, other: Self) -> Option<Kind> {
        let (lower, upper) = if self.start < other.start { (self, other) } else { (other, self) };
        let is_next =
            lower.is_load == upper.is_load && lower.base == upper.base && lower.end() == upper.start;
        if !is_next || lower.highest() >= upper.lowest() {
            return None;
        }
        Self { regs: lower.regs | upper.regs, ..lower }.instruction()
    }

    fn instruction(self) -> Option<Kind> {
        let Self { is_load, base, start, regs } = self;
        let address = Address::mergeable(base, start);
        let rt = self.lowest();
        let rt2 = self.highest();
        let is_pair = rt.number().is_multiple_of(2) && rt2 == rt.plus(1);
        if rt2.is_single() {
            let (precision, rt, offset) = (Precision::Double, rt.enclosing_double(), start);
            let access = if is_load {
                Kind::FloatLoad { precision, rt, base, offset }
            } else {
                Kind::FloatStore { precision, rt, base, offset }
            };
            return is_pair.then_some(access);
        }
        if is_pair && address.offset.fits_pair() {
            return Some(if is_load {
                Kind::LoadPair { rt, rt2, address }
            } else {
                Kind::StorePair { rt, rt2, address }
            });
        }
        // `ldm` and `stm` have no offset, so the run must begin or end at the base, or one word from it.
        let regs: RegList = regs.iter().map(Reg::from).collect();
        let modes = [MultipleMode::Ia, MultipleMode::Ib, MultipleMode::Da, MultipleMode::Db];
        let mode = modes.into_iter().find(|&mode| start_of(mode, regs) == start)?;
        Some(if is_load {
            Kind::LoadMultiple { mode, base, write_back: false, regs }
        } else {
            Kind::StoreMultiple { mode, base, write_back: false, regs }
        })
    }

    fn is_apart_from(self, other: Self) -> bool {
        other.base == self.base && (other.end() <= self.start || self.end() <= other.start)
    }

    /// Whether the access that this run is may change places with all of these instructions.
    fn can_cross(self, access: Inst, others: &[Inst]) -> bool {
        let touched = Touched::by(access);
        others.iter().all(|&other| {
            let may_depend_on_memory = other.writes_memory() || (other.reads_memory() && !self.is_load);
            let is_independent =
                !may_depend_on_memory || Self::of(other).is_some_and(|run| self.is_apart_from(run));
            is_independent && !touched.conflicts_with(Touched::by(other))
        })
    }
}

/// The offset from the base of the first word that `ldm` or `stm` accesses.
fn start_of(mode: MultipleMode, regs: RegList) -> i32 {
    let bytes = regs.bytes() as i32;
    match mode {
        MultipleMode::Ia => 0,
        MultipleMode::Ib => 4,
        MultipleMode::Da => 4 - bytes,
        MultipleMode::Db => -bytes,
    }
}

/// Merges the access with an earlier one, at either's place, and leaves a `nop` at the other's. Tells whether it did.
pub(super) fn try_merge_accesses(before: &mut [Item], current: &mut Inst) -> bool {
    let Some(run) = Run::of(*current) else { return false };
    let mut between = SmallVec::<[Inst; 16]>::new();
    for earlier in recent(before) {
        if Touched::by(*earlier).writes(run.base) {
            return false;
        }
        if let Some(earlier_run) = Run::of(*earlier)
            && let Some(merged) = earlier_run.merge(run)
        {
            let (kept, dropped) = if run.can_cross(*current, &between) {
                (earlier, current)
            } else if earlier_run.can_cross(*earlier, &between) {
                (current, earlier)
            } else {
                return false;
            };
            kept.kind = merged;
            dropped.kind = Kind::Nop;
            return true;
        }
        between.push(*earlier);
    }
    false
}
