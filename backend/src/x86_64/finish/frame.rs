//! The stack frame: its layout, its prologue and epilogue, and how to reach any place in it.
//!
//! ```text
//! stack arguments                 Area::Incoming       <- the caller's rsp, which is the CFA
//! return address                  Area::ReturnAddress
//! rbp                             Area::FrameRecord    <- rbp, if there is a frame pointer
//! other callee-saved registers
//! locals                          Area::Locals         with the stack protector's guard above the arrays
//! spill slots                     Area::Spills
//! dynamic allocations             Area::Dynamic
//! arguments of calls              Area::Outgoing       <- rsp
//! ```
//!
//! Everything is reached from `rsp`, unless that moves at run time. Then the outgoing arguments move with it, and the rest
//! is reached from `rbp`. A function that makes no call keeps a small frame in the *red zone* below `rsp`, which it need
//! not allocate.

use smallvec::SmallVec;

use crate::finish::InnerLabels;
use crate::machine::Class;
use crate::object::debug::Event;
use crate::regalloc::{Allocation, Slot};
use crate::x86_64::code::{FrameNeeds, Item, Note, Selected};
use crate::x86_64::inst::{Address, Area, Base, Inst, Op, Operand, Reg, Size};
use crate::x86_64::registers::{CALLEE_SAVED, GUARD_PAGE, RED_ZONE, STACK_ALIGN};
use crate::x86_64::subtarget::Subtarget;

/// It keeps every offset, and the sum of any two, within an `i32`.
const LARGEST_FRAME: u64 = 1 << 30;

/// The bytes of a register on the stack, and so of the return address.
const WORD: i32 = 8;

/// Where `rsp` moves at run time, the frame and a realignment may each leave so many bytes untouched. The first probe of an
/// allocation is half a page further down, and all three must not span a guard page.
const MOST_UNPROBED: u32 = GUARD_PAGE / 4;

pub(super) struct Frame<'a> {
    pub(super) needs: &'a FrameNeeds,
    pub(super) subtarget: Subtarget,
    /// The registers that the prologue pushes, in order.
    saved: SmallVec<[Reg; 6]>,
    /// The bytes below them, dynamic allocations aside.
    size: i32,
    /// How many of those bytes `rsp` is lowered by: all, or none in the red zone.
    allocated: i32,
    outgoing_size: i32,
    /// How far the locals are above the bottom.
    locals_offset: i32,
    /// Where each spill slot is in its area.
    slot_offsets: Vec<i32>,
}

pub(super) fn note(event: Event) -> Item {
    Item::Frame(Note::Frame(event))
}

impl<'a> Frame<'a> {
    pub(super) fn new(selected: &'a Selected, allocation: &Allocation) -> Result<Self, String> {
        let needs = &selected.needs;
        let mut saved: SmallVec<[Reg; 6]> = (allocation.used & CALLEE_SAVED).iter().map(Reg::from).collect();
        if needs.has_frame_pointer {
            saved.insert(0, Reg::RBP);
        }

        let mut slot_offsets = Vec::with_capacity(allocation.slots.len());
        let mut spills_size = 0;
        for &class in &allocation.slots {
            slot_offsets.push(spills_size as i32);
            spills_size += u64::from(needs.spill_bytes(class));
        }
        if selected.subtarget.probes_stack && needs.stack_align() > MOST_UNPROBED {
            return Err(format!(
                "stack probes allow no argument that is aligned to more than {MOST_UNPROBED} bytes"
            ));
        }
        let outgoing_step = if needs.moves_stack { needs.stack_align() } else { WORD as u32 };
        let outgoing_size = u64::from(needs.outgoing_size).next_multiple_of(outgoing_step.into());
        let mut locals_offset = outgoing_size + spills_size;
        if needs.locals_size > 0 {
            locals_offset = locals_offset.next_multiple_of(STACK_ALIGN.into());
        }
        let mut size = locals_offset + needs.locals_size;
        if needs.has_calls || needs.moves_stack || needs.locals_size > 0 {
            let above = WORD as u64 * (1 + saved.len() as u64);
            size = (above + size).next_multiple_of(STACK_ALIGN.into()) - above;
        }
        if size > LARGEST_FRAME {
            return Err(format!("the stack frame of {size} bytes is larger than 1 GiB"));
        }
        let subtarget = selected.subtarget;
        let is_leaf = !needs.has_calls && !needs.moves_stack && needs.guard.is_none();
        let is_in_red_zone = subtarget.has_red_zone && is_leaf && size <= RED_ZONE.into();
        Ok(Self {
            needs,
            subtarget,
            saved,
            size: size as i32,
            allocated: if is_in_red_zone { 0 } else { size as i32 },
            outgoing_size: outgoing_size as i32,
            locals_offset: locals_offset as i32,
            slot_offsets,
        })
    }

    fn saved_bytes(&self) -> i32 {
        WORD * self.saved.len() as i32
    }

    /// Whether the prologue probes the bytes that it allocates. The next call touches the word below them.
    fn is_probed(&self) -> bool {
        let most_untouched = if self.needs.moves_stack { MOST_UNPROBED } else { GUARD_PAGE };
        self.subtarget.probes_stack && self.allocated + WORD >= most_untouched as i32
    }

    pub(super) fn is_empty(&self) -> bool {
        self.saved.is_empty() && self.allocated == 0
    }

    /// Probes and the guard take `r10` and `r11`, which are free only on entry.
    pub(super) fn can_be_shrink_wrapped(&self) -> bool {
        !self.is_empty() && !self.needs.is_always_built && self.needs.guard.is_none() && !self.is_probed()
    }

    /// Whether a jump to an epilogue is shorter than the epilogue and its unwinding information.
    pub(super) fn has_long_epilogue(&self) -> bool {
        !self.saved.is_empty()
    }

    pub(super) fn slot_address(&self, slot: Slot) -> Address {
        self.resolve(Address::in_frame(Area::Spills, self.slot_offsets[slot.0 as usize]))
    }

    /// The address with `rsp` or `rbp` in place of a part of the frame.
    pub(super) fn resolve(&self, address: Address) -> Address {
        let Base::Frame(area) = address.base else { return address };
        let return_address = self.size + self.saved_bytes();
        let above_bottom = match area {
            Area::Outgoing => 0,
            Area::Dynamic | Area::Spills => self.outgoing_size,
            Area::Locals => self.locals_offset,
            Area::FrameRecord => return_address - WORD,
            Area::ReturnAddress => return_address,
            Area::Incoming => return_address + WORD,
        };
        let moves_with_stack = matches!(area, Area::Outgoing | Area::Dynamic);
        let (base, base_above_bottom) = match self.needs.moves_stack && !moves_with_stack {
            true => (Reg::RBP, return_address - WORD),
            false => (Reg::RSP, self.size - self.allocated),
        };
        Address { base: Base::Reg(base), ..address.plus(above_bottom - base_above_bottom) }
    }

    /// The instructions that make the dynamic allocations begin at this address.
    pub(super) fn set_stack(&self, top: Reg) -> impl Iterator<Item = Inst> {
        [Inst::lea(Reg::RSP, Address::at(top, -self.outgoing_size))].into_iter().chain(self.realignment())
    }

    /// An argument on the stack may need more alignment than the ABI gives `rsp`.
    fn realignment(&self) -> Option<Inst> {
        let align = self.needs.stack_align();
        (align > STACK_ALIGN).then(|| Inst::new(Op::And, Size::Quad, Reg::RSP, -i64::from(align)))
    }

    /// Where the caller's `rsp` is once the frame is built.
    pub(super) fn base_in_body(&self) -> Event {
        match self.needs.has_frame_pointer {
            true => Event::FrameBase(Reg::RBP.dwarf(), 2 * WORD),
            false => Event::FrameOffset(WORD + self.saved_bytes() + self.allocated),
        }
    }

    /// Where it is before that, and afterwards.
    pub(super) fn base_on_entry(&self) -> Event {
        match self.needs.has_frame_pointer {
            true => Event::FrameBase(Reg::RSP.dwarf(), WORD),
            false => Event::FrameOffset(WORD),
        }
    }

    /// Where each callee-saved register is once the frame is built.
    pub(super) fn saves(&self) -> impl Iterator<Item = Event> {
        self.saved.iter().zip(2..).map(|(reg, position)| Event::Saved(reg.dwarf(), -WORD * position))
    }

    pub(super) fn restores(&self) -> impl Iterator<Item = Event> {
        self.saved.iter().map(|reg| Event::Restored(reg.dwarf()))
    }

    pub(super) fn write_prologue(&self, items: &mut Vec<Item>, labels: &mut InnerLabels) {
        let has_frame_pointer = self.needs.has_frame_pointer;
        let mut saves = self.saves();
        for (&reg, position) in self.saved.iter().zip(2..) {
            items.push(Item::Inst(Inst::taking(Op::Push, reg)));
            if !has_frame_pointer || reg == Reg::RBP {
                items.push(note(Event::FrameOffset(WORD * position)));
            }
            if has_frame_pointer && reg == Reg::RBP {
                items.extend(saves.next().map(note));
                items.extend([
                    Item::Inst(Inst::mov(Size::Quad, Reg::RBP, Reg::RSP)),
                    note(self.base_in_body()),
                ]);
            }
        }
        if self.is_probed() {
            self.write_probes(self.allocated, items, labels);
        }
        if self.allocated > 0 {
            // A push takes three bytes less.
            items.push(Item::Inst(match self.allocated {
                WORD => Inst::taking(Op::Push, Reg::RAX),
                bytes => Inst::new(Op::Sub, Size::Quad, Reg::RSP, i64::from(bytes)),
            }));
            if !has_frame_pointer {
                items.push(note(self.base_in_body()));
            }
        }
        items.extend(saves.map(note));
        items.extend(self.realignment().map(Item::Inst));
        self.write_guard(items);
    }

    /// Gives the frame up. The saved registers stay where the notes say, safe in the red zone.
    pub(super) fn write_epilogue(&self, items: &mut Vec<Item>) {
        let has_frame_pointer = self.needs.has_frame_pointer;
        let mut depth = WORD + self.saved_bytes();
        if self.needs.moves_stack {
            items.push(Item::Inst(Inst::lea(Reg::RSP, Address::at(Reg::RBP, WORD - self.saved_bytes()))));
        } else if self.allocated > 0 {
            items.push(Item::Inst(Inst::new(Op::Add, Size::Quad, Reg::RSP, i64::from(self.allocated))));
            if !has_frame_pointer {
                items.push(note(Event::FrameOffset(depth)));
            }
        }
        for &reg in self.saved.iter().rev() {
            items.push(Item::Inst(Inst::new(Op::Pop, Size::Quad, reg, Operand::None)));
            depth -= WORD;
            if !has_frame_pointer {
                items.push(note(Event::FrameOffset(depth)));
            }
        }
        if has_frame_pointer {
            items.push(note(self.base_on_entry()));
        }
    }
}

impl FrameNeeds {
    /// The size of a spill slot.
    pub(super) fn spill_bytes(&self, class: Class) -> u8 {
        if class == Class::Float && self.has_wide_floats { 16 } else { 8 }
    }

    fn stack_align(&self) -> u32 {
        self.outgoing_align.max(STACK_ALIGN)
    }
}
