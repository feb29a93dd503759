//! The order of the functions for a pass that wants callees.
//!
//! A function waits for all its callees outside its own strongly connected component. Within a component some calls
//! cannot be waited for, and it matters which: a recursive destructor in C++ leads back to itself through a dozen tiny
//! wrappers, which must all be inlined. So cycles are cut at the calls of their largest functions, which are the least
//! likely to be.

use std::cmp::Reverse;

use firth_analysis::CallGraph;
use firth_irgraph::{Entity, Graph, Program};

/// Every function, in groups of which each comes after the callees that it waits for.
pub(super) fn bottom_up_waves(program: &Program) -> Vec<Vec<Entity>> {
    let calls = CallGraph::new(program);
    let states = vec![State::default(); calls.functions().len()];
    let mut scheduler = Scheduler { calls: &calls, states, ready: Vec::new(), waves: Vec::new() };
    for component in calls.sccs() {
        scheduler.add_component(program, component);
    }
    scheduler.waves
}

#[derive(Clone, Copy, Default)]
struct State {
    /// How many callees in its component it still waits for.
    awaited: usize,
    wave: Option<usize>,
    /// No caller in its component waits for it.
    is_cut: bool,
}

struct Scheduler<'a> {
    calls: &'a CallGraph,
    /// By the functions' positions in the call graph.
    states: Vec<State>,
    /// The functions that wait for nothing more, and have no wave yet.
    ready: Vec<Entity>,
    waves: Vec<Vec<Entity>>,
}

impl Scheduler<'_> {
    fn state(&mut self, function: Entity) -> &mut State {
        &mut self.states[self.calls.index(function)]
    }

    fn are_in_one_cycle(&self, one: Entity, other: Entity) -> bool {
        one != other && self.calls.scc_index(one) == self.calls.scc_index(other)
    }

    /// This is Kahn's topological sort, which cuts off the largest function that is left whenever it is stuck.
    fn add_component(&mut self, program: &Program, component: &[Entity]) {
        if let &[only] = component {
            return self.place(only);
        }
        for &function in component {
            let callees = self.calls.callees(function).iter();
            let awaited = callees.filter(|&&callee| self.are_in_one_cycle(function, callee)).count();
            self.state(function).awaited = awaited;
        }
        let mut largest_first = component.to_vec();
        largest_first.sort_by_key(|&function| Reverse(program.graph(function).map(Graph::node_count)));
        for largest in largest_first {
            if self.state(largest).wave.is_some() {
                continue;
            }
            self.state(largest).is_cut = true;
            self.release_callers(largest);
            while let Some(function) = self.ready.pop() {
                self.place(function);
                if !self.state(function).is_cut {
                    self.release_callers(function);
                }
            }
        }
    }

    fn release_callers(&mut self, function: Entity) {
        for &caller in self.calls.callers(function) {
            if self.are_in_one_cycle(caller, function) {
                self.state(caller).awaited -= 1;
                if self.state(caller).awaited == 0 {
                    self.ready.push(caller);
                }
            }
        }
    }

    /// Puts a function in the wave after the last of those that it waits for.
    fn place(&mut self, function: Entity) {
        let mut wave = 0;
        for &callee in self.calls.callees(function) {
            let state = *self.state(callee);
            let is_awaited = !(state.is_cut && self.are_in_one_cycle(function, callee));
            if is_awaited && let Some(earlier) = state.wave {
                wave = wave.max(earlier + 1);
            }
        }
        self.state(function).wave = Some(wave);
        if wave == self.waves.len() {
            self.waves.push(Vec::new());
        }
        self.waves[wave].push(function);
    }
}
