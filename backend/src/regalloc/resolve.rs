//! Turning an assignment into steps: where spilled values are stored, and what each edge must copy.
//!
//! **Stores.** A value never changes, so once its slot has it, no later eviction need store it again. It is stored
//! either once, straight after its definition, or else wherever it leaves the registers without having been stored:
//! whichever runs less often. So a value that a loop computes is stored after the loop if it is evicted only there, and
//! one that is evicted within a loop is stored before that.
//!
//! **Edges.** The assigner has chosen the registers at the top of a join without regard to some of its predecessors.
//! At the end of each, one parallel copy brings every value from where it is to where the join expects it, and every
//! argument to its parameter. That is also all that leaving SSA form takes.

use firth_analysis::BlockId;
use smallvec::SmallVec;

use super::assign::{Assignment, Draft, Move};
use super::parallel_copy::{Sequencer, ValueCopy};
use super::slots::Slots;
use super::state::{Holding, State};
use super::{Allocation, Place, Source, Step};
use crate::machine::{Instruction, Liveness, MachineFunction, Register, RegisterSet, Value};
use crate::per_block::PerBlock;

/// A value is stored at its definition if its evictions run more often than this share of that. It is a little below
/// one, since a single store is also less code than several.
const STORE_ONCE_SHARE: f32 = 0.9;

/// When a value's slot is filled.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Store {
    /// It has no slot: it stays in registers, or is rematerialised.
    Never,
    AtDefinition,
    AtEviction,
}

pub(super) fn resolve(function: &MachineFunction, liveness: &Liveness, assignment: Assignment) -> Allocation {
    let mut scratch = State::new(function);
    let unstored = unstored_on_edges(function, liveness, &assignment, &mut scratch);
    let stores = choose_stores(function, liveness, &assignment, &unstored);
    let is_spilled: Vec<bool> = stores.iter().map(|&store| store != Store::Never).collect();
    let slots = Slots::new(function, liveness, &is_spilled);
    let mut resolver = Resolver {
        function,
        assignment: &assignment,
        unstored,
        stores,
        sequencer: Sequencer::new(*function.registers(), slots, assignment.used),
        exit: scratch,
    };
    let mut blocks =
        PerBlock::new(function.block_count(), assignment.drafts.items.len() + function.block_count());
    for block in function.flow().blocks() {
        resolver.resolve_block(block, &mut blocks.items);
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

/// For each block, the values that are not stored at its end, although the join after it expects that.
fn unstored_on_edges(
    function: &MachineFunction,
    liveness: &Liveness,
    assignment: &Assignment,
    entry: &mut State,
) -> PerBlock<Holding> {
    let flow = function.flow();
    let mut unstored = PerBlock::new(function.block_count(), 0);
    // For each value, the latest join so far that it is live through.
    let mut live_through = Vec::new();
    for join in flow.blocks().filter(|&block| flow.predecessors(block).len() > 1) {
        entry.reset(&assignment.entries[join]);
        live_through.resize(function.value_count(), BlockId::START);
        for &(value, _) in &liveness.live_in(join)[function.block(join).parameters.len()..] {
            live_through[value.index()] = join;
        }
        let is_expected_in_slot = |value: Value| match entry.find(value) {
            Some(expected) => expected.is_stored,
            None => live_through[value.index()] == join,
        };
        for &block in flow.predecessors(join) {
            let exit = assignment.exits[block].iter().copied();
            unstored.set(block, exit.filter(|held| !held.is_stored && is_expected_in_slot(held.value)));
        }
    }
    unstored
}

/// For each value, when it is stored.
fn choose_stores(
    function: &MachineFunction,
    liveness: &Liveness,
    assignment: &Assignment,
    unstored: &PerBlock<Holding>,
) -> Vec<Store> {
    let flow = function.flow();
    // How often each value would be stored if that were left to its evictions.
    let mut evictions = vec![0.0f32; function.value_count()];
    for block in flow.blocks() {
        let frequency = flow.frequency(block);
        for draft in &assignment.drafts[block] {
            if let Draft::Evict(value, _) = *draft {
                evictions[value.index()] += frequency;
            }
        }
        for held in &unstored[block] {
            evictions[held.value.index()] += frequency;
        }
        // A parameter without a register is defined in its slot.
        for &parameter in function.block(block).parameters {
            if assignment.entries[block].iter().all(|held| held.value != parameter) {
                evictions[parameter.index()] = f32::INFINITY;
            }
        }
    }
    for value in liveness.untracked() {
        evictions[value.index()] = f32::INFINITY;
    }
    let stores = function.values.iter().zip(evictions).map(|(info, evictions)| {
        if evictions <= 0.0 || info.recipe.is_some() {
            Store::Never
        } else if evictions > STORE_ONCE_SHARE * flow.frequency(info.block) {
            Store::AtDefinition
        } else {
            Store::AtEviction
        }
    });
    stores.collect()
}

struct Resolver<'a> {
    function: &'a MachineFunction,
    assignment: &'a Assignment,
    /// For each block, the values that the join after it expects in their slots, and that may not be there yet.
    unstored: PerBlock<Holding>,
    /// For each value.
    stores: Vec<Store>,
    sequencer: Sequencer,
    /// While an edge is resolved: the state at its source.
    exit: State,
}

impl Resolver<'_> {
    fn resolve_block(&mut self, block: BlockId, steps: &mut Vec<Step>) {
        // Parameters are defined at the top.
        for held in &self.assignment.entries[block] {
            if self.function.defining_block(held.value) == block {
                self.store(Store::AtDefinition, held.value, held.register, steps);
            }
        }
        let mut copies = SmallVec::<[ValueCopy; 16]>::new();
        let mut instructions = self.function.block(block).instructions.iter();
        for draft in &self.assignment.drafts[block] {
            match *draft {
                Draft::Run => self.run(*instructions.next().expect("each instruction runs once"), steps),
                Draft::Evict(value, register) => self.store(Store::AtEviction, value, register, steps),
                Draft::Reload(value, to) => steps.push(self.copy(value, None, Place::Register(to)).into()),
                Draft::Move(Move { value, from, to }) => {
                    copies.push(self.copy(value, from, Place::Register(to)))
                }
                Draft::ParallelCopy { in_use } => {
                    self.sequencer.sequence(&copies, in_use, steps);
                    copies.clear();
                }
            }
        }
        if let Some(join) = join_after(self.function, block) {
            let jump = steps.pop().expect("a block ends in its terminator");
            self.resolve_edge(block, join, steps);
            steps.push(jump);
        }
    }

    fn run(&self, instruction: Instruction, steps: &mut Vec<Step>) {
        steps.push(Step::Run(instruction));
        let registers = &self.assignment.registers[instruction.operand_range()];
        for (operand, &register) in self.function.operands(&instruction).iter().zip(registers) {
            if !operand.is_use() {
                self.store(Store::AtDefinition, operand.value, register, steps);
            }
        }
    }

    fn slot(&self, value: Value) -> Place {
        Place::Slot(self.sequencer.slots.of(value).expect("a value that leaves the registers has a slot"))
    }

    /// Stores a value, if it is one that is stored on this kind of occasion.
    fn store(&self, occasion: Store, value: Value, register: Register, steps: &mut Vec<Step>) {
        if self.stores[value.index()] == occasion {
            steps.push(self.copy(value, Some(register), self.slot(value)).into());
        }
    }

    /// The copy of a value from a register, or else from wherever it is when it is in none.
    fn copy(&self, value: Value, register: Option<Register>, to: Place) -> ValueCopy {
        let from = match register {
            Some(register) => Source::Place(Place::Register(register)),
            None if self.function.is_constant(value) => Source::Constant(value),
            None => Source::Place(self.slot(value)),
        };
        ValueCopy { class: self.function.class(value), value, from, to }
    }

    fn resolve_edge(&mut self, block: BlockId, join: BlockId, steps: &mut Vec<Step>) {
        let function = self.function;
        self.exit.reset(&self.assignment.exits[block]);
        let (exit, entry) = (&self.exit, &self.assignment.entries[join]);
        for held in &self.unstored[block] {
            self.store(Store::AtEviction, held.value, held.register, steps);
        }

        let mut copies = SmallVec::<[ValueCopy; 16]>::new();
        let mut in_use = RegisterSet::default();
        for held in entry {
            in_use.insert(held.register);
            let from = exit.register_of(held.value);
            if from != Some(held.register) && function.defining_block(held.value) != join {
                copies.push(self.copy(held.value, from, Place::Register(held.register)));
            }
        }
        for (&parameter, &argument) in
            function.block(join).parameters.iter().zip(function.block(block).arguments)
        {
            let to = match entry.iter().find(|held| held.value == parameter) {
                Some(held) => Place::Register(held.register),
                None => self.slot(parameter),
            };
            // An argument that is stored in the slot which it shares with its parameter is copied from there, which
            // takes no code.
            let from =
                exit.find(argument).filter(|&held| !self.is_stored_in(held, to)).map(|held| held.register);
            copies.push(ValueCopy { value: parameter, ..self.copy(argument, from, to) });
        }
        self.sequencer.sequence(&copies, in_use, steps);
    }

    /// Whether the place is the value's slot, and has been filled.
    fn is_stored_in(&self, held: Holding, place: Place) -> bool {
        let is_stored = held.is_stored || self.stores[held.value.index()] == Store::AtDefinition;
        is_stored && self.sequencer.slots.of(held.value).map(Place::Slot) == Some(place)
    }
}
