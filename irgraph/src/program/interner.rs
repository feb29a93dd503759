//! A table that threads share while they build or transform functions.

use std::convert::Infallible;
use std::hash::{BuildHasher, Hash};
use std::sync::RwLock;

use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

/// Gives equal keys one number. The numbers depend on how threads interleave, so nothing may be ordered by them.
#[derive(Debug)]
pub(super) struct Interner<K, V> {
    entries: boxcar::Vec<(K, V)>,
    index: RwLock<HashTable<(u64, u32)>>,
}

impl<K, V> Default for Interner<K, V> {
    fn default() -> Self {
        Self { entries: boxcar::Vec::new(), index: RwLock::default() }
    }
}

impl<K: Clone, V: Clone> Clone for Interner<K, V> {
    fn clone(&self) -> Self {
        Self { entries: self.entries.clone(), index: RwLock::new(self.index.read().expect(POISONED).clone()) }
    }
}

const POISONED: &str = "interning does not panic";

impl<K: Hash + Eq, V> Interner<K, V> {
    /// The key's number. A new key is stored with the value that `describe` gives, unless that fails.
    pub(super) fn intern<E>(&self, key: K, describe: impl FnOnce(&K) -> Result<V, E>) -> Result<u32, E> {
        let hash = FxBuildHasher.hash_one(&key);
        let find = |index: &HashTable<(u64, u32)>| {
            index.find(hash, |&(_, number)| self.get(number).0 == key).map(|&(_, number)| number)
        };
        if let Some(number) = find(&self.index.read().expect(POISONED)) {
            return Ok(number);
        }
        let value = describe(&key)?;
        let mut index = self.index.write().expect(POISONED);
        Ok(find(&index).unwrap_or_else(|| {
            let number = self.add_distinct(key, value);
            index.insert_unique(hash, (hash, number), |&(hash, _)| hash);
            number
        }))
    }

    /// Stores an entry whose key is new.
    pub(super) fn add(&self, key: K, value: V) -> u32 {
        let Ok(number) = self.intern(key, |_| Ok::<V, Infallible>(value));
        number
    }

    /// Every entry, by number.
    pub(super) fn iter(&self) -> impl Iterator<Item = &(K, V)> {
        self.entries.iter().map(|(_, entry)| entry)
    }

    /// Stores an entry that `intern` never finds.
    pub(super) fn add_distinct(&self, key: K, value: V) -> u32 {
        self.entries.push((key, value)) as u32
    }

    #[inline]
    pub(super) fn get(&self, number: u32) -> &(K, V) {
        &self.entries[number as usize]
    }

    /// The key may be changed only if the entry came from `add_distinct`.
    pub(super) fn get_mut(&mut self, number: u32) -> &mut (K, V) {
        self.entries.get_mut(number as usize).expect("the handle belongs to this program")
    }
}
