//! Which edges into a block get a detour round it.

use firth_irgraph::{Graph, Mode, Node, Op, Opcode, Output, Scalar, Use, evaluate};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::detour::Detour;
use crate::toolkit::branches::{is_phi_of, on_edge, taken_output};
use crate::toolkit::operands::selector;

/// The constant that a node folds to when the block's `Phi`s have their inputs on this edge. It looks `depth`
/// operations deep.
pub(super) fn fold_through_phis(graph: &Graph, node: Node, entry: Use, depth: u32) -> Option<Scalar> {
    let node = on_edge(graph, node, entry);
    if let Some(value) = graph.as_const(node) {
        return Some(value.clone());
    }
    // The code behind an `IsConstant` needs one constant, and not a different one on each edge.
    let opcode = graph.opcode(node);
    if depth == 0 || !opcode.is_floating() || opcode == Opcode::IsConstant || graph.inputs(node).is_empty() {
        return None;
    }
    let mut values = SmallVec::<[Scalar; 3]>::new();
    for &input in graph.inputs(node) {
        values.push(fold_through_phis(graph, input, entry, depth - 1)?);
    }
    let operands: SmallVec<[&Scalar; 3]> = values.iter().collect();
    evaluate(graph.op(node), graph.mode(node), &operands)
}

/// Whether a branch tests only what an operation of its own block yields, as in `load(p) & 4 != 0`. No edge into the
/// block can tell anything of that.
pub(super) fn tests_own_result(graph: &Graph, branch: Node, depth: u32) -> bool {
    let mut value = selector(graph, branch);
    for _ in 0..depth {
        match *graph.inputs(value) {
            _ if !graph.opcode(value).is_floating() => break,
            [operand] => value = operand,
            [left, right] if graph.as_const(right).is_some() => value = left,
            _ => return false,
        }
    }
    graph.opcode(value) == Opcode::Proj && graph.block(value) == graph.block(branch)
}

/// An edge into a block, and the exit that is then taken.
struct Decision {
    edge: Node,
    exit: Node,
}

/// A detour for each exit that some edges decide for. `value_after` gives the branch's selector after an edge.
pub(super) fn decided_detours(
    graph: &Graph,
    branch: Node,
    value_after: impl Fn(Use) -> Option<Scalar>,
) -> Vec<Detour> {
    let block = graph.block_of(branch);
    let mut values = Vec::new();
    for (position, &edge) in graph.inputs(block).iter().enumerate() {
        if let Some(value) = value_after(Use { user: block, position }) {
            values.push((edge, value));
        }
    }
    if values.is_empty() {
        return Vec::new();
    }

    // A `Switch` may have thousands of cases and its block as many edges, so neither list is searched.
    let exits: FxHashMap<Output, Node> = graph.projs(branch).collect();
    let targets: Option<FxHashMap<&Scalar, u32>> = match graph.op(branch) {
        Op::Switch(table) => Some(table.cases.iter().map(|(value, target)| (value, *target)).collect()),
        _ => None,
    };
    let mut decisions = Vec::with_capacity(values.len());
    for (edge, value) in values {
        let output = match &targets {
            Some(targets) => Output::Target(targets.get(&value).copied().unwrap_or(0)),
            None => taken_output(graph.op(branch), &value),
        };
        if let Some(&exit) = exits.get(&output) {
            decisions.push(Decision { edge, exit });
        }
    }

    decisions.sort_by_key(|decision| graph.number(decision.exit));
    let groups = decisions.chunk_by(|first, second| first.exit == second.exit);
    groups
        .map(|group| {
            let edges = group.iter().map(|decision| decision.edge).collect();
            Detour { block, edges, exit: Some(group[0].exit) }
        })
        .collect()
}

/// Tail duplication for `if (a ? x < y : p != q)`. Each edge that has no detour yet, and brings the outcome of a
/// comparison only for this branch, gets a copy of the branch. That outcome then needs no register.
pub(super) fn add_branch_copies(graph: &Graph, branch: Node, detours: &mut Vec<Detour>, max_edges: usize) {
    let block = graph.block_of(branch);
    let Some(phi) = tested_phi(graph, branch) else { return };
    if graph.inputs(phi).len() > max_edges {
        return;
    }
    let mut undecided = SmallVec::<[(Node, Node); 4]>::new();
    for (&edge, &value) in graph.inputs(block).iter().zip(graph.inputs(phi)) {
        if !detours.iter().any(|detour| detour.edges.contains(&edge)) {
            undecided.push((edge, value));
        }
    }
    // One edge can keep the original.
    let most_copies = undecided.len().saturating_sub(1);
    for (edge, _) in undecided.into_iter().filter(|&(_, value)| is_outcome(graph, value)).take(most_copies) {
        detours.push(Detour { block, edges: smallvec![edge], exit: None });
    }
}

/// Whether the value is a comparison, or a truth value made into a number.
fn is_outcome(graph: &Graph, value: Node) -> bool {
    match (graph.op(value), graph.inputs(value)) {
        (Op::ZExt, &[operand]) => graph.mode(operand) == Mode::I1,
        (op, _) => matches!(op, Op::Cmp(_)),
    }
}

/// The `Phi` of its own block that a `Cond` tests, if nothing else uses that.
fn tested_phi(graph: &Graph, branch: Node) -> Option<Node> {
    if graph.opcode(branch) != Opcode::Cond {
        return None;
    }
    let condition = selector(graph, branch);
    let (phi, user) = match (graph.op(condition), graph.inputs(condition)) {
        (Op::Cmp(_), &[left, right]) if graph.as_const(right).is_some() => (left, condition),
        _ => (condition, branch),
    };
    (is_phi_of(graph, phi, graph.block_of(branch)) && graph.only_user(phi) == Some(user)).then_some(phi)
}
