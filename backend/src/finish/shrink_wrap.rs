//! Shrink-wrapping: building the frame only on the paths that need it.
//!
//! The prologue goes in the one block that dominates all need for a frame and is in no loop. An early return then
//! costs no push and no pop:
//!
//! ```text
//! prologue                                if x == 0: return
//! if x == 0: epilogue, return     =>      prologue
//! ...                                     ...
//! ```
//!
//! Paths with and without a frame must not meet again, so the few blocks that they share are copied.

use firth_analysis::BlockId;

use super::{Block, Body, Finishing};
use crate::code::{Exit, Item};
use crate::machine::Flow;
use crate::object::Label;
use crate::regalloc::{GREATEST_FRAMED_SHARE, MOST_SHARED};

impl<I: Finishing> Block<I> {
    fn needs_frame(&self) -> bool {
        let needs_frame = |item: &Item<I>| !matches!(item, Item::Inst(inst) if !I::needs_frame(inst));
        I::exit_needs_frame(&self.exit) || self.code().any(needs_frame)
    }
}

impl<I: Finishing> Body<I> {
    /// Takes the frame from the blocks that can do without, and returns the one that must build it. It changes nothing
    /// if that would not pay.
    pub(crate) fn shrink_wrap(&mut self, flow: &Flow) -> Option<Label> {
        let prologue_block = self.latest_prologue_block(flow)?;
        let framed_share = flow.frequency(prologue_block);
        if framed_share > GREATEST_FRAMED_SHARE {
            return None;
        }
        let shared = self.shared_blocks(flow, prologue_block)?;

        // The blocks that the prologue dominates have a frame, and so does a copy of each shared block.
        let dominated =
            flow.dominators.subtree(prologue_block).iter().filter(|&&block| block != flow.cfg.end());
        let mut framed: Vec<Label> = dominated.map(|block| Label::of_block(block.index())).collect();
        let mut copies = Vec::new();
        for block in shared {
            let original = Label::of_block(block.index());
            let frequency = self[original].frequency * framed_share;
            let copy = self.add_block(Block { frequency, ..self[original].clone() });
            copies.push((original, copy));
            framed.push(copy);
        }

        for block in &mut self.blocks {
            block.has_frame = false;
        }
        for label in framed {
            self[label].has_frame = true;
            for target in self[label].exit.targets_mut() {
                if let Some(&(_, copy)) = copies.iter().find(|(original, _)| original == target) {
                    *target = copy;
                }
            }
        }
        Some(Label::of_block(prologue_block.index()))
    }

    /// The last block outside all loops that dominates every block that needs a frame.
    fn latest_prologue_block(&self, flow: &Flow) -> Option<BlockId> {
        let needy = flow.blocks().filter(|block| self.blocks[block.index()].needs_frame());
        let mut dominator = needy.reduce(|dominator, block| flow.dominators.common(dominator, block))?;
        while flow.loops.depth(dominator) > 0 {
            dominator = flow.dominators.immediate(dominator)?;
        }
        Some(dominator)
    }

    /// The blocks that can be reached both through the prologue and without it, if they are few and simple.
    fn shared_blocks(&self, flow: &Flow, prologue_block: BlockId) -> Option<Vec<BlockId>> {
        let mut shared = Vec::new();
        let mut size = 0;
        let mut pending: Vec<BlockId> = flow.dominators.subtree(prologue_block).to_vec();
        while let Some(block) = pending.pop() {
            for &next in flow.successors(block) {
                if flow.dominators.dominates(prologue_block, next) || shared.contains(&next) {
                    continue;
                }
                let code = &self.blocks[next.index()];
                size += code.length().max(1);
                if size > MOST_SHARED || matches!(code.exit, Exit::Table { .. } | Exit::Indirect(_)) {
                    return None;
                }
                shared.push(next);
                pending.push(next);
            }
        }
        shared.sort_unstable();
        Some(shared)
    }
}
