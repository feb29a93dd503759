//! Allocation, loads and stores, and the slots that become variables instead.

use firth_irgraph::{Access, MemoryOrder, Mode, Node, Op, Scalar, Sign, Storage, Type, TypeKind};

use super::Body;
use super::plan::SlotUse;
use super::values::{Promoted, Value};
use crate::syntax::{CommonWord, Kind, Result, error};

/// Where a `load` or `store` goes.
enum Place {
    /// The variable at this position among the body's.
    Variable(u32),
    Memory(Access, Node),
}

/// The words before the operands of an access.
#[derive(Clone, Copy)]
struct Manner {
    atomic: bool,
    volatile: bool,
}

impl Body<'_> {
    pub(super) fn allocation(&mut self) -> Result<Option<Node>> {
        let start = self.p.peek();
        let (mut ty, layout) = self.p.sized_type()?;
        let has_count = self.p.eat_operand_comma();
        let count = if has_count { Some(self.operand_that("an integer", Mode::is_int)?) } else { None };
        let align = if self.eat_align() { self.p.alignment()? } else { layout.align };
        if self.current == 0 && count.is_none() && self.promote(layout.size) {
            return self.skip_notes().map(|()| None);
        }
        self.notes()?;
        let fixed = count.map_or(Some(1), |count| self.b.as_const(count).and_then(Scalar::to_u64));
        if let (0, Some(length)) = (self.current, fixed) {
            if length != 1 {
                ty = self.p.intern(start, TypeKind::Array(ty, length))?;
            }
            return Ok(Some(self.b.slot(Storage::stack(ty, align))));
        }
        let index = self.p.scope.index_mode();
        let count = count.unwrap_or_else(|| self.b.int(index, 1));
        let count = self.b.resize(count, index, Sign::Unsigned);
        Ok(Some(self.b.effect_value(Op::Alloc(Storage::stack(ty, align)), Mode::Ptr, &[count])))
    }

    /// Makes the slot that the current instruction defines a variable, if it can be one.
    fn promote(&mut self, size: u64) -> bool {
        let Some(local) = self.result.filter(|_| self.promote_slots) else { return false };
        let layout = self.p.types().data_layout();
        let promoted = match self.plan.locals[local].slot_use() {
            SlotUse::Unaccessed => Promoted::Nothing,
            SlotUse::AccessedAs(mode) if layout.bits(mode).is_some_and(|bits| bits.div_ceil(8) <= size) => {
                Promoted::Variable(self.add_variable(local, mode))
            }
            _ => return false,
        };
        self.values[local] = Value::Promoted(promoted);
        true
    }

    /// Takes the name of a slot that has become a variable, if one comes next.
    #[inline]
    pub(super) fn take_promoted(&mut self) -> Option<Promoted> {
        let Value::Promoted(promoted) = self.values[self.next_local()?] else { return None };
        self.p.advance();
        Some(promoted)
    }

    /// Takes `, align`, if that comes next.
    #[inline]
    fn eat_align(&mut self) -> bool {
        let found = self.p.at(Kind::Comma) && self.p.ahead(1).common == Some(CommonWord::Align);
        if found {
            self.p.position += 2;
        }
        found
    }

    /// Reads the alignment and metadata that end an access. Its mode may be other than that of the value.
    pub(super) fn access(
        &mut self,
        ty: Type,
        mode: Mode,
        volatile: bool,
        order: Option<MemoryOrder>,
    ) -> Result<Access> {
        let start = self.p.peek();
        if order.is_some() && !mode.is_scalar() {
            return Err(error(
                start,
                format!("an atomic access to {} is not supported", self.p.describe(mode)),
            ));
        }
        let align =
            if self.eat_align() { self.p.promised_alignment()? } else { self.p.layout(start, ty)?.align };
        let mut access = Access::new(mode, align);
        access.volatile = volatile;
        access.order = order;
        access.tag = self.notes()?.tag;
        // Only the instructions for integers are certain to be indivisible, so an atomic float goes as its bits.
        if order.is_some() && mode.is_float() {
            access.mode = Mode::Int(mode.bits().expect("a float has a width"));
        }
        Ok(access)
    }

    fn manner(&mut self) -> Manner {
        Manner {
            atomic: self.p.eat_common(CommonWord::Atomic),
            volatile: self.p.eat_common(CommonWord::Volatile),
        }
    }

    /// Reads a `load` or `store` from the comma before its address.
    fn place(&mut self, ty: Type, mode: Mode, manner: Manner) -> Result<Place> {
        self.p.comma()?;
        let (pointer, _) = self.type_that("a pointer", |mode| mode == Mode::Ptr)?;
        let name = self.p.peek();
        match self.take_promoted() {
            Some(Promoted::Variable(variable)) if self.variables[variable as usize].mode == mode => {
                if self.eat_align() {
                    self.p.promised_alignment()?;
                }
                self.skip_notes()?;
                Ok(Place::Variable(variable))
            }
            Some(_) => Err(self.p.blame(name, "cannot be accessed in this way")),
            None => {
                let address = self.operand(pointer, Mode::Ptr)?;
                let order = if manner.atomic { Some(self.order()?) } else { None };
                Ok(Place::Memory(self.access(ty, mode, manner.volatile, order)?, address))
            }
        }
    }

    pub(super) fn load(&mut self) -> Result<Node> {
        let manner = self.manner();
        let (ty, mode) = self.p.value_type()?;
        match self.place(ty, mode, manner)? {
            Place::Variable(variable) => Ok(self.load_variable(variable)),
            Place::Memory(access, address) => {
                let loaded = self.b.load(access, address);
                Ok(self.reinterpret(loaded, mode))
            }
        }
    }

    pub(super) fn store(&mut self) -> Result<()> {
        let manner = self.manner();
        let (ty, mode) = self.p.value_type()?;
        let value = self.operand(ty, mode)?;
        match self.place(ty, mode, manner)? {
            Place::Variable(variable) => self.store_variable(variable, value),
            Place::Memory(access, address) => {
                let stored = self.reinterpret(value, access.mode);
                self.b.store(access, address, stored);
            }
        }
        Ok(())
    }

    /// The same bits in this mode.
    #[inline]
    pub(super) fn reinterpret(&mut self, value: Node, mode: Mode) -> Node {
        if self.b.mode(value) == mode { value } else { self.b.floating(Op::Bitcast, mode, &[value]) }
    }

    pub(super) fn variadic_argument(&mut self) -> Result<Node> {
        let list = self.operand_in(Mode::Ptr)?;
        self.p.comma()?;
        let (ty, mode) = self.p.value_type()?;
        self.notes()?;
        Ok(self.b.effect_value(Op::VaArg(ty), mode, &[list]))
    }
}
