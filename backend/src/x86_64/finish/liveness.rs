//! Which physical registers are live at the end of each block. The peepholes may drop whatever only fills a dead one.

use super::{Block, Body};
use crate::code::MachineInst;
use crate::machine::{Flow, RegisterSet};
use crate::x86_64::code::{Exit, Item, Selected};
use crate::x86_64::inst::Reg;
use crate::x86_64::registers::{CALL_CLOBBERED, CALLEE_SAVED, EVERY_REGISTER};

/// What one function's code may read without naming it.
#[derive(Clone, Copy)]
pub(super) struct ImplicitUses {
    /// Those that are live everywhere.
    always: RegisterSet,
    /// Those that each call may hand to a landing pad, or to the second return of `setjmp`.
    at_calls: RegisterSet,
    results: RegisterSet,
}

impl ImplicitUses {
    pub(super) fn of(selected: &Selected) -> Self {
        let frame_pointer =
            if selected.needs.has_frame_pointer { Reg::RBP.as_set() } else { RegisterSet::default() };
        let has_unseen_edges = !selected.handlers.sites.is_empty() || selected.machine.returns_twice;
        Self {
            always: Reg::RSP.as_set() | frame_pointer,
            at_calls: if has_unseen_edges { CALLEE_SAVED } else { RegisterSet::default() },
            results: selected.needs.results,
        }
    }

    /// The registers that are live before an item, given those after it.
    #[inline]
    pub(super) fn before(self, item: &Item, live: RegisterSet) -> RegisterSet {
        match item {
            Item::Inst(inst) if inst.is_call() => (live - inst.writes()) | inst.reads() | self.at_calls,
            Item::Inst(inst) => (live - inst.writes()) | inst.reads() | self.always,
            Item::Assembly(_) => EVERY_REGISTER,
            _ => live,
        }
    }

    /// The registers that an exit reads.
    fn of_exit(self, exit: Exit) -> RegisterSet {
        self.always
            | match exit {
                Exit::Table { index, .. } => index.index.as_set() | index.start.as_set(),
                Exit::Indirect(address) => address.as_set(),
                Exit::Return => self.results,
                Exit::TailCall { .. } => CALL_CLOBBERED,
                _ => RegisterSet::default(),
            }
    }
}

/// What a block does to the set of live registers, going backwards.
struct Transfer {
    /// Those that it reads before it writes them.
    read: RegisterSet,
    written: RegisterSet,
}

impl Transfer {
    fn of(block: &Block, implicit: ImplicitUses) -> Self {
        let mut transfer = Self { read: implicit.of_exit(block.exit), written: RegisterSet::default() };
        for item in block.items.iter().rev() {
            transfer.read = implicit.before(item, transfer.read);
            if let Item::Inst(inst) = item {
                transfer.written |= inst.writes();
            }
        }
        transfer
    }
}

impl Body {
    /// For each block, the registers that are live just before its exit. The blocks must still be those of the flow.
    pub(super) fn live_at_exits(&self, flow: &Flow, implicit: ImplicitUses) -> Vec<RegisterSet> {
        let transfers: Vec<Transfer> =
            self.blocks.iter().map(|block| Transfer::of(block, implicit)).collect();
        let mut at_exit: Vec<RegisterSet> =
            self.blocks.iter().map(|block| implicit.of_exit(block.exit)).collect();
        // A block's set grows at most once for each register, so the work is linear.
        let mut pending: Vec<_> = flow.blocks().collect();
        while let Some(block) = pending.pop() {
            let Transfer { read, written } = transfers[block.index()];
            let on_entry = read | (at_exit[block.index()] - written);
            for &predecessor in flow.predecessors(block) {
                let live = &mut at_exit[predecessor.index()];
                if !(on_entry - *live).is_empty() {
                    *live |= on_entry;
                    pending.push(predecessor);
                }
            }
        }
        at_exit
    }
}
