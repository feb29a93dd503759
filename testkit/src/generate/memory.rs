//! Accesses to memory. Each has at most 16 bytes, so that it fits at any [`Place`].

use firth_irgraph::{
    Access, AtomicAccess, BulkAccess, MemoryOrder, Mode, Node, Op, Output, Relation, Update,
};

use super::body::{Body, Form, Statement};
use super::objects::{OBJECT_ALIGN, Place};
use super::recipe::{Kind, when};

const MAX_ACCESS: u16 = 16;

impl Body<'_> {
    /// The nearest mode that fills whole bytes and fits at every place, and in which any bytes are a value.
    pub(super) fn storable(mode: Mode) -> Mode {
        match mode {
            Mode::Int(bits) => Mode::Int(bits.next_multiple_of(8).min(8 * MAX_ACCESS)),
            Mode::F80 => Mode::F64,
            float => float,
        }
    }

    pub(super) fn load(&mut self, mode: Mode) -> Node {
        let on = self.features;
        let form = self.choices.weighted::<Form>(&[
            (20, |this, mode| {
                let place = this.place();
                this.b.load(Access::new(mode, place.align), place.address)
            }),
            (2, Self::load_from_table),
            (when(on.exceptions, if self.scope.handler.is_some() { 20 } else { 2 }), Self::guarded_load),
        ]);
        let value = form(self, Self::storable(mode));
        self.convert(value, mode)
    }

    fn load_from_table(&mut self, mode: Mode) -> Node {
        let table = self.b.address(self.world.table);
        let place = self.place_in(table);
        let access = Access::new(mode, place.align);
        if self.choices.one_in(2) {
            return self.b.load(access, place.address);
        }
        let (block, memory) = (self.b.current_block(), self.b.floating(Op::NoMem, Mode::Memory, &[]));
        let load = self.b.pinned(block, Op::Load(access), Mode::Tuple, &[memory, place.address]);
        self.b.new_proj(load, Output::Value(0), mode)
    }

    fn guarded_load(&mut self, mode: Mode) -> Node {
        let (place, fallback) = (self.place(), self.constant(mode));
        let (address, access) = (self.nullable(place.address), Access::new(mode, place.align));
        if self.choices.one_in(3) && self.features.branches {
            let null = self.null();
            let exists = self.b.compare(Relation::NE, address, null);
            return self.either(exists, |this| this.b.load(access, address), |_| fallback);
        }
        let value = self.b.load(access, address);
        self.guard(value, fallback)
    }

    pub(super) fn memory_statement(&mut self) {
        let on = self.features;
        let statement = self.choices.weighted::<Statement>(&[
            (14, Self::plain_store),
            (8, Self::accesses_round_a_store),
            (when(on.volatile, 5), Self::volatile_access),
            (when(on.atomics, 4), Self::atomic_access),
            (when(on.exceptions, if self.scope.handler.is_some() { 10 } else { 1 }), Self::guarded_store),
            (4, Self::byte_statement),
            (2, Self::copy),
            (2, Self::fill),
            (2, Self::forked_stores),
            (2, Self::redirect),
            (2, |this| {
                let value = this.any_value();
                let same = this.through_slot(value);
                this.keep(same);
            }),
            (1, |this| {
                let mode = this.any_mode();
                this.operand(Kind::Compound, |this| this.load(mode));
            }),
        ]);
        statement(self);
    }

    fn stored_value(&mut self) -> Node {
        let mode = Self::storable(self.any_mode());
        let value = self.value(mode);
        self.without_nan(value)
    }

    fn store_at(&mut self, place: Place, value: Node) -> Node {
        let access = Access::new(self.b.mode(value), place.align);
        self.b.store(access, place.address, value)
    }

    pub(super) fn plain_store(&mut self) {
        let (value, place) = (self.stored_value(), self.place());
        self.store_at(place, value);
    }

    /// Two accesses to one place, and between them a store that may well overlap it.
    fn accesses_round_a_store(&mut self) {
        let (value, place, other) = (self.stored_value(), self.place(), self.place());
        let (between, access) = (self.stored_value(), Access::new(self.b.mode(value), place.align));
        let mut loaded = Vec::new();
        match self.choices.below(3) {
            0 => {}
            1 => loaded.push(self.b.load(access, place.address)),
            _ => _ = self.store_at(place, value),
        }
        self.store_at(other, between);
        loaded.push(self.b.load(access, place.address));
        if self.choices.one_in(3) {
            self.store_at(place, value);
        }
        loaded.into_iter().for_each(|value| self.keep(value));
    }

    fn guarded_store(&mut self) {
        let (value, place) = (self.stored_value(), self.place());
        let address = self.nullable(place.address);
        let [next] = self.blocks();
        let store = self.store_at(Place { address, ..place }, value);
        self.b.on_exception(store, self.scope.handler.unwrap_or(next));
        self.b.jump(next);
        self.enter(next);
    }

    /// An access that the target makes whole, to an external global. Some would be redundant if they were plain.
    fn volatile_access(&mut self) {
        let (mode, offset) =
            (self.choices.pick(&[Mode::I32, Mode::I8, Mode::I16]), self.choices.pick(&[0, 0, 4]));
        let global = self.b.address(self.world.globals[0]);
        let address = if offset == 0 { global } else { self.at_offset(global, offset) };
        let mut access = Access::new(mode, OBJECT_ALIGN.at_offset(4));
        access.volatile = true;
        for _ in 0..=self.choices.below(2) {
            match self.choices.below(3) {
                0 => _ = self.b.load(access, address),
                1 => {
                    let value = self.b.load(access, address);
                    self.keep(value);
                }
                _ => {
                    let value = self.value(mode);
                    self.b.store(access, address, value);
                }
            }
        }
    }

    fn atomic_access(&mut self) {
        use MemoryOrder::*;
        use Update::*;
        let (mode, address, operation) = (self.world.palette[0], self.object(), self.choices.below(5));
        let mut access = Access::new(mode, OBJECT_ALIGN);
        let one_way = if operation == 1 { Release } else { Acquire };
        access.order = Some(self.choices.pick(&[Sequential, Relaxed, one_way]));
        let (operand, sign) = (self.value(mode), self.sign());
        let old = match operation {
            0 => self.b.load(access, address),
            1 => {
                self.b.store(access, address, operand);
                return;
            }
            2 => {
                let update =
                    self.choices.pick(&[Exchange, Add, Sub, And, Nand, Or, Xor, Min(sign), Max(sign)]);
                self.b.effect_value(
                    Op::AtomicUpdate(AtomicAccess::new(update, access)),
                    mode,
                    &[address, operand],
                )
            }
            3 => {
                let expected =
                    if self.choices.one_in(2) { self.b.load_value(mode, address) } else { self.value(mode) };
                self.b.effect_value(Op::CompareExchange(access), mode, &[address, expected, operand])
            }
            _ => {
                let order = self.choices.pick(&[Sequential, Acquire, Release, AcquireRelease]);
                self.b.effect(Op::Fence(order), &[]);
                return;
            }
        };
        self.keep(old);
    }

    fn bulk_size(&mut self) -> Node {
        let size =
            self.choices.pick(&[Some(4), Some(8), Some(16), Some(0), Some(1), Some(7), Some(13), None]);
        match size {
            Some(size) => self.index(size),
            None => self.masked_index(15),
        }
    }

    fn copy(&mut self) {
        let (destination, source, size) = (self.place(), self.place(), self.bulk_size());
        let mut access = BulkAccess::new(destination.align.min(source.align));
        access.may_overlap = true;
        self.b.effect(Op::CopyMemory(access), &[destination.address, source.address, size]);
    }

    fn fill(&mut self) {
        let (place, byte, size) = (self.place(), self.right_operand(Mode::I8), self.bulk_size());
        self.b.effect(Op::FillMemory(BulkAccess::new(place.align)), &[place.address, byte, size]);
    }

    /// Stores to the two halves of an object, in no order.
    fn forked_stores(&mut self) {
        let (object, first, second) = (self.object(), self.stored_value(), self.stored_value());
        let (block, memory, high) =
            (self.b.current_block(), self.b.memory(), self.b.sel(self.world.halves[1], object));
        let op = Op::Store(Access::new(self.b.mode(second), OBJECT_ALIGN));
        let store = self.b.pinned(block, op, Mode::Tuple, &[memory, high, second]);
        let side = self.b.new_proj(store, Output::Memory, Mode::Memory);
        self.store_at(Place { address: object, align: OBJECT_ALIGN }, first);
        self.b.effect(Op::Sync, &[side]);
    }
}
