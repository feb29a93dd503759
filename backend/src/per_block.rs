//! A list for each block, without an allocation for each.

use std::ops::{Index, Range};

use firth_analysis::BlockId;

/// Lists that lie end to end, in the order in which they were written. Each is empty until then.
///
/// To write one, push its items to [`items`](Self::items), and then [`close`](Self::close) it.
#[derive(Clone, Debug)]
pub(crate) struct PerBlock<T> {
    pub(crate) items: Vec<T>,
    ranges: Vec<Range<u32>>,
    /// Where the list that is being written begins.
    open: u32,
}

impl<T: Copy> PerBlock<T> {
    pub(crate) fn new(blocks: usize, capacity: usize) -> Self {
        Self { items: Vec::with_capacity(capacity), ranges: vec![0..0; blocks], open: 0 }
    }

    /// Makes the items that have been pushed since the last list the block's list. If it had one of the same
    /// length, they take that one's place.
    #[inline]
    pub(crate) fn close(&mut self, block: BlockId) {
        let old = self.range(block);
        let new = self.open as usize..self.items.len();
        if old.len() == new.len() {
            self.items.copy_within(new.clone(), old.start);
            self.items.truncate(new.start);
        } else {
            self.open = new.end as u32;
            self.ranges[block.index()] = new.start as u32..self.open;
        }
    }

    pub(crate) fn set(&mut self, block: BlockId, list: impl IntoIterator<Item = T>) {
        self.items.extend(list);
        self.close(block);
    }

    /// Where the block's list lies among the items.
    #[inline]
    pub(crate) fn range(&self, block: BlockId) -> Range<usize> {
        let range = &self.ranges[block.index()];
        range.start as usize..range.end as usize
    }

    pub(crate) fn list_mut(&mut self, block: BlockId) -> &mut [T] {
        let range = self.range(block);
        &mut self.items[range]
    }
}

impl<T: Copy> Index<BlockId> for PerBlock<T> {
    type Output = [T];

    #[inline]
    fn index(&self, block: BlockId) -> &[T] {
        &self.items[self.range(block)]
    }
}
