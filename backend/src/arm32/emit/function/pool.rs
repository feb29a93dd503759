//! The literals that wait for a place, and how long they can wait.
//!
//! `vldr` reaches a quarter as far as `ldr`, so a pool has two parts: the floats, then the words, each in the
//! order of first use. A constant is shared with an equal one that is waiting, or that lies close enough
//! behind.

use rustc_hash::FxHashMap;

use crate::arm32::inst::{Label, Sym, Via};

/// What a pool can hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Literal {
    Word(u32),
    Single(u32),
    Double(u64),
    /// How far `target` is from `pc` as the instruction at `anchor` reads it.
    Distance {
        target: Label,
        anchor: Label,
    },
    /// The same for a symbol plus an addend, or for its entry in the GOT.
    Symbol {
        via: Via,
        symbol: Sym,
        addend: i32,
        anchor: Label,
    },
}

impl Literal {
    pub(super) fn size(self) -> u64 {
        if matches!(self, Self::Double(_)) { 8 } else { 4 }
    }

    fn is_float(self) -> bool {
        matches!(self, Self::Single(_) | Self::Double(_))
    }

    /// One with an anchor serves a single instruction.
    fn can_be_shared(self) -> bool {
        self.is_float() || matches!(self, Self::Word(_))
    }

    /// How far it can be from `pc`, which reads as the load's address plus 8.
    fn reach(self) -> u64 {
        if self.is_float() { FLOAT_REACH } else { WORD_REACH }
    }
}

const FLOAT_REACH: u64 = 1020;
const WORD_REACH: u64 = 4092;
/// Room for one more literal, for the rest of the sequence that loads it, and for a branch around the pool.
const MARGIN: u64 = 64;

#[derive(Default)]
struct Part {
    entries: Vec<(Label, Literal)>,
    size: u64,
    /// The last offset at which the part can start.
    deadline: Option<u64>,
}

#[derive(Default)]
pub(super) struct Pool {
    floats: Part,
    words: Part,
    /// The latest copy of each constant, with its offset once it is placed.
    copies: FxHashMap<Literal, (Label, Option<u64>)>,
}

impl Pool {
    pub(super) fn is_empty(&self) -> bool {
        self.floats.size + self.words.size == 0
    }

    /// The label of a copy of the literal for a load at this offset. A new copy takes the `unused` label.
    pub(super) fn add(&mut self, literal: Literal, load: u64, unused: Label) -> Label {
        let pc = load + 8;
        if literal.can_be_shared() {
            match self.copies.get(&literal) {
                Some(&(label, place)) if place.is_none_or(|place| pc - place <= literal.reach()) => {
                    return label;
                }
                _ => self.copies.insert(literal, (unused, None)),
            };
        }
        let part = if literal.is_float() { &mut self.floats } else { &mut self.words };
        let deadline = pc + literal.reach() - part.size;
        part.deadline = Some(part.deadline.map_or(deadline, |earlier| earlier.min(deadline)));
        part.entries.push((unused, literal));
        part.size += literal.size();
        unused
    }

    /// Whether the pool could still start at this offset, having grown by one more literal.
    pub(super) fn can_wait_until(&self, offset: u64) -> bool {
        let (floats, words) = (&self.floats, &self.words);
        floats.size + MARGIN <= FLOAT_REACH
            && floats.size + words.size + MARGIN <= WORD_REACH
            && floats.deadline.is_none_or(|deadline| offset <= deadline)
            && words.deadline.is_none_or(|deadline| offset + floats.size + 8 <= deadline)
    }

    /// Empties the pool, whose entries are to be placed in this order from the offset on.
    pub(super) fn take(&mut self, mut offset: u64) -> Vec<(Label, Literal)> {
        let mut entries = std::mem::take(&mut self.floats).entries;
        entries.extend(std::mem::take(&mut self.words).entries);
        for &(label, literal) in &entries {
            if literal.can_be_shared() {
                self.copies.insert(literal, (label, Some(offset)));
            }
            offset += literal.size();
        }
        entries
    }
}
