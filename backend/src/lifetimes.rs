//! Which stack variables are never in use together, and so may share their bytes: LLVM's stack colouring.
//!
//! A `Slot` is in use from a `LifetimeStart`, or from any other node that takes its address, until a
//! `LifetimeEnd`. Counting the other nodes covers an access that comes before the first marker. A forward data-flow
//! analysis finds the slots that may be in use at each point, and two overlap if one is in use where the other begins
//! to be.

use firth_irgraph::{Graph, Node, Op};
use rustc_hash::FxHashMap;

use crate::machine::Flow;
use crate::node_order::NodeOrder;

/// A bit for each slot that is followed.
type Set = u128;

/// For some of a function's slots, which others they are in use with.
#[derive(Default)]
pub(crate) struct Lifetimes {
    /// The bit of each slot that is followed.
    numbers: FxHashMap<Node, usize>,
    /// For each slot, those that may be in use where it is used.
    overlaps: Vec<Set>,
}

/// What a node does to the slot with some number.
#[derive(Clone, Copy)]
enum Change {
    Use(usize),
    End(usize),
}

impl Lifetimes {
    /// Follows as many of the slots as a set can hold, the first ones first.
    pub(crate) fn new(graph: &Graph, flow: &Flow, slots: impl Iterator<Item = Node>) -> Self {
        let is_used_by = |slot, op: Op| graph.users(slot).any(|user| *graph.op(user) == op);
        // The users of an address that passes through a `Phi` would not be seen.
        let followed = slots.filter(|&slot| is_used_by(slot, Op::LifetimeEnd) && !is_used_by(slot, Op::Phi));
        let numbers: FxHashMap<Node, usize> = followed.zip(0..Set::BITS as usize).collect();
        // The second return of `setjmp` follows no edge.
        let returns_twice = |node| matches!(graph.op(node), Op::Call(site) if site.returns_twice);
        if numbers.len() < 2 || graph.nodes().any(returns_twice) {
            return Self::default();
        }
        let mut lifetimes = Self { overlaps: vec![0; numbers.len()], numbers };
        let changes = lifetimes.changes(graph, flow);
        lifetimes.solve(flow, &changes);
        lifetimes
    }

    /// What happens to the slots in each block, in order.
    fn changes(&self, graph: &Graph, flow: &Flow) -> Vec<Vec<Change>> {
        let mut is_concerned = vec![false; flow.cfg.len()];
        for user in self.numbers.keys().flat_map(|&slot| graph.users(slot)) {
            if let Some(block) = flow.cfg.id(graph.block_of(user)) {
                is_concerned[block.index()] = true;
            }
        }
        let mut order = NodeOrder::new(graph);
        let mut changes = vec![Vec::new(); flow.cfg.len()];
        for (index, &block) in flow.cfg.blocks().iter().enumerate().filter(|&(index, _)| is_concerned[index])
        {
            for node in order.of(graph, block).iter().copied().chain(graph.terminator(block)) {
                let change = if *graph.op(node) == Op::LifetimeEnd { Change::End } else { Change::Use };
                let slots = graph.inputs(node).iter().filter_map(|input| self.numbers.get(input));
                changes[index].extend(slots.copied().map(change));
            }
        }
        changes
    }

    /// Sweeps over the blocks until no back edge brings another slot to a header.
    fn solve(&mut self, flow: &Flow, changes: &[Vec<Change>]) {
        let mut on_entry: Vec<Set> = vec![0; flow.cfg.len()];
        let mut again = true;
        while again {
            again = false;
            for block in flow.blocks() {
                let mut in_use = on_entry[block.index()];
                for &change in &changes[block.index()] {
                    match change {
                        Change::Use(slot) => {
                            self.overlaps[slot] |= in_use;
                            in_use |= 1 << slot;
                        }
                        Change::End(slot) => in_use &= !(1 << slot),
                    }
                }
                for &next in flow.successors(block) {
                    let news = in_use & !on_entry[next.index()];
                    again |= news != 0 && next <= block;
                    on_entry[next.index()] |= in_use;
                }
            }
        }
    }

    /// Whether the slot is one of those that are followed.
    pub(crate) fn follows(&self, slot: Node) -> bool {
        self.numbers.contains_key(&slot)
    }

    /// Whether two slots that are followed may be in use at once.
    pub(crate) fn overlap(&self, first: Node, second: Node) -> bool {
        let [first, second] = [first, second].map(|slot| self.numbers[&slot]);
        self.overlaps[first] & (1 << second) != 0 || self.overlaps[second] & (1 << first) != 0
    }
}
