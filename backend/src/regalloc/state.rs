//! Which value each register holds at one point.

use super::sparse_set::{OfValue, SparseSet};
use crate::machine::{MachineFunction, Register, RegisterSet, Value};

/// A value in a register.
#[derive(Clone, Copy, Debug)]
pub(super) struct Holding {
    pub(super) value: Value,
    pub(super) register: Register,
    /// Whether the value has been in its stack slot on every path to here, so that a further eviction needs no store.
    /// Resolution may choose to store a value at its definition instead, which this does not show.
    pub(super) is_stored: bool,
}

impl OfValue for Holding {
    fn value(&self) -> Value {
        self.value
    }
}

/// The registers' contents. A value is in at most one.
#[derive(Debug)]
pub(super) struct State {
    holdings: SparseSet<Holding>,
    occupied: RegisterSet,
}

impl State {
    /// All the registers are free.
    pub(super) fn new(function: &MachineFunction) -> Self {
        Self { holdings: SparseSet::new(function), occupied: RegisterSet::default() }
    }

    /// Makes these the only holdings.
    #[inline]
    pub(super) fn reset(&mut self, holdings: &[Holding]) {
        self.holdings.clear();
        self.occupied = RegisterSet::default();
        for &holding in holdings {
            self.insert(holding);
        }
    }

    pub(super) fn holdings(&self) -> &[Holding] {
        self.holdings.records()
    }

    pub(super) fn occupied(&self) -> RegisterSet {
        self.occupied
    }

    #[inline]
    pub(super) fn find(&self, value: Value) -> Option<Holding> {
        Some(self.holdings()[self.holdings.position(value)?])
    }

    #[inline]
    pub(super) fn register_of(&self, value: Value) -> Option<Register> {
        self.find(value).map(|holding| holding.register)
    }

    pub(super) fn holder_of(&self, register: Register) -> Option<Holding> {
        if !self.occupied.contains(register) {
            return None;
        }
        self.holdings().iter().copied().find(|holding| holding.register == register)
    }

    #[inline]
    pub(super) fn insert(&mut self, holding: Holding) {
        debug_assert!(!self.occupied.contains(holding.register));
        self.occupied.insert(holding.register);
        self.holdings.push(holding);
    }

    #[inline]
    pub(super) fn remove(&mut self, value: Value) -> Option<Holding> {
        let holding = self.holdings.remove(value)?;
        self.occupied.remove(holding.register);
        Some(holding)
    }
}
