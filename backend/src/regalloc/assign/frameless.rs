//! The paths through a function that could do without a frame, if they keep to the scratch registers.
//!
//! Many functions begin with a quick test and an early return. Shrink-wrapping later moves the prologue past such a
//! path, but only if nothing on it has touched a callee-saved register. So the assigner avoids those there.

use firth_analysis::BlockId;

use crate::machine::MachineFunction;

/// For each block, whether it is on a path from the entry to a return that meets no call and no loop.
pub(super) fn frameless_blocks(function: &MachineFunction) -> Vec<bool> {
    let flow = function.flow();
    let mut is_frameless = vec![false; function.block_count()];
    // Forwards: the blocks that such a path from the entry reaches.
    for block in flow.blocks() {
        let is_reached = block == BlockId::START
            || flow.predecessors(block).iter().any(|before| is_frameless[before.index()]);
        is_frameless[block.index()] = is_reached && flow.loops.depth(block) == 0 && !function.has_call(block);
    }
    // Backwards: of those, the ones from which it goes on to a return.
    for block in flow.blocks().rev() {
        let successors = flow.successors(block);
        let goes_on = successors.is_empty() || successors.iter().any(|next| is_frameless[next.index()]);
        is_frameless[block.index()] &= goes_on;
    }
    is_frameless
}
