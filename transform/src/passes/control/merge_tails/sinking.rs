//! Moving the operation that ends the memory chain of each of several predecessors into their join.
//!
//! The operations may differ in one stored value or argument, which becomes a `Phi`. Addresses must be the same,
//! as an addressing mode cannot reach through one.

use firth_irgraph::{Declarations, Graph, Mode, Node, Op, Output};

use super::{groups, may_be_merged, split_predecessors, tails};
use crate::PassContext;
use crate::toolkit::branches::{entry, is_phi_of, merged};

/// The last operation of a predecessor.
#[derive(Clone, Copy)]
struct Candidate {
    tail: Node,
    operation: Node,
    /// The `Phi` or `Unreachable` that takes its memory.
    memory_user: Node,
    /// The `Phi` that takes its value, if that is used.
    value_user: Option<Node>,
}

/// What candidates must have in common for one operation to stand for them.
#[derive(PartialEq, Eq, Hash)]
struct Key<'a> {
    op: &'a Op,
    /// The operands that cannot become a `Phi`.
    fixed_operands: &'a [Node],
    operand_count: usize,
    value_user: Option<Node>,
}

pub(super) fn sink(graph: &mut Graph, join: Node, context: &mut PassContext, max_new_phis: usize) {
    // Sinking one operation uncovers those before it, so a block that has received one is looked at again.
    let mut joins = vec![join];
    while let Some(join) = joins.pop() {
        for group in mergeable_groups(context.declarations(), graph, join) {
            let has_every_edge = group.len() == graph.inputs(join).len() && join != graph.end_block();
            let is_profitable = has_every_edge || is_worth_a_block(graph, join, &group, max_new_phis);
            if !is_profitable || !context.permit("sunk operations") {
                continue;
            }
            let tails: Vec<Node> = group.iter().map(|candidate| candidate.tail).collect();
            let operations: Vec<Node> = group.iter().map(|candidate| candidate.operation).collect();
            let block = if has_every_edge { join } else { split_predecessors(graph, join, &tails) };
            sink_into(graph, block, &operations);
            joins.push(block);
        }
    }
}

/// Groups of last operations that one could stand for, each in the order of the join's edges.
fn mergeable_groups(declarations: &Declarations, graph: &Graph, join: Node) -> Vec<Vec<Candidate>> {
    let tails = tails(graph, join);
    if tails.is_empty() {
        return Vec::new();
    }
    let memory_phi = graph.phis(join).find(|&phi| graph.mode(phi) == Mode::Memory);
    let candidates =
        tails.into_iter().filter_map(|tail| Candidate::of(declarations, graph, join, memory_phi, tail));
    let mut result = Vec::new();
    for group in groups(candidates.map(|candidate| (candidate.key(graph), candidate))) {
        if varying_operands(graph, &group) <= 1 {
            result.push(group);
        } else {
            result.extend(groups(group.into_iter().map(|candidate| (candidate.operands(graph), candidate))));
        }
    }
    result
}

/// The number of positions at which the candidates' operands are not all the same.
fn varying_operands(graph: &Graph, group: &[Candidate]) -> usize {
    let first = group[0].operands(graph);
    let varies =
        |&position: &usize| group.iter().any(|other| other.operands(graph)[position] != first[position]);
    (0..first.len()).filter(varies).count()
}

impl Candidate {
    fn of(
        declarations: &Declarations,
        graph: &Graph,
        join: Node,
        memory_phi: Option<Node>,
        tail: Node,
    ) -> Option<Self> {
        let (memory_user, memory) = match graph.op(tail) {
            Op::Unreachable => (tail, graph.memory_input(tail)),
            _ => (memory_phi?, graph.input(memory_phi?, entry(graph, tail).position)),
        };
        let operation = graph.skip_proj(memory);
        let is_movable = match graph.op(operation) {
            Op::Call(_) => may_be_merged(declarations, graph, operation),
            Op::Load(_) | Op::Store(_) | Op::CopyMemory(_) | Op::FillMemory(_) | Op::LifetimeEnd => true,
            _ => false,
        };
        if !is_movable || graph.block(operation) != graph.block(tail) || graph.only_user(memory).is_none() {
            return None;
        }
        // Nothing in the predecessor may need its other results.
        let mut value_user = None;
        for (output, proj) in graph.projs(operation) {
            if proj == memory || !graph.has_users(proj) {
                continue;
            }
            let user = graph.only_user(proj)?;
            if output != Output::Value(0) || !is_phi_of(graph, user, join) {
                return None;
            }
            value_user = Some(user);
        }
        Some(Self { tail, operation, memory_user, value_user })
    }

    /// The operation's inputs after its memory.
    fn operands(self, graph: &Graph) -> &[Node] {
        &graph.inputs(self.operation)[1..]
    }

    fn key(self, graph: &Graph) -> Key<'_> {
        let (op, operands) = (graph.op(self.operation), self.operands(graph));
        // The first operand of these two is the address. Their others are a stored value, or arguments.
        let fixed_operands = if matches!(op, Op::Store(_) | Op::Call(_)) { &operands[..1] } else { operands };
        Key { op, fixed_operands, operand_count: operands.len(), value_user: self.value_user }
    }
}

/// Whether to give some of a join's predecessors a join of their own. That may cost another path a jump.
fn is_worth_a_block(graph: &Graph, join: Node, group: &[Candidate], max_new_phis: usize) -> bool {
    let first = group[0];
    if !matches!(graph.op(first.operation), Op::Call(_)) {
        return false;
    }
    let brought = |candidate: &Candidate, phi| graph.input(phi, entry(graph, candidate.tail).position);
    let other_phis =
        graph.phis(join).filter(|&phi| phi != first.memory_user && Some(phi) != first.value_user);
    let new_phis =
        other_phis.filter(|&phi| group.iter().any(|other| brought(other, phi) != brought(&first, phi)));
    new_phis.count() <= max_new_phis
}

/// Replaces the operations, one for each edge of the block and in their order, by one in the block.
fn sink_into(graph: &mut Graph, block: Node, operations: &[Node]) {
    debug_assert_eq!(operations.len(), graph.inputs(block).len());
    let first = operations[0];
    let mut inputs = Vec::new();
    for position in 0..graph.inputs(first).len() {
        let values: Vec<Node> =
            operations.iter().map(|&operation| graph.input(operation, position)).collect();
        inputs.push(merged(graph, block, &values));
    }
    let shared = graph.pinned(block, graph.op(first).clone(), graph.mode(first), &inputs);
    graph.set_location(shared, graph.location(first));

    // The `Phi`s that merged the operations' results become the results of the one.
    if graph.mode(first) == Mode::Memory {
        graph.replace(graph.only_user(first).expect("a Phi takes the memory"), shared);
    }
    for (output, proj) in graph.projs(first).collect::<Vec<_>>() {
        if let Some(phi) = graph.only_user(proj) {
            let result = graph.new_proj(shared, output, graph.mode(proj));
            graph.replace(phi, result);
        }
    }
    let dead: Vec<Node> =
        operations.iter().flat_map(|&operation| graph.users(operation).chain([operation])).collect();
    graph.kill_all(&dead);
}
