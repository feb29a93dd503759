//! Variables in the frame, allocation at run time, and questions about the frame.

use firth_irgraph::{Mode, Node, Region, Storage, ops};
use firth_transform::PassError;

use super::Selector;
use super::constants::{Constant, frame_address};
use super::output::{read, read_from_r0_on, written_to};
use crate::arm32::code::{Area, Code};
use crate::arm32::inst::{Address, AluOp, Kind, Operand2, Reg, ShiftOp, alu, load_word, mov, shifted};
use crate::arm32::probes::probe_loop;
use crate::arm32::registers::{STACK_ALIGN, set_of};
use crate::machine::{Class, Effect, Operand, Role};
use crate::select::OveralignedSlot;

/// The alignment that `calloc` promises.
const HEAP_ALIGN: u64 = 8;

impl Selector<'_> {
    /// The register for an address at an offset from a `Slot`, unless that takes an addition of its own.
    pub(super) fn slot_address(&mut self, node: Node, offset: i32) -> Option<Reg> {
        if let Some(offset) = self.slot_offset(node, offset) {
            return Some(self.constant(Constant::Frame(Area::Locals, offset)));
        }
        if offset != 0 {
            return None;
        }
        let OveralignedSlot { latest_start, align } = self.overaligned_slot(node);
        let latest_start = self.constant(Constant::Frame(Area::Locals, latest_start));
        let rd = self.new_reg(Class::Integer);
        self.round_down(rd, latest_start, align);
        Some(rd)
    }

    fn round_down(&mut self, rd: Reg, address: Reg, align: u64) {
        self.emit_update(Kind::BitInsert { rd, rn: None, lsb: 0, width: align.ilog2() as u8 }, &[address]);
    }

    /// Computes an address that moves with `sp`, and so cannot be rematerialised.
    pub(super) fn emit_moving_address(&mut self, rd: Reg, area: Area, offset: i32) {
        self.emit_barrier(frame_address(rd, area, offset), &[Operand::new(rd.value(), Role::Def)]);
    }

    fn set_stack_top(&mut self, address: Reg) {
        self.needs.moves_stack = true;
        self.emit_barrier(Code::SetStack(address), &[read(address)]);
    }

    pub(super) fn select_alloc(&mut self, node: Node, storage: Storage) -> Result<(), PassError> {
        let ops::Alloc { count, .. } = self.graph.view(node).expect("it is an Alloc");
        let size = self.declarations.types().layout(storage.ty).map_or(0, |layout| layout.size as u32);
        let result = self.results(node, Mode::Ptr)[0];
        let count = self.reg(count);
        let element_size = self.word_constant(size);

        if storage.region == Region::Heap {
            if storage.align.bytes() > HEAP_ALIGN {
                let message =
                    format!("an Alloc on the heap cannot be aligned to more than {HEAP_ALIGN} bytes");
                return Err(PassError::new(message).at(self.graph.location(node)));
            }
            let mut operands = read_from_r0_on([count, element_size]);
            operands.push(written_to(result, Reg::R0));
            self.call_routine("calloc", &operands);
            return Ok(());
        }

        let bytes = if size.is_power_of_two() {
            self.emit_word(|rd| mov(rd, shifted(count, ShiftOp::Lsl, size.ilog2())))
        } else {
            self.emit_word(|rd| Kind::Mul { set_flags: false, rd, rn: count, rm: element_size })
        };
        let top = self.new_reg(Class::Integer);
        self.emit_moving_address(top, Area::Dynamic, 0);
        let unaligned = self.emit_word(|rd| alu(AluOp::Sub, rd, top, Operand2::Reg(bytes)));
        self.round_down(result, unaligned, storage.align.bytes().max(STACK_ALIGN.into()));
        if self.subtarget.probes_stack {
            let distance = self.emit_word(|rd| alu(AluOp::Sub, rd, top, Operand2::Reg(result)));
            self.probe_stack(distance);
        }
        self.set_stack_top(result);
        Ok(())
    }

    /// Touches the stack from `sp` down by so many bytes. It loads, since the distance may be zero and `[sp]` in use.
    fn probe_stack(&mut self, distance: Reg) {
        let bottom = self.new_reg(Class::Integer);
        self.emit_moving_address(bottom, Area::Outgoing, 0);
        let body = probe_loop(Reg::R0, Reg::R1, load_word(Reg::R2, Address::at(Reg::R0, 0)));
        let operands = read_from_r0_on([bottom, distance]);
        self.emit_code(Code::Loop(body), &operands, Effect::Barrier, set_of([Reg::R0, Reg::R1, Reg::R2]));
    }

    pub(super) fn select_stack_save(&mut self, node: Node) {
        let mark = self.results(node, Mode::Ptr)[0];
        self.emit_moving_address(mark, Area::Dynamic, 0);
    }

    pub(super) fn select_stack_restore(&mut self, node: Node) {
        let ops::StackRestore { mark, .. } = self.graph.view(node).expect("it is a StackRestore");
        let mark = self.reg(mark);
        self.set_stack_top(mark);
    }

    /// The frame's address is that of its frame record, from which a program can walk the chain of callers.
    pub(super) fn select_frame_address(&mut self, node: Node) {
        let rd = self.destination(node);
        self.needs.has_frame_record = true;
        self.emit_in(Some(Area::FrameRecord), alu(AluOp::Add, rd, Reg::SP, Operand2::Imm(0)));
    }

    pub(super) fn select_return_address(&mut self, node: Node) {
        let rt = self.destination(node);
        self.needs.saves_lr = true;
        self.emit_in(Some(Area::ReturnAddress), load_word(rt, Address::at(Reg::SP, 0)));
    }
}
