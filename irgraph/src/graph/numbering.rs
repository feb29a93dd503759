//! Value numbering of floating nodes.
//!
//! Edits do not maintain the table. A lookup compares against each candidate as it is now, so an entry for a
//! node that has since been edited or killed merely fails to match.

use std::hash::BuildHasher;

use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

use super::{Graph, Node};
use crate::{Mode, Op};

#[derive(Clone, Debug, Default)]
pub(super) struct ValueTable(HashTable<(u64, Node)>);

fn hash(op: &Op, mode: Mode, inputs: &[Node]) -> u64 {
    FxBuildHasher.hash_one((op, mode, inputs))
}

impl Graph {
    #[inline]
    fn lookup(&self, hash: u64, op: &Op, mode: Mode, inputs: &[Node]) -> Option<Node> {
        let is_twin = |&(entry_hash, node): &(u64, Node)| {
            entry_hash == hash
                && self.nodes.get(node).is_some_and(|data| data.op == *op && data.mode == mode)
                && self.inputs(node) == inputs
        };
        self.values.0.find(hash, is_twin).map(|&(_, node)| node)
    }

    fn record(&mut self, hash: u64, node: Node) {
        self.values.0.insert_unique(hash, (hash, node), |&(hash, _)| hash);
    }

    /// The floating node with these parts, made if there is none.
    pub(crate) fn numbered(&mut self, op: Op, mode: Mode, inputs: &[Node]) -> Node {
        let hash = hash(&op, mode, inputs);
        self.lookup(hash, &op, mode, inputs).unwrap_or_else(|| {
            let node = self.new_node(op, mode, None, inputs);
            self.record(hash, node);
            node
        })
    }

    /// Numbers a floating node anew, as after an edit: returns another with the same operation and inputs if
    /// one is known. Otherwise this node becomes the one that later lookups find.
    pub fn find_twin(&mut self, node: Node) -> Option<Node> {
        let (op, mode, inputs) = (self.op(node), self.mode(node), self.inputs(node));
        if !op.opcode().is_floating() || op.opcode().is_distinct() {
            return None;
        }
        let hash = hash(op, mode, inputs);
        let found = self.lookup(hash, op, mode, inputs);
        if found.is_none() {
            self.record(hash, node);
        }
        found.filter(|&twin| twin != node)
    }
}
