//! Scalar promotion: a place that a loop is certain to store to is kept in a value, which each exit stores.
//!
//! ```text
//!                                   %initial = Load @total
//! loop:                             loop:
//!   %old = Load @total                %old = Phi %initial, %new
//!   %new = Add %old, %x      =>       %new = Add %old, %x
//!   Store @total, %new              exit:
//! exit:                               Store @total, %new
//! ```
//!
//! The value follows the loop's chain of memory: it has a `Phi` wherever that has one. The rest of the loop must be
//! unable to tell, which takes three things.
//!
//! 1. No other store may clobber a load of the place.
//! 2. No other operation may read what a store to the place wrote.
//! 3. The place's last store sinks below whatever follows it in the loop, so that must not write the place.
//!
//! Alias tags can show the first two, since each asks whether a load sees an earlier store. They cannot show the
//! third: in `*count = i; *level = 0.5f;` both may be the same allocated bytes, which must end up holding the float.
//! So a store that only tags keep apart from the place must be followed by an access of the place on every way out
//! of the loop. If that access is a store, it overwrites whatever they share. If it is a load, they share nothing,
//! by the first condition.

use firth_analysis::{Footprint, LoadedBytes};
use firth_irgraph::{Access, Graph, Mode, Node, Op, Output};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::declined::permit;
use super::{Declined, LoopMemory, is_quiet};
use crate::PassContext;
use crate::toolkit::memory::{address_of, previous_operation, stored_value};

/// Some bytes at an invariant address, and the loop's loads and stores of exactly those.
struct Place {
    /// How the stores at the exits access it.
    access: Access,
    address: Node,
    bytes: Footprint,
    accesses: SmallVec<[Node; 4]>,
}

/// What a promoted place holds in each state of the loop's memory.
struct Values<'a> {
    place: &'a Place,
    /// The load in the preheader, and its value.
    initial_load: Node,
    initial_value: Node,
    /// For each `Phi` of memory in the loop, the `Phi` of the value.
    phis: FxHashMap<Node, Node>,
}

impl Values<'_> {
    fn in_state(&self, graph: &Graph, state: Node) -> Node {
        let mut node = graph.skip_proj(state);
        loop {
            match graph.op(node) {
                _ if node == self.initial_load => return self.initial_value,
                Op::Phi => return self.phis[&node],
                Op::Store(_) if self.place.accesses.contains(&node) => return stored_value(graph, node),
                _ => node = previous_operation(graph, node),
            }
        }
    }
}

impl LoopMemory<'_> {
    /// Keeps the scalar that a `Store` writes in a value throughout the loop, and stores it on each edge out of the loop.
    /// The store must be certain to run, and have an invariant address.
    pub fn promote(&self, graph: &mut Graph, context: &mut PassContext, store: Node) -> Result<(), Declined> {
        let is_store = graph.contains(store) && matches!(graph.op(store), Op::Store(_));
        if !is_store || !self.body.holds(graph, store) {
            return Err(Declined::UnfitNode);
        }
        if !self.body.is_invariant(graph, address_of(graph, store)) {
            return Err(Declined::NotInvariant);
        }
        if !self.certain_operations().contains(&store) {
            return Err(Declined::NotCertain);
        }
        if self.body.leaving.is_empty() || !self.is_one_chain(graph) {
            return Err(Declined::OpaqueMemory);
        }
        let place = self.place_of(graph, store).ok_or(Declined::UnfitNode)?;
        if !self.may_promote(graph, &place) {
            return Err(Declined::MayAlias);
        }
        permit(context, "stores")?;
        graph.set_current_location(graph.location(store));
        self.keep_in_value(graph, &place);
        Ok(())
    }

    /// The values of memory in the loop.
    fn states<'g>(&'g self, graph: &'g Graph) -> impl Iterator<Item = Node> + 'g {
        let members = self.body.blocks.iter().flat_map(|&block| graph.members(block));
        members.filter(|&node| graph.mode(node) == Mode::Memory)
    }

    /// Whether the operations are quiet, and memory neither forks nor ends in the loop.
    fn is_one_chain(&self, graph: &Graph) -> bool {
        for operation in self.body.operations(graph) {
            if !is_quiet(graph, operation) || !self.body.holds(graph, graph.memory_input(operation)) {
                return false;
            }
        }
        self.states(graph)
            .all(|state| graph.has_users(state) && graph.users(state).all(|user| *graph.op(user) != Op::Sync))
    }

    /// The place that a store of a scalar writes.
    fn place_of(&self, graph: &Graph, store: Node) -> Option<Place> {
        let declarations = self.body.nest.declarations;
        let &Op::Store(mut access) = graph.op(store) else { return None };
        if !access.mode.is_scalar() {
            return None;
        }
        let bytes = Footprint::of(declarations, graph, store)?;
        let mut accesses = SmallVec::new();
        for node in self.body.operations(graph) {
            let (Op::Load(other) | Op::Store(other)) = graph.op(node) else { continue };
            let other_bytes = Footprint::of(declarations, graph, node)?;
            if other.mode == access.mode
                && other_bytes.base == bytes.base
                && other_bytes.offset == bytes.offset
            {
                accesses.push(node);
                if other.tag != access.tag {
                    access.tag = None;
                }
            }
        }
        Some(Place { access, address: address_of(graph, store), bytes, accesses })
    }

    /// Whether the three conditions at the top of this file hold.
    fn may_promote(&self, graph: &Graph, place: &Place) -> bool {
        let declarations = self.body.nest.declarations;
        let mut has_overlapping_stores = false;
        for other in self.body.operations(graph).filter(|node| !place.accesses.contains(node)) {
            let writes = self.aliases.may_write(declarations, graph, other, &place.bytes);
            if !writes && !self.aliases.may_read(declarations, graph, other, &place.bytes) {
                continue;
            }
            // Only tags can keep the two apart, and only loads and stores have those.
            let interferes = match graph.op(other) {
                Op::Store(_) => place.accesses.iter().any(|&own| self.may_see(graph, own, other)),
                Op::Load(_) => place.accesses.iter().any(|&own| self.may_see(graph, other, own)),
                _ => true,
            };
            if interferes {
                return false;
            }
            has_overlapping_stores |= writes;
        }
        !has_overlapping_stores || !self.may_be_written_after_last_access(graph, place)
    }

    /// Whether `load` is a load that may read what `store` wrote before it.
    fn may_see(&self, graph: &Graph, load: Node, store: Node) -> bool {
        let declarations = self.body.nest.declarations;
        LoadedBytes::of(declarations, graph, load)
            .is_some_and(|loaded| self.aliases.may_clobber(declarations, graph, store, &loaded))
    }

    /// Walks back from each exit to the nearest accesses of the place, and tells whether it passes a write of it.
    fn may_be_written_after_last_access(&self, graph: &Graph, place: &Place) -> bool {
        let exits = self.body.leaving.iter();
        let mut pending: Vec<Node> =
            exits.map(|&edge| self.last_state(graph, graph.block_of(edge))).collect();
        let mut seen = Vec::new();
        while let Some(state) = pending.pop() {
            let node = graph.skip_proj(state);
            if place.accesses.contains(&node) || seen.contains(&node) {
                continue;
            }
            debug_assert!(node != self.memory_phi, "a store to the place comes before every exit");
            seen.push(node);
            if *graph.op(node) == Op::Phi {
                pending.extend_from_slice(graph.inputs(node));
            } else if self.aliases.may_write(self.body.nest.declarations, graph, node, &place.bytes) {
                return true;
            } else {
                pending.push(graph.memory_input(node));
            }
        }
        false
    }

    /// The memory with which a block of the loop ends. A block that has none of its own passes on its dominator's.
    fn last_state(&self, graph: &Graph, mut block: Node) -> Node {
        let nest = self.body.nest;
        loop {
            if let Some(state) = graph.members(block).find(|&node| is_last_state_of_block(graph, node)) {
                return state;
            }
            let dominator = nest.cfg.id(block).and_then(|id| nest.dominators.immediate(id));
            block = nest.cfg.node(dominator.expect("the header has a state"));
        }
    }

    fn keep_in_value(&self, graph: &mut Graph, place: &Place) {
        let mode = place.access.mode;

        // 1. Load the place before the loop.
        let load = Op::Load(self.initial_access(graph, place));
        let initial_load =
            graph.pinned(self.body.header(), load, Mode::Tuple, &[self.memory_phi, place.address]);
        let initial_value = graph.new_proj(initial_load, Output::Value(0), mode);
        self.move_before_loop(graph, initial_load);

        // 2. Give the value a `Phi` beside each one of memory.
        let memory_phis: Vec<Node> =
            self.states(graph).filter(|&state| *graph.op(state) == Op::Phi).collect();
        let mut values = Values { place, initial_load, initial_value, phis: FxHashMap::default() };
        for &memory_phi in &memory_phis {
            let phi = graph.pinned(graph.block_of(memory_phi), Op::Phi, mode, &[]);
            values.phis.insert(memory_phi, phi);
        }
        for memory_phi in memory_phis {
            let inputs: SmallVec<[Node; 4]> =
                graph.inputs(memory_phi).iter().map(|&state| values.in_state(graph, state)).collect();
            graph.set_inputs(values.phis[&memory_phi], &inputs);
        }

        // 3. Let the loads read the value, store it at the exits, and remove the accesses.
        for &access in &place.accesses {
            if let Some(loaded) = graph.find_proj(access, Output::Value(0)) {
                let value = values.in_state(graph, graph.memory_input(access));
                graph.replace_uses(loaded, value);
            }
        }
        self.store_at_exits(graph, &values);
        for &access in &place.accesses {
            graph.remove_memory_operation(access);
        }
    }

    /// How the place is loaded before the loop. Unless the loop is certain to begin with a load of it, the bytes may
    /// still hold another type then, and the new load must not promise otherwise.
    fn initial_access(&self, graph: &Graph, place: &Place) -> Access {
        let mut access = place.access;
        let first = self.certain_operations().iter().copied().find(|node| place.accesses.contains(node));
        let begins_with_load = first.is_some_and(|first| matches!(graph.op(first), Op::Load(_)));
        let has_conditional_access =
            place.accesses.iter().any(|&node| !self.body.always_runs(graph.block_of(node)));
        if !begins_with_load || has_conditional_access {
            access.tag = None;
        }
        access
    }

    /// Stores the place on each edge out of the loop.
    fn store_at_exits(&self, graph: &mut Graph, values: &Values) {
        let Place { access, address, .. } = *values.place;
        let mut definitions = Vec::new();
        for &edge in &self.body.leaving {
            let state = self.last_state(graph, graph.block_of(edge));
            let value = values.in_state(graph, state);
            let block = graph.split_edge(edge);
            let store = graph.pinned(block, Op::Store(access), Mode::Tuple, &[state, address, value]);
            definitions.push((state, graph.new_proj(store, Output::Memory, Mode::Memory)));
        }
        graph.repair_ssa(&definitions);
    }
}

/// Whether the node is a memory that no operation of its own block takes.
fn is_last_state_of_block(graph: &Graph, node: Node) -> bool {
    graph.mode(node) == Mode::Memory
        && graph.users(node).all(|user| graph.block(user) != graph.block(node) || *graph.op(user) == Op::Phi)
}
