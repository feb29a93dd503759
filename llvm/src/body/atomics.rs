//! `fence`, `cmpxchg` and `atomicrmw`, and the orderings of all atomic accesses.

use firth_irgraph::{
    Access, AtomicAccess, MathFunction, MemoryOrder, Mode, Node, Op, Relation, Sign, Update,
};

use super::Body;
use crate::syntax::{Kind, Result, Token};

impl Body<'_> {
    pub(super) fn order(&mut self) -> Result<MemoryOrder> {
        // An ordering for all threads also serves any narrower scope.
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

    pub(super) fn fence(&mut self) -> Result<()> {
        let order = self.order()?;
        self.notes()?;
        self.b.effect(Op::Fence(order), &[]);
        Ok(())
    }

    pub(super) fn compare_exchange(&mut self, operator: Token) -> Result<Node> {
        // A weak exchange may fail for no reason, but need not.
        self.p.eat_word("weak");
        let volatile = self.p.eat_word("volatile");
        let address = self.operand_in(Mode::Ptr)?;
        self.p.comma()?;
        let (ty, mode) =
            self.type_that("an integer or pointer", |mode| mode.is_int() || mode == Mode::Ptr)?;
        let expected = self.operand(ty, mode)?;
        self.p.comma()?;
        let replacement = self.operand_in(mode)?;
        // The node has one ordering, which must be as strong as those for success and for failure.
        let order = match (self.order()?, self.order()?) {
            (MemoryOrder::Relaxed, on_failure) | (_, on_failure @ MemoryOrder::Sequential) => on_failure,
            (MemoryOrder::Release, MemoryOrder::Acquire) => MemoryOrder::AcquireRelease,
            (on_success, _) => on_success,
        };
        let access = self.access(ty, mode, volatile, Some(order))?;
        let old = self.b.effect_value(Op::CompareExchange(access), mode, &[address, expected, replacement]);
        let stored = self.b.compare(Relation::EQ, old, expected);
        self.pair(operator, old, stored)
    }

    pub(super) fn atomic_update(&mut self) -> Result<Node> {
        let volatile = self.p.eat_word("volatile");
        let kind = self.p.expect(Kind::Word)?;
        let address = self.operand_in(Mode::Ptr)?;
        self.p.comma()?;
        let (ty, mode) = self.p.value_type()?;
        let operand = self.operand(ty, mode)?;
        let order = self.order()?;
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
        let operand = self.reinterpret(operand, access.mode);
        let op = Op::AtomicUpdate(AtomicAccess::new(update, access));
        let old = self.b.effect_value(op, access.mode, &[address, operand]);
        Ok(self.reinterpret(old, mode))
    }

    /// Computes the new value and tries to store it, until no other thread has come between.
    fn update_in_loop(&mut self, kind: Token, access: Access, address: Node, operand: Node) -> Result<Node> {
        let mode = self.b.mode(operand);
        let mut first_read = access;
        first_read.order = Some(MemoryOrder::Relaxed);
        let guess = self.b.variable(access.mode);
        let first = self.b.load(first_read, address);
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

    fn updated(&mut self, kind: &str, old: Node, operand: Node) -> Option<Node> {
        let (old, operand) = (self.flushed(old), self.flushed(operand));
        let (mode, b) = (self.b.mode(old), &mut self.b);
        Some(match kind {
            "fadd" => b.binary(Op::FAdd, old, operand),
            "fsub" => b.binary(Op::FSub, old, operand),
            "fmin" => b.binary(Op::Math(MathFunction::Fmin), old, operand),
            "fmax" => b.binary(Op::Math(MathFunction::Fmax), old, operand),
            "fminimum" => b.float_minimum(old, operand),
            "fmaximum" => b.float_maximum(old, operand),
            "fminimumnum" => b.minimum_number(old, operand),
            "fmaximumnum" => b.maximum_number(old, operand),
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
