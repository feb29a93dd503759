//! The paths through a function that could do without a frame, if they keep to the scratch registers.
//!
//! Many functions begin with a quick test and an early return. Shrink-wrapping later moves the prologue past such a
//! path, but only if nothing on it has touched a callee-saved register. So the assigner avoids those there.

use firth_analysis::BlockId;

use crate::machine::MachineFunction;

/// Shrink-wrapping pays only if the frame is needed on at most this share of the calls.
pub(crate) const GREATEST_FRAMED_SHARE: f32 = 0.85;

/// The most instructions that paths with and without a frame may have in common, since shrink-wrapping copies them.
pub(crate) const MOST_SHARED: usize = 6;

/// Whether one block could build the frame for all the calls, and leave enough paths without.
fn can_be_shrink_wrapped(function: &MachineFunction, has_call: &[bool]) -> bool {
    let flow = function.flow();
    let calling = flow.blocks().filter(|block| has_call[block.index()]);
    let Some(above_calls) = calling.reduce(|above, block| flow.dominators.common(above, block)) else {
        return true;
    };
    let mut dominators = std::iter::successors(Some(above_calls), |&block| flow.dominators.immediate(block));
    let prologue = dominators.find(|&block| flow.loops.depth(block) == 0).unwrap_or(BlockId::START);
    if flow.frequency(prologue) > GREATEST_FRAMED_SHARE {
        return false;
    }
    let mut follows_prologue = vec![false; function.block_count()];
    follows_prologue[prologue.index()] = true;
    let mut shared = 0;
    for block in flow.blocks().skip(prologue.index() + 1) {
        if flow.predecessors(block).iter().any(|before| follows_prologue[before.index()]) {
            follows_prologue[block.index()] = true;
            if !flow.dominators.dominates(prologue, block) {
                // The terminator is not counted.
                shared += function.block(block).instructions.len() - 1;
            }
        }
    }
    shared <= MOST_SHARED
}

/// For each block, whether it is on a path from the entry to a return that meets no call and no loop. None is if the
/// frame has to be built on entry anyway.
pub(super) fn frameless_blocks(function: &MachineFunction) -> Vec<bool> {
    let flow = function.flow();
    let mut is_frameless = vec![false; function.block_count()];
    let has_call: Vec<bool> = flow.blocks().map(|block| function.has_call(block)).collect();
    if !can_be_shrink_wrapped(function, &has_call) {
        return is_frameless;
    }
    // Forwards: the blocks that such a path from the entry reaches.
    for block in flow.blocks() {
        let is_reached = block == BlockId::START
            || flow.predecessors(block).iter().any(|before| is_frameless[before.index()]);
        is_frameless[block.index()] = is_reached && flow.loops.depth(block) == 0 && !has_call[block.index()];
    }
    // Backwards: of those, the ones from which it goes on to a return.
    for block in flow.blocks().rev() {
        let successors = flow.successors(block);
        let goes_on = successors.is_empty() || successors.iter().any(|next| is_frameless[next.index()]);
        is_frameless[block.index()] &= goes_on;
    }
    is_frameless
}
