//! From allocated steps to real instructions, block by block.

use super::frame::Frame;
use super::{Block, Body, FIRST_INNER_LABEL};
use crate::arm32::code::{Area, Code, Exit, Selected};
use crate::arm32::emit::{Handlers, Item, Origin};
use crate::arm32::inst::{
    Address, FloatUnaryOp, Inst, Kind, Label, Operand2, Precision, Reg, Width, add_immediate, mov,
    move_immediate,
};
use crate::machine::{Class, Instruction, Role};
use crate::regalloc::{Allocation, Place, Slot, Source, Step};

pub(super) fn expand(selected: &Selected, allocation: &Allocation, frame: &Frame) -> Body {
    let flow = selected.machine.flow();
    let mut expander = Expander {
        selected,
        allocation,
        frame,
        items: Vec::new(),
        exit: Exit::Stop,
        origin: Origin::default(),
        handlers: selected.handlers.clone(),
        next_label: FIRST_INNER_LABEL,
    };
    let expand_block = |block| {
        let steps = &allocation.blocks[block];
        expander.origin = Origin::default();
        expander.items.reserve_exact(steps.len() - 1);
        // Copies and reloads belong to the line of the instruction that they prepare for.
        for steps in steps.split_inclusive(|step| matches!(step, Step::Run(_))) {
            if let Some(Step::Run(instruction)) = steps.last() {
                expander.locate(instruction);
            }
            steps.iter().for_each(|step| expander.step(step));
        }
        Block {
            items: std::mem::take(&mut expander.items),
            exit: expander.exit,
            frequency: flow.frequency(block),
            has_frame: true,
        }
    };
    Body {
        blocks: flow.blocks().map(expand_block).collect(),
        jump_tables: selected.jump_tables.clone(),
        symbol_labels: selected.symbol_labels.clone(),
        handlers: expander.handlers,
    }
}

struct Expander<'a> {
    selected: &'a Selected,
    allocation: &'a Allocation,
    frame: &'a Frame,
    items: Vec<Item>,
    exit: Exit,
    origin: Origin,
    handlers: Handlers,
    next_label: u32,
}

fn copy(class: Class, rd: Reg, rm: Reg) -> Kind {
    match class {
        Class::Integer => mov(rd, Operand2::Reg(rm)),
        Class::Float => Kind::FloatUnary { op: FloatUnaryOp::Move, precision: Precision::Double, rd, rm },
    }
}

fn is_idle(inst: &Inst) -> bool {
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
    fn push(&mut self, inst: impl Into<Inst>) {
        self.items.extend(Some(inst.into()).filter(|inst| !is_idle(inst)).map(Item::Inst));
    }

    fn step(&mut self, step: &Step) {
        if let Some(origin) = self.origin.of_step(self.selected, step) {
            self.items.push(Item::Origin(origin));
        }
        match *step {
            Step::Run(instruction) => self.run(&instruction),
            Step::Copy { class, from, to, .. } => match (from, to) {
                (Source::Place(Place::Register(from)), Place::Register(to)) => {
                    self.push(copy(class, to.into(), from.into()))
                }
                (Source::Place(Place::Register(from)), Place::Slot(slot)) => {
                    self.access_slot(class, from.into(), slot, true)
                }
                (Source::Place(Place::Slot(slot)), Place::Register(to)) => {
                    self.access_slot(class, to.into(), slot, false)
                }
                (Source::Constant(value), Place::Register(to)) => {
                    let recipe = self.selected.machine.recipe(value).expect("it is a constant");
                    self.code(&self.selected.codes[recipe.code as usize].0, &|reg| {
                        if reg == value.into() { to.into() } else { reg }
                    });
                }
                _ => unreachable!("one side of a copy is a register"),
            },
        }
    }

    fn access_slot(&mut self, class: Class, rt: Reg, slot: Slot, is_store: bool) {
        let (base, offset, precision) = (Reg::SP, self.frame.slot_offset(slot), Precision::Double);
        let kind = match (class, is_store) {
            (Class::Integer, true) => {
                Kind::Store { width: Width::Word, rt, address: Address::mergeable(base, offset) }
            }
            (Class::Integer, false) => {
                Kind::Load { width: Width::Word, rt, address: Address::mergeable(base, offset) }
            }
            (Class::Float, true) => Kind::FloatStore { precision, rt, base, offset },
            (Class::Float, false) => Kind::FloatLoad { precision, rt, base, offset },
        };
        self.frame.reach(Area::Spills, kind, |inst| self.items.push(Item::Inst(inst)));
    }

    fn locate(&mut self, instruction: &Instruction) {
        let (code, origin) = &self.selected.codes[instruction.code as usize];
        // A jump alone is not worth a line of its own.
        let is_jump = matches!(code, Code::Exit(Exit::Jump(_)));
        let origin =
            Origin { location: if is_jump { self.origin.location } else { origin.location }, ..*origin };
        if std::mem::replace(&mut self.origin, origin) != origin {
            self.items.push(Item::Origin(origin));
        }
    }

    fn run(&mut self, instruction: &Instruction) {
        let machine = &self.selected.machine;
        let (operands, registers) = (machine.operands(instruction), self.allocation.registers(instruction));
        let (code, _) = &self.selected.codes[instruction.code as usize];
        for (index, operand) in
            operands.iter().enumerate().filter(|(_, operand)| operand.role == Role::Update)
        {
            self.push(copy(
                machine.class(operand.value),
                registers[index].into(),
                registers[index - 1].into(),
            ));
        }
        let physical = |reg: Reg| match operands.iter().position(|operand| reg == operand.value.into()) {
            Some(index) => registers[index].into(),
            None => reg,
        };
        self.code(code, &physical);
    }

    fn code(&mut self, code: &Code, physical: &impl Fn(Reg) -> Reg) {
        match *code {
            Code::Plain(inst) => self.push(renamed(inst, physical)),
            Code::Either(first, second) => {
                [second, first].into_iter().for_each(|inst| self.push(renamed(inst, physical)))
            }
            Code::Framed(inst, area) => {
                self.frame.reach(area, renamed(inst, physical).kind, |inst| self.items.push(Item::Inst(inst)))
            }
            Code::Invoke(call, site) => {
                let span = self.two_labels();
                self.items.extend([Item::Label(span[0]), Item::Inst(call), Item::Label(span[1])]);
                self.handlers.sites[site as usize].span = span;
            }
            Code::Word(rd, value) => self.word(physical(rd), value),
            Code::SetStack(top) => add_immediate(Reg::SP, physical(top), -self.frame.bottom(Area::Dynamic).1)
                .for_each(|kind| self.push(kind)),
            Code::Retry(ref body) => self.retry(body, physical),
            Code::Assembly(ref template) => self.items.push(Item::Assembly(template.render(physical))),
            Code::Nothing => {}
            Code::Exit(Exit::Table { cond, index, table }) => {
                self.exit = Exit::Table { cond, index: physical(index), table }
            }
            Code::Exit(Exit::Indirect(address)) => self.exit = Exit::Indirect(physical(address)),
            Code::Exit(exit) => self.exit = exit,
        }
    }

    fn word(&mut self, rd: Reg, value: u32) {
        match move_immediate(rd, value) {
            Some(kind) => self.push(kind),
            None => {
                self.push(Kind::Movw { rd, value: value as u16 });
                self.push(Kind::Movt { rd, value: (value >> 16) as u16 });
            }
        }
    }

    fn two_labels(&mut self) -> [Label; 2] {
        self.next_label += 2;
        [Label(self.next_label - 2), Label(self.next_label - 1)]
    }

    fn retry(&mut self, body: &[Inst], physical: &impl Fn(Reg) -> Reg) {
        let labels = self.two_labels();
        self.items.push(Item::Label(labels[0]));
        for mut inst in body.iter().map(|&inst| renamed(inst, physical)) {
            if let Kind::Branch { target } = &mut inst.kind {
                *target = labels[target.0 as usize];
            }
            self.push(inst);
        }
        self.items.push(Item::Label(labels[1]));
    }
}
