//! Emitting instructions, whose operands and effects follow from what they are.
//!
//! Most instructions overwrite their first operand. There are two ways to tell the allocator so:
//!
//! - [`Selector::emit_two_address`] only asks that the result take that operand's register. It may take any, even the
//!   other operand's, so the instruction must be one that expansion can then turn round.
//! - [`Selector::emit_update`] keeps the result away from the other operands. That suits every instruction, but takes a
//!   register more while it runs.

use super::Selector;
use crate::machine::{self, Class, Effect, RegisterSet, Value};
use crate::select::{Operands, read};
use crate::x86_64::code::Code;
use crate::x86_64::inst::{Inst, Op, Operand, Reg, Role, Size};

pub(super) fn defined(reg: Reg) -> machine::Operand {
    machine::Operand::new(reg.value(), machine::Role::Def)
}

/// The operands by which `new` starts as a copy of `old`, and is then modified.
pub(super) fn updated(old: Reg, new: Reg) -> [machine::Operand; 2] {
    [read(old), machine::Operand::new(new.value(), machine::Role::Update)]
}

/// Adds a use for each virtual register that the instruction reads and does not change.
pub(super) fn add_uses(mut inst: Inst, operands: &mut Operands) {
    inst.visit_regs(|&mut reg, role| {
        if role == Role::Read && reg.virtual_index().is_some() {
            operands.push(read(reg));
        }
    });
}

fn result_of(inst: Inst) -> Reg {
    inst.destination.as_reg().expect("the result is in a register")
}

impl Selector<'_> {
    /// Adds an instruction that does not modify a register: it writes its destination, or reads it, or that is in memory.
    pub(super) fn emit(&mut self, inst: Inst) {
        let mut operands = Operands::new();
        add_uses(inst, &mut operands);
        if let Operand::Reg(result) = inst.destination
            && inst.op.role() != Role::Read
        {
            debug_assert_eq!(inst.op.role(), Role::Write);
            operands.push(defined(result));
        }
        self.emit_described(Code::Plain(inst), inst, &operands);
    }

    /// Adds `destination = first op source`.
    pub(super) fn emit_two_address(&mut self, inst: Inst, first: Reg) {
        self.emit_two_address_with(inst, first, None);
    }

    /// The same for an instruction that also reads a fixed register.
    pub(super) fn emit_two_address_with(&mut self, inst: Inst, first: Reg, fixed: Option<machine::Operand>) {
        let mut operands = Operands::from_elem(read(first), 1);
        add_uses(inst, &mut operands);
        let may_be_turned = inst.op.commuted().is_some() && operands.len() == 2 && !inst.source.is_memory();
        operands.extend(fixed);
        operands.push(defined(result_of(inst)));
        self.emit_described(Code::TwoAddress(inst, first), inst, &operands);
        self.prefer_in_place(0);
        if may_be_turned {
            self.prefer_in_place(1);
        }
    }

    /// Adds an instruction that modifies its destination, which starts as a copy of `old`.
    pub(super) fn emit_update(&mut self, inst: Inst, old: Reg) {
        self.emit_update_with(inst, old, None);
    }

    /// The same for an instruction that also reads a fixed register.
    pub(super) fn emit_update_with(&mut self, inst: Inst, old: Reg, fixed: Option<machine::Operand>) {
        let mut operands = Operands::from_slice(&updated(old, result_of(inst)));
        add_uses(inst, &mut operands);
        operands.extend(fixed);
        self.emit_described(Code::Plain(inst), inst, &operands);
    }

    fn emit_described(&mut self, code: Code, inst: Inst, operands: &[machine::Operand]) {
        self.needs.has_wide_floats |= matches!(inst.op, Op::MoveFloat(16) | Op::Shuffle);
        if let Operand::Reg(result) = inst.destination
            && inst.size <= Size::Long
            && inst.op.role() != Role::Read
        {
            self.note_narrow(result.value());
        }
        self.emit_code(code, operands, inst.effect(), RegisterSet::default());
    }

    /// Notes that only the lower 32 bits of a value's register need be copied.
    pub(super) fn note_narrow(&mut self, value: Value) {
        self.needs.narrow_values.grow_and_insert(value.index());
    }

    /// Keeps the latest instruction, and keeps it in order with all accesses to memory.
    pub(super) fn keep_in_order(&mut self) {
        self.out.latest().effect = Effect::Writes;
    }

    /// Adds a copy, which takes no instruction if the allocator can help it.
    pub(super) fn emit_copy(&mut self, to: Reg, from: Reg) {
        self.emit(match self.out.info(to).class {
            Class::Integer => Inst::mov(Size::Quad, to, from),
            Class::Float => Inst::sse(Op::CopyFloat, to, from),
        });
        self.prefer_in_place(0);
    }

    /// Adds the instruction that `make` gives for a new general register, and returns that register.
    pub(super) fn emit_word(&mut self, make: impl FnOnce(Reg) -> Inst) -> Reg {
        let result = self.new_reg(Class::Integer);
        self.emit(make(result));
        result
    }

    /// The same for an `xmm` register.
    pub(super) fn emit_float(&mut self, make: impl FnOnce(Reg) -> Inst) -> Reg {
        let result = self.new_reg(Class::Float);
        self.emit(make(result));
        result
    }

    /// Computes `first op source` into a new register of the class of `first`.
    pub(super) fn compute(&mut self, op: Op, size: Size, first: Reg, source: impl Into<Operand>) -> Reg {
        let result = self.new_reg(self.out.info(first).class);
        self.compute_into(result, op, size, first, source);
        result
    }

    /// Computes `first op source`, in the way that the operation allows.
    pub(super) fn compute_into(
        &mut self,
        result: Reg,
        op: Op,
        size: Size,
        first: Reg,
        source: impl Into<Operand>,
    ) {
        let inst = Inst::new(op, size, result, source);
        let has_other_register = match inst.source {
            Operand::Reg(_) => true,
            // An address cannot be in the register of a float.
            Operand::Memory(_) => self.out.info(result).class == Class::Integer,
            _ => false,
        };
        if has_other_register && op.commuted().is_none() && op != Op::Sub {
            self.emit_update(inst, first);
        } else {
            self.emit_two_address(inst, first);
        }
    }
}
