//! One loop: its blocks, its edges, and the questions that several passes ask about them.

use std::ops::Deref;

use firth_analysis::{CountedExit, Evolution, Heat, LoopId};
use firth_irgraph::{Graph, Mode, Node, Op};
use rustc_hash::FxHashSet;
use smallvec::{SmallVec, smallvec};

use super::{Declined, LoopNest};
use crate::toolkit::branches::block_on_edge;
use crate::toolkit::copying::{may_be_copied, splits_a_choice};

/// The most floating nodes through which the users of a value are sought.
const MAX_USERS: usize = 64;

/// Where a pinned node is, as seen from a loop.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Side {
    Inside,
    Outside,
}

/// A reducible loop with one entry. It dereferences to its [`Evolution`], which has the header, the induction variables
/// and the counted exits.
#[derive(Debug)]
pub struct Loop<'a> {
    pub(crate) nest: &'a LoopNest<'a>,
    evolution: Evolution,
    pub(crate) blocks: SmallVec<[Node; 4]>,
    pub(crate) leaving: SmallVec<[Node; 2]>,
}

impl Deref for Loop<'_> {
    type Target = Evolution;

    fn deref(&self) -> &Evolution {
        &self.evolution
    }
}

/// Whether an operation of a loop is certain to end, and does nothing that can be seen but in memory.
pub(crate) fn is_quiet(graph: &Graph, operation: Node) -> bool {
    match graph.op(operation) {
        Op::Load(access) | Op::Store(access) => access.is_plain() && !graph.has_exception_edge(operation),
        Op::Div(_) | Op::Mod(_) => !graph.has_exception_edge(operation),
        Op::CopyMemory(bulk) | Op::FillMemory(bulk) => !bulk.volatile,
        op => matches!(op, Op::LifetimeStart | Op::LifetimeEnd | Op::Prefetch),
    }
}

/// The nodes of a block that take memory, `Phi`s apart.
pub(crate) fn operations_in(graph: &Graph, block: Node) -> impl Iterator<Item = Node> + '_ {
    let takes_memory =
        |&node: &Node| graph.inputs(node).first().is_some_and(|&first| graph.mode(first) == Mode::Memory);
    graph.body(block).filter(takes_memory)
}

impl<'a> Loop<'a> {
    pub(crate) fn new(graph: &Graph, nest: &'a LoopNest<'a>, evolution: Evolution) -> Self {
        let blocks: SmallVec<_> =
            nest.loops.blocks(evolution.id()).iter().map(|&id| nest.cfg.node(id)).collect();
        let leaves =
            |&edge: &Node| graph.destination(edge).is_some_and(|target| !evolution.holds(graph, target.user));
        let leaving = blocks.iter().flat_map(|&block| graph.exits(block)).filter(leaves).collect();
        Self { nest, evolution, blocks, leaving }
    }

    /// The nest that the loop is from.
    pub fn nest(&self) -> &'a LoopNest<'a> {
        self.nest
    }

    /// The header first, and each other block after those that lead to it within an iteration.
    pub fn blocks(&self) -> &[Node] {
        &self.blocks
    }

    /// Every edge out of the loop.
    pub fn leaving(&self) -> &[Node] {
        &self.leaving
    }

    /// The loops directly within this one.
    pub fn children(&self) -> &'a [LoopId] {
        self.nest.loops.children(self.id())
    }

    /// Whether another loop holds this one.
    pub fn is_nested(&self) -> bool {
        self.nest.loops.parent(self.id()).is_some()
    }

    /// How much the header ran, if the function has a profile.
    pub fn heat(&self) -> Option<Heat> {
        self.nest.profile.as_ref()?.heat(self.nest.loops.header(self.id()))
    }

    /// The iterations that the loop made on average each time that it was entered, if the function has a profile.
    pub fn average_iterations(&self) -> Option<f32> {
        Some(self.nest.profile.as_ref()?.trips(&self.nest.cfg, &self.nest.loops, self.id()))
    }

    /// The position of the backedge among the header's inputs, if there is only one.
    pub fn backedge(&self, graph: &Graph) -> Option<usize> {
        (graph.inputs(self.header()).len() == 2).then(|| 1 - self.entry())
    }

    /// The only way out of the loop, if that has a trip count.
    pub fn only_exit(&self) -> Option<&CountedExit> {
        self.exits().first().filter(|_| self.leaving.len() == 1)
    }

    /// The exit with the least constant trip count, and that count.
    pub fn constant_exit(&self) -> Option<(&CountedExit, u64)> {
        let counts = self.exits().iter().filter_map(|exit| Some((exit, exit.count.as_const()?)));
        counts.min_by_key(|&(_, trips)| trips)
    }

    /// The nodes of the loop that take memory, `Phi`s apart.
    pub fn operations<'g>(&'g self, graph: &'g Graph) -> impl Iterator<Item = Node> + 'g {
        self.blocks.iter().flat_map(|&block| operations_in(graph, block))
    }

    /// Whether any operation is a `Call`.
    pub fn has_calls(&self, graph: &Graph) -> bool {
        self.operations(graph).any(|node| matches!(graph.op(node), Op::Call(_)))
    }

    /// The pinned nodes of the loop's blocks, `Phi`s included.
    pub fn members<'g>(&'g self, graph: &'g Graph) -> impl Iterator<Item = Node> + 'g {
        self.blocks.iter().flat_map(|&block| graph.members(block))
    }

    /// The header's `Phi` of memory, if no other memory enters the loop.
    pub fn memory_phi(&self, graph: &Graph) -> Option<Node> {
        let phi = graph.phis(self.header()).find(|&phi| graph.mode(phi) == Mode::Memory)?;
        let is_outside_memory = |&input: &Node| {
            graph.mode(input) == Mode::Memory && *graph.op(input) != Op::NoMem && !self.holds(graph, input)
        };
        let mut other_inputs =
            self.members(graph).filter(|&node| node != phi).flat_map(|node| graph.inputs(node));
        if other_inputs.any(is_outside_memory) { None } else { Some(phi) }
    }

    /// A block that ends in a jump to the header and is outside the loop. It is made if there is none.
    pub fn preheader(&self, graph: &mut Graph) -> Node {
        block_on_edge(graph, graph.input(self.header(), self.entry()))
    }

    /// Whether every iteration that goes back to the header has run a block of the loop.
    pub fn always_runs(&self, block: Node) -> bool {
        let LoopNest { cfg, loops, dominators, .. } = self.nest;
        let mut latches =
            cfg.predecessors(loops.header(self.id())).iter().filter(|&&from| loops.contains(self.id(), from));
        cfg.id(block).is_some_and(|block| latches.all(|&latch| dominators.dominates(block, latch)))
    }

    /// The blocks that are certain to be entered once the loop is, before anything can be seen to happen.
    pub(crate) fn certain_blocks(&self, graph: &Graph) -> SmallVec<[Node; 4]> {
        let LoopNest { cfg, loops, .. } = self.nest;
        let mut certain = SmallVec::new();
        for &block in &self.blocks {
            // An inner loop may never end.
            if cfg.id(block).and_then(|id| loops.innermost(id)) != Some(self.id()) {
                break;
            }
            if self.always_runs(block) {
                certain.push(block);
            }
            let may_leave = self.leaving.iter().any(|&edge| graph.block_of(edge) == block);
            if may_leave || !operations_in(graph, block).all(|node| is_quiet(graph, node)) {
                break;
            }
        }
        certain
    }

    /// Whether the end of a block is certain to be reached once the loop is entered, before anything can be seen to happen.
    pub fn is_certain_to_finish(&self, graph: &Graph, block: Node) -> bool {
        self.certain_blocks(graph).contains(&block)
            && operations_in(graph, block).all(|node| is_quiet(graph, node))
    }

    /// Whether the code after the loop may need a value of the loop. Memory does not count.
    pub fn has_results(&self, graph: &Graph) -> bool {
        let values = self.members(graph).filter(|&node| graph.mode(node).is_data());
        values.flat_map(|value| graph.users(value)).any(|user| self.may_reach(graph, user, Side::Outside))
    }

    /// Whether a node is, or may feed through floating nodes, a pinned one on this side of the loop.
    pub(crate) fn may_reach(&self, graph: &Graph, node: Node, side: Side) -> bool {
        self.reaches(graph, node, side).unwrap_or(true)
    }

    /// The same for certain, unless the node feeds too many others to tell.
    pub(crate) fn reaches(&self, graph: &Graph, node: Node, side: Side) -> Option<bool> {
        let mut found: SmallVec<[Node; 16]> = smallvec![node];
        let mut next = 0;
        while let Some(&node) = found.get(next) {
            next += 1;
            if !graph.opcode(node).is_floating() {
                if self.holds(graph, node) == (side == Side::Inside) {
                    return Some(true);
                }
                continue;
            }
            for user in graph.users(node) {
                if found.len() == MAX_USERS {
                    return None;
                }
                if !found.contains(&user) {
                    found.push(user);
                }
            }
        }
        Some(false)
    }

    /// Why the loop's blocks must not be copied, if there is a reason.
    pub fn check_copying(&self, graph: &Graph) -> Result<(), Declined> {
        if !self.members(graph).all(|node| may_be_copied(graph.op(node))) {
            return Err(Declined::CannotBeCopied);
        }
        if self.nest.has_choices(graph) && splits_a_choice(graph, &self.blocks) {
            return Err(Declined::SplitsAChoice);
        }
        Ok(())
    }

    /// The [size](crate::CostModel::size) of an iteration without its invariant expressions, unless it is over the limit.
    pub fn size_within(&self, graph: &Graph, limit: u32) -> Result<u32, Declined> {
        self.size_without(graph, limit, |_| false)
    }

    /// The same, where the operations and expressions that `is_free` accepts do not count either.
    pub fn size_without(
        &self,
        graph: &Graph,
        limit: u32,
        is_free: impl Fn(Node) -> bool,
    ) -> Result<u32, Declined> {
        let mut size = 0;
        let mut seen = FxHashSet::default();
        let mut pending = Vec::new();
        for member in self.members(graph).filter(|&node| !graph.opcode(node).is_floating()) {
            pending.push(member);
            while let Some(node) = pending.pop() {
                let own_size = self.nest.costs.size(graph, node);
                if own_size > 0 && !(node == member && is_free(node)) {
                    size += own_size;
                }
                if size > limit {
                    return Err(Declined::TooLarge);
                }
                for &input in graph.inputs(node) {
                    let is_new_expression = graph.opcode(input).is_floating() && seen.insert(input);
                    if is_new_expression && !self.is_invariant(graph, input) && !is_free(input) {
                        pending.push(input);
                    }
                }
            }
        }
        Ok(size)
    }
}
