//! Everything between register allocation and emission: the frame, peepholes, branches, and the order of blocks.
//!
//! [`finish`] lists the steps in order. Those that are not ARM's own are in [`crate::finish`].

mod branches;
mod edges;
mod expand;
mod frame;
mod hardening;
mod linearise;
mod multiple;
mod peephole;
mod window;

use self::frame::Frame;
use super::code::{A32, Exit, Selected};
use super::emit::{FunctionCode, Item, Origin};
use super::inst::{Inst, Kind, Reg, Via};
use super::registers::SCRATCH;
use crate::finish::{BranchCosts, ENTRY, Finishing, InnerLabels};
use crate::regalloc::Allocation;

type Body = crate::finish::Body<A32>;
type Block = crate::finish::Block<A32>;

impl Finishing for A32 {
    /// Only executed instructions count. Either edge of a branch saves as much as the other by falling through, and
    /// the likelier one wins the tie.
    const BRANCH_COSTS: BranchCosts = BranchCosts { jump: 1.0, second_jump: 1.0, taken: 0.01 };
    const FRAMELESS_BLOCKS_GO_FIRST: bool = true;

    fn needs_frame(inst: &Inst) -> bool {
        inst.is_call() || !window::Touched::by(*inst).is_within(SCRATCH)
    }

    fn exit_needs_frame(exit: &Exit) -> bool {
        matches!(*exit, Exit::Table { index: reg, .. } | Exit::Indirect(reg) if !SCRATCH.contains(reg.into()))
    }
}

pub(super) fn finish(selected: &Selected, allocation: &Allocation) -> Result<FunctionCode, String> {
    let machine = &selected.machine;
    let frame = Frame::new(selected, allocation)?;
    let mut body = crate::finish::expand(selected, allocation, &frame);

    // The second return of `setjmp` follows no edge, so nothing says whether the frame exists by then.
    let may_shrink_wrap = machine.optimise && frame.can_be_shrink_wrapped() && !machine.returns_twice;
    let late_prologue = if may_shrink_wrap { body.shrink_wrap(machine.flow()) } else { None };
    let prologue_block = late_prologue.unwrap_or(ENTRY);
    let mut prologue = vec![Item::Origin(Origin::PROLOGUE)];
    frame.write_prologue(&mut prologue, &mut body.inner_labels);
    body[prologue_block].items.splice(..0, prologue);

    body.skip_empty_blocks();
    if machine.optimise {
        body.blocks.iter_mut().for_each(Block::run_peepholes);
        body.convert_ifs();
        body.merge_tails();
        body.skip_empty_blocks();
        body.duplicate_tails();
        body.predicate_edges();
    }

    let mut items = body.linearise(&frame, prologue_block);
    if selected.subtarget.long_calls {
        items = with_long_calls(items);
    }
    Ok(body.into_code(selected, items))
}

/// Makes each direct call load its target from the GOT into `ip`, which any call may change.
fn with_long_calls(items: Vec<Item>) -> Vec<Item> {
    let mut result = Vec::with_capacity(items.len());
    for item in items {
        let (cond, symbol, jump) = match item {
            Item::Inst(Inst { cond, kind: Kind::Call { callee } }) => {
                (cond, callee, Kind::CallReg { rm: Reg::IP })
            }
            Item::Inst(Inst { cond, kind: Kind::TailCall { callee } }) => {
                (cond, callee, Kind::BranchReg { rm: Reg::IP })
            }
            other => {
                result.push(other);
                continue;
            }
        };
        let load = Kind::SymbolAddress { via: Via::Got, rd: Reg::IP, symbol, addend: 0 };
        result.extend([load, jump].map(|kind| Item::Inst(kind.when(cond))));
    }
    result
}
