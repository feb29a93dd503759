//! Which register each value would best get, found by looking ahead from where it gets one.
//!
//! The assigner goes forwards, and must choose a register before it sees what is asked of the value. So a backward
//! sweep first carries each demand up to the point of that choice, which is a definition, a reload or the top of a
//! block. There are three kinds of demand, each weighted by how often its block runs:
//!
//! ```text
//! a = ...              a: fixed register of the first argument
//! b = ...              b: crosses a call, so a callee-saved register
//! call f(a)
//! c = b + 1            c: affinity with p
//! jump join(c)
//!
//! join(p): ...
//! ```
//!
//! A preference belongs to one stay of a value in the registers. An eviction ends it, and so a value that is reloaded
//! twice has two independent ones. Where an instruction would best write its result over an operand that dies there,
//! the operand inherits the result's preference, which is how one passes along a chain of updates.

use firth_analysis::BlockId;

use super::coalescer::Coalesced;
use super::plan::TYPICAL_ENTRY_SIZE;
use super::sparse_set::{OfValue, SparseSet};
use super::{SpillPlan, Transfer};
use crate::machine::{Instruction, MachineFunction, Register, RegisterSet, Role, Value};
use crate::per_block::PerBlock;

/// Something that is preferred, and how many copies it would save for each call of the function.
#[derive(Clone, Copy, Debug)]
pub(super) struct Weighted<T> {
    pub(super) choice: T,
    pub(super) weight: f32,
}

/// What lies ahead of a value, for as long as it stays in the registers.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Preference {
    /// How often it lives across a call, counting on each path only the most frequent. A callee-saved register then suits it.
    pub(super) call_frequency: f32,
    /// The register in which an instruction needs it, before any call intervenes.
    pub(super) fixed: Option<Weighted<Register>>,
    /// The value to coalesce it with: the parameter that it becomes at a later join, or itself if it only passes
    /// through one. Having that value's [register at joins](super::assign) saves a copy on the edge. Of several joins
    /// in a row it is the last that counts, or the first that is reached by a back edge.
    pub(super) affinity: Option<Weighted<Value>>,
    /// The fixed registers of values that get theirs while this one is live, which it had better leave to them.
    pub(super) contested: RegisterSet,
}

/// The one with the greater weight, or the first of equals.
fn heavier<T>(first: Option<Weighted<T>>, second: Option<Weighted<T>>) -> Option<Weighted<T>> {
    let weight = |option: &Option<Weighted<T>>| option.as_ref().map_or(0.0, |preferred| preferred.weight);
    if weight(&second) > weight(&first) { second } else { first }
}

impl Preference {
    /// Takes in the preference of the same value along another path.
    fn merge(&mut self, other: Self) {
        self.call_frequency += other.call_frequency;
        self.fixed = heavier(self.fixed, other.fixed);
        self.affinity = heavier(self.affinity, other.affinity);
        self.contested |= other.contested;
    }
}

/// The preference at each point where a value gets a register.
pub(super) struct Preferences {
    /// For each value.
    pub(super) at_definition: Vec<Preference>,
    /// For each block, parallel to the plan's entry.
    pub(super) at_entry: PerBlock<Preference>,
    /// For each block's reloads, last first.
    pub(super) at_reloads: PerBlock<Preference>,
}

impl Preferences {
    pub(super) fn new(function: &MachineFunction, plan: &SpillPlan) -> Self {
        let blocks = function.block_count();
        let result = Self {
            at_definition: vec![Preference::default(); function.value_count()],
            at_entry: PerBlock::new(blocks, TYPICAL_ENTRY_SIZE * blocks),
            at_reloads: PerBlock::new(blocks, blocks),
        };
        let mut sweep = Sweep { function, plan, result, live: Live(SparseSet::new(function)) };
        let flow = function.flow();
        for block in flow.blocks().rev() {
            sweep.cross_block(block);
        }
        // The end of a loop was visited before its header. A second sweep brings it the header's preferences.
        if function.optimise {
            for block in flow.blocks().rev().filter(|&block| flow.loops.depth(block) > 0) {
                sweep.cross_block(block);
            }
        }
        sweep.result
    }

    /// Takes each affinity from a user's coalescer.
    pub(super) fn follow(&mut self, function: &MachineFunction, plan: &SpillPlan, coalesced: &Coalesced) {
        for (index, preference) in self.at_definition.iter_mut().enumerate() {
            coalesced.overrule(Value(index as u32), preference);
        }
        for block in function.flow().blocks() {
            for (&value, preference) in plan.entry(block).iter().zip(self.at_entry.list_mut(block)) {
                coalesced.overrule(value, preference);
            }
            let reloaded = plan.transfers(block).iter().rev().filter_map(|&(_, transfer)| match transfer {
                Transfer::Reload(value) => Some(value),
                Transfer::Evict(_) => None,
            });
            for (value, preference) in reloaded.zip(self.at_reloads.list_mut(block)) {
                coalesced.overrule(value, preference);
            }
        }
    }
}

/// The values that are in registers at the point that the sweep has reached, with what it has seen below that.
struct Live(SparseSet<(Value, Preference)>);

impl OfValue for (Value, Preference) {
    fn value(&self) -> Value {
        self.0
    }
}

impl Live {
    /// The value's preference. It becomes live if it was not.
    #[inline]
    fn get_or_insert(&mut self, value: Value) -> &mut Preference {
        let position = self.0.position(value).unwrap_or_else(|| self.0.push((value, Preference::default())));
        &mut self.0.records_mut()[position].1
    }

    /// The value's preference, which is none if it is not live.
    #[inline]
    fn get(&self, value: Value) -> Preference {
        self.0.position(value).map(|position| self.0.records()[position].1).unwrap_or_default()
    }

    /// Ends the value's life, and returns its preference.
    #[inline]
    fn remove(&mut self, value: Value) -> Preference {
        self.0.remove(value).map(|(_, preference)| preference).unwrap_or_default()
    }

    /// As [`remove`](Self::remove), where the value gets its register. The others hear which one it needs.
    fn reach_choice(&mut self, value: Value) -> Preference {
        let preference = self.remove(value);
        if let Some(fixed) = preference.fixed {
            for (_, other) in self.0.records_mut() {
                other.contested.insert(fixed.choice);
            }
        }
        preference
    }

    /// All the values live across a call. None can wait in its fixed register, which the call overwrites.
    fn cross_call(&mut self, frequency: f32) {
        for (_, preference) in self.0.records_mut() {
            preference.call_frequency = preference.call_frequency.max(frequency);
            preference.fixed = None;
        }
    }
}

/// The backward sweep.
struct Sweep<'a> {
    function: &'a MachineFunction,
    plan: &'a SpillPlan,
    result: Preferences,
    live: Live,
}

impl Sweep<'_> {
    fn cross_block(&mut self, block: BlockId) {
        let flow = self.function.flow();
        self.live.0.clear();
        for &successor in flow.successors(block) {
            self.cross_edge(block, successor);
        }
        let frequency = flow.frequency(block);
        let mut transfers = self.plan.transfers(block);
        for (position, instruction) in self.function.block(block).instructions.iter().enumerate().rev() {
            let count = transfers.iter().rev().take_while(|&&(at, _)| at as usize == position).count();
            let (earlier, here) = transfers.split_at(transfers.len() - count);
            transfers = earlier;
            for &(_, transfer) in here {
                if let Transfer::Evict(value) = transfer {
                    self.live.remove(value);
                }
            }
            self.cross_instruction(instruction, frequency);
            for &(_, transfer) in here.iter().rev() {
                if let Transfer::Reload(value) = transfer {
                    self.result.at_reloads.items.push(self.live.reach_choice(value));
                }
            }
        }
        self.result.at_reloads.close(block);
        self.result.at_entry.set(block, self.plan.entry(block).iter().map(|&value| self.live.get(value)));
    }

    /// Brings the preferences at the top of a block to the end of one of its predecessors.
    fn cross_edge(&mut self, from: BlockId, to: BlockId) {
        let flow = self.function.flow();
        let values = self.plan.entry(to);
        // A loop's header has none yet in the first sweep.
        let preferences = &self.result.at_entry[to];
        let is_join = flow.predecessors(to).len() > 1;
        if !is_join && flow.successors(from).first() == Some(&to) {
            // Nothing is live yet with which these would have to be merged.
            for (&value, &preference) in values.iter().zip(preferences) {
                self.live.0.push((value, preference));
            }
            return;
        }
        for (position, &value) in values.iter().enumerate() {
            let mut preference = preferences.get(position).copied().unwrap_or_default();
            if is_join {
                let at_this_join = Some(Weighted { choice: value, weight: flow.frequency(from) });
                // Blocks are numbered in reverse postorder.
                let is_back_edge = to <= from;
                if is_back_edge {
                    // A header has chosen its registers before its back edges are assigned, so only its choice counts.
                    preference.affinity = at_this_join;
                    preference.fixed = None;
                } else {
                    // Any other join follows its predecessors, so they can aim at what comes after it.
                    preference.affinity = preference.affinity.or(at_this_join);
                    if !flow.has_back_edge(to) {
                        // The calls beyond are shared among the predecessors.
                        preference.call_frequency *= flow.frequency(from) / flow.frequency(to);
                    }
                }
            }
            let source = self.function.source_on_edge(from, to, value);
            self.live.get_or_insert(source).merge(preference);
        }
    }

    fn cross_instruction(&mut self, instruction: &Instruction, frequency: f32) {
        let operands = self.function.operands(instruction);
        // That of the last result, until an operand inherits it.
        let mut of_result = Preference::default();
        for operand in operands.iter().filter(|operand| !operand.is_use()) {
            of_result = self.live.reach_choice(operand.value);
            self.result.at_definition[operand.value.index()] = of_result;
        }
        if self.function.is_call(instruction) {
            self.live.cross_call(frequency);
        }
        for (position, operand) in operands.iter().enumerate().filter(|(_, operand)| operand.is_use()) {
            let is_last_use = self.live.0.position(operand.value).is_none();
            let preference = self.live.get_or_insert(operand.value);
            if let Some(register) = operand.fixed {
                preference.fixed =
                    heavier(Some(Weighted { choice: register, weight: frequency }), preference.fixed);
            } else if is_last_use {
                let update = operands.get(position + 1).filter(|next| next.role == Role::Update);
                if let Some(update) = update {
                    *preference = self.result.at_definition[update.value.index()];
                } else if instruction.prefers_place_of(position) {
                    *preference = std::mem::take(&mut of_result);
                }
            }
        }
    }
}
