//! Looking back over the latest instructions of a block, as the peepholes do.

use crate::arm32::emit::Item;
use crate::arm32::inst::{Half, Inst, Kind, Reg, Role};
use crate::machine::RegisterSet;

/// How many items back a rewrite looks. The limit keeps the peepholes linear in the length of a block.
const WINDOW: usize = 16;

/// The registers that an instruction reads and those that it writes, with a bit for each.
#[derive(Clone, Copy, Default)]
pub(super) struct Touched {
    read: u64,
    written: u64,
}

/// A D register counts as its two halves.
fn bit(reg: Reg) -> u64 {
    debug_assert!(reg.virtual_index().is_none());
    if reg.is_double() { 0b11 << reg.half(Half::Low).0 } else { 1 << reg.0 }
}

impl Touched {
    /// What a call reads and writes is left out.
    pub(super) fn by(mut inst: Inst) -> Self {
        let sp = bit(Reg::SP);
        let mut touched = match inst.kind {
            Kind::LoadMultiple { regs, .. } => Self { read: 0, written: regs.0.into() },
            Kind::StoreMultiple { regs, .. } => Self { read: regs.0.into(), written: 0 },
            Kind::Pop { regs } => Self { read: sp, written: sp | u64::from(regs.0) },
            Kind::Push { regs } => Self { read: sp | u64::from(regs.0), written: sp },
            _ => Self::default(),
        };
        inst.visit_regs(|&mut reg, role| {
            if role != Role::Def {
                touched.read |= bit(reg);
            }
            if role != Role::Use {
                touched.written |= bit(reg);
            }
        });
        touched
    }

    /// What either touches.
    pub(super) fn union(self, other: Self) -> Self {
        Self { read: self.read | other.read, written: self.written | other.written }
    }

    fn all(self) -> u64 {
        self.read | self.written
    }

    pub(super) fn writes(self, reg: Reg) -> bool {
        self.written & bit(reg) != 0
    }

    pub(super) fn touches(self, reg: Reg) -> bool {
        self.all() & bit(reg) != 0
    }

    /// Whether it touches no register outside the set.
    pub(super) fn is_within(self, registers: RegisterSet) -> bool {
        (RegisterSet(self.all()) - registers).is_empty()
    }

    /// Whether it writes a register that the other reads.
    pub(super) fn overwrites(self, other: Self) -> bool {
        self.written & other.read != 0
    }

    /// Whether the two instructions must keep their order for the sake of a register.
    pub(super) fn conflicts_with(self, other: Self) -> bool {
        self.overwrites(other) || other.overwrites(self) || self.written & other.written != 0
    }
}

/// The latest instructions, last first, back to a call or to anything that is no instruction.
pub(super) fn recent(items: &mut [Item]) -> impl Iterator<Item = &mut Inst> {
    let code = items.iter_mut().rev().filter(|item| !item.is_origin()).take(WINDOW);
    code.map_while(|item| match item {
        Item::Inst(inst) if !inst.is_call() => Some(inst),
        _ => None,
    })
}
