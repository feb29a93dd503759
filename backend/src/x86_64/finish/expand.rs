//! The instructions for the allocator's steps, and for pseudo-instructions.
//!
//! A two-address instruction `result = first op source` depends on the registers that its operands have got:
//!
//! | The result is in | Code |
//! |---|---|
//! | The register of `first` | `op source, result` |
//! | A register of `source` | `op first, result`, if the operation commutes. A difference negates `source` and adds. |
//! | Any other | `lea` for a sum, and else a copy of `first` before the instruction |

use super::frame::Frame;
use crate::finish::Expand;
use crate::machine::{Class, Value};
use crate::regalloc::Slot;
use crate::x86_64::X86_64;
use crate::x86_64::code::{Code, Exit, Item};
use crate::x86_64::inst::{Address, Area, Inst, Op, Operand, Reg, Size};

type Expansion = crate::finish::Expansion<X86_64>;

impl Expansion {
    fn push(&mut self, inst: Inst) {
        match (inst.op, inst.destination) {
            (Op::Mov | Op::CopyFloat, _) if inst.destination == inst.source => return,
            // Clearing the register first spares waiting for whatever wrote it last.
            (op, Operand::Reg(_)) if op.keeps_upper_lanes() && inst.destination != inst.source => {
                self.items.push(Item::Inst(Inst::sse(Op::ZeroFloat, inst.destination, Operand::None)))
            }
            _ => {}
        }
        self.items.push(Item::Inst(inst));
    }

    /// Puts the source of an instruction, or another register, in its destination.
    fn push_copy(&mut self, inst: Inst, source: Operand) {
        let is_float = inst.destination.as_reg().is_some_and(Reg::is_xmm);
        let op = if is_float { Op::CopyFloat } else { Op::Mov };
        self.push(Inst::new(op, inst.size, inst.destination, source));
    }

    fn push_two_address(&mut self, inst: Inst, first: Reg) {
        let result = inst.destination.as_reg().expect("the result is in a register");
        if result == first {
            return self.push(inst);
        }
        if inst.source.mentions(result) {
            self.push_copy(inst, inst.source);
            let op = inst.op.commuted().unwrap_or_else(|| {
                debug_assert_eq!(inst.op, Op::Sub);
                self.push(Inst { op: Op::Neg, source: Operand::None, ..inst });
                Op::Add
            });
            return self.push(Inst { op, source: first.into(), ..inst });
        }
        let sum = match (inst.op, inst.source) {
            (Op::Add, Operand::Reg(second)) => Some(Address::at(first, 0).indexed(second, 0)),
            (Op::Add, Operand::Immediate(value)) => Some(Address::at(first, value as i32)),
            (Op::Shl, Operand::Immediate(1)) => Some(Address::at(first, 0).indexed(first, 0)),
            _ => None,
        };
        match sum {
            Some(address) => self.push(Inst::new(Op::Lea, inst.size, result, address)),
            None => {
                self.push_copy(inst, first.into());
                self.push(inst);
            }
        }
    }
}

impl Expand<X86_64> for Frame<'_> {
    fn copy(&self, class: Class, value: Option<Value>, to: Reg, from: Reg, out: &mut Expansion) {
        out.push(match class {
            Class::Integer => Inst::mov(self.copy_size(value), to, from),
            Class::Float => Inst::sse(Op::CopyFloat, to, from),
        });
    }

    /// All the bits are stored, since a wider value may share the slot and count on them.
    fn spill(&self, class: Class, from: Reg, slot: Slot, out: &mut Expansion) {
        let address = self.slot_address(slot);
        out.push(match class {
            Class::Integer => Inst::mov(Size::Quad, address, from),
            Class::Float => Inst::move_float(self.needs.spill_bytes(class), address, from),
        });
    }

    fn reload(&self, class: Class, value: Option<Value>, to: Reg, slot: Slot, out: &mut Expansion) {
        let address = self.slot_address(slot);
        out.push(match class {
            Class::Integer => Inst::mov(self.copy_size(value), to, address),
            Class::Float => Inst::move_float(self.needs.spill_bytes(class), to, address),
        });
    }

    fn expand_code(&self, code: &Code, physical: &impl Fn(Reg) -> Reg, out: &mut Expansion) {
        let finished = |mut inst: Inst| {
            inst.visit_regs(|reg, _| *reg = physical(*reg));
            if let Some(address) = inst.address_mut() {
                *address = self.resolve(*address);
            }
            inst
        };
        match *code {
            Code::Plain(inst) => out.push(finished(inst)),
            Code::TwoAddress(inst, first) => out.push_two_address(finished(inst), physical(first)),
            Code::Sequence(ref body) => body.iter().for_each(|&inst| out.push(finished(inst))),
            Code::Loop(ref body) => out.labels.write_loop(body.iter().copied().map(finished), &mut out.items),
            Code::Invoke(call, site) => out.push_invoke(call, site),
            Code::UnmergeableCall(call) => out.push_unmergeable(call),
            Code::SetStack(top) => self.set_stack(physical(top)).for_each(|inst| out.push(inst)),
            Code::Assembly(ref text) => out.items.push(Item::Assembly(text.clone())),
            Code::Nothing => {}
            Code::Exit(exit) => self.expand_exit(exit, physical, out),
        }
    }
}

impl Frame<'_> {
    fn copy_size(&self, value: Option<Value>) -> Size {
        let is_narrow = value.is_some_and(|value| self.needs.narrow_values.contains(value.index()));
        if is_narrow { Size::Long } else { Size::Quad }
    }

    fn expand_exit(&self, mut exit: Exit, physical: &impl Fn(Reg) -> Reg, out: &mut Expansion) {
        self.write_guard_check(exit, &mut out.items, &mut out.labels);
        match &mut exit {
            Exit::Table { index, .. } => {
                for reg in [&mut index.index, &mut index.start, &mut index.scratch] {
                    *reg = physical(*reg);
                }
            }
            Exit::Indirect(address) => *address = physical(*address),
            Exit::TailCall { stack_size, .. } => self.hand_over_arguments(*stack_size, out),
            _ => {}
        }
        out.exit = exit;
    }

    /// Copies a tail call's stack arguments over the function's own.
    fn hand_over_arguments(&self, bytes: u32, out: &mut Expansion) {
        for offset in (0..bytes as i32).step_by(8) {
            let [from, to] =
                [Area::Outgoing, Area::Incoming].map(|area| self.resolve(Address::in_frame(area, offset)));
            out.push(Inst::mov(Size::Quad, Reg::R10, from));
            out.push(Inst::mov(Size::Quad, to, Reg::R10));
        }
    }
}
