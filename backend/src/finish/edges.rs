//! Removing needless edges: those into an empty block, and those into a block that has no other.

use super::{Block, Body, ENTRY};
use crate::code::{Exit, Isa};
use crate::object::Label;

impl<I: Isa> Body<I> {
    /// Sends every edge into an empty block on to where that goes, and counts the edges that then enter each block.
    pub(crate) fn skip_empty_blocks(&mut self) {
        let mut onward: Vec<Label> = self.labels().collect();
        // Going backwards resolves forward chains at once. A chain that turns back ends at a loop's header.
        for label in self.labels().rev().filter(|&label| label != ENTRY) {
            if let Exit::Jump(target) = self[label].exit
                && !self[label].has_code()
            {
                onward[label.index()] = onward[target.index()];
            }
        }
        let exits = self.blocks.iter_mut().flat_map(|block| block.exit.targets_mut());
        let tables = self
            .jump_tables
            .iter_mut()
            .flat_map(|table| table.targets.iter_mut().chain([&mut table.default]));
        let address_taken = self.symbol_labels.iter_mut().map(|(_, label)| label);
        let landing_pads = self.handlers.sites.iter_mut().map(|site| &mut site.pad);
        exits
            .chain(tables)
            .chain(address_taken)
            .chain(landing_pads)
            .for_each(|label| *label = onward[label.index()]);
        self.count_entries();
    }

    fn count_entries(&mut self) {
        for block in &mut self.blocks {
            block.entries = 0;
        }
        let mut pending = Vec::with_capacity(self.blocks.len());
        pending.extend(self.roots());
        while let Some(label) = pending.pop() {
            self[label].entries += 1;
            if self[label].entries > 1 {
                continue;
            }
            match self[label].exit {
                Exit::Jump(target) => pending.push(target),
                Exit::Branch { taken, otherwise, .. } => pending.extend([taken, otherwise]),
                Exit::Table { table, .. } => pending.extend(self.jump_tables[table as usize].labels()),
                _ => {}
            }
        }
    }

    /// Makes the returns that have a frame, and run less often than this, jump to one block that only returns.
    pub(crate) fn share_epilogue(&mut self, frequency: f32) {
        let has_epilogue = |block: &Block<I>| block.exit == Exit::Return && block.has_frame;
        let mut returns: Vec<Label> = self.labels().filter(|&label| has_epilogue(&self[label])).collect();
        // The most frequent return joins them in any case, as the layout will make its jump free.
        returns.sort_by(|&a, &b| self[b].frequency.total_cmp(&self[a].frequency));
        let most_frequent = returns.first().copied();
        returns.retain(|&label| self[label].frequency < frequency || Some(label) == most_frequent);
        let [first, _, ..] = returns[..] else { return };
        let frequency = returns.iter().map(|&label| self[label].frequency).sum();
        let epilogue = self.add_block(Block { items: Vec::new(), frequency, ..self[first] });
        for label in returns {
            self[label].exit = Exit::Jump(epilogue);
        }
    }

    /// Appends each block that has one predecessor, which jumps to it, to that.
    pub(crate) fn append_successors(&mut self) {
        for label in self.labels() {
            while self[label].entries > 0 && self.try_append_successor(label) {}
        }
    }

    /// Appends to a block the later one that it jumps to, if nothing else enters that, and tells whether it did.
    pub(crate) fn try_append_successor(&mut self, label: Label) -> bool {
        let Exit::Jump(next) = self[label].exit else { return false };
        if next.index() <= label.index()
            || self[next].entries != 1
            || self[next].has_frame != self[label].has_frame
        {
            return false;
        }
        let items = std::mem::take(&mut self[next].items);
        self[label].items.extend(items);
        self[label].exit = self[next].exit;
        self[label].taken_share = self[next].taken_share;
        self[next].entries = 0;
        true
    }
}
