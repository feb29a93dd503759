//! The code of the stack protector, and stack probes.
//!
//! It is written after register allocation, with `r10` and `r11`, which carry no arguments. So the guard's value is never
//! spilled where an overrun could change it.

use super::frame::Frame;
use crate::finish::{InnerLabels, LOOP_END, LOOP_START};
use crate::object::Sym;
use crate::x86_64::code::{Exit, Item};
use crate::x86_64::inst::{Address, Area, Base, Condition, Inst, Op, Operand, Reg, Size};
use crate::x86_64::registers::GUARD_PAGE;

/// Where the C library keeps the guard's value, in each thread's control block.
const REFERENCE_GUARD: Address = Address { base: Base::Thread, index: None, shift: 0, displacement: 40 };

/// The body of a loop that lowers `r11` to `r10`, and reads a byte of each page on the way, so that a large allocation
/// cannot jump over the guard page below the stack. Its steps leave room for the bytes that the frame has not touched,
/// and the last is cut short.
pub(in crate::x86_64) fn probe_loop() -> [Inst; 6] {
    let (cursor, end) = (Reg::R11, Reg::R10);
    let compare = Inst::new(Op::Cmp, Size::Quad, cursor, end);
    [
        Inst::new(Op::Sub, Size::Quad, cursor, i64::from(GUARD_PAGE / 2)),
        compare,
        Inst::new(Op::Cmov(Condition::Below), Size::Quad, cursor, end),
        Inst::new(Op::Test, Size::Byte, Address::at(cursor, 0), 0),
        compare,
        Inst::taking(Op::JumpIf(Condition::Above), LOOP_START),
    ]
}

impl Frame<'_> {
    /// Touches the bytes below `rsp` that the prologue is about to allocate.
    pub(super) fn write_probes(&self, bytes: i32, items: &mut Vec<Item>, labels: &mut InnerLabels) {
        let bounds =
            [Inst::mov(Size::Quad, Reg::R11, Reg::RSP), Inst::lea(Reg::R10, Address::at(Reg::RSP, -bytes))];
        items.extend(bounds.map(Item::Inst));
        labels.write_loop(probe_loop(), items);
    }

    fn guard(&self) -> Option<Address> {
        Some(self.resolve(Address::in_frame(Area::Locals, self.needs.guard?)))
    }

    /// Copies the guard into the frame, if the function has one. The register is cleared, so that no later code can leak it.
    pub(super) fn write_guard(&self, items: &mut Vec<Item>) {
        let Some(guard) = self.guard() else { return };
        let code = [
            Inst::mov(Size::Quad, Reg::R10, REFERENCE_GUARD),
            Inst::mov(Size::Quad, guard, Reg::R10),
            Inst::new(Op::Zero, Size::Long, Reg::R10, Operand::None),
        ];
        items.extend(code.map(Item::Inst));
    }

    /// Calls `__stack_chk_fail` unless the guard is intact, if the function has one and this exit gives up the frame.
    pub(super) fn write_guard_check(&self, exit: Exit, items: &mut Vec<Item>, labels: &mut InnerLabels) {
        let (Some(guard), Exit::Return | Exit::TailCall { .. }) = (self.guard(), exit) else { return };
        let check = [
            Inst::mov(Size::Quad, Reg::R10, guard),
            Inst::new(Op::Xor, Size::Quad, Reg::R10, REFERENCE_GUARD),
            Inst::taking(Op::JumpIf(Condition::Equal), LOOP_END),
            Inst::taking(Op::Call, Operand::Function(Sym::Runtime("__stack_chk_fail"))),
        ];
        labels.write_loop(check, items);
    }
}
