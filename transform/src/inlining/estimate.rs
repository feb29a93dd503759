//! The size that a callee would have in the place of one call, like LLVM's InlineCost.
//!
//! The blocks that the call can reach are counted, with the expressions that they need. Three things are left out:
//! expressions that the constant arguments fold, the branches that they decide, and accesses to a slot of the caller
//! that may become a value once the call no longer takes its address.

use firth_analysis::Footprint;
use firth_irgraph::{Graph, Node, NodeSet, Op, Opcode, Output};
use smallvec::{SmallVec, smallvec};

use super::reached::Evaluator;
use crate::CostModel;
use crate::toolkit::memory::ADDRESS;

/// The nodes of a callee that one call's arguments make free.
pub(super) struct Estimate<'a> {
    costs: CostModel,
    callee: &'a Graph,
    evaluator: Evaluator<'a>,
    free: NodeSet,
    /// The size of those.
    saved: u32,
    decides_a_branch: bool,
}

impl<'a> Estimate<'a> {
    /// Follows the constant arguments forwards, which takes no time for the rest of the callee.
    pub(super) fn new(costs: CostModel, callee: &'a Graph, evaluator: Evaluator<'a>) -> Self {
        let mut constants: SmallVec<[Node; 16]> = evaluator.constant_parameters().collect();
        let free = if constants.is_empty() { NodeSet::default() } else { NodeSet::new(callee) };
        let mut estimate = Self { costs, callee, evaluator, free, saved: 0, decides_a_branch: false };
        while let Some(constant) = constants.pop() {
            for user in callee.users(constant) {
                if matches!(callee.opcode(user), Opcode::Cond | Opcode::Switch) {
                    estimate.decides_a_branch = true;
                    estimate.make_free(user);
                } else if estimate.evaluator.folds(user) && estimate.make_free(user) {
                    constants.push(user);
                }
            }
        }
        estimate
    }

    /// The estimate for a call, in which accesses to the caller's slots are free too.
    pub(super) fn of_call(costs: CostModel, graph: &'a Graph, call: Node, callee: &'a Graph) -> Self {
        let mut estimate = Self::new(costs, callee, Evaluator::new(graph, call, callee));
        for (index, &argument) in (0..).zip(graph.call_arguments(call)) {
            if matches!(graph.opcode(argument), Opcode::Slot | Opcode::Offset)
                && graph.opcode(Footprint::new(graph, argument, None).base) == Opcode::Slot
                && let Some(parameter) = callee.find_proj(callee.start(), Output::Value(index))
            {
                for access in only_accesses(callee, parameter).unwrap_or_default() {
                    estimate.make_free(access);
                }
            }
        }
        estimate
    }

    /// Tells whether that is news.
    fn make_free(&mut self, node: Node) -> bool {
        let is_new = self.free.insert(node);
        if is_new {
            self.saved += self.costs.size(self.callee, node);
        }
        is_new
    }

    /// The size of what is left of a callee of this size, or else some size above the limit.
    pub(super) fn size(&self, whole: u32, limit: u32) -> u32 {
        if self.decides_a_branch { self.size_of_reached(limit) } else { whole - self.saved }
    }

    /// Counts the blocks that the call can reach, and stops once that has passed the limit.
    pub(super) fn size_of_reached(&self, limit: u32) -> u32 {
        let callee = self.callee;
        let mut seen = NodeSet::new(callee);
        let mut blocks: SmallVec<[Node; 16]> = smallvec![callee.start_block()];
        let mut size = 0;
        while size <= limit
            && let Some(block) = blocks.pop()
        {
            size += self.size_of_block(block, &mut seen);
            let is_decided = callee.terminator(block).is_some_and(|branch| self.free.contains(branch));
            let decided = if is_decided { self.evaluator.decided_exit(block) } else { None };
            for exit in callee.exits(block).filter(|&exit| decided.is_none_or(|decided| decided == exit)) {
                blocks.extend(callee.users(exit).next().filter(|&target| seen.insert(target)));
            }
        }
        size
    }

    /// The size of a block's nodes, and of the expressions that they are the first to need.
    fn size_of_block(&self, block: Node, seen: &mut NodeSet) -> u32 {
        let callee = self.callee;
        let mut pending = SmallVec::<[Node; 32]>::new();
        let mut size = 0;
        for member in callee.members(block) {
            pending.push(member);
            while let Some(node) = pending.pop() {
                if callee.opcode(node) == Opcode::Proj || !seen.insert(node) {
                    continue;
                }
                if !self.free.contains(node) {
                    size += self.costs.size(callee, node);
                }
                for &operand in callee.inputs(node) {
                    if callee.opcode(operand).is_floating() {
                        pending.push(operand);
                    }
                }
            }
        }
        size
    }
}

/// The loads and stores at constant offsets from an address, unless it has a use that would keep a slot in memory.
fn only_accesses(graph: &Graph, address: Node) -> Option<Vec<Node>> {
    let mut accesses = Vec::new();
    let mut addresses = vec![address];
    while let Some(address) = addresses.pop() {
        for edge in graph.uses(address) {
            match (graph.op(edge.user), graph.inputs(edge.user)) {
                (Op::Offset, &[_, offset]) if graph.as_const(offset).is_some() => addresses.push(edge.user),
                (Op::Load(_) | Op::Store(_), _) if edge.position == ADDRESS => accesses.push(edge.user),
                (Op::CopyMemory(_) | Op::FillMemory(_), &[.., size]) if graph.as_const(size).is_some() => {}
                _ => return None,
            }
        }
    }
    Some(accesses)
}
