//! Turning an assignment into steps: where spilled values are stored, and what each edge must copy.
//!
//! A spilled value is stored either once, after its definition, or wherever it leaves the registers without
//! having been stored: whichever runs less often.

use firth_analysis::BlockId;
use smallvec::SmallVec;

use super::assign::{Assignment, Draft};
use super::parallel_copy::{Sequencer, Transport};
use super::slots::Slots;
use super::state::Holding;
use super::{Allocation, Place, Source, Step};
use crate::machine::{Liveness, MachineFunction, Register, Value, ValueInfo};
use crate::per_block::PerBlock;

pub(super) fn resolve(function: &MachineFunction, liveness: &Liveness, assignment: Assignment) -> Allocation {
    let (is_spilled, stored_at_definition) = choose_stores(function, liveness, &assignment);
    let slots = Slots::new(function, liveness, &is_spilled);
    let sequencer = Sequencer::new(*function.registers(), slots, assignment.used);
    let mut resolver =
        Resolver { function, liveness, assignment: &assignment, stored_at_definition, sequencer };
    let mut blocks =
        PerBlock::new(function.block_count(), assignment.drafts.items.len() + function.block_count());
    for block in function.flow().blocks() {
        resolver.steps(block, &mut blocks.items);
        blocks.close(block);
    }
    let Sequencer { slots, used, .. } = resolver.sequencer;
    Allocation { blocks, registers: assignment.registers, slots: slots.classes, used }
}

/// The join that a block leads to, if it does. Other edges need no copies.
fn join_after(function: &MachineFunction, block: BlockId) -> Option<BlockId> {
    match *function.flow().successors(block) {
        [join] if function.flow().predecessors(join).len() > 1 => Some(join),
        _ => None,
    }
}

/// The values that are not stored at the end of `block`, although the join after it expects that.
fn unstored_on_edge<'a>(
    function: &'a MachineFunction,
    liveness: &'a Liveness,
    assignment: &'a Assignment,
    (block, join): (BlockId, BlockId),
) -> impl Iterator<Item = Holding> + 'a {
    let (exit, entry) = (&assignment.blocks[block.index()].exit, &assignment.blocks[join.index()].entry);
    let live_through = &liveness.live_in(join)[function.block(join).parameters.len()..];
    exit.holdings().iter().copied().filter(move |held| {
        !held.is_stored
            && match entry.find(held.value) {
                Some(expected) => expected.is_stored,
                None => live_through.iter().any(|live| live.0 == held.value),
            }
    })
}

/// For each value, whether it needs a slot, and whether that is filled where the value is defined.
fn choose_stores(
    function: &MachineFunction,
    liveness: &Liveness,
    assignment: &Assignment,
) -> (Vec<bool>, Vec<bool>) {
    let flow = function.flow();
    let mut evictions = vec![0.0f32; function.value_count()];
    for block in flow.blocks() {
        let code = &assignment.blocks[block.index()];
        let mut count = |value: Value, weight| evictions[value.index()] += weight;
        for draft in &assignment.drafts[block] {
            if let Draft::Evict(value, _) = *draft {
                count(value, flow.frequency(block));
            }
        }
        if let Some(join) = join_after(function, block) {
            unstored_on_edge(function, liveness, assignment, (block, join))
                .for_each(|held| count(held.value, flow.frequency(block)));
        }
        let parameters = function.block(block).parameters.iter();
        parameters
            .filter(|&&value| code.entry.find(value).is_none())
            .for_each(|&value| count(value, f32::INFINITY));
    }
    let decide = |(info, &evictions): (&ValueInfo, &f32)| {
        let is_spilled = evictions > 0.0 && info.recipe.is_none();
        (is_spilled, is_spilled && evictions > 0.9 * flow.frequency(info.block))
    };
    function.values.iter().zip(&evictions).map(decide).unzip()
}

struct Resolver<'a> {
    function: &'a MachineFunction,
    liveness: &'a Liveness,
    assignment: &'a Assignment,
    stored_at_definition: Vec<bool>,
    sequencer: Sequencer,
}

impl Resolver<'_> {
    fn steps(&mut self, block: BlockId, steps: &mut Vec<Step>) {
        let (function, code) = (self.function, &self.assignment.blocks[block.index()]);
        let mut copies = SmallVec::<[Transport; 16]>::new();
        for held in code.entry.holdings().iter().filter(|held| function.defining_block(held.value) == block) {
            steps.extend(self.store(held.value, held.register, true));
        }
        for draft in &self.assignment.drafts[block] {
            match *draft {
                Draft::Run(instruction) => {
                    steps.push(Step::Run(instruction));
                    let operands = function
                        .operands(&instruction)
                        .iter()
                        .zip(&self.assignment.registers[instruction.operand_range()]);
                    for (operand, &register) in operands.filter(|(operand, _)| !operand.is_use()) {
                        steps.extend(self.store(operand.value, register, true));
                    }
                }
                Draft::Evict(value, register) => steps.extend(self.store(value, register, false)),
                Draft::Reload(value, register) => {
                    steps.push(self.transport(value, None, Place::Register(register)).into())
                }
                Draft::Move(value, from, to) => copies.push(self.transport(value, from, Place::Register(to))),
                Draft::Shuffle(in_use) => self.sequencer.sequence(copies.drain(..), in_use, steps),
            }
        }
        if let Some(join) = join_after(function, block) {
            let jump = steps.pop().expect("a block ends in its terminator");
            self.cross_edge(block, join, steps);
            steps.push(jump);
        }
    }

    fn slot(&self, value: Value) -> Place {
        Place::Slot(self.sequencer.slots.of(value).expect("a value that leaves the registers has a slot"))
    }

    /// The store of a value, if it has a slot that is filled at this kind of point.
    fn store(&self, value: Value, register: Register, at_definition: bool) -> Option<Step> {
        let slot = self
            .sequencer
            .slots
            .of(value)
            .filter(|_| self.stored_at_definition[value.index()] == at_definition)?;
        Some(self.transport(value, Some(register), Place::Slot(slot)).into())
    }

    /// The copy of a value from a register, or else from wherever it is when it is in none.
    fn transport(&self, value: Value, register: Option<Register>, to: Place) -> Transport {
        let from = match register {
            Some(register) => Source::Place(Place::Register(register)),
            None if self.function.is_constant(value) => Source::Constant(value),
            None => Source::Place(self.slot(value)),
        };
        Transport { class: self.function.class(value), value, from, to }
    }

    fn cross_edge(&mut self, block: BlockId, join: BlockId, steps: &mut Vec<Step>) {
        let function = self.function;
        let (exit, entry) =
            (&self.assignment.blocks[block.index()].exit, &self.assignment.blocks[join.index()].entry);
        let unstored = unstored_on_edge(function, self.liveness, self.assignment, (block, join));
        steps.extend(unstored.filter_map(|held| self.store(held.value, held.register, false)));
        let mut copies = SmallVec::<[Transport; 16]>::new();
        for held in entry.holdings().iter().filter(|held| function.defining_block(held.value) != join) {
            copies.push(self.transport(
                held.value,
                exit.register_of(held.value),
                Place::Register(held.register),
            ));
        }
        for (&parameter, &argument) in
            function.block(join).parameters.iter().zip(function.block(block).arguments)
        {
            let to = entry.register_of(parameter).map_or_else(|| self.slot(parameter), Place::Register);
            let is_there = |held: &Holding| {
                (held.is_stored || self.stored_at_definition[argument.index()])
                    && self.sequencer.slots.of(argument).map(Place::Slot) == Some(to)
            };
            let register = exit.find(argument).filter(|held| !is_there(held)).map(|held| held.register);
            copies.push(Transport { value: parameter, ..self.transport(argument, register, to) });
        }
        self.sequencer.sequence(copies.into_iter(), entry.occupied(), steps);
    }
}

impl From<Transport> for Step {
    fn from(Transport { class, value, from, to }: Transport) -> Self {
        Self::Copy { class, value: Some(value), from, to }
    }
}
