//! Which `Slot`s may keep their lifetime markers.
//!
//! A `Slot` can be used from the start of its function. To LLVM, an `alloca` that has a `lifetime.start` is dead until
//! that is reached. So the markers are written only for a slot each of whose uses one of its starts dominates.

use firth_analysis::{BlockId, Cfg, Dominators};
use firth_irgraph::{Graph, Node, NodeMap, NodeSet, Opcode, Use};
use rustc_hash::FxHashSet;

/// A point in a function: a block, and a position among its nodes.
#[derive(Clone, Copy)]
struct Point {
    block: BlockId,
    position: usize,
}

struct Schedule<'g> {
    graph: &'g Graph,
    cfg: Cfg,
    dominators: Dominators,
    positions: NodeMap<usize>,
}

/// `blocks` has each block's nodes in the order in which they are written.
pub(super) fn slots_unused_before_start(graph: &Graph, blocks: &[(Node, Vec<Node>)]) -> NodeSet {
    let mut slots = NodeSet::new(graph);
    if graph.nodes_of([Opcode::LifetimeStart]).next().is_none() {
        return slots;
    }
    let mut positions = NodeMap::new(graph);
    for (position, &node) in blocks.iter().flat_map(|(_, nodes)| nodes).enumerate() {
        positions[node] = position;
    }
    let cfg = Cfg::new(graph);
    let schedule = Schedule { graph, dominators: Dominators::new(&cfg), cfg, positions };
    for slot in graph.nodes_of([Opcode::Slot]).filter(|&slot| schedule.is_unused_before_start(slot)) {
        slots.insert(slot);
    }
    slots
}

impl Schedule<'_> {
    fn is_unused_before_start(&self, slot: Node) -> bool {
        let graph = self.graph;
        let is_start = |edge: &Use| graph.opcode(edge.user) == Opcode::LifetimeStart;
        let starts: Vec<Point> =
            graph.uses(slot).filter(is_start).filter_map(|edge| self.point_of(edge)).collect();
        if starts.is_empty() {
            return false;
        }
        // Computing an address is no use of the slot, so the search goes on through floating nodes.
        let (mut pending, mut seen) = (vec![slot], FxHashSet::default());
        while let Some(address) = pending.pop() {
            for edge in graph.uses(address) {
                match graph.opcode(edge.user) {
                    Opcode::LifetimeStart | Opcode::LifetimeEnd => {}
                    opcode if opcode.is_floating() => {
                        pending.extend(seen.insert(edge.user).then_some(edge.user))
                    }
                    _ if self.point_of(edge).is_none_or(|used| self.follows_any(used, &starts)) => {}
                    _ => return false,
                }
            }
        }
        true
    }

    /// Where a pinned node uses an input, if that is reachable. A `Phi` does at the end of a predecessor.
    fn point_of(&self, edge: Use) -> Option<Point> {
        let graph = self.graph;
        let block = graph.block_of(edge.user);
        if graph.opcode(edge.user) == Opcode::Phi {
            let predecessor = graph.block_of(graph.input(block, edge.position));
            return Some(Point { block: self.cfg.id(predecessor)?, position: usize::MAX });
        }
        Some(Point { block: self.cfg.id(block)?, position: self.positions[edge.user] })
    }

    fn follows_any(&self, later: Point, earlier: &[Point]) -> bool {
        earlier.iter().any(|point| {
            if point.block == later.block {
                point.position < later.position
            } else {
                self.dominators.dominates(point.block, later.block)
            }
        })
    }
}
