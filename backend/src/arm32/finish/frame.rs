//! The stack frame: its layout, its prologue and epilogue, and how to reach any place in it.
//!
//! ```text
//! stack arguments                 Area::Incoming      <- the caller's sp
//! argument registers              only those that need an address: `va_start`, or an object passed by value
//! lr                              Area::ReturnAddress
//! r11                             Area::FrameRecord   <- r11, if there is a frame record
//! other callee-saved registers    core, then VFP
//! locals                          Area::Locals        with the stack protector's guard above the arrays
//! spill slots                     Area::Spills
//! dynamic allocations             Area::Dynamic
//! arguments of calls              Area::Outgoing      <- sp
//! ```
//!
//! Everything is reached from `sp`, unless the function allocates at run time. Then the outgoing arguments move down
//! with `sp`, and the rest is reached from r11. Without a frame record, r11 holds what `sp` was after the prologue.

use smallvec::SmallVec;

use super::InnerLabels;
use crate::arm32::code::{Area, FrameNeeds, Selected};
use crate::arm32::emit::{FrameNote, Item};
use crate::arm32::inst::{Inst, Kind, Offset, Operand2, Reg, RegList, add_immediate, mov};
use crate::arm32::probes::MOST_UNPROBED;
use crate::arm32::registers::{
    ARGUMENT_REGISTERS, CALL_CLOBBERED, FIRST_CALLEE_SAVED_DOUBLE, FRAME_POINTER, STACK_ALIGN,
};
use crate::machine::Class;
use crate::regalloc::{Allocation, Slot};

/// It keeps every offset, and the sum of any two, within an `i32`.
const LARGEST_FRAME: u64 = 1 << 30;

/// A register that an epilogue may use when `ip` is taken. It is saved for that.
pub(super) const STAND_IN_FOR_IP: Reg = Reg::core(4);

pub(super) struct Frame<'a> {
    pub(super) needs: &'a FrameNeeds,
    saved_core: RegList,
    /// So many registers from d8 on are saved.
    saved_doubles: u8,
    /// The bytes below the saved registers, dynamic allocations aside.
    size: u32,
    outgoing_size: u32,
    /// How far the locals are above the bottom.
    locals_offset: u32,
    /// Where each spill slot is in its area.
    slot_offsets: Vec<u32>,
    /// Whether the prologue probes the bytes that it allocates.
    is_probed: bool,
}

impl<'a> Frame<'a> {
    pub(super) fn new(selected: &'a Selected, allocation: &Allocation) -> Result<Self, String> {
        let needs = &selected.needs;
        let (slot_offsets, spills_size) = lay_out_spill_slots(&allocation.slots, float_bytes(selected));
        let outgoing_size = u64::from(needs.outgoing_size).next_multiple_of(STACK_ALIGN.into());
        let mut locals_offset = outgoing_size + spills_size;
        if needs.locals_size > 0 {
            locals_offset = locals_offset.next_multiple_of(STACK_ALIGN.into());
        }
        let size = (locals_offset + needs.locals_size).next_multiple_of(4);
        if size > LARGEST_FRAME {
            return Err(format!("the stack frame of {size} bytes is larger than 1 GiB"));
        }
        let mut frame = Self {
            needs,
            saved_core: RegList::default(),
            saved_doubles: 0,
            size: size as u32,
            outgoing_size: outgoing_size as u32,
            locals_offset: locals_offset as u32,
            slot_offsets,
            is_probed: selected.subtarget.probes_stack && size > MOST_UNPROBED.into(),
        };
        frame.choose_saved_registers(allocation);
        if needs.has_calls || needs.aligns_stack || needs.moves_stack || size > 0 {
            frame.align();
        }
        Ok(frame)
    }

    fn choose_saved_registers(&mut self, allocation: &Allocation) {
        let needs = self.needs;
        for reg in (allocation.used - CALL_CLOBBERED).iter().map(Reg::from) {
            if reg.is_core() {
                self.saved_core.insert(reg);
            } else {
                // `vpush` takes a range, and the registers come in ascending order.
                self.saved_doubles = reg.enclosing_double().number() as u8 + 1 - FIRST_CALLEE_SAVED_DOUBLE;
            }
        }
        if needs.moves_stack || needs.has_frame_record {
            self.saved_core.insert(FRAME_POINTER);
        }
        if needs.guard.is_some() && needs.tail_calls_through_ip {
            self.saved_core.insert(STAND_IN_FOR_IP);
        }
        let borrows_lr = needs.saves_lr || needs.guard.is_some() || self.is_probed;
        // With anything to pop, popping `pc` too saves the separate return.
        if borrows_lr || allocation.used.contains(Reg::LR.into()) || !self.saved_core.is_empty() {
            self.saved_core.insert(Reg::LR);
        }
    }

    /// Keeps `sp` a multiple of 8. If nothing is allocated, saving one more register does so without an instruction.
    fn align(&mut self) {
        if self.total_size().is_multiple_of(STACK_ALIGN) {
            return;
        }
        let spare = (4..=Reg::IP.number()).map(Reg::core).find(|&reg| self.can_pad_with(reg));
        match spare {
            Some(spare) if self.size == 0 && !self.saved_core.is_empty() => self.saved_core.insert(spare),
            _ => self.size += 4,
        }
    }

    fn can_pad_with(&self, reg: Reg) -> bool {
        let needs = self.needs;
        // Popping `ip` would lose the target of a tail call, and it would lie between the words of a frame record.
        let is_ip_barred = needs.tail_calls_through_ip || needs.has_frame_record;
        let is_barred = needs.untouchable.contains(reg.into()) || (reg == Reg::IP && is_ip_barred);
        !is_barred && !self.saved_core.contains(reg)
    }

    /// How far the bottom is below the caller's `sp`.
    fn total_size(&self) -> u32 {
        self.size + 8 * u32::from(self.saved_doubles) + self.saved_core.bytes() + self.needs.home_size
    }

    /// Whether there is a frame, and other code may run before it is built. The guard and the probes need `ip`, which
    /// is free only on entry.
    pub(super) fn can_be_shrink_wrapped(&self) -> bool {
        let needs = self.needs;
        let must_come_first =
            needs.home_size > 0 || needs.is_always_built || needs.guard.is_some() || self.is_probed;
        self.total_size() > 0 && !must_come_first
    }

    pub(super) fn slot_offset(&self, slot: Slot) -> i32 {
        self.slot_offsets[slot.0 as usize] as i32
    }

    /// How far an area is above `sp` as the prologue leaves it.
    pub(super) fn offset_of(&self, area: Area) -> i32 {
        let above_saved_registers = self.total_size() - self.needs.home_size;
        let offset = match area {
            Area::Outgoing => 0,
            Area::Dynamic | Area::Spills => self.outgoing_size,
            Area::Locals => self.locals_offset,
            Area::FrameRecord => above_saved_registers - 8,
            Area::ReturnAddress => above_saved_registers - 4,
            Area::Incoming => self.total_size(),
        };
        offset as i32
    }

    /// How far the frame pointer is above `sp` as the prologue leaves it.
    fn frame_pointer_offset(&self) -> i32 {
        if self.needs.has_frame_record { self.offset_of(Area::FrameRecord) } else { 0 }
    }

    /// The register and displacement for a place that is so far above `sp` as the prologue leaves it.
    fn fixed_place(&self, offset: i32) -> (Reg, i32) {
        if self.needs.moves_stack {
            (FRAME_POINTER, offset - self.frame_pointer_offset())
        } else {
            (Reg::SP, offset)
        }
    }

    /// The bottom of an area, as a register and a displacement.
    fn bottom(&self, area: Area) -> (Reg, i32) {
        match area {
            Area::Outgoing | Area::Dynamic => (Reg::SP, self.offset_of(area)),
            _ => self.fixed_place(self.offset_of(area)),
        }
    }

    /// Appends the prologue. After each step comes a note for the unwinder.
    pub(super) fn write_prologue(&self, items: &mut Vec<Item>, labels: &mut InnerLabels) {
        let needs = self.needs;
        if needs.home_size > 0 {
            let first = ARGUMENT_REGISTERS - needs.home_size / 4;
            let regs = (first..ARGUMENT_REGISTERS).map(Reg::core).collect();
            append(items, [Kind::Push { regs }]);
            items.push(Item::Frame(FrameNote::Allocate(needs.home_size)));
        }
        if !self.saved_core.is_empty() {
            append(items, [Kind::Push { regs: self.saved_core }]);
            items.push(Item::Frame(FrameNote::SaveCore(self.saved_core)));
        }
        if needs.has_frame_record {
            // The record is the last two registers that were pushed.
            append(items, add_immediate(FRAME_POINTER, Reg::SP, self.saved_core.bytes() as i32 - 8));
        }
        if self.saved_doubles > 0 {
            let (first, count) = (FIRST_CALLEE_SAVED_DOUBLE, self.saved_doubles);
            append(items, [Kind::FloatPush { first, count }]);
            items.push(Item::Frame(FrameNote::SaveFloat { first, count }));
        }
        if self.is_probed {
            self.write_probes(self.size, items, labels);
        }
        if self.size > 0 {
            append(items, add_immediate(Reg::SP, Reg::SP, -(self.size as i32)));
            items.push(Item::Frame(FrameNote::Allocate(self.size)));
        }
        if needs.moves_stack {
            if !needs.has_frame_record {
                append(items, [mov(FRAME_POINTER, Operand2::Reg(Reg::SP))]);
            }
            let offset = self.frame_pointer_offset() as u32;
            items.push(Item::Frame(FrameNote::SetFramePointer { reg: FRAME_POINTER, offset }));
        }
        self.write_guard(items);
    }

    /// The instructions that give up the frame and leave with `jump`, or do just what it would.
    pub(super) fn epilogue(&self, jump: Kind) -> SmallVec<[Kind; 4]> {
        let (base, displacement) = self.fixed_place(self.size as i32);
        let mut kinds: SmallVec<[Kind; 4]> = add_immediate(Reg::SP, base, displacement).collect();
        if self.saved_doubles > 0 {
            kinds.push(Kind::FloatPop { first: FIRST_CALLEE_SAVED_DOUBLE, count: self.saved_doubles });
        }
        let is_return = jump == Kind::BranchReg { rm: Reg::LR };
        if is_return && !self.saved_core.is_empty() && self.needs.home_size == 0 {
            let regs = self.saved_core.iter().map(|reg| if reg == Reg::LR { Reg::PC } else { reg });
            kinds.push(Kind::Pop { regs: regs.collect() });
            return kinds;
        }
        if !self.saved_core.is_empty() {
            kinds.push(Kind::Pop { regs: self.saved_core });
        }
        kinds.extend(add_immediate(Reg::SP, Reg::SP, self.needs.home_size as i32));
        kinds.push(jump);
        kinds
    }

    /// Appends the real instructions for an access or an address in an area, however far away that is. LLVM calls
    /// this eliminating a frame index. It changes no flags.
    pub(super) fn write_access(&self, area: Area, kind: Kind, items: &mut Vec<Item>) {
        let (base, bottom) = self.bottom(area);
        if let Kind::Alu { rd, operand: Operand2::Imm(offset), .. } = kind {
            return append(items, add_immediate(rd, base, bottom.wrapping_add(offset as i32)));
        }
        let offset = bottom.wrapping_add(access_offset(kind));
        if let Some(access) = rebased(kind, base, offset) {
            return append(items, [access]);
        }
        // A load has its own destination to compute the address in.
        if let Kind::Load { rt, .. } = kind {
            return write_far_access(kind, rt, base, offset, items);
        }
        // Any other access borrows a register. Pushing that moves `sp`.
        let borrowed = if matches!(kind, Kind::Store { rt: Reg::IP, .. }) { Reg::R0 } else { Reg::IP };
        let regs = RegList::from_iter([borrowed]);
        let offset = if base == Reg::SP { offset.wrapping_add(4) } else { offset };
        append(items, [Kind::Push { regs }]);
        write_far_access(kind, borrowed, base, offset, items);
        append(items, [Kind::Pop { regs }]);
    }
}

pub(super) fn append(items: &mut Vec<Item>, kinds: impl IntoIterator<Item = Kind>) {
    items.extend(kinds.into_iter().map(|kind| Item::Inst(Inst::from(kind))));
}

/// Computes in `scratch` the part of the address that the access cannot hold.
fn write_far_access(access: Kind, scratch: Reg, base: Reg, offset: i32, items: &mut Vec<Item>) {
    let near = Offset::nearest(offset, |near| rebased(access, scratch, near).is_some());
    append(items, add_immediate(scratch, base, offset - near));
    append(items, rebased(access, scratch, near));
}

/// The size of the function's float registers.
fn float_bytes(selected: &Selected) -> u32 {
    let has_singles = selected.machine.registers().of(Class::Float).contains(Reg::single(0).into());
    if has_singles { 4 } else { 8 }
}

/// Each slot's offset, and their total size. Floats come first, as `vldr` reaches less far than `ldr`.
fn lay_out_spill_slots(slots: &[Class], float_bytes: u32) -> (Vec<u32>, u64) {
    let floats = slots.iter().filter(|&&class| class == Class::Float).count() as u32;
    let mut next_float = 0;
    let mut next_word = float_bytes * floats;
    let mut offsets = Vec::with_capacity(slots.len());
    for &class in slots {
        let (next, size) =
            if class == Class::Float { (&mut next_float, float_bytes) } else { (&mut next_word, 4) };
        offsets.push(*next);
        *next += size;
    }
    (offsets, next_word.into())
}

fn access_offset(kind: Kind) -> i32 {
    match kind {
        Kind::FloatLoad { offset, .. } | Kind::FloatStore { offset, .. } => offset,
        Kind::Load { address, .. } | Kind::Store { address, .. }
            if let Offset::Imm(offset) = address.offset =>
        {
            offset
        }
        _ => unreachable!("only accesses at a constant offset are in the frame"),
    }
}

/// The same access at another address, if the instruction can hold that.
fn rebased(mut kind: Kind, new_base: Reg, new_offset: i32) -> Option<Kind> {
    let fits = match &mut kind {
        Kind::FloatLoad { base, offset, .. } | Kind::FloatStore { base, offset, .. } => {
            *base = new_base;
            *offset = new_offset;
            Offset::Imm(new_offset).fits_float()
        }
        Kind::Load { width, address, .. } | Kind::Store { width, address, .. } => {
            address.base = new_base;
            address.offset = Offset::Imm(new_offset);
            address.offset.fits(*width)
        }
        _ => false,
    };
    fits.then_some(kind)
}
