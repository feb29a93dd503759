//! Which value each register holds at one point.

use smallvec::SmallVec;

use crate::machine::{Register, RegisterSet, Value};

/// How many values a state holds without allocating.
const INLINE_HOLDINGS: usize = 14;

/// A value in a register.
#[derive(Clone, Copy, Debug)]
pub(super) struct Holding {
    pub(super) value: Value,
    pub(super) register: Register,
    /// Whether the value has been in its stack slot on every path to here, so that a further eviction needs no store.
    /// Resolution may choose to store a value at its definition instead, which this does not show.
    pub(super) is_stored: bool,
}

/// The registers' contents. A value is in at most one.
#[derive(Clone, Debug, Default)]
pub(super) struct State {
    holdings: SmallVec<[Holding; INLINE_HOLDINGS]>,
    occupied: RegisterSet,
}

impl State {
    pub(super) fn holdings(&self) -> &[Holding] {
        &self.holdings
    }

    pub(super) fn occupied(&self) -> RegisterSet {
        self.occupied
    }

    pub(super) fn find(&self, value: Value) -> Option<Holding> {
        self.holdings.iter().copied().find(|holding| holding.value == value)
    }

    pub(super) fn register_of(&self, value: Value) -> Option<Register> {
        self.find(value).map(|holding| holding.register)
    }

    pub(super) fn holder_of(&self, register: Register) -> Option<Holding> {
        self.holdings.iter().copied().find(|holding| holding.register == register)
    }

    pub(super) fn insert(&mut self, holding: Holding) {
        debug_assert!(!self.occupied.contains(holding.register));
        self.occupied.insert(holding.register);
        self.holdings.push(holding);
    }

    pub(super) fn remove(&mut self, value: Value) -> Option<Holding> {
        let index = self.holdings.iter().position(|holding| holding.value == value)?;
        let holding = self.holdings.swap_remove(index);
        self.occupied.remove(holding.register);
        Some(holding)
    }
}
