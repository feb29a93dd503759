//! List scheduling for register pressure and latency.
//!
//! A block is cut into regions at barriers and at a fixed size, which keeps the work linear. Each is scheduled
//! from the bottom up. While registers are short, the instruction that frees the most goes next; otherwise one
//! that would not stall; and otherwise the order of selection stands.
//!
//! ```text
//! selected          scheduled
//! a = load p        a = load p
//! b = a + 1         c = load q      fills the time for which the first load would stall the addition
//! c = load q        b = a + 1
//! d = c + b         d = c + b
//! ```
//!
//! Going upwards makes the pressure easy to know: placing an instruction ends the lives of its results, and begins
//! those of the operands that nothing below it reads. What is scheduled is a *group*: an instruction together with
//! those that read its condition flags.

use firth_analysis::BlockId;

use crate::machine::{Class, Effect, Instruction, Liveness, MachineFunction, Operand, Value};

/// Orders the instructions within blocks, before registers are allocated.
///
/// An order must keep each instruction in its block and definitions before uses, respect each instruction's
/// [`Effect`], and keep an instruction that [`reads_flags`](Instruction::reads_flags) straight after the one that is
/// before it now. `verify_each` catches a use before its definition, but not the breach of an effect or of the flags.
///
/// ```
/// use std::sync::Arc;
///
/// use firth_backend::machine::{Instruction, Liveness, MachineFunction};
/// use firth_backend::{Options, Scheduler, list};
/// use firth_irgraph::{Builder, Program, Signature};
///
/// struct AsSelected;
///
/// impl Scheduler for AsSelected {
///     fn schedule(&self, function: &MachineFunction, _: &Liveness) -> Vec<Instruction> {
///         function.flow().blocks().flat_map(|block| function.block(block).instructions).copied().collect()
///     }
/// }
///
/// let mut program = Program::default();
/// let int = program.types().int(32);
/// let function = program.add_function("square", Signature::new([int], Some(int)));
/// let mut b = Builder::new(&program, function);
/// let x = b.parameter(0);
/// let product = b.mul(x, x);
/// b.ret(Some(product));
/// program.set_graph(b.finish());
///
/// let mut options = Options::default();
/// options.scheduler = Arc::new(AsSelected);
/// assert!(list(program, &[function], &options, &Default::default())?[0].to_string().contains("mul"));
/// # Ok::<(), firth_backend::Error>(())
/// ```
pub trait Scheduler: Send + Sync {
    /// All the instructions in their new order: those of each of [`Flow::blocks`](crate::machine::Flow::blocks) in turn.
    fn schedule(&self, function: &MachineFunction, liveness: &Liveness) -> Vec<Instruction>;
}

/// A list scheduler for register pressure and latency, and the default [`Scheduler`].
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct ListScheduler;

/// The most groups in a region: one bit of a [`GroupSet`] for each.
const REGION_SIZE: usize = u64::BITS as usize;
/// Latency is hidden only while this many registers stay free, as constants and reloads will need some.
const HEADROOM: i32 = 3;
/// A block of so few instructions, its terminator included, has nothing to gain.
const MAX_TRIVIAL_BLOCK: usize = 3;

impl Scheduler for ListScheduler {
    fn schedule(&self, function: &MachineFunction, liveness: &Liveness) -> Vec<Instruction> {
        let mut scheduler = BottomUp {
            function,
            live_in_block: vec![None; function.value_count()],
            defining_group: vec![None; function.value_count()],
            block: BlockId::START,
            pressure: Default::default(),
            groups: Vec::new(),
            reversed: Vec::with_capacity(function.instruction_count()),
        };
        for block in function.flow().blocks().rev() {
            scheduler.schedule_block(block, liveness);
        }
        scheduler.reversed.reverse();
        scheduler.reversed
    }
}

/// Some groups of the current region, by their indices.
#[derive(Clone, Copy, Default)]
struct GroupSet(u64);

impl GroupSet {
    fn first(count: usize) -> Self {
        Self(u64::MAX.unbounded_shr((REGION_SIZE - count) as u32))
    }

    fn contains(self, index: usize) -> bool {
        self.0 >> index & 1 != 0
    }

    fn insert(&mut self, index: usize) {
        self.0 |= 1 << index;
    }

    fn remove(&mut self, index: usize) {
        self.0 &= !(1 << index);
    }

    fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    fn is_disjoint(self, other: Self) -> bool {
        self.0 & other.0 == 0
    }

    fn iter(mut self) -> impl Iterator<Item = usize> {
        std::iter::from_fn(move || {
            let lowest = std::num::NonZero::new(self.0)?.trailing_zeros() as usize;
            self.remove(lowest);
            Some(lowest)
        })
    }
}

/// Instructions that the flags hold together: a node of the dependence graph.
struct Group<'a> {
    instructions: &'a [Instruction],
    /// The later groups of the region that must stay later.
    successors: GroupSet,
    /// Those among them that use its results.
    consumers: GroupSet,
    /// The earliest cycle, counted from the bottom, at which it does not stall them.
    ready_cycle: u32,
}

impl<'a> Group<'a> {
    fn new(instructions: &'a [Instruction]) -> Self {
        Self { instructions, successors: GroupSet::default(), consumers: GroupSet::default(), ready_cycle: 0 }
    }

    fn effect(&self) -> Effect {
        self.instructions.iter().map(Instruction::effect).max().unwrap_or(Effect::None)
    }

    fn latency(&self) -> u32 {
        self.instructions.last().map_or(1, Instruction::latency)
    }

    fn operands(&self, function: &'a MachineFunction) -> impl Iterator<Item = &'a Operand> + use<'a> {
        self.instructions.iter().flat_map(|instruction| function.operands(instruction))
    }
}

/// What decides between groups that could go next, most important first. The least goes.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Priority {
    excess_pressure: i32,
    stalls: bool,
    /// How far from the bottom selection had put it.
    index: usize,
}

struct BottomUp<'a> {
    function: &'a MachineFunction,
    /// A value is live at the point reached if this is the current block, so nothing is cleared between blocks.
    live_in_block: Vec<Option<BlockId>>,
    /// While dependences are found: the group of the region that defines each value.
    defining_group: Vec<Option<u8>>,
    block: BlockId,
    /// The number of live values of each class, constants apart.
    pressure: [i32; Class::ALL.len()],
    /// The current region, last group first.
    groups: Vec<Group<'a>>,
    /// The result, last instruction first.
    reversed: Vec<Instruction>,
}

impl BottomUp<'_> {
    fn schedule_block(&mut self, block: BlockId, liveness: &Liveness) {
        let instructions = self.function.block(block).instructions;
        if instructions.len() <= MAX_TRIVIAL_BLOCK {
            return self.reversed.extend(instructions.iter().rev());
        }
        self.block = block;
        self.pressure = Default::default();
        for value in liveness.live_out(self.function, block) {
            self.set_live(value, true);
        }
        for group in instructions.chunk_by(|_, next| next.reads_flags()).rev().map(Group::new) {
            // So only the last group of a region can be a barrier.
            if group.effect() == Effect::Barrier || self.groups.len() == REGION_SIZE {
                self.schedule_region();
            }
            self.groups.push(group);
        }
        self.schedule_region();
    }

    fn schedule_region(&mut self) {
        self.add_effect_dependences();
        self.add_data_dependences();
        self.keep_updates_late();
        let mut waiting = GroupSet::first(self.groups.len());
        let mut cycle = 0;
        for _ in 0..self.groups.len() {
            let ready = waiting.iter().filter(|&index| self.groups[index].successors.is_disjoint(waiting));
            let chosen =
                ready.min_by_key(|&index| self.priority(index, cycle)).expect("dependences have no cycle");
            waiting.remove(chosen);
            cycle = cycle.max(self.groups[chosen].ready_cycle);
            for index in waiting.iter() {
                let producer = &mut self.groups[index];
                if producer.consumers.contains(chosen) {
                    producer.ready_cycle = cycle + producer.latency();
                }
            }
            for instruction in self.groups[chosen].instructions.iter().rev() {
                for operand in self.function.operands(instruction) {
                    self.set_live(operand.value, operand.is_use());
                }
                self.reversed.push(*instruction);
                cycle += 1;
            }
        }
        self.groups.clear();
    }

    fn priority(&self, index: usize, cycle: u32) -> Priority {
        let group = &self.groups[index];
        Priority { excess_pressure: self.excess_pressure(group), stalls: group.ready_cycle > cycle, index }
    }

    /// Loads may pass one another, but nothing passes a store or a barrier.
    fn add_effect_dependences(&mut self) {
        let [mut readers, mut writers, mut barriers] = [GroupSet::default(); 3];
        for (index, group) in self.groups.iter_mut().enumerate() {
            group.successors = barriers;
            match group.effect() {
                Effect::None => {}
                Effect::Reads => {
                    group.successors = barriers.union(writers);
                    readers.insert(index);
                }
                Effect::Writes => {
                    group.successors = barriers.union(writers).union(readers);
                    writers.insert(index);
                }
                Effect::Barrier => barriers.insert(index),
            }
        }
    }

    /// A definition stays before its uses.
    fn add_data_dependences(&mut self) {
        let function = self.function;
        for (index, group) in self.groups.iter().enumerate() {
            for operand in group.operands(function).filter(|operand| !operand.is_use()) {
                self.defining_group[operand.value.index()] = Some(index as u8);
            }
        }
        for index in 0..self.groups.len() {
            for operand in self.groups[index].operands(function) {
                match self.defining_group[operand.value.index()].map(usize::from) {
                    Some(producer) if producer != index => {
                        self.groups[producer].successors.insert(index);
                        self.groups[producer].consumers.insert(index);
                    }
                    // Going upwards, a value's own group is the last to mention it, and so clears the entry.
                    _ => self.defining_group[operand.value.index()] = None,
                }
            }
        }
    }

    /// An instruction can reuse an operand's register only if the earlier readers of that stay earlier.
    fn keep_updates_late(&mut self) {
        let function = self.function;
        for index in 0..self.groups.len() {
            let [update] = self.groups[index].instructions else { continue };
            for (position, reused) in function.operands(update).iter().enumerate() {
                if !update.prefers_place_of(position) {
                    continue;
                }
                for earlier in &mut self.groups[index + 1..] {
                    if earlier.operands(function).any(|operand| operand.value == reused.value) {
                        earlier.successors.insert(index);
                    }
                }
            }
        }
    }

    fn is_live(&self, value: Value) -> bool {
        self.live_in_block[value.index()] == Some(self.block)
    }

    /// By how much the pressure of a value's class changes if the value becomes live, or dead.
    fn pressure_change(&self, value: Value, is_live: bool) -> i32 {
        if self.function.is_constant(value) { 0 } else { i32::from(is_live) - i32::from(self.is_live(value)) }
    }

    fn set_live(&mut self, value: Value, is_live: bool) {
        self.pressure[self.function.class(value) as usize] += self.pressure_change(value, is_live);
        self.live_in_block[value.index()] = if is_live { Some(self.block) } else { None };
    }

    /// How far above the comfortable number of live values this group would leave the classes.
    fn excess_pressure(&self, group: &Group<'_>) -> i32 {
        let mut pressure = self.pressure;
        for operand in group.operands(self.function) {
            pressure[self.function.class(operand.value) as usize] +=
                self.pressure_change(operand.value, operand.is_use());
        }
        let mut excess = 0;
        for class in Class::ALL {
            let comfortable = self.function.registers().of(class).len() as i32 - HEADROOM;
            excess += (pressure[class as usize] - comfortable).max(0);
        }
        excess
    }
}
