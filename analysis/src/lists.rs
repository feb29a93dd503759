//! Many short lists in two allocations.

use std::ops::{Index, Range};

/// A list for each of the numbers from 0, stored end to end.
#[derive(Clone, Debug)]
pub(crate) struct Lists<T> {
    bounds: Vec<u32>,
    items: Vec<T>,
}

impl<T: Copy> Lists<T> {
    /// No lists yet, and room for about `count` short ones.
    pub(crate) fn with_capacity(count: usize) -> Self {
        let mut bounds = Vec::with_capacity(count + 1);
        bounds.push(0);
        Self { bounds, items: Vec::with_capacity(count + count / 2) }
    }

    /// `count` lists, with each item in the list that its key names. Items keep their order.
    pub(crate) fn grouped(count: usize, pairs: impl Iterator<Item = (usize, T)> + Clone) -> Self {
        // Each bound is kept one place too far to the right, where filling its list moves it to the next.
        let mut bounds = vec![0; count + 2];
        pairs.clone().for_each(|(key, _)| bounds[key + 2] += 1);
        for key in 1..bounds.len() {
            bounds[key] += bounds[key - 1];
        }
        let total = bounds.pop().unwrap_or(0) as usize;
        let mut items = pairs.clone().next().map_or(Vec::new(), |(_, item)| vec![item; total]);
        for (key, item) in pairs {
            items[bounds[key + 1] as usize] = item;
            bounds[key + 1] += 1;
        }
        Self { bounds, items }
    }

    /// Adds a list after the others.
    pub(crate) fn push(&mut self, list: impl IntoIterator<Item = T>) {
        self.items.extend(list);
        self.bounds.push(self.items.len() as u32);
    }

    /// The number of lists.
    pub(crate) fn len(&self) -> usize {
        self.bounds.len() - 1
    }
}

impl<T> Lists<T> {
    /// Where a list lies among all the items, for indexing a parallel array.
    #[inline]
    pub(crate) fn range(&self, key: usize) -> Range<usize> {
        self.bounds[key] as usize..self.bounds[key + 1] as usize
    }
}

impl<T> Index<usize> for Lists<T> {
    type Output = [T];

    #[inline]
    fn index(&self, key: usize) -> &[T] {
        &self.items[self.range(key)]
    }
}
