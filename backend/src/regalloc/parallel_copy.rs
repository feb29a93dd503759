//! Turning copies that happen all at once into a sequence.
//!
//! A copy is made as soon as nothing still reads its destination. What remains are cycles, each broken by saving
//! one place in a spare register. No register is set aside for that: when none is spare, a stack slot stands in.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::slots::{Slot, Slots};
use super::{Place, Source, Step};
use crate::machine::{Class, Register, RegisterFile, RegisterSet, Value};

#[derive(Clone, Copy, Debug)]
pub(super) struct Transport {
    pub(super) class: Class,
    /// The value that arrives, which listings name.
    pub(super) value: Value,
    pub(super) from: Source,
    pub(super) to: Place,
}

pub(super) struct Sequencer {
    file: RegisterFile,
    pub(super) slots: Slots,
    /// The registers that the function saves anyway, or need not save.
    available: RegisterSet,
    pub(super) used: RegisterSet,
    /// For each class, the slot that breaks cycles and the one that holds a borrowed register.
    spare_slots: [[Option<Slot>; 2]; 2],
    pending: Vec<Option<Transport>>,
    /// For each place, how many pending copies read it, and which one writes it.
    traffic: FxHashMap<Place, (u32, Option<usize>)>,
    /// The registers that already hold their final value.
    settled: RegisterSet,
}

impl Sequencer {
    pub(super) fn new(file: RegisterFile, slots: Slots, used: RegisterSet) -> Self {
        Self {
            file,
            slots,
            available: used | file.free_of_charge,
            used,
            spare_slots: Default::default(),
            pending: Vec::new(),
            traffic: FxHashMap::default(),
            settled: RegisterSet::default(),
        }
    }

    /// Appends steps that make all the copies. `in_use` is the registers that matter afterwards.
    pub(super) fn sequence(
        &mut self,
        copies: impl Iterator<Item = Transport>,
        in_use: RegisterSet,
        steps: &mut Vec<Step>,
    ) {
        self.pending.clear();
        self.pending.extend(copies.filter(|copy| copy.from != Source::Place(copy.to)).map(Some));
        self.settled = in_use;
        for (index, copy) in self.pending.iter().flatten().enumerate() {
            self.traffic.entry(copy.to).or_default().1 = Some(index);
            if let Source::Place(from) = copy.from {
                self.traffic.entry(from).or_default().0 += 1;
            }
            if let Place::Register(register) = copy.to {
                self.settled.remove(register);
            }
        }
        // Stores go first, while more registers are spare.
        let mut order: SmallVec<[usize; 16]> = (0..self.pending.len()).collect();
        order.sort_by_key(|&index| {
            matches!(self.pending[index], Some(Transport { to: Place::Register(_), .. }))
        });
        order.iter().for_each(|&index| self.emit_chain(index, steps));
        order.iter().for_each(|&index| self.break_cycle(index, steps));
        self.traffic.clear();
    }

    fn readers(&self, place: Place) -> u32 {
        self.traffic.get(&place).map_or(0, |traffic| traffic.0)
    }

    /// Makes this copy if its destination is free, and then those that it frees in turn.
    fn emit_chain(&mut self, mut index: usize, steps: &mut Vec<Step>) {
        while let Some(copy) = self.pending[index].filter(|copy| self.readers(copy.to) == 0) {
            self.pending[index] = None;
            self.emit(copy, steps);
            if let Place::Register(register) = copy.to {
                self.settled.insert(register);
            }
            let Source::Place(from) = copy.from else { return };
            let traffic = self.traffic.entry(from).or_default();
            traffic.0 -= 1;
            let Some(writer) = traffic.1 else { return };
            index = writer;
        }
    }

    fn break_cycle(&mut self, index: usize, steps: &mut Vec<Step>) {
        let Some(copy @ Transport { class, from: Source::Place(from), .. }) = self.pending[index] else {
            return;
        };
        let saved = self
            .spare_register(class)
            .map_or_else(|| Place::Slot(self.spare_slot(class, 0)), Place::Register);
        self.emit(Transport { to: saved, ..copy }, steps);
        self.pending[index] = Some(Transport { from: Source::Place(saved), ..copy });
        self.traffic.insert(saved, (1, None));
        let (_, writer) = self.traffic.remove(&from).expect("the source is read");
        self.emit_chain(writer.expect("in a cycle every source is written"), steps);
    }

    fn emit(&mut self, copy: Transport, steps: &mut Vec<Step>) {
        let Transport { class, value, from, to } = copy;
        let mut push = |value, from, to| steps.push(Step::Copy { class, value, from, to });
        if matches!(from, Source::Place(Place::Register(_))) || matches!(to, Place::Register(_)) {
            return push(Some(value), from, to);
        }
        let spare = self.spare_register(class);
        let carrier = Place::Register(spare.unwrap_or_else(|| self.any_register(class)));
        let refuge = spare.is_none().then(|| Place::Slot(self.spare_slot(class, 1)));
        refuge.inspect(|&refuge| push(None, Source::Place(carrier), refuge));
        push(Some(value), from, carrier);
        push(Some(value), Source::Place(carrier), to);
        refuge.inspect(|&refuge| push(None, Source::Place(refuge), carrier));
    }

    fn spare_register(&mut self, class: Class) -> Option<Register> {
        let candidates = self.file.of(class) - self.settled;
        let unread: RegisterSet =
            candidates.iter().filter(|&register| self.readers(Place::Register(register)) == 0).collect();
        unread.preferring(self.available).lowest().inspect(|&register| {
            self.used.insert(register);
            self.available.insert(register);
        })
    }

    fn any_register(&self, class: Class) -> Register {
        self.file.of(class).lowest().expect("a class has registers")
    }

    fn spare_slot(&mut self, class: Class, purpose: usize) -> Slot {
        *self.spare_slots[class as usize][purpose].get_or_insert_with(|| self.slots.add(class))
    }
}
