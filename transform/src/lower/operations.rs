//! `lower-operations`: replaces each user's operation that has no instruction for the target by its meaning.
//!
//! It comes first, so that the other lowerings see to the built-in operations that it leaves.

use firth_irgraph::{Graph, TargetDescription};

use crate::costs::has_instruction;

pub(super) fn lower(graph: &mut Graph, target: &TargetDescription) -> usize {
    graph.expand_custom_nodes(|operation| !has_instruction(operation, target))
}
