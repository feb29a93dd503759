//! Removing needless edges: those into an empty block, and those into a block that has no other.

use super::{Body, ENTRY};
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
