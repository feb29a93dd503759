//! The residents at the top of a block.
//!
//! A value that is resident at the top of a join must be reloaded on each edge that does not bring it in a register.
//! So the values that are in registers on the frequent edges stay there.
//!
//! At the header of a loop, what came before matters less than what the loop does: all that it uses is wanted,
//! nearest first, so that reloads happen before the loop and not in it. The back edges have not been planned at that
//! point. Where they show the guess to be wrong, the function is planned once more.

use firth_analysis::BlockId;

use super::{PerClass, Planner, Resident};
use crate::machine::{Class, Distance, MachineFunction, NextUses, Value};

/// A value that is in a register on more than this share of a block's entries stays in one.
const NEARLY_ALWAYS_AVAILABLE: f32 = 0.9;
/// With more than this share it stays if it is needed [`SOON`]. The share is just below a half, so that
/// one arm of an even branch is enough.
const OFTEN_AVAILABLE: f32 = 0.45;
/// A use that is nearer lies beyond one even branch at most. For a later one, the reloads on the other edges would
/// mostly be wasted, and each would need a jump too.
const SOON: Distance = Distance(30);
/// A loop that makes a call on more than this share of its trips can keep values only in callee-saved registers.
const FREQUENT_CALLS: f32 = 0.3;
/// A value that has lost its register on more than this share of the trips round a loop gets none at its header.
const MOSTLY_EVICTED: f32 = 0.3;

/// What a loop, with those within it, asks of the registers.
#[derive(Clone, Copy, Default)]
pub(super) struct LoopDemand {
    /// The most values that are live at once.
    pressure: PerClass,
    /// How often its blocks with calls run.
    call_frequency: f32,
}

impl LoopDemand {
    /// The demand of each loop, at the index of its header.
    pub(super) fn of_all(function: &MachineFunction, next_uses: &NextUses) -> Vec<Self> {
        let flow = function.flow();
        let mut demands = vec![Self::default(); function.block_count()];
        // A header comes before the rest of its loop, so it is complete when it is added to the loop around it.
        for block in flow.blocks().rev() {
            let Some(inner) = flow.loops.innermost(block) else { continue };
            demands[block.index()].add(Self {
                pressure: Class::ALL.map(|class| next_uses.pressure(block, class)),
                call_frequency: if function.has_call(block) { flow.frequency(block) } else { 0.0 },
            });
            let around =
                if flow.loops.header(inner) == block { flow.loops.parent(inner) } else { Some(inner) };
            if let Some(around) = around {
                let demand = demands[block.index()];
                demands[flow.loops.header(around).index()].add(demand);
            }
        }
        demands
    }

    fn add(&mut self, other: Self) {
        for (pressure, other) in self.pressure.iter_mut().zip(other.pressure) {
            *pressure = other.max(*pressure);
        }
        self.call_frequency += other.call_frequency;
    }
}

impl Planner<'_> {
    /// Sets the residents to those at the top of a block.
    pub(super) fn choose_entry(&mut self, block: BlockId) {
        let function = self.function;
        let is_header = function.flow().has_back_edge(block);
        self.measure_availability(block);
        for residents in &mut self.residents {
            residents.clear();
        }
        let admitted = self.admitted.get(&block);
        for &(value, next_use) in self.liveness.live_in(block) {
            let availability = self.availability[value.index()];
            let is_wanted = match next_use {
                Distance::NEVER => false,
                _ if admitted.is_some_and(|admitted| !admitted.contains(&value)) => false,
                _ if availability > NEARLY_ALWAYS_AVAILABLE => true,
                _ if is_header => next_use < Distance::LOOP_EXIT,
                _ => availability > OFTEN_AVAILABLE && next_use < SOON && !function.is_constant(value),
            };
            if is_wanted {
                self.residents[function.class(value) as usize].push(Resident { value, next_use });
            }
        }
        for class in Class::ALL {
            self.trim_entry(block, class, is_header);
        }
        self.clear_availability(block);
    }

    fn measure_availability(&mut self, block: BlockId) {
        let function = self.function;
        let flow = function.flow();
        let inflow: f32 = flow.forward_predecessors(block).map(|from| flow.frequency(from)).sum();
        for predecessor in flow.forward_predecessors(block) {
            let share = flow.frequency(predecessor) / inflow;
            let exit = &self.exits[predecessor.index()];
            for value in exit {
                self.availability[value.index()] += share;
            }
            let arguments = function.block(predecessor).arguments;
            for (parameter, argument) in function.block(block).parameters.iter().zip(arguments) {
                // A constant is made straight in its parameter's register.
                if exit.contains(argument) || function.is_constant(*argument) {
                    self.availability[parameter.index()] += share;
                }
            }
        }
    }

    fn clear_availability(&mut self, block: BlockId) {
        let predecessors = self.function.flow().forward_predecessors(block);
        let arriving = predecessors.flat_map(|predecessor| &self.exits[predecessor.index()]);
        for value in arriving.chain(self.function.block(block).parameters) {
            self.availability[value.index()] = 0.0;
        }
    }

    /// Cuts the candidates for a block's entry down to those that have a chance of keeping their register.
    fn trim_entry(&mut self, block: BlockId, class: Class, is_header: bool) {
        let function = self.function;
        let registers = function.registers().of(class).len();
        let candidates = &mut self.residents[class as usize];
        if candidates.len() > registers || is_header {
            candidates.sort_by_key(|resident| resident.eviction_rank(function));
        }
        if is_header {
            self.trim_for_loop(block, class);
        }
        self.residents[class as usize].truncate(registers);
    }

    /// Constants, and then values that only pass through, get the registers that the loop's own work leaves over.
    /// The candidates are in the order of their rank.
    fn trim_for_loop(&mut self, header: BlockId, class: Class) {
        let function = self.function;
        let demand = self.loops[header.index()];
        let registers = function.registers().of(class).len();
        let calls_often = demand.call_frequency > FREQUENT_CALLS * function.flow().frequency(header);
        let room_across_calls =
            if calls_often { function.registers().preserved(class).len() } else { registers };

        let passing_through = self.liveness.live_in(header).iter().filter(|&&(value, next_use)| {
            next_use >= Distance::LOOP_EXIT && function.class(value) == class && !function.is_constant(value)
        });
        let working = demand.pressure[class as usize].saturating_sub(passing_through.count());
        let candidates = &mut self.residents[class as usize];
        let constants = candidates.iter().filter(|resident| function.is_constant(resident.value)).count();
        let mut room_for_constants = registers.saturating_sub(working);
        let mut room_for_passing = registers.saturating_sub(working + constants);

        let mut kept = 0;
        candidates.retain(|&Resident { value, next_use }| {
            if next_use >= Distance::CALL && kept >= room_across_calls {
                return false;
            }
            let is_used_in_loop = next_use < Distance::LOOP_EXIT;
            let keep = match function.is_constant(value) {
                true => is_used_in_loop && take_one(&mut room_for_constants),
                false => is_used_in_loop || take_one(&mut room_for_passing),
            };
            if keep {
                kept += 1;
            }
            keep
        });
    }

    /// Bars from each loop's header the values that the plan so far evicts on most trips, and tells whether there are
    /// any. Reloading one where it is used is no dearer than on the way back to the header, and it may not be used.
    pub(super) fn restrict_loop_headers(&mut self) -> bool {
        let flow = self.function.flow();
        for header in flow.blocks().filter(|&block| flow.has_back_edge(block)) {
            let entry = self.plan.entry(header);
            let trips: f32 = flow.latches(header).map(|latch| flow.frequency(latch)).sum();
            let survives = |&value: &Value| self.back_edge_reloads(header, value) <= MOSTLY_EVICTED * trips;
            let survivors: Vec<Value> = entry.iter().copied().filter(survives).collect();
            if survivors.len() < entry.len() {
                self.admitted.insert(header, survivors);
            }
        }
        !self.admitted.is_empty()
    }

    /// How often a resident of a loop's header has to be reloaded on a back edge.
    fn back_edge_reloads(&self, header: BlockId, value: Value) -> f32 {
        let flow = self.function.flow();
        let mut reloads = 0.0;
        for latch in flow.latches(header) {
            let source = self.function.source_on_edge(latch, header, value);
            // A constant that is passed to a parameter has to be made on the edge in any case.
            let is_constant_argument = source != value && self.function.is_constant(source);
            if !is_constant_argument && !self.exits[latch.index()].contains(&source) {
                reloads += flow.frequency(latch);
            }
        }
        reloads
    }
}

/// Takes one register from a count, and tells whether there was any.
fn take_one(room: &mut usize) -> bool {
    let has_room = *room > 0;
    *room = room.saturating_sub(1);
    has_room
}
