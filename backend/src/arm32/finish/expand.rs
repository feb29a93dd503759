//! ARM's instructions for the allocator's steps, and for pseudo-instructions.

use super::frame::Frame;
use crate::arm32::code::{A32, Area, BlockMove, BlockSource, Code, Exit};
use crate::arm32::emit::Item;
use crate::arm32::inst::{
    Address, AluOp, FloatUnaryOp, Inst, Kind, MultipleMode, Operand2, Precision, Reg, RegList, add_immediate,
    alu, load_word, mov, move_word, store_word,
};
use crate::arm32::registers::FRAME_POINTER;
use crate::finish::Expand;
use crate::machine::{Class, Value};
use crate::regalloc::Slot;

type Expansion = crate::finish::Expansion<A32>;

/// How much of a float is copied, spilled and reloaded: its whole register, whatever its own precision.
fn size_of_register(reg: Reg) -> Precision {
    if reg.is_single() { Precision::Single } else { Precision::Double }
}

/// Whether the instruction copies a register to itself.
fn is_identity(inst: &Inst) -> bool {
    match inst.kind {
        Kind::Move { invert: false, set_flags: false, rd, operand: Operand2::Reg(rm) }
        | Kind::FloatUnary { op: FloatUnaryOp::Move, rd, rm, .. } => rd == rm,
        _ => false,
    }
}

fn renamed(mut inst: Inst, physical: &impl Fn(Reg) -> Reg) -> Inst {
    inst.visit_regs(|reg, _| *reg = physical(*reg));
    inst
}

impl Expansion {
    fn push(&mut self, inst: impl Into<Inst>) {
        let inst = inst.into();
        if !is_identity(&inst) {
            self.items.push(Item::Inst(inst));
        }
    }
}

impl Expand<A32> for Frame<'_> {
    fn copy(&self, class: Class, _: Option<Value>, rd: Reg, rm: Reg, out: &mut Expansion) {
        out.push(match class {
            Class::Integer => mov(rd, Operand2::Reg(rm)),
            Class::Float => {
                Kind::FloatUnary { op: FloatUnaryOp::Move, precision: size_of_register(rd), rd, rm }
            }
        });
    }

    fn spill(&self, class: Class, rt: Reg, slot: Slot, out: &mut Expansion) {
        let offset = self.slot_offset(slot);
        let store = match class {
            Class::Integer => store_word(rt, Address::mergeable(Reg::SP, offset)),
            Class::Float => Kind::FloatStore { precision: size_of_register(rt), rt, base: Reg::SP, offset },
        };
        self.write_access(Area::Spills, store, &mut out.items);
    }

    fn reload(&self, class: Class, _: Option<Value>, rt: Reg, slot: Slot, out: &mut Expansion) {
        let offset = self.slot_offset(slot);
        let load = match class {
            Class::Integer => load_word(rt, Address::mergeable(Reg::SP, offset)),
            Class::Float => Kind::FloatLoad { precision: size_of_register(rt), rt, base: Reg::SP, offset },
        };
        self.write_access(Area::Spills, load, &mut out.items);
    }

    fn expand_code(&self, code: &Code, physical: &impl Fn(Reg) -> Reg, out: &mut Expansion) {
        if self.needs.lends_frame_pointer && code.is_call() {
            let address = alu(AluOp::Add, FRAME_POINTER, Reg::SP, Operand2::Imm(0));
            self.write_access(Area::FrameRecord, address, &mut out.items);
        }
        match *code {
            Code::Plain(inst) => out.push(renamed(inst, physical)),
            // Only one of the two runs, so either may overwrite what the other reads.
            Code::Either(if_true, if_false) => {
                out.push(renamed(if_false, physical));
                out.push(renamed(if_true, physical));
            }
            Code::Framed(inst, area) => self.write_access(area, renamed(inst, physical).kind, &mut out.items),
            Code::Invoke(call, site) => out.push_invoke(call, site),
            Code::UnmergeableCall(call) => out.push_unmergeable(call),
            Code::Word(rd, value) => move_word(physical(rd), value).for_each(|kind| out.push(kind)),
            Code::SetStack(top) => {
                let below_top = self.offset_of(Area::Dynamic);
                add_immediate(Reg::SP, physical(top), -below_top).for_each(|kind| out.push(kind));
            }
            Code::Loop(ref body) => {
                out.labels.write_loop(body.iter().map(|&inst| renamed(inst, physical)), &mut out.items);
            }
            Code::BlockMove(ref block) => self.expand_block_move(block, physical, out),
            Code::Assembly(ref template) => out.items.push(Item::Assembly(template.render(physical))),
            Code::Nothing => {}
            Code::Exit(exit) => self.expand_exit(exit, physical, out),
        }
    }
}

impl Frame<'_> {
    fn expand_block_move(&self, block: &BlockMove, physical: &impl Fn(Reg) -> Reg, out: &mut Expansion) {
        let temporaries: Vec<Reg> = block.temporaries.iter().map(|&reg| physical(reg)).collect();
        if let BlockSource::Word(word) = block.source {
            move_word(temporaries[0], word).for_each(|kind| out.push(kind));
            for &copy in &temporaries[1..] {
                out.push(mov(copy, Operand2::Reg(temporaries[0])));
            }
        }
        let (mode, destination) = (MultipleMode::Ia, physical(block.destination));
        let mut words_left = block.words as usize;
        while words_left > 0 {
            let count = words_left.min(temporaries.len());
            words_left -= count;
            let regs: RegList = temporaries[..count].iter().copied().collect();
            let write_back = words_left > 0;
            // An assembler writes a list of one register as a plain access.
            if let BlockSource::Address(source) = block.source {
                let base = physical(source);
                out.push(match regs.single() {
                    Some(rt) => load_word(rt, Address::at(base, 0)),
                    None => Kind::LoadMultiple { mode, base, write_back, regs },
                });
            }
            out.push(match regs.single() {
                Some(rt) => store_word(rt, Address::at(destination, 0)),
                None => Kind::StoreMultiple { mode, base: destination, write_back, regs },
            });
        }
    }

    fn expand_exit(&self, mut exit: Exit, physical: &impl Fn(Reg) -> Reg, out: &mut Expansion) {
        self.write_guard_check(exit, &mut out.items);
        match &mut exit {
            Exit::Table { index: reg, .. } | Exit::Indirect(reg) => *reg = physical(*reg),
            Exit::TailCall { stack_size, .. } => self.hand_over_arguments(*stack_size, out),
            _ => {}
        }
        out.exit = exit;
    }

    /// Copies a tail call's stack arguments over the function's own, through `lr`, which the epilogue restores.
    fn hand_over_arguments(&self, bytes: u32, out: &mut Expansion) {
        for offset in (0..bytes as i32).step_by(4) {
            let address = Address::at(Reg::SP, offset);
            self.write_access(Area::Outgoing, load_word(Reg::LR, address), &mut out.items);
            self.write_access(Area::Incoming, store_word(Reg::LR, address), &mut out.items);
        }
    }
}
