//! Keeping endless loops reachable from `End`.

use super::{Graph, Node, NodeSet};
use crate::{Mode, Opcode};

impl Graph {
    /// Gives `End` the inputs that make every reachable block, and all its memory, reachable from `End`.
    ///
    /// Only endless loops need any. The builder and the pass driver call this, so a pass need not.
    pub fn update_keep_alives(&mut self) {
        if self.all_reach_end_at == Some(self.stamp.control) {
            return self.set_inputs(self.end, &[]);
        }
        let mut reaches_end = NodeSet::new(self);
        self.mark_predecessors(self.end_block(), &mut reaches_end);
        if self.nodes_of([Opcode::Block]).all(|block| reaches_end.contains(block)) {
            self.all_reach_end_at = Some(self.stamp.control);
            return self.set_inputs(self.end, &[]);
        }
        let (blocks, _) = self.reachable_blocks();
        let mut kept = Vec::new();
        for &block in blocks.iter().rev() {
            if !reaches_end.contains(block) {
                kept.push(block);
                self.mark_predecessors(block, &mut reaches_end);
            }
        }
        if !kept.is_empty() {
            self.keep_loose_memory(&blocks, &mut kept);
        }
        self.set_inputs(self.end, &kept);
    }

    fn mark_predecessors(&self, block: Node, marked: &mut NodeSet) {
        marked.insert(block);
        let mut pending = smallvec::SmallVec::<[Node; 64]>::from_elem(block, 1);
        while let Some(block) = pending.pop() {
            pending.extend(self.predecessors(block).filter(|&predecessor| marked.insert(predecessor)));
        }
    }

    /// Adds the memory values that neither the end block nor anything in `kept` depends on.
    fn keep_loose_memory(&self, blocks: &[Node], kept: &mut Vec<Node>) {
        let mut needed = NodeSet::new(self);
        self.mark_needed(kept.iter().copied().chain([self.end_block()]).collect(), &mut needed);
        for &block in blocks.iter().rev() {
            for node in self.members(block).filter(|&node| self.mode(node) == Mode::Memory) {
                if !needed.contains(node) {
                    kept.push(node);
                    self.mark_needed(vec![node], &mut needed);
                }
            }
        }
    }

    fn mark_needed(&self, mut pending: Vec<Node>, needed: &mut NodeSet) {
        while let Some(node) = pending.pop() {
            if needed.insert(node) {
                pending.extend(self.inputs(node).iter().copied().chain(self.block(node)));
            }
        }
    }
}
