//! Passes over branches and blocks.

pub(super) mod convert_ifs;
pub(super) mod merge_tails;
pub(super) mod simplify_cfg;
pub(super) mod switch_to_table;
pub(super) mod thread_jumps;
