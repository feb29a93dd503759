//! Replacing the program's handles throughout a graph.

use super::{Graph, Node};
use crate::Entity;
use crate::program::rewrite::{Handles, Rewrite};

impl Graph {
    /// Makes this the body of another function of the same type.
    pub(crate) fn set_function(&mut self, function: Entity) {
        self.function = function;
    }
}

/// Nodes keep their handles, numbers and blocks.
impl Rewrite for Graph {
    fn rewrite(&mut self, handles: &mut impl Handles) {
        let was_placed = self.is_placed();
        self.function.rewrite(handles);
        self.current_location.rewrite(handles);
        let (nodes, locations) = self.nodes.contents_mut();
        locations.iter_mut().for_each(|location| location.rewrite(handles));
        for data in nodes {
            if let Some(op) = data.op_mut() {
                op.rewrite(handles);
            }
            data.mode.rewrite(handles);
        }
        // The handles are part of each node's hash.
        self.values = Default::default();
        for node in self.nodes().collect::<Vec<Node>>() {
            self.find_twin(node);
        }
        self.stamp.data += 1;
        self.placed_at = was_placed.then_some(self.stamp);
    }
}
