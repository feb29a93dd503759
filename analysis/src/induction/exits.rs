//! The tests that count a loop's iterations, and what the branches before the loop say of them.

use firth_irgraph::{Domain, Graph, Node, Op, Output, Relation, ops};

use super::{Comparison, Evolution, Sum, TripCount};
use crate::{BlockId, Dominators};

/// How many dominators are searched for tests within a loop, and for guards before it.
const MAX_DOMINATORS: usize = 24;
/// An address that moves by at most so many bytes cannot jump over all that lies outside its object.
const MAX_WALK_STEP: u64 = 4096;

/// A `Cond` that every complete iteration runs once, and that leaves the loop after a known number of them.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CountedExit {
    /// The edge that leaves the loop.
    pub leave: Node,
    /// The other edge.
    pub stay: Node,
    /// How often that one is taken first.
    pub count: TripCount,
}

impl Evolution {
    pub(super) fn counted_exits(&self, graph: &Graph, dominators: &Dominators) -> Vec<CountedExit> {
        let header = self.loops.header(self.id);
        let sources = self.cfg.predecessors(header).iter().copied();
        let latches = sources.filter(|&block| self.loops.contains(self.id, block));
        let last = latches.reduce(|one, other| dominators.common(one, other));
        std::iter::successors(last, |&block| dominators.immediate(block).filter(|_| block != header))
            .take(MAX_DOMINATORS)
            .filter(|&block| self.loops.innermost(block) == Some(self.id))
            .filter_map(|block| self.counted_exit(graph, dominators, block))
            .collect()
    }

    fn counted_exit(&self, graph: &Graph, dominators: &Dominators, block: BlockId) -> Option<CountedExit> {
        let stays = |position: usize| self.loops.contains(self.id, self.cfg.successors(block)[position]);
        let (stay, leave) = match *self.cfg.exits(block) {
            [stay, leave] if !stays(1) => (stay, leave),
            [leave, stay] if !stays(0) => (stay, leave),
            _ => return None,
        };
        let test = tested_by(graph, stay)?;
        let (left, right) = (self.affine(graph, test.left)?, self.affine(graph, test.right)?);
        let first_test = Comparison { left: left.start, relation: test.relation, right: right.start };
        // One side must be the counter, which goes on the left, and the other its limit.
        let (first_test, step) = match (left.step.as_const()?, right.step.as_const()?) {
            (step, 0) => (first_test, step),
            (0, step) => (first_test.swapped(), step),
            _ => return None,
        };
        let must_end = || self.must_leave_by(graph, leave);
        let count = TripCount::new(graph, &first_test, step, self.guards(graph, dominators), must_end)?;
        Some(CountedExit { leave, stay, count })
    }

    /// Whether an edge is the only way to stop before an access in the header runs out of its object. That would be
    /// undefined, so the edge is taken some time.
    fn must_leave_by(&self, graph: &Graph, leave: Node) -> bool {
        self.loops.children(self.id).is_empty()
            && self.loops.blocks(self.id).iter().all(|&block| self.goes_on_or_takes(graph, block, leave))
            && graph.body(self.header()).any(|node| self.is_walking_access(graph, node))
    }

    /// Whether the block always leads on within the loop, unless it takes this edge.
    fn goes_on_or_takes(&self, graph: &Graph, block: BlockId, leave: Node) -> bool {
        let mut edges = self.cfg.exits(block).iter().zip(self.cfg.successors(block));
        let may_stop = |node| matches!(graph.op(node), Op::Call(_) | Op::Asm(_) | Op::Trap | Op::DebugTrap);
        edges.all(|(&edge, &target)| edge == leave || self.loops.contains(self.id, target))
            && !graph.body(self.cfg.node(block)).any(may_stop)
    }

    /// Whether the node is a load or a store whose address moves by a small constant in each iteration.
    fn is_walking_access(&self, graph: &Graph, node: Node) -> bool {
        if !matches!(graph.op(node), Op::Load(_) | Op::Store(_)) || graph.has_exception_edge(node) {
            return false;
        }
        let [_memory, address] = graph.operands(node);
        let step = self.affine(graph, address).and_then(|address| address.step.as_const());
        step.is_some_and(|step| (1..=MAX_WALK_STEP).contains(&step.unsigned_abs()))
    }

    /// What the nearest branches on the way into the loop have found to hold.
    fn guards<'a>(
        &'a self,
        graph: &'a Graph,
        dominators: &'a Dominators,
    ) -> impl Iterator<Item = Comparison> + 'a {
        let above = |&block: &BlockId| dominators.immediate(block);
        let blocks = std::iter::successors(above(&self.loops.header(self.id)), above).take(MAX_DOMINATORS);
        let edges = blocks.filter_map(move |block| self.only_entry(graph, dominators, block));
        std::iter::once(graph.input(self.header(), self.entry)).chain(edges).filter_map(move |edge| {
            let Test { left, relation, right } = tested_by(graph, edge)?;
            let bits = self.bits(graph.mode(left))?;
            let [left, right] = [left, right].map(|node| Sum::of_node(graph, node, bits));
            Some(Comparison { left, relation, right })
        })
    }

    /// The one edge that enters a block other than from below it, if the block is still there and has at most two.
    fn only_entry(&self, graph: &Graph, dominators: &Dominators, block: BlockId) -> Option<Node> {
        let node = self.cfg.node(block);
        if !graph.contains(node) || graph.inputs(node).len() > 2 {
            return None;
        }
        let is_forward = |&edge: &Node| {
            self.cfg.id(graph.block_of(edge)).is_none_or(|from| !dominators.dominates(block, from))
        };
        let mut forward = graph.inputs(node).iter().copied().filter(is_forward);
        forward.next().filter(|_| forward.next().is_none())
    }
}

/// That two nodes stand in a relation.
struct Test {
    left: Node,
    relation: Relation,
    right: Node,
}

/// The comparison of integers or addresses that holds when a `Cond` takes this edge.
fn tested_by(graph: &Graph, edge: Node) -> Option<Test> {
    let &Op::Proj(side @ (Output::True | Output::False)) = graph.op(edge) else { return None };
    let [condition] = graph.operands(graph.skip_proj(edge));
    let ops::Cmp { relation, left, right, .. } = graph.view(condition)?;
    let relation = if side == Output::True { relation } else { relation.inverse() };
    (relation.domain() != Domain::Float).then_some(Test { left, relation, right })
}
