//! Packing a much-edited graph into dense, ordered storage.

use super::edges::{List, NO_EDGE};
use super::{Graph, Node, NodeData, NodeMap};
use crate::{Mode, Op};

impl Graph {
    /// Stores the nodes densely, oldest first, and returns the new handle of each.
    ///
    /// Nodes keep their numbers. Every old handle becomes stale, so none can name another node.
    pub fn compact(&mut self) -> NodeMap<Option<Node>> {
        let mut order: Vec<Node> = self.nodes().collect();
        order.sort_by_key(|&node| self.number(node));
        let was_placed = self.is_placed();
        let moved: Vec<NodeData> = order.iter().map(|&node| self.data(node).clone()).collect();
        let old_targets = std::mem::take(&mut self.edges).targets;
        let mut renamed = NodeMap::new(self);
        self.vacate();
        for (&old, data) in order.iter().zip(&moved) {
            let new =
                self.nodes.insert(NodeData { capacity: data.arity, lists: [NO_EDGE; 4], ..data.clone() });
            self.data_mut(new).first_edge = self.edges.allocate(new, data.arity as usize + 1);
            self.index_bound = self.index_bound.max(new.index() + 1);
            renamed[old] = Some(new);
        }
        for (&old, data) in order.iter().zip(&moved) {
            let new = renamed[old].expect("every node was moved");
            let first_edge = self.data(new).first_edge;
            for offset in 0..=data.arity {
                if let Some(target) = renamed[old_targets[(data.first_edge + offset) as usize]] {
                    let list = if offset == 0 { data.list_in_block() } else { List::Uses };
                    self.link(first_edge + offset, target, list);
                }
            }
            self.find_twin(new);
        }
        [self.start, self.end] =
            [self.start, self.end].map(|node| renamed[node].expect("roots are never killed"));
        self.stamp.control += 1;
        self.stamp.data += 1;
        self.placed_at = was_placed.then_some(self.stamp);
        renamed
    }

    /// Empties every slot, highest first. The slot map then hands them out lowest first, in a new generation.
    fn vacate(&mut self) {
        let filler = NodeData { op: Op::NoMem, mode: Mode::Memory, ..self.data(self.start).clone() };
        // Index 0 is the slot map's own.
        while self.nodes.len() + 1 < self.index_bound {
            self.nodes.insert(filler.clone());
        }
        let slots: Vec<Node> = self.nodes().collect();
        for &slot in slots.iter().rev() {
            self.nodes.remove(slot);
        }
        self.index_bound = 0;
        self.values = Default::default();
    }
}
