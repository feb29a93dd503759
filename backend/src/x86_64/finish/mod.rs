//! Everything between register allocation and emission: the frame, peepholes, and the order of blocks.
//!
//! [`finish`] lists the steps in order. Those that are not this target's own are in [`crate::finish`].

mod expand;
mod frame;
mod hardening;
mod linearise;
mod liveness;
mod peephole;

use self::frame::Frame;
pub(super) use self::hardening::probe_loop;
use super::X86_64;
use super::code::{Exit, FunctionCode, Item, Selected};
use super::inst::{Inst, Reg};
use super::registers::CALLEE_SAVED;
use crate::code::{MachineInst, Origin};
use crate::finish::{BranchCosts, ENTRY, Finishing};
use crate::machine::RegisterSet;
use crate::regalloc::Allocation;

type Body = crate::finish::Body<X86_64>;
type Block = crate::finish::Block<X86_64>;

/// A return that runs on at least this share of the calls has an epilogue of its own. The others jump to a shared one.
const OWN_EPILOGUE_SHARE: f32 = 0.3;

impl Finishing for X86_64 {
    /// What costs time is that the processor must fetch from elsewhere, more than the instruction which says so.
    const BRANCH_COSTS: BranchCosts = BranchCosts { jump: 1.3, second_jump: 0.3, taken: 1.0 };
    const FRAMELESS_BLOCKS_GO_FIRST: bool = false;

    fn needs_frame(inst: &Inst) -> bool {
        let mut touched = inst.writes();
        let mut copy = *inst;
        copy.visit_regs(|reg, _| touched |= reg.as_set());
        inst.is_call() || belongs_to_frame(touched)
    }

    fn exit_needs_frame(exit: &Exit) -> bool {
        match *exit {
            Exit::Table { index, .. } => {
                belongs_to_frame(index.index.as_set() | index.start.as_set() | index.scratch.as_set())
            }
            Exit::Indirect(address) => belongs_to_frame(address.as_set()),
            _ => false,
        }
    }
}

fn belongs_to_frame(registers: RegisterSet) -> bool {
    !(registers & (CALLEE_SAVED | Reg::RSP.as_set())).is_empty()
}

pub(super) fn finish(selected: &Selected, allocation: &Allocation) -> Result<FunctionCode, String> {
    let machine = &selected.machine;
    let frame = Frame::new(selected, allocation)?;
    let mut body = crate::finish::expand(selected, allocation, &frame);
    if machine.optimise {
        body.run_peepholes(selected);
    }

    // The second return of `setjmp` follows no edge, so nothing says whether the frame exists by then.
    let may_shrink_wrap = machine.optimise && frame.can_be_shrink_wrapped() && !machine.returns_twice;
    let late_prologue = if may_shrink_wrap { body.shrink_wrap(machine.flow()) } else { None };
    let prologue_block = late_prologue.unwrap_or(ENTRY);
    let mut prologue = vec![Item::Origin(Origin::PROLOGUE)];
    frame.write_prologue(&mut prologue, &mut body.inner_labels);
    body[prologue_block].items.splice(..0, prologue);

    if machine.optimise && frame.has_long_epilogue() {
        body.share_epilogue(OWN_EPILOGUE_SHARE);
    }
    body.skip_empty_blocks();
    if machine.optimise {
        body.append_successors();
        body.merge_tails();
        body.skip_empty_blocks();
        body.duplicate_tails();
    }

    let items = body.linearise(&frame, prologue_block, machine.optimise);
    Ok(body.into_code(selected, items))
}
