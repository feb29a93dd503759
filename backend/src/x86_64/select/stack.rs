//! Variables in the frame, allocation at run time, and questions about the frame.

use firth_irgraph::{FramePointer, Mode, Node, Region, Storage, ops};
use firth_transform::PassError;

use super::Selector;
use super::constants::Constant;
use super::output::defined;
use crate::machine::{Class, Effect, RegisterSet};
use crate::select::{OveralignedSlot, read, read_from};
use crate::x86_64::code::Code;
use crate::x86_64::finish::probe_loop;
use crate::x86_64::inst::{Address, Area, Base, Inst, Op, Reg, Size};
use crate::x86_64::registers::STACK_ALIGN;

/// The alignment that `calloc` promises.
const HEAP_ALIGN: u64 = 16;

impl Selector<'_> {
    /// The address that is so many bytes into the node, if that is a `Slot` with a fixed place.
    pub(super) fn slot_address(&self, node: Node, offset: i32) -> Option<Address> {
        Some(Address::in_frame(Area::Locals, self.slot_offset(node, offset)?))
    }

    /// Computes the address of any other `Slot`.
    pub(super) fn aligned_slot_address(&mut self, node: Node) -> Reg {
        let OveralignedSlot { latest_start, align } = self.overaligned_slot(node);
        let latest_start = self.constant(Constant::Address(Base::Frame(Area::Locals), latest_start));
        self.rounded_down(latest_start, align)
    }

    fn rounded_down(&mut self, address: Reg, align: u64) -> Reg {
        let mask = align.wrapping_neg();
        match i32::try_from(mask.cast_signed()) {
            Ok(mask) => self.compute(Op::And, Size::Quad, address, i64::from(mask)),
            Err(_) => {
                let mask = self.word_constant(mask);
                self.compute(Op::And, Size::Quad, address, mask)
            }
        }
    }

    /// Computes an address that moves with `rsp`, and so cannot be rematerialised.
    pub(super) fn moving_address(&mut self, address: Address) -> Reg {
        let result = self.new_reg(Class::Integer);
        self.emit_barrier(Code::Plain(Inst::lea(result, address)), &[defined(result)]);
        result
    }

    fn set_stack_top(&mut self, address: Reg) {
        self.needs.moves_stack = true;
        self.emit_barrier(Code::SetStack(address), &[read(address)]);
    }

    pub(super) fn select_alloc(&mut self, node: Node, storage: Storage) -> Result<(), PassError> {
        let ops::Alloc { count, .. } = self.graph.view(node).expect("it is an Alloc");
        let size = self.declarations.types().layout(storage.ty).map_or(0, |layout| layout.size);
        let result = self.results(node, Mode::Ptr)[0];
        let count = self.reg(count);
        let element_size = self.word_constant(size);

        if storage.region == Region::Heap {
            if storage.align.bytes() > HEAP_ALIGN {
                let message =
                    format!("an Alloc on the heap cannot be aligned to more than {HEAP_ALIGN} bytes");
                return Err(PassError::new(message).at(self.graph.location(node)));
            }
            self.call_routine(
                "calloc",
                &[(Mode::I64, &[count]), (Mode::I64, &[element_size])],
                Some((Mode::Ptr, &[result])),
            );
            return Ok(());
        }

        let bytes = match size.is_power_of_two() {
            true => self.shifted(Op::Shl, count, size.ilog2() as u16),
            false => self.compute(Op::Imul, Size::Quad, count, element_size),
        };
        let top = self.moving_address(Address::in_frame(Area::Dynamic, 0));
        let unaligned = self.compute(Op::Sub, Size::Quad, top, bytes);
        let start = self.rounded_down(unaligned, storage.align.bytes().max(STACK_ALIGN.into()));
        if self.subtarget.probes_stack {
            self.probe_stack(top, start);
        }
        self.set_stack_top(start);
        self.emit_copy(result, start);
        Ok(())
    }

    /// Touches the stack from `rsp` down, by as much as its top is about to move.
    fn probe_stack(&mut self, top: Reg, new_top: Reg) {
        let distance = self.compute(Op::Sub, Size::Quad, top, new_top);
        let bottom = self.moving_address(Address::in_frame(Area::Outgoing, 0));
        let end = self.compute(Op::Sub, Size::Quad, bottom, distance);
        let operands = [read_from(bottom, Reg::R11), read_from(end, Reg::R10)];
        self.emit_code(Code::Loop(probe_loop().into()), &operands, Effect::Barrier, Reg::R11.as_set());
    }

    pub(super) fn select_stack_save(&mut self, node: Node) {
        let mark = self.results(node, Mode::Ptr)[0];
        let top = self.moving_address(Address::in_frame(Area::Dynamic, 0));
        self.emit_copy(mark, top);
    }

    pub(super) fn select_stack_restore(&mut self, node: Node) {
        let ops::StackRestore { mark, .. } = self.graph.view(node).expect("it is a StackRestore");
        let mark = self.reg(mark);
        self.set_stack_top(mark);
    }

    /// The frame's address is that of the saved `rbp`, from which a program can walk the chain of callers.
    pub(super) fn select_frame_address(&mut self, node: Node) {
        let result = self.destination(node);
        self.needs.has_frame_pointer = true;
        self.emit(Inst::lea(result, Address::in_frame(Area::FrameRecord, 0)));
    }

    pub(super) fn select_return_address(&mut self, node: Node) {
        let result = self.destination(node);
        self.emit(Inst::mov(Size::Quad, result, Address::in_frame(Area::ReturnAddress, 0)));
    }

    /// Decides whether `rbp` is the frame pointer, which is known only once all has been selected. Returns the registers
    /// that the allocator must leave alone.
    pub(super) fn settle_frame_pointer(&mut self) -> Result<RegisterSet, PassError> {
        let policy = self.attributes.frame_pointer;
        let needs = &mut self.needs;
        needs.moves_stack |= needs.outgoing_align > STACK_ALIGN;
        needs.is_always_built |= policy >= FramePointer::All;
        needs.has_frame_pointer |= needs.moves_stack
            || policy >= FramePointer::All
            || (policy == FramePointer::NonLeaf && needs.has_calls);
        if !needs.has_frame_pointer && policy == FramePointer::Omit {
            return Ok(RegisterSet::default());
        }
        self.refuse_assembly_in(Reg::RBP.as_set(), "this function's frame pointer")?;
        Ok(Reg::RBP.as_set())
    }
}
