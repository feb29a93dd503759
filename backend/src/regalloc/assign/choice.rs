//! Choosing the register for one value.
//!
//! There are two rounds. The first looks only at the free registers that would save a copy: the value's fixed
//! register, the join register of its affinity, and the instruction's hints. Each scores the copies that it saves,
//! less those that it causes if a call overwrites it, all weighted by frequency. The best wins if it gains anything.
//! Otherwise the second round takes the free register that is least likely to be missed.

use super::{Draft, Move, Walk};
use crate::machine::{Register, RegisterSet, Value};
use crate::regalloc::preferences::{Preference, Weighted};
use crate::regalloc::state::Holding;

/// What a hint is worth, in copies. It is a little less than one, so that a fixed register or an affinity of the
/// same frequency wins.
const HINT_WEIGHT: f32 = 0.9;
/// What living across a call in a caller-saved register costs, in copies: one to get out of the call's way, and
/// often another to get back.
const CALL_CROSSING_COST: f32 = 1.5;
/// On a path that needs no frame so far, a value ignores the calls ahead of it if they run less often than this share
/// of its own block. A callee-saved register would make that path save and restore it.
const RARE_CALL_SHARE: f32 = 0.7;
/// A value moves to a callee-saved register before a branch if it crosses a call on this share of the paths beyond.
const LIKELY_CALL_SHARE: f32 = 0.6;
/// The same for a value that meets no join, and so would never be copied back.
const NEARLY_CERTAIN_CALL_SHARE: f32 = 0.9;
/// It stays if it is needed in its present register on more than this share of those paths.
const LIKELY_ARGUMENT_SHARE: f32 = 0.5;
/// Two frequencies count as equal if one is at least this share of the other, which allows for rounding.
const SAME_FREQUENCY: f32 = 0.99;

/// A value that needs a register.
#[derive(Clone, Copy)]
pub(super) struct Request {
    pub(super) value: Value,
    pub(super) preference: Preference,
    /// Registers that it may not have, even if they are free.
    pub(super) forbidden: RegisterSet,
    /// Registers that save an instruction at this very point, as that of an operand which is updated in place does.
    pub(super) hints: RegisterSet,
    /// Whether its stack slot has the value already.
    pub(super) is_stored: bool,
}

impl Request {
    pub(super) fn new(value: Value, preference: Preference) -> Self {
        let none = RegisterSet::default();
        Self { value, preference, forbidden: none, hints: none, is_stored: false }
    }
}

impl Walk<'_> {
    /// Gives a value the best free register.
    pub(super) fn allocate(&mut self, request: Request) -> Register {
        let Request { value, preference, is_stored, .. } = request;
        let free = self.free_registers(value) - request.forbidden;
        let register = match self.custom {
            None => self.choose(value, free, preference, request.hints),
            Some(_) => self.ask_user(request, free),
        };
        let register = register.expect("the spill plan leaves a register free");
        if let Some(affinity) = preference.affinity {
            self.join_registers[affinity.choice.index()].get_or_insert(register);
        }
        self.current_preferences[value.index()] = preference;
        self.await_partner(value, register);
        self.hold(Holding { value, register, is_stored });
        register
    }

    /// Frees the fixed register of a value that is about to get one, if its holder has to move anyway.
    ///
    /// Suppose that a parameter sits in the register of the first argument and lives across a call, and that the
    /// argument for that call is computed next. Moving the parameter to a callee-saved register now, and not at the
    /// call, lets the argument be computed in place, which saves one of two copies.
    ///
    /// The move overwrites none of the `forbidden` registers, although the state may have them as free.
    pub(super) fn vacate(&mut self, newcomer: Preference, forbidden: RegisterSet) {
        if self.custom.is_some() {
            return;
        }
        let as_often_as_here = SAME_FREQUENCY * self.frequency();
        let Some(Weighted { choice: wanted, weight }) = newcomer.fixed else { return };
        // The newcomer gains too little if it seldom needs that register, or must leave it again for a call.
        if weight < as_often_as_here || newcomer.call_frequency > 0.0 {
            return;
        }
        let Some(holder) = self.state.holder_of(wanted) else { return };

        // The move is made early only if it would otherwise be made at least as often.
        let preference = self.current_preferences[holder.value.index()];
        let own_fixed =
            preference.fixed.filter(|fixed| fixed.weight >= as_often_as_here).map(|fixed| fixed.choice);
        let would_need_frame = self.is_frameless[self.block.index()] && preference.call_frequency > 0.0;
        if would_need_frame || own_fixed == Some(wanted) {
            return;
        }
        let free = self.free_registers(holder.value) - forbidden;
        let crosses_a_call = preference.call_frequency >= as_often_as_here;
        let destinations = if crosses_a_call {
            free - self.function.registers().caller_saved
        } else if let Some(register) = own_fixed {
            free & RegisterSet::only(register)
        } else {
            // Nothing ahead would make it move.
            return;
        };
        let Some(to) = self.choose(holder.value, destinations, preference, RegisterSet::default()) else {
            return;
        };
        self.move_now(holder, to, forbidden);
    }

    /// Before a branch, moves the values that are likely to cross a call beyond it to callee-saved registers.
    ///
    /// That is one copy for each. Left to the calls, it would be one on each path, and often another to get back to
    /// where the next join expects the value.
    pub(super) fn shelter_from_calls(&mut self) {
        let function = self.function;
        let is_branch = function.flow().successors(self.block).len() > 1;
        if !is_branch || !function.optimise || self.custom.is_some() || self.is_frameless[self.block.index()]
        {
            return;
        }
        let caller_saved = function.registers().caller_saved;
        for register in (self.state.occupied() & caller_saved).iter() {
            let holder = self.state.holder_of(register).expect("it is occupied");
            let preference = self.current_preferences[holder.value.index()];
            if !self.needs_shelter(register, preference) {
                continue;
            }
            let destinations = self.free_registers(holder.value) - caller_saved;
            let Some(to) = self.choose(holder.value, destinations, preference, RegisterSet::default()) else {
                continue;
            };
            self.join_registers[holder.value.index()] = Some(to);
            self.move_now(holder, to, RegisterSet::default());
        }
    }

    /// Whether the value in this caller-saved register had better leave it before the block's branch.
    fn needs_shelter(&self, register: Register, preference: Preference) -> bool {
        // An argument that is already in its place would have to be copied back, and so would what a loop carries.
        let is_argument = preference.fixed.is_some_and(|fixed| {
            fixed.choice == register && fixed.weight > LIKELY_ARGUMENT_SHARE * self.frequency()
        });
        let meets_a_join = preference.affinity.is_some();
        if is_argument || (meets_a_join && self.loop_carried.contains(register)) {
            return false;
        }
        let share = if meets_a_join { LIKELY_CALL_SHARE } else { NEARLY_CERTAIN_CALL_SHARE };
        preference.call_frequency >= share * self.frequency()
    }

    /// Moves a value to a free register, without touching the `forbidden` ones.
    fn move_now(&mut self, holder: Holding, to: Register, forbidden: RegisterSet) {
        self.state.remove(holder.value);
        self.hold(Holding { register: to, ..holder });
        self.emit(Draft::Move(Move { value: holder.value, from: Some(holder.register), to }));
        self.emit(Draft::ParallelCopy { in_use: self.state.occupied() | forbidden });
    }

    /// How often the current block runs for each call of the function.
    fn frequency(&self) -> f32 {
        self.function.flow().frequency(self.block)
    }

    fn free_registers(&self, value: Value) -> RegisterSet {
        self.function.registers().of(self.function.class(value)) - self.state.occupied()
    }

    /// The best of these registers, unless there are none.
    fn choose(
        &self,
        value: Value,
        mut free: RegisterSet,
        mut preference: Preference,
        hints: RegisterSet,
    ) -> Option<Register> {
        let calls_are_rare = preference.call_frequency < RARE_CALL_SHARE * self.frequency();
        if self.is_frameless[self.block.index()] && calls_are_rare {
            free = free.preferring(self.function.registers().scratch);
            preference.call_frequency = 0.0;
        }
        self.most_profitable(free, preference, hints).or_else(|| self.least_missed(value, free, preference))
    }

    /// The first round: the register that saves the most copies, if any saves more than it causes.
    fn most_profitable(
        &self,
        free: RegisterSet,
        preference: Preference,
        hints: RegisterSet,
    ) -> Option<Register> {
        let coalescing = preference.affinity.and_then(|affinity| {
            let register = self.join_registers[affinity.choice.index()]?;
            Some(Weighted { choice: register, weight: affinity.weight })
        });
        let preferred = [coalescing, preference.fixed];
        let candidates = hints | preferred.iter().flatten().map(|preferred| preferred.choice).collect();

        let mut best = None;
        let mut best_gain = 0.0;
        for register in (candidates & free).iter() {
            let matching = preferred.iter().flatten().filter(|preferred| preferred.choice == register);
            let mut gain: f32 = matching.map(|preferred| preferred.weight).sum();
            if hints.contains(register) {
                gain += HINT_WEIGHT * self.frequency();
            }
            if self.function.registers().caller_saved.contains(register) {
                gain -= CALL_CROSSING_COST * preference.call_frequency;
            }
            if gain > 0.0 && gain >= best_gain {
                best = Some(register);
                best_gain = gain;
            }
        }
        best
    }

    /// The second round. Each step narrows the candidates unless that would leave none, so earlier ones weigh more.
    fn least_missed(&self, value: Value, free: RegisterSet, preference: Preference) -> Option<Register> {
        let file = self.function.registers();
        let mut candidates = free;
        // 1. A value that lives across a call takes a callee-saved register.
        if preference.call_frequency > 0.0 {
            candidates = candidates.avoiding(file.caller_saved);
        }
        // 2. A register that a loop carries may be free just now, but its next value will want it before the back edge.
        candidates = candidates.avoiding(self.loop_carried);
        // 3. The first use of a callee-saved register costs a save and a restore.
        candidates = candidates.preferring(file.free_of_charge | self.result.used);
        // 4. Other values will need their fixed registers while this one lives.
        candidates = candidates.avoiding(preference.contested);
        // 5. Two values in a pair of registers can be loaded or stored together.
        candidates = candidates.preferring(self.pairing(value, candidates));
        candidates = candidates.avoiding(self.awaited);
        // 6. The target decides the rest.
        file.first_in_order(self.function.class(value), candidates)
    }

    /// Sets aside the other register of a pair, if the value has a partner that has yet to get one.
    fn await_partner(&mut self, value: Value, register: Register) {
        self.awaited.remove(register);
        if let Some(partner) = self.function.values[value.index()].pair_partner
            && self.join_registers[partner.value.index()].is_none()
        {
            let (file, own) = (self.function.registers(), RegisterSet::only(register));
            self.awaited |=
                if partner.is_upper { file.upper_in_pairs(own) } else { file.lower_in_pairs(own) };
        }
    }

    /// The registers among `free` that would make a pair with that of the value's partner, or with a free one if the
    /// partner has none yet.
    fn pairing(&self, value: Value, free: RegisterSet) -> RegisterSet {
        let Some(partner) = self.function.values[value.index()].pair_partner else { return free };
        let partners_registers =
            self.state.register_of(partner.value).map_or(free - self.awaited, RegisterSet::only);
        let file = self.function.registers();
        if partner.is_upper {
            file.lower_in_pairs(partners_registers)
        } else {
            file.upper_in_pairs(partners_registers)
        }
    }
}
