//! Moving the operation that ends the memory chain of each of several predecessors into their join.
//!
//! The operations may differ in one stored value or argument, which becomes a `Phi`. Addresses must be the same,
//! as an addressing mode cannot reach through one.

use firth_irgraph::{Graph, Mode, Node, Op, Output};

use super::{gather, groups, tails};
use crate::PassContext;
use crate::toolkit::branches::{entry, is_phi_of, merged};

/// The most `Phi`s of values that a block between some predecessors and their join may need. Each is a copy.
const MAX_GATHERED_PHIS: usize = 1;

/// The last operation of a predecessor.
#[derive(Clone, Copy)]
struct Last {
    tail: Node,
    operation: Node,
    /// The `Phi` or `Unreachable` that takes its memory.
    memory_user: Node,
    /// The `Phi` that takes its value, if that is used.
    value_user: Option<Node>,
}

pub(super) fn sink(graph: &mut Graph, join: Node, context: &mut PassContext) {
    let mut joins = vec![join];
    while let Some(join) = joins.pop() {
        for group in alike(graph, join) {
            let is_whole = group.len() == graph.inputs(join).len() && join != graph.end_block();
            if !(is_whole || is_worth_a_block(graph, join, &group)) || !context.permit("sunk operations") {
                continue;
            }
            let tails: Vec<Node> = group.iter().map(|last| last.tail).collect();
            let block = if is_whole { join } else { gather(graph, join, &tails) };
            sink_into(graph, block, &group.iter().map(|last| last.operation).collect::<Vec<Node>>());
            joins.push(block);
        }
    }
}

/// Groups of last operations that one could stand for, each in the order of the join's edges.
fn alike(graph: &Graph, join: Node) -> Vec<Vec<Last>> {
    let tails = tails(graph, join);
    let memory_phi =
        tails.first().and_then(|_| graph.phis(join).find(|&phi| graph.mode(phi) == Mode::Memory));
    let keyed = tails.into_iter().filter_map(|tail| {
        let last = Last::of(graph, join, memory_phi, tail)?;
        let (op, inputs) = (graph.op(last.operation), graph.inputs(last.operation));
        let fixed = if matches!(op, Op::Store(_) | Op::Call(_)) { &inputs[1..2] } else { &inputs[1..] };
        Some(((op, fixed, inputs.len(), last.value_user), last))
    });
    let operands = |last: &Last| &graph.inputs(last.operation)[1..];
    let mut result = Vec::new();
    for group in groups(keyed) {
        let first = operands(&group[0]);
        let varies = |&position: &usize| group.iter().any(|last| operands(last)[position] != first[position]);
        if (0..first.len()).filter(varies).count() <= 1 {
            result.push(group);
        } else {
            result.extend(groups(group.into_iter().map(|last| (operands(&last), last))));
        }
    }
    result
}

impl Last {
    fn of(graph: &Graph, join: Node, memory_phi: Option<Node>, tail: Node) -> Option<Self> {
        let (memory_user, memory) = match *graph.inputs(tail) {
            [memory] => (tail, memory),
            _ => (memory_phi?, graph.input(memory_phi?, entry(graph, tail).position)),
        };
        let operation = graph.skip_proj(memory);
        let is_movable = match graph.op(operation) {
            Op::Call(site) => !site.returns_twice,
            op => matches!(
                op,
                Op::Load(_) | Op::Store(_) | Op::CopyMemory(_) | Op::FillMemory(_) | Op::LifetimeEnd
            ),
        };
        if !is_movable || graph.block(operation) != graph.block(tail) || graph.only_user(memory).is_none() {
            return None;
        }
        let mut value_user = None;
        for (output, proj) in
            graph.projs(operation).filter(|&(_, proj)| proj != memory && graph.has_users(proj))
        {
            let is_merged = |&user: &Node| output == Output::Value(0) && is_phi_of(graph, user, join);
            value_user = Some(graph.only_user(proj).filter(is_merged)?);
        }
        Some(Self { tail, operation, memory_user, value_user })
    }
}

/// Whether to give some of a join's predecessors a join of their own. That may cost another path a jump.
fn is_worth_a_block(graph: &Graph, join: Node, group: &[Last]) -> bool {
    let varies = |&phi: &Node| {
        let value = |last: &Last| graph.input(phi, entry(graph, last.tail).position);
        phi != group[0].memory_user
            && Some(phi) != group[0].value_user
            && group.iter().any(|last| value(last) != value(&group[0]))
    };
    matches!(graph.op(group[0].operation), Op::Call(_))
        && graph.phis(join).filter(varies).count() <= MAX_GATHERED_PHIS
}

/// Replaces the operations, one for each edge of the block and in their order, by one in the block.
fn sink_into(graph: &mut Graph, block: Node, operations: &[Node]) {
    let first = operations[0];
    let operand = |position| operations.iter().map(|&operation| graph.input(operation, position)).collect();
    let columns: Vec<Vec<Node>> = (0..graph.inputs(first).len()).map(operand).collect();
    let inputs: Vec<Node> = columns.iter().map(|values| merged(graph, block, values)).collect();
    let shared = graph.pinned(block, graph.op(first).clone(), graph.mode(first), &inputs);
    graph.set_location(shared, graph.location(first));
    if graph.mode(first) == Mode::Memory {
        graph.replace(graph.only_user(first).expect("a Phi takes the memory"), shared);
    }
    for (output, proj) in graph.projs(first).collect::<Vec<_>>() {
        if let Some(phi) = graph.only_user(proj) {
            let result = graph.new_proj(shared, output, graph.mode(proj));
            graph.replace(phi, result);
        }
    }
    let doomed: Vec<Node> =
        operations.iter().flat_map(|&operation| graph.users(operation).chain([operation])).collect();
    graph.kill_all(&doomed);
}
