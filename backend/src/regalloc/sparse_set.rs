//! A few records, each about one value, that are found and removed in O(1) (Briggs and Torczon 1993).

use crate::machine::{MachineFunction, Value};

/// A guess at the records in a set, for reserving memory.
const TYPICAL_SIZE: usize = 16;

/// What a [`SparseSet`] holds.
pub(super) trait OfValue {
    fn value(&self) -> Value;
}

#[derive(Debug)]
pub(super) struct SparseSet<T> {
    records: Vec<T>,
    /// For each value, where its record is. That holds only if the record there agrees, so nothing is ever cleared.
    positions: Vec<u32>,
}

impl<T: OfValue> SparseSet<T> {
    pub(super) fn new(function: &MachineFunction) -> Self {
        Self { records: Vec::with_capacity(TYPICAL_SIZE), positions: vec![u32::MAX; function.value_count()] }
    }

    pub(super) fn records(&self) -> &[T] {
        &self.records
    }

    /// Each record must stay about the same value.
    pub(super) fn records_mut(&mut self) -> &mut [T] {
        &mut self.records
    }

    /// Where the value's record is among the [`records`](Self::records).
    #[inline]
    pub(super) fn position(&self, value: Value) -> Option<usize> {
        let position = self.positions[value.index()] as usize;
        (self.records.get(position)?.value() == value).then_some(position)
    }

    /// Adds the record of a value that has none, and returns its position.
    #[inline]
    pub(super) fn push(&mut self, record: T) -> usize {
        let position = self.records.len();
        self.positions[record.value().index()] = position as u32;
        self.records.push(record);
        position
    }

    /// The last record takes the place of the one that is removed.
    #[inline]
    pub(super) fn remove(&mut self, value: Value) -> Option<T> {
        let position = self.position(value)?;
        let last = self.records.last()?.value();
        self.positions[last.index()] = position as u32;
        Some(self.records.swap_remove(position))
    }

    pub(super) fn clear(&mut self) {
        self.records.clear();
    }
}
