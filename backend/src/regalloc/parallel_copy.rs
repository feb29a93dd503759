//! Turning copies that happen all at once into a sequence.
//!
//! A copy is made as soon as nothing still reads its destination. What remains are cycles, each broken by saving
//! one place in a spare register. No register is set aside for that: when none is spare, a stack slot stands in.
//!
//! ```text
//! (A, B, C) = (B, A, B)     =>     C = B          nothing reads C
//!                                  spare = B      A and B form a cycle
//!                                  B = A
//!                                  A = spare
//! ```

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::slots::{Slot, Slots};
use super::{Place, Source, Step};
use crate::machine::{Class, Register, RegisterFile, RegisterSet, Value};

/// One of the copies. Both of its sides may be in memory.
#[derive(Clone, Copy, Debug)]
pub(super) struct ValueCopy {
    pub(super) class: Class,
    /// The value that arrives, which listings name.
    pub(super) value: Value,
    pub(super) from: Source,
    pub(super) to: Place,
}

impl From<ValueCopy> for Step {
    fn from(ValueCopy { class, value, from, to }: ValueCopy) -> Self {
        Self::Copy { class, value: Some(value), from, to }
    }
}

/// What the pending copies do with one place.
#[derive(Clone, Copy, Default)]
struct Traffic {
    /// How many read it.
    readers: u32,
    /// The index of the one that writes it.
    writer: Option<usize>,
}

/// What a slot is for that stands in for a spare register. Both may be needed at once.
#[derive(Clone, Copy)]
enum SpareSlot {
    /// It holds the value that breaks a cycle.
    Cycle,
    /// It holds the content of a register that is borrowed for a copy from memory to memory.
    Borrowed,
}

pub(super) struct Sequencer {
    file: RegisterFile,
    pub(super) slots: Slots,
    /// The registers that the function writes.
    pub(super) used: RegisterSet,
    /// For each class and each [`SpareSlot`], once it has been needed.
    spare_slots: [[Option<Slot>; 2]; Class::ALL.len()],
    /// The copies. Each is taken out when it has been made.
    pending: Vec<Option<ValueCopy>>,
    traffic: FxHashMap<Place, Traffic>,
    /// The registers that already hold their final value.
    settled: RegisterSet,
}

impl Sequencer {
    pub(super) fn new(file: RegisterFile, slots: Slots, used: RegisterSet) -> Self {
        Self {
            file,
            slots,
            used,
            spare_slots: Default::default(),
            pending: Vec::new(),
            traffic: FxHashMap::default(),
            settled: RegisterSet::default(),
        }
    }

    /// Appends steps that make all the copies. `in_use` is the registers that matter afterwards.
    pub(super) fn sequence(&mut self, copies: &[ValueCopy], in_use: RegisterSet, steps: &mut Vec<Step>) {
        let copies = copies.iter().copied().filter(|copy| copy.from != Source::Place(copy.to));
        if are_independent(copies.clone()) {
            return steps.extend(copies.map(Step::from));
        }
        self.pending.clear();
        self.pending.extend(copies.map(Some));
        self.settled = in_use;
        for (index, copy) in self.pending.iter().flatten().enumerate() {
            self.traffic.entry(copy.to).or_default().writer = Some(index);
            if let Source::Place(from) = copy.from {
                self.traffic.entry(from).or_default().readers += 1;
            }
            if let Place::Register(register) = copy.to {
                self.settled.remove(register);
            }
        }
        // Stores go first, while more registers are spare.
        let is_store =
            |&index: &usize| matches!(self.pending[index], Some(ValueCopy { to: Place::Slot(_), .. }));
        let indices = 0..self.pending.len();
        let mut order: SmallVec<[usize; 16]> = indices.clone().filter(is_store).collect();
        order.extend(indices.filter(|index| !is_store(index)));
        for &index in &order {
            self.emit_chain(index, steps);
        }
        for &index in &order {
            self.break_cycle(index, steps);
        }
        debug_assert!(self.pending.iter().all(Option::is_none));
        self.traffic.clear();
    }

    fn is_read(&self, place: Place) -> bool {
        self.traffic.get(&place).is_some_and(|traffic| traffic.readers > 0)
    }

    /// Makes this copy if its destination is free, and then those that it frees in turn.
    fn emit_chain(&mut self, mut index: usize, steps: &mut Vec<Step>) {
        while let Some(copy) = self.pending[index]
            && !self.is_read(copy.to)
        {
            self.pending[index] = None;
            self.emit(copy, steps);
            if let Place::Register(register) = copy.to {
                self.settled.insert(register);
            }
            let Source::Place(from) = copy.from else { return };
            let traffic = self.traffic.entry(from).or_default();
            traffic.readers -= 1;
            let Some(writer) = traffic.writer else { return };
            index = writer;
        }
    }

    /// Saves the source of this copy, if it is still pending, which turns its cycle into a chain.
    fn break_cycle(&mut self, index: usize, steps: &mut Vec<Step>) {
        let Some(copy @ ValueCopy { class, from: Source::Place(from), .. }) = self.pending[index] else {
            return;
        };
        let saved = match self.spare_register(class) {
            Some(register) => Place::Register(register),
            None => self.spare_slot(class, SpareSlot::Cycle),
        };
        self.emit(ValueCopy { to: saved, ..copy }, steps);
        self.pending[index] = Some(ValueCopy { from: Source::Place(saved), ..copy });
        self.traffic.insert(saved, Traffic { readers: 1, writer: None });
        let freed = self.traffic.remove(&from).expect("the source is read");
        self.emit_chain(freed.writer.expect("in a cycle every source is written"), steps);
    }

    /// Makes one copy. If neither side is a register, it goes through one.
    fn emit(&mut self, copy: ValueCopy, steps: &mut Vec<Step>) {
        if matches!(copy.from, Source::Place(Place::Register(_))) || matches!(copy.to, Place::Register(_)) {
            return steps.push(copy.into());
        }
        let class = copy.class;
        if let Some(spare) = self.spare_register(class) {
            return steps.extend(through(copy, spare));
        }
        let borrowed = self.file.of(class).lowest().expect("a class has registers");
        let register = Place::Register(borrowed);
        let slot = self.spare_slot(class, SpareSlot::Borrowed);
        steps.push(Step::Copy { class, value: None, from: Source::Place(register), to: slot });
        steps.extend(through(copy, borrowed));
        steps.push(Step::Copy { class, value: None, from: Source::Place(slot), to: register });
    }

    /// A register whose content does not matter now, if there is one. It is one that the function need not save, or
    /// saves anyway, if that can be.
    fn spare_register(&mut self, class: Class) -> Option<Register> {
        let unsettled = self.file.of(class) - self.settled;
        let spare: RegisterSet =
            unsettled.iter().filter(|&register| !self.is_read(Place::Register(register))).collect();
        let register = spare.preferring(self.used | self.file.free_of_charge).lowest()?;
        self.used.insert(register);
        Some(register)
    }

    fn spare_slot(&mut self, class: Class, purpose: SpareSlot) -> Place {
        let slot = &mut self.spare_slots[class as usize][purpose as usize];
        Place::Slot(*slot.get_or_insert_with(|| self.slots.add(class)))
    }
}

/// Whether the copies write only registers that none of them reads, as most do. Any order is then right.
fn are_independent(copies: impl Iterator<Item = ValueCopy>) -> bool {
    let [mut read, mut written] = [RegisterSet::default(); 2];
    for copy in copies {
        let Place::Register(to) = copy.to else { return false };
        written.insert(to);
        if let Source::Place(Place::Register(from)) = copy.from {
            read.insert(from);
        }
    }
    (read & written).is_empty()
}

/// A copy in two steps, by way of a register.
fn through(copy: ValueCopy, register: Register) -> [Step; 2] {
    let register = Place::Register(register);
    [ValueCopy { to: register, ..copy }.into(), ValueCopy { from: Source::Place(register), ..copy }.into()]
}
