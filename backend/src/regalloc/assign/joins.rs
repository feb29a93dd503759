//! The registers at the top of a join.
//!
//! Each predecessor that has been assigned votes for the register in which it brings a value, with its frequency,
//! since that is how many copies the choice would save on its edge. The heaviest votes of all the values are granted
//! first. A value whose candidates are all taken, or that no predecessor has in a register, then gets one in the
//! ordinary way. Back edges have no vote: they are assigned later, and have to follow.

use smallvec::SmallVec;

use super::Walk;
use super::choice::Request;
use crate::machine::{Register, RegisterSet, Value};
use crate::regalloc::preferences::{Preference, Weighted};
use crate::regalloc::state::Holding;

/// The share of a join's frequency that votes for the register which a value should have later on: at a further
/// join, or at the header of its loop. It settles an even contest, and loses to a predecessor that brings most of the
/// flow.
const LOOK_AHEAD_WEIGHT: f32 = 0.5;
/// A parameter's votes count a little less than others, so that a value that lives on keeps its register, and a
/// parameter that copies it moves.
const PARAMETER_WEIGHT: f32 = 0.99;

/// A value that is in a register at the top of a join.
struct Arrival {
    value: Value,
    preference: Preference,
    /// Whether its stack slot has the value on every edge that has voted.
    is_stored: bool,
    /// Its position among the block's parameters, if it is one.
    parameter: Option<usize>,
    votes: SmallVec<[Weighted<Register>; 4]>,
}

impl Arrival {
    fn vote(&mut self, register: Register, weight: f32) {
        match self.votes.iter_mut().find(|vote| vote.choice == register) {
            Some(vote) => vote.weight += weight,
            None => self.votes.push(Weighted { choice: register, weight }),
        }
    }
}

/// What it would save to put a value in a register.
struct Claim {
    holding: Holding,
    weight: f32,
}

/// The lists for one join. They are kept for the next, which spares allocating them.
#[derive(Default)]
pub(super) struct Election {
    arrivals: Vec<Arrival>,
    claims: Vec<Claim>,
}

impl Election {
    /// Turns the votes into claims, heaviest first.
    fn count(&mut self) {
        self.claims.clear();
        for arrival in &self.arrivals {
            let scale = if arrival.parameter.is_some() { PARAMETER_WEIGHT } else { 1.0 };
            for vote in &arrival.votes {
                let holding =
                    Holding { value: arrival.value, register: vote.choice, is_stored: arrival.is_stored };
                self.claims.push(Claim { holding, weight: scale * vote.weight });
            }
        }
        self.claims.sort_by(|a, b| b.weight.total_cmp(&a.weight));
    }
}

impl Walk<'_> {
    /// Chooses the registers at the top of the current block, which has several predecessors or none.
    pub(super) fn enter_join(&mut self) {
        let mut election = std::mem::take(&mut self.election);
        self.list_arrivals(&mut election.arrivals);
        self.collect_votes(&mut election.arrivals);
        self.look_ahead(&mut election.arrivals);
        election.count();

        let Election { arrivals, claims } = &mut election;
        for &Claim { holding, .. } in claims.iter() {
            if self.state.occupied().contains(holding.register) || self.state.find(holding.value).is_some() {
                continue;
            }
            if self.custom.is_none() {
                self.hold(holding);
            } else {
                // The vote only sets the order of the requests, and suggests a register for each.
                let arrival = arrivals.iter().find(|arrival| arrival.value == holding.value);
                let preference = arrival.expect("each claim is for an arrival").preference;
                let hints = RegisterSet::only(holding.register);
                self.allocate(Request {
                    hints,
                    is_stored: holding.is_stored,
                    ..Request::new(holding.value, preference)
                });
            }
        }

        // Of the rest, those that cross the most calls have the first pick of the callee-saved registers.
        arrivals.retain(|arrival| self.state.find(arrival.value).is_none());
        arrivals.sort_by(|a, b| b.preference.call_frequency.total_cmp(&a.preference.call_frequency));
        for Arrival { value, preference, is_stored, .. } in arrivals.drain(..) {
            self.allocate(Request { is_stored, ..Request::new(value, preference) });
        }

        self.election = election;

        for held in self.state.holdings() {
            self.join_registers[held.value.index()] = Some(held.register);
            if let Some(coalesced) = &self.coalesced {
                self.join_registers[coalesced.leader(held.value).index()] = Some(held.register);
            }
        }
    }

    fn list_arrivals(&self, arrivals: &mut Vec<Arrival>) {
        let entering = self.plan.entry(self.block).iter().zip(&self.preferences.at_entry[self.block]);
        arrivals.extend(entering.map(|(&value, &preference)| {
            // The register that the value gets here becomes its join register, so the old one is nothing to aim at.
            let affinity = preference.affinity.filter(|affinity| affinity.choice != value);
            let parameter = self.function.parameter_position(self.block, value);
            Arrival {
                value,
                preference: Preference { affinity, ..preference },
                is_stored: parameter.is_none(),
                parameter,
                votes: SmallVec::new(),
            }
        }));
    }

    fn collect_votes(&mut self, arrivals: &mut [Arrival]) {
        let flow = self.function.flow();
        for predecessor in flow.forward_predecessors(self.block) {
            self.incoming.reset(&self.result.exits[predecessor]);
            let arguments = self.function.block(predecessor).arguments;
            let frequency = flow.frequency(predecessor);
            for arrival in arrivals.iter_mut() {
                let source = arrival.parameter.map_or(arrival.value, |position| arguments[position]);
                let Some(held) = self.incoming.find(source) else { continue };
                if self.are_coalesced(source, arrival.value) {
                    arrival.vote(held.register, frequency);
                }
                arrival.is_stored &= held.is_stored;
            }
        }
    }

    /// Lets what comes after the join have a say in the votes.
    fn look_ahead(&mut self, arrivals: &mut [Arrival]) {
        let flow = self.function.flow();
        // How often the block is entered other than by a back edge.
        let inflow: f32 = flow.forward_predecessors(self.block).map(|from| flow.frequency(from)).sum();
        if flow.has_back_edge(self.block) {
            // One copy to a callee-saved register before the loop is cheaper than copies round each call within it.
            for arrival in arrivals.iter_mut().filter(|arrival| arrival.preference.call_frequency > inflow) {
                arrival.votes.retain(|vote| !self.function.registers().caller_saved.contains(vote.choice));
            }
            return;
        }
        let header = flow.loops.innermost(self.block).map(|inner| flow.loops.header(inner));
        self.incoming.reset(header.map_or(&[], |header| &self.result.entries[header]));
        for arrival in arrivals {
            let affinity = arrival.preference.affinity;
            let at_next_join = affinity.and_then(|affinity| self.join_registers[affinity.choice.index()]);
            if let Some(register) = at_next_join.or_else(|| self.incoming.register_of(arrival.value)) {
                arrival.vote(register, LOOK_AHEAD_WEIGHT * inflow);
            }
        }
    }
}
