//! The code of the stack protector, and the prologue's stack probes.
//!
//! It is written after register allocation, with registers that are free on entry and on exit: `ip`, and `lr` once it
//! is saved. So neither the guard's value nor its address is ever spilled where an overrun could change it. The check
//! finds `__stack_chk_guard` afresh through the GOT.

use super::InnerLabels;
use super::frame::{Frame, STAND_IN_FOR_IP, append};
use crate::arm32::code::{Area, Exit};
use crate::arm32::emit::Item;
use crate::arm32::inst::{
    Address, AluOp, Condition, Kind, Operand2, Reg, Sym, Via, load_word, mov, move_word, store_word,
};
use crate::arm32::probes::probe_loop;

impl Frame<'_> {
    /// Touches the bytes below `sp` that the prologue is about to allocate.
    pub(super) fn write_probes(&self, bytes: u32, items: &mut Vec<Item>, labels: &mut InnerLabels) {
        debug_assert!(bytes > 0, "a probe would overwrite the saved registers");
        let (cursor, distance) = (Reg::LR, Reg::IP);
        append(items, [mov(cursor, Operand2::Reg(Reg::SP))]);
        append(items, move_word(distance, bytes));
        let touch = store_word(distance, Address::at(cursor, 0));
        labels.write_loop(probe_loop(cursor, distance, touch), items);
    }

    /// Copies the guard into the frame, if the function has one.
    pub(super) fn write_guard(&self, items: &mut Vec<Item>) {
        let Some(offset) = self.needs.guard else { return };
        append(items, load_reference_guard(Reg::LR));
        self.write_access(Area::Locals, store_word(Reg::LR, Address::at(Reg::SP, offset)), items);
        append(items, [forget(Reg::LR)]);
    }

    /// Calls `__stack_chk_fail` unless the guard is intact, if the function has one and this exit gives up the frame.
    pub(super) fn write_guard_check(&self, exit: Exit, items: &mut Vec<Item>) {
        let Some(offset) = self.needs.guard else { return };
        let reference = match exit {
            Exit::TailCall { callee: None, .. } => STAND_IN_FOR_IP,
            Exit::TailCall { .. } | Exit::Return => Reg::IP,
            _ => return,
        };
        append(items, load_reference_guard(reference));
        self.write_access(Area::Locals, load_word(Reg::LR, Address::at(Reg::SP, offset)), items);
        let operand = Operand2::Reg(reference);
        let difference = Kind::Alu { op: AluOp::Eor, set_flags: true, rd: Reg::LR, rn: Reg::LR, operand };
        append(items, [difference, forget(reference)]);
        // It never returns, so no register needs to survive it.
        let fail = Kind::Call { callee: Sym::Runtime("__stack_chk_fail") };
        items.push(Item::Inst(fail.when(Condition::Ne)));
    }
}

fn load_reference_guard(rd: Reg) -> [Kind; 2] {
    let symbol = Sym::Runtime("__stack_chk_guard");
    [Kind::SymbolAddress { via: Via::Got, rd, symbol, addend: 0 }, load_word(rd, Address::at(rd, 0))]
}

/// Clears a register that holds the guard, so that no later code can leak it.
fn forget(reg: Reg) -> Kind {
    mov(reg, Operand2::Imm(0))
}
