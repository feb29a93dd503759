//! The size that a callee would have in the place of one call, like LLVM's InlineCost.
//!
//! The blocks that the call can reach are counted, with the expressions that they need. Three things are left out:
//! expressions that the constant arguments fold, the branches that they decide, and accesses to a slot of the caller
//! that may become a value once the call no longer takes its address.

use firth_analysis::Footprint;
use firth_irgraph::{Graph, Node, NodeSet, Op, Opcode, Output};

use super::reached::{Evaluator, Reached};
use crate::CostModel;
use crate::toolkit::memory::ADDRESS;

/// `None` if the arguments make no difference.
pub(super) fn size_at(costs: CostModel, graph: &Graph, call: Node, callee: &Graph) -> Option<u32> {
    let evaluator = Evaluator::new(graph, call, callee);
    let slot_accesses = accesses_to_slots(graph, call, callee);
    if slot_accesses.is_empty() && !evaluator.has_constants() {
        return None;
    }
    let reached = Reached::by(&evaluator);
    let is_reached = |access: Node| reached.blocks.binary_search(&callee.block_of(access)).is_ok();
    let saved = slot_accesses.into_iter().filter(|&access| is_reached(access));
    let size = size_of_reached(costs, callee, &evaluator, &reached);
    Some(size.saturating_sub(saved.map(|access| costs.size(callee, access)).sum()))
}

pub(super) fn size_of_reached(
    costs: CostModel,
    callee: &Graph,
    evaluator: &Evaluator,
    reached: &Reached,
) -> u32 {
    let mut is_counted = NodeSet::new(callee);
    for &edge in &reached.decided_edges {
        is_counted.insert(callee.skip_proj(edge));
    }
    let mut pending: Vec<Node> = reached.blocks.iter().flat_map(|&block| callee.members(block)).collect();
    let mut size = 0;
    while let Some(node) = pending.pop() {
        if !is_counted.insert(node) || evaluator.folds(node) {
            continue;
        }
        size += costs.size(callee, node);
        let operands = callee.inputs(node).iter();
        pending.extend(operands.filter(|&&operand| callee.opcode(operand).is_floating()));
    }
    size
}

/// The callee's loads and stores through those arguments that point into a slot, and that it uses for nothing else.
fn accesses_to_slots(graph: &Graph, call: Node, callee: &Graph) -> Vec<Node> {
    let mut accesses = Vec::new();
    for (output, parameter) in callee.projs(callee.start()) {
        let Output::Value(index) = output else { continue };
        let Some(&argument) = graph.call_arguments(call).get(index as usize) else { continue };
        if graph.opcode(Footprint::new(graph, argument, None).base) == Opcode::Slot {
            accesses.extend(only_accesses(callee, parameter).unwrap_or_default());
        }
    }
    accesses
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
