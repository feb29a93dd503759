//! The data that follows a function's code: its literals, largest first so that each is aligned, and its jump tables.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;

use crate::x86_64::inst::Literal;

/// The bytes of an entry of a jump table, which is the distance from the table to the target.
pub(super) const TABLE_ENTRY_BYTES: u8 = 4;

/// What stands between the code and the data: `int3`.
pub(super) const PADDING: u8 = 0xcc;

/// What a function's instructions refer to. Tables that none does any more are left out.
#[derive(Default)]
pub(super) struct Pool {
    /// Each literal's number, in the order of their first uses.
    numbers: FxHashMap<Literal, u32>,
    pub(super) tables: Vec<u32>,
}

impl Pool {
    /// The number of a literal, which is added if it is new.
    pub(super) fn literal(&mut self, literal: Literal) -> u32 {
        let next = self.numbers.len() as u32;
        *self.numbers.entry(literal).or_insert(next)
    }

    pub(super) fn add_table(&mut self, position: u32) {
        if let Err(index) = self.tables.binary_search(&position) {
            self.tables.insert(index, position);
        }
    }

    /// The literals with their numbers, in the order in which they lie.
    pub(super) fn literals(&self) -> Vec<(Literal, u32)> {
        let mut literals: Vec<_> = self.numbers.iter().map(|(&literal, &number)| (literal, number)).collect();
        literals.sort_unstable_by_key(|&(literal, number)| (Reverse(literal.size), number));
        literals
    }

    /// The alignment of its start, unless it is empty.
    pub(super) fn align(&self) -> Option<u8> {
        let of_tables = (!self.tables.is_empty()).then_some(TABLE_ENTRY_BYTES);
        self.numbers.keys().map(|literal| literal.size).chain(of_tables).max()
    }
}
