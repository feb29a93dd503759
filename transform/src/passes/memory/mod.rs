//! Passes over loads, stores and calls of the C library.

mod checked_calls;
pub(super) mod dead_stores;
pub(super) mod expand_copies;
pub(super) mod forward_loads;
pub(super) mod merge_accesses;
pub(super) mod queries;
pub(super) mod replace_scalars;
pub(super) mod simplify_calls;
pub(super) mod split_memory;
mod square_roots;
