//! Finding the blocks that the start block reaches, and removing the others.

use super::{Graph, Node, NodeSet};
use crate::Opcode;

impl Graph {
    /// The blocks that some path from the start block reaches, each after one of its predecessors.
    pub(super) fn reachable_blocks(&self) -> (Vec<Node>, NodeSet) {
        let (mut blocks, mut reached) = (Vec::with_capacity(self.node_count() / 6), NodeSet::new(self));
        blocks.push(self.start_block());
        reached.insert(self.start_block());
        let mut next = 0;
        while let Some(&block) = blocks.get(next) {
            for successor in self.successors(block) {
                if reached.insert(successor) {
                    blocks.push(successor);
                }
            }
            next += 1;
        }
        (blocks, reached)
    }

    /// Kills the blocks that no path from the start reaches, their nodes, and the floating nodes that depend
    /// on those. Returns whether there were any.
    pub fn remove_unreachable_blocks(&mut self) -> bool {
        let found_any = self.all_reachable_at != Some(self.stamp.control) && self.kill_unreachable_blocks();
        self.all_reachable_at = Some(self.stamp.control);
        found_any
    }

    fn kill_unreachable_blocks(&mut self) -> bool {
        let (_, mut reached) = self.reachable_blocks();
        reached.insert(self.end_block());
        let mut dead: Vec<Node> =
            self.nodes_of([Opcode::Block]).filter(|&block| !reached.contains(block)).collect();
        if dead.is_empty() {
            return false;
        }
        let had_keep_alives = !self.inputs(self.end).is_empty();
        self.set_inputs(self.end, &[]);
        let exits: Vec<Node> = dead.iter().flat_map(|&block| self.exits(block)).collect();
        for exit in exits {
            if let Some(entry) = self.destination(exit) {
                self.remove_predecessor(entry.user, entry.position);
            }
        }
        let mut doomed = NodeSet::new(self);
        let mut next = 0;
        while let Some(&node) = dead.get(next) {
            let pinned = self.members(node).filter(|&member| !self.opcode(member).is_floating());
            let floating = self.users(node).filter(|&user| self.opcode(user).is_floating());
            dead.extend(pinned.chain(floating).filter(|&dependant| doomed.insert(dependant)));
            next += 1;
        }
        self.kill_all(&dead);
        if had_keep_alives {
            self.update_keep_alives();
        }
        true
    }
}
