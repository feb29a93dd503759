//! Passes over values: folding, value numbering, ranges, known bits and reassociation.

pub(super) mod combined;
pub(super) mod dead_code;
pub(super) mod decide_by_ranges;
pub(super) mod fold;
pub(super) mod lower_multiplication;
pub(super) mod narrow;
pub(super) mod number_values;
pub(super) mod partial_redundancies;
pub(super) mod reassociate;
pub(super) mod rewrite;
