//! Allocation, loads, stores and atomic operations.

use firth_irgraph::{
    Access, Align, AtomicAccess, MathFunction, MemoryOrder, Mode, Node, Op, Relation, Scalar, Sign, Storage,
    Type, TypeKind, Update, Variable,
};

use super::Body;
use super::values::Value;
use crate::syntax::{Kind, Result, Token, error};

/// Where a `load` or `store` goes.
enum Place {
    Variable(Variable),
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
        let count =
            self.p.eat_operand_comma().then(|| self.operand_that("an integer", Mode::is_int)).transpose()?;
        let align = self.alignment()?.unwrap_or(layout.align);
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
        let index = self.p.module.index_mode();
        let count = count.unwrap_or_else(|| self.b.int(index, 1));
        let count = self.b.resize(count, index, Sign::Unsigned);
        Ok(Some(self.b.effect_value(Op::Alloc(Storage::stack(ty, align)), Mode::Ptr, &[count])))
    }

    /// Makes the slot that the current instruction defines a variable, if it can be one.
    fn promote(&mut self, size: u64) -> bool {
        let Some(local) = self.result.filter(|_| self.promote_slots) else { return false };
        let Some(mode) = self.plan.locals[local].only_accessed_as() else { return false };
        let bits = mode.and_then(|mode| self.p.types().data_layout().bits(mode));
        let fits = bits.is_none_or(|bits| bits <= size * 8);
        if fits {
            self.values[local] = Value::Promoted(mode.map(|mode| (self.b.variable(mode), mode)));
        }
        fits
    }

    /// Takes the name of a slot that has become a variable, if one comes next.
    #[inline]
    pub(super) fn take_promoted(&mut self) -> Option<Option<(Variable, Mode)>> {
        let Value::Promoted(variable) = self.values[self.next_local()?] else { return None };
        self.p.advance();
        Some(variable)
    }

    /// The arguments of `llvm.lifetime.start` or `end`, which had a size before LLVM 22.
    pub(super) fn lifetime_marker(&mut self, op: Op) -> Result<()> {
        self.p.expect(Kind::OpenParen)?;
        if self.p.word() == "i64" {
            self.p.skip_operand();
            self.p.comma()?;
        }
        let (ty, mode) = self.type_that("a pointer", |mode| mode == Mode::Ptr)?;
        self.p.passing()?;
        let promoted = self.take_promoted();
        let address = if promoted.is_some() { None } else { Some(self.operand(ty, mode)?) };
        self.p.expect(Kind::CloseParen)?;
        self.p.behaviour()?;
        self.notes()?;
        match (promoted.flatten(), address) {
            (Some((variable, mode)), _) if op == Op::LifetimeStart => {
                let unknown = self.b.unknown(mode);
                self.b.set_value(variable, unknown);
                self.resets.push(unknown);
            }
            (_, Some(slot)) if matches!(self.b.op(slot), Op::Slot(_)) => _ = self.b.effect(op, &[slot]),
            _ => {}
        }
        Ok(())
    }

    #[inline]
    fn alignment(&mut self) -> Result<Option<Align>> {
        if !(self.p.at(Kind::Comma) && self.p.text(self.p.ahead(1)) == "align") {
            return Ok(None);
        }
        self.p.position += 2;
        self.p.alignment().map(Some)
    }

    fn order(&mut self) -> Result<MemoryOrder> {
        if self.p.eat_word("syncscope") {
            self.p.skip_group(Kind::OpenParen);
        }
        let order = match self.p.word() {
            "unordered" | "monotonic" => MemoryOrder::Relaxed,
            "acquire" => MemoryOrder::Acquire,
            "release" => MemoryOrder::Release,
            "acq_rel" => MemoryOrder::AcquireRelease,
            "seq_cst" => MemoryOrder::Sequential,
            _ => return Err(self.p.expected("an ordering such as `seq_cst`")),
        };
        self.p.advance();
        Ok(order)
    }

    /// Reads the alignment and metadata that end an access.
    fn access(&mut self, ty: Type, mode: Mode, volatile: bool, order: Option<MemoryOrder>) -> Result<Access> {
        let start = self.p.peek();
        if order.is_some() && !mode.is_scalar() {
            return Err(error(
                start,
                format!("an atomic access to {} is not supported", self.p.describe(mode)),
            ));
        }
        let align =
            self.alignment()?.map_or_else(|| self.p.layout(start, ty).map(|layout| layout.align), Ok)?;
        let mut access = Access::new(mode, align);
        (access.volatile, access.order, access.tag) = (volatile, order, self.notes()?.tag);
        Ok(access)
    }

    fn manner(&mut self) -> Manner {
        Manner { atomic: self.p.eat_word("atomic"), volatile: self.p.eat_word("volatile") }
    }

    /// Reads a `load` or `store` from the comma before its address.
    fn place(&mut self, ty: Type, mode: Mode, manner: Manner) -> Result<Place> {
        self.p.comma()?;
        let (pointer, _) = self.type_that("a pointer", |mode| mode == Mode::Ptr)?;
        let name = self.p.peek();
        match self.take_promoted() {
            Some(Some((variable, held))) if held == mode => {
                self.alignment()?;
                self.skip_notes()?;
                Ok(Place::Variable(variable))
            }
            Some(_) => Err(self.p.blame(name, "cannot be accessed in this way")),
            None => {
                let address = self.operand(pointer, Mode::Ptr)?;
                let order = manner.atomic.then(|| self.order()).transpose()?;
                Ok(Place::Memory(self.access(ty, mode, manner.volatile, order)?, address))
            }
        }
    }

    pub(super) fn load(&mut self) -> Result<Node> {
        let (manner, (ty, mode)) = (self.manner(), self.p.value_type()?);
        Ok(match self.place(ty, mode, manner)? {
            Place::Variable(variable) => self.b.get_value(variable),
            Place::Memory(access, address) => self.b.load(access, address),
        })
    }

    pub(super) fn store(&mut self) -> Result<()> {
        let (manner, (ty, mode)) = (self.manner(), self.p.value_type()?);
        let value = self.operand(ty, mode)?;
        match self.place(ty, mode, manner)? {
            Place::Variable(variable) => self.b.set_value(variable, value),
            Place::Memory(access, address) => _ = self.b.store(access, address, value),
        }
        Ok(())
    }

    pub(super) fn variadic_argument(&mut self) -> Result<Node> {
        let list = self.operand_in(Mode::Ptr)?;
        self.p.comma()?;
        let (ty, mode) = self.p.value_type()?;
        self.notes()?;
        Ok(self.b.effect_value(Op::VaArg(ty), mode, &[list]))
    }

    pub(super) fn fence(&mut self) -> Result<()> {
        let order = self.order()?;
        self.notes()?;
        self.b.effect(Op::Fence(order), &[]);
        Ok(())
    }

    pub(super) fn compare_exchange(&mut self, operator: Token) -> Result<Node> {
        self.p.eat_word("weak");
        let (volatile, address) = (self.p.eat_word("volatile"), self.operand_in(Mode::Ptr)?);
        self.p.comma()?;
        let (ty, mode) =
            self.type_that("an integer or pointer", |mode| mode.is_int() || mode == Mode::Ptr)?;
        let expected = self.operand(ty, mode)?;
        self.p.comma()?;
        let replacement = self.operand_in(mode)?;
        let order = match (self.order()?, self.order()?) {
            (MemoryOrder::Relaxed, on_failure) | (_, on_failure @ MemoryOrder::Sequential) => on_failure,
            (MemoryOrder::Release, MemoryOrder::Acquire) => MemoryOrder::AcquireRelease,
            (on_success, _) => on_success,
        };
        let access = self.access(ty, mode, volatile, Some(order))?;
        let old = self.b.effect_value(Op::CompareExchange(access), mode, &[address, expected, replacement]);
        let (pair, stored) =
            (self.pair_mode(operator, mode, Mode::I1)?, self.b.compare(Relation::EQ, old, expected));
        Ok(self.b.compose(pair, &[old, stored]))
    }

    pub(super) fn atomic_update(&mut self) -> Result<Node> {
        let (volatile, kind) = (self.p.eat_word("volatile"), self.p.expect(Kind::Word)?);
        let address = self.operand_in(Mode::Ptr)?;
        self.p.comma()?;
        let (ty, mode) = self.p.value_type()?;
        let (operand, order) = (self.operand(ty, mode)?, self.order()?);
        let access = self.access(ty, mode, volatile, Some(order))?;
        if self.p.text(kind) != "xchg" {
            self.p.check_operand(kind, mode)?;
        }
        let update = match self.p.text(kind) {
            "xchg" => Update::Exchange,
            "add" => Update::Add,
            "sub" => Update::Sub,
            "and" => Update::And,
            "nand" => Update::Nand,
            "or" => Update::Or,
            "xor" => Update::Xor,
            "min" => Update::Min(Sign::Signed),
            "max" => Update::Max(Sign::Signed),
            "umin" => Update::Min(Sign::Unsigned),
            "umax" => Update::Max(Sign::Unsigned),
            _ => return self.update_in_loop(kind, access, address, operand),
        };
        Ok(self.b.effect_value(
            Op::AtomicUpdate(AtomicAccess::new(update, access)),
            mode,
            &[address, operand],
        ))
    }

    /// Computes the new value and tries to store it, until no other thread has come between.
    fn update_in_loop(
        &mut self,
        kind: Token,
        mut access: Access,
        address: Node,
        operand: Node,
    ) -> Result<Node> {
        let mode = access.mode;
        access.mode = Mode::Int(mode.bits().expect("the operand is an integer or float"));
        let mut first_read = access;
        first_read.order = Some(MemoryOrder::Relaxed);
        let (guess, first) = (self.b.variable(access.mode), self.b.load(first_read, address));
        let (attempt, done) = (self.b.new_block(), self.b.new_block());
        self.b.set_value(guess, first);
        self.b.jump(attempt);

        self.enter(attempt);
        let expected = self.b.get_value(guess);
        let old = self.reinterpret(expected, mode);
        let new = self.updated(self.p.text(kind), old, operand).ok_or_else(|| self.p.unsupported(kind))?;
        let new = self.reinterpret(new, access.mode);
        let found = self.b.effect_value(Op::CompareExchange(access), access.mode, &[address, expected, new]);
        self.b.set_value(guess, found);
        let stored = self.b.compare(Relation::EQ, found, expected);
        self.b.branch(stored, done, attempt);
        self.b.mature(attempt);
        self.b.mature(done);
        self.enter(done);
        Ok(old)
    }

    fn reinterpret(&mut self, value: Node, mode: Mode) -> Node {
        if self.b.mode(value) == mode { value } else { self.b.floating(Op::Bitcast, mode, &[value]) }
    }

    fn updated(&mut self, kind: &str, old: Node, operand: Node) -> Option<Node> {
        let (mode, b) = (self.b.mode(old), &mut self.b);
        Some(match kind {
            "fadd" => b.binary(Op::FAdd, old, operand),
            "fsub" => b.binary(Op::FSub, old, operand),
            "fmin" => b.binary(Op::Math(MathFunction::Fmin), old, operand),
            "fmax" => b.binary(Op::Math(MathFunction::Fmax), old, operand),
            "fminimum" => b.float_minimum(old, operand),
            "fmaximum" => b.float_maximum(old, operand),
            "usub_sat" => b.saturating_sub(Sign::Unsigned, old, operand),
            "usub_cond" => {
                let (difference, borrows) = b.overflowing_sub(Sign::Unsigned, old, operand);
                b.mux(borrows, old, difference)
            }
            "uinc_wrap" => {
                let (zero, one) = (b.int(mode, 0), b.int(mode, 1));
                let (wraps, next) = (b.compare(Relation::UGE, old, operand), b.add(old, one));
                b.mux(wraps, zero, next)
            }
            "udec_wrap" => {
                let one = b.int(mode, 1);
                let previous = b.sub(old, one);
                b.minimum(Sign::Unsigned, previous, operand)
            }
            _ => return None,
        })
    }
}
