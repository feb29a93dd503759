//! A table whose entries hold in subtrees of the dominator tree, and which can still be read after the walk.
//!
//! A subtree is a run of positions in preorder. So each key keeps the positions at which its value changes, both where
//! a scope begins and where it ends, and a lookup is a binary search.

use std::hash::Hash;

use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

/// From this position on, until the next change, a key has this value.
#[derive(Clone, Copy, Debug)]
struct Change<V> {
    position: usize,
    value: Option<V>,
}

/// An entry that is in force where the walk is.
#[derive(Clone, Debug)]
struct OpenScope<K, V> {
    end: usize,
    key: K,
    /// The key's value outside the scope.
    hidden: Option<V>,
}

#[derive(Clone, Debug)]
pub(super) struct Scoped<K, V> {
    histories: FxHashMap<K, SmallVec<[Change<V>; 2]>>,
    /// The innermost is last.
    open: Vec<OpenScope<K, V>>,
}

impl<K: Copy + Eq + Hash, V: Copy> Scoped<K, V> {
    pub(super) fn with_capacity(keys: usize) -> Self {
        Self { histories: FxHashMap::with_capacity_and_hasher(keys, FxBuildHasher), open: Vec::new() }
    }

    /// The value at a position that the walk has got to.
    #[inline]
    pub(super) fn get(&self, key: K, position: usize) -> Option<V> {
        let history = self.histories.get(&key)?;
        let past_changes = history.partition_point(|change| change.position <= position);
        history[..past_changes].last()?.value
    }

    /// Gives the key a value in a scope that begins where the walk is.
    pub(super) fn set(&mut self, key: K, value: V, scope: &std::ops::Range<usize>) {
        debug_assert!(self.open.last().is_none_or(|outer| scope.end <= outer.end), "scopes nest");
        let history = self.histories.entry(key).or_default();
        let hidden = history.last().and_then(|change| change.value);
        self.open.push(OpenScope { end: scope.end, key, hidden });
        history.push(Change { position: scope.start, value: Some(value) });
    }

    /// Moves the walk on to the next position.
    pub(super) fn advance(&mut self, position: usize) {
        while let Some(OpenScope { key, hidden, .. }) = self.open.pop_if(|scope| scope.end <= position) {
            self.histories.entry(key).or_default().push(Change { position, value: hidden });
        }
    }
}
