//! From the allocator's steps to real instructions, block by block.
//!
//! A step either runs a selected instruction, whose virtual registers are replaced and whose pseudo-instruction is
//! expanded, or copies a value: between registers, to or from a spill slot, or from a constant's recipe.

use firth_analysis::BlockId;

use super::frame::Frame;
use super::{Block, Body, InnerLabels};
use crate::arm32::code::{Area, BlockMove, BlockSource, Code, Exit, Selected};
use crate::arm32::emit::{Handlers, Item, Origin};
use crate::arm32::inst::{
    Address, AluOp, FloatUnaryOp, Inst, Kind, MultipleMode, Operand2, Precision, Reg, RegList, add_immediate,
    alu, load_word, mov, move_word, store_word,
};
use crate::arm32::registers::FRAME_POINTER;
use crate::machine::{Class, Instruction, Role, Value};
use crate::regalloc::{Allocation, Place, Slot, Source, Step};

pub(super) fn expand(selected: &Selected, allocation: &Allocation, frame: &Frame) -> Body {
    let mut expander = Expander {
        selected,
        allocation,
        frame,
        items: Vec::new(),
        exit: Exit::Unreachable,
        origin: Origin::default(),
        handlers: selected.handlers.clone(),
        labels: InnerLabels::default(),
    };
    let blocks = selected.machine.flow().blocks().map(|block| expander.expand_block(block)).collect();
    Body {
        blocks,
        jump_tables: selected.jump_tables.clone(),
        symbol_labels: selected.symbol_labels.clone(),
        handlers: expander.handlers,
        inner_labels: expander.labels,
    }
}

struct Expander<'a> {
    selected: &'a Selected,
    allocation: &'a Allocation,
    frame: &'a Frame<'a>,
    /// The current block's code so far.
    items: Vec<Item>,
    /// The current block's exit, once its terminator has been expanded.
    exit: Exit,
    /// The latest origin among the items.
    origin: Origin,
    handlers: Handlers,
    labels: InnerLabels,
}

/// A float is always moved as a whole D register, whatever its precision.
fn copy(class: Class, rd: Reg, rm: Reg) -> Kind {
    match class {
        Class::Integer => mov(rd, Operand2::Reg(rm)),
        Class::Float => Kind::FloatUnary { op: FloatUnaryOp::Move, precision: Precision::Double, rd, rm },
    }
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

impl Expander<'_> {
    fn expand_block(&mut self, block: BlockId) -> Block {
        let steps = &self.allocation.blocks[block];
        self.origin = Origin::default();
        // Most steps become one item, and the terminator becomes none.
        self.items.reserve_exact(steps.len() - 1);
        // Copies and reloads belong to the line of the instruction that they prepare for.
        for group in steps.split_inclusive(|step| matches!(step, Step::Run(_))) {
            if let Some(Step::Run(instruction)) = group.last() {
                self.note_origin(instruction);
            }
            for step in group {
                self.expand_step(step);
            }
        }
        Block {
            items: std::mem::take(&mut self.items),
            exit: self.exit,
            frequency: self.selected.machine.flow().frequency(block),
            has_frame: true,
            entries: 0,
        }
    }

    fn push(&mut self, inst: impl Into<Inst>) {
        let inst = inst.into();
        if !is_identity(&inst) {
            self.items.push(Item::Inst(inst));
        }
    }

    fn note_origin(&mut self, instruction: &Instruction) {
        let (code, mut origin) = self.code_of(instruction.code);
        // A jump alone is not worth a line of its own.
        if matches!(code, Code::Exit(Exit::Jump(_))) {
            origin.location = self.origin.location;
        }
        if origin != self.origin {
            self.origin = origin;
            self.items.push(Item::Origin(origin));
        }
    }

    fn expand_step(&mut self, step: &Step) {
        if let Some(origin) = self.origin.of_step(self.selected, step) {
            self.items.push(Item::Origin(origin));
        }
        match *step {
            Step::Run(instruction) => self.expand_instruction(&instruction),
            Step::Copy { class, from, to, .. } => self.expand_copy(class, from, to),
        }
    }

    fn expand_copy(&mut self, class: Class, from: Source, to: Place) {
        match (from, to) {
            (Source::Place(Place::Register(from)), Place::Register(to)) => {
                self.push(copy(class, to.into(), from.into()))
            }
            (Source::Place(Place::Register(from)), Place::Slot(slot)) => self.spill(class, from.into(), slot),
            (Source::Place(Place::Slot(slot)), Place::Register(to)) => self.reload(class, to.into(), slot),
            (Source::Constant(value), Place::Register(to)) => self.rematerialise(value, to.into()),
            (_, Place::Slot(_)) => unreachable!("one side of a copy is a register"),
        }
    }

    fn spill(&mut self, class: Class, rt: Reg, slot: Slot) {
        let offset = self.frame.slot_offset(slot);
        let store = match class {
            Class::Integer => store_word(rt, Address::mergeable(Reg::SP, offset)),
            Class::Float => Kind::FloatStore { precision: Precision::Double, rt, base: Reg::SP, offset },
        };
        self.frame.write_access(Area::Spills, store, &mut self.items);
    }

    fn reload(&mut self, class: Class, rt: Reg, slot: Slot) {
        let offset = self.frame.slot_offset(slot);
        let load = match class {
            Class::Integer => load_word(rt, Address::mergeable(Reg::SP, offset)),
            Class::Float => Kind::FloatLoad { precision: Precision::Double, rt, base: Reg::SP, offset },
        };
        self.frame.write_access(Area::Spills, load, &mut self.items);
    }

    fn rematerialise(&mut self, value: Value, rd: Reg) {
        let recipe = self.selected.machine.recipe(value).expect("it is a constant");
        let (code, _) = self.code_of(recipe.code);
        self.expand_code(code, &|reg| if reg == value.into() { rd } else { reg });
    }

    fn expand_instruction(&mut self, instruction: &Instruction) {
        let machine = &self.selected.machine;
        let operands = machine.operands(instruction);
        let registers = self.allocation.registers(instruction);
        // A result that the instruction modifies starts as a copy of the operand before it.
        for (index, operand) in operands.iter().enumerate() {
            if operand.role == Role::Update {
                self.push(copy(
                    machine.class(operand.value),
                    registers[index].into(),
                    registers[index - 1].into(),
                ));
            }
        }
        let (code, _) = self.code_of(instruction.code);
        if self.frame.needs.lends_frame_pointer && code.is_call() {
            let address = alu(AluOp::Add, FRAME_POINTER, Reg::SP, Operand2::Imm(0));
            self.frame.write_access(Area::FrameRecord, address, &mut self.items);
        }
        self.expand_code(code, &|reg| {
            let position = operands.iter().position(|operand| reg == operand.value.into());
            position.map_or(reg, |index| registers[index].into())
        });
    }

    /// `physical` gives the register that each virtual one has here, and leaves a physical one as it is.
    fn expand_code(&mut self, code: &Code, physical: &impl Fn(Reg) -> Reg) {
        match *code {
            Code::Plain(inst) => self.push(renamed(inst, physical)),
            // Only one of the two runs, so either may overwrite what the other reads.
            Code::Either(if_true, if_false) => {
                self.push(renamed(if_false, physical));
                self.push(renamed(if_true, physical));
            }
            Code::Framed(inst, area) => {
                self.frame.write_access(area, renamed(inst, physical).kind, &mut self.items)
            }
            Code::Invoke(call, site) => {
                let before = self.labels.fresh();
                let after = self.labels.fresh();
                self.items.extend([Item::Label(before), Item::Inst(call), Item::Label(after)]);
                self.handlers.sites[site as usize].span = [before, after];
            }
            // Tail merging stops at a label.
            Code::UnmergeableCall(call) => {
                self.items.extend([Item::Inst(call), Item::Label(self.labels.fresh())])
            }
            Code::Word(rd, value) => move_word(physical(rd), value).for_each(|kind| self.push(kind)),
            Code::SetStack(top) => {
                let below_top = self.frame.offset_of(Area::Dynamic);
                add_immediate(Reg::SP, physical(top), -below_top).for_each(|kind| self.push(kind));
            }
            Code::Loop(ref body) => {
                self.labels.write_loop(body.iter().map(|&inst| renamed(inst, physical)), &mut self.items);
            }
            Code::BlockMove(ref block) => self.expand_block_move(block, physical),
            Code::Assembly(ref template) => self.items.push(Item::Assembly(template.render(physical))),
            Code::Nothing => {}
            Code::Exit(exit) => self.expand_exit(exit, physical),
        }
    }

    fn expand_block_move(&mut self, block: &BlockMove, physical: &impl Fn(Reg) -> Reg) {
        let temporaries: Vec<Reg> = block.temporaries.iter().map(|&reg| physical(reg)).collect();
        if let BlockSource::Word(word) = block.source {
            move_word(temporaries[0], word).for_each(|kind| self.push(kind));
            for &copy in &temporaries[1..] {
                self.push(mov(copy, Operand2::Reg(temporaries[0])));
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
                self.push(match regs.single() {
                    Some(rt) => load_word(rt, Address::at(base, 0)),
                    None => Kind::LoadMultiple { mode, base, write_back, regs },
                });
            }
            self.push(match regs.single() {
                Some(rt) => store_word(rt, Address::at(destination, 0)),
                None => Kind::StoreMultiple { mode, base: destination, write_back, regs },
            });
        }
    }

    fn expand_exit(&mut self, mut exit: Exit, physical: &impl Fn(Reg) -> Reg) {
        self.frame.write_guard_check(exit, &mut self.items);
        match &mut exit {
            Exit::Table { index: reg, .. } | Exit::Indirect(reg) => *reg = physical(*reg),
            Exit::TailCall { stack_size, .. } => self.hand_over_arguments(*stack_size),
            _ => {}
        }
        self.exit = exit;
    }

    /// Copies a tail call's stack arguments over the function's own, through `lr`, which the epilogue restores.
    fn hand_over_arguments(&mut self, bytes: u32) {
        for offset in (0..bytes as i32).step_by(4) {
            let address = Address::at(Reg::SP, offset);
            self.frame.write_access(Area::Outgoing, load_word(Reg::LR, address), &mut self.items);
            self.frame.write_access(Area::Incoming, store_word(Reg::LR, address), &mut self.items);
        }
    }
}

impl<'a> Expander<'a> {
    fn code_of(&self, number: u32) -> (&'a Code, Origin) {
        let (code, origin) = &self.selected.codes[number as usize];
        (code, *origin)
    }
}
