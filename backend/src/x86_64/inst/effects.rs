//! What an instruction reads and writes: registers, flags and memory.

use super::operation::Flags;
use super::{Address, Condition, Inst, Op, Operand, Reg, Role};
use crate::code::{Jump, MachineInst};
use crate::machine::{Effect, RegisterSet};
use crate::object::{Label, Sym};
use crate::x86_64::registers::{CALL_CLOBBERED, EVERY_REGISTER};

impl Inst {
    /// Visits each register that it names, the source's first.
    #[inline]
    pub(in crate::x86_64) fn visit_regs(&mut self, mut visit: impl FnMut(&mut Reg, Role)) {
        self.source.visit_regs(|reg| visit(reg, Role::Read));
        let role = if self.destination.is_memory() { Role::Read } else { self.op.role() };
        self.destination.visit_regs(|reg| visit(reg, role));
    }

    pub(in crate::x86_64) fn address_mut(&mut self) -> Option<&mut Address> {
        match (&mut self.destination, &mut self.source) {
            (Operand::Memory(address), _) | (_, Operand::Memory(address)) => Some(address),
            _ => None,
        }
    }

    /// How it is ordered against other accesses. The x87's stack counts as memory.
    pub(in crate::x86_64) fn effect(&self) -> Effect {
        match (self.op, self.destination, self.source) {
            (Op::X87(_) | Op::Fence | Op::Prefetch | Op::Trap | Op::Breakpoint, ..) => Effect::Writes,
            (Op::Lea, ..) => Effect::None,
            (op, Operand::Memory(_), _) if op.role() != Role::Read => Effect::Writes,
            (_, Operand::Memory(address), _) | (_, _, Operand::Memory(address))
                if !address.is_read_only() =>
            {
                Effect::Reads
            }
            _ => Effect::None,
        }
    }

    /// The physical registers whose content matters to it. A branch within a block may lead to a use of any.
    pub(in crate::x86_64) fn reads(mut self) -> RegisterSet {
        let mut registers = match self.op {
            Op::MulWide(_) | Op::SignFill | Op::CompareExchange => Reg::RAX.as_set(),
            Op::Div(_) => Reg::RAX.as_set() | Reg::RDX.as_set(),
            Op::ShlDouble | Op::ShrDouble => Reg::RCX.as_set(),
            Op::Call => RegisterSet(self.third.cast_unsigned().into()),
            Op::Jump | Op::JumpIf(_) => EVERY_REGISTER,
            _ => RegisterSet::default(),
        };
        self.visit_regs(|reg, role| {
            if role != Role::Write {
                registers |= reg.as_set();
            }
        });
        registers
    }

    /// The physical registers that it changes.
    pub(in crate::x86_64) fn writes(self) -> RegisterSet {
        let set_of = |operand: Operand| operand.as_reg().map(Reg::as_set).unwrap_or_default();
        match self.op {
            Op::MulWide(_) | Op::Div(_) => Reg::RAX.as_set() | Reg::RDX.as_set(),
            Op::SignFill => Reg::RDX.as_set(),
            Op::CompareExchange => Reg::RAX.as_set(),
            Op::Exchange | Op::ExchangeAdd => set_of(self.source),
            Op::Call | Op::TlsCall => CALL_CLOBBERED,
            op if op.role() == Role::Read => RegisterSet::default(),
            _ => set_of(self.destination),
        }
    }

    /// The condition that it tests, if it tests one.
    pub(in crate::x86_64) fn condition(&self) -> Option<Condition> {
        match self.op {
            Op::Set(condition) | Op::Cmov(condition) | Op::JumpIf(condition) | Op::CopyFloatIf(condition) => {
                Some(condition)
            }
            _ => None,
        }
    }
}

impl MachineInst for Inst {
    fn reads_flags(&self) -> bool {
        matches!(self.op.row().flags, Flags::Read | Flags::ReadAndSet)
    }

    fn sets_flags(&self) -> bool {
        matches!(self.op.row().flags, Flags::Set | Flags::ReadAndSet)
    }

    fn is_call(&self) -> bool {
        matches!(self.op, Op::Call | Op::TlsCall)
    }

    fn callee(&self) -> Option<Sym> {
        if let (Op::Call, Operand::Function(callee)) = (self.op, self.source) { Some(callee) } else { None }
    }

    fn is_trap(&self) -> bool {
        self.op == Op::Trap
    }

    fn falls_through(&self) -> bool {
        !matches!(self.op, Op::Jump | Op::JumpThroughTable { .. } | Op::Return | Op::Trap)
    }

    fn jump(&self) -> Option<Jump> {
        match (self.op, self.source) {
            (_, Operand::Label(target)) => Some(Jump::To(target)),
            (Op::JumpThroughTable { table, .. }, _) => Some(Jump::Table { table, has_default: false }),
            (Op::Jump, Operand::Reg(_)) => Some(Jump::Indirect),
            _ => None,
        }
    }

    fn target_mut(&mut self) -> Option<&mut Label> {
        if let Operand::Label(target) = &mut self.source { Some(target) } else { None }
    }
}
