//! The backedge flags of blocks and their `Phi`s.

use rustc_hash::FxHashSet;

use super::{Graph, Node};

#[derive(Clone, Debug)]
pub(super) struct Backedges {
    control_stamp: u64,
    edges: FxHashSet<Node>,
}

impl Graph {
    /// Flags these control edges, and no others, as backedges until control flow is next edited.
    pub fn set_backedges(&mut self, edges: impl IntoIterator<Item = Node>) {
        self.backedges =
            Some(Backedges { control_stamp: self.stamp.control, edges: edges.into_iter().collect() });
    }

    /// Whether the flags have been set since control flow was last edited.
    pub fn knows_backedges(&self) -> bool {
        self.backedges.as_ref().is_some_and(|flags| flags.control_stamp == self.stamp.control)
    }

    /// Whether this input of a `Block` or `Phi` closes a loop, if the flags are known.
    pub fn is_backedge(&self, node: Node, position: usize) -> Option<bool> {
        let flags = self.backedges.as_ref().filter(|_| self.knows_backedges())?;
        Some(flags.edges.contains(self.inputs(self.block(node).unwrap_or(node)).get(position)?))
    }
}
