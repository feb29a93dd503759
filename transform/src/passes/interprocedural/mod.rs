//! Passes that look across calls.

pub(super) mod arguments;
pub(super) mod dead_entities;
pub(super) mod devirtualise;
pub(super) mod find_callees;
pub(super) mod infer_effects;
pub(super) mod inline;
pub(super) mod read_only_globals;
pub(super) mod share_personality;
pub(super) mod specialise;
pub(super) mod tail_calls;
