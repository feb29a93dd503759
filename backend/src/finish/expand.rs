//! From the allocator's steps to real instructions, block by block.
//!
//! A step either runs a selected instruction, whose virtual registers are replaced and whose pseudo-instruction is
//! expanded, or copies a value: between registers, to or from a spill slot, or from a constant's recipe.

use firth_analysis::BlockId;

use super::{Block, Body, InnerLabels};
use crate::code::{Exit, Isa, Item, Origin, Reg, Selected};
use crate::machine::{Class, Instruction, Role, Value};
use crate::object::lsda::Handlers;
use crate::regalloc::{Allocation, Place, Slot, Source, Step};

/// What has been expanded of the current block, and what the blocks share.
pub(crate) struct Expansion<I: Isa> {
    pub(crate) items: Vec<Item<I>>,
    /// The block's exit, once its terminator has been expanded.
    pub(crate) exit: Exit<I>,
    pub(crate) labels: InnerLabels,
    handlers: Handlers,
    /// The latest origin among the items.
    origin: Origin,
}

impl<I: Isa> Expansion<I> {
    /// Appends the call of the handlers' site at this position.
    pub(crate) fn push_invoke(&mut self, call: I::Inst, site: u32) {
        let before = self.labels.fresh();
        let after = self.labels.fresh();
        self.items.extend([Item::Label(before), Item::Inst(call), Item::Label(after)]);
        self.handlers.sites[site as usize].span = [before, after];
    }

    /// Appends a call that tail merging must keep apart from all others. That stops at a label.
    pub(crate) fn push_unmergeable(&mut self, call: I::Inst) {
        self.items.extend([Item::Inst(call), Item::Label(self.labels.fresh())]);
    }
}

/// A target's instructions for each kind of step. Where a copy has a `value`, that is the one which arrives.
pub(crate) trait Expand<I: Isa> {
    fn copy(&self, class: Class, value: Option<Value>, to: Reg<I>, from: Reg<I>, out: &mut Expansion<I>);

    fn spill(&self, class: Class, from: Reg<I>, slot: Slot, out: &mut Expansion<I>);

    fn reload(&self, class: Class, value: Option<Value>, to: Reg<I>, slot: Slot, out: &mut Expansion<I>);

    /// `physical` gives the register that each virtual one has here, and leaves a physical one as it is.
    fn expand_code(&self, code: &I::Code, physical: &impl Fn(Reg<I>) -> Reg<I>, out: &mut Expansion<I>);
}

pub(crate) fn expand<I: Isa>(
    selected: &Selected<I>,
    allocation: &Allocation,
    target: &impl Expand<I>,
) -> Body<I> {
    let out = Expansion {
        items: Vec::new(),
        exit: Exit::Unreachable,
        labels: InnerLabels::default(),
        handlers: selected.handlers.clone(),
        origin: Origin::default(),
    };
    let mut expander = Expander { selected, allocation, target, out };
    let blocks = selected.machine.flow().blocks().map(|block| expander.expand_block(block)).collect();
    Body {
        blocks,
        jump_tables: selected.jump_tables.clone(),
        symbol_labels: selected.symbol_labels.clone(),
        handlers: expander.out.handlers,
        inner_labels: expander.out.labels,
    }
}

struct Expander<'a, I: Isa, T> {
    selected: &'a Selected<I>,
    allocation: &'a Allocation,
    target: &'a T,
    out: Expansion<I>,
}

impl<I: Isa, T: Expand<I>> Expander<'_, I, T> {
    fn expand_block(&mut self, block: BlockId) -> Block<I> {
        let steps = &self.allocation.blocks[block];
        self.out.origin = Origin::default();
        // Most steps become one item, and the terminator becomes none.
        self.out.items.reserve_exact(steps.len() - 1);
        // Copies and reloads belong to the line of the instruction that they prepare for.
        for group in steps.split_inclusive(|step| matches!(step, Step::Run(_))) {
            if let Some(Step::Run(instruction)) = group.last() {
                self.note_origin(instruction);
            }
            for step in group {
                self.expand_step(step);
            }
        }
        let flow = self.selected.machine.flow();
        let frequency = flow.frequency(block);
        // No edge is critical, so each successor of a branch runs as often as its edge is taken.
        let taken_share = match self.out.exit {
            Exit::Branch { taken, .. } => (flow.frequency(BlockId::new(taken.index())) / frequency).min(1.0),
            _ => 0.0,
        };
        let items = std::mem::take(&mut self.out.items);
        Block { items, exit: self.out.exit, taken_share, frequency, has_frame: true, entries: 0 }
    }

    fn note_origin(&mut self, instruction: &Instruction) {
        let (ref code, mut origin) = self.selected.codes[instruction.code as usize];
        // A jump alone is not worth a line of its own.
        if matches!(I::as_exit(code), Some(Exit::Jump(_))) {
            origin.location = self.out.origin.location;
        }
        if origin != self.out.origin {
            self.out.origin = origin;
            self.out.items.push(Item::Origin(origin));
        }
    }

    fn expand_step(&mut self, step: &Step) {
        if let Some(origin) = self.out.origin.of_step(self.selected, step) {
            self.out.items.push(Item::Origin(origin));
        }
        match *step {
            Step::Run(instruction) => self.expand_instruction(&instruction),
            Step::Copy { class, value, from, to } => self.expand_copy(class, value, from, to),
        }
    }

    fn expand_copy(&mut self, class: Class, value: Option<Value>, from: Source, to: Place) {
        let out = &mut self.out;
        match (from, to) {
            (Source::Place(Place::Register(from)), Place::Register(to)) => {
                self.target.copy(class, value, to.into(), from.into(), out)
            }
            (Source::Place(Place::Register(from)), Place::Slot(slot)) => {
                self.target.spill(class, from.into(), slot, out)
            }
            (Source::Place(Place::Slot(slot)), Place::Register(to)) => {
                self.target.reload(class, value, to.into(), slot, out)
            }
            (Source::Constant(constant), Place::Register(to)) => self.rematerialise(constant, to.into()),
            (_, Place::Slot(_)) => unreachable!("one side of a copy is a register"),
        }
    }

    fn rematerialise(&mut self, value: Value, destination: Reg<I>) {
        let recipe = self.selected.machine.recipe(value).expect("it is a constant");
        let (code, _origin) = &self.selected.codes[recipe.code as usize];
        self.target.expand_code(
            code,
            &|reg| if reg == value.into() { destination } else { reg },
            &mut self.out,
        );
    }

    fn expand_instruction(&mut self, instruction: &Instruction) {
        let machine = &self.selected.machine;
        let operands = machine.operands(instruction);
        let registers = self.allocation.registers(instruction);
        // A result that the instruction modifies starts as a copy of the operand before it.
        for (index, operand) in operands.iter().enumerate() {
            if operand.role == Role::Update && registers[index] != registers[index - 1] {
                let [to, from] = [registers[index], registers[index - 1]].map(Reg::from);
                self.target.copy(machine.class(operand.value), None, to, from, &mut self.out);
            }
        }
        let (code, _origin) = &self.selected.codes[instruction.code as usize];
        let physical = |reg: Reg<I>| {
            let position = operands.iter().position(|operand| reg == operand.value.into());
            position.map_or(reg, |index| registers[index].into())
        };
        self.target.expand_code(code, &physical, &mut self.out);
    }
}
