//! Value numbering of floating nodes.
//!
//! Edits do not maintain the table. A lookup compares against each candidate as it is now, so an entry for a
//! node that has since been edited or killed merely fails to match.

use std::hash::BuildHasher;

use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

use super::arena::Marks;
use super::{Graph, Node};
use crate::{Mode, Op};

#[derive(Clone, Debug, Default)]
pub(super) struct ValueTable(HashTable<(u32, Node)>);

impl ValueTable {
    pub(super) fn reserve(&mut self, more: usize) {
        self.0.reserve(more, |&(hash, _)| spread(hash));
    }
}

/// The table takes its bucket from the lowest bits of a hash, and its tag from the highest.
#[inline]
fn spread(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

fn hash(op: &Op, mode: Mode, inputs: &[Node]) -> u32 {
    FxBuildHasher.hash_one((op, mode, inputs)) as u32
}

impl Graph {
    #[inline]
    fn lookup(&self, hash: u32, op: &Op, mode: Mode, inputs: &[Node]) -> Option<Node> {
        let is_twin = |&(entry_hash, node): &(u32, Node)| {
            entry_hash == hash
                && self.nodes.find(node).is_some_and(|data| data.op() == op && data.mode == mode)
                && self.inputs(node) == inputs
        };
        self.values.0.find(spread(hash), is_twin).map(|&(_, node)| node)
    }

    fn record(&mut self, hash: u32, node: Node) {
        let is_outdated = |&(known, other): &(u32, Node)| {
            known == hash
                && self
                    .nodes
                    .find(other)
                    .is_none_or(|data| self::hash(data.op(), data.mode, self.inputs(other)) != hash)
        };
        // An expression that is made and rewritten again and again must not pile up entries.
        match self.values.0.find_bucket_index(spread(hash), is_outdated) {
            Some(index) => self.values.0.get_bucket_mut(index).expect("it was just found").1 = node,
            None => _ = self.values.0.insert_unique(spread(hash), (hash, node), |&(hash, _)| spread(hash)),
        }
        self.nodes.tag_mut(node).marks.insert(Marks::NUMBERED);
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
    #[inline]
    pub fn find_twin(&mut self, node: Node) -> Option<Node> {
        let opcode = self.opcode(node);
        let is_due = opcode.is_floating()
            && !opcode.is_distinct()
            && !self.nodes.tag_mut(node).marks.contains(Marks::NUMBERED);
        if is_due { self.number_again(node) } else { None }
    }

    fn number_again(&mut self, node: Node) -> Option<Node> {
        let (op, mode, inputs) = (self.op(node), self.mode(node), self.inputs(node));
        let hash = hash(op, mode, inputs);
        let found = self.lookup(hash, op, mode, inputs);
        match found {
            None => self.record(hash, node),
            Some(twin) => self.nodes.tag_mut(twin).marks.insert(Marks::NUMBERED),
        }
        found.filter(|&twin| twin != node)
    }
}
