//! Passes over branches and blocks.

pub(super) mod convert_ifs;
pub(super) mod merge_tails;
pub(super) mod simplify_cfg;
pub(super) mod switch_to_table;
pub(super) mod thread_jumps;

use firth_analysis::{BlockId, Cfg};

/// Whether several edges enter the block, and none of them is a backedge.
fn is_forward_join(cfg: &Cfg, block: BlockId) -> bool {
    let predecessors = cfg.predecessors(block);
    predecessors.len() > 1 && predecessors.iter().all(|&source| source < block)
}
