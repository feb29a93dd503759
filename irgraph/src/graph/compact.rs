//! Packing a much-edited graph into dense, ordered storage.

use super::arena::Marks;
use super::edges::List;
use super::{Graph, Node, NodeMap};

impl Graph {
    /// Stores the nodes densely, oldest first, and returns the new handle of each.
    ///
    /// Nodes keep their numbers. Every old handle becomes stale, so none can name another node.
    pub fn compact(&mut self) -> NodeMap<Option<Node>> {
        let (was_placed, mut renamed) = (self.is_placed(), NodeMap::new(self));
        let (order, successor) = (self.nodes().collect::<Vec<Node>>(), self.nodes.successor());
        let mut old_nodes = std::mem::replace(&mut self.nodes, successor);
        let old_targets = std::mem::take(&mut self.edges).targets;
        self.values = Default::default();
        self.reserve(order.len() + order.len() / 4);
        let mut moved = Vec::with_capacity(order.len());
        for old in order {
            let marks = old_nodes.tag_mut(old).marks & Marks::SETTLED;
            let (location, mut data) = (old_nodes.location(old), old_nodes.remove(old));
            let (old_first_edge, arity) = (data.first_edge, data.arity);
            data.clear_lists();
            let new = self.nodes.push(data, location);
            self.data_mut(new).first_edge = self.edges.allocate(new, arity as usize + 1);
            self.nodes.tag_mut(new).marks = marks;
            renamed[old] = Some(new);
            moved.push((new, old_first_edge));
        }
        for (new, old_first_edge) in moved {
            let data = self.data(new);
            let (first_edge, list) = (data.first_edge, data.list_in_block());
            for offset in 0..=data.arity {
                if let Some(target) = renamed[old_targets[(old_first_edge + offset) as usize]] {
                    self.link(first_edge + offset, target, if offset == 0 { list } else { List::Uses });
                }
            }
            self.find_twin(new);
        }
        [self.start, self.end] =
            [self.start, self.end].map(|node| renamed[node].expect("roots are never killed"));
        let old_names = std::mem::take(&mut self.source_names).into_iter();
        self.source_names = old_names.filter_map(|(old, name)| Some((renamed[old]?, name))).collect();
        self.stamp.control += 1;
        self.stamp.data += 1;
        self.placed_at = was_placed.then_some(self.stamp);
        renamed
    }

    /// Makes room for about so many more nodes, which spares growing step by step.
    pub fn reserve(&mut self, nodes: usize) {
        self.nodes.reserve(nodes);
        self.edges.reserve(3 * nodes);
        self.values.reserve(nodes / 3);
    }
}
