//! Objects, and the places in them.
//!
//! Every object is a record of 32 bytes, aligned to 8, whose bytes are all specified and are no part of an address.
//! A place is at an offset of at most 16.

use firth_irgraph::{Access, Align, BulkAccess, Mode, Node, Op, Relation, Storage};

use super::body::{Body, Source};
use super::functions::Passing;
use super::recipe::{Kind, when};

pub(super) const OBJECT_SIZE: i64 = 32;
/// The most records that one allocation has.
pub(super) const MAX_RECORDS: i64 = 4;
pub(super) const OBJECT_ALIGN: Align = Align::new(8).expect("it is a power of two");

/// An address within an object.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub(super) address: Node,
    pub(super) align: Align,
}

/// A way from an object to a place in it.
#[derive(Clone, Copy)]
enum Path {
    Start,
    Offset,
    Field,
    Element,
    ThroughInteger,
}

/// Where a new object lives.
#[derive(Clone, Copy)]
enum Home {
    Slot,
    SlotWithLifetime,
    Heap,
    DynamicStack,
}

impl Body<'_> {
    pub(super) fn global(&mut self) -> Node {
        let global = self.world.globals[self.choices.weighted(&[(5, 0), (1, 1), (1, 2)])];
        self.b.address(global)
    }

    /// A new object in the frame, to which nothing else leads.
    pub(super) fn private_object(&mut self) -> Node {
        let object = self.b.slot(Storage::stack(self.world.record, OBJECT_ALIGN));
        self.initialise(object);
        object
    }

    /// The address of a writable object.
    pub(super) fn object(&mut self) -> Node {
        self.operand(Kind::Object, |this| {
            let inner = this.may_deepen();
            let source = this.choices.weighted::<Source>(&[
                (10, Self::global),
                (when(!this.scope.objects.is_empty(), 30), |this| this.choices.pick(&this.scope.objects)),
                (if this.function.passing == Passing::Plain { 4 } else { 20 }, |this| {
                    this.b.get_value(this.pointer)
                }),
                (1, |this| {
                    let link = this.b.address(this.world.link);
                    this.b.load_value(Mode::Ptr, link)
                }),
                (when(this.features.thread_locals, 1), |this| this.b.address(this.world.thread_local)),
                (when(inner, 3), |this| {
                    let (condition, first, second) = (this.condition(), this.object(), this.object());
                    this.b.mux(condition, first, second)
                }),
                (when(inner, 1), |this| {
                    let object = this.object();
                    this.through_slot(object)
                }),
            ]);
            source(this)
        })
    }

    /// A value of any mode, after it has been stored in a slot of its own.
    pub(super) fn through_slot(&mut self, value: Node) -> Node {
        let (mode, types) = (self.b.mode(value), self.b.declarations().types());
        let ty = types.of_mode(mode);
        let align = types.layout(ty).expect("a value has a layout").align;
        let slot = self.b.slot(Storage::stack(ty, align));
        self.b.store(Access::new(mode, align), slot, value);
        self.b.load(Access::new(mode, align), slot)
    }

    pub(super) fn place(&mut self) -> Place {
        self.operand(Kind::Address, |this| {
            let age = this.choices.weighted(&[(3, None), (2, Some(0)), (1, Some(1))]);
            if let Some(&place) = age.and_then(|age| this.scope.places.iter().rev().nth(age)) {
                return place;
            }
            let object = this.object();
            let place = this.place_in(object);
            this.scope.places.push(place);
            place
        })
    }

    pub(super) fn place_in(&mut self, object: Node) -> Place {
        let kind = self.choices.weighted(&[
            (6, Path::Start),
            (6, Path::Offset),
            (2, Path::Field),
            (3, Path::Element),
            (1, Path::ThroughInteger),
        ]);
        let (address, offset) = match kind {
            Path::Start => (object, 0),
            Path::Offset => {
                let offset = self.choices.pick(&[4, 8, 1, 2, 3, 4, 6, 16]);
                (self.at_offset(object, offset), offset)
            }
            Path::Field => {
                let field = self.choices.pick(&self.world.halves);
                (self.b.sel(field, object), 0)
            }
            Path::Element => {
                let (size, mask) = self.choices.pick(&[(4, 1), (1, 3), (2, 3), (4, 3), (8, 1)]);
                let (element, index) = (self.b.declarations().types().int(8 * size), self.masked_index(mask));
                (self.b.sel_element(element, object, index), size.into())
            }
            Path::ThroughInteger => {
                let number = self.b.floating(Op::PtrToInt, self.world.index_mode, &[object]);
                let number = self.with_constant(Op::Add, number, 4);
                (self.b.floating(Op::IntToPtr, Mode::Ptr, &[number]), 4)
            }
        };
        Place { address, align: OBJECT_ALIGN.at_offset(offset as u64) }
    }

    pub(super) fn at_offset(&mut self, base: Node, offset: i64) -> Node {
        let offset = self.index(offset);
        self.b.offset(base, offset)
    }

    /// Whether two objects are the same, or how two places in one are ordered.
    pub(super) fn address_comparison(&mut self) -> Node {
        let object = self.object();
        if self.choices.one_in(2) {
            let (left, right) = (self.place_in(object), self.place_in(object));
            return self.b.compare(Relation::ULT, left.address, right.address);
        }
        let other = self.object();
        self.b.compare(Relation::EQ, object, other)
    }

    /// Points the function's pointer, or the global one, at another global.
    pub(super) fn redirect(&mut self) {
        let global = self.global();
        if self.choices.one_in(3) {
            let link = self.b.address(self.world.link);
            self.b.store_value(link, global);
        } else {
            self.b.set_value(self.pointer, global);
        }
    }

    /// Statements that have one more object to use. If they leave early, it lasts until the function returns.
    pub(super) fn with_object(&mut self) {
        let stack = Storage::stack(self.world.record, OBJECT_ALIGN);
        let kind = self.choices.pick(&[Home::Slot, Home::SlotWithLifetime, Home::Heap, Home::DynamicStack]);
        let (object, release) = match kind {
            Home::Slot => (self.b.slot(stack), None),
            Home::SlotWithLifetime => {
                let slot = self.b.slot(stack);
                self.b.effect(Op::LifetimeStart, &[slot]);
                (slot, Some((Op::LifetimeEnd, slot)))
            }
            Home::Heap => {
                let object = self.b.new_object(self.world.record);
                (object, Some((Op::Free, object)))
            }
            Home::DynamicStack => {
                let further = self.masked_index(MAX_RECORDS - 1);
                let count = self.with_constant(Op::Add, further, 1);
                let mark = self.b.effect_value(Op::StackSave, Mode::Ptr, &[]);
                (self.b.alloc(stack, count), Some((Op::StackRestore, mark)))
            }
        };
        if !matches!(release, Some((Op::Free, _))) {
            self.initialise(object);
        }
        self.scoped(|this| {
            this.scope.objects.push(object);
            this.part(Kind::Compound, Self::plain_store);
            this.nested();
        });
        let mode = Self::storable(self.any_mode());
        let last = self.b.load(Access::new(mode, OBJECT_ALIGN), object);
        self.keep(last);
        if let Some((op, operand)) = release {
            self.b.effect(op, &[operand]);
        }
    }

    fn initialise(&mut self, object: Node) {
        let (size, access) = (self.index(OBJECT_SIZE), BulkAccess::new(OBJECT_ALIGN));
        let (op, source) = match self.choices.one_in(2) {
            true => (Op::CopyMemory(access), self.global()),
            false => (Op::FillMemory(access), self.constant(Mode::I8)),
        };
        self.b.effect(op, &[object, source, size]);
    }
}
