//! What several passes are made of. Nothing here is a pass, or decides whether a change pays.

pub(crate) mod access_runs;
pub(crate) mod attributes;
pub(crate) mod branches;
pub(crate) mod clamps;
pub(crate) mod constant_memory;
pub(crate) mod copying;
pub mod loops;
pub(crate) mod memory;
pub(crate) mod operands;
pub(crate) mod orders;
pub(crate) mod weights;
pub(crate) mod worklist;
